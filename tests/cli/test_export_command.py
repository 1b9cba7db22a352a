import subprocess
import sys

import pytest

from ontograft import example
from ontograft.ontology import Ontology

SHEET = """\
query_id;query_label;status;rank;parent_id;child_id;confidence;accept
new:1;čaj oolong;new;1;tea;green tea;0,5;X
"""


@pytest.fixture
def export(tmp_path):
    (tmp_path / "sheet.csv").write_bytes(SHEET.encode("cp1250"))

    def export(*options):
        program = [sys.executable, "-c", "from ontograft.cli.app import main; main()"]
        command = [*program, "export", example.ONTOLOGY, "sheet.csv", "--encoding", "cp1250"]
        return subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)

    return export


def test_a_sheet_saved_by_a_spreadsheet_becomes_a_change_file_and_an_ontology(export, tmp_path):
    run = export("-o", "a.kgcl", "--merged", "a.obo", "--new-ids", "EX:0000001-EX:0009999")
    assert (run.returncode, run.stdout) == (0, "")
    assert run.stderr.splitlines() == [
        "The ids that are given out are recorded in food.decisions.sqlite; keep it",
        "Wrote a.kgcl and a.obo (new terms: 1, parents added: 1, parents removed: 1)",
    ]
    assert "create class EX:0000297 'čaj oolong'" in (tmp_path / "a.kgcl").read_text()
    merged = Ontology.load(tmp_path / "a.obo")
    assert merged.find("green tea").parents == ("EX:0000297",)
    assert merged.find("Gruyère")


def test_a_pipe_gets_a_table_of_changes_which_needs_no_ids(export):
    changes = [line.split("\t")[0] for line in export().stdout.splitlines()]
    assert changes == ["change", "new term", "add parent", "remove parent"]


@pytest.mark.parametrize(
    ("output", "cause"), [("a.kgcl", "line 2: 'čaj oolong' has no id"), ("sheet.csv", "an input")]
)
def test_a_refusal_is_one_line_and_writes_nothing(export, tmp_path, output, cause):
    run = export("-o", output)
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert cause in run.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [SHEET.encode("cp1250")]

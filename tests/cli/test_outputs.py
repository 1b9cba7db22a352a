"""No output replaces a person's work unasked, and none is refused only after the work."""

import gzip
import shutil

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from ontograft import OntograftError, Ontology, Placer, example
from ontograft.cli.app import app
from ontograft.decisions import Store
from ontograft.export import check_outputs
from ontograft.tables import write_table

MARKED = "query_id\tquery_label\tparent_id\taccept\nnew:1\tpomelo\tEX:0000004\tx\n"
SSSOM = "#curie_map:\n" + "#  A: a\n" * 60 + "subject_id\tobject_id\tmapping_justification\n"
LINES = [
    "inspect food.obo",
    "place food.obo new-terms.csv",
    "check food.obo",
    "discover terms.txt",
    "link food.obo products.csv",
    "annotate food.obo notes.csv",
    "harmonize products.csv --column text=food.obo",
    "align food.obo retail.ttl",
    "export food.obo marked.tsv",
    "embed products.csv",
    "audit sets.toml",
    "cache show",
    "dataset fetch terms.txt",
    "dataset synthesize food.obo",
    "sparql similar queries.txt",
    "evaluate place food.obo",
    "evaluate discover food.obo",
    "evaluate link food.obo",
    "evaluate annotate food.obo notes.csv",
    "evaluate align food.obo retail.ttl reference.sssom.tsv",
    "evaluate triplets sets.toml",
    "evaluate sparql queries.txt",
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    shutil.copytree(example.ONTOLOGY.parent, tmp_path, dirs_exist_ok=True)
    (tmp_path / "marked.tsv").write_text(MARKED)
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.mark.parametrize("line", LINES)
def test_no_command_replaces_marks(run, tmp_path, line):
    (tmp_path / "r.tsv").write_text(MARKED)
    with pytest.raises(OntograftError, match=r"r\.tsv holds marks or decisions.*--force"):
        run(f"{line} -o r.tsv")
    assert (tmp_path / "r.tsv").read_text() == MARKED


def test_every_command_that_writes_a_file_is_tried():
    def writers(group, path=""):
        for name, command in group.commands.items():
            if hasattr(command, "commands"):
                yield from writers(command, f"{path}{name} ")
            elif any("-o" in p.opts and p.metavar == "FILE" for p in command.params):
                yield f"{path}{name}"

    untried = [w for w in writers(get_command(app)) if not any(x.startswith(w) for x in LINES)]
    assert untried == ["dataset propose"]  # It adds to its output, and keeps the marks.


def test_force_replaces_marks_and_an_unmarked_sheet_needs_none(run, tmp_path, tiny_model):
    (tmp_path / "r.tsv").write_text(MARKED)
    for option in ("--force", ""):
        run(f"place food.obo new-terms.csv --model {tiny_model} -o r.tsv {option}")
        assert "gyoza" in (tmp_path / "r.tsv").read_text()


def test_force_replaces_no_input(run):
    with pytest.raises(OntograftError, match="is an input"):
        run("export food.obo marked.tsv -o marked.tsv --force")


def test_python_replaces_marks_only_with_force(tmp_path, tiny_model):
    (sheet := tmp_path / "r.tsv").write_text(MARKED)
    placements = Placer(Ontology.load(example.ONTOLOGY), tiny_model).place_all(["gyoza"])
    with pytest.raises(OntograftError, match="holds marks"):
        placements.write(sheet)
    placements.write(sheet, force=True)
    assert "gyoza" in sheet.read_text()


@pytest.mark.parametrize("option", ["-o", "--merged"])
def test_an_ontology_is_replaced_only_if_it_is_an_untouched_output(run, tmp_path, option):
    line = "export food.obo marked.tsv --new-ids EX:0001000-EX:0001999"
    run(f"{line} {option} new.ttl")
    run(f"{line} {option} new.ttl")
    with (tmp_path / "new.ttl").open("a") as file:
        file.write("# A curator's edit\n")
    for name in ("retail.ttl", "new.ttl"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(OntograftError, match="holds an ontology"):
            run(f"{line} {option} {name}")
        assert (tmp_path / name).read_bytes() == before
    run(f"{line} {option} new.ttl --force")
    assert (tmp_path / "new.ttl").read_bytes() != before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Review of May\n\nLabel;Accept\npomelo;\ngyoza;no\n".encode("utf-16")),
        ("a.csv", b"label,accept\npomelo,maybe\n"),
        ("a.csv", b"label,accept\npomelo, a citrus,x\n"),
        ("a.tsv.gz", gzip.compress(MARKED.encode())),
        ("a.jsonl", b'{"label": "pomelo", "accept": true}\n'),
        ("a.csv", b"label,decision\npomelo,accepted\n"),
        ("a.sssom.tsv", f"{SSSOM}A:1\tA:2\tsemapv:ManualMappingCuration\n".encode()),
        ("a.sssom.tsv", b"subject_id\tobject_id\tpredicate_modifier\nA:1\tA:2\tNot\n"),
        ("a.csv", b"id,label,parent\n1,tea,\n2,oolong,1\n"),
        ("a.obo.gz", gzip.compress(example.ONTOLOGY.read_bytes())),
    ],
)
def test_work_is_known_however_it_was_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(OntograftError, match="with force="):
        check_outputs([tmp_path / name], [])


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "parts/"])
def test_marks_that_ontograft_wrote_are_work_too(tmp_path, name):
    write_table(["label", "accept"], [["pomelo", ""]], f"{tmp_path}/{name}")
    check_outputs([tmp_path / name], [])
    write_table(["label", "accept"], [["pomelo", "x"]], f"{tmp_path}/{name}")
    with pytest.raises(OntograftError, match="holds marks"):
        check_outputs([tmp_path / name], [])


def test_a_file_of_decisions_is_work(tmp_path):
    with Store(tmp_path / "a.sqlite", create=True):
        pass
    with pytest.raises(OntograftError, match="the decisions of a review"):
        check_outputs([tmp_path / "a.sqlite"], [])


@pytest.mark.parametrize(
    "content", ["", "an older result\n", f"{SSSOM}A:1\tA:2\tsemapv:LexicalMatching\n", "<html>"]
)
def test_other_files_are_replaced_without_a_word(tmp_path, caplog, content):
    (tmp_path / "a.tsv").write_text(content)
    check_outputs([tmp_path / "a.tsv"], [])
    assert not caplog.text


@pytest.mark.parametrize(
    ("command", "column"),
    [("link food.obo", "text"), ("place food.obo", "label"), ("sparql similar", "query")],
)
def test_too_many_rows_for_a_workbook_are_refused_before_the_model_loads(
    run, tmp_path, command, column
):
    (tmp_path / "many.csv").write_text(
        f"{column}\n" + "".join(f"ASK {{?s ?p {n}}}\n" for n in range(6000))
    )
    with pytest.raises(OntograftError, match="xlsx holds at most 1,048,576 rows"):
        run(f"{command} many.csv -k 200 -o out.xlsx --model ./missing")

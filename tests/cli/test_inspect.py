import json
import os
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-c", "from ontograft.cli.app import main; main()", "inspect"]


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, **options)


def test_json(cases):
    result = run(cases / "08-obsolete-exact-match.obo", "--with", cases / "04-cycle.ttl", "--json")
    summary = json.loads(result.stdout)
    assert [summary[key] for key in ("terms", "obsolete", "edges", "roots")] == [6, 1, 5, 2]
    assert any("cycle" in warning for warning in summary["warnings"])
    assert result.stderr == ""


def test_a_pipe_gets_tsv(cases):
    lines = run("-", input=(cases / "02-loose-xrefs.obo").read_text()).stdout.splitlines()
    assert {"terms\t\t2", "left_out\tcreation_date\t1"} <= set(lines)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_view(cases):
    reader, writer = os.openpty()
    subprocess.run([*COMMAND, cases / "01-dangling-parent.obo"], stdout=writer, check=True)
    shown = os.read(reader, 1 << 16).decode()
    os.close(reader)
    os.close(writer)
    assert "with definition" in shown
    assert "PATO:0000001" in shown


def test_the_hash_seed_does_not_matter(cases):
    files = cases / "04-cycle.ttl", "--with", cases / "07-languages.ttl"
    first, second = (run(*files, env=os.environ | {"PYTHONHASHSEED": n}).stdout for n in "12")
    assert first == second != ""


def test_bad_input_gets_one_line(tmp_path):
    path = tmp_path / "cut.ttl"
    path.write_text("@prefix : <http://example.org/> .\n:a :b")
    result = run(path)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert result.stderr.startswith(f"error: {path}, line 2: not valid Turtle")


def test_the_input_is_never_overwritten(tmp_path):
    path = tmp_path / "terms.tsv"
    path.write_text("label\ntea\n")
    assert "is an input" in run(path, "-o", path).stderr
    assert path.read_text() == "label\ntea\n"


def test_a_table_may_come_from_a_pipe():
    assert "edges\t\t1" in run("-", input="label,parent\ntea,\noolong,tea\n").stdout.splitlines()

import csv
import subprocess
import sys

import pytest

from ontograft import Ontology, example

# The base install has no torch, so importing it must never be needed.
PROGRAM = "import sys; sys.modules['torch'] = None; from ontograft.cli.app import main; main()"


@pytest.fixture
def ontograft(tmp_path):
    def run(*words, stdin=None):
        command = [sys.executable, "-c", PROGRAM, *words]
        return subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, text=True)

    return run


def test_from_a_sheet_through_review_to_a_change(ontograft, tmp_path):
    first = ontograft("place", example.ONTOLOGY, example.NEW_TERMS, "-k", "2")
    assert first.stdout == ontograft("place", example.ONTOLOGY, example.NEW_TERMS, "-k", "2").stdout
    rows = list(csv.DictReader(first.stdout.splitlines(), delimiter="\t"))
    assert [row["rank"] for row in rows] == ["1", "2"] * 12
    # With this child and with none are its two good positions, and either may come first.
    [chosen] = [
        row
        for row in rows
        if (row["query_label"], row["child_label"]) == ("bivalve mollusc", "oyster")
    ]
    chosen["accept"] = "x"
    with (tmp_path / "reviewed.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(chosen))
        writer.writeheader()
        writer.writerows(rows)
    kgcl = ontograft("export", example.ONTOLOGY, "reviewed.csv", "--format", "kgcl").stdout
    assert f"delete edge {chosen['child_id']} rdfs:subClassOf {chosen['parent_id']}" in kgcl
    assert "pomelo" not in kgcl


def test_unreviewed_changes_add_confident_leaves_only(ontograft, tmp_path):
    outputs = ("-o", "new.kgcl", "--merged", "all.obo", "--min-confidence", "0.8")
    done = ontograft("place", example.ONTOLOGY, example.NEW_TERMS, *outputs)
    notices = done.stderr.splitlines()
    assert done.stderr.count("below the threshold") == 1 and len(notices) == len(set(notices))
    assert "The terms: 10 new, 1 exists, 1 no fit" in notices
    assert "delete" not in (tmp_path / "new.kgcl").read_text()
    merged = Ontology.load(tmp_path / "all.obo")
    assert merged.find("pomelo").parents == (merged.find("citrus fruit").id,)
    assert "torque wrench" not in {term.label for term in merged.terms.values()}


def test_a_list_on_standard_input_stays_text(ontograft):
    out = ontograft("place", example.ONTOLOGY, "-", "-k", "1", stdin="oolong tea\n=1+1\n").stdout
    rows = list(csv.DictReader(out.splitlines(), delimiter="\t"))
    assert [row["query_label"] for row in rows] == ["oolong tea", "'=1+1"]
    assert rows[0]["parent_label"] == "tea"


@pytest.mark.parametrize(
    ("sheet", "options", "message"),
    [
        ("label\nyuzu\n", ["-o", "new.csv"], "new.csv is an input"),
        ("id,label\nEX:0000064,yuzu\n", [], "new.csv: the new term 'yuzu' has the id EX:0000064"),
        ("id,definition\n1,A fruit.\n", [], "label"),
        ("label\nyuzu\n", ["--under", "nothing"], "no term with the id or label 'nothing'"),
        ("label\nyuzu\n", ["-o", "out.docx"], "docx"),
    ],
)
def test_faults_get_one_line(ontograft, tmp_path, sheet, options, message):
    (tmp_path / "new.csv").write_text(sheet)
    done = ontograft("place", example.ONTOLOGY, "new.csv", *options)
    assert done.returncode == 1
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert (tmp_path / "new.csv").read_text() == sheet


def test_training_without_its_extra_gives_the_install_line(ontograft):
    done = ontograft("train", "place", example.ONTOLOGY, "-o", "model")
    assert done.stderr.endswith("pip install '.[train]'\n")


def test_check_and_evaluate_write_tables(ontograft):
    lines = ontograft("check", example.ONTOLOGY, "-k", "3").stdout.splitlines()
    assert lines[0].startswith("rank\tterm_id\tterm_label\tfinding\tconfidence\tevidence")
    assert len(lines) == 4
    out = ontograft("evaluate", "place", example.ONTOLOGY).stdout
    rows = list(csv.DictReader(out.splitlines(), delimiter="\t"))
    assert {row["method"] for row in rows} == {"ontograft", "nearest label"}

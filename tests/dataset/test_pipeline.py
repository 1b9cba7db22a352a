"""The whole pipeline through the command, with the real encoder."""

import json
import re

import pytest
from typer.testing import CliRunner

from ontograft import example
from ontograft.cli.app import app
from ontograft.errors import OntograftError
from ontograft.link import read_examples
from ontograft.tables import read_table, save_table


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def ontology(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return example.ONTOLOGY


def mark(path):
    """Accept each term whose label is in its sentence, and reject the others."""
    sheet = read_table(path, expected=["accept"])
    text, label, accept = map(sheet.require, ("text", "term_label", "accept"))
    for row in sheet.rows:
        row[accept] = "x" if f" {row[label]} " in row[text] else "no"
    save_table(sheet, path)


def test_from_a_query_to_a_trained_model(ontology, fake_pubmed, fake_llm, tmp_path):
    def write(prompt):
        name = re.match("Term: (.*)", prompt)[1]
        return f"1. The {name} was weighed at dawn.\n2. Frost damaged the {name} in May."

    pubmed, llm = fake_pubmed(5), ["--llm-url", fake_llm(write).url, "--llm-model", "tiny"]
    run("dataset", "fetch", "--pubmed", "storage", "--server", pubmed.url, "-o", "sentences.tsv")
    run("dataset", "propose", ontology, "sentences.tsv", "-k", 2, "-o", "sheet.xlsx")
    mark("sheet.xlsx")
    synthesize = ["dataset", "synthesize", ontology, "--examples", "sheet.xlsx", "--terms", 4]
    assert run(*synthesize, *llm, "--dry-run").stdout == "4\n"
    run(*synthesize, *llm, "-o", "synthetic.jsonl")
    run("dataset", "build", ontology, "sheet.xlsx", "synthetic.jsonl", "-o", "set")

    train, (test,) = (read_examples(f"set/dataset_{name}.jsonl") for name in ("train", "goldtest"))
    assert [text.doc[:7] for text in train] == ["10.5555"] * 4 + ["synthet"] * 8
    assert test.doc not in {text.doc for text in train}
    assert test.terms[0].name in test.text
    assert len(test.negatives) == 1
    record = json.loads((tmp_path / "set" / "dataset_goldtest.jsonl").read_text())
    assert record["model_semantique_source"] in (tmp_path / "set" / "README.md").read_text()

    examples = ["--examples", "set/dataset_train.jsonl"]
    run("train", "link", ontology, *examples, "--epochs", 1, "-o", "tuned")
    scores = run("evaluate", "link", ontology, "set/dataset_goldtest.jsonl", "--model", "tuned")
    assert {"texts\t1", "recall10\t1.0"} <= set(scores.stdout.splitlines())


def test_a_pipe_gets_a_table_or_records(ontology, fake_istex):
    fetched = run("dataset", "fetch", "--istex", "storage", "--server", fake_istex(1).url).stdout
    assert fetched.startswith("sentence_id\tdoc\ttext\nABS_10.5555/i0_0\t10.5555/i0\tEssai 0\n")
    made = run("dataset", "synthesize", ontology, "--terms", 2, "--per-term", 1).stdout
    ids = [json.loads(line)["sentence_id"] for line in made.splitlines()]
    assert ids == ["SYNTH_v0_0", "SYNTH_v0_1"]


def test_a_model_needs_its_server_named(ontology):
    with pytest.raises(OntograftError, match="both --llm-url and --llm-model"):
        run("dataset", "synthesize", ontology, "--llm-model", "tiny")

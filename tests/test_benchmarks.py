"""The benchmark runs. No time is asserted."""

import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_command

from ontograft import Ontology, example
from ontograft.cli.app import app

ROOT = Path(__file__).parents[1]


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: import_module(f"benchmarks.{name}")


def test_each_interface_gives_a_row(tmp_path):
    table = tmp_path / "table.md"
    words = ["inspect", "search", "-s", "small", "-o", table]
    subprocess.run([sys.executable, "-m", "benchmarks", *words], cwd=ROOT, check=True)
    rows = [line.split(" | ")[:3] for line in table.read_text("utf-8").splitlines()[2:]]
    assert rows == [
        ["| `inspect`", "command", "300 terms"],
        ["| `inspect`", "python", "300 terms"],
        ["| `search`", "http", "200 terms"],
    ]


def test_every_command_has_its_inputs_and_real_options(load, tmp_path):
    inputs = load("inputs").Inputs(tmp_path, 40, 20, load("inputs").OwnData())
    vars(inputs)["labelled_queries"] = tmp_path  # Making them starts a graph's server.
    runs = [run for feature in load("features").FEATURES.values() for run in feature.runs.values()]
    commands = [getattr(run, "server", run) for run in runs]
    checked = set()
    for words in (c.words(inputs) for c in commands if hasattr(c, "template")):
        command = get_command(app)
        while words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        if words != ["--help"]:
            checked.add(command.make_context(command.name, words).info_name)
    assert {"place", "build", "similar", "serve"} <= checked


def test_an_own_ontology_is_enlarged_and_loses_the_synonyms_that_are_asked(load, tmp_path):
    module = load("inputs")
    own = module.OwnData([Path(shutil.copy(example.ONTOLOGY, tmp_path))])
    inputs = module.Inputs(tmp_path, 3 * len(own.terms), 10, own)
    terms = Ontology.load(inputs.lexicon).terms.values()
    assert len({(term.label, term.definition) for term in terms}) == 3 * len(own.terms)
    assert sum(len(term.parents) for term in terms) == 3 * sum(len(t.parents) for t in own.terms)
    assert len(inputs.named_by) == 10
    assert inputs.named_by.keys().isdisjoint(s.text for term in terms for s in term.synonyms)


def test_growth_past_twelve_times_is_flagged(load):
    report, measurement = load("report"), load("measure").Measurement
    rows = [
        report.Row("link", "python", size, "", 0, measurement(seconds, None, megabytes, 0))
        for size, seconds, megabytes in (("usual", 1, 100), ("large", 13, 1100))
    ]
    assert "| **13.0, over 12**, 11.0 |" in report.markdown(rows)

import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from ontograft.cli.app import app


def test_version():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"ontograft {version('ontograft')}\n"


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "ontograft", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "rich", "pydantic", "importlib.metadata", "ontograft.ontology"}
    assert "...\n" not in result.stdout.partition("Commands:")[2]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ev", "evaluate"), ("sparql si", "similar"), ("place a.obo --inde", "--independent")],
)
def test_completion(shell, typed, offered):
    line = f"ontograft {typed}"
    variables = {
        "_ONTOGRAFT_COMPLETE": f"complete_{shell}",
        "COMP_WORDS": line,
        "COMP_CWORD": str(line.count(" ")),
        "_TYPER_COMPLETE_ARGS": line,
        "_TYPER_COMPLETE_FISH_ACTION": "get-args",
    }
    assert offered in CliRunner().invoke(app, env=variables, prog_name="ontograft").stdout

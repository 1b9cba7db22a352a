"""What an installed copy holds and needs. No environment is made here, as that takes minutes."""

import ast
import json
import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import ontograft
from ontograft import example

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "ontograft"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = {
    name: PROJECT["optional-dependencies"][name]
    for name in ("cluster", "fit", "llm", "pandas", "parquet", "serve", "train")
}
PROVIDERS = packages_distributions()

# The command, as if only some packages were installed.
BARE = """
import json, sys
sys.modules.update(dict.fromkeys(json.loads(sys.argv.pop(1))))
from ontograft.cli.app import main
main()
"""


def modules_of(requirements):
    names = {canonicalize_name(Requirement(line).name) for line in requirements}
    return {m for m, owners in PROVIDERS.items() if names & set(map(canonicalize_name, owners))}


BASE = modules_of(PROJECT["dependencies"])
OPTIONAL = modules_of(line for lines in EXTRAS.values() for line in lines) - BASE


def without_extras(*arguments, folder):
    command = [sys.executable, "-c", BARE, json.dumps(sorted(OPTIONAL)), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=300)


def test_the_source_imports_what_is_declared_and_no_more():
    imported = set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    assert imported - sys.stdlib_module_names - BASE - OPTIONAL == {"ontograft"}
    imported.add("PIL")  # openpyxl imports it, to keep a workbook's pictures.
    assert [line for line in PROJECT["dependencies"] if not modules_of([line]) & imported] == []


def test_every_dependency_has_a_lower_bound():
    lines = chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    operators = {line: {s.operator for s in Requirement(line).specifier} for line in lines}
    assert [line for line, own in operators.items() if ">=" not in own] == []


def test_the_oldest_install_pins_every_dependency_and_intel_macs_keep_an_openvino():
    script = ROOT / "scripts" / "lower_bounds.py"
    pins = subprocess.check_output([sys.executable, script], text=True).split()
    assert len(pins) == len(PROJECT["dependencies"]) and all("==" in pin for pin in pins)
    assert "openvino==2025.4" in pins


def test_every_public_name_loads_without_the_extras():
    hide = f"import sys; sys.modules.update(dict.fromkeys({sorted(OPTIONAL)}))"
    code = f"{hide}; from ontograft import *; Placer"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert {"Linker", "Ontology", "Placer", "align"} <= set(dir(ontograft))


def test_placing_needs_no_extra(tiny_model, tmp_path):
    result = without_extras(
        "place", example.ONTOLOGY, example.NEW_TERMS, "--model", tiny_model, folder=tmp_path
    )
    assert result.returncode == 0, result.stderr
    assert "\tpomelo\t" in result.stdout


@pytest.mark.parametrize(
    ("extra", "line"),
    [
        ("train", "train link {food} -o model --model {model}"),
        ("serve", "serve {food} --port 0"),
        ("serve", "sparql serve --endpoint {server} --port 0"),
        ("llm", "dataset synthesize {food} --llm-url {server} --llm-model m"),
        ("cluster", "annotate {food} {terms} --text-column label --fast --cluster {server}"),
        ("parquet", "inspect {food} -o counts.parquet"),
    ],
)
def test_a_missing_extra_gives_its_install_line(extra, line, serve, tiny_model, tmp_path):
    names = {"food": example.ONTOLOGY, "terms": example.NEW_TERMS, "model": tiny_model}
    names["server"] = serve(lambda request: "").url
    result = without_extras(*(word.format(**names) for word in line.split()), folder=tmp_path)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert "pip install" in result.stderr and f"[{extra}]" in result.stderr


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    [wheel] = WheelBuilder(os.fspath(ROOT)).build(
        directory=os.fspath(tmp_path), versions=["standard"]
    )
    with ZipFile(wheel) as archive:
        held = set(archive.namelist())
    files = (p for p in PACKAGE.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    assert {path.relative_to(PACKAGE.parent).as_posix() for path in files} - held == set()
    assert {"ontograft/py.typed", "ontograft/__init__.pyi", "ontograft/example/food.obo"} <= held

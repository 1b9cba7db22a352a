"""The code that serves every job knows none of them by name."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import ontograft
from ontograft.core import registry

PACKAGE = Path(ontograft.__file__).parent
GENERIC = [
    *PACKAGE.glob("review/*.py"),
    *PACKAGE.glob("web/*.py"),
    *PACKAGE.glob("experiments/*.py"),
    PACKAGE / "cli/export.py",
    *(path for path in PACKAGE.glob("core/*.py") if path.name != "registry.py"),
]
NAMES = {job.name for job in registry.jobs()} | {kind.name for kind in registry.kinds()}
SCRIPTS = sorted(PACKAGE.glob("web/page/*.js"))


@pytest.mark.parametrize("path", GENERIC, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_nothing_is_compared_with_or_keyed_by_the_name_of_a_job_or_kind(path):
    def operands(node):
        if isinstance(node, ast.Compare | ast.MatchValue):
            return ast.walk(node)
        # A card has the field "term", which is also the name of a kind.
        return node.keys if isinstance(node, ast.Dict) and path.name != "cards.py" else []

    found = (each for node in ast.walk(ast.parse(path.read_bytes())) for each in operands(node))
    assert [n.value for n in found if isinstance(n, ast.Constant) and n.value in NAMES] == []


def test_the_page_names_kinds_only_in_its_table_of_views():
    named = re.compile(rf"""(?:===|!==) ?["'](?:{"|".join(NAMES)})["']""")
    assert [path.name for path in SCRIPTS if named.search(path.read_text("utf-8"))] == []


def test_the_scripts_of_the_page_import_each_other_in_no_cycle():
    imports = {
        path.name: re.findall(r'from "\./(\S+)"', path.read_text("utf-8")) for path in SCRIPTS
    }
    assert list(TopologicalSorter(imports).static_order())[-1] == "main.js"


def test_every_registered_part_loads():
    for job in registry.jobs():
        for part in ("kind", "job", "assistant", "benchmark"):
            assert not job.has(part) or isinstance(job.load(part), type)

"""The manual's examples run, and what it names exists.

Examples run in a copy of the example folder, with the stand-in model for every encoder. Those that
train, serve or call a server are only checked against the command's options or the signature. Of a
block after a comment that starts "Not run", only the options and imports are checked.
"""

import ast
import inspect
import json
import pkgutil
import re
import shlex
import shutil
import tomllib
from pathlib import Path
from unittest.mock import create_autospec

import pytest
import typer
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import ontograft
from ontograft import example
from ontograft.audit.transfer import read_transfer
from ontograft.cli.app import app
from ontograft.encoding import encoder
from ontograft.review import Workbench
from ontograft.tables import read_table, write_table
from ontograft.web import create_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Their examples are on files or machines that a reader has and the repository does not.
NOT_RUN = {"architecture", "cluster", "experiments", "figures", "ontologies", "tables"}
SLOW_OR_REMOTE = re.compile(
    r"^(train|serve|sparql (serve|stats|purge)|dataset fetch) |://|--cluster"
)
STUBBED = [
    "train_sparql",
    "train_triplets",
    "training.train",
    "place.costc.training.train_costc",
    "serving.listen",
    "serving.run",
    "SparqlCache.serve",
]
BLOCK = re.compile(r"(<!-- Not run.*\n)?```(\w*)\n((?s:.*?))```")
COMMAND = typer.main.get_command(app)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def read(page):
    return page.read_text(encoding="utf-8")


def spans(text):
    """The code within lines of prose."""
    return re.findall(r"`([^`]+)`", BLOCK.sub("", text))


def command_lines(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("ontograft ")]


def subcommand(words):
    command = COMMAND
    while words and words[0] in getattr(command, "commands", {}):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def commands(group=COMMAND, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def options(command):
    return {"--help"} | {name for p in command.params for name in (*p.opts, *p.secondary_opts)}


def resolve(name):
    return pkgutil.resolve_name(f"ontograft.{name}")


def mark_sheets():
    """Accept the first row of each sheet, as the reader is told to."""
    for path in (*Path().glob("review.*"), *Path().glob("sheet.*")):
        table = read_table(path, expected=["accept"])
        rows = [list(row) for row in table.rows]
        rows[0][table.require("accept")] = "x"
        write_table(table.columns, rows, path)


@pytest.fixture
def in_example_folder(tmp_path, tiny_model, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example.ONTOLOGY.parent, tmp_path / "example"))
    monkeypatch.setattr(encoder, "find_model", lambda name: tiny_model)


@each([page for page in PAGES if page.stem not in NOT_RUN])
def test_examples_run(page, in_example_folder, monkeypatch):
    text, names = read(page), {}
    if "cache clear" in text:
        monkeypatch.setenv("ONTOGRAFT_CACHE", "cache")  # The other tests' stays warm.
    for name in STUBBED:
        if f"{name.rpartition('.')[2]}(" in "".join(code for *_, code in BLOCK.findall(text)):
            monkeypatch.setattr(f"ontograft.{name}", create_autospec(resolve(name)))
    for not_run, language, code in BLOCK.findall(text):
        if not_run:
            continue
        if language == "python":
            exec(code, names)
        for words in command_lines(code):
            if not SLOW_OR_REMOTE.search(" ".join([*words, ""])):
                result = CliRunner().invoke(app, words, catch_exceptions=False)
                assert result.exit_code == 0, (words, result.stderr)
                mark_sheets()


@each(PAGES)
def test_commands_and_options_exist(page):
    text = read(page)
    for *_, code in BLOCK.findall(text):
        for words in command_lines(code):
            command, rest = subcommand(words)
            assert not hasattr(command, "commands") or all(w.startswith("-") for w in rest), words
            assert {w for w in rest if re.match("--?[a-z]", w)} <= options(command), words

    known = options(COMMAND).union(*(options(command) for _, command in commands()))
    scripts = [*(ROOT / "benchmarks").rglob("*.py"), *(ROOT / "scripts").glob("*.py")]
    known |= set(re.findall(r'"(--[\w-]+)', "".join(map(read, scripts))))
    known |= {"--verbose", "--hyperbolic", "--dpo", "--fp16"}  # Fuseki's, and AVA's.
    if page.stem == "cluster":
        known |= {"--dashboard-address", "--nthreads", "--tls-ca-file", "--tls-cert", "--tls-key"}
    for words in map(str.split, spans(text)):
        command, _ = subcommand(words[words[0] == "ontograft" :])
        named = {word for word in words if re.fullmatch("--?[a-z][a-z0-9-]*", word)}
        if words[0] in named:
            assert named <= known, words
        elif not hasattr(command, "commands"):
            assert named <= options(command), words


@each(PAGES)
def test_python_examples_import_what_exists(page):
    for _, language, code in BLOCK.findall(read(page)):
        for node in ast.walk(ast.parse(code if language == "python" else "")):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("ontograft"):
                for alias in node.names:
                    pkgutil.resolve_name(f"{node.module}.{alias.name}")


@each(PAGES)
def test_links_and_paths_lead_somewhere(page):
    text = read(page)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(target)), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
    paths = re.findall(
        r"(?<![\w/])(?:benchmarks|configs|scripts|src|tests)/[\w/-]+\.(?:py|toml)", text
    )
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_links_every_page():
    assert [p.name for p in PAGES[1:] if f"(docs/{p.name})" not in read(PAGES[0])] == []


def test_the_python_reference_has_every_command_and_true_signatures():
    found = spans(read(ROOT / "docs" / "python.md"))
    assert [name for name, _ in commands() if name not in found] == []
    calls = dict(m.groups() for span in found if (m := re.fullmatch(r"([\w.]+)\((.*)\)", span)))
    del calls["help"]
    assert set(ontograft.__all__) - {name.partition(".")[0] for name in calls} <= {*found, "Term"}
    for name, listed in calls.items():
        parameters = inspect.signature(resolve(name)).parameters.values()
        written = {
            "*" * (p.kind == p.VAR_POSITIONAL) + p.name + "=" * (p.default is not p.empty)
            for p in parameters
            if p.name != "self" and p.kind != p.VAR_KEYWORD
        }
        required = {argument for argument in written if not argument.endswith("=")}
        assert required <= set(listed.replace(",", "").split()) <= written, name


def test_the_http_reference_has_every_route_and_its_request_is_answered(tiny_model):
    text = read(ROOT / "docs" / "api.md")
    bench = Workbench(ontograft.Ontology.load(example.ONTOLOGY), tiny_model)
    application = create_app(bench, reconcile=True)
    paths = application.openapi()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert routes == {s for s in spans(text) if re.match("(GET|POST) /(api|reconcile)", s)}

    [(url, body)] = re.findall(r"curl (\S+).*?-d '(.*?)'", text, re.DOTALL)
    reply = TestClient(application).post(url, json=json.loads(body))
    assert reply.json()[0]["candidates"][0]["term_label"] == "aubergine"


def test_the_transfer_file_of_the_audit_page_is_read(in_example_folder):
    [code] = [c for _, kind, c in BLOCK.findall(read(ROOT / "docs" / "audit.md")) if kind == "toml"]
    Path("page.toml").write_text(code)
    assert len(read_transfer("page.toml")) == len(tomllib.loads(code))

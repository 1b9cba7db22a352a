"""The manual's examples run, the output that it shows is true, and what it names exists.

Each page's examples run in order, in a copy of the example folder. Those that train, serve or call
a server are only checked against the command's options or the signature. A comment before a block
can change how it runs:

    <!-- Not run: WHY -->        Only its options and imports are checked.
    <!-- Accepted: A, B -->      First, the first rows of A and B in review.xlsx are marked.
    <!-- From: COMMAND -->       The block shows some of the entries that this command prints.

A `console` block has commands after "$ ", each with its output below it. If that ends in "...", it
is only the first lines. A page that shows output runs on the default encoder, and any other on the
stand-in. `make refresh-docs` writes today's output into the pages.
"""

import ast
import json
import math
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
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
from ontograft.cli.groups import OutputOptions
from ontograft.encoding import DEFAULT_MODEL, encoder
from ontograft.encoding.model_files import find_model
from ontograft.review import Workbench
from ontograft.tables import read_table, write_table
from ontograft.web import create_app

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
GENERATED = DOCS / "reference" / "commands.md"
# Their examples are on files or machines that a reader has and the repository does not.
NOT_RUN = {"architecture", "cluster", "commands", "figures", "ontologies", "tables"}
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
BLOCK = re.compile(r"(<!-- (?:Not run|Accepted|From).*\n)?```(\w*)\n((?s:.*?))```")
EXCHANGE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
ENTRY = re.compile(r"^\w.*\n(?:[^\w\n].*\n)*", re.MULTILINE)
SCORE = re.compile(r"(\d+\.\d+|\d+%)")
TOLERANCE = 0.1  # Processors round differently, and a refit of the shipped weights moves scores.
COMMAND = typer.main.get_command(app)


def name_of(page):
    return page.relative_to(ROOT).with_suffix("").as_posix().removeprefix("docs/")


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=name_of)


def read(page):
    return page.read_text(encoding="utf-8")


def spans(text):
    """The code within lines of prose."""
    return re.findall(r"`([^`]+)`", BLOCK.sub("", text))


def command_lines(code):
    lines = [line.removeprefix("$ ") for line in code.replace("\\\n", " ").splitlines()]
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


def mark_sheets(subjects=()):
    """Accept the first row of each of these subjects, or else of the sheet, as the reader does."""
    for path in (*Path().glob("review.*"), *Path().glob("sheet.*")):
        table = read_table(path, expected=["accept"])
        rows = [list(row) for row in table.rows]
        firsts = [next(row for row in rows if subject in row) for subject in subjects]
        for row in firsts or rows[:1]:
            row[table.require("accept")] = "x"
        write_table(table.columns, rows, path)


def run(words):
    """What a terminal shows of an `ontograft` command."""
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, (words, result.stderr)
    return result.output


def output_of(line, shown):
    """The output of a console block's line, cut as short as the page has it."""
    if line.startswith("ontograft "):
        output = run(*command_lines(line))
    else:
        result = subprocess.run(line, shell=True, capture_output=True, encoding="utf-8")
        assert not result.stderr, line  # Its status says nothing: that of `diff` is 1.
        output = result.stdout
    lines = [line.rstrip() for line in output.rstrip().splitlines()]
    if shown.endswith("...\n"):
        lines = [*lines[: shown.count("\n") - 1], "..."]
    return "".join(f"{line}\n" for line in lines)


def excerpt_of(line, shown):
    """The entries of a command's tree or outline that start with the same word as a shown one."""
    wanted = {entry.split()[0] for entry in ENTRY.findall(shown)}
    entries = ENTRY.findall(output_of(line, shown=""))
    return "".join(entry for entry in entries if entry.split()[0] in wanted)


def agree(shown, output):
    """Whether two outputs have the same words and counts, and scores within the tolerance."""
    old, new = SCORE.split(shown), SCORE.split(output)
    if [text.split() for text in old[::2]] != [text.split() for text in new[::2]]:
        return False
    return all(
        math.isclose(score(a), score(b), rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        for a, b in zip(old[1::2], new[1::2], strict=True)
    )


def score(text):
    return int(text[:-1]) / 100 if text.endswith("%") else float(text)


def run_block(block, names):
    """Run a block. Gives it back, with today's output if it shows output."""
    comment, language, code = block.groups(default="")
    if "Not run" in comment:
        return block[0]
    if accepted := re.fullmatch(r"<!-- Accepted: (.*) -->\n", comment):
        mark_sheets(accepted[1].split(", "))
    if source := re.fullmatch(r"<!-- From: (.*) -->\n", comment):
        code = excerpt_of(source[1], code)
    elif language == "console":
        code = EXCHANGE.sub(lambda old: f"$ {old[1]}\n{output_of(*old.groups())}", code)
    elif language == "python":
        exec(code, names)
    elif language == "sh":
        for words in command_lines(code):
            if not SLOW_OR_REMOTE.search(" ".join([*words, ""])):
                run(words)
                if "<!-- Accepted" not in block.string:
                    mark_sheets()
    return f"{comment}```{language}\n{code}```"


@pytest.fixture
def in_example_folder(tmp_path, tiny_model, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example.ONTOLOGY.parent, tmp_path / "example"))
    monkeypatch.setattr(encoder, "find_model", lambda name: tiny_model)


def as_the_reader_sees_it(monkeypatch, tiny_model):
    """A terminal of 100 columns, and the default encoder in the precision that varies least."""
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setenv("ONTOGRAFT_PRECISION", "fp32")
    wants_view = property(lambda output: output.path is None and output.format is None)
    monkeypatch.setattr(OutputOptions, "wants_view", wants_view)
    monkeypatch.setattr(
        encoder,
        "find_model",
        lambda name: find_model(name) if name == DEFAULT_MODEL else tiny_model,
    )


@each([page for page in PAGES if page.stem not in NOT_RUN])
def test_examples_run_and_give_the_output_shown(page, in_example_folder, tiny_model, monkeypatch):
    text, names = read(page), {}
    if "```console" in text or "<!-- From" in text:
        as_the_reader_sees_it(monkeypatch, tiny_model)
    if "ontograft cache clear" in text:
        monkeypatch.setenv("ONTOGRAFT_CACHE", "cache")  # The other tests' stays warm.
    for name in STUBBED:
        if f"{name.rpartition('.')[2]}(" in "".join(code for *_, code in BLOCK.findall(text)):
            monkeypatch.setattr(f"ontograft.{name}", create_autospec(resolve(name)))

    today = BLOCK.sub(lambda block: run_block(block, names), text)
    if os.environ.get("REFRESH_DOCS"):
        page.write_text(today, encoding="utf-8")
        return
    for (*_, shown), (*_, output) in zip(BLOCK.findall(text), BLOCK.findall(today), strict=True):
        assert agree(shown, output), f"Run `make refresh-docs`, if this is right:\n{output}"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("pomelo   9% under citrus fruit (EX:4) 0.95", True),
        ("pomelo 40% under citrus fruit (EX:4) 0.9", False),
        ("pomelo 12% under citrus fruit (EX:4) 0.7", False),
        ("pomelo 12% under citrus fruit (EX:5) 0.9", False),
        ("pomelo 12% under fruit (EX:4) 0.9", False),
        ("pomelo 12% under citrus fruit (EX:4)", False),
    ],
)
def test_only_scores_and_spacing_may_differ(output, expected):
    assert agree("pomelo 12% under citrus fruit (EX:4) 0.9", output) == expected


def test_the_page_of_commands_is_what_the_help_says():
    generated = subprocess.check_output([sys.executable, ROOT / "scripts" / "command_reference.py"])
    assert read(GENERATED) == generated.decode(), "Run `make refresh-docs`."


@each([page for page in PAGES if page != GENERATED])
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


def test_the_contents_link_every_page():
    linked = {DOCS / file for file in re.findall(r"\]\(([^)#]+)", read(DOCS / "index.md"))}
    assert set(PAGES) - linked == {ROOT / "README.md", DOCS / "index.md"}


def test_the_python_reference_has_a_call_for_every_command():
    rows = re.findall(r"^\| (`.*) \| (.*) \|$", read(DOCS / "reference" / "python.md"), re.M)
    assert {name for cell, _ in rows for name in spans(cell)} == dict(commands()).keys()
    assert all(callable(resolve(name)) for _, cell in rows for name in spans(cell))


def test_the_http_reference_has_every_route_and_its_request_is_answered(tiny_model):
    text = read(DOCS / "reference" / "http.md")
    bench = Workbench(ontograft.Ontology.load(example.ONTOLOGY), tiny_model)
    application = create_app(bench, reconcile=True)
    paths = application.openapi()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert routes == {s for s in spans(text) if re.match("(GET|POST) /(api|reconcile)", s)}

    [(url, body)] = re.findall(r"curl (\S+).*?-d '(.*?)'", text, re.DOTALL)
    reply = TestClient(application).post(url, json=json.loads(body))
    assert reply.json()[0]["candidates"][0]["term_label"] == "aubergine"


def test_the_transfer_file_of_the_audit_page_is_read(in_example_folder):
    [code] = [c for _, kind, c in BLOCK.findall(read(DOCS / "audit.md")) if kind == "toml"]
    Path("page.toml").write_text(code)
    assert len(read_transfer("page.toml")) == len(tomllib.loads(code))

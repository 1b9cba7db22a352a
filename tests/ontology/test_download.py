"""Ontologies by address. Every server here is on this machine, the one behind obo: too."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ontograft import InputError, Ontology
from ontograft.cli.app import app
from ontograft.runtime import http_client
from ontograft.runtime.cache import clear_cache


def release(version, *labels):
    terms = "".join(f"\n[Term]\nid: T:{n}\nname: {label}\n" for n, label in enumerate(labels))
    return f"format-version: 1.2\ndata-version: {version}\n{terms}"


@pytest.fixture(autouse=True)
def server(serve, monkeypatch, empty_cache):
    """It serves `files`, and stands in for the OBO Foundry."""
    server = serve(lambda request: server.files.get(request.path, (404, {}, "")))
    server.files = {"/obo/tools.obo": release("v1", "saw", "axe")}
    monkeypatch.setenv("ONTOGRAFT_OBO_URL", f"{server.url}/obo/")
    return server


def test_it_is_downloaded_once_and_updated_when_asked(server):
    assert Ontology.load("obo:Tools").version == "v1"
    server.files["/obo/tools.obo"] = release("v2", "saw", "axe", "adze")
    for address in "obo:tools", f"{server.url}/obo/tools.obo":
        cached = Ontology.load(address)
        assert (len(cached.terms), cached.sources[0].name) == (2, "tools.obo")
    assert "version v1, downloaded on" in cached.notes[0]
    assert len(server.requests) == 1
    assert Ontology.load("obo:tools", refresh=True).version == "v2"
    clear_cache()
    server.files.clear()
    assert len(Ontology.load("obo:tools").terms) == 3


def test_an_unchanged_file_is_not_sent_again(server):
    server.files["/obo/tools.obo"] = (200, {"ETag": '"a"'}, release("v1", "saw"))
    Ontology.load("obo:tools")
    server.faults = [(304, {}, "")]
    assert Ontology.load("obo:tools", refresh=True).version == "v1"
    assert server.requests[1].headers["If-None-Match"] == '"a"'


def test_owl_is_tried_next_and_redirects_are_followed(server, turtle):
    server.files["/obo/axes.owl"] = (302, {"Location": "/releases/7/latest"}, "")
    server.files["/releases/7/latest"] = turtle("ex:axe a owl:Class .")
    ontology = Ontology.load("obo:axes")
    assert (list(ontology.terms), ontology.sources[0].name) == (["ex:axe"], "axes.owl")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "the connection failed or was cut"),
        ("half", "cut|has no id"),
        ((500, {}, "oops"), "HTTP 500"),
        ((200, {}, "<!DOCTYPE html><html><body>Sign in</body></html>"), "a web page"),
        ((200, {}, '<?xml version="1.0"?>\n<!-- a -->\n<html><p>Moved</p></html>'), "a web page"),
        ((200, {}, ""), "an empty file"),
        ((200, {}, "Too many requests\nPlease try again later\n"), "starts with|cut"),
        ((200, {}, '{"error": "no such ontology"}'), "cut|no ontology|expected"),
        ((200, {}, release("v2", "x" * 3000)), "larger than the limit"),
        ((302, {"Location": "file:///a.obo"}, ""), "not on the web"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_bad_download_is_named_and_leaves_the_copy(server, monkeypatch, fault, cause):
    monkeypatch.setattr("ontograft.ontology.download.MAX_BYTES", 2000)
    path = Ontology.load("obo:tools").sources[0]
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    server.faults = [fault]
    with pytest.raises(InputError, match=rf"obo:tools: the download failed: .*({cause}).* is kept"):
        Ontology.load("obo:tools", refresh=True)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_a_servers_message_is_no_list_of_terms(server):
    server.files["/terms.txt"] = "Not found"
    with pytest.raises(InputError, match="no ontology, but 'Not found'"):
        Ontology.load(f"{server.url}/terms.txt")


def test_endless_redirects_end(server):
    server.files["/loop"] = (302, {"Location": "/loop"}, "")
    with pytest.raises(InputError, match=f"more than {http_client.MAX_REDIRECTS} redirects"):
        Ontology.load(f"{server.url}/loop")


def test_a_key_in_the_address_is_sent_but_neither_shown_nor_kept(server, caplog):
    caplog.set_level("INFO", "ontograft")
    ontology = Ontology.load(f"{server.url}/obo/tools.obo?apikey=s3cret")
    kept = [f"{file}{file.read_text()}" for file in ontology.sources[0].parent.iterdir()]
    with pytest.raises(InputError, match="HTTP 404") as error:
        Ontology.load(f"{server.url}/none.obo?apikey=s3cret")
    assert server.requests[0].query == "apikey=s3cret"
    assert "s3cret" not in f"{caplog.text}{kept}{error.value}"


def test_only_the_callers_own_text_is_fetched(server, write):
    private = write("private.obo", release("v1", "a", "b", "private"))
    imports = f"import: {server.url}/obo/tools.obo\nimport: obo:tools\n"
    text = release("v1", "saw").replace("\n", f"\n{imports}", 1)
    assert "2 imports not found" in Ontology.load(write("a.obo", text)).warnings[0]
    with pytest.raises(InputError, match=r"No such file|Invalid argument"):
        Ontology.load(Path("obo:tools"))
    assert not server.requests
    server.files["/a.obo"] = text.replace("obo:tools", private.as_uri())
    assert len(Ontology.load(f"{server.url}/a.obo").terms) == len(server.requests) == 1


@pytest.mark.parametrize("address", ["obo:", "obo:../a", "obo:a?b", "http://"])
def test_a_malformed_address(server, address):
    with pytest.raises(InputError, match=r"as in obo:uberon|not a valid URL"):
        Ontology.load(address)
    assert not server.requests


def test_commands_take_addresses_and_columns(server, tmp_path):
    server.files["/more.csv"] = "A,B\nink,pen\nglue,pen\n"
    options = ["--taxonomy-column", "label=A", "--taxonomy-column", "parent=B", "--refresh"]
    arguments = ["inspect", "obo:tools", "--with", f"{server.url}/more.csv", "--json", *options]
    summary = json.loads(CliRunner().invoke(app, arguments).stdout)
    assert (summary["terms"], summary["edges"], summary["version"]) == (5, 2, "v1")

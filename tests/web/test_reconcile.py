"""The reconciliation service, asked as OpenRefine asks it."""

import json
from urllib.parse import quote

import httpx2
import pytest

from ontograft import Encoder, Ontology, Term, serving
from ontograft.review import Workbench
from ontograft.web import create_app

TOKEN = "a/secret of=enough:length"
LABELS = {
    "http://example.org/tea": "tea",
    "http://example.org/tea#Green": "green tea",
    "http://example.org/tea#Thé": "French tea",
    "http://example.org/coffee#Mocha": "mocha",
    "Food & Drink": "groceries",
    "C++": "a language",
    "C#": "another language",
    "50%25": "a half",
}


@pytest.fixture(scope="module")
def client(tiny_model):
    ontology = Ontology([Term(id, label) for id, label in LABELS.items()])
    app = create_app(Workbench(ontology, Encoder(tiny_model)), reconcile=True, token=TOKEN)
    with (
        serving.running(app, serving.listen(serving.LOOPBACK, 0)) as url,
        httpx2.Client(base_url=url, timeout=120, trust_env=False) as client,
    ):
        yield client


def preview_url(client, id):
    """OpenRefine's encodeURI(preview.url.replace("{{id}}", id))."""
    template = client.get("/reconcile", params={"token": TOKEN}).json()["preview"]["url"]
    return quote(template.replace("{{id}}", id), safe=";,/?:@&=+$!*'()#")


@pytest.mark.parametrize("id", LABELS)
def test_a_preview_is_found_whether_or_not_its_id_is_escaped(client, id):
    escaped = client.get("/reconcile/preview", params={"id": id, "token": TOKEN})
    for page in (client.get(preview_url(client, id)), escaped):
        assert f"<b>{LABELS[id]}</b>" in page.text


def test_an_unknown_id_has_no_preview(client):
    assert client.get(preview_url(client, "http://example.org/cocoa#Hot")).status_code == 404


def test_a_sandboxed_frame_shows_only_the_term_that_was_meant(client, serve, browser):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(serve(lambda request: (200, {"Content-Type": "text/html"}, "OpenRefine")).url)
        for id, label in LABELS.items():
            page.set_content(f'<iframe sandbox="" src="{preview_url(client, id)}"></iframe>')
            assert page.frame_locator("iframe").locator("b:visible").all_inner_texts() == [label]


@pytest.mark.parametrize("length", [10_001, 2_000_000])
def test_a_long_cell_fails_no_other_of_its_batch(client, length):
    long = "x" * length
    batch = {
        "short": {"query": "mocha"},
        "long": {"query": long},
        "context": {"query": "mocha", "properties": [{"pid": "context", "v": long}]},
    }
    reply = client.post("/reconcile", params={"token": TOKEN}, data={"queries": json.dumps(batch)})
    found = reply.raise_for_status().json()
    assert found["short"]["result"][0]["id"] == "http://example.org/coffee#Mocha"
    assert (found["long"], found["context"]) == ({"result": []}, found["short"])


def test_a_post_with_no_queries_is_refused(client):
    assert client.post("/reconcile", params={"token": TOKEN}, data={"a": "b"}).status_code == 422

"""The JSON API and the reconciliation service, on a real server with the default model."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import httpx2
import jsonschema
import pytest
from referencing import Registry
from referencing.jsonschema import DRAFT7

from ontograft import Ontology, Term, example, serving
from ontograft.review import Workbench
from ontograft.web import api, create_app, reconcile

MARKUP = '<img src=x onerror="alert(1)"> soup'
ELSEWHERE = {"origin": "http://127.0.0.1:1"}
TOKEN = "a secret of enough length"


@pytest.fixture(scope="module")
def bench():
    food = Ontology.load(example.ONTOLOGY)
    return Workbench(food.with_terms([*food.terms.values(), Term("EX:9999999", MARKUP, MARKUP)]))


@pytest.fixture(scope="module")
def url(bench):
    with serving.running(create_app(bench, reconcile=True), serving.listen("127.0.0.1", 0)) as url:
        yield url


@pytest.fixture(scope="module")
def client(url):
    with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
        yield client


def ask(client, **queries):
    reply = client.post("/reconcile", data={"queries": json.dumps(queries)})
    return {key: answer["result"] for key, answer in reply.raise_for_status().json().items()}


def test_place_gives_what_the_placer_gives(client, bench):
    term = {"label": "pomelo", "definition": "A large citrus fruit."}
    first, second = client.post("/api/place", json={"terms": [term, "eggplant"], "k": 2}).json()
    own = bench.place([Term("", **term), "eggplant"], k=2)[0]
    rounded = [round(p.confidence, 4) for p in own.positions]
    assert [p["confidence"] for p in first["positions"]] == rounded
    assert first["positions"][0]["parent"]["label"] == "citrus fruit"
    assert (second["status"], second["match"]["label"]) == ("exists", "aubergine")


def test_link_gives_what_the_linker_gives_and_keeps_empty_texts(client, bench):
    links = client.post("/api/link", json={"texts": ["eggplants", {"text": ""}], "k": 3}).json()
    assert links == json.loads(json.dumps(list(map(asdict, bench.link(["eggplants", ""], 3)))))
    assert (links[0]["candidates"][0]["term_label"], links[1]["status"]) == ("aubergine", "empty")


def test_annotate_counts_code_points(client):
    text = "\N{CROISSANT} with aubergine"
    ((mention,),) = client.post("/api/annotate", json={"texts": [text]}).json()
    assert text[mention["start"] : mention["end"]] == mention["term_label"] == "aubergine"


def test_search_finds_a_synonym_being_typed(client):
    found = client.get("/api/search", params={"q": "Eggpl"}).json()[0]
    assert (found["label"], found["matched_name"]) == ("aubergine", "eggplant")
    assert found["parents"][0]["label"] == "fruit vegetable"


@pytest.mark.parametrize("path", ["place", "link", "annotate"])
def test_an_empty_batch_gives_an_empty_list(client, path):
    field = "terms" if path == "place" else "texts"
    assert client.post(f"/api/{path}", json={field: []}).json() == []


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("link", {"texts": ["a"] * (api.MAX_TEXTS + 1)}, 422, "at most 10000"),
        ("link", {"texts": ["a" * api.MAX_CHARACTERS, "b"]}, 422, "1,000,000 characters"),
        ("link", {"texts": ["\ud800"]}, 422, "texts.0.text"),
        ("link", {"texts": ["a"], "model": "other"}, 422, "model"),
        ("place", {"terms": ["tofu"], "k": 0}, 422, "k"),
        ("place", {"terms": [{"label": " ", "definition": "A bean."}]}, 400, "needs a label"),
        ("place", {"terms": ["tofu"], "under": "furniture"}, 400, "furniture"),
    ],
)
def test_a_bad_request_is_told_why(client, path, body, status, cause):
    headers = {"content-type": "application/json"}
    reply = client.post(f"/api/{path}", content=json.dumps(body), headers=headers)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_twenty_clients_get_the_same_answer(client):
    def both(_):
        linked = client.post("/api/link", json={"texts": ["sour cherries"]})
        placed = client.post("/api/place", json={"terms": ["sour cherry"]})
        return linked.raise_for_status().text, placed.raise_for_status().text

    with ThreadPoolExecutor(20) as pool:
        assert len(set(pool.map(both, range(20)))) == 1


def test_the_openapi_page_loads_only_what_the_server_has(client):
    page = client.get("/docs").text
    assert "//" not in page
    for name in ("swagger-ui.css", "swagger-ui-bundle.js", "start.js"):
        assert f"docs/{name}" in page
        assert client.get(f"/docs/{name}").status_code == 200


def test_schemathesis_finds_no_server_error(url, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json"]
    options = "--checks not_a_server_error --phases fuzzing --max-examples 10 --seed 0"
    run = subprocess.run([*command, *options.split()], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_only_a_sure_name_is_a_match(client):
    found = ask(client, a={"query": "Eggplants", "limit": 2}, b={"query": "gearbox"}, c={})
    assert (found["a"][0]["name"], found["a"][0]["match"]) == ("aubergine", True)
    assert [r["match"] for r in found["a"][1:] + found["b"]] == [False] * 6
    assert found["c"] == []
    kind = ask(client, a={"query": "smoked cheddar"})["a"][0]
    assert (kind["name"], kind["score"] >= 50, kind["match"]) == ("Cheddar", True, False)


def test_a_type_limits_the_candidates_to_its_branch(client, bench):
    fruit = bench.ontology.find("citrus fruit").id
    found = ask(client, a={"query": "lemon tart", "type": fruit}, b={"query": "tart"})
    assert found["a"][0]["name"] == "lemon"
    assert {r["id"] for r in found["a"]} <= {fruit, *bench.ontology.descendants(fruit)}
    assert ask(client, b={"query": "tart", "type": found["b"][0]["type"][0]["id"]}) == {
        "b": found["b"]
    }


@pytest.mark.parametrize(
    ("queries", "status"),
    [
        ("{", 422),
        ('{"a": {"limit": -1}}', 422),
        ('{"a": {"query": "x", "type": "Q5"}}', 404),
        (json.dumps({n: {} for n in range(reconcile.BATCH_SIZE + 1)}), 413),
    ],
)
def test_a_bad_batch_is_refused(client, queries, status):
    assert client.post("/reconcile", data={"queries": queries}).status_code == status


def test_the_manifest_leads_to_suggestions_and_previews(client):
    manifest = client.get("/reconcile").json()
    entity = manifest["suggest"]["entity"]
    reply = client.get(entity["service_url"] + entity["service_path"], params={"prefix": "img src"})
    (found,) = reply.json()["result"]
    page = client.get(manifest["preview"]["url"].replace("{{id}}", found["id"]))
    assert found["name"] == MARKUP
    assert "&lt;img" in page.text and "<img" not in page.text
    assert "frame-ancestors" not in page.headers["content-security-policy"]


def test_replies_follow_the_published_schemas(client, shared_data):
    def schema(name):
        path = shared_data / "services" / f"reconciliation-0.2-{name}.schema.json"
        return json.loads(path.read_text())

    types = DRAFT7.create_resource(schema("type"))
    registry = Registry().with_resource(types.id(), types)
    batch = client.get("/reconcile", params={"queries": '{"q0": {"query": "brie"}}'})
    for name, reply in [
        ("manifest", client.get("/reconcile")),
        ("reconciliation-result-batch", batch),
    ]:
        jsonschema.Draft7Validator(schema(name), registry=registry).validate(reply.json())
    assert len(batch.json()["q0"]["result"]) == 5


def test_the_reconciler_client_works(url):
    import pandas
    import reconciler

    cells = pandas.Series(["eggplant", "lemons"])
    found = reconciler.reconcile(cells, reconciliation_endpoint=f"{url}/reconcile")
    assert list(found["name"]) == ["aubergine", "lemon"]
    assert all(found["match"])


def test_only_reconciliation_is_open_to_other_pages(client):
    preflight = ELSEWHERE | {"access-control-request-method": "POST"}
    for reply in (
        client.get("/reconcile/suggest/entity", headers=ELSEWHERE),
        client.options("/reconcile", headers=preflight),
    ):
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, "*")
    refused = client.get("/api/search?q=tea", headers=ELSEWHERE)
    assert refused.status_code == 403
    assert "access-control-allow-origin" not in refused.headers


def test_reconciliation_is_off_by_default_and_obeys_the_token(bench):
    from fastapi.testclient import TestClient

    plain = TestClient(create_app(bench), "http://127.0.0.1")
    guarded = TestClient(create_app(bench, reconcile=True, token=TOKEN), "http://127.0.0.1")
    assert plain.get("/reconcile").status_code == 404
    assert guarded.get("/reconcile").status_code == 401
    preview = guarded.get("/reconcile", params={"token": TOKEN}).json()["preview"]["url"]
    assert "aubergine" in guarded.get(preview.replace("{{id}}", "EX:0000064")).text

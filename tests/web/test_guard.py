import pytest
from starlette.testclient import TestClient

from ontograft import Ontology, example
from ontograft.decisions import Store
from ontograft.review import Workbench
from ontograft.web import create_app
from ontograft.web.guard import MAX_BODY

TOKEN = "a secret of some length;"


@pytest.fixture
def client(tiny_model, tmp_path):
    bench = Workbench(Ontology.load(example.ONTOLOGY), tiny_model)
    with Store(tmp_path / "d.sqlite", create=True) as store:
        yield lambda **options: TestClient(create_app(bench, store, **options), "http://localhost")


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example"},
        {"origin": "http://other.example"},
        {"origin": "http://localhost:9"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors"},
    ],
)
@pytest.mark.parametrize(("method", "path"), [("GET", "/review"), ("POST", "/review/tasks")])
def test_other_pages_are_refused(client, headers, method, path):
    assert client(reconcile=True).request(method, path, headers=headers).status_code == 403


def test_a_link_from_elsewhere_opens_the_page_which_may_load_only_its_own_files(client):
    reply = client().get(
        "/", headers={"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"}
    )
    policy = reply.headers["content-security-policy"]
    assert reply.status_code == 200 and "default-src 'none'" in policy and "unsafe" not in policy


def test_the_token_is_needed_everywhere_and_the_page_keeps_it_in_a_cookie(client):
    browser = client(token=TOKEN, hosts=["Desk.example"])
    for path in ("/", "/page/main.js", "/review", "/openapi.json", "/?token=wrong"):
        assert browser.get(path).status_code == 401
    named = {"authorization": f"Bearer {TOKEN}", "host": "desk.example"}
    assert browser.get("/review", headers=named).status_code == 200
    assert browser.get("/", params={"token": TOKEN}).url == "http://localhost/"
    assert browser.get("/review").status_code == 200


@pytest.mark.parametrize("path", ["/page/../review.py", "/page/..%2Freview.py", "/page/index.html"])
def test_only_the_pages_own_files_are_served(client, path):
    assert client().get(path).status_code == 404


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_request_is_refused(client, chunked):
    body = b" " * (MAX_BODY + 1)
    reply = client().post("/review/tasks", content=iter([body]) if chunked else body)
    assert reply.status_code == 413 and "32 MiB" in reply.json()["detail"]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/review/tasks", '{"job": "open", "reviewer": " "}', 422),
        ("/review/tasks", '{"job": "open", "reviewer": "\\ud800"}', 422),
        ("/review/tasks", '{"job": "open", "reviewer": "a", "sheet": "/etc/hosts"}', 422),
        ("/review/decisions", '{"reviewer": "a", "answers": []}', 422),
        ("/review/batches/99999999999999999999/undo", '{"reviewer": "a"}', 400),
        ("/review/export?format=../x", None, 400),
        ("/review/items/7", None, 400),
    ],
)
def test_a_bad_request_is_told_why(client, path, body, status):
    method, headers = "POST" if body else "GET", {"content-type": "application/json"}
    reply = client().request(method, path, content=body, headers=headers)
    assert reply.status_code == status and isinstance(reply.json()["detail"], str)

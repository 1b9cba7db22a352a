import time
from base64 import b64encode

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
        yield lambda url="http://localhost", **more: TestClient(
            create_app(bench, store, **more), url
        )


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example"},
        {"origin": "http://other.example"},
        {"origin": "http://localhost:9"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors"},
        {"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"},
    ],
)
@pytest.mark.parametrize(("method", "path"), [("GET", "/review"), ("POST", "/review/tasks")])
def test_other_pages_are_refused(client, headers, method, path):
    assert client(reconcile=True).request(method, path, headers=headers).status_code == 403


def test_no_request_causes_a_download(client, serve, monkeypatch):
    server = serve(lambda request: "")
    monkeypatch.setenv("ONTOGRAFT_OBO_URL", server.url)
    browser = client(reconcile=True)
    for address in "obo:tools", f"{server.url}/tools.obo":
        assert browser.get("/api/search", params={"q": address}).status_code == 200
        assert browser.post("/api/link", json={"texts": [{"text": address}]}).status_code == 200
        sheet = {"name": address, "content": b64encode(f"import: {address}".encode()).decode()}
        request = {"job": "link", "reviewer": "A", "sheet": sheet}
        assert browser.post("/review/tasks", json=request).status_code == 202
    while {task["state"] for task in browser.get("/review/tasks").json()} & {"waiting", "running"}:
        time.sleep(0.05)
    assert not server.requests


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


def test_a_server_on_every_address_opens_from_a_mailed_link(client):
    # The client opens no socket. Over plain HTTP a browser sends Referer, but no Sec-Fetch-*.
    browser = client("http://192.0.2.7:8000", token=TOKEN, hosts=["0.0.0.0"])
    own = {"origin": "http://192.0.2.7:8000"}
    assert browser.get("/review", headers=own).status_code == 401
    mailed = browser.get("/", params={"token": TOKEN}, headers={"referer": "http://mail.example/"})
    assert mailed.status_code == browser.get("/review", headers=own).status_code == 200
    assert browser.get("/review", headers={"host": "rebound.example"}).status_code == 403


def test_a_tab_that_was_opened_on_another_file_decides_nothing(client):
    browser = client()
    own = {"x-session": browser.get("/review").json()["session"]}
    assert client().get("/review/tasks", headers=own).status_code == 200  # After a restart.
    step = {"reviewer": "a", "answers": [{"item": 1, "version": 0, "verdict": "rejected"}]}
    reply = browser.post("/review/decisions", json=step, headers={"x-session": "another"})
    assert "reload the page" in reply.json()["detail"]


def test_the_api_page_opens_with_the_token_too(client):
    browser = client(token=TOKEN)
    assert str(browser.get("/docs", params={"token": TOKEN}).url) == "http://localhost/docs"
    assert browser.get("/docs/start.js").status_code == 200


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
        ("/review/export", '{"format": "../x"}', 400),
        ("/review/items/7", None, 400),
    ],
)
def test_a_bad_request_is_told_why(client, path, body, status):
    method, headers = "POST" if body else "GET", {"content-type": "application/json"}
    reply = client().request(method, path, content=body, headers=headers)
    assert reply.status_code == status and isinstance(reply.json()["detail"], str)

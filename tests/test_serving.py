import httpx2
import pytest

from ontograft import OntograftError, serving


@pytest.mark.parametrize(
    ("host", "foreign"),
    [
        *(
            (host, False)
            for host in ("localhost:80", "LOCALHOST", "127.0.0.1:1", "[::1]:2", "ours")
        ),
        *((host, True) for host in ("", "example.org", "localhost.example.org", "[", "192.0.2.1")),
    ],
)
def test_only_loopback_and_given_names_are_our_own(host, foreign):
    assert serving.foreign_host({"host": host}, ["ours"]) == foreign


@pytest.mark.parametrize(
    ("headers", "foreign"),
    [
        ({}, False),
        ({"origin": "http://localhost:80", "sec-fetch-site": "same-origin"}, False),
        ({"referer": "http://localhost:80/page"}, False),
        ({"origin": "http://localhost:81"}, True),
        ({"origin": "null"}, True),
        ({"origin": "http://["}, True),
        ({"referer": "https://example.org/localhost:80"}, True),
        ({"sec-fetch-site": "same-site"}, True),
    ],
)
def test_a_page_from_elsewhere_is_foreign(headers, foreign):
    assert serving.foreign_origin({"host": "localhost:80", **headers}) == foreign


def test_a_busy_port_is_named_and_is_free_again_afterwards():
    async def application(scope, receive, send):
        if scope["type"] == "http":
            await send({"type": "http.response.start", "status": 204})
            await send({"type": "http.response.body"})

    listener = serving.listen(serving.LOOPBACK, 0)
    port = listener.getsockname()[1]
    with serving.running(application, listener) as url:
        assert httpx2.get(url, trust_env=False).status_code == 204
        with pytest.raises(OntograftError, match=f"port {port}: Address already in use; see"):
            serving.listen(serving.LOOPBACK, port)
    serving.listen(serving.LOOPBACK, port).close()

import logging
import sys

import pytest

from ontograft import llm
from ontograft.errors import MissingExtraError
from ontograft.http_client import ServiceError
from ontograft.llm import LanguageModel, Reply

KEY = "sk-0123456789abcdef"
SOON = {"Retry-After": "0.01"}


@pytest.fixture(autouse=True)
def _nothing_cached(empty_cache, caplog):
    caplog.set_level(logging.INFO, "ontograft")


def ask(server, prompts, parse=lambda reply: reply.text or None, **options):
    return LanguageModel(server.url + "/v1", "tiny", workers=1).ask(prompts, parse, **options)


def test_replies_keep_their_order_and_are_cached(fake_llm, caplog):
    server = fake_llm(str.upper)
    model, prompts = LanguageModel(server.url + "/v1/", "tiny"), list("abcdefgh")
    assert model.announce(prompts) == 8
    assert not server.requests
    for _ in range(2):
        assert model.ask(prompts, lambda reply: reply.text) == list("ABCDEFGH")
    assert [request.path for request in server.requests] == ["/v1/chat/completions"] * 8
    assert "tiny: 0 (8 more are cached)" in caplog.text
    assert model.announce(prompts, seed=1) == 8


def test_a_damaged_cache_is_asked_for_again(fake_llm, tmp_path):
    server = fake_llm(str.upper)
    ask(server, ["a"])
    (file,) = (tmp_path / "cache").rglob("*.json")
    file.write_text('{"te')
    assert ask(server, ["a"]) == ["A"]


@pytest.mark.parametrize("fault", ["cut", "silence", (429, SOON, ""), (503, SOON, "")])
def test_a_passing_fault_is_retried(fake_llm, monkeypatch, fault):
    monkeypatch.setattr(llm, "TIMEOUT", 0.5 if fault == "silence" else 60)
    server = fake_llm(str.upper)
    server.faults = [fault]
    assert ask(server, ["a"]) == ["A"]


def test_malformed_output_is_asked_for_once_more_and_counted(fake_llm, caplog):
    texts = iter(["", "good", None, ""])
    server = fake_llm(lambda prompt: next(texts))
    assert ask(server, ["a", "b"]) == ["good", None]
    assert server.requests[0].fields["seed"] != server.requests[1].fields["seed"]
    assert "unusable replies: 3" in caplog.text


@pytest.mark.parametrize("fault", ["half", (200, {}, '{"choices": []}'), (400, {}, "too long")])
def test_one_failed_request_is_counted_and_a_rerun_repeats_it(fake_llm, caplog, fault):
    server = fake_llm(str.upper)
    server.faults = [fault]
    assert ask(server, ["a", "b"]) == [None, "B"]
    assert "a rerun repeats: 1" in caplog.text
    assert ask(server, ["a", "b"]) == ["A", "B"]
    assert len(server.requests) == 3


@pytest.mark.parametrize(("status", "failures"), [(401, 1), (404, 1), (400, 5)])
def test_a_hopeless_run_stops_and_keeps_its_work(fake_llm, status, failures):
    server, prompts = fake_llm(str.upper), list("abcdefghij")
    server.faults = [None, *[(status, {}, "no")] * 9]
    with pytest.raises(ServiceError, match=f"HTTP {status}"):
        ask(server, prompts)
    assert len(server.requests) == 1 + failures
    assert LanguageModel(server.url + "/v1", "tiny").announce(prompts) == 9


def test_thinking_is_left_out_and_a_cut_is_flagged(fake_llm):
    server = fake_llm(lambda prompt: "<think>Hmm.\nWell.</think>\nThe leaf", finish="length")
    assert ask(server, ["a"], lambda reply: reply) == [Reply("The leaf", cut=True)]


def test_the_key_is_sent_but_never_logged_or_stored(fake_llm, monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("ONTOGRAFT_LLM_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    server = fake_llm(lambda prompt: f"Your key is {KEY}")
    server.faults = [(400, {}, f"bad request for {KEY}")]
    results = ask(server, ["a", "b"])
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    (file,) = (tmp_path / "cache").rglob("*.json")
    assert "bad request" in caplog.text
    assert KEY not in caplog.text + file.read_text() + str(results)


def test_openai_settings_do_not_go_to_another_server(fake_llm, monkeypatch):
    server, other = fake_llm(str.upper), fake_llm(str.upper)
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}\nAuthorization: {KEY}")
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    ask(server, ["a"])
    assert KEY not in str(server.requests[0].headers)
    assert not other.requests


def test_a_redirect_is_not_followed(fake_llm):
    server, other = fake_llm(str.upper), fake_llm(str.upper)
    server.faults = [(307, {"Location": other.url}, "")]
    with pytest.raises(ServiceError, match="HTTP 307"):
        ask(server, ["a"])
    assert not other.requests


def test_the_missing_extra_is_named(fake_llm, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(MissingExtraError, match=r"\[llm\]"):
        ask(fake_llm(str.upper), ["a"])

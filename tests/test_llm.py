import json
import logging
import sys

import pytest

from ontograft import llm
from ontograft.errors import MissingExtraError, OntograftError
from ontograft.llm import EmbeddingModel, LanguageModel, Reply
from ontograft.runtime import cache
from ontograft.runtime.http_client import ServiceError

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
    monkeypatch.setattr(llm.server, "TIMEOUT", 0.5 if fault == "silence" else 60)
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


@pytest.mark.parametrize(
    "content",
    [
        "Okay, the user wants a leaf.\n</think>\n\nThe leaf",
        "<think>I end with </think>, so.</think>The leaf",
        "[THINK]A leaf?[/THINK]The leaf",
        "A leaf?</seed:think>The leaf",
        "◁think▷A leaf?◁/think▷The leaf",
        "<|channel|>analysis<|message|>A leaf?<|end|><|channel|>final<|message|>The leaf",
        [
            {"type": "thinking", "thinking": [{"type": "text", "text": "A leaf?"}]},
            {"type": "reasoning", "text": "A leaf?"},
            {"type": "text", "text": "The "},
            {"type": "text", "text": "leaf"},
        ],
        [{"type": "text", "text": "A leaf?</think>The leaf"}],
    ],
)
def test_reasoning_is_left_out_however_it_is_marked(fake_llm, content):
    assert ask(fake_llm(lambda prompt: content), ["a"]) == ["The leaf"]


@pytest.mark.parametrize(
    "content", ["Okay, the user wants a leaf.\nThe leaf is green.\nOr", "[THINK]A leaf is", None]
)
def test_a_reply_that_is_cut_while_reasoning_is_no_answer(fake_llm, caplog, content):
    assert ask(fake_llm(lambda prompt: content, finish="length"), ["a"]) == [None]
    assert "see llm.max_tokens=" in caplog.text


def strict_server(serve, refusals):
    """It answers with the reply for the first parameter of `refusals` that a request has."""
    answer = {"choices": [{"message": {"content": "ok"}}], "data": [{"embedding": [0, 2]}]}

    def reply(request):
        for name, (status, error) in refusals.items():
            if name in request.fields:
                return status, {}, json.dumps(error)
        return json.dumps(answer)

    return serve(reply)


def forbidden(name, echo=0):
    return 422, {"detail": [{"type": "extra_forbidden", "loc": ["body", name], "input": echo}]}


AZURE = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
NO_SEED = {"seed": (400, [{"error": {"message": 'Unknown name "seed": Cannot find field.'}}])}
NO_MAX_TOKENS = {"max_tokens": (400, {"error": {"message": AZURE, "param": "max_tokens"}})}


@pytest.mark.parametrize(
    ("refusals", "sent"),
    [
        (NO_SEED, {"max_tokens": 1000}),
        ({"seed": forbidden("seed")}, {"max_tokens": 1000}),
        (NO_MAX_TOKENS, {"seed": 0, "max_completion_tokens": 1000}),
        (NO_SEED | NO_MAX_TOKENS, {"max_completion_tokens": 1000}),
        (
            {"max_tokens": forbidden("max_tokens", echo={"seed": 0})},
            {"seed": 0, "max_completion_tokens": 1000},
        ),
        ({name: forbidden(name) for name in ("max_tokens", "max_completion_tokens")}, {"seed": 0}),
    ],
)
def test_a_refused_parameter_is_renamed_or_dropped_once(serve, caplog, refusals, sent):
    server = strict_server(serve, refusals)
    for _ in range(2):  # The second run finds the replies in the cache.
        assert ask(server, ["a", "b", "c"]) == ["ok"] * 3
    assert len(server.requests) == len(refusals) + 3
    last = server.requests[-1].fields
    assert {name: last[name] for name in last.keys() - {"model", "messages"}} == sent
    assert 1 <= caplog.text.count(" refuses ") <= len(refusals)


def test_an_encoder_on_a_server_drops_a_refused_parameter_too(serve):
    server = strict_server(serve, {"encoding_format": forbidden("encoding_format")})
    assert EmbeddingModel(server.url, "tiny").encode(["a"]).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    "faults",
    [
        [(400, {}, "'max_tokens' is too large: 1000. The maximum context length is 2048")],
        [(400, {}, "the prompt 'seed coat' was filtered")] * 2,
    ],
)
def test_an_error_that_only_mentions_a_parameter_changes_no_other_request(fake_llm, faults):
    server = fake_llm(str.upper)
    server.faults = list(faults)
    assert ask(server, ["a", "b"]) == [None, "B"]
    assert {"seed", "max_tokens"} <= server.requests[-1].fields.keys()


def test_a_reply_is_used_though_its_file_is_locked_as_on_windows(fake_llm, monkeypatch, caplog):
    def refuse(path, data):
        raise OntograftError(f"cannot write {path}: Access is denied")

    monkeypatch.setattr(cache, "write_bytes", refuse)
    assert ask(fake_llm(str.upper), ["a", "b"]) == ["A", "B"]
    assert caplog.text.count("Access is denied") == 1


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

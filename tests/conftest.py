import errno
import json
import logging
import os
import string
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import settings

from ontograft.encoding import DEFAULT_MODEL
from ontograft.ranking import intervals
from ontograft.runtime import http_client

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_make_parametrize_id(val, argname):
    """Archives hold the time they were made, and xdist needs the same ids in every process."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["ONTOGRAFT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _messages(monkeypatch):
    """The command reroutes this logger, which would hide its messages from later tests."""
    monkeypatch.setattr(logging.getLogger("ontograft"), "propagate", True)
    monkeypatch.setattr(logging.getLogger("ontograft"), "handlers", [])


@pytest.fixture(autouse=True)
def _no_real_keys(monkeypatch):
    for name in ("NCBI_API_KEY", "ONTOGRAFT_LLM_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _no_real_obo_foundry(monkeypatch):
    """Unless a test names a server of its own, obo:NAME is refused as no valid URL."""
    monkeypatch.setenv("ONTOGRAFT_OBO_URL", "none")


@pytest.fixture(scope="session", autouse=True)
def _one_download():
    """The English encoder stands in for the multilingual one, which is five times its size."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ontograft.encoding.settings.MULTILINGUAL_MODEL", DEFAULT_MODEL)
        yield


@pytest.fixture
def few_draws(monkeypatch):
    """Rough bootstrap intervals, for tests that make hundreds."""
    monkeypatch.setattr(intervals, "DRAWS", 100)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ONTOGRAFT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def index_everything(empty_cache, monkeypatch):
    """Ontologies are indexed however small they are, in an empty cache."""
    monkeypatch.setattr("ontograft.ontology.parsed.MIN_INDEXED_TERMS", 0)


def _files_in_use():
    """Those that this process has open or mapped."""
    maps = Path("/proc/self/maps").read_text().splitlines()
    paths = {Path(line.split(maxsplit=5)[-1]) for line in maps}
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            paths.add(descriptor.readlink())
    return paths


@pytest.fixture
def windows_files(monkeypatch):
    """Windows' rules for files, enforced on Linux.

    A file that is open or mapped cannot be replaced or deleted, nor its folder moved. An open
    `NamedTemporaryFile` cannot be opened again, so here it has no name.
    """
    if os.name == "nt":
        return
    if not Path("/proc/self/maps").exists():
        pytest.skip("needs Windows, or Linux's /proc")

    def refusing_files_in_use(change):
        def checked(*paths, **options):
            if not any(options.values()):  # Otherwise the paths start at a folder's descriptor.
                for path in (Path(os.fsdecode(path)).resolve() for path in paths):
                    if any(used.is_relative_to(path) for used in _files_in_use()):
                        raise PermissionError(errno.EACCES, "the file is in use", str(path))
            return change(*paths, **options)

        return checked

    monkeypatch.setattr("ontograft.runtime.mapped.CAN_MAP", False)
    monkeypatch.setattr(tempfile, "NamedTemporaryFile", tempfile.TemporaryFile)
    for name in ("rename", "replace", "unlink", "remove"):
        monkeypatch.setattr(os, name, refusing_files_in_use(getattr(os, name)))


@pytest.fixture(scope="session")
def cases():
    """Small model-written inputs, described in CASES.md."""
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets that are not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A two-layer BERT with random weights, which spells words letter by letter. Do not edit it."""
    import numpy as np
    from safetensors.numpy import save_file
    from tokenizers import BertWordPieceTokenizer

    folder, width = tmp_path_factory.mktemp("tiny-model"), 32
    letters = string.ascii_lowercase + string.digits
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = [*specials, *string.punctuation, *letters, *(f"##{letter}" for letter in letters)]
    tokenizer = BertWordPieceTokenizer({token: id for id, token in enumerate(tokens)})
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {
        "model_type": "bert",
        "vocab_size": len(tokens),
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_attention_heads": 2,
        "num_hidden_layers": 2,
        "max_position_embeddings": 128,
    }
    (folder / "config.json").write_text(json.dumps(config))

    random, weights = np.random.default_rng(0), {}
    for kind, rows, size in [
        ("word", len(tokens), 1),
        ("position", 128, 0.3),
        ("token_type", 2, 0.1),
    ]:
        weights[f"embeddings.{kind}_embeddings.weight"] = random.normal(0, size, (rows, width))
    shapes = {f"attention.self.{part}": (width, width) for part in ("query", "key", "value")} | {
        "attention.output.dense": (width, width),
        "intermediate.dense": (2 * width, width),
        "output.dense": (width, 2 * width),
    }
    norms = ["embeddings"]
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        norms += [f"{layer}.attention.output", f"{layer}.output"]
        for name, shape in shapes.items():
            weights[f"{layer}.{name}.weight"] = random.normal(0, 0.1, shape)
            weights[f"{layer}.{name}.bias"] = random.normal(0, 0.02, shape[0])
    for name in norms:
        weights[f"{name}.LayerNorm.weight"] = random.normal(1, 0.1, width)
        weights[f"{name}.LayerNorm.bias"] = random.normal(0, 0.02, width)
    weights = {name: array.astype(np.float32) for name, array in weights.items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


@pytest.fixture
def clock(monkeypatch):
    """The HTTP client's time, in which a wait passes at once."""
    fake = SimpleNamespace(now=0.0, time=time.time, monotonic=lambda: fake.now)
    fake.sleep = lambda seconds: setattr(fake, "now", fake.now + seconds)
    monkeypatch.setattr(http_client, "time", fake)
    return fake


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = json.loads(body) if body.startswith("{") else dict(parse_qsl(body or url.query))
        request = SimpleNamespace(
            path=url.path, query=url.query, fields=fields, headers=self.headers, at=server.clock.now
        )
        server.requests.append(request)
        fault = server.faults.pop(0) if server.faults else None
        if fault == "silence":
            server.ending.wait(5)
            return
        reply = fault if isinstance(fault, tuple) else server.answer(request)
        status, headers, text = reply if isinstance(reply, tuple) else (200, {}, reply)
        data = text.encode()
        half = data[: len(data) // 2]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(half if fault == "half" else data)))
        self.end_headers()
        self.wfile.write(half if fault in ("cut", "half") else data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(clock):
    """Start a server whose replies come from `answer(request)`: a text, or (status, headers, text).

    Each request first takes an item from `faults`: None, such a tuple, "silence", "cut" (the
    connection closes early) or "half" (half of the text, sent as if it were whole).
    """
    servers = []

    def start(answer):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answer, server.clock, server.ending = answer, clock, threading.Event()
        server.requests, server.faults = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.ending.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def fake_llm(serve):
    """A chat server whose text is `write(prompt)`."""

    def start(write, finish="stop"):
        def answer(request):
            message = {"content": write(request.fields["messages"][-1]["content"])}
            return json.dumps({"choices": [{"message": message, "finish_reason": finish}]})

        return serve(answer)

    return start

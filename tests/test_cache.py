import os

import pytest
from typer.testing import CliRunner

from ontograft import Annotator, Encoder, OntograftError, Ontology, Placer, example
from ontograft.cli.app import app
from ontograft.cluster.pickling import ModelFiles
from ontograft.encoding.vector_cache import VectorCache
from ontograft.runtime import cache
from ontograft.runtime.runner import run_tasks, shared_tasks
from ontograft.tables.batches import RowJob, map_rows


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("ONTOGRAFT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def files(folder):
    return {path for path in folder.rglob("*") if path.is_file() and path.stat().st_size}


def ask_servers():
    cache.REPLIES.put_json(cache.digest("server", "prompt"), "reply")
    list(
        run_tasks(str.upper, shared_tasks({"subgraphs 1 to 2": "prompt"}, cache.TRIPLETS.folder()))
    )


def test_all_that_the_jobs_write_is_counted_and_cleared(root, tiny_model, index_everything):
    food, encoder = Ontology.load(example.ONTOLOGY), Encoder(tiny_model)
    Placer(food, encoder).place("pomelo")
    Annotator(food, encoder).annotate(["eggplants"])
    job = RowJob("Copying", list, list, lambda *_: None, lambda *_: None, unsaved_batches=0)
    next(iter(map_rows(job, ["row"])))  # And stopped.
    sent = ModelFiles.from_folder(tiny_model)
    for name in sent.files:
        content = (tiny_model / name).read_bytes()
        sent.receive(name, len(content), 0, content)
    ask_servers()
    cache.note_output(example.ONTOLOGY)
    usage = cache.cache_usage()
    assert {u.kind for u in usage if not u.files} == {"tokenizers", "ontologies"}
    assert sum(u.bytes for u in usage) == sum(path.stat().st_size for path in files(root))

    assert cache.clear_cache(*(u.kind for u in usage)) == usage
    assert files(root) == set()


def test_every_kind_is_listed():
    assert {c for c in vars(cache).values() if isinstance(c, cache.Cache)} == set(cache.CACHES)


def test_a_reply_that_the_last_release_paid_for_is_found(root):
    key = cache.digest("server", "prompt")
    path = root / "replies" / "v1" / key[:2] / f"{key[2:]}.json"
    path.parent.mkdir(parents=True)
    path.write_text('"reply"')
    assert cache.REPLIES.get_json(key) == "reply"


def test_only_the_newest_graphs_are_kept(root):
    for number in range(3):
        cache.GRAPHS.put(cache.digest(number), b"graph")
        os.utime(cache.GRAPHS.path(cache.digest(number)), (number, number))
    cache.GRAPHS.keep_newest(1)
    assert files(root) == {cache.GRAPHS.path(cache.digest(2))}


def fill(kind, name, used_at):
    """An entry of a megabyte, which another process used at some time."""
    path = kind.path(cache.digest(name), "label")
    file = path / "file" if kind.template.endswith("/") else path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(bytes(1_000_000))
    os.utime(path, (used_at, used_at))
    cache._entries_in_use.discard(path)
    return file


def test_past_its_bound_the_cache_drops_what_was_used_longest_ago(root, monkeypatch):
    monkeypatch.setenv("ONTOGRAFT_CACHE_GB", "0.0045")
    kinds = cache.WORDS, cache.MODELS, cache.VECTORS, cache.INDEXES, cache.RANKERS
    old = [fill(kind, "old", used_at) for used_at, kind in enumerate(kinds)]
    cache.WORDS.get(cache.digest("old"))
    cache._entries_in_use.clear()
    cache.INDEXES.put(cache.digest("new"), bytes(1_100_000))
    assert [path.exists() for path in old] == [True, False, False, True, True]


def test_the_bound_spares_what_servers_sent_and_what_this_run_uses(root, monkeypatch):
    monkeypatch.setenv("ONTOGRAFT_CACHE_GB", "0")
    kinds = cache.REPLIES, cache.TRIPLETS, cache.ONTOLOGIES, cache.OUTPUTS
    kept = {fill(kind, "old", 0) for kind in kinds}
    fill(cache.WORDS, "old", 0)
    (mine := root / "words" / "mine.npz").write_text("mine")
    VectorCache(cache.digest("model")).put({b"key": bytes(1_100_000)})
    assert files(root) == {*kept, mine, cache.VECTORS.path(cache.digest("model"), "v1")}


@pytest.mark.parametrize("bound", ["5GB", "-1", "nan", "inf"])
def test_a_bound_that_is_no_size_is_refused(root, monkeypatch, bound):
    monkeypatch.setenv("ONTOGRAFT_CACHE_GB", bound)
    kept = fill(cache.WORDS, "old", 0)
    with pytest.raises(OntograftError, match="ONTOGRAFT_CACHE_GB must be a number"):
        cache.WORDS.put(cache.digest("new"), bytes(1_100_000))
    assert kept.exists()


def test_other_files_in_the_folder_stay(root):
    kinds = [u.kind for u in cache.cache_usage()]
    key = cache.digest("mine")
    own = {root / "notes.txt", root / f"{key}.npz", root / "models" / key / "config.json"}
    for kind in kinds:
        names = (
            "mine.npz",
            "mine.json",
            "mine.v1.sqlite",
            "mine.blob",
            f"old/{key}.npz",
            f"{key}.png",
        )
        own |= {root / kind / name for name in names}
    for path in own:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    cache.WORDS.arrays(key, dict)
    cache.GRAPHS.keep_newest(0)

    assert sum(u.files for u in cache.clear_cache(*kinds)) == 1
    assert files(root) == own


def test_replies_go_only_when_named(root):
    ask_servers()
    paid = files(root)
    cache.RANKERS.arrays(cache.digest(1), dict)

    result = CliRunner().invoke(app, ["cache", "clear"])
    assert files(root) == paid
    assert "Deleted 1 file" in result.stderr
    assert "ontograft cache clear replies triplets" in result.stderr

    CliRunner().invoke(app, ["cache", "clear", "replies", "triplets"])
    assert files(root) == set()


@pytest.mark.parametrize("kind", ["reply", "..", ""])
def test_an_unknown_kind_clears_nothing(root, kind):
    cache.RANKERS.arrays(cache.digest(1), dict)
    with pytest.raises(OntograftError, match="it has vectors, "):
        cache.clear_cache("rankers", kind)
    assert len(files(root)) == 1


def test_showing_names_the_folder_and_does_not_make_it(root):
    result = CliRunner().invoke(app, ["cache"])
    assert result.stdout.startswith("kind\tfiles\tbytes\tholds\nvectors\t0\t0\t")
    assert str(root) in result.stderr
    assert not root.exists()


def test_a_read_only_cache_is_left_alone(root, monkeypatch, caplog):
    monkeypatch.setattr(cache.os, "access", lambda path, mode: False)
    for key in ("first", "second"):
        assert cache.WORDS.arrays(cache.digest(key), dict) == {}
    assert files(root) == set()
    assert caplog.text.count("Running without a cache") == 1

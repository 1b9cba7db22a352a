"""Rows in batches: laziness, results on disk, resuming, and failures."""

import pickle
import random
from dataclasses import dataclass

import pytest

from ontograft import Linker, ModelError, OntograftError, Ontology, Term, example
from ontograft.core.job import RankingJob
from ontograft.link import LabelledText, Tag
from ontograft.link.results import Links
from ontograft.runtime.runner import Checkpoint
from ontograft.tables import arrow_batches, batches, parquet
from ontograft.tables.batches import RowJob, map_rows

WORDS = [f"word {number}" for number in range(100)]


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_LOAD", 10)


class Upper:
    """A job that records the texts that it is given, and fails on some."""

    def __init__(self, bad=(), error=ValueError):
        self.asked, self._bad, self._error = [], bad, error

    def work(self, rows):
        texts = [text for text, _, _ in rows]
        if set(texts).intersection(self._bad):
            raise self._error("a bad text")
        self.asked += texts
        return [text.upper() for text in texts]

    def __call__(self, texts, setting=0):
        job = RowJob(
            "Shouting",
            work=self.work,
            fingerprint=lambda: [setting],
            decode=lambda text, value: (text, value),
            on_failure=lambda text, cause: (text, cause),
        )
        return map_rows(job, texts)


def expected(texts):
    return [(text, text.upper()) for text in texts]


def test_lazy_results_do_only_the_batch_that_is_read():
    upper = Upper()
    results = upper(WORDS)
    assert (len(results), upper.asked) == (100, [])
    assert next(iter(results)) == ("word 0", "WORD 0")
    assert upper.asked == WORDS[:10]


@pytest.mark.parametrize("in_memory", [5, 1000])
def test_computed_results_are_a_sequence_and_are_done_once(monkeypatch, in_memory):
    monkeypatch.setattr(batches, "_MOST_RESULTS_IN_MEMORY", in_memory)
    upper, texts = Upper(), WORDS * 2
    results = upper(texts).compute()
    assert isinstance(results, list) == (in_memory == 1000)
    assert list(results) == pickle.loads(pickle.dumps(results)) == expected(texts)
    assert (results[-1], results[3:9:2]) == (expected(texts)[-1], expected(texts)[3:9:2])
    with pytest.raises(IndexError):
        results[200]
    assert upper.asked == WORDS


@pytest.mark.parametrize(("setting", "repeated"), [(0, []), (1, WORDS[40:70])])
def test_a_stopped_run_resumes_unless_a_setting_changed(empty_cache, setting, repeated):
    with pytest.raises(KeyboardInterrupt):
        Upper(["word 75"], KeyboardInterrupt)(WORDS).compute()
    upper = Upper()
    assert upper(WORDS, setting).compute() == expected(WORDS)
    assert upper.asked == [*WORDS[:40], *repeated, *WORDS[70:]]


def test_what_a_linker_learns_is_not_undone_by_a_stopped_run(empty_cache, tiny_model, monkeypatch):
    linker, save = Linker(Ontology.load(example.ONTOLOGY), tiny_model), Checkpoint.save

    def save_and_stop(checkpoint, result):
        save(checkpoint, result)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", save_and_stop)
        linker.link(WORDS)
    linker.learn([LabelledText("word 45", (Tag("lemon"),))])
    assert linker.link(WORDS)[45].candidates[0].term_label == "lemon"


def test_a_bad_row_is_named_and_keeps_its_place(caplog):
    results = Upper(["word 13"])(WORDS).compute()
    assert results.pop(13) == ("word 13", "ValueError: a bad text")
    assert results == [result for result in expected(WORDS) if result[0] != "word 13"]
    assert "row 14: ValueError: a bad text" in caplog.text


def test_a_fault_that_is_not_one_row_s_ends_the_run():
    with pytest.raises(ModelError):
        Upper(["word 13"], ModelError)(WORDS).compute()
    with pytest.raises(ValueError, match=r"^a bad text"):
        Upper(WORDS)(WORDS[:3]).compute()
    with pytest.raises(OntograftError, match="every row failed; row 30"):
        Upper(WORDS)(WORDS[:30]).compute()


@dataclass(frozen=True)
class Letters:
    text: str
    letters: tuple[str, ...]


class Speller(RankingJob[Letters]):
    name = "spell"
    result_type = Letters
    stop_at = None

    def predict(self, texts):
        if self.stop_at in texts:
            raise KeyboardInterrupt
        return [Letters(text, tuple(text)) for text in texts]


def test_a_new_job_is_batched_and_resumed_with_typed_results(empty_cache, tiny_model, caplog):
    speller = Speller(Ontology([Term("EX:1", "tea")]), tiny_model)
    speller.stop_at = "word 75"
    with pytest.raises(KeyboardInterrupt):
        speller.suggest(WORDS)
    speller.stop_at = "word 55"  # Its batch is saved, so it is not asked again.
    assert speller.suggest({"text": WORDS}) == [Letters(word, tuple(word)) for word in WORDS]


@pytest.mark.parametrize("given", ["list", "contexts", "frame", "named column"])
@pytest.mark.parametrize("output", ["links.parquet", "parts/"])
def test_parquet_that_batches_make_is_what_rows_give(
    tiny_model, tmp_path, monkeypatch, caplog, given, output
):
    monkeypatch.setattr(batches, "_DEDUPLICATED_LOAD", 25)
    for module in parquet, arrow_batches:
        monkeypatch.setattr(module, "GROUP_ROWS", 16)
    monkeypatch.setattr(parquet, "_GROUPS_IN_PART", 3)
    odd = ["", "?", "lemon; butter", "bad", "bad", *["lemons"] * 30]
    texts = random.Random(0).choices([*WORDS[:50], *odd], k=150)
    notes = [f"note {row % 2}" * (row % 3) for row in range(len(texts))]
    inputs, options = {
        "list": (texts, {}),
        "contexts": (texts, {"contexts": notes}),
        "frame": ({"status": notes, "text": texts}, {}),
        "named column": ({"a": texts, "n": range(len(texts))}, {"columns": {"text": "a"}}),
    }[given]
    linker = Linker(Ontology.load(example.ONTOLOGY), tiny_model)
    link_values = linker._link_values

    def failing(request, rows):
        if any(text == "bad" for text, _, _ in rows):
            raise ValueError("a bad text")
        return link_values(request, rows)

    def written(lazy):
        (folder := tmp_path / str(lazy)).mkdir()
        caplog.clear()
        linker.link(inputs, 2, lazy=lazy, **options).write(f"{folder}/{output}")
        files = sorted(folder.rglob("*.parquet"))
        return [(file.name, file.read_bytes()) for file in files], caplog.messages

    monkeypatch.setattr(linker, "_link_values", failing)
    by_rows = written(lazy=False)
    monkeypatch.setattr(Links, "rows", None)
    assert written(lazy=True) == by_rows
    assert len(by_rows[1]) == texts.count("bad") > 0

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ontograft.decisions import (
    Batch,
    ConflictError,
    Decision,
    Item,
    Option,
    Store,
    Subject,
)
from ontograft.errors import InputError, OntograftError

BATCH = Batch("link", "texts.csv", "link", "", "mini@1", "", "2027-01-01T00:00:00Z")
TEA = Option("EX:1", "tea", 0.9)
YES = Decision("accepted", "a", "2027-01-01T00:00:01Z", "mini@1", "r1", (TEA,))
NO = replace(YES, verdict="rejected", reviewer="b", accepted=(), rejected=(TEA,))


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "d.sqlite", create=True) as store:
        store.add(BATCH, b"chai\ncha\n", [Item(Subject(text), (TEA,)) for text in ("chai", "cha")])
        yield store


def decisions(store):
    return [item.decision for item in store.items(1)]


def test_the_one_file_holds_everything_while_it_is_open(store, tmp_path):
    store.record([(1, 0, YES)])
    (tmp_path / "copy").write_bytes(store.path.read_bytes())
    with Store(tmp_path / "copy") as copy:
        assert decisions(copy) == [YES, None]


def test_a_step_with_one_conflict_saves_nothing(store):
    with Store(store.path) as other:
        other.record([(2, 0, NO)])
    with pytest.raises(ConflictError, match="b rejected “cha”"):
        store.record([(1, 0, YES), (2, 0, YES)])
    assert decisions(store) == [None, NO]


def test_new_suggestions_leave_an_item_that_was_decided_meanwhile(store):
    revised = [replace(item, options=()) for item in store.items(1)]
    store.record([(1, 0, YES)])
    store.revise(revised)
    assert [item.options for item in store.items(1)] == [(TEA,), ()]


def test_undo_goes_back_a_step_at_a_time_and_leaves_what_others_decided(store):
    store.record([(1, 0, replace(NO, reviewer="a"))])
    store.record([(1, 1, YES), (2, 0, YES)])
    store.record([(2, 1, NO)])
    store.undo(1, "a")
    assert decisions(store) == [replace(NO, reviewer="a"), NO]
    store.undo(1, "a")
    assert decisions(store) == [None, NO] and store.undo(1, "a") == []


def test_a_batch_with_decisions_cannot_be_removed(store):
    store.record([(1, 0, YES)])
    with pytest.raises(OntograftError, match="holds decisions"):
        store.remove(1)
    store.undo(1, "a")
    store.remove(1)
    assert store.batches() == [] and len(store.batches(removed=True)) == 1
    store.restore(1)
    assert len(store.batches()) == 1 and store.items(1)


@given(st.text(), st.none() | st.floats(0, 1))
def test_any_text_comes_back_as_it_was(text, confidence):
    option = Option(text, text, confidence, note=text)
    item = Item(Subject(text, synonyms=(text,)), (option,), (0,), 1, 1, step=1, kind="link")
    item = replace(item, decision=replace(YES, reviewer=text, accepted=(option,)))
    with Store(":memory:", create=True) as store:
        store.add(BATCH, b"", [item])
        assert store.items(1) == [item]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 99", "version 99; upgrade"),
        ("PRAGMA user_version = 1", "version 1, which no release wrote"),
        ("PRAGMA application_id = 7", "not a file"),
    ],
)
def test_a_newer_or_foreign_database_is_refused_unchanged(store, statement, cause):
    with closing(sqlite3.connect(store.path)) as db:
        db.execute(statement)
    before = store.path.read_bytes()
    with pytest.raises(InputError, match=cause):
        Store(store.path, create=True)
    assert store.path.read_bytes() == before


def test_another_kind_of_file_is_refused_unchanged(tmp_path):
    (path := tmp_path / "terms.csv").write_text("label\ntea\n")
    with pytest.raises(InputError, match="not a database"):
        Store(path, create=True)
    assert path.read_text() == "label\ntea\n"

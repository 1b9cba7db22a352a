"""The store keeps a term's request and proposals, and exports only what was accepted."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from ontograft.decisions import Store
from ontograft.errors import DecisionError
from ontograft.ontology import Restriction

SHEET = """\
query_id,query_label,parent_id,confidence,accept,query_comment,relations,relations_accept
new:1,pomelo,EX:0000004,0.9,,Large.,part_of EX:0000281,
new:2,pomelo peel,EX:0000004,0.9,,,part_of new:1,x
"""
PART_OF = "BFO:0000050"


def test_accepting_a_term_exports_its_request_and_no_unmarked_proposal(curator, start):
    curator.upload(SHEET)
    curator.accept("pomelo")
    [term] = start().changes().new_terms
    assert (term.comment, term.restrictions) == ("Large.", ())
    assert "part_of EX:0000281" in curator.export("sheet", 1)


def test_a_relation_follows_its_renumbered_target_and_waits_for_it(placing, caplog):
    placing.upload(SHEET.replace("pomelo", "yuzu"), name="second.csv")
    placing.accept("yuzu peel")
    assert placing.changes().new_terms == ()
    assert "related to a new term that is not accepted" in caplog.text
    placing.accept("yuzu")
    yuzu, peel = placing.changes().new_terms
    assert (yuzu.id, peel.restrictions) == ("new:6", (Restriction(PART_OF, "new:6"),))


def test_a_request_survives_placing_again_and_goes_stale_with_its_target(curator, start, food):
    batch = curator.upload("label,part_of\nlemon zest,lemon\n", job="place")
    curator.wait(curator.session.suggest_again(batch))
    curator.accept("lemon zest", "fruit")
    lemon = food.find("lemon")
    assert curator.changes().new_terms[0].restrictions == (Restriction(PART_OF, lemon.id),)
    later = start(
        food.with_terms((food.terms | {lemon.id: replace(lemon, obsolete=True)}).values())
    )
    assert later.status("lemon zest").state == "stale"
    with pytest.raises(DecisionError, match=r"'lemon zest', under part_of.*obsolete"):
        later.accept("lemon zest", "fruit")


def test_a_requested_parent_is_weighed_when_a_term_is_placed_again(curator):
    batch = curator.upload("label,parent\nzorble,blue cheese\n", job="place")
    curator.wait(curator.session.suggest_again(batch))
    [item] = curator.state.items_of(batch)
    assert item.options[0].label == "blue cheese"


def test_a_file_of_version_3_is_upgraded_whole(placing, store):
    placing.accept("pomelo")
    with closing(sqlite3.connect(store.path)) as file:
        for column in ("title", "sheet_name", "renamed", "removed"):
            file.execute(f"ALTER TABLE batches DROP COLUMN {column}")
        file.execute("ALTER TABLE decisions DROP COLUMN parts")
        file.execute("PRAGMA user_version = 3")
        with Store(store.path) as upgraded:
            assert upgraded.items(1) == placing.state.items_of(1)
        assert file.execute("PRAGMA user_version").fetchone() == (4,)

import pytest

from ontograft import example
from ontograft.decisions import ConflictError, Option
from ontograft.errors import OntograftError
from ontograft.export import Edge
from ontograft.link.review import LearningLinker
from ontograft.review import cards, views
from ontograft.review.cards import card
from ontograft.review.queue import QueueFilter, preview_bulk
from ontograft.review.session import Answer

LINKED = """\
row,text,status,term_id,term_label,confidence,matched_name,accept
1,stinky wheel,no match,EX:0000024,apple,0.3,apple,
2,stinky wheels,no match,EX:0000024,apple,0.3,apple,
3,lemons,match,EX:0000008,lemon,0.95,lemon,
"""


def listed(curator, **wanted):
    return [entry["text"] for entry in views.queue(curator.session, 1, QueueFilter(**wanted))]


def test_a_family_stays_together_with_its_parent_first(placing):
    assert listed(placing) == ["green sauce", "pomelo", "dumpling", "gyoza", "cheddar"]
    assert listed(placing, sort="doubt") == [
        "cheddar",
        "dumpling",
        "gyoza",
        "pomelo",
        "green sauce",
    ]
    assert listed(placing, family=placing.item("gyoza").id) == ["dumpling", "gyoza"]


def test_the_filter_reads_answers_comments_and_states(placing):
    placing.say("gyoza", "comment", comment="Ask about Jiǎozi")
    placing.accept("pomelo")
    assert listed(placing, text="jiaozi") == listed(placing, state="commented") == ["gyoza"]
    assert listed(placing, text="citrus") == []
    assert listed(placing, text="citrus", state="accepted") == ["pomelo"]


def test_rejecting_a_new_parent_hands_its_children_to_its_own_parent(placing):
    placing.reject("dumpling")
    assert placing.labels("gyoza") == ["prepared dish", "sauce"]
    assert placing.options("gyoza")[0].confidence == pytest.approx(0.9 * 0.9)
    with pytest.raises(OntograftError, match="was rejected"):
        placing.accept("gyoza", Option("new:1"))
    placing.session.undo(1, "curator")
    assert placing.labels("gyoza") == ["dumpling", "sauce"]


def test_a_child_is_exported_only_with_its_new_parent(placing, caplog):
    placing.accept("gyoza")
    assert placing.changes().new_terms == () and "not accepted: 1" in caplog.text
    placing.accept("dumpling")
    assert [term.label for term in placing.changes().new_terms] == ["dumpling", "gyoza"]
    placing.reject("dumpling")
    assert placing.status("gyoza") == ("stale", "its parent “dumpling” (new:1) was rejected")


def test_a_correction_moves_similar_terms_and_no_others(curator):
    rows = ["query_id,query_label,parent_id,confidence"]
    labels = ["frozen lemon sorbet", "frozen lemon sorbets", "canned tuna"]
    rows += [f"new:{n},{label},EX:0000008,0.6" for n, label in enumerate(labels, 1)]
    curator.upload("\n".join(rows))
    curator.accept(labels[0], "prepared dish")
    assert curator.labels(labels[1]) == ["prepared dish", "lemon"]
    assert labels[0] in curator.options(labels[1])[0].evidence
    assert curator.labels(labels[2])[0] == "lemon"


def test_an_accepted_term_is_a_parent_for_the_next_sheet(curator):
    curator.upload(example.NEW_TERMS.read_bytes(), "place")
    sheet = (
        "label,definition\nmomo,A Tibetan dumpling that is steamed.\nyuzu,A sour citrus fruit.\n"
    )
    curator.accept("dumpling")
    second = curator.upload(sheet, "place")
    assert curator.labels("momo")[0] == "dumpling"
    curator.accept("momo")
    assert {term.label for term in curator.changes(second).new_terms} == {"momo", "dumpling"}


def test_a_term_takes_several_parents_and_a_child(placing):
    placing.accept("dumpling", 1, "sauce")
    changes = placing.changes()
    assert changes.new["new:1"].parents == ("EX:0000258", "EX:0000281")
    assert changes.deleted == (Edge("EX:0000282", "EX:0000281"),)


@pytest.mark.parametrize(
    "positions",
    [[Option("new:2")], [Option("new:1")], [Option("EX:0000282", child_id="EX:0000281")]],
)
def test_a_cycle_is_refused_and_leaves_no_trace(placing, positions):
    placing.accept("gyoza")
    with pytest.raises(OntograftError, match="its own ancestor"):
        placing.accept("dumpling", *positions)
    placing.accept("dumpling")
    assert len(placing.changes().new_terms) == 2


def test_a_term_outside_the_prefix_is_not_moved(start, placed):
    curator = start(prefixes=["MINE"])
    curator.upload(placed)
    with pytest.raises(OntograftError, match="outside prefixes="):
        curator.accept("green sauce")


def test_bulk_takes_only_what_is_safe_unseen_and_is_undone_at_once(placing):
    def previewed(threshold):
        return preview_bulk(placing.session, placing.state.items_of(1), threshold)

    assert previewed(0.85).left == {
        "below the threshold": 1,
        "below a new term that is not accepted": 1,
        "with the status “exists”": 1,
        "above an existing term, which would move": 1,
    }
    placing.session.decide(previewed(0.8).answers, "curator", bulk=True)
    assert listed(placing, state="bulk") == ["pomelo", "dumpling", "gyoza"]
    assert len(placing.session.undo(1, "curator")) == 3 and len(listed(placing)) == 5


def test_a_decision_on_an_old_version_is_a_conflict_even_between_servers(placing, start):
    other, seen = start(), placing.item("pomelo")
    placing.accept("pomelo")
    for session in (placing.session, other.session):
        with pytest.raises(ConflictError, match="curator accepted “pomelo”"):
            session.decide([Answer(seen.id, seen.version, "rejected")], "late")
    assert other.status("pomelo").state == "accepted"


def test_an_accepted_link_changes_similar_texts_at_once_and_undo_forgets_it(curator):
    curator.upload(LINKED)
    curator.accept("stinky wheel", "blue cheese")
    assert curator.labels("stinky wheels") == ["blue cheese", "apple"]
    assert (
        curator.session.workspace.link(["stinky wheel"])[0].candidates[0].term_label
        == "blue cheese"
    )
    assert curator.options("lemons") == list(curator.item("lemons").options)
    curator.session.undo(1, "curator")
    assert curator.labels("stinky wheels") == ["apple"]


def test_a_long_session_learns_a_lesson_when_a_similar_text_comes_up(curator, monkeypatch):
    monkeypatch.setattr("ontograft.link.review._LEARNT_AT_ONCE", 0)
    curator.upload(LINKED)
    linker, lessons = curator.session.workspace.shared(LearningLinker).current(), []
    learn = linker.learn
    monkeypatch.setattr(linker, "learn", lambda given: lessons.append(learn(given)))
    curator.accept("stinky wheel", "blue cheese")
    assert curator.labels("lemons") == ["lemon"] and not lessons
    assert curator.labels("stinky wheels") == ["blue cheese", "apple"]
    curator.accept("lemons", "lemon")
    curator.session.workspace.shared(LearningLinker).current()
    curator.reject("stinky wheel")
    assert curator.labels("stinky wheels") == ["apple"]


def test_annotating_follows_accepted_and_rejected_links(curator):
    def found():
        (mentions,) = curator.session.workspace.annotate(["No stinky wheel. Lemons, and a pear."])
        return [(m.mention, m.term_label, m.negated) for m in mentions]

    curator.upload(LINKED)
    curator.accept("stinky wheel", "blue cheese")
    curator.reject("lemons")
    assert found() == [("stinky wheel", "blue cheese", True), ("pear", "pear", False)]
    curator.accept("lemons", "lime")
    assert found()[1] == ("Lemons", "lime", False)
    for _ in range(3):
        curator.session.undo(1, "curator")
    assert found() == [("Lemons", "lemon", False), ("pear", "pear", False)]


def test_a_rejected_link_is_not_accepted_in_bulk_elsewhere(curator):
    curator.upload(LINKED)
    curator.reject("lemons")
    second = curator.upload(LINKED)
    assert preview_bulk(curator.session, curator.state.items_of(second), 0.9).answers == []


def test_a_mention_is_cut_out_by_characters(curator):
    text = "🥖 " * 400 + "Then cheddar, and apples."
    curator.upload(text, "annotate", "menu.txt")
    pieces = card(curator.session, curator.item("cheddar"))["pieces"]
    assert [piece["text"] for piece in pieces if "id" in piece] == ["cheddar", "apples"]
    assert text.endswith("".join(piece["text"] for piece in pieces[1:]))


def test_findings_that_clash_are_refused_when_the_second_is_accepted(curator):
    curator.upload(
        "term_id,term_label,finding,proposed_id\n"
        "EX:0000008,lemon,missing parent,EX:0000009\nEX:0000009,lime,missing parent,EX:0000008\n"
    )
    curator.accept("lemon")
    with pytest.raises(OntograftError, match="cycle"):
        curator.accept("lime")


@pytest.mark.parametrize("query", ["EX:0000161", "ched", "CHEDAR", "ex 0000161"])
def test_search_finds_a_term_however_it_is_typed(placing, query):
    found = cards.search(placing.session, placing.item("cheddar"), query)
    assert found[0]["option"]["id"] == "EX:0000161"


def test_search_offers_new_terms_unless_they_are_rejected(placing):
    assert cards.search(placing.session, placing.item("pomelo"), "gyo")[0]["label"] == "gyoza"
    placing.reject("gyoza")
    assert cards.search(placing.session, placing.item("pomelo"), "gyo") == []

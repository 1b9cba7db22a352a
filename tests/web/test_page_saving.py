"""What is on screen is what is saved, by mouse; and two reviewers follow each other."""

import json

import pytest
from playwright.sync_api import expect

SAUCE, SOUP, DISH, CITRUS = "EX:0000258", "EX:0000282", "EX:0000281", "EX:0000004"
LEMON, LIME = "EX:0000008", "EX:0000009"
PLACED = f"""\
query_id,query_label,status,parent_id,parent_label,confidence,accept
new:1,aioli,new,{SAUCE},sauce,0.9,
new:1,aioli,new,{SOUP},soup,0.1,
new:2,bouillon,new,{SOUP},soup,0.8,
new:3,congee,new,{DISH},prepared dish,0.7,
"""
MAPPED = "subject_id,subject_label,object_id,confidence\nEX:0000008,lemon,SHOP:0000008,0.7\n"
SENTENCE = f"""\
sentence_id,doc,text,term_id,term_label,confidence,model,accept
s1,d,Lemon and lime make a sauce.,{LEMON},lemon,0.9,m,
s1,d,Lemon and lime make a sauce.,{LIME},lime,0.8,m,
s1,d,Lemon and lime make a sauce.,{SOUP},soup,0,m,
"""


@pytest.fixture
def tab(site):
    return site.opened(PLACED)


def test_a_click_on_another_choice_replaces_the_accepted_one(site, tab):
    tab.click("Accept")
    tab.open("aioli")
    tab.choose("soup")
    assert tab.ticked() == [SOUP]
    tab.shows(".record", "unsaved")
    tab.click("Accept")
    tab.shows("#card h1", "bouillon")
    assert site.accepted("aioli") == [SOUP]


def test_a_pick_replaces_the_accepted_choice_and_a_tick_adds_to_it(site, tab):
    tab.click("Accept")
    tab.open("aioli")
    tab.pick("citrus fr")
    assert tab.ticked() == [CITRUS]
    tab.choose("soup", ".box")
    tab.click("Accept")
    tab.shows("#card h1", "bouillon")
    assert site.accepted("aioli") == [SOUP, CITRUS]


def test_a_changed_predicate_is_unsaved_until_accepted_and_is_not_what_is_rejected(site):
    tab = site.opened(MAPPED)
    tab.click("Accept")
    tab.open("lemon")
    tab.click("Predicate")
    tab.click("Predicate")
    tab.shows(".record", "unsaved")
    tab.shows(".choice", "“lemon” is narrower than this")
    assert site.item("lemon").accepted[0].predicate == "skos:exactMatch"
    tab.click("None of these")
    tab.shows("#card h1", "All reviewed")
    assert [o.predicate for o in site.item("lemon").decision.rejected] == ["skos:exactMatch"]


@pytest.mark.parametrize("button", ["Accept", "Reject"])
def test_a_double_click_decides_one_item(site, tab, button):
    tab.click(button, click_count=2, delay=150)
    tab.shows("#card h1", "bouillon")
    tab.click("Next")
    tab.shows("#card h1", "congee")
    assert [item.subject.text for item in site.store.items(1) if item.decision] == ["aioli"]


def test_a_double_click_starts_one_batch(site):
    tab = site.tab()
    tab.name("Ann")
    tab.page.check("input[value=open]")
    tab.page.fill("#pasted", PLACED)
    tab.page.dblclick("#start-button")
    tab.shows("#card h1", "aioli")
    assert len(tab.page.request.get(f"{site.url}/review/tasks").json()) == 1


def test_a_sentence_saves_what_is_ticked_and_nothing_else(site):
    tab = site.opened(SENTENCE)
    tab.click("Accept")
    tab.shows("#alert", "Nothing is ticked")
    tab.choose("lemon")
    tab.choose("lime")
    tab.click("Accept")
    tab.shows("#card h1", "All reviewed")
    decision = site.store.items(1)[0].decision
    assert [[o.id for o in each] for each in (decision.accepted, decision.rejected)] == [
        [LEMON, LIME],
        [SOUP],
    ]


def test_ticks_and_picks_survive_another_item_a_reload_and_a_conflict(site, tab):
    tab.choose("soup", ".box")
    tab.pick("citrus fr")
    tab.click("Next")
    tab.shows("#queue li:first-child", "✎")
    tab.click("Previous")
    tab.shows("#card h1", "aioli")
    tab.page.reload()
    assert tab.ticked() == [SAUCE, SOUP, CITRUS]
    other = site.tab(1)
    other.click("Reject")
    other.shows("#card h1", "bouillon")
    tab.click("Accept")
    tab.shows("#alert", "not saved")
    assert tab.ticked() == [SAUCE, SOUP, CITRUS]
    tab.click("Discard")
    tab.shows(".record", "rejected")
    assert tab.ticked() == []


def test_notes_and_added_terms_are_kept_when_a_sentence_is_accepted_again(site):
    tab = site.opened(SENTENCE)
    for name, note in (("Lemon", "the peel"), ("zest", ""), ("zest", "grated"), ("soup", "no")):
        tab.click("Add term")
        tab.fill_dialog(name, note)
    tab.choose("soup")
    for _ in range(2):
        tab.click("Accept")
        tab.open("Lemon and lime")
    record = json.loads(tab.download("records"))
    notes = {t["term"]: t.get("note") for t in record["positive_terms"] + record["negative_terms"]}
    assert (notes["lemon"], notes["zest"], notes["soup"]) == ("the peel", "grated", "no")
    assert [term["term"] for term in record["positive_terms"]] == ["lemon", "zest"]


def test_undo_says_what_it_undid(site, tab):
    tab.click("Comment")
    tab.fill_dialog("check the source")
    tab.click("Undo")
    tab.shows("#status", "your comment “check the source” on “aioli”")
    tab.click("Accept")
    tab.shows("#card h1", "bouillon")
    other = site.tab(1)
    other.name("Bo")
    other.page.select_option("#filter-state", "all")
    other.open("aioli")
    other.click("Reject")
    other.shows("dialog", "curator accepted “sauce”")
    other.click("Overrule")
    other.shows("#card h1", "bouillon")
    tab.click("Undo")
    tab.shows("#status", "your acceptance of “aioli”. The later decision of Bo stands")


def test_each_tab_has_its_own_name_and_its_own_undo(site, tab):
    other = site.tab(1)
    other.name("Bo")
    other.open("congee")
    other.click("Accept")
    tab.click("Accept")
    tab.shows("#card h1", "bouillon")
    assert [site.item(t).decision.reviewer for t in ("aioli", "congee")] == ["curator", "Bo"]
    tab.click("Undo")
    tab.shows("#status", "“aioli”")
    assert (site.accepted("aioli"), site.accepted("congee")) == ([], [DISH])


def test_queues_follow_each_other_and_overruling_asks_first(site, tab):
    other = site.tab(1)
    other.name("Bo")
    other.open("bouillon")
    other.click("Accept")
    other.shows("#card h1", "congee")
    tab.click("Accept")
    tab.shows("#card h1", "congee")  # It has passed the item that Bo decided.
    other.shows("#progress", "2 accepted")
    tab.click("Accept")
    other.shows("#meanwhile", "curator accepted “prepared dish”")
    other.open("aioli")
    other.click("Reject")
    other.click("Close")
    assert site.accepted("aioli") == [SAUCE]


def test_each_comment_has_its_author(site, tab):
    other = site.tab(1)
    other.name("Bo")
    for each, text in ((tab, "garlic?"), (other, "yes")):
        each.click("Comment")
        each.fill_dialog(text)
        each.shows("#status", "Comment saved")
    expect(other.page.locator(".comment")).to_contain_text(["curator", "Bo"])
    assert "curator: garlic?; Bo: yes" in tab.download("sheet")


def test_removing_a_batch_asks_and_can_be_undone(site, tab):
    home = site.tab()
    home.page.get_by_role("button", name="Remove pasted.txt").click()
    home.click("Close")
    assert len(site.store.batches()) == 1
    home.page.get_by_role("button", name="Remove pasted.txt").click()
    home.click("Remove")
    tab.shows("#card h1", "has been removed")
    home.shows("#removed", "Removed batches (1)")
    home.start("open", PLACED.replace("aioli", "alfredo"))
    home.idle()
    tab.page.get_by_role("button", name="Restore it").click()
    tab.shows("#card h1", "aioli")
    assert site.item("aioli").subject.id != site.item("alfredo", 2).subject.id

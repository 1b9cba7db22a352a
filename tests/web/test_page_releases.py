"""The page with earlier decisions, and with later releases."""

from dataclasses import replace

from ontograft import Term

SAUCE, SOUP, CITRUS, PESTO = "EX:0000258", "EX:0000282", "EX:0000004", "EX:0000265"
LEMON, LIME = "EX:0000008", "EX:0000009"
PLACES = (
    "query_id,query_label,status,parent_id,parent_label,child_id,child_label,confidence,accept\n"
)
FINDINGS = "term_id,term_label,finding,confidence,current_id,current_label,"
FINDINGS += "proposed_id,proposed_label,accept\n"
MOVE = f"{PESTO},pesto,wrong parent,0.95,{SAUCE},sauce,{SOUP},soup,\n"
MERGE = f"{LIME},lime,duplicate,0.5,,,{LEMON},lemon,\n"
MAPPED = f"subject_id,subject_label,object_id,confidence\n{LEMON},lemon,SHOP:0000008,0.95\n"


def release(*terms):
    """A function that gives an ontology these terms, in place of any with their ids."""
    return lambda old: old.with_terms((old.terms | {term.id: term for term in terms}).values())


def test_an_earlier_predicate_is_shown_and_bulk_leaves_it(site):
    first = site.opened(MAPPED)
    first.click("Predicate")
    first.click("Accept")
    first.shows("#card h1", "All reviewed")
    again = site.opened(MAPPED)
    again.shows(".earlier", "In batch 1, curator accepted “lemon” (close match)")
    again.shows('.choice[aria-selected="true"]', "close match")
    again.click("Bulk")
    again.shows("dialog", "0 items would be accepted")


def test_the_latest_verdict_on_a_finding_stands_in_every_export(site):
    first = site.opened(FINDINGS + MOVE + MERGE)
    first.click("Accept")
    first.click("Accept")
    first.shows("#card h1", "All reviewed")
    again = site.opened(FINDINGS + MOVE)
    again.shows(".earlier", "accepted “soup”")
    again.click("Leave as it is")
    first.shows("#progress", "1 superseded")
    changes = first.download("changes")
    assert "lime" in changes and "pesto" not in changes


def test_a_renamed_parent_that_was_picked_is_ticked_under_its_new_name(site):
    tab = site.opened(f"{PLACES}new:1,yuzu,new,{SAUCE},sauce,,,0.9,\n")
    tab.pick("citrus fr")
    tab.click("Accept")
    tab.shows("#card h1", "All reviewed")
    site.restart(release(replace(site.ontology.terms[CITRUS], label="citrus")))
    tab.page.reload()
    tab.shows("#card", "is now called “citrus”")
    assert tab.ticked() == [CITRUS]
    tab.press("Enter")
    tab.shows("#card h1", "All reviewed")
    assert [option.label for option in site.item("yuzu").accepted] == ["citrus"]


def test_children_of_a_new_term_whose_id_was_taken_are_flagged_until_it_changes(site):
    sheet = "id\tlabel\nEX:900\tdumpling\nEX:901\tpork dumpling\n"
    tab = site.opened(sheet, "place")
    site.restart(release(Term("EX:900", "dishwasher", parents=("EX:0000001",))))
    tab.page.reload()
    tab.open("pork dumpling")
    tab.shows('.choice[data-id="EX:900"]', "Cannot be accepted")
    assert "EX:900" not in tab.ticked()
    tab.click("Bulk")
    tab.page.fill("dialog input", "0")
    tab.shows("dialog", "0 items would be accepted")
    tab.click("Close")
    tab.click("Previous")
    tab.shows("#card .notice >> nth=0", "change this term's id")
    tab.click("Id")
    tab.fill_dialog("EX:950")
    tab.shows("#card h1", "EX:950")
    tab.click("Accept")
    tab.shows("#card h1", "pork dumpling")
    assert tab.ticked() == ["EX:950"]


def test_suggesting_again_passes_over_a_term_whose_id_was_taken(site):
    site.opened("id\tlabel\nEX:900\tdumpling\nEX:901\tpomelo\n", "place")
    site.restart(release(Term("EX:900", "dishwasher", parents=("EX:0000001",))))
    tab = site.tab()
    tab.page.get_by_role("button", name="Suggest again").click()
    tab.idle()
    assert site.item("pomelo").model and not site.item("dumpling").model


def test_what_a_release_left_out_of_a_term_stays_exportable(site):
    rows = f"EX:900,aioli,new,{SOUP},soup,,,0.9,x\n"
    rows += f"EX:900,aioli,new,{SAUCE},sauce,{PESTO},pesto,0.1,x\n"
    tab = site.opened(PLACES + rows)
    site.restart(release(Term("EX:900", "aioli", parents=(SOUP,))))
    tab.page.reload()
    tab.shows("#card .notice >> nth=0", "lacks edges that are still exported")
    changes = [line.split("\t")[:4] for line in tab.download("changes").splitlines()[1:]]
    assert sorted((change, term, target) for change, term, _, target in changes) == [
        ("add parent", PESTO, "EX:900"),
        ("add parent", "EX:900", SAUCE),
        ("remove parent", PESTO, SAUCE),
    ]


def test_a_parent_that_is_merged_away_is_refused_or_flagged_at_once(site):
    rows = f"new:1,key lime,new,{LIME},lime,,,0.9,\nnew:2,kaffir lime,new,{LIME},lime,,,0.8,\n"
    tab = site.opened(PLACES + rows)
    tab.click("Accept")
    findings = site.opened(FINDINGS + MERGE)
    findings.click("Accept")
    tab.shows("#progress", "1 stale")
    tab.open("kaffir lime")
    tab.choose("lime")
    tab.click("Accept")
    tab.shows("#alert", "an accepted finding merges “lime” into “lemon”")


def test_a_parent_that_is_skipped_is_refused_or_flagged_at_once(site):
    children = "".join(f"new:{n},bao {n},new,new:1,bun,,,0.8,\n" for n in (2, 3))
    tab = site.opened(f"{PLACES}new:1,bun,new,{SOUP},soup,,,0.9,\n{children}")
    tab.open("bao 2")
    tab.click("Accept")
    tab.open("bun")
    tab.click("Skip")
    tab.shows("#card", "Decide again: The new term “bun” was skipped")
    tab.open("bao 3")
    tab.choose("bun")
    tab.click("Accept")
    tab.shows("#alert", "was skipped; accept it first")


def test_a_rejected_mention_holds_for_its_place_only(site):
    tab = site.opened("She wore a salmon dress.", "annotate")
    tab.shows("#card h1", "salmon")
    tab.click("Not a mention")
    tab.shows("#card h1", "All reviewed")
    links = site.opened("salmon", "link")
    links.shows(".choice >> nth=0", "salmon")
    assert links.ticked() == [site.ontology.find("salmon").id]


def test_either_of_two_duplicates_can_be_kept(site):
    tab = site.opened(FINDINGS + MERGE)
    tab.choose("Merge lemon into")
    tab.click("Accept")
    assert f"merge into\t{LEMON}\tlemon\t{LIME}" in tab.download("changes")
    marks = [line.split("\t") for line in tab.download("sheet").splitlines()[1:]]
    assert [(row[0], row[6], row[8]) for row in marks] == [(LIME, LEMON, "no"), (LEMON, LIME, "x")]

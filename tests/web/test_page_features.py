"""Uploads, the table view, added mentions, whole terms, and messages in the page's own words."""

import csv
import io

import openpyxl
from playwright.sync_api import expect

from ontograft import Term, example

SAUCE, SOUP, LEMON, LIME = "EX:0000258", "EX:0000282", "EX:0000008", "EX:0000009"
PLACES = "query_id,query_label,status,parent_id,parent_label,confidence,accept\n"
PLACED = PLACES + "".join(f"new:{n},sauce {n},new,{SAUCE},sauce,0.95,\n" for n in range(1, 151))
SELECT = """([selector, words]) => {
  const walker = document.createTreeWalker(document.querySelector(selector), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const at = walker.currentNode.data.indexOf(words);
    if (at >= 0) getSelection().setBaseAndExtent(walker.currentNode, at, walker.currentNode, at + words.length);
  }
}"""  # noqa: E501


def upload(name, data):
    return {"name": name, "mimeType": "", "buffer": data}


def test_a_mention_is_added_by_selecting_words_also_where_none_was_found(site):
    texts = "text\n🥖 Cheddar with a zzling crust.\nThere was no zzling.\n"
    tab = site.tab()
    tab.start("annotate", file=upload("notes.csv", texts.encode()))
    tab.shows("#card h1", "Cheddar")
    tab.page.evaluate(SELECT, ["#card .passage", "zzling crust"])
    tab.click("Add mention")
    tab.shows("#card h1", "zzling crust")
    tab.pick("lemon")
    tab.click("Accept")
    tab.click("Add mention")
    tab.click("Next")
    tab.shows("dialog .passage", "There was no")
    tab.page.evaluate(SELECT, ["dialog .passage", "zzling"])
    tab.click("Add mention")
    tab.shows("#card h1", "zzlingnegated")
    tab.pick("lime")
    tab.click("Accept")
    rows = csv.DictReader(io.StringIO(tab.download("mentions")), delimiter="\t")
    found = [
        [row[c] for c in ("row", "start", "end", "term_id", "negated")]
        for row in rows
        if row["verdict"] == "accepted"
    ]
    assert found == [["1", "17", "29", LEMON, "no"], ["2", "13", "19", LIME, "yes"]]


def test_texts_with_no_mention_make_a_batch(site):
    tab = site.opened("Zzz.", "annotate")
    tab.page.get_by_role("button", name="Look at the texts").click()
    tab.shows("dialog .passage", "Zzz.")


def test_a_terms_relations_are_ticked_and_reach_the_merged_ontology_and_the_sheet(site):
    header = PLACES.strip() + ",relations,relations_accept,drafted_definition\n"
    row = f"new:1,aioli,new,{SAUCE},sauce,0.9,,part_of {SOUP}|part_of {LEMON},,A garlic sauce.\n"
    tab = site.opened(header + row)
    tab.page.get_by_label(f"part_of {SOUP}").check()
    tab.page.get_by_label("A garlic sauce.").check()
    tab.click("Accept")
    tab.shows("#card h1", "All reviewed")
    merged = tab.download("merged", "EX:0001000-EX:0001999")
    before = example.ONTOLOGY.read_text("utf-8").splitlines()
    added = "\n".join(line for line in merged.splitlines() if line not in before)
    assert "name: aioli" in added and "A garlic sauce." in added
    assert f"part_of {SOUP}" in added and LEMON not in added
    assert f"\tpart_of {SOUP}\tx\t" in tab.download("sheet")
    tab.click("Undo")
    expect(tab.page.get_by_label("A garlic sauce.")).not_to_be_checked()


def test_a_text_that_is_a_kind_of_its_term_becomes_no_synonym(site):
    tab = site.opened(
        f"text,term_id,matched_name,confidence,status,accept\nkey lime,{LIME},lime,0.9,match,\n"
    )
    tab.shows(".choice", "the same thing")
    tab.click("Predicate")
    tab.shows(".choice", "the text is a kind of this")
    tab.click("Accept")
    assert "key lime\tskos:broadMatch" in tab.download("sssom")
    assert "\tbroader\tx\t" in tab.download("sheet")
    tab.click("Export")
    tab.page.check("input[value=kgcl]")
    tab.click("Download")
    tab.shows("dialog .problem", "nothing to export")


def test_the_preview_chooses_the_sheet_and_columns_for_one_upload_only(site):
    book = openpyxl.Workbook()
    book.active.append(["label", "note"])
    book.active.append(["old", "x"])
    sheet = book.create_sheet("Wishes")
    for row in (["Nr", "Begriff", "Erklärung", "definition"], [1, "pomelo", "A citrus.", "-"]):
        sheet.append(row)
    book.save(data := io.BytesIO())
    tab = site.tab()
    tab.name("Ann")
    tab.page.set_input_files("#file", upload("a.xlsx", data.getvalue()))
    for label, choice in (("Sheet", "Wishes"), ("Column of label", "Begriff")):
        with tab.page.expect_response("**/preview"):
            tab.page.locator("#preview label", has_text=label).locator("select").select_option(
                choice
            )
        tab.shows("#preview table", "pomelo")
    with tab.page.expect_response("**/preview"):
        tab.page.locator("label", has_text="of definition").locator("select").select_option(
            "Erklärung"
        )
    tab.is_accessible()
    tab.page.fill("#batch-name", "May wishes")
    tab.page.click("#start-button")
    tab.page.get_by_role("link", name="May wishes").or_(
        tab.page.locator("#progress h2")
    ).first.wait_for()
    assert site.item("pomelo").subject.definition == "A citrus."
    assert site.store.batches()[0].title == "May wishes"
    tab.page.click(".brand")
    tab.start("place", "yuzu\tA small citrus.\nkumquat\tAnother.\n")
    tab.idle()
    assert site.item("yuzu", 2).subject.definition == "A small citrus."


def test_sssom_is_recognised_and_shown_with_its_comments_and_the_ontologys_labels(site):
    sssom = (
        "#curie_map:\n#  EX: http://purl.obolibrary.org/obo/EX_\n"
        "#  SHOP: http://purl.obolibrary.org/obo/SHOP_\n"
        "subject_id\tpredicate_id\tobject_id\tmapping_justification\tcomment\n"
    )
    for subject in (LEMON, LIME):
        sssom += f"{subject}\tskos:exactMatch\tSHOP:0000008\tsemapv:LexicalMatching\tby name\n"
    tab = site.tab()
    tab.page.set_input_files("#file", upload("a.sssom.tsv", sssom.encode()))
    tab.shows("#preview", "opened for review")
    tab.start("place", file=upload("a.sssom.tsv", sssom.encode()))
    tab.shows("#card h1", "lemon")
    tab.shows(".choice", "by name")
    tab.click("Accept")
    tab.shows(".choice", "is an exact match of this already")


def test_the_table_accepts_the_checked_rows_and_bulk_shows_every_row(site):
    tab = site.opened(PLACED)
    tab.click("Table")
    for number in (2, 140):
        tab.page.get_by_role("cell", name=f"sauce {number}", exact=True).click()
    tab.click("Accept 2")
    tab.shows("#progress", "2 accepted")
    assert [i.subject.text for i in site.store.items(1) if i.bulk] == ["sauce 2", "sauce 140"]
    tab.click("Bulk")
    expect(tab.page.locator("dialog tbody tr")).to_have_count(148)
    tab.click("Accept 148")
    tab.page.get_by_role("button", name="Look through the batch").click()
    tab.shows("#card h1", "sauce 1")


def test_a_narrow_screen_has_buttons_to_move_and_a_reload_keeps_the_place(site):
    tab = site.opened(PLACED)
    tab.page.set_viewport_size({"width": 390, "height": 800})
    tab.page.fill("#filter-text", "sauce 12")
    tab.shows("#card h1", "sauce 12")
    tab.click("Next")
    tab.shows("#card h1", "sauce 120")
    tab.page.reload()
    tab.shows("#card h1", "sauce 120")
    tab.click("Previous")
    tab.shows(".eyebrow", "1 of 11")
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 390


def test_messages_speak_of_the_page(site):
    tab = site.opened(PLACED)
    tab.click("Accept")
    tab.click("Export")
    for ids, message in (("", "in the export dialog"), ("1000-1999", "has no prefix")):
        tab.page.fill("dialog input[type=text]", ids)
        tab.click("Download")
        tab.shows("dialog .problem", message)
    home = site.tab()
    home.start("place", file=upload("a.csv", "label\né\n".encode() + b"\xff"))
    home.shows(".task.failed", "saved as UTF-8")
    link = home.page.get_by_role("link", name="API").get_attribute("href")
    assert home.page.request.get(f"{site.url}/{link}").ok


def test_an_obsolete_id_gives_its_replacement_and_an_unknown_one_nothing(site):
    old = Term("EX:0000999", "citron", obsolete=True, replaced_by=(LEMON,))
    site.restart(lambda food: food.with_terms([*food.terms.values(), old]))
    tab = site.opened(PLACED)
    tab.click("Search")
    tab.page.fill("dialog input", old.id)
    tab.shows("#hits", "lemon")
    tab.page.fill("dialog input", "EX:0000998")
    tab.shows("dialog", "Nothing found")

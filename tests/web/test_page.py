"""The page in real Chromium, worked by keyboard."""

import json

from playwright.sync_api import expect

from ontograft import example

MARKUP = "<img src=x onerror=alert(1)>"
FINDINGS = """\
term_id,term_label,finding,confidence,current_id,current_label,proposed_id,proposed_label,accept
EX:0000265,pesto,wrong parent,0.9,EX:0000258,sauce,EX:0000246,basil,
EX:0000009,lime,duplicate,0.5,,,EX:0000008,lemon,
"""


def test_placements(site):
    tab = site.tab()
    tab.start("place", file=example.NEW_TERMS)
    tab.go_to("dumpling")
    tab.shows("#picture", "prepared dish")
    tab.shows(".family", "gyoza")
    tab.is_accessible()
    tab.press("r")
    tab.shows(".choice.focused", "which was rejected")
    tab.press("u", "Enter", "Enter", "s")
    tab.go_to("Gorgonzola")
    tab.answer("c", f"{MARKUP}\n")
    tab.shows(".comment", MARKUP)
    tab.answer("/", "blue che")
    tab.shows("#hit-0", "blue cheese")
    tab.is_accessible()
    tab.page.keyboard.press("Enter")
    tab.press("Space")
    tab.answer("/", "EX:0000001\n")
    tab.press("Enter")
    tab.go_to("tequila")
    tab.answer("/", "tea\n")
    tab.answer("m", "green\n")
    tab.shows("#picture .moved", "green tea")
    tab.press("Enter")
    rows = {row.split("\t")[0]: row for row in tab.export().splitlines()}
    assert "EX:0000001|EX:0000164" in rows["EX:0000902"] and "EX:0000906" in rows["EX:0000907"]
    tab.shows("dialog .notice", "cannot delete an edge")
    site.keeps("4 accepted · 1 skipped · 7 waiting")


def test_links(site):
    tab = site.tab()
    tab.start("link", f"lemons\nsalmon\n{MARKUP}\nstinky wheel\n")
    tab.shows("#progress", "4 waiting")
    expect(tab.page.locator('#card[aria-busy="false"]')).to_be_focused(timeout=90_000)
    tab.page.locator(".brand").press("Enter")
    tab.page.get_by_role("button", name="Suggest again").press("Enter")
    tab.go_to(MARKUP)
    tab.press("r")
    tab.go_to("stinky wheel")
    tab.answer("/", "blue cheese\n")
    tab.press("Enter", "f", "Control+a", "Backspace", "Enter")
    tab.answer("b", "")
    tab.shows("dialog", "2 items would be accepted")
    tab.is_accessible()
    tab.page.keyboard.press("Enter")
    tab.shows("#card h1", "All reviewed")
    text = tab.export()
    assert "stinky wheel\tskos:exactMatch\t\tEX:0000164" in text
    assert text.count("accepted in bulk") == 2
    site.keeps("3 accepted · 1 rejected")


def test_mentions(site):
    tab = site.tab()
    tab.start("annotate", "🥖 We ate cheddar and apples.")
    tab.go_to("cheddar")
    tab.shows("mark.current", "cheddar")
    tab.is_accessible()
    tab.press("1")
    tab.go_to("apples")
    tab.press("r")
    assert "\taccepted|rejected\tcheddar\tEX:0000161\tCheddar\t" in tab.export(downs=2)
    site.keeps("1 accepted · 1 rejected")


def test_proposals(site):
    tab = site.tab()
    tab.start("propose", "The salmon is smoked over beech wood for two days.")
    tab.press("1")
    tab.answer("t", "beech wood")
    tab.page.keyboard.press("Tab")
    tab.page.keyboard.type("for smoking\n")
    tab.shows("#choices", "for smoking")
    tab.is_accessible()
    tab.press("Enter")
    record = json.loads(tab.export())
    assert [term["term"] for term in record["positive_terms"]] == ["salmon", "beech wood"]
    assert len(record["negative_terms"]) == 9
    site.keeps("1 accepted")


def test_mappings(site):
    tab = site.tab()
    header = "subject_id,subject_label,object_id,confidence\n"
    tab.start("open", f"{header}EX:0000008,lemon,SHOP:0000009,0.7\n")
    tab.shows(".pane:first-child", "EX:0000008")
    tab.shows(".pane:last-child", "citrus fruit")
    tab.is_accessible()
    tab.answer("/", "citrus fr\n")
    tab.press("p", "p", "Enter")
    text = tab.export()
    assert "skos:broadMatch\t\tSHOP:0000004" in text and "Not\tSHOP:0000009" in text
    site.keeps("1 accepted")


def test_a_broad_match_does_not_reject_the_exact_one_above_it(site):
    tab = site.tab()
    rows = [
        f"EX:0000008\tskos:{predicate}Match\tSHOP:{id}\tsemapv:LexicalMatching\n"
        for predicate, id in (("exact", "0000008"), ("broad", "0000004"))
    ]
    head = "#curie_map:\n" + "".join(
        f"#  {prefix}: http://purl.obolibrary.org/obo/{prefix}_\n" for prefix in ("EX", "SHOP")
    )
    header = "subject_id\tpredicate_id\tobject_id\tmapping_justification\n"
    tab.start("open", head + header + "".join(rows))
    tab.press("2")
    text = tab.export()
    assert text.startswith(head) and "Not" not in text
    assert f"{rows[0].strip()}\t\t\n{rows[1].strip()}\tcurator\t" in text


def test_findings(site):
    tab = site.tab()
    tab.start("open", FINDINGS)
    tab.shows(".pane:first-child", "sauce")
    tab.is_accessible()
    tab.press("Enter", "r")
    text = tab.export(downs=1)
    assert "delete edge EX:0000265 rdfs:subClassOf EX:0000258" in text and "lime" not in text
    site.keeps("1 accepted · 1 rejected")


def test_two_tabs_are_told_of_a_conflict_and_a_dead_server_loses_nothing_silently(site):
    first = site.tab()
    first.start("open", FINDINGS)
    first.shows("#card h1", "pesto")
    second = site.tab(1)
    second.shows("#card h1", "pesto")
    first.press("Enter")
    first.shows("#card h1", "lime")
    second.press("r")
    second.shows("#alert", "curator accepted “pesto”. Your decision was not saved")
    second.shows(".record", "accepted")
    site.stop()
    first.press("r")
    first.shows("#alert", "not saved")
    first.shows("#card h1", "lime")
    site.keeps("1 accepted · 1 waiting")


def test_a_late_reply_does_not_replace_the_item_on_show(site):
    tab, late = site.tab(), []
    tab.start("open", FINDINGS)
    tab.shows("#card h1", "pesto")
    tab.press("f")
    tab.page.route("**/items/1", lambda route: late.append(route))
    with tab.page.expect_request("**/items/1"):
        tab.page.fill("#filter-text", "pesto")
    tab.page.fill("#filter-text", "lime")
    tab.shows("#card h1", "lime")
    late[0].continue_()
    tab.page.wait_for_selector('#card[aria-busy="false"]')
    assert "lime" in tab.page.inner_text("#card h1")


def test_a_failed_job_shows_its_reason_and_the_next_one_runs(site):
    tab = site.tab()
    tab.start("place", file={"name": "a.csv", "mimeType": "", "buffer": b"colour,size\nred,1\n"})
    tab.shows(".task.failed", "a.csv, header: no column 'label'")
    tab.page.set_input_files("#file", [])
    tab.is_accessible()
    tab.start("open", FINDINGS)
    tab.shows("#card h1", "pesto")


def test_a_click_opens_an_item_of_the_queue_or_of_a_text(site):
    tab = site.tab()
    tab.start("annotate", "We ate cheddar and apples.")
    tab.go_to("cheddar")
    tab.press("f", "Control+a", "Backspace", "Enter")
    for selector, text in (("mark", "apples"), ("#queue button", "cheddar")):
        tab.page.wait_for_selector('#card[aria-busy="false"]')
        tab.page.locator(selector, has_text=text).click()
        tab.shows("#card h1", text)

"""Two reviewers act at random, and the screen, the store and the export must follow a model.

The model is a log of what was on screen when each verdict was given. It knows nothing of the
server's own records.
"""

import random
from dataclasses import replace

import pytest

from ontograft.core.scope import Scope
from ontograft.core.status import load_state
from ontograft.review.exports import StoredDecisions

PARENTS = {"EX:0000258": "sauce", "EX:0000282": "soup", "EX:0000281": "prepared dish"}
RENAMED = "EX:0000282"
TERMS = ("aioli", "bouillon", "congee")
SHEET = "query_id,query_label,status,parent_id,parent_label,confidence,accept\n" + "".join(
    f"new:{number},{term},new,{id},{label},0.{4 - rank},\n"
    for number, term in enumerate(TERMS, 1)
    for rank, (id, label) in enumerate(PARENTS.items())
)
STEPS = 40
SCREEN = """() => ({
  term: document.querySelector("#card[data-shown] h1")?.firstChild.data,
  record: document.querySelector("#record .tag")?.textContent,
  ticked: [...document.querySelectorAll('.choice[aria-selected="true"]')].map((e) => e.dataset.id),
})"""


class Model:
    def __init__(self):
        self.log, self.verdicts_given = [], set()
        self.release = 0

    def latest(self, term):
        return next((entry for entry in reversed(self.log) if entry["term"] == term), None)

    def state(self, term):
        entry = self.latest(term)
        if entry and RENAMED in entry["parents"] and entry["release"] != self.release:
            return "stale"
        return entry and entry["verdict"]

    def undo(self, reviewer):
        own = [at for at, entry in enumerate(self.log) if entry["reviewer"] == reviewer]
        if own:
            del self.log[own[-1]]


class Reviewer:
    def __init__(self, tab, name, model, random):
        self.tab, self.name, self.model, self.random = tab, name, model, random
        tab.name(name)
        tab.page.select_option("#filter-state", "all")

    def screen(self):
        self.tab.idle()
        return self.tab.page.evaluate(SCREEN)

    def act(self):
        """One action, and whether it has fetched the item that is now on show."""
        tab, choose = self.tab, self.random.choice
        if not self.screen().get("term"):
            tab.open(choose(TERMS))
            return True
        action = choose(["verdict"] * 4 + ["select"] * 4 + ["open", "open", "undo", "reload"])
        if action == "verdict":
            self.give_verdict(choose(["accepted", "accepted", "rejected"]))
        elif action == "select" and choose([True, False]):
            tab.press(choose(["ArrowDown", "ArrowUp", "Space"]))
        elif action == "select":
            row = tab.page.locator(".choice").nth(choose(range(3)))
            row.locator(choose([".box", ".name"])).click()
        elif action == "open":
            tab.open(choose(TERMS))
        elif action == "undo":
            self.use("u", "Undo")
            self.model.undo(self.name)
        else:
            tab.page.reload()
        return action in ("open", "reload")

    def use(self, key, button):
        if self.random.random() < 0.5:
            self.tab.click(button)
        else:
            self.tab.page.locator("#card").press(key)

    def give_verdict(self, verdict):
        seen, page = self.screen(), self.tab.page
        page.evaluate("document.getElementById('alert').textContent = ''")
        self.use(*(("Enter", "Accept") if verdict == "accepted" else ("r", "Reject")))
        page.wait_for_selector('dialog, #card[aria-busy="false"]')
        was_asked = page.locator("dialog").count()
        if was_asked:
            self.tab.click("Overrule")
        self.tab.idle()
        if alert := page.inner_text("#alert"):
            assert "Meanwhile" in alert or (alert.startswith("Nothing is") and not seen["ticked"])
            return
        before = self.model.latest(seen["term"])
        assert was_asked or not before or before["reviewer"] == self.name
        parents = sorted(seen["ticked"]) if verdict == "accepted" else []
        entry = {"term": seen["term"], "reviewer": self.name, "verdict": verdict}
        self.model.verdicts_given.add((self.name, verdict))
        self.model.log.append(entry | {"parents": parents, "release": self.model.release})


def check_store_and_export(site, model):
    for term in TERMS:
        decision, entry = site.item(term).decision, model.latest(term)
        stored = decision and [decision.reviewer, decision.verdict, sorted(site.accepted(term))]
        assert stored == (entry and [entry["reviewer"], entry["verdict"], entry["parents"]])
    expected = {t: model.latest(t)["parents"] for t in TERMS if model.state(t) == "accepted"}
    if model.log:
        decided = StoredDecisions(load_state(Scope(site.ontology), site.store), site.store)
        changes = decided.for_format("changes").to_changes(require_ids=False)
        assert {term.label: list(term.parents) for term in changes.new_terms} == expected


def check_screen(reviewer, model):
    screen = reviewer.screen()
    if screen.get("term") and screen.get("record") != "unsaved":
        assert screen.get("record") == model.state(screen["term"])
        if entry := model.latest(screen["term"]):
            assert sorted(screen["ticked"]) == entry["parents"]


@pytest.mark.parametrize("seed", [1])
def test_screen_store_and_export_agree_after_every_step(site, seed):
    model, draw = Model(), random.Random(seed)
    reviewers = [Reviewer(site.opened(SHEET), "Ann", model, draw)]
    reviewers.append(Reviewer(site.tab(1), "Bo", model, draw))

    def with_new_name(food):
        renamed = replace(food.terms[RENAMED], label=f"soup {model.release}")
        return food.with_terms((food.terms | {RENAMED: renamed}).values())

    for step in range(1, STEPS + 1):
        reviewer = draw.choice(reviewers)
        if step % 25 == 0:
            model.release += 1
            site.restart(with_new_name)
            for each in reviewers:
                each.tab.page.reload()
                each.tab.idle()
                each.tab.page.select_option("#filter-state", "all")
        is_fresh = reviewer.act()
        reviewer.tab.idle()
        check_store_and_export(site, model)
        if is_fresh:
            check_screen(reviewer, model)
    assert {name for name, _ in model.verdicts_given} == {"Ann", "Bo"}
    assert {verdict for _, verdict in model.verdicts_given} == {"accepted", "rejected"}

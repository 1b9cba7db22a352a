"""The page in real Chromium, on a loopback server."""

import os
import re
import shutil
from contextlib import ExitStack

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from ontograft import Encoder, Ontology, example, serving
from ontograft.decisions import Store
from ontograft.review import Workbench
from ontograft.web import create_app

PATIENCE = 90_000  # The first job of each kind fits its ranker.


@pytest.fixture(scope="session")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("the page is tested in Chromium, which is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path,
            chromium_sandbox=os.geteuid() != 0,  # It cannot run as root.
            args=["--disable-background-networking"],
        )


@pytest.fixture(scope="session")
def loaded(tmp_path_factory):
    shop = tmp_path_factory.mktemp("shop") / "shop.obo"
    shop.write_text(example.ONTOLOGY.read_text("utf-8").replace("EX:", "SHOP:"), "utf-8")
    return Ontology.load(example.ONTOLOGY), Encoder(), Ontology.load(shop)


class Tab:
    def __init__(self, context, url):
        self.page, self.faults = context.new_page(), []
        self.page.set_default_timeout(PATIENCE)
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("dialog", lambda alert: self.faults.append(alert.message))
        self.page.on("console", lambda m: "Policy" in m.text and self.faults.append(m.text))
        self.page.on("request", lambda r: "127.0.0.1" in r.url or self.faults.append(r.url))
        self.page.goto(url)
        expect(self.page.locator("#where")).not_to_be_empty(timeout=PATIENCE)

    def start(self, job, text="", file=None):
        self.page.locator(f"input[value={job}]").press("Space")
        if file:
            self.page.set_input_files("#file", file)
        else:
            self.page.fill("#pasted", text)
        is_nameless = self.page.inner_text("#reviewer") == "Give your name"
        self.page.locator("#start .primary").press("Enter")
        if is_nameless:
            self.page.wait_for_selector("dialog")
            self.page.keyboard.type("curator\n")

    def press(self, *keys):
        for key in keys:
            self.idle()
            self.page.keyboard.press(key)

    def answer(self, key, text):
        """Open a dialog, and type into it."""
        self.press(key)
        self.page.wait_for_selector("dialog")
        self.page.keyboard.type(text)

    def go_to(self, text):
        self.press("f", "Control+a")
        self.page.keyboard.insert_text(text)
        self.page.keyboard.press("Enter")
        self.shows("#queue li:first-child", text)
        self.shows("#card h1", text)

    def idle(self):
        self.page.wait_for_selector('#review:not([hidden]) #card[aria-busy="false"] h1')

    def click(self, name, **options):
        """Click a button of the bar, or of the open dialog."""
        if not self.page.locator("dialog").count():
            self.idle()
        within = self.page.locator("dialog, #actions").last
        within.get_by_role("button", name=re.compile(f"^{name}")).click(**options)

    def choose(self, label, part=".name"):
        self.idle()
        self.page.locator(".choice", has_text=re.compile(f"^.{label}")).locator(part).click()

    def open(self, text):
        """Click an item of the queue."""
        self.idle()
        self.page.locator("#queue button", has_text=text).first.click()
        self.shows("#card h1", text)

    def pick(self, query):
        self.click("Search")
        self.page.fill("dialog input", query)
        self.page.locator("#hit-0").click()

    def fill_dialog(self, *texts):
        self.page.wait_for_selector("dialog")
        for field, text in zip(self.page.locator("dialog input").all(), texts, strict=False):
            field.fill(text)
        self.click("Save")

    def name(self, name):
        self.page.click("#reviewer")
        self.fill_dialog(name)

    def ticked(self):
        self.idle()
        rows = self.page.locator('.choice[aria-selected="true"]').all()
        return [row.get_attribute("data-id") for row in rows]

    def download(self, format, new_ids=None):
        self.click("Export")
        self.page.check(f"input[value={format}]")
        if new_ids is not None:
            self.page.fill("dialog input[type=text]", new_ids)
        with self.page.expect_download() as download:
            self.click("Download")
        self.page.keyboard.press("Escape")
        return download.value.path().read_text(encoding="utf-8")

    def shows(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text, timeout=PATIENCE)

    def export(self, downs=0):
        self.press("e")
        for _ in range(downs):
            self.page.keyboard.press("ArrowDown")
        with self.page.expect_download() as download:
            self.page.keyboard.press("Enter")
        return download.value.path().read_text(encoding="utf-8")

    def is_accessible(self):
        found = []
        for scheme in ("dark", "light"):
            self.page.emulate_media(color_scheme=scheme)
            only = {"runOnly": ["color-contrast"]} if scheme == "dark" else {}
            found += Axe().run(self.page, options=only).response["violations"]
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == []


class Site:
    def __init__(self, browser, loaded, path):
        self._loaded, self._path, self._stack = loaded, path, ExitStack()
        self.context = browser.new_context(viewport={"width": 1366, "height": 768})
        self.tabs, self._port = [], 0
        self.restart()

    def stop(self):
        self._stack.close()

    def restart(self, release=None):
        """Serve the same decisions at the same address, perhaps with a function's new release."""
        self.stop()
        ontology, encoder, target = self._loaded
        self.ontology = release(ontology) if release else ontology
        self.store = self._stack.enter_context(Store(self._path, create=True))
        app = create_app(Workbench(self.ontology, encoder, target=target), self.store)
        socket = serving.listen("127.0.0.1", self._port)
        self._port = socket.getsockname()[1]
        self.url = self._stack.enter_context(serving.running(app, socket))

    def opened(self, sheet, job="open"):
        """A tab on a new batch."""
        tab = self.tab()
        tab.start(job, sheet)
        tab.idle()
        return tab

    def item(self, text, batch=1):
        return next(item for item in self.store.items(batch) if item.subject.text == text)

    def accepted(self, text, batch=1):
        return [option.id for option in self.item(text, batch).accepted]

    def tab(self, batch=""):
        self.tabs.append(Tab(self.context, f"{self.url}/#{batch}"))
        return self.tabs[-1]

    def keeps(self, counts):
        self.restart()
        self.tab().shows("#batches .counts", counts)


@pytest.fixture
def site(browser, loaded, tmp_path):
    site = Site(browser, loaded, tmp_path / "decisions.sqlite")
    yield site
    site.context.close()
    site.stop()
    assert [fault for tab in site.tabs for fault in tab.faults] == []

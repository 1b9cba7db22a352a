"""The review page in real Chromium. It needs the `test` extra."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.probe import Outcome, Work, latency

PRESSES = 100
IDLE = '#review:not([hidden]) #card[aria-busy="false"] h1'
# From the key going down until the frame with the next item has been drawn.
STOPWATCH = """() => {
    const card = document.getElementById("card");
    addEventListener("keydown", ({ timeStamp }) => {
        window.lap = new Promise((resolve) => new MutationObserver((_, observer) => {
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
        }).observe(card, { childList: true }));
    }, true);
}"""


@contextmanager
def reviewing(url: str, sheet: Path | str, job: str) -> Iterator[tuple]:
    """A page that shows the first item of an uploaded sheet, and a note of the wait for that."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            chromium_sandbox=os.geteuid() != 0,
            args=["--disable-background-networking"],
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(600_000)
        page.goto(url)
        page.check(f"input[value={job}]")
        page.set_input_files("#file", sheet)
        page.click("#start .primary")
        page.wait_for_selector("dialog")
        start = time.perf_counter()
        page.keyboard.type("benchmark\n")
        page.wait_for_selector(IDLE)
        note = f"{time.perf_counter() - start:.1f} s from upload to the first item"
        page.evaluate(STOPWATCH)
        yield page, note


def press(page, key: str) -> float:
    """The seconds until the next item is drawn."""
    page.keyboard.press(key)
    return page.evaluate("window.lap") / 1000


def next_item(url: str, path: str, items: int) -> Work:
    def work() -> Outcome:
        with reviewing(url, path, "open") as (page, note):
            return latency(
                [press(page, "1112"[n % 4]) for n in range(min(items - 1, PRESSES))], note
            )

    return work

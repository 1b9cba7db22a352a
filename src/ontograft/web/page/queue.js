// The side of the review screen: progress, the filter, and the part of the queue near the card.

import { $, fill, h, percent } from "./dom.js";
import { progress } from "./progress.js";
import { hasDraft } from "./selection.js";
import { session } from "./state.js";

const BEFORE = 30, AFTER = 60;
const MARKS = { accepted: "✓", released: "✓", superseded: "=", rejected: "✕", skipped: "›", stale: "!" };

export const filter = () => ({ text: $("filter-text").value, state: $("filter-state").value, sort: $("filter-sort").value });

export function setFilter({ text, state, sort }) {
  [$("filter-text").value, $("filter-state").value, $("filter-sort").value] = [text, state, sort];
}

export function drawProgress() {
  fill($("progress"), h("h2", session.batch.title), progress(session.batch));
}

/** An item as a button that opens it. */
export function entryButton(entry, ...more) {
  const isCurrent = entry.id === session.card?.id;
  const button = h(`button.entry.${entry.state}`, { type: "button", tabindex: isCurrent ? 0 : -1, "aria-current": isCurrent && "true", "data-item": entry.id },
    h("span.mark", { role: "img", "aria-label": entry.state }, MARKS[entry.state] ?? "•"),
    h("span.text", entry.text),
    hasDraft(entry.id) && h("span.draft", { role: "img", "aria-label": "unsaved", title: "It has unsaved changes" }, "✎"),
    more);
  button.style.setProperty("--depth", Math.min(entry.depth, 4));
  return button;
}

let lastDrawn;

export function drawQueue() {
  const { queue, at } = session;
  const first = Math.max(at - BEFORE, 0), end = Math.max(at, 0) + AFTER;
  const drawn = JSON.stringify([session.card?.id, first, queue.length, queue.slice(first, end).map((entry) => [entry.id, entry.state, hasDraft(entry.id)])]);
  if (drawn === lastDrawn) return; // Drawing it again would take it from under a click, or scroll it.
  lastDrawn = drawn;
  const jump = (to, text) => h("li", h("button.entry.quiet", { type: "button", "data-item": queue[to].id }, text));
  fill($("queue"),
    first > 0 && jump(first - 1, `${first.toLocaleString("en")} earlier`),
    queue.slice(first, end).map((entry) => h("li", entryButton(entry, h("span.figure", entry.confidence ? percent(entry.confidence) : "")))),
    queue.length > end && jump(end, `${(queue.length - end).toLocaleString("en")} more`));
  const current = $("queue").querySelector("[aria-current]");
  if (current) $("queue").scrollTop = current.offsetTop - $("queue").clientHeight / 3;
}

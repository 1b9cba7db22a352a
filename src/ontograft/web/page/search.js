// Picking any other term.

import * as api from "./api.js";
import { edit } from "./card.js";
import { dialog, submitButton } from "./dialog.js";
import { fill, h, quoted, tag } from "./dom.js";
import { add } from "./selection.js";
import { focused, session } from "./state.js";

export const pickTerm = () => pick(`A term for ${quoted(session.card.subject.text)}`);

export async function pickChild() {
  const parent = focused()?.option;
  if (parent?.id) await pick(`Which child of ${quoted(parent.label)} moves below the new term?`, parent.id);
}

async function pick(title, under) {
  let hits = [], at = 0, latest;
  const list = h("ul.hits", { id: "hits", role: "listbox", "aria-label": "Results", hidden: true });
  const note = h("p.quiet", { role: "status" });
  const input = h("input", {
    type: "text", role: "combobox", placeholder: "A label, synonym or id", autocomplete: "off", maxlength: 500,
    "aria-label": "Search", "aria-controls": "hits", "aria-expanded": "false", oninput: search, onkeydown,
  });

  function search() {
    const request = api.get(`/items/${session.card.id}/search`, { q: input.value, under }).then(
      (found) => request === latest && draw(found, 0),
      (error) => (note.textContent = error.message));
    latest = request;
  }

  function draw(found, focus) {
    [hits, at] = [found, focus];
    fill(list, hits.map(row));
    list.hidden = !hits.length;
    note.textContent = hits.length || !(input.value.trim() || under) ? "" : "Nothing found.";
    input.setAttribute("aria-expanded", hits.length > 0);
    input.setAttribute("aria-activedescendant", hits.length ? `hit-${at}` : "");
    list.children[at]?.scrollIntoView({ block: "nearest" });
  }

  function row({ label, name, term, child }, index) {
    const { id, definition } = child ?? term;
    const onclick = () => {
      at = index;
      input.form.requestSubmit();
    };
    return h("li", { id: `hit-${index}`, role: "option", "aria-selected": String(index === at), onclick },
      h("strong", label), h("code", id), !child && term.new && tag("new", "good"),
      ![label, id].includes(name) && h("span.quiet", ` as “${name}”`),
      h("span.quiet.small.clipped", !child && term.path.length > 0 && `Under ${term.path.at(-1).label}. `, definition));
  }

  function onkeydown(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by || !hits.length) return;
    event.preventDefault();
    draw(hits, (at + by + hits.length) % hits.length);
  }

  if (under) search();
  // Enter waits for the results of all that was typed.
  const submit = () => Promise.resolve(latest).then(() => hits[at]);
  const choice = await dialog(title, [input, list, note], { button: submitButton("Pick"), submit });
  if (choice) edit(() => add(choice));
}

// Modal dialogs, and the small ones that ask for one thing.

import { $, h } from "./dom.js";

/**
 * Show a form until it is submitted or dismissed. The promise gives what `submit` returned.
 * If `submit` throws, the dialog shows why and stays; if it returns undefined, it just stays.
 */
export function dialog(title, body, { submit = () => true, button, wide } = {}) {
  return new Promise((resolve) => {
    const problem = h("p.problem", { role: "alert" });
    let working = false;
    const close = (result) => {
      element.close();
      element.remove();
      resolve(result);
    };
    const onsubmit = async (event) => {
      event.preventDefault();
      if (working) return;
      working = true;
      problem.textContent = "";
      try {
        const result = await submit();
        if (result !== undefined) close(result);
      } catch (error) {
        problem.textContent = error.message;
      }
      working = false;
    };
    const oncancel = (event) => {
      event.preventDefault();
      close();
    };
    const buttons = h("div.row", button, h("button", { type: "button", onclick: () => close() }, "Close ", h("kbd", "Esc")));
    const form = h("form", { onsubmit }, h("h2", { id: "dialog-title" }, title), body, problem, buttons);
    const element = h(wide ? "dialog.wide" : "dialog", { "aria-labelledby": "dialog-title", oncancel }, form);
    document.body.append(element);
    element.showModal();
  });
}

export const submitButton = (text) => h("button.primary", h("span", text), " ", h("kbd", "Enter"));

/** Ask for some lines of text, given as {label, value, optional}. Gives their values. */
export function ask(title, fields, save = (values) => values) {
  const inputs = fields.map((f) => h("input", { type: "text", value: f.value, required: !f.optional, maxlength: f.longest ?? 2000 }));
  const body = fields.map((field, at) => h("label", field.label, inputs[at]));
  return dialog(title, body, { button: submitButton("Save"), submit: () => save(inputs.map((input) => input.value.trim())) });
}

/** Gives true if the button is pressed. The focus starts on Close, so that a stray Enter does no harm. */
export function confirm(title, text, button) {
  const answer = dialog(title, h("p", text), { button: h("button.primary", button) });
  document.querySelector('dialog button[type="button"]').focus();
  return answer;
}

// Each tab has its own name. The one that was given last is only what a new tab starts with.
const NAME = "ontograft-reviewer";
if (!sessionStorage.getItem(NAME)) sessionStorage.setItem(NAME, localStorage.getItem(NAME) ?? "");

export function showReviewer() {
  const name = sessionStorage.getItem(NAME);
  $("reviewer").textContent = name ? `Reviewing as ${name}` : "Give your name";
}

export async function askReviewer() {
  const field = { label: "Your name or ORCID, which is saved with each decision", value: sessionStorage.getItem(NAME), longest: 100 };
  const [name] = (await ask("Who is reviewing?", [field])) ?? [];
  if (name) for (const storage of [sessionStorage, localStorage]) storage.setItem(NAME, name);
  showReviewer();
}

export async function reviewer() {
  if (!sessionStorage.getItem(NAME)) await askReviewer();
  if (!sessionStorage.getItem(NAME)) throw new Error("Nothing was saved, since a decision needs your name.");
  return sessionStorage.getItem(NAME);
}

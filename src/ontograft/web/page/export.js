// Downloading decisions.

import * as api from "./api.js";
import { dialog, submitButton } from "./dialog.js";
import { fill, h, say } from "./dom.js";
import { viewOf } from "./kinds.js";
import { session } from "./state.js";

const FORMATS = {
  robot: "ROBOT template",
  kgcl: "KGCL, for ROBOT and the ODK",
  "kgcl-python": "KGCL, for OAK",
  obo: "OBO patch",
  ttl: "Turtle patch",
  changes: "A table of the changes",
  merged: "The ontology, with the changes made",
  mentions: "A table of the mentions, with their verdicts",
  sssom: "SSSOM",
  oaei: "OAEI Alignment RDF",
  records: "OWS2 records",
  sheet: "Your sheet, with the answers added",
};
const RANGE = "ontograft-new-ids";

export async function exportDecisions() {
  const { id, kind, formats, unnamed } = session.batch;
  const { changesAre } = viewOf(kind);
  const name = (format) => (FORMATS[format] ?? format) + (changesAre && !["sssom", "sheet", "merged"].includes(format) ? `, as ${changesAre}` : "");
  const radios = formats.map((value, at) => h("input", { type: "radio", name: "format", value, checked: !at }));
  const range = h("input", { type: "text", value: localStorage.getItem(RANGE), placeholder: "EX:0001000-EX:0001999", spellcheck: "false" });
  const notes = h("div", { role: "status" });

  async function submit() {
    const format = radios.find((radio) => radio.checked).value;
    const file = await api.post("/export", { batch: id, format, new_ids: unnamed ? range.value : "" });
    if (unnamed) localStorage.setItem(RANGE, range.value);
    download(file);
    // With something to read, the dialog stays.
    fill(notes, h("p", `Saved as ${file.name}.`), file.notes.map((note) => h("p.notice", note)));
    return file.notes.length ? undefined : file.name;
  }

  const body = [
    h("fieldset", h("legend", "Format"), radios.map((radio) => h("label.option", radio, name(radio.value)))),
    unnamed && h("label", "A range of ids, for the terms that have none", range),
    notes,
  ];
  const saved = await dialog("Export", body, { button: submitButton("Download"), submit });
  if (saved) say(`Saved as ${saved}`);
}

function download({ name, content }) {
  const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

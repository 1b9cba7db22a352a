// The sheet of a new batch: a file or pasted rows, with a preview to choose its sheet and columns.

import * as api from "./api.js";
import { $, fill, h } from "./dom.js";

const MILLISECONDS_AFTER_TYPING = 250;

// What was chosen in the preview. It belongs to one upload, and goes when that changes.
let choice = {}, latest, timer;

async function encoded(file, limit) {
  if (file?.size > limit) throw new Error(`${file.name} is larger than ${limit >> 20} MiB; split it.`);
  return file && api.encoded(file);
}

/** The parts of a request that name the upload, and say how to read it. */
export async function upload(job, limit) {
  const [file] = $("file").files;
  const pasted = $("pasted").value.trim() ? new File([$("pasted").value], "pasted.txt") : undefined;
  if (pasted && file) throw new Error("There is both a file and pasted text; clear one.");
  const texts = job === "open" ? await encoded($("texts").files[0], limit) : undefined;
  return { job, sheet: await encoded(file ?? pasted, limit), texts, is_pasted: !file, ...choice };
}

export function clearUpload() {
  $("file").value = $("texts").value = $("pasted").value = $("batch-name").value = "";
  choice = {};
  latest = undefined;
  fill($("preview"));
}

/** Show the first rows of the upload, as they would be read. `request` gives what `upload` does. */
export function previewAnew(request) {
  choice = {};
  clearTimeout(timer);
  timer = setTimeout(() => preview(request), MILLISECONDS_AFTER_TYPING);
}

function preview(request) {
  const choose = (chosen) => {
    choice = chosen;
    preview(request);
  };
  const reply = request()
    .then((given) => given.sheet && api.post("/preview", given))
    .then((found) => found && previewParts(found, choose), (error) => h("p.problem", error.message))
    .then((parts) => reply === latest && fill($("preview"), parts));
  latest = reply;
}

function previewParts({ sheets, sheet_name, columns, rows, roles, has_header, can_lack_header, output_of }, choose) {
  const select = (label, names, value, onchange) =>
    h("label", label, h("select", { onchange: ({ target }) => onchange(target.value) },
      names.map((name) => h("option", { value: name, selected: name === value }, name || "(none)"))));
  const named = Object.fromEntries(Object.entries(roles).filter(([, name]) => name));
  const chooseColumn = (role) => (name) => {
    const others = Object.entries(named).filter(([other, used]) => other !== role && used !== name);
    choose({ sheet_name, has_header, columns: Object.fromEntries(name ? [...others, [role, name]] : others) });
  };
  const header = h("input", { type: "checkbox", checked: has_header, onchange: ({ target }) => choose({ has_header: target.checked }) });
  return [
    output_of && h("p.notice", `This holds results of ${output_of}, so it is opened for review and no job is run.`),
    h("div.choosers",
      sheets.length > 1 && select("Sheet", sheets, sheet_name, (name) => choose({ sheet_name: name })),
      columns.length > 1 && Object.entries(roles).map(([role, name]) => select(`Column of ${role}`, ["", ...columns.filter(Boolean)], name, chooseColumn(role)))),
    can_lack_header && h("label.option", header, "The first row names the columns"),
    rows.length > 0 && h("div.preview", { role: "group", "aria-label": "The first rows", tabindex: 0 },
      h("table", columns.some(Boolean) && h("tr", columns.map((name) => h("th", name))), rows.map((row) => h("tr", row.map((cell) => h("td", cell)))))),
  ];
}

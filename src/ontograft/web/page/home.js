// The start page: a form for a sheet, the jobs that are running, and the batches so far.

import * as api from "./api.js";
import { confirm, reviewer } from "./dialog.js";
import { $, count, fill, h, say, tag, warn, when } from "./dom.js";
import { viewOf } from "./kinds.js";
import { progress, total } from "./progress.js";
import { clearUpload, previewAnew, upload } from "./upload.js";

let server, awaited, timer;

const job = () => $("start").elements.job.value;
const form = () => server.jobs.find(({ name }) => name === job());
const needsSheet = () => form().takes_sheet;
const size = (batch) => count(total(batch), viewOf(batch.kind).noun ?? batch.kind);

export async function showHome(overview) {
  server = overview;
  if (!$("jobs").querySelector("input")) $("jobs").append(...server.jobs.map(jobChoice));
  $("limits").textContent = `Up to ${server.max_upload >> 20} MiB and ${server.max_items.toLocaleString("en")} items. Save text as UTF-8.`;
  $("kept").textContent = `Decisions are saved as you make them, in ${server.store}. The model is ${server.model}.`;
  fill($("batches"), server.batches.toReversed().map(batchRow));
  if (!server.batches.length) fill($("batches"), h("li.empty.quiet", "Nothing yet. A sheet that you start will be here."));
  fill($("removed"), server.removed.length > 0 && h("details", h("summary", `Removed batches (${server.removed.length})`), server.removed.toReversed().map(removedRow)));
  showFields();
  await watch();
}

function jobChoice({ name, title, hint, is_available }, at) {
  const input = h("input", { type: "radio", name: "job", value: name, checked: !at, disabled: !is_available, onchange: () => (showFields(), showPreview()) });
  return h("label.option", input, h("span", h("strong", title), h("span.quiet.small", hint)));
}

function showFields() {
  $("sheet-fields").hidden = !needsSheet();
  $("texts-field").hidden = job() !== "open";
  $("pasted").placeholder = form().placeholder;
}

function batchRow(batch) {
  const remove = async () => {
    const text = "Anyone who has it open can no longer decide on it. It can be restored from this page.";
    if (await confirm(`Remove ${batch.title}?`, text, "Remove")) await api.remove(`/batches/${batch.id}`).then(refresh, warn);
  };
  const again = () => api.post(`/batches/${batch.id}/again`).then(follow).catch(warn);
  const isUntouched = Object.keys(batch.counts).every((state) => ["waiting", "skipped"].includes(state));
  return h("li.panel",
    h("div.row", h("a", { href: `#${batch.id}` }, batch.title),
      isUntouched && h("button.plain.small", { type: "button", onclick: remove, "aria-label": `Remove ${batch.title}` }, "Remove")),
    h("p.quiet.small", `Batch ${batch.id} · ${size(batch)} · ${when(batch.time)}`),
    progress(batch),
    batch.repeatable && h("div.row",
      h("button.small", { type: "button", onclick: again, "aria-label": `Suggest again for ${batch.title}`, title: "For the items that you have not decided" }, "Suggest again"),
      batch.of_another_model && tag("suggested by another model", "doubt")));
}

function removedRow({ id, title }) {
  const onclick = () => api.post(`/batches/${id}/restore`, {}).then(refresh, warn);
  return h("p.row", title, h("button.plain.small", { type: "button", onclick, "aria-label": `Restore ${title}` }, "Restore"));
}

const refresh = async () => showHome(await api.overview());
const isActive = (task) => ["waiting", "running"].includes(task.state);

async function watch(before = []) {
  clearTimeout(timer);
  const tasks = await api.get("/tasks");
  const shown = tasks.filter((task, at) => isActive(task) || (at >= tasks.length - 3 && (task.error || task.notes.length)));
  if (JSON.stringify(tasks) !== JSON.stringify(before)) fill($("tasks"), shown.toReversed().map(taskRow));
  if ($("home").hidden) return;
  const mine = tasks.find((task) => task.id === awaited && !isActive(task));
  if (mine) awaited = undefined;
  if (!awaited) $("start-button").disabled = false;
  if (mine?.batch) clearUpload();
  // With warnings to read, the batch is only listed.
  if (mine?.batch && !mine.notes.length) location.hash = mine.batch;
  else if (mine || tasks.filter(isActive).length < before.filter(isActive).length) await refresh();
  else if (tasks.some(isActive)) timer = setTimeout(() => watch(tasks).catch(warn), 200);
}

function taskRow(task) {
  return h(`div.panel.task.${task.state}`,
    h("strong", task.name),
    isActive(task) && h("label.quiet.small", `${task.stage}…`, h("progress", { value: task.share })),
    task.error && h("p.problem", task.error),
    task.notes.map((note) => h("p.small", note)),
    task.batch && h("a", { href: `#${task.batch}` }, "Review it"));
}

const request = async () => (needsSheet() ? upload(job(), server.max_upload) : { job: job() });
const showPreview = () => previewAnew(request);

async function start() {
  const given = await request();
  if (needsSheet() && !given.sheet) throw new Error("Choose a file, or paste some rows.");
  await follow(await api.post("/tasks", { ...given, title: $("batch-name").value, reviewer: await reviewer() }));
}

async function follow(task) {
  awaited = task.id;
  say("");
  await watch();
}

$("file").onchange = $("pasted").oninput = showPreview;
$("start").onsubmit = (event) => {
  event.preventDefault();
  $("start-button").disabled = true; // Until its job ends, so that one upload makes one batch.
  start().catch((error) => {
    $("start-button").disabled = false;
    warn(error);
  });
};

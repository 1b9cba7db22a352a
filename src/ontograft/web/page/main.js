// Which screen is shown: the start page, or #BATCH for a review.

import * as api from "./api.js";
import { askReviewer, showReviewer } from "./dialog.js";
import { $, count, say, warn } from "./dom.js";
import { showHome } from "./home.js";
import { drawActions, listen, showKeys } from "./keys.js";
import { openBatch, openClicked } from "./session.js";
import { session } from "./state.js";

async function route() {
  document.querySelector("dialog")?.dispatchEvent(new Event("cancel"));
  const server = await api.overview();
  const batch = server.batches.find(({ id }) => location.hash === `#${id}`);
  $("where").textContent = `${server.ontology} · ${count(server.terms, "term")}`;
  document.title = `${batch?.title ?? server.ontology} · ontograft`;
  $("home").hidden = Boolean(batch);
  $("review").hidden = !batch;
  Object.assign(session, { server, batch, queue: [], card: null });
  say("");
  if (batch) drawActions();
  await (batch ? openBatch() : showHome(server));
}

addEventListener("hashchange", () => route().catch(warn));
$("reviewer").onclick = askReviewer;
$("help").onclick = showKeys;
$("review").onclick = openClicked;
showReviewer();
listen();
route().catch(warn);

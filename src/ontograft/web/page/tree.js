// A term in its hierarchy.

import { count, h, tag } from "./dom.js";

const NEW = { waiting: "new, undecided", skipped: "new, undecided", accepted: "new", stale: "new, stale", rejected: "rejected" };

/** One line of a tree, with the definition under it if it has a `role`. */
export function node(term, role = "", ...notes) {
  return h(`div.node.${role}`,
    h("span.name", { title: role ? null : term.definition || null }, term.label),
    role && !term.id?.startsWith("new:") && h("code", term.id),
    tag(NEW[term.new], term.new === "accepted" ? "good" : "doubt"),
    notes,
    role && term.definition && h("p.definition", term.definition),
    role && term.synonyms?.length > 0 && h("p.quiet.small", `Also: ${term.synonyms.join(", ")}`));
}

export const branch = (line, ...children) => h("li", line, children.flat().some(Boolean) && h("ul", children));

/** A term below its ancestors and above its children, among which `extra` branches come first. */
export function tree(term, { extra = [], without, role = "main", note } = {}) {
  const children = term.children.filter((child) => child.id !== without);
  const hidden = term.child_count - term.children.length;
  const also = term.other_parents.length > 0 && h("span.quiet.small", `also under ${term.other_parents.join(", ")}`);
  const own = branch(node(term, role, note, also), extra,
    children.map((child) => branch(node(child))),
    hidden > 0 && branch(h("div.node.quiet.small", `and ${count(hidden, "other")}`)));
  return h("ul.tree", term.path.reduceRight((below, ancestor) => branch(node(ancestor), below), own));
}

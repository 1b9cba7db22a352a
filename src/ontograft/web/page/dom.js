// Building elements. Strings become text nodes, so users' text is never read as markup.

export const $ = (id) => document.getElementById(id);

/** h("p.quiet", {title: "…", onclick}, "text", child). Null, false and "" are left out. */
export function h(spec, ...parts) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  if (parts[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(parts.shift())) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, ...parts);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const percent = (share) => (share == null ? "" : `${Math.min(Math.round(share * 100), 99)}%`);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const when = (time) =>
  Number.isNaN(Date.parse(time)) ? time : new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const quoted = (text) => `“${text.length > 60 ? `${text.slice(0, 60)}…` : text}”`;
export const tag = (text, kind = "") => text && h(`span.tag.${kind}`, text);

/** A bar whose parts are [class, share] pairs. */
export function bar(...parts) {
  const pieces = parts.map(([kind, share]) => {
    const piece = h(`span.${kind}`);
    piece.style.width = `${share * 100}%`;
    return piece;
  });
  return h("span.bar", { "aria-hidden": "true" }, pieces);
}

let fading;

export function say(message) {
  clearTimeout(fading);
  $("alert").textContent = "";
  $("status").textContent = message;
  fading = setTimeout(() => ($("status").textContent = ""), 5000);
}

/** A warning stays until the next message. */
export function warn(error) {
  say("");
  $("alert").textContent = error.message;
}

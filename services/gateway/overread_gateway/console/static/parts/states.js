// What a page or a part of it shows while it has nothing else to show.

import { Problem } from "../api.js";
import { fill, h } from "../dom.js";

const TOAST_MS = 5000;

export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, h("span.spinner"), text);
export const empty = (title, text, ...actions) => h("div.empty", h("p.title", title), h("p.quiet", text), h("div.actions", actions));
export const note = (tone, ...content) => h(`div.note.${tone}`, content);

export function failure(error, retry, heading = "p") {
  if (!(error instanceof Problem) && error.name !== "AbortError") console.error(error);
  return h("div.empty.failure", { role: "alert" },
    h(`${heading}.title`, error.title ?? "Something went wrong"), h("p.quiet", error.message),
    retry && !(error.status >= 400 && error.status < 500) && h("div.actions", h("button", { onclick: retry }, "Try again")));
}

/** A place that fills itself when `make` is done. Its `reload` makes it again, and the latest call wins. */
export function later(make, text) {
  const place = h("div.later", loading(text));
  let latest = 0;
  place.reload = async () => {
    const turn = ++latest;
    const content = await make().catch((error) => failure(error, place.reload));
    if (turn === latest) fill(place, content);
  };
  place.reload();
  return place;
}

export function toast(text) {
  const shown = h("p", text);
  fill(document.getElementById("toasts"), shown);
  setTimeout(() => shown.remove(), TOAST_MS);
}

/** With no total, it only shows that work goes on. */
export function progress() {
  const [label, bar] = [h("p", { role: "status" }), h("progress", { "aria-label": "Progress" })];
  return Object.assign(h("div.progress", label, bar), {
    show(text, done, total) {
      label.textContent = text;
      if (total) Object.assign(bar, { max: total, value: done });
      else bar.removeAttribute("value");
    },
  });
}

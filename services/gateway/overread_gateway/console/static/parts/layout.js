// Headings, cards, tables and tabs.

import { h } from "../dom.js";

export const heading = (title, below, ...actions) =>
  h("div.heading", h("div", title instanceof Node ? title : h("h1", title), below && h("p.quiet", below)), h("div.actions", actions));

export const card = (title, ...content) => h("section.card", title && h("h2", title), content);
export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const link = (to, ...content) => h("a", { href: `#${to}` }, content);
export const linkButton = (to, text, kind = "") => h(`a.button.${kind}`, { href: `#${to}` }, text);
export const dotted = (...parts) => parts.filter(Boolean).flatMap((part, index) => (index ? [" · ", part] : [part]));
export const facts = (pairs) => h("dl.facts", pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))));

/** Each column is [title, item => content, class]. Its first link takes a click anywhere in a row. */
export function table(label, columns, items) {
  const shown = columns.filter(Boolean);
  const follow = (event) => event.target.closest("a, button, select, input") || getSelection().toString() || event.currentTarget.querySelector("a")?.click();
  const rows = items.map((item) => h("tr", { onclick: follow }, shown.map(([, cell, kind]) => h("td", { class: kind }, cell(item)))));
  const titles = shown.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title || h("span.unseen", "Actions")));
  return h("div.scroll", { tabindex: 0, role: "group", "aria-label": label }, h("table", h("thead", h("tr", titles)), h("tbody", rows)));
}

/** One of a few choices, each [value, text]. */
export function switcher(label, choices, chosen, onChoose) {
  const buttons = choices.filter(Boolean).map(([value, text]) => {
    const choose = ({ currentTarget }) => {
      for (const each of buttons) each.setAttribute("aria-pressed", each === currentTarget);
      onChoose(value);
    };
    return h("button", { type: "button", "aria-pressed": String(value === chosen), onclick: choose }, text);
  });
  return h("div.switcher", { role: "group", "aria-label": label }, buttons);
}

export function bar(share, tone = "") {
  return h("span.bar", { "aria-hidden": "true" }, h(`span.${tone}`, { style: { width: `${100 * share}%` } }));
}

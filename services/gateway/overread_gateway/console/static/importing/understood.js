// What an import's preview shows for tables and folders alike.

import { multipart, post } from "../api.js";
import { h } from "../dom.js";
import { className, count } from "../format.js";
import { select } from "../parts/forms.js";
import { bar } from "../parts/layout.js";

const MOST_LISTED = 100;

export const previewTable = (file) => post("/v1/previews/table", multipart([file]));

/** The columns that could hold labels, with the likeliest chosen. */
export function labelChoice(preview, onchange) {
  const names = preview.columns.filter((each) => each.classes || each.name === preview.label).map((each) => each.name);
  return select([["", "Choose a column…"], ...names], { value: preview.label ?? "", required: true, onchange });
}

/** Each class with its number of cases. */
export function classSizes(sizes) {
  const most = Math.max(...sizes.map(([, size]) => size));
  return h("ul.sizes", { "aria-label": "Classes", tabindex: sizes.length > 5 && 0 }, sizes.map(([label, size]) => h("li", h("span.label", className(label)), bar(size / most), h("span.number", size))));
}

export function leftOut(reasons, open = false) {
  return reasons.length > 0 && h("details.note.warn", { open }, h("summary", `Left out: ${count(reasons.length, "input")}`),
    h("ul", { tabindex: 0 }, reasons.slice(0, MOST_LISTED).map((reason) => h("li", reason)), reasons.length > MOST_LISTED && h("li", `And ${reasons.length - MOST_LISTED} more.`)));
}

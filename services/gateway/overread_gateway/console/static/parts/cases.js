// Cases as a gallery or a table.

import { path } from "../api.js";
import { h } from "../dom.js";
import { fileName, value } from "../format.js";
import { badge, table } from "./layout.js";

const SHOWN_MEASUREMENTS = 4;

export function thumbnail(caseId) {
  const onerror = ({ target }) => target.replaceWith(h("span.thumbnail.none", "No picture"));
  return h("img.thumbnail", { src: path`/v1/cases/${caseId}/thumbnail`, alt: "", loading: "lazy", onerror });
}

export function caseBadge({ excluded, status }) {
  if (excluded) return badge("plain", "Excluded");
  if (status === "rejected" || status === "failed") return badge("bad", status === "failed" ? "Failed" : "Rejected");
  return status !== "done" && badge("info", "Measuring");
}

const reason = (each) => each.problem && h("p.reason", each.problem.detail);

/** `parts` draws each case's `name`, `label` and `actions`. */
export function caseGallery(cases, parts) {
  return h("ul.gallery", cases.map((each) =>
    h("li", { class: each.excluded && "excluded" }, parts.name(each, thumbnail(each.id), h("span.name", fileName(each.source))),
      caseBadge(each), reason(each), h("div.actions", parts.label(each), parts.actions?.(each)))));
}

export function caseTable(cases, parts) {
  const names = Object.keys(cases.find((each) => Object.keys(each.measurements).length)?.measurements ?? {}).slice(0, SHOWN_MEASUREMENTS);
  return table("Cases", [
    ["Case", (each) => [parts.name(each, fileName(each.source)), " ", caseBadge(each), reason(each)]],
    cases.some((each) => each.patient && each.patient !== each.source) && ["Patient", (each) => each.patient],
    ["Label", parts.label],
    ...names.map((name) => [name, (each) => value(each.measurements[name]), "number"]),
    parts.actions && ["", parts.actions, "end"],
  ], cases);
}

// Why the first candidate is first, and the confirmed cases that are nearest. It draws whatever a modality gives.

import { h } from "../dom.js";
import { className, fileName, percent, signed, value, words } from "../format.js";
import { thumbnail } from "../parts/cases.js";
import { closer, dialog } from "../parts/dialogs.js";
import { card, link, table } from "../parts/layout.js";
import { Stage } from "../viewers/stage.js";

const SHOWN = 8;

function weight(contribution, most) {
  const width = `${(50 * Math.abs(contribution)) / (most || 1)}%`;
  return h("span.weighed", h("span.diverging", { "aria-hidden": "true" }, h(`span.${contribution < 0 ? "against" : "for"}`, { style: { width } })), h("span.number", signed(contribution)));
}

function rank(share) {
  if (share == null) return "–";
  return h("span.ranked", h("span.rank", { "aria-hidden": "true" }, h("span", { style: { left: percent(share) } })), h("span.number", percent(share)));
}

function variablesTable(variables, label, most) {
  return table("Variables", [
    ["Variable", (each) => each.name.replaceAll("_", " ")],
    ["Value", (each) => (each.value == null ? h("em", "missing") : value(each.value)), "number"],
    ["Percentile in the cohort", (each) => rank(each.percentile)],
    ...(most ? [[`Against or for ${label}`, (each) => weight(each.contribution, most)]] : []),
  ], variables);
}

function picture([name, uri]) {
  const image = h("img", { src: uri, alt: `${words(name)}: a picture of the evidence` });
  const enlarge = () => {
    const stage = new Stage(words(name));
    stage.show(uri, image.naturalWidth, image.naturalHeight);
    dialog(words(name), stage.element, h("div.actions.end", closer("Close"))).classList.add("wide");
  };
  return h("figure", h("button.picture", { type: "button", onclick: enlarge }, image), name !== "evidence" && h("figcaption.hint", words(name)));
}

export function evidenceOf({ label: first, variables, objects, pictures, files }) {
  const label = className(first);
  const most = Math.max(...variables.map((each) => Math.abs(each.contribution)));
  const [shown, downloads] = [Object.entries(pictures), Object.entries(files)];
  return h("div.stack",
    pictures.heat_map && h("div.pictures", shown.map(picture)),
    variables.length > 0 && [
      variablesTable(variables.slice(0, SHOWN), label, most),
      h("p.hint", most ? `Each bar is what the variable adds to the log odds of ${label}, against a typical value.` : "These are for comparison. The model did not read them."),
      variables.length > SHOWN && h("details", h("summary", `${variables.length - SHOWN} more variables`), variablesTable(variables.slice(SHOWN), label, most)),
    ],
    shown.length > 0 && !pictures.heat_map && h("div.pictures", shown.map(picture)),
    objects.length > 0 && h("p.hint", `The ${objects.length} that weigh most. Orange speaks for ${label}, and blue against.`),
    downloads.length > 0 && h("p.downloads", "Download: ", downloads.map(([name, uri]) => h("a", { href: uri, download: name }, name))),
    !variables.length && !shown.length && h("p.quiet", "This model gives no evidence beyond the nearest cases."));
}

export function nearestCases({ neighbours }, hasPictures) {
  const to = (each, ...content) => (each.case ? link(`/cases/${each.case}`, content) : h("span", content));
  return neighbours.length > 0 && card("Nearest confirmed cases", hasPictures && neighbours[0].case
    ? h("ul.gallery.small", neighbours.map((each) => h("li", to(each, thumbnail(each.case), h("span.name", className(each.label))), h("p.hint", `Similarity ${each.similarity.toFixed(2)}`))))
    : table("Nearest confirmed cases", [
      ["Case", (each) => to(each, fileName(each.source) || "Not shown")], ["Confirmed as", (each) => className(each.label)], ["Similarity", (each) => each.similarity.toFixed(2), "number"],
    ], neighbours));
}

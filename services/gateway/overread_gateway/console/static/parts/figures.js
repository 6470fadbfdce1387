// A model's figures, each with its interval, and how the model does in use.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { count, figure } from "../format.js";
import { badge } from "./layout.js";
import { note } from "./states.js";

export const interval = ({ low, high }, format = figure) => (low == null ? "" : `${format(low)} to ${format(high)}`);
export const estimate = (given, format = figure) => h("span.estimate", format(given.value), " ", h("small", interval(given, format)));
export const tile = (name, value, below) => h("div.tile", h("p.quiet", name), h("p.value", value), h("p.hint", below));
export const versionOf = (model) => `${model.name}@${model.version}`;
export const monitoringOf = (model) => get(path`/v1/models/${versionOf(model)}/monitoring`);

export function inUse({ validated, accuracy, reviewed }) {
  return h("div.tiles",
    tile("Validated accuracy", figure(validated.value), interval(validated)),
    tile("On confirmed readings", figure(accuracy.value), reviewed ? `${interval(accuracy)}, ${count(reviewed, "reading")}` : "None confirmed yet"));
}

export const alarms = ({ worse, drift }) => [worse && badge("bad", "Worse than validated"), drift?.length > 0 && badge("warn", "Inputs have drifted")];

export function driftNote({ drift, recent }) {
  if (drift === null) return h("p.quiet", "Drift is checked once the model has read 10 cases.");
  if (!drift.length) return h("p.quiet", `No drift shows in the last ${count(recent, "case")}.`);
  return note("warn", h("strong", "Its inputs have drifted."), " The validated figures may no longer hold. Check units, devices and who is being tested.",
    h("ul", drift.slice(0, 8).map((line) => h("li", line)), drift.length > 8 && h("li", `And ${drift.length - 8} more.`)));
}

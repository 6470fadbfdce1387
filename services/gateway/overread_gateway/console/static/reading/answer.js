// What the model says. Where it has no answer, no candidate and no percentage is shown.

import { h } from "../dom.js";
import { className, percent, probability } from "../format.js";
import { bar, card, facts } from "../parts/layout.js";
import { note } from "../parts/states.js";

const SHOWN = 6;

export function noAnswer({ status, reason, problem }) {
  const [tone, sign, title, why, advice] = {
    done: ["unknown", "?", "No answer: this case is unlike the cohort", reason, "Nothing can be ruled out. Check the input, and judge the case without the model."],
    rejected: ["rejected", "✕", "Not read: the input cannot be used", problem?.detail, "This says nothing about the patient."],
    failed: ["rejected", "!", "Not read: Overread failed", problem?.detail, "This says nothing about the patient. Try again, or tell an admin."],
  }[status];
  return h(`section.refusal.${tone}`, h("span.sign", { "aria-hidden": "true" }, sign), h("div.stack", h("h2", title), h("p", why), h("p", h("strong", advice))));
}

export function answer(reading, model) {
  const { candidates, plausible, operating_point: point, imputed, warnings, subgroup, or_worse: orWorse = {} } = reading;
  const row = ({ label, probability: share }) => h("li", { class: plausible.includes(label) && "plausible" },
    h("span.label", className(label)), h("span.number", probability(share)), bar(share, plausible.includes(label) ? "" : "faint"));
  const rest = candidates.slice(SHOWN);
  return card("Candidates",
    h("ol.candidates", candidates.slice(0, SHOWN).map(row)),
    rest.length > 0 && h("details", h("summary", `${rest.length} less likely`), h("ol.candidates.rest", rest.map(row))),
    h("div.plausible-set", h("h3", "Cannot be ruled out"),
      plausible.length ? h("ul.chips", plausible.map((label) => h("li", className(label)))) : h("p", "No class fits well."),
      h("p.hint", `This list is meant to hold the true class in ${percent(model.coverage)} of cases. The model knows only its ${model.classes.length} classes.`)),
    Object.keys(orWorse).length > 0 && facts(Object.entries(orWorse).map(([grade, share]) => [`${className(grade)} or worse`, probability(share)])),
    point && note(point.flagged ? "warn" : "info", h("strong", `${point.flagged ? "Flagged" : "Not flagged"} for ${className(point.label)}`),
      ` at a sensitivity of ${percent(point.sensitivity)} and a specificity of ${percent(point.specificity)}.`),
    subgroup && h("p.hint", `The case most likely belongs to the model's subgroup ${subgroup.number} (${probability(subgroup.probability)}).`),
    imputed.length > 0 && note("warn", `Missing, and filled in with typical values: ${imputed.join(", ")}.`),
    warnings.map((warning) => note("warn", warning)));
}

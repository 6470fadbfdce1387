// Ask for training. Every setting may be left alone.

import { all, post } from "../api.js";
import { h } from "../dom.js";
import { count, words } from "../format.js";
import { go } from "../router.js";
import { ask } from "./dialogs.js";
import { field, input, select, tick } from "./forms.js";

const CLASSIFIERS = [
  ["auto", "Let validation choose"], ["logistic", "Logistic regression"], ["lda", "Linear discriminant"], ["svm", "Support vector machine"],
  ["knn", "Nearest neighbours"], ["lp", "Robust linear programming"], ["me", "Mixture of experts"],
];

export async function startTraining(request) {
  go(`/training/${(await post("/v1/models", request)).id}`);
}

const filled = (pairs) => Object.fromEntries(pairs.filter(([, value]) => value !== ""));
const list = (text) => text && text.split(",").map((each) => each.trim()).filter(Boolean);

/** A control for one property of a JSON Schema, and how to read it. */
function optionControl(schema) {
  const kind = schema.anyOf?.find((each) => each.type !== "null") ?? schema;
  const choices = kind.type === "boolean" ? ["true", "false"] : kind.enum;
  const control = choices ? select([["", "Default"], ...choices]) : input({ placeholder: schema.default ?? "Default" });
  return [control, () => (kind.type === "array" ? list(control.value.trim()) : control.value.trim())];
}

export async function askToTrain(cohort, name = cohort.name) {
  const modality = (await all("/v1/modalities")).find((each) => each.name === cohort.modality);
  const options = Object.entries(modality.options.properties).map(([option, schema]) => [option, schema.description?.replaceAll("`", ""), ...optionControl(schema)]);
  const [classifier, positive, group, ordered] = [select(CLASSIFIERS), select([["", "Default"], ...Object.keys(cohort.labels)]), input(), input()];
  const columns = modality.takes_rows && input();
  const live = tick("Make it live as soon as it is trained");
  const train = () => startTraining({
    name, cohort: cohort.name, classifier: classifier.value, live: live.box.checked,
    ...filled([["positive", positive.value], ["group", group.value.trim()], ["ordered", list(ordered.value.trim())], ["columns", columns ? list(columns.value.trim()) : ""]]),
    options: filled(options.map(([option, , , read]) => [option, read()])),
  });
  ask(`Train ${name}`, "Train", train,
    h("p", `A new version learns from ${count(cohort.cases, "case")}, and is tested on cases that it has not seen. A first version goes live by itself.`),
    live,
    h("details", h("summary", "Settings"), h("div.fields",
      field("Classifier", classifier), field("Positive class", positive, "The finding that must not be missed."),
      field("Group", group, "A column, such as the batch, whose cases stay in one fold."),
      field("Grades in order", ordered, "Every class, lowest first, with commas."),
      columns && field("Only these columns", columns, "With commas. By default, those of the last version."),
      options.map(([option, hint, control]) => field(words(option), control, hint)))));
}

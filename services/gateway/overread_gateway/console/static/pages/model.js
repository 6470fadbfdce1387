import { all, call, get, path, send } from "../api.js";
import { fill, h } from "../dom.js";
import { count, decimal, figure, modalityName, recently } from "../format.js";
import { ask } from "../parts/dialogs.js";
import { alarms, driftNote, estimate, inUse, interval, monitoringOf, tile, versionOf } from "../parts/figures.js";
import { action } from "../parts/forms.js";
import { badge, card, dotted, heading, link, linkButton, table } from "../parts/layout.js";
import { later, note, toast } from "../parts/states.js";
import { askToTrain } from "../parts/train.js";
import { redraw } from "../router.js";
import { mayTrain, reachesCohort } from "../session.js";

const FIGURES = [["accuracy", "Accuracy", figure], ["balanced_accuracy", "Balanced accuracy", figure], ["auc", "AUC", decimal], ["kappa", "Weighted kappa", decimal], ["brier", "Brier score", decimal]];
const RATES = [["sensitivity", "Sensitivity"], ["specificity", "Specificity"], ["ppv", "PPV"], ["npv", "NPV"]];

const figuresOf = ({ validation }) => FIGURES.filter(([key]) => validation[key].value != null);

const stateOf = (model) => (model.withdrawn ? badge("warn", "Withdrawn") : model.live ? badge("good", "Live") : badge("plain", "Not live"));

function verdict(model) {
  const { validation } = model;
  return card("Verdict", h("p.verdict", validation.verdict), model.warnings.map((warning) => note("warn", warning)),
    h("div.tiles", figuresOf(model).map(([key, name, format]) => tile(name, format(validation[key].value), interval(validation[key], format)))),
    h("p.hint", `With 95% intervals, from ${count(validation.held_out, "case")} that were held out (${validation.scheme}).`),
    h("details", h("summary", "How it was trained"), h("ul", [...model.notes, `Validation chose: ${model.pipeline}`].map((each) => h("li", each)))));
}

function use(model) {
  return card("In use", later(async () => {
    const monitoring = await monitoringOf(model);
    return h("div.stack", inUse(monitoring), monitoring.worse && h("div.actions", alarms({ worse: true })), driftNote(monitoring),
      h("p.hint", "Only reviewed answers count, and no case that the model was trained on.", monitoring.unknown > 0 && ` ${monitoring.unknown} more were unknown.`));
  }));
}

const classes = ({ validation }) => card("By class", h("div.limited", table("Figures by class", [
  ["Class", ([label]) => label], ["Cases", ([, rates]) => rates.cases, "number"],
  ...RATES.map(([key, name]) => [name, ([, rates]) => estimate(rates[key]), "number"]),
], Object.entries(validation.per_class))));

const grades = ({ validation: { or_worse: cuts = {} } }) => Object.keys(cuts).length > 0 && card("By grade", table("Figures by grade", [
  ["Grade", ([grade]) => `${grade} or worse`],
  ...[["auc", "AUC", decimal], ...RATES].map(([key, name, format]) => [name, ([, cut]) => estimate(cut[key], format), "number"]),
], Object.entries(cuts)));

function liveButton(version, live, kind) {
  const verb = version.version < live.version ? "Roll back" : "Make live";
  const change = async () => {
    await call("PUT", path`/v1/models/${version.name}/live`, { body: { version: version.version } });
    toast(`Version ${version.version} is live.`);
    redraw();
  };
  const text = `New readings will use version ${version.version} in place of version ${live.version}. Earlier readings stay as they are.`;
  return mayTrain() && !version.live && !version.withdrawn && action(verb, () => ask(`${verb}: version ${version.version}`, verb, change, h("p", text)), kind, `${verb}: version ${version.version}`);
}

function compare(versions, live) {
  return card("Versions", table("Versions", [
    ["Version", (each) => [link(path`/models/${versionOf(each)}`, `Version ${each.version}`), " ", (each.live || each.withdrawn) && stateOf(each), h("p.hint", recently(each.created))]],
    ["Classifier", (each) => each.classifier], ["Cases", (each) => each.cases, "number"],
    ...figuresOf(live).map(([key, name, format]) => [name, (each) => estimate(each.validation[key], format), "number"]),
    ["", (each) => liveButton(each, live, ""), "end"],
  ], versions), versions.length > 1 && h("p.hint", "Each version was validated on its own cases. Where intervals overlap, the difference may be chance."));
}

function report(model, signal) {
  const address = path`/v1/models/${versionOf(model)}/report`;
  const draw = async () => {
    while ((await send("GET", address, { wait: 20, signal })).status === 202);
    return h("div.stack", h("p.downloads", h("a", { href: address, target: "_blank" }, "Open in a tab, to print"), h("a", { href: address, download: `${versionOf(model)}.html` }, "Download"),
      mayTrain() && h("a", { href: path`/v1/models/${versionOf(model)}/export`, download: `${versionOf(model)}.zip` }, "Export its tables")),
    h("iframe.report", { src: address, title: "The full report", sandbox: "allow-downloads" }));
  };
  const place = h("div.stack", h("p.quiet", "Curves, calibration, subgroups, what the model has learned, and its methods."),
    h("div.actions", action("Show the full report", () => fill(place, later(draw, "Drawing the report…")))));
  return card("Full report", place);
}

export default async function modelPage({ name, signal }) {
  const model = await get(path`/v1/models/${name}`);
  const versions = await all(path`/v1/models/${model.name}/versions`, { newest: true });
  const live = versions.find((each) => each.live);
  return [
    heading(h("h1", { "data-title": model.name }, model.name, " ", stateOf(model)),
      dotted(`Version ${model.version}`, modalityName(model.modality), link(path`/cohorts/${model.cohort}`, count(model.cases, "confirmed case"))),
      mayTrain() && action("Train again", async () => askToTrain(await get(path`/v1/cohorts/${model.cohort}`), model.name)),
      model.live && !model.withdrawn ? linkButton(path`/new?model=${model.name}`, "Read a case", "primary") : liveButton(model, live, "primary")),
    h("div.stack", verdict(model), !model.withdrawn && use(model), compare(versions, live), classes(model), grades(model), !model.withdrawn && !model.imported && (model.columns || reachesCohort(model.cohort)) && report(model, signal)),
  ];
}

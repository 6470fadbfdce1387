import { get, path, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { count, figure, fileName, moment } from "../format.js";
import { alarms, interval, monitoringOf } from "../parts/figures.js";
import { card, dotted, heading, link, linkButton } from "../parts/layout.js";
import { later, loading, note } from "../parts/states.js";
import { answer, noAnswer } from "../reading/answer.js";
import { evidenceOf, nearestCases } from "../reading/evidence.js";
import { reviewCard } from "../reading/review.js";
import { isAnswer, modelName, nameOf, stateBadge } from "../reading/states.js";
import { redraw } from "../router.js";
import { hasFiles, measurements, viewer } from "../viewers/viewer.js";

const WAIT_S = 20;
const SAME = 0.999999;

function aboutModel(model) {
  const { accuracy, verdict } = model.validation;
  const warnings = h("div.actions");
  if (model.withdrawn) fill(warnings, note("warn", model.warnings[0]));
  else monitoringOf(model).then((monitoring) => fill(warnings, alarms(monitoring)));
  return card("The model", h("p", verdict), warnings,
    h("p.quiet", `Validated accuracy ${figure(accuracy.value)} (${interval(accuracy)}), from ${count(model.cases, "confirmed case")}.`));
}

/** Such a case is its own nearest neighbour: a row of the same name, or the same files. */
async function wasTrainedOn({ neighbours: [nearest], source }, itsCase) {
  if (!(nearest?.case && nearest.similarity > SAME)) return false;
  const uploads = (each) => each.artifacts.filter(({ kind }) => kind === "upload").map(({ sha256 }) => sha256).join();
  return uploads(itsCase) ? uploads(itsCase) === uploads(await get(path`/v1/cases/${nearest.case}`)) : nearest.source === source;
}

export default async function readingPage({ name, signal }) {
  const address = path`/v1/readings/${name}`;
  const reading = await get(address, {}, { wait: 1, signal });
  const state = h("span", stateBadge(reading));
  const title = heading(h("h1", { "data-title": "Reading" }, nameOf(reading), " ", state),
    dotted(reading.patient && reading.patient !== reading.source && fileName(reading.source), reading.order && `order ${reading.order}`, link(path`/models/${reading.model}`, reading.model), moment(reading.created)),
    reading.state !== "waiting" && h("button", { onclick: () => print() }, "Print"), linkButton(path`/new?model=${modelName(reading)}`, "Read another"));
  if (reading.state === "waiting") {
    poll(signal, 100, async () => (await get(address, {}, { wait: WAIT_S, signal })).state !== "waiting" && redraw());
    return [title, card(null, loading("Reading the case…"), h("p.quiet.centred", "You may leave this page. The reading will be in the worklist."))];
  }

  const [model, itsCase] = await Promise.all([get(path`/v1/models/${reading.model}`), get(path`/v1/cases/${reading.case}`)]);
  const evidence = isAnswer(reading) ? get(`${address}/evidence`) : null;
  const isKnown = await wasTrainedOn(reading, itsCase);
  const [nearest] = reading.neighbours;
  const isRow = model.columns !== null;
  const values = Object.keys(itsCase.measurements).length > 0 && measurements(itsCase, isRow && !evidence);
  return [
    title,
    !nearest?.case && nearest?.similarity > SAME && note("warn", "The model was trained on a case just like this one. If it is the same, the answer says little."),
    isKnown && note("warn", "The model was trained on this case, so its answer says little about how it does on new ones."),
    itsCase.revision !== reading.revision && note("warn", "The case's annotations have been changed since this reading. The picture shows the latest."),
    !isAnswer(reading) && noAnswer(reading),
    h("div.columns.reading",
      evidence && h("div.answer", answer(reading, model)),
      h("div.stack.shown", hasFiles(itsCase) && card(null, viewer({ itsCase, reading, evidence, signal })),
        evidence && card("Evidence", later(async () => evidenceOf(await evidence), "Working out the evidence…")),
        evidence && isRow && nearestCases(reading, false), values),
      h("div.stack.review", reviewCard(reading, model, (now) => fill(state, stateBadge(now))),
        evidence && [!isRow && nearestCases(reading, true), aboutModel(model)])),
  ];
}

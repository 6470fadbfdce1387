import { all, get, path } from "../api.js";
import { h } from "../dom.js";
import { count, modalityName, recently } from "../format.js";
import { alarms, inUse, monitoringOf } from "../parts/figures.js";
import { card, dotted, heading, link, linkButton } from "../parts/layout.js";
import { empty, later, note } from "../parts/states.js";
import { mayTrain } from "../session.js";

const modelCard = (model) => card(link(path`/models/${model.name}`, model.name),
  h("p.quiet", dotted(modalityName(model.modality), `version ${model.version}`, count(model.cases, "case"), count(model.classes.length, "class", "classes"))),
  h("p", model.validation.verdict),
  model.withdrawn ? note("warn", model.warnings[0]) : later(async () => {
    const monitoring = await monitoringOf(model);
    return h("div.stack", inUse(monitoring), h("div.actions", alarms(monitoring)));
  }));

export default async function modelsPage() {
  const training = (status) => get("/v1/jobs", { task: "train", status });
  const [models, ...jobs] = await Promise.all([all("/v1/models", { newest: true }), training("running"), training("queued")]);
  return [
    heading("Models", "The live version of each, as validated and as it does in use.", mayTrain() && linkButton("/cohorts", "Train from a cohort")),
    jobs.flatMap((page) => page.items).map((job) => note("info", link(`/training/${job.id}`, `${job.name} is being trained`), ` (asked for: ${recently(job.created)})`)),
    models.length ? h("div.columns.even", models.map(modelCard)) : card(null, empty("No models yet", "A model is trained on a cohort of confirmed cases.")),
  ];
}

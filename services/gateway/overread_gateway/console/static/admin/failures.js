import { get, post } from "../api.js";
import { h } from "../dom.js";
import { capital, recently } from "../format.js";
import { action } from "../parts/forms.js";
import { card, table } from "../parts/layout.js";
import { paged } from "../parts/paged.js";
import { empty } from "../parts/states.js";

function subject(job) {
  if (job.reading) return h("a", { href: `#/readings/${job.reading}` }, "A reading");
  return job.case ? h("a", { href: `#/cases/${job.case}` }, "A case") : `${capital(job.task)} ${job.name}`;
}

export function failuresPanel() {
  async function retry(path) {
    await post(path);
    await list.restart();
  }

  const page = (cursor) => get("/v1/jobs", { status: "failed", newest: true, limit: 50, cursor });
  const list = paged(page, (jobs) => (!jobs.length ? empty("No job has failed", "One that does is listed here, with its reason.") : table("Failed jobs", [
    ["Work", subject], ["Reason", (job) => job.problem.detail], ["Asked for", (job) => recently(job.created), "quiet"],
    ["", (job) => action("Retry", () => retry(`/v1/jobs/${job.id}/retry`), "plain", `Retry job ${job.id}`), "end"],
  ], jobs)));
  return card(null, h("div.toolbar", h("h2", "Failed jobs"), action("Retry all", () => retry("/v1/jobs/retry"), "primary")), list);
}

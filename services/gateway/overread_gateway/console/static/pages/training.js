import { get, path, poll, post } from "../api.js";
import { h } from "../dom.js";
import { capital, percent } from "../format.js";
import { action } from "../parts/forms.js";
import { card, heading, linkButton } from "../parts/layout.js";
import { empty, progress } from "../parts/states.js";
import { go, redraw } from "../router.js";
import { mayTrain } from "../session.js";

export default async function trainingPage({ name, signal }) {
  const address = path`/v1/jobs/${name}`;
  const job = await get(address);
  const title = heading(`Training ${job.name}`);
  if (job.problem) {
    const cancelled = job.problem.type.endsWith(":cancelled");
    return [title, card(null, empty(cancelled ? "Training was cancelled" : "No model could be trained", cancelled ? "The cohort and the live version are as they were." : job.problem.detail,
      linkButton(path`/cohorts/${job.cohort}`, "Look at the cohort")))];
  }
  const shown = progress();
  function follow({ status, progress: now, model, problem }) {
    if (status === "done") go(path`/models/${model}`, { replace: true });
    else if (problem) redraw();
    else if (now) shown.show(`${capital(now.step)}: ${percent(now.done / (now.total || 1))}`, now.done, now.total);
    else shown.show(status === "queued" ? "Waiting for a worker…" : "Preparing the cases…");
  }
  follow(job);
  poll(signal, 400, async () => follow(await get(address, {}, { signal })));
  const cancel = async () => follow(await post(`${address}/cancel`));
  return [title, card(null, shown,
    h("p.quiet", "Each case is measured, and then the whole way of training is tested on cases that it has not seen. You may leave this page."),
    mayTrain() && h("div.actions", action("Cancel training", cancel)))];
}

import { get, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, recently } from "../format.js";
import { badge, card, table } from "../parts/layout.js";
import { empty } from "../parts/states.js";

const REFRESH_MS = 2000;

function draw({ version, services, queues, workers, problems, warnings }) {
  return [
    card("Services", h("div.actions", Object.entries(services).map(([name, up]) => badge(up ? "good" : "bad", `${name === "dicom" ? "DICOM" : capital(name)} ${up ? "answers" : "is down"}`))),
      ...[...problems, ...warnings].map((each) => h("p", each)), h("p.hint", `Overread ${version}`)),
    card("Queues", table("Queues", [
      ["Stage", (each) => capital(each.stage)], ["Lane", (each) => capital(each.lane)],
      ["Waiting", (each) => each.queued, "number"], ["Running", (each) => each.running, "number"],
      ["Workers", (each) => (each.stalled ? badge("bad", "None") : each.queued && !each.workers ? badge("warn", "None yet") : each.workers), "number"],
      ["Waiting since", (each) => (each.oldest ? recently(each.oldest) : "–"), "quiet end"],
    ], queues)),
    card("Workers", !workers.length ? empty("No worker is running", "On one machine, workers start when there is work.") : table("Workers", [
      ["Worker", (each) => each.name], ["Stage", (each) => capital(each.stage)], ["Lanes", (each) => each.lanes.join(", ")],
      ["State", (each) => (each.job ? badge("info", "Busy") : badge("plain", "Idle")), "end"],
    ], workers)),
  ];
}

export async function systemPanel(signal) {
  const place = h("div.stack", draw(await get("/v1/system")));
  poll(signal, REFRESH_MS, async () => {
    if (!place.querySelector(":focus-visible")) fill(place, draw(await get("/v1/system")));
  });
  return place;
}

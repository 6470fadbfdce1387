import { get, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, recently } from "../format.js";
import { badge, card, table } from "../parts/layout.js";
import { empty, note } from "../parts/states.js";

const REFRESH_MS = 2000;
const TONES = { well: "good", failing: "bad", paused: "plain" };

function draw({ version, services, queues, workers, deliveries, problems, warnings }) {
  return [
    card("Services", h("div.actions", Object.entries(services).map(([name, up]) => badge(up ? "good" : "bad", `${name === "dicom" ? "DICOM" : capital(name)} ${up ? "answers" : "is down"}`))),
      problems.map((each) => note("bad", each)), warnings.map((each) => note("warn", each)), !problems.length && h("p", "Work can be done."),
      h("p.hint", `Overread ${version}`)),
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
    deliveries.length > 0 && card("Destinations", table("Destinations", [
      ["Destination", (each) => each.destination], ["Kind", (each) => each.kind, "quiet"],
      ["Waiting", (each) => each.pending, "number"], ["Failed", (each) => each.failed, "number"],
      ["State", (each) => badge(TONES[each.state], capital(each.state)), "end"],
    ], deliveries)),
  ];
}

export async function systemPanel(signal) {
  const place = h("div.stack", draw(await get("/v1/system")));
  poll(signal, REFRESH_MS, async () => {
    if (!place.querySelector(":focus-visible")) fill(place, draw(await get("/v1/system")));
  });
  return place;
}

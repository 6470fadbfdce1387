import { all, get, path, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { className, figure, fileName, percent, probability, recently } from "../format.js";
import { alarms, interval, monitoringOf } from "../parts/figures.js";
import { searchBox, select } from "../parts/forms.js";
import { bar, card, heading, link, linkButton, switcher, table } from "../parts/layout.js";
import { paged } from "../parts/paged.js";
import { unreadSeries } from "../parts/series.js";
import { empty, later } from "../parts/states.js";
import { OPEN, nameOf, stateBadge } from "../reading/states.js";
import { keep } from "../router.js";
import { mayTrain } from "../session.js";

const VIEWS = new Map([
  ["open", ["To review", OPEN]],
  ["no-answer", ["No answer", ["unknown", "rejected", "failed"]]],
  ["confirmed", ["Confirmed", ["confirmed"]]],
  ["corrected", ["Corrected", ["corrected"]]],
  ["all", ["All", []]],
]);
const PAGE = 50;
const GLANCED = 4;
const REFRESH_MS = 3000;

function finding({ status, unknown, candidates: [first], plausible, problem }) {
  if (problem) return h("span.no-answer", `Not read: ${problem.title.toLowerCase()}`);
  if (status !== "done") return h("span.quiet", "Being read…");
  if (unknown) return h("span.no-answer", "Unlike the cohort");
  const others = plausible.filter((label) => label !== first.label).map(className);
  return [h("span.first", h("strong", className(first.label)), bar(first.probability), h("span.number", probability(first.probability))),
    others.length > 0 && h("p.hint", `Not ruled out: ${others.slice(0, 3).join(", ")}${others.length > 3 ? ", …" : ""}`)];
}

function glance(model) {
  return h("li.card", link(path`/models/${model.name}`, model.name), later(async () => {
    const monitoring = await monitoringOf(model);
    const { validated, accuracy, reviewed } = monitoring;
    const line = (name, given) => h("p.hint", `${name} `, h("strong", figure(given.value)), ` (${interval(given, percent)})`);
    return [line("Validated accuracy", validated), reviewed ? line(`On ${reviewed} confirmed`, accuracy) : h("p.hint", "None confirmed yet"),
      h("div.actions", alarms(monitoring))];
  }));
}

export default async function worklist({ query, signal }) {
  const models = await all("/v1/models", { newest: true });
  const title = heading("Worklist", "Confirm or correct each reading once the finding is known.", models.length > 0 && linkButton("/new", "New reading", "primary"));
  if (!models.length) {
    return [title, unreadSeries(signal), card(null, empty("Start with your confirmed cases", "Overread learns from them, says how good its model is, and then reads new cases.",
      mayTrain() ? linkButton("/cohorts", "Add confirmed cases", "primary") : "A trainer or an admin can add them."))];
  }
  const filters = { view: VIEWS.has(query.view) ? query.view : "open", model: query.model ?? "", search: query.search ?? "" };
  const glances = h("ul.glances", { "aria-label": "Models in use" });
  const drawGlances = () => fill(glances, models.filter((each) => !filters.model || each.name === filters.model).slice(0, GLANCED).map(glance));
  drawGlances();
  const change = (name) => (value) => {
    filters[name] = value;
    keep(filters);
    views.inert = Boolean(filters.search);
    list.restart();
    if (name === "model") drawGlances();
  };
  const views = switcher("Which readings", [...VIEWS].map(([view, [text]]) => [view, text]), filters.view, change("view"));
  views.inert = Boolean(filters.search);
  const asked = () => ({ model: filters.model, search: filters.search, state: filters.search ? [] : VIEWS.get(filters.view)[1] });
  const exported = () => new URLSearchParams(Object.entries(asked()).flatMap(([name, given]) => [given].flat().filter(Boolean).map((each) => [name, each])));
  const fetchPage = (cursor) => get("/v1/readings", { newest: true, limit: PAGE, cursor, ...asked() });
  const list = paged(fetchPage, (readings) => {
    if (!readings.length && filters.search) return empty("Nothing found", "No patient's id, order or file's name starts like that.");
    if (!readings.length) return empty(filters.view === "open" ? "Nothing to review" : "No such readings", "New readings appear here by themselves.");
    return table("Readings", [
      ["Patient or case", (each) => [link(`/readings/${each.id}`, nameOf(each)), each.patient && each.patient !== each.source && h("p.hint", fileName(each.source))]],
      ["First candidate", finding],
      ["Status", (each) => [stateBadge(each), each.state === "corrected" && h("p.hint", `to ${className(each.review.label)}`)]],
      ["Model", (each) => each.model, "quiet"],
      ["Read", (each) => recently(each.created), "quiet end"],
    ], readings);
  });
  poll(signal, REFRESH_MS, list.refresh);
  const model = select([["", "All models"], ...models.map((each) => each.name)], { "aria-label": "Model", value: filters.model, onchange: () => change("model")(model.value) });
  const sheet = h("a.button", { href: "/v1/readings.csv", download: "readings.csv", title: "All pages of this list, for a spreadsheet", onclick: () => (sheet.search = exported()) }, "Export");
  return [title, glances, unreadSeries(signal), card(null, h("div.toolbar", views, h("div.actions", searchBox("Search patient or file", filters.search, change("search")), model, sheet)), list)];
}

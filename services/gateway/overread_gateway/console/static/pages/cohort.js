import { all, call, get, path, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { className, count, fileName, modalityName } from "../format.js";
import { importer } from "../importing/importer.js";
import { classSizes } from "../importing/understood.js";
import { caseGallery, caseTable } from "../parts/cases.js";
import { ask } from "../parts/dialogs.js";
import { action, field, input, searchBox, select } from "../parts/forms.js";
import { card, dotted, heading, link, switcher } from "../parts/layout.js";
import { paged } from "../parts/paged.js";
import { empty, progress, toast } from "../parts/states.js";
import { askToTrain } from "../parts/train.js";
import { keep } from "../router.js";
import { may, mayTrain } from "../session.js";

const SHOWN = { all: {}, rejected: { status: "rejected", excluded: false }, excluded: { excluded: true } };
const PAGE = 48;

export default async function cohortPage({ name, query, signal }) {
  const address = path`/v1/cohorts/${name}`;
  let [cohort, modalities, models] = await Promise.all([get(address), all("/v1/modalities"), all("/v1/models")]);
  const hasPictures = !modalities.find((each) => each.name === cohort.modality)?.takes_rows;
  const filters = { shown: Object.hasOwn(SHOWN, query.shown) ? query.shown : "all", layout: query.layout ?? (hasPictures ? "gallery" : "table"), label: query.label ?? "", search: query.search ?? "" };
  const [summary, tabs, labels, adding] = [h("div.stack"), h("div"), h("span"), h("div")];
  const change = (filter) => (value) => {
    filters[filter] = value;
    keep(filters);
    list.restart();
  };

  function drawCounts() {
    const measuring = progress();
    measuring.show(`Measured ${cohort.cases - cohort.measuring} of ${count(cohort.cases, "case")}`, cohort.cases - cohort.measuring, cohort.cases);
    fill(summary, h("h2", `${count(cohort.cases, "case")} to learn from`), cohort.measuring > 0 && measuring, classSizes(Object.entries(cohort.labels)));
    fill(tabs, switcher("Which cases", [["all", "All"], ["rejected", `Rejected (${cohort.rejected})`], ["excluded", `Excluded (${cohort.excluded})`]], filters.shown, change("shown")));
    fill(labels, select([["", "All labels"], ...Object.keys(cohort.labels)], { "aria-label": "Label", value: filters.label, onchange: ({ target }) => change("label")(target.value) }));
  }

  async function amend(each, body, done) {
    await call("PATCH", `${address}/cases/${each.id}`, { body });
    [cohort] = await Promise.all([get(address), list.reload()]);
    drawCounts();
    toast(`${fileName(each.source)} ${done}. The next training takes this in.`);
    list.focus({ preventScroll: true });
  }

  function relabel(each) {
    const known = h("datalist", { id: "labels" }, Object.keys(cohort.labels).map((label) => h("option", { value: label })));
    const label = input({ list: known.id, required: true, maxlength: 1024 });
    ask(`Relabel ${fileName(each.source)}`, "Relabel", () => amend(each, { label: label.value }, "is relabelled"), field("New label", label, `It is now ${each.label}.`), known);
  }

  const parts = {
    name: (each, ...content) => link(`/cases/${each.id}`, content),
    label: (each) => h("span.label", className(each.label)),
    actions: mayTrain() ? (each) => {
      const verb = each.excluded ? "Include" : "Exclude";
      return h("span.tools", action("Relabel", () => relabel(each), "plain", `Relabel ${fileName(each.source)}`),
        action(verb, () => amend(each, { excluded: !each.excluded }, `is ${verb.toLowerCase()}d`), "plain", `${verb} ${fileName(each.source)}`));
    } : null,
  };
  const list = paged((cursor) => get(`${address}/cases`, { cursor, limit: PAGE, label: filters.label, search: filters.search, ...SHOWN[filters.shown] }),
    (cases) => (cases.length ? (filters.layout === "gallery" ? caseGallery : caseTable)(cases, parts) : empty("No such cases", "Nothing in this cohort fits these filters.")));
  drawCounts();
  poll(signal, 1500, async () => {
    if (!cohort.measuring) return true;
    cohort = await get(address);
    drawCounts();
    return list.refresh();
  });

  const trained = models.filter((each) => each.cohort === cohort.name);
  return [
    heading(cohort.name, dotted(modalityName(cohort.modality), ...trained.map((each) => link(path`/models/${each.name}`, `model ${each.name}`))),
      may("add cases") && action("Add cases", () => fill(adding, importer(signal, cohort)).querySelector("button").focus()),
      mayTrain() && action("Train a model", () => askToTrain(cohort), "primary")),
    h("div.stack", adding, card(null, summary), card(null,
      h("div.toolbar", tabs, h("div.actions", searchBox("Search the cases", filters.search, change("search")), labels,
        hasPictures && switcher("Layout", [["gallery", "Gallery"], ["table", "Table"]], filters.layout, change("layout")))), list)),
  ];
}

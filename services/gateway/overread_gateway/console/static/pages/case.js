import { get, path, poll } from "../api.js";
import { h } from "../dom.js";
import { fileName, modalityName, moment, value } from "../format.js";
import { caseBadge } from "../parts/cases.js";
import { card, dotted, facts, heading } from "../parts/layout.js";
import { note } from "../parts/states.js";
import { redraw } from "../router.js";
import { hasFiles, measurements, viewer } from "../viewers/viewer.js";

const isBusy = ({ status }) => status === "queued" || status === "running";

export default async function casePage({ name, signal }) {
  const address = path`/v1/cases/${name}`;
  const itsCase = await get(address);
  if (isBusy(itsCase)) poll(signal, 700, async () => !isBusy(await get(address)) && redraw());
  const attributes = Object.entries(itsCase.attributes).map(([attribute, given]) => [attribute, value(given)]);
  return [
    heading(h("h1", { "data-title": "Case" }, fileName(itsCase.source), " ", caseBadge(itsCase)),
      dotted(itsCase.patient && `Patient ${itsCase.patient}`, modalityName(itsCase.modality), `added ${moment(itsCase.created)}`),
      h("button", { onclick: () => history.back() }, "Back")),
    itsCase.problem && note("bad", h("strong", `${itsCase.problem.title}. `), itsCase.problem.detail),
    h("div.stack", hasFiles(itsCase) && card(null, viewer({ itsCase, signal })), attributes.length > 0 && card("Attributes", facts(attributes)),
      Object.keys(itsCase.measurements).length > 0 && measurements(itsCase, true)),
  ];
}

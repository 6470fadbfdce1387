import { call, get, path, poll, post } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, count, fileName, modalityName, recently, words } from "../format.js";
import { askToDestroy } from "../parts/dialogs.js";
import { action, field, form, input, submit, tick } from "../parts/forms.js";
import { badge, card, link, table } from "../parts/layout.js";
import { empty, later, note, toast } from "../parts/states.js";

const SHOWN = ["cases", "readings", "artifacts"];

const amounts = ({ counts }) => SHOWN.filter((kind) => counts[kind]).map((kind) => count(counts[kind], kind === "artifacts" ? "file" : kind.slice(0, -1))).join(", ")
  || Object.keys(counts).map(words).join(", ") || "Nothing";
const fate = (verb) => (each) => `${each.model} ${verb} withdrawn${each.retrain ? ", and trained again without them." : each.live ? ", which leaves no live version." : "."}`;

const caseTable = (label, cases, last) => table(label, [
  ["Case", (each) => link(path`/cases/${each.id}`, fileName(each.source))], ["Patient", (each) => each.patient ?? ""],
  ["Kind", (each) => modalityName(each.modality), "quiet"], last,
], cases);

function erasing(onStarted) {
  const [patient, found] = [input({ required: true, maxlength: 1024 }), h("div.stack")];

  function confirm(body) {
    const retrain = tick("Train withdrawn live models again", { checked: true });
    const erase = async () => {
      await post("/v1/erasures", { ...body, retrain: retrain.box.checked });
      patient.value = "";
      fill(found);
      onStarted();
    };
    askToDestroy(`Erase ${body.patient}`, "Erase for good", erase, h("p", "This cannot be undone, and no backup brings it back."), retrain);
  }

  async function show(body) {
    const preview = await post("/v1/erasures/preview", body);
    const some = Object.keys(preview.counts).length > 0;
    const add = (each) => action("Erase too", () => show({ ...body, cases: [...body.cases, each.id] }), "plain", `Erase ${each.source} too`);
    fill(found,
      some ? [h("h3", `This erases ${amounts(preview)}`), caseTable("Cases to erase", preview.cases)] : note("info", "No case has this patient id."),
      preview.models.map((each) => note("warn", fate("will be")(each))),
      preview.similar.length > 0 && [h("h3", "These mention the id or equal a case, and would stay"), caseTable("Similar cases", preview.similar, ["", add, "end"])],
      some && h("div.actions", action("Erase…", () => confirm(body), "primary.danger")));
  }

  return card("Erase a patient", form(() => show({ patient: patient.value.trim(), cases: [] }),
    field("Patient's id", patient, "Exactly as it was given. Nothing is erased before you confirm."), h("div.actions", submit("Find"))), found);
}

function history(signal) {
  let busy = false;
  const list = later(async () => {
    const { items } = await get("/v1/erasures", { newest: true, limit: 20 });
    busy = items.some((each) => each.status !== "done");
    return !items.length ? empty("No erasures", "Each one is listed here, without the patient's id.") : table("Erasures", [
      ["Started", (each) => recently(each.created)], ["Cause", (each) => capital(each.cause), "quiet"],
      ["Removed", (each) => [amounts(each), [...each.models.map(fate("is")), ...each.warnings].map((text) => h("p.hint", text))]],
      ["State", (each) => (each.waiting_for ? [badge("plain", "Erasing"), h("p.hint", `Waiting for ${each.waiting_for}.`)] : badge("good", "Done"))],
    ], items);
  });
  poll(signal, 1500, async () => void (busy && await list.reload()));
  return list;
}

const retention = () => card("Retention", later(async () => {
  const periods = await get("/v1/retention");
  const [readings, cohorts] = [periods.readings_days, periods.cohorts_days].map((days) => input({ type: "number", min: 0, step: "any", value: days ?? "", placeholder: "For ever" }));
  const save = async () => {
    const days = (box) => (box.value === "" ? null : Number(box.value));
    const body = { readings_days: days(readings), cohorts_days: days(cohorts) };
    const set = async () => {
      await call("PUT", "/v1/retention", { body });
      toast("The periods are set.");
    };
    const { cases } = await post("/v1/retention/preview", body);
    return cases ? askToDestroy("Set the periods", "Erase and set", set, h("p", `They erase ${count(cases, "case")} at once. This cannot be undone.`)) : set();
  };
  return form(save, field("Days to keep readings", readings, "For a case in no cohort and no model, from its last reading."),
    field("Days to keep cohorts' cases", cohorts, "From a case's arrival. Models that hold it are trained again."), h("div.actions", submit("Save")));
}));

export function erasurePanel(signal) {
  const list = history(signal);
  return h("div.stack", erasing(list.reload), card("Erasures", list), retention());
}

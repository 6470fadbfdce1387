import { all, path } from "../api.js";
import { h } from "../dom.js";
import { modalityName, recently } from "../format.js";
import { importer } from "../importing/importer.js";
import { badge, card, heading, link, table } from "../parts/layout.js";
import { empty } from "../parts/states.js";
import { mayTrain } from "../session.js";

const SHOWN_CLASSES = 4;

function classes({ labels }) {
  const names = Object.keys(labels);
  return names.slice(0, SHOWN_CLASSES).join(", ") + (names.length > SHOWN_CLASSES ? ` and ${names.length - SHOWN_CLASSES} more` : "");
}

export default async function cohortsPage({ signal }) {
  const cohorts = await all("/v1/cohorts", { newest: true });
  return [
    heading("Cohorts", "The confirmed cases that models learn from."),
    h("div.stack", mayTrain() && importer(signal), card(null, cohorts.length
      ? table("Cohorts", [
        ["Cohort", (each) => [link(path`/cohorts/${each.name}`, each.name), " ", each.rejected > 0 && badge("bad", `${each.rejected} rejected`), each.measuring > 0 && badge("info", "Measuring")]],
        ["Kind", (each) => modalityName(each.modality)],
        ["Cases", (each) => each.cases, "number"],
        ["Classes", classes, "quiet"],
        ["Made", (each) => recently(each.created), "quiet end"],
      ], cohorts)
      : empty("No cohorts yet", mayTrain() ? "What you drop above is shown to you before anything is stored." : "A trainer or an admin can add one."))),
  ];
}

// From dropped files to a cohort: first show how they were understood, then import them.

import { all, path, post } from "../api.js";
import { fill, h } from "../dom.js";
import { stem, topFolder } from "../files/dropped.js";
import { dicomSamples, endsIn } from "../files/folders.js";
import { count } from "../format.js";
import { closer, dialog } from "../parts/dialogs.js";
import { dropzone } from "../parts/dropzone.js";
import { field, form, input, submit } from "../parts/forms.js";
import { card } from "../parts/layout.js";
import { progress } from "../parts/states.js";
import { startTraining } from "../parts/train.js";
import { go } from "../router.js";
import { mayTrain } from "../session.js";
import { folderImport } from "./folder.js";
import { tableImport } from "./table.js";
import { leftOut } from "./understood.js";

/** For a new cohort, or else to add to `cohort`. */
export function importer(signal, cohort) {
  const hint = "A spreadsheet has a row for each case. Pictures and scans come in a folder for each class, or with a table of their paths and labels.";
  const zone = dropzone("Drop a spreadsheet, a folder or an archive of confirmed cases", hint, async (files) => {
    const [modalities, cohorts] = await Promise.all([all("/v1/modalities"), all("/v1/cohorts")]);
    const fitting = await modalitiesFor(files, modalities.filter((each) => !cohort || each.name === cohort.modality));
    if (!fitting.length) throw new Error(`None of these files is of a kind that ${cohort ? "this cohort" : "Overread"} takes.`);
    const source = await (fitting[0].takes_rows ? tableImport : folderImport)(files, fitting, !cohort);
    const name = cohort ? null : input({ value: freeName(files, cohorts), required: true, maxlength: 64, pattern: "[\\p{L}\\p{N}_][\\p{L}\\p{N}_ .\\-]*" });
    fill(place, review(source, name, cohorts)).querySelector("input, select")?.focus();
  });

  function review(source, name, cohorts) {
    const sending = Object.assign(progress(), { hidden: true });
    async function start(pressed) {
      const [named, modality] = [cohort?.name ?? name.value.trim(), source.check(pressed?.value === "train")];
      if (!cohort && cohorts.some((each) => each.name === named)) throw new Error("There is a cohort of this name. Choose another name, or open that one and add the cases there.");
      if (!cohort) await post("/v1/cohorts", { name: named, modality });
      sending.hidden = false;
      const { added, rejected, training } = await source.send(named, signal, sending.show).finally(() => (sending.hidden = true));
      if (!added) throw new Error(`No case could be added. ${rejected[0] ?? ""}`);
      if (rejected.length) await tell(added, rejected);
      if (pressed?.value === "train") await startTraining({ name: named, ...training });
      else go(path`/cohorts/${named}`);
    }
    return card("How it was understood", form(start, source.content(name && field("Name of the cohort", name, "Its model gets this name too.")), sending,
      h("div.actions", !cohort && mayTrain() && submit("Import and train", { value: "train" }),
        cohort ? submit("Add the cases") : h("button", { type: "submit" }, "Import only"),
        h("button.plain", { type: "button", onclick: () => fill(place, zone) }, "Start again"))));
  }
  const place = h("div", zone);
  return place;
}

function tell(added, rejected) {
  const shown = dialog(`Added ${count(added, "case")}`, leftOut(rejected, true), h("div.actions.end", closer("Continue")));
  return new Promise((resolve) => shown.addEventListener("close", resolve));
}

/**
 * Those that take these files. Tables count only if there is nothing else, since labels are a table too.
 * Where a modality's own files are tables, they count for it only in a folder for each class.
 */
async function modalitiesFor(files, modalities) {
  const hasDicom = (await dicomSamples(files)).length > 0;
  const tables = modalities.filter((each) => each.takes_rows).flatMap((each) => each.suffixes);
  const takes = (each, { path }) => endsIn(path, each.suffixes) && (each.takes_rows || !endsIn(path, tables) || path.split("/").length > 2);
  const fitting = modalities.filter((each) => (each.series && hasDicom) || files.some((file) => takes(each, file)));
  const ofFiles = fitting.filter((each) => !each.takes_rows);
  return ofFiles.length ? ofFiles : fitting;
}

function freeName(files, cohorts) {
  const given = (topFolder(files) ?? stem(files[0].path.split("/")[0])).replace(/[^\p{L}\p{N}_ .-]+/gu, " ").replace(/^[ .-]+/, "").slice(0, 58).trim() || "cohort";
  let name = given;
  for (let number = 2; cohorts.some((each) => each.name === name); number++) name = `${given} ${number}`;
  return name;
}

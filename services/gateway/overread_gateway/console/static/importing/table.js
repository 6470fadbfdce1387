// Import spreadsheets. The first one is shown, and the others take its label and id.

import { multipart, path, post } from "../api.js";
import { fill, h } from "../dom.js";
import { endsIn } from "../files/folders.js";
import { count } from "../format.js";
import { field, select } from "../parts/forms.js";
import { badge, dotted, table } from "../parts/layout.js";
import { note } from "../parts/states.js";
import { classSizes, labelChoice, leftOut, previewTable } from "./understood.js";

const KINDS = { number: "Numbers", category: "Categories", id: "An id: not learned from", unused: "Left out" };

export async function tableImport(dropped, [modality], mayChoose) {
  const files = dropped.filter((each) => endsIn(each.path, modality.suffixes));
  const preview = await previewTable(files[0]);
  const label = labelChoice(preview, draw);
  const id = select([...(preview.id_column ? [] : [["", "None"]]), ...preview.columns.map((each) => each.name)], { value: preview.id_column ?? "", onchange: draw });
  const shown = h("div.stack");
  const left = new Set();

  const isVariable = (column) => ["number", "category"].includes(column.kind) && ![label.value, id.value].includes(column.name);
  const useBox = (column) => h("input", {
    type: "checkbox", checked: !left.has(column.name), "aria-label": `Learn from ${column.name}`,
    onchange: ({ target }) => (target.checked ? left.delete(column.name) : left.add(column.name)),
  });
  function draw() {
    const chosen = preview.columns.find((each) => each.name === label.value);
    const kind = (column) => (column === chosen ? badge("info", "The label") : KINDS[column.name === id.value ? "id" : column.kind]);
    fill(shown,
      h("p", dotted(h("strong", files[0].path), count(preview.rows, "row"), count(preview.columns.length, "column"), files.length > 1 && `and ${count(files.length - 1, "more table")}`)),
      chosen && classSizes(Object.entries(chosen.classes)),
      chosen?.missing > 0 && note("warn", `Left out for having no label: ${count(chosen.missing, "row")}.`),
      leftOut(preview.faults),
      h("div.limited", table("Columns", [
        mayChoose && ["Learn from", (column) => isVariable(column) && useBox(column)],
        ["Column", (column) => column.name],
        ["Understood as", (column) => [kind(column), column !== chosen && column.note && h("p.hint", column.note)]],
        ["Missing", (column) => column.missing, "number"],
        ["Examples", (column) => column.examples.join(", "), "quiet"],
      ], preview.columns)));
  }
  draw();

  return {
    content: (name) => [h("div.fields", name, field("Label", label, "The confirmed finding."), field("Patient's id", id, "Their rows are tested together.")), shown],
    check(willTrain) {
      if (left.size && !willTrain) throw new Error("A cohort keeps all columns, and the choice belongs to its model. Import and train, or tick them all.");
      return modality.name;
    },
    async send(cohort, signal, show) {
      show(`Importing ${count(files.length, "table")}…`);
      const done = await post(path`/v1/cohorts/${cohort}/tables`, multipart(files, { label: label.value, id_column: id.value }), { signal });
      const columns = preview.columns.filter((column) => isVariable(column) && !left.has(column.name)).map((column) => column.name);
      const training = { label_column: label.value, left_out: { unlabelled: done.unlabelled, rejected: done.rejected.length }, ...(left.size && { columns }) };
      return { added: done.cases.length, rejected: done.rejected.map((each) => each.problem.detail), training };
    },
  };
}

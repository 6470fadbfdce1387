// Import pictures or scans, labelled by their folders or by a table.

import { multipart, path, post } from "../api.js";
import { h } from "../dom.js";
import { fromInside } from "../files/dropped.js";
import { previewFolder, sendEach } from "../files/folders.js";
import { count, modalityName } from "../format.js";
import { field, select, tick } from "../parts/forms.js";
import { dotted, table } from "../parts/layout.js";
import { later, note } from "../parts/states.js";
import { classSizes, labelChoice, leftOut, previewTable } from "./understood.js";

const SHOWN_CASES = 5;
const TABLES_TRIED = 5;
const [BATCH_FILES, BATCH_BYTES] = [25, 4 * 2 ** 20];

/** The table nearest the top that lists the files, or a BIDS data set's participants. */
async function findLabels(files) {
  const tables = files.filter((each) => /\.(csv|tsv|xlsx?|ods)$/i.test(each.path)).sort((a, b) => a.path.split("/").length - b.path.split("/").length);
  for (const file of tables.slice(0, TABLES_TRIED)) {
    const preview = await previewTable(file).catch(() => null);
    if (preview?.columns.some((column) => column.name.toLowerCase() === "path")) return { ...preview, path: file.path };
    if (preview && file.path === "participants.tsv") return preview;
  }
  return null;
}

/** The commands' key for a case, so that sending it again, from here or from there, adds nothing. */
async function contentKey(files) {
  const blob = new Blob(files.map((each) => each.blob));
  if (!crypto.subtle) return `${files[0].path.slice(-900)}:${blob.size}`; // a page on plain http has no digests
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await blob.arrayBuffer()));
  return [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Small cases share a call and a commit. A large one travels alone. */
function inBatches(cases) {
  const batches = [];
  let [files, bytes] = [Infinity, 0];
  for (const each of cases) {
    const size = each.files.reduce((sum, file) => sum + file.blob.size, 0);
    if (files + each.files.length > BATCH_FILES || bytes + size > BATCH_BYTES) {
      batches.push([]);
      files = bytes = 0;
    }
    batches.at(-1).push(each);
    [files, bytes] = [files + each.files.length, bytes + size];
  }
  return batches;
}

export async function folderImport(dropped, modalities) {
  const files = fromInside(dropped);
  const labels = await findLabels(files);
  const onchange = () => shown.reload();
  const choices = modalities.map((each) => [each.name, modalityName(each.name)]);
  const kind = select(modalities.length > 1 ? [["", "Choose…"], ...choices] : choices, { required: true, onchange });
  const label = labels && labelChoice(labels, onchange);
  const together = tick("A patient's pictures are one case", { onchange });
  let plan;

  const shown = later(async () => {
    const modality = modalities.find((each) => each.name === kind.value);
    const asked = (plan = {});
    together.hidden = !modality?.several;
    if (label && !label.value) return note("info", "Choose the column that holds the labels.");
    const settings = { labels: labels?.path, label: label?.value, together: !together.hidden && together.box.checked };
    const { cases, rejected, unlabelled } = Object.assign(asked, await previewFolder(files, modality ?? modalities[0], settings));
    const sizes = new Map();
    for (const each of cases) sizes.set(each.label, (sizes.get(each.label) ?? 0) + 1);
    return h("div.stack",
      h("p", dotted(h("strong", count(cases.length, "case")), count(sizes.size, "class", "classes"), `labelled by ${labels?.name ?? "their folders' names"}`)),
      classSizes([...sizes]),
      unlabelled > 0 && note("warn", `Left out for having no label: ${count(unlabelled, "file")}. Put each class in a folder, or add a table with the columns path and label.`),
      leftOut(rejected.map((each) => each.problem.detail)),
      cases.length > 0 && table("The first cases", [
        ["The first cases", (each) => each.source], ["Label", (each) => each.label], ["Patient", (each) => each.patient ?? "–"], ["Files", (each) => each.files.length, "number"],
      ], cases.slice(0, SHOWN_CASES)));
  }, "Sorting the files into cases…");

  return {
    content: (name) => [h("div.fields", name, field("What the files show", kind), label && field("Label", label, `A column of ${labels.name}.`)), together, shown],
    check() {
      if (!plan.cases?.length) throw new Error(plan.cases ? "There is no labelled case to import." : "Wait until the files have been sorted.");
      return kind.value;
    },
    async send(cohort, signal, show) {
      const { cases, rejected, unlabelled } = plan;
      const [seen, keys] = [new Map(), new Map()];
      const refused = [];
      let done = 0;
      const onProgress = () => show(`Sent ${done} of ${count(cases.length, "case")}. Stay on this page.`, done, cases.length);
      async function add(batch) {
        const described = [];
        for (const each of batch) {
          if (!keys.has(each)) {
            const key = await contentKey(each.files);
            keys.set(each, `${key}-${seen.set(key, (seen.get(key) ?? 0) + 1).get(key)}`);
          }
          described.push({ ...each, key: keys.get(each), files: each.files.length });
        }
        await post(path`/v1/cohorts/${cohort}/cases/batch`, multipart(batch.flatMap((each) => each.files), { cases: described }), { signal, persistent: true });
        done += batch.length;
      }
      onProgress();
      const batches = inBatches(cases);
      const answers = await sendEach(batches, signal, add, onProgress);
      // A batch is taken whole or not at all, so one that was refused goes again case by case.
      const doubtful = batches.filter((_, place) => answers[place] instanceof Error).flat();
      for (const [place, answer] of (await sendEach(doubtful, signal, (each) => add([each]), onProgress)).entries()) {
        if (answer instanceof Error) refused.push(`${doubtful[place].source}: ${answer.message}`);
      }
      return { added: cases.length - refused.length, rejected: refused, training: { left_out: { unlabelled, rejected: rejected.length + refused.length } } };
    },
  };
}

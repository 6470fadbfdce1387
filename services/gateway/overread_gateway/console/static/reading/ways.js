// The ways to give a model a case. Each takes {model, modality, inputs, signal} and gives its form.

import { all, get, multipart, path, post } from "../api.js";
import { fill, h } from "../dom.js";
import { endsIn, previewFolder, sendEach } from "../files/folders.js";
import { className, count, fileName } from "../format.js";
import { frameOf, openCamera } from "../parts/camera.js";
import { caseGallery, caseTable } from "../parts/cases.js";
import { dropzone } from "../parts/dropzone.js";
import { action, field, form, input, searchBox, select, submit, tick } from "../parts/forms.js";
import { paged } from "../parts/paged.js";
import { empty, later, note, progress, toast } from "../parts/states.js";
import { go } from "../router.js";
import { rowFields } from "./row.js";

const open = (reading) => go(`/readings/${reading.id}`);
const readingsOf = (model) => path`/v1/models/${model.name}/readings`;

function openMany(model, number) {
  toast(`Sent ${count(number, "case")}.`);
  go(path`/?model=${model.name}`);
}

/** The patient's id, and the attributes that the model needs with each case. */
function aboutFields({ attributes }) {
  const [patient, known] = [input({ maxlength: 200 }), rowFields(attributes, true)];
  const element = h("div.fields", field("Patient's id", patient, "Optional, for finding it later."), known.fields);
  return Object.assign(element, { about: () => ({ patient: patient.value.trim() || null, attributes: known.values() }) });
}

export function byForm({ model, inputs }) {
  const [who, row] = [aboutFields(inputs), rowFields(inputs.columns)];
  async function read() {
    const [measurements, about] = [row.values(), who.about()];
    if (Object.values(measurements).every((value) => value === null)) throw new Error("Fill in at least one value.");
    open(await post(readingsOf(model), { measurements, ...about, source: about.patient ?? "Typed in" }));
  }
  return form(read, who, h("hr"), h("p.quiet", "Leave a value empty if it is not known."), h("div.fields", row.fields), h("div.actions", submit("Read")));
}

export function byTable({ model, modality }) {
  return dropzone("Drop a spreadsheet", `Each row is read as a case. It needs the columns that ${model.name} was trained on.`, async (dropped) => {
    const files = dropped.filter((each) => endsIn(each.path, modality.suffixes));
    if (!files.length) throw new Error(`None of these is a table. Give one of: ${modality.suffixes.join(" ")}.`);
    const { items } = await post(`${readingsOf(model)}/batch`, multipart(files));
    if (items.length === 1) open(items[0]);
    else openMany(model, items.length);
  });
}

export function byUpload({ model, modality, inputs, signal }) {
  const [who, chosen, sending] = [aboutFields(inputs), h("div.stack"), Object.assign(progress(), { hidden: true })];
  const together = tick("These are pictures of one case", { checked: true });
  let found = [];
  const zone = dropzone("Drop a file, a folder or an archive", `${model.name} reads ${modality.suffixes.join(" ")}${modality.series ? " and folders of DICOM images" : ""}`, async (files) => {
    // A lone file goes as it is: if it is of the wrong kind, its reading says why.
    found = files.length === 1 ? [{ source: files[0].path, files }] : (await previewFolder(files, modality, { labelled: false })).cases;
    together.box.checked = new Set(found.map((each) => each.source.replace(/[^/]*$/, ""))).size === 1;
    fill(chosen, found.length > 0 && note("info", found.length > 1 && h("strong", `${found.length} files: `), found.slice(0, 8).map((each) => fileName(each.source)).join(", "), found.length > 8 && ", …"),
      modality.several && found.length > 1 && together);
    if (!found.length) throw new Error("None of these files is of a kind that this model reads.");
  });
  async function read() {
    const [about, cases] = [who.about(), together.isConnected && together.box.checked ? [{ ...found[0], files: found.flatMap((each) => each.files) }] : found];
    if (!cases.length) throw new Error("Choose a file first.");
    if (cases.length > 1 && inputs.attributes.length) throw new Error("This model needs facts about each patient. Give it one case at a time.");
    const send = (each) => post(readingsOf(model), multipart(each.files, { ...about, source: each.source, attributes: { ...each.attributes, ...about.attributes } }), { signal });
    const onProgress = (done) => sending.show(`Sent ${done} of ${count(cases.length, "case")}`, done, cases.length);
    sending.hidden = false;
    onProgress(0);
    const answers = await sendEach(cases, signal, send, onProgress).finally(() => (sending.hidden = true));
    found = cases.filter((_, place) => answers[place] instanceof Error);
    if (found.length) throw new Error(`Not sent: ${found.map((each) => each.source).join(", ")}. ${answers.find((each) => each instanceof Error).message}`);
    if (cases.length === 1) open(answers[0]);
    else openMany(model, cases.length);
  }
  return form(read, who, zone, chosen, sending, h("div.actions", submit("Read")));
}

export function byCamera({ model, inputs, signal }) {
  const who = aboutFields(inputs);
  return later(async () => {
    const video = await openCamera(signal).catch((error) => error);
    if (video instanceof Error) return empty("No camera", video.message);
    const read = async () => open(await post(readingsOf(model), multipart([{ path: "photo.jpg", blob: await frameOf(video) }], who.about())));
    return form(read, who, h("div.camera", video), h("div.actions", submit("Take the photo and read")));
  }, "Opening the camera…");
}

export function fromArchive({ model, modality }) {
  return later(async () => {
    const names = (await all("/v1/cohorts")).filter((each) => each.modality === modality.name).map((each) => each.name);
    const cohort = select(names, { "aria-label": "Cohort", value: model.cohort, onchange: () => list.restart() });
    let search = "";
    const parts = {
      name: (each, ...content) => action(content, async () => open(await post(path`/v1/cases/${each.id}/readings`, { model: model.name })), "as-link"),
      label: (each) => h("span.quiet", className(each.label)),
    };
    const list = paged((cursor) => get(path`/v1/cohorts/${cohort.value}/cases`, { cursor, search, limit: 24, status: "done" }),
      (cases) => (cases.length ? (modality.takes_rows ? caseTable : caseGallery)(cases, parts) : empty("No such case", "Try another search, or another cohort.")));
    const onSearch = (text) => {
      search = text;
      list.restart();
    };
    return h("div.stack", h("div.toolbar", h("p.quiet", "Choose a case to read it."), h("div.actions", searchBox("Search the cases", "", onSearch), cohort)), list);
  });
}

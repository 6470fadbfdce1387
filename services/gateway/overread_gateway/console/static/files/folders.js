// Have the gateway say which cases some files form, and send those cases.

import { post } from "../api.js";
import { stillHere } from "../session.js";
import { tarOf } from "./archives.js";

const DICOM_HEADER_BYTES = 2 ** 15;
const AT_ONCE = 4;

export const endsIn = (path, endings) => endings.some((ending) => path.toLowerCase().endsWith(ending));

const base64 = (blob) => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split(",").pop()), onerror: () => reject(reader.error) });
  reader.readAsDataURL(blob);
});

/** A DICOM image in each folder that has one among its first few files. */
export async function dicomSamples(files) {
  const [samples, tried] = [new Map(), new Map()];
  for (const file of files.filter((each) => !/DICOMDIR$/i.test(each.path))) {
    const folder = file.path.replace(/[^/]*$/, "");
    if (samples.has(folder) || tried.set(folder, (tried.get(folder) ?? 0) + 1).get(folder) > 5) continue;
    if ((await file.blob.slice(128, 132).text()) === "DICM") samples.set(folder, file);
  }
  return [...samples.values()];
}

/** Only names are sent, with the table of labels and the headers that tell studies apart. */
export async function previewFolder(files, modality, settings) {
  const tables = files.filter(({ path }) => path === settings.labels || /(^|\/)participants\.tsv$/.test(path));
  const headers = modality.series ? (await dicomSamples(files)).map(({ path, blob }) => ({ path, blob: blob.slice(0, DICOM_HEADER_BYTES) })) : [];
  const contents = Object.fromEntries(await Promise.all([...tables, ...headers].map(async ({ path, blob }) => [path, await base64(blob)])));
  const preview = await post("/v1/previews/folder", { modality: modality.name, paths: files.map((each) => each.path), contents, ...settings });
  const blobs = new Map(files.map(({ path, blob }) => [path, blob]));
  for (const each of preview.cases) {
    each.files = each.files.map((paths) => (paths.length === 1 && !(modality.series && !endsIn(paths[0], [...modality.suffixes, ...modality.companions]))
      ? { path: paths[0], blob: blobs.get(paths[0]) }
      : { path: `${each.source}.tar`, blob: tarOf(paths.map((path) => blobs.get(path))) }));
  }
  return preview;
}

/** Send a few at a time. Gives each one's answer, or its refusal as an Error. A lost connection stops them all. */
export async function sendEach(cases, signal, send, onProgress) {
  const answers = [];
  let [next, done] = [0, 0];
  const stay = (event) => event.preventDefault();
  async function work() {
    while (next < cases.length) {
      signal.throwIfAborted();
      const place = next++;
      answers[place] = await send(cases[place]).catch((error) => {
        if ([409, 413, 422].includes(error.status)) return error;
        next = cases.length;
        throw error;
      });
      stillHere();
      onProgress(++done);
    }
  }
  addEventListener("beforeunload", stay);
  await Promise.all(Array.from({ length: AT_ONCE }, work)).finally(() => removeEventListener("beforeunload", stay));
  return answers;
}

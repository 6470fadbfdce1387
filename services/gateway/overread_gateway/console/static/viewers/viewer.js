// A case's files. A modality with no viewer of its own gets the plain one.

import { all, path } from "../api.js";
import { fill, h } from "../dom.js";
import { fileName, value, words } from "../format.js";
import { select } from "../parts/forms.js";
import { facts } from "../parts/layout.js";
import { later } from "../parts/states.js";
import { brainView } from "./brain.js";
import { cytologyView } from "./cytology.js";
import { photoView, pictureNamed } from "./photo.js";
import { vesselsView } from "./vessels.js";

const OF_UPLOADS = new Map([["cytology", cytologyView], ["vessels", vesselsView]]);
const AS_LAYERS = /^(nuclei(_\d+)?|mask|arteries_veins)\.png$/;
const TITLES = new Map([["crop", "Aligned face"], ["check", "Check of the measuring"], ["overlay", "Check of the measuring"]]);

export const hasFiles = (itsCase) => itsCase.artifacts.length > 0;

/** Each is [its title, how to make it]. */
function viewsOf(shown, modality) {
  const { itsCase } = shown;
  const uploads = itsCase.artifacts.filter((each) => each.kind === "upload" && !modality.series && !modality.companions.some((ending) => each.name.endsWith(ending)));
  const pictures = itsCase.artifacts.filter((each) => each === pictureNamed(itsCase, each.name) && /\.(png|jpg)$/.test(each.name) && !AS_LAYERS.test(each.name));
  const title = (name) => TITLES.get(name) ?? words(name);
  const common = { ...shown, uploads, edits: new Map() };
  return [
    pictureNamed(itsCase, "grey_matter.nii.gz") && ["Three planes", () => brainView(shown)],
    ...uploads.map((file) => [uploads.length > 1 ? fileName(file.name) : "Picture", () => (OF_UPLOADS.get(modality.name) ?? photoView)(file, common)]),
    ...pictures.map((file) => [title(file.name.replace(/\..*/, "")), () => photoView(file, shown)]),
  ].filter(Boolean);
}

function noPicture(error) {
  if (error.status !== 422) throw error;
  return h("p.quiet", "The file cannot be shown as a picture.");
}

/** `shown` is {itsCase, signal}, and on a reading's page also {reading, evidence}. */
export function viewer(shown) {
  return later(async () => {
    const modality = (await all("/v1/modalities")).find((each) => each.name === shown.itsCase.modality);
    const [views, made, place] = [viewsOf(shown, modality), new Map(), h("div")];
    const show = (index) => {
      if (!made.has(index)) made.set(index, later(() => views[index][1]().catch(noPicture), "Loading the picture…"));
      fill(place, made.get(index));
    };
    if (views.length) show(0);
    const choice = select(views.map(([title], index) => [index, title]), { "aria-label": "Picture", onchange: () => show(Number(choice.value)) });
    const files = shown.itsCase.artifacts.map((each) => h("a", { href: path`/v1/artifacts/${each.id}`, download: fileName(each.name) }, fileName(each.name)));
    return h("div.stack.viewer", h("div.toolbar", h("h2", "The case"), views.length > 1 && choice), place, h("details", h("summary", "Files"), h("p.downloads", files)));
  });
}

export function measurements({ measurements: values, missing }, open) {
  const shown = Object.entries(values).map(([name, given]) => [name.replaceAll("_", " "), h("span", { title: given === null && missing[name] }, value(given))]);
  return h("details.card.measurements", { open }, h("summary", `Measurements (${shown.length})`), facts(shown));
}

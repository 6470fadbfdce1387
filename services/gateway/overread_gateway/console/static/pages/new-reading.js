import { all, get, path } from "../api.js";
import { fill, h } from "../dom.js";
import { modalityName } from "../format.js";
import { field, select } from "../parts/forms.js";
import { card, heading, linkButton, switcher } from "../parts/layout.js";
import { empty, later } from "../parts/states.js";
import { byCamera, byForm, byTable, byUpload, fromArchive } from "../reading/ways.js";
import { keep } from "../router.js";

const LAST_MODEL = "overread.model";

export default async function newReading({ query, signal }) {
  const [models, modalities] = await Promise.all([all("/v1/models"), all("/v1/modalities")]);
  const title = heading("New reading");
  if (!models.length) return [title, card(null, empty("There is no model yet", "A model is trained on a cohort of confirmed cases.", linkButton("/cohorts", "Go to the cohorts")))];
  const wanted = models.find((each) => each.name === (query.model ?? localStorage.getItem(LAST_MODEL))) ?? models[0];
  const choice = select(models.map((each) => [each.name, `${each.name} (${modalityName(each.modality)})`]), { value: wanted.name, onchange() {
    localStorage.setItem(LAST_MODEL, choice.value);
    keep({ model: choice.value });
    ways.reload();
  } });

  let leaving = new AbortController(); // of the way that is shown, so that its camera stops
  signal.addEventListener("abort", () => leaving.abort());
  const ways = later(async () => {
    const model = models.find((each) => each.name === choice.value);
    const modality = modalities.find((each) => each.name === model.modality);
    const inputs = await get(path`/v1/models/${model.name}/inputs`, {}, { signal });
    const own = modality.takes_rows ? [[byForm, "Fill in a form"], [byTable, "Upload a table"]] : [[byUpload, "Upload"], modality.suffixes.includes(".jpg") && [byCamera, "Take a photo"]];
    const place = h("div");
    const show = (way) => {
      leaving.abort();
      leaving = new AbortController();
      fill(place, way({ model, modality, inputs, signal: leaving.signal }));
    };
    show(own[0][0]);
    return h("div.stack", switcher("How to give the case", [...own, [fromArchive, "Pick an archived case"]], own[0][0], show), place);
  });
  return [title, card(null, h("div.fields.broad", field("Model", choice)), ways)];
}

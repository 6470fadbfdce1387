import { all, path, post } from "../api.js";
import { h } from "../dom.js";
import { field, form, select, submit } from "../parts/forms.js";
import { card, heading, linkButton } from "../parts/layout.js";
import { empty, note } from "../parts/states.js";
import { go } from "../router.js";
import { remember } from "../session.js";

const STEPS = ["Staff type or scan the patient's id.", "The patient agrees, or declines.", "The camera guides them, and takes the photo by itself.", "The reading goes to the worklist. The patient sees no result."];

export default async function kioskSetup() {
  const models = (await all("/v1/models")).filter((each) => each.modality === "face");
  const title = heading("Kiosk", "Let patients take their own face photo on this device.");
  if (!models.length) return [title, card(null, empty("The kiosk needs a face model", "Train one on a folder of face photos.", linkButton("/cohorts", "Go to the cohorts")))];
  const model = select(models.map((each) => each.name));
  async function start() {
    document.documentElement.requestFullscreen?.().catch(() => {}); // the kiosk works in a window too
    remember(await post("/auth/kiosk"));
    go(path`/kiosk?model=${model.value}`, { replace: true });
  }
  return [title, h("div.columns",
    card("Start it here", form(start, field("Model", model),
      note("info", "This browser then loses your access, so that a patient cannot reach the worklist. To leave the kiosk, sign in again."), h("div.actions", submit("Start the kiosk")))),
    card("For each patient", h("ol.steps", STEPS.map((step) => h("li", step)))))];
}

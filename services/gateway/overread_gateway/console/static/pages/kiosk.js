// What a sign-in with the role `kiosk` sees, whatever the address.

import { path } from "../api.js";
import { fill, h } from "../dom.js";
import { visit } from "../kiosk/visit.js";
import { openCamera } from "../parts/camera.js";
import { action, field, form, input, submit } from "../parts/forms.js";
import { go } from "../router.js";
import { signOut, stillHere } from "../session.js";

const ADVICE = {
  GOOD: "Good. Hold still…", NO_FACE: "Look at the camera", ONE_PERSON_ONLY: "One person only, please", COME_CLOSER: "Come a little closer",
  MOVE_TO_THE_MIDDLE: "Move to the middle", MORE_LIGHT: "Turn towards the light", LOOK_STRAIGHT: "Look straight at the camera", HOLD_STILL: "Hold still",
};
const [THANKS_MS, PATIENCE_MS] = [5000, 90_000];

export default function kiosk({ query: { model }, signal }) {
  const screen = h("div.screen");
  let step = new AbortController();
  const awake = setInterval(stillHere, 61_000);
  signal.addEventListener("abort", () => {
    clearInterval(awake);
    step.abort();
    if (document.fullscreenElement) document.exitFullscreen();
  });

  /** Ends the step before, with its camera and its timer. Left alone for so long, the kiosk forgets the patient. */
  function show(resetMs, ...content) {
    step.abort();
    step = new AbortController();
    const timer = resetMs && setTimeout(askId, resetMs);
    step.signal.addEventListener("abort", () => clearTimeout(timer));
    (fill(screen, content).querySelector("input") ?? screen.querySelector("h1")).focus();
    return step.signal;
  }
  const title = (text) => h("h1", { tabindex: -1, "data-title": "Kiosk" }, text);

  function askId() {
    const patient = input({ required: true, maxlength: 200, pattern: ".*\\S.*", "data-focus": true });
    show(0, title("Next patient"), form(() => askConsent(patient.value.trim()), field("Patient's id", patient, "For staff: type it, or scan it."), submit("Continue")),
      action("Staff: leave the kiosk", signOut, "plain"));
  }

  function askConsent(patient) {
    show(PATIENCE_MS, title("May we take a photo of your face?"),
      h("p", "The camera takes one photo. It is kept in this hospital with your id, and a computer program compares it with other photos, for research. Your clinician sees the result."),
      h("p", "You are free to say no. The camera is off until you agree."), h("p.quiet", "Your id: ", h("strong", patient)),
      h("div.actions", action("I agree", () => photograph(patient), "primary"), action("No, thank you", askId)));
  }

  async function photograph(patient) {
    const [advice, frame] = [h("p.advice", { role: "status" }, "Starting the camera…"), h("div.mirror")];
    const visiting = show(PATIENCE_MS, title("Look at the camera"), frame, advice, action("Stop", askId));
    const onAnswer = (answer) => {
      if (ADVICE[answer.advice] && advice.textContent !== ADVICE[answer.advice]) advice.textContent = ADVICE[answer.advice];
      frame.classList.toggle("good", answer.advice === "GOOD");
    };
    try {
      const video = await openCamera(visiting);
      fill(frame, video, h("span.oval"));
      await visit({ video, patient, model, signal: visiting, onAnswer, onKept: () => (advice.textContent = "The photo is taken. One moment…") });
      show(THANKS_MS, h("span.done", { "aria-hidden": "true" }, "✓"), title("Thank you"), h("p", "That is all. Your clinician has the photo."));
    } catch (error) {
      if (visiting.aborted) return;
      show(PATIENCE_MS, title("Please ask a member of staff"), h("p", "The photo could not be taken."), h("p.quiet", error.message), h("div.actions", action("Start again", askId, "primary")));
    }
  }

  function askModel() {
    const name = input({ required: true, "data-focus": true });
    show(0, title("Set up the kiosk"), form(() => go(path`/kiosk?model=${name.value.trim()}`), field("Name of the face model", name), submit("Start")), action("Sign out", signOut, "plain"));
  }

  (model ? askId : askModel)();
  return h("div.kiosk", screen);
}

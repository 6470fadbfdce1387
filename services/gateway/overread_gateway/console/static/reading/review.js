// Confirm, correct or dismiss a reading. No label is chosen beforehand, so that agreeing takes a decision too.

import { get, path, post } from "../api.js";
import { fill, h } from "../dom.js";
import { moment } from "../format.js";
import { action, field, form, input, select, submit, tick } from "../parts/forms.js";
import { card, link } from "../parts/layout.js";
import { toast } from "../parts/states.js";
import { go } from "../router.js";
import { mayReview, reachesCohort } from "../session.js";
import { OPEN, isAnswer } from "./states.js";

const ANOTHER = "\0another";

export const review = (reading, body) => post(path`/v1/readings/${reading.id}/reviews`, body);

async function openNext() {
  const [next] = (await get("/v1/readings", { state: OPEN.slice(1), newest: true, limit: 1 })).items;
  if (!next) toast("Nothing is left to review.");
  go(next ? `/readings/${next.id}` : "/");
}

export function reviewCard(reading, model, onReviewed) {
  const place = h("div.stack", { tabindex: -1 });

  function showMade({ state, label, note, cohort, by, created }) {
    fill(place,
      h("p.verdict", { confirmed: "Confirmed as ", corrected: isAnswer(reading) ? "Corrected to " : "Found to be ", dismissed: "Dismissed with no finding" }[state], label && h("strong", label)),
      h("p.quiet", `By ${by}, ${moment(created)}.`, cohort && [" Added to ", link(path`/cohorts/${cohort}`, cohort), "."]),
      note && h("blockquote", note),
      mayReview() && h("div.actions", action("Next to review", openNext, "primary"), action("Change", () => showForm().querySelector("select").focus())));
  }

  function showForm() {
    const first = isAnswer(reading) ? reading.candidates[0].label : null;
    const [other, note] = [input({ maxlength: 1024 }), input({ maxlength: 4000, spellcheck: "true", value: reading.review?.note })];
    const otherField = Object.assign(field("Its name", other), { hidden: true });
    const save = submit("Save");
    const onchange = () => {
      otherField.hidden = label.value !== ANOTHER;
      other.required = !otherField.hidden;
      save.textContent = !first || !label.value ? "Save" : label.value === first ? "Confirm" : "Correct";
    };
    const label = select([["", "Choose…"], ...model.classes, [ANOTHER, "Something else…"]], { required: true, onchange });
    const join = tick(`Add the case to the cohort ${model.cohort}`, { checked: Boolean(reading.review?.cohort) });
    const send = async (found) => {
      reading = await review(reading, { label: found, note: note.value, join: found !== null && join.box.checked });
      onReviewed(reading);
      showMade(reading.review);
      place.focus({ preventScroll: true });
    };
    return fill(place, h("p.on-paper", "Not reviewed yet."), form(() => send(label.value === ANOTHER ? other.value : label.value),
      h("div.fields", field("Confirmed finding", label), otherField, field("Note", note)), reading.status === "done" && reachesCohort(model.cohort) && join,
      h("div.actions", save, action("Dismiss", () => send(null), "plain"))));
  }

  if (reading.review) showMade(reading.review);
  else if (mayReview()) showForm();
  else fill(place, h("p.quiet", "Not reviewed yet."));
  return card("Review", place);
}

// What people and keys have in common: a role, and a secret that is shown once.

import { h } from "../dom.js";
import { closer, dialog } from "../parts/dialogs.js";
import { action, field, input, select } from "../parts/forms.js";
import { toast } from "../parts/states.js";

const ROLES = [
  ["clinician", "Clinician: reads and reviews cases"], ["trainer", "Trainer: also manages cohorts and models"],
  ["admin", "Admin: also manages people and keys"], ["integration", "Integration: reads cases for another system"],
  ["kiosk", "Kiosk: sends photos, and sees no finding"],
];

export const roleChoice = (value) => select(ROLES, { value });

export function showOnce(title, label, secret, text) {
  const shown = input({ value: secret, readonly: true, class: "secret", onfocus: () => shown.select() });
  const copy = async () => {
    await navigator.clipboard.writeText(secret);
    toast("Copied.");
  };
  dialog(title, h("div.stack", h("p", text), field(label, shown), h("div.actions.end", navigator.clipboard && action("Copy", copy, "primary"), closer("Done"))));
}

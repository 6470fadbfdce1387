// What people and keys have in common: a role, its reach, and a secret that is shown once.

import { all } from "../api.js";
import { h } from "../dom.js";
import { closer, dialog } from "../parts/dialogs.js";
import { action, field, input, select, tick } from "../parts/forms.js";
import { toast } from "../parts/states.js";

const ROLES = [
  ["clinician", "Clinician: reads and reviews cases"], ["trainer", "Trainer: also manages cohorts and models"],
  ["admin", "Admin: also manages people and keys"], ["integration", "Integration: reads cases for another system"],
  ["kiosk", "Kiosk: sends photos, and sees no finding"],
];
const KINDS = [["models", "Models"], ["cohorts", "Cohorts"]];

const isLimited = (holder) => KINDS.some(([kind]) => holder[kind] != null);

export function reachOf(holder) {
  if (!isLimited(holder)) return "Everything";
  return KINDS.filter(([kind]) => holder[kind]?.length).map(([kind, title]) => `${title}: ${holder[kind].join(", ")}`).join(" · ") || "Nothing";
}

/** Fields for a role and its reach. Their `chosen()` gives {role, models, cohorts}. */
export async function grantFields(holder, hint) {
  const existing = await Promise.all(KINDS.map(([kind]) => all(`/v1/${kind}`)));
  const groups = KINDS.map(([kind, title], index) => {
    const names = [...new Set([...existing[index].map(({ name }) => name), ...(holder[kind] ?? [])])].sort();
    const ticks = names.map((name) => tick(name, { value: name, checked: holder[kind]?.includes(name) }));
    const chosen = () => ticks.filter(({ box }) => box.checked).map(({ box }) => box.value);
    return { kind, chosen, element: h("fieldset.names", h("legend", title), ticks.length ? ticks : h("p.hint", "There are none yet.")) };
  });
  const named = h("div.stack", groups.map(({ element }) => element), h("p.hint", "A model gives its readings. A cohort gives its confirmed cases."));
  const role = select(ROLES, { value: holder.role, onchange: show });
  const limited = tick("Limit to some models and cohorts", { checked: isLimited(holder), onchange: show });
  function show() {
    limited.hidden = role.value === "admin";
    named.hidden = limited.hidden || !limited.box.checked;
  }
  show();
  const chosen = () => ({ role: role.value, ...Object.fromEntries(groups.map((each) => [each.kind, named.hidden ? null : each.chosen()])) });
  return Object.assign([field("Role", role, hint), limited, named], { chosen });
}

export function showOnce(title, label, secret, text) {
  const shown = input({ value: secret, readonly: true, class: "secret", onfocus: () => shown.select() });
  const copy = async () => {
    await navigator.clipboard.writeText(secret);
    toast("Copied.");
  };
  dialog(title, h("div.stack", h("p", text), field(label, shown), h("div.actions.end", navigator.clipboard && action("Copy", copy, "primary"), closer("Done"))));
}

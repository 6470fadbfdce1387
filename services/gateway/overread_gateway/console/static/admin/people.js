import { all, call, post } from "../api.js";
import { h } from "../dom.js";
import { capital, moment } from "../format.js";
import { ask } from "../parts/dialogs.js";
import { action, field, input, tick } from "../parts/forms.js";
import { badge, card, table } from "../parts/layout.js";
import { later } from "../parts/states.js";
import { roleChoice, showOnce } from "./access.js";

const status = (person) => (person.disabled ? badge("plain", "Disabled") : person.has_password ? badge("good", "Active") : badge("info", "Invited"));

export function peoplePanel() {
  async function showLink(inviting) {
    const { person, path, expires } = await inviting;
    list.reload();
    showOnce(`A link for ${person.name}`, "One-time link", location.origin + path, `Give it only to them. They choose their password with it, once, before ${moment(expires)}.`);
  }

  function invite() {
    const [name, username, role] = [input({ required: true }), input({ required: true, autocapitalize: "none" }), roleChoice("clinician")];
    ask("Invite a person", "Invite", () => showLink(post("/v1/people", { name: name.value, username: username.value, role: role.value })),
      field("Name", name), field("Username", username, "With no spaces."), field("Role", role));
  }

  function edit(person) {
    const [name, role, disabled] = [input({ required: true, value: person.name }), roleChoice(person.role), tick("Disabled: cannot sign in", { checked: person.disabled })];
    const save = async () => {
      await call("PATCH", `/v1/people/${person.id}`, { body: { name: name.value, role: role.value, disabled: disabled.box.checked } });
      await list.reload();
    };
    ask(`Edit ${person.username}`, "Save", save, field("Name", name), field("Role", role, "A new role signs them out."), disabled);
  }

  const list = later(async () => table("People", [
    ["Name", (each) => each.name], ["Username", (each) => each.username], ["Role", (each) => capital(each.role)], ["Status", status],
    ["", (each) => h("span.tools", action("Edit", () => edit(each), "plain", `Edit ${each.username}`),
      !each.disabled && action("New link", () => showLink(post(`/v1/people/${each.id}/invitation`)), "plain", `New link for ${each.username}`)), "end"],
  ], await all("/v1/people")));
  return card(null, h("div.toolbar", h("h2", "People"), action("Invite a person", invite, "primary")), list);
}

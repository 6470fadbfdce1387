import { all, call, post } from "../api.js";
import { h } from "../dom.js";
import { capital, moment } from "../format.js";
import { ask } from "../parts/dialogs.js";
import { action, field, input, tick } from "../parts/forms.js";
import { badge, card, table } from "../parts/layout.js";
import { later } from "../parts/states.js";
import { grantFields, reachOf, showOnce } from "./access.js";

const status = (person) => (person.disabled ? badge("plain", "Disabled") : person.single_sign_on ? badge("good", "Single sign-on") : person.has_password ? badge("good", "Active") : badge("info", "Invited"));

export function peoplePanel() {
  async function showLink(inviting) {
    const { person, path, expires } = await inviting;
    list.reload();
    showOnce(`A link for ${person.name}`, "One-time link", location.origin + path, `Give it only to them. They choose their password with it, once, before ${moment(expires)}.`);
  }

  async function invite() {
    const [name, username] = [input({ required: true }), input({ required: true, autocapitalize: "none" })];
    const grant = await grantFields({ role: "clinician" });
    ask("Invite a person", "Invite", () => showLink(post("/v1/people", { name: name.value, username: username.value, ...grant.chosen() })),
      field("Name", name), field("Username", username, "With no spaces."), grant);
  }

  async function edit(person) {
    const [name, disabled] = [input({ required: true, value: person.name }), tick("Disabled: cannot sign in", { checked: person.disabled })];
    const grant = person.single_sign_on ? null : await grantFields(person, "A new role or reach signs them out.");
    const save = async () => {
      await call("PATCH", `/v1/people/${person.id}`, { body: { name: name.value, ...grant?.chosen(), disabled: disabled.box.checked } });
      await list.reload();
    };
    ask(`Edit ${person.username}`, "Save", save,
      grant ? [field("Name", name), grant] : h("p", "The identity provider sets their name, role and reach at each sign-in."), disabled);
  }

  const list = later(async () => table("People", [
    ["Name", (each) => each.name], ["Username", (each) => each.username], ["Role", (each) => capital(each.role)], ["Reaches", reachOf], ["Status", status],
    ["", (each) => h("span.tools", action("Edit", () => edit(each), "plain", `Edit ${each.username}`),
      !each.disabled && !each.single_sign_on && action("New link", () => showLink(post(`/v1/people/${each.id}/invitation`)), "plain", `New link for ${each.username}`)), "end"],
  ], await all("/v1/people")));
  return card(null, h("div.toolbar", h("h2", "People"), action("Invite a person", invite, "primary")), list);
}

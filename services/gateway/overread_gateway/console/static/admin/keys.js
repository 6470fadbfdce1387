import { all, call, post } from "../api.js";
import { h } from "../dom.js";
import { capital, recently } from "../format.js";
import { ask } from "../parts/dialogs.js";
import { action, field, input } from "../parts/forms.js";
import { card, table } from "../parts/layout.js";
import { empty, later } from "../parts/states.js";
import { roleChoice, showOnce } from "./access.js";

const nameOf = (key) => key.name || `Unnamed (…${key.id.slice(-6)})`;

export function keysPanel() {
  function create() {
    const [name, role] = [input({ required: true }), roleChoice("integration")];
    const make = async () => {
      const { key } = await post("/v1/keys", { name: name.value, role: role.value });
      list.reload();
      showOnce(`The key for ${name.value}`, "Key", key, "Copy it now. It cannot be shown again.");
    };
    ask("Make a key", "Make the key", make, field("Name", name, "The program or device that will hold it."), field("Role", role));
  }

  function revoke(key) {
    const end = async () => {
      await call("DELETE", `/v1/keys/${key.id}`);
      await list.reload();
    };
    ask(`Revoke ${nameOf(key)}`, "Revoke", end, h("p", "Whatever uses this key stops working at once."));
  }

  const list = later(async () => {
    const keys = await all("/v1/keys");
    return !keys.length ? empty("No keys", "A key lets another program call the API.") : table("Keys", [
      ["Name", nameOf], ["Role", (each) => capital(each.role)], ["Made", (each) => recently(each.created), "quiet"],
      ["", (each) => action("Revoke", () => revoke(each), "plain", `Revoke ${nameOf(each)}`), "end"],
    ], keys);
  });
  return card(null, h("div.toolbar", h("h2", "API keys"), action("Make a key", create, "primary")), list);
}

import { all, call, post } from "../api.js";
import { h } from "../dom.js";
import { capital, count, moment, recently } from "../format.js";
import { ask, askToDestroy } from "../parts/dialogs.js";
import { action, field, input, select } from "../parts/forms.js";
import { badge, card, table } from "../parts/layout.js";
import { empty, later } from "../parts/states.js";
import { grantFields, reachOf, showOnce } from "./access.js";

const LOCAL_KEY = "commands on this machine";
const DAY_MS = 86_400_000;
const LIVES = [["", "Never"], ["1", "In a day"], ["30", "In 30 days"], ["90", "In 90 days"], ["365", "In a year"]];

const expiry = ({ expires }) => (!expires ? "Never" : new Date(expires) < new Date() ? badge("plain", "Expired") : moment(expires));
const nameOf = (key) => key.name || `Unnamed (…${key.id.slice(-6)})`;

export function keysPanel() {
  async function create() {
    const [name, days, rate] = [input({ required: true }), select(LIVES), input({ type: "number", min: 1, step: 1 })];
    const grant = await grantFields({ role: "integration" });
    const make = async () => {
      const expires = days.value ? new Date(Date.now() + days.value * DAY_MS) : null;
      const { key } = await post("/v1/keys", { name: name.value, ...grant.chosen(), expires, rate: rate.valueAsNumber || null });
      list.reload();
      showOnce(`The key for ${name.value}`, "Key", key, "Copy it now. It cannot be shown again.");
    };
    ask("Make a key", "Make the key", make, field("Name", name, "The program or device that will hold it."), grant,
      field("Expires", days), field("Calls a minute, at most", rate, "Leave it empty for the default limit."));
  }

  function revoke(key) {
    const end = async () => {
      await call("DELETE", `/v1/keys/${key.id}`);
      await list.reload();
    };
    askToDestroy(`Revoke ${nameOf(key)}`, "Revoke", end,
      h("p", key.name === LOCAL_KEY ? "The server's overread commands stop working until the services start again." : "Whatever uses this key stops working at once."));
  }

  const list = later(async () => {
    const keys = await all("/v1/keys");
    return !keys.length ? empty("No keys", "A key lets another program call the API.") : table("Keys", [
      ["Name", (each) => [nameOf(each), each.name === LOCAL_KEY && h("p.hint", "Overread makes this one anew at each start.")]], ["Role", (each) => capital(each.role)],
      ["Reaches", (each) => [reachOf(each), each.rate && ` · ${count(each.rate, "call")} a minute`]], ["Expires", expiry, "quiet"], ["Made", (each) => recently(each.created), "quiet"],
      ["", (each) => action("Revoke", () => revoke(each), "plain", `Revoke ${nameOf(each)}`), "end"],
    ], keys);
  });
  return card(null, h("div.toolbar", h("h2", "API keys"), action("Make a key", create, "primary")), list);
}

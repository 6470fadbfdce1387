import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, count, words } from "../format.js";
import { action, searchBox, select } from "../parts/forms.js";
import { badge, card, table } from "../parts/layout.js";
import { paged } from "../parts/paged.js";
import { empty, note } from "../parts/states.js";

const OUTCOMES = [["", "All outcomes"], ["read", "Read"], ["changed", "Changed"], ["refused", "Refused"], ["failed", "Failed"]];
const TONES = { refused: "bad", failed: "warn", changed: "info" };
const SHOWN_IDS = 2;
const times = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function auditPanel() {
  const asked = { newest: true, names: true, limit: 50 };
  let names = {};
  const called = (id) => names[id] || h("span", { title: id }, `…${id.slice(-6)}`);
  const who = ({ person, key, outcome }) => (person ?? key ? called(person ?? key) : outcome === "refused" ? "A stranger" : "This server");
  const about = (ids) => [ids.slice(0, SHOWN_IDS).map((id, index) => [index > 0 && ", ", called(id)]), ids.length > SHOWN_IDS && ` and ${ids.length - SHOWN_IDS} more`];

  async function fetchPage(cursor) {
    const page = await get("/v1/audit", { ...asked, cursor });
    names = page.names;
    return page;
  }

  const list = paged(fetchPage, (entries) => (!entries.length ? empty("No entries", "A name or an id must be given in full.") : table("Audit trail", [
    ["When", (each) => times.format(new Date(each.time)), "quiet"], ["Who", who],
    ["Outcome", (each) => badge(TONES[each.outcome] ?? "plain", capital(each.outcome))],
    ["Action", (each) => [words(each.action), each.calls > 1 && ` (${count(each.calls, "call")})`]], ["About", (each) => about(each.about)],
  ], entries)));
  const narrow = (name) => (value) => {
    asked[name] = value;
    list.restart();
  };

  const verdict = h("div", { role: "status" });
  async function verify() {
    const { intact, entries, checkpoint, fault } = await get("/v1/audit/verification");
    fill(verdict, intact
      ? note("good", h("span", `The trail is intact, with ${count(entries, "entry", "entries")}. Keep this checkpoint elsewhere: `, h("code.checkpoint", checkpoint)))
      : note("bad", `The trail is not intact. ${fault}`));
  }

  return card(null,
    h("div.toolbar", h("h2", "Audit trail"), h("div.actions", action("Verify", verify), h("a.button", { href: "/v1/audit/export", download: "audit.jsonl" }, "Export all"))),
    verdict,
    h("div.actions", searchBox("Patient's id", "", narrow("patient")), searchBox("Username or key", "", narrow("who")),
      select(OUTCOMES, { "aria-label": "Outcome", onchange: ({ target }) => narrow("outcome")(target.value) })),
    list);
}

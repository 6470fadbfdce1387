import { auditPanel } from "../admin/audit.js";
import { erasurePanel } from "../admin/erasure.js";
import { failuresPanel } from "../admin/failures.js";
import { keysPanel } from "../admin/keys.js";
import { peoplePanel } from "../admin/people.js";
import { systemPanel } from "../admin/system.js";
import { h } from "../dom.js";
import { heading } from "../parts/layout.js";

const PANELS = [["people", "People", peoplePanel], ["keys", "Keys", keysPanel], ["audit", "Audit trail", auditPanel], ["erasure", "Erasure", erasurePanel], ["system", "Queues and workers", systemPanel], ["failures", "Failed jobs", failuresPanel]];

export default async function admin({ name, signal }) {
  const chosen = PANELS.find(([each]) => each === name) ?? PANELS[0];
  const links = PANELS.map((each) => h("a", { href: `#/admin/${each[0]}`, "aria-current": each === chosen && "page" }, each[1]));
  return [heading("Admin", null, h("nav.switcher", { "aria-label": "Admin" }, links)), await chosen[2](signal)];
}

// The bar at the top of each page.

import { fill, h } from "./dom.js";
import { mayAdminister, session, signOut } from "./session.js";

const bar = document.getElementById("bar");

/** With no section, there is no bar. */
export function drawBar(section) {
  bar.hidden = section === null;
  if (bar.hidden) return fill(bar);
  const link = (text, to, ...also) => h("a", { href: `#/${to}`, "aria-current": [to, ...also].includes(section) && "page" }, text);
  fill(bar,
    h("button.skip", { onclick: () => document.getElementById("page").focus() }, "Skip to the page"),
    h("span.brand", "Overread"),
    h("nav", { "aria-label": "Main" },
      link("Worklist", "", "readings"), link("New reading", "new"), link("Cohorts", "cohorts", "cases"),
      link("Models", "models", "training"), link("Kiosk", "kiosk"), mayAdminister() && link("Admin", "admin")),
    h("div.who", link(session.caller.name, "account"), h("button.plain", { onclick: signOut }, "Sign out")));
}

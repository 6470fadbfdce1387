// Choose the page for the address, and show it in its loading, ready or error state.

import { Problem } from "./api.js";
import { drawBar } from "./bar.js";
import { fill, h } from "./dom.js";
import { card, link } from "./parts/layout.js";
import { failure, loading, toast } from "./parts/states.js";
import { here } from "./router.js";
import { session, startSession } from "./session.js";

// A page is a module whose default export takes {name, query, signal} and gives its elements.
const PAGES = {
  "": "worklist", "readings/*": "reading", new: "new-reading", "cases/*": "case",
  cohorts: "cohorts", "cohorts/*": "cohort", models: "models", "models/*": "model", "training/*": "training",
  kiosk: "kiosk-setup", admin: "admin", "admin/*": "admin", account: "account",
};
const SLOW_MS = 150; // a quicker page replaces the last one with no flash of "Loading"

const main = document.getElementById("page");
let leaving = new AbortController();

function pageFor(section, name) {
  if (section === "welcome") return "welcome";
  if (!session.caller) return "sign-in";
  if (session.caller.role === "kiosk") return "kiosk";
  const route = name ? `${section}/*` : section;
  return Object.hasOwn(PAGES, route) ? PAGES[route] : null;
}

async function draw() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const { address, query } = here();
  const [, section = "", name] = address.split("/");
  const page = pageFor(section, name);
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  drawBar(["sign-in", "welcome", "kiosk"].includes(page) ? null : section);
  main.inert = true;
  const slow = setTimeout(() => signal.aborted || fill(main, loading()), SLOW_MS);
  let content;
  try {
    if (!page) throw new Problem({ title: "No such page", detail: "Check the address.", status: 404 });
    content = await (await import(`./pages/${page}.js`)).default({ name: name && decodeURIComponent(name), query, signal });
  } catch (error) {
    const retry = error instanceof Problem ? draw : () => location.reload(); // a browser remembers a module that failed
    content = card(null, failure(error, retry, "h1"), error.status === 404 && h("p.centred", link("/", "Go to the worklist")));
  }
  clearTimeout(slow);
  if (signal.aborted) return;
  main.inert = false;
  document.body.dataset.page = page;
  fill(main, content);
  // A browser's history keeps titles, so a page about a patient gives a neutral one.
  const heading = main.querySelector("h1");
  document.title = `${heading?.dataset.title ?? heading?.textContent ?? ""} · Overread`;
  (main.querySelector("[data-focus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("unhandledrejection", ({ reason }) => reason instanceof Problem && toast(reason.message));
for (const event of ["dragover", "drop"]) addEventListener(event, (missed) => missed.preventDefault());
addEventListener("hashchange", draw);
session.onChange = draw;
await startSession();
draw();

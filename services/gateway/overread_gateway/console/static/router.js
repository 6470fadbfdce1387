// Addresses live in the fragment, so that a search for a patient reaches no proxy's log through them.

import { withQuery } from "./api.js";

export function here() {
  const [address, query] = (location.hash.slice(1) || "/").split(/\?(.*)/s);
  return { address, query: Object.fromEntries(new URLSearchParams(query)) };
}

export const redraw = () => dispatchEvent(new Event("hashchange"));

export function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", `#${address}`);
  redraw();
}

/** Note a page's filters in its address, without drawing it again. */
export const keep = (query) => history.replaceState(null, "", `#${withQuery(here().address, query)}`);

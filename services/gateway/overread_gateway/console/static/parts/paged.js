// A list that the gateway gives a page at a time.

import { h } from "../dom.js";
import { later } from "./states.js";

/** `restart` goes back to the first page. `refresh` draws the page again if it has changed and is not in use. */
export function paged(fetchPage, draw) {
  let cursors = [null];
  let drawn, fetched;
  const turn = async (to) => {
    cursors = to;
    await list.reload();
    list.focus();
  };
  const list = later(async () => {
    const page = fetched ?? (await fetchPage(cursors.at(-1)));
    [drawn, fetched] = [JSON.stringify(page), null];
    const step = (text, to) => h("button", { type: "button", disabled: !to, onclick: () => turn(to) }, text);
    const pager = h("div.pager", step("Previous", cursors.length > 1 && cursors.slice(0, -1)),
      h("span.quiet", `Page ${cursors.length}`), step("Next", page.next_cursor && [...cursors, page.next_cursor]));
    return [draw(page.items), (cursors.length > 1 || page.next_cursor) && pager].filter(Boolean);
  });
  return Object.assign(list, {
    tabIndex: -1,
    restart() {
      cursors = [null];
      return list.reload();
    },
    async refresh() {
      const asked = cursors;
      const page = await fetchPage(asked.at(-1));
      if (asked !== cursors || JSON.stringify(page) === drawn || list.querySelector(":focus")) return;
      fetched = page;
      await list.reload();
    },
  });
}

// DICOM series that have no reading yet, each with the reason. With none, nothing is shown.

import { get, path, poll, post } from "../api.js";
import { h } from "../dom.js";
import { count, recently } from "../format.js";
import { mayReview } from "../session.js";
import { badge, card, dotted, table } from "./layout.js";
import { paged } from "./paged.js";
import { toast } from "./states.js";

const BADGES = { receiving: ["plain", "Arriving"], incomplete: ["warn", "Incomplete"], rejected: ["bad", "Rejected"], unmatched: ["plain", "No rule"] };
const PAGE = 5;
const REFRESH_MS = 3000;

export function unreadSeries(signal) {
  const fetchPage = async (cursor) => {
    const page = await get("/v1/series", { newest: true, limit: PAGE, cursor, state: Object.keys(BADGES) });
    shown.hidden = !cursor && !page.items.length;
    return page;
  };
  const action = (text, to, series) => h("button", { type: "button", "aria-label": `${text}: ${series.description}`, async onclick() {
    const { state } = await post(path`/v1/series/${series.id}/${to}`);
    if (to === "routing") toast(state === "routed" ? "The series is being read." : "The series still cannot be read.");
    list.restart();
  } }, text);
  const list = paged(fetchPage, (found) => table("Series not read", [
    ["Patient and series", (each) => [h("strong", each.patient ?? "No patient id"), h("p.hint", dotted(each.description, each.modality, count(each.instances, "file")))]],
    ["Reason", (each) => each.reason ?? h("span.quiet", "It is read once it is complete.")],
    ["Status", (each) => badge(...BADGES[each.state])],
    ["Arrived", (each) => [recently(each.created), h("p.hint", `from ${each.caller}`)], "quiet end"],
    mayReview() && ["", (each) => each.state !== "receiving" && h("div.actions", action("Try again", "routing", each), action("Dismiss", "dismissal", each)), "end"],
  ], found));
  const shown = Object.assign(card("DICOM series not read", list), { hidden: true });
  poll(signal, REFRESH_MS, list.refresh);
  return shown;
}

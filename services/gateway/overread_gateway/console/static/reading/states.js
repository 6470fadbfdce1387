// Where a reading stands, in the same words everywhere.

import { fileName } from "../format.js";
import { badge } from "../parts/layout.js";

const BADGES = {
  waiting: ["plain", "Being read"], answered: ["info", "To review"], unknown: ["warn", "Unknown"], rejected: ["bad", "Rejected"],
  failed: ["bad", "Failed"], confirmed: ["good", "Confirmed"], corrected: ["changed", "Corrected"], dismissed: ["plain", "Dismissed"],
};

export const OPEN = ["waiting", "answered", "unknown", "rejected", "failed"];
export const stateBadge = ({ state }) => badge(...BADGES[state]);
export const nameOf = ({ patient, source }) => patient ?? (/^\d{1,6}$/.test(source) ? `Row ${source}` : fileName(source));
export const isAnswer = ({ status, unknown }) => status === "done" && !unknown;
export const modelName = ({ model }) => model.replace(/@\d+$/, "");

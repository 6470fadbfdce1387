// Fields made from a model's columns or attributes, with their units and the cohort's ranges.

import { h } from "../dom.js";
import { value } from "../format.js";
import { field, input, select } from "../parts/forms.js";

/** `1,234` could be either of two numbers, so it is neither. */
function parsed(text) {
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text)) return NaN;
  return /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text.replace(",", ".")) : NaN;
}

function numberField({ title, unit, low, high }, required) {
  const range = low == null ? "" : `${value(low)} to ${value(high)}`;
  const hint = h("span", `Cohort: ${range}`);
  const read = () => (control.value.trim() ? parsed(control.value.trim()) : null);
  const control = input({ inputmode: low < 0 ? "text" : "decimal", required, oninput() {
    const number = read();
    const outside = number !== null && (number < low || number > high);
    control.setCustomValidity(number === null || Number.isFinite(number) ? "" : "Give a number with no unit and no thousands separator.");
    control.classList.toggle("doubtful", outside);
    hint.className = outside ? "doubtful" : "";
    hint.textContent = outside ? `Outside the cohort's ${range}. Check the unit.` : `Cohort: ${range}`;
  } });
  return [field([title, unit && h("span.unit", ` (${unit})`)], control, range && hint), read];
}

function categoryField({ title, categories }, required) {
  const control = select([["", required ? "Choose…" : "Not known"], ...categories], { required });
  return [field(title, control), () => control.value || null];
}

/** `values` gives the row, with null for what was left empty. */
export function rowFields(inputs, required = false) {
  const made = inputs.map((each) => [each.name, ...(each.categories ? categoryField : numberField)(each, required)]);
  return { fields: made.map(([, element]) => element), values: () => Object.fromEntries(made.map(([name, , read]) => [name, read()])) };
}

// Numbers, times and names as people read them.

const NONE = "–";
const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, useGrouping: false });
const whole = new Intl.NumberFormat("en");
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

export const percent = (share) => (share == null ? NONE : `${Math.round(100 * share)}%`);
export const figure = (share) => (share == null ? NONE : `${(100 * share).toFixed(1)}%`);
export const decimal = (value) => (value == null ? NONE : value.toFixed(3));
export const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

/** No probability is shown as certain. */
export const probability = (share) => (share >= 0.995 ? ">99%" : share < 0.005 ? "<1%" : percent(share));

export function value(given) {
  if (typeof given !== "number") return given ?? NONE;
  return Math.abs(given) >= 1000 ? String(Math.round(given)) : digits.format(given);
}

export const count = (number, one, many = `${one}s`) => `${whole.format(number)} ${number === 1 ? one : many}`;
export const moment = (time) => moments.format(new Date(time));

export function recently(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? `Today, ${clock.format(date)}` : moment(time);
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => capital(name.replaceAll("_", " "));
/** A bare `3` among percentages would pass for one more number. */
export const className = (label) => (/^[\d.,+-]+$/.test(label) ? `Class ${label}` : label);
export const fileName = (source) => source.split(/[\\/]/).filter(Boolean).pop() ?? source;

const MODALITIES = { table: "Table", face: "Face photos", cytology: "Cytology", brain: "Brain MRI", vessels: "Fundus or angiogram" };
export const modalityName = (name) => (Object.hasOwn(MODALITIES, name) ? MODALITIES[name] : words(name));

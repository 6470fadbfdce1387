// Fields, and forms and buttons that show when they are busy and what went wrong.

import { fill, h, newId } from "../dom.js";
import { note, toast } from "./states.js";

const TYPING_MS = 200;

export function field(label, control, hint) {
  control.id ||= newId();
  const below = hint && h("p.hint", { id: newId() }, hint);
  if (below) control.setAttribute("aria-describedby", below.id);
  return h("div.field", h("label", { for: control.id }, label), control, below);
}

export const input = (properties) => h("input", { type: "text", autocomplete: "off", spellcheck: "false", ...properties });

/** Each choice is a text, or [value, text]. */
export function select(choices, properties = {}) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return h("select", properties, pairs.map(([value, text]) => h("option", { value }, text)));
}

export function tick(label, properties) {
  const box = h("input", { type: "checkbox", ...properties });
  return Object.assign(h("label.tick", box, h("span", label)), { box });
}

export function searchBox(label, value, onSearch) {
  let timer;
  const oninput = ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(() => target.isConnected && onSearch(target.value.trim()), TYPING_MS);
  };
  return input({ type: "search", "aria-label": label, placeholder: label, maxlength: 200, value, oninput });
}

export const submit = (text, properties) => h("button.primary", { type: "submit", ...properties }, text);

async function busily(element, work, onError) {
  if (element.hasAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") onError(error.message);
  } finally {
    element.removeAttribute("aria-busy");
  }
}

/** `work` gets the button that was pressed. */
export function form(work, ...content) {
  const fault = h("div.fault", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    fill(fault);
    busily(element, () => work(event.submitter), (message) => fill(fault, note("bad", message)).scrollIntoView({ block: "nearest" }));
  };
  const element = h("form.stack", { onsubmit }, content, fault);
  return element;
}

export function action(text, work, kind = "", label = null) {
  const button = h(`button.${kind}`, { type: "button", "aria-label": label, onclick: () => busily(button, work, toast) }, text);
  return button;
}

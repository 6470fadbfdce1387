// Modal dialogs. The browser keeps the focus inside, and closes them on Escape.

import { h, newId } from "../dom.js";
import { form, submit } from "./forms.js";

export function dialog(title, ...content) {
  const id = newId();
  const element = h("dialog", { "aria-labelledby": id, onclose: () => element.remove() }, h("h2", { id }, title), content);
  document.body.append(element);
  element.showModal();
  return element;
}

export const closer = (text) => h("button", { type: "button", onclick: ({ target }) => target.closest("dialog").close() }, text);

/** Do `work` if the person agrees. If it fails, the dialog stays and says why. */
export function ask(title, verb, work, ...content) {
  const agree = async () => {
    await work();
    element.close();
  };
  const element = dialog(title, form(agree, content, h("div.actions.end", closer("Cancel"), submit(verb))));
  return element;
}

/** The same, for what cannot be undone. */
export const askToDestroy = (...asked) => ask(...asked).querySelector(".primary").classList.add("danger");

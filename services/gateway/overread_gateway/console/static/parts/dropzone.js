// A place to drop files and folders, or to choose them.

import { fill, h } from "../dom.js";
import { droppedFiles, pickedFiles, unpacked } from "../files/dropped.js";
import { loading, note } from "./states.js";

/** `onFiles` gets {path, blob} for each file, with archives unpacked. What it throws is shown here. */
export function dropzone(title, hint, onFiles) {
  const state = h("div", { "aria-live": "polite" });
  async function take(finding) {
    fill(state, loading("Looking at the files…"));
    try {
      const files = await unpacked(await finding);
      if (!files.length) throw new Error("There is no file in it.");
      await onFiles(files);
      fill(state);
    } catch (error) {
      fill(state, note("bad", error.message));
    }
  }
  function picker(text, kind) {
    const onchange = () => {
      if (chooser.files.length) take(pickedFiles(chooser.files));
      chooser.value = "";
    };
    const chooser = h("input", { type: "file", hidden: true, multiple: true, ...kind, onchange });
    return [h("button", { type: "button", onclick: () => chooser.click() }, text), chooser];
  }
  const hover = (is) => () => zone.classList.toggle("over", is);
  const ondrop = (event) => {
    hover(false)();
    take(droppedFiles(event.dataTransfer));
  };
  const zone = h("div.dropzone", { ondragover: hover(true), ondragleave: hover(false), ondrop },
    h("p.title", title), h("p.quiet", hint), h("div.actions", picker("Choose files"), picker("Choose a folder", { webkitdirectory: true })), state);
  return zone;
}

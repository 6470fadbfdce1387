// What a person dropped or chose, as a list of {path, blob}.

import { isArchive, membersOf } from "./archives.js";

const CLUTTER = /(^|\/)(\.|~\$|__MACOSX|Thumbs\.db$|desktop\.ini$)/;

export const pickedFiles = (files) => [...files].map((blob) => ({ path: blob.webkitRelativePath || blob.name, blob }));

export async function droppedFiles(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? (await Promise.all(entries.map(walk))).flat() : pickedFiles(transfer.files);
}

async function walk(entry) {
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), blob: await new Promise((...ends) => entry.file(...ends)) }];
  const [reader, found] = [entry.createReader(), []];
  for (;;) {
    const some = await new Promise((...ends) => reader.readEntries(...ends));
    if (!some.length) return found.flat(2);
    found.push(await Promise.all(some.map(walk)));
  }
}

/** An archive that was itself dropped becomes a folder of its name, unless it holds just one folder. */
export async function unpacked(files) {
  const open = async (file) => {
    if (file.path.includes("/") || !isArchive(file.path)) return [file];
    const members = (await membersOf(file)).filter((each) => !CLUTTER.test(each.path));
    const folder = topFolder(members) && files.length === 1 ? "" : `${stem(file.path)}/`;
    return members.map((each) => ({ ...each, path: folder + each.path }));
  };
  const opened = (await Promise.all(files.filter((each) => !CLUTTER.test(each.path)).map(open))).flat();
  return opened.sort((a, b) => (a.path < b.path ? -1 : 1));
}

export const stem = (name) => name.replace(/(\.tar|\.nii)?\.[^./]+$/i, "");

/** The one folder that holds all of them, if there is one. */
export function topFolder(files) {
  const top = files[0]?.path.split("/")[0];
  return files.every((each) => each.path.startsWith(`${top}/`)) ? top : undefined;
}

/** Paths from inside the top folder, unless that folder's name is all that names a class. */
export function fromInside(files) {
  const top = topFolder(files);
  const inside = files.map((each) => ({ ...each, path: each.path.slice(top ? top.length + 1 : 0) }));
  return inside.some((each) => each.path.includes("/")) ? inside : files;
}

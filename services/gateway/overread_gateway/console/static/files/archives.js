// Read zip and tar archives, and pack a DICOM study as a tar. The browser inflates, and large blobs stay on disk.

const BLOCK = 512;
const MOST_BYTES = 2 ** 34; // unpacked
const ZIP = { end: 0x06054b50, end64: 0x07064b50, entry: 0x02014b50, tooLarge: 0xffffffff };

export const isArchive = (name) => /\.(zip|tar|tgz|tar\.gz)$/i.test(name);
export const inflated = (blob, format) => new Response(blob.stream().pipeThrough(new DecompressionStream(format))).blob();

const view = async (blob, start, end) => new DataView(await blob.slice(start, end).arrayBuffer());
const text = (data, start, length) => new TextDecoder().decode(new Uint8Array(data.buffer, start, length)).split("\0")[0];

class Unsupported extends Error {}

export async function membersOf({ path, blob }) {
  try {
    const members = /zip$/i.test(path) ? await zipMembers(blob) : await tarMembers(/gz$/i.test(path) ? await inflated(blob, "gzip") : blob);
    return members.map((each) => ({ ...each, path: each.path.replaceAll("\\", "/").replace(/^(\.?\/)+/, "") }));
  } catch (error) {
    const cause = error instanceof Unsupported ? error.message : "the archive is cut off or damaged.";
    throw new Error(`${path}: ${cause} Unpack it yourself, and drop the folder.`);
  }
}

async function zipDirectory(blob) {
  const tail = await view(blob, -66_000);
  let at = tail.byteLength - 22;
  while (tail.getUint32(at, true) !== ZIP.end) at--;
  if (at < 20 || tail.getUint32(at - 20, true) !== ZIP.end64) {
    return view(blob, tail.getUint32(at + 16, true), tail.getUint32(at + 16, true) + tail.getUint32(at + 12, true));
  }
  const place = Number(tail.getBigUint64(at - 12, true));
  const end = await view(blob, place, place + 56);
  const [size, start] = [40, 48].map((offset) => Number(end.getBigUint64(offset, true)));
  return view(blob, start, start + size);
}

/** Its full size, packed size and place. Those that do not fit 32 bits follow in the extra field numbered 1. */
function zipNumbers(directory, entry, extra) {
  const numbers = [24, 20, 42].map((offset) => directory.getUint32(entry + offset, true));
  if (!numbers.includes(ZIP.tooLarge)) return numbers;
  while (directory.getUint16(extra, true) !== 1) extra += 4 + directory.getUint16(extra + 2, true);
  let taken = 0;
  return numbers.map((number) => (number === ZIP.tooLarge ? Number(directory.getBigUint64(extra + 4 + 8 * taken++, true)) : number));
}

async function zipMembers(blob) {
  const [directory, members] = [await zipDirectory(blob), []];
  for (let at = 0, total = 0; at < directory.byteLength && directory.getUint32(at, true) === ZIP.entry; ) {
    const [flags, method, name, extra, comment] = [8, 10, 28, 30, 32].map((offset) => directory.getUint16(at + offset, true));
    const [path, [size, packed, place]] = [text(directory, at + 46, name), zipNumbers(directory, at, at + 46 + name)];
    at += 46 + name + extra + comment;
    if (/[\\/]$/.test(path)) continue;
    if (flags & 1) throw new Unsupported("the archive has a password.");
    if (method !== 0 && method !== 8) throw new Unsupported("the browser does not know the archive's compression.");
    if ((total += size) > MOST_BYTES) throw new Unsupported(`the archive holds more than ${MOST_BYTES / 2 ** 30} GiB.`);
    const header = await view(blob, place, place + 30);
    const start = place + 30 + header.getUint16(26, true) + header.getUint16(28, true);
    const content = blob.slice(start, start + packed);
    members.push({ path, blob: method ? await inflated(content, "deflate-raw") : content });
  }
  return members;
}

async function tarMembers(blob) {
  const members = [];
  for (let at = 0, longName = null; at < blob.size; ) {
    const header = await view(blob, at, at + BLOCK);
    if (!header.getUint8(0)) break;
    const [size, type] = [parseInt(text(header, 124, 12), 8), text(header, 156, 1)];
    const content = blob.slice(at + BLOCK, at + BLOCK + size);
    if (content.size !== size) throw new RangeError();
    const prefix = text(header, 257, 6) === "ustar" ? text(header, 345, 155) : "";
    if (type === "0" || type === "") members.push({ path: longName ?? [prefix, text(header, 0, 100)].filter(Boolean).join("/"), blob: content });
    // GNU and POSIX archives give a long name in a member of its own, before the file.
    longName = type === "L" ? (await content.text()).split("\0")[0] : type === "x" ? (await content.text()).match(/\d+ path=(.*)\n/)?.[1] : null;
    at += BLOCK * (1 + Math.ceil(size / BLOCK));
  }
  return members;
}

/** With numbers for names and no dates, so that the same files always give the same bytes. */
export function tarOf(blobs) {
  const parts = blobs.flatMap((blob, number) => {
    const header = new Uint8Array(BLOCK);
    const write = (at, value) => header.set(new TextEncoder().encode(value), at);
    for (const [at, value] of [[0, `${number}`], [100, "0000644"], [124, blob.size.toString(8).padStart(11, "0")], [148, "        0"], [257, "ustar\x0000"]]) write(at, value);
    write(148, `${header.reduce((sum, byte) => sum + byte, 0).toString(8).padStart(6, "0")}\0`);
    return [header, blob, new Uint8Array((BLOCK - (blob.size % BLOCK)) % BLOCK)];
  });
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}

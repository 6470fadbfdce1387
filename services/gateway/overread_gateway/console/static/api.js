// Calls to the gateway's public API.

export class Problem extends Error {
  constructor({ title, detail, status }) {
    super(detail);
    Object.assign(this, { title, status });
  }
}

/** `csrf` is set by whoever signs in, and `onSignedOut` hears when the gateway no longer knows the cookie. */
export const connection = { csrf: "", onSignedOut() {} };

/** A template tag that escapes each value as one part of a path. */
export const path = (texts, ...values) => String.raw({ raw: texts }, ...values.map(encodeURIComponent));

export function withQuery(address, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return text ? `${address}?${text}` : address;
}

/** A `persistent` form is sent again for as long as the gateway is too busy for it. */
export async function send(method, address, { body, query, wait, signal, persistent } = {}) {
  const headers = { "X-CSRF-Token": connection.csrf, ...(wait != null && { Prefer: `wait=${wait}` }) };
  if (body !== undefined && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(withQuery(address, query), { method, headers, body, signal, cache: "no-store" }).catch((error) => {
    if (signal?.aborted) throw error;
    throw new Problem({ title: "No connection", detail: "Overread does not answer. Check the network, and try again.", status: 0 });
  });
  if (response.ok) return response;
  if (response.status === 429 && persistent) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * (Number(response.headers.get("Retry-After")) || 2)));
    return send(method, address, { body, query, wait, signal, persistent });
  }
  if (response.status === 401 && address.startsWith("/v1")) connection.onSignedOut();
  const unexplained = { title: "Something went wrong", detail: `The server answered ${response.status}.` };
  throw new Problem({ ...unexplained, ...(await response.json().catch(() => null)), status: response.status });
}

export async function call(method, address, options) {
  const response = await send(method, address, options);
  return response.status === 204 ? null : response.json();
}

export const get = (address, query, options) => call("GET", address, { query, ...options });
export const post = (address, body, options) => call("POST", address, { body, ...options });

export async function all(address, query = {}) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(address, { ...query, limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

/** A multipart body. `files` are {path, blob}; a field that is an object goes as JSON. */
export function multipart(files, fields = {}) {
  const form = new FormData();
  for (const file of files) form.append("file", file.blob, file.path);
  for (const [name, value] of Object.entries(fields)) {
    if (value != null) form.append(name, typeof value === "object" ? JSON.stringify(value) : value);
  }
  return form;
}

export const artifact = (each) => send("GET", path`/v1/artifacts/${each.id}`);

/** Do `work` again and again until it gives true or the page is left. A gateway that is restarting is waited for. */
export async function poll(signal, milliseconds, work) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    if (signal.aborted) return;
    try {
      if (!document.hidden && (await work())) return;
    } catch (error) {
      if (signal.aborted || error.status === 401) return;
      if (error.status !== 0 && error.status !== 429 && !(error.status >= 500)) throw error;
    }
  }
}

// Build elements. A string only ever becomes a text node, so what users typed stays text.

const PROPERTIES = new Set(["value", "checked", "selected", "muted"]);

function build(element, properties, children) {
  fill(element, children);
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (PROPERTIES.has(name)) element[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

function maker(create) {
  return (tag, ...rest) => {
    const [name, ...classes] = tag.split(".");
    const element = build(create(name), rest[0]?.constructor === Object ? rest.shift() : null, rest);
    element.classList.add(...classes.filter(Boolean));
    return element;
  };
}

/** h("p.quiet", {title: "…"}, "text", child). The properties may be left out, and so may any child. */
export const h = maker((name) => document.createElement(name));
export const svg = maker((name) => document.createElementNS("http://www.w3.org/2000/svg", name));

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return element;
}

let ids = 0;
export const newId = () => `id${++ids}`;

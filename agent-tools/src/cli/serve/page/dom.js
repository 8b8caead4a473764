// Builds elements. A string only ever becomes a text node, so nothing from a model or a tool is markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...present(children));
  return made;
}

/** @param {Child[]} children */
export function present(children) {
  return children.flatMap((child) => (child ? [child] : []));
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 * @returns {Kind}
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`The page has no ${id}.`);
  return found;
}

/**
 * Makes `nodes` the children, and leaves those in place that are there, so that they keep the focus.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} nodes
 */
export function arrange(parent, nodes) {
  const kept = new Set(/** @type {Element[]} */ (nodes));
  [...parent.children].filter((child) => !kept.has(child)).forEach((child) => child.remove());
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = node.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {string} label
 * @param {() => void} onclick
 */
export function button(label, onclick, className = "") {
  return element("button", { type: "button", className, onclick }, label);
}

/** @param {string} label */
export function badge(label, tone = "") {
  return element("span", { className: `badge ${tone}` }, label);
}

/**
 * Writes out the characters that would hide or reorder what a person is reading.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu, (hidden) => {
    return `\\u{${hidden.codePointAt(0)?.toString(16)}}`;
  });
}

/** @param {unknown} value */
export function code(value) {
  return element("pre", {}, visible(typeof value === "string" ? value : JSON.stringify(value ?? null, null, 2)));
}

/** @param {{mediaType?: string, filename?: string | null, url?: string}} file */
export function attachment({ mediaType = "", filename, url = "" }) {
  const name = filename ?? mediaType;
  if (!url.startsWith("data:")) return element("span", {}, name);
  if (mediaType.startsWith("image/")) return element("img", { src: url, alt: name });
  return element("a", { href: url, download: filename ?? "file" }, name);
}

/** @param {{message?: string, steps?: [number, number] | null}} progress */
export function progressLine({ message, steps }) {
  const bar = steps && element("progress", { max: Math.max(steps[1], 1), value: steps[0] });
  return element("div", { className: "row quiet", role: "status" }, bar, message);
}

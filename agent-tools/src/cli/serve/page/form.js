// Fields made from a JSON Schema. They check nothing, since the server is the judge, and show its refusal.

import { element } from "./dom.js";

/** @typedef {Record<string, any>} Schema */
/** @typedef {{path: string, control: HTMLElement, fault: HTMLElement}} Place */
/** @typedef {{node: HTMLElement, json: () => string | undefined}} Field `json` gives nothing for an empty field. */

/** Deeper objects, and so those of a recursive type, are written as JSON. */
const DEEPEST = 3;
let fieldsMade = 0;

export class Fields {
  /** @param {Schema} schema */
  constructor(schema) {
    this.root = schema;
    /** @type {Place[]} */
    this.places = [];
    const resolved = this.resolve(schema);
    const isPlain = !["oneOf", "anyOf", "allOf"].some((word) => word in resolved) && !resolved.additionalProperties;
    this.field = isPlain ? this.members(resolved, "", 0) : this.value("arguments", { type: "object" }, "", true);
    this.general = element("p", { className: "fault", role: "alert" });
    this.node = element("div", { className: "stack" }, this.field.node, this.general);
  }

  /** The text is put together by hand, so that a number is sent with the digits that were typed. */
  json() {
    return this.field.json() ?? "{}";
  }

  /**
   * Puts each fault of a refusal beside its field. An empty message clears them.
   * @param {string} message
   */
  refuse(message) {
    this.places.forEach(({ fault }) => fault.replaceChildren());
    const [heading = "", ...faults] = message.split(/\n- |: (?=[\w.[\]-]+: )|; (?=[\w.[\]-]+: )/);
    const unplaced = faults.filter((line) => {
      const fitting = this.places.filter(({ path }) => path && line.startsWith(path) && /^[:.[]/.test(line.slice(path.length)));
      const place = fitting.sort((one, other) => other.path.length - one.path.length)[0];
      place?.fault.append(`${line.startsWith(`${place.path}: `) ? line.slice(place.path.length + 2) : line}\n`);
      return !place;
    });
    this.general.textContent = faults.length > 0 ? unplaced.join("\n") : heading;
    this.places.forEach(({ control, fault }) => (control.ariaInvalid = String(fault.hasChildNodes())));
    this.places.find(({ fault }) => fault.hasChildNodes())?.control.focus();
  }

  /**
   * Follows references, and looks through what only makes a value optional.
   * @param {Schema | boolean} schema
   * @returns {Schema}
   */
  resolve(schema, hops = 0) {
    if (typeof schema !== "object" || hops > 8) return {};
    const { $ref, anyOf, ...own } = schema;
    if (typeof $ref === "string") {
      const target = $ref.split("/").slice(1).reduce((within, key) => within?.[key], this.root);
      return { ...this.resolve(target ?? {}, hops + 1), ...own };
    }
    const choices = anyOf?.filter((/** @type {Schema} */ choice) => choice.type !== "null");
    return choices?.length === 1 ? { ...this.resolve(choices[0], hops + 1), ...own } : schema;
  }

  /**
   * @param {Schema} schema
   * @param {string} parent
   * @param {number} depth
   * @returns {Field}
   */
  members(schema, parent, depth) {
    const members = Object.entries(schema.properties ?? {}).map(([name, given]) => {
      const member = this.resolve(given);
      const step = /^[\p{L}\p{N}_-]+$/u.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
      const path = (parent + step).replace(/^\./, "");
      const isRequired = schema.required?.includes(name) ?? false;
      const isGroup = member.properties && !member.oneOf && !member.anyOf && depth < DEEPEST;
      const field = isGroup ? this.group(name, member, path, depth, isRequired) : this.value(name, member, path, isRequired);
      const isText = typeOf(member) === "string" && !choicesOf(member);
      return { name, field, ifEmpty: isRequired && isText ? '""' : undefined };
    });
    const json = () => {
      if (depth > 0 && members.every(({ field }) => field.json() === undefined)) return undefined;
      const given = members.map(({ name, field, ifEmpty }) => [JSON.stringify(name), field.json() ?? ifEmpty]);
      return `{${given.filter(([, value]) => value !== undefined).map((pair) => pair.join(":"))}}`;
    };
    return { node: element("div", { className: "stack" }, ...members.map(({ field }) => field.node)), json };
  }

  /**
   * @param {string} name
   * @param {Schema} schema
   * @param {string} path
   * @param {number} depth
   * @param {boolean} isRequired
   * @returns {Field}
   */
  group(name, schema, path, depth, isRequired) {
    const fault = element("p", { className: "fault" });
    const node = element("fieldset", { className: "stack", tabIndex: -1 }, element("legend", {}, ...caption(name, isRequired)));
    this.places.push({ path, control: node, fault });
    const members = this.members(schema, path, depth + 1);
    node.append(...(schema.description ? [element("p", { className: "quiet" }, schema.description)] : []), members.node, fault);
    return { node, json: () => members.json() ?? (isRequired ? "{}" : undefined) };
  }

  /**
   * @param {string} name
   * @param {Schema} schema
   * @param {string} path
   * @param {boolean} isRequired
   * @returns {Field}
   */
  value(name, schema, path, isRequired) {
    const id = `field-${(fieldsMade += 1)}`;
    const { control, json } = controlFor(schema);
    const hint = element("p", { id: `${id}-hint`, className: "quiet" }, hintFor(schema));
    const fault = element("p", { id: `${id}-fault`, className: "fault" });
    Object.assign(control, { id, name: path, ariaRequired: String(isRequired) });
    control.setAttribute("aria-describedby", `${fault.id} ${hint.id}`);
    this.places.push({ path, control, fault });
    const label = element("label", { htmlFor: id }, ...caption(name, isRequired));
    return { node: element("div", { className: "field" }, label, control, fault, hint), json };
  }
}

/**
 * @param {string} name
 * @param {boolean} isRequired
 */
function caption(name, isRequired) {
  return [element("span", { className: "name" }, name), element("span", { className: "quiet" }, !isRequired && " optional")];
}

/** @param {Schema} schema */
function typeOf(schema) {
  const types = [schema.type].flat().filter((type) => type !== "null");
  return types.length === 1 ? types[0] : undefined;
}

/**
 * @param {Schema} schema
 * @returns {unknown[] | undefined}
 */
function choicesOf(schema) {
  /** @type {Schema[]} */
  const variants = schema.oneOf ?? schema.anyOf ?? [schema];
  const listed = variants.map((variant) => variant.enum ?? ("const" in Object(variant) ? [variant.const] : undefined));
  if (typeOf(schema) === "boolean") return [true, false];
  return listed.every(Boolean) ? listed.flat().filter((choice) => choice !== null) : undefined;
}

/** @param {Schema} schema */
function controlFor(schema) {
  const choices = choicesOf(schema);
  const type = typeOf(schema);
  if (choices) {
    const options = choices.map((choice) => element("option", { value: JSON.stringify(choice) }, String(choice)));
    const control = element("select", {}, element("option", { value: "" }), ...options);
    return { control, json: () => control.value || undefined };
  }
  if (type === "string") {
    const control = element("textarea", { rows: 1, onkeydown: submitOnEnter });
    return { control, json: () => (control.value ? JSON.stringify(control.value) : undefined) };
  }
  const control =
    type === "number" || type === "integer"
      ? element("input", { autocomplete: "off" })
      : element("textarea", { className: "json", spellcheck: false, placeholder: type === "array" ? "[ JSON ]" : "JSON" });
  return { control, json: () => (control.value.trim() ? asJson(control.value) : undefined) };
}

/**
 * Text that is no JSON is sent as a string, so that the refusal names its field.
 * @param {string} text
 */
export function asJson(text) {
  try {
    JSON.parse(text);
    return text;
  } catch {
    return JSON.stringify(text);
  }
}

/** @param {Schema} schema */
function hintFor(schema) {
  const words = { minimum: "at least", maximum: "at most", pattern: "matching", format: "as", default: "by default" };
  const shown = Object.entries(words).filter(([word]) => (schema[word] ?? null) !== null && (word !== "format" || typeOf(schema) === "string"));
  const rules = shown.map(([word, phrase]) => `${phrase} ${JSON.stringify(schema[word])}`);
  const kind = [choicesOf(schema) ? undefined : typeOf(schema), ...rules].filter(Boolean).join(", ");
  return [schema.description, kind && `(${kind})`].filter(Boolean).join(" ");
}

/**
 * Shift and Enter begins a new line.
 * @param {KeyboardEvent} event
 */
export function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !(event.target instanceof HTMLTextAreaElement)) return;
  event.preventDefault();
  event.target.form?.requestSubmit();
}

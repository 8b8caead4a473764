// The list of tools, each with a form that calls it.

import { events, explain, parse, request } from "./api.js";
import { attachment, badge, byId, code, element, progressLine } from "./dom.js";
import { Fields } from "./form.js";
import { requestCard } from "./request.js";

/** @typedef {{name: string, title: string | null, description: string, effects: string[], schema: object}} Tool */

/** @type {Record<string, string>} */
const TONES = { "read-only": "good", writes: "warn", publishes: "warn", destructive: "bad" };

export async function showTools() {
  const list = byId("tool-list", HTMLElement);
  const filter = byId("filter", HTMLInputElement);
  try {
    /** @type {{model: string | null, tools: Tool[]}} */
    const { model, tools } = parse(await (await request("GET", "tools")).text());
    Object.assign(byId("model", HTMLElement), { textContent: model, hidden: !model });
    const cards = tools.map((tool) => ({ card: toolCard(tool), words: `${tool.name} ${tool.description}`.toLowerCase() }));
    cards.forEach(({ card }) => list.append(card));
    filter.oninput = () => cards.forEach(({ card, words }) => (card.hidden = !words.includes(filter.value.toLowerCase())));
    if (tools.length === 0) list.append(element("p", { className: "quiet" }, "There are no tools."));
  } catch (error) {
    list.append(element("p", { className: "fault", role: "alert" }, explain(error)));
  }
}

/** @param {Tool} tool */
function toolCard(tool) {
  const effects = tool.effects.map((effect) => badge(effect, TONES[effect]));
  const heading = element("div", { className: "row" }, element("span", { className: "name" }, tool.name), tool.title, ...effects);
  const card = element("details", { className: "tool card" }, element("summary", {}, heading, element("p", {}, tool.description)));
  // A catalog can have thousands of tools.
  card.addEventListener("toggle", () => card.append(callForm(tool)), { once: true });
  return card;
}

/** @param {Tool} tool */
function callForm(tool) {
  const fields = new Fields(tool.schema);
  const submit = element("button", { className: "primary" }, "Call");
  const outcome = element("div", { className: "stack", ariaLive: "polite" });
  let isCalling = false;
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (isCalling) return;
    isCalling = true;
    fields.refuse("");
    outcome.replaceChildren(progressLine({ message: "Calling…" }));
    try {
      const response = await request("POST", `tools/${encodeURIComponent(tool.name)}`, { body: fields.json() });
      for await (const event of events(response)) show(event, fields, outcome, submit);
    } catch (error) {
      outcome.replaceChildren(element("p", { className: "fault" }, explain(error)));
    }
    isCalling = false;
  };
  const form = element("form", { className: "stack", ariaLabel: `Call ${tool.name}`, onsubmit }, fields.node, element("div", {}, submit));
  return element("div", { className: "stack" }, form, outcome);
}

/**
 * @param {any} event
 * @param {Fields} fields
 * @param {HTMLElement} outcome
 * @param {HTMLElement} submit
 */
function show(event, fields, outcome, submit) {
  if (event.type === "progress") {
    outcome.querySelector("[role=status]")?.remove();
    outcome.prepend(progressLine(event));
  } else if (event.type === "request") {
    const card = requestCard({ ...event, input: parse(event.arguments) }, async (verdict) => {
      await request("POST", `decisions/${event.id}`, { body: JSON.stringify(verdict) });
      card.remove();
      submit.focus();
    });
    outcome.querySelector("[role=status]")?.remove();
    outcome.append(card);
  } else if (event.type === "result") {
    outcome.replaceChildren(code(event.isJson ? parse(event.text) : event.text || "Done."), ...event.files.map(attachment));
  } else if (event.kind === "invalid_input") {
    outcome.replaceChildren();
    fields.refuse(event.message);
  } else {
    outcome.replaceChildren(element("p", { className: "fault" }, `${event.kind}: ${event.message}`));
  }
}

// Shows a message. What has not changed keeps its element, and so what was typed or opened in it.

import { arrange, attachment, badge, button, code, element, present, progressLine } from "./dom.js";
import { submitOnEnter } from "./form.js";
import { requestCard } from "./request.js";

/** @import { Message, Metadata, Part } from "./stream.js" */
/** @import { Request, Verdict } from "./request.js" */

/**
 * @typedef {object} Actions
 * @property {(message: Message, request: Request, verdict: Verdict) => Promise<void>} decide
 * @property {(message: Message, text: string) => void} edit
 * @property {(message: Message) => void} regenerate
 */

/** @type {Record<string, [string, string]>} */
const STATES = {
  "approval-requested": ["waits for you", "warn"],
  "output-available": ["done", "good"],
  "output-error": ["failed", "bad"],
  "output-denied": ["denied", "bad"],
};

/** @type {Record<string, string>} */
const STOPS = { finished: "", suspended: "", unfinished: "", cancelled: "Stopped", failed: "Failed", hook: "Stopped by a hook" };

/** @type {WeakMap<object, {version: unknown, node: HTMLElement}>} */
const made = new WeakMap();

/**
 * @param {object} owner
 * @param {unknown} version
 * @param {(old: HTMLElement | undefined) => HTMLElement} make
 */
function remembered(owner, version, make) {
  const known = made.get(owner);
  const node = known && known.version === version ? known.node : make(known?.node);
  made.set(owner, { version, node });
  return node;
}

/**
 * @param {Message} message
 * @param {boolean} isWorking Whether this message is being written.
 * @param {Actions} actions
 */
export function messageNode(message, isWorking, actions) {
  if (message.role === "user") return remembered(message, "", () => promptNode(message, actions));
  const node = remembered(message, "", () => element("article", { className: "message stack", ariaLabel: "Answer" }));
  const requests = message.metadata?.requests ?? [];
  const parts = message.parts.filter((part) => part.type !== "step-start").map((part) => {
    const request = requests.find((request) => request.toolCallId === part.toolCallId);
    if (request && (part.state === "approval-requested" || part.state === "input-available")) {
      return remembered(part, request.id, () => requestCard(request, (verdict) => actions.decide(message, request, verdict)));
    }
    return partNode(part, isWorking);
  });
  const footer = () => element("div", { className: "row quiet" }, summary(message.metadata), button("Regenerate", () => actions.regenerate(message), "plain"));
  arrange(node, isWorking ? parts : [...parts, remembered(message.parts, message.metadata, footer)]);
  return node;
}

/**
 * @param {Message} message
 * @param {Actions} actions
 */
function promptNode(message, actions) {
  const text = message.parts.flatMap((part) => part.text ?? []).join("\n\n");
  const files = message.parts.filter((part) => part.type === "file").map(attachment);
  const node = element("article", { className: "message stack user", ariaLabel: "Your message" });
  const edit = button("Edit", () => showEditor(), "plain");
  const show = () => node.replaceChildren(...present([...files, text && element("p", {}, text), edit]));
  const showEditor = () => {
    const editor = element("textarea", { value: text, ariaLabel: "Your message", onkeydown: submitOnEnter });
    const cancel = button("Cancel", () => {
      show();
      edit.focus();
    });
    /** @param {Event} event */
    const onsubmit = (event) => {
      event.preventDefault();
      actions.edit(message, editor.value);
    };
    const buttons = element("div", { className: "row" }, element("button", { className: "primary" }, "Send again"), cancel);
    node.replaceChildren(element("form", { className: "stack", onsubmit }, element("div", { className: "field" }, editor), buttons));
    editor.focus();
  };
  show();
  return node;
}

/**
 * @param {Part} part
 * @param {boolean} isWorking
 */
function partNode(part, isWorking) {
  if (part.type === "text") return remembered(part, part.text, (old) => Object.assign(old ?? element("p"), { textContent: part.text }));
  if (part.type === "file") return remembered(part, "", () => element("div", {}, attachment(part)));
  if (part.type.startsWith("source-")) return remembered(part, "", () => source(part));
  const version = JSON.stringify([part.text?.length, part.state, part.progress, part.input === undefined, isWorking]);
  return remembered(part, version, (old) => {
    const card = part.type === "reasoning" ? reasoningCard(part) : callCard(part, isWorking);
    card.open ||= old instanceof HTMLDetailsElement && old.open;
    return card;
  });
}

/** @param {Part} part */
function reasoningCard(part) {
  return element("details", { className: "quiet" }, element("summary", {}, "Reasoning"), element("p", {}, part.text));
}

/**
 * @param {Part} part
 * @param {boolean} isWorking
 */
function callCard(part, isWorking) {
  const state = STATES[part.state ?? ""];
  const [label, tone] = state ?? [isWorking ? "running" : "not finished", ""];
  const result = part.errorText ?? part.approval?.reason ?? "";
  const outcome = part.state === "output-available" ? part.output : part.state === "output-denied" || part.errorText ? result : "";
  const line = typeof outcome === "string" ? outcome : (JSON.stringify(outcome) ?? "");
  const heading = element("div", { className: "row" }, element("span", { className: "name" }, part.type.slice("tool-".length)), badge(label, tone));
  const glimpse = line && element("p", { className: "quiet" }, line.length > 160 ? `${line.slice(0, 160)}…` : line);
  /** @type {(title: string, value: unknown) => HTMLElement} */
  const section = (title, value) => element("div", { className: "field" }, element("span", { className: "quiet" }, title), code(value));
  return element(
    "details",
    { className: "call card" },
    element("summary", {}, heading, glimpse, !state && isWorking && part.progress && progressLine(part.progress)),
    element("div", { className: "stack" }, section("Arguments", part.input), line && section("Result", outcome)),
  );
}

/** @param {Part} part */
function source({ url = "", title }) {
  const link = /^https?:\/\//.test(url) && element("a", { href: url, target: "_blank", rel: "noreferrer" }, url);
  return element("p", { className: "quiet" }, `Source: ${title ?? ""} `, link);
}

/** @param {Metadata | undefined} metadata */
function summary(metadata) {
  if (!metadata) return "";
  const { stop, usage } = metadata;
  const tokens = usage && `${usage.inputTokens.toLocaleString()} tokens in, ${usage.outputTokens.toLocaleString()} out`;
  const dollars = { style: /** @type {const} */ ("currency"), currency: "USD", maximumSignificantDigits: 3 };
  const cost = usage && (usage.cost === "unknown" ? "cost unknown" : usage.cost.toLocaleString("en-US", dollars));
  return [STOPS[stop] ?? `Stopped at a limit: ${stop}`, tokens, cost].filter(Boolean).join(" · ");
}

// What a call that waits asks of a person.

import { explain } from "./api.js";
import { button, code, element, visible } from "./dom.js";
import { Fields, submitOnEnter } from "./form.js";

/**
 * @typedef {object} Request
 * @property {string} id
 * @property {"approval" | "question" | "form" | "tool"} kind
 * @property {string} toolName
 * @property {string} [toolCallId]
 * @property {any} input
 * @property {string | null} [reason]
 * @property {string | null} [preview]
 * @property {{message: string, schema: Record<string, any>} | null} [form]
 * @property {string} [expiresAt]
 */

/** @typedef {{approved: boolean, reason?: string}} Verdict `reason` is the answer, or why it is denied. */

/**
 * @param {Request} request
 * @param {(verdict: Verdict) => Promise<void>} decide Fails if the server refuses the verdict.
 */
export function requestCard(request, decide) {
  const { kind, toolName, input, reason, preview, form, expiresAt } = request;
  const title = {
    approval: `Allow ${toolName}?`,
    question: String(input?.question),
    form: form?.message ?? "",
    tool: `${toolName} runs in the client. What is its result?`,
  }[kind];
  const fields = new Fields(form?.schema ?? {});
  const isWritten = kind === "question" || kind === "tool";
  const written = isWritten && element("textarea", { rows: 1, ariaLabel: "Your answer", onkeydown: submitOnEnter });
  const why = element("input", { placeholder: "Why not? (optional)", ariaLabel: "Why you deny it" });
  /** @param {Verdict} verdict */
  const send = (verdict) => decide(verdict).catch((error) => fields.refuse(explain(error)));
  const deny = () => send({ approved: false, reason: why.value });
  // Enter in a form presses its first button, which would approve.
  why.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    deny();
  };
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    send({ approved: true, reason: written ? written.value : fields.places.length > 0 ? fields.json() : undefined });
  };
  const approve = element("button", { className: "primary" }, kind === "approval" ? "Approve" : "Answer");
  return element(
    "form",
    { className: "request stack", ariaLabel: title, onsubmit },
    element("strong", {}, visible(title)),
    reason && element("p", {}, visible(reason)),
    (kind === "approval" || kind === "tool") && code(input),
    preview && previewOf(preview),
    written && element("div", { className: "field" }, written),
    fields.node,
    element("div", { className: "row" }, approve, button("Deny", deny), why),
    expiresAt && element("p", { className: "quiet" }, `This is denied at ${new Date(expiresAt).toLocaleString()}.`),
  );
}

/** @param {string} preview */
function previewOf(preview) {
  const isDiff = /^@@ /m.test(preview);
  const lines = visible(preview).split(/^/m).map((line) => {
    const change = line.startsWith("+") ? "diff-added" : line.startsWith("-") ? "diff-removed" : "";
    return element("span", { className: isDiff ? change : "" }, line);
  });
  return element("div", { className: "field" }, element("span", { className: "quiet" }, "Preview"), element("pre", {}, ...lines));
}

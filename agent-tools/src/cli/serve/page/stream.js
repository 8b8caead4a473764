// Builds the assistant's message from the chunks of the AI SDK's stream.

/**
 * @typedef {object} Part
 * @property {string} type
 * @property {string} [text]
 * @property {string} [toolCallId]
 * @property {string} [state]
 * @property {unknown} [input]
 * @property {unknown} [output]
 * @property {string} [errorText]
 * @property {{id: string, approved?: boolean, reason?: string}} [approval]
 * @property {{message?: string, steps?: [number, number]}} [progress]
 * @property {string} [url]
 * @property {string} [title]
 * @property {string} [mediaType]
 * @property {string} [filename]
 */

/**
 * @typedef {object} Metadata
 * @property {string} stop
 * @property {import("./request.js").Request[]} requests
 * @property {{inputTokens: number, outputTokens: number, cost: number | "unknown"}} [usage]
 */

/** @typedef {{id: string, role: string, parts: Part[], metadata?: Metadata}} Message */

import { parse } from "./api.js";

/**
 * Says whether the chunk is the turn's last. An `error` is thrown.
 * @param {Message} message
 * @param {any} chunk
 */
export function apply(message, chunk) {
  const { type, toolCallId } = chunk;
  /** @param {Partial<Part>} change */
  const changeCall = (change, id = toolCallId) => {
    const known = message.parts.findLast((part) => part.toolCallId === id);
    if (known) Object.assign(known, change);
    else if (chunk.toolName) message.parts.push({ type: `tool-${chunk.toolName}`, toolCallId, ...change });
  };
  switch (type) {
    case "text-start":
    case "reasoning-start":
      message.parts.push({ type: type.replace("-start", ""), text: "" });
      break;
    case "text-delta":
    case "reasoning-delta":
      message.parts.slice(-1).forEach((part) => (part.text += chunk.delta));
      break;
    case "file":
    case "source-url":
    case "source-document":
      message.parts.push(chunk);
      break;
    case "tool-input-start":
      changeCall({ state: "input-streaming" });
      break;
    case "tool-input-delta":
      changeCall({ input: parse(chunk.inputTextDelta) });
      break;
    case "tool-input-available":
      changeCall({ state: "input-available", input: chunk.input });
      break;
    case "tool-approval-request":
      changeCall({ state: "approval-requested", approval: { id: chunk.approvalId } });
      break;
    case "tool-output-available":
    case "tool-output-error":
    case "tool-output-denied":
      changeCall({ state: type.replace("tool-", ""), output: chunk.output, errorText: chunk.errorText });
      break;
    case "data-progress":
      changeCall({ progress: chunk.data }, chunk.data.toolCallId);
      break;
    case "error":
      throw new Error(chunk.errorText);
  }
  message.metadata = chunk.messageMetadata ?? message.metadata;
  return type === "finish" || type === "abort";
}

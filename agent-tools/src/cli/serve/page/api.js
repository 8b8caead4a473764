// Requests to the server.

import { byId } from "./dom.js";

/** @type {Promise<void> | undefined} */
let signingIn;

/** Several requests can be refused at once, and share one question. */
function signIn() {
  const dialog = byId("sign-in", HTMLDialogElement);
  signingIn ??= new Promise((resolve) => {
    dialog.onclose = () => {
      sessionStorage.setItem("token", byId("token", HTMLInputElement).value.trim());
      signingIn = undefined;
      resolve();
    };
    dialog.showModal();
  });
  return signingIn;
}

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message || `The server answered with status ${status}.`);
    this.status = status;
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {{body?: string, signal?: AbortSignal}} options `body` is JSON.
 * @returns {Promise<Response>}
 */
export async function request(method, path, options = {}) {
  const token = sessionStorage.getItem("token") ?? "";
  const headers = new Headers({ "content-type": "application/json" });
  if (/^[ -~]+$/.test(token)) headers.set("authorization", `Bearer ${token}`);
  const response = await fetch(`api/${path}`, { method, headers, ...options });
  if (response.status === 401) return signIn().then(() => request(method, path, options));
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

/**
 * Keeps every digit of an integer that is too large for a double, where the browser can.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  const raw = Reflect.get(JSON, "rawJSON");
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const exact = (_, value, context) => {
    return raw && context && Number.isInteger(value) && !Number.isSafeInteger(value) ? raw(context.source) : value;
  };
  return JSON.parse(text, exact);
}

/**
 * The data of each server-sent event. The server writes one line for each.
 * @param {Response} response
 * @returns {AsyncGenerator<any>}
 */
export async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read = await reader?.read(); read?.value !== undefined; read = await reader?.read()) {
    const lines = read.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines.filter((line) => line.startsWith("data: {"))) yield parse(line.slice(6));
  }
}

/** @param {unknown} error */
export function explain(error) {
  if (error instanceof TypeError) return "The server cannot be reached.";
  return error instanceof Error ? error.message : String(error);
}

export function newId() {
  return [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

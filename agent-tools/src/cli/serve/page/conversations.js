// The list from which a conversation is picked.

import { parse, request } from "./api.js";
import { byId, element } from "./dom.js";

/** @import { Message } from "./stream.js" */

/** The others are shown by their time alone, since a title takes reading a whole conversation. */
const MOST_TITLED = 20;

/** @type {Map<string, string>} */
const titles = new Map();

/** @param {string} id */
export function pathOf(id) {
  return `chat/${encodeURIComponent(id)}`;
}

/**
 * @param {string} id
 * @returns {Promise<Message[]>}
 */
export async function readConversation(id) {
  const messages = parse(await (await request("GET", pathOf(id))).text());
  noteTitle(id, messages);
  return messages;
}

/**
 * @param {string} id
 * @param {Message[]} messages
 */
export function noteTitle(id, messages) {
  titles.set(id, messages[0]?.parts.find((part) => part.text)?.text?.slice(0, 60) ?? "");
}

/** @param {() => string} current Gives the id of the conversation that is open. */
export async function listConversations(current) {
  const picker = byId("conversations", HTMLSelectElement);
  /** @type {{id: string, updatedAt: string}[]} */
  const listed = await (await request("GET", "chat")).json();
  const untitled = listed.slice(0, MOST_TITLED).filter(({ id }) => !titles.has(id));
  await Promise.allSettled(untitled.map(({ id }) => readConversation(id)));
  const options = listed.map(({ id, updatedAt }) => {
    const time = new Date(updatedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    return element("option", { value: id }, [titles.get(id), time].filter(Boolean).join(" · "));
  });
  const isListed = listed.some(({ id }) => id === current());
  picker.replaceChildren(...(isListed ? [] : [element("option", { value: current() }, "New conversation")]), ...options);
  picker.value = current();
}

// One open conversation: sends its turns, and keeps the page in step with their streams.

import { Refusal, events, explain, newId, request } from "./api.js";
import { noteTitle, pathOf, readConversation } from "./conversations.js";
import { arrange, button, byId, element } from "./dom.js";
import { messageNode } from "./message.js";
import { apply } from "./stream.js";

/** @import { Message, Part } from "./stream.js" */
/** @import { Request, Verdict } from "./request.js" */

export class Chat {
  /**
   * @param {string} id
   * @param {() => void} onSaved Called when a turn has begun.
   */
  constructor(id, onSaved) {
    this.id = id;
    this.onSaved = onSaved;
    /** @type {Message[]} */
    this.messages = [];
    this.isWorking = false;
    this.isDrawDue = false;
    /** Leaving a conversation only stops reading it. */
    this.leaving = new AbortController();
    this.report();
    this.draw();
  }

  async load() {
    await this.attempt(() => this.load(), async () => {
      this.messages = await readConversation(this.id).catch((error) => {
        if (error instanceof Refusal && error.status === 404) return [];
        throw error;
      });
      this.draw();
      await this.read(await request("GET", `${pathOf(this.id)}/stream`, { signal: this.leaving.signal }));
    });
  }

  /** @param {Part[]} parts */
  send(parts) {
    // A new message cancels the calls that wait.
    this.messages.forEach((message) => message.metadata && (message.metadata = { ...message.metadata, requests: [] }));
    return this.ask(this.messages.length, { id: newId(), role: "user", parts }, {});
  }

  /**
   * @param {Message} message
   * @param {string} text
   */
  edit(message, text) {
    const parts = [...message.parts.filter((part) => part.type === "file"), { type: "text", text }];
    return this.ask(this.messages.indexOf(message), { ...message, parts }, { messageId: message.id });
  }

  /** @param {Message} answer */
  regenerate(answer) {
    const position = this.messages.indexOf(answer) - 1;
    const prompt = this.messages[position];
    return prompt && this.ask(position, prompt, { trigger: "regenerate-message" });
  }

  /**
   * @param {number} position Of the prompt, which takes the place of all from there on.
   * @param {Message} message
   * @param {object} fields
   */
  async ask(position, message, fields) {
    // Once the server has the prompt, sending it plainly goes on with its turn and repeats nothing.
    let again = fields;
    await this.attempt(() => this.ask(position, message, again), async () => {
      this.messages.splice(position, Infinity, message);
      this.draw(true);
      const response = await this.post({ message, ...fields });
      again = {};
      noteTitle(this.id, this.messages);
      this.onSaved();
      await this.read(response);
    });
  }

  /**
   * @param {Message} message
   * @param {Request} asked
   * @param {Verdict} verdict
   */
  async decide(message, asked, { approved, reason }) {
    if (this.isWorking) throw new Error("Wait for the call that is under way.");
    const asOutput = approved ? { state: "output-available", output: reason } : { state: "output-error", errorText: reason || "Denied." };
    const asApproval = { state: "approval-responded", approval: { id: asked.id, approved, reason } };
    const answer = asked.kind === "tool" || asked.kind === "question" ? asOutput : asApproval;
    const calls = message.parts.filter((part) => part.toolCallId);
    const parts = calls.map(({ type, toolCallId, state, approval }) => {
      return { type, toolCallId, state, approval, ...(toolCallId === asked.toolCallId && answer) };
    });
    const response = await this.post({ message: { id: message.id, role: "assistant", parts } });
    calls.filter((part) => part.toolCallId === asked.toolCallId).forEach((part) => Object.assign(part, answer));
    await this.attempt(() => this.load(), () => this.read(response, message));
  }

  stop() {
    request("POST", `${pathOf(this.id)}/stop`).catch((error) => this.report(error));
  }

  /** @param {object} fields */
  post(fields) {
    return request("POST", "chat", { body: JSON.stringify({ id: this.id, ...fields }), signal: this.leaving.signal });
  }

  /**
   * @param {Response} response
   * @param {Message} [continued] The message that it adds to. Without one, it has the whole answer.
   */
  async read(response, continued) {
    if (response.status === 204) return;
    const message = continued ?? { id: "", role: "assistant", parts: [] };
    let hasEnded = false;
    for await (const chunk of events(response)) {
      if (chunk.type === "start" && !continued) {
        message.id = chunk.messageId;
        this.messages = [...this.messages.filter(({ id }) => id !== message.id), message];
      }
      hasEnded = apply(message, chunk);
      this.drawSoon();
    }
    if (!hasEnded) throw new Error("The answer broke off.");
  }

  /**
   * @param {() => unknown} retry
   * @param {() => Promise<void>} work
   */
  async attempt(retry, work) {
    if (this.isWorking) return;
    this.isWorking = true;
    this.report();
    this.draw();
    await work().catch((error) => this.report(error, retry));
    this.isWorking = false;
    this.draw();
  }

  /**
   * @param {unknown} [error]
   * @param {() => unknown} [retry]
   */
  report(error, retry) {
    if (this.leaving.signal.aborted) return;
    const shown = error ? [element("p", {}, explain(error)), ...(retry ? [button("Try again", retry)] : [])] : [];
    byId("problem", HTMLElement).replaceChildren(...shown);
  }

  drawSoon() {
    if (!this.isDrawDue) requestAnimationFrame(() => this.draw());
    this.isDrawDue = true;
  }

  draw(toEnd = false) {
    this.isDrawDue = false;
    if (this.leaving.signal.aborted) return;
    const scroll = byId("scroll", HTMLElement);
    const log = byId("messages", HTMLElement);
    const isAtEnd = toEnd || scroll.scrollHeight - scroll.scrollTop - scroll.clientHeight < 80;
    const focused = document.activeElement;
    const last = this.messages.at(-1);
    arrange(log, this.messages.map((message) => messageNode(message, this.isWorking && message === last, this)));
    log.ariaBusy = String(this.isWorking);
    byId("welcome", HTMLElement).hidden = this.messages.length > 0;
    byId("send", HTMLElement).hidden = this.isWorking;
    byId("stop", HTMLElement).hidden = !this.isWorking;
    byId("delete", HTMLButtonElement).disabled = this.messages.length === 0;
    if (isAtEnd) scroll.scrollTop = scroll.scrollHeight;
    // The button that was pressed may be gone.
    if (focused instanceof HTMLElement && (!focused.isConnected || focused.hidden)) byId("prompt", HTMLElement).focus();
  }
}

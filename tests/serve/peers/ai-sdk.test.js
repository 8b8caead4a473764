import assert from "node:assert/strict";
import { test } from "node:test";

import { serve, until } from "./server.js";

const PAY = 'call pay {"euros": 5}';

for (const version of ["ai-7", "ai-6", "ai-6-early"]) {
  const ai = await import(version);

  class Chat extends ai.AbstractChat {
    constructor(server, messages = []) {
      const state = {
        status: "ready",
        messages,
        pushMessage: (message) => state.messages.push(structuredClone(message)),
        popMessage: () => state.messages.pop(),
        replaceMessage: (index, message) => (state.messages = state.messages.with(index, structuredClone(message))),
        snapshot: structuredClone,
      };
      const seen = { toolCalls: [], data: [], posts: 0 };
      const counted = (url, options) => {
        seen.posts += options.method === "POST";
        return fetch(url, options);
      };
      super({
        id: "chat-1",
        state,
        transport: new ai.DefaultChatTransport({ api: `${server.url}api/chat`, fetch: counted }),
        onToolCall: ({ toolCall }) => void seen.toolCalls.push(toolCall.toolName),
        onData: (part) => seen.data.push(part.data),
        sendAutomaticallyWhen: (chat) =>
          ai.lastAssistantMessageIsCompleteWithApprovalResponses(chat) || ai.lastAssistantMessageIsCompleteWithToolCalls(chat),
      });
      Object.assign(this, { seen, server });
    }

    static async reload(server) {
      const messages = await (await fetch(`${server.url}api/chat/chat-1`)).json();
      return new Chat(server, await ai.validateUIMessages({ messages }));
    }

    get calls() {
      return this.lastMessage.parts.filter((part) => part.toolCallId);
    }

    get text() {
      return this.lastMessage.parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("");
    }

    /** Waits for the request that `act` makes the client send by itself. */
    async after(act) {
      const posts = this.seen.posts;
      await act();
      await until(() => this.seen.posts > posts && ["ready", "error"].includes(this.status));
      assert.equal(this.error, undefined);
    }

    decide(call, approved, reason) {
      return this.after(() => this.addToolApprovalResponse({ id: call.approval.id, approved, reason }));
    }

    give(call, output) {
      return this.after(() => this.addToolOutput({ toolCallId: call.toolCallId, output }));
    }

    /** What the stream has built is valid, and is what a reload shows. */
    async check() {
      assert.equal(this.error, undefined);
      await ai.validateUIMessages({ messages: this.messages });
      const outline = ({ messages }) =>
        messages.map(({ id, parts }) => [id, parts.map(({ type, text, state, output }) => [type, text ?? state, output])]);
      assert.deepEqual(outline(await Chat.reload(this.server)), outline(this));
    }
  }

  const scenario = (name, run) =>
    test(`${version}: ${name}`, { timeout: 120_000 }, async (t) => {
      const server = await serve(t);
      await run(new Chat(server), server);
    });

  scenario("text, reasoning, calls, files and progress", async (chat, server) => {
    server.note("go");
    await chat.sendMessage({ text: "think hard" });
    await chat.sendMessage({ text: 'call add {"a": 1, "b": 2}\ncall add {"a": 1, "b": 200}\ncall nothing {"__proto__": 1}\ncall add {' });
    assert.deepEqual(chat.calls.map((call) => call.state).sort(), ["output-available", ...Array(3).fill("output-error")]);
    await ai.validateUIMessages({ messages: chat.messages });

    const reloaded = await Chat.reload(server);
    await reloaded.sendMessage({ text: 'call echo {"text": "a\\nb"}' });
    await reloaded.sendMessage({ text: "call import {}" });
    assert.deepEqual(reloaded.seen.data.map(({ message, steps }) => [message, steps]), [["Reading", [1, 2]]]);
    const file = { type: "file", mediaType: "image/png", filename: "a.png", url: "data:image/png;base64,AAAA" };
    await reloaded.sendMessage({ text: "Look: ", files: [file] });
    assert.equal(reloaded.text, "You said: Look: [image/png of 3 bytes]");
    assert.deepEqual((await Chat.reload(server)).messages.at(-2).parts.find((part) => part.url), file);
    assert.equal(reloaded.seen.posts, 3);
  });

  scenario("approvals together and in turn, after a restart", async (first, server) => {
    await first.sendMessage({ text: `${PAY}\ncall photograph {}\ncall pay {"euros": 7}\ncall whoami {}` });
    assert.deepEqual(first.calls.map((call) => call.input), [{ euros: 5, slowly: false }, {}]);
    assert.match(first.lastMessage.metadata.requests[0].preview, /\+95/);
    await first.check();
    await server.restart();
    const chat = await Chat.reload(server);
    await chat.addToolApprovalResponse({ id: chat.calls[0].approval.id, approved: true });
    await chat.decide(chat.calls[1], false);
    // The second payment has a preview, so it is asked about only when its turn comes.
    await chat.after(async () => {
      await chat.addToolApprovalResponse({ id: chat.calls[2].approval.id, approved: false, reason: "Too much." });
      // Before 6.0.270, the client takes a call that was denied earlier for one that is still open.
      if (version === "ai-6-early") await chat.sendMessage();
    });
    assert.deepEqual(chat.calls.map((call) => call.state.slice("output-".length)), ["available", "denied", "denied", "available"]);
    assert.match(chat.text, /Too much/);
    assert.deepEqual(server.payments(), ["paid 5"]);
    await chat.check();
  });

  scenario("an approval inside an agent that is asked", async (chat, server) => {
    await chat.sendMessage({ text: `call ask_clerk ${JSON.stringify({ prompt: PAY })}` });
    assert.deepEqual([chat.calls[1].type, chat.calls[1].input.euros], ["tool-pay", 5]);
    await chat.decide(chat.calls[1], true);
    assert.deepEqual([chat.calls.map((call) => call.output), chat.text], [["Paid 5.", "Paid 5."], "Paid 5."]);
    assert.deepEqual(server.payments(), ["paid 5"]);
  });

  scenario("a new message in place of a decision", async (chat, server) => {
    await chat.sendMessage({ text: PAY });
    await chat.sendMessage({ text: "say No." });
    assert.deepEqual([chat.text, server.payments()], ["No.", []]);
    await Chat.reload(server);
  });

  scenario("a question and a form", async (chat) => {
    await chat.sendMessage({ text: 'call ask_user {"question": "Which size?"}' });
    await chat.give(chat.calls[0], "42");
    assert.equal(chat.text, "42");
    await chat.sendMessage({ text: "call ship {}" });
    assert.equal(chat.lastMessage.metadata.requests[0].form.message, "Where should it go?");
    await chat.decide(chat.calls[0], true, '{"city": "Oslo", "floor": 3}');
    assert.equal(chat.text, "Sent to floor 3 in Oslo.");
    await chat.check();
  });

  scenario("the client runs its own tool once, and only when the call is valid and approved", async (chat) => {
    await chat.sendMessage({ text: 'call locate {"zoom": "far"}' });
    await chat.sendMessage({ text: 'call photograph {"zoom": 2}' });
    assert.deepEqual([chat.seen.toolCalls, chat.calls[0].input], [[], { zoom: 2 }]);
    await chat.decide(chat.calls[0], true);
    assert.deepEqual(chat.seen.toolCalls, ["photograph"]);
    await chat.give(chat.calls[0], { faces: 2 });
    assert.deepEqual([chat.text, chat.seen.toolCalls, chat.calls.length], ['{"faces":2}', ["photograph"], 1]);
    await chat.check();
  });

  scenario("editing and regenerating, after a restart", async (first, server) => {
    for (const text of ["one", "two", "three"]) await first.sendMessage({ text });
    await server.restart();
    const chat = await Chat.reload(server);
    await chat.sendMessage({ text: "recite", messageId: chat.messages[2].id });
    assert.ok(chat.text.includes("one") && !/two|three/.test(chat.text), chat.text);
    await chat.check();
    await chat.regenerate({ messageId: chat.messages[1].id });
    assert.deepEqual([chat.messages.length, chat.text], [2, "You said: one"]);
    await chat.check();
  });

  scenario("stopping, and an error", async (chat, server) => {
    const sent = chat.sendMessage({ text: "wait for-ever" });
    await until(() => chat.lastMessage && chat.text === "One moment");
    await fetch(`${server.url}api/chat/chat-1/stop`, { method: "POST" });
    await sent;
    await chat.check();
    await chat.sendMessage({ text: "fail" });
    assert.match(chat.error.message, /quota/);
    server.note("recovered");
    await chat.regenerate();
    await chat.check();
  });

  scenario("a reload in the middle of an approved call", async (first, server) => {
    await first.sendMessage({ text: 'call pay {"euros": 5, "slowly": true}' });
    await first.addToolApprovalResponse({ id: first.calls[0].approval.id, approved: true });
    await until(() => server.payments().length > 0);
    await first.stop();
    const chat = await Chat.reload(server);
    const resumed = chat.resumeStream();
    await until(() => chat.status === "streaming");
    server.note("go");
    await resumed;
    assert.deepEqual([chat.messages.length, chat.text, server.payments()], [2, "Paid 5.", ["paid 5"]]);
    // This version adds a replay to the parts that it holds.
    if (version !== "ai-6-early") await chat.check();
  });
}

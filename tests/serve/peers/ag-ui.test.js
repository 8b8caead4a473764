import assert from "node:assert/strict";
import { test } from "node:test";

import { HttpAgent } from "@ag-ui/client";

import { serve, until } from "./server.js";

class Thread extends HttpAgent {
  constructor(server) {
    super({ url: `${server.url}ag-ui`, threadId: "thread-1" });
    Object.assign(this, { server, events: [] });
  }

  /** Gives the last event. */
  async go(resume) {
    this.events = [];
    await this.runAgent({ resume }, { onEvent: ({ event }) => void this.events.push(event) });
    return this.events.at(-1);
  }

  say(content) {
    this.addMessage({ id: crypto.randomUUID(), role: "user", content });
    return this.go();
  }

  resolve(payload, status = "resolved") {
    return this.go(this.pendingInterrupts.map(({ id }) => ({ interruptId: id, status, payload })));
  }

  get text() {
    return this.messages.at(-1).content;
  }

  /** A client that begins with nothing gets the same history. */
  async check() {
    const fresh = new Thread(this.server);
    await fresh.go();
    const outline = ({ messages }) => messages.map(({ role, content, toolCalls }) => [role, content, toolCalls?.map((call) => call.id)]);
    assert.deepEqual(outline(fresh), outline(this));
  }
}

function scenario(name, run) {
  test(name, { timeout: 120_000 }, async (t) => {
    const warn = t.mock.method(console, "warn");
    const server = await serve(t);
    await run(new Thread(server), server);
    // The client warns of each event or field that it drops.
    assert.deepEqual(warn.mock.calls.map((call) => call.arguments), []);
  });
}

scenario("text, reasoning, calls, an image and progress", async (thread, server) => {
  server.note("go");
  await thread.say("think hard");
  await thread.say('call add {"a": 1, "b": 2}\ncall import {}');
  assert.equal(thread.events.find((event) => event.type === "CUSTOM").value.message, "Reading");
  const image = { type: "image", source: { type: "data", value: "AAAA", mimeType: "image/png" } };
  const last = await thread.say([{ type: "text", text: "Look: " }, image]);
  assert.deepEqual([thread.text, last.result.usage.cost], ["You said: Look: [image/png of 3 bytes]", 0.0011]);
  assert.equal(thread.messages.map(({ role }) => role).join(" "), "user reasoning assistant user assistant tool tool assistant user assistant");
  await thread.check();
});

scenario("an approval with an edit, after a restart, and sent twice", async (first, server) => {
  await first.say('call pay {"euros": 5}');
  assert.match(first.pendingInterrupts[0].message, /"slowly":false[^]*\+95/);
  await server.restart();
  const thread = new Thread(server);
  await thread.go();
  await thread.resolve({ approved: true, editedArgs: { euros: 4 } });
  assert.match(thread.text, /^Paid 4/);
  assert.equal((await first.resolve({ approved: true })).outcome.type, "success");
  assert.deepEqual([first.pendingInterrupts, first.text, server.payments()], [[], thread.text, ["paid 4"]]);
});

scenario("a denial, a cancelled interrupt and an unknown one", async (thread, server) => {
  for (const [payload, status] of [[{ approved: false }], [undefined, "cancelled"]]) {
    await thread.say('call pay {"euros": 5}');
    await thread.resolve(payload, status);
    assert.match(thread.text, /denied/);
  }
  await thread.check();
  const unknown = await thread.go([{ interruptId: "made-up", status: "resolved", payload: { approved: true } }]);
  assert.deepEqual([unknown.type, server.payments()], ["RUN_ERROR", []]);
});

scenario("an approval inside an agent, a question and a form", async (thread) => {
  await thread.say(`call ask_clerk ${JSON.stringify({ prompt: 'call pay {"euros": 5}' })}`);
  await thread.resolve({ approved: true });
  assert.equal(thread.text, "Paid 5.");
  await thread.say('call ask_user {"question": "Which size?"}');
  assert.equal(thread.pendingInterrupts[0].message, "Which size?");
  await thread.resolve("42");
  assert.equal(thread.text, "42");
  await thread.say("call ship {}");
  assert.deepEqual(thread.pendingInterrupts[0].responseSchema.required, ["city", "floor"]);
  await thread.resolve({ city: "Oslo", floor: 3 });
  assert.equal(thread.text, "Sent to floor 3 in Oslo.");
  await thread.check();
});

scenario("the client sees a call of its own tool only once that is approved", async (thread) => {
  await thread.say('call photograph {"zoom": 2}');
  assert.equal(thread.messages.length, 1);
  const { outcome } = await thread.resolve({ approved: true });
  thread.addMessage({ id: "result", role: "tool", toolCallId: outcome.pendingToolCallIds[0], content: "Two faces." });
  await thread.go();
  assert.deepEqual([thread.text, thread.messages.length], ["Two faces.", 4]);
  await thread.check();
});

scenario("editing, stopping, picking up and an error", async (thread, server) => {
  await thread.say("one");
  thread.setMessages([{ ...thread.messages[0], content: "wait for-ever" }]);
  const running = thread.go();
  await until(() => thread.text === "One moment");
  const other = new Thread(server);
  const following = other.go();
  await until(() => other.messages.length === 2);
  await fetch(`${server.url}api/chat/thread-1/stop`, { method: "POST" });
  assert.deepEqual((await Promise.all([running, following])).map(({ outcome }) => outcome.type), ["cancelled", "cancelled"]);
  await thread.check();
  assert.equal((await thread.say("fail")).type, "RUN_ERROR");
});

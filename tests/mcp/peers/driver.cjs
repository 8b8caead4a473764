// Does what each line of stdin orders through the official TypeScript client: a call, or else a listing.

const assert = require("node:assert/strict");
const { createInterface } = require("node:readline");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main(place, revision, ledger) {
  const mode = revision === "2025-11-25" ? "legacy" : { pin: revision };
  const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } };
  const client = new Client({ name: "test", version: "1" }, options);
  let approves;
  client.setRequestHandler("elicitation/create", () => (approves ? { action: "accept", content: {} } : { action: "decline" }));
  await client.connect(
    place.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(place))
      : new StdioClientTransport({ command: place, args: ["mcp"], env: { DESK_LEDGER: ledger } }),
  );
  assert.equal(client.getNegotiatedProtocolVersion(), revision);

  let last;
  for await (const line of createInterface({ input: process.stdin })) {
    const order = JSON.parse(line);
    approves = order.approves;
    if (order.cancels) last.abort();
    last = new AbortController();
    const work = order.name
      ? client.callTool({ name: order.name, arguments: order.arguments }, { signal: last.signal })
      : client.listTools().then((tools) => ({ content: [{ text: JSON.stringify(tools) }] }));
    work
      .then((result) => ({ result }), ({ code, message }) => ({ error: { code, message } }))
      .then((said) => console.log(JSON.stringify({ id: order.id, ...said })));
  }
  await client.close();
}

main(...process.argv.slice(2));

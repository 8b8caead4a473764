// Uses the fixture catalog through the official TypeScript SDK, which checks results against their schemas.

const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

async function use(transport) {
  const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: {} }));
  await client.connect(transport);
  const { tools } = await client.listTools();
  assert.equal(tools.find((tool) => tool.name === "berth").annotations.readOnlyHint, true);

  const call = (name, args, options) => client.callTool({ name, arguments: args }, undefined, options);
  assert.deepEqual((await call("berth", { number: "4" })).structuredContent, { number: 4, notes: [] });
  assert.deepEqual((await call("stack")).structuredContent, { result: { On: { On: "Empty" } } });
  assert.deepEqual((await call("release", { lot: 4 })).structuredContent, { result: "released 4" });
  assert.equal((await call("all_names")).isError, false);
  assert.equal((await call("berth", { number: 300 })).isError, true);
  assert.equal((await call("test_image_content")).content[0].mimeType, "image/png");

  const messages = [];
  await call("nap", { millis: 300 }, { onprogress: ({ message }) => messages.push(message) });
  assert.deepEqual(messages, ["napping"]);
  await client.close();
}

const [command, url] = process.argv.slice(2);
use(new StdioClientTransport({ command, args: ["mcp"] })).then(() =>
  use(new StreamableHTTPClientTransport(new URL(url))),
);

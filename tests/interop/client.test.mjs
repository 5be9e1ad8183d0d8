// The official TypeScript clients list and call every tool. They check each result against its
// outputSchema themselves. The real-data suite runs it, with the binary or with a URL and a key.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { Client, StreamableHTTPClientTransport as Http } from "@modelcontextprotocol/client";
import { StdioClientTransport as Stdio } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const calls = JSON.parse(readFileSync(new URL("calls.json", import.meta.url), "utf8"));
const identity = { name: "interop", version: "1" };
const [target, key] = process.argv.slice(2);
const connection = (Stdio, Http) =>
  key
    ? new Http(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${key}` } } })
    : new Stdio({ command: target, env: process.env });

const clients = [
  [new ClientV1(identity), connection(StdioV1, HttpV1)],
  [new Client(identity), connection(Stdio, Http)],
  [new Client(identity, { versionNegotiation: { mode: "auto" } }), connection(Stdio, Http)],
];

for (const [client, transport] of clients) {
  await client.connect(transport);
  const { tools } = await client.listTools();
  assert.deepEqual(
    tools.map((tool) => tool.name),
    calls.map((call) => call.tool),
  );
  for (const call of calls) {
    const result = await client.callTool({ name: call.tool, arguments: call.arguments });
    assert.ok(JSON.stringify(result.structuredContent).includes(call.expect), call.tool);
  }
  const failure = await client.callTool({ name: "nvd_get_cve", arguments: { cveId: "CVE-2099-0001" } });
  assert.deepEqual([failure.isError, JSON.parse(failure.content[0].text).code], [true, "CVE_NOT_FOUND"]);
  console.log(client.getNegotiatedProtocolVersion?.() ?? "sdk 1");
  await client.close();
}

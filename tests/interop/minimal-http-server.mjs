// The least that a stateless Node server costs over HTTP. The SDK needs a new server and transport for each
// request; the schema validator, its costliest part, is made once. Prints its address. The benchmark's peer.
import { createServer } from "node:http";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";

/** @type {Record<string, unknown>} */
const payload = JSON.parse(process.argv[2]);

/** @type {import("@modelcontextprotocol/sdk/types.js").CallToolResult} */
const result = { content: [{ type: "text", text: JSON.stringify(payload) }], structuredContent: payload };
const jsonSchemaValidator = new AjvJsonSchemaValidator();

const listener = createServer(async (request, response) => {
  const server = new McpServer({ name: "minimal", version: "1" }, { jsonSchemaValidator });
  server.registerTool("nvd_get_cve_summary", { description: "A constant." }, () => result);
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.on("close", () => server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response);
});
listener.listen(0, "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (listener.address());
  console.log(`127.0.0.1:${port}`);
});

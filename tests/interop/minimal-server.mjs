// The least that a Node server costs: one tool with a constant reply. The benchmark's peer.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

/** @type {Record<string, unknown>} */
const payload = JSON.parse(process.argv[2]);

/** @type {import("@modelcontextprotocol/sdk/types.js").CallToolResult} */
const result = { content: [{ type: "text", text: JSON.stringify(payload) }], structuredContent: payload };

const server = new McpServer({ name: "minimal", version: "1" });
server.registerTool("nvd_get_cve_summary", { description: "A constant." }, () => result);
await server.connect(new StdioServerTransport());

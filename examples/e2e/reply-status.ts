// Makes one call that times out after the client has replied to an elicitation, for the tests in internal/live, and
// prints its event log. It takes the status and the Content-Type that the reply's POST gets.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { eventLog, type Fetch } from "../mcp-event-log.js";

const [status, contentType = ""] = process.argv.slice(2);
const INFO = { name: "e2e", version: "1" };
const QUESTION = { method: "elicitation/create", params: { message: "CANARY", requestedSchema: { type: "object", properties: {} } } };

const server: Fetch = async (_url, init) => {
  if (init?.method !== "POST") return new Response(null, { status: 405 });
  const { id, method } = JSON.parse(String(init.body)) as { id?: number; method?: string };
  if (id === undefined) return new Response(null, { status: 202 });
  if (method === undefined) return new Response("CANARY", { status: Number(status), headers: { "content-type": contentType } });
  const result = { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: INFO };
  if (method === "initialize") return Response.json({ jsonrpc: "2.0", id, result });
  const event = new TextEncoder().encode(`data: ${JSON.stringify({ jsonrpc: "2.0", id: 0, ...QUESTION })}\n\n`);
  return new Response(new ReadableStream({ start: (stream) => stream.enqueue(event) }), { headers: { "content-type": "text/event-stream" } });
};

const log = eventLog({ fetch: server, write: (event) => console.log(JSON.stringify(event)) });
const client = new Client(INFO, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: {} }));
const transport = new StreamableHTTPClientTransport(new URL("http://reply.invalid/mcp"), { fetch: log.fetch });
log.attach(transport, client);
await client.connect(transport);
await client.callTool({ name: "lookup" }, undefined, { timeout: 1500 }).catch(() => undefined);
await client.close();

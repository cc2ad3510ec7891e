// Runs the real SDK against a server that fails in one way for each tool, with
// and without the event log, and prints what the caller saw and what was logged.
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { eventLog } from "../mcp-event-log.js";

const sdk = process.argv[2];
const { Client } = (await import(`${sdk}/client/index.js`)) as typeof import("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = (await import(
  `${sdk}/client/streamableHttp.js`
)) as typeof import("@modelcontextprotocol/sdk/client/streamableHttp.js");

const TIMEOUT_MS = 300;
const SECRET = "CANARY-7f3a9c";
const SSE = { "content-type": "text/event-stream" };

let open: ServerResponse | undefined;
let resumed = "";
let whenOpen = (): void => {};

const tools: Record<string, (response: ServerResponse, answer: string) => void> = {
  "erroring-sse": (response) => response.writeHead(200, SSE).write(": start\n\n", () => response.destroy()),
  "clean-eof": (response) => response.writeHead(200, SSE).end(),
  json: (response, answer) => response.writeHead(200, { "content-type": "application/json" }).end(answer),
  sse: (response, answer) => response.writeHead(200, SSE).end(`data: ${answer}\n\n`),
  silent: (response) => response.writeHead(200, SSE).flushHeaders(),
  malformed: (response) => response.writeHead(200, SSE).end(`data: {"${SECRET}\n\n`),
  refused: (response) => response.writeHead(500).end(SECRET),
  resume: (response, answer) => {
    resumed = answer;
    response.writeHead(200, SSE).end(`id: ${SECRET}\nretry: 5\ndata: \n\n`);
  },
  teardown: (response) => {
    open = response.writeHead(200, SSE);
    response.write(": start\n\n", whenOpen);
  },
};

async function serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  if (request.method === "DELETE") {
    open?.end();
    return response.end();
  }
  if (request.method === "GET") {
    return request.headers["last-event-id"] ? response.writeHead(200, SSE).end(`data: ${resumed}\n\n`) : response.writeHead(405).end();
  }
  const { id, method, params } = JSON.parse(await text(request));
  if (id === undefined) return response.writeHead(202).end();
  const answer = (result: unknown): string => JSON.stringify({ jsonrpc: "2.0", id, result });
  if (method !== "initialize") return tools[params.name]?.(response, answer({ content: [{ type: "text", text: SECRET }] }));
  const serverInfo = { name: "failing", version: "1" };
  return response
    .writeHead(200, { "content-type": "application/json", "mcp-session-id": SECRET })
    .end(answer({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo }));
}

const server = createServer((request, response) => void serve(request, response));
await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
const url = new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}/${SECRET}/mcp?key=${SECRET}`);

async function call(tool: string, logged: boolean): Promise<{ saw: string; events: unknown[] }> {
  const events: unknown[] = [];
  const log = eventLog({ write: (event) => events.push(event) });
  const requestInit = { headers: { authorization: `Bearer ${SECRET}` } };
  const transport = new StreamableHTTPClientTransport(url, logged ? { requestInit, fetch: log.fetch } : { requestInit });
  if (logged) log.attach(transport);
  const client = new Client({ name: "e2e", version: "1" });
  await client.connect(transport);
  let deleted: Promise<void> | undefined;
  whenOpen = () => void (deleted = transport.terminateSession());
  // The calls that succeed get all the time that a busy machine may need.
  const timeout = ["json", "sse", "resume", "refused"].includes(tool) ? 60_000 : TIMEOUT_MS;
  const saw = await client.callTool({ name: tool, arguments: { token: SECRET } }, undefined, { timeout }).then(
    (result) => JSON.stringify(result),
    (error: unknown) => String(error),
  );
  await deleted;
  await client.close();
  return { saw, events };
}

for (const tool of Object.keys(tools)) {
  const plain = await call(tool, false);
  const { saw, events } = await call(tool, true);
  console.log(JSON.stringify({ tool, sawUnlogged: plain.saw, saw, log: events.map((event) => JSON.stringify(event)).join("\n") }));
}
server.closeAllConnections();
server.close();

// Makes one call that needs the client's input, for the tests in internal/live, and prints its event log.
// It takes the name of a scenario.
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { eventLog, type Fetch } from "../mcp-event-log.js";

const scenario = process.argv[2] ?? "";
const LIMIT_MS = 1000;
const INFO = { name: "e2e", version: "1" };
const QUESTION = { method: "elicitation/create", params: { message: "CANARY", requestedSchema: { type: "object", properties: {} } } };
const ROUNDS = 2;

let rounds = 0;
const server: Fetch = async (_url, init) => {
  const { id, method } = JSON.parse(String(init?.body)) as { id: number; method: string };
  const answer = (result: object): Response => Response.json({ jsonrpc: "2.0", id, result: { resultType: "complete", ...result } });
  if (method === "server/discover") {
    return answer({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} }, serverInfo: INFO, ttlMs: 0, cacheScope: "private" });
  }
  if (rounds === ROUNDS) return answer({ content: [] });
  rounds++;
  return answer({ resultType: "input_required", inputRequests: { confirm: QUESTION }, requestState: `CANARY-${rounds}` });
};

const log = eventLog({ fetch: server, write: (event) => console.log(JSON.stringify(event)) });
const client = new Client(INFO, { versionNegotiation: { mode: "auto" }, capabilities: { elicitation: {} } });
client.setRequestHandler("elicitation/create", async () => {
  if (rounds === ROUNDS && scenario !== "healthy") {
    if (scenario === "handler-throws") throw new Error("CANARY");
    await (scenario === "handler-hangs" ? new Promise(() => undefined) : sleep(1.2 * LIMIT_MS));
  }
  return { action: "accept", content: {} };
});
const transport = new StreamableHTTPClientTransport(new URL("http://input.invalid/mcp"), { fetch: log.fetch });
log.attach(transport, client);
await client.connect(transport);

const caller = new AbortController();
if (scenario === "user-stops") setTimeout(() => caller.abort("stopped by the user"), LIMIT_MS);
const signal = scenario === "user-stops" ? caller.signal : AbortSignal.timeout(LIMIT_MS);
client.callTool({ name: "lookup" }, scenario === "total-timeout" ? { maxTotalTimeout: LIMIT_MS } : { signal }).catch(() => undefined);
// The signal fires whether the call has returned or not.
await sleep(2 * LIMIT_MS);
await client.close();

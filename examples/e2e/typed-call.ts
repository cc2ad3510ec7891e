// Makes one call with a real client to a server that answers it under a given Content-Type, for the tests in
// internal/live. It takes the client, the way of logging, that type and optionally the result as JSON.
// It prints what the caller saw and the event log.
import type { Fetch } from "../mcp-event-log.js";
import { connect, type Job } from "./clients.js";

const [client, log, contentType, result] = process.argv.slice(2) as [Job["client"], Job["log"], string, string?];
const LISTED = { resultType: "complete", ttlMs: 0, cacheScope: "private" };
const RESULTS: Record<string, object> = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "typed", version: "1" } },
  "server/discover": { ...LISTED, supportedVersions: ["2026-07-28"], capabilities: { tools: {} } },
  "tools/list": { ...LISTED, tools: [{ name: "lookup", inputSchema: { type: "object" } }] },
  "tools/call": result ? (JSON.parse(result) as object) : { content: [] },
};

const server: Fetch = async (_url, init) => {
  if (init?.method !== "POST") return new Response(null, { status: 405 });
  const { id, method } = JSON.parse(String(init.body)) as { id?: number; method: string };
  if (id === undefined) return new Response(null, { status: 202 });
  const answer = JSON.stringify({ jsonrpc: "2.0", id, result: RESULTS[method] });
  const type = method === "tools/call" ? contentType : "application/json";
  return new Response(/stream/i.test(type) ? `data: ${answer}\n\n` : answer, { headers: { "content-type": type } });
};

let lines = "";
const job: Job = { url: "http://scripted.invalid/mcp", client, log, timeoutMs: 60_000, connectMs: 60_000, guard: false, signal: false };
const connection = await connect(job, server, (event) => (lines += `${JSON.stringify(event)}\n`));
await connection.listTools();
const saw = await connection.callTool().then(() => "result", String);
await connection.close();
console.log(JSON.stringify({ saw, log: lines }));

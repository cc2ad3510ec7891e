// Prints the event log of a call whose leg ends in a way that is the client's own doing.
//
//   node ended-leg.js delete|headers-timer|body-timer|exit
import { writeSync } from "node:fs";
import { eventLog } from "../mcp-event-log.js";

const ending = process.argv[2];
const url = "http://tools.test/mcp";
const headers = { "mcp-session-id": "s1" };
/** Past the log's first note of a wait. */
const FIRST_NOTE_MS = 2100;
let stream: ReadableStreamDefaultController<Uint8Array> | undefined;

/** Stands in for Node's fetch, whose timers take 300 s. */
async function respond(_input: string | URL, init?: RequestInit): Promise<Response> {
  if (init?.method === "DELETE") {
    // The server ends the session's streams, and is too slow to respond before the client exits.
    stream?.close();
    return new Promise(() => undefined);
  }
  if (ending === "headers-timer") throw new TypeError("fetch failed", { cause: new Error("Headers Timeout Error") });
  const body = new ReadableStream<Uint8Array>({ start: (controller) => void (stream = controller) });
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

const log = eventLog({ fetch: respond, write: (event) => void writeSync(1, `${JSON.stringify(event)}\n`) });
const call = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call" });
try {
  const response = await log.fetch(url, { method: "POST", headers, body: call });
  if (ending === "delete") void log.fetch(url, { method: "DELETE", headers });
  else if (ending === "exit") setTimeout(() => process.exit(), FIRST_NOTE_MS);
  else stream?.error(new TypeError("terminated", { cause: new Error("Body Timeout Error") }));
  await response.text();
} catch {
  // The log has the failure.
}

// Passes scripted exchanges through the log's fetch and reads every body, as a lenient client does, for the
// tests in internal/live. It takes a list of Exchange as JSON, and prints the event log.
import { setTimeout as sleep } from "node:timers/promises";
import { eventLog } from "../mcp-event-log.js";

interface Exchange {
  /** How long the client waits before it. */
  afterMs: number;
  /** The body of a POST, or the event id from which a GET resumes. */
  posts: string;
  resumes: string;
  /** The Mcp-Session-Id that it sends, if any. */
  session: string;
  /** The response, whose status is 200 if this is 0. */
  status: number;
  contentType: string;
  body: string;
}

const exchanges = JSON.parse(process.argv[2] ?? "[]") as Exchange[];
let next: Response;
const log = eventLog({ fetch: async () => next, write: (event) => console.log(JSON.stringify(event)) });
for (const { afterMs, posts, resumes, session, status, contentType, body } of exchanges) {
  await sleep(afterMs);
  next = new Response(body, { status: status || 200, headers: { "content-type": contentType } });
  const headers: Record<string, string> = session ? { "mcp-session-id": session } : {};
  const init = resumes ? { headers: { ...headers, "last-event-id": resumes } } : { headers, method: "POST", body: posts };
  await (await log.fetch("http://scripted.invalid/mcp", init)).arrayBuffer();
}

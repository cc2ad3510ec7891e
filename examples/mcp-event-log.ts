// Writes mcpaudit's event log for a StreamableHTTPClientTransport. Copy this file
// into your project:
//
//   const log = eventLog();
//   const transport = new StreamableHTTPClientTransport(url, { fetch: log.fetch });
//   log.attach(transport);
//   await client.connect(transport);
//
// It logs no arguments, results, headers, URL paths or error bodies, and it hashes
// session and event ids. Use one log for each transport.
import { createHash, randomUUID } from "node:crypto";
import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js";

export interface EventLogOptions {
  /** Takes each event. By default it is written to stderr as a JSON line. */
  write?: (event: Record<string, unknown>) => void;
  /** The fetch to wrap. */
  fetch?: FetchLike;
}

export interface EventLog {
  fetch: FetchLike;
  /** Call this before `client.connect`, which keeps the handlers that it finds. */
  attach(transport: Transport): void;
}

type Id = string | number;
type Fields = Record<string, unknown>;
interface Call {
  id: Id;
  session?: string | undefined;
  lastEventId?: string | undefined;
}

const KINDS = ["request", "headers", "progress", "response", "leg_end", "transport_error", "cancel", "session_delete", "settled"];
// Error messages can quote a whole body, so only these parts of them are logged.
const SAFE_ERROR = /SSE stream disconnected|SyntaxError|unrecognized_keys|invalid_union|Maximum reconnection attempts/;

// Finer than Date.now(): a DELETE can lead the end of a stream by half a millisecond.
const now = (): number => performance.timeOrigin + performance.now();
const hash = (secret: string | null | undefined): string | undefined =>
  secret ? `sha256 ${createHash("sha256").update(secret).digest("hex").slice(0, 16)}` : undefined;

export function eventLog(options: EventLogOptions = {}): EventLog {
  const write = options.write ?? ((event: Fields) => process.stderr.write(`${JSON.stringify(event)}\n`));
  const inner: FetchLike = options.fetch ?? ((url, init) => fetch(url, init));
  const client = randomUUID().slice(0, 8);
  const pending = new Map<Id, Call>();

  function log(kind: string, call: Partial<Call> | undefined, fields: Fields = {}): void {
    try {
      write({ time: now(), mcp_event: kind, client, session: call?.session, id: call?.id, ...fields });
    } catch {
      // A broken log must not break the call.
    }
  }

  function settle(id: Id, outcome: string): void {
    const call = pending.get(id);
    if (pending.delete(id)) log("settled", call, { outcome });
  }

  /** The pending call that a POST sends or a GET resumes. */
  function callOf(init: RequestInit | undefined): Call | undefined {
    const resumes = new Headers(init?.headers).get("last-event-id");
    if (resumes) return [...pending.values()].find((call) => call.lastEventId === resumes);
    if (typeof init?.body !== "string" || !init.body.startsWith("{")) return undefined;
    const message = JSON.parse(init.body) as { id?: Id; method?: string };
    return message.method !== undefined && message.id !== undefined ? pending.get(message.id) : undefined;
  }

  /** Passes a body through as it is read, and logs how it ends. */
  function watch(call: Call, body: ReadableStream<Uint8Array>, signal: AbortSignal | null | undefined): ReadableStream<Uint8Array> {
    const reader = body.getReader();
    const decoder = new TextDecoder();
    let line = "";
    const end = (how: string): void => log("leg_end", call, { end: how, last_event_id: hash(call.lastEventId) });
    return new ReadableStream<Uint8Array>(
      {
        async pull(controller) {
          const { done, value } = await reader.read().catch((error: unknown) => {
            end(signal?.aborted ? "client-abort" : "error");
            throw error;
          });
          if (done) {
            end("eof");
            return controller.close();
          }
          const lines = (line + decoder.decode(value, { stream: true })).split(/[\r\n]/);
          line = (lines.pop() ?? "").slice(0, 1024);
          for (const text of lines) call.lastEventId = /^id: ?(.+)/.exec(text)?.[1] ?? call.lastEventId;
          controller.enqueue(value);
        },
        cancel(reason) {
          end("client-abort");
          return reader.cancel(reason);
        },
      },
      { highWaterMark: 0 },
    );
  }

  const loggedFetch: FetchLike = async (url, init) => {
    const time = now();
    const call = callOf(init);
    const response = await inner(url, init).catch((error: unknown) => {
      if (call) log("leg_end", call, { end: init?.signal?.aborted ? "client-abort" : "error" });
      throw error;
    });
    const { status, headers, body } = response;
    if (init?.method === "DELETE") log("session_delete", { session: hash(new Headers(init.headers).get("mcp-session-id")) }, { time, status });
    if (!call) return response;
    call.session ??= hash(headers.get("mcp-session-id"));
    log("headers", call, { status, content_type: headers.get("content-type") ?? "" });
    return status === 200 && body ? new Response(watch(call, body, init?.signal), response) : response;
  };

  function attach(transport: Transport): void {
    const { send, onmessage, onerror, onclose } = transport;
    const session = (): Partial<Call> => ({ session: hash(transport.sessionId) });
    log("logger", undefined, { events: KINDS });

    transport.send = async (message, sendOptions) => {
      const { id, method, params } = message as { id?: Id; method?: string; params?: Fields };
      const isRequest = method !== undefined && id !== undefined;
      if (isRequest) {
        pending.set(id, { id, ...session() });
        log("request", pending.get(id), { method, name: /^(tools\/call|prompts\/get)$/.test(method) ? params?.name : undefined });
      } else if (method === "notifications/cancelled" && pending.has(params?.requestId as Id)) {
        // The SDK sends this in the same step in which it rejects the call.
        const timedOut = /timed out|timeout/i.test(String(params?.reason));
        log("cancel", pending.get(params?.requestId as Id), { reason: timedOut ? "Request timed out" : "AbortError" });
        settle(params?.requestId as Id, timedOut ? "timeout" : "abort");
      }
      try {
        await send.call(transport, message, sendOptions);
      } catch (error) {
        if (isRequest) settle(id, "error");
        throw error;
      }
    };
    transport.onmessage = (message, extra) => {
      const { id, method, params, error } = message as { id?: Id; method?: string; params?: Fields; error?: { code: number } };
      // The SDK's progress token is the request's id.
      if (method === "notifications/progress") log("progress", pending.get(params?.progressToken as Id) ?? session(), { id: params?.progressToken });
      if (method === undefined) {
        // Like the SDK, take "3" for 3.
        const call = pending.get(Number(id));
        log("response", call ?? session(), { id: id ?? null, code: error?.code });
        if (call) settle(call.id, error ? "error" : "result");
      }
      onmessage?.(message, extra);
    };
    transport.onerror = (error) => {
      const known = SAFE_ERROR.exec(String(error))?.[0];
      if (known) log("transport_error", session(), { error: known });
      onerror?.(error);
    };
    transport.onclose = () => {
      for (const call of pending.values()) {
        log("leg_end", call, { end: "client-abort" });
        settle(call.id, "error");
      }
      onclose?.();
    };
  }

  return { fetch: loggedFetch, attach };
}

// Writes mcpaudit's event log for an MCP client. Copy this file into your project; it has no
// dependencies. With the official SDK, 1.x or 2.x:
//
//   const log = eventLog({ server: "billing" });
//   const transport = new StreamableHTTPClientTransport(url, { fetch: log.fetch });
//   log.attach(transport, client);
//   await client.connect(transport);
//
// With any other client that takes a fetch, `eventLog().fetch` alone is enough.
//
// It logs no arguments, results, headers, URL paths or error bodies, and it hashes session, task
// and event ids, and any JSON-RPC id that is no number or plain word. Use one log for each client.
import { createHash, randomUUID } from "node:crypto";

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

export interface EventLogOptions {
  /** Takes each event. By default it is written to stderr as a JSON line. */
  write?: (event: Record<string, unknown>) => void;
  /** The fetch to wrap. */
  fetch?: (url: string | URL, init?: RequestInit) => Promise<Response>;
  /** Your name for the server. The origin of its URL is logged in any case. */
  server?: string;
}

/** The part of a transport that the log uses, in terms that fit both majors of the SDK. */
export interface Transport {
  sessionId?: string | undefined;
  send(message: unknown, options?: unknown): Promise<void>;
  onmessage?(message: unknown, extra?: unknown): void;
  onerror?(error: Error): void;
  onclose?(): void;
}

/** The part of a client that the log uses. */
export interface Client {
  request(...args: never[]): Promise<unknown>;
}

export interface EventLog {
  /** Logs what passes over HTTP. */
  fetch: Fetch;
  /**
   * Adds what the caller saw. Call it before `client.connect`, which keeps the handlers that it finds.
   * Only the client shows that `maxTotalTimeout` has ended a call, and every result that it rejects.
   */
  attach(transport: Transport, client?: Client): void;
}

type Id = string | number;
type Fields = Record<string, unknown>;

interface TaskState {
  taskId?: string;
  status?: string;
}

/** What a request brings after a result that asked for input. */
interface Input {
  inputResponses?: unknown;
  requestState?: unknown;
}

/** What a request asks for. Each round of a call repeats it. */
interface Target {
  name?: string;
  uri?: unknown;
  arguments?: unknown;
}

interface Message {
  jsonrpc?: string;
  id?: Id | null;
  method?: string;
  params?: TaskState & Input & Target & { requestId?: Id; reason?: string; progressToken?: Id; _meta?: Fields };
  result?: TaskState & { resultType?: string; requestState?: unknown; task?: TaskState; _meta?: Fields };
  error?: { code?: number; message?: string; data?: { legLost?: boolean } };
}

interface Call {
  id: Id;
  session: string | undefined;
  progressToken: unknown;
  lastEventId?: string | undefined;
  /** The signal of its latest fetch, and whether that response is still open. */
  signal?: AbortSignal | null | undefined;
  legOpen?: boolean;
  isPoll: boolean;
  answered?: boolean;
  hasJSONBody?: boolean;
  /** The fault of its result over which the client will fail it. */
  rejectedAs?: string | undefined;
  /** Is set while its wait is being logged, and ends that. */
  stopFollowing?: (() => void) | undefined;
  /** Whether the client will say how the call ends, and whether it has been handed a result to check. */
  isWatched?: boolean;
  isBeingChecked?: boolean;
  /** The fields of its `request` line, and whether its latest POST has had a status in RETRIED. */
  request: Fields;
  turnedAway?: boolean;
  /** Reports whether the client has seen its latest POST meet an auth challenge. */
  wasChallenged?: (() => boolean) | undefined;
  /** An answer that came after that challenge. */
  answerAfterChallenge?: Message | undefined;
  rounds?: Rounds;
}

/** A call of the client's `request`. After each result that asks for input, the SDK goes on with it in a new request. */
interface Rounds {
  latest: Call;
  target: Target;
  /** The caller's signal. */
  signal: AbortSignal | undefined;
  /** What the latest result has told the client to send back. */
  requestState?: unknown;
  /** Is set while the signal is watched between two rounds, and ends that. */
  stopWatching?: (() => void) | undefined;
  /** Whether one of its requests may have been mixed up with that of an equal call. */
  hasTwin?: boolean;
  isOver?: boolean;
}

/** Takes how a body ended, and the error if it broke. */
type OnEnd = (end: string, failure?: unknown) => void;

/** Logs what came of a notification's POST. */
type NotificationOutcome = (fields: Fields) => void;

/** What the SDK hands to its transport beside a request. */
interface RequestOptions {
  requestSignal?: AbortSignal;
}

interface StreamEvent {
  name: string;
  data: string[];
  id?: string;
}

const MESSAGE_KINDS = ["request", "progress", "acknowledged", "server_request", "response", "cancel"];
const FETCH_KINDS = [...MESSAGE_KINDS, "headers", "dropped", "leg_end", "session_delete"];
const ATTACH_KINDS = [...MESSAGE_KINDS, "transport_error", "settled"];

// An error's message can quote a whole body, so only these parts of one are logged.
const TRANSPORT_ERROR = /SSE stream disconnected|SyntaxError|unrecognized_keys|invalid_union|Maximum reconnection attempts/;
// These say that an error is a gateway's or the transport's, and no answer.
const SERVER_ERROR = new RegExp(
  [
    // A server can say these of its own backend, in a longer sentence.
    "^(MCP error -\\d+: )*(Request timed out|Request cancelled|Connection closed|Not connected|Session terminated)$",
    "^(fetch failed|no healthy upstream|upstream request timeout|Server returned an error response)$",
    "MCP error -32001: Request timed out|MCP error -32000: Connection closed|Error POSTing to endpoint",
    "MCP server process failed|request terminated without response|SSE stream ended without a response",
    // Its other errors quote the server, so only their start is known.
    "^mcp-remote: (the response stream ended before the remote server answered this request)?",
    "Session not found|Missing session ID|No valid session ID|Server not initialized|Mcp-Session-Id header is required",
  ].join("|"),
);
// McpError: MCP error -32001: Request timed out
// SdkError: Request timed out
const SDK_TIMEOUT = /^(McpError: MCP error -32001|SdkError): Request timed out$/;
// Why Node's fetch failed, where that was not the other side's doing: its own timers, or a redirect that the AI SDK refuses.
const TELLING_CAUSE = /^((Headers|Body) Timeout Error|unexpected redirect)$/;
// McpError: MCP error -32001: Maximum total timeout exceeded
const TOTAL_TIMEOUT = /Maximum total timeout exceeded$/;
// SdkError: Cannot fulfil input request 'confirm': no handler is registered for 'elicitation/create' on this client.
// SdkError: Multi-round-trip request 'tools/call' still required input after 10 rounds (inputRequired.maxRounds)
const INPUT_NOT_GIVEN = /(?<=^SdkError: )(Cannot fulfil input request|Multi-round-trip request '[a-z/]+' still required input after)/;
// Tool call took too long; no response within 30s
const TIMEOUT = /timed?[ _-]?out|deadline|too long|time[ _-]?(limit|budget)|(within|after|exceeded) [\d.]+ ?(ms|s|m)/i;
// Cancelled by the user after 12 s
const USER_STOP = /user-cancel|(cancell?ed|stopped|aborted|interrupted) by (the )?user|user (cancell?ed|stopped|aborted)/i;
// application/problem+json
const MEDIA_TYPE = /^(application|text|image|audio|video|font|multipart|binary)\/[a-z]{1,12}\d?([.+-][a-z]{1,12}\d?){0,4}$/;
// text/html; charset=utf-8
const HTML_TYPE = /^(text\/html|application\/xhtml\+xml)/i;
// req-7, 3f2b8c1e-9d4a-4f6b-8e2c-7a1d5c9b0e3f
const PLAIN_ID = /^[\w.:-]{0,64}$/;
// notifications/roots/list_changed
const METHOD = /^[\w$./-]{1,128}$/;
// 2026-07-28
const REVISION = /^\d{4}-\d\d-\d\d$/;
const DEFAULT_ABORT = "AbortError: This operation was aborted";

/** The types that clients read, in the order in which a lenient one looks for them. */
const READ_TYPES = ["application/json", "text/event-stream"];
/** The statuses after which the same POST is another try of the same call. */
const RETRIED = [307, 308, 401, 403, 429, 502, 503];
/** The member of each method's result that must be a list. */
const LIST_IN_RESULT: Record<string, string> = {
  "tools/call": "content", "tools/list": "tools", "prompts/get": "messages", "prompts/list": "prompts",
  "resources/read": "contents", "resources/list": "resources",
};
const BLOCK_TYPES = ["text", "image", "audio", "resource_link", "resource", "tool_use", "tool_result"];
/** A healthy client gives these up unanswered, as it falls back or closes. */
const MAY_GO_UNANSWERED = ["server/discover", "initialize", "subscriptions/listen", "tasks/result"];
/** Without `attach`, a call that is never answered may never be seen to end. */
const MAX_CALLS = 10_000;
const MAX_SESSIONS = 8;
/** A shorter id of a session can stand in a request's id by chance. */
const MIN_SESSION = 8;
/** How long a failing response is held back, at most, to read the error code in its body. */
const ERROR_BODY_MS = 100;
/** When a call or a notification's POST is logged as still waiting. The last is just past mcpaudit's default for --stuck-after. */
const STILL_OPEN_MS = [2_000, 5_000, 10_000, 20_000, 31_000];

// Finer than Date.now(): a DELETE can lead the end of a stream by half a millisecond.
const now = (): number => performance.timeOrigin + performance.now();

function hash(secret: string | null | undefined): string | undefined {
  return secret ? `sha256 ${createHash("sha256").update(secret).digest("hex").slice(0, 16)}` : undefined;
}

const bare = (text: string): string => text.toLowerCase().replaceAll("-", "");

/** Any value can stand in an id's place, so what has no id's form, or holds a session's id, is hashed. Equal ids stay equal. */
function loggedId(id: unknown, sessions: string[]): unknown {
  const isPlainText = typeof id === "string" && PLAIN_ID.test(id) && !sessions.some((session) => bare(id).includes(session));
  const isPlain = id === undefined || id === null || typeof id === "number" || isPlainText;
  return isPlain ? id : hash(JSON.stringify(id));
}

function ifForm(form: RegExp, value: unknown): string | undefined {
  return typeof value === "string" && form.test(value) ? value : undefined;
}

function writeToStderr({ mcp_time, ...fields }: Fields): void {
  process.stderr.write(`${JSON.stringify({ time: mcp_time, ...fields })}\n`);
}

const isObject = (value: unknown): boolean => typeof value === "object" && value !== null && !Array.isArray(value);

/** The clients drop a result that is no object, an error that lacks its code or its message, and either beside a method. */
function isMessage({ jsonrpc, method, result, error }: Message): boolean {
  const hasResult = isObject(result) && (result?._meta === undefined || isObject(result._meta));
  const hasError = Number.isSafeInteger(error?.code) && typeof error?.message === "string";
  const hasMethod = typeof method === "string" && method !== "" && !isObject(result) && !isObject(error);
  return jsonrpc === "2.0" && (method === undefined ? hasResult || hasError : hasMethod);
}

/** The official SDK rejects a result with a reserved key of the wrong type, and the AI SDK takes it. */
function hasOddMeta({ result }: Message): boolean {
  const { progressToken = "", "io.modelcontextprotocol/related-task": task = {} } = result?._meta ?? {};
  return !["string", "number"].includes(typeof progressToken) || !isObject(task);
}

function isContentBlock(block: Fields | null): boolean {
  return BLOCK_TYPES.includes(String(block?.type)) && (block?.type !== "text" || typeof block.text === "string");
}

/** Reports whether a result has a value of the wrong kind, over which every client fails its call. */
function isUnfit(method: unknown, result: Fields): boolean {
  const member = LIST_IN_RESULT[String(method)];
  const list = member === undefined ? undefined : result[member];
  if (list !== undefined && !Array.isArray(list)) return true;
  return method === "tools/call" && (result.isError === null || list?.every(isContentBlock) === false);
}

/** Names a common fault of a result over which only the official SDK fails its call. */
function strictFault({ request: { method, protocol }, hasJSONBody }: Call, message: Message): string | undefined {
  const { resultType, content, structuredContent = {} } = message.result as Fields;
  const isStateless = protocol !== undefined;
  // The SDK takes an odd result of a handshake for an older server's, or closes, which the log shows.
  if (method === "server/discover" || method === "initialize") return undefined;
  if (isStateless && resultType === undefined) return "untyped";
  // In an event stream such a result is dropped, and the timeout shows that.
  if (!isStateless && hasOddMeta(message)) return hasJSONBody ? "loose" : undefined;
  const hasNull = Array.isArray(content) && content.some((block: Fields | null) => block?.annotations === null);
  // From 2026-07-28 on, structuredContent may be any value.
  const isLoose = hasNull || (!isStateless && !isObject(structuredContent));
  return method === "tools/call" && isLoose ? "loose" : undefined;
}

/** Returns the JSON-RPC messages in a text, or none if it holds anything else. */
function parseMessages(text: string): Message[] {
  try {
    const messages = [JSON.parse(text) as Message | Message[]].flat();
    return messages.every(isMessage) ? messages : [];
  } catch {
    return [];
  }
}

/** Splits a text/event-stream into events, from chunks of any size. */
class EventSplitter {
  private line = "";
  private heldCR = "";
  private event: StreamEvent = { name: "", data: [] };

  feed(chunk: string): StreamEvent[] {
    // As in the SDKs, a last CR ends its line only once the next character shows whether a LF belongs to it.
    const text = this.heldCR + chunk;
    this.heldCR = text.endsWith("\r") ? "\r" : "";
    const [first = "", ...others] = text.slice(0, text.length - this.heldCR.length).split(/\r\n|\r|\n/);
    const lines = [this.line + first, ...others];
    this.line = lines.pop() ?? "";
    const events: StreamEvent[] = [];
    for (const line of lines) {
      if (line !== "") {
        this.takeField(line);
        continue;
      }
      // As in the SDKs, an event without a data line counts for nothing, not even for its id.
      if (this.event.data.length > 0) events.push(this.event);
      this.event = { name: "", data: [] };
    }
    return events;
  }

  /** Returns the data of the event that has not had its blank line. */
  unfinished(): string {
    const last = /^data: ?(.*)$/s.exec(this.line)?.[1];
    return [...this.event.data, last ?? ""].join("\n");
  }

  private takeField(line: string): void {
    const [, field, value = ""] = /^([^:]*):? ?(.*)$/s.exec(line) ?? [];
    if (field === "data") this.event.data.push(value);
    if (field === "event") this.event.name = value;
    if (field === "id") this.event.id = value;
  }
}

/** Returns a response whose body reports each read as it starts, each chunk, and then how it ended. */
function observeBody(response: Response, onText: (text: string) => void, onEnd: OnEnd, onRead?: () => void): Response {
  // This keeps the response alive. Node cancels a body that nobody reads yet once its response is collected.
  const body = (): ReadableStream<Uint8Array> => response.body as ReadableStream<Uint8Array>;
  let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  const decoder = new TextDecoder();
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(controller) {
      onRead?.();
      reader ??= body().getReader();
      const { done, value } = await reader.read().catch((error: unknown) => {
        onEnd("error", error);
        throw error;
      });
      if (done) {
        onEnd("eof");
        return controller.close();
      }
      onText(decoder.decode(value, { stream: true }));
      controller.enqueue(value);
    },
    cancel(reason) {
      onEnd("client-abort");
      return (reader ?? body()).cancel(reason);
    },
  };
  const observed = new Response(new ReadableStream(source, { highWaterMark: 0 }), response);
  return Object.defineProperties(observed, { url: { value: response.url }, redirected: { value: response.redirected } });
}

/** Returns the JSON-RPC error in a failing response, and leaves its body to be read again. */
async function errorIn(response: Response): Promise<Message | undefined> {
  if (response.status < 400 || !response.headers.get("content-type")?.includes("json")) return undefined;
  const body = response.clone().text().catch(() => "");
  const limit = new Promise<string>((resolve) => setTimeout(resolve, ERROR_BODY_MS, "").unref());
  return parseMessages(await Promise.race([body, limit]))[0];
}

function errorFields(message: Message | undefined): Fields {
  const code = message?.error?.code;
  return { code: Number.isInteger(code) ? code : undefined, error: SERVER_ERROR.exec(String(message?.error?.message))?.[0] };
}

/** Says how a POST failed, from the transport's error. The SDK has the HTTP status in `code`, or from 2.x on in `status`. */
function failureFields(error: unknown): Fields {
  const { name, message, code, status } = (error ?? {}) as Fields;
  if (name === "AbortError") return { end: "client-abort" };
  if (message === "fetch failed") return { end: "error" };
  return { status: [status, code].find((value) => typeof value === "number" && value >= 300 && value < 600) };
}

/** A server can put any text in Content-Type, so what is no media type is withheld. */
function loggedType(contentType: string): string {
  const type = contentType.split(";")[0]?.trim() ?? "";
  if (type === "" || MEDIA_TYPE.test(type)) return type;
  // Clients read any type that starts like that as JSON.
  return type.startsWith("application/json") ? "application/json+withheld" : "withheld";
}

/** Returns a response's type, and after a comma any other that some clients read. Fetch joins a repeated header so. */
function loggedTypes({ headers }: Response): string {
  const [first = "", ...others] = (headers.get("content-type") ?? "").toLowerCase().split(",").map(loggedType);
  return [...new Set([first, ...others.filter((type) => READ_TYPES.includes(type))])].join(", ");
}

/** Clients read the body of any success but a 202, and some frameworks answer each POST with 201. */
const hasAnswerBody = ({ ok, status, body }: Response): boolean => ok && status !== 202 && body !== null;

/** A gateway can answer a POST with its login page and a 200. Express gives the text of a 202 that type too. */
function isPage({ status, headers }: Response): boolean {
  return status !== 202 && HTML_TYPE.test(headers.get("content-type") ?? "");
}

/** Returns the type that only a lenient client finds in a Content-Type such as Application/JSON or application/json-rpc. */
function lenientType({ headers }: Response): string | undefined {
  const sent = headers.get("content-type") ?? "";
  const isExact = !sent.includes(",") && READ_TYPES.includes(sent.split(";")[0]?.trim() ?? "");
  return isExact ? undefined : READ_TYPES.find((type) => sent.toLowerCase().includes(type));
}

/** Returns the type of such a response for the log. Capitals are kept, since they may be all that a client refuses. */
function refusableType(response: Response): string {
  const type = response.headers.get("content-type")?.split(/[;,]/)[0]?.trim() ?? "";
  return READ_TYPES.includes(type.toLowerCase()) ? type : loggedTypes(response);
}

/** Says what a call still waits for, if it goes on as a task or needs the client's input. */
function pendingFields(state: Message["result"]): Fields {
  const { taskId, status } = state?.task ?? state ?? {};
  const task = typeof taskId === "string" ? hash(taskId) : undefined;
  if (state?.resultType === "input_required" || (task && status === "input_required")) return { task, pending: "input" };
  return { task, pending: task && status === "working" ? "work" : undefined };
}

/**
 * Returns why a signal fired, when called from its listener. Under protocol 2026-07-28 the SDK
 * aborts with no reason, for its own timer as for its caller, and only the stack tells them apart.
 */
function abortReason(signal: AbortSignal): string {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 30;
  const stack = new Error().stack ?? "";
  Error.stackTraceLimit = limit;
  return /\btimeoutHandler\b/.test(stack) ? "SdkError: Request timed out" : String(signal.reason);
}

/** What all logs have to say if the process exits. They share one listener, which goes with the last. */
const exitReports = new Set<() => void>();

function reportExit(): void {
  for (const report of exitReports) report();
}

/**
 * Reports a wait as it goes on, and an exit in its midst, until the returned function is called. A signal ends the
 * process with no line, and a listener for it would keep the process alive, so only the reminders show that wait.
 */
function followWait(onStillOpen: () => void, onExit: () => void): () => void {
  const reminders = STILL_OPEN_MS.map((wait) => setTimeout(onStillOpen, wait).unref());
  if (exitReports.size === 0) process.on("exit", reportExit);
  exitReports.add(onExit);
  return () => {
    reminders.forEach(clearTimeout);
    exitReports.delete(onExit);
    if (exitReports.size === 0) process.off("exit", reportExit);
  };
}

/** Reports when a signal fires, until the returned function is called. */
function followSignal(signal: AbortSignal, onAbort: () => void): () => void {
  // A listener on the caller's own signal would count towards Node's warning of a leak. Node before 20.3 has no `any`.
  const copy = typeof AbortSignal.any === "function" ? AbortSignal.any([signal]) : undefined;
  copy?.addEventListener("abort", onAbort);
  return () => copy?.removeEventListener("abort", onAbort);
}

/** Ties a call of the client's `request` to the message that it sends. The transport fills it in. */
interface Watch {
  signal: AbortSignal | undefined;
  onReturn?: () => void;
  onThrow?: (error: unknown) => void;
}

const watchedClients = new WeakSet<Client>();
/** That of the `request` which is running. The SDK hands its message to the transport before it first waits. */
let startingRequest: Watch | undefined;

/** The SDK tells its transport nothing when `maxTotalTimeout` ends a call, or when it rejects a result. */
function watchRequests(client: Client): void {
  if (watchedClients.has(client)) return;
  watchedClients.add(client);
  const request = client.request.bind(client) as (...args: unknown[]) => Promise<unknown>;
  client.request = (...args: unknown[]) => {
    const options = args.at(-1) as { signal?: unknown } | undefined;
    const watch: Watch = { signal: options?.signal instanceof AbortSignal ? options.signal : undefined };
    const returned = (result: unknown): unknown => {
      watch.onReturn?.();
      return result;
    };
    const threw = (error: unknown): never => {
      watch.onThrow?.(error);
      throw error;
    };
    startingRequest = watch;
    try {
      return request(...args).then(returned, threw);
    } finally {
      startingRequest = undefined;
    }
  };
}

class Logger {
  private readonly client = randomUUID().slice(0, 8);
  private readonly calls = new Map<Id, Call>();
  /** The ids of calls that went on as tasks. A signal that ends the polling cancels the call too. */
  private readonly tasks = new Set<Id>();
  /** The server's own requests that have no reply yet, with the session of each. */
  private readonly serverRequests = new Map<Id, string | undefined>();
  private readonly watchedSignals = new WeakSet<AbortSignal>();
  private readonly options: EventLogOptions;
  private origin: string | undefined;
  private fetching = false;
  private attached = false;
  private hasWatchedMessage = false;
  /** Whether the transport has sent a message without this log's fetch. */
  private bypassesFetch = false;
  /** Whether the client is the AI SDK's, which takes some results that the official SDK rejects. */
  private isLenient = false;
  private notifications = 0;
  /** Lines are numbered, so that mcpaudit can tell when some are missing. */
  private lines = 0;
  /** The latest ids of sessions, without dashes and in lower case. Some clients build their requests' ids from them. */
  private sessions: string[] = [];
  /** Whether the transport is HTTP+SSE, on which an answer does not depend on the response to its POST. */
  private hasChannel = false;
  /** An initialize that has its result, until the client shows whether it takes that. */
  private handshake: Call | undefined;
  /** The calls whose latest result has asked for input, and whose next request has yet to be sent. */
  private readonly betweenRounds = new Set<Rounds>();
  /** The line of a DELETE that has had no response, until that is logged. */
  private deletion: Fields | undefined;

  constructor(options: EventLogOptions) {
    this.options = options;
  }

  async fetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
    const started = now();
    const request = input instanceof Request ? input : undefined;
    const headers = new Headers(init?.headers ?? request?.headers);
    const session = this.hashSession(headers.get("mcp-session-id"));
    const body = init?.body ?? (await request?.clone().text());
    const messages = typeof body === "string" ? parseMessages(body) : [];
    if (messages.length > 0) this.origin = new URL(request?.url ?? String(input)).origin;
    if (!this.fetching) this.log("logger", undefined, { events: FETCH_KINDS });
    this.fetching = true;
    this.isLenient ||= headers.get("user-agent")?.includes("ai-sdk/") === true;

    const resumed = headers.get("last-event-id");
    const owners = this.ownersOf(messages, session, resumed);
    // In a batch, the calls show what came of the POST.
    const notified = owners.length === 0 ? this.notifying(messages[0], session) : undefined;
    const signal = init?.signal ?? request?.signal;
    for (const call of owners) {
      call.signal = signal;
      this.openLeg(call);
    }
    if (signal && owners.length > 0) this.watchSignal(signal);

    const deletion = (init?.method ?? request?.method) === "DELETE" && session ? { mcp_time: started, session } : undefined;
    if (deletion) this.deletion = deletion;

    const response = await (this.options.fetch ?? fetch)(input as URL, init).catch((error: unknown) => {
      for (const call of owners) this.endLeg(call, "error", error);
      notified?.({ end: signal?.aborted ? "client-abort" : "error" });
      throw error;
    });
    notified?.({ status: response.status, content_type: loggedTypes(response), ...errorFields(await errorIn(response)) });
    if (response.ok) messages.forEach((message) => (isPage(response) ? this.gotPage(message) : this.delivered(message)));
    if (deletion) {
      this.deletion = undefined;
      this.log("session_delete", undefined, { ...deletion, status: response.status });
    }
    return this.observe(response, owners, signal, Boolean(resumed));
  }

  attach(transport: Transport, client?: Client): void {
    if (client) watchRequests(client);
    const { send } = transport;
    const session = (): string | undefined => this.hashSession(transport.sessionId);
    // The first request is logged before any fetch has shown the URL.
    this.origin ??= (transport as { _url?: URL })._url?.origin;
    this.attached = true;
    this.log("logger", undefined, { events: ATTACH_KINDS });

    this.watchHandlers(transport);
    transport.send = async (message, options) => {
      if ((message as Message).method === "notifications/initialized") this.recoverHandlers(transport);
      const call = this.sent(message as Message, session());
      const { requestSignal: signal } = (options ?? {}) as RequestOptions;
      if (call && startingRequest) this.watchCall(call, message as Message, startingRequest);
      else if (call?.request.follow_up) this.continueRounds(call, message as Message);
      if (call) signal?.addEventListener("abort", () => this.giveUp(call, abortReason(signal)));
      const isUnseenPost = this.bypassesFetch && this.origin?.startsWith("http");
      const notified = isUnseenPost ? this.notifying(message as Message, session()) : undefined;
      try {
        await send.call(transport, message, options);
        this.bypassesFetch = !this.fetching;
        // The transport takes a login page for a success, so its word counts only for want of the response.
        if (this.bypassesFetch) this.delivered(message as Message);
        notified?.({ end: "eof" });
      } catch (error) {
        if (call) this.settle(call, "error");
        notified?.(failureFields(error));
        throw error;
      }
    };
  }

  /** The AI SDK replaces the handlers that it finds. That shows when it goes on from an answer that has not passed them. */
  private recoverHandlers(transport: Transport): void {
    const missed = [...this.calls.values()].find((call) => call.request.method === "initialize" && !call.answered);
    if (!missed || this.hasWatchedMessage) return;
    this.isLenient = true;
    this.received({ jsonrpc: "2.0", id: missed.id, result: {} });
    this.watchHandlers(transport);
  }

  private watchHandlers(transport: Transport): void {
    const { onmessage, onerror, onclose } = transport;
    transport.onmessage = (delivered, extra) => {
      const message = delivered as Message;
      this.hasWatchedMessage = true;
      // An answer in a JSON body comes before its `send` returns, and so can the notification that follows it.
      this.bypassesFetch = !this.fetching;
      const call = this.callAnsweredBy(message);
      if (!this.fetching || (call && !call.answered)) this.received(message);
      if (call && call !== this.handshake) this.handedOver(call, message);
      onmessage?.(delivered, extra);
    };
    transport.onerror = (error) => {
      const known = TRANSPORT_ERROR.exec(String(error))?.[0];
      if (known) this.log("transport_error", undefined, { session: this.hashSession(transport.sessionId), error: known });
      onerror?.(error);
    };
    transport.onclose = () => {
      this.settleHandshake("error");
      for (const call of this.calls.values()) {
        // During its server/discover probe, the SDK takes the answer past all handlers.
        if (call.answered) continue;
        this.endLeg(call, "client-abort");
        this.settle(call, "error");
      }
      for (const call of this.calls.values()) this.forget(call);
      onclose?.();
    };
  }

  private watchCall(call: Call, { params = {} }: Message, watch: Watch): void {
    startingRequest = undefined;
    call.isWatched = true;
    const rounds: Rounds = { latest: call, target: params, signal: watch.signal };
    call.rounds = rounds;
    watch.onReturn = () => {
      this.endRounds(rounds);
      if (call.isBeingChecked) this.settle(call, "result");
    };
    watch.onThrow = (error) => this.callerFailed(rounds, String(error));
  }

  /** The transport hears nothing of a caller that gives up while the client gathers input. */
  private awaitNextRound(rounds: Rounds, requestState: unknown): void {
    if (rounds.isOver || this.betweenRounds.has(rounds)) return;
    rounds.requestState = requestState;
    this.betweenRounds.add(rounds);
    const { signal } = rounds;
    // A handler that hangs keeps the call from failing, even after its signal has fired.
    rounds.stopWatching = signal && followSignal(signal, () => this.giveUpBetweenRounds(rounds, String(signal.reason)));
  }

  /** Takes a request that brings input. The SDK sends it past `request`, so only its parameters show whose it is. */
  private continueRounds(call: Call, { params = {} }: Message): void {
    const similar = [...this.betweenRounds].filter(({ latest, target }) => {
      return latest.request.method === call.request.method && target.name === params.name && target.uri === params.uri;
    });
    const equal = similar.filter(({ target, requestState }) => target.arguments === params.arguments && requestState === params.requestState);
    const fitting = equal.length > 0 ? equal : similar;
    const [rounds] = fitting;
    if (!rounds) return;
    for (const twin of fitting) twin.hasTwin ||= fitting.length > 1;
    this.stopAwaitingRound(rounds);
    rounds.latest = call;
    call.rounds = rounds;
  }

  private stopAwaitingRound(rounds: Rounds): void {
    this.betweenRounds.delete(rounds);
    rounds.stopWatching?.();
    rounds.stopWatching = undefined;
  }

  private endRounds(rounds: Rounds): void {
    this.stopAwaitingRound(rounds);
    rounds.isOver = true;
  }

  private giveUpBetweenRounds(rounds: Rounds, reason: string): void {
    this.endRounds(rounds);
    // Its request was settled by the result that asked for input, and is taken back for this.
    this.calls.set(rounds.latest.id, rounds.latest);
    this.giveUp(rounds.latest, reason);
  }

  /** Takes an answer that the transport gives to the client. */
  private handedOver(call: Call, { result, error }: Message): void {
    // The client goes on with such a call in another request.
    const asksForInput = result?.resultType === "input_required";
    if (asksForInput && call.rounds) this.awaitNextRound(call.rounds, result.requestState);
    call.isBeingChecked = call.isWatched === true && !error && !asksForInput;
    if (call.isBeingChecked) return;
    // The caller will not get that result, and without the client nothing shows its error.
    if (call.rejectedAs) this.forget(call);
    else this.settle(call, error ? "error" : "result");
  }

  private callerFailed(rounds: Rounds, error: string): void {
    const { latest: call, signal } = rounds;
    const wasBetweenRounds = this.betweenRounds.has(rounds);
    this.endRounds(rounds);
    const inputError = INPUT_NOT_GIVEN.exec(error)?.[0];
    if (call.isBeingChecked) {
      // The error quotes the result, so these words of the SDK 2.x stand in for it.
      this.settle(call, "error", `Invalid result for ${String(call.request.method)}:`);
    } else if (inputError) {
      this.log("settled", call, { outcome: "error", error: inputError });
    } else if (TOTAL_TIMEOUT.test(error)) {
      if (wasBetweenRounds) this.log("settled", call, { outcome: "timeout" });
      else this.settle(call, "timeout");
    } else if (wasBetweenRounds && signal?.aborted) {
      this.giveUpBetweenRounds(rounds, String(signal.reason));
    } else if (wasBetweenRounds && !rounds.hasTwin) {
      // A handler has thrown. Its error can quote anything, so these words of the SDK stand in for it.
      this.log("settled", call, { outcome: "error", error: "Cannot fulfil input request" });
    }
  }

  private hashSession(session: string | null | undefined): string | undefined {
    const isNew = session && session.length >= MIN_SESSION && !this.sessions.includes(bare(session));
    if (isNew) this.sessions = [...this.sessions.slice(-MAX_SESSIONS), bare(session)];
    return hash(session);
  }

  private log(kind: string, call: Call | undefined, fields: Fields = {}): void {
    const { write = writeToStderr, server } = this.options;
    this.lines++;
    // The time is not in `time`, which pino and its like add themselves.
    const common = { mcp_time: now(), mcp_seq: this.lines, mcp_event: kind, client: this.client, server, url: this.origin };
    try {
      const event = { ...common, session: call?.session, id: call?.id, ...fields };
      write({ ...event, id: loggedId(event.id, this.sessions) });
    } catch {
      // A broken log must not break the call.
    }
  }

  /** Returns the calls that a POST sends or a GET resumes. */
  private ownersOf(messages: Message[], session: string | undefined, resumed: string | null): Call[] {
    if (resumed) return [...this.calls.values()].filter((call) => call.lastEventId === resumed);
    return messages.flatMap((message) => {
      // It is known already if the transport has sent it, or if this POST is another try.
      const known = message.method === undefined ? undefined : this.calls.get(message.id as Id);
      if (known?.turnedAway) this.triedAgain(known);
      return known ?? this.sent(message, session) ?? [];
    });
  }

  /** Logs another try as it starts. Its headers are too late to show it: on HTTP+SSE the answer can come first. */
  private triedAgain(call: Call): void {
    this.log("request", call, call.request);
    const answer = call.answerAfterChallenge;
    call.turnedAway = false;
    call.wasChallenged = undefined;
    call.answerAfterChallenge = undefined;
    // The client was signing in, so its caller was still waiting when that answer came.
    if (answer) this.received(answer);
  }

  /** Logs a message of the client, and returns the call that it starts. */
  private sent({ id, method, params }: Message, session: string | undefined): Call | undefined {
    if (method !== undefined) this.settleHandshake("result");
    if (method === "notifications/cancelled") {
      this.cancelled(params?.requestId as Id, String(params?.reason ?? ""), session);
    }
    if (method === undefined || id === undefined || id === null) return undefined;
    // A model sometimes writes the arguments into the name.
    const hasName = method === "tools/call" || method === "prompts/get";
    const name = hasName ? /^[\p{L}\d_./:-]+(?=$|[\s(<{[])/u.exec(String(params?.name ?? ""))?.[0] : undefined;
    const protocol = params?._meta?.["io.modelcontextprotocol/protocolVersion"];
    const task = pendingFields({ taskId: params?.taskId }).task;
    // Only from 2026-07-28 on, where each request names its protocol, can one bring the input for an earlier one.
    const follow_up = protocol === undefined ? undefined : params?.inputResponses !== undefined || params?.requestState !== undefined;
    const request = { method: ifForm(METHOD, method), name, protocol: ifForm(REVISION, protocol), task, follow_up };
    const call: Call = { id, session, request, progressToken: params?._meta?.progressToken, isPoll: method === "tasks/get" };
    this.calls.get(id)?.stopFollowing?.();
    this.calls.set(id, call);
    if (this.calls.size > MAX_CALLS) this.forget(this.calls.values().next().value as Call);
    this.follow(call);
    this.log("request", call, request);
    return call;
  }

  private follow(call: Call): void {
    if (call.answered || this.calls.get(call.id) !== call) return;
    call.stopFollowing ??= followWait(() => this.log("waiting", call), () => this.log("exit", call));
  }

  private unfollow(call: Call): void {
    call.stopFollowing?.();
    call.stopFollowing = undefined;
  }

  private forget(call: Call): void {
    this.unfollow(call);
    this.calls.delete(call.id);
  }

  /** Logs that a notification's POST starts. If that of notifications/initialized fails, so does the connect. */
  private notifying(message: Message | undefined, session: string | undefined): NotificationOutcome | undefined {
    const method = message?.id === undefined ? message?.method : undefined;
    // These two are about a request, whose outcome does not depend on their POST.
    if (method === undefined || method === "notifications/cancelled" || method === "notifications/progress") return undefined;
    const post = ++this.notifications;
    const logStatus = (fields: Fields): void => this.log("notification_status", undefined, { session, post, ...fields });
    this.log("notification", undefined, { session, post, method: ifForm(METHOD, method) });
    // No timer of the SDK covers this POST, and a caller whose connect hangs may give up by ending its process.
    const stopFollowing = followWait(() => logStatus({ end: "open" }), () => logStatus({ end: "client-abort" }));
    return (fields) => {
      stopFollowing();
      logStatus(fields);
    };
  }

  private cancelled(id: Id, reason: string, session: string | undefined): void {
    const call = this.calls.get(id);
    if (call) return this.giveUp(call, reason);
    if (this.tasks.delete(id)) {
      const known = TIMEOUT.test(reason) ? "TimeoutError: The operation was aborted due to timeout" : DEFAULT_ABORT;
      return this.log("cancel", undefined, { session, id, reason: known });
    }
    // After an answer, only the SDK's own timer shows a caller that still waits. A signal fires in any case.
    if (!this.attached && SDK_TIMEOUT.test(reason)) this.log("cancel", undefined, { session, id, reason });
  }

  private giveUp(call: Call, reason: string): void {
    if (this.calls.get(call.id) !== call) return;
    if (TIMEOUT.test(reason) && !USER_STOP.test(reason)) {
      this.log("cancel", call, { reason: SDK_TIMEOUT.test(reason) ? reason : "Request timed out" });
      this.settle(call, "timeout");
    } else if (reason === "" || reason.startsWith("AbortError")) {
      // A timer that calls abort() gives this reason too, so the outcome stays open.
      this.log("cancel", call, { reason: DEFAULT_ABORT });
      this.forget(call);
    } else {
      this.log("cancel", call, { reason: "cancelled by the caller" });
      this.settle(call, "abort");
    }
  }

  /** Without `attach`, the signal of a fetch may be all that shows a caller giving up. */
  private watchSignal(signal: AbortSignal): void {
    if (this.attached || this.watchedSignals.has(signal)) return;
    this.watchedSignals.add(signal);
    signal.addEventListener("abort", () => {
      const reason = abortReason(signal);
      if (this.handshake?.signal === signal && reason.startsWith("AbortError")) this.settleHandshake("error");
      for (const call of this.calls.values()) {
        if (call.signal !== signal) continue;
        // With no reason given, the whole client may be closing. The end of an open leg says just that,
        // and on HTTP+SSE nothing else fires this signal.
        if (call.legOpen && reason.startsWith("AbortError")) this.endLeg(call, "client-abort");
        else if (this.hasChannel && reason.startsWith("AbortError")) this.settle(call, "error");
        else this.giveUp(call, reason);
      }
    });
  }

  private settle(call: Call, outcome: string, error?: string): void {
    if (this.calls.get(call.id) !== call) return;
    this.forget(call);
    // A log may be cut just before this line, which must then tell a failure from the server's own error.
    const lacksAnswer = outcome === "error" && !call.answered && !MAY_GO_UNANSWERED.includes(String(call.request.method));
    this.log("settled", call, { outcome, error, unanswered: lacksAnswer || undefined });
  }

  /** A client that closes between the result of its initialize and its next message has failed to connect. */
  private settleHandshake(outcome: string): void {
    const call = this.handshake;
    this.handshake = undefined;
    if (!call) return;
    this.forget(call);
    if (this.attached || outcome === "error") this.log("settled", call, { outcome });
  }

  /** A call may wait for a person's reply to an elicitation, and must then not pass for a slow one. */
  private serverAsked({ id, method }: Message, owner: Call | undefined): void {
    if (method === "ping" || id === undefined || id === null || this.serverRequests.size >= MAX_CALLS) return;
    const session = (owner ?? [...this.calls.values()].at(-1))?.session;
    this.serverRequests.set(id, session);
    this.log("server_request", undefined, { session, id, method: ifForm(METHOD, method) });
  }

  /** Takes a message that the server has accepted. Until then it still waits for a reply. */
  private delivered({ id, method }: Message): void {
    if (method === undefined) this.serverRequestEnded(id as Id);
  }

  /** Takes a message whose POST got an HTML page. That is most likely not the server's, though a lax one may send such a page. */
  private gotPage({ id, method }: Message): void {
    if (method !== undefined || !this.serverRequests.has(id as Id)) return;
    this.log("reply_got_page", undefined, { session: this.serverRequests.get(id as Id), id });
  }

  private serverRequestEnded(id: Id): void {
    const session = this.serverRequests.get(id);
    if (this.serverRequests.delete(id)) this.log("server_request_end", undefined, { session, id });
  }

  private callAnsweredBy({ id, method }: Message): Call | undefined {
    if (method !== undefined || id === undefined || id === null) return undefined;
    // Like the SDK, take "3" for 3.
    return this.calls.get(id) ?? this.calls.get(Number(id));
  }

  /** Logs a message of the server, which came on the leg of `owner` if that is known. */
  private received(message: Message, owner?: Call): void {
    if (message.method === "notifications/subscriptions/acknowledged") {
      const call = owner ?? this.calls.get(message.params?._meta?.["io.modelcontextprotocol/subscriptionId"] as Id);
      if (call) this.log("acknowledged", call);
    } else if (message.method?.startsWith("notifications/")) {
      // Any notification on a call's leg shows that the server is at work on it.
      const token = message.params?.progressToken;
      const hasToken = (candidate: Call): boolean => token !== undefined && candidate.progressToken === token;
      const call = owner ?? [...this.calls.values()].find(hasToken);
      if (call) this.log("progress", call);
    }
    if (message.method !== undefined) this.serverAsked(message, owner);
    if (message.method === "notifications/cancelled") this.serverRequestEnded(message.params?.requestId as Id);
    if (message.method?.startsWith("notifications/tasks")) {
      this.log("task_status", undefined, pendingFields(message.params));
    }
    // The error that mcp-leg-guard.ts makes up is no answer.
    if (message.method !== undefined || message.error?.data?.legLost) return;
    const call = this.callAnsweredBy(message);
    // JSON-RPC forbids both, even as "error":null.
    if (call && "result" in message && "error" in message) return this.log("dropped", call, { why: "invalid" });
    // The clients drop a response with a member besides jsonrpc, id and its outcome, and go on waiting.
    if (call && Object.keys(message).length !== 3) return this.log("dropped", call, { why: "extra-member" });
    if (call?.wasChallenged?.()) {
      // The caller has failed, unless the client signs in and tries again. Only then does this answer count.
      call.answerAfterChallenge = message;
      return;
    }
    const state = pendingFields(message.result);
    if (call) call.rejectedAs = this.rejection(call, message);
    const form = { odd_meta: hasOddMeta(message) || undefined, rejected: call?.rejectedAs };
    this.log("response", call ?? owner, { id: message.id ?? null, ...errorFields(message), ...state, ...form });
    if (!call) return;
    call.answered = true;
    this.unfollow(call);
    if (call.request.method === "initialize" && !message.error) this.handshake = call;
    if (state.pending && !call.isPoll) this.tasks.add(call.id);
    if (this.tasks.size > MAX_CALLS) this.tasks.delete(this.tasks.values().next().value as Id);
    if (!this.attached) this.forget(call);
  }

  /** Names the fault over which the client will fail a call. A client that was attached shows that by itself. */
  private rejection(call: Call, message: Message): string | undefined {
    if (call.isWatched || !isObject(message.result)) return undefined;
    if (isUnfit(call.request.method, message.result as Fields)) return "unfit";
    return this.isLenient ? undefined : strictFault(call, message);
  }

  private openLeg(call: Call): void {
    call.legOpen = true;
    this.follow(call);
  }

  private closeLeg(call: Call): void {
    call.legOpen = false;
    // Only an open leg shows `fetch` alone that a caller still waits, unless the answer is due on the stream of HTTP+SSE.
    if (!this.attached && !this.hasChannel) this.unfollow(call);
  }

  private endLeg(call: Call, end: string, failure?: unknown): void {
    if (!call.legOpen) return;
    this.closeLeg(call);
    // The DELETE may be what has ended the leg, and the process may not live to see its response.
    if (this.deletion && !call.answered) {
      this.log("session_delete", undefined, this.deletion);
      this.deletion = undefined;
    }
    const { name, cause } = (failure ?? {}) as { name?: string; cause?: Error };
    const error = ifForm(TELLING_CAUSE, cause?.message);
    // A fetch that the application has wrapped can have a signal of its own.
    const aborted = end === "error" && (call.signal?.aborted || name === "AbortError" || name === "TimeoutError");
    this.log("leg_end", call, { end: aborted ? "client-abort" : end, error, last_event_id: hash(call.lastEventId) });
  }

  /** Logs a response's headers, and returns it with a body that logs the rest. */
  private async observe(response: Response, owners: Call[], signal: Call["signal"], resumes: boolean): Promise<Response> {
    const { status, headers } = response;
    const mayAnswer = hasAnswerBody(response);
    const contentType = headers.get("content-type")?.split(";")[0]?.trim().toLowerCase() ?? "";
    const failure = owners.length > 0 ? await errorIn(response) : undefined;
    // No client looks at the type of a resuming GET's response, or at that of a POST's on HTTP+SSE.
    const readAs = mayAnswer && owners.length > 0 && !resumes && !this.hasChannel ? lenientType(response) : undefined;
    const typeFields = readAs ? { content_type: refusableType(response), unread: true } : { content_type: loggedTypes(response) };
    for (const call of owners) {
      call.session ??= hash(headers.get("mcp-session-id"));
      call.turnedAway = RETRIED.includes(status);
      this.log("headers", call, { status, ...typeFields, ...errorFields(failure) });
    }
    if (readAs) return this.observeRefusable(response, readAs, owners, signal);
    // On HTTP+SSE the server may run a call that was challenged, so the call is kept for what the stream brings.
    const isChallengeBesideChannel = (status === 401 || status === 403) && this.hasChannel && owners.length > 0;
    if (failure && this.callAnsweredBy(failure) && !isChallengeBesideChannel) this.received(failure);
    // The clients read the response to a resuming GET as a stream, whatever its type.
    if (mayAnswer && (contentType === "text/event-stream" || (resumes && owners.length > 0))) {
      return this.observeStream(response, owners, signal);
    }
    if (mayAnswer && contentType === "application/json" && owners.length > 0) {
      return this.observeJSON(response, owners);
    }
    for (const call of owners) this.closeLeg(call);
    // With `attach`, the log has what the caller saw.
    return isChallengeBesideChannel && !this.attached ? this.observeChallenge(response, owners) : response;
  }

  /** Refusing a body is not closing a leg, so the leg counts as open only once the client asks for the body, which may stay silent. */
  private observeRefusable(response: Response, readAs: string, owners: Call[], signal: Call["signal"]): Response {
    let isReadLogged = false;
    const onRead = (): void => {
      if (isReadLogged) return;
      isReadLogged = true;
      for (const call of owners) {
        this.openLeg(call);
        this.log("body_read", call);
      }
    };
    for (const call of owners) this.closeLeg(call);
    const read = observeBody(response, () => undefined, () => undefined, onRead);
    const observed = readAs === "application/json" ? this.observeJSON(read, owners) : this.observeStream(read, owners, signal);
    // The SDK 2.x drains a body that it refuses with text(). Clients take an answer with json(), or as a stream.
    return Object.defineProperty(observed, "text", { value: () => response.text() });
  }

  /** A client that reads a challenge's body fails its call only at that body's end, and takes an answer until then. */
  private observeChallenge(response: Response, owners: Call[]): Response {
    let ended = false;
    const observed = response.body ? observeBody(response, () => undefined, () => (ended = true)) : response;
    for (const call of owners) call.wasChallenged = () => ended || !observed.bodyUsed;
    return observed;
  }

  private observeJSON(response: Response, owners: Call[]): Response {
    const chunks: string[] = [];
    for (const call of owners) call.hasJSONBody = true;
    const onEnd: OnEnd = (end, failure) => {
      if (end === "eof") this.takeData(chunks.join(""), owners[0]);
      for (const call of owners) this.endLeg(call, end, failure);
    };
    return observeBody(response, (text) => chunks.push(text), onEnd);
  }

  private observeStream(response: Response, owners: Call[], signal: Call["signal"]): Response {
    const splitter = new EventSplitter();
    let sawUnfinished = false;
    // On HTTP+SSE one stream carries all answers.
    let isChannel = false;
    const onText = (text: string): void => {
      for (const event of splitter.feed(text)) {
        isChannel ||= event.name === "endpoint";
        this.hasChannel ||= isChannel;
        this.takeEvent(event, owners);
      }
      // A stream can stall just short of the blank line. If that comes after all, the answer counts.
      if (!sawUnfinished && /[}\]]\s*$/.test(text.slice(-4))) {
        sawUnfinished = this.logDropped(splitter.unfinished(), "unterminated");
      }
    };
    const onEnd: OnEnd = (end, failure) => {
      for (const call of owners) this.endLeg(call, end, failure);
      const byClient = end === "client-abort" || signal?.aborted;
      if (isChannel && !byClient) this.log("transport_error", undefined, { error: "SSE error: the stream ended" });
    };
    return observeBody(response, onText, onEnd);
  }

  private takeEvent(event: StreamEvent, owners: Call[]): void {
    for (const call of owners) call.lastEventId = event.id || call.lastEventId;
    const data = event.data.join("\n");
    if (event.name !== "" && event.name !== "message") this.logDropped(data, "event-name");
    // The clients take a list only as a JSON body.
    else if (data.trimStart().startsWith("[")) this.logDropped(data, "invalid");
    else if (data.trim() !== "") this.takeData(data, owners[0]);
  }

  private takeData(data: string, owner: Call | undefined): void {
    const messages = parseMessages(data);
    if (messages.length === 0 && owner) this.log("dropped", owner, { why: "invalid" });
    // On HTTP+SSE it is no one call's. With `attach`, the transport reports it.
    const isUnowned = messages.length === 0 && !owner && this.hasChannel && !this.attached;
    if (isUnowned) this.log("transport_error", undefined, { error: "SyntaxError" });
    for (const message of messages) this.received(message, owner);
  }

  /** Logs the answers in data that clients do not act on, and reports whether there was one. */
  private logDropped(data: string, why: string): boolean {
    const calls = parseMessages(data).flatMap((message) => this.callAnsweredBy(message) ?? []);
    for (const call of calls) this.log("dropped", call, { why });
    return calls.length > 0;
  }
}

export function eventLog(options: EventLogOptions = {}): EventLog {
  const logger = new Logger(options);
  return {
    fetch: (input, init) => logger.fetch(input, init),
    // Where attach is a callback, as of forEach, its second argument is no client.
    attach: (transport, client) => logger.attach(transport, typeof client?.request === "function" ? client : undefined),
  };
}

package errortext

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/logs/internal/lines"
)

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func FuzzRead(f *testing.F) { dialecttest.Fuzz(f, Dialect, pythonTimeout, nodeCrash) }

// requests describes each request by its method and the entries of its events, as in "tools/call: ts1-timeout".
func requests(t *testing.T, log string, others ...dialect.Dialect) string {
	t.Helper()
	_, events := dialecttest.Events(t, log+"\n", append(others, Dialect)...)
	var all []string
	for _, e := range events {
		switch {
		case e.Flags.Has(capture.Implied) && e.Flags.Has(capture.MaybeNotMCP):
			all = append(all, "maybe:")
		case e.Flags.Has(capture.Implied):
			all = append(all, cmp.Or(e.Method, "request")+":")
		case e.KnownText != "":
			all[len(all)-1] += " " + e.KnownText
		}
	}
	return strings.Join(all, "; ")
}

// at starts a line with a time, so many milliseconds into a minute.
func at(ms int, text string) string {
	return fmt.Sprintf("[2026-03-17T13:%02d:%02d.%03dZ] %s\n", ms/60000, ms/1000%60, ms%1000, text)
}

const (
	timeout  = "McpError: MCP error -32001: Request timed out"
	twoSecs  = timeout + "\n    at Timeout.timeoutHandler (file:///app/protocol.js:1:1) {\n  data: { timeout: 2000 }\n}"
	broke    = "Error: SSE stream disconnected: TypeError: terminated"
	refused  = "Error: Streamable HTTP error: Error POSTing to endpoint: Bad Gateway"
	chatter  = "ready\nworking\nworking\nworking\nworking\n"
	mcpURL   = "connected to https://tools.example.com/mcp\n"
	sdkFrame = "\n    at async StreamableHTTPClientTransport.send (file:///app/sdk.js:1:1)"

	nodeCrash = `file:///app/node_modules/@modelcontextprotocol/client/dist/index.mjs:6247
	const timeoutHandler = () => cancel(new SdkError(SdkErrorCode.RequestTimeout, "Request timed out", { timeout }));
	                                    ^

SdkError: Request timed out
    at Timeout.timeoutHandler (file:///app/node_modules/@modelcontextprotocol/client/dist/index.mjs:6247:40)

Node.js v20.20.2`

	pythonTimeout = `Traceback (most recent call last):
  File "/lib/mcp/client/session.py", line 401, in call_tool
    result = await self.send_request(
  File "/lib/mcp/shared/session.py", line 292, in send_request
    response_or_error = await response_stream_reader.receive()
asyncio.exceptions.CancelledError

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "/app/agent.py", line 48, in lookup
    await asyncio.wait_for(session.call_tool("lookup"), 30)
TimeoutError`

	pythonUndelivered = `Traceback (most recent call last):
  File "/lib/mcp/client/stdio/__init__.py", line 162, in stdout_reader
  File "/lib/anyio/streams/memory.py", line 214, in send_nowait
anyio.BrokenResourceError`

	pythonModelError = `  + Exception Group Traceback (most recent call last):
  |   File "/lib/mcp/client/streamable_http.py", line 647, in streamable_http_client
  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)
  +-+---------------- 1 ----------------
    | Traceback (most recent call last):
    |   File "/lib/mcp/client/streamable_http.py", line 670, in streamable_http_client
    |   File "/app/agent.py", line 9, in ask_model
    |   File "/lib/httpx/_models.py", line 829, in raise_for_status
    | httpx.HTTPStatusError: Server error '504 Gateway Time-out' for url 'https://llm.example.com/v1'
    +------------------------------------`
)

const pythonWaited = "Timed out while waiting for response to ClientRequest. Waited 1.0 seconds."

func pythonParseError(line string) string {
	return `ERROR Failed to parse JSONRPC message from server
Traceback (most recent call last):
  File "/lib/mcp/client/stdio/__init__.py", line 155, in stdout_reader
    message = types.JSONRPCMessage.model_validate_json(line)
pydantic_core._pydantic_core.ValidationError: 1 validation error for JSONRPCMessage
  Invalid JSON: expected value at line 1 column 1 [type=json_invalid, input_value='` + line + `', input_type=str]`
}

func TestRequests(t *testing.T) {
	for _, c := range []struct{ name, log, want string }{
		{"an uncaught error and its source line", nodeCrash, "request: ts2-timeout"},
		{"a Python timer around a call", pythonTimeout, "tools/call: asyncio-timeout"},
		{"an error on the line below its heading", "Error executing MCP tool:\nNot connected", "tools/call: ts-not-connected"},
		{
			"a stack inside a text line", `ERROR failed {"stack":"TypeError: fetch failed\n    at SSEClientTransport.send (x.js:1:1)"}`,
			"request: js-fetch-failed",
		},
		{"an error without its class", `{"err":{"code":-32001,"message":"Request timed out"}}`, "request: ts-bare-timeout"},

		{"rethrown", at(0, "lookup failed "+timeout) + at(20, "handler failed "+timeout), "request: ts1-timeout"},
		{
			"two at once", at(0, "failed job=a "+timeout) + at(1, "failed job=b "+timeout) +
				at(2, "handler job=a "+timeout) + at(2, "handler job=b "+timeout),
			"request: ts1-timeout; request: ts1-timeout",
		},
		{"one after another", at(0, timeout) + at(900, timeout), "request: ts1-timeout; request: ts1-timeout"},
		{"apart in a log without times", timeout + "\n" + chatter + timeout, "request: ts1-timeout; request: ts1-timeout"},
		{
			"a cancellation's POST", at(0, timeout) + at(9, refused) + at(9, "Failed to send cancellation: "+refused),
			"request: ts1-timeout",
		},

		{"the two clocks", at(900, broke) + at(2000, twoSecs), "request: ts-stream-broke ts1-timeout"},
		{"a break before the call", at(900, broke) + at(3000, twoSecs), "request: ts1-timeout"},
		{"a break long before any usual timeout", at(0, broke) + at(90000, timeout), "request: ts1-timeout"},
		{"a break alone", at(0, broke), ""},
		{
			"text glued to the answer", at(0, `Unexpected token 'd', "[db] ok {"r"... is not valid JSON`) + at(900, timeout),
			"request: js-not-json ts1-timeout",
		},
		{
			"a short stray line",
			at(0, `SyntaxError: Unexpected token 'h', "hello" is not valid JSON`+"\n    at deserializeMessage (x.js:1:1)") + at(900, timeout),
			"request: ts1-timeout",
		},

		{"stray text for Python", at(0, pythonParseError("Starting")) + at(900, pythonWaited), "request: py1-timeout"},
		{
			"text glued to the answer for Python", at(0, pythonParseError(`ok {"jsonrpc":"2.0","id"...:false}}`)) + at(900, pythonWaited),
			"request: py-unreadable py1-timeout",
		},

		{"a shared text, pasted", "Request timed out", "maybe: ts-bare-timeout"},
		{"a shared text in a log that names MCP", mcpURL + chatter + "failed: Request timed out", "maybe: ts-bare-timeout"},
		{"a shared text in any other log", chatter + "failed: Request timed out", ""},
		{"another library's class", mcpURL + "KafkaJSTimeoutError: Request timed out", ""},
		{"another library's stack", mcpURL + "Error: Request timed out\n    at Pool.query (/app/pg.js:1:1)", ""},
		{"a model's API", mcpURL + "failed: Request timed out.", ""},
		{"a model's API inside the client's block", pythonModelError, ""},
		{"a plain fetch", mcpURL + "TypeError: fetch failed", ""},
		{"the client's fetch", "TypeError: fetch failed" + sdkFrame, "request: js-fetch-failed"},
		{"a fetch that the application explains", "Failed to connect to MCP server a: fetch failed", "maybe: js-fetch-failed"},
		{"a quote in a result", "result { content: [ { type: 'text', text: 'it printed " + timeout + "' } ] }", ""},
		{"code that tests for it", `if (err.message.includes("` + timeout + `")) {`, ""},
		{"Go that does", `	if strings.Contains(err.Error(), "request terminated without response") {`, ""},
		{"Python that does", `    if "` + pythonWaited + `" in str(e):`, ""},
		{"code that throws it", `throw new Error('` + timeout + `');`, ""},
		{"a test that expects it", `await expect(call).rejects.toThrow(/MCP error -32001: Request timed out/);`, ""},
		{"a comment", "  // The SDK then throws " + timeout, ""},
		{"a manual", "If you see `" + timeout + "`, raise the limit.", ""},
		{"another", "Long calls may fail with " + timeout + ".", ""},
		{"a user's report", "When I call it I get `" + timeout + "`", "request: ts1-timeout"},
		{"advice before a failure", "If you see this, report it: " + timeout, "request: ts1-timeout"},
		{"a test that has failed on it", "AssertionError: assert 'ok' == '" + timeout + "'", "request: ts1-timeout"},
		{"a repr", "failed: McpError('" + pythonWaited + "')", "request: py1-timeout"},
		{"a result's error", `{"msg":"failed","result":{"error":"` + timeout + `"}}`, "request: ts1-timeout"},
		{"a result's error object", `{"result":{"error":{"message":"` + timeout + `"}}}`, "request: ts1-timeout"},
		{"an error in a result's data", `{"result":{"structuredContent":{"error":"` + timeout + `"}}}`, ""},
		{"an error in a successful result", `{"result":{"isError":false,"error":"` + timeout + `"}}`, ""},
		{"a failed ToolMessage", "ToolMessage(content='Error: " + timeout + "', status='error')", "request: ts1-timeout"},
		{"the same with a stack", "ToolMessage(content='" + timeout + `\n    at f (a.js:1:1)', status='error')`, "request: ts1-timeout"},
		{"the same from str()", "content='Error: " + timeout + "' tool_call_id='c' status='error'", "request: ts1-timeout"},
		{"the same from Node", "ToolMessage {\n  \"content\": \"Error: " + timeout + "\",\n  \"status\": \"error\"\n}", "request: ts1-timeout"},
		{"the same in JSON", `{"m":{"type":"tool","status":"error","content":"Error: ` + timeout + `"}}`, "request: ts1-timeout"},
		{"a ToolMessage that quotes", `{"m":{"type":"tool","status":"success","content":"` + timeout + `"}}`, ""},
		{"a quote beside a failed ToolMessage", "[ToolMessage(content='" + timeout + "'), ToolMessage(content='no', status='error')]", ""},
		{"a quote in a JSON result", `{"msg":"done","result":{"note":"` + timeout + `"}}`, ""},
		{
			"a failed result", `{"isError":true,"content":[{"type":"text","text":"Error calling tool a: ` + timeout + `"}]}`,
			"tools/call: ts1-timeout",
		},
		{
			"another Java client",
			"java.util.concurrent.TimeoutException\n\tat dev.langchain4j.mcp.client.DefaultMcpClient.initialize(A.java:123)",
			"initialize: jvm-timeout",
		},
		{"any Java timeout", mcpURL + "java.util.concurrent.TimeoutException\n\tat com.example.Db.query(A.java:1)", ""},
		{
			"an exception group that names MCP", "strands.tools.mcp - ERROR - MCP thread died:\n unhandled errors in a TaskGroup",
			"request: py-task-group",
		},
		{"any exception group", mcpURL + "job failed: unhandled errors in a TaskGroup (1 sub-exception)", ""},
		{"any status", mcpURL + "HTTP error 502\nUnexpected status code: 502", ""},
		{"a message for a closed session", pythonUndelivered, ""},
		{"a fallback", "warn: falling back to SSE: Error POSTing to endpoint (HTTP 405): Method Not Allowed", ""},
		{"a retry", chatter + "DEBUG mcp.client.streamable_http: Reconnection failed: All connection attempts failed", ""},
		{"a peaceful close", chatter + "INFO mcp.client.sse: Connection closed", ""},
	} {
		if got := requests(t, c.log); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// Every text that only MCP software writes is one request, however it is dressed.
func TestEverySampleInEveryDress(t *testing.T) {
	dresses := map[string]func(string) string{
		"bare":     func(text string) string { return text },
		"a prefix": func(text string) string { return "2026/03/17 13:00:00 [worker-3] ERROR step failed: " + text },
		"a bullet": func(text string) string { return "  ✕ " + text },
		"a frame":  func(text string) string { return "│ " + text + "   │" },
		"JSON":     func(text string) string { return `{"level":"error","detail":{"why":` + dialecttest.Quote(text) + `}}` },
		"logfmt":   func(text string) string { return fmt.Sprintf("level=error msg=failed err=%q job=7", text) },
	}
	names := slices.Sorted(maps.Keys(dresses))
	for n, entry := range catalog.Entries() {
		switch entry.Fact {
		case catalog.StreamBroke, catalog.ChannelBroke, catalog.Unreadable, catalog.LateAnswer, catalog.Answered,
			catalog.StreamNotOpened, catalog.CancelNotSent, catalog.Harmless:
			continue
		}
		for name, dress := range dresses {
			if os.Getenv("MCPAUDIT_LONG_TESTS") == "" && name != names[n%len(names)] {
				continue
			}
			got := requests(t, chatter+dress(entry.Sample))
			isOne := strings.HasSuffix(got, ": "+entry.ID) && !strings.Contains(got, ";")
			if entry.Writer == catalog.OnlyMCP && !isOne {
				t.Errorf("%s in %s: got %q", entry.ID, name, got)
			}
		}
	}
}

func TestRecordsKeepTheirLinesBehindAPrefix(t *testing.T) {
	for _, prefix := range []string{"[api] ", "LibreChat   | ", "> ", "│ ", "0|agent  | 2026-03-17 13:00:00: "} {
		for log, want := range map[string]string{
			"TypeError: fetch failed" + sdkFrame: "request: js-fetch-failed",
			pythonTimeout:                        "tools/call: asyncio-timeout",
			nodeCrash:                            "request: ts2-timeout",
		} {
			if got := requests(t, prefix+strings.ReplaceAll(log, "\n", "\n"+prefix)); got != want {
				t.Errorf("behind %q: got %q, want %q", prefix, got, want)
			}
		}
	}
}

func TestVerdicts(t *testing.T) {
	const (
		closed  = "McpError: MCP error -32000: Connection closed"
		exited  = closed + "\n    at ChildProcess.emit (node:events:524:28)"
		late    = `Received a response for an unknown message ID: {"jsonrpc":"2.0","id":2,"result":{"text":"SECRET"}}`
		unsent  = "Error: Not connected\n    at StdioClientTransport.send (file:///app/stdio.js:1:1)"
		refusal = `Error POSTing to endpoint (HTTP 404): {"jsonrpc":"2.0","error":{"code":-32001,"message":"Session not found"}}`
	)
	format := func(at time.Time, text string) string { return "[" + at.Format(dialecttest.ISO) + "] " + text }
	dialecttest.Run(t, Dialect, format, []dialecttest.Case{
		{
			Name: "a timeout alone", Log: []string{"@0 query=SECRET " + timeout},
			Want: "undetermined undetermined", Fits: []string{"leg-lost", "server-silent", "server-slow"},
		},
		{Name: "the two clocks", Log: []string{"@0 " + broke, "@900 " + timeout}, Want: "leg-lost likely"},
		{Name: "a late answer", Log: []string{"@0 " + timeout, "@900 " + late}, Want: "server-slow likely"},
		{Name: "the timeout's code in a refusal", Log: []string{"@0 " + refusal}, Want: "session-expired proven"},
		{
			Name: "a closed connection", Log: []string{"@0 " + closed},
			Want: "process-exited likely", Fits: []string{"client-closed"},
		},
		{Name: "a gateway's error", Log: []string{"@0 MCP error -32603: Connection closed"}, Want: "upstream-failed proven"},
		{Name: "an error answer", Log: []string{"@0 MCP error -32601: Method not found"}, Requests: 1},
		{
			Name: "an exit and its aftermath", Log: strings.Split("@0 "+exited+"\n@5000 "+unsent+"\n@9000 "+unsent, "\n"),
			Want: "process-exited proven",
		},
	})
}

func TestTheOrderOfLinesOutranksTheClock(t *testing.T) {
	log := at(57000, "up") + at(58000, "busy") + at(60000, broke) + at(20000, timeout)
	if _, findings := dialecttest.Read(t, log, Dialect); verdicttest.Summary(findings) != "leg-lost likely" {
		t.Errorf("got %q", verdicttest.Summary(findings))
	}
}

func TestExceptionHasItsLoggersTime(t *testing.T) {
	const exception = "java.util.concurrent.TimeoutException: Did not observe any item or terminal signal within 20000ms\n" +
		"\tat io.modelcontextprotocol.client.McpSyncClient.callTool(McpSyncClient.java:200)\n"
	for _, logger := range []string{"2026-03-17T13:00:20.000Z ERROR failed\n", "2026-03-17 13:00:20,000 ERROR failed\n"} {
		_, events := dialecttest.Events(t, logger+exception, Dialect)
		if len(events) == 0 || events[0].Time != capture.At(dialecttest.Start) {
			t.Errorf("under %q the request is %+v", logger, events)
		}
	}
}

func TestIdleBreakIsNoted(t *testing.T) {
	source, _ := dialecttest.Events(t, at(0, broke)+at(5000, broke), Dialect)
	if len(source.Notes) != 1 || !strings.HasPrefix(source.Notes[0], "line 1 at 2026-03-17 13:00:00 UTC, and 1 more: ") {
		t.Errorf("got the notes %q", source.Notes)
	}
}

func TestUndeliveredMessageIsNoted(t *testing.T) {
	source, _ := dialecttest.Events(t, pythonUndelivered+"\n", Dialect)
	if len(source.Notes) != 1 || !strings.Contains(source.Notes[0], catalog.Undelivered.Shows()) {
		t.Errorf("got the notes %q", source.Notes)
	}
}

// ownLog stands for a program's own dialect, which states a timeout.
type ownLog struct{ stream *dialect.Stream }

func (r ownLog) Read(line *lines.Line) bool {
	r.stream.Stamp(line.Timestamp())
	r.stream.Lane("", dialect.LaneInfo{}).TimedOut("")
	return true
}

func TestAnotherDialectsFailureIsNotCountedAgain(t *testing.T) {
	own := dialect.Dialect{Markers: []string{"own timeout"}, New: func(s *dialect.Stream) dialect.Reader { return ownLog{s} }}
	log := at(0, "own timeout") + at(3, timeout) + at(50000, timeout)
	if got := requests(t, log, own); got != "request: ts1-timeout" {
		t.Errorf("got %q, want only the later timeout", got)
	}
}

package logs

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/rules"
)

const (
	goCall     = `write: {"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"lookup"}}`
	goAnswer   = `read: {"jsonrpc":"2.0","id":5,"result":{}}`
	goDeadline = `lookup failed: calling "tools/call": context deadline exceeded`
	sdkTimeout = "lookup failed: McpError: MCP error -32001: Request timed out"
	pyEvent    = "DEBUG Connecting to StreamableHTTP endpoint: https://tools.test/mcp\n" +
		"DEBUG SSE message: root=JSONRPCNotification(method='notifications/message', jsonrpc='2.0')"
	pyCall = "DEBUG Sending client message: root=JSONRPCRequest(method='tools/call', params={}, jsonrpc='2.0', id=5)"
)

func judge(t *testing.T, log ...string) []verdicttest.Finding {
	t.Helper()
	_, findings := dialecttest.Read(t, strings.Join(log, "\n")+"\n", dialects()...)
	return findings
}

func TestAnApplicationsErrorEndsTheOpenRequest(t *testing.T) {
	const startUp = "2026/03/17 12:59:00 starting\n2026/03/17 12:59:01 ready"
	requests := []string{
		goCall, pyEvent + "\n" + pyCall, "[7] [Local→Remote] tools/call",
		`{"time":"2026-03-17T13:00:00Z","mcp_event":"response","id":4}` + "\n" +
			`{"time":"2026-03-17T13:00:00Z","mcp_event":"request","id":5,"method":"tools/call","session":"s"}`,
		`--> {"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"lookup"}}`,
		`2026-03-17T13:00:00.000Z [DEBUG] MCP server "notes": Calling MCP tool: lookup`,
		`2026-03-17 13:00:00.000 [debug] [editor -> server] {"jsonrpc":"2.0","id":5,"method":"tools/call"}`,
		"2026-03-17T13:00:00.000Z debug: [MCP][billing] Transport sending: method=tools/call id=5",
	}
	errors := []string{
		goDeadline, sdkTimeout, "McpError: MCP error -32000: Connection closed",
		"Error POSTing to endpoint (HTTP 504): Gateway Timeout",
	}
	for _, request := range requests {
		// The last clock is in another zone than the request's.
		for _, clock := range []string{"", "2026/03/17 13:01:00 ", "2026/03/17 05:01:00 "} {
			for _, text := range errors {
				findings := judge(t, startUp, request, "working", clock+text)
				if len(findings) != 1 || findings[0].Severity == rules.SeverityInfo || findings[0].Cause == "still-open" {
					t.Errorf("%s\n%s\ngive %q", request, clock+text, verdicttest.Summary(findings))
				}
			}
		}
	}
}

func TestAnApplicationsTimeoutExplainsADefaultAbort(t *testing.T) {
	const call = `{"time":"2026-03-17T13:00:00.000Z","mcp_event":"request","id":5,"method":"tools/call"}`
	const timeout = "2026-03-17T13:00:07.301Z tool failed McpError: MCP error -32001: Request timed out"
	abort := func(second string) string {
		return `{"time":"2026-03-17T13:00:` + second + `Z","mcp_event":"cancel","id":5,"reason":"AbortError: This operation was aborted"}`
	}
	for name, test := range map[string]struct {
		lines   []string
		isStuck bool
	}{
		"alone":             {[]string{call, abort("07.300")}, false},
		"with the timeout":  {[]string{call, abort("07.300"), timeout}, true},
		"on the dot of 8 s": {[]string{call, abort("08.002")}, true},
	} {
		findings := judge(t, test.lines...)
		if len(findings) != 1 || (findings[0].Severity != rules.SeverityInfo) != test.isStuck {
			t.Errorf("%s: got %q", name, verdicttest.Summary(findings))
		}
	}
}

func TestATracebackIsNoPartOfTheOneBeforeIt(t *testing.T) {
	const frames = "Traceback (most recent call last):\n" + `  File "/app/mcp/shared/session.py", line 294, in send_request`
	findings := judge(t,
		"2026-03-17 13:00:00,100 INFO mcp.client.streamable_http: GET stream disconnected, reconnecting in 1000ms...",
		"2026-03-17 13:00:00,200 ERROR mcp.client.streamable_http: Error parsing SSE message",
		frames, "pydantic_core._pydantic_core.ValidationError: 1 validation error for JSONRPCMessage",
		`2026-03-17 13:00:01,100 INFO httpx: HTTP Request: GET http://tools.test/mcp "HTTP/1.1 405 Method Not Allowed"`,
		"2026-03-17 13:00:02,200 ERROR root: call failed",
		frames, "mcp.shared.exceptions.McpError: Timed out while waiting for response to ClientRequest. Waited 2.0 seconds.")
	if got := verdicttest.Summary(findings); got != "malformed-response likely" {
		t.Errorf("got %q", got)
	}
}

func TestAnApplicationsErrorBesideOtherLines(t *testing.T) {
	const (
		declined = `write error: sending "server/discover": Bad Request: rejected by transport`
		unknown  = `read: {"jsonrpc":"2.0","id":5,"error":{"code":-32601,"message":"Method not found"}}`
		stopped  = `write: {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":5,"reason":"the user pressed Stop"}}`
		timedOut = `write: {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":5,"reason":"context deadline exceeded"}}`
		hello    = `write: {"jsonrpc":"2.0","id":2,"method":"initialize"}` + "\n" + `read: {"jsonrpc":"2.0","id":2,"result":{}}`
	)
	for name, c := range map[string]struct {
		log  []string
		want string
	}{
		"it repeats a timeout":         {[]string{goCall, timedOut, goDeadline}, "5 server-silent likely"},
		"the call has its answer":      {[]string{goCall, goAnswer, sdkTimeout}, "undetermined undetermined"},
		"an error answer is not it":    {[]string{goCall, unknown, sdkTimeout}, "undetermined undetermined"},
		"nor is a user's stop":         {[]string{goCall, stopped, sdkTimeout}, "5 cancelled proven, undetermined undetermined"},
		"nor is a declined first try":  {[]string{declined, hello, goCall, sdkTimeout}, "5 server-silent likely"},
		"nor is the close at the end":  {[]string{hello, `calling "tools/call": request terminated without response`, "read error: EOF"}, "leg-lost likely"},
		"it comes before the request":  {[]string{sdkTimeout, goCall}, "undetermined undetermined, 5 still-open proven"},
		"it names another method":      {[]string{goCall, `calling "tools/list": request terminated without response`}, "5 still-open proven, leg-lost likely"},
		"it may be either of two":      {[]string{goCall, strings.Replace(goCall, "5", "6", 1), sdkTimeout}, "5 server-silent likely, 6 still-open likely"},
		"a bare deadline ends the log": {[]string{goCall, "lookup failed: context deadline exceeded"}, "5 server-silent likely"},
	} {
		got := strings.Split(verdicttest.Summary(judge(t, c.log...)), ", ")
		want := strings.Split(c.want, ", ")
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestAnotherPythonClientsErrorCounts(t *testing.T) {
	const (
		start  = "DEBUG Connecting to StreamableHTTP endpoint: https://tools.test/mcp\n" + pyCall
		stream = `INFO HTTP Request: POST https://tools.test/mcp "HTTP/1.1 200 OK"`
		answer = "DEBUG SSE message: root=JSONRPCResponse(jsonrpc='2.0', id=5, result={})"
	)
	for _, text := range []string{
		"ERROR call failed: SSE stream ended without a response",
		"ERROR call failed: Request 'tools/call' timed out",
		"Traceback (most recent call last):\n" + `  File "/lib/mcp/client/streamable_http.py", line 1, in _handle_post_request` +
			"\nhttpx.HTTPStatusError: Client error '401 Unauthorized' for url 'https://tools.test/mcp'",
	} {
		findings := judge(t, start, stream, text, answer)
		if len(findings) != 2 || verdicttest.Summary(findings) == "" {
			t.Errorf("%s: got %q among %d requests", text, verdicttest.Summary(findings), len(findings))
		}
	}
}

func TestALaterPythonRunAtAHigherLevelProvesNothingOfAnEarlierOne(t *testing.T) {
	const connect = "DEBUG Connecting to StreamableHTTP endpoint: https://tools.test/mcp"
	call := func(id string) string { return strings.Replace(pyCall, "id=5", "id="+id, 1) }
	answer := "DEBUG SSE message: root=JSONRPCResponse(jsonrpc='2.0', id=0, result={})"
	findings := judge(t,
		connect, call("0"), answer, call("1"),
		"ERROR Timed out while waiting for response to ClientRequest. Waited 1.0 seconds.",
		connect, call("0"),
		"DEBUG receive_response_headers.complete return_value=(b'HTTP/1.1', 200, b'OK', [(b'content-type', b'text/event-stream')])",
		`INFO HTTP Request: POST https://tools.test/mcp "HTTP/1.1 200 OK"`, answer)
	if len(findings) != 3 || !findings[1].Fits("leg-lost") {
		t.Errorf("got %q among %d requests", verdicttest.Summary(findings), len(findings))
	}
}

func TestAGoErrorWithoutACodeProvesNoAnswer(t *testing.T) {
	findings := judge(t, goCall, `read: {"jsonrpc":"2.0","id":5,"error":{"code":0,"message":"the stream went away"}}`)
	if len(findings) != 1 || findings[0].Confidence == rules.Proven {
		t.Errorf("got %v", findings)
	}
}

func TestAPasteFromVSCode(t *testing.T) {
	const (
		running = "2025-05-25 20:50:27.070 [info] Connection state: Running"
		exited  = "2025-05-25 20:50:28.283 [info] Connection state: Error Process exited with code 1"
		failed  = "2025-05-25 20:50:28.283 [error] Server exited before responding to `initialize` request."
	)
	for _, c := range []struct {
		log  []string
		want string
	}{
		{[]string{running, exited, failed}, "process-exited proven"},
		{[]string{exited, failed}, "undetermined undetermined"},
		{[]string{"504 status sending message to https://tools.test/mcp: Gateway Timeout"}, "proxy-timeout proven"},
		{[]string{"405 status sending message to https://tools.test/mcp, will attempt to fall back to legacy SSE"}, ""},
	} {
		if got := verdicttest.Summary(judge(t, c.log...)); got != c.want {
			t.Errorf("%q: got %q, want %q", c.log, got, c.want)
		}
	}
}

func TestALogWithoutTimesMayRunNewestFirst(t *testing.T) {
	for _, log := range [][]string{
		{
			"[7] [Local→Remote] initialize", "[7] [Remote→Local] 0", "[7] [Local→Remote] notifications/initialized",
			"[7] [Local→Remote] tools/call", "[7] [Remote→Local] 1",
		},
		slices.Concat(goCalls("5"), goCalls("6"), goCalls("7"), goCalls("8")),
		slices.Concat(goCalls("5"), goCalls("9")),
	} {
		forward := judge(t, log...)
		slices.Reverse(log)
		backward := judge(t, log...)
		if got := verdicttest.Summary(backward); got != "" || len(backward) != len(forward) {
			t.Errorf("%q gives %q among %d requests", log, got, len(backward))
		}
	}
}

func TestRunsWithOneTimeEachAreNotTurnedRound(t *testing.T) {
	run := func(time string) []string {
		return slices.Concat([]string{
			`write: {"jsonrpc":"2.0","id":4,"method":"initialize","params":{}}`, `read: {"jsonrpc":"2.0","id":4,"result":{}}`,
			`write: {"jsonrpc":"2.0","method":"notifications/initialized","params":{}}`,
		}, goCalls("5"), goCalls("6"), goCalls("7")[:1], []string{
			"2026/12/25 " + time + " lookup failed: context canceled",
			`write: {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"reason":"context canceled","requestId":7}}`,
			"read error: EOF",
		})
	}
	findings := judge(t, slices.Concat(run("19:27:53"), run("19:27:27"))...)
	inOrder := judge(t, slices.Concat(run("19:27:27"), run("19:27:53"))...)
	if got, want := verdicttest.Summary(findings), verdicttest.Summary(inOrder); got != want || !strings.Contains(want, "7 cancelled") {
		t.Errorf("got %q, and with the runs in order %q", got, want)
	}
}

func TestGrepListsTheNewestPartFirst(t *testing.T) {
	for _, older := range []string{"app.log.1:", "app.log-20261103:"} {
		call := goCalls("6")
		findings := judge(t, "app.log:"+call[1], "app.log:read error: EOF", older+call[0])
		if len(findings) != 1 || findings[0].Cause != "answered" {
			t.Errorf("with %s got %v", older, findings)
		}
	}
}

func goCalls(id string) []string {
	return []string{strings.Replace(goCall, "5", id, 1), strings.Replace(goAnswer, "5", id, 1)}
}

func TestAnErrorAfterAHostsHealthyLinesIsAFinding(t *testing.T) {
	const timeout = "MCP error -32001: Request timed out"
	const cursor = "2026-03-17 13:00:00.000 [info] Handling CreateClient action\n" +
		"2026-03-17 13:00:01.000 [info] Successfully connected to stdio server\n2026-03-17 13:01:01.000 [error] "
	const code = `2026-03-17T13:00:00.000Z [DEBUG] MCP server "notes": Successfully connected (transport: http) in 30ms` + "\n"
	const desktop = "2026-03-17T13:00:00.000Z [My Notes [dev]] [info] Initializing server...\n"
	for name, log := range map[string]string{
		"Cursor lists":                cursor + "Error listing offerings: " + timeout,
		"Cursor's transport":          cursor + "Client error for command Error POSTing to endpoint (HTTP 404): Session not found",
		"Claude Code":                 code + `2026-03-17T13:01:00.000Z [ERROR] MCP server "notes": Failed to read a resource: ` + timeout,
		"Claude Desktop":              desktop + "2026-03-17T13:01:00.000Z [My Notes [dev]] [error] " + timeout,
		"Gemini CLI":                  `[MESSAGE_BUS] publish: {"type":"tool-calls-update","toolCalls":[]}` + "\n" + sdkTimeout,
		"codex exec":                  "OpenAI Codex v0.150.0\nuser\nwhy " + timeout + "?\ntokens used\n60\n" + sdkTimeout,
		"Claude Desktop cannot start": desktop + "2026-03-17T13:00:00.010Z [My Notes [dev]] [info] Server transport closed unexpectedly",
		"VS Code cannot start": "2026-03-17 13:00:00.000 [info] Connection state: Starting\n" +
			"2026-03-17 13:00:00.003 [info] Connection state: Error spawn npx ENOENT",
		"an agent's JSON output": `{"message":{"role":"user","content":[{"type":"tool_result","is_error":true,"content":"` + timeout + `"}]}}`,
		"a cut paste":            "Failed to initialize MCP client: MCP error -32000: Connection close",
		"uvicorn": "2026-03-17 13:00:00,000 - mcp.server - INFO - StreamableHTTP session manager started\n" +
			`INFO:     127.0.0.1:50113 - "POST /mcp HTTP/1.1" 500 Internal Server Error`,
	} {
		stuck := slices.DeleteFunc(judge(t, log), func(f verdicttest.Finding) bool { return !isStuck(f) })
		if len(stuck) != 1 || stuck[0].Cause == "init-failed" {
			t.Errorf("%s: got %q, want one stuck request", name, verdicttest.Summary(stuck))
		}
	}
}

func isStuck(f verdicttest.Finding) bool {
	return f.Severity == rules.SeverityWarning || f.Severity == rules.SeverityError
}

func TestAHungCallTakesNoLaterRunsAnswer(t *testing.T) {
	const pyAnswer = "DEBUG SSE message: root=JSONRPCResponse(jsonrpc='2.0', id=5, result={})"
	const handler = " info: ModelContextProtocol.Server.McpServer[570385771]\n" +
		"      Server (Shop 1.0), Client (agent 1.0) method 'tools/call' request handler "
	for name, log := range map[string][]string{
		"the Python SDK": {
			"2026-03-17 13:00:00,100 DEBUG Connecting to StreamableHTTP endpoint: https://tools.test/mcp",
			"2026-03-17 13:00:00,200 " + pyCall,
			"2026-03-17 13:15:00,100 DEBUG Connecting to StreamableHTTP endpoint: https://tools.test/mcp",
			"2026-03-17 13:15:00,200 " + pyCall,
			"2026-03-17 13:15:00,300 " + pyAnswer,
		},
		"the event log": {
			`{"time":"2026-03-17T13:00:00.2Z","mcp_event":"request","id":1,"method":"tools/call"}`,
			`{"time":"2026-03-17T13:15:00.2Z","mcp_event":"request","id":1,"method":"tools/call"}`,
			`{"time":"2026-03-17T13:15:00.3Z","mcp_event":"response","id":1}`,
		},
		"a C# server": {
			"2026-03-17T13:00:00.200Z" + handler + "called.",
			"2026-03-17T13:15:00.200Z" + handler + "called.",
			"2026-03-17T13:15:00.300Z" + handler + "completed in 100ms.",
		},
	} {
		findings := judge(t, log...)
		if len(findings) != 2 || !isStuck(findings[0]) || findings[1].Cause != "answered" {
			t.Errorf("%s: got %v, want the first call stuck and the second answered", name, findings)
		}
	}
}

func TestHealthyLinesThatLookLikeTrouble(t *testing.T) {
	const python = "2026-03-17 %s,000 - mcp.server.lowlevel.server - %s\n"
	for name, log := range map[string]string{
		"a search for an error": `INFO ToolCall: shell {"command":["rg","-n","MCP error -32001: Request timed out","src"]}`,
		"a command's output":    `{"item":{"command":"cat faq.md","aggregated_output":"MCP error -32001: Request timed out"}}`,
		"a server that is started again at DEBUG": fmt.Sprintf(python, "13:00:00", "INFO - Processing request of type CallToolRequest") +
			fmt.Sprintf(python, "14:00:00", "INFO - Processing request of type CallToolRequest") +
			fmt.Sprintf(python, "14:00:00", "DEBUG - Dispatching request of type CallToolRequest") +
			fmt.Sprintf(python, "14:00:01", "DEBUG - Response sent"),
	} {
		if findings := judge(t, log); slices.ContainsFunc(findings, isStuck) {
			t.Errorf("%s: got %q", name, verdicttest.Summary(findings))
		}
	}
}

func TestAWindowKeepsWhatItHoldsOfItsFirstCall(t *testing.T) {
	event := func(second int, fields string) string {
		return fmt.Sprintf(`{"time":"2026-03-17T13:00:0%d.123Z","session":"s","mcp_event":%s}`, second, fields)
	}
	end := []string{event(7, `"settled","id":1,"outcome":"timeout"`), event(8, `"session_delete","status":200`)}
	for want, start := range map[string][]string{
		"1 resume-failed likely": {
			event(1, `"leg_end","id":1,"end":"eof","last_event_id":"e1"`), event(2, `"headers","id":1,"status":404`),
		},
		"1 leg-lost likely": {
			event(1, `"headers","id":1,"status":200,"content_type":"text/event-stream"`),
			event(2, `"response","id":101`), event(3, `"leg_end","id":1,"end":"eof"`),
		},
	} {
		if got := verdicttest.Summary(judge(t, slices.Concat(start, end)...)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestABodyThatPythonCannotParseIsOneFinding(t *testing.T) {
	const unreadable = "ERROR:mcp.client.streamable_http:Error parsing JSON response"
	const timeout = "mcp.shared.exceptions.McpError: Timed out while waiting for response to ClientRequest. Waited 5.0 seconds."
	for _, log := range [][]string{{unreadable}, {unreadable, timeout}} {
		if got := verdicttest.Summary(judge(t, log...)); got != "malformed-response likely" {
			t.Errorf("%q gives %q", log, got)
		}
	}
}

func TestAnExcerptOfVSCodeMayStartWithItsLostStream(t *testing.T) {
	const post = `2026-03-17 13:00:00.122 [trace] Fetching https://tools.test/mcp with options: {"method":"POST","headers":` +
		`{"user-agent":"Visual Studio Code/1.107.1"},"body":"{\"jsonrpc\":\"2.0\",\"id\":4,\"method\":\"tools/call\"}"}`
	const broke = "2026-03-17 13:01:40.194 [warning] Error reading SSE stream: TypeError: terminated"
	const stop = `2026-03-17 13:08:40.194 [debug] [editor -> server] ` +
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":4}}`
	for _, log := range [][]string{{post, broke, stop}, {broke, stop}} {
		if findings := judge(t, log...); len(findings) != 1 || findings[0].Cause != "leg-lost" {
			t.Errorf("%q gives %q", log, verdicttest.Summary(findings))
		}
	}
}

func TestAChannelThatEndsBesideAnotherSessionsIsAFinding(t *testing.T) {
	const endpoint = "http://tools.test/messages?sessionId="
	const accepted = `httpx INFO HTTP Request: POST ` + endpoint + `b "HTTP/1.1 202 Accepted"`
	findings := judge(t,
		"2026-03-17 13:00:02,574 mcp.client.sse DEBUG Received endpoint URL: "+endpoint+"a",
		"2026-03-17 13:00:02,576 mcp.client.sse DEBUG Received endpoint URL: "+endpoint+"b",
		"2026-03-17 13:00:02,593 "+accepted,
		"2026-03-17 13:00:02,992 mcp.client.sse "+pyCall,
		"2026-03-17 13:00:03,000 httpcore.http11 DEBUG receive_response_body.complete",
		"2026-03-17 13:00:03,003 "+accepted,
	)
	if got := verdicttest.Summary(findings); got != "5 channel-lost likely" {
		t.Errorf("got %q", got)
	}
}

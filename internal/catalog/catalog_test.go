package catalog

import (
	"strings"
	"testing"
	"time"

	"mcpaudit/capture"
)

func TestEverySampleIsReadAsItsEntry(t *testing.T) {
	seen := map[string]bool{}
	for _, entry := range Entries() {
		if entry.ID == "" || seen[entry.ID] || entry.Source == "" || entry.Fact == 0 {
			t.Errorf("%q needs an id of its own, a source and a fact", entry.ID)
		}
		seen[entry.ID] = true
		if entry.Shows() == "" || entry.DoesNotShow() == "" {
			t.Errorf("%s does not say what it shows", entry.ID)
		}
		reading, found := Read(entry.Sample)
		if !found {
			t.Errorf("%s: its sample is not known", entry.ID)
			continue
		}
		if reading.Entry != entry || reading.Fact != entry.Fact {
			t.Errorf("%s: its sample is read as %s, %s", entry.ID, reading.Entry.ID, reading.Fact)
		}
		if e := reading.Event(); e.Kind != 0 && e.Validate() != nil {
			t.Errorf("%s: %v", entry.ID, e.Validate())
		}
		if strings.Contains(entry.Pattern, "<wait>") && reading.Wait == 0 {
			t.Errorf("%s: its sample's wait is not read", entry.ID)
		}
	}
}

func TestRead(t *testing.T) {
	const (
		sdk        = " (file:///app/node_modules/@modelcontextprotocol/sdk/dist/esm/shared/protocol.js:1:1)"
		send       = "\n    at async StreamableHTTPClientTransport.send" + sdk
		onResponse = "\n    at Client._onresponse" + sdk
	)
	type says struct {
		fact         Fact
		writer       Writer
		method       string
		status, code int
		wait         time.Duration
	}
	for _, c := range []struct {
		text string
		want says
	}{
		{"MCP error -32001: Request timed out\n    at x {\n  data: { timeout: 2000 }\n}", says{fact: TimedOut, wait: 2 * time.Second}},
		{"MCP error -32001: Request timed out" + onResponse, says{fact: UpstreamTimedOut}},
		{"MCP error -32001: MCP error -32001: Request timed out", says{fact: UpstreamTimedOut, code: -32001}},
		{"MCP error -32001: TimeoutError: The operation was aborted due to timeout", says{fact: TimedOut, code: -32001}},
		{"MCP error -32001: AbortError: This operation was aborted", says{fact: Aborted, code: -32001}},
		{"MCP error -32001: mcp-remote: Error POSTing to endpoint (HTTP 502): x", says{fact: Refused, status: 502, code: -32001}},
		{"MCP error -32001: mcp-remote: something new", says{fact: UpstreamFailed, code: -32001}},
		{"MCP error -32603: Connection closed", says{fact: UpstreamFailed, code: -32603}},
		{"MCP error -32603: Connection closed by the database", says{fact: Answered, code: -32603}},
		{"MCP error -32603: upstream request timeout", says{fact: UpstreamTimedOut, code: -32603}},
		{"MCP error -32603: no healthy upstream", says{fact: UpstreamFailed, code: -32603}},
		{"MCP error -32603: Jira returned 504: upstream request timeout", says{fact: Answered, code: -32603}},
		{"Error POSTing to endpoint (HTTP 503): no healthy upstream", says{fact: Refused, status: 503}},
		{"MCP error 32600: Session terminated", says{fact: UpstreamFailed, code: 32600}},
		{"MCP error -32600: Session terminated", says{fact: UpstreamFailed, code: -32600}},
		{"MCP error -32600: Unexpected content type: text/html", says{fact: UpstreamFailed, code: -32600}},
		{"MCP error -32700: Failed to parse JSON response: 1 error", says{fact: UpstreamFailed, code: -32700}},
		{"MCP error -32603: Failed to parse JSON response: 1 error", says{fact: Answered, code: -32603}},
		{"MCP error -32603: Session terminated by the shell", says{fact: Answered, code: -32603}},
		{"MCP error -32603: fetch failed", says{fact: Answered, code: -32603}},
		{"MCP error -32603: Request timed out", says{fact: Answered, code: -32603}},
		{"ProtocolError: Connection closed" + onResponse, says{fact: UpstreamFailed}},
		{"SdkError: Connection closed\n    at ChildProcess.emit (node:events:524:28)", says{fact: Exited}},
		{"TypeError: fetch failed", says{fact: Unreachable, writer: Anyone}},
		{"TypeError: fetch failed" + send, says{fact: Unreachable}},
		{"TypeError: fetch failed" + send + " {\n  [cause]: HeadersTimeoutError: Headers Timeout Error", says{fact: HTTPTimedOut}},
		{"TypeError: fetch failed\n    at async StreamableHTTPClientTransport._startOrAuthSse (x)", says{fact: StreamNotOpened}},
		{"TypeError: fetch failed\n    at async McpServer.executeToolHandler" + sdk, says{fact: Unreachable, writer: Anyone}},
		{"Error POSTing to endpoint: oops" + send + " {\n  code: 502\n}", says{fact: Refused, status: 502}},
		{`Error POSTing to endpoint: {"status": 404} SSE stream disconnected`, says{fact: Refused}},
		{`Error POSTing to endpoint: {"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"x"}}`, says{fact: Refused, code: -32700}},
		{"Error calling tool a: SdkHttpError: Error POSTing to endpoint: <title>504 x", says{fact: Refused, method: "tools/call", status: 504}},
		{`calling \"tools/call\": sending \"tools/call\": Unauthorized`, says{fact: Refused, method: "tools/call", status: 401}},
		{`sending "ping": Parse error: rejected by transport: Bad Request`, says{fact: Refused, method: "ping", status: 400, code: -32700}},
		{`sending "initialize": rejected by transport: Post "http://a/mcp": dial tcp`, says{fact: Unreachable, method: "initialize"}},
		{`sending "ping": Post "http://a/mcp": context deadline exceeded`, says{fact: TimedOut, method: "ping"}},
		{`calling "tools/call": the query failed: context deadline exceeded`, says{fact: Answered, method: "tools/call"}},
		{"Timed out while waiting for response to ClientRequest. Waited 0:01:08 seconds.", says{fact: TimedOut, wait: 68 * time.Second}},
		{"mcp.shared.exceptions.McpError: query failed: All connection attempts failed", says{fact: Answered}},
		{"mcp.shared.exceptions.McpError: Not connected", says{fact: UpstreamFailed}},
		{"Failed to call tool 'a' on MCP server 'b': HTTP error 504", says{fact: Refused, method: "tools/call", status: 504}},
		{"Failed to connect to MCP server 'b': Could not reach the server.", says{fact: Unreachable, method: "initialize"}},
		{"Failed to list tools for MCP client 'b': Session terminated", says{fact: Refused, status: 404}},
		{"timed out awaiting tools/call after 2m 8s", says{fact: TimedOut, method: "tools/call", wait: 128 * time.Second}},
	} {
		r, _ := Read(c.text)
		if got := (says{r.Fact, r.Writer, r.Method, r.Status, r.Code, r.Wait}); got != c.want {
			t.Errorf("%q:\n got %+v\nwant %+v", c.text, got, c.want)
		}
	}
}

func TestOtherLibrariesAreNotMCP(t *testing.T) {
	for _, text := range []string{
		"APIConnectionTimeoutError: Request timed out.",
		"Error: Connection terminated due to connection timeout",
		`Post "https://llm.example.com/v1/chat": context deadline exceeded`,
		"DOMException [TimeoutError]: The operation was aborted due to timeout",
		"Did not observe any item or terminal signal within 5000ms in 'flatMap'",
		"sh: mcp-remote: command not found",
	} {
		if r, found := Read(text); found && r.Writer != Anyone {
			t.Errorf("%q is read as %s", text, r.Entry.ID)
		}
	}
}

func TestPythonErrorBelongsToItsLastFrame(t *testing.T) {
	const (
		message = "httpx.ConnectError: All connection attempts failed"
		client  = "File \"/lib/mcp/client/streamable_http.py\", line 1, in streamable_http_client\n"
		own     = "File \"/app/agent.py\", line 1, in ask_model\n"
		library = "File \"/lib/httpx/_client.py\", line 1, in send\n"
	)
	if r, _ := ReadWith(message, own+client+library); r.Writer != OnlyMCP {
		t.Error("the client's own POST is not taken for MCP")
	}
	if r, _ := ReadWith(message, client+own+library); r.Writer != Anyone {
		t.Error("the application's POST inside the client's block is taken for MCP")
	}
}

func TestPythonFramesSayWhatFailed(t *testing.T) {
	frame := func(path, function string) string { return `File "/lib/` + path + `", line 1, in ` + function + "\n" }
	const client = "mcp/client/streamable_http.py"
	for _, c := range []struct {
		message, context string
		want             Fact
	}{
		{"httpx.ReadError", frame(client, "_handle_post_request"), Unreachable},
		{"httpx.ReadError", frame(client, "_handle_sse_response") + frame("httpx/_models.py", "aiter_raw"), LegBroke},
		{"anyio.BrokenResourceError", frame("mcp/shared/session.py", "send_request"), NotSent},
		{"anyio.BrokenResourceError", frame("mcp/client/stdio.py", "stdout_reader"), Undelivered},
		{"Error parsing SSE message", "anyio.ClosedResourceError", Undelivered},
	} {
		if r, _ := ReadWith(c.message, c.context); r.Fact != c.want {
			t.Errorf("%s after %q is %s, want %s", c.message, c.context, r.Fact, c.want)
		}
	}
}

func TestCallErrorDoesNotTakeAQuoteForTheError(t *testing.T) {
	if e := CallError("McpError: MCP error -32001: Request timed out"); e.Means != capture.MeansTimeout || e.Flags != 0 {
		t.Errorf("the SDK's timeout gave %+v", e)
	}
	if e := CallError("the ticket says MCP error -32001: Request timed out"); !e.Flags.Has(capture.Inferred) {
		t.Errorf("a quote gave %+v", e)
	}
	if e := CallError("the disk is full"); e.Kind != 0 {
		t.Errorf("an unknown error gave %+v", e)
	}
}

func TestAServersOwnFailedFetchIsAnAnswer(t *testing.T) {
	for _, text := range []string{
		"ToolException: MCP tool 'find' on server 'notes' returned an error: fetch failed",
		"MCPClientError: fetch failed\n    at DefaultMCPClient.onResponse (file:///app/node_modules/@ai-sdk/mcp/index.mjs:1:1)",
	} {
		if reading, _ := Read(text); reading.Fact != Answered {
			t.Errorf("%q gave %v", text, reading.Fact)
		}
	}
}

func TestTransportError(t *testing.T) {
	for text, want := range map[string]capture.Kind{
		"UnauthorizedError: Unauthorized":                                                     capture.KindHeaders,
		"RegistrationRejectedError: no\n    at handleOAuthUnauthorized (x)":                   capture.KindHeaders,
		"SSE stream disconnected: TypeError: terminated":                                      capture.KindEnd,
		"SyntaxError: Unexpected end of JSON input":                                           capture.KindInvalid,
		`Received a response for an unknown message ID: {"jsonrpc":"2.0","id":9,"result":{}}`: capture.KindResult,
		"Failed to reconnect SSE stream: fetch failed":                                        0,
		"Failed to send cancellation: Error POSTing to endpoint: x":                           0,
	} {
		if e, known := TransportError(text); !known || e.Kind != want {
			t.Errorf("%q: known %t, kind %s, want %s", text, known, e.Kind, want)
		}
	}
	if _, known := TransportError("the disk is full"); known {
		t.Error("an unknown error is known")
	}
}

func TestMadeUpAnswers(t *testing.T) {
	for text, want := range map[string]capture.Meaning{
		"request terminated without response":                                                  capture.MeansNoResponse,
		"mcp-remote: the response stream ended before the remote server answered this request": capture.MeansNoResponse,
		"mcp-remote: fetch failed":                                                             capture.MeansUpstreamGone,
		"Connection closed":                                                                    capture.MeansUpstreamGone,
		"MCP error -32000: Connection closed":                                                  capture.MeansUpstreamGone,
		"Not connected":                                                                        capture.MeansUpstreamGone,
		"MCP server process failed":                                                            capture.MeansUpstreamGone,
		"MCP error -32001: Request timed out":                                                  capture.MeansRelayedTimeout,
		"upstream request timeout":                                                             capture.MeansRelayedTimeout,
		"upstream max stream duration reached":                                                 capture.MeansRelayedTimeout,
		"upstream connect error or disconnect/reset before headers. reset reason: connection timeout": capture.MeansUpstreamGone,
		"no healthy upstream":                                            capture.MeansUpstreamGone,
		"the weather API said: no healthy upstream":                      capture.MeansOther,
		"Session terminated":                                             capture.MeansUpstreamGone,
		"Server returned an error response":                              capture.MeansUpstreamGone,
		"server answered a request with 202 Accepted":                    capture.MeansUpstreamGone,
		"Unexpected content type: image/png":                             capture.MeansOther,
		"Request cancelled":                                              capture.MeansCancelled,
		"Not connected to the database":                                  capture.MeansOther,
		"redis: Connection closed":                                       capture.MeansOther,
		"fetch failed":                                                   capture.MeansUnreachable,
		"the weather API: fetch failed":                                  capture.MeansOther,
		"HTTP 404: Not Found":                                            capture.MeansOther,
		"HTTP 504: Streamable HTTP error: Error POSTing to endpoint: no": capture.MeansUpstreamGone,
		"the query timed out":                                            capture.MeansTimeout,
	} {
		e := capture.Event{Kind: capture.KindError, Text: text}
		if got := Meaning(&e); got != want {
			t.Errorf("%q means %s, want %s", text, got, want)
		}
	}
}

func TestReasonsThatStateATimeLimit(t *testing.T) {
	for reason, isTimeout := range map[string]bool{
		"time limit exceeded":                 true,
		"TIME_BUDGET_EXHAUSTED":               true,
		"the tool took too long":              true,
		"Maximum execution time exceeded":     true,
		"exceeded the maximum duration":       true,
		"no response within 30s":              true,
		"did not finish in 2 minutes":         true,
		"call exceeded 60000ms":               true,
		"rate limit exceeded":                 false,
		"exceeded 5 steps":                    false,
		"the argument is too long":            false,
		"stopped by the user: took too long":  false,
		"superseded by a newer call after 2s": false,
	} {
		got := Meaning(&capture.Event{Kind: capture.KindCancel, Text: reason})
		if (got == capture.MeansTimeout) != isTimeout {
			t.Errorf("%q means %s", reason, got)
		}
	}
}

func TestARuntimesFailureIsNoAnswer(t *testing.T) {
	for text, want := range map[string]capture.Kind{
		"write EPIPE":                             capture.KindDisconnect,
		"Error: EPIPE: broken pipe, write":        capture.KindDisconnect,
		"BrokenPipeError: [Errno 32] Broken pipe": capture.KindDisconnect,
		"MCP error -32603: write EPIPE":           capture.KindError,
		"grep: write error: Broken pipe":          0,
		"certificate has expired":                 capture.KindEnd,
		"Error: getaddrinfo EAI_AGAIN a.example":  capture.KindEnd,
		"connect EHOSTUNREACH 10.0.0.9:443":       capture.KindEnd,
		"the user's certificate has expired":      0,
	} {
		if e := CallError(text); e.Kind != want {
			t.Errorf("%q gave %s, want %s", text, e.Kind, want)
		}
	}
}

func TestDeaths(t *testing.T) {
	for _, death := range Deaths() {
		if got := DeathOf(death.Sample); got != death.Trigger || death.Source == "" {
			t.Errorf("%q gave %+v, want %+v and a source", death.Sample, got, death.Trigger)
		}
	}
	if DeathOf("Terminated") != toldToStop {
		t.Error("a shell's short word for SIGTERM is not known")
	}
	for _, line := range []string{
		"    State:          Terminated",
		"running on Node.js v20.20.2",
		"http: panic serving 10.0.0.7:51234: boom",
		"installed a handler for SIGTERM",
		"[supergateway] Child exited: code=null, signal=SIGTERM",
		`"OOMKilled": false,`,
		"Killed 3 idle sessions",
	} {
		if got := DeathOf(line); got != nil {
			t.Errorf("%q gave %+v", line, got)
		}
	}
}

func TestOnlyAPythonCallRejectsAResult(t *testing.T) {
	const (
		message  = "pydantic_core._pydantic_core.ValidationError: 2 validation errors for ListToolsResult"
		pydantic = "File \"/lib/pydantic/main.py\", line 790, in model_validate\n"
	)
	r, _ := ReadWith(message, "File \"/lib/mcp/shared/session.py\", line 308, in send_request\n"+pydantic)
	if r.Writer != OnlyMCP || r.Fact != AnswerUnreadable || r.Method != "tools/list" {
		t.Errorf("a call's error is read as %+v", r)
	}
	if r, _ := ReadWith(message, "File \"/lib/mcp/server/lowlevel/server.py\", line 1, in handler\n"+pydantic); r.Writer != Anyone {
		t.Error("a server's own error is taken for a client's")
	}
}

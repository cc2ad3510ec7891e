package claudecode

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/logs/internal/host/hosttest"
)

// format takes "! " for the start of an error entry.
func format(at time.Time, text string) string {
	if rest, ok := strings.CutPrefix(text, "! "); ok {
		return at.Format(dialecttest.ISO) + ` [ERROR] MCP server "notes" ` + rest
	}
	return at.Format(dialecttest.ISO) + ` [DEBUG] MCP server "notes": ` + text
}

func formatJSON(at time.Time, text string) string {
	level := "debug"
	if rest, ok := strings.CutPrefix(text, "! "); ok {
		level, text = "error", rest
	}
	return fmt.Sprintf(`{%q:%s,"timestamp":%q,"sessionId":"c1","cwd":"/SECRET"}`, level, dialecttest.Quote(text), at.Format(dialecttest.ISO))
}

func cases() []dialecttest.Case {
	const (
		starting = "@0 Starting connection with timeout of 30000ms"
		options  = `@0 HTTP transport options: {"url":"https://tools.test/mcp?key=SECRET"}`
		timeout  = "@61000 Tool 'find' failed after 60s: MCP error -32001: Request timed out"
		dropped  = "@5000 Connection error: SSE stream disconnected: TypeError: terminated"
		closed   = "@2001 Tool 'find' failed after 1s: MCP error -32000: Connection closed"
	)
	over := func(transport string) []string {
		return []string{starting, "@90 Successfully connected (transport: " + transport + ") in 90ms", "@1000 Calling MCP tool: find"}
	}
	stdio, http := over("stdio"), over("http")
	failed := func(text string) []string {
		return dialecttest.Lines(http, "@1100 Connection error: "+text, "@1100 Tool 'find' failed after 0s: "+text)
	}
	return []dialecttest.Case{
		{Name: "silent", Log: dialecttest.Lines(stdio, "@2000 ! Server stderr: SECRET", "@31000 Tool 'find' still running (30s elapsed)", timeout), Want: "server-silent likely", Fits: []string{"server-slow", "awaiting-client"}},
		{Name: "timeout over HTTP", Log: dialecttest.Lines(http, timeout), Want: "undetermined undetermined", Fits: []string{"leg-lost", "server-silent", "server-slow"}},
		{Name: "idle timer", Log: dialecttest.Lines(stdio, `@301000 Tool 'find' failed after 5m: MCP server "notes" tool "find" sent no response or progress for 300s`), Want: "server-silent likely"},
		{Name: "still running", Log: dialecttest.Lines(stdio[:2], "@61000 Tool 'find' still running (60s elapsed)"), Want: "still-open proven"},
		{Name: "stream breaks", Log: dialecttest.Lines(http, "@5000 HTTP connection dropped after 5s uptime", dropped, timeout), Want: "leg-lost likely"},
		{
			Name: "stream breaks, and the user moves on", Want: "leg-lost likely",
			Log: dialecttest.Lines(http, dropped, "@200000 Calling MCP tool: list", "@201000 Tool 'list' completed successfully in 1s"),
		},
		{Name: "stream cannot be resumed", Log: dialecttest.Lines(http, dropped, "@6000 Connection error: fetch failed", "@6000 Connection error: Failed to reconnect SSE stream: fetch failed", timeout), Want: "leg-lost likely", Fits: []string{"resume-failed"}},
		{Name: "idle stream breaks", Log: dialecttest.Lines(http, dropped, "@9000 Tool 'find' completed successfully in 8s")},
		{Name: "shared stream breaks", Log: dialecttest.Lines(over("sse"), "@5000 Connection error: SSE error: terminated", "@165000 Tool 'find' failed after 2m 44s: MCP error -32001: user-cancel"), Want: "channel-lost proven"},
		{Name: "quick cancel", Log: dialecttest.Lines(http, "@3000 Tool 'find' failed after 2s: MCP error -32001: AbortError: user-cancel"), Want: "cancelled proven"},
		{Name: "cancel after a long wait", Log: dialecttest.Lines(http, "@165000 Tool 'find' failed after 164s: MCP error -32001: user-cancel"), Want: "cancelled likely", Fits: []string{"leg-lost"}},
		{Name: "late answer", Log: dialecttest.Lines(stdio, timeout, "@70000 Connection error: Received a response for an unknown message ID: "+hosttest.Result(2)), Want: "server-slow likely"},
		{Name: "misnumbered answer", Log: dialecttest.Lines(stdio, "@1010 Connection error: Received a response for an unknown message ID: "+hosttest.Result(99), timeout), Want: "id-mismatch likely"},
		{Name: "invalid event", Log: dialecttest.Lines(http, "@1010 Connection error: Unterminated string in JSON at position 90", timeout), Want: "malformed-response likely"},
		{Name: "the tool's own timeout", Log: dialecttest.Lines(stdio, "@6000 ! SECRET timed out after 5s", "@6000 Tool 'find' failed after 5s: SECRET timed out after 5s")},
		{Name: "an earlier error in the same words", Log: dialecttest.Lines(http[:2], "@500 ! fetch failed", http[2], "@1100 Connection error: fetch failed", "@1100 Tool 'find' failed after 0s: fetch failed"), Want: "connection-failed proven"},
		{Name: "the server's own fetch fails", Log: dialecttest.Lines(http, "@1100 Tool 'find' failed after 0s: fetch failed")},
		{
			Name: "mcp-remote's fetch fails", Want: "connection-failed proven",
			Log: dialecttest.Lines(stdio, "@1100 Tool 'find' failed after 0s: mcp-remote: fetch failed"),
		},
		{
			Name: "supergateway's may be its own", Want: "connection-failed likely",
			Log: dialecttest.Lines(stdio[:1], "@50 ! Server stderr: [supergateway] Starting...", stdio[1:], "@1100 Tool 'find' failed after 0s: fetch failed"),
		},
		{
			Name: "a POST fails behind a pipe", Want: "upstream-failed proven",
			Log: dialecttest.Lines(stdio, "@1100 Tool 'find' failed after 0s: HTTP 504: Streamable HTTP error: Error POSTing to endpoint: no"),
		},
		{
			Name: "a gateway puts that in a tool's error", Want: "upstream-failed likely",
			Log: dialecttest.Lines(stdio, "@1100 ! Error POSTing to endpoint (HTTP 502): no", "@1100 Tool 'find' failed after 0s: Error POSTing to endpoint (HTTP 502): no"),
		},
		{
			Name: "a tool's error in the bare words of a timeout", Want: "upstream-timeout likely",
			Log: dialecttest.Lines(stdio, "@1100 ! Request timed out", "@1100 Tool 'find' failed after 0s: Request timed out"),
		},
		{
			Name: "a status that only the body's words suggest", Want: "auth-rejected likely", Fits: []string{"http-error"},
			Log: failed(`Error POSTing to endpoint: {"detail":"Client error '401 Unauthorized' for url 'https://api.test/me'"}`),
		},
		{
			Name: "the session may be a login's", Want: "session-expired likely",
			Log: failed(`Error POSTing to endpoint: {"detail":"Your session has expired"}`),
		},
		{Name: "the same in an excerpt", Log: []string{"@1100 Tool 'find' failed after 0s: fetch failed"}, Want: "connection-failed likely"},
		{Name: "the transport's error in unknown words", Log: failed("TooManyRedirects: SECRET"), Want: "undetermined undetermined", Fits: []string{"http-error"}},
		{Name: "a POST fails after a call's error answer", Want: "proxy-timeout proven", Log: dialecttest.Lines(http,
			"@2200 Tool 'find' failed after 1s: no such city", "@2300 Connection error: Error POSTing to endpoint (HTTP 504): no")},
		{Name: "a resource is read in an expired session", Want: "session-expired proven", Log: dialecttest.Lines(http,
			"@1010 Tool 'find' completed successfully in 10ms", "@1020 Connection error: Error POSTing to endpoint: "+hosttest.NoSession,
			"@1020 Closing transport (session expired)")},
		{Name: "a POST fails beside a call that is answered", Log: dialecttest.Lines(http, "@1100 Connection error: Error POSTing to endpoint (HTTP 504): no", "@2000 Tool 'find' completed successfully in 1s"), Want: "proxy-timeout proven"},
		{Name: "two calls are sent again in a new session", Requests: 4, Log: dialecttest.Lines(http, "@1010 Calling MCP tool: find",
			"@1020 Connection error: Error POSTing to endpoint: "+hosttest.NoSession,
			"@1020 MCP session expired (server no longer recognizes session ID), triggering reconnection", "@1020 Closing transport (session expired)",
			"@1024 Starting connection with timeout of 30000ms",
			"@1025 Tool 'find' failed after 0s: Connection closed", "@1026 Tool 'find' failed after 0s: Connection closed",
			"@1030 Retrying tool 'find' after session recovery", "@1031 Retrying tool 'find' after session recovery",
			"@1100 Successfully connected (transport: http) in 76ms", "@1101 Calling MCP tool: find", "@1102 Calling MCP tool: find",
			"@1111 Tool 'find' completed successfully in 10ms", "@1122 Tool 'find' completed successfully in 20ms")},
		{Name: "403", Log: failed(`Insufficient scope: required "w"`), Want: "auth-rejected proven"},
		{Name: "a POST fails while no tool is called", Log: dialecttest.Lines(http[:2], "@900 Connection error: Error POSTing to endpoint (HTTP 504): no"), Want: "proxy-timeout proven"},
		{Name: "other output after the tool's name", Log: dialecttest.Lines(stdio[:2], "@1000 Calling MCP tool: find SECRET", "@1010 Tool 'find' completed successfully in 10ms")},
		{Name: "a JSON-RPC error", Log: dialecttest.Lines(stdio, "@1010 Tool 'find' failed after 0s: MCP error -32603: the query timed out")},
		{Name: "a gateway's timeout", Log: dialecttest.Lines(http, "@31000 Tool 'find' failed after 30s: MCP error -32603: MCP error -32001: Request timed out"), Want: "upstream-timeout proven"},
		{Name: "exit", Log: dialecttest.Lines(stdio, closed, "@2002 Sending SIGINT to MCP server process"), Want: "process-exited likely", Fits: []string{"client-closed"}},
		{Name: "client ends the server", Log: dialecttest.Lines(stdio, "@2000 Closing transport (stdio transport error: Error)", closed), Want: "client-closed proven"},
		{Name: "the log stops at the close", Log: dialecttest.Lines(stdio, "@2000 Closing transport (stdio transport error: Error)"), Want: "client-closed likely"},
		{Name: "404", Log: failed("Error POSTing to endpoint (HTTP 404): " + hosttest.NoSession), Want: "session-expired proven"},
		{Name: "404 without its status", Log: failed("Streamable HTTP error: Error POSTing to endpoint: " + hosttest.NoSession), Want: "session-expired proven"},
		{Name: "401", Log: failed("Error POSTing to endpoint (HTTP 401): no"), Want: "auth-rejected proven"},
		{Name: "400", Log: failed("Error POSTing to endpoint (HTTP 400): " + hosttest.Unreadable), Want: "parse-error proven"},
		{Name: "login page", Log: failed("Streamable HTTP error: Unexpected content type: text/html"), Want: "content-type proven"},
		{Name: "unreachable", Log: failed("fetch failed"), Want: "connection-failed proven"},
		{Name: "the HTTP library's timer", Log: dialecttest.Lines(http, "@301000 Tool 'find' failed after 300s: The operation timed out."), Want: "client-closed likely"},
		{Name: "504 beside another call", Want: "proxy-timeout proven", Log: dialecttest.Lines(http, "@50000 Calling MCP tool: find",
			"@61000 Connection error: Error POSTing to endpoint (HTTP 504): ", "@61000 Tool 'find' failed after 60s: Error POSTing to endpoint (HTTP 504): ", "@62000 Tool 'find' completed successfully in 12s")},
		{Name: "slow start", Want: "server-silent likely", Log: []string{starting, "@30001 Connection timeout triggered after 30001ms (limit: 30000ms)",
			`@30002 Connection failed after 30002ms: MCP server "notes" connection timed out after 30000ms`, "@30002 ! Connection failed: timed out"}},
		{Name: "exit at the start", Log: []string{starting, "@300 Connection failed after 300ms: MCP error -32000: Connection closed"}, Want: "process-exited likely"},
		{Name: "exit at the start, in brief", Log: []string{starting, "@73 Connection failed after 73ms (CONNECTION_CLOSED)"}, Want: "process-exited likely"},
		{Name: "exit with no failure line", Log: dialecttest.Lines(stdio, "@2000 UNKNOWN connection closed after 2s (cleanly)"), Want: "process-exited likely"},
		{Name: "initialize fails", Log: []string{starting, "@300 Connection failed: MCP error -32602: Unsupported protocol version"}, Want: "init-failed proven"},
		{Name: "shared stream refused", Log: []string{"@0 SSE transport initialized, awaiting connection", starting, "@300 SSE Connection failed after 300ms: SSE error: Non-200 status code (401)"}, Want: "auth-rejected proven"},
		{Name: "401, then a sign-in", Log: []string{options, starting, "@100 HTTP Connection failed after 100ms: Unauthorized", "@9000 Starting connection with timeout of 30000ms", "@9100 Successfully connected (transport: http) in 100ms"}},
		{Name: "behind a bridge", Want: "leg-lost likely", Log: dialecttest.Lines(starting, "@50 ! Server stderr: [7] Connected to remote server using StreamableHTTPClientTransport", stdio[1:],
			"@2000 ! Server stderr: [7] Error from remote server: Error: SSE stream disconnected: TypeError: terminated", timeout)},
	}
}

func TestCases(t *testing.T) {
	t.Run("debug", func(t *testing.T) { dialecttest.Run(t, Dialect, format, cases()) })
	t.Run("JSON", func(t *testing.T) { dialecttest.Run(t, Dialect, formatJSON, cases()) })
}

func TestWithoutTimesKeepsServersApart(t *testing.T) {
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{{Name: "two servers", Want: "channel-lost proven", Log: []string{
		`[DEBUG] MCP server "a": Successfully connected to sse server in 9ms`, `[DEBUG] MCP server "a": Calling MCP tool: find`,
		`[DEBUG] MCP server "b": Calling MCP tool: find`, `[DEBUG] MCP server "a": Connection error: SSE error: terminated`,
		`[DEBUG] MCP server "b": Tool 'find' completed successfully in 3s`,
	}}})
}

func TestErrorsOfSeveralLines(t *testing.T) {
	start := []string{"@0 Successfully connected (transport: http) in 9ms", "@1000 Calling MCP tool: find"}
	dialecttest.Run(t, Dialect, format, []dialecttest.Case{
		{Name: "the tool's own", Log: dialecttest.Lines(start, "@1010 ! timed out:", "SECRET", "@1010 Tool 'find' failed after 0s: timed out:", "SECRET")},
		{Name: "stderr that echoes a message", Log: dialecttest.Lines(start, "@1005 ! Server stderr: got", hosttest.Call(1), "@1010 Tool 'find' completed successfully in 10ms")},
		{Name: "a result's schema's", Want: "malformed-response likely", Log: dialecttest.Lines(start,
			`@1010 Tool 'find' failed after 0s: [ { "expected": "record", "code": "invalid_type", "path": [ "structuredContent" ] } ]`)},
		{Name: "a schema's", Want: "malformed-response likely", Log: dialecttest.Lines(start, "@1010 Connection error: [", `  { "code": "invalid_union" }`, "]",
			"@61000 Tool 'find' failed after 60s: MCP error -32001: Request timed out")},
	})
}

func TestTellsOverlappingCallsByTheirDurations(t *testing.T) {
	c := dialecttest.Case{Log: []string{
		"@0 Calling MCP tool: find", "@5000 Calling MCP tool: find", "@9000 Calling MCP tool: find",
		"@10000 Tool 'find' completed successfully in 10s", "@11000 Tool 'find' completed successfully in 2000ms",
	}}
	_, findings := dialecttest.Read(t, c.Render(format), Dialect)
	if len(findings) != 3 || findings[0].Cause != "answered" || findings[1].Cause != "still-open" {
		t.Errorf("got %v, want the second call to be left", findings)
	}
}

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func FuzzRead(f *testing.F) {
	dialecttest.Fuzz(f, Dialect, append(hosttest.Render(format, cases()), hosttest.Render(formatJSON, cases())...)...)
}

func currentCases() []dialecttest.Case {
	const (
		starting = "@0 Starting connection with timeout of 30000ms"
		dialing  = " dialing https://tools.test/mcp?key=REDACTED "
		timeout  = `@61000 Tool 'find' failed after 60s: MCP server "notes" tool "find" timed out after 60s`
		withheld = "SdkHttpError" + dialing + "(CLIENT_HTTP_NOT_IMPLEMENTED)"
		closed   = "@1120 Tool 'find' failed after 0s: SdkError" + dialing + "(CONNECTION_CLOSED)"
		again    = "@1115 Starting connection with timeout of 30000ms"
		up       = "@1200 Successfully connected (transport: http) in 85ms"
	)
	over := func(transport string) []string {
		return []string{starting, "@90 Successfully connected (transport: " + transport + ") in 90ms", "@1000 Calling MCP tool: find"}
	}
	http, stdio := over("http"), over("stdio")
	reset := []string{"@1100 Connection reset - server may have crashed or restarted", "@1100 Terminal connection error 1/3"}
	refused := dialecttest.Lines(http, "@1100 Connection error: "+withheld)
	expired := dialecttest.Lines(refused, "@1100 MCP session expired (server no longer recognizes session ID), triggering reconnection",
		"@1100 Closing transport (session expired)", "@1110 HTTP connection closed after 1s (with errors)", again, closed, up)
	return []dialecttest.Case{
		{Name: "reset", Log: dialecttest.Lines(http, reset, timeout), Want: "leg-lost likely"},
		{Name: "reset, given up as lost", Want: "leg-lost proven", Log: dialecttest.Lines(http, reset, "@121000 Tool 'find' aborting: transport error 119s ago, response presumed lost",
			`@121000 Tool 'find' failed after 120s: MCP server "notes" transport dropped mid-call; response for tool "find" was lost`)},
		{Name: "reset of another stream", Want: "undetermined undetermined", Log: dialecttest.Lines(http, reset,
			"@121000 Tool 'find' keeps waiting after a transport error: its response stream is open", `@301000 Tool 'find' failed after 300s: MCP server "notes" tool "find" sent no response or progress for 300s`)},
		{Name: "reset before the headers", Log: dialecttest.Lines(http, reset, "@1101 Tool 'find' failed after 0s: TypeError"+dialing+"(ECONNRESET)"), Want: "connection-failed likely"},
		{Name: "reset of the shared stream", Log: dialecttest.Lines(over("sse"), reset, timeout), Want: "channel-lost proven"},
		{Name: "resuming is refused", Log: dialecttest.Lines(http, "@1400 SSE GET-stream reconnection exhausted; leaving transport up", timeout), Want: "leg-lost likely", Fits: []string{"resume-failed"}},
		{Name: "status withheld", Log: dialecttest.Lines(refused, "@1100 Tool 'find' failed after 0s: "+withheld), Want: "http-error likely", Fits: []string{"proxy-timeout"}},
		{Name: "401 withheld", Log: dialecttest.Lines(refused, "@1100 Tool 'find' failed after 0s: "+withheld, "@1101 Tool call returned 401 Unauthorized - token may have expired"), Want: "auth-rejected proven"},
		{Name: "404 withheld", Log: expired, Want: "session-expired proven"},
		{Name: "404, then a new session", Requests: 3, Log: dialecttest.Lines(expired, "@1210 Retrying tool 'find' after session recovery",
			"@1210 Calling MCP tool: find", "@1230 Tool 'find' completed successfully in 20ms")},
		{Name: "invalid event", Log: dialecttest.Lines(http, "@1100 Closing transport (malformed JSON-RPC message (response truncated))", again, closed, up), Want: "malformed-response likely"},
		{Name: "late answer withheld", Log: dialecttest.Lines(http, timeout, "@62000 Connection error: Received a response for an unknown message ID: [REDACTED]"), Want: "server-slow likely"},
		{Name: "text on stdout", Log: dialecttest.Lines(stdio, "@1010 ! Ignoring non-JSON line on stdout: SECRET", timeout), Want: "server-silent likely", Fits: []string{"malformed-response"}},
		{Name: "Node's own timer", Log: dialecttest.Lines(http, "@301400 Tool 'find' failed after 300s: fetch failed"), Want: "client-closed likely", Fits: []string{"server-silent"}},
		{Name: "a bridge's error", Log: dialecttest.Lines(stdio, "@61000 Tool 'find' failed after 60s: MCP error -32001: "+hosttest.StreamEnded), Want: "leg-lost likely"},
		{Name: "the reminders stop", Log: dialecttest.Lines(stdio, "@3600000 Sending SIGINT to MCP server process"), Want: "cancelled likely"},
		{Name: "a JSON-RPC error by its message", Log: dialecttest.Lines(http, "@1100 Tool 'find' failed after 0s: SECRET")},
		{Name: "the transport's error in unknown words", Log: dialecttest.Lines(http, "@1100 Connection error: SECRET", "@1100 Tool 'find' failed after 0s: SECRET"), Want: "undetermined undetermined"},
		{Name: "the host's error in unknown words", Log: dialecttest.Lines(http, `@1100 Tool 'find' failed after 0s: MCP server "notes" went away`), Want: "undetermined undetermined"},
		{Name: "never answered", Want: "leg-lost likely", Fits: []string{"accepted-unanswered"}, Log: dialecttest.Lines(http, "@2100 Tool 'find' aborting: its answer stream ended with no answer",
			`@2100 Tool 'find' failed after 1s: MCP server "notes" never answered tool "find". The outcome is unknown: the call may have finished`)},
		{Name: "a challenge, then a new connection", Log: dialecttest.Lines(http, "@1100 Closing transport (malformed message after an auth challenge)", again, closed,
			"@1150 Retrying tool 'find' after session recovery", up, "@1210 Calling MCP tool: find", "@1230 Tool 'find' completed successfully in 20ms")},
		{Name: "a sign-in fails", Log: []string{starting, "@50 Saving discovery state (authServer: https://tools.test/)", "@90 HTTP Connection failed after 90ms: Unexpected end of JSON input"}, Want: "auth-rejected proven"},
		{Name: "an unknown line about the call", Log: dialecttest.Lines(stdio[:2], stdio[2], "@1100 Tool 'find' was handed over", "@2000 Sending SIGINT to MCP server process", "@9000 x"), Want: "undetermined undetermined", Fits: []string{"answered"}},
		{Name: "a list fails, and then every call", Want: "process-exited likely", Log: dialecttest.Lines(stdio[:2], "@95 UNKNOWN connection closed after 0s (cleanly)",
			"@96 ! Failed to fetch tools: MCP error -32000: Connection closed", stdio[2], "@1001 Tool 'find' failed after 0s: Not connected")},
		{Name: "a list that the server lacks", Log: dialecttest.Lines(stdio[:2], "@96 ! Failed to fetch commands: MCP error -32601: Method not found"), Requests: 2},
		{Name: "a handshake fails in unknown words", Log: []string{starting, "@48 Connection failed after 48ms: SECRET"}, Want: "undetermined undetermined", Fits: []string{"connection-failed", "init-failed"}},
		{Name: "one 504 and two calls", Want: "proxy-timeout likely, still-open likely", Log: dialecttest.Lines(http, "@56000 Calling MCP tool: other", "@61000 Connection error: Error POSTing to endpoint (HTTP 504): ")},
	}
}

func TestCurrentWordings(t *testing.T) { dialecttest.Run(t, Dialect, formatJSON, currentCases()) }

func prefixed(at time.Time, text string) string { return at.Format(dialecttest.ISO) + " " + text }

func TestOnlyTheDebugLogShowsAStop(t *testing.T) {
	dialecttest.Run(t, Dialect, prefixed, []dialecttest.Case{{Name: "stopped", Want: "cancelled proven", Log: []string{
		`@0 [DEBUG] MCP server "notes": Successfully connected (transport: http) in 9ms`,
		"@999 [INFO] [Stall] tool_dispatch_start tool=mcp_tool toolUseId=toolu_02 permissionDecisionMs=14",
		`@1000 [DEBUG] MCP server "notes": Calling MCP tool: find`,
		"@2000 [INFO] [Stall] tool_dispatch_end tool=mcp_tool toolUseId=toolu_02 outcome=aborted durationMs=1001",
		`@2020 [DEBUG] MCP server "notes": HTTP connection closed after 1s (cleanly)`,
	}}})
}

func TestTheFolderNamesTheServer(t *testing.T) {
	for path, want := range map[string]string{
		"cache/-srv-app/mcp-logs-notes/a.jsonl": "notes", `C:\Cache\app\mcp-logs-my-notes\a.jsonl`: "my-notes",
		"mcp-logs-notes/elsewhere/a.jsonl": "", "a.jsonl": "",
	} {
		if got := serverOfPath(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestTheDebugLogTellsTwoCallsOfOneToolApart(t *testing.T) {
	dialecttest.Run(t, Dialect, prefixed, []dialecttest.Case{{Name: "the second returns", Want: "cancelled likely", Log: []string{
		`@0 [DEBUG] MCP server "notes": Successfully connected (transport: http) in 9ms`,
		"@999 [INFO] [Stall] tool_dispatch_start tool=mcp_tool toolUseId=toolu_01 permissionDecisionMs=14",
		`@1000 [DEBUG] MCP server "notes": Calling MCP tool: find`,
		"@1001 [INFO] [Stall] tool_dispatch_start tool=mcp_tool toolUseId=toolu_02 permissionDecisionMs=14",
		`@1002 [DEBUG] MCP server "notes": Calling MCP tool: find`,
		"@3000 [INFO] [Stall] tool_dispatch_end tool=mcp_tool toolUseId=toolu_02 outcome=ok durationMs=2000",
		`@3003 [DEBUG] MCP server "notes": Tool 'find' completed successfully in 2s`,
		"@4000 [INFO] [Stall] tool_dispatch_end tool=mcp_tool toolUseId=toolu_01 outcome=aborted durationMs=3001",
		`@4020 [DEBUG] MCP server "notes": HTTP connection closed after 3s (cleanly)`,
	}}})
}

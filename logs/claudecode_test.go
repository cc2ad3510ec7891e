package logs

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// claudeCodeFormat takes "! " for the start of an error entry.
func claudeCodeFormat(at time.Time, text string) string {
	if rest, ok := strings.CutPrefix(text, "! "); ok {
		return at.Format(hostISO) + ` [ERROR] MCP server "notes" ` + rest
	}
	return at.Format(hostISO) + ` [DEBUG] MCP server "notes": ` + text
}

func claudeCodeJSON(at time.Time, text string) string {
	level := "debug"
	if rest, ok := strings.CutPrefix(text, "! "); ok {
		level, text = "error", rest
	}
	return fmt.Sprintf(`{%q:%s,"timestamp":%q,"sessionId":"c1","cwd":"/SECRET"}`, level, hostQuote(text), at.Format(hostISO))
}

func claudeCodeCases() []hostCase {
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
		return hostLines(http, "@1100 Connection error: "+text, "@1100 Tool 'find' failed after 0s: "+text)
	}
	return []hostCase{
		{name: "silent", log: hostLines(stdio, "@2000 ! Server stderr: SECRET", "@31000 Tool 'find' still running (30s elapsed)", timeout), want: "server-silent likely", fits: []string{"server-slow", "awaiting-client"}},
		{name: "timeout over HTTP", log: hostLines(http, timeout), want: "undetermined undetermined", fits: []string{"leg-lost", "server-silent", "server-slow"}},
		{name: "idle timer", log: hostLines(stdio, `@301000 Tool 'find' failed after 5m: MCP server "notes" tool "find" sent no response or progress for 300s`), want: "server-silent likely"},
		{name: "still running", log: hostLines(stdio[:2], "@61000 Tool 'find' still running (60s elapsed)"), want: "still-open proven"},
		{name: "stream breaks", log: hostLines(http, "@5000 HTTP connection dropped after 5s uptime", dropped, timeout), want: "leg-lost likely"},
		{name: "stream cannot be resumed", log: hostLines(http, dropped, "@6000 Connection error: fetch failed", "@6000 Connection error: Failed to reconnect SSE stream: fetch failed", timeout), want: "leg-lost likely", fits: []string{"resume-failed"}},
		{name: "idle stream breaks", log: hostLines(http, dropped, "@9000 Tool 'find' completed successfully in 8s")},
		{name: "shared stream breaks", log: hostLines(over("sse"), "@5000 Connection error: SSE error: terminated", "@165000 Tool 'find' failed after 2m 44s: MCP error -32001: user-cancel"), want: "channel-lost proven"},
		{name: "quick cancel", log: hostLines(http, "@3000 Tool 'find' failed after 2s: MCP error -32001: AbortError: The operation was aborted."), want: "cancelled proven"},
		{name: "cancel after a long wait", log: hostLines(http, "@165000 Tool 'find' failed after 164s: MCP error -32001: user-cancel"), want: "cancelled likely", fits: []string{"leg-lost"}},
		{name: "late answer", log: hostLines(stdio, timeout, "@70000 Connection error: Received a response for an unknown message ID: "+hostResult(2)), want: "server-slow likely"},
		{name: "misnumbered answer", log: hostLines(stdio, "@1010 Connection error: Received a response for an unknown message ID: "+hostResult(99), timeout), want: "id-mismatch likely"},
		{name: "invalid event", log: hostLines(http, "@1010 Connection error: Unterminated string in JSON at position 90", timeout), want: "malformed-response likely"},
		{name: "the tool's own timeout", log: hostLines(stdio, "@6000 ! SECRET timed out after 5s", "@6000 Tool 'find' failed after 5s: SECRET timed out after 5s")},
		{name: "an earlier error in the same words", log: hostLines(http[:2], "@500 ! fetch failed", http[2], "@1100 Tool 'find' failed after 0s: fetch failed"), want: "connection-failed proven"},
		{name: "other output after the tool's name", log: hostLines(stdio[:2], "@1000 Calling MCP tool: find SECRET", "@1010 Tool 'find' completed successfully in 10ms")},
		{name: "a JSON-RPC error", log: hostLines(stdio, "@1010 Tool 'find' failed after 0s: MCP error -32603: the query timed out")},
		{name: "a gateway's timeout", log: hostLines(http, "@31000 Tool 'find' failed after 30s: MCP error -32603: MCP error -32001: Request timed out"), want: "upstream-timeout proven"},
		{name: "exit", log: hostLines(stdio, closed, "@2002 Sending SIGINT to MCP server process"), want: "process-exited likely", fits: []string{"client-closed"}},
		{name: "client ends the server", log: hostLines(stdio, "@2000 Closing transport (stdio transport error: Error)", closed), want: "client-closed proven"},
		{name: "the log stops at the close", log: hostLines(stdio, "@2000 Closing transport (stdio transport error: Error)"), want: "client-closed likely"},
		{name: "404", log: failed("Error POSTing to endpoint (HTTP 404): " + hostNoSession), want: "session-expired proven"},
		{name: "404 without its status", log: failed("Streamable HTTP error: Error POSTing to endpoint: " + hostNoSession), want: "session-expired proven"},
		{name: "401", log: failed("Error POSTing to endpoint (HTTP 401): no"), want: "auth-rejected proven"},
		{name: "400", log: failed("Error POSTing to endpoint (HTTP 400): " + hostUnreadable), want: "parse-error proven"},
		{name: "login page", log: failed("Streamable HTTP error: Unexpected content type: text/html"), want: "content-type proven"},
		{name: "unreachable", log: failed("fetch failed"), want: "connection-failed proven"},
		{name: "the HTTP library's timer", log: hostLines(http, "@301000 Tool 'find' failed after 300s: The operation timed out."), want: "client-closed likely"},
		{name: "504 beside another call", want: "proxy-timeout proven", log: hostLines(http, "@50000 Calling MCP tool: find",
			"@61000 Connection error: Error POSTing to endpoint (HTTP 504): ", "@61000 Tool 'find' failed after 60s: Error POSTing to endpoint (HTTP 504): ", "@62000 Tool 'find' completed successfully in 12s")},
		{name: "slow start", want: "server-silent likely", log: []string{starting, "@30001 Connection timeout triggered after 30001ms (limit: 30000ms)",
			`@30002 Connection failed after 30002ms: MCP server "notes" connection timed out after 30000ms`, "@30002 ! Connection failed: timed out"}},
		{name: "exit at the start", log: []string{starting, "@300 Connection failed after 300ms: MCP error -32000: Connection closed"}, want: "process-exited likely"},
		{name: "exit at the start, in brief", log: []string{starting, "@73 Connection failed after 73ms (CONNECTION_CLOSED)"}, want: "process-exited likely"},
		{name: "exit with no failure line", log: hostLines(stdio, "@2000 UNKNOWN connection closed after 2s (cleanly)"), want: "process-exited likely"},
		{name: "initialize fails", log: []string{starting, "@300 Connection failed: MCP error -32602: Unsupported protocol version"}, want: "init-failed proven"},
		{name: "shared stream refused", log: []string{"@0 SSE transport initialized, awaiting connection", starting, "@300 SSE Connection failed after 300ms: SSE error: Non-200 status code (401)"}, want: "auth-rejected proven"},
		{name: "401, then a sign-in", log: []string{options, starting, "@100 HTTP Connection failed after 100ms: Unauthorized", "@9000 Starting connection with timeout of 30000ms", "@9100 Successfully connected (transport: http) in 100ms"}},
		{name: "behind a bridge", want: "leg-lost likely", log: hostLines(starting, "@50 ! Server stderr: [7] Connected to remote server using StreamableHTTPClientTransport", stdio[1:],
			"@2000 ! Server stderr: [7] Error from remote server: Error: SSE stream disconnected: TypeError: terminated", timeout)},
	}
}

func TestClaudeCode(t *testing.T) {
	t.Run("debug", func(t *testing.T) { runHostCases(t, "Claude Code", claudeCodeFormat, claudeCodeCases()) })
	t.Run("JSON", func(t *testing.T) { runHostCases(t, "Claude Code", claudeCodeJSON, claudeCodeCases()) })
}

func TestClaudeCodeWithoutTimesKeepsServersApart(t *testing.T) {
	runHostCases(t, "Claude Code", hostPlain, []hostCase{{name: "two servers", want: "channel-lost proven", log: []string{
		`[DEBUG] MCP server "a": Successfully connected to sse server in 9ms`, `[DEBUG] MCP server "a": Calling MCP tool: find`,
		`[DEBUG] MCP server "b": Calling MCP tool: find`, `[DEBUG] MCP server "a": Connection error: SSE error: terminated`,
		`[DEBUG] MCP server "b": Tool 'find' completed successfully in 3s`,
	}}})
}

func TestClaudeCodeErrorsOfSeveralLines(t *testing.T) {
	start := []string{"@0 Successfully connected (transport: http) in 9ms", "@1000 Calling MCP tool: find"}
	runHostCases(t, "Claude Code", claudeCodeFormat, []hostCase{
		{name: "the tool's own", log: hostLines(start, "@1010 ! timed out:", "SECRET", "@1010 Tool 'find' failed after 0s: timed out:", "SECRET")},
		{name: "stderr that echoes a message", log: hostLines(start, "@1005 ! Server stderr: got", hostCall(1), "@1010 Tool 'find' completed successfully in 10ms")},
		{name: "a schema's", want: "malformed-response likely", log: hostLines(start, "@1010 Connection error: [", `  { "code": "invalid_union" }`, "]",
			"@61000 Tool 'find' failed after 60s: MCP error -32001: Request timed out")},
	})
}

func TestClaudeCodeTellsOverlappingCallsByTheirDurations(t *testing.T) {
	c := hostCase{log: []string{
		"@0 Calling MCP tool: find", "@5000 Calling MCP tool: find", "@9000 Calling MCP tool: find",
		"@10000 Tool 'find' completed successfully in 10s", "@11000 Tool 'find' completed successfully in 2000ms",
	}}
	_, findings := hostVerdicts(t, c.render(claudeCodeFormat, hostPlain))
	if faults := hostFaults(findings); len(faults) != 1 || faults[0].Sent.Time.Nano != hostClock(5000).UnixNano() {
		t.Errorf("got %v, want the second call to be left", findings)
	}
}

func FuzzClaudeCode(f *testing.F) {
	for _, c := range claudeCodeCases() {
		f.Add(c.render(claudeCodeJSON, hostPlain))
	}
	fuzzHost(f, claudeCodeFormat, claudeCodeCases())
}

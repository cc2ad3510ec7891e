package logs

import (
	"strings"
	"testing"
	"time"

	"mcpaudit/internal/verdicttest"
)

// desktopFormat takes "> " and "< " for the start of a client's and a server's message.
func desktopFormat(at time.Time, text string) string {
	if strings.HasPrefix(text, "[") {
		return at.Format(hostISO) + " " + text
	}
	if rest, ok := strings.CutPrefix(text, "> "); ok {
		text = "Message from client: " + rest
	} else if rest, ok := strings.CutPrefix(text, "< "); ok {
		text = "Message from server: " + rest
	}
	return at.Format(hostISO) + " [my notes] [info] " + text + " { metadata: undefined }"
}

func desktopCases() []hostCase {
	const exited = "Server transport closed unexpectedly, this is likely due to the process exiting early."
	start := []string{
		"@0 Initializing server...",
		"@1 [my notes] [info] Using MCP server command: node with args and path: {", "  metadata: { args: [ '--token=SECRET' ] }", "} %o",
		"@2 > " + hostInit(0), "@9 < " + hostResult(0), "@10 > " + hostInitialized,
	}
	call, timeout := "@1000 > "+hostCall(1), "@61000 > "+hostCancel(1, hostTimedOut)
	bridged := func(class string) []string {
		return hostLines(start[:5], "[7] [7] Connecting to remote server: https://tools.test/mcp?key=SECRET", `[7] Using custom headers: {"a":"SECRET"}`,
			"[7] Connected to remote server using "+class+"ClientTransport", start[5:], call, "[7] [Local→Remote] tools/call")
	}
	bridge := bridged("StreamableHTTP")
	failure := func(text string) []string {
		return []string{"[7] Error from remote server: Error: " + text, "    at send (file:///proxy.js:1:1)"}
	}
	return []hostCase{
		{name: "silent", log: hostLines(start, call, timeout), want: "1 server-silent proven"},
		{name: "late answer", log: hostLines(start, call, timeout, "@70000 < "+hostResult(1)), want: "1 server-slow proven"},
		{name: "user cancels", log: hostLines(start, call, "@3000 > "+hostCancel(1, "AbortError: This operation was aborted")), want: "1 cancelled proven"},
		{name: "still open", log: hostLines(start, call), want: "1 still-open proven"},
		{name: "elicitation", log: hostLines(start, call, "@1010 < "+hostAsk(1), timeout), want: "1 awaiting-client proven"},
		{name: "null id", log: hostLines(start, call, "@1010 < "+verdicttest.Error("null", -32603, ""), timeout), want: "1 id-mismatch likely"},
		{name: "initialize fails", log: hostLines(start[:5], "@9 < "+verdicttest.Error(0, -32602, "")), want: "0 init-failed proven"},
		{name: "exit", log: hostLines(start, call, "Error: SECRET", "    at f (x.js:1:1)", "@2000 Server transport closed", "@2000 Client transport closed", "@2001 "+exited), want: "1 process-exited proven"},
		{name: "exit after the host's side closed", log: hostLines(start, call, "@2000 Client transport closed", "@2001 "+exited), want: "1 process-exited likely", fits: []string{"client-closed"}},
		{name: "exit after a timed-out initialize", log: hostLines(start[:5], "@60002 > "+hostCancel(0, hostTimedOut), "@60003 Client transport closed", "@60004 "+exited), want: "0 server-silent proven"},
		{name: "exit before the first message", log: hostLines(start[:4], "@1 "+exited, start[4]), want: "0 process-exited proven"},
		{name: "one of two processes exits at once", log: hostLines(start[0], start[0], "@1 "+exited, start[4:])},
		{name: "shutdown", log: hostLines(start, call, "@2000 Shutting down server...", "@2001 Server transport closed", "@2002 "+exited), want: "1 client-closed proven"},
		{name: "shutdown after an exit", log: hostLines(start, call, "@2000 Server transport closed", "@2001 Shutting down server...", "@2002 "+exited), want: "1 process-exited proven"},
		{name: "call after an exit", log: hostLines(start, "@500 "+exited, call, timeout), want: "1 server-silent likely", fits: []string{"process-exited"}},
		{name: "compact timeout of the later call", want: "4 server-silent likely", log: hostLines(`@0 > method="tools/call" id=3 params`, `@7300 > method="tools/call" id=4 params`,
			`@67302 > method="notifications/cancelled" params`, "@70000 < id=3 result")},
		{name: "bare close", log: hostLines(start, call, "@2000 Server transport closed"), want: "1 undetermined undetermined", fits: []string{"process-exited", "client-closed"}},
		{name: "restart repeats the id", log: hostLines(start, call, "@2000 "+exited, "@9000 Initializing server...", "@9001 > "+hostInit(0), "@9002 < "+hostResult(0), "@9003 > "+hostCall(1), "@9004 < "+hostResult(1)), want: "1 process-exited proven"},
		{name: "doubled and healthy", log: hostLines("@0 Initializing server...", "@1 > "+hostInit(0), "@2 Initializing server...", "@3 > "+hostInit(0), "@9 < "+hostResult(0), "@12 < "+hostResult(0), call, call, "@1010 < "+hostResult(1), "@1010 < "+hostResult(1))},
		{name: "doubled and refused", log: hostLines(start[:5], start[4], "@9 < "+verdicttest.Error(0, -32602, ""), "@9 < "+verdicttest.Error(0, -32602, "")), want: "0 init-failed proven"},
		{name: "stderr has the server's own log", log: hostLines(start, call, `read: {"jsonrpc":"2.0","id":1,"method":"tools/call"}`, timeout), want: "1 server-silent proven"},
		{name: "doubled and silent", log: hostLines(start, call, call, timeout, timeout), want: "1 server-silent proven"},
		{name: "one of two processes hangs", log: hostLines(start[:5], "@3 > "+hostInit(0), "@9 < "+hostResult(0), "@60003 > "+hostCancel(0, hostTimedOut)), want: "0 server-silent proven"},
		{name: "two servers with swapped tags", want: "1 process-exited proven", log: []string{
			"@0 [info] [a] Message from client: " + hostCall(1), "@1 [info] [b] Message from client: " + hostCall(1),
			"@2 [info] [a] " + exited, "@3 [info] [b] Message from server: " + hostResult(1),
		}},
		{name: "host line after a progress bar", log: hostLines(start, call, "[===>  ] [ 50%] 12"+desktopFormat(hostClock(1010), "< "+hostResult(1)))},
		{name: "stderr echoes a message", log: hostLines(start, call, hostCall(1), "@1010 < "+hostResult(1))},
		{name: "shortened, with the id in the tail", log: hostLines(start,
			`@1000 > {"method":"tools/call","params":{"name":"find","arguments":{"a":[{"id":7},...[900 chars truncated]...x"}},"jsonrpc":"2.0","id":5}`, "@1001 > "+hostCall(6),
			`@1010 < {"result":{"content":[{"id":6,"text":"x[900 chars truncated]x"}]},"jsonrpc":"2.0","id":5}`), want: "6 still-open proven"},
		{name: "shortened, with the id lost", log: hostLines(start,
			`@1000 > {"method":"tools/call","params":{"name":"find","arguments":{"a":"...[900 chars truncated]...`, "@1010 < "+hostResult(1),
			"@2000 > "+hostCall(2), `@2010 < {"result":{"content":"...[900 chars truncated]...`)},
		{name: "stray stdout", log: hostLines(start, call, `@1005 [my notes] [error] Unexpected token 'S', "SECRET key"... is not valid JSON {`, timeout), want: "1 server-silent likely", fits: []string{"malformed-response"}},
		{name: "broken answer", log: hostLines(start, call, "@1005 [my notes] [error] Unterminated string in JSON at position 4096", timeout), want: "1 malformed-response likely"},
		{name: "compact and healthy", log: hostLines(`@0 > method="tools/call" id=3 params`, `@1 < method="roots/list" id=0`, "@2 > id=0 result", "@3 < id=3 result(2 blocks)", `@4 > method="prompts/list" id=4`, "@5 < id=4 error(code=-32601)")},
		{name: "compact timeout", log: hostLines(`@0 > method="tools/call" id=3 params`, `@240002 > method="notifications/cancelled" params`), want: "3 server-silent likely", fits: []string{"cancelled"}},
		{name: "compact cancel", log: hostLines(`@0 > method="tools/call" id=3 params`, `@7300 > method="notifications/cancelled" params`), want: "3 cancelled likely", fits: []string{"server-silent"}},
		{name: "compact late answer", log: hostLines(`@0 > method="tools/call" id=3 params`, `@60002 > method="notifications/cancelled" params`, "@70000 < id=3 result"), want: "3 server-slow likely"},
		{name: "bridge with no error", log: hostLines(bridge, timeout), want: "1 undetermined undetermined", fits: []string{"leg-lost", "server-silent", "accepted-unanswered"}},
		{name: "bridge loses a stream", log: hostLines(bridge, failure("SSE stream disconnected: TypeError: terminated"), timeout), want: "1 leg-lost likely"},
		{name: "bridge cannot resume a stream", log: hostLines(bridge, failure("SSE stream disconnected: TypeError: terminated"), failure("TypeError: fetch failed"), timeout), want: "1 leg-lost likely", fits: []string{"resume-failed"}},
		{name: "bridge loses the idle stream", log: hostLines(bridge, failure("SSE stream disconnected: TypeError: terminated"), "@1010 < "+hostResult(1))},
		{name: "bridge loses the shared stream", log: hostLines(bridged("SSE"), failure("SSE error: TypeError: terminated"), timeout), want: "1 channel-lost proven"},
		{name: "bridge gets 404", log: hostLines(bridge, failure("Error POSTing to endpoint (HTTP 404): "+hostNoSession), failure("Error POSTing to endpoint (HTTP 404): "+hostNoSession), timeout), want: "1 session-expired proven"},
		{name: "bridge renews the session", log: hostLines(bridge, failure("Error POSTing to endpoint: "+hostNoSession), "[7] Remote session expired, re-initializing", "[7] [Remote→Local] 1", "@1100 < "+hostResult(1))},
		{name: "bridge gets 504 after another call", log: hostLines(bridge, "@2000 > "+hostCall(2), "@2010 < "+hostResult(2), failure("Error POSTing to endpoint (HTTP 504): <html>"), timeout), want: "1 proxy-timeout likely"},
		{name: "bridge makes up an error", log: hostLines(bridge, failure("Error POSTing to endpoint (HTTP 503): busy"), "@1010 < "+verdicttest.Error(1, -32603, "mcp-remote: failed")), want: "1 http-error proven"},
		{name: "bridge falls back", log: hostLines(start[:5], "[7] Connecting to remote server: https://tools.test/sse", failure("Error POSTing to endpoint (HTTP 405): "), "[7] Connected to remote server using SSEClientTransport", start[5:])},
		{name: "bridge cannot connect", log: hostLines(start[:5], "[7] Connecting to remote server: https://tools.test/mcp", "[7] Connection error: TypeError: fetch failed", "[7] Fatal error: TypeError: fetch failed", "@500 "+exited), want: "0 connection-failed likely", fits: []string{"process-exited"}},
		{name: "bridge exits", log: hostLines(bridge, "@2000 "+exited), want: "1 process-exited proven"},
	}
}

func TestDesktop(t *testing.T) { runHostCases(t, "Claude Desktop", desktopFormat, desktopCases()) }
func FuzzDesktop(f *testing.F) { fuzzHost(f, desktopFormat, desktopCases()) }

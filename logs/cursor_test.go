package logs

import (
	"strings"
	"testing"
	"time"
)

// editorFormat is the prefix of VS Code and Cursor. A text without a level is at info.
func editorFormat(at time.Time, text string) string {
	if !strings.HasPrefix(text, "[") {
		text = "[info] " + text
	}
	return at.Format("2006-01-02 15:04:05.000 ") + text
}

func cursorCases() []hostCase {
	const (
		create  = "@0 Handling CreateClient action"
		timeout = "@61000 [error] Error calling tool 'find': MCP error -32001: Request timed out"
		closed  = "@2000 Client closed for command"
		lost    = "@2001 [error] Error calling tool 'find': MCP error -32000: Connection closed"
		success = "@9000 Successfully called tool 'find'"
	)
	call := []string{"@1000 Handling CallTool action for tool 'find'", "@1000 Calling tool 'find' with toolCallId: call_1", "fc_2"}
	process := []string{create, "@0 Starting new stdio process with command: notes --token SECRET", "@5 [error] No server info found"}
	remote := []string{create, "@0 Creating streamableHttp transport"}
	stdio, http := hostLines(process, call), hostLines(remote, call)
	refused := "Error POSTing to endpoint (HTTP 405): no"
	return []hostCase{
		{name: "healthy", log: hostLines(stdio, "@1001 [error] ERROR SECRET timed out", "@1002 [error] Error calling tool 'find'", "@1003 [V2 FSM] x", success, "@9500 Client closed for command")},
		{name: "silent", log: hostLines(stdio, timeout), want: "server-silent likely", fits: []string{"server-slow"}},
		{name: "one of two calls", log: hostLines(stdio, "@8000 Calling tool 'find'", success, timeout), want: "server-silent likely"},
		{name: "late answer, logged twice over", log: hostLines(stdio, timeout, "@70000 [error] Client error: "+strings.Repeat("Received a response for an unknown message ID: "+hostResult(4)+" ", 2)), want: "server-slow likely"},
		{name: "closed", log: hostLines(stdio, closed, lost), want: "process-exited likely", fits: []string{"client-closed"}},
		{name: "reloaded", log: hostLines(stdio, "@1999 Handling DeleteClient action", closed, lost), want: "client-closed proven"},
		{name: "stream breaks", log: hostLines(http, "@5000 [error] Client error for command SSE stream disconnected: TypeError: terminated", timeout), want: "leg-lost likely"},
		{name: "idle stream breaks", log: hostLines(http, "@5000 [error] Client error for command SSE stream disconnected: TypeError: terminated", success)},
		{name: "404", log: hostLines(http, "@1100 [error] Error calling tool 'find': Error POSTing to endpoint (HTTP 404): "+hostNoSession), want: "session-expired proven"},
		{name: "an error page of several lines", want: "proxy-timeout proven", log: hostLines(http,
			"@61000 [error] Error calling tool 'find': Streamable HTTP error: Error POSTing to endpoint: <html>", "<head><title>504 Gateway Time-out</title></head>", "</html>")},
		{name: "a refusal that does not say which", log: hostLines(http, "@1100 [error] Error calling tool 'find': Streamable HTTP error: Error POSTing to endpoint: no"),
			want: "http-error likely", fits: []string{"auth-rejected", "session-expired", "proxy-timeout"}},
		{name: "a POST that names no call", log: hostLines(http, "@1100 [error] Client error for command Error POSTing to endpoint (HTTP 502): x", timeout), want: "http-error likely"},
		{name: "fallback", want: "channel-lost proven", log: hostLines(remote, "@10 [error] Client error for command "+refused, "@10 Client closed for command",
			"@11 [error] Error connecting to streamableHttp server, falling back to SSE: "+refused, call, "@5000 [error] Client error for command SSE error: terminated", timeout)},
		{name: "exit at the start", log: hostLines(process, "@300 Client closed for command"), want: "process-exited likely"},
		{name: "never used", log: hostLines(process, "@900 Found 3 tools, 0 prompts, and 0 resources", "@90000 Client closed for command")},
		{name: "slow start", log: hostLines(process, "@60004 Client closed for command"), want: "server-silent likely"},
		{name: "the previous process closes late", log: hostLines(process, "@17 Client closed for command", "@900 Successfully connected to stdio server")},
		{name: "old file with two servers", want: "process-exited likely", log: []string{
			"@0 ools: Starting new stdio process with command: tools", "@1 otes: Starting new stdio process with command: notes",
			"@1000 ools: Handling CallTool action for tool 'find'", "@1000 ools: Calling tool 'find'", "@1001 otes: Calling tool 'find'",
			"@1002 [error] user-tools: SECRET", "@2000 ools: Client closed for command", "@3000 otes: Successfully called tool 'find'",
		}},
	}
}

func TestCursor(t *testing.T) { runHostCases(t, "Cursor", editorFormat, cursorCases()) }
func FuzzCursor(f *testing.F) { fuzzHost(f, editorFormat, cursorCases()) }

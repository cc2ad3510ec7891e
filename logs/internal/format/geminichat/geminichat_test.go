package geminichat

import (
	"fmt"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/logs/internal/host/hosttest"
)

const mcpTool = "find (notes MCP Server)"

func message(id, display, status, sentence string) string {
	return fmt.Sprintf(`{"id":%q,"timestamp":"2026-03-17T13:00:01.000Z","type":"gemini","content":"SECRET","toolCalls":[{"id":"call %[1]s",`+
		`"args":{"q":"SECRET"},"status":%q,"timestamp":"TIME","displayName":%q,"result":%s}]}`, id, status, display, hosttest.GeminiResult(sentence))
}

func cases() []dialecttest.Case {
	call := []string{`{"sessionId":"s","projectHash":"h"}`, "@1000 " + message("a", mcpTool, "scheduled", ""), `{"$set":{}}`}
	ends := func(ms int, status, sentence string) []string {
		line := fmt.Sprintf("@%d %s", ms, message("a", mcpTool, status, sentence))
		// The message is written again when another of its calls changes.
		return dialecttest.Lines(call, line, `{"$set":{}}`, line)
	}
	timedOut := hosttest.GeminiFailure("MCP error -32001: Request timed out")
	results := fmt.Sprintf(`@601005 {"id":"u","timestamp":"TIME","type":"user","content":[{"functionResponse":{"id":"call a",`+
		`"response":{"error":%s}}}]}`, dialecttest.Quote(timedOut))
	return []dialecttest.Case{
		{Name: "answered", Log: ends(1010, "success", ""), Requests: 1},
		{Name: "the tool's own error", Log: ends(1010, "error", hosttest.GeminiToolError("fetch failed")), Requests: 1},
		{Name: "timeout", Log: ends(601000, "error", timedOut), Want: "undetermined undetermined", Fits: []string{"leg-lost", "server-silent"}, Requests: 1},
		{Name: "no response", Log: ends(1010, "error", hosttest.GeminiFailure("fetch failed")), Want: "connection-failed proven"},
		{Name: "Node's own timer", Log: ends(301200, "error", hosttest.GeminiFailure("fetch failed")), Want: "client-closed likely"},
		{Name: "404", Log: ends(1010, "error", hosttest.GeminiFailure("Streamable HTTP error: Error POSTing to endpoint: "+hosttest.NoSession)), Want: "session-expired proven"},
		{Name: "a gateway's timeout", Log: ends(61000, "error", hosttest.GeminiToolError("MCP error -32001: Request timed out")), Want: "upstream-timeout proven"},
		{Name: "stopped", Log: dialecttest.Lines(call, "@2000 "+message("a", "mcp_notes_find", "cancelled", "[Operation Cancelled] Operation cancelled.")), Want: "cancelled proven"},
		{Name: "refused by the user", Log: ends(90000, "cancelled", "[Operation Cancelled] Reason: User denied execution.")},
		{Name: "killed, and resumed", Log: dialecttest.Lines(call, "@86400000 "+message("b", mcpTool, "success", "")), Want: "cancelled likely"},
		{Name: "cut after the call", Log: []string{results}, Want: "undetermined undetermined", Requests: 1},
		{Name: "the results repeat the failure", Log: append(ends(601000, "error", timedOut), results), Want: "undetermined undetermined", Requests: 1},
		{Name: "the agent's own tool", Log: []string{call[0], "@61000 " + message("a", "Shell", "error", timedOut)}},
		{Name: "a chat as one document", Log: []string{`@61000 {"sessionId":"s","projectHash":"h","messages":[` + message("a", mcpTool, "error", timedOut) + "]}"}, Want: "undetermined undetermined"},
	}
}

func TestCases(t *testing.T) { dialecttest.Run(t, Dialect, hosttest.Stamped, cases()) }

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func FuzzRead(f *testing.F) {
	dialecttest.Fuzz(f, Dialect, hosttest.Render(hosttest.Stamped, cases())...)
}

// Package hosttest has the messages and the line formats that the tests of the host dialects share. The word SECRET
// stands wherever a message has something that must reach no event.
package hosttest

import (
	"fmt"
	"strings"
	"time"

	"mcpaudit/logs/internal/dialecttest"
)

// Messages and texts without variable parts.
const (
	TimedOut    = "McpError: MCP error -32001: Request timed out"
	Initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	NoSession   = `{"jsonrpc":"2.0","error":{"code":-32001,"message":"Session not found"},"id":null}`
	Unreadable  = `{"jsonrpc":"2.0","error":{"code":-32700,"message":"Parse error"},"id":null}`
	// StreamEnded is the message of the error that mcp-remote makes up for a lost leg.
	StreamEnded = "mcp-remote: the response stream ended before the remote server answered this request"
)

// Initialize returns the handshake's request.
func Initialize(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`, id)
}

// Call returns a call of the tool find.
func Call(id int) string {
	return fmt.Sprintf(`{"method":"tools/call","params":{"name":"find","arguments":{"q":"SECRET"},`+
		`"_meta":{"progressToken":%d}},"jsonrpc":"2.0","id":%[1]d}`, id)
}

// Ask returns a request of the server's own.
func Ask(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"elicitation/create","params":{}}`, id)
}

// Result returns an answer.
func Result(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":"SECRET"}]}}`, id)
}

// Cancel returns a cancellation, whose reason may be empty.
func Cancel(id int, reason string) string {
	if reason != "" {
		reason = `,"reason":` + dialecttest.Quote(reason)
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d%s}}`, id, reason)
}

// EditorFormat is the prefix of VS Code and Cursor. A text without a level is at info.
func EditorFormat(at time.Time, text string) string {
	if !strings.HasPrefix(text, "[") {
		text = "[info] " + text
	}
	return at.Format("2006-01-02 15:04:05.000 ") + text
}

// Stamped is the format of a record that has its time within: as TIME in ISO form, or as EPOCH in milliseconds.
func Stamped(at time.Time, text string) string {
	return strings.NewReplacer("TIME", at.Format(dialecttest.ISO), "EPOCH", fmt.Sprint(at.UnixMilli())).Replace(text)
}

// Render returns the logs of cases, as seeds for a fuzz test.
func Render(format dialecttest.Format, cases []dialecttest.Case) []string {
	var logs []string
	for _, c := range cases {
		logs = append(logs, c.Render(format))
	}
	return logs
}

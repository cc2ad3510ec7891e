package librechat

import (
	"testing"
	"time"

	"mcpaudit/logs/internal/dialecttest"
)

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func FuzzRead(f *testing.F) { dialecttest.Fuzz(f, Dialect) }

func TestStories(t *testing.T) {
	format := func(at time.Time, text string) string { return at.Format(dialecttest.ISO) + " debug: [MCP]" + text }
	const (
		user      = "[User: SECRET][billing] "
		call      = user + "Transport sending: method=tools/call id=5"
		ping2025  = user + `Transport sending: {"method":"ping","jsonrpc":"2.0","id":1}`
		call2025  = user + `Transport sending: {"method":"tools/call","params":{"name":"lookup","arguments":{"q":"S... [truncated]`
		broke2025 = user + "Transport error: SSE stream disconnected: TypeError: terminated"
		timeout   = "[billing][lookup][User: SECRET] Error calling MCP tool: MCP error -32001: Request timed out"
	)
	dialecttest.Run(t, Dialect, format, []dialecttest.Case{
		{
			Name: "the handshake's answer is not logged",
			Log: []string{
				"@0 " + user + "Transport sending: method=initialize id=0",
				"@20 " + user + "Transport sending: method=notifications/initialized id=none",
				"@30 " + call, "@90000 " + user + "Transport received: method=response id=5",
			},
			Requests: 2,
		},
		{
			Name: "a timeout", Log: []string{"@0 " + call, "@30000 " + timeout},
			Want: "5 undetermined undetermined", Fits: []string{"server-silent", "leg-lost"},
		},
		{
			Name: "the two clocks",
			Log: []string{
				"@0 " + call,
				"@900 " + user + "SDK SSE stream recovery in progress: SSE stream disconnected: TypeError: terminated",
				"@30000 " + timeout,
			},
			Want: "5 leg-lost likely",
		},
		{
			Name: "2025: a call that was cut before its id",
			Log: []string{
				"@0 " + ping2025, "@10 " + call2025,
				"@30010 " + user + `Transport sending: {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2,"re`,
				"@30011 " + timeout,
			},
			Want: "1 undetermined undetermined, 2 undetermined undetermined", Requests: 2,
		},
		{
			Name: "2025: a POST that fails", Log: []string{"@0 " + call2025, "@20 " + user + "Transport error: fetch failed"},
			Want: "connection-failed likely",
		},
		{
			Name: "2025: a broken stream, and a caller that was waiting",
			Log:  []string{"@0 " + call2025, "@900 " + broke2025, "@30000 " + timeout},
			Want: "leg-lost likely",
		},
		{
			Name: "2025: a broken stream alone", Log: []string{"@0 " + call2025, "@900 " + broke2025},
			Want: "undetermined undetermined", Fits: []string{"leg-lost", "answered"},
		},
		{
			Name: "an error in unknown words", Log: []string{"@0 " + call, "@20 [billing][lookup][User: SECRET] Error calling MCP tool: no token"},
			Want: "5 undetermined undetermined", Fits: []string{"auth-rejected"},
		},
		{
			Name: "a user's call on the application's connection",
			Log:  []string{"@0 [billing] Transport sending: method=tools/call id=5", "@30000 " + timeout},
			Want: "5 undetermined undetermined",
		},
	})
}

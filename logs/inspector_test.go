package logs

import (
	"fmt"
	"testing"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/verdicttest"
)

func inspectorFormat(at time.Time, members string) string {
	return fmt.Sprintf(`{"id":"e","timestamp":%q,%s}`, at.Format(hostISO), members)
}

func inspectorProtocolCases() []hostCase {
	entry := func(ms int, direction, origin, message string) string {
		return fmt.Sprintf(`@%d "direction":%q,"origin":%q,"message":%s`, ms, direction, origin, message)
	}
	answer := func(took int, message string) string {
		return fmt.Sprintf(`,"response":%s,"duration":%d`, message, took)
	}
	call, ask := entry(1000, "request", "client", hostCall(1)), entry(1010, "request", "server", hostAsk(1))
	const reply = `{"jsonrpc":"2.0","id":1,"result":{"action":"accept","content":{}}}`
	timeout := entry(61000, "notification", "client", hostCancel(1, hostTimedOut))
	return []hostCase{
		{name: "healthy", log: []string{call + answer(5000, hostResult(1)), ask + answer(3000, reply)}},
		{name: "an answer folded into the server's request", log: []string{call, ask + answer(3000, hostResult(1))}},
		{name: "late answer", log: []string{call + answer(70000, hostResult(1)), timeout}, want: "1 server-slow proven"},
		{name: "newest first", log: []string{timeout, ask, call}, want: "1 awaiting-client proven"},
		{name: "form filled in too late", log: []string{call, ask + answer(90000, reply), timeout}, want: "1 awaiting-client proven"},
		{name: "no answer", log: []string{call, timeout}, want: "1 undetermined undetermined", fits: []string{"leg-lost", "server-silent"}},
		{name: "answer for no request", log: []string{call, entry(1010, "response", "server", hostResult(9)), timeout}, want: "1 id-mismatch likely"},
		{name: "initialize fails", log: []string{entry(0, "request", "client", hostInit(0)) + answer(9, verdicttest.Error(0, -32602, ""))}, want: "0 init-failed proven"},
	}
}

func inspectorNetworkCases() []hostCase {
	fetch := func(ms int, verb, body string) string {
		return fmt.Sprintf(`@%d "category":"transport","method":%q,"url":"https://tools.test/mcp?key=SECRET",`+
			`"requestHeaders":{"mcp-session-id":"s1","x-key":"SECRET"},"requestBody":%s,"duration":9`, ms, verb, hostQuote(body))
	}
	headers := func(status int, contentType string) string {
		return fmt.Sprintf(`,"responseStatus":%d,"responseHeaders":{"content-type":%q}`, status, contentType)
	}
	body := func(text string) string { return `,"responseBody":` + hostQuote(text) }
	call, sse := fetch(1000, "POST", hostCall(1)), headers(200, capture.EventStream)
	timeout := fetch(61000, "POST", hostCancel(1, hostTimedOut)) + headers(202, "")
	const signIn = `@1100 "category":"auth","method":"POST","url":"https://auth.test/token","requestHeaders":{},"requestBody":"SECRET","responseStatus":400`
	return []hostCase{
		{name: "healthy", log: []string{fetch(0, "GET", "") + sse, call + sse + body("data: "+hostResult(1)+"\n\n"), fetch(2000, "DELETE", "") + headers(200, "")}},
		{name: "empty stream", log: []string{call + sse + body("")}, want: "1 leg-lost proven"},
		{name: "empty stream and a timeout", log: []string{call + sse + body(""), timeout}, want: "1 undetermined undetermined", fits: []string{"leg-lost", "server-silent"}},
		{name: "open or broken", log: []string{call + sse, timeout}, want: "1 undetermined undetermined", fits: []string{"leg-lost", "server-silent"}},
		{name: "no headers yet", log: []string{timeout}, want: "1 server-silent likely"},
		{name: "another event name", log: []string{call + sse + body("event: result\ndata: "+hostResult(1)+"\n\n"), timeout}, want: "1 wrong-event-name proven"},
		{name: "202", log: []string{call + headers(202, ""), timeout}, want: "1 accepted-unanswered proven"},
		{name: "404", log: []string{call + headers(404, "application/json") + body(hostNoSession)}, want: "1 session-expired proven"},
		{name: "unreachable", log: []string{call + `,"error":"fetch failed"`}, want: "1 connection-failed proven"},
		{name: "401, then a sign-in", log: []string{call + headers(401, ""), signIn, fetch(2000, "POST", hostCall(1)) + headers(200, "application/json") + body(hostResult(1))}},
	}
}

func TestInspector(t *testing.T) {
	t.Run("protocol", func(t *testing.T) { runHostCases(t, "MCP Inspector", inspectorFormat, inspectorProtocolCases()) })
	t.Run("network", func(t *testing.T) { runHostCases(t, "MCP Inspector", inspectorFormat, inspectorNetworkCases()) })
}

func FuzzInspector(f *testing.F) {
	fuzzHost(f, inspectorFormat, append(inspectorProtocolCases(), inspectorNetworkCases()...))
}

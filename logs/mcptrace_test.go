package logs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"mcpaudit/capture"
)

// mcpTraceLine is one exchange. Its zero fields are those of a POST that got an SSE stream in a session.
type mcpTraceLine struct {
	from, to                      int
	verb, request                 string
	status                        int
	contentType, response, failed string
	sessionless                   bool
}

func (x mcpTraceLine) render(bodies bool) string {
	message := struct {
		ID     json.RawMessage
		Method string
	}{Method: "unknown"}
	_ = json.Unmarshal([]byte(x.request), &message)
	about := fmt.Sprintf(`"method":%q,"id":%s`, message.Method, cmp.Or(string(message.ID), "null"))
	if !x.sessionless {
		about += fmt.Sprintf(`,"sessionHash":%q`, capture.Secret("s1").Hash())
	}
	body := func(text string) string {
		members := fmt.Sprintf(`"bytes":%d`, len(text))
		switch {
		case !bodies || text == "":
			return members
		case json.Valid([]byte(text)):
			return members + `,"body":{"format":"json","value":` + text + "}"
		}
		return members + `,"body":{"format":"text","value":` + hostQuote(text) + "}"
	}
	failure := ""
	if x.failed != "" {
		failure = fmt.Sprintf(`,"error":{"message":%q}`, x.failed)
	}
	if x.status == 0 {
		x.status, x.contentType = 200, cmp.Or(x.contentType, capture.EventStream)
	}
	return fmt.Sprintf(`{"schemaVersion":1,"startedAt":%q,"completedAt":%q,"upstream":"https://tools.test/mcp",`+
		`"request":{"httpMethod":%q,"path":"/mcp?key=SECRET",%s,"metadata":{%s}},"response":{"status":%d,"headers":{"content-type":%q},%s}%s}`,
		hostClock(x.from).Format(hostISO), hostClock(x.to).Format(hostISO), cmp.Or(x.verb, "POST"), body(x.request), about, x.status, x.contentType, body(x.response), failure)
}

func mcpTraceCases() (cases []hostCase) {
	add := func(name, withBodies, without string, exchanges ...mcpTraceLine) {
		before := []mcpTraceLine{
			{to: 9, request: hostInit(0), response: "data: " + hostResult(0) + "\n\n", sessionless: true},
			{from: 10, to: 12, request: hostInitialized, status: 202},
			{from: 20, to: 30, request: hostCall(1), response: "data: " + hostResult(1) + "\n\n"},
		}
		full, bare := hostCase{name: name, want: withBodies}, hostCase{name: name + " without bodies", want: without}
		for _, x := range append(before, exchanges...) {
			full.log, bare.log = append(full.log, x.render(true)), append(bare.log, x.render(false))
		}
		cases = append(cases, full, bare)
	}
	call, answer := hostCall(2), "data: "+hostResult(2)+"\n\n"
	timeout := mcpTraceLine{from: 61000, to: 61005, request: hostCancel(2, hostTimedOut), status: 202}
	add("healthy", "", "", mcpTraceLine{from: 12, to: 5000, verb: "GET", failed: "Client disconnected"}, mcpTraceLine{from: 5000, to: 5005, verb: "DELETE", status: 200})
	add("empty stream", "2 leg-lost proven", "2 leg-lost proven", mcpTraceLine{from: 1000, to: 2000, request: call}, timeout)
	add("broken stream", "2 leg-lost proven", "2 leg-lost proven", mcpTraceLine{from: 1000, to: 2000, request: call, failed: "terminated"}, timeout)
	add("teardown", "2 session-teardown proven", "2 session-teardown proven", mcpTraceLine{from: 1000, to: 2002, request: call}, mcpTraceLine{from: 2000, to: 2005, verb: "DELETE", status: 200})
	add("client leaves", "2 client-closed proven", "2 client-closed proven", mcpTraceLine{from: 1000, to: 6000, request: call, failed: "Client disconnected"})
	add("silent", "2 server-silent proven", "2 server-silent likely", timeout, mcpTraceLine{from: 1000, to: 90000, request: call, status: 502, failed: "Client disconnected"})
	add("late answer", "2 server-slow proven", "2 server-slow likely", timeout, mcpTraceLine{from: 1000, to: 70000, request: call, response: answer})
	add("still open, and so missing", "2 server-silent likely", "undetermined undetermined", timeout)
	add("unreachable", "2 connection-failed proven", "2 connection-failed proven", mcpTraceLine{from: 1000, to: 1010, request: call, status: 502, failed: "fetch failed"})
	add("the proxy stops", "2 undetermined undetermined", "2 undetermined undetermined", mcpTraceLine{from: 1000, to: 9000, request: call, failed: "Gateway is shutting down"})
	add("too large", "2 http-error proven", "2 http-error proven", mcpTraceLine{from: 1000, to: 1010, request: call, status: 413, failed: "too large"})
	add("no blank line", "2 unterminated-event proven", "2 leg-lost likely", mcpTraceLine{from: 1000, to: 1010, request: call, response: strings.TrimSpace(answer)}, timeout)
	add("no session header", "2 session-header-missing likely", "2 http-error likely", mcpTraceLine{from: 1000, to: 1010, request: call, status: 400, sessionless: true,
		contentType: "application/json", response: `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Bad Request: Mcp-Session-Id header is required"}}`})
	return cases
}

func TestMCPTrace(t *testing.T) { runHostCases(t, "mcp-trace", hostPlain, mcpTraceCases()) }
func FuzzMCPTrace(f *testing.F) { fuzzHost(f, hostPlain, mcpTraceCases()) }

func TestMCPTraceRefusesAnotherSchema(t *testing.T) {
	line := strings.Replace(mcpTraceLine{request: hostCall(1)}.render(true), `"schemaVersion":1`, `"schemaVersion":2`, 1)
	if source, findings := hostVerdicts(t, line); len(findings) > 0 || source.Skipped != 1 {
		t.Errorf("got %v, with the warnings %q", findings, source.Warnings)
	}
}

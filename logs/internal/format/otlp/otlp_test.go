package otlp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/logs/internal/host/hosttest"
)

// document returns a document with one span. Each of its further fields is
// "attribute=value", or "status=message" for a span that failed.
func document(self, parent string, kind, from, to int, method string, fields ...string) string {
	var attributes []string
	status := "{}"
	for _, field := range append([]string{"mcp.method.name=" + method, "mcp.session.id=s1",
		"jsonrpc.request.id=" + self[1:], "gen_ai.tool.call.arguments=SECRET"}, fields...) {
		if key, value, _ := strings.Cut(field, "="); key == "status" {
			status = fmt.Sprintf(`{"code":2,"message":%q}`, value)
		} else {
			attributes = append(attributes, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value))
		}
	}
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"t","spanId":%q,"parentSpanId":%q,"kind":%d,"startTimeUnixNano":"%d","endTimeUnixNano":%d,"attributes":[%s],"status":%s}]}]}]}`,
		self, parent, kind, after(from).UnixNano(), after(to).UnixNano(), strings.Join(attributes, ","), status)
}

func cases() []dialecttest.Case {
	client := func(to int, fields ...string) string { return document("c1", "", 3, 0, to, "tools/call", fields...) }
	server := func(from, to int) string { return document("s1", "c1", 2, from, to, "tools/call") }
	const pipe = "network.transport=pipe"
	timeout := client(60000, "error.type=timeout")
	raised := func(span, message string) string {
		event := fmt.Sprintf(`"events":[{"name":"exception","attributes":[{"key":"exception.message","value":{"stringValue":%q}}]}],`, message)
		return strings.Replace(span, `"status":`, event+`"status":`, 1)
	}
	withCode := func(span string, code int) string {
		event := fmt.Sprintf(`"events":[{"name":"exception","attributes":[{"key":"exception.type","value":{"stringValue":"%d"}}]}],`, code)
		return strings.Replace(span, `"status":`, event+`"status":`, 1)
	}
	return []dialecttest.Case{
		{
			Name: "only an exception has the timeout", Want: "undetermined undetermined", Fits: []string{"server-silent"},
			Log: []string{raised(client(60000), "MCP error -32001: Request timed out")},
		},
		{Name: "an exception in a tool's own words", Log: []string{raised(client(10, "status="), "no such SECRET")}},
		{
			Name: "a failure without words, on the dot", Want: "undetermined undetermined", Fits: []string{"server-silent"},
			Log: []string{client(60000, "error.type=McpError", "status=")},
		},
		{
			Name: "a failure without words, of a class that is no answer", Want: "undetermined undetermined",
			Fits: []string{"connection-failed"}, Log: []string{client(10, "error.type=TypeError", "status=")},
		},
		{
			Name: "a failure without words may be an answer", Want: "undetermined undetermined", Fits: []string{"answered"},
			Log: []string{client(10, "status=")},
		},
		{
			Name: "or a tool's error that the server does not mark", Want: "undetermined undetermined", Fits: []string{"answered"},
			Log: []string{client(10, "status="), server(2, 8)},
		},
		{
			Name: "a server's error about its own database",
			Log:  []string{withCode(client(10, "status=connect ECONNREFUSED 127.0.0.1:5432"), -32603)},
		},
		{
			Name: "the same words without a code", Want: "connection-failed likely",
			Log: []string{client(10, "status=connect ECONNREFUSED 127.0.0.1:5432")},
		},
		{
			Name: "a status that only the exception has", Want: "http-error proven",
			Log: []string{withCode(client(10, "status=Error POSTing to endpoint: our backend said Unauthorized"), 500)},
		},
		{Name: "only the status has the class", Want: "connection-failed likely", Log: []string{client(10, "status=ReadError")}},
		{
			Name: "healthy",
			Log: []string{server(2, 8), client(10),
				document("c2", "", 3, 20, 30, "tools/call", "error.type=tool_error", "status=SECRET timed out")},
		},
		{
			Name: "a JSON-RPC error",
			Log:  []string{client(10, "error.type=-32603", "rpc.response.status_code=-32603", "status=timed out")},
		},
		{Name: "exported twice", Log: []string{client(10), client(10)}},
		{Name: "only the server is traced", Log: []string{server(2, 8)}},
		{Name: "late answer", Log: []string{timeout, server(5, 84000)}, Want: "server-slow likely"},
		{
			Name: "late answer by a clock that is behind",
			Log:  []string{timeout, server(-50000, 34000)},
			Want: "server-slow likely",
		},
		{
			Name: "late answer below an HTTP span",
			Log:  []string{timeout, document("s1", "http", 2, 5, 84000, "tools/call")},
			Want: "server-slow likely",
		},
		{
			Name: "answer that never arrived",
			Log:  []string{timeout, server(50000, 50900)},
			Want: "undetermined undetermined", Fits: []string{"leg-lost", "response-ignored"},
		},
		{
			Name: "no server span",
			Log:  []string{timeout},
			Want: "undetermined undetermined", Fits: []string{"leg-lost", "server-silent", "server-slow"},
		},
		{
			Name: "the client's own -32001",
			Log:  []string{client(60000, pipe, "error.type=-32001", "status=Request timed out")},
			Want: "server-silent likely",
		},
		{
			Name: "a gateway's -32001",
			Log: []string{client(30000, "error.type=-32001", "rpc.response.status_code=-32001",
				"status=Request timed out")},
			Want: "upstream-timeout proven",
		},
		{
			Name: "the Python client's timeout",
			Log:  []string{client(60000, pipe, "error.type=408")},
			Want: "server-silent likely",
		},
		{Name: "cancelled", Log: []string{client(2000, "error.type=cancelled")}, Want: "cancelled proven"},
		{Name: "aborted on the dot", Log: []string{client(20000, "error.type=AbortError")}, Want: "undetermined undetermined"},
		{
			Name: "closed",
			Log:  []string{client(2000, pipe, "error.type=-32000", "status=MCP error -32000: Connection closed")},
			Want: "process-exited likely",
		},
		{Name: "HTTP status", Log: []string{client(29000, "error.type=504")}, Want: "proxy-timeout proven"},
		{Name: "unreachable", Log: []string{client(10, "error.type=connection_error")}, Want: "connection-failed likely"},
		{
			Name: "unknown host",
			Log:  []string{client(10, "error.type=java.net.UnknownHostException")},
			Want: "connection-failed likely",
		},
		{
			Name: "a framework's span as the client's",
			Log:  []string{document("c1", "", 1, 0, 60000, "tools/call", "error.type=timeout"), server(5, 84000)},
			Want: "server-slow likely",
		},
		{
			Name: "a framework's span as the server's",
			Log:  []string{timeout, document("s1", "c1", 1, 5, 84000, "tools/call")},
			Want: "server-slow likely",
		},
		{
			Name: "elicitation",
			Log:  []string{timeout, document("e1", "s1", 3, 50, 600000, "elicitation/create", "error.type=timeout")},
			Want: "awaiting-client proven",
		},
		{
			Name: "one id twice",
			Log:  []string{timeout, document("d1", "", 3, 50, 90, "tools/call")},
			Want: "id-collision likely, undetermined undetermined",
		},
		{
			Name: "initialize fails",
			Log: []string{document("c0", "", 3, 0, 9, "initialize", "error.type=-32602",
				"rpc.response.status_code=-32602")},
			Want: "init-failed proven",
		},
	}
}

func TestThePythonSDKMarksOnlyATimeout(t *testing.T) {
	python := func(to int, fields ...string) string {
		line := document("c1", "", 3, 0, to, "tools/call", fields...)
		return strings.Replace(line, `{"spans"`, `{"scope":{"name":"mcp-python-sdk"},"spans"`, 1)
	}
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{
			Name: "timeout",
			Log:  []string{python(60000, "status=TimeoutError: ")},
			Want: "undetermined undetermined", Fits: []string{"server-silent"},
		},
		{
			Name: "the handler outlasts the call",
			Log:  []string{python(50), document("s1", "c1", 2, 5, 900, "tools/call")},
			Want: "undetermined undetermined", Fits: []string{"leg-lost"},
		},
	})
	_, calls := dialecttest.Read(t, python(50), Dialect)
	if len(calls) != 1 || calls[0].String() != "answered likely" || !calls[0].Fits("leg-lost") {
		t.Errorf("got %v %v, want a likely answer that may be a lost leg", calls, calls[0].Candidates)
	}
}

func TestOTLP(t *testing.T) { dialecttest.Run(t, Dialect, dialecttest.Plain, cases()) }
func FuzzOTLP(f *testing.F) {
	dialecttest.Fuzz(f, Dialect, hosttest.Render(dialecttest.Plain, cases())...)
}

func after(ms int) time.Time { return dialecttest.Start.Add(time.Duration(ms) * time.Millisecond) }

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func TestAFailureWithoutWordsThatIsNoAnswer(t *testing.T) {
	raised := document("c1", "", 3, 0, 10, "tools/call", "error.type=McpError", "status=")
	bare := document("c1", "", 3, 0, 10, "tools/call", "status=")
	for name, spans := range map[string][]string{
		"the handler did not fail":      {raised, document("s1", "c1", 2, 2, 8, "tools/call")},
		"the handler was still running": {bare, document("s1", "c1", 2, 2, 800, "tools/call")},
		"an error answer has its code":  {raised, document("c2", "", 3, 20, 30, "tools/call", "rpc.response.status_code=-32602", "status=")},
	} {
		_, findings := dialecttest.Read(t, strings.Join(spans, "\n")+"\n", Dialect)
		if first := findings[0]; first.Cause == "answered" || slices.Contains(first.Candidates, "answered") {
			t.Errorf("%s: got %s with the candidates %v", name, first.Cause, first.Candidates)
		}
	}
}

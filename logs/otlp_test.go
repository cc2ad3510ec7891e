package logs

import (
	"fmt"
	"strings"
	"testing"
)

// otlpLine returns a document with one span. Each of its further fields is
// "attribute=value", or "status=message" for a span that failed.
func otlpLine(self, parent string, kind, from, to int, method string, fields ...string) string {
	var attributes []string
	status := "{}"
	for _, field := range append([]string{"mcp.method.name=" + method, "mcp.session.id=s1", "jsonrpc.request.id=" + self[1:], "gen_ai.tool.call.arguments=SECRET"}, fields...) {
		if key, value, _ := strings.Cut(field, "="); key == "status" {
			status = fmt.Sprintf(`{"code":2,"message":%q}`, value)
		} else {
			attributes = append(attributes, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value))
		}
	}
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"t","spanId":%q,"parentSpanId":%q,"kind":%d,"startTimeUnixNano":"%d","endTimeUnixNano":%d,"attributes":[%s],"status":%s}]}]}]}`,
		self, parent, kind, hostClock(from).UnixNano(), hostClock(to).UnixNano(), strings.Join(attributes, ","), status)
}

func otlpCases() []hostCase {
	client := func(to int, fields ...string) string { return otlpLine("c1", "", 3, 0, to, "tools/call", fields...) }
	server := func(from, to int) string { return otlpLine("s1", "c1", 2, from, to, "tools/call") }
	const pipe = "network.transport=pipe"
	timeout := client(60000, "error.type=timeout")
	return []hostCase{
		{name: "healthy", log: []string{server(2, 8), client(10), otlpLine("c2", "", 3, 20, 30, "tools/call", "error.type=tool_error", "status=SECRET timed out")}},
		{name: "a JSON-RPC error", log: []string{client(10, "error.type=-32603", "rpc.response.status_code=-32603", "status=timed out")}},
		{name: "exported twice", log: []string{client(10), client(10)}},
		{name: "only the server is traced", log: []string{server(2, 8)}},
		{name: "late answer", log: []string{timeout, server(5, 84000)}, want: "server-slow likely"},
		{name: "late answer by a clock that is behind", log: []string{timeout, server(-50000, 34000)}, want: "server-slow likely"},
		{name: "late answer below an HTTP span", log: []string{timeout, otlpLine("s1", "http", 2, 5, 84000, "tools/call")}, want: "server-slow likely"},
		{name: "answer that never arrived", log: []string{timeout, server(50000, 50900)}, want: "undetermined undetermined", fits: []string{"leg-lost", "response-ignored"}},
		{name: "no server span", log: []string{timeout}, want: "undetermined undetermined", fits: []string{"leg-lost", "server-silent", "server-slow"}},
		{name: "the client's own -32001", log: []string{client(60000, pipe, "error.type=-32001", "status=Request timed out")}, want: "server-silent likely"},
		{name: "a gateway's -32001", log: []string{client(30000, "error.type=-32001", "rpc.response.status_code=-32001", "status=Request timed out")}, want: "upstream-timeout proven"},
		{name: "the Python client's timeout", log: []string{client(60000, pipe, "error.type=408")}, want: "server-silent likely"},
		{name: "cancelled", log: []string{client(2000, "error.type=cancelled")}, want: "cancelled proven"},
		{name: "closed", log: []string{client(2000, pipe, "error.type=-32000", "status=MCP error -32000: Connection closed")}, want: "process-exited likely"},
		{name: "HTTP status", log: []string{client(29000, "error.type=504")}, want: "proxy-timeout proven"},
		{name: "unreachable", log: []string{client(10, "error.type=connection_error")}, want: "connection-failed likely"},
		{name: "unknown host", log: []string{client(10, "error.type=java.net.UnknownHostException")}, want: "connection-failed likely"},
		{name: "a framework's span as the client's", log: []string{otlpLine("c1", "", 1, 0, 60000, "tools/call", "error.type=timeout"), server(5, 84000)}, want: "server-slow likely"},
		{name: "a framework's span as the server's", log: []string{timeout, otlpLine("s1", "c1", 1, 5, 84000, "tools/call")}, want: "server-slow likely"},
		{name: "elicitation", log: []string{timeout, otlpLine("e1", "s1", 3, 50, 600000, "elicitation/create", "error.type=timeout")}, want: "awaiting-client proven"},
		{name: "one id twice", log: []string{timeout, otlpLine("d1", "", 3, 50, 90, "tools/call")}, want: "id-collision likely, undetermined undetermined"},
		{name: "initialize fails", log: []string{otlpLine("c0", "", 3, 0, 9, "initialize", "error.type=-32602", "rpc.response.status_code=-32602")}, want: "init-failed proven"},
	}
}

func TestOTLP(t *testing.T) { runHostCases(t, "OpenTelemetry", hostPlain, otlpCases()) }
func FuzzOTLP(f *testing.F) { fuzzHost(f, hostPlain, otlpCases()) }

package jsonrpc

import (
	"fmt"
	"testing"

	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialecttest"
)

func cases() []dialecttest.Case {
	start := []string{initialize(0), result(0), initialized}
	call, timeout := toolCall(1), cancel(1, timedOut)
	ping := func(id int) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"ping"}`, id) }
	return []dialecttest.Case{
		{Name: "healthy", Log: dialecttest.Lines(start, call, "SECRET on stdout", ask(1), `{"jsonrpc":"2.0","id":1,"result":{"action":"accept"}}`, ping(0), verdicttest.Result(0), result(1))},
		{Name: "batch", Log: dialecttest.Lines(start, "["+call+","+toolCall(2)+"]", "["+result(2)+","+result(1)+"]")},
		{Name: "silent", Log: dialecttest.Lines(start, call, timeout, toolCall(2), result(2)), Want: "1 server-silent proven"},
		{Name: "silent, or gone", Log: dialecttest.Lines(start, call, timeout), Want: "1 server-silent likely", Fits: []string{"process-exited"}},
		{Name: "late answer", Log: dialecttest.Lines(start, call, timeout, "still working", result(1)), Want: "1 server-slow proven"},
		{Name: "a ping's reply has the call's id", Log: dialecttest.Lines(start, call, ping(1), verdicttest.Result(1), timeout, toolCall(2), result(2)), Want: "1 server-silent proven"},
		{Name: "the client's ping times out", Log: dialecttest.Lines(start, ping(1), timeout), Want: "1 server-silent likely"},
		{Name: "the server's ping is not answered", Log: dialecttest.Lines(start, ping(1), call, result(1))},
		{Name: "the log starts during a call", Log: []string{timeout, toolCall(2), result(2)}, Want: "1 server-silent likely"},
		{Name: "elicitation", Log: dialecttest.Lines(start, call, ask(0), timeout), Want: "1 awaiting-client proven"},
		{Name: "the server cancels its own request", Log: dialecttest.Lines(start, call, ask(0), cancel(0, timedOut), result(1))},
		{Name: "a cancellation of either side", Log: dialecttest.Lines(start, call, ask(1), timeout, result(1)), Want: "1 awaiting-client likely"},
		{Name: "restart", Log: dialecttest.Lines(start, call, start, call, result(1)), Want: "1 process-exited likely"},
		{Name: "parse error", Log: dialecttest.Lines(start, call, unreadable, timeout), Want: "1 parse-error likely"},
		{Name: "an answer without its jsonrpc member", Log: dialecttest.Lines(start, call, `{"id":1,"result":{"a":1}}`, timeout), Want: "1 malformed-response proven"},
		{Name: "no result", Log: dialecttest.Lines(start, call, `{"jsonrpc":"2.0","id":1,"params":{}}`, timeout), Want: "1 malformed-response proven"},
		{Name: "broken answer", Log: dialecttest.Lines(start, call, `{"jsonrpc":"2.0","id":1,"result":{"x":NaN}}`, timeout), Want: "1 malformed-response proven"},
		{Name: "answer after stray output", Log: dialecttest.Lines(start, call, "Loading..."+result(1)), Want: "1 malformed-response likely"},
		{Name: "shortened answer", Log: dialecttest.Lines(start, call, result(1)[:45], toolCall(2), result(2))},
		{Name: "the client's direction", Log: dialecttest.Lines(start[0], start[2], verdicttest.Error(0, -32601, ""), call), Want: "1 undetermined undetermined", Fits: []string{"answered"}},
		{Name: "the server's direction", Log: dialecttest.Lines(verdicttest.Progress(1), ask(0), cancel(0, timedOut), result(1))},
	}
}

func TestDialect(t *testing.T) { dialecttest.Check(t, Dialect) }

func TestCases(t *testing.T) { dialecttest.Run(t, Dialect, dialecttest.Plain, cases()) }

func FuzzDialect(f *testing.F) {
	var seeds []string
	for _, c := range cases() {
		seeds = append(seeds, c.Render(dialecttest.Plain))
	}
	dialecttest.Fuzz(f, Dialect, seeds...)
}

const (
	timedOut    = "McpError: MCP error -32001: Request timed out"
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	unreadable  = `{"jsonrpc":"2.0","error":{"code":-32700,"message":"Parse error"},"id":null}`
)

func initialize(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`, id)
}

func toolCall(id int) string {
	return fmt.Sprintf(`{"method":"tools/call","params":{"name":"find","arguments":{"q":"SECRET"}},"jsonrpc":"2.0","id":%d}`, id)
}

func ask(id int) string { return verdicttest.Request(id, "elicitation/create") }

func result(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":"SECRET"}]}}`, id)
}

func cancel(id int, reason string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d,"reason":%q}}`, id, reason)
}

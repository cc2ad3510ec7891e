package pythonsdk

import (
	"fmt"
	"strings"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

func TestAResultOfTheWrongShape(t *testing.T) {
	const (
		message  = "@9 app ERROR lookup failed: 1 validation error for CallToolResult"
		inCall   = `  File "/app/lib/mcp/shared/session.py", line 308, in send_request`
		inCache  = `  File "/app/cache.py", line 63, in load`
		raised   = "pydantic_core._pydantic_core.ValidationError: 1 validation error for CallToolResult"
		rejected = "1 malformed-response likely"
	)
	traceback := func(frame string) []string {
		return []string{
			"Traceback (most recent call last):", frame, `  File "/app/lib/pydantic/main.py", line 790, in model_validate`, raised,
		}
	}
	answered := connected("@1 "+call(1), "@2 "+sseHeaders, "@2 "+answer(1))
	quoting := strings.Replace(answer(1), "{}", "{'content': [{'type': 'text', 'text': '1 validation error for CallToolResult'}]}", 1)
	inJSON := fmt.Sprintf(`{"message":"failed","exc_info":%q}`, strings.Join(traceback(inCall), "\n"))
	for _, c := range []dialecttest.Case{
		{Name: "its message", Log: dialecttest.Lines(answered, message), Want: rejected},
		{Name: "its traceback", Log: dialecttest.Lines(answered, "@9 failed", traceback(inCall)), Want: rejected},
		{Name: "in a JSON line", Log: dialecttest.Lines(answered, inJSON), Want: rejected},
		{
			Name: "both, after an earlier call", Want: "2 malformed-response likely",
			Log: dialecttest.Lines(answered, "@3 "+call(2), "@4 "+sseHeaders, "@4 "+answer(2), message, traceback(inCall)),
		},
		{
			Name: "while a later call waits", Want: rejected,
			Log: dialecttest.Lines(answered, "@3 "+call(2), "@4 "+sseHeaders, message, "@20 "+answer(2)),
		},
		{Name: "in plain JSON", Log: connected("@1 "+call(1), "@2 "+jsonHeaders, bodyOver, message), Want: rejected},
		{Name: "only the call and the error", Log: []string{"@1 " + call(1), raised}, Want: rejected},
		{
			Name: "the union of 2.x", Want: rejected,
			Log: dialecttest.Lines(answered, "@9 failed: 2 validation errors for "+
				"union[CallToolResult,function-after[_require_one_field(), InputRequiredResult]]"),
		},
		{Name: "the application's own value", Log: dialecttest.Lines(answered, message, traceback(inCache))},
		{
			Name: "its call is missing", Want: "malformed-response likely", Requests: 2,
			Log: dialecttest.Lines(answered, "@9 failed: 2 validation errors for ListToolsResult"),
		},
		{Name: "a tool's words", Log: connected("@1 "+call(1), "@2 "+sseHeaders, "@2 "+quoting, message)},
	} {
		checkAs(t, format, c)
	}
}

func TestACallThatFailsOverInput(t *testing.T) {
	const (
		noHandler = "mcp.shared.exceptions.MCPError: Elicitation not supported"
		rounds    = "@9 app ERROR failed: Server returned InputRequiredResult for more than 10 rounds; raise input_required_max_rounds"
		asking    = "@2 SSE message: jsonrpc='2.0' id=1 result={'resultType': 'input_required', 'requestState': 'SECRET'}"
		failed    = "1 awaiting-client likely"
		stateless = "@1 Sending client message: jsonrpc='2.0' id=1 method='tools/call' params={'name': 'lookup', " +
			"'_meta': {'io.modelcontextprotocol/protocolVersion': '2026-07-28'}}"
	)
	for _, c := range []dialecttest.Case{
		{Name: "in plain JSON", Log: []string{stateless, "@2 " + jsonHeaders, bodyOver, noHandler}, Want: failed},
		{Name: "on a stream", Log: []string{stateless, "@2 " + sseHeaders, asking, noHandler}, Want: failed},
		{Name: "too many rounds, said twice", Log: []string{stateless, "@2 " + jsonHeaders, bodyOver, rounds, rounds}, Want: failed},
		{Name: "a server's answer in a session", Log: connected("@1 "+call(1), "@2 "+jsonHeaders, bodyOver, noHandler)},
	} {
		checkAs(t, format, c)
	}
}

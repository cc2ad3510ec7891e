package pythonsdk

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

const (
	group   = "run failed: unhandled errors in a TaskGroup (1 sub-exception)"
	dropped = "dropped notifications/cancelled: write stream closed"
)

func groupOf(inner string) string {
	return "run failed: ExceptionGroup('unhandled errors in a TaskGroup', [" + inner + "])"
}

// request2 is a request of 2.x. Under 2026-07-28 its params are [statelessParams].
func request2(id int, method, params string) string {
	return fmt.Sprintf("Sending client message: jsonrpc='2.0' id=%d method='%s' params=%s", id, method, params)
}

func answer2(id int) string { return fmt.Sprintf("SSE message: jsonrpc='2.0' id=%d result={}", id) }

// withSession is a handshake of 1.x without httpcore's lines, whose answer comes on a stream.
func withSession(lines ...string) []string {
	return dialecttest.Lines(connected(initialize, httpx(endpoint, 200), "Received session ID: s1", answer(0)), lines)
}

const initialize = "Sending client message: root=JSONRPCRequest(method='initialize', params={}, jsonrpc='2.0', id=0)"

func TestAnExceptionGroup(t *testing.T) {
	success := httpx(endpoint, 200)
	inJSON := connected(request2(1, "initialize", "{}"), success,
		"Sending client message: jsonrpc='2.0' method='notifications/initialized' params=None", httpx(endpoint, 202),
		request2(2, "tools/call", "{}"), success)
	cut := groupOf("RemoteProtocolError('peer closed connection without sending complete message body')")
	log := dialecttest.Lines
	check(t, []dialecttest.Case{
		{Name: "only mcp", Log: connected(call(0), answer(0), call(1), group), Want: "1 undetermined undetermined"},
		{Name: "logged twice", Log: connected(call(0), answer(0), call(1), group, group), Want: "1 undetermined undetermined"},
		{Name: "no response", Log: withSession(call(1), group), Want: "1 connection-failed likely"},
		{Name: "httpx's error inside", Log: withSession(call(1), groupOf("ConnectError('')")), Want: "1 connection-failed likely"},
		{Name: "after a refusal", Log: withSession(call(1), httpx(endpoint, 500), group), Want: "1 http-error likely"},
		{Name: "every call is answered", Log: withSession(call(1), success, answer(1), group)},
		{Name: "the last answer is hidden", Log: log(inJSON, group), Want: "undetermined undetermined"},
		{Name: "and the session goes on", Log: log(inJSON, group, request2(3, "tools/call", "{}"), success)},
		{Name: "and it ends only later", Log: log(inJSON, group, deletion)},
		{Name: "and the error is the application's", Log: log(inJSON, groupOf("KeyError('order')"))},
		{Name: "2.x shows that it was not", Log: log(inJSON, dropped, group), Want: "2 connection-failed likely"},
		{Name: "a cut body inside", Log: log(inJSON, cut), Want: "2 connection-failed likely"},
		{
			Name: "the likeliest call is answered after all", Want: "1 undetermined undetermined",
			Log: connected(call(0), answer(0), call(1), call(2), group, call(3), answer(2), answer(3)),
		},
		{Name: "so is the only one", Log: connected(call(0), answer(0), call(1), group, call(2), answer(1), answer(2))},
		{Name: "a later call is answered", Log: connected(call(1), call(2), answer(2), group), Want: "1 undetermined undetermined"},
	})
}

func TestASessionThatStopsReading(t *testing.T) {
	const stopped = "Unhandled exception in receive loop: "
	check(t, []dialecttest.Case{
		{Name: "under a call", Log: connected(call(0), answer(0), call(1), stopped), Want: "1 malformed-response likely"},
		{Name: "another session's", Log: connected(call(0), answer(0), call(1), stopped, answer(1))},
	})
}

func TestAGroupThatIsNotTheSessionsLeavesACallOpen(t *testing.T) {
	waiting := connected(call(0), answer(0), call(1))
	for name, lines := range map[string][]string{
		"a tool's error": {"result: Error executing tool lookup: unhandled errors in a TaskGroup (1 sub-exception)"},
		"another error":  {groupOf("KeyError('order')")},
		"its traceback":  {group, "  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)", "    | KeyError: 'order'"},
	} {
		check(t, []dialecttest.Case{{Name: name, Log: slices.Concat(waiting, lines), Want: "1 still-open likely"}})
	}
}

func TestARefusalWithNoLineOfTheSDK(t *testing.T) {
	check(t, []dialecttest.Case{
		{Name: "a group", Log: []string{httpx(endpoint, 401), group}, Want: "auth-rejected likely"},
		{Name: "the error of 2.x", Log: []string{httpx(endpoint, 504), raisedByVersion2}, Want: "proxy-timeout likely"},
		{Name: "another API's", Log: []string{httpx(modelAPI, 401), group}},
		{Name: "it was repeated", Log: []string{httpx(endpoint, 401), httpx(endpoint, 200), group}},
		{Name: "a fallback may follow", Log: []string{httpx(endpoint, 405), group}},
	})
}

func TestAnErrorAfterTheDeleteThatItCaused(t *testing.T) {
	deleted := strings.Replace(headers(endpoint, 200, ""), "POST", "DELETE", 1)
	handshake := strings.Replace(sseHeaders, "[(", "[(b'mcp-session-id', b's1'), (", 1)
	waiting := connected(initialize, handshake, answer(0), call(1), sseHeaders, deleted, bodyOver)
	log := dialecttest.Lines
	check(t, []dialecttest.Case{
		{Name: "a timeout", Log: log(waiting, timedOut), Want: "1 server-silent likely"},
		{Name: "a group", Log: log(waiting, group), Want: "1 server-silent likely"},
		{
			Name: "a break before it", Want: "1 undetermined undetermined",
			Log: withSession(call(1), httpx(endpoint, 200), "SSE stream ended: peer closed connection", deletion),
		},
		{
			Name: "2.x cancels no handshake", Want: "1 session-teardown likely",
			Log: connected(request2(1, "initialize", "{}"), handshake, deleted, bodyOver),
		},
	})
}

func TestADeadlineWithNoTraceback(t *testing.T) {
	const lookup = "Sending client message: root=JSONRPCRequest(method='tools/call', params={'name': 'lookup'}, jsonrpc='2.0', id=1)"
	around := func(line string) []string {
		return []string{"@0 " + call(0), "@5 " + answer(0), "@10 " + lookup, line, "@41000 " + answer(1)}
	}
	for line, want := range map[string]string{
		"@30012 call failed: TimeoutError()":          "1 server-slow likely",
		"@30012 call failed: ":                        "1 server-slow likely",
		"@30012 lookup timed out after 30 s":          "1 server-slow likely",
		"@30012 the model's request timed out":        "",
		"@17400 call failed: TimeoutError()":          "",
		"@30012 run failed: TimeoutError is imported": "",
	} {
		checkAs(t, format, dialecttest.Case{Name: line, Log: around(line), Want: want})
	}
}

func TestAnEmptyErrorInALogWithoutTimes(t *testing.T) {
	around := func(line string) []string { return connected(call(0), answer(0), call(1), line, answer(1)) }
	check(t, []dialecttest.Case{
		{Name: "a deadline", Log: around("ERROR:agent:lookup failed: "), Want: "1 server-slow likely"},
		{Name: "a heading", Log: around("ERROR:agent:These checks failed:")},
	})
}

func TestAGroupAfterAnAnswerThatIsHidden(t *testing.T) {
	groupAt := func(ms int) []string {
		return []string{
			"@0 Connecting to StreamableHTTP endpoint: " + endpoint, "@0 " + call(0),
			`@2 receive_response_headers.complete return_value=(b'HTTP/1.1', 200, b'', [(b'Content-Type', b'application/json')])`,
			"@2 " + httpx(endpoint, 200), "@2 receive_response_body.started request=<Request [b'POST']>", "@3 " + bodyOver,
			fmt.Sprintf("@%d %s", ms, group),
		}
	}
	checkAs(t, format, dialecttest.Case{Name: "after a round wait", Log: groupAt(30004), Want: "0 undetermined undetermined"})
	checkAs(t, format, dialecttest.Case{Name: "at once", Log: groupAt(9), Want: "undetermined undetermined"})
	checkAs(t, format, dialecttest.Case{Name: "at any other time", Log: groupAt(17400)})
}

func TestAGroupAfterAResult(t *testing.T) {
	for content, want := range map[string]string{
		"'3 orders'":                     "1 malformed-response likely",
		"[{'type': 'json', 'json': 1}]":  "1 malformed-response likely",
		"[{'type': 'text', 'text': ''}]": "",
		"[]":                             "",
	} {
		result := strings.Replace(answer(1), "{}", "{'content': "+content+"}", 1)
		check(t, []dialecttest.Case{{Name: content, Log: withSession(call(1), httpx(endpoint, 200), result, group), Want: want}})
	}
}

func TestALogThatEndsAtADeclinedProbe(t *testing.T) {
	const raised = "    | mcp.shared.exceptions.MCPError: Unsupported protocol version"
	declined := connected(request2(1, "server/discover", statelessParams), httpx(endpoint, 400))
	fallback := []string{request2(2, "initialize", "{}"), httpx(endpoint, 200), answer2(2)}
	log := dialecttest.Lines
	check(t, []dialecttest.Case{
		{Name: "it may be cut", Log: declined},
		{Name: "a group", Log: log(declined, group), Want: "1 http-error likely"},
		{Name: "a traceback", Log: log(declined, raised), Want: "1 http-error likely"},
		{Name: "another session's error", Log: log(declined, group, fallback)},
	})
}

func TestARefusedNotificationInALogWithoutEvents(t *testing.T) {
	const messages = "https://tools.example.com/messages/?session_id=5d0c"
	send := func(message string) string {
		return "Sending client message: SessionMessage(message=JSONRPCMessage(root=" + message + "))"
	}
	check(t, []dialecttest.Case{{
		Name: "HTTP+SSE", Want: "http-error likely",
		Log: []string{
			send("JSONRPCRequest(method='initialize', params={}, jsonrpc='2.0', id=0)"), httpx(messages, 202),
			send("JSONRPCNotification(method='notifications/initialized', params=None, jsonrpc='2.0')"), httpx(messages, 500),
		},
	}})
}

func TestAClientThatClosesWithNoDelete(t *testing.T) {
	closedAt := func(ms int) []string {
		return []string{
			"@0 Connecting to StreamableHTTP endpoint: " + endpoint, "@0 " + call(0),
			`@2 receive_response_headers.complete return_value=(b'HTTP/1.1', 200, b'', [(b'Content-Type', b'text/event-stream')])`,
			"@2 " + httpx(endpoint, 200),
			fmt.Sprintf("@%d receive_response_body.failed exception=CancelledError()", ms), "@1002 " + timedOut,
		}
	}
	checkAs(t, format, dialecttest.Case{Name: "before the timeout", Log: closedAt(300), Want: "0 server-silent likely"})
	checkAs(t, format, dialecttest.Case{Name: "because of it", Log: closedAt(1001), Want: "0 server-silent proven"})
}

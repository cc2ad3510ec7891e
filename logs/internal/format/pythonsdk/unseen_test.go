package pythonsdk

import (
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

const statelessParams = "{'_meta': {'io.modelcontextprotocol/protocolVersion': '2026-07-28'}}"

func TestAnswersThatLeaveNoLine(t *testing.T) {
	success := httpx(endpoint, 200)
	probe := request2(1, "server/discover", statelessParams)
	stateless := func(id int) string { return request2(id, "tools/call", statelessParams) }
	mixed := connected(probe, success, stateless(2), success, answer2(2))
	log := dialecttest.Lines
	check(t, []dialecttest.Case{
		{Name: "an excerpt in JSON", Log: []string{call(4), success, call(5), success, deletion}, Requests: 2},
		{Name: "some calls stream", Log: log(mixed, stateless(3), success), Requests: 3},
		{
			Name: "all calls stream", Want: "2 still-open likely",
			Log: connected(probe, success, answer2(1), stateless(2), success),
		},
		{
			Name: "a 401, and the next call", Want: "3 auth-rejected likely",
			Log: log(mixed, stateless(3), httpx(endpoint, 401), stateless(4), success),
		},
		{
			Name: "an invalid event", Want: "1 undetermined undetermined, 3 malformed-response likely",
			Log: log(mixed, stateless(3), success, "Error parsing SSE message"),
		},
		{
			Name: "the event of the only stream was taken out", Requests: 2,
			Log: connected(probe, jsonHeaders, bodyOver, stateless(2), sseHeaders, failed("GeneratorExit()")),
		},
		{
			Name: "the events were taken out", Requests: 2,
			Log: connected(initialize, sseHeaders, "Received session ID: s1", "Negotiated protocol version: 2025-11-25",
				call(1), sseHeaders, "receive_response_headers.complete return_value=(b'HTTP/1.1', 200, b'OK', [])", deletion),
		},
	})
}

func TestAFailureOutlivesTheAnswerOfTheCallThatItWasGivenTo(t *testing.T) {
	around := func(line string) []string {
		return connected(call(0), answer(0), call(1), call(2), line, answer(2))
	}
	check(t, []dialecttest.Case{
		{Name: "a 404", Log: around("lookup failed: Session terminated"), Want: "1 http-error likely"},
		{
			Name: "a result of the wrong shape", Want: "1 malformed-response likely",
			Log: connected(call(1), call(2), "lookup failed: 1 validation error for CallToolResult", answer(2)),
		},
	})
}

func TestEndsInTheLastLines(t *testing.T) {
	const messages = "https://example.com/messages/?session_id=a1"
	check(t, []dialecttest.Case{
		{
			Name: "the break of an older release", Want: "1 leg-lost proven",
			Log: connected(call(0), answer(0), call(1), "Error reading SSE stream:",
				"httpx.RemoteProtocolError: peer closed connection without sending complete message body"),
		},
		{
			Name: "the clean end of HTTP+SSE", Want: "0 channel-lost likely",
			Log: []string{
				"Connecting to SSE endpoint: https://example.com/sse", "Received endpoint URL: " + messages,
				call(0), headers(messages, 202, ""), bodyOver, bodyOver,
			},
		},
	})
}

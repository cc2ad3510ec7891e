package pythonsdk

import (
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

func TestAnExcerptThatBeginsAfterItsCall(t *testing.T) {
	const plain = "https://example.com/tools"
	healthy := func(url string) []string { return []string{call(5), httpx(url, 200), answer(5)} }
	log := dialecttest.Lines
	check(t, []dialecttest.Case{
		{Name: "a 504", Log: log(httpx(endpoint, 504), healthy(endpoint)), Want: "proxy-timeout likely"},
		{Name: "a later call shows the URL", Log: log(httpx(plain, 504), healthy(plain)), Want: "proxy-timeout likely"},
		{Name: "another API's", Log: log(httpx(modelAPI, 504), healthy(plain))},
		{Name: "a 401 that raises", Log: log(httpx(endpoint, 401), raisedByVersion2, healthy(endpoint)), Want: "auth-rejected likely"},
		{Name: "a 401 may be an earlier call's", Log: log(call(5), httpx(endpoint, 401), raisedByVersion2), Want: "5 auth-rejected likely"},
		{Name: "a sign-in", Log: log(httpx(endpoint, 401), newToken, httpx(endpoint, 200), healthy(endpoint))},
		{Name: "a declined server/discover", Log: log(httpx(endpoint, 400), healthy(endpoint))},
		{Name: "another session's", Log: log(request2(1, "server/discover", "{}"), httpx(endpoint, 400), httpx(endpoint, 400),
			request2(2, "initialize", "{}"), httpx(endpoint, 200), answer2(2))},
		{Name: "a fallback", Log: log(httpx(endpoint, 405), "Connecting to SSE endpoint: "+endpoint)},
		{
			Name: "HTTP+SSE", Requests: 1,
			Log: log("Sending client message: SessionMessage(message=JSONRPCMessage(root=JSONRPCRequest("+
				"method='ping', params=None, jsonrpc='2.0', id=5)), metadata=None)",
				httpx("https://example.com/messages/?session_id=a1", 202), answer(5)),
		},
		{Name: "a 202 may be a notification's", Log: log(call(5), httpx(endpoint, 202)), Want: "5 accepted-unanswered likely"},
	})
}

func TestOnlyTheCallsAndTheErrors(t *testing.T) {
	callOf2x := func(id int) string { return request2(id, "tools/call", "{}") }
	raised := func(url string) string {
		return "    | httpx.HTTPStatusError: Server error '504 Gateway Timeout' for url '" + url + "'"
	}
	check(t, []dialecttest.Case{
		{Name: "one call", Log: []string{call(3), raised(endpoint)}, Want: "3 proxy-timeout proven"},
		{Name: "any URL", Log: []string{call(3), raised("https://example.com/tools")}, Want: "3 proxy-timeout likely"},
		{
			Name: "the earlier call's answer is hidden", Want: "1 undetermined undetermined, 3 proxy-timeout likely",
			Log: []string{call(1), call(3), raised(endpoint)},
		},
		{
			Name: "the likeliest call is answered after all", Want: "3 http-error likely",
			Log: connected(callOf2x(2), answer2(2), callOf2x(3), callOf2x(4), raisedByVersion2, answer2(4)),
		},
		{
			Name: "only the handshake's headers", Want: "content-type likely",
			Log: dialecttest.Lines(inStep(endpoint), "Unexpected content type: text/html"),
		},
		{
			Name: "a status with the word in it", Want: "1 undetermined undetermined, 3 http-error likely",
			Log: []string{call(1), call(3), httpx(endpoint, 500)},
		},
	})
}

func TestATimerInAnExcerptMayBeAnEarlierCalls(t *testing.T) {
	timer := httpx(endpoint, 504)
	for _, c := range []dialecttest.Case{
		{Name: "after a round wait", Log: []string{"@0 " + call(4), "@60002 " + timer}, Want: "4 proxy-timeout proven"},
		{Name: "after any other", Log: []string{"@0 " + call(4), "@17400 " + timer}, Want: "4 proxy-timeout likely"},
	} {
		checkAs(t, format, c)
	}
}

func TestAnAnswerOutranksTheAcceptanceOfItsCall(t *testing.T) {
	const initialized = "Sending client message: root=JSONRPCNotification(method='notifications/initialized', params=None, jsonrpc='2.0')"
	// The first response is that of another session's initialize, which was sent before the first line.
	shifted := []string{call(1), httpx(endpoint, 200), initialized, httpx(endpoint, 200), answer(1), call(2), httpx(endpoint, 202)}
	check(t, []dialecttest.Case{
		{Name: "answered", Log: dialecttest.Lines(shifted, httpx(endpoint, 200), answer(2))},
		{Name: "never answered", Log: shifted, Want: "2 accepted-unanswered likely"},
	})
}

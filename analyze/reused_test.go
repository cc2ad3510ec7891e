package analyze_test

import (
	"net/http"
	"testing"

	"mcpaudit/capture"
	. "mcpaudit/internal/verdicttest"
)

func TestAnIDThatALogUsesAgainWithoutItsRequest(t *testing.T) {
	type line struct {
		ms float64
		e  capture.Event
	}
	status := func(code int) capture.Event {
		return capture.Event{Kind: capture.KindHeaders, ID: "3", Status: code, ContentType: "application/json"}
	}
	var (
		ok        = status(http.StatusOK)
		result    = capture.Event{Kind: capture.KindResult, ID: "3"}
		rejection = capture.Event{Kind: capture.KindError, ID: "3", Code: -32602}
		ended     = capture.Event{Kind: capture.KindEnd, ID: "3", End: eof}
		failed    = capture.Event{Kind: capture.KindSettled, ID: "3", Means: capture.MeansFailure}
		unreached = capture.Event{Kind: capture.KindEnd, ID: "3", End: capture.EndError, Flags: capture.NoHeaders}
	)
	const minutes = 300_000
	for name, tc := range map[string]struct {
		want  string
		lines []line
	}{
		"a 500 after the answer":        {"3 http-error proven", []line{{1, ok}, {2, result}, {3, ended}, {900, status(500)}}},
		"before the first leg's end":    {"3 http-error proven", []line{{1, ok}, {2, result}, {900, status(500)}}},
		"no connection after an answer": {"3 connection-failed proven", []line{{1, ok}, {2, result}, {3, ended}, {900, unreached}}},
		"an error's own status":         {"", []line{{2, rejection}, {3, status(400)}}},
		"resuming after an error":       {"", []line{{1, ok}, {2, rejection}, {3, ended}, {1003, status(400)}}},
		"long after an error":           {"3 http-error proven", []line{{1, ok}, {2, rejection}, {3, ended}, {minutes, status(500)}}},
		"a 200 after a 500":             {"3 http-error proven", []line{{1, status(500)}, {minutes, ok}, {minutes, result}}},
		"only a result after a 500":     {"3 http-error proven", []line{{1, status(500)}, {minutes, result}}},
		"a 200 long after a 503":        {"3 http-error proven", []line{{1, status(503)}, {minutes, ok}, {minutes, result}}},
		"long after no connection":      {"3 connection-failed proven", []line{{1, unreached}, {minutes, ok}, {minutes, result}}},
		"the caller was told of a 401": {"3 auth-rejected proven", []line{
			{1, status(401)}, {2, failed}, {minutes, request("3")}, {minutes, ok}, {minutes, result},
		}},
		"a retry after a 503":      {"", []line{{1, status(503)}, {2000, ok}, {2001, result}}},
		"a retry after signing in": {"", []line{{1, status(401)}, {minutes, ok}, {minutes, result}}},
	} {
		s := NewScene()
		s.Add(0, request("3"))
		for _, l := range tc.lines {
			s.Add(l.ms, l.e)
		}
		if got := Summary(Judge(s.Input())); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestARetryHasTheSameArguments(t *testing.T) {
	call := func(query string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"lookup","arguments":{"q":"` + query + `"}}}`
	}
	for status, cause := range map[int]string{401: "auth-rejected", 429: "http-error", 503: "http-error"} {
		for query, want := range map[string]string{"alice": "", "bob": "1 " + cause + " proven", "carol": "1 " + cause + " proven"} {
			s := NewScene()
			s.Session = ""
			s.Post(0, call("alice")).Reply(1, status, "")
			s.Post(2000, call(query)).Reply(2001, http.StatusOK, Result(1))
			if got := Summary(Judge(s.Input())); got != want {
				t.Errorf("%d, then %s: got %q, want %q", status, query, got, want)
			}
		}
	}
}

package pythonsdk

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/logs/internal/format/errortext"
)

// verdictsByTool reads a log, and returns the cause and the confidence of each tool's call.
func verdictsByTool(t *testing.T, log string) map[string]string {
	t.Helper()
	_, findings := dialecttest.Read(t, log, Dialect)
	verdicts := map[string]string{}
	for _, f := range findings {
		verdicts[f.Name] = fmt.Sprintf("%s %s", f.Cause, f.Confidence)
	}
	return verdicts
}

func withMilliseconds(at time.Time, text string) string {
	return at.Format("2006-01-02 15:04:05,000 ") + text
}

func TestAnAnswerThatFitsTwoSessions(t *testing.T) {
	at := func(ms int, line string) string { return fmt.Sprintf("@%d %s", ms, line) }
	callOf := func(tool string) string {
		return "Sending client message: root=JSONRPCRequest(method='tools/call', params={'name': '" + tool + "'}, jsonrpc='2.0', id=1)"
	}
	begin := func(ms int, session string) []string {
		return []string{
			at(ms, "Connecting to StreamableHTTP endpoint: "+endpoint), at(ms, initialize), at(ms, httpx(endpoint, 200)),
			at(ms, "Received session ID: "+session), at(ms, answer(0)),
		}
	}
	twins := func(gap int, last string) []string {
		return slices.Concat(
			begin(1, "s1"), []string{at(5, callOf("search")), at(6, httpx(endpoint, 200))},
			begin(7, "s2"), []string{at(gap, callOf("fetch")), at(gap+1, httpx(endpoint, 200)), at(gap+2, answer(1)), last},
		)
	}
	const hung, answered = "undetermined undetermined", "answered likely"
	for _, c := range []struct {
		name          string
		log           []string
		search, fetch string
	}{
		{"each has an answer", twins(400, at(500, answer(1))), answered, "answered proven"},
		{"the limit fits the first", twins(400, at(1006, timedOut)), hung, answered},
		{"the limit fits the second", twins(400, at(1401, timedOut)), answered, hung},
		{"the error names the first", twins(20, at(1015, "search "+timedOut)), hung, answered},
		{"the error names the second", twins(20, at(1015, "fetch "+timedOut)), answered, hung},
	} {
		got := verdictsByTool(t, (&dialecttest.Case{Log: c.log}).Render(withMilliseconds))
		if got["search"] != c.search || got["fetch"] != c.fetch {
			t.Errorf("%s: got %v, want search %s and fetch %s", c.name, got, c.search, c.fetch)
		}
	}
}

func TestALateAnswerThatCannotBeDeliveredProvesNoInvalidEvent(t *testing.T) {
	log := connected(call(0), sseHeaders, timedOut, call(1), sseHeaders, answer(0), "Error parsing SSE message", bodyOver, timedOut)
	_, findings := dialecttest.Read(t, strings.Join(log, "\n")+"\n", Dialect)
	if got := verdicttest.Summary(findings); strings.Contains(got, "malformed-response proven") {
		t.Errorf("got %q", got)
	}
}

func TestAFailureOfResponsesThatBeganAlike(t *testing.T) {
	check(t, []dialecttest.Case{
		{
			Name: "either call's JSON", Want: "1 malformed-response likely",
			Log: connected(call(0), call(1), jsonHeaders, bodyOver, jsonHeaders, bodyOver, "Error parsing JSON response"),
		},
		{
			Name: "the other call's answer was streamed", Want: "1 malformed-response proven",
			Log: connected(call(0), call(1), sseHeaders, answer(0), jsonHeaders, bodyOver, "Error parsing JSON response"),
		},
	})
}

func TestTheTracebackOfAResumedStreamIsNoFailure(t *testing.T) {
	const broke = "RemoteProtocolError: peer closed connection without sending complete message body (incomplete chunked read)"
	log := connected(request2(1, "tools/call", "{}"), sseHeaders, failed("RemoteProtocolError()"), "SSE stream ended",
		"Traceback (most recent call last):", "httpx2."+broke,
		"SSE stream disconnected, reconnecting...", "Reconnected to SSE stream", answer2(1))
	_, findings := dialecttest.Read(t, strings.Join(log, "\n")+"\n", Dialect, errortext.Dialect)
	if got := verdicttest.Summary(findings); got != "" || len(findings) != 1 {
		t.Errorf("got %q among %d requests, want one that is answered", got, len(findings))
	}
}

func TestAnAnswerInJSONAmongStreams(t *testing.T) {
	nextCallAt := func(ms int) []string {
		next := fmt.Sprintf("@%d ", ms)
		return withSession("@1 "+call(1), "@5 "+httpx(endpoint, 200),
			next+call(2), next+httpx(endpoint, 200), next+answer(2), "@2001 "+deletion)
	}
	checkAs(t, withMilliseconds, dialecttest.Case{Name: "the client goes on at once", Log: nextCallAt(6), Requests: 3})
	checkAs(t, withMilliseconds, dialecttest.Case{Name: "it may be waiting", Log: nextCallAt(705), Want: "1 undetermined undetermined"})
}

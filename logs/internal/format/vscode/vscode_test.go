package vscode

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/logs/internal/host/hosttest"
)

const endpoint = "https://tools.test/mcp?key=SECRET"

func sends(ms int, message string) string {
	return fmt.Sprintf("@%d [debug] [editor -> server] %s", ms, message)
}

func gets(ms int, message string) string {
	return fmt.Sprintf("@%d [debug] [server -> editor] %s", ms, message)
}

func fetching(ms int, verb, url, session, body string) string {
	return fmt.Sprintf(`@%d [trace] Fetching %s with options: {"method":%q,"headers":{"x-key":"SECRET","Mcp-Session-Id":%q},"body":%s}`, ms, url, verb, session, dialecttest.Quote(body))
}

func fetched(ms int, url string, status int, contentType string) string {
	return fmt.Sprintf(`@%d [trace] Fetched %s: {"status":%d,"headers":{"content-type":%q}}`, ms, url, status, contentType)
}

func posts(ms int, message string) []string {
	return []string{sends(ms, message), fetching(ms, "POST", endpoint, "s1", message)}
}

// atDebug leaves out the lines of the trace level.
func atDebug(lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.Contains(line, "[trace]") })
}

func cases() []dialecttest.Case {
	const (
		sse     = "text/event-stream"
		broke   = "@5000 [warning] Error reading SSE stream: TypeError: terminated"
		waiting = " Waiting for server to respond to `initialize` request..."
		legacy  = "https://tools.test/messages?sessionId=s2"
	)
	start := []string{"@0 Starting server notes", "@0 Connection state: Starting", "@0 Starting server from LocalProcess extension host", "@1 Connection state: Running"}
	initialize := dialecttest.Lines(start, sends(2, hosttest.Initialize(1)), fetching(2, "POST", endpoint, "", hosttest.Initialize(1)))
	http := dialecttest.Lines(initialize, `@9 [trace] Fetched `+endpoint+`: {"status":200,"headers":{"content-type":"application/json","mcp-session-id":"s1"}}`,
		fetching(9, "GET", endpoint, "s1", ""), gets(10, hosttest.Result(1)), posts(10, hosttest.Initialized),
		fetched(20, endpoint, 202, ""), fetched(21, endpoint, 405, ""), "@21 [debug] 405 status connecting to "+endpoint+" for async notifications; they will be disabled: ",
		posts(1000, hosttest.Call(2)))
	streaming := dialecttest.Lines(http, fetched(1010, endpoint, 200, sse))
	stdio := dialecttest.Lines(start, "@1 [debug] Server command line: notes SECRET", sends(2, hosttest.Initialize(1)), gets(9, hosttest.Result(1)), sends(1000, hosttest.Call(2)))
	stop := posts(400000, hosttest.Cancel(2, ""))
	refused := func(ms, status int, body string) []string {
		return []string{fetched(ms, endpoint, status, ""), fmt.Sprintf("@%d Connection state: Error %d status sending message to %s: %s", ms, status, endpoint, body)}
	}
	fallback := dialecttest.Lines(initialize, fetched(9, endpoint, 406, ""), "@9 406 status sending message to "+endpoint+", will attempt to fall back to legacy SSE", fetching(9, "GET", endpoint, "", ""))
	onLegacy := dialecttest.Lines(fallback, fetched(20, endpoint, 200, sse), fetching(21, "POST", legacy, "", hosttest.Initialize(1)), gets(29, hosttest.Result(1)), fetched(30, legacy, 202, ""),
		sends(1000, hosttest.Call(2)), fetching(1000, "POST", legacy, "", hosttest.Call(2)), fetched(1010, legacy, 202, ""))

	// These read the same at debug level as at trace level.
	all := []dialecttest.Case{
		{Name: "idle stream breaks", Log: dialecttest.Lines(streaming, "@2000 Error reading from async stream, we will reconnect: TypeError: terminated", gets(3000, hosttest.Result(2)))},
		{Name: "stream breaks", Log: dialecttest.Lines(streaming, broke, stop), Want: "2 leg-lost proven"},
		{Name: "the stream may be a cancelled call's", Log: dialecttest.Lines(streaming, posts(1100, hosttest.Cancel(2, "")), posts(1200, hosttest.Call(3)), fetched(1210, endpoint, 200, sse), broke), Want: "2 cancelled proven, 3 leg-lost likely"},
		{
			Name: "stream breaks on the dot of fetch's timer", Want: "2 leg-lost likely", Fits: []string{"client-closed"},
			Log: dialecttest.Lines(streaming, "@301400 Error reading SSE stream: TypeError: terminated", posts(420000, hosttest.Cancel(2, ""))),
		},
		{Name: "stream breaks after its answer", Log: dialecttest.Lines(streaming, gets(3000, hosttest.Result(2)), broke)},
		{Name: "stream may have ended cleanly", Log: dialecttest.Lines(streaming, stop), Want: "2 cancelled likely", Fits: []string{"leg-lost"}},
		{Name: "a stop after some seconds", Log: dialecttest.Lines(streaming, posts(7340, hosttest.Cancel(2, ""))), Want: "2 cancelled likely", Fits: []string{"leg-lost"}},
		{Name: "quick cancel", Log: dialecttest.Lines(streaming, posts(3000, hosttest.Cancel(2, ""))), Want: "2 cancelled proven"},
		{Name: "404", Log: dialecttest.Lines(http, refused(1010, 404, hosttest.NoSession+"; will retry with new session ID")), Want: "2 session-expired proven"},
		{Name: "400", Log: dialecttest.Lines(http, refused(1010, 400, hosttest.Unreadable+"; will retry with new session ID")), Want: "2 parse-error proven"},
		{Name: "400 of several lines", Log: dialecttest.Lines(http, refused(1010, 400, "{"), `  "jsonrpc": "2.0", "id": null,`, `  "error": {"code": -32700}`, "}; will retry with new session ID"), Want: "2 parse-error proven"},
		{Name: "401", Log: dialecttest.Lines(http, refused(1010, 401, "")), Want: "2 auth-rejected proven"},
		{Name: "unreachable", Log: dialecttest.Lines(http, "@1010 Connection state: Error Error sending message to "+endpoint+": TypeError: fetch failed"), Want: "2 connection-failed proven"},
		{Name: "JSON body breaks", Log: dialecttest.Lines(http, fetched(1010, endpoint, 200, "application/json"), "@1020 Connection state: Error Error sending message to "+endpoint+": TypeError: terminated"), Want: "2 connection-failed likely"},
		{Name: "login page", Log: dialecttest.Lines(http, fetched(1010, endpoint, 200, "text/html"), "@1011 [warning] Unexpected 200 response for request: <html>SECRET", stop), Want: "2 content-type proven"},
		{Name: "invalid event", Log: dialecttest.Lines(streaming, "@1020 [warning] Failed to parse message: "+dialecttest.Quote(hosttest.Result(2)[:40]), stop), Want: "2 malformed-response proven"},
		{Name: "fallback", Log: dialecttest.Lines(onLegacy, gets(1020, hosttest.Result(2)))},
		{Name: "shared stream breaks", Log: dialecttest.Lines(onLegacy, "@5000 Connection state: Error Error reading SSE stream: TypeError: terminated"), Want: "2 channel-lost proven"},
		{Name: "fallback fails", Log: dialecttest.Lines(fallback, fetched(20, endpoint, 404, ""), "@20 Connection state: Error 404 status connecting to "+endpoint+" as SSE: no"), Want: "1 http-error proven"},
		{Name: "401, then a sign-in", Log: dialecttest.Lines(initialize, fetched(9, endpoint, 401, ""), fetching(10, "GET", "https://tools.test/.well-known/x", "", ""),
			fetched(20, "https://tools.test/.well-known/x", 404, ""), fetching(9000, "POST", endpoint, "", hosttest.Initialize(1)), fetched(9010, endpoint, 200, sse), gets(9011, hosttest.Result(1)))},
	}
	for _, c := range slices.Clone(all) {
		c.Name, c.Log = c.Name+" at debug level", atDebug(c.Log)
		all = append(all, c)
	}
	overtaken := dialecttest.Lines(http, posts(2000, hosttest.Call(3)), fetched(2010, endpoint, 200, "application/json"), gets(2010, hosttest.Result(3)), refused(61000, 504, "<html>"))
	teardown := dialecttest.Lines(streaming, "@5000 Stopping server notes", fetching(5001, "DELETE", endpoint, "s1", ""), fetched(5010, endpoint, 200, ""), "@5011 Connection state: Stopped")
	return append(all, []dialecttest.Case{
		{Name: "504 after another call", Log: overtaken, Want: "2 proxy-timeout proven"},
		{Name: "504 after another call at debug level", Log: atDebug(overtaken), Want: "2 proxy-timeout likely"},
		{Name: "waiting at the end of the log", Log: dialecttest.Lines(streaming, "@90000 Error reading from async stream, we will reconnect: x"), Want: "2 still-open likely", Fits: []string{"leg-lost", "unterminated-event"}},
		{Name: "stopped while the server asks", Log: dialecttest.Lines(stdio, gets(1010, hosttest.Ask(0)), sends(90000, hosttest.Cancel(2, ""))), Want: "2 cancelled likely", Fits: []string{"awaiting-client"}},
		{Name: "202", Log: dialecttest.Lines(http, fetched(1010, endpoint, 202, ""), stop), Want: "2 accepted-unanswered proven"},
		{Name: "401 at the end of the log", Log: dialecttest.Lines(http, fetched(1010, endpoint, 401, "")), Want: "2 auth-rejected likely"},
		{Name: "one of two streams breaks", Want: "2 leg-lost proven", Log: dialecttest.Lines(http, posts(1001, hosttest.Call(3)),
			fetched(1010, endpoint, 200, sse), fetched(1011, endpoint, 200, sse), broke, gets(6000, hosttest.Result(3)))},
		{Name: "teardown", Log: teardown, Want: "2 session-teardown likely"},
		{Name: "teardown at debug level", Log: atDebug(teardown), Want: "2 client-closed likely", Fits: []string{"session-teardown"}},
		{Name: "exit", Log: dialecttest.Lines(stdio, "@1500 [warning] [server stderr] SECRET", "@2000 Connection state: Error Process exited with code 1"), Want: "2 process-exited proven"},
		{Name: "exit with code 0", Log: dialecttest.Lines(stdio, "@2000 Connection state: Stopped", start), Want: "2 process-exited proven"},
		{Name: "stopped", Log: dialecttest.Lines(stdio, "@2000 Stopping server notes", "@2001 Connection state: Error Process exited with code 143"), Want: "2 client-closed proven"},
		{Name: "stray stdout", Log: dialecttest.Lines(stdio, `@1001 [warning] Failed to parse message: "SECRET ready\n"`, sends(9000, hosttest.Cancel(2, ""))), Want: "2 cancelled proven"},
		{Name: "text before the answer", Log: dialecttest.Lines(stdio, "@1001 [warning] Failed to parse message: "+dialecttest.Quote("SECRET"+hosttest.Result(2)), sends(90000, hosttest.Cancel(2, ""))), Want: "2 malformed-response proven"},
		{Name: "a bridge's error", Log: dialecttest.Lines(stdio, gets(61000, verdicttest.Error(2, -32001, hosttest.StreamEnded))), Want: "2 leg-lost likely"},
		{Name: "Node's own timer", Log: dialecttest.Lines(http, "@301400 Connection state: Error Error sending message to "+endpoint+": TypeError: fetch failed"), Want: "2 client-closed likely"},
		{Name: "a paste of both transports refused", Want: "http-error proven", Log: []string{fallback[len(fallback)-2], "@20 Connection state: Error 404 status connecting to " + endpoint + " as SSE: no"}},
		{Name: "March 2025", Log: dialecttest.Lines(start, "@3 [info] [Client Says] "+hosttest.Call(3), "@4 [info] [Server Says] "+hosttest.Result(3))},
		{Name: "info level, slow start", Log: dialecttest.Lines(start, "@5001"+waiting, "@7000 Discovered 3 tools", "@9000 Connection state: Error Process exited with code 1")},
		{Name: "info level, the reminders stop", Log: dialecttest.Lines(start, "@5001"+waiting, "@900000 Stopping server notes", "@900001 Connection state: Stopped")},
		{Name: "info level, initialize hangs", Log: dialecttest.Lines(start, "@9 [warning] [server stderr] up", "@5001"+waiting, "@10001"+waiting), Want: "still-open likely", Fits: []string{"server-silent"}},
		{Name: "info level, exit at the start", Log: dialecttest.Lines(start, "@300 Connection state: Error Process exited with code 1"), Want: "process-exited proven"},
		{Name: "info level, a POST fails", Log: dialecttest.Lines(start, "@90 Discovered 3 tools", refused(61000, 504, "")[1]), Want: "proxy-timeout proven"},
		{Name: "info level, a stream breaks", Log: dialecttest.Lines(start, "@90 Discovered 3 tools", broke), Want: "undetermined undetermined", Fits: []string{"leg-lost", "answered"}},
		{Name: "info level, fallback", Log: dialecttest.Lines(start, fallback[len(fallback)-2], "@90 Discovered 3 tools")},
	}...)
}

func TestCases(t *testing.T) { dialecttest.Run(t, Dialect, hosttest.EditorFormat, cases()) }

func TestNothingIsProvenOfTwoServersInOneFile(t *testing.T) {
	start := func(ms int, name string) []string {
		return []string{
			fmt.Sprintf("@%d Starting server %s", ms, name), fmt.Sprintf("@%d Connection state: Starting", ms),
			sends(ms+1, hosttest.Initialize(1)), gets(ms+2, hosttest.Result(1)),
		}
	}
	call := sends(9000, hosttest.Call(2))
	const exit = "@9500 Connection state: Error Process exited with code 1"
	for name, c := range map[string]struct {
		log      []string
		isProven bool
	}{
		"both run":            {dialecttest.Lines(start(0, "a"), start(100, "b"), call, exit), false},
		"the ids go back":     {dialecttest.Lines(sends(0, hosttest.Call(7)), gets(1, hosttest.Result(7)), call, exit), false},
		"another one stops":   {dialecttest.Lines(start(0, "a"), call, "@9400 Stopping server b", exit), false},
		"one after the other": {dialecttest.Lines(start(0, "a"), "@50 Connection state: Stopped", start(100, "b"), call, exit), true},
		"one log appended":    {dialecttest.Lines(start(5000, "a"), start(100, "b"), call, exit), true},
	} {
		log := dialecttest.Case{Log: c.log}
		_, findings := dialecttest.Read(t, log.Render(hosttest.EditorFormat), Dialect)
		if got := verdicttest.Summary(findings); got == "" || strings.Contains(got, "proven") != c.isProven {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAnotherServersFailureIsNotExcused(t *testing.T) {
	const (
		fallsBack = "@20 404 status sending message to " + endpoint + ", will attempt to fall back to legacy SSE"
		fails     = "@21 Connection state: Error 404 status connecting to " + endpoint + " as SSE: no"
		refused   = "@21 Connection state: Error 504 status sending message to " + endpoint + ": Gateway Timeout"
	)
	hello, answer := sends(1, hosttest.Initialize(1)), gets(30, hosttest.Result(1))
	for name, c := range map[string]struct {
		log  []string
		want string
	}{
		"during a handshake":        {[]string{hello, fallsBack, fails, answer}, "http-error likely"},
		"after it":                  {[]string{hello, gets(2, hosttest.Result(1)), fallsBack, fails}, "http-error likely"},
		"a fallback that works":     {[]string{hello, gets(2, hosttest.Result(1)), fallsBack}, ""},
		"during a call":             {[]string{sends(1, hosttest.Call(1)), refused, answer}, "proxy-timeout likely"},
		"a paste of the last error": {[]string{fails}, "http-error likely"},
	} {
		_, findings := dialecttest.Read(t, (&dialecttest.Case{Log: c.log}).Render(hosttest.EditorFormat), Dialect)
		if got := verdicttest.Summary(findings); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTwoHealthyServersInOneFileHaveNoFault(t *testing.T) {
	log := []string{"@0 Starting server a", "@0 Connection state: Starting", "@1 Starting server b", "@1 Connection state: Starting"}
	for _, session := range []string{"s1", "s2"} {
		log = append(log, sends(10, hosttest.Call(2)), fetching(10, "POST", endpoint, session, hosttest.Call(2)))
	}
	for _, ms := range []int{20, 30} {
		log = append(log, fetched(ms, endpoint, 200, "text/event-stream"), gets(ms, hosttest.Result(2)))
	}
	_, findings := dialecttest.Read(t, (&dialecttest.Case{Log: log}).Render(hosttest.EditorFormat), Dialect)
	if got := verdicttest.Summary(findings); got != "" || len(findings) != 2 {
		t.Errorf("got %q among %d requests", got, len(findings))
	}
}

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func FuzzRead(f *testing.F) {
	dialecttest.Fuzz(f, Dialect, hosttest.Render(hosttest.EditorFormat, cases())...)
}

package logs

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const vscodeURL = "https://tools.test/mcp?key=SECRET"

func vscodeSends(ms int, message string) string {
	return fmt.Sprintf("@%d [debug] [editor -> server] %s", ms, message)
}

func vscodeGets(ms int, message string) string {
	return fmt.Sprintf("@%d [debug] [server -> editor] %s", ms, message)
}

func vscodeFetching(ms int, verb, url, session, body string) string {
	return fmt.Sprintf(`@%d [trace] Fetching %s with options: {"method":%q,"headers":{"x-key":"SECRET","Mcp-Session-Id":%q},"body":%s}`, ms, url, verb, session, hostQuote(body))
}

func vscodeFetched(ms int, url string, status int, contentType string) string {
	return fmt.Sprintf(`@%d [trace] Fetched %s: {"status":%d,"headers":{"content-type":%q}}`, ms, url, status, contentType)
}

func vscodePosts(ms int, message string) []string {
	return []string{vscodeSends(ms, message), vscodeFetching(ms, "POST", vscodeURL, "s1", message)}
}

// vscodeAtDebug leaves out the lines of the trace level.
func vscodeAtDebug(lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.Contains(line, "[trace]") })
}

func vscodeCases() []hostCase {
	const (
		sse     = "text/event-stream"
		broke   = "@5000 [warning] Error reading SSE stream: TypeError: terminated"
		waiting = " Waiting for server to respond to `initialize` request..."
		legacy  = "https://tools.test/messages?sessionId=s2"
	)
	start := []string{"@0 Starting server notes", "@0 Connection state: Starting", "@0 Starting server from LocalProcess extension host", "@1 Connection state: Running"}
	initialize := hostLines(start, vscodeSends(2, hostInit(1)), vscodeFetching(2, "POST", vscodeURL, "", hostInit(1)))
	http := hostLines(initialize, `@9 [trace] Fetched `+vscodeURL+`: {"status":200,"headers":{"content-type":"application/json","mcp-session-id":"s1"}}`,
		vscodeFetching(9, "GET", vscodeURL, "s1", ""), vscodeGets(10, hostResult(1)), vscodePosts(10, hostInitialized),
		vscodeFetched(20, vscodeURL, 202, ""), vscodeFetched(21, vscodeURL, 405, ""), "@21 [debug] 405 status connecting to "+vscodeURL+" for async notifications; they will be disabled: ",
		vscodePosts(1000, hostCall(2)))
	streaming := hostLines(http, vscodeFetched(1010, vscodeURL, 200, sse))
	stdio := hostLines(start, "@1 [debug] Server command line: notes SECRET", vscodeSends(2, hostInit(1)), vscodeGets(9, hostResult(1)), vscodeSends(1000, hostCall(2)))
	stop := vscodePosts(400000, hostCancel(2, ""))
	refused := func(ms, status int, body string) []string {
		return []string{vscodeFetched(ms, vscodeURL, status, ""), fmt.Sprintf("@%d Connection state: Error %d status sending message to %s: %s", ms, status, vscodeURL, body)}
	}
	fallback := hostLines(initialize, vscodeFetched(9, vscodeURL, 406, ""), "@9 406 status sending message to "+vscodeURL+", will attempt to fall back to legacy SSE", vscodeFetching(9, "GET", vscodeURL, "", ""))
	onLegacy := hostLines(fallback, vscodeFetched(20, vscodeURL, 200, sse), vscodeFetching(21, "POST", legacy, "", hostInit(1)), vscodeGets(29, hostResult(1)), vscodeFetched(30, legacy, 202, ""),
		vscodeSends(1000, hostCall(2)), vscodeFetching(1000, "POST", legacy, "", hostCall(2)), vscodeFetched(1010, legacy, 202, ""))

	// These read the same at debug level as at trace level.
	cases := []hostCase{
		{name: "idle stream breaks", log: hostLines(streaming, "@2000 Error reading from async stream, we will reconnect: TypeError: terminated", vscodeGets(3000, hostResult(2)))},
		{name: "stream breaks", log: hostLines(streaming, broke, stop), want: "2 leg-lost proven"},
		{name: "stream breaks after its answer", log: hostLines(streaming, vscodeGets(3000, hostResult(2)), broke)},
		{name: "stream may have ended cleanly", log: hostLines(streaming, stop), want: "2 cancelled likely", fits: []string{"leg-lost"}},
		{name: "quick cancel", log: hostLines(streaming, vscodePosts(3000, hostCancel(2, ""))), want: "2 cancelled proven"},
		{name: "404", log: hostLines(http, refused(1010, 404, hostNoSession+"; will retry with new session ID")), want: "2 session-expired proven"},
		{name: "400", log: hostLines(http, refused(1010, 400, hostUnreadable+"; will retry with new session ID")), want: "2 parse-error proven"},
		{name: "400 of several lines", log: hostLines(http, refused(1010, 400, "{"), `  "jsonrpc": "2.0", "id": null,`, `  "error": {"code": -32700}`, "}; will retry with new session ID"), want: "2 parse-error proven"},
		{name: "401", log: hostLines(http, refused(1010, 401, "")), want: "2 auth-rejected proven"},
		{name: "unreachable", log: hostLines(http, "@1010 Connection state: Error Error sending message to "+vscodeURL+": TypeError: fetch failed"), want: "2 connection-failed proven"},
		{name: "JSON body breaks", log: hostLines(http, vscodeFetched(1010, vscodeURL, 200, "application/json"), "@1020 Connection state: Error Error sending message to "+vscodeURL+": TypeError: terminated"), want: "2 connection-failed likely"},
		{name: "login page", log: hostLines(http, vscodeFetched(1010, vscodeURL, 200, "text/html"), "@1011 [warning] Unexpected 200 response for request: <html>SECRET", stop), want: "2 content-type proven"},
		{name: "invalid event", log: hostLines(streaming, "@1020 [warning] Failed to parse message: "+hostQuote(hostResult(2)[:40]), stop), want: "2 malformed-response proven"},
		{name: "fallback", log: hostLines(onLegacy, vscodeGets(1020, hostResult(2)))},
		{name: "shared stream breaks", log: hostLines(onLegacy, "@5000 Connection state: Error Error reading SSE stream: TypeError: terminated"), want: "2 channel-lost proven"},
		{name: "fallback fails", log: hostLines(fallback, vscodeFetched(20, vscodeURL, 404, ""), "@20 Connection state: Error 404 status connecting to "+vscodeURL+" as SSE: no"), want: "1 http-error proven"},
		{name: "401, then a sign-in", log: hostLines(initialize, vscodeFetched(9, vscodeURL, 401, ""), vscodeFetching(10, "GET", "https://tools.test/.well-known/x", "", ""),
			vscodeFetched(20, "https://tools.test/.well-known/x", 404, ""), vscodeFetching(9000, "POST", vscodeURL, "", hostInit(1)), vscodeFetched(9010, vscodeURL, 200, sse), vscodeGets(9011, hostResult(1)))},
	}
	for _, c := range slices.Clone(cases) {
		c.name, c.log = c.name+" at debug level", vscodeAtDebug(c.log)
		cases = append(cases, c)
	}
	overtaken := hostLines(http, vscodePosts(2000, hostCall(3)), vscodeFetched(2010, vscodeURL, 200, "application/json"), vscodeGets(2010, hostResult(3)), refused(61000, 504, "<html>"))
	teardown := hostLines(streaming, "@5000 Stopping server notes", vscodeFetching(5001, "DELETE", vscodeURL, "s1", ""), vscodeFetched(5010, vscodeURL, 200, ""), "@5011 Connection state: Stopped")
	return append(cases, []hostCase{
		{name: "504 after another call", log: overtaken, want: "2 proxy-timeout proven"},
		{name: "504 after another call at debug level", log: vscodeAtDebug(overtaken), want: "2 proxy-timeout likely"},
		{name: "waiting at the end of the log", log: hostLines(streaming, "@90000 Error reading from async stream, we will reconnect: x"), want: "2 still-open likely", fits: []string{"leg-lost", "unterminated-event"}},
		{name: "stopped while the server asks", log: hostLines(stdio, vscodeGets(1010, hostAsk(0)), vscodeSends(90000, hostCancel(2, ""))), want: "2 cancelled likely", fits: []string{"awaiting-client"}},
		{name: "202", log: hostLines(http, vscodeFetched(1010, vscodeURL, 202, ""), stop), want: "2 accepted-unanswered proven"},
		{name: "401 at the end of the log", log: hostLines(http, vscodeFetched(1010, vscodeURL, 401, "")), want: "2 auth-rejected likely"},
		{name: "one of two streams breaks", want: "2 leg-lost proven", log: hostLines(http, vscodePosts(1001, hostCall(3)),
			vscodeFetched(1010, vscodeURL, 200, sse), vscodeFetched(1011, vscodeURL, 200, sse), broke, vscodeGets(6000, hostResult(3)))},
		{name: "teardown", log: teardown, want: "2 session-teardown likely"},
		{name: "teardown at debug level", log: vscodeAtDebug(teardown), want: "2 client-closed likely", fits: []string{"session-teardown"}},
		{name: "exit", log: hostLines(stdio, "@1500 [warning] [server stderr] SECRET", "@2000 Connection state: Error Process exited with code 1"), want: "2 process-exited proven"},
		{name: "exit with code 0", log: hostLines(stdio, "@2000 Connection state: Stopped", start), want: "2 process-exited proven"},
		{name: "stopped", log: hostLines(stdio, "@2000 Stopping server notes", "@2001 Connection state: Error Process exited with code 143"), want: "2 client-closed proven"},
		{name: "stray stdout", log: hostLines(stdio, `@1001 [warning] Failed to parse message: "SECRET ready\n"`, vscodeSends(9000, hostCancel(2, ""))), want: "2 cancelled proven"},
		{name: "March 2025", log: hostLines(start, "@3 [info] [Client Says] "+hostCall(3), "@4 [info] [Server Says] "+hostResult(3))},
		{name: "info level, slow start", log: hostLines(start, "@5001"+waiting, "@7000 Discovered 3 tools", "@9000 Connection state: Error Process exited with code 1")},
		{name: "info level, the reminders stop", log: hostLines(start, "@5001"+waiting, "@900000 Stopping server notes", "@900001 Connection state: Stopped")},
		{name: "info level, initialize hangs", log: hostLines(start, "@9 [warning] [server stderr] up", "@5001"+waiting, "@10001"+waiting), want: "still-open likely", fits: []string{"server-silent"}},
		{name: "info level, exit at the start", log: hostLines(start, "@300 Connection state: Error Process exited with code 1"), want: "process-exited proven"},
		{name: "info level, a POST fails", log: hostLines(start, "@90 Discovered 3 tools", refused(61000, 504, "")[1]), want: "proxy-timeout proven"},
		{name: "info level, a stream breaks", log: hostLines(start, "@90 Discovered 3 tools", broke), want: "undetermined undetermined", fits: []string{"leg-lost", "answered"}},
		{name: "info level, fallback", log: hostLines(start, fallback[len(fallback)-2], "@90 Discovered 3 tools")},
	}...)
}

func TestVSCode(t *testing.T) { runHostCases(t, "VS Code", editorFormat, vscodeCases()) }
func FuzzVSCode(f *testing.F) { fuzzHost(f, editorFormat, vscodeCases()) }

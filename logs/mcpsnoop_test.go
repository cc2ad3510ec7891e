package logs

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"mcpaudit/internal/verdicttest"
)

func snoopFormat(at time.Time, members string) string {
	return fmt.Sprintf(`{"session_id":"run","server_label":"notes","ts":%q,%s}`, at.In(time.FixedZone("", 7200)).Format(time.RFC3339Nano), members)
}

func snoopFrame(ms int, direction, transport, body, more string) string {
	switch {
	case json.Valid([]byte(body)):
		more += `,"raw":` + body
	case body != "":
		more += `,"text":` + hostQuote(body)
	}
	return fmt.Sprintf(`@%d "direction":%q,"transport":%q%s`, ms, direction, transport, more)
}

func snoopCases() []hostCase {
	post := func(ms, conn int, body string) string {
		return snoopFrame(ms, "c2s", "http", body, fmt.Sprintf(`,"conn_id":"c%d"`, conn))
	}
	reply := func(ms, conn, status int, body string) string {
		return snoopFrame(ms, "s2c", "http", body, fmt.Sprintf(`,"conn_id":"c%d","status":%d`, conn, status))
	}
	start := []string{post(0, 1, hostInit(0)), reply(9, 1, 200, hostResult(0)), post(10, 1, hostInitialized), reply(11, 1, 202, ""), reply(12, 1, 405, "")}
	call := hostLines(start, post(1000, 1, hostCall(1)))
	timeout := []string{post(61000, 2, hostCancel(1, hostTimedOut)), reply(61005, 2, 202, "")}
	piped := []string{snoopFrame(0, "meta", "stdio", `{"command":["notes","SECRET"]}`, ""), snoopFrame(1000, "c2s", "stdio", hostCall(1), "")}
	pipedTimeout := snoopFrame(61000, "c2s", "stdio", hostCancel(1, hostTimedOut), "")
	legacy := []string{reply(0, 9, 200, "/messages?sessionId=s1"), post(1000, 1, hostCall(1)), reply(1005, 1, 202, "Accepted")}
	const batch = `,"conn_id":"c1","batch":true`
	return []hostCase{
		{name: "healthy", log: hostLines(call, reply(1005, 1, 200, verdicttest.Progress(1)), reply(1010, 1, 200, hostResult(1)), reply(2000, 1, 200, ""))},
		{name: "batch", log: hostLines(start, snoopFrame(20, "c2s", "http", hostCall(1), batch), snoopFrame(20, "c2s", "http", hostCall(2), batch), reply(30, 1, 200, hostResult(2)), reply(31, 1, 200, hostResult(1)))},
		{name: "no frame", log: hostLines(call, timeout), want: "1 undetermined undetermined", fits: []string{"leg-lost", "server-silent"}},
		{name: "the call's connection is used again", log: hostLines(call, post(5000, 1, hostCall(2)), reply(5010, 1, 200, hostResult(2)), timeout), want: "1 undetermined undetermined", fits: []string{"leg-lost"}},
		{name: "the call's connection serves the DELETE", log: hostLines(call, timeout, reply(62000, 1, 200, "")), want: "1 leg-lost likely", fits: []string{"server-silent"}},
		{name: "DELETE", log: hostLines(call, reply(5000, 2, 200, ""), timeout), want: "1 session-teardown likely"},
		{name: "answer that the client did not take", log: hostLines(call, reply(1010, 1, 200, hostResult(1)), timeout), want: "1 response-ignored likely", fits: []string{"wrong-event-name", "unterminated-event"}},
		{name: "wrong id", log: hostLines(call, reply(1010, 1, 200, hostResult(7)), timeout), want: "1 id-mismatch proven"},
		{name: "invalid event", log: hostLines(call, reply(1010, 1, 200, `{"jsonrpc":"2.0",,}`), timeout), want: "1 malformed-response proven"},
		{name: "half an event", log: hostLines(call, reply(1010, 1, 200, hostResult(1)[:30]), timeout), want: "1 malformed-response likely", fits: []string{"leg-lost"}},
		{name: "cut at the size limit", log: hostLines(call, snoopFrame(1010, "s2c", "http", hostResult(1)[:45], `,"conn_id":"c1","status":200,"truncated":true`))},
		{name: "login page", log: hostLines(call, reply(1010, 1, 200, "<html>SECRET")), want: "1 content-type proven"},
		{name: "404", log: hostLines(call, reply(1010, 1, 404, hostNoSession)), want: "1 session-expired proven"},
		{name: "401, then a retry", log: hostLines(call, reply(1010, 1, 401, ""), post(2000, 1, hostCall(1)), reply(2010, 1, 200, hostResult(1)))},
		{name: "unreachable", log: hostLines(call, reply(1010, 1, 502, "")), want: "1 connection-failed likely", fits: []string{"http-error"}},
		{name: "legacy", log: hostLines(legacy, reply(1010, 9, 200, hostResult(1)))},
		{name: "fallback", log: hostLines(start[0], reply(0, 1, 405, ""), legacy[0], post(5, 1, hostInit(0)), reply(6, 1, 202, ""), reply(7, 9, 200, hostResult(0)))},
		{name: "legacy timeout", log: hostLines(legacy, timeout), want: "1 undetermined undetermined", fits: []string{"channel-lost", "server-silent"}},
		{name: "stdio", log: hostLines(piped, snoopFrame(1001, "stderr", "stdio", "SECRET", ""), snoopFrame(1002, "s2c", "stdio", "SECRET", ""), pipedTimeout), want: "1 server-silent likely", fits: []string{"process-exited"}},
		{name: "dropped frames", log: []string{snoopFrame(0, "c2s", "stdio", hostCall(1), `,"seq":1`), snoopFrame(9, "stderr", "stdio", "x", `,"seq":3`)}, want: "1 undetermined undetermined", fits: []string{"answered"}},
	}
}

func TestSnoop(t *testing.T) { runHostCases(t, "mcpsnoop", snoopFormat, snoopCases()) }
func FuzzSnoop(f *testing.F) { fuzzHost(f, snoopFormat, snoopCases()) }

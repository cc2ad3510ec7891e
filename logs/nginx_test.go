package logs

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const nginxCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call"}`

// accessLine is an exchange that began at one instant and took the given seconds.
func accessLine(verb string, status, size int, took float64, completion, body string) string {
	return fmt.Sprintf(`{"msec":"%.3f","request":"%s /mcp HTTP/1.1","status":%d,"request_time":%.3f,"body_bytes_sent":%d,"request_completion":%q,`+
		`"content_type":"text/event-stream","http_mcp_session_id":"s","request_body":%q}`, 1798226871+took, verb, status, took, size, completion, body)
}

func TestNginxAccess(t *testing.T) {
	const deleted = `{"msec":"1798226872.002","request":"DELETE /mcp HTTP/1.1","status":"200","request_time":"0.002","http_mcp_session_id":"s"}`
	// The standalone GET shows that the log began before the call.
	start := accessLine("GET", 200, 0, 0, "OK", "")
	checkLogCases(t, []logCase{
		{"a stream that began before the log did", joinLines(accessLine("POST", 200, 5, 1, "OK", nginxCall)), 1, "1 tools/call leg-lost likely"},
		{"a stream with content", joinLines(accessLine("POST", 200, 123, 1, "OK", nginxCall)), 1, ""},
		{"an empty stream", joinLines(start, accessLine("POST", 200, 5, 1, "OK", nginxCall)), 1, "1 tools/call leg-lost proven"},
		{"a client that left a stream", joinLines(start, accessLine("POST", 200, 0, 1, "", nginxCall)), 1, "1 tools/call client-closed proven"},
		{"a client that left before the headers", joinLines(start, accessLine("POST", 499, 0, 1, "", nginxCall)), 1, "1 tools/call client-closed proven"},
		{"a body that was not logged", joinLines(start, accessLine("POST", 504, 167, 60, "OK", "")), 1, "- - proxy-timeout proven"},
		{"a DELETE in the ms in which the stream ended", joinLines(start, accessLine("POST", 200, 5, 1, "OK", nginxCall), deleted), 1, "1 tools/call session-teardown likely"},
		{"the standalone GET", joinLines(accessLine("GET", 200, 0, 60, "OK", "")), 0, ""},
	})
}

func TestNginxLegacyCancellationAloneProvesNothing(t *testing.T) {
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3,"reason":"Request timed out"}}`
	log := strings.NewReplacer("/mcp", "/messages?sessionId=s", `"s",`, `"",`).Replace(accessLine("POST", 202, 0, 0, "OK", cancel))
	if calls, _ := judgeCalls(joinLines(log)); len(calls) != 1 || len(provenFaults(joinLines(log))) > 0 {
		t.Errorf("got %v", calls)
	}
}

func errorLine(message, verb string) string {
	return fmt.Sprintf(`2026/01/02 03:04:05 [error] 7#7: *3 %s, client: 192.0.2.1, server: , request: "%s /mcp?key=k HTTP/1.1", `+
		`upstream: "http://127.0.0.1:8000/mcp", host: "example.com"`+"\n", message, verb)
}

func TestNginxError(t *testing.T) {
	const (
		timedOut = "upstream timed out (110: Connection timed out) while reading "
		left     = "epoll_wait() reported that client prematurely closed connection, so upstream connection is closed too while "
	)
	checkLogCases(t, []logCase{
		{"before the headers", errorLine(timedOut+"response header from upstream", "POST"), 1, "- - proxy-timeout likely"},
		{"in a stream", errorLine(timedOut+"upstream", "POST"), 1, "- - undetermined undetermined"},
		{"in a GET", errorLine(timedOut+"upstream", "GET"), 0, ""},
		{"no upstream", errorLine("connect() failed (111: Connection refused) while connecting to upstream", "POST"), 1, "- - http-error likely"},
		{"a client that left early", errorLine(left+"sending request to upstream", "POST"), 1, "- - client-closed likely"},
		{"a client that may have its answer", errorLine(left+"reading upstream", "POST"), 0, ""},
		{"a warning", errorLine("an upstream response is buffered to a temporary file /tmp/1 while reading upstream", "POST"), 0, ""},
	})
}

func TestNginxErrorShowsNoStatusOfAStream(t *testing.T) {
	calls, _ := judgeCalls(errorLine("upstream timed out (110: Connection timed out) while reading upstream", "POST"))
	if leg := calls[0].Leg(); leg.Status != 0 || leg.Headers.Happened() {
		t.Errorf("the leg has the status %d", leg.Status)
	}
}

const combinedSample = `192.0.2.1 - - [02/Jan/2026:03:04:05 +0000] "POST /mcp HTTP/1.1" 504 167 "-" "node"` + "\n"

func TestNginxCombinedNamesTheFormatToUse(t *testing.T) {
	calls, source := judgeCalls(combinedSample)
	if len(calls) != 0 || source.Recorder != nginxCombinedName || !slices.Equal(source.Notes, []string{nginxFormatNote}) {
		t.Errorf("got %v from %q, with the notes %q", calls, source.Recorder, source.Notes)
	}
}

func FuzzNginx(f *testing.F) {
	fuzzDialect(f, "nginx", combinedSample, errorLine("upstream timed out (110: Connection timed out) while reading upstream", "POST"))
}

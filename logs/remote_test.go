package logs

import (
	"strings"
	"testing"
)

// remoteSession is the stderr of a bridge whose host has sent id 0, and then the given messages.
func remoteSession(messages ...string) string {
	start := []string{
		"Connected to remote server using StreamableHTTPClientTransport", "[Local→Remote] initialize",
		"{\n  \"jsonrpc\": \"2.0\",\n  \"id\": 0,\n  \"method\": \"initialize\"\n}", "[Remote→Local] 0",
	}
	return "[7] " + strings.Join(append(start, messages...), "\n[7] ") + "\n"
}

func TestRemoteStderr(t *testing.T) {
	const (
		call    = "[Local→Remote] tools/call"
		cancel  = "[Local→Remote] notifications/cancelled"
		refused = "Error from remote server: Error: Error POSTing to endpoint (HTTP 500): oops"
		gone    = "Error from remote server: Error: Error POSTing to endpoint (HTTP 404): Session not found"
		unsent  = "Error from remote server: TypeError: fetch failed"
	)
	checkLogCases(t, []logCase{
		{"a host that skips ids", remoteSession(call, "[Remote→Local] 5", call, "[Remote→Local] 9", call, "[Remote→Local] 10"), 4, ""},
		{"a host with ids that are no numbers", remoteSession(call, "[Remote→Local] a1", call, "[Remote→Local] b2"), 3, ""},
		{"a log that starts late", joinLines("[7] [Remote→Local] 40", "[7] "+call, "[7] [Remote→Local] 41"), 1, ""},
		{"garbled arrows", strings.ReplaceAll(remoteSession(call, "[Remote→Local] 1"), "→", "ΓåÆ"), 2, ""},
		{"a failure logged twice", remoteSession(call, refused, refused), 2, "- tools/call http-error proven"},
		{"a failure among two calls", remoteSession(call, "[Local→Remote] tools/list", refused, refused, "[Remote→Local] 1"), 3, "- tools/list http-error likely"},
		{"a session that is gone for good", remoteSession(call, gone, "Remote session expired, re-initializing", gone, gone), 2, "- tools/call session-expired proven"},
		{"a refused resumption", remoteSession(call, "Error from remote server: Error: "+resumeRefused, cancel), 2, "- tools/call resume-failed likely"},
		{"a GET that cannot connect", remoteSession(call, unsent, "Error from remote server: Error: Failed to reconnect SSE stream: fetch failed"), 2, "- tools/call still-open likely"},
		{"the bridge's own ping", remoteSession(call, unsent, "Keep-alive ping failed: fetch failed"), 2, "- tools/call still-open likely"},
		{"a stream error with no call left", remoteSession(call, "Error from remote server: Error: SSE stream disconnected: TypeError: terminated", "[Remote→Local] 1"), 2, ""},
		{"another process's error", remoteSession(call) + joinLines("[8] Error from remote server: Error: SSE stream disconnected: x", "[7] "+cancel), 2, "- tools/call undetermined undetermined"},
		{"a server that cannot be reached", joinLines("[7] [7] Connecting to remote server: https://example.com/mcp", "[7] Connection error: TypeError: fetch failed"), 1, "- initialize connection-failed proven"},
	})
}

func TestRemoteDebugWithCutParams(t *testing.T) {
	calls, _ := judgeCalls(joinLines(
		`[2026-01-02T03:04:05.000Z][7] [Local→Remote] tools/call`,
		`[2026-01-02T03:04:05.000Z][7] Local → Remote message {"method":"tools/call","id":"a","params":"{\"name\":\"lookup\",\"arguments\":{\"text\":\"cut sho"}`,
		`[2026-01-02T03:04:06.000Z][7] [Remote→Local] a`,
		`[2026-01-02T03:04:06.000Z][7] Remote → Local message {"id":"a","error":{"code":-32602,"message":"Unknown tool"}}`,
	))
	if len(calls) != 1 || calls[0].String() != "a tools/call answered proven" || calls[0].Name != "lookup" || calls[0].Answer.Code != -32602 {
		t.Errorf("got %v", calls)
	}
}

func FuzzRemote(f *testing.F) { fuzzDialect(f, "remote") }

package logs

import (
	"slices"
	"testing"
)

func TestGoWriteErrors(t *testing.T) {
	const post = `sending "tools/call": rejected by transport: Post "http://example.com/mcp": `
	for text, want := range map[string]string{
		`sending "tools/call": Forbidden`:                                                   "auth-rejected proven",
		`sending "tools/call": Bad Request`:                                                 "http-error likely",
		`sending "tools/call": Parse error: bad input: rejected by transport: Bad Request`:  "parse-error proven",
		`sending "tools/call": Session not found: rejected by transport: Not Found`:         "session-expired proven",
		`sending "tools/call": Unknown tool: rejected by transport: Conflict`:               "http-error likely",
		`rejected by transport: sending "tools/call": Gateway Timeout`:                      "proxy-timeout proven",
		`sending "tools/call": unsupported content type "text/html"`:                        "content-type proven",
		`sending "tools/call": unsupported content type ""`:                                 "accepted-unanswered likely",
		post + "dial tcp 127.0.0.1:80: connect: connection refused":                         "connection-failed proven",
		post + "context canceled":                                                           "cancelled proven",
		post + "context deadline exceeded (Client.Timeout exceeded while awaiting headers)": "client-closed proven",
	} {
		logCase{text, joinLines("write error: " + text), 1, "- tools/call " + want}.check(t)
	}
}

func TestGoMissingTypeMayBeNo202(t *testing.T) {
	calls, _ := judgeCalls(joinLines(`write error: sending "tools/call": unsupported content type ""`))
	if len(calls) != 1 || !slices.Contains(calls[0].verdict.Candidates, "content-type") {
		t.Errorf("content-type is no candidate of %v", calls)
	}
}

func TestGoMessages(t *testing.T) {
	const (
		first  = `: {"jsonrpc":"2.0","id":1,"method":"tools/call"}`
		second = `: {"jsonrpc":"2.0","id":2,"method":"tools/call"}`
		answer = `: {"jsonrpc":"2.0","id":1,"result":{}}`
		broken = `sending \"tools/call\": failed to decode event: unexpected EOF`
	)
	checkLogCases(t, []logCase{
		{"an answer ahead of its request", joinLines("read"+answer, "write"+first, "read error: EOF"), 1, ""},
		{"a server's log", joinLines("read"+first, "write"+answer, "read error: EOF"), 1, ""},
		{"an error of the client's own", joinLines("write"+first, `read: {"jsonrpc":"2.0","id":1,"error":{"code":0,"message":"`+broken+`"}}`), 1, "1 tools/call malformed-response proven"},
		{
			"an invalid event among two calls", joinLines("write"+first, "write"+second, `read error: sending "tools/call": failed to decode event: EOF`),
			2, "1 tools/call malformed-response likely; 2 tools/call malformed-response likely",
		},
		{"a deadline while closing", joinLines("write"+first, "lookup failed: context deadline exceeded", "read error: EOF"), 1, "1 tools/call server-silent likely"},
		{"a legacy POST that is refused", joinLines("write"+first, "read"+answer, "write error: failed to write: 401 Unauthorized"), 2, "- - auth-rejected proven"},
	})
}

func FuzzGo(f *testing.F) { fuzzDialect(f, "go") }

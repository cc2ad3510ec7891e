package mcpremote

import (
	"os"
	"strings"
	"testing"
	"time"

	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialecttest"
)

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func FuzzDialect(f *testing.F) { dialecttest.Fuzz(f, Dialect) }

func TestRecordedLogs(t *testing.T) {
	cases := []dialecttest.Case{
		{Name: "healthy-elicitation", Requests: 5},
		{Name: "session-404", Requests: 5},
		{Name: "concurrent-one-reset", Requests: 7, Want: "leg-lost likely"},
		{Name: "http-504", Requests: 5, Want: "proxy-timeout proven"},
		{Name: "id-mismatch", Requests: 5, Want: "id-mismatch likely"},
		{Name: "0.18-reset", Requests: 3, Want: "leg-lost likely"},
		{Name: "0.18-http-504", Requests: 3, Want: "proxy-timeout proven"},
		{Name: "init-error", Requests: 1, Want: "init-failed proven"},
		{Name: "legacy-sse-drop", Requests: 5, Want: "channel-lost proven, channel-lost likely"},
		{Name: "debug-elicitation-unanswered", Requests: 5, Want: "3 awaiting-client proven"},
		{Name: "debug-parse-error", Requests: 5, Want: "3 parse-error proven"},
		{Name: "both-concurrent-one-reset", Requests: 7, Want: "4 leg-lost likely"},
	}
	for _, c := range cases {
		log, err := os.ReadFile("testdata/" + c.Name + ".log")
		if err != nil {
			t.Fatal(err)
		}
		_, findings := dialecttest.Read(t, string(log), Dialect)
		if got := verdicttest.Summary(findings); got != c.Want || len(findings) != c.Requests {
			t.Errorf("%s: got %q among %d requests, want %q among %d", c.Name, got, len(findings), c.Want, c.Requests)
		}
	}
}

// stderr returns the lines of one process.
func stderr(messages ...string) []string {
	return []string{"[7] " + strings.Join(messages, "\n[7] ")}
}

var handshake = stderr(
	"Connected to remote server using StreamableHTTPClientTransport", "[Local→Remote] initialize",
	"{\n  \"jsonrpc\": \"2.0\",\n  \"id\": 0,\n  \"method\": \"initialize\"\n}",
)

// session returns the lines of a bridge whose host has had the answer to id 0, and then these.
func session(messages ...string) []string {
	return dialecttest.Lines(handshake, stderr("[Remote→Local] 0"), stderr(messages...))
}

const (
	toolCall = "[Local→Remote] tools/call"
	toolList = "[Local→Remote] tools/list"
	cancel   = "[Local→Remote] notifications/cancelled"
	failure  = "Error from remote server: "
	refused  = failure + "Error: Error POSTing to endpoint (HTTP 500): oops"
	gone     = failure + "Error: Error POSTing to endpoint (HTTP 404): Session not found"
	unsent   = failure + "TypeError: fetch failed"
	broke    = failure + "Error: SSE stream disconnected: TypeError: terminated"
)

func answer(id string) string { return "[Remote→Local] " + id }

func TestARefusalBesideACancelledCallIsKept(t *testing.T) {
	const timedOut = failure + "Error: Error POSTing to endpoint (HTTP 504): Gateway Timeout"
	log := session(toolCall, cancel, toolList, timedOut, timedOut, toolCall, answer("3"))
	_, findings := dialecttest.Read(t, strings.Join(log, "\n")+"\n", Dialect)
	if got := verdicttest.Summary(findings); !strings.Contains(got, "proxy-timeout likely") {
		t.Errorf("got %q", got)
	}
}

func TestStderr(t *testing.T) {
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{
			Name: "a host that skips ids",
			Log:  session(toolCall, answer("5"), toolCall, answer("9"), toolCall, answer("10")), Requests: 4,
		},
		{Name: "ids that are no numbers", Log: session(toolCall, answer("a1"), toolCall, answer("b2")), Requests: 3},
		{Name: "a log that starts late", Log: stderr(answer("40"), toolCall, answer("41")), Requests: 1},
		{
			Name: "only the detailed lines", Want: "3 undetermined undetermined",
			Log: []string{
				`[7] Local → Remote message {"method":"tools/call","id":3}`,
				`[7] Local → Remote message {"method":"notifications/cancelled","params":"{\"requestId\":3,\"reason\":\"timed out\"}"}`,
			},
		},
		{Name: "garbled arrows", Log: session("[LocalΓåÆRemote] tools/call", "[RemoteΓåÆLocal] 1"), Requests: 2},
		{Name: "a failure logged twice", Log: session(toolCall, refused, refused), Want: "http-error proven",
			Requests: 2},
		{
			Name: "a failure among two calls",
			Log:  session(toolCall, toolList, refused, refused, answer("1")),
			Want: "http-error likely",
		},
		{
			Name: "a session that is gone for good",
			Log:  session(toolCall, gone, "Remote session expired, re-initializing", gone, gone),
			Want: "session-expired proven", Requests: 2,
		},
		{
			Name: "a JSON body that breaks off", Want: "connection-failed likely",
			Log: session(toolCall, failure+"TypeError: terminated", failure+"TypeError: terminated"),
		},
		{Name: "a refusal with no line for its request", Log: stderr(gone), Want: "session-expired likely"},
		{
			Name: "the same on HTTP+SSE, where no session is renewed",
			Log:  stderr("Connected to remote server using SSEClientTransport", gone),
			Want: "session-expired proven",
		},
		{
			Name: "a refused resumption",
			Log:  session(toolCall, failure+"Error: "+resumeRefused, cancel),
			Want: "resume-failed likely",
		},
		{
			Name: "a GET that cannot connect",
			Log:  session(toolCall, unsent, failure+"Error: Failed to reconnect SSE stream: fetch failed"),
			Want: "still-open likely",
		},
		{
			Name: "the bridge's own ping",
			Log:  session(toolCall, unsent, "Keep-alive ping failed: fetch failed"),
			Want: "still-open likely",
		},
		{Name: "a stream error with no call left", Log: session(toolCall, broke, answer("1")), Requests: 2},
		{
			Name: "another process's error",
			Log:  dialecttest.Lines(session(toolCall), "[8] "+broke, "@60000 [7] "+cancel),
			Want: "undetermined undetermined",
		},
		{
			Name: "a server that cannot be reached",
			Log: stderr("[7] Connecting to remote server: https://example.com/mcp?key=SECRET",
				"Connection error: TypeError: fetch failed"),
			Want: "connection-failed proven",
		},
	})
}

func TestRelease018(t *testing.T) {
	ended := func(id string) string {
		return "The remote server's response stream for 'tools/call' (" + id + ") ended without an answer"
	}
	modern := func(messages ...string) []string {
		speaks := "Remote server speaks MCP 2026-07-28; answering the local client's handshake here and bridging every request"
		return dialecttest.Lines(handshake, stderr(speaks), stderr(messages...))
	}
	const unauthorized = failure + "UnauthorizedError: Unauthorized"
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{
			Name: "a stream that ended",
			Log:  session(toolCall, toolCall, ended("1"), answer("2")),
			Want: "leg-lost likely", Requests: 3,
		},
		{Name: "the same, alone", Log: stderr(ended("4")), Want: "4 leg-lost likely"},
		{Name: "a modern server", Log: modern("[Local→Remote] ping", toolCall, answer("2")), Requests: 2},
		{
			Name: "a call that asked for input",
			Log:  modern(toolCall, answer("1 (asking for more input)")),
			Want: "undetermined undetermined", Fits: []string{"answered"},
		},
		{
			Name: "the bridge's timer for initialize",
			Log:  dialecttest.Lines(handshake, stderr("Remote server did not answer 'initialize' within 30s")),
			Want: "undetermined undetermined", Fits: []string{"server-silent"},
		},
		{
			Name: "no version in common",
			Log:  dialecttest.Lines(handshake, stderr("Cannot bridge to this server: the server offers 2027-01-01")),
			Want: "init-failed proven",
		},
		{
			Name: "a sign-in between two tries",
			Log: session(toolCall, unauthorized, "Remote server requires authorization, completing sign-in",
				answer("1")),
		},
		{
			Name: "a shared stream that is replaced",
			Log: stderr("Connected to remote server using SSEClientTransport", toolCall,
				"Remote SSE stream reconnected"),
			Want: "channel-lost likely",
		},
	})
}

func TestAnUnknownLineLowersConfidence(t *testing.T) {
	const novel = failure + "Error: something that no release says yet"
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{
			Name: "a failed send",
			Log:  session(toolCall, novel, novel),
			Want: "undetermined undetermined", Fits: []string{"http-error"},
		},
		{Name: "an answer still counts", Log: session(toolCall, "Something new happened", answer("1")), Requests: 2},
	})
	plain, _ := dialecttest.Read(t, strings.Join(session(toolCall), "\n"), Dialect)
	doubted, _ := dialecttest.Read(t, strings.Join(session(toolCall, "Something new happened"), "\n"), Dialect)
	for key, lane := range plain.Lanes {
		if hides := doubted.Lanes[key].Hides; hides == lane.Hides || hides&lane.Hides != lane.Hides {
			t.Errorf("the lane hides %v after an unknown line, and %v without it", hides, lane.Hides)
		}
	}
}

func debugFormat(at time.Time, text string) string {
	return "[" + at.Format(dialecttest.ISO) + "][7] " + text
}

func TestAProxysTimerFiresForTheLongestWaiter(t *testing.T) {
	const timeout = "@60000 " + failure + "Error: Error POSTing to endpoint (HTTP 504): Gateway Timeout"
	dialecttest.Run(t, Dialect, debugFormat, []dialecttest.Case{{
		Name: "504",
		Log: []string{
			"@0 " + toolCall, `@0 Local → Remote message {"method":"tools/call","id":1}`,
			"@55000 " + toolCall, `@55000 Local → Remote message {"method":"tools/call","id":2}`,
			timeout, timeout,
		},
		Want: "1 proxy-timeout likely, 2 still-open likely",
	}})
}

func TestDebugWithCutParams(t *testing.T) {
	log := dialecttest.Case{Log: []string{
		"@0 " + toolCall,
		`@0 Local → Remote message {"method":"tools/call","id":"a","params":"{\"name\":\"lookup\",\"arguments\":{\"text\":\"cut sho"}`,
		"@9 " + answer("a"),
		`@9 Remote → Local message {"id":"a","error":{"code":-32602,"message":"Unknown tool"}}`,
	}}
	_, calls := dialecttest.Read(t, log.Render(debugFormat), Dialect)
	if len(calls) != 1 || calls[0].String() != "answered proven" || calls[0].Name != "lookup" ||
		calls[0].Answer.Code != -32602 {
		t.Errorf("got %v", calls)
	}
}

func TestOtherProgramsLinesAreLeftAlone(t *testing.T) {
	log := "[4711] Puma starting in cluster mode...\n[4711] Connection error: refused\n    at main (app.js:1:1)\n" +
		"[2026-01-02T03:04:05.678Z][12] listening\n"
	if source, _ := dialecttest.Read(t, log, Dialect); source.Understood != 0 {
		t.Errorf("%d lines were taken", source.Understood)
	}
}

func TestAResultTakesBackAFailure(t *testing.T) {
	call := func(ms, id string) []string {
		return []string{ms + toolCall, ms + `Local → Remote message {"method":"tools/call","id":` + id + `}`}
	}
	const timeout = failure + "Error: Error POSTing to endpoint (HTTP 504): Gateway Timeout"
	afterTimeout := dialecttest.Lines(call("@0 ", "2"), "@6000 "+cancel,
		`@6000 Local → Remote message {"method":"notifications/cancelled","params":"{\"requestId\":2,\"reason\":\"timed out\"}"}`,
		call("@6005 ", "3"))
	result := []string{"@9000 " + answer("3"), `@9000 Remote → Local message {"id":3,"result":"result-present"}`}
	dialecttest.Run(t, Dialect, debugFormat, []dialecttest.Case{
		{
			Name: "the 504 of a cancelled call",
			Log:  dialecttest.Lines(afterTimeout, "@8000 "+timeout, "@8000 "+timeout, result),
			Want: "2 server-silent likely", Requests: 2,
		},
		{
			Name: "the 500 of its cancellation",
			Log:  dialecttest.Lines(afterTimeout, "@6010 "+refused, "@6010 "+refused, result),
			Want: "2 undetermined undetermined", Requests: 2,
		},
		{
			Name: "no result",
			Log:  dialecttest.Lines(afterTimeout, "@8000 "+timeout, "@8000 "+timeout),
			Want: "2 undetermined undetermined, 3 proxy-timeout likely",
		},
		{
			Name: "the 500 of a notification", Requests: 1,
			Log: dialecttest.Lines("@0 Connected to remote server using StreamableHTTPClientTransport",
				"@0 [Local→Remote] notifications/roots/list_changed", call("@1 ", "3"), "@9 "+refused, "@9 "+refused, result),
		},
	})
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{{
		Name: "on stderr", Log: dialecttest.Lines(session(toolCall), "@60000 [7] "+cancel, stderr(toolCall, refused, refused, answer("2"))),
		Want: "undetermined undetermined", Requests: 3,
	}})
}

func TestAFailureOfACallFromBeforeTheLog(t *testing.T) {
	const (
		timeout      = failure + "Error: Error POSTing to endpoint (HTTP 504): Gateway Timeout"
		novel        = failure + "Error: something that no release says yet"
		unauthorized = failure + "UnauthorizedError: Unauthorized"
		signingIn    = "Remote server requires authorization, completing sign-in"
		emptyBody    = failure + "SyntaxError: Unexpected end of JSON input\n    at JSON.parse (<anonymous>)"
		badEvent     = emptyBody + "\n    at processStream (file:///app/chunk.js:37277:40)"
		malformed    = "malformed-response likely"
	)
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{Name: "a body that is no JSON", Log: stderr(emptyBody, emptyBody, toolCall, answer("2")), Want: malformed, Requests: 2},
		{Name: "the same during a healthy call", Log: stderr(toolCall, emptyBody, emptyBody, answer("2")), Want: malformed, Requests: 2},
		{Name: "the same for the call in the log", Log: stderr(toolCall, emptyBody, emptyBody), Want: malformed, Requests: 1},
		{Name: "two events that are no JSON", Log: stderr(badEvent, badEvent, toolCall, answer("2")), Requests: 1},
		{Name: "during a healthy call", Log: stderr(toolCall, timeout, timeout, answer("2")), Want: "proxy-timeout proven", Requests: 2},
		{Name: "after one", Log: stderr(toolCall, answer("2"), timeout, timeout), Want: "proxy-timeout proven", Requests: 2},
		{Name: "before another's answer", Log: stderr(timeout, timeout, answer("2")), Want: "proxy-timeout proven", Requests: 1},
		{Name: "in unknown words", Log: stderr(novel, novel, toolCall, answer("2")), Want: "undetermined undetermined", Requests: 2},
		{Name: "a sign-in of the call in the log", Log: stderr(toolCall, unauthorized, signingIn, answer("2")), Requests: 1},
		{Name: "a sign-in of an earlier call", Log: stderr(toolCall, answer("2"), unauthorized, signingIn, answer("1")), Requests: 1},
	})
	call := []string{"@0 " + toolCall, `@0 Local → Remote message {"method":"tools/call","id":2}`}
	failed := []string{"@500 " + timeout, "@500 " + timeout}
	result := []string{"@700 " + answer("2"), `@700 Remote → Local message {"id":2,"result":"result-present"}`}
	dialecttest.Run(t, Dialect, debugFormat, []dialecttest.Case{
		{Name: "with --debug", Log: dialecttest.Lines(call, failed, result), Want: "proxy-timeout likely", Requests: 2},
		{Name: "or of the call that still waits", Log: dialecttest.Lines(call, failed), Want: "2 proxy-timeout likely"},
	})
}

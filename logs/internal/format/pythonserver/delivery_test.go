package pythonserver

import (
	"os"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

const (
	disconnect   = "Got event: http.disconnect. Stop streaming."
	writerClosed = "Closing SSE writer"
	noStream     = "Request stream 2 not found "
	arriving     = "Session already exists, handling request directly"
	sessionEnds  = "@20000 Terminating session: s1"
	// A server cannot tell whether a proxy or the client has closed a stream.
	streamLost = "2 " + unknown
)

func chunk(event string) string {
	return `@9500 chunk: b'id: ` + event + `\r\nevent: message\r\ndata: {"jsonrpc":"2.0","id":2,"result":"SECRET"}\r\n\r\n'`
}

func TestDroppedAnswers(t *testing.T) {
	session := []string{started, "@2 " + created, post("200"), "@3 " + writerClosed}
	call := []string{post("200"), "@11 " + toolCall, "@12 " + dispatch}
	cut := []string{"@3410 " + disconnect, "@3411 " + writerClosed}
	cutCall := dialecttest.Lines(session, call, cut)
	stored := []string{"@9000 Response sent", "@9001 Stored e4 from 2", "@9002 " + noStream}
	delivered := []string{"@9000 Response sent", "@9001 " + writerClosed, "@9002 " + disconnect}
	const priming = `@9500 chunk: b'id: e9\r\ndata: \r\n\r\n'`
	eitherSide := []string{"leg-lost", "client-closed"}
	get := uvicorn("GET", "/mcp", "200")
	const cancelled2x = "no handler for notification notifications/cancelled"
	dialecttest.Run(t, Dialect, format, []dialecttest.Case{
		{
			Name: "the stream is gone", Log: dialecttest.Lines(cutCall, "@9000 Response sent", "@9001 "+noStream, get),
			Want: streamLost, Fits: eitherSide, Requests: 1,
		},
		{
			Name: "the answer is routed before it is logged", Want: streamLost, Fits: eitherSide, Requests: 1,
			Log: dialecttest.Lines(cutCall, "@8998 "+noStream, "@8999 "+noStream, "@9000 Response sent"),
		},
		{
			Name: "a cancellation long after the cut", Want: "2 leg-lost likely", Requests: 1,
			Log: dialecttest.Lines(cutCall, "@7300 "+cancelled, "@7301 "+noStream),
		},
		{
			Name: "one with the cut", Log: dialecttest.Lines(cutCall, "@3415 "+cancelled, "@3416 "+noStream),
			Want: "2 cancelled likely",
		},
		{Name: "a notification after the answer", Log: dialecttest.Lines(session, call, delivered, "@9003 "+noStream), Requests: 1},
		{
			Name: "a notification just before another call's answer", Requests: 1,
			Log: dialecttest.Lines(session, call, "@20 "+writerClosed, "@8999 "+noStream, delivered),
		},
		{
			Name: "the lines of healthy calls interleave", Requests: 1,
			Log: dialecttest.Lines(session, call, "@8000 Created new transport with session ID: s2", "@8001 "+disconnect,
				"@8002 "+writerClosed, "@9000 Response sent", "@9001 "+noStream, "@9002 "+disconnect, "@9003 "+writerClosed),
		},
		{
			Name: "a stalled server writes the answer late", Requests: 1,
			Log: dialecttest.Lines(cutCall, "@7000 Response sent", "@7001 "+noStream, "@9499 "+writerClosed, chunk("e9")),
		},
		{
			Name: "no standalone stream", Requests: 1,
			Log: dialecttest.Lines(cutCall, "@9000 Response sent", "@9001 Request stream _GET_stream not found "),
		},
		{Name: "replayed", Log: dialecttest.Lines(cutCall, stored, get, chunk("e4"), sessionEnds), Requests: 1},
		{Name: "never resumed", Log: dialecttest.Lines(cutCall, stored, sessionEnds), Want: streamLost, Fits: eitherSide},
		{
			Name: "another event is written", Log: dialecttest.Lines(cutCall, stored, get, priming, sessionEnds),
			Want: streamLost, Fits: eitherSide,
		},
		{
			Name: "a GET whose events are not logged", Log: dialecttest.Lines(cutCall, stored, get, sessionEnds),
			Want: "2 " + unknown, Fits: []string{"answered"},
		},
		{
			Name: "the log ends between two polls", Log: dialecttest.Lines(cutCall, stored),
			Want: "2 " + unknown, Fits: []string{"answered"},
		},
		{
			Name: "the replay fails", Log: dialecttest.Lines(cutCall, stored, get, "@9500 Error in replay sender"),
			Want: streamLost, Fits: eitherSide,
		},
		{
			Name: "a notification after a resumed answer", Requests: 1,
			Log: dialecttest.Lines(cutCall, get, "@4000 Response sent", "@9000 "+noStream, sessionEnds),
		},
		{
			Name: "2.x", Log: dialecttest.Lines(session, cut, "@8000 "+noStream, "@9000 "+noStream),
			Want: streamLost, Fits: eitherSide, Requests: 1,
		},
		{Name: "2.x, replayed", Log: dialecttest.Lines(session, cut, stored[1:], get, chunk("e4"), sessionEnds)},
		{Name: "2.x, cancelled", Log: dialecttest.Lines(session, cut, "@3412 "+cancelled2x, "@3413 "+noStream)},
		{
			Name: "2.x, the transport has closed", Want: "2 " + unknown, Requests: 1,
			Log: dialecttest.Lines(session, "@9 Session terminated with request 2 in flight; no response to send",
				"@9 dropped error for 2: write stream closed"),
		},
		{
			Name: "2.x, a result", Log: dialecttest.Lines(session, "@9 dropped result for 2: write stream closed"),
			Want: "2 " + unknown,
		},
	})
}

func TestJSONResponses(t *testing.T) {
	session := []string{started, "@2 " + created, "@3 " + post("200"), "@4 " + post("202")}
	call := []string{"@10 " + arriving, "@11 " + toolCall, "@12 " + dispatch}
	const sent = "@9000 Response sent"
	deleted := []string{sessionEnds, "@20001 " + uvicorn("DELETE", "/mcp", "200")}
	dialecttest.Run(t, Dialect, format, []dialecttest.Case{
		{Name: "written", Log: dialecttest.Lines(session, call, sent, post("200"), deleted), Requests: 1},
		{Name: "stdout comes first", Log: dialecttest.Lines(session, call, post("200"), sent, deleted), Requests: 1},
		{Name: "not written", Log: dialecttest.Lines(session, call, sent, deleted), Want: "client-closed likely", Requests: 1},
		{Name: "the log ends", Log: dialecttest.Lines(session, call, sent), Requests: 1},
		{Name: "no access log", Log: dialecttest.Lines(session[:2], call, sent, sessionEnds), Requests: 1},
		{
			Name: "a client in the process", Requests: 2,
			Log: dialecttest.Lines(session, call, "@20 "+toolCall, "@21 "+dispatch, "@30 Response sent", sent, post("200"), deleted),
		},
	})
}

func TestErrorsOfTheTransport(t *testing.T) {
	const failed = "@9 Error handling POST request"
	const refused = "http-error likely"
	call := []string{started, "@3 " + toolCall}
	dialecttest.Run(t, Dialect, format, []dialecttest.Case{
		{
			Name: "the router fails after an answer", Requests: 1,
			Log: dialecttest.Lines(call, "@8 Response sent", "@9 Terminating session: None", "@9 Error in message router"),
		},
		{
			Name: "a replay fails", Log: dialecttest.Lines(call, "@9 Error in replay sender"),
			Want: "leg-lost likely", Requests: 1,
		},
		{Name: "a POST fails", Log: []string{started, failed}, Want: refused},
		{
			Name: "and counts once", Log: []string{started, failed, post("500"), "@9 Received exception from stream: down"},
			Want: refused,
		},
		{Name: "no JSON response", Log: []string{"@9 No response message received before stream closed"}, Want: refused},
		{
			Name: "no session id", Log: []string{"@9 Received request without session_id", uvicorn("POST", "/messages/", "400")},
			Want: refused,
		},
		{Name: "a bad one", Log: []string{started, "@9 Received invalid session ID: SECRET"}, Want: refused},
	})
}

// An undetermined request is a finding only if it cannot have been answered.
func TestADroppedAnswerRulesOutAnswered(t *testing.T) {
	for name, mayBeAnswered := range map[string]bool{"debug-dropped": false, "debug-dropped-2x": false, "debug-replayed": true} {
		log, err := os.ReadFile("testdata/" + name + ".log")
		if err != nil {
			t.Fatal(err)
		}
		_, findings := dialecttest.Read(t, string(log), Dialect)
		if len(findings) != 1 {
			t.Fatalf("%s: got %d requests, want 1", name, len(findings))
		}
		if got := findings[0]; got.Fits("answered") != mayBeAnswered {
			t.Errorf("%s: got %s with the candidates %v", name, got, got.Candidates)
		}
	}
}

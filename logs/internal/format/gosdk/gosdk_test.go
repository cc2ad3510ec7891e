package gosdk

import (
	"os"
	"strings"
	"testing"

	"mcpaudit/capture"
	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/rules"
)

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func FuzzDialect(f *testing.F) { dialecttest.Fuzz(f, Dialect) }

func TestRecordedLogs(t *testing.T) {
	cases := []dialecttest.Case{
		{Name: "healthy-concurrent", Requests: 8},
		{Name: "legacy-sse-healthy", Requests: 6},
		{Name: "json-silent", Requests: 6, Want: "5 server-silent likely", Fits: []string{"server-slow"}},
		{Name: "resume-refused", Requests: 5, Want: "5 resume-failed likely"},
		{Name: "teardown-delete", Requests: 6, Want: "5 session-teardown likely, session-expired proven"},
	}
	for i := range cases {
		log, err := os.ReadFile("testdata/" + cases[i].Name + ".log")
		if err != nil {
			t.Fatal(err)
		}
		cases[i].Log = []string{string(log)}
	}
	dialecttest.Run(t, Dialect, dialecttest.Plain, cases)
}

func TestWriteErrors(t *testing.T) {
	const sending = `sending "tools/call": `
	const post = sending + `rejected by transport: Post "http://example.com/mcp": `
	var cases []dialecttest.Case
	for text, want := range map[string]string{
		sending + "Forbidden":   "auth-rejected proven",
		sending + "Bad Request": "http-error likely",
		sending + "Parse error: bad input: rejected by transport: Bad Request":              "parse-error proven",
		sending + "Session not found: rejected by transport: Not Found":                     "session-expired proven",
		sending + "Unknown tool: rejected by transport: Conflict":                           "http-error likely",
		"rejected by transport: " + sending + "Gateway Timeout":                             "proxy-timeout proven",
		sending + `unsupported content type "text/html"`:                                    "content-type proven",
		post + "dial tcp 127.0.0.1:80: connect: connection refused":                         "connection-failed proven",
		post + "context canceled":                                                           "undetermined undetermined",
		post + "context deadline exceeded (Client.Timeout exceeded while awaiting headers)": "client-closed likely",
	} {
		cases = append(cases, dialecttest.Case{Name: text, Log: []string{"write error: " + text}, Want: want})
	}
	cases = append(cases, dialecttest.Case{
		Name: "a missing type may be no 202", Log: []string{"write error: " + sending + `unsupported content type ""`},
		Want: "accepted-unanswered likely", Fits: []string{"content-type"},
	})
	dialecttest.Run(t, Dialect, dialecttest.Plain, cases)
}

const (
	first  = `: {"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"arguments":"SECRET"}}`
	second = `: {"jsonrpc":"2.0","id":2,"method":"tools/call"}`
	answer = `: {"jsonrpc":"2.0","id":1,"result":{}}`
)

func ownError(message string) string {
	return `read: {"jsonrpc":"2.0","id":1,"error":{"code":0,"message":` + dialecttest.Quote(message) + `}}`
}

func TestMessages(t *testing.T) {
	const undecodable = `sending "tools/call": failed to decode event: invalid request`
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{
			Name: "an event that stops short may have been cut",
			Log:  []string{"write" + first, ownError(`sending "tools/call": failed to decode event: unexpected EOF`)},
			Want: "1 malformed-response likely", Fits: []string{"leg-lost"},
		},
		{
			Name: "an answer ahead of its request",
			Log:  []string{"read" + answer, "write" + first, "read error: EOF"}, Requests: 1,
		},
		{
			Name: "three sessions in step, which close one by one",
			Log: []string{
				"write" + first, "write" + strings.Replace(first, "SECRET", "b", 1), "write" + strings.Replace(first, "SECRET", "c", 1),
				"read" + answer, "read error: EOF", "read" + answer, "read error: EOF", "read" + answer, "read error: EOF",
			},
			Requests: 3,
		},
		{Name: "a server's log", Log: []string{"read" + first, "write" + answer, "read error: EOF"}, Requests: 1},
		{
			Name: "an error of the client's own",
			Log:  []string{"write" + first, ownError(undecodable)},
			Want: "1 malformed-response proven",
		},
		{
			Name: "a Go server's error with no code",
			Log:  []string{"write" + first, ownError("context deadline exceeded")}, Requests: 1,
		},
		{
			Name: "an invalid event among two calls",
			Log:  []string{"write" + first, "write" + second, "read error: " + undecodable},
			Want: "1 malformed-response likely, 2 malformed-response likely",
		},
		{
			Name: "a cancelled context may be a timer's doing",
			Log: []string{
				"write" + first,
				`write: {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"reason":"context canceled","requestId":1}}`,
			},
			Want: "1 cancelled likely",
		},
		{
			Name: "a deadline while closing",
			Log:  []string{"write" + first, "lookup failed: context deadline exceeded", "read error: EOF"},
			Want: "1 server-silent likely",
		},
		{
			Name: "a legacy POST that is refused",
			Log:  []string{"write" + first, "read" + answer, "write error: failed to write: 401 Unauthorized"},
			Want: "auth-rejected proven", Requests: 2,
		},
	})
}

func TestAServersLogHasTheServersVantage(t *testing.T) {
	source, events := dialecttest.Events(t, "read"+first+"\nwrite"+answer+"\n", Dialect)
	if vantage := source.Lanes[events[0].Lane].Vantage; vantage != capture.AtServer {
		t.Errorf("the vantage is %v", vantage)
	}
}

func TestAFailedResumptionShowsNoHeaders(t *testing.T) {
	_, events := dialecttest.Events(t, "write"+first+"\n"+`read error: sending "tools/call": Bad Request`+"\n", Dialect)
	for _, e := range events {
		if e.Kind == capture.KindHeaders {
			t.Errorf("no line shows %+v", e)
		}
	}
}

func TestOtherProgramsLinesAreLeftAlone(t *testing.T) {
	source, _ := dialecttest.Read(t, "read error: EOF\nwrite: 512 bytes\nwrite error: broken pipe\n", Dialect)
	if source.Understood != 0 {
		t.Errorf("%d lines were taken", source.Understood)
	}
}

func TestARequestThatIsLoggedAfterTheBreak(t *testing.T) {
	const cut = `read error: sending "tools/call": failed to decode response: unmarshaling jsonrpc message: unexpected EOF`
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{
			Name: "a sibling", Log: []string{"write" + first, cut, "write" + second},
			Want: "1 malformed-response likely, 2 malformed-response likely",
		},
		{
			Name: "an error with a null id", Log: []string{"write" + first, "read" + answer, "read error: invalid request", "write" + second},
			Want: "2 malformed-response likely",
		},
		{
			Name: "another connection's call", Log: []string{"write" + second, cut, "write" + first, "read" + answer},
			Want: "2 malformed-response proven",
		},
		{
			Name: "either connection's call", Log: []string{"write" + first, "read" + answer, "read error: EOF", "write" + second},
			Want: "2 still-open likely",
		},
	})
}

func TestResultsThatTheClientCannotDecode(t *testing.T) {
	const undecodable = "1 malformed-response likely"
	var cases []dialecttest.Case
	for result, want := range map[string]string{
		`"SECRET"`:                                                      undecodable,
		`{"content":"SECRET"}`:                                          undecodable,
		`{"content":[{"type":"json"}]}`:                                 undecodable,
		`{"content":[{"type":"text","text":{}}]}`:                       undecodable,
		`{"content":[{"type":"image","data":"data:,SECRET"}]}`:          undecodable,
		`{"content":[{"type":"resource","resource":"SECRET"}]}`:         undecodable,
		`{"content":[{"type":"resource","resource":{"uri":"SECRET"}}]}`: "",
		`{"content":[{"type":"image","data":"iVBOR..."}]}`:              "",
		`{"content":[],"isError":"true"}`:                               undecodable,
		`{"content":[{"type":"text","text":"SECRET"}]}`:                 "",
		`{"content":null,"structuredContent":[1]}`:                      "",
		`null`:              "",
		`"[REDACTED]"`:      "",
		`{"content":"..."}`: "",
	} {
		read := `read: {"jsonrpc":"2.0","id":1,"result":` + result + `}`
		cases = append(cases,
			dialecttest.Case{Name: result, Log: []string{"write" + first, read}, Want: want, Requests: 1},
			dialecttest.Case{Name: result + " ahead of its request", Log: []string{read, "write" + first}, Want: want, Requests: 1})
	}
	dialecttest.Run(t, Dialect, dialecttest.Plain, cases)
}

func TestADeclinedProbe(t *testing.T) {
	const declined = `write error: sending "server/discover": Bad Request: rejected by transport`
	for _, c := range []struct {
		name, want string
		log        []string
	}{
		{"filtered for errors", "", []string{declined, "read error: EOF"}},
		{"filtered for calls", "1 undetermined undetermined", []string{declined, "write" + first, "read error: EOF"}},
		{
			"filtered, with a deadline", "1 server-silent likely, 2 undetermined undetermined",
			[]string{declined, "write" + first, "lookup failed: context deadline exceeded", "write" + second, "read error: EOF"},
		},
		{"initialize fails", "auth-rejected proven", []string{declined, `write error: sending "initialize": Unauthorized`}},
	} {
		_, findings := dialecttest.Read(t, strings.Join(c.log, "\n")+"\n", Dialect)
		if got := verdicttest.Summary(findings); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestConnectFailsWithItsNotification(t *testing.T) {
	const post = `write error: sending "notifications/initialized": rejected by transport: `
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{Name: "a deadline", Log: []string{post + `Post "http://example.com/mcp": context deadline exceeded`}, Want: "server-silent likely"},
		{Name: "unknown words", Log: []string{post + "no token"}, Want: "undetermined undetermined"},
	})
}

func TestADeadlineWithinAJSONBody(t *testing.T) {
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{{
		Name: "no broken connection", Want: "1 server-silent likely",
		Log: []string{"write" + first, `read error: sending "tools/call": failed to read body: context deadline exceeded`},
	}})
}

func TestAFallbackToTheOlderTransport(t *testing.T) {
	refused := func(status string) []string {
		return []string{
			`write error: sending "server/discover": ` + status + `: rejected by transport`,
			`write error: sending "initialize": ` + status,
			`read error: sending "initialize": ` + status,
		}
	}
	probe := []string{
		`read: {"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"Method not found"}}`,
		`write: {"jsonrpc":"2.0","id":1,"method":"server/discover"}`,
	}
	const (
		declined   = `write error: sending "server/discover": Bad Request: rejected by transport`
		initialize = `write: {"jsonrpc":"2.0","id":2,"method":"initialize"}`
		old        = `read: {"jsonrpc":"2.0","id":2,"result":{"protocolVersion":"2024-11-05"}}`
		recent     = `read: {"jsonrpc":"2.0","id":2,"result":{"protocolVersion":"2025-11-25"}}`
	)
	notFound := refused("Not Found")
	notAllowed := refused("Method Not Allowed")
	for _, c := range []struct {
		name, want string
		log        []string
	}{
		{"after a 405", "", dialecttest.Lines(notAllowed, probe, initialize, recent)},
		{"to an old server", "", dialecttest.Lines(notFound, probe, initialize, old)},
		{"with an early answer", "", dialecttest.Lines(notFound, probe, old, initialize)},
		{"of two clients", "", dialecttest.Lines(notFound, notFound, probe, probe, initialize, old, initialize, old)},
		{"or another server", "http-error likely", dialecttest.Lines(notFound, probe, initialize, recent)},
		{"another server of Streamable HTTP", "http-error likely", dialecttest.Lines(notAllowed, declined, initialize, recent)},
		{"none", "http-error likely", notAllowed},
	} {
		_, findings := dialecttest.Read(t, strings.Join(c.log, "\n")+"\n", Dialect)
		if got := verdicttest.Summary(findings); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

const brokenEvent = `read error: sending "tools/call": failed to decode event: unmarshaling jsonrpc message: unexpected EOF`

func TestNothingIsProvenOfTwoCallsUnderOneID(t *testing.T) {
	const (
		notice = `read: {"jsonrpc":"2.0","method":"notifications/message"}`
		cancel = `write: {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1,"reason":"context deadline exceeded"}}`
	)
	twin := "write" + strings.Replace(first, "SECRET", "b", 1)
	for name, between := range map[string][]string{
		"one breaks":                {twin, brokenEvent},
		"a notification follows":    {twin, brokenEvent, notice},
		"one is logged after that":  {brokenEvent, twin},
		"one has an invalid answer": {twin, "read error: invalid request"},
		"one is closed":             {twin, "read error: EOF"},
		"one is cancelled":          {twin, cancel},
	} {
		log := dialecttest.Lines("write"+first, between, "read"+answer, "read error: EOF")
		_, findings := dialecttest.Read(t, strings.Join(log, "\n")+"\n", Dialect)
		if verdicttest.Summary(findings) == "" {
			t.Errorf("%s: nothing is found", name)
		}
		for _, f := range findings {
			if f.Confidence == rules.Proven {
				t.Errorf("%s: got %v", name, f)
			}
		}
	}
}

func TestABreakOfACallFromBeforeTheLog(t *testing.T) {
	const want = "malformed-response likely"
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{Name: "before a healthy call", Log: []string{brokenEvent, "write" + first, "read" + answer}, Want: want, Requests: 2},
		{Name: "during one", Log: []string{"write" + first, brokenEvent, "read" + answer}, Want: want, Requests: 2},
		{Name: "after one", Log: []string{"write" + first, "read" + answer, brokenEvent}, Want: want, Requests: 2},
		{Name: "below its write error", Log: []string{`read error: sending "tools/call": Forbidden`}, Want: "auth-rejected likely"},
		{Name: "with no method", Log: []string{"write" + first, "read" + answer, "read error: invalid request"}, Want: want, Requests: 2},
	})
}

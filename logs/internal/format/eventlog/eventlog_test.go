package eventlog

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/rules"
)

func format(at time.Time, text string) string {
	return fmt.Sprintf(`{"time":%d,"mcp_event":%s}`, at.UnixMilli(), text)
}

const (
	allKinds = `@0 "logger","events":["request","headers","progress","response","leg_end","cancel","session_delete","settled"]`
	request  = `@1000 "request","id":1,"method":"ping"`
	streamed = `@1010 "headers","id":1,"status":200,"content_type":"Text/Event-Stream; charset=utf-8"`
	unread   = streamed + `,"unread":true`
	bodyRead = `@1011 "body_read","id":1`
	ended    = `@2000 "leg_end","id":1,"end":"EOF"`
	broke    = `@2000 "transport_error","error":"SSE stream disconnected: TypeError: terminated"`
	answered = `@2500 "response","id":1`
	failed   = `@3000 "settled","id":1,"outcome":"error"`
	timedOut = `@61000 "settled","id":1,"outcome":"timeout"`
	notified = `@3000 "notification","post":1,"method":"notifications/initialized","session":"s"`
	named    = `,"client":"a"`
	serverA  = `,"url":"http://tools.test/mcp?server=a"`
	serverB  = `,"url":"http://tools.test/mcp?server=b"`
)

func failedWith(text string) string { return failed + `,"error":` + dialecttest.Quote(text) }

func notificationStatus(fields string) string {
	return `@3010 "notification_status","post":1,` + fields
}

// inSession gives lines a session and a client.
func inSession(client string, lines ...string) []string {
	for i := range lines {
		lines[i] += `,"session":"s","client":"` + client + `"`
	}
	return lines
}

var cases = []dialecttest.Case{
	{Name: "the log begins with a call's error", Want: "1 undetermined undetermined", Fits: []string{"answered"}, Log: []string{failed}},
	{Name: "or with one that was no answer", Want: "1 undetermined undetermined", Fits: []string{"http-error"}, Log: []string{failed + `,"unanswered":true`}},
	{
		Name: "a result that the client rejects", Want: "1 malformed-response likely",
		Log: []string{`@1000 "request","id":1,"method":"tools/call"`, streamed, answered + `,"rejected":"loose"`},
	},
	{
		Name: "or that of a method whose schema only the logger knows", Want: "1 malformed-response likely",
		Log: []string{`@1000 "request","id":1,"method":"prompts/list"`, streamed, answered + `,"rejected":"unfit"`},
	},
	{Name: "the process exits", Want: "1 client-closed proven", Log: []string{allKinds, request, streamed, `@5000 "exit","id":1`}},
	{Name: "a timeout after an unchecked response", Want: "1 response-ignored likely", Log: []string{allKinds, request, streamed, answered, timedOut}},
	{
		Name: "or after a checked one", Want: "1 response-ignored proven",
		Log: inSession("a", allKinds, `@0 "logger","events":["dropped"]`, request, streamed, answered, timedOut),
	},
	{
		Name: "a DELETE without a response would have no line", Want: "1 leg-lost likely", Fits: []string{"session-teardown"},
		Log: inSession("a", allKinds, request, streamed, ended, timedOut),
	},
	{
		Name: "the DELETE came later", Want: "1 leg-lost proven",
		Log: inSession("a", allKinds, request, streamed, ended, timedOut, `@62000 "session_delete","status":200`),
	},
	{Name: "a trailing comma", Want: "1 leg-lost proven", Log: []string{allKinds, request, streamed, ended + ",", timedOut}},
	{
		Name: "a no-break space in a session's hash", Requests: 1,
		Log: []string{allKinds, request + `,"session":"sha256 9f86d081884c7d65"`, streamed, answered + ",\"session\":\"sha256\u00a09f86d081884c7d65\""},
	},
	{
		Name: "a type close to JSON's that the client refuses", Want: "1 content-type likely",
		Log: []string{
			allKinds, request, `@1010 "headers","id":1,"status":200,"content_type":"application/json-rpc","unread":true`,
			`@1100 "cancel","id":1,"reason":"AbortError: This operation was aborted"`,
		},
	},
	{
		Name: "another client deletes the session", Want: "1 session-teardown proven",
		Log: dialecttest.Lines(inSession("a", allKinds, request, streamed), inSession("b", `@1500 "session_delete","status":200`),
			inSession("a", ended, timedOut)),
	},
	{
		Name: "a DELETE that never has its response", Want: "1 session-teardown likely",
		Log: inSession("a", allKinds, request, streamed, `@1500 "session_delete"`, ended, timedOut),
	},
	{
		Name: "one whose status follows", Want: "1 session-teardown proven",
		Log: inSession("a", allKinds, request, streamed, `@1500 "session_delete"`, `@1500 "session_delete","status":200`, ended, timedOut),
	},
	{
		Name: "the timer of Node's fetch", Want: "1 client-closed likely",
		Log: []string{allKinds, request, streamed, `@301100 "leg_end","id":1,"end":"error","error":"Body Timeout Error"`},
	},
	{
		Name: "a failure without words on the dot of that timer", Want: "1 leg-lost likely", Fits: []string{"client-closed"},
		Log: []string{allKinds, request, streamed, `@301100 "leg_end","id":1,"end":"error"`, `@321000 "settled","id":1,"outcome":"timeout"`},
	},
	{Name: "only the caller's error has the status", Want: "1 http-error likely", Log: []string{request, failedWith("Error POSTing to endpoint (HTTP 502): Bad Gateway")}},
	{Name: "or the refusal", Want: "1 connection-failed likely", Log: []string{request, failedWith("connect ECONNREFUSED 127.0.0.1:3001")}},
	{Name: "or the stream's end", Want: "1 leg-lost likely", Log: []string{request, failedWith("request terminated without response")}},
	{
		Name: "the error repeats a status", Want: "1 proxy-timeout proven", Requests: 1,
		Log: []string{allKinds, request, `@2900 "headers","id":1,"status":504`, failedWith("Error POSTing to endpoint (HTTP 504): Gateway Timeout")},
	},
	{
		Name: "only clean ends have ids", Want: "1 leg-lost likely",
		Log: []string{`@0 "request","id":7`, `@1 "response","id":7`, `@2 "leg_end","id":7,"end":"eof"`, request, streamed, broke, timedOut},
	},
	{
		Name: "a break would have its id", Want: "1 server-silent likely",
		Log: []string{`@0 "logger","events":["leg_end"]`, request, streamed, broke, timedOut},
	},
	{
		Name: "an abort by a timer", Want: "1 server-silent likely",
		Log: []string{
			allKinds, request, streamed,
			`@3500 "settled","id":1,"outcome":"abort","error":"TimeoutError: The operation was aborted due to timeout"`,
		},
	},
	{
		Name: "a redirect that fetch refuses", Want: "1 http-error likely",
		Log: []string{allKinds, request, `@1010 "leg_end","id":1,"end":"error","error":"unexpected redirect"`},
	},
	{Name: "DELETEs are never logged", Want: "1 leg-lost likely", Log: []string{request, streamed, ended, timedOut}},
	{Name: "DELETEs would be logged", Want: "1 leg-lost proven", Log: []string{allKinds, request, streamed, ended, timedOut}},
	{
		Name: "a DELETE in the tick of the end", Want: "1 undetermined undetermined", Fits: []string{"session-teardown", "leg-lost"},
		Log: []string{request, streamed, ended, `@2000 "session_delete","status":200`},
	},
	{
		Name: "a DELETE in the tick of the whole call", Want: "1 undetermined undetermined", Fits: []string{"session-teardown", "leg-lost"},
		Log: []string{
			allKinds, `@1010 "request","id":1`, streamed, `@1010 "leg_end","id":1,"end":"eof"`,
			`@1010 "session_delete","status":200`, timedOut,
		},
	},
	{Name: "a retry after a challenge", Log: []string{request, `@1005 "headers","id":1,"status":401`, streamed, answered}},
	{
		Name: "an error without its id", Want: "1 parse-error proven",
		Log: []string{request, `@1010 "headers","id":1,"status":400`, `@1011 "response","id":null,"code":-32700`},
	},
	{Name: "a 400 and no more", Want: "1 http-error likely", Log: []string{request, `@1010 "headers","id":1,"status":400`}},
	{Name: "only the caller's view", Requests: 1, Log: []string{request, `@1500 "settled","id":1,"outcome":"result"`}},
	{Name: "an error that may be the answer", Want: "1 undetermined undetermined", Log: []string{request, streamed, ended, failed}},
	{
		Name: "an error where answers are logged", Want: "1 leg-lost likely",
		Log: []string{`@0 "logger","events":["response"]`, request, streamed, ended, failed},
	},
	{
		Name: "an answer under another event name", Want: "1 wrong-event-name proven",
		Log: []string{allKinds, request, streamed, `@1500 "dropped","id":1,"why":"event-name"`, ended, timedOut},
	},
	{Name: "the session on some lines", Requests: 1, Log: []string{request + `,"session":"s"`, answered}},
	{
		Name: "two clients with names", Want: "1 still-open likely",
		Log: []string{request + `,"client":"a"`, request + `,"client":"b"`, answered + `,"client":"b"`},
	},
	{
		Name: "two processes", Want: "1 leg-lost proven",
		Log: []string{
			allKinds, request + `,"pid":7`, request + `,"pid":8`, streamed + `,"pid":7`, ended + `,"pid":7`,
			answered + `,"pid":8`, timedOut + `,"pid":7`,
		},
	},
	{
		Name: "two healthy clients without names", Requests: 2,
		Log: []string{
			allKinds, request, `@1001 "request","id":1,"method":"ping"`, streamed,
			`@1011 "headers","id":1,"status":200,"content_type":"text/event-stream"`, `@1500 "response","id":1`, ended,
			answered, `@2501 "leg_end","id":1,"end":"eof"`,
		},
	},
	{
		Name: "a failed POST after the last answer", Want: "http-error proven", Requests: 2,
		Log: []string{allKinds, request, answered, `@3000 "transport_error","error":"Error POSTing to endpoint (HTTP 502): x"`},
	},
	{
		Name: "a timeout as the transport's error", Want: "server-silent likely", Requests: 2,
		Log: []string{allKinds, request, streamed, answered, `@3000 "transport_error","error":"MCP error -32001: Request timed out"`},
	},
	{
		Name: "a timeout that settles as an error", Want: "1 undetermined undetermined", Fits: []string{"server-silent"},
		Log: []string{request, `@61000 "settled","id":1,"outcome":"error","error":"MCP error -32001: Request timed out"`},
	},
	{
		Name: "a code within the error", Want: "1 parse-error proven",
		Log: []string{request, `@1100 "response","id":1,"error":{"code":-32700,"message":"Parse error"}`},
	},
	{
		Name: "an id that is used again after its leg broke", Want: "1 leg-lost proven", Requests: 2,
		Log: []string{
			allKinds, request, streamed, `@2000 "leg_end","id":1,"end":"error"`,
			`@500000 "request","id":1,"method":"ping"`, `@500100 "response","id":1`,
		},
	},
	{
		Name: "one server fails, and one under another query does not", Want: "1 http-error proven", Requests: 2,
		Log: []string{
			request + serverA, `@1010 "headers","id":1,"status":503`, `@1100 "request","id":1,"method":"ping"` + serverB, answered,
		},
	},
	{
		Name: "or under none", Want: "1 http-error proven", Requests: 2,
		Log: []string{
			request + serverA, `@1010 "headers","id":1,"status":503`,
			`@1100 "request","id":1,"method":"ping","url":"http://tools.test/mcp"`, answered,
		},
	},
	{
		Name: "the two at once", Want: "1 leg-lost proven", Requests: 2,
		Log: []string{
			allKinds, request + serverA, request + serverB, streamed + serverA, streamed + serverB,
			`@1500 "response","id":1` + serverA, `@1600 "session_delete","status":200` + serverA,
			ended + serverB, ended + serverA, timedOut + serverB,
		},
	},
	{Name: "a type in capitals that the client refuses", Want: "1 content-type likely", Log: []string{allKinds, request, unread}},
	{Name: "and then fails on", Want: "1 content-type likely", Log: []string{allKinds, request, unread, failed}},
	{
		Name: "and closes within the clock's tick", Want: "1 content-type likely",
		Log: []string{allKinds, request, unread, `@1010 "cancel","id":1,"reason":"AbortError: This operation was aborted"`},
	},
	{Name: "or reads", Requests: 1, Log: []string{allKinds, request, unread, bodyRead, answered}},
	{Name: "or reads to an early end", Want: "1 leg-lost proven", Log: []string{allKinds, request, unread, bodyRead, ended, timedOut}},
	{Name: "a notification that is accepted", Requests: 1, Log: []string{request, answered, notified, notificationStatus(`"status":202`)}},
	{Name: "or refused", Want: "session-expired proven", Log: []string{allKinds, notified, notificationStatus(`"status":404`)}},
	{Name: "or reset", Want: "connection-failed proven", Log: []string{allKinds, notified, notificationStatus(`"end":"error"`)}},
	{Name: "or failed somehow", Want: "http-error likely", Log: []string{notified, `@3010 "notification_status","post":1`}},
	{Name: "or left open", Want: "still-open likely", Log: []string{allKinds, notified, `@34000 "notification_status","post":1,"end":"open"`}},
	{Name: "or cut short by a close", Requests: 1, Log: []string{request, answered, notified, notificationStatus(`"end":"client-abort"`)}},
	{
		Name: "or closed after it hung", Want: "undetermined undetermined",
		Log: []string{allKinds, notified, notificationStatus(`"end":"open"`), `@8000 "notification_status","post":1,"end":"client-abort"`},
	},
	{
		Name: "or accepted late", Requests: 1,
		Log: []string{request, answered, notified, notificationStatus(`"end":"open"`), `@40000 "notification_status","post":1,"status":202`},
	},
	{
		Name: "or tried again", Requests: 1,
		Log: []string{
			request, answered, notified, notificationStatus(`"status":503`),
			`@3100 "notification","post":2,"method":"notifications/initialized","session":"s"`,
			`@3110 "notification_status","post":2,"status":202`,
		},
	},
	{
		Name: "a refused cancellation", Requests: 1,
		Log: []string{request, answered, `@3000 "notification","post":1,"method":"notifications/cancelled"`, notificationStatus(`"status":503`)},
	},
	{
		Name: "an answer as JSON on a resuming GET", Want: "1 resume-failed proven",
		Log: []string{
			allKinds + named, request + named, streamed + named, ended + named + `,"last_event_id":"e1"`,
			`@2400 "headers","id":1,"status":200,"content_type":"application/json"` + named, answered + named,
			`@2600 "leg_end","id":1,"end":"eof","last_event_id":"e1"` + named, timedOut + named,
		},
	},
	{
		Name: "two content types", Want: "1 content-type likely",
		Log: []string{allKinds, request, `@1010 "headers","id":1,"status":200,"content_type":"text/html, application/json"`},
	},
	{
		Name: "one session uses an id twice", Want: "1 id-collision proven, 1 id-collision proven",
		Log: []string{allKinds, request + `,"session":"s"`, `@1005 "request","id":1,"method":"ping","session":"s"`, streamed, answered, timedOut},
	},
}

func TestDialect(t *testing.T) { dialecttest.Check(t, Dialect) }

func TestCases(t *testing.T) { dialecttest.Run(t, Dialect, format, cases) }

func FuzzDialect(f *testing.F) {
	var seeds []string
	for _, c := range cases {
		seeds = append(seeds, c.Render(format))
	}
	dialecttest.Fuzz(f, Dialect, seeds...)
}

func TestNothingIsProvenWhereItIsUnclearWhoseALineIs(t *testing.T) {
	for name, log := range map[string][]string{
		"a restart without names": {allKinds, request, streamed, `@90000 "request","id":1`, `@90200 "response","id":1`},
		"one of two loses its leg": {
			allKinds, request, `@1001 "request","id":1`, streamed, `@1500 "leg_end","id":1,"end":"error"`, answered, timedOut,
		},
		"an unknown kind of event": {allKinds, request, streamed, `@1500 "response_v2","id":1`, ended},
	} {
		c := dialecttest.Case{Log: log}
		_, findings := dialecttest.Read(t, c.Render(format), Dialect)
		for _, f := range findings {
			if f.Cause != "answered" && f.Confidence == rules.Proven {
				t.Errorf("%s: got %v", name, f)
			}
		}
	}
}

// Clients without names overlap at random. One of them may lose its leg.
func TestLinesThatAreMatchedByOrderLoseNoFaultAndInventNone(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		isHealthy := seed%2 == 0
		log := map[int]string{}
		for client := range 2 + random.IntN(5) {
			lines := []string{request, streamed, answered, `@0 "settled","id":1,"outcome":"result"`, ended}
			if client == 0 && !isHealthy {
				lines = []string{request, streamed, `@0 "leg_end","id":1,"end":"error"`}
			}
			at := 1000 + 10*random.IntN(40) + client
			for _, line := range lines {
				at += 10 + 10*random.IntN(10)
				_, text, _ := strings.Cut(line, " ")
				log[at] = fmt.Sprintf("@%d %s", at, text)
			}
		}
		c := dialecttest.Case{Log: []string{allKinds}}
		for _, at := range slices.Sorted(maps.Keys(log)) {
			c.Log = append(c.Log, log[at])
		}
		_, findings := dialecttest.Read(t, c.Render(format), Dialect)
		hasFault := slices.ContainsFunc(findings, func(f verdicttest.Finding) bool {
			return f.Severity == rules.SeverityWarning || f.Severity == rules.SeverityError
		})
		if hasFault == isHealthy {
			t.Errorf("seed %d: got %v from\n%s", seed, findings, strings.Join(c.Log, "\n"))
		}
	}
}

func TestTheEventsOwnTimeAndServerCount(t *testing.T) {
	const log = `{"time":1800000000,"mcp_time":1800000000250,"mcp_event":"request","id":1,"server":"files"}` + "\n"
	source, events := dialecttest.Events(t, log, Dialect)
	if want := capture.At(time.UnixMilli(1800000000250)); events[0].Time != want {
		t.Errorf("got the time %v, want %v", events[0].Time, want)
	}
	if server := source.Lanes[events[0].Lane].Server; server != "files" {
		t.Errorf("got the server %q", server)
	}
}

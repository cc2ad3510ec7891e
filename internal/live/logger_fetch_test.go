package live

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"mcpaudit"
	"mcpaudit/internal/nodetest"
)

// exchange is the Exchange of examples/e2e/scripted-fetch.ts.
type exchange struct {
	AfterMs     int    `json:"afterMs"`
	Posts       string `json:"posts"`
	Resumes     string `json:"resumes"`
	Session     string `json:"session"`
	Status      int    `json:"status"`
	ContentType string `json:"contentType"`
	Body        string `json:"body"`
}

// logAndJudge plays the exchanges through the logger, and returns its checked log with the findings on it.
func logAndJudge(t *testing.T, scripts nodetest.Scripts, exchanges []exchange) (string, []finding) {
	t.Helper()
	text, err := json.Marshal(exchanges)
	if err != nil {
		t.Fatal(err)
	}
	log := string(scripts.Run(t, "scripted-fetch", string(text)))
	checkEventLog(t, log)
	return log, judge(t, mcpaudit.Reader("client.log", strings.NewReader(log)))
}

func TestLoggerWithAClientThatReadsEveryBody(t *testing.T) {
	t.Parallel()
	const asJSON, asStream = "application/json", "text/event-stream"
	ping := func(id string) string { return `{"jsonrpc":"2.0","id":` + id + `,"method":"ping"}` }
	result := func(id string) string { return `{"jsonrpc":"2.0","id":` + id + `,"result":{}}` }
	once := func(id, contentType, body string) []exchange {
		return []exchange{{Posts: ping(id), ContentType: contentType, Body: body}}
	}
	inSession := func(session, id string) []exchange {
		return []exchange{{Posts: ping(id), Session: session, ContentType: asJSON, Body: result(id)}}
	}
	resumed := func(contentType, body string) []exchange {
		return append(once("1", asStream, "id: e1\ndata: \n\n"), exchange{Resumes: "e1", ContentType: contentType, Body: body})
	}
	event := "data: " + result("1") + "\n\n"
	// A caller that gave up at once might still have been polling.
	timeout := exchange{
		AfterMs: 3000,
		Posts:   `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1,"reason":"timed out"}}`,
	}
	const address = `"CANARY@example.com:7"`
	tests := []struct {
		name       string
		exchanges  []exchange
		want, logs string
	}{
		{name: "JSON as the second type", exchanges: once("1", "text/html; charset=utf-8, "+asJSON, result("1")), want: "answered"},
		{name: "a stream's type twice", exchanges: once("1", asStream+", "+asStream, event), want: "answered"},
		{name: "JSON on a resuming GET", exchanges: append(resumed(asJSON, result("1")), timeout), want: "resume-failed"},
		{name: "events under another type on it", exchanges: resumed("text/plain", event), want: "answered"},
		{name: "a plain id", exchanges: once(`"req-7"`, asJSON, result(`"req-7"`)), want: "answered", logs: `"id":"req-7"`},
		{name: "the session in an id", exchanges: inSession("CANARY-4f6b", `"CANARY-4f6b:7"`), want: "answered", logs: `"id":"sha256 `},
		{name: "in another spelling", exchanges: inSession("CANARY-4F6B", `"req-canary4f6b-7"`), want: "answered", logs: `"id":"sha256 `},
		{name: "an id without it", exchanges: inSession("CANARY-4f6b", `"req-7"`), want: "answered", logs: `"id":"req-7"`},
		{name: "a session too short to tell", exchanges: inSession("7", `"req-7"`), want: "answered", logs: `"id":"req-7"`},
		{name: "an address in an id", exchanges: once(address, asJSON, result(address)), want: "answered"},
		{name: "another address in the answer's", exchanges: once(address, asJSON, result(`"CANARY@example.com:8"`)), want: "undetermined"},
		{name: "an object for an id", exchanges: once("1", asJSON, result(`{"user":"CANARY"}`)), want: "undetermined"},
	}
	scripts := nodetest.Compile(t)
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			log, findings := logAndJudge(t, scripts, test.exchanges)
			if len(findings) != 1 || findings[0].Cause != test.want || !strings.Contains(log, test.logs) {
				t.Errorf("got %v, want %s, and %s in:\n%s", findings, test.want, test.logs, log)
			}
		})
	}
}

func TestLoggerWithInputThatNeverReachesTheServer(t *testing.T) {
	t.Parallel()
	const asJSON, asStream = "application/json", "text/event-stream"
	call := func(id, params, result string) exchange {
		const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`
		return exchange{
			Posts:       `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"lookup",` + params + meta + `}}`,
			ContentType: asJSON, Body: `{"jsonrpc":"2.0","id":` + id + `,"result":` + result + `}`,
		}
	}
	needsInput := call("1", "", `{"resultType":"input_required","requestState":"a"}`)
	asks := exchange{
		Posts: `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, ContentType: asStream,
		Body: `data: {"jsonrpc":"2.0","id":0,"method":"sampling/createMessage"}` + "\n\n",
	}
	reply := func(status int) exchange {
		return exchange{Posts: `{"jsonrpc":"2.0","id":0,"result":{}}`, Status: status}
	}
	scripts := nodetest.Compile(t)
	for name, test := range map[string]struct {
		exchanges []exchange
		isWaiting bool
	}{
		"a follow-up":       {[]exchange{needsInput, call("2", `"requestState":"a",`, "{}")}, false},
		"a new call":        {[]exchange{needsInput, call("2", "", "{}")}, true},
		"an accepted reply": {[]exchange{asks, reply(202)}, false},
		"a refused reply":   {[]exchange{asks, reply(413)}, true},
	} {
		log, findings := logAndJudge(t, scripts, test.exchanges)
		waitsForInput := func(f finding) bool { return f.Interim != nil || f.Asked != nil }
		if got := slices.ContainsFunc(findings, waitsForInput); got != test.isWaiting {
			t.Errorf("%s: waiting is %v in:\n%s", name, got, log)
		}
	}
}

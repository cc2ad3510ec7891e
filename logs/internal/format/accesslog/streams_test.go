package accesslog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcpaudit/capture"
	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/rules"
)

// verdictsOf returns the findings of an nginx log that are not answered, each with its trigger.
func verdictsOf(t *testing.T, log string) string {
	t.Helper()
	_, findings := dialecttest.Read(t, log, Nginx)
	var faults []string
	for _, f := range findings {
		switch {
		case f.Severity == rules.SeverityOK:
		case f.Trigger != nil && f.Trigger.Kind == capture.TriggerServerRestart:
			faults = append(faults, f.String()+" by a restart")
		default:
			faults = append(faults, f.String())
		}
	}
	return strings.Join(slices.Compact(faults), ", ")
}

// amidOthers puts lines well within a log.
func amidOthers(log string) string {
	return postsLog(post{end: 100, status: 200, session: "first"}) + log + postsLog(post{end: 900000, status: 200, session: "last"})
}

// incomplete is the line of an empty stream with an empty $request_completion.
func incomplete(p post) string {
	p.status = 200
	return strings.NewReplacer(`"OK"`, `""`, `"body_bytes_sent":"80"`, `"body_bytes_sent":"0"`).Replace(postsLog(p))
}

func TestWhoClosedAnIncompleteStream(t *testing.T) {
	call := incomplete(post{end: 5000, took: 3300, session: "s1"})
	get := incomplete(post{end: 5000, took: 4000, verb: "GET", session: "s1"})
	laterGet := incomplete(post{end: 9000, took: 3000, verb: "GET", session: "s1"})
	accepted := func(end int) string { return postsLog(post{end: end, status: 202, session: "s1"}) }
	stateless := strings.Replace(incomplete(post{end: 5000, took: 3300}), "{", `{"http_mcp_method":"tools/call",`, 1)
	from := func(address string) string { return strings.Replace(stateless, "10.0.0.2", address, 1) }
	for name, test := range map[string]struct{ log, want string }{
		"no other sign":              {call, "client-closed likely"},
		"a client that exits":        {get + call, "client-closed likely"},
		"a GET that is opened again": {get + call + laterGet, "leg-lost likely by a restart"},
		"a session that posts later": {get + call + accepted(7400), "leg-lost likely by a restart"},
		"a GET that ends later":      {call + laterGet, "client-closed likely"},
		"a timeout after a minute":   {call + accepted(61700), "leg-lost likely"},
		"a 202 at any other time":    {call + accepted(47300), "client-closed likely"},
		"a cancellation of 2026":     {stateless, "cancelled likely"},
		"three calls of one client":  {from("10.0.0.3") + from("10.0.0.3") + from("10.0.0.3"), "cancelled likely"},
		"the calls of three clients": {from("10.0.0.3") + from("10.0.0.4") + from("10.0.0.5"), "leg-lost likely by a restart"},
		"a cut before the headers":   {strings.Replace(call, `"200"`, `"000"`, 1), "connection-failed likely by a restart"},
		"499 after a wait":           {strings.Replace(call, `"200"`, `"499"`, 1), "client-closed likely"},
		"499 from the configuration": {strings.NewReplacer(`"200"`, `"499"`, "3.300", "0.000").Replace(stateless), "undetermined undetermined"},
	} {
		if got := verdictsOf(t, amidOthers(test.log)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAnEmptyStreamThatMayBeHarmless(t *testing.T) {
	empty := func(sent int) post {
		return post{end: 5000, took: 9, status: 200, sent: sent, got: lastChunkSize, session: "s1"}
	}
	initialized := post{end: 1000, status: 202, sent: 54, session: "s1"}
	get := func(took, got int) post {
		return post{end: 9000, took: took, verb: "GET", status: 200, got: got, session: "s1"}
	}
	for name, test := range map[string]struct {
		posts []post
		want  string
	}{
		"the end of a handshake":             {[]post{empty(54)}, ""},
		"a server that sends no 202":         {[]post{empty(107)}, "leg-lost likely"},
		"one that does":                      {[]post{initialized, empty(107)}, "leg-lost proven"},
		"a call as long as the notification": {[]post{initialized, empty(54)}, "leg-lost proven"},
		"a GET with content":                 {[]post{initialized, empty(107), get(7000, 103)}, "leg-lost likely"},
		"an empty GET":                       {[]post{initialized, empty(107), get(7000, lastChunkSize)}, "leg-lost proven"},
		"a later GET":                        {[]post{initialized, empty(107), get(1000, 103)}, "leg-lost proven"},
	} {
		if got := verdictsOf(t, amidOthers(postsLog(test.posts...))); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhichPostsAreOfTheLegacyTransport(t *testing.T) {
	at := func(end, status int, path string) post { return post{end: end, status: status, path: path} }
	stream := post{end: 2000, verb: "GET", status: 200, path: "/a/sse"}
	for name, test := range map[string]struct {
		posts []post
		want  string
	}{
		"the usual path":            {[]post{at(3000, 404, "/messages/?session_id=1")}, "session-expired likely"},
		"another that has accepted": {[]post{at(1000, 202, "/rpc?sessionId=1"), at(3000, 502, "/rpc?sessionId=1")}, "http-error likely"},
		"another that has not":      {[]post{at(3000, 502, "/cart?sessionId=1")}, ""},
		"a chat API":                {[]post{{end: 3000, status: 200, got: lastChunkSize, path: "/message?sessionId=1"}}, ""},
		"no query, beside a stream": {[]post{at(1000, 202, "/a/messages"), stream, at(3000, 404, "/a/messages")}, "http-error likely"},
		"no query, and no stream":   {[]post{at(1000, 202, "/b/messages"), stream, at(3000, 404, "/b/messages")}, ""},
	} {
		if got := verdictsOf(t, postsLog(test.posts...)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestALegacyPostFailsInEveryFormat(t *testing.T) {
	failed := []call{{start: 2000, took: 3, status: 404, size: 50, noSession: true, path: "/messages?sessionId=1&"}}
	eachFormat(t, failed, func(t *testing.T, _ format, findings []verdicttest.Finding) {
		if got := only(t, findings); !isFault(got) {
			t.Errorf("got %v", got)
		}
	})
}

func TestAChallengeInASessionWithoutSizes(t *testing.T) {
	line := func(second, status int, request, more string) string {
		return fmt.Sprintf(`{"request_date":"01/Jan/2027:10:39:4%d.120","client_ip":"10.0.0.2","http_request":"%s HTTP/1.1",`+
			`"status":%d,"Ta":2,"termination_state":"----"%s}`+"\n", second, request, status, more)
	}
	const session, sized = `,"mcp_session_id":"s1"`, `,"mcp_session_id":"s1","content_length":"98"`
	challenge, next := line(1, 401, "POST /mcp", session), line(3, 200, "POST /mcp", session)
	for name, test := range map[string]struct {
		log   string
		fault bool
	}{
		"any later call":  {challenge + next, true},
		"after a token":   {challenge + line(2, 200, "POST /oauth/token", "") + next, false},
		"after discovery": {challenge + line(2, 200, "GET /.well-known/oauth-protected-resource", "") + next, false},
		"a refused token": {challenge + line(2, 400, "POST /oauth/token", "") + next, true},
		"with sizes":      {line(1, 401, "POST /mcp", sized) + line(3, 200, "POST /mcp", sized), false},
	} {
		if _, findings := dialecttest.Read(t, test.log, HAProxy); slices.ContainsFunc(findings, isFault) != test.fault {
			t.Errorf("%s: got %v", name, findings)
		}
	}
}

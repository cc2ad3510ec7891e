package accesslog

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"mcpaudit/capture"
	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/rules"
)

func TestContract(t *testing.T) {
	for _, d := range dialects {
		t.Run(d.Name, func(t *testing.T) { dialecttest.Check(t, d) })
	}
}

// eachFormat reads a log of these calls in each format, with all the dialects at hand.
func eachFormat(t *testing.T, calls []call, check func(t *testing.T, f format, findings []verdicttest.Finding)) {
	t.Helper()
	for _, f := range formats {
		t.Run(f.name, func(t *testing.T) {
			log := f.log(calls...)
			source, findings := dialecttest.Read(t, log, dialects...)
			if source.Recorder != f.dialect.Name || source.Damaged() {
				t.Fatalf("read as %q, with the warnings %q:\n%s", source.Recorder, source.Warnings, log)
			}
			check(t, f, findings)
		})
	}
}

func only(t *testing.T, findings []verdicttest.Finding) verdicttest.Finding {
	t.Helper()
	if len(findings) != 1 {
		t.Fatalf("%d requests: %v", len(findings), findings)
	}
	return findings[0]
}

func isFault(f verdicttest.Finding) bool {
	return f.Severity == rules.SeverityError || f.Severity == rules.SeverityWarning
}

// triggerOf returns the kind of the first trigger among a log's events.
func triggerOf(t *testing.T, f format, c call) capture.TriggerKind {
	t.Helper()
	_, events := dialecttest.Events(t, f.log(c), f.dialect)
	for _, e := range events {
		if e.Trigger != nil {
			return e.Trigger.Kind
		}
	}
	return 0
}

func TestAHealthySessionHasNoFault(t *testing.T) {
	eachFormat(t, []call{
		{start: 2000, took: 20, size: 166},
		{start: 3000, took: 2, status: 202},
		{start: 4000, took: 900, size: 115, fate: clientLeft},
		{start: 5000, took: 15000, size: 115, fate: timerFired},
		{start: 3100, took: 60000, verb: "GET", fate: timerFired},
		{start: 70000, took: 2, verb: "DELETE"},
	}, func(t *testing.T, _ format, findings []verdicttest.Finding) {
		if len(findings) != 3 || slices.ContainsFunc(findings, isFault) || findings[0].String() != "answered likely" {
			t.Errorf("got %v", findings)
		}
	})
}

func TestOtherTrafficIsNotListed(t *testing.T) {
	for _, f := range formats {
		log := f.log(
			call{start: 2000, path: "/api/events", status: 500, noSession: true},
			call{start: 3000, path: "/mcp/oauth/token", status: 400, noSession: true},
			call{start: 4000, path: "/api/mcp-servers/list", status: 502, noSession: true},
		)
		source, findings := dialecttest.Read(t, strings.ReplaceAll(log, "Mcp-Protocol-Version", "Other"), dialects...)
		if len(findings) > 0 || source.Understood > 0 || !strings.Contains(strings.Join(source.Notes, ""), "--endpoint") {
			t.Errorf("%s: got %v, with the notes %q", f.name, findings, source.Notes)
		}
	}
}

func TestServersThatDifferInTheirQuery(t *testing.T) {
	line := func(second, status int, server string) string {
		return fmt.Sprintf(`{"time_iso8601":"2026-01-05T00:00:0%d+00:00","request_method":"POST","request_uri":"/mcp?server=%s",`+
			`"status":%d,"body_bytes_sent":90,"request_time":0.010,"request_body":%q}`+"\n",
			second, server, status, verdicttest.Request(1, "tools/call"))
	}
	for server, wantsFault := range map[string]bool{"a": false, "b": true} {
		_, findings := dialecttest.Read(t, line(1, 503, "a")+line(4, 200, server), dialects...)
		if len(findings) == 0 || slices.ContainsFunc(findings, isFault) != wantsFault {
			t.Errorf("a, then %s: got %v", server, findings)
		}
	}
}

func TestWhichURLsLookLikeMCP(t *testing.T) {
	for url, want := range map[string]bool{
		"/mcp": true, "/api/mcp/v1": true, "/orders-mcp": true, "/mcp/github": true, "/mcp-connect/7f3a": true,
		"https://mcp.example.com/": true, "/api/mcp-servers/42/mcp": true, "/api/mcp/servers/42/messages/": true,
		"/api/mcp-servers/list": false, "/api/mcp-servers": false, "/api/v1/mcp/servers/42": false,
		"/mcp/config": false, "/mcp-status": false, "https://mcp.example.com/users/create": false,
	} {
		w := eventWriter{judgedURLs: map[string]bool{}}
		if got := w.looksLikeMCP(url); got != want {
			t.Errorf("%s: got %t", url, got)
		}
	}
}

func TestAnEmptyStream(t *testing.T) {
	eachFormat(t, []call{{start: 2000, took: 5000}}, func(t *testing.T, f format, findings []verdicttest.Finding) {
		got := only(t, findings)
		provable := f.showsMCP && f.name != "Apache"
		if !got.Fits("leg-lost") || isFault(got) != f.showsSize || (got.String() == "leg-lost proven") != provable {
			t.Errorf("got %v %v", got, got.Candidates)
		}
	})
}

func TestAStreamThatIsCut(t *testing.T) {
	for fate, trigger := range map[fate]capture.TriggerKind{
		serverBroke: capture.TriggerUpstreamReset, timerFired: capture.TriggerProxyTimer,
	} {
		cut := call{start: 2000, took: 15000, size: 14, fate: fate}
		eachFormat(t, []call{cut}, func(t *testing.T, f format, findings []verdicttest.Finding) {
			got := only(t, findings)
			if isFault(got) || !got.Fits("leg-lost") || !got.Fits("answered") || (got.Cause == "undetermined") != f.showsCut {
				t.Errorf("got %v %v", got, got.Candidates)
			}
			if kind := triggerOf(t, f, cut); (kind == trigger) != f.namesCut {
				t.Errorf("the trigger is %v", kind)
			}
		})
	}
}

func TestBeforeTheHeaders(t *testing.T) {
	for fate, cause := range map[fate]string{
		serverBroke: "http-error", timerFired: "proxy-timeout", clientLeft: "client-closed",
	} {
		failed := []call{{start: 2000, took: 7300, noHeaders: true, fate: fate}}
		eachFormat(t, failed, func(t *testing.T, f format, findings []verdicttest.Finding) {
			want := cause
			if f.name == "Apache" && fate == timerFired {
				// Only its error log tells this 502 from another.
				want = "http-error"
			}
			if got := only(t, findings); got.Cause != want || (got.Confidence == rules.Proven && !f.showsMCP) {
				t.Errorf("got %v %v, want %s", got, got.Candidates, want)
			}
		})
	}
}

func TestADeleteThatCameFirst(t *testing.T) {
	calls := []call{{start: 2000, took: 3004}, {verb: "DELETE", start: 5000, took: 6}}
	eachFormat(t, calls, func(t *testing.T, f format, findings []verdicttest.Finding) {
		got := only(t, findings)
		if !got.Fits("session-teardown") || (f.showsMCP && got.String() != "session-teardown proven") {
			t.Errorf("got %v %v", got, got.Candidates)
		}
	})
}

// A 202 whose body is hidden may have been a cancellation, after which a server ends the stream.
func TestA202DuringAnEmptyStream(t *testing.T) {
	calls := []call{{start: 2000, took: 3304}, {start: 5300, took: 9, status: 202}}
	eachFormat(t, calls, func(t *testing.T, _ format, findings []verdicttest.Finding) {
		if got := only(t, findings); got.Confidence == rules.Proven || !got.Fits("cancelled") {
			t.Errorf("got %v %v", got, got.Candidates)
		}
	})
}

// Go's client closes its leg at a timeout, and then cancels.
func TestA202AfterTheClientLeft(t *testing.T) {
	calls := []call{{start: 2000, took: 3304, fate: clientLeft}, {start: 5450, took: 9, status: 202}}
	eachFormat(t, calls, func(t *testing.T, _ format, findings []verdicttest.Finding) {
		if got := only(t, findings); got.Confidence == rules.Proven {
			t.Errorf("got %v", got)
		}
	})
}

func TestRefusalsThatAClientGetsOver(t *testing.T) {
	refused := func(status int) call { return call{start: 2000, took: 3, status: status, size: 50, noSession: true} }
	initialize := call{start: 2100, took: 9, size: 166, noSession: true}
	initialized := call{start: 2200, took: 2, status: 202}
	for name, test := range map[string]struct {
		calls []call
		fault bool
	}{
		"a redirect":       {calls: []call{refused(307), initialize}},
		"a challenge":      {calls: []call{refused(401), initialize, initialized}},
		"a declined probe": {calls: []call{refused(400), initialize, initialized}},
		"a fallback to HTTP+SSE": {calls: []call{
			refused(405), {start: 2100, took: 2, status: 202, noSession: true, path: "/messages?sessionId=1&"},
		}},
		"two redirects": {calls: []call{
			refused(308), {start: 2010, took: 3, status: 307, size: 50, noSession: true, path: "/v2/mcp?"}, initialize,
		}},
		"a loop of redirects":   {calls: []call{refused(307), {start: 2010, took: 3, status: 307, size: 50, noSession: true}}, fault: true},
		"a wrong path":          {calls: []call{refused(404), initialize, initialized}, fault: true},
		"a redirect alone":      {calls: []call{refused(307), {start: 90000, took: 9, size: 166}}, fault: true},
		"a challenge alone":     {calls: []call{refused(401)}, fault: true},
		"a 400, and a new call": {calls: []call{refused(400), initialize}, fault: true},
		"a 502":                 {calls: []call{refused(502), initialize, initialized}, fault: true},
	} {
		t.Run(name, func(t *testing.T) {
			eachFormat(t, test.calls, func(t *testing.T, _ format, findings []verdicttest.Finding) {
				if slices.ContainsFunc(findings, isFault) != test.fault {
					t.Errorf("got %v", findings)
				}
			})
		})
	}
}

func TestAChallengeWithoutASession(t *testing.T) {
	line := func(second, status int, size string) string {
		return fmt.Sprintf(`{"msec":"179822682%d.012","remote_addr":"10.0.0.2","request":"POST /mcp HTTP/1.1","status":"%d",`+
			`"request_time":"0.012","body_bytes_sent":"80","request_completion":"OK","http_mcp_session_id":"",`+
			`"http_mcp_method":"tools/call","content_length":"%s"}`+"\n", second, status, size)
	}
	for _, test := range []struct{ refused, next, want string }{
		{"140", "140", ""},
		{"140", "95", "auth-rejected proven"},
		{"", "", "auth-rejected likely"},
	} {
		var got string
		_, findings := dialecttest.Read(t, line(1, 401, test.refused)+line(2, 200, test.next), Nginx)
		for _, finding := range findings {
			if isFault(finding) {
				got += finding.String()
			}
		}
		if got != test.want {
			t.Errorf("sizes %q and %q: got %q, want %q", test.refused, test.next, got, test.want)
		}
	}
}

func TestAFailureThatMayHaveBeenRetriedIsNotProven(t *testing.T) {
	line := func(second, status int, session string, size int) string {
		return fmt.Sprintf(`{"msec":"1798226%03d.012","remote_addr":"10.0.0.2","request":"POST /mcp HTTP/1.1","status":"%d",`+
			`"request_time":"0.012","body_bytes_sent":"80","request_completion":"OK","http_mcp_session_id":"%s",`+
			`"content_length":"%d"}`+"\n", second, status, session, size)
	}
	// By nginx's cached clock this one starts 1 ms before the failure in that second has ended.
	atOnce := strings.Replace(line(1, 200, "s1", 140), `.012","remote_addr"`, `.023","remote_addr"`, 1)
	for name, test := range map[string]struct{ log, want string }{
		"the same at once":   {line(1, 503, "s1", 140) + atOnce, "http-error likely"},
		"the same again":     {line(1, 503, "s1", 140) + line(2, 200, "s1", 95) + line(3, 200, "s1", 140), "http-error likely"},
		"the same after 408": {line(1, 408, "s1", 140) + line(3, 200, "s1", 140), "http-error likely"},
		"another call":       {line(1, 503, "s1", 140) + line(2, 200, "s1", 95), "http-error proven"},
		"another session":    {line(1, 503, "s1", 140) + line(2, 200, "s2", 140), "http-error proven"},
		"much later":         {line(1, 502, "s1", 140) + line(300, 200, "s1", 140), "http-error proven"},
		"a renewed session":  {line(1, 404, "s1", 140) + line(2, 200, "", 166) + line(3, 200, "s2", 140), "session-expired likely"},
		"only a new session": {line(1, 404, "s1", 140) + line(2, 200, "", 166) + line(3, 200, "s2", 95), "session-expired proven"},
		"the same after 504": {line(1, 504, "s1", 140) + line(2, 200, "s1", 140), "proxy-timeout proven"},
	} {
		var got string
		_, findings := dialecttest.Read(t, test.log, Nginx)
		for _, finding := range findings {
			if isFault(finding) {
				got += finding.String()
			}
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyTheSamePostMeetsAChallenge(t *testing.T) {
	line := func(second, status, size int) string {
		return fmt.Sprintf(`{"msec":"179822682%d.012","remote_addr":"10.0.0.2","request":"POST /mcp HTTP/1.1","status":"%d",`+
			`"request_time":"0.012","body_bytes_sent":"80","request_completion":"OK","http_mcp_session_id":"s1",`+
			`"content_length":"%d"}`+"\n", second, status, size)
	}
	for name, test := range map[string]struct {
		log   string
		fault bool
	}{
		"a new handshake":               {line(1, 401, 900) + strings.Replace(line(2, 200, 166), "s1", "", 1) + line(3, 202, 54), true},
		"another call":                  {line(1, 401, 900) + line(2, 200, 40), true},
		"another call, then the same":   {line(1, 401, 900) + line(2, 200, 40) + line(3, 200, 900), false},
		"two that are repeated in turn": {line(1, 401, 900) + line(1, 401, 40) + line(2, 200, 900) + line(3, 200, 40), false},
	} {
		if _, findings := dialecttest.Read(t, test.log, Nginx); slices.ContainsFunc(findings, isFault) != test.fault {
			t.Errorf("%s: got %v", name, findings)
		}
	}
}

func TestSuccessElsewhereExcusesNoRefusal(t *testing.T) {
	line := func(path string, status int, session string) string {
		return fmt.Sprintf(`{"msec":"1798226821.012","remote_addr":"10.0.0.2","request":"POST %s HTTP/1.1","status":"%d",`+
			`"request_time":"0.000","body_bytes_sent":"80","request_completion":"OK","http_mcp_session_id":%q,`+
			`"content_length":"166"}`+"\n", path, status, session)
	}
	handshake := func(path string) string { return line(path, 200, "") + line(path, 202, "s1") }
	for name, test := range map[string]struct {
		log   string
		fault bool
	}{
		"a challenge by another server": {line("/billing/mcp", 401, "") + handshake("/search/mcp"), true},
		"a later handshake of anybody": {
			strings.ReplaceAll(line("/mcp", 401, "")+strings.ReplaceAll(handshake("/mcp"), "1798226821", "1798226851"), "10.0.0.2", ""), true,
		},
		"a 400 of another server":        {line("/billing/mcp", 400, "") + handshake("/search/mcp"), true},
		"one that is met a little later": {line("/billing/mcp", 401, "") + handshake("/search/mcp") + handshake("/billing/mcp"), false},
		"a redirect in another session":  {line("/mcp", 307, "s2") + line("/mcp/", 200, "s1"), true},
		"a redirect in the same":         {line("/mcp", 307, "s1") + line("/mcp/", 200, "s1"), false},
	} {
		later := strings.Replace(line("/other/mcp", 200, "s3"), "1798226821", "1798226881", 1)
		if _, findings := dialecttest.Read(t, test.log+later, Nginx); slices.ContainsFunc(findings, isFault) != test.fault {
			t.Errorf("%s: got %v", name, findings)
		}
	}
}

// post is a line of nginx's with the given end, in milliseconds.
type post struct {
	end, took, status, sent, got int
	verb, path, session          string
}

func postsLog(posts ...post) (log string) {
	for _, p := range posts {
		log += fmt.Sprintf(`{"msec":"%.3f","remote_addr":"10.0.0.2","request":"%s %s HTTP/1.1","status":"%d",`+
			`"request_time":"%.3f","body_bytes_sent":"%d","request_completion":"OK","http_mcp_session_id":%q,`+
			`"sent_http_content_type":"text/event-stream","content_length":"%d"}`+"\n",
			1798226800+float64(p.end)/1000, cmp.Or(p.verb, "POST"), cmp.Or(p.path, "/mcp"), p.status,
			float64(p.took)/1000, cmp.Or(p.got, 80), p.session, p.sent)
	}
	return log
}

func TestWhichPostFollowsARefusal(t *testing.T) {
	redirect := post{end: 1000, path: "/billing/mcp", status: 307, sent: 148}
	handshake := post{end: 1030, path: "/search/mcp", status: 200, sent: 148}
	nextRedirect := post{end: 1040, path: "/billing/mcp", status: 307, sent: 54, session: "s1"}
	initialized := post{end: 1050, path: "/search/mcp", status: 202, sent: 54, session: "s1"}
	challenge := post{end: 1000, path: "/mcp/messages?sessionId=a", status: 401, sent: 98}
	for name, test := range map[string]struct {
		posts []post
		fault bool
	}{
		"another server's handshake":    {[]post{redirect, handshake, initialized}, true},
		"a server that has moved":       {[]post{redirect, handshake, nextRedirect, initialized}, false},
		"a call without a handshake":    {[]post{redirect, handshake}, false},
		"a POST of another size":        {[]post{redirect, {end: 1030, path: "/search/mcp", status: 200, sent: 300}}, true},
		"HTTP+SSE, in the same session": {[]post{challenge, {end: 9000, path: challenge.path, status: 202, sent: 98}}, false},
		"HTTP+SSE, in another":          {[]post{challenge, {end: 1100, path: "/mcp/messages?sessionId=b", status: 202, sent: 98}}, true},
	} {
		log := postsLog(append(test.posts, post{end: 60000, status: 200, session: "s2"})...)
		if _, findings := dialecttest.Read(t, log, Nginx); slices.ContainsFunc(findings, isFault) != test.fault {
			t.Errorf("%s: got %v", name, findings)
		}
	}
}

func TestAClockThatStepsBackALittle(t *testing.T) {
	first := post{end: 1000, status: 200, session: "s1"}
	lost := post{end: 10000, took: 3304, status: 200, got: lastChunkSize, session: "s1"}
	other := post{end: 9800, status: 200, session: "s2"}
	last := post{end: 20000, status: 200, session: "s2"}
	for name, later := range map[string]post{
		"a 202":    {end: 9990, status: 202, session: "s1"},
		"a DELETE": {end: 9900, verb: "DELETE", status: 200, session: "s1"},
	} {
		_, findings := dialecttest.Read(t, postsLog(first, lost, other, later, last), Nginx)
		faults := slices.DeleteFunc(findings, func(f verdicttest.Finding) bool { return !isFault(f) })
		if len(faults) != 1 || !faults[0].Fits("leg-lost") {
			t.Errorf("%s: got %v", name, faults)
		}
	}
}

func TestEnvoysOwn404IsAboutNoSession(t *testing.T) {
	const line = `{"start_time":"2026-12-01T10:00:05.000Z","duration":1,"method":"POST","path":"/mcp","response_code":404,` +
		`"response_flags":"NR","response_code_details":"route_not_found","bytes_sent":0,"mcp_session_id":"s1"}` + "\n"
	if _, findings := dialecttest.Read(t, line, Envoy); len(findings) != 1 || findings[0].Cause != "http-error" {
		t.Errorf("got %v, want one http-error", findings)
	}
}

func TestTheOrderOfLinesDoesNotMatter(t *testing.T) {
	calls := []call{{start: 2000, took: 3304}, {start: 5300, took: 9, status: 202}, {start: 9000, took: 50}}
	for _, f := range formats {
		_, want := dialecttest.Read(t, f.log(calls...), f.dialect)
		reversed := slices.Collect(strings.Lines(f.log(calls...)))
		slices.Reverse(reversed)
		_, got := dialecttest.Read(t, strings.Join(reversed, ""), f.dialect)
		if verdicttest.Summary(got) != verdicttest.Summary(want) {
			t.Errorf("%s: got %v, want %v", f.name, got, want)
		}
	}
}

const toolCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"arguments":{"key":"SECRET"}}}`

func TestNginx(t *testing.T) {
	line := func(c call) string {
		c.body = toolCall
		c.start = 1000
		c.took = 1000
		return nginxLine(c)
	}
	first, last := nginxLine(call{verb: "GET"}), nginxLine(call{verb: "GET", start: 5000})
	between := func(lines ...string) []string { return dialecttest.Lines(first, lines, last) }
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1,"reason":"Request timed out"}}`
	requestType := strings.NewReplacer("text/event-stream", "application/json")
	dialecttest.Run(t, Nginx, dialecttest.Plain, []dialecttest.Case{
		{Name: "an empty stream", Log: between(line(call{})), Want: "1 leg-lost proven"},
		{Name: "one that began before the log did", Log: []string{line(call{}), last}, Want: "1 leg-lost likely"},
		{Name: "one that ends the log", Log: []string{first, line(call{})}, Want: "1 leg-lost likely"},
		{Name: "a client that left a stream", Log: between(line(call{fate: clientLeft})), Want: "1 client-closed likely"},
		{
			Name: "a DELETE in the ms in which the stream ended", Want: "1 session-teardown likely",
			Log: between(line(call{}), nginxLine(call{verb: "DELETE", start: 2000, took: 2})),
		},
		{
			Name: "content_type is the request's", Want: "1 leg-lost likely",
			Log: between(
				requestType.Replace(line(call{})),
				requestType.Replace(nginxLine(call{start: 3000, status: 202, body: cancel})),
			),
		},
		{
			Name: "content_type is the response's", Want: "1 content-type proven",
			Log: between(strings.Replace(line(call{size: 900}), "text/event-stream", "text/html", 1)),
		},
	})
}

func TestRecordedNginx(t *testing.T) {
	for name, want := range map[string]string{
		"nginx-concurrent-one-lost.log": "4 leg-lost proven",
		"nginx-legacy-sse-drop.log":     "3 channel-lost likely",
	} {
		log, err := os.ReadFile("testdata/recorded/" + name)
		if err != nil {
			t.Fatal(err)
		}
		if _, findings := dialecttest.Read(t, string(log), Nginx); verdicttest.Summary(findings) != want {
			t.Errorf("%s: got %q, want %q", name, verdicttest.Summary(findings), want)
		}
	}
}

func TestATimerIsNamedWithItsSetting(t *testing.T) {
	cut := call{start: 2000, took: 15001, fate: timerFired}
	istio := strings.Replace(istioLine(cut), "- stream_idle_timeout", "UT response_timeout", 1)
	for log, want := range map[string]capture.Trigger{
		envoyTextLine(cut): {
			What: "Envoy's route timeout (15 s) cut the response stream", Setting: "route.timeout", DefaultMs: 15000,
			Timer: capture.TimerTotal,
		},
		istio: {
			What: "Istio's route timeout (15 s) cut the response stream", Setting: "VirtualService.http.timeout",
			Timer: capture.TimerTotal,
		},
		haproxyLine(cut): {
			What: "HAProxy's timeout server cut the response stream", Setting: "timeout server", Timer: capture.TimerIdle,
		},
		cloudRunLine(call{took: 301000}): {
			What: "Cloud Run's request timeout (300 s) cut the response stream", Setting: "--timeout", DefaultMs: 300000,
			Timer: capture.TimerTotal,
		},
	} {
		want.Kind = capture.TriggerProxyTimer
		_, events := dialecttest.Events(t, log+"\n", dialects...)
		if got := events[len(events)-1].Trigger; got == nil || *got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestCaddyGivesAComplaintToTheAbortedStream(t *testing.T) {
	complaint, aborted, _ := strings.Cut(caddyLine(call{start: 2000, took: 3000, fate: serverBroke}), "\n")
	healthy := caddyLine(call{start: 4990, took: 10, size: 115})
	other := caddyLine(call{verb: "GET"})
	dialecttest.Run(t, Caddy, dialecttest.Plain, []dialecttest.Case{
		{Name: "on one connection", Log: []string{other, complaint, healthy, aborted}, Want: "leg-lost proven", Requests: 2},
	})
}

// These lines are as Apache 2.4 wrote them.
func TestApache(t *testing.T) {
	line := func(version string, status, microseconds, size int, state string) []string {
		return []string{fmt.Sprintf(`127.0.0.1 - - [17/Mar/2026:13:00:00 +0000] "POST /mcp HTTP/%s" %d - "-" "node" `+
			`start_us=1773752400000000 duration_us=%d body_bytes=%d %s content_type="text/event-stream" mcp_session_id="s1"`,
			version, status, microseconds, size, state)}
	}
	dialecttest.Run(t, Apache, dialecttest.Plain, []dialecttest.Case{
		{Name: "an empty stream of HTTP/2", Log: line("2.0", 200, 206744, 0, "connection=X log_id=-"), Want: "leg-lost likely"},
		{Name: "a broken one", Log: line("2.0", 200, 208231, 0, "connection=X log_id=tNGN"), Want: "leg-lost likely"},
		{Name: "an answer", Log: line("2.0", 200, 220865, 9, "connection=- log_id=-"), Requests: 1},
		{Name: "the timer", Log: line("2.0", 502, 1008050, 381, "connection=X log_id=XkX3"), Want: "proxy-timeout likely"},
		{Name: "a 502 that was not sent", Log: line("1.1", 502, 3551, 0, "connection=- log_id=puAn"), Want: "connection-failed likely"},
		{
			Name: "a 502 in whose place a 500 was sent", Want: "http-error proven",
			Log: dialecttest.Lines(
				line("2.0", 500, 3541, 571, "connection=- log_id=-"), line("2.0", 502, 3551, 0, "connection=- log_id=puAn"),
			),
		},
	})
}

func TestCaddyOnATerminal(t *testing.T) {
	const request = `{"remote_ip": "192.0.2.1", "remote_port": "5", "method": "POST", "uri": "/mcp", ` +
		`"headers": {"Mcp-Session-Id": ["s1"]}}`
	_, findings := dialecttest.Read(t, "2026/03/17 13:00:05.000\tWARN\thttp.handlers.reverse_proxy\t"+caddyAborted+"\t"+
		`{"duration": 0.001, "request": `+request+`, "error": "reading: i/o timeout"}`+"\n"+
		"2026/03/17 13:00:05.000\tINFO\thttp.log.access\thandled request\t"+
		`{"request": `+request+`, "duration": 0, "size": 0, "status": 200}`+"\n", Caddy)
	if got := only(t, findings); got.Cause != "leg-lost" || got.Trigger == nil || got.Trigger.Setting != "read_timeout" {
		t.Errorf("got %v with %+v", got, got.Trigger)
	}
}

func TestAStatusThatIsNone(t *testing.T) {
	log := strings.Replace(envoyJSONLine(call{size: 9}), `"response_code":200`, `"response_code":"n/a"`, 1) + "\n"
	source, findings := dialecttest.Read(t, log, Envoy)
	if len(findings) > 0 || !slices.Equal(source.Warnings, []string{"line 1: the status is not an HTTP status"}) {
		t.Errorf("got %v, with the warnings %q", findings, source.Warnings)
	}
}

func FuzzAccessLogs(f *testing.F) {
	for _, format := range formats {
		f.Add(format.log(call{start: 2000, took: 50, fate: timerFired}, call{status: 202}, call{status: 401}))
	}
	f.Fuzz(func(t *testing.T, log string) {
		source, events := dialecttest.Events(t, log, dialects...)
		for _, e := range events {
			if err := e.Validate(); err != nil || e.Record < 1 || e.Record > source.Records {
				t.Fatalf("%v: %+v", err, e)
			}
		}
		dialecttest.Read(t, log, dialects...)
	})
}

package record

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"mcpaudit/capture"
	"mcpaudit/internal/redact"
)

const tokenSegment = "SECRET7path4f9c2b7e1d8a6053bb"

func leakyServer(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Set-Cookie", "a=SECRET_cookie")
	w.Header().Set("X-Other", "SECRET_response_header")
	switch {
	case r.URL.Path == "/token":
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"access_token":"SECRET_access"}`)
	case r.URL.Path == "/basic":
		_, password, _ := r.BasicAuth()
		http.Error(w, "wrong password "+password, http.StatusUnauthorized)
	case r.URL.Path == "/authorize":
		http.Redirect(w, r, "/callback?code=SECRET_code#SECRET_fragment", http.StatusFound)
	case r.Method == http.MethodGet:
		stream(w, strings.Split("data: /m/"+tokenSegment+"?sessionId=SECRET_legacy&k=SECRET_q\r\nevent: endpoint\r\n\r\n", "")...)
	case r.Method == http.MethodDelete:
		w.Header().Set("WWW-Authenticate", `Bearer error_description="SECRET_challenge"`)
		http.Error(w, fmt.Sprint("Session not found: ", r.Header.Get("Mcp-Session-Id"), r.Header.Get("Authorization"), r.URL), http.StatusNotFound)
	default:
		w.Header().Set("Mcp-Session-Id", "SECRET_issued")
		stream(w, strings.Split("id: SECRET_event\n"+`data: {"jsonrpc":"2.0","id":3,"error":{"code":1,"message":"SECRET_issued"}}`+"\n\n", "")...)
	}
}

// leak passes a credential through every place that can hold one, and returns all that was written.
func leak(t *testing.T, reveal bool) (written string, entries []writtenEntry) {
	url := strings.Replace(serve(t, leakyServer), "://", "://user:SECRET_password@", 1) + "/" + tokenSegment + "?key=SECRET_query&SECRET_bare"
	g := start(t, Config{Upstream: url, Reveal: reveal})
	g.do(http.MethodPost, g.URL(), call, "Cookie: a=SECRET_jar", "X-Vendor: SECRET_header", "Mcp-Param-City: SECRET_argument")
	g.do(http.MethodGet, g.URL(), "", "Last-Event-ID: SECRET_event")
	g.do(http.MethodDelete, g.URL(), "", "Mcp-Session-Id: SECRET_issued", "Authorization: Bearer SECRET_bearer")
	g.do(http.MethodGet, g.origin()+"/authorize?state=SECRET_state", "")
	g.do(http.MethodPost, g.origin()+"/token", "grant_type=refresh_token&refresh_token=SECRET_refresh", "Accept: application/json", "MCP-Protocol-Version: 2025-11-25")
	g.do(http.MethodPost, g.origin()+"/basic", call)
	written = string(g.journalText())
	entries = g.finish()
	return written + string(g.read(g.config.Output)) + g.said() + g.URL(), entries
}

func TestCredentialsAreWrittenOnlyOnRequest(t *testing.T) {
	secret := regexp.MustCompile(`SECRET\w*`)
	written, entries := leak(t, false)
	if found := secret.FindAllString(written, -1); found != nil {
		t.Errorf("wrote %v", found)
	}
	issued := entries[0].Evidence[2].Session
	if issued != capture.Hashed(capture.Secret("SECRET_issued").Hash()) || issued != entries[2].Evidence[0].Session {
		t.Errorf("the session is %q, and then %q", issued, entries[2].Evidence[0].Session)
	}
	// Where a chunk ends at the brace, the answer is first written as unfinished, without its id.
	whole := len(entries[0].Evidence) - 2
	if sent, resumed := entries[0].Evidence[whole].EventID, entries[1].Evidence[0].EventID; sent == "" || sent != resumed {
		t.Errorf("the event id is %q, and then %q", sent, resumed)
	}
	if exchange := entries[4]; len(exchange.Evidence) > 0 || !exchange.Omitted {
		t.Errorf("the token exchange was taken for MCP: %+v", exchange)
	}

	written, revealed := leak(t, true)
	for _, want := range []string{tokenSegment, "SECRET_query", "SECRET_bearer", "SECRET_legacy", "SECRET_refresh", "SECRET_access", "SECRET_code"} {
		if !strings.Contains(written, want) {
			t.Errorf("--reveal left out %s", want)
		}
	}
	for i := range entries {
		if hidden, shown := kinds(entries[i].Evidence), kinds(revealed[i].Evidence); hidden != shown {
			t.Errorf("entry %d holds %s, but %s with --reveal", i+1, hidden, shown)
		}
	}
}

func TestPayloadsAreWrittenOnlyOnRequest(t *testing.T) {
	const sent = `{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"lookup","arguments":{"city":"SECRET_argument"}}}`
	const echo = `data: {"jsonrpc":"2.0","method":"notifications/message","params":{"data":"SECRET_log"}}` + "\n\n: SECRET_comment\n\n" +
		`data: {"jsonrpc":"2.0","id":3,"result":{"text":"SECRET_result SECRET\u005fpat"}}` + "\n\n"
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { stream(w, echo) })
	for _, reveal := range []bool{false, true} {
		g := start(t, Config{Upstream: url, Reveal: reveal})
		g.do(http.MethodPost, g.URL(), sent, "X-Pat: SECRET_pat", "User-Agent: agent/1.0 (SECRET@example.com)")
		written := string(g.journalText())
		e := g.finish()[0]
		if written += string(g.read(g.config.Output)); strings.Contains(written, "SECRET") != reveal {
			t.Errorf("with reveal %t, wrote %s", reveal, written)
		}
		wantSent, wantReceived := sent, echo
		if !reveal {
			wantSent = `{"id":3,"jsonrpc":"2.0","method":"tools/call","params":{"name":"lookup"}}`
			wantReceived = `data: {"jsonrpc":"2.0","method":"notifications/message"}` + "\n\n" +
				`data: {"id":3,"jsonrpc":"2.0","result":{}}` + "\n\n"
		}
		if e.Request.PostData.Text != wantSent || string(e.Response.Content.Text) != wantReceived {
			t.Errorf("with reveal %t, the bodies are %s and %s", reveal, e.Request.PostData.Text, e.Response.Content.Text)
		}
	}
}

func TestReportsShowAMaskedPathAsTheyShowTheRealOne(t *testing.T) {
	const address = "https://tools.example/s/" + tokenSegment + "/mcp"
	if got, want := (redact.Policy{}).Endpoint(maskURL(address)), (redact.Policy{}).Endpoint(address); got != want {
		t.Errorf("a recording is reported as %s, and any other capture as %s", got, want)
	}
	if other := strings.Replace(address, "7", "8", 1); maskURL(other) == maskURL(address) {
		t.Errorf("two endpoints both became %s", maskURL(address))
	}
}

func TestPrintedURLHidesTheTokenAndReachesIt(t *testing.T) {
	for token, path := range map[string]string{
		tokenSegment: "/" + tokenSegment + "/mcp",
		"horse":      "/key/horse/mcp",
		"a%2Fb9Xq7Z": "/via/https://tools.example/a%2Fb9Xq7Z/",
		"Zq8x7Kp2":   strings.Repeat("/long", 200) + "/Zq8x7Kp2/",
	} {
		origin := strings.TrimSuffix(serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }), "/mcp")
		g := start(t, Config{Upstream: origin + path})
		if _, reached := g.do(http.MethodGet, g.URL(), ""); reached != path || strings.Contains(g.URL()+string(g.journalText()), token) {
			t.Errorf("%s leads to %s, or it or the journal holds %s", g.URL(), reached, token)
		}
	}
}

func TestAnEchoedCredentialIsNotWritten(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		cookie, _ := r.Cookie("sid")
		w.Header().Set("X-Request-Id", r.Header.Get("X-Vendor-Token")+"."+password)
		w.Header().Set("Vary", cookie.Value+", "+r.URL.Query().Get("key"))
		w.WriteHeader(http.StatusBadGateway)
	})
	g := start(t, Config{Upstream: strings.Replace(url, "://", "://user:SECRET_password@", 1) + "?key=SECRET_query"})
	for _, body := range []string{strings.Replace(call, "lookup", "SECRET_header", 1), "grant_type=password"} {
		g.do(http.MethodPost, g.URL(), body, "Cookie: sid=SECRET_jar", "X-Vendor-Token: SECRET_header")
	}
	written := string(g.journalText())
	g.finish()
	written += string(g.read(g.config.Output)) + g.said()
	if strings.Contains(written, "SECRET") || !strings.Contains(written, "~credential.~credential") {
		t.Errorf("wrote %s", written)
	}
}

func TestASessionThatIsNamedAfterItsRequestIsNotWritten(t *testing.T) {
	const id = "9141ccd0-ac75-4c1f-b0c5-96efc138a0bf"
	g := start(t, Config{Upstream: serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Mcp-Session-Id", r.Header.Get("X-Request-Id"))
		stream(w, answer)
	})})
	g.do(http.MethodPost, g.URL(), call, "X-Request-Id: "+id)
	g.finish()
	if written := string(g.read(g.config.Output)); strings.Contains(written, id) || !strings.Contains(written, "X-Request-Id") {
		t.Errorf("wrote %s", written)
	}
}

func TestATraceIDHoldsNoIDOfATaskOrAnEvent(t *testing.T) {
	const task, event = "0b6f5c1e-7a52-4d0c-9e43-55d1a2f0c8b7", "55d1a2f0c8b7_1"
	const started = `data: {"jsonrpc":"2.0","id":3,"result":{"task":{"taskId":"` + task + `","status":"working"}}}` + "\n\n"
	const poll = `{"jsonrpc":"2.0","id":3,"method":"tasks/get","params":{"taskId":"` + task + `"}}`
	traceparent := "00-" + strings.ReplaceAll(task, "-", "") + "-b7ad6b7169203331-01"
	for name, test := range map[string]struct{ sent, sentID, receivedID, received string }{
		"the task that the response starts": {call, "r-1", "r-" + task, started},
		"the task that is polled":           {poll, "r-" + task, "r-" + task, answer},
		"the response's own event":          {call, "r-1", "r-" + event, "id: " + event + "\n" + answer},
	} {
		t.Run(name, func(t *testing.T) {
			g := start(t, Config{Upstream: serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("X-Request-Id", test.receivedID)
				if strings.Contains(test.receivedID, task) {
					w.Header().Set("Traceparent", traceparent)
				}
				stream(w, test.received)
			})})
			g.do(http.MethodPost, g.URL(), test.sent, "X-Request-Id: "+test.sentID)
			first := len(g.journalText())
			g.do(http.MethodPost, g.URL(), test.sent, "X-Request-Id: "+test.receivedID)
			written := string(g.journalText()[first:])
			entries := g.finish()
			written += string(g.read(g.config.Output))
			if kept := headerValue(entries[0].Response.Headers, "X-Request-Id"); strings.Contains(written, "55d1a2f0c8b7") || !strings.HasPrefix(kept, "r-~") {
				t.Errorf("wrote %s", written)
			}
		})
	}
}

func TestAnUpstreamWhoseHostMayBeAPasswordIsRefused(t *testing.T) {
	for address, isRefused := range map[string]bool{
		"https://ann:1234/abc@h.example.com/mcp":   true,
		"https://ann:1234?abc@h.example.com/mcp":   true,
		"https://ann:1234%2Fabc@h.example.com/mcp": false,
		"https://host:8443/@scope/pkg/mcp":         false,
	} {
		if _, err := parseUpstream(address, false); (err != nil) != isRefused {
			t.Errorf("%s: %v", address, err)
		}
	}
}

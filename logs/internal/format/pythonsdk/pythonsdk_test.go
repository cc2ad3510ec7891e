package pythonsdk

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialecttest"
)

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func FuzzDialect(f *testing.F) { dialecttest.Fuzz(f, Dialect) }

func recorded(t *testing.T, name string) string {
	t.Helper()
	log, err := os.ReadFile("testdata/" + name + ".log")
	if err != nil {
		t.Fatal(err)
	}
	return string(log)
}

func TestRecordedLogs(t *testing.T) {
	for _, c := range []dialecttest.Case{
		{Name: "healthy-json", Requests: 5},
		{Name: "concurrent-one-reset", Requests: 7, Want: "4 leg-lost proven"},
		{Name: "legacy-sse-drop", Requests: 4, Want: "3 channel-lost likely"},
		{Name: "resume-refused", Requests: 5, Want: "3 resume-failed proven"},
		{Name: "two-servers", Requests: 6, Want: "2 leg-lost proven"},
		{Name: "basic-connection-refused", Requests: 4, Want: "3 connection-failed likely"},
		{Name: "info-session-404", Requests: 2, Want: "session-expired proven, session-expired proven"},
		// Its timeout is an error like any other application's.
		{Name: "info-sse-eof"},
	} {
		_, findings := dialecttest.Read(t, recorded(t, c.Name), Dialect)
		if got := verdicttest.Summary(findings); got != c.Want || len(findings) != c.Requests {
			t.Errorf("%s: got %q among %d requests, want %q among %d", c.Name, got, len(findings), c.Want, c.Requests)
		}
	}
}

func TestLinesThatAreCutOffGiveNoFault(t *testing.T) {
	cut := regexp.MustCompile(`(?m)^(.{200}).+$`).ReplaceAllString(recorded(t, "concurrent-one-reset"), "$1")
	_, findings := dialecttest.Read(t, cut, Dialect)
	if got := verdicttest.Summary(findings); strings.Count(got, "leg-lost") != 1 {
		t.Errorf("got %q, want one lost leg", got)
	}
}

func TestALateAnswerToACallWhoseIDIsCutOff(t *testing.T) {
	cutCall, _, _ := strings.Cut(call(0), "rpc='2.0'")
	check(t, []dialecttest.Case{
		{Name: "no answer", Log: connected(cutCall, sseHeaders, timedOut), Want: "server-silent proven"},
		{Name: "a late answer", Log: connected(cutCall, sseHeaders, timedOut, answer(0)), Want: "server-slow likely"},
		{
			Name: "an answer that may be the next call's", Want: "server-silent likely",
			Log: connected(cutCall, sseHeaders, timedOut, cutCall, sseHeaders, answer(0)),
		},
	})
}

func TestTheGroupsOfGrepShowNoFault(t *testing.T) {
	// The first call's answer and the second call are among the lines that were left out.
	_, findings := dialecttest.Read(t, strings.Join([]string{call(1), "--", answer(2), call(3), answer(3)}, "\n")+"\n", Dialect)
	if got := verdicttest.Summary(findings); strings.Contains(got, "id-mismatch") {
		t.Errorf("got %q", got)
	}
}

func TestLoggingFormats(t *testing.T) {
	record := regexp.MustCompile(`(?m)^(\S+) (\S+),(\d+) - (\S+) - (\w+) - (.*)$`)
	log := recorded(t, "concurrent-one-reset")
	_, calls := dialecttest.Read(t, log, Dialect)
	want, _ := calls[4].WastedWait()
	asJSON := record.ReplaceAllStringFunc(log, func(line string) string {
		m := record.FindStringSubmatch(line)
		return fmt.Sprintf(`{"asctime":"%s %s,%s","name":%q,"message":%q}`, m[1], m[2], m[3], m[4], m[6])
	})
	asFields := record.ReplaceAllStringFunc(log, func(line string) string {
		m := record.FindStringSubmatch(line)
		return fmt.Sprintf(`time=%sT%s.%sZ event=%q logger=%s`, m[1], m[2], m[3], m[6], m[4])
	})
	for text, hasTimes := range map[string]bool{
		record.ReplaceAllString(log, "$5:$4:$6"):                            false,
		record.ReplaceAllString(log, "$6"):                                  false,
		record.ReplaceAllString(log, "$1 $2.$3 | $5 | $4:send:12 - $6"):     true,
		record.ReplaceAllString(log, "$5 [${1}T$2.${3}+02:00] [4711] $6"):   true,
		record.ReplaceAllString(log, "\x1b[32m$1 $2,$3\x1b[0m [$5] $4: $6"): true,
		record.ReplaceAllString(log, "$1 $2.$3 [$5] $6  [$4] request_id=7"): true,
		record.ReplaceAllString(log, "$1 $2,$3 $6 (client.py:12)"):          true,
		asJSON:   true,
		asFields: true,
	} {
		name, _, _ := strings.Cut(text, "\n")
		_, calls := dialecttest.Read(t, text, Dialect)
		if got := verdicttest.Summary(calls); got != "4 leg-lost proven" || len(calls) != 7 {
			t.Fatalf("%s: got %q among %d requests", name, got, len(calls))
		}
		if wait, isKnown := calls[4].WastedWait(); isKnown != hasTimes || (isKnown && wait != want) {
			t.Errorf("%s: the wasted wait is %v (%t), not %v", name, wait, isKnown, want)
		}
	}
}

func TestSessionsAreToldApart(t *testing.T) {
	log := recorded(t, "two-servers")
	first := regexp.MustCompile(`Received session ID: (\S+)`).FindStringSubmatch(log)[1]
	_, calls := dialecttest.Read(t, log, Dialect)
	for _, c := range calls {
		if c.Cause != "leg-lost" {
			continue
		}
		// The timeout is in a traceback, and has the time of the line above that.
		if wait, _ := c.WastedWait(); string(c.Session) != first || wait < 500*time.Millisecond {
			t.Errorf("the lost call has session %s, not %s, and a wasted wait of %v", c.Session, first, wait)
		}
		return
	}
	t.Errorf("no call is lost in %v", calls)
}

const (
	endpoint = "https://example.com/mcp"
	modelAPI = "https://api.example.com/v1/chat"
	bodyOver = "receive_response_body.complete\nresponse_closed.complete"
	timedOut = "failed: Timed out while waiting for response to ClientRequest. Waited 1.0 seconds."
)

var (
	sseHeaders  = headers(endpoint, 200, "text/event-stream")
	jsonHeaders = headers(endpoint, 200, "application/json")
)

func call(id int) string {
	return fmt.Sprintf("Sending client message: root=JSONRPCRequest(method='tools/call', params={'q': 'SECRET'}, jsonrpc='2.0', id=%d)", id)
}

func answer(id int) string {
	return fmt.Sprintf("SSE message: root=JSONRPCResponse(jsonrpc='2.0', id=%d, result={})", id)
}

func httpx(url string, status int) string {
	return fmt.Sprintf(`HTTP Request: POST %s "HTTP/1.1 %d X"`, url, status)
}

func headers(url string, status int, contentType string) string {
	return fmt.Sprintf("receive_response_headers.complete return_value=(b'HTTP/1.1', %d, b'', [(b'Content-Type', b'%s')])\n"+
		"%s\nreceive_response_body.started request=<Request [b'POST']>", status, contentType, httpx(url, status))
}

func failed(exception string) string {
	return "receive_response_body.failed exception=" + exception + "\nresponse_closed.complete"
}

func connected(lines ...string) []string {
	return dialecttest.Lines("Connecting to StreamableHTTP endpoint: "+endpoint, lines)
}

// check runs cases without times. The harness's platforms would give all their lines the same one.
func check(t *testing.T, cases []dialecttest.Case) {
	t.Helper()
	for _, c := range cases {
		checkAs(t, dialecttest.Plain, c)
	}
}

func checkAs(t *testing.T, format dialecttest.Format, c dialecttest.Case) {
	t.Helper()
	_, findings := dialecttest.Read(t, c.Render(format), Dialect)
	if got := verdicttest.Summary(findings); got != c.Want || (c.Requests != 0 && len(findings) != c.Requests) {
		t.Errorf("%s: got %q among %d requests, want %q", c.Name, got, len(findings), c.Want)
	}
}

func TestLinesThatNameNoRequest(t *testing.T) {
	const getOpen, silent = "GET SSE connection established", "0 server-silent proven"
	check(t, []dialecttest.Case{
		{
			Name: "the standalone GET ends", Want: silent,
			Log: connected(getOpen, call(0), sseHeaders, bodyOver,
				"GET stream disconnected, reconnecting in 1000ms...", timedOut),
		},
		{
			Name: "the standalone GET breaks", Want: silent,
			Log: connected(getOpen, call(0), sseHeaders, failed("ReadError()"), "GET stream error: ", timedOut),
		},
		{
			Name: "the same in an older release", Want: silent,
			Log: connected(getOpen, call(0), sseHeaders, failed("ReadError()"), "GET stream error (non-fatal): ", timedOut),
		},
		{
			Name: "another service fails", Want: silent,
			Log: connected(call(0), sseHeaders, headers(modelAPI, 500, "application/json"), bodyOver, timedOut),
		},
		{
			Name: "an end that may be another service's", Want: "0 undetermined undetermined",
			Log: connected(call(0), sseHeaders, headers(modelAPI, 200, "text/event-stream"), bodyOver, timedOut),
		},
		{
			Name: "httpx's own timer", Want: "0 client-closed proven",
			Log: connected(call(0), sseHeaders, failed("ReadTimeout(TimeoutError())"), "SSE stream ended: ", timedOut),
		},
		{
			Name: "the same, with a clock on one line", Want: "0 client-closed proven",
			Log: connected(call(0), sseHeaders, failed("ReadTimeout(TimeoutError())"), "SSE stream ended: ",
				"2026-01-02 03:04:05,678 "+timedOut),
		},
		{
			Name: "one timeout logged twice",
			Log:  connected(call(0), sseHeaders, timedOut, timedOut),
			Want: silent, Requests: 1,
		},
		{
			Name: "one JSON body for two calls",
			Log:  connected(call(0), call(1), jsonHeaders, bodyOver, timedOut),
			Want: "0 server-silent likely",
		},
		{
			Name: "a refusal among two calls", Want: "0 http-error proven",
			Log: connected(call(0), call(1), headers(endpoint, 500, "text/plain"), sseHeaders, answer(1)),
		},
		{
			Name: "a 504 after a later call's success", Want: "0 proxy-timeout likely",
			Log: connected(call(0), call(1), jsonHeaders, bodyOver, headers(endpoint, 504, "text/html")),
		},
		{
			Name: "a redirect", Requests: 1,
			Log: connected(call(0), headers(endpoint, 307, ""), bodyOver,
				headers(endpoint+"/", 200, "application/json"), bodyOver),
		},
		{
			Name: "a sign-in", Requests: 1,
			Log: connected(call(0), headers(endpoint, 401, ""), bodyOver,
				headers("https://example.com/token", 200, "application/json"), bodyOver, jsonHeaders, bodyOver),
		},
		{
			Name: "a body that is not JSON", Want: "0 malformed-response proven",
			Log: connected(call(0), jsonHeaders, bodyOver, "Error parsing JSON response", timedOut),
		},
		{
			Name: "a named keep-alive",
			Log:  connected(call(0), sseHeaders, "Unknown SSE event: ping", timedOut),
			Want: silent,
		},
		{
			Name: "a payload that quotes an error", Requests: 1,
			Log: connected(strings.Replace(call(0), "SECRET", " "+timedOut, 1), sseHeaders, answer(0)),
		},
		{
			Name: "a 404 that only the application shows",
			Log:  []string{call(0), "lookup failed: Session terminated"},
			Want: "0 session-expired likely",
		},
	})
}

// inStep is the start of two sessions that one process runs side by side.
func inStep(urls ...string) (lines []string) {
	for _, url := range urls {
		lines = append(lines, "Connecting to StreamableHTTP endpoint: "+url)
	}
	for range urls {
		lines = append(lines, strings.Replace(call(0), "tools/call", "initialize", 1))
	}
	for n, url := range urls {
		issued := fmt.Sprintf("[(b'mcp-session-id', b's%d'), ", n)
		response := strings.Replace(headers(url, 200, "text/event-stream"), "[", issued, 1)
		lines = append(lines, response, fmt.Sprintf("Received session ID: s%d", n), answer(0))
	}
	return lines
}

func TestSessionsInStepAreHealthy(t *testing.T) {
	for _, second := range []string{endpoint, "https://other.example.com/mcp"} {
		log := inStep(endpoint, second)
		for id := 1; id < 4; id++ {
			log = append(log, call(id), call(id), sseHeaders, headers(second, 200, "text/event-stream"), answer(id), answer(id))
		}
		check(t, []dialecttest.Case{{Name: second, Requests: 8, Log: dialecttest.Lines(log)}})
	}
}

func TestAnAnswerThatFitsTwoCallsProvesNothingOfEither(t *testing.T) {
	const second = "https://other.example.com/mcp"
	c := dialecttest.Case{Log: dialecttest.Lines(inStep(endpoint, second),
		call(1), sseHeaders, call(1), headers(second, 200, "text/event-stream"),
		failed("ReadError()"), "SSE stream ended: ", answer(1), timedOut)}
	_, findings := dialecttest.Read(t, c.Render(dialecttest.Plain), Dialect)
	var got []string
	for _, f := range findings {
		if f.ID == "1" {
			got = append(got, f.String())
		}
	}
	slices.Sort(got)
	if want := []string{"answered likely", "leg-lost likely"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestConcurrentCallsAreNotSwapped(t *testing.T) {
	check(t, []dialecttest.Case{
		{
			Name: "one of two gets a 202", Want: "0 server-silent likely, 1 accepted-unanswered likely",
			Log: connected(call(0), call(1), httpx(endpoint, 202), timedOut, timedOut),
		},
		{
			Name: "the earlier call is refused after the later one's headers", Want: "0 http-error proven",
			Log: connected(call(0), call(1), sseHeaders, headers(endpoint, 502, "text/html"), answer(1)),
		},
		{
			Name: "a response too many at the head", Want: "4 leg-lost likely",
			Log: []string{call(4), sseHeaders, sseHeaders, failed("ReadError()"), "SSE stream ended: ", timedOut},
		},
	})
}

func TestAnInvalidBodyWithoutATimeout(t *testing.T) {
	check(t, []dialecttest.Case{{
		Want: "1 malformed-response proven",
		Log:  dialecttest.Lines(inStep(endpoint), call(1), jsonHeaders, bodyOver, "Error parsing JSON response"),
	}})
}

func TestACutJSONBodyIsNoOtherCallsFault(t *testing.T) {
	check(t, []dialecttest.Case{{
		Name: "beside a silent stream", Want: "0 malformed-response likely, 1 undetermined undetermined",
		Log: connected("GET SSE connection established", call(0), jsonHeaders, call(1), sseHeaders,
			failed("RemoteProtocolError()"), "Error parsing JSON response", timedOut, timedOut),
	}})
}

func TestADeleteProvesNothingOfATwin(t *testing.T) {
	const second = "https://other.example.com/mcp"
	for _, url := range []string{endpoint, second} {
		deleted := strings.Replace(httpx(url, 200), "POST", "DELETE", 1)
		c := dialecttest.Case{Log: dialecttest.Lines(inStep(endpoint, second),
			call(1), sseHeaders, call(1), headers(second, 200, "text/event-stream"), answer(1), deleted, timedOut)}
		_, findings := dialecttest.Read(t, c.Render(dialecttest.Plain), Dialect)
		if got := verdicttest.Summary(findings); got == "" || strings.Contains(got, "proven") {
			t.Errorf("DELETE %s: got %q, want a fault that is not proven", url, got)
		}
	}
}

func TestNothingIsProvenOfMixedLevels(t *testing.T) {
	atInfo := []string{httpx(endpoint, 200), "Received session ID: quiet", httpx(endpoint, 202)}
	stateless := []string{httpx(endpoint, 200), "Negotiated protocol version: 2025-11-25"}
	atDebug := append(inStep(endpoint), "Negotiated protocol version: 2025-11-25")
	for name, start := range map[string][]string{
		"INFO first":       dialecttest.Lines(atInfo, atDebug),
		"DEBUG first":      dialecttest.Lines(atDebug, atInfo),
		"with no session":  dialecttest.Lines(atDebug, stateless),
		"without httpcore": atDebug,
	} {
		c := dialecttest.Case{Log: dialecttest.Lines(start, call(1), httpx(endpoint, 504))}
		_, findings := dialecttest.Read(t, c.Render(dialecttest.Plain), Dialect)
		if got := verdicttest.Summary(findings); got != "1 proxy-timeout likely" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestTheQuieterClientsFailureIsListed(t *testing.T) {
	start := dialecttest.Lines(inStep(endpoint), httpx(endpoint, 200), "Received session ID: quiet")
	check(t, []dialecttest.Case{
		{Name: "504", Log: dialecttest.Lines(start, httpx(endpoint, 504)), Want: "proxy-timeout likely"},
		{Name: "a timeout, twice", Log: dialecttest.Lines(start, timedOut, timedOut), Want: "undetermined undetermined"},
	})
}

func TestAtInfo(t *testing.T) {
	handshake := []string{httpx(endpoint, 200), "Received session ID: s1", httpx(endpoint, 202)}
	check(t, []dialecttest.Case{
		{Name: "a 504", Log: dialecttest.Lines(handshake, httpx(endpoint, 504)), Want: "proxy-timeout proven"},
		{Name: "another service's 504", Log: dialecttest.Lines(handshake, httpx(modelAPI, 504))},
		{Name: "a token that is renewed", Log: dialecttest.Lines(handshake, httpx(endpoint, 401), httpx(endpoint, 200))},
		{
			Name: "a 401 that ends the session",
			Log:  dialecttest.Lines(handshake, httpx(endpoint, 401), handshake),
			Want: "auth-rejected likely",
		},
		{
			Name: "2.x tries server/discover",
			Log:  dialecttest.Lines(handshake, "httpx2 INFO "+httpx(endpoint, 400), handshake),
		},
	})
}

func format(at time.Time, text string) string {
	return at.Format("2006-01-02 15:04:05,000") + " DEBUG " + text
}

func version2Cases() []dialecttest.Case {
	send := func(ms, id int) string {
		return fmt.Sprintf("@%d Sending client message: jsonrpc='2.0' id=%d method='tools/call' params={'q': 'SECRET'}", ms, id)
	}
	got := func(ms, id int) string { return fmt.Sprintf("@%d SSE message: jsonrpc='2.0' id=%d result={}", ms, id) }
	const (
		timeout = "@30001 call failed: Request 'tools/call' timed out"
		abort   = "@30001 aborting in-flight POST for cancelled request 1"
		cancel  = "@30001 Sending client message: jsonrpc='2.0' method='notifications/cancelled' " +
			"params={'requestId': 1, 'reason': 'timed out after 30.0s'}"
		lost = "@52 call failed: SSE stream ended without a response"
	)
	stream := "@3 " + sseHeaders
	return []dialecttest.Case{
		{
			Name: "a timeout, then its abort",
			Log:  connected(send(1, 1), stream, timeout, abort),
			Want: "1 server-silent likely",
		},
		{
			Name: "an abort, then its timeout",
			Log:  connected(send(1, 1), stream, abort, timeout),
			Want: "1 server-silent likely",
		},
		{
			Name: "a cancellation says whose timeout it was", Want: "1 server-silent likely",
			Log: connected(send(1, 1), stream, send(4, 2), "@5 "+sseHeaders, timeout, cancel, timeout, got(30005, 2)),
		},
		{Name: "a stream that ends", Log: connected(send(1, 1), stream, "@51 "+bodyOver, lost),
			Want: "1 leg-lost likely"},
		{
			Name: "a stream that breaks", Want: "1 leg-lost proven",
			Log: connected(send(1, 1), stream, "@51 "+failed("ReadError()"), "@51 SSE stream ended", lost, lost),
		},
		{
			Name: "one of two streams ends", Want: "1 leg-lost likely",
			Log: connected(send(1, 1), send(2, 2), "@3 SSE message: jsonrpc='2.0' method='notifications/message'",
				lost, got(90, 2)),
		},
		{
			Name: "resuming fails", Want: "1 resume-failed likely",
			Log: connected(send(1, 1), "@9 SSE stream disconnected, reconnecting...",
				"@2009 failed: SSE stream ended and reconnection attempts were exhausted"),
		},
		{
			Name: "a failing status",
			Log:  connected(send(1, 1), "@9 failed: Server returned an error response"),
			Want: "1 http-error likely",
		},
		{
			Name: "the standalone GET breaks", Requests: 1,
			Log: connected("GET SSE connection established", send(1, 1), stream, "@9 "+failed("ReadError()"),
				"@9 GET stream error", got(90, 1)),
		},
		{
			Name: "a 504 among two calls", Want: "1 proxy-timeout likely, 2 still-open likely",
			Log: connected(send(1, 1), send(55001, 2), "@60001 "+httpx(endpoint, 504)),
		},
	}
}

func TestVersion2(t *testing.T) {
	cases := version2Cases()
	dialecttest.Run(t, Dialect, format, cases)
	source, events := dialecttest.Events(t, cases[0].Render(format), Dialect)
	if sdk := source.Lanes[events[0].Lane].SDK; sdk != capture.Python2 {
		t.Errorf("the SDK is %v", sdk)
	}
}

func TestOtherProgramsLinesAreLeftAlone(t *testing.T) {
	log := httpx(modelAPI, 500) + "\n" + bodyOver + "\nSending client message: hello\n"
	if source, _ := dialecttest.Read(t, log, Dialect); source.Understood != 0 {
		t.Errorf("%d lines were taken", source.Understood)
	}
}

func TestServersThatDifferOnlyInTheirQuery(t *testing.T) {
	const connecting = "Connecting to StreamableHTTP endpoint: "
	const billing, search = endpoint + "?server=billing", endpoint + "?server=search"
	answered := func(url string) []string { return []string{headers(url, 200, "application/json"), bodyOver} }
	check(t, []dialecttest.Case{
		{
			Name: "one's success is no retry of the other's failure", Want: "0 http-error proven", Requests: 2,
			Log: dialecttest.Lines(connecting+billing, call(0), headers(billing, 503, ""), bodyOver,
				connecting+search, call(0), answered(search)),
		},
		{
			Name: "the first to connect is called last", Want: "0 http-error proven", Requests: 2,
			Log: dialecttest.Lines(connecting+billing, connecting+search, call(0), headers(billing, 503, ""), bodyOver,
				call(0), answered(search)),
		},
		{
			Name: "httpx adds to the query", Want: "0 http-error proven", Requests: 1,
			Log: dialecttest.Lines(connecting+billing, call(0), headers(billing+"&key=SECRET", 500, ""), bodyOver),
		},
	})
}

func TestAFailureInAnExcerptWithoutTheHandshake(t *testing.T) {
	const plain = "https://example.com/tools"
	check(t, []dialecttest.Case{
		{Name: "504", Log: []string{call(4), httpx(endpoint, 504)}, Requests: 1, Want: "4 proxy-timeout proven"},
		{Name: "401", Log: []string{call(4), httpx(endpoint, 401)}, Requests: 1, Want: "4 auth-rejected likely"},
		{Name: "any URL", Log: []string{call(4), httpx(plain, 504)}, Requests: 1, Want: "4 proxy-timeout likely"},
		{
			Name: "with its traceback", Requests: 1, Want: "4 proxy-timeout likely",
			Log: []string{call(4), httpx(plain, 504), "httpx.HTTPStatusError: Server error '504 X' for url '" + plain + "'"},
		},
		{
			Name: "a later call shows the URL", Requests: 2, Want: "4 proxy-timeout proven",
			Log: []string{call(4), httpx(plain, 504), call(5), httpx(plain, 200), answer(5)},
		},
		{
			Name: "another API's failure", Requests: 1,
			Log: []string{call(4), httpx(modelAPI, 429), httpx(plain, 200), answer(4)},
		},
		{
			Name: "a sign-in that works", Requests: 1,
			Log: []string{call(4), httpx(endpoint, 401), httpx(endpoint+"/token", 200), httpx(endpoint, 200), answer(4)},
		},
	})
}

func TestAGuessAmongParallelCallsProvesNothing(t *testing.T) {
	const html = "Unexpected content type: text/html"
	const unreadable = "failed: Failed to parse SSE message: 1 validation error for union[JSONRPCRequest,JSONRPCNotification]"
	check(t, []dialecttest.Case{
		{
			Name: "a page and a stream that stays silent", Want: "2 still-open likely, 3 content-type likely",
			Log: dialecttest.Lines(call(2), call(3), sseHeaders, headers(endpoint, 200, "text/html"), html),
		},
		{
			Name: "the likeliest call is answered after all", Want: "2 content-type likely",
			Log: dialecttest.Lines(call(2), call(3), html, answer(3)),
		},
		{
			Name: "one of two hidden answers is unreadable", Want: "2 malformed-response likely",
			Log: dialecttest.Lines(call(2), call(3), httpx(endpoint, 200), httpx(endpoint, 200), "Error parsing SSE message", unreadable, answer(3)),
		},
	})
}

func TestAnApplicationsOwnDeadline(t *testing.T) {
	traceback := func(frame string) []string {
		return []string{
			"Traceback (most recent call last):", frame, "asyncio.exceptions.CancelledError",
			"Traceback (most recent call last):", `  File "/usr/lib/python3.12/asyncio/timeouts.py", line 115, in __aexit__`, "TimeoutError",
		}
	}
	inCall := traceback(`  File "/app/lib/mcp/shared/session.py", line 292, in send_request`)
	elsewhere := traceback(`  File "/app/lib/asyncpg/pool.py", line 12, in acquire`)
	const callOf2x = "Sending client message: jsonrpc='2.0' id=3 method='tools/call' params={}"
	const cancel = "Sending client message: jsonrpc='2.0' method='notifications/cancelled' params={'requestId': 3, 'reason': 'caller cancelled'}"
	check(t, []dialecttest.Case{
		{Name: "before the answer", Want: "3 server-slow likely", Log: dialecttest.Lines(call(3), sseHeaders, inCall, answer(3))},
		{Name: "of another wait", Log: dialecttest.Lines(call(3), sseHeaders, elsewhere, answer(3))},
		{
			Name: "in a JSON line", Want: "3 server-slow likely",
			Log: dialecttest.Lines(call(3), sseHeaders, fmt.Sprintf(`{"message":"failed","exc_info":%q}`, strings.Join(inCall, "\n")), answer(3)),
		},
		{
			Name: "its cancellation names the later of two calls", Want: "3 server-silent likely",
			Log: dialecttest.Lines(call(2), sseHeaders, callOf2x, sseHeaders, inCall, cancel, answer(2)),
		},
		{
			Name: "two calls wait, and one has a round wait", Want: "2 server-slow likely",
			Log: dialecttest.Lines("@0 "+call(2), sseHeaders, "@700 "+call(3), sseHeaders, "@2000 failed", inCall, "@2500 "+answer(2), answer(3)),
		},
		{Name: "after its cancellation", Want: "3 server-silent likely", Log: dialecttest.Lines(call(3), sseHeaders, cancel, inCall)},
	})
}

func TestALateAnswer(t *testing.T) {
	const unknownID = `@1701 handler: RuntimeError("Received response with an unknown request ID: SessionMessage(` +
		`message=JSONRPCMessage(root=JSONRPCResponse(jsonrpc='2.0', id=3, result={'text': 'SECRET'})), metadata=None)")`
	for _, c := range []struct {
		name, want string
		log        []string
	}{
		{"a quick answer", "answered proven", connected("@0 "+call(3), sseHeaders, "@90 "+answer(3))},
		{"a slow answer", "answered likely", connected("@0 "+call(3), sseHeaders, "@1700 "+answer(3))},
		{"nobody waits for it", "server-slow likely", connected("@0 "+call(3), sseHeaders, "@1700 "+answer(3), unknownID)},
		{"nobody waits for its JSON", "server-slow likely", connected("@0 "+call(3), "@1700 "+jsonHeaders, bodyOver, unknownID)},
		{
			"nobody waits for its copy", "answered likely",
			connected("@0 "+call(3), sseHeaders, "@1700 "+answer(3), "@1700 "+answer(3), unknownID),
		},
	} {
		log := dialecttest.Case{Log: c.log}
		_, findings := dialecttest.Read(t, log.Render(format), Dialect)
		if len(findings) != 1 || findings[0].String() != c.want {
			t.Errorf("%s: got %v, want %s", c.name, findings, c.want)
		}
	}
}

func TestA401BesideAnotherSession(t *testing.T) {
	both := inStep(endpoint, endpoint)
	bothAtInfo := []string{httpx(endpoint, 200), "Received session ID: s1", httpx(endpoint, 200), "Received session ID: s2"}
	refusal, success, token := httpx(endpoint, 401), httpx(endpoint, 200), httpx("https://example.com/token", 200)
	check(t, []dialecttest.Case{
		{
			Name: "the other's call has the same id", Want: "1 auth-rejected likely",
			Log: dialecttest.Lines(both, call(1), headers(endpoint, 401, ""), bodyOver, call(1), sseHeaders, answer(1)),
		},
		{
			Name: "both are answered",
			Log: dialecttest.Lines(both, call(1), headers(endpoint, 401, ""), bodyOver, call(1),
				sseHeaders, answer(1), sseHeaders, answer(1)),
		},
		{Name: "at INFO", Log: dialecttest.Lines(bothAtInfo, refusal, success, success), Want: "auth-rejected likely"},
		{Name: "at INFO, a new token", Log: dialecttest.Lines(bothAtInfo, refusal, success, token, success, success)},
		{Name: "at INFO, both sign in", Log: dialecttest.Lines(bothAtInfo, refusal, refusal, token, token, success, success)},
		{
			Name: "at INFO, a DELETE is no repeat", Want: "auth-rejected likely",
			Log: dialecttest.Lines(bothAtInfo[:2], refusal, strings.Replace(success, "POST", "DELETE", 1)),
		},
	})
}

func TestACutJSONBody(t *testing.T) {
	const (
		getOpen = "GET SSE connection established"
		getOver = "GET stream disconnected, reconnecting in 1000ms..."
		cut     = "3 connection-failed likely"
	)
	broken := failed("RemoteProtocolError()")
	check(t, []dialecttest.Case{
		{Name: "it ends the log", Log: connected(getOpen, call(3), jsonHeaders, broken), Want: cut},
		{
			Name: "the GET breaks first", Want: cut,
			Log: connected(getOpen, call(3), jsonHeaders, broken, "GET stream error", getOver, broken),
		},
		{
			Name: "only the GET breaks", Requests: 1,
			Log: connected(getOpen, call(3), jsonHeaders, broken, "GET stream error", getOver, bodyOver),
		},
		{
			Name: "the GET ends while the body is stalled", Want: cut,
			Log: connected(getOpen, call(3), jsonHeaders, call(4), jsonHeaders, bodyOver, bodyOver, getOver, broken),
		},
		{
			Name: "only its traceback shows it", Want: cut,
			Log: connected(call(3), httpx(endpoint, 200),
				`    |   File "/app/lib/mcp/client/streamable_http.py", line 388, in _handle_json_response`,
				"    | httpx2.RemoteProtocolError: peer closed connection without sending complete message body"),
		},
		{
			Name: "earlier calls may be open too", Want: "2 undetermined undetermined, 3 malformed-response likely",
			Log: connected(call(2), call(3), "Error parsing JSON response"),
		},
	})
}

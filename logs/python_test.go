package logs

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestPythonLoggingFormats(t *testing.T) {
	record := regexp.MustCompile(`(?m)^(\S+) (\S+),(\d+) - (\S+) - (\w+) - (.*)$`)
	log := recordedLog(t, "python.concurrent-one-reset")
	calls, _ := judgeCalls(log)
	want, _ := calls[4].WastedWait()
	asJSON := record.ReplaceAllStringFunc(log, func(line string) string {
		m := record.FindStringSubmatch(line)
		return fmt.Sprintf(`{"asctime":"%s %s,%s","name":%q,"message":%q}`, m[1], m[2], m[3], m[4], m[6])
	})
	for text, timed := range map[string]bool{
		record.ReplaceAllString(log, "$5:$4:$6"):                            false,
		record.ReplaceAllString(log, "$6"):                                  false,
		record.ReplaceAllString(log, "$1 $2.$3 | $5 | $4:send:12 - $6"):     true,
		record.ReplaceAllString(log, "$5 [${1}T$2.${3}+02:00] [4711] $6"):   true,
		record.ReplaceAllString(log, "\x1b[32m$1 $2,$3\x1b[0m [$5] $4: $6"): true,
		asJSON: true,
	} {
		name, _, _ := strings.Cut(text, "\n")
		logCase{name, text, 7, "4 tools/call leg-lost proven"}.check(t)
		if calls, _ := judgeCalls(text); len(calls) == 7 {
			if wait, ok := calls[4].WastedWait(); ok != timed || ok && wait != want {
				t.Errorf("%s: the wasted wait is %v (%t), not %v", name, wait, ok, want)
			}
		}
	}
}

func TestPythonTellsSessionsApart(t *testing.T) {
	log := recordedLog(t, "python.two-servers")
	first := regexp.MustCompile(`Received session ID: (\S+)`).FindStringSubmatch(log)[1]
	calls, _ := judgeCalls(log)
	for _, c := range calls {
		if c.verdict.Cause != "leg-lost" {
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

const pyEndpoint = "https://example.com/mcp"

func pyCall(id int) string {
	return "Sending client message: root=JSONRPCRequest(method='tools/call', params=None, jsonrpc='2.0', id=" + strconv.Itoa(id) + ")"
}

func pyAnswer(id int) string {
	return "SSE message: root=JSONRPCResponse(jsonrpc='2.0', id=" + strconv.Itoa(id) + ", result={})"
}

func pyHeaders(url string, status int, contentType string) string {
	return fmt.Sprintf("receive_response_headers.complete return_value=(b'HTTP/1.1', %d, b'', [(b'Content-Type', b'%s')])\n"+
		"HTTP Request: POST %s \"HTTP/1.1 %[1]d X\"\nreceive_response_body.started request=<Request [b'POST']>", status, contentType, url)
}

func TestPythonPlacesWhatNamesNoRequest(t *testing.T) {
	const (
		connect = "Connecting to StreamableHTTP endpoint: " + pyEndpoint
		ended   = "receive_response_body.complete\nresponse_closed.complete"
		timeout = "failed: Timed out while waiting for response to ClientRequest. Waited 1.0 seconds."
		model   = "https://api.example.com/v1/chat"
	)
	stream, body := pyHeaders(pyEndpoint, 200, "text/event-stream"), pyHeaders(pyEndpoint, 200, "application/json")
	failed := func(exception string) string {
		return "receive_response_body.failed exception=" + exception + "\nresponse_closed.complete"
	}
	session := func(lines ...string) string { return joinLines(connect, joinLines(lines...)) }
	checkLogCases(t, []logCase{
		{"the standalone GET ends", session("GET SSE connection established", pyCall(0), stream, ended, "GET stream disconnected, reconnecting in 1000ms...", timeout), 1, "0 tools/call server-silent proven"},
		{"the standalone GET breaks", session("GET SSE connection established", pyCall(0), stream, failed("ReadError()"), "GET stream error: ", timeout), 1, "0 tools/call server-silent proven"},
		{"another service fails", session(pyCall(0), stream, pyHeaders(model, 500, "application/json"), ended, timeout), 1, "0 tools/call server-silent proven"},
		{"an end that may be another service's", session(pyCall(0), stream, pyHeaders(model, 200, "text/event-stream"), ended, timeout), 1, "0 tools/call undetermined undetermined"},
		{"httpx's own timer", session(pyCall(0), stream, failed("ReadTimeout(TimeoutError())"), "SSE stream ended: ", "2026-01-02 03:04:05,678 "+timeout), 1, "0 tools/call client-closed proven"},
		{"the same without a clock", session(pyCall(0), stream, failed("ReadTimeout(TimeoutError())"), "SSE stream ended: ", timeout), 1, "0 tools/call client-closed proven"},
		{"one timeout logged twice", session(pyCall(0), stream, timeout, timeout), 1, "0 tools/call server-silent proven"},
		{"one JSON body for two calls", session(pyCall(0), pyCall(1), body, ended, timeout), 2, "0 tools/call server-silent likely"},
		{"a refusal among two calls", session(pyCall(0), pyCall(1), pyHeaders(pyEndpoint, 500, "text/plain"), stream, pyAnswer(1)), 2, "0 tools/call http-error likely"},
		{"a redirect", session(pyCall(0), pyHeaders(pyEndpoint, 307, ""), ended, pyHeaders(pyEndpoint+"/", 200, "application/json"), ended), 1, ""},
		{"a sign-in", session(pyCall(0), pyHeaders(pyEndpoint, 401, ""), ended, pyHeaders("https://example.com/token", 200, "application/json"), ended, body, ended), 1, ""},
		{"a body that is not JSON", session(pyCall(0), body, ended, "Error parsing JSON response", timeout), 1, "0 tools/call malformed-response proven"},
		{"a named keep-alive", session(pyCall(0), stream, "Unknown SSE event: ping", timeout), 1, "0 tools/call server-silent proven"},
		{"a payload that quotes a message", session(strings.Replace(pyCall(0), "None", "{'text': ' "+timeout+"'}", 1), stream, pyAnswer(0)), 1, ""},
		{"a 404 that only the application shows", joinLines(pyCall(0), "lookup failed: Session terminated"), 1, "0 tools/call session-expired likely"},
		{"a timeout on stdio", joinLines(timeout), 1, "- - undetermined undetermined"},
	})
}

func FuzzPython(f *testing.F) { fuzzDialect(f, "python") }

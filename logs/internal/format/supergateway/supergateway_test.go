package supergateway

import (
	"os"
	"slices"
	"strings"
	"testing"

	"mcpaudit/capture"
	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialecttest"
	"mcpaudit/logs/internal/host/hosttest"
	"mcpaudit/rules"
)

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func FuzzDialect(f *testing.F) {
	dialecttest.Fuzz(f, Dialect, hosttest.Render(dialecttest.Plain, append(childCases(), remoteCases()...))...)
}

func output(messages ...string) []string {
	return []string{prefix + strings.Join(messages, "\n"+prefix)}
}

func toChild(message string) string { return "StreamableHttp → Child: " + message }

func fromChild(message string) string { return "Child → StreamableHttp: " + message }

func counted(session, reason string) string {
	return "SessionAccessCounter.inc() " + session + ", caused by " + reason
}

func inSession(session, message string) string {
	return counted(session, "POST request for existing session") + "\n" + prefix + toChild(message)
}

const crashed = "Child exited: code=1, signal=null"

func childCases() []dialecttest.Case {
	call, result := toChild(hosttest.Call(1)), fromChild(hosttest.Result(1))
	timeout := toChild(hosttest.Cancel(1, hosttest.TimedOut))
	onChannel := "SSE → Child (session a): " + hosttest.Call(1)
	printed := "Child → SSE: {\n  result: { content: [ [Object] ], note: 'SECRET\\n' +\n    'more' },\n  jsonrpc: '2.0',\n  id: 1\n}"
	return []dialecttest.Case{
		{
			Name: "stray text alone",
			Log:  output(call, "Child non-JSON: SECRET", fromChild(`{"level":30}`), result), Requests: 1,
		},
		{
			Name: "an answer that cannot be sent", Want: "1 leg-lost likely",
			Log: output(call, result, "Failed to send to StreamableHttp Error: No connection established for request ID: 1"),
		},
		{
			Name: "the first of two answers cannot be sent", Want: "1 leg-lost likely",
			Log: output(call, toChild(hosttest.Call(2)), result, fromChild(hosttest.Result(2)),
				"Failed to send to StreamableHttp Error: No connection established for request ID: 1"),
		},
		{
			Name: "stderr alone", Want: "leg-lost likely",
			Log: output("Failed to send to StreamableHttp Error: No connection established for request ID: 1"),
		},
		{
			Name: "an answer after its channel has closed", Want: "1 undetermined undetermined",
			Log: output(onChannel, "SSE connection closed (session a)", printed),
		},
		{
			Name: "text before the answer", Want: "1 malformed-response proven",
			Log: output(call, `Child non-JSON: ok {"n":1} `+hosttest.Result(1), timeout),
		},
		{Name: "the child dies", Log: output(call, "Child stderr: SECRET", crashed), Want: "1 process-exited proven"},
		{
			Name: "another POST's child is stopped",
			Log:  output(call, "Child exited: code=null, signal=SIGTERM", result), Requests: 1,
		},
		{
			Name: "two clients use one id", Requests: 2,
			Log: output("Starting...", call, call, result, result),
		},
		{
			Name: "one of two children dies",
			Log:  output(call, toChild(hosttest.Call(2)), crashed, result),
			Want: "2 process-exited likely",
		},
		{
			Name: "the next line says whose child died", Want: "2 process-exited proven",
			Log: output(inSession("a", hosttest.Call(1)), inSession("b", hosttest.Call(2)), crashed,
				"SessionAccessCounter.clear() b, caused by child process failure", result),
		},
		{
			Name: "a DELETE", Want: "1 session-teardown likely",
			Log: output(inSession("a", hosttest.Call(1)), counted("a", "DELETE request for existing session")),
		},
		{
			Name: "the call's connection closes", Want: "1 undetermined undetermined",
			Fits: []string{"leg-lost", "client-closed"},
			Log:  output(inSession("a", hosttest.Call(1)), counted("a", "POST response closed")),
		},
		{Name: "a late answer", Log: output(call, timeout, "Child stderr: still working", result), Want: "1 server-slow proven"},
		{Name: "HTTP+SSE", Log: output(onChannel, printed), Requests: 1},
		{
			Name: "the shared stream closes", Log: output(onChannel, "Client disconnected (session a)"),
			Want: "1 undetermined undetermined", Fits: []string{"channel-lost", "client-closed"},
		},
	}
}

func remoteCases() []dialecttest.Case {
	const call = "Stdio → Streamable HTTP: {\n  jsonrpc: '2.0',\n  id: 1,\n  method: 'tools/call',\n" +
		"  params: { name: 'find', arguments: { q: 'SECRET' } }\n}"
	const refusal = "Error: Error POSTing to endpoint (HTTP 504): Gateway Timeout"
	return []dialecttest.Case{
		{
			Name: "an answer",
			Log:  output(call, "Response: { jsonrpc: '2.0', id: 1, result: { content: [ [Object] ] } }"), Requests: 1,
		},
		{
			Name: "a broken stream", Want: "1 leg-lost likely",
			Log: output(call, "Streamable HTTP error: Error: SSE stream disconnected: TypeError: terminated",
				"Request error: "+hosttest.TimedOut),
		},
		{
			Name: "a JSON body that breaks off", Want: "1 connection-failed likely",
			Log: output(call, "Streamable HTTP error: TypeError: terminated", "Request error: TypeError: terminated"),
		},
		{
			Name: "a failure beside a call that is answered later", Want: "1 connection-failed proven", Requests: 2,
			Log: output(call, strings.Replace(call, "id: 1", "id: 2", 1), "Request error: TypeError: fetch failed",
				"Response: { jsonrpc: '2.0', id: 2, result: {} }"),
		},
		{
			Name: "the failure of a call from before the log", Want: "proxy-timeout proven", Requests: 2,
			Log: output(call, "Request error: "+refusal, "Response: { jsonrpc: '2.0', id: 1, result: {} }"),
		},
		{
			Name: "a refusal beside a cancelled call", Want: "1 cancelled proven, 2 proxy-timeout likely", Requests: 2,
			Log: output(call, "Stdio → Streamable HTTP: "+hosttest.Cancel(1, "User pressed stop"),
				strings.Replace(call, "id: 1", "id: 2", 1), "Request error: "+refusal),
		},
		{
			Name: "a refusal", Want: "1 proxy-timeout proven", Requests: 1,
			Log: output(call, "Streamable HTTP error: "+refusal, "Request error: "+refusal),
		},
	}
}

func TestInFrontOfAChild(t *testing.T) { dialecttest.Run(t, Dialect, dialecttest.Plain, childCases()) }

func TestInFrontOfARemoteServer(t *testing.T) {
	dialecttest.Run(t, Dialect, dialecttest.Plain, remoteCases())
}

func TestRecordedLogs(t *testing.T) {
	for name, want := range map[string]string{
		"sse-crash":         "2 process-exited proven",
		"sse-silent":        "2 server-silent proven",
		"stateful-crash":    "2 process-exited proven",
		"stateless-crash":   "2 process-exited proven",
		"stateless-healthy": "",
		"remote-504":        "2 proxy-timeout proven",
		"remote-reset":      "2 leg-lost likely",
	} {
		log, err := os.ReadFile("testdata/" + name + ".log")
		if err != nil {
			t.Fatal(err)
		}
		_, findings := dialecttest.Read(t, string(log), Dialect)
		if got := verdicttest.Summary(findings); got != want || len(findings) != 3 {
			t.Errorf("%s: got %q among %d requests, want %q among 3", name, got, len(findings), want)
		}
	}
}

func TestAnAnswerIsProvenOnlyWhereItsLossWouldShow(t *testing.T) {
	const closed, stopped = "StreamableHttp connection closed", "Child exited: code=null, signal=SIGTERM"
	call, result := toChild(hosttest.Call(1)), fromChild(hosttest.Result(1))
	for name, test := range map[string]struct {
		log  []string
		want rules.Confidence
	}{
		"stdout alone":             {output(call, result, closed), rules.Likely},
		"stderr after the answer":  {output(call, result, closed, stopped), rules.Proven},
		"stderr before it":         {output("Child stderr: ready", call, result), rules.Proven},
		"stdout with its sessions": {output(inSession("a", hosttest.Call(1)), result), rules.Proven},
		"stdout on HTTP+SSE": {
			output("SSE → Child (session a): "+hosttest.Call(1), "Child → SSE: "+hosttest.Result(1)), rules.Proven,
		},
	} {
		source, findings := dialecttest.Read(t, test.log[0]+"\n", Dialect)
		if len(findings) != 1 || findings[0].Cause != "answered" || findings[0].Confidence != test.want {
			t.Errorf("%s: got %v, want answered %v", name, findings, test.want)
		}
		if hasNote := len(source.Notes) > 0; hasNote != (test.want == rules.Likely) {
			t.Errorf("%s: the notes are %q", name, source.Notes)
		}
	}
}

func TestTriggers(t *testing.T) {
	for line, want := range map[string]capture.TriggerKind{
		crashed: capture.TriggerServerExit,
		"Child non-JSON: ok " + hosttest.Result(1): capture.TriggerStrayOutput,
	} {
		_, events := dialecttest.Events(t, output(toChild(hosttest.Call(1)), line)[0]+"\n", Dialect)
		if got := events[len(events)-1].Trigger; got == nil || got.Kind != want {
			t.Errorf("%s: the trigger is %+v, want %v", line, got, want)
		}
	}
}

const childFailure = "SessionAccessCounter.clear() a, caused by child process failure"

func TestAChildsFailureOnStdout(t *testing.T) {
	call, other := inSession("a", hosttest.Call(1)), inSession("b", hosttest.Call(2))
	const want = "1 process-exited proven"
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{Name: "with no stderr", Log: output(call, childFailure), Want: want},
		{Name: "before the exit", Log: output(call, childFailure, crashed), Want: want},
		{Name: "long after it", Log: output(call, crashed, "Response finished b", childFailure), Want: want},
		{Name: "beside another session", Log: output(call, other, childFailure, crashed), Want: want + ", 2 still-open proven"},
		{
			Name: "below the line of the session",
			Log:  output(toChild(hosttest.Call(1)), childFailure, counted("a", "POST response finished")), Want: "1 process-exited likely",
		},
		{Name: "while it is idle", Log: output(other, fromChild(hosttest.Result(2)), crashed, childFailure), Requests: 1},
	})
}

func TestAFailureOfACallFromBeforeTheLog(t *testing.T) {
	const (
		unsent = "Failed to send to StreamableHttp Error: No connection established for request ID: 1"
		exited = "process-exited likely"
	)
	call, named, result := toChild(hosttest.Call(2)), inSession("b", hosttest.Call(2)), fromChild(hosttest.Result(2))
	spoiled := "Child non-JSON: ok " + hosttest.Result(1)
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{Name: "its session's child fails", Log: output(named, childFailure, counted("a", "POST response finished"), result), Want: exited},
		{Name: "a crash during a healthy call", Log: output(call, crashed, result), Want: exited, Requests: 2},
		{Name: "a crash after one", Log: output(call, result, crashed), Want: exited, Requests: 2},
		{Name: "a stopped child that exits with 1", Log: output(call, result, "StreamableHttp connection closed", crashed)},
		{Name: "a crash in a whole log", Log: output("Starting...", call, result, crashed)},
		{Name: "its connection closes", Log: output(named, counted("a", "POST response closed"), result), Want: "undetermined undetermined"},
		{Name: "its answer cannot be sent", Log: output(call, fromChild(hosttest.Result(1)), unsent, result), Want: "1 leg-lost likely"},
		{Name: "text before its answer", Log: output(call, spoiled, result), Want: "malformed-response likely"},
		{Name: "a child that logs its answer", Log: output(call, fromChild(hosttest.Result(1)), spoiled, result)},
		{Name: "after it has answered another", Log: output(call, fromChild(hosttest.Result(1)), result, spoiled)},
	})
}

func TestARequestThatAShipperSentAgain(t *testing.T) {
	post := func(count string) string {
		return strings.Join([]string{
			counted("a", "POST request for existing session"), "Session access count " + count + " for a", toChild(hosttest.Call(1)),
		}, "\n"+prefix)
	}
	onChannel := "SSE → Child (session a): " + hosttest.Call(1)
	relayed := "Stdio → SSE: " + hosttest.Call(1)
	result := fromChild(hosttest.Result(1))
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{Name: "with its session", Log: output(post("0 -> 1"), post("0 -> 1"), result), Requests: 1},
		{Name: "without", Log: output(post("0 -> 1"), toChild(hosttest.Call(1)), result), Requests: 1},
		{Name: "on HTTP+SSE", Log: output(onChannel, onChannel, "Child → SSE: "+hosttest.Result(1)), Requests: 1},
		{Name: "to a remote server", Log: output(relayed, relayed, "Response: "+hosttest.Result(1)), Requests: 1},
		{
			Name: "after text has spoiled its answer", Want: "1 malformed-response proven", Requests: 1,
			Log: output(post("0 -> 1"), "Child non-JSON: ok "+hosttest.Result(1), post("0 -> 1")),
		},
	})
	_, findings := dialecttest.Read(t, output(post("0 -> 1"), post("1 -> 2"))[0]+"\n", Dialect)
	if got, want := verdicttest.Summary(findings), "1 id-collision proven, 1 id-collision proven"; got != want {
		t.Errorf("a second POST, which raises the count: got %q, want %q", got, want)
	}
}

func TestAChildThatEndsInAnOrderlyWay(t *testing.T) {
	const (
		start   = "Starting..."
		closed  = "StreamableHttp connection closed"
		done    = "Child exited: code=0, signal=null"
		stopped = "Child exited: code=null, signal=SIGTERM"
		exited  = "1 process-exited likely"
		waiting = "1 still-open likely"
	)
	call, result := toChild(hosttest.Call(1)), fromChild(hosttest.Result(1))
	other, otherResult := toChild(hosttest.Call(2)), fromChild(hosttest.Result(2))
	notice := toChild(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{Name: "with code 0", Log: output(start, call, done, closed), Want: exited},
		{Name: "by a signal that its shell reports", Log: output(call, "Child exited: code=143, signal=null", closed), Want: exited},
		{Name: "by a signal that the gateway did not send", Log: output(start, call, stopped, closed), Want: exited},
		{Name: "after a notification's child", Log: output(start, notice, call, done, closed, done, closed), Want: exited},
		{
			Name: "in a session", Want: exited,
			Log: output(start, "Running stateful server", other, otherResult, call, done, closed),
		},
		{Name: "it is a notification's", Log: output(start, notice, call, done, closed), Want: waiting},
		{Name: "it is an answered call's", Log: output(start, call, other, otherResult, done, closed), Want: waiting},
		{Name: "it was stopped", Log: output(start, call, closed, done), Want: waiting},
		{Name: "it is a refused POST's", Log: output(start, call, "StreamableHttp error: Error: Not Acceptable", stopped), Want: waiting},
		{Name: "it may have been stopped before the log", Log: output(call, stopped), Want: waiting},
		{Name: "the answer shows that it was another's", Log: output(call, done, closed, result), Requests: 1},
	})
}

func TestAnAnswerThatIsNoMessage(t *testing.T) {
	const proven = "1 malformed-response proven"
	call, timeout := inSession("a", hosttest.Call(1)), inSession("a", hosttest.Cancel(1, hosttest.TimedOut))
	dialecttest.Run(t, Dialect, dialecttest.Plain, []dialecttest.Case{
		{Name: "its error is text", Log: output(call, fromChild(`{"jsonrpc":"2.0","id":1,"error":"SECRET"}`), timeout), Want: proven},
		{Name: "it has no version", Log: output(call, fromChild(`{"id":1,"result":{}}`), timeout), Want: proven},
		{Name: "on HTTP+SSE", Log: output("SSE → Child (session a): "+hosttest.Call(1), "Child → SSE: { id: 1, result: {} }"), Want: proven},
		{
			Name: "its id may be a tool's own data", Want: "1 malformed-response likely",
			Log: output(call, fromChild(`{"id":1,"result":{},"took":3}`), timeout),
		},
		{Name: "the child's own log", Log: output(call, fromChild(`{"level":30,"id":1}`), timeout), Want: "1 server-silent likely"},
		{Name: "text comes before it", Log: output(call, `Child non-JSON: ok {"id":1,"result":{}}`, timeout), Want: proven},
		{Name: "text with an id", Log: output(call, `Child non-JSON: row {"id":1}`, timeout), Want: "1 server-silent likely"},
		{Name: "a valid answer follows", Log: output("Starting...", call, fromChild(`{"id":1}`), fromChild(hosttest.Result(1))), Requests: 1},
	})
}

func TestALogThatRunsNewestFirst(t *testing.T) {
	call := func(id string) string {
		return "Stdio → Streamable HTTP: {\n  jsonrpc: '2.0',\n  id: " + id + ",\n  method: 'tools/call'\n}"
	}
	const timeout = "Stdio → Streamable HTTP: {\n  jsonrpc: '2.0',\n  method: 'notifications/cancelled',\n" +
		"  params: {\n    requestId: 1,\n    reason: '" + hosttest.TimedOut + "'\n  }\n}"
	const broke = "Streamable HTTP error: Error: SSE stream disconnected: TypeError: terminated"
	byLine := strings.Split(output(call("1"), broke, timeout)[0], "\n")
	slices.Reverse(byLine)
	var byRecord []string
	for id := 5; id > 1; id-- {
		byRecord = append(byRecord, "Response: "+hosttest.Result(id), "Stdio → Streamable HTTP: "+hosttest.Call(id))
	}
	byRecord = append(byRecord, timeout, broke, call("1"))
	for name, log := range map[string]string{"line by line": strings.Join(byLine, "\n"), "record by record": output(byRecord...)[0]} {
		_, findings := dialecttest.Read(t, log+"\n", Dialect)
		if got, want := verdicttest.Summary(findings), "1 leg-lost likely"; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

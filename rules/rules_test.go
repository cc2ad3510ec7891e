package rules_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcpaudit/capture"
	. "mcpaudit/internal/verdicttest"
	"mcpaudit/rules"
)

const (
	eof   = capture.EndEOF
	reset = capture.EndError
	abort = capture.EndClientAbort
	open  = capture.EndOpen

	primed = "id: e1\ndata: \n\n"

	// The reasons of a bare abort(), and of AbortSignal.timeout().
	aborted        = "AbortError: This operation was aborted"
	signalTimedOut = "TimeoutError: The operation was aborted due to timeout"

	acknowledged = `{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged"}`
	logMessage   = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info"}}`
	needsInput   = `{"jsonrpc":"2.0","id":3,"result":{"resultType":"input_required","requestState":"a"}}`
	bringsInput  = `{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"lookup","requestState":"a"}}`
	cancelsTask  = `{"jsonrpc":"2.0","id":9,"method":"tasks/cancel","params":{"taskId":"t"}}`
	halfAnEmoji  = `{"jsonrpc":"2.0","id":3,"result":{"text":"cut \ud83d"}}`
	taskStarted  = `{"jsonrpc":"2.0","id":3,"result":{"task":{"taskId":"t","status":"working"}}}`
)

func stateless(s *Scene) { s.Session, s.Protocol = "", "2026-07-28" }

// legacy opens the shared stream of an HTTP+SSE session, to which the scene then posts.
func legacy(s *Scene) Leg {
	s.Session, s.Protocol, s.URL = "", "", "http://tools.test/sse"
	stream := s.Get(0, "").Stream(1).Bytes(1, "event: endpoint\ndata: /messages?sessionId=abc\n\n")
	s.URL = "http://tools.test/messages?sessionId=abc"
	return stream
}

// handshake has the server issue the session "s1" to a client that has none yet.
func handshake(s *Scene) {
	s.Session = ""
	s.Send(0, 0, "initialize").Headers(1, 200, "application/json", "s1").Bytes(1, Result(0)).End(1, eof)
}

func stdio(s *Scene) {
	s.Source.Lanes = map[string]capture.Lane{"": {Transport: capture.Stdio}}
	s.Add(10, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "3", Method: "tools/call"})
}

// answerOtherClient has a call of HTTP+SSE time out, while a second client gets a result with an id.
func answerOtherClient(s *Scene, id int) {
	legacy(s)
	s.Call(10, 3).Reply(11, 202, "")
	s.Timeout(1010, 3)
	s.URL = "http://tools.test/sse"
	s.Get(2, "").Stream(3).Bytes(3, "event: endpoint\ndata: /messages?sessionId=def\n\n").Event(300, Result(id))
}

func diesAtWork(s *Scene, ms float64) {
	stdio(s)
	s.Source.Lanes = map[string]capture.Lane{"": {Transport: capture.Stdio, Vantage: capture.AtServer}}
	s.Add(ms, outOfMemory)
}

// answersWithoutClock has the answer directly follow the cancellation, in a log without times.
func answersWithoutClock(s *Scene, answer capture.Event) {
	s.Source.Lanes = map[string]capture.Lane{"": {Transport: capture.Stdio}}
	answer.ID = "3"
	answer.Record = 3
	s.Events = append(s.Events,
		capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "3", Method: "tools/call", Record: 1},
		capture.Event{Kind: capture.KindCancel, From: capture.Client, ID: "3", Means: capture.MeansTimeout, Record: 2},
		answer)
}

func resultOnPipe(s *Scene, client string, defects capture.Flags) {
	s.Source.Lanes = map[string]capture.Lane{"": {Transport: capture.Stdio}}
	s.Add(10, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "3", Method: "tools/call", Peer: client})
	s.Add(20, capture.Event{Kind: capture.KindResult, ID: "3", Flags: defects})
}

// poll asks for the state of the task "t", and gets it.
func poll(s *Scene, ms float64, status string) {
	s.Post(ms, fmt.Sprintf(`{"jsonrpc":"2.0","id":%.0f,"method":"tasks/get","params":{"taskId":"t"}}`, ms)).
		Reply(ms+1, 200, fmt.Sprintf(`{"jsonrpc":"2.0","id":%.0f,"result":{"taskId":"t","status":%q}}`, ms, status))
}

// failed is the only line on a call, in a log that shows nothing but errors.
func failed(s *Scene, e capture.Event) {
	s.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient, Hides: errorsOnly}}
	s.Add(50, e)
}

const errorsOnly = capture.HidesAll &^ (capture.HidesProtocol | capture.HidesGiveUps | capture.HidesOpenLegs)

func failure(set capture.Failure) capture.Event {
	return capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure, Failure: set}
}

var outOfMemory = capture.Event{
	Kind: capture.KindServerDown, Trigger: &capture.Trigger{Kind: capture.TriggerOutOfMemory, What: "it ran out of memory"},
}

// A scenario is filed under the cause that it fires, or nearly fires. The
// verdict is that of its last request with the id 3, or else of its last.
type scenario struct {
	name, want string
	play       func(*Scene)
}

var scenarios = map[string][]scenario{
	"leg-lost": {
		{"late for a caller whose timeout leaves no trace", "leg-lost likely", func(s *Scene) {
			s.Agent = "python-httpx/0.28.1"
			s.Call(0, 3).Stream(2).End(60010, reset)
		}},
		{"clean end", "leg-lost proven", func(s *Scene) { s.Call(0, 3).Stream(2).End(50, eof); s.Timeout(1000, 3) }},
		{"reset after progress", "leg-lost proven", func(s *Scene) { s.Call(0, 3).Stream(2).Event(9, Progress(3)).End(50, reset) }},
		{"cancelled afterwards", "leg-lost proven", func(s *Scene) { s.Call(0, 3).Stream(2).End(50, eof); s.Cancel(70, 3, "user") }},
		{"deleted afterwards", "leg-lost proven", func(s *Scene) { s.Call(0, 3).Stream(2).End(50, eof); s.Delete(50.5, 200) }},
		{"refused DELETE", "leg-lost proven", func(s *Scene) { s.Call(0, 3).Stream(2).End(50, eof); s.Delete(40, 405) }},
		{"line cut by the break", "leg-lost proven", func(s *Scene) { s.Call(0, 3).Stream(2).Bytes(9, `data: {"jsonrpc":"2.0","id":3,"res`).End(50, reset) }},
		{"the server's request has the same id", "leg-lost proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(9, Request(3, "sampling/createMessage")).End(50, eof)
			s.Timeout(1000, 3)
		}},
		{"hidden body", "leg-lost likely", func(s *Scene) { s.Call(0, 3).Stream(2).EndWith(50, eof, capture.BodyNotCaptured); s.Timeout(1000, 3) }},
		{"either side broke it", "leg-lost likely", func(s *Scene) { s.Call(0, 3).Stream(2).End(50, reset|abort); s.Timeout(1000, 3) }},
		{"damaged source", "leg-lost likely", func(s *Scene) { s.Call(0, 3).Stream(2).End(50, eof); s.Source.Cut = true }},
		{"hidden body that may be the answer", "undetermined undetermined", func(s *Scene) { s.Call(0, 3).Stream(2).EndWith(50, reset, capture.BodyNotCaptured) }},
		{"ended after the timeout", "server-silent proven", func(s *Scene) { s.Call(0, 3).Stream(2).End(1001, eof); s.Timeout(1000, 3) }},
		{"a lone error that says so", "leg-lost likely", func(s *Scene) { failed(s, failure(capture.FailedStream|capture.FailedMessage)) }},
		{"the server died during the wait", "leg-lost likely", func(s *Scene) {
			s.Add(-900, outOfMemory)
			failed(s, capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout, LimitMs: 2000})
		}},
		{"the server died before the call", "undetermined undetermined", func(s *Scene) {
			s.Add(-9000, outOfMemory)
			failed(s, capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout, LimitMs: 2000})
		}},
		{"a bridge on stdio says so", "leg-lost likely", func(s *Scene) {
			stdio(s)
			s.Add(50, capture.Event{Kind: capture.KindError, ID: "3", Code: -32001, Means: capture.MeansNoResponse})
		}},
		{"broke after the answer", "answered proven", func(s *Scene) { s.Call(0, 3).Stream(2).Event(9, Result(3)).End(50, reset) }},
	},
	"resume-failed": {
		{"a web page answers the GET", "resume-failed proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Bytes(3, primed).End(9, eof)
			s.Get(100, "e1").Headers(101, 200, "text/html", "")
			s.Timeout(1000, 3)
		}},
		{"an id with no data line", "leg-lost proven", func(s *Scene) {
			s.Agent = "node"
			s.Call(0, 3).Stream(2).Bytes(2, "id: e1\n\n").End(50, eof)
			s.Timeout(1000, 3)
		}},
		{"resumed from such an id", "answered proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Bytes(2, "id: e1\n\n").End(50, eof)
			s.Get(150, "e1").Stream(152).Event(160, Result(3)).End(161, eof)
		}},
		{"resumed, and silent after that", "server-silent proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Bytes(2, primed).End(50, eof)
			s.Get(150, "e1").Stream(152)
			s.Timeout(1000, 3)
		}},
		{"refused", "resume-failed proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Bytes(2, primed).End(50, eof)
			s.Get(150, "e1").Reply(152, 404, "")
			s.Timeout(1000, 3)
		}},
		{"polls given up", "resume-failed proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Bytes(2, primed).End(50, eof)
			s.Get(150, "e1").Stream(152).End(153, eof)
			s.Timeout(5000, 3)
		}},
		{"never tried", "resume-failed likely", func(s *Scene) { s.Call(0, 3).Stream(2).Bytes(2, primed).End(50, eof); s.Timeout(60000, 3) }},
		{"an empty poll, then the answer", "answered proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Bytes(2, primed).End(50, eof)
			s.Get(150, "e1").Stream(152).End(153, eof)
			s.Get(250, "e1").Stream(252).Event(260, Result(3)).End(261, eof)
		}},
		{"polling until the timeout", "server-silent likely", func(s *Scene) {
			s.Call(0, 3).Stream(2).Bytes(2, primed).End(50, eof)
			for at := 350.0; at < 1000; at += 300 {
				s.Get(at, "e1").Stream(at+1).End(at+2, eof)
			}
			s.Timeout(1000, 3)
		}},
		{"the pause that the server asked for", "still-open likely", func(s *Scene) {
			s.Call(0, 3).Stream(2).Bytes(2, "retry: 30000\n"+primed).End(50, eof)
			s.Source.Last = At(15000)
		}},
		{"the capture ends before the first poll", "still-open likely", func(s *Scene) { s.Call(0, 3).Stream(2).Bytes(2, primed).End(50, eof) }},
	},
	"session-teardown": {
		{"half a millisecond ahead", "session-teardown proven", func(s *Scene) { s.Call(0, 3).Stream(2).End(50, eof); s.Delete(49.5, 200) }},
		{"JSON mode, no headers ever", "session-teardown proven", func(s *Scene) { s.Call(0, 3); s.Delete(50, 200); s.Timeout(1000, 3) }},
		{"JSON mode, empty body", "session-teardown proven", func(s *Scene) { s.Call(0, 3).Headers(51, 200, "application/json", "").End(51, eof); s.Delete(50, 200) }},
		{"a 404, where DELETEs are hidden", "session-teardown likely", func(s *Scene) {
			s.Hide(capture.HidesDeletes)
			s.Call(5, 3).Stream(7).End(50, eof)
			s.Get(900, "").Reply(901, 404, "")
		}},
		{"siblings and a 404, and no DELETE", "leg-lost likely", func(s *Scene) {
			s.Get(0, "").Stream(1).End(51, eof)
			s.Call(5, 3).Stream(7).End(50, eof)
			s.Get(900, "").Reply(901, 404, "")
		}},
		{"a Python client's timeout is invisible", "session-teardown likely", func(s *Scene) {
			s.Agent = "python-httpx/0.28.1"
			s.Call(0, 3).Stream(2).End(2001, eof)
			s.Delete(2000, 200)
		}},
		{"siblings reset by a restart", "leg-lost proven", func(s *Scene) {
			s.Get(0, "").Stream(1).End(51, reset)
			s.Call(5, 3).Stream(7).End(50, reset)
			s.Get(900, "").Reply(901, 404, "")
		}},
		{"another session's DELETE", "leg-lost proven", func(s *Scene) { s.Call(0, 3).Stream(2).End(50, eof); s.Session = "s2"; s.Delete(49, 200) }},
		{"after the timeout", "server-silent proven", func(s *Scene) { s.Call(0, 3).Stream(2).End(1101, eof); s.Timeout(1000, 3); s.Delete(1100, 200) }},
		{"answered all the same", "answered proven", func(s *Scene) { s.Call(0, 3).Stream(2).Event(60, Result(3)).End(61, eof); s.Delete(50, 200) }},
	},
	"cancelled": {
		{"a task", "cancelled likely", func(s *Scene) {
			s.Call(0, 3).Reply(2, 200, taskStarted)
			s.Post(3720, cancelsTask).Reply(3721, 200, Result(9))
		}},
		{"by the user", "cancelled proven", func(s *Scene) { s.Call(0, 3).Stream(2).End(51, eof); s.Cancel(50, 3, "Stopped") }},
		{"unknown words at a round time", "server-silent likely", func(s *Scene) { s.Call(0, 3); s.Cancel(10002, 3, "watchdog expired") }},
		{"a timer's words, and a bare abort", "server-silent proven", func(s *Scene) {
			s.Call(0, 3)
			s.Add(10000, capture.Event{Kind: capture.KindSettled, Session: "s1", ID: "3", Means: capture.MeansAbort})
			s.Cancel(10000, 3, signalTimedOut)
		}},
		{"default words at a round time", "server-silent likely", func(s *Scene) { s.Call(0, 3); s.Cancel(60000, 3, aborted) }},
		{"an abort with the timeout's code", "cancelled likely", func(s *Scene) { s.Call(0, 3); s.Cancel(1400, 3, "MCP error -32001: AbortError: aborted") }},
		{"Go closes, then cancels", "cancelled proven", func(s *Scene) { s.Call(0, 3).Stream(2).End(50, abort); s.Cancel(58, 3, "context canceled") }},
		{"the server's reply to it is no answer", "cancelled proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(52, Error(3, 0, "Request cancelled")).End(53, eof)
			s.Cancel(50, 3, "Stopped")
		}},
		{"stateless close at an odd time", "cancelled likely", func(s *Scene) { stateless(s); s.Call(0, 3).Stream(2).End(7300, abort) }},
		{"stateless close at a round time", "server-silent likely", func(s *Scene) { stateless(s); s.Call(0, 3).Stream(2).End(60004, abort) }},
		{"stateless close a round time after progress", "server-silent likely", func(s *Scene) {
			stateless(s)
			s.Call(0, 3).Stream(2).Event(700, Progress(3)).Event(1400, Progress(3)).End(11403, abort)
		}},
		{"no reason, at a round time", "server-silent likely", func(s *Scene) { s.Call(0, 3); s.Cancel(60002, 3, "") }},
		{"a notification whose body is hidden", "leg-lost likely", func(s *Scene) { s.Call(0, 3).Stream(2).End(52, eof); s.Post(50, "").Reply(51, 202, "") }},
		{"crossing the answer", "answered proven", func(s *Scene) { s.Call(0, 3).Reply(49, 200, Result(3)); s.Cancel(50, 3, "Stopped") }},
	},
	"parse-error": {
		{"400 with a null id", "parse-error proven", func(s *Scene) { s.Call(0, 3).Reply(2, 400, Error("null", -32700, "Parse error")) }},
		{"on the stream", "parse-error proven", func(s *Scene) { s.Call(0, 3).Stream(2).Event(3, Error("null", -32600, "Invalid Request")).End(4, eof) }},
		{"under its own id", "parse-error proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32600, "Invalid Request")) }},
		{"a body that really is broken", "parse-error proven", func(s *Scene) { s.Post(0, `{"jsonrpc":"2.0","id":3,"meth`).Reply(2, 400, Error("null", -32700, "")) }},
		{"stretched for the session", "session-expired proven", func(s *Scene) { s.Call(0, 3).Reply(2, 404, Error(`"server-error"`, -32600, "Session not found")) }},
		{"stretched for Accept", "http-error proven", func(s *Scene) { s.Call(0, 3).Reply(2, 406, Error(`"server-error"`, -32600, "Not Acceptable")) }},
		{"a 400 whose body is hidden", "http-error likely", func(s *Scene) {
			s.Call(0, 3).Headers(2, 400, "application/json", "").EndWith(2, eof, capture.BodyNotCaptured)
		}},
	},
	"malformed-response": {
		{"a result that is a list", "malformed-response likely", func(s *Scene) { s.Call(0, 3).Reply(2, 200, `{"jsonrpc":"2.0","id":3,"result":[]}`) }},
		{"an error with a word for its code", "malformed-response proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(9, `{"jsonrpc":"2.0","id":3,"error":{"code":"FAILED","message":"no"}}`).End(9, eof)
			s.Timeout(1000, 3)
		}},
		{"content that is no list on a pipe", "malformed-response likely", func(s *Scene) { resultOnPipe(s, "app 1.0", capture.UnfitResult) }},
		{"a null member for a TypeScript host", "malformed-response likely", func(s *Scene) { resultOnPipe(s, "claude-code 2.1", capture.LooseResult) }},
		{"no content for a host that may be Go's", "answered likely", func(s *Scene) { resultOnPipe(s, "app 1.0", capture.LackingResult) }},
		{"no content for a host that counts from 0", "malformed-response likely", func(s *Scene) {
			s.Add(1, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "0", Method: "ping"})
			resultOnPipe(s, "app 1.0", capture.LackingResult)
		}},
		{"a null member for a host that counts from 0", "malformed-response likely", func(s *Scene) {
			s.Add(1, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "0", Method: "ping"})
			resultOnPipe(s, "app 1.0", capture.LooseResult)
		}},
		{"a null member for any host", "answered likely", func(s *Scene) { resultOnPipe(s, "app 1.0", capture.LooseResult) }},
		{"content that is no list on HTTP+SSE", "malformed-response likely", func(s *Scene) {
			stream := legacy(s)
			s.Call(5, 3).Reply(6, 202, "")
			stream.Event(9, `{"jsonrpc":"2.0","id":3,"result":{"content":"42"}}`)
		}},
		{"a list for one request", "malformed-response likely", func(s *Scene) { s.Call(0, 3).Reply(2, 200, "["+Result(3)+"]") }},
		{"the same body for a TypeScript client", "answered proven", func(s *Scene) { s.Agent = "node"; s.Call(0, 3).Reply(2, 200, "["+Result(3)+"]") }},
		{"Latin-1 in a Python client's stream", "answered proven", func(s *Scene) {
			s.Agent = "python-httpx/0.28.1"
			s.Call(0, 3).Stream(2).Event(3, strings.Replace(halfAnEmoji, `\ud83d`, "\xe9", 1)).End(3, eof)
		}},
		{"a BOM before a Python client's stream", "malformed-response likely", func(s *Scene) {
			s.Agent = "python-httpx/0.28.1"
			s.Call(0, 3).Stream(2).Bytes(3, "\uFEFFdata: "+Result(3)+"\n\n").End(3, eof)
		}},
		{"half an emoji for a Python client", "malformed-response likely", func(s *Scene) {
			s.Agent = "python-httpx/0.28.1"
			s.Call(0, 3).Reply(2, 200, halfAnEmoji)
		}},
		{"the same for another", "answered proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, halfAnEmoji) }},
		{"a null error for the AI SDK", "malformed-response likely", func(s *Scene) {
			s.Agent = "ai-sdk/1.0.102 runtime/node.js/22"
			s.Call(0, 3).Reply(2, 200, `{"jsonrpc":"2.0","id":3,"result":{},"error":null}`)
		}},
		{"a list for a Go client", "malformed-response likely", func(s *Scene) {
			s.Agent = "Go-http-client/1.1"
			s.Call(0, 3).Reply(2, 200, "["+Result(3)+"]")
		}},
		{"a null result for a Go client", "answered likely", func(s *Scene) {
			s.Agent = "Go-http-client/1.1"
			s.Call(0, 3).Reply(2, 200, `{"jsonrpc":"2.0","id":3,"result":null}`)
		}},
		{"broken JSON", "malformed-response proven", func(s *Scene) { s.Call(0, 3).Stream(2).Event(3, `{"id":3,`).End(4, eof) }},
		{"params for result", "malformed-response proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, `{"jsonrpc":"2.0","id":3,"params":{}}`) }},
		{"followed by the answer", "answered proven", func(s *Scene) { s.Call(0, 3).Stream(2).Event(3, "hello").Event(4, Result(3)).End(4, eof) }},
		{"a server's own ping event", "leg-lost proven", func(s *Scene) { s.Call(0, 3).Stream(2).Bytes(3, "event: ping\ndata: 12:00\n\n").End(4, eof) }},
		{"cut by the recorder", "answered proven", func(s *Scene) {
			s.Call(0, 3).Headers(2, 200, "application/json", "").Bytes(2, `{"jsonrpc":"2.0","id":3,"result":{"a`).EndWith(3, eof, capture.BodyPartial)
		}},
	},
	"unterminated-event": {
		{"clean end", "unterminated-event proven", func(s *Scene) { s.Call(0, 3).Stream(2).Bytes(3, "data: "+Result(3)+"\n").End(4, eof) }},
		{"left open", "unterminated-event proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Bytes(3, "data: "+Result(3)).End(2000, open)
			s.Timeout(1000, 3)
		}},
		{"the Go client accepts it", "answered likely", func(s *Scene) {
			s.Agent = "Go-http-client/1.1"
			s.Call(0, 3).Stream(2).Bytes(3, "data: "+Result(3)+"\n").End(4, eof)
		}},
		{"the capture stops there", "still-open likely", func(s *Scene) { s.Call(0, 3).Stream(2).Bytes(3, "data: "+Result(3)+"\n").End(3, open) }},
	},
	"wrong-event-name": {
		{"named result", "wrong-event-name proven", func(s *Scene) { s.Call(0, 3).Stream(2).Bytes(3, "event: result\n").Event(3, Result(3)).End(4, eof) }},
		{"named message", "answered proven", func(s *Scene) { s.Call(0, 3).Stream(2).Bytes(3, "event: message\n").Event(3, Result(3)).End(4, eof) }},
	},
	"id-mismatch": {
		{"the answer on another client's stream", "id-mismatch likely", func(s *Scene) { answerOtherClient(s, 3) }},
		{"another id on another client's stream", "server-silent proven", func(s *Scene) { answerOtherClient(s, 4) }},
		{"left out of a batch's JSON", "id-mismatch likely", func(s *Scene) {
			s.Post(0, "["+Request(2, "ping")+","+Request(3, "ping")+"]").Reply(2, 200, "["+Result(2)+"]")
		}},
		{"another id", "id-mismatch proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Result(99)) }},
		{"null id", "id-mismatch proven", func(s *Scene) { s.Call(0, 3).Stream(2).Event(3, Error("null", -32603, "")).End(4, eof) }},
		{"past 2^53", "id-mismatch proven", func(s *Scene) { s.Call(0, "9007199254740993").Reply(2, 200, Result("9007199254740992")) }},
		{"a string, and the caller gave up", "id-mismatch proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Result(`"3"`)); s.Timeout(1000, 3) }},
		{"a string", "answered proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Result(`"3"`)) }},
		{"written as 3.0", "answered proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Result("3.0")) }},
	},
	"id-collision": {
		{"in flight together", "id-collision proven", func(s *Scene) {
			s.Call(0, 3).Stream(1)
			s.Call(5, 3).Reply(9, 200, Result(3))
			s.Timeout(1000, 3)
		}},
		{"one after the other", "answered proven", func(s *Scene) { s.Call(0, 3).Reply(4, 200, Result(3)); s.Call(5, 3).Reply(9, 200, Result(3)) }},
		{"no session", "answered proven", func(s *Scene) {
			stateless(s)
			s.Call(0, 3).Reply(20, 200, Result(3))
			s.Call(5, 3).Reply(9, 200, Result(3))
		}},
		{"two hops of one session", "answered proven", func(s *Scene) {
			s.Call(0, 3).Reply(20, 200, Result(3))
			s.URL = "http://backend.test/mcp"
			s.Call(5, 3).Reply(9, 200, Result(3))
		}},
	},
	"content-type": {
		{"login page", "content-type proven", func(s *Scene) { s.Call(0, 3).Headers(2, 200, "text/html", "").Bytes(2, "<html>").End(3, eof) }},
		{"no type", "content-type proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, "") }},
		{"a legacy POST's 200", "answered proven", func(s *Scene) {
			stream := legacy(s)
			s.Call(5, 3).Headers(6, 200, "text/plain", "").End(6, eof)
			stream.Event(9, Result(3))
		}},
	},
	"accepted-unanswered": {
		{"the capture stops there", "accepted-unanswered likely", func(s *Scene) { s.Call(0, 3).Reply(2, 202, "") }},
		{"202", "accepted-unanswered proven", func(s *Scene) { s.Call(0, 3).Reply(2, 202, ""); s.Timeout(1000, 3) }},
		{"answered on the standalone stream", "answered proven", func(s *Scene) { s.Get(0, "").Stream(1).Event(9, Result(3)); s.Call(5, 3).Reply(6, 202, "") }},
		{"legacy", "server-silent proven", func(s *Scene) { legacy(s); s.Call(5, 3).Reply(6, 202, ""); s.Timeout(1005, 3) }},
	},
	"auth-rejected": {
		{"deleted right after", "auth-rejected proven", func(s *Scene) { s.Call(0, 3).Reply(2, 401, ""); s.Delete(4, 200) }},
		{"401", "auth-rejected proven", func(s *Scene) { s.Call(0, 3).Reply(2, 401, "") }},
		{"403 with its own error", "auth-rejected proven", func(s *Scene) { s.Call(0, 3).Reply(2, 403, Error(3, -32000, "")) }},
		{"repeated with a new token", "answered proven", func(s *Scene) { s.Call(0, 3).Reply(2, 401, ""); s.Call(900, 3).Reply(902, 200, Result(3)) }},
	},
	"session-expired": {
		{"404", "session-expired proven", func(s *Scene) { s.Call(0, 3).Reply(2, 404, "") }},
		{"in one replica's own log", "session-expired likely", func(s *Scene) {
			s.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtServer}}
			s.Call(0, 3).Reply(2, 404, "")
		}},
		{"400", "session-expired proven", func(s *Scene) {
			s.Call(0, 3).Reply(2, 400, Error("null", -32000, "Bad Request: No valid session ID provided"))
		}},
		{"404 without a session", "http-error proven", func(s *Scene) { s.Session = ""; s.Call(0, 3).Reply(2, 404, "") }},
		{"stateless unknown method", "answered proven", func(s *Scene) { stateless(s); s.Call(0, 3).Reply(2, 404, Error(3, -32601, "")) }},
	},
	"session-misrouted": {
		{"honoured afterwards", "session-misrouted proven", func(s *Scene) { s.Call(0, 3).Reply(2, 404, ""); s.Call(9, 4).Reply(10, 200, Result(4)) }},
		{"an earlier request is answered", "session-expired proven", func(s *Scene) { s.Call(0, 2).Reply(10, 200, Result(2)); s.Call(1, 3).Reply(2, 404, "") }},
		{"only a notification is accepted", "session-misrouted likely", func(s *Scene) { s.Call(0, 3).Reply(2, 404, ""); s.Cancel(9, 3, "Stopped") }},
		{"its HTTP+SSE stream stays open", "session-expired likely", func(s *Scene) { legacy(s); s.Call(9, 3).Reply(10, 404, "") }},
		{"only the DELETE is accepted", "session-expired likely", func(s *Scene) { s.Call(0, 3).Reply(2, 404, ""); s.Delete(9, 200) }},
	},
	"upstream-failed": {
		{"a bridge's failed fetch", "upstream-failed likely", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32000, "fetch failed")) }},
		{"a handler's failed fetch", "answered likely", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32603, "fetch failed")) }},
		{"its child is gone", "upstream-failed proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32603, "MCP server process failed")) }},
		{"a Python server's words too", "upstream-failed likely", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32000, "Connection closed")) }},
		{"on a stream", "upstream-failed proven", func(s *Scene) { s.Call(0, 3).Stream(1).Event(9, Error(3, -32603, "Connection closed")).End(9, eof) }},
		{"after the timeout, it is no late answer", "server-silent proven", func(s *Scene) {
			s.Call(0, 3).Stream(1).Event(2000, Error(3, -32603, "Connection closed")).End(2000, eof)
			s.Timeout(1000, 3)
		}},
		{"the tool's own error", "answered proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32603, "no such order")) }},
	},
	"session-header-missing": {
		{"issued and not sent", "session-header-missing proven", func(s *Scene) { handshake(s); s.Call(5, 3).Reply(6, 400, Error("null", -32600, "Missing session ID")) }},
		{"after the client's own DELETE", "http-error proven", func(s *Scene) {
			handshake(s)
			s.Session = "s1"
			s.Delete(2, 200)
			s.Session = ""
			s.Call(50, 3).Reply(51, 400, Error("null", -32600, "Missing session ID"))
		}},
	},
	"proxy-timeout": {
		{"504", "proxy-timeout proven", func(s *Scene) { s.Call(0, 3).Reply(30000, 504, "") }},
		{"524", "proxy-timeout proven", func(s *Scene) { s.Call(0, 3).Reply(30000, 524, "") }},
		{"after the caller gave up", "server-silent likely", func(s *Scene) { s.Call(0, 3).Reply(30000, 504, ""); s.Timeout(1000, 3) }},
	},
	"upstream-timeout": {
		{"under another code", "upstream-timeout likely", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32603, "Request timed out")) }},
		{"only its code is logged", "upstream-timeout likely", func(s *Scene) { stdio(s); s.Add(50, capture.Event{Kind: capture.KindError, ID: "3", Code: -32001}) }},
		{"relayed", "upstream-timeout proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32603, "MCP error -32001: Request timed out")) }},
		{"in no SDK's words", "upstream-timeout likely", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32001, "Query timed out")) }},
		{"as it is", "upstream-timeout proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32001, "Request timed out")) }},
		{"the tool's own timeout", "answered proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32603, "database timed out")) }},
	},
	"http-error": {
		{"an unknown session, under the id of a request without one", "http-error proven", func(s *Scene) {
			stateless(s)
			s.Call(0, 3).Reply(2, 404, Error(3, -32001, "Session not found"))
		}},
		{"500", "http-error proven", func(s *Scene) { s.Call(0, 3).Reply(2, 500, "") }},
		{"an error about the transport", "http-error proven", func(s *Scene) { stateless(s); s.Call(0, 3).Reply(2, 400, Error(3, -32020, "")) }},
		{"a gateway's 502 under the request's id", "http-error proven", func(s *Scene) { s.Call(0, 3).Reply(2, 502, Error(3, -32603, "Bad gateway")) }},
		{"repeated after a 429, without a session", "answered proven", func(s *Scene) {
			stateless(s)
			s.Call(0, 3).Reply(2, 429, "")
			s.Call(30000, 3).Reply(30002, 200, Result(3))
		}},
		{"repeated after a 429", "answered proven", func(s *Scene) { s.Call(0, 3).Reply(2, 429, ""); s.Call(900, 3).Reply(902, 200, Result(3)) }},
		{"the capture stops at a redirect", "still-open likely", func(s *Scene) { s.Call(0, 3).Reply(2, 307, "") }},
		{"with its own error", "answered proven", func(s *Scene) { s.Call(0, 3).Reply(2, 500, Error(3, -32603, "")) }},
		{"a redirect that was followed", "answered proven", func(s *Scene) {
			s.Call(0, 3).Reply(2, 307, "")
			s.URL += "/"
			s.Call(3, 3).Reply(5, 200, Result(3))
		}},
	},
	"connection-failed": {
		{"reset before headers", "connection-failed proven", func(s *Scene) { s.Call(0, 3).End(2, reset) }},
		{"a JSON body that broke", "connection-failed likely", func(s *Scene) { s.Call(0, 3).Headers(2, 200, "application/json", "").Bytes(2, `{"id`).End(3, reset) }},
		{"the client closed first", "client-closed proven", func(s *Scene) { s.Call(0, 3).End(2, abort) }},
	},
	"init-failed": {
		{"an error", "init-failed proven", func(s *Scene) { s.Session = ""; s.Send(0, 0, "initialize").Reply(2, 200, Error(0, -32602, "")) }},
		{"already initialized", "init-failed proven", func(s *Scene) {
			s.Session = ""
			s.Send(0, 0, "initialize").Reply(2, 400, Error("null", -32600, "Invalid Request: Server already initialized"))
		}},
		{"another method", "answered proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, Error(3, -32602, "")) }},
		{"a newer revision than the client's", "init-failed likely", func(s *Scene) { greet(s, "node", "2027-06-18", named) }},
		{"a revision that is none", "init-failed likely", func(s *Scene) { greet(s, "node", "1.0", named) }},
		{"an older revision", "answered proven", func(s *Scene) { greet(s, "node", "2025-03-26", named) }},
		{"a newer revision for curl", "answered proven", func(s *Scene) { greet(s, "curl/8.5.0", "2027-06-18", named) }},
		{"a newer revision that the client takes", "answered proven", func(s *Scene) {
			greet(s, "node", "2027-06-18", named)
			s.Post(5, `{"jsonrpc":"2.0","method":"notifications/initialized"}`).Reply(6, 202, "")
		}},
		{"a newer revision for a script that goes on", "answered proven", func(s *Scene) {
			greet(s, "node", "2027-06-18", named)
			s.Call(5, 9).Reply(6, 200, Result(9))
		}},
		{"an older date that is no revision", "init-failed likely", func(s *Scene) { greet(s, "node", "2025-01-01", named) }},
		{"a server without a version", "init-failed likely", func(s *Scene) { greet(s, "node", "2025-11-25", `,"serverInfo":{"name":"notes"}`) }},
		{"null instructions", "init-failed likely", func(s *Scene) { greet(s, "node", "2025-11-25", named+`,"instructions":null`) }},
		{"a null setting", "init-failed likely", func(s *Scene) {
			greet(s, "node", "2025-11-25", named+`,"capabilities":{"tools":{"listChanged":null}}`)
		}},
		{"settings of the right types", "answered proven", func(s *Scene) {
			greet(s, "node", "2025-11-25", named+`,"capabilities":{"tools":{"listChanged":false},"experimental":{"a":{}}},"instructions":""`)
		}},
		{"an empty result", "init-failed likely", func(s *Scene) { s.Session, s.Agent = "", "node"; s.Send(0, 0, "initialize").Reply(2, 200, Result(0)) }},
		{"tools as a list", "init-failed likely", func(s *Scene) { greet(s, "node", "2025-11-25", named+`,"capabilities":{"tools":[]}`) }},
		{"no serverInfo", "init-failed likely", func(s *Scene) { greet(s, "node", "2025-11-25", "") }},
		{"icons as texts", "init-failed likely", func(s *Scene) {
			greet(s, "node", "2025-11-25", `,"serverInfo":{"name":"notes","version":"1","icons":["a.png"]}`)
		}},
	},
	"channel-lost": {
		{"a second endpoint event before the answer", "answered proven", func(s *Scene) {
			stream := legacy(s)
			s.Call(10, 3).Reply(11, 202, "")
			stream.Bytes(15, "event: endpoint\ndata: /messages?sessionId=def\n\n").Event(20, Result(3)).End(30, abort)
		}},
		{"the answer comes on the reconnected stream", "answered likely", func(s *Scene) {
			stream := legacy(s)
			s.Call(10, 3).Reply(11, 202, "")
			stream.End(20, eof)
			s.URL = "http://tools.test/sse"
			s.Get(900, "").Stream(901).Bytes(901, "event: endpoint\ndata: /messages?sessionId=def\n\n").Event(950, Result(3))
		}},
		{"ended first", "channel-lost proven", func(s *Scene) { stream := legacy(s); s.Call(5, 3).Reply(6, 202, ""); stream.End(50, reset) }},
		{"ended after the answer", "answered proven", func(s *Scene) {
			stream := legacy(s)
			s.Call(5, 3).Reply(6, 202, "")
			stream.Event(9, Result(3)).End(50, reset)
		}},
	},
	"process-exited": {
		{"a server's log ends in its death", "process-exited likely", func(s *Scene) { diesAtWork(s, 40) }},
		{"it died in an earlier run", "still-open proven", func(s *Scene) { diesAtWork(s, -9000) }},
		{"mid-call", "process-exited proven", func(s *Scene) { stdio(s); s.Add(50, capture.Event{Kind: capture.KindDisconnect, End: reset}) }},
		{"its client waits on", "process-exited likely", func(s *Scene) {
			stdio(s)
			s.Add(50, capture.Event{Kind: capture.KindDisconnect, End: reset})
			s.Add(60010, capture.Event{Kind: capture.KindCancel, From: capture.Client, ID: "3", Means: capture.MeansTimeout})
		}},
		{"the host closed it after a crash", "process-exited likely", func(s *Scene) {
			stdio(s)
			s.Add(40, outOfMemory)
			s.Add(50, capture.Event{Kind: capture.KindDisconnect, End: abort})
		}},
		{"the host closed it", "client-closed proven", func(s *Scene) { stdio(s); s.Add(50, capture.Event{Kind: capture.KindDisconnect, End: abort}) }},
		{"after the timeout", "server-silent proven", func(s *Scene) {
			stdio(s)
			s.Add(1010, capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout})
			s.Add(1050, capture.Event{Kind: capture.KindDisconnect, End: reset})
		}},
	},
	"awaiting-client": {
		{"the server's own request times out", "awaiting-client likely", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(5, Request(0, "elicitation/create")).
				Event(60005, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":0}}`).
				Event(60006, Error(3, -32001, "MCP error -32001: Request timed out")).End(60007, eof)
		}},
		{"a timeout long after the reply", "upstream-timeout proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(5, Request(0, "elicitation/create")).
				Event(60006, Error(3, -32001, "MCP error -32001: Request timed out")).End(60007, eof)
			s.Post(900, Result(0)).Reply(901, 202, "")
		}},
		{"a login page takes the reply", "awaiting-client likely", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(5, Request(0, "elicitation/create"))
			s.Post(900, Result(0)).Headers(901, 200, "text/html", "").End(902, eof)
			s.Timeout(60000, 3)
		}},
		{"a poll that is sent again", "answered proven", func(s *Scene) {
			s.Call(0, 3).Reply(2, 200, taskStarted)
			s.Post(99, `{"jsonrpc":"2.0","id":100,"method":"tasks/get","params":{"taskId":"t"}}`).Reply(99.5, 401, "")
			poll(s, 100, "working")
			poll(s, 20000, "working")
			poll(s, 40000, "completed")
		}},
		{"a request that MCP does not define", "server-silent likely", func(s *Scene) {
			stdio(s)
			s.Add(20, capture.Event{Kind: capture.KindRequest, ID: "1", Method: "eth_call"})
			s.Add(1010, capture.Event{Kind: capture.KindCancel, From: capture.Client, ID: "3", Means: capture.MeansTimeout})
		}},
		{"a signal fires before the input is sent", "awaiting-client likely", func(s *Scene) {
			s.Call(0, 3).Reply(2, 200, needsInput)
			s.Cancel(5000, 3, signalTimedOut)
		}},
		{"a question may be on a GET whose body is hidden", "server-silent likely", func(s *Scene) {
			s.Get(-9, "").Stream(-8).EndWith(2000, eof, capture.BodyNotCaptured)
			s.Call(0, 3).Stream(2)
			s.Timeout(1000, 3)
		}},
		{"the reply was refused", "awaiting-client proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(9, Request(0, "elicitation/create"))
			s.Post(20, Result(0)).Reply(21, 502, "")
			s.Timeout(1000, 3)
		}},
		{"a reply whose POST got no response", "awaiting-client likely", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(9, Request(0, "elicitation/create"))
			s.Post(20, Result(0)).End(21, capture.EndError)
			s.Timeout(1000, 3)
		}},
		{"input that came only for a call with other arguments", "awaiting-client likely", func(s *Scene) {
			stateless(s)
			call := func(id int, params string) string {
				return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"lookup",%s}}`, id, params)
			}
			s.Post(0, call(2, `"arguments":{"city":"Oslo"}`)).Reply(1, 200, strings.Replace(needsInput, `"id":3`, `"id":2`, 1))
			s.Post(5, call(3, `"arguments":{"city":"Reykjavik"}`)).Reply(6, 200, needsInput)
			s.Post(9, call(4, `"arguments":{"city":"Oslo"},"requestState":"a"`)).Reply(10, 200, Result(4))
			s.Source.Last = At(31000)
		}},
		{"on its leg", "awaiting-client proven", func(s *Scene) { s.Call(0, 3).Stream(2).Event(9, Request(0, "elicitation/create")); s.Timeout(1000, 3) }},
		{"on the standalone stream, where it may be for no call", "awaiting-client likely", func(s *Scene) {
			s.Get(0, "").Stream(1).Event(9, Request(0, "elicitation/create"))
			s.Call(5, 3).Stream(6)
			s.Timeout(1005, 3)
		}},
		{"on a pipe, during the only call", "awaiting-client proven", func(s *Scene) {
			stdio(s)
			s.Add(20, capture.Event{Kind: capture.KindRequest, ID: "0", Method: "elicitation/create"})
			s.Add(1010, capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout})
		}},
		{"on a pipe, for roots", "awaiting-client likely", func(s *Scene) {
			stdio(s)
			s.Add(20, capture.Event{Kind: capture.KindRequest, ID: "0", Method: "roots/list"})
			s.Add(1010, capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout})
		}},
		{"on a pipe, while another call was at work", "awaiting-client likely", func(s *Scene) {
			stdio(s)
			s.Add(15, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "4", Method: "tools/call"})
			s.Add(20, capture.Event{Kind: capture.KindRequest, ID: "0", Method: "elicitation/create"})
			s.Add(30, capture.Event{Kind: capture.KindResult, ID: "4"})
			s.Add(1010, capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout})
		}},
		{"the reply to a ping was refused", "server-silent likely", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(9, Request(0, "ping"))
			s.Post(20, Result(0)).Reply(21, 502, "")
			s.Timeout(1000, 3)
		}},
		{"a ping had its reply", "server-silent proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(9, Request(0, "ping"))
			s.Post(20, Result(0)).Reply(21, 202, "")
			s.Timeout(1000, 3)
		}},
		{"a question after a ping", "awaiting-client proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(9, Request(0, "ping")).Event(12, Request(1, "elicitation/create"))
			s.Timeout(1000, 3)
		}},
		{"input that never came", "awaiting-client likely", func(s *Scene) { stateless(s); s.Call(0, 3).Reply(2, 200, needsInput); s.Source.Last = At(31000) }},
		{"input that may yet come", "still-open likely", func(s *Scene) { stateless(s); s.Call(0, 3).Reply(2, 200, needsInput) }},
		{"input that came", "answered proven", func(s *Scene) {
			stateless(s)
			s.Call(0, 3).Reply(2, 200, needsInput)
			s.Post(50000, bringsInput).Reply(50001, 200, Result(4))
		}},
		{"a task that waits for input", "awaiting-client likely", func(s *Scene) {
			s.Call(0, 3).Reply(2, 200, taskStarted)
			poll(s, 1000, "input_required")
			poll(s, 40000, "input_required")
		}},
		{"a task that is being polled", "still-open likely", func(s *Scene) { s.Call(0, 3).Reply(2, 200, taskStarted); poll(s, 90000, "working") }},
		{"a task that was finished", "answered proven", func(s *Scene) {
			s.Call(0, 3).Reply(2, 200, taskStarted)
			poll(s, 1000, "completed")
			s.Source.Last = At(90000)
		}},
		{"the server took its request back", "server-silent proven", func(s *Scene) {
			stdio(s)
			s.Add(20, capture.Event{Kind: capture.KindRequest, ID: "0", Method: "elicitation/create"})
			s.Add(30, capture.Event{Kind: capture.KindCancel})
			s.Add(1010, capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout})
		}},
		{"replied to", "server-silent proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(9, Request(0, "elicitation/create"))
			s.Post(20, Result(0)).Reply(21, 202, "")
			s.Timeout(1000, 3)
		}},
	},
	"server-slow": {
		{"a result next after the cancellation", "server-slow likely", func(s *Scene) { answersWithoutClock(s, capture.Event{Kind: capture.KindResult}) }},
		{"Go's reaction to the cancellation", "server-silent likely", func(s *Scene) {
			answersWithoutClock(s, capture.Event{Kind: capture.KindError, Code: -32603, Text: "context canceled"})
		}},
		{"a signal ends the polling of a task", "server-slow likely", func(s *Scene) {
			s.Call(0, 3).Reply(2, 200, taskStarted)
			poll(s, 14000, "working")
			s.Cancel(15000, 3, signalTimedOut)
		}},
		{"the polling outlives the signal", "still-open likely", func(s *Scene) {
			s.Call(0, 3).Reply(2, 200, taskStarted)
			s.Cancel(15000, 3, signalTimedOut)
			poll(s, 16000, "working")
		}},
		{"a task is cancelled after a round wait", "server-slow likely", func(s *Scene) {
			s.Call(0, 3).Reply(2, 200, taskStarted)
			s.Post(60000, cancelsTask).Reply(60001, 200, Result(9))
		}},
		{"a Python caller may have left", "answered likely", func(s *Scene) { s.Agent = "python-httpx/0.28.1"; s.Call(0, 3).Reply(1300, 200, Result(3)) }},
		{"a Python caller is served at once", "answered proven", func(s *Scene) { s.Agent = "python-httpx/0.28.1"; s.Call(0, 3).Reply(90, 200, Result(3)) }},
		{"late answer", "server-slow proven", func(s *Scene) { s.Call(0, 3).Reply(1300, 200, Result(3)); s.Timeout(1000, 3) }},
		{"steady progress", "server-slow proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(300, Progress(3)).Event(600, Progress(3))
			s.Timeout(1000, 3)
		}},
		{"steady log messages", "server-slow proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(300, logMessage).Event(600, logMessage)
			s.Timeout(1000, 3)
		}},
		{"progress that stopped", "server-silent proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(50, Progress(3)).Event(100, Progress(3))
			s.Timeout(1000, 3)
		}},
	},
	"proxy-buffering": {
		{"one burst", "proxy-buffering likely", func(s *Scene) {
			s.Call(0, 3).Stream(1300).Event(1300, Progress(3)).Event(1300, Progress(3)).Event(1300, Result(3)).End(1300, eof)
			s.Timeout(1000, 3)
		}},
		{"late, and spread out", "server-slow proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(1100, Progress(3)).Event(1200, Progress(3)).Event(1300, Result(3)).End(1300, eof)
			s.Timeout(1000, 3)
		}},
	},
	"server-silent": {
		{"a large request with no headers yet", "server-silent likely", func(s *Scene) {
			s.Post(0, strings.Replace(Request(3, "tools/call"), "{", "{"+strings.Repeat(" ", 200_000), 1)).End(2000, open)
			s.Timeout(1000, 3)
		}},
		{"keep-alives", "server-silent proven", func(s *Scene) { s.Call(0, 3).Stream(2).Bytes(500, ": ping\n\n"); s.Timeout(1000, 3) }},
		{"Go closes, and cannot see a late answer", "server-silent likely", func(s *Scene) {
			s.Call(0, 3).Stream(2).End(1000, abort)
			s.Cancel(1008, 3, "context deadline exceeded")
		}},
		{"no entry", "server-silent likely", func(s *Scene) { s.Hide(capture.HidesOpenLegs); s.Timeout(1000, 3) }},
		{"nobody gave up", "still-open proven", func(s *Scene) { s.Call(0, 3).Stream(2) }},
	},
	"response-ignored": {
		{"a cancellation that waited for the only connection", "server-slow likely", func(s *Scene) {
			s.Call(0, 3).Reply(63210, 200, Result(3))
			s.Call(63212, 4).Reply(71300, 200, Result(4))
			s.Timeout(71302, 3)
		}},
		{"a connection was free long before the cancellation", "response-ignored proven", func(s *Scene) {
			s.Call(0, 3).Reply(200, 200, Result(3))
			s.Call(63212, 4).Reply(71300, 200, Result(4))
			s.Timeout(71302, 3)
		}},
		{"a member that this client rejects", "answered likely", func(s *Scene) {
			s.Agent = "node"
			s.Call(0, 3).Stream(1).Event(2, `{"jsonrpc":"2.0","id":3,"result":{},"took":1}`).End(3, capture.EndEOF)
		}},
		{"after progress, at which maxTotalTimeout may have ended the wait", "response-ignored likely", func(s *Scene) {
			s.Agent = "node"
			s.Call(0, 3).Stream(1).Event(200, Progress(3)).Event(400, Result(3)).End(401, capture.EndEOF)
			s.Timeout(60000, 3)
		}},
		{"in good time", "response-ignored proven", func(s *Scene) { s.Call(0, 3).Reply(20, 200, Result(3)); s.Timeout(1000, 3) }},
		{"a signal that fires after the answer", "answered likely", func(s *Scene) { s.Call(0, 3).Reply(20, 200, Result(3)); s.Cancel(2000, 3, signalTimedOut) }},
		{"a signal in words like the SDK's", "answered likely", func(s *Scene) {
			s.Call(0, 3).Reply(20, 200, Result(3))
			s.Cancel(30000, 3, "Error: Request timed out after 30s")
		}},
		{"the same, with the body hidden", "undetermined undetermined", func(s *Scene) {
			s.Call(0, 3).Stream(2).EndWith(20, eof, capture.BodyNotCaptured)
			s.Cancel(2000, 3, signalTimedOut)
		}},
		{"a signal that fires after the DELETE", "answered likely", func(s *Scene) {
			s.Call(0, 3).Reply(20, 200, Result(3))
			s.Delete(50, 200)
			s.Session = ""
			s.Cancel(30000, 3, signalTimedOut)
		}},
		{"a signal that fires before it", "server-slow proven", func(s *Scene) { s.Call(0, 3).Reply(2500, 200, Result(3)); s.Cancel(2000, 3, signalTimedOut) }},
		{"crossing the timeout", "server-slow likely", func(s *Scene) { s.Call(0, 3).Reply(998, 200, Result(3)); s.Timeout(1000, 3) }},
	},
	"client-closed": {
		{"the hop behind a proxy", "client-closed likely", func(s *Scene) {
			s.Call(0, 3).Reply(701, 504, "")
			s.URL = "http://backend.test/mcp"
			s.Call(1, 3).End(700, abort)
		}},
		{"a pipe, at once", "client-closed proven", func(s *Scene) {
			stdio(s)
			s.Add(200, capture.Event{Kind: capture.KindDisconnect, End: abort})
		}},
		{"a pipe, after a wait that a timer may have ended", "client-closed likely", func(s *Scene) {
			stdio(s)
			s.Add(10010, capture.Event{Kind: capture.KindDisconnect, End: abort})
		}},
		{"a pipe, after its Python caller has gone on", "server-silent likely", func(s *Scene) {
			s.Add(0, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "0", Method: "initialize", Peer: "mcp 0.1.0"})
			s.Add(1, capture.Event{Kind: capture.KindResult, ID: "0", Peer: "shop 1"})
			stdio(s)
			s.Add(5010, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "4", Method: "tools/list"})
			s.Add(5020, capture.Event{Kind: capture.KindResult, ID: "4"})
			s.Add(5030, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "5", Method: "ping"})
			s.Add(5040, capture.Event{Kind: capture.KindResult, ID: "5"})
			s.Add(8000, capture.Event{Kind: capture.KindDisconnect, End: abort})
		}},
		{"Go gives up and closes its session", "client-closed likely", func(s *Scene) {
			s.Agent = "Go-http-client/1.1"
			s.Call(0, 3).Stream(2).End(1000, abort)
			s.Delete(1001, 200)
		}},
		{"its own timer", "client-closed proven", func(s *Scene) { s.Call(0, 3).Stream(2).End(300000, abort); s.Timeout(600000, 3) }},
		{"after the answer", "answered proven", func(s *Scene) { s.Call(0, 3).Stream(2).Event(9, Result(3)).End(10, abort) }},
	},
	"still-open": {
		{"no headers yet", "still-open proven", func(s *Scene) { s.Call(0, 3) }},
		{"hidden body", "undetermined undetermined", func(s *Scene) { s.Call(0, 3).Stream(2).EndWith(9, open, capture.BodyNotCaptured) }},
	},
	"undetermined": {
		{"no response kept", "undetermined undetermined", func(s *Scene) { s.Call(0, 3).End(2, reset|abort) }},
		{"a lone timeout", "undetermined undetermined", func(s *Scene) { failed(s, capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout}) }},
		{"a text that may be another library's", "undetermined undetermined", func(s *Scene) {
			failed(s, capture.Event{Kind: capture.KindHeaders, Status: 401, Flags: capture.MaybeNotMCP})
		}},
		{"a lone refusal", "auth-rejected proven", func(s *Scene) { failed(s, capture.Event{Kind: capture.KindHeaders, Status: 401}) }},
		{"an endpoint event that never came", "undetermined undetermined", func(s *Scene) {
			s.Session, s.Protocol, s.URL = "", "", "http://tools.test/sse"
			s.Get(0, "").End(35000, abort)
		}},
		{"one side known", "connection-failed proven", func(s *Scene) { s.Call(0, 3).End(2, reset) }},
	},
	"answered": {
		{"id 0", "answered proven", func(s *Scene) { s.Call(0, 0).Reply(2, 200, Result(0)) }},
		{"hidden body, clean end", "answered likely", func(s *Scene) { s.Call(0, 3).Stream(2).EndWith(9, eof, capture.BodyNotCaptured) }},
		{"an empty body that may have been dropped", "undetermined undetermined", func(s *Scene) { s.Call(0, 3).Stream(2).EndWith(9, eof, capture.BodyBlank) }},
		{"the Go client's made-up error", "leg-lost proven", func(s *Scene) { s.Call(0, 3).Stream(2).Event(9, Error(3, 0, "request terminated without response")) }},
	},
	"expected": {
		{"a hidden POST with an empty 200", "expected likely", func(s *Scene) { s.Post(0, "").Reply(2, 200, "") }},
		{"a request with one", "content-type proven", func(s *Scene) { s.Call(0, 3).Reply(2, 200, "") }},
		{"a task's result that is no JSON", "malformed-response proven", func(s *Scene) { s.Send(0, 3, "tasks/result").Stream(2).Event(9, "{NaN}") }},
		{"a subscription that the server drops", "expected likely", func(s *Scene) {
			stateless(s)
			s.Send(0, 3, "subscriptions/listen").Stream(2).Event(3, acknowledged).End(9, reset)
		}},
		{"a probe in another version works", "expected proven", func(s *Scene) {
			s.Session = ""
			s.Send(0, 3, "server/discover").Reply(2, 400, Error(3, -32022, "Unsupported protocol version"))
			s.Send(5, 4, "server/discover").Reply(7, 200, Result(4))
		}},
		{"the second fails too, and initialize works", "expected proven", func(s *Scene) {
			s.Session = ""
			s.Send(-20, 3, "server/discover").Reply(-18, 400, Error(3, -32022, "Unsupported protocol version"))
			s.Send(-10, 4, "server/discover").Reply(-8, 400, Error(4, -32022, "Unsupported protocol version"))
			handshake(s)
		}},
		{"a second probe that fails excuses nothing", "http-error proven", func(s *Scene) {
			s.Session = ""
			s.Send(0, 3, "server/discover").Reply(2, 400, Error(3, -32022, "Unsupported protocol version"))
			s.Send(12000, 4, "server/discover").Reply(12002, 400, Error(4, -32022, "Unsupported protocol version"))
		}},
		{"no fallback follows at once", "http-error proven", func(s *Scene) {
			s.Session = ""
			s.Send(0, 3, "server/discover").Reply(2, 400, "")
			s.Source.Last = At(600)
		}},
		{"nor after an error", "init-failed likely", func(s *Scene) {
			s.Session = ""
			s.Send(0, 3, "server/discover").Reply(2, 200, Error(3, -32601, "Method not found"))
			s.Source.Last = At(9000)
		}},
		{"another client's handshake is no fallback", "init-failed likely", func(s *Scene) {
			s.Session, s.Agent = "", "node"
			s.Send(-2000, 3, "server/discover").Reply(-1998, 200, Error(3, -32601, "Method not found"))
			s.Agent = "python-httpx/0.28.1"
			handshake(s)
		}},
		{"a proxy's timeout is no decline", "proxy-timeout proven", func(s *Scene) {
			s.Session = ""
			s.Send(-9, 3, "server/discover").Reply(-5, 504, "")
			handshake(s)
		}},
		{"unless the client goes on after any error", "expected proven", func(s *Scene) {
			s.Session, s.Agent = "", "Go-http-client/1.1"
			s.Send(-9, 3, "server/discover").Reply(-5, 504, "")
			handshake(s)
		}},
		{"an initialize some seconds after the probe", "expected likely", func(s *Scene) {
			s.Session = ""
			s.Send(-5000, 3, "server/discover").Reply(-4998, 400, "")
			handshake(s)
		}},
		{"an initialize long after the probe", "http-error proven", func(s *Scene) {
			s.Session = ""
			s.Send(-30000, 3, "server/discover").Reply(-29998, 400, "")
			handshake(s)
		}},
		{"an ignored probe", "expected proven", func(s *Scene) { s.Session = ""; s.Send(-9, 3, "server/discover"); handshake(s) }},
		{"fallback to HTTP+SSE", "expected proven", func(s *Scene) {
			s.Session, s.Protocol = "", ""
			s.Send(-9, 3, "initialize").Reply(-8, 405, "")
			legacy(s)
			s.Send(5, 0, "initialize").Reply(6, 202, "")
		}},
		{"listening", "expected proven", func(s *Scene) { stateless(s); s.Send(0, 3, "subscriptions/listen").Stream(2).Event(3, acknowledged) }},
		{"never acknowledged", "server-silent likely", func(s *Scene) { stateless(s); s.Send(0, 3, "subscriptions/listen").Stream(2).End(1000, abort) }},
		{"any request as the probe", "expected proven", func(s *Scene) {
			stateless(s)
			s.Send(-9, 3, "tools/list").Reply(-8, 400, Error("null", -32000, "Bad Request: No valid session ID provided"))
			s.Protocol = ""
			handshake(s)
		}},
		{"a probe, and another client's initialize", "http-error proven", func(s *Scene) {
			stateless(s)
			s.Agent = "node"
			s.Send(-9, 3, "tools/list").Reply(-8, 400, Error("null", -32000, ""))
			s.Protocol, s.Agent = "", "python-httpx/0.28.1"
			handshake(s)
		}},
		{"a fallback that fails too", "http-error proven", func(s *Scene) {
			s.Session, s.Protocol = "", ""
			s.Send(0, 3, "initialize").Reply(1, 404, "")
			s.Get(5, "").Reply(6, 404, "")
		}},
		{"the capture stops before the fallback", "still-open likely", func(s *Scene) { s.Session = ""; s.Send(0, 3, "initialize").Reply(2, 405, "") }},
		{"waiting for a task", "expected proven", func(s *Scene) { s.Send(0, 3, "tasks/result").Stream(2) }},
		{"no fallback", "http-error proven", func(s *Scene) {
			s.Session = ""
			s.Send(0, 3, "initialize").Reply(2, 405, "")
			s.Send(9000, 0, "initialize").Reply(9002, 405, "")
		}},
		{"a task's leg that died", "leg-lost proven", func(s *Scene) { s.Send(0, 3, "tasks/result").Stream(2).End(9, reset) }},
	},
}

func verdictOf(play func(*Scene)) Finding {
	s := NewScene()
	play(s)
	if s.Session != "" && len(s.Exchanges) > 0 {
		// The server offers no standalone stream, so a scene without a handshake has missed none.
		s.Get(-2, "").Reply(-1, 405, "")
	}
	findings := Judge(s.Input())
	for _, f := range slices.Backward(findings) {
		if f.ID == "3" {
			return f
		}
	}
	if len(findings) == 0 {
		return Finding{}
	}
	return findings[len(findings)-1]
}

func TestScenarios(t *testing.T) {
	for _, rule := range rules.All() {
		fires, misses := 0, 0
		for _, sc := range scenarios[rule.Cause] {
			if strings.HasPrefix(sc.want, rule.Cause+" ") {
				fires++
			} else {
				misses++
			}
			t.Run(rule.Cause+"/"+sc.name, func(t *testing.T) {
				got := verdictOf(sc.play)
				if got.String() != sc.want {
					t.Errorf("got %v with candidates %v, want %s\n%s", got, got.Candidates, sc.want, got.Trace())
				}
				if (got.Confidence == rules.Proven) != (got.ToSettle == "") {
					t.Errorf("%v has the advice %q", got, got.ToSettle)
				}
			})
		}
		if fires == 0 || misses == 0 {
			t.Errorf("%s has %d scenarios that fire and %d near misses, want some of each", rule.Cause, fires, misses)
		}
	}
}

func TestAdviceNamesWhatIsMissing(t *testing.T) {
	for want, play := range map[string]func(*Scene){
		"mcpaudit record": func(s *Scene) { s.Call(0, 3).Stream(2).End(50, reset|abort); s.Timeout(1000, 3) },
		"`settled` line":  func(s *Scene) { stateless(s); s.Call(0, 3).Stream(2).End(7300, abort) },
		"Capture until":   func(s *Scene) { s.Call(0, 3).Stream(2).Bytes(2, primed).End(50, eof) },
		"both sides":      scenarios["proxy-buffering"][0].play,
	} {
		if got := verdictOf(play).ToSettle; !strings.Contains(got, want) || want != "mcpaudit record" && strings.Contains(got, "mcpaudit record") {
			t.Errorf("got %q, want only the advice with %q", got, want)
		}
	}
}

func TestEveryRuleIsDocumented(t *testing.T) {
	seen := map[string]bool{}
	for _, rule := range rules.All() {
		if seen[rule.Cause] || slices.Contains([]string{rule.Cause, string(rule.Class), string(rule.Severity), rule.Summary, rule.Explanation, rule.NextStep}, "") {
			t.Errorf("%q is listed twice, or has an empty field", rule.Cause)
		}
		seen[rule.Cause] = true
	}
}

func TestSeverity(t *testing.T) {
	for name, tc := range map[string]struct {
		want rules.Severity
		play func(*Scene)
	}{
		"a quick cancel":         {rules.SeverityInfo, func(s *Scene) { s.Call(0, 3); s.Cancel(29000, 3, "Stopped") }},
		"a cancel of what hangs": {rules.SeverityWarning, func(s *Scene) { s.Call(0, 3); s.Cancel(31000, 3, "Stopped") }},
		"open for a moment":      {rules.SeverityInfo, func(s *Scene) { s.Call(0, 3); s.Source.Last = At(29000) }},
		"open for long":          {rules.SeverityWarning, func(s *Scene) { s.Call(0, 3); s.Source.Last = At(31000) }},
		"perhaps answered":       {rules.SeverityInfo, func(s *Scene) { s.Call(0, 3).Stream(2).EndWith(9, reset, capture.BodyNotCaptured) }},
		"surely not, cause open": {rules.SeverityWarning, func(s *Scene) { s.Call(0, 3).End(2, reset|abort) }},
	} {
		if got := verdictOf(tc.play); got.Severity != tc.want {
			t.Errorf("%s: %v has severity %s, want %s", name, got, got.Severity, tc.want)
		}
	}
}

// Hiding evidence may cost confidence, but must never prove another cause.
func TestHidingEvidenceProvesNothingNew(t *testing.T) {
	fromServer := func(e *capture.Event) bool {
		return e.From == capture.Server && e.Leg != 0 && !slices.Contains([]capture.Kind{capture.KindOpen, capture.KindHeaders, capture.KindEnd}, e.Kind)
	}
	// Each takes an event and the start of its leg, and reports whether the event stays.
	ways := map[string]func(e *capture.Event, start capture.Time) bool{
		"body": func(e *capture.Event, _ capture.Time) bool {
			if e.Kind == capture.KindEnd {
				e.Body, e.Text = capture.BodyNotCaptured, ""
			}
			return !fromServer(e)
		},
		"end time": func(e *capture.Event, start capture.Time) bool {
			if e.Kind == capture.KindEnd || fromServer(e) {
				e.Time = start.Onward()
			}
			return true
		},
		"way of ending": func(e *capture.Event, _ capture.Time) bool {
			if e.Kind == capture.KindEnd && e.End != open {
				e.End = eof | reset | abort
			}
			return true
		},
	}
	for cause, list := range scenarios {
		for _, sc := range list {
			whole := verdictOf(sc.play)
			for name, hide := range ways {
				got := verdictOf(func(s *Scene) { sc.play(s); hideIn(s, hide) })
				if got.Confidence == rules.Proven && !whole.Fits(got.Cause) {
					t.Errorf("%s/%s: without its %s, %v becomes %v", cause, sc.name, name, whole, got)
				}
			}
		}
	}
}

func hideIn(s *Scene, hide func(*capture.Event, capture.Time) bool) {
	starts, ended := map[int]capture.Time{}, map[int]bool{}
	for _, e := range s.Events {
		if e.Kind == capture.KindOpen || e.Kind == capture.KindHeaders {
			starts[e.Leg] = e.Time
		}
		ended[e.Leg] = ended[e.Leg] || e.Kind == capture.KindEnd
	}
	for leg, start := range starts {
		if !ended[leg] && leg != 0 {
			s.Events = append(s.Events, capture.Event{Kind: capture.KindEnd, Leg: leg, End: open, Time: start.Onward()})
		}
	}
	var kept []capture.Event
	for _, e := range s.Events {
		if e.Leg == 0 || hide(&e, starts[e.Leg]) {
			kept = append(kept, e)
		}
	}
	s.Events = kept
}

func TestAnAnswerAfterTheClientHasClosedItsPipe(t *testing.T) {
	for closedMs, want := range map[float64]string{12: "", 8010: "3 client-closed likely"} {
		s := NewScene()
		stdio(s)
		s.Add(closedMs, capture.Event{Kind: capture.KindDisconnect, From: capture.Client, End: abort})
		s.Add(9000, capture.Event{Kind: capture.KindResult, ID: "3"})
		if got := Summary(Judge(s.Input())); got != want {
			t.Errorf("closed at %v ms: got %q, want %q", closedMs, got, want)
		}
	}
}

const named = `,"serverInfo":{"name":"notes","version":"1"}`

// greet scripts an initialize, and a result with a protocol version and more members.
func greet(s *Scene, agent, version, members string) {
	s.Session = ""
	s.Agent = agent
	s.Send(0, 0, "initialize").Reply(2, 200, `{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"`+version+`","capabilities":{}`+members+`}}`)
}

func TestAClientThatTookAnOddHandshakeTakesTheSameLater(t *testing.T) {
	s := NewScene()
	s.Session = ""
	s.Agent = "python-httpx/0.28.1"
	s.Send(0, 0, "initialize").Reply(2, 200, "\uFEFF"+Result(0))
	s.Post(5, `{"jsonrpc":"2.0","method":"notifications/initialized"}`).Reply(6, 202, "")
	s.Call(10, 1).Reply(12, 200, "\uFEFF"+Result(1))
	if got := Summary(Judge(s.Input())); got != "" {
		t.Errorf("got %q, want no finding", got)
	}
}

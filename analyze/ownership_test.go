package analyze_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	. "mcpaudit/internal/verdicttest"
	"mcpaudit/rules"
)

const eof = capture.EndEOF

const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

func request(id capture.ID) capture.Event {
	return capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: id, Method: "tools/call"}
}

var (
	timeout = capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout}
	broke   = capture.Event{Kind: capture.KindEnd, End: capture.EndError}

	notConnected = capture.Event{Kind: capture.KindSettled, ID: "2", Means: capture.MeansNotConnected}
)

func TestOwnership(t *testing.T) {
	for name, tc := range map[string]struct {
		requests int
		want     string
		play     func(*Scene)
	}{
		"a batch shares its leg": {2, "2 leg-lost proven", func(s *Scene) {
			s.Post(0, "["+Request(1, "ping")+","+Request(2, "ping")+"]").Stream(1).Event(2, "["+Result(1)+"]").End(3, eof)
		}},
		`3 and "3" are two requests`: {2, "3 leg-lost proven", func(s *Scene) {
			s.Call(0, 3).Stream(1).End(9, eof)
			s.Call(1, `"3"`).Reply(2, 200, Result(`"3"`))
		}},
		"equal ids in two sessions": {2, "3 leg-lost proven", func(s *Scene) {
			s.Call(0, 3).Stream(1).End(9, eof)
			s.Session = "s2"
			s.Call(1, 3).Reply(2, 200, Result(3))
		}},
		"stateless clients: the round wait takes the cancellation": {2, "3 leg-lost proven", func(s *Scene) {
			s.Session = ""
			s.Call(0, 3).Stream(1).End(9, eof)
			s.Call(900, 3).Reply(1200, 200, Result(3))
			s.Timeout(1000, 3)
		}},
		"stateless clients: a stop may be either's": {2, "3 undetermined undetermined", func(s *Scene) {
			s.Session = ""
			s.Call(0, 3).Stream(1).End(1500, capture.EndError)
			s.Call(300, 3).Reply(1900, 200, Result(3))
			s.Cancel(730, 3, "user pressed stop")
		}},
		"stateless clients: a stop may be of one that has returned": {2, "3 undetermined undetermined", func(s *Scene) {
			s.Session = ""
			s.Call(0, 3).Reply(10, 200, Result(3))
			s.Call(300, 3).Stream(301).End(1500, capture.EndError)
			s.Cancel(730, 3, "user pressed stop")
		}},
		"stateless clients: a timeout after a stop is the open call's": {2, "3 leg-lost likely", func(s *Scene) {
			s.Session = ""
			s.Call(0, 3).Stream(1).End(1500, capture.EndError)
			s.Call(300, 3).Reply(1900, 200, Result(3))
			s.Cancel(730, 3, "user pressed stop")
			s.Timeout(3000, 3)
		}},
		"a cancellation that is redirected like its call": {1, "3 leg-lost proven", func(s *Scene) {
			const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3,"reason":"Request timed out"}}`
			given := s.URL
			s.Call(0, 3).Reply(1, 307, "")
			s.URL = given + "/"
			s.Call(2, 3).Stream(3).End(50, eof)
			s.URL = given
			s.Post(1000, cancel).Reply(1001, 307, "")
			s.URL = given + "/"
			s.Post(1002, cancel).Reply(1003, 202, "")
		}},
		"a leg that is closed long before its caller times out": {1, "3 leg-lost likely", func(s *Scene) {
			s.Call(0, 3).Stream(1).End(1130, capture.EndClientAbort)
			s.Timeout(3000, 3)
		}},
		"a handshake with a null, after which its client goes on": {2, "", func(s *Scene) {
			const result = `{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"n","version":"1"},"instructions":null}`
			s.Session, s.Agent = "", "python-httpx/0.28.1"
			s.Send(0, 0, "initialize").Headers(1, 200, "application/json", "s1").Bytes(1, `{"jsonrpc":"2.0","id":0,"result":`+result+"}").End(1, eof)
			s.Session = "s1"
			s.Post(5, `{"jsonrpc":"2.0","method":"notifications/initialized"}`).Reply(6, 202, "")
			s.Call(10, 1).Reply(11, 200, Result(1))
		}},
		"a server that is gone while its leg could be resumed": {1, "3 resume-failed likely", func(s *Scene) {
			s.Call(0, 3).Stream(1).Bytes(2, "id: e1\ndata: \n\n").End(400, capture.EndError)
			s.Add(400, capture.Event{Kind: capture.KindServerDown, Trigger: &capture.Trigger{Kind: capture.TriggerServerExit}})
		}},
		"Python 2.x replies to a cancellation": {1, "3 server-silent likely", func(s *Scene) {
			l := s.Call(0, 3).Stream(1)
			s.Timeout(2000, 3)
			l.Event(2004, Error(3, -32800, "Request cancelled")).End(2005, eof)
		}},
		"a tool returns as soon as it is cancelled": {1, "3 server-silent likely", func(s *Scene) {
			l := s.Call(0, 3).Stream(1)
			s.Timeout(2000, 3)
			l.Event(2004, Result(3)).End(2005, eof)
		}},
		"the same over a slow link": {1, "3 server-silent likely", func(s *Scene) {
			l := s.Call(0, 3).Stream(150)
			s.Post(2000, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3,"reason":"Request timed out"}}`).Reply(2150, 202, "")
			l.Event(2154, Result(3)).End(2155, eof)
		}},
		"a 500 with -32600 under the request's own id": {1, "3 parse-error proven", func(s *Scene) {
			s.Call(0, 3).Reply(9, 500, Error(3, -32600, "Invalid Request"))
		}},
		"a reply to a cancellation in a JSON body": {1, "3 cancelled proven", func(s *Scene) {
			l := s.Call(0, 3)
			s.Cancel(700, 3, "user pressed stop")
			l.Reply(710, 200, Error(3, 0, "Request cancelled"))
		}},
		"a server's own failure under -32600": {1, "3 http-error proven", func(s *Scene) {
			s.Call(0, 3).Reply(9, 500, Error(`"server-error"`, -32600, "Error processing request: No response received"))
		}},
		"a Go client's cancellation over a slow link": {1, "3 cancelled proven", func(s *Scene) {
			s.Agent = "Go-http-client/1.1"
			s.Call(0, 3).Stream(1).End(700, capture.EndClientAbort)
			s.Cancel(1150, 3, "context canceled")
		}},
		"a resuming GET that is redirected": {1, "", func(s *Scene) {
			s.Call(0, 3).Stream(1).Bytes(2, "id: e1\ndata: \n\n").End(3, eof)
			s.Get(10, "e1").Reply(11, 307, "")
			s.URL += "/"
			s.Get(12, "e1").Stream(13).Event(14, Result(3)).End(15, eof)
		}},
		"a resuming GET without a type": {1, "", func(s *Scene) {
			s.Agent = "node"
			s.Call(0, 3).Stream(1).Bytes(2, "id: e1\ndata: \n\n").End(3, eof)
			s.Get(10, "e1").Headers(11, 200, "", "").Event(14, Result(3)).End(15, eof)
		}},
		"a DELETE after a redirect that was not followed": {1, "3 http-error likely", func(s *Scene) {
			s.Call(0, 3).Reply(1, 307, "")
			s.Delete(20, 200)
		}},
		"a notification for which the client waited in vain": {1, "undetermined undetermined", func(s *Scene) {
			s.Post(0, `{"jsonrpc":"2.0","method":"notifications/initialized"}`).End(64000, capture.EndClientAbort)
		}},
		"a timeout after a second endpoint event": {1, "3 server-silent proven", func(s *Scene) {
			s.Session, s.Protocol, s.URL = "", "", "http://tools.test/sse"
			stream := s.Get(0, "").Stream(1).Bytes(1, "event: endpoint\ndata: /messages?sessionId=abc\n\n")
			s.URL = "http://tools.test/messages?sessionId=abc"
			s.Call(10, 3).Reply(11, 202, "")
			stream.Bytes(20, "event: endpoint\ndata: /messages?sessionId=def\n\n").End(3000, capture.EndClientAbort)
			s.URL = "http://tools.test/messages?sessionId=def"
			s.Timeout(2010, 3)
		}},
		"a cancellation without a session prefers a deleted one": {2, "3 session-teardown proven", func(s *Scene) {
			s.Call(0, 3).Stream(1).End(51, eof)
			s.Delete(50, 200)
			s.Session = "s2"
			s.Call(900, 3).Reply(1200, 200, Result(3))
			s.Session = ""
			s.Timeout(1000, 3)
		}},
		"a call repeated in a renewed session": {1, "", func(s *Scene) {
			s.Call(0, 7).Reply(1, 404, "")
			s.Session = "s2"
			s.Call(9, 7).Reply(10, 200, Result(7))
		}},
		"a new client that counts up to the same id": {3, "7 session-expired proven", func(s *Scene) {
			s.Call(0, 7).Reply(1, 404, "")
			s.Session = "s2"
			s.Call(50005, 6).Reply(50006, 200, Result(6))
			s.Call(50009, 7).Reply(50010, 200, Result(7))
		}},
		"one that does so at once may be repeating the call": {3, "7 session-expired likely", func(s *Scene) {
			s.Call(0, 7).Reply(1, 404, "")
			s.Session = "s2"
			s.Call(5, 6).Reply(6, 200, Result(6))
			s.Call(9, 7).Reply(10, 200, Result(7))
		}},
		"nor is a session that was already in use a renewed one": {3, "7 session-expired proven", func(s *Scene) {
			s.Call(5, 7).Reply(6, 404, "")
			s.Session = "s2"
			s.Call(0, 1).Reply(1, 200, Result(1))
			s.Call(9, 7).Reply(10, 200, Result(7))
		}},
		"an answer on the GET comes too late for a refused caller": {1, "3 proxy-timeout proven", func(s *Scene) {
			get := s.Get(-9, "").Stream(-8)
			s.Call(0, 3).Reply(2, 504, "")
			get.Event(50, Result(3))
		}},
		"a clean-up that overtakes the cancellation": {1, "3 server-silent likely", func(s *Scene) {
			leg := s.Call(0, 3).Stream(2)
			s.Delete(60001, 200)
			leg.End(60003, capture.EndEOF)
			s.Timeout(60008, 3)
		}},
		"an answer in the body of a POST on HTTP+SSE": {1, "3 malformed-response likely", func(s *Scene) {
			s.Session, s.Protocol, s.URL = "", "", "http://tools.test/sse"
			s.Get(0, "").Stream(1).Bytes(1, "event: endpoint\ndata: /messages?sessionId=abc\n\n")
			s.URL = "http://tools.test/messages?sessionId=abc"
			s.Call(10, 3).Reply(12, 200, Result(3))
		}},
		"an answer on HTTP+SSE after its POST has failed": {1, "3 http-error proven", func(s *Scene) {
			s.Session, s.Protocol, s.URL = "", "", "http://tools.test/sse"
			channel := s.Get(0, "").Stream(1).Bytes(1, "event: endpoint\ndata: /messages?sessionId=abc\n\n")
			s.URL = "http://tools.test/messages?sessionId=abc"
			s.Call(10, 3).Reply(12, 429, "")
			channel.Event(500, Result(3))
		}},
		"an answer on the standalone stream after a reset": {1, "3 connection-failed proven", func(s *Scene) {
			standalone := s.Get(0, "").Stream(1)
			s.Call(10, 3).End(12, capture.EndError)
			standalone.Event(500, Result(3))
		}},
		"an answer in the stream of a 202": {1, "3 accepted-unanswered likely", func(s *Scene) {
			s.Agent = "node"
			s.Call(0, 3).Headers(2, 202, capture.EventStream, "").Event(3, Result(3)).End(4, capture.EndEOF)
			s.Timeout(60000, 3)
		}},
		"an old answer first, at which Python stops": {1, "3 id-mismatch proven", func(s *Scene) {
			s.Agent = "python-httpx/0.28.1"
			s.Call(0, 3).Stream(2).Event(3, Result(2)).Event(3, Result(3)).End(4, capture.EndEOF)
		}},
		"an error without an id, which Python skips": {1, "", func(s *Scene) {
			s.Agent = "python-httpx/0.28.1"
			s.Call(0, 3).Stream(2).Event(3, Error("null", -32603, "no")).Event(200, Result(3)).End(201, capture.EndEOF)
		}},
		"another's answer on a stream that is still open": {1, "3 id-mismatch likely", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(3, Result(2))
		}},
		"a large answer over a slow link": {1, "3 server-slow likely", func(s *Scene) {
			leg := s.Call(0, 3).Stream(2).Bytes(100, `data: {"jsonrpc":"2.0","id":3,"result":{"text":"a`).Bytes(1900, "b")
			s.Timeout(2000, 3)
			leg.End(2400, capture.EndClientAbort)
		}},
		"a JSON body that ends long after its last byte": {1, "3 server-slow proven", func(s *Scene) {
			leg := s.Call(0, 3).Headers(1, 200, "application/json", "").Bytes(2, Result(3))
			s.Timeout(10000, 3)
			leg.End(12000, capture.EndEOF)
		}},
		"a clean-up that overtakes a user's stop": {1, "3 cancelled likely", func(s *Scene) {
			leg := s.Call(0, 3).Stream(2)
			s.Delete(1470, 200)
			s.Cancel(1472, 3, "user pressed stop")
			leg.End(1473, capture.EndEOF)
		}},
		"an id as a text, which the client does not convert": {1, "3 id-mismatch proven", func(s *Scene) {
			s.Call(0, 3).Stream(2).Event(3, Result(`"3"`)).Event(4, Error(3, 0, "request terminated without response"))
		}},
		"a redirect is followed at once": {2, "1 http-error likely", func(s *Scene) {
			s.Call(0, 1).Reply(1, 307, "")
			s.Call(300000, 1).Reply(300001, 200, Result(1))
		}},
		"a failure without a time is not retried for ever": {2, "1 connection-failed proven", func(s *Scene) {
			s.Session = ""
			s.Call(0, 1).End(1, capture.EndError)
			s.Events[len(s.Events)-1].Time = At(0).Onward()
			s.Call(900000, 1).Reply(900001, 200, Result(1))
		}},
		"a fallback that brings no endpoint": {1, "0 http-error proven", func(s *Scene) {
			s.Session, s.Protocol = "", ""
			s.Send(0, 0, "initialize").Reply(1, 405, "")
			s.Get(5, "").Stream(6).Bytes(6, ": hello\n\n").End(90, eof)
		}},
		"another server of the gateway is no fallback": {1, "0 http-error proven", func(s *Scene) {
			s.Session, s.Protocol, s.URL = "", "", "http://tools.test/billing/mcp"
			s.Send(0, 0, "initialize").Reply(1, 404, "")
			s.URL = "http://tools.test/search/sse"
			s.Get(5000, "").Stream(5001).Bytes(5001, "event: endpoint\ndata: /in?sessionId=a\n\n")
		}},
		"its own path for HTTP+SSE is": {1, "", func(s *Scene) {
			s.Session, s.Protocol, s.URL = "", "", "http://tools.test/billing/mcp"
			s.Send(0, 0, "initialize").Reply(1, 404, "")
			s.URL = "http://tools.test/billing/sse"
			s.Get(5000, "").Stream(5001).Bytes(5001, "event: endpoint\ndata: /in?sessionId=a\n\n")
		}},
		"a rate limit declines no revision": {2, "1 http-error proven", func(s *Scene) {
			s.Session, s.Protocol = "", "2026-07-28"
			s.Call(0, 1).Reply(1, 429, "")
			s.Protocol = ""
			s.Send(9000, 0, "initialize").Reply(9001, 200, Result(0))
		}},
		"initialize repeated under a new id after signing in": {1, "", func(s *Scene) {
			s.Session = ""
			s.Send(0, 0, "initialize").Reply(1, 401, "")
			s.Send(9000, 1, "initialize").Reply(9001, 200, Result(1))
		}},
		"a redirect where request bodies are hidden": {1, "", func(s *Scene) {
			s.Post(0, "").Reply(1, 307, "")
			s.Post(2, "").Reply(3, 200, Result(1))
		}},
		"a notification that fails is listed": {1, "http-error proven", func(s *Scene) { s.Post(0, initialized).Reply(1, 500, "") }},
		"or if either side may have closed it": {1, "connection-failed likely", func(s *Scene) {
			s.Post(0, initialized).End(1, capture.EndError|capture.EndClientAbort)
		}},
		"unless its client went on": {1, "", func(s *Scene) {
			s.Post(0, initialized).End(1, capture.EndAny)
			s.Call(5, 3).Reply(6, 200, Result(3))
		}},
		"a doubtful answer says nothing of another session's call": {2, "3 leg-lost proven", func(s *Scene) {
			s.Agent = "Go-http-client/1.1"
			s.Call(0, 3).Stream(1).End(2, eof)
			s.Session = "another"
			listener := s.Get(3, "").Stream(4)
			s.Call(5, 3).Stream(6).End(8, eof)
			listener.Event(7, Result(3))
		}},
		"a JSON body that parses, and breaks before its end": {1, "3 connection-failed likely", func(s *Scene) {
			s.Call(0, 3).Headers(1, 200, "application/json", "").Bytes(1, Result(3)).End(2, capture.EndError)
		}},
		"or never ends": {1, "3 still-open proven", func(s *Scene) {
			s.Call(0, 3).Headers(1, 200, "application/json", "").Bytes(1, Result(3)).End(90000, capture.EndOpen)
		}},
		"a bare cancellation at the head of a log": {1, "undetermined undetermined", func(s *Scene) {
			s.Add(0, capture.Event{Kind: capture.KindCancel, From: capture.Client})
		}},
		"a deliberate stop has no aftermath": {2, "3 cancelled proven, http-error proven", func(s *Scene) {
			s.Call(0, 3).Stream(1).End(51, eof)
			s.Cancel(50, 3, "Stopped")
			s.Post(900, initialized).Reply(901, 500, "")
		}},
		"a 202 in a capture that began late": {1, "3 accepted-unanswered likely", func(s *Scene) { s.Call(0, 3).Reply(1, 202, "") }},
		"a signal of a client that cancels no call which has returned": {2, "3 leg-lost likely", func(s *Scene) {
			s.Call(0, 2).Stream(1).EndWith(20, eof, capture.BodyNotCaptured)
			s.Call(30, 3).Stream(31).EndWith(50, eof, capture.BodyNotCaptured)
			s.Cancel(2030, 3, "TimeoutError: The operation was aborted due to timeout")
		}},
		"but not as another finding's aftermath": {1, "3 session-expired proven", func(s *Scene) {
			s.Call(0, 3).Reply(1, 404, "")
			s.Post(5, initialized).Reply(6, 404, "")
		}},
		"nor if it is repeated with success": {0, "", func(s *Scene) { s.Post(0, initialized).Reply(1, 307, ""); s.Post(2, initialized).Reply(3, 202, "") }},
		"the standalone GET is no request":   {0, "", func(s *Scene) { s.Get(0, "").Reply(1, 405, ""); s.Get(2, "").Stream(3).End(4, capture.EndError) }},
		"each resumption goes to its own request": {2, "1 resume-failed proven", func(s *Scene) {
			s.Call(0, 1).Stream(1).Bytes(1, "id: a\ndata:\n\n").End(2, eof)
			s.Call(0, 2).Stream(1).Bytes(1, "id: b\ndata:\n\n").End(3, eof)
			s.Get(9, "b").Stream(10).Event(11, Result(2)).End(12, eof)
			s.Get(9, "a").Reply(10, 400, "")
			s.Timeout(1000, 1)
		}},
		"legacy sessions by an opaque endpoint": {2, "1 channel-lost proven", func(s *Scene) {
			s.Session, s.Protocol = "", ""
			a := s.Get(0, "").Stream(1).Bytes(1, "event: endpoint\ndata: /in?k=a\n\n")
			b := s.Get(0, "").Stream(1).Bytes(1, "event: endpoint\ndata: /in?k=b\n\n")
			s.URL = "http://tools.test/in?k=a"
			s.Call(5, 1).Reply(6, 202, "")
			s.URL = "http://tools.test/in?k=b"
			s.Call(5, 1).Reply(6, 202, "")
			b.Event(8, Result(1))
			a.End(9, eof)
		}},
		"a cancellation in the session of a reconnected stream": {1, "1 channel-lost proven", func(s *Scene) {
			s.Session, s.Protocol, s.URL = "", "", "http://tools.test/in?sessionId=a"
			s.Get(0, "").Stream(1).Bytes(1, "event: endpoint\ndata: /in?sessionId=a\n\n").End(9, eof)
			s.Call(5, 1).Reply(6, 202, "")
			s.URL = "http://tools.test/in?sessionId=b"
			s.Get(3000, "").Stream(3001).Bytes(3001, "event: endpoint\ndata: /in?sessionId=b\n\n")
			s.Timeout(60005, 1)
		}},
		"a shared stream that seems empty had its endpoint event": {1, "", func(s *Scene) {
			s.Session, s.Protocol, s.URL = "", "", "http://tools.test/sse"
			s.Get(0, "").Stream(1).End(900, eof)
			s.URL = "http://tools.test/in?sessionId=a"
			s.Call(5, 1).Reply(6, 202, "")
		}},
		"a timeout is the longest waiter's": {2, "1 server-silent likely, 2 still-open proven", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(500, request("2"))
			s.Add(1000, timeout)
		}},
		"a failed POST is the latest": {2, "1 still-open proven, 2 auth-rejected likely", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(5, request("2"))
			s.Add(9, capture.Event{Kind: capture.KindHeaders, Status: 401})
		}},
		"an unowned break, one call left": {2, "2 leg-lost likely", func(s *Scene) {
			s.Hide(capture.HidesHTTP)
			s.Add(0, request("1"))
			s.Add(1, request("2"))
			s.Add(5, broke)
			s.Add(9, capture.Event{Kind: capture.KindResult, ID: "1"})
			s.Add(1001, timeout)
		}},
		"an unowned break, no call left": {1, "", func(s *Scene) {
			s.Hide(capture.HidesHTTP)
			s.Add(0, request("1"))
			s.Add(5, broke)
			s.Add(9, capture.Event{Kind: capture.KindResult, ID: "1"})
		}},
		"an unowned break, two calls left": {2, "1 undetermined undetermined, 2 undetermined undetermined", func(s *Scene) {
			s.Hide(capture.HidesHTTP)
			s.Add(0, request("1"))
			s.Add(1, request("2"))
			s.Add(5, broke)
			s.Add(1000, timeout)
			s.Add(1001, timeout)
		}},
		"a cancellation that is repeated in a renewed session": {1, "3 leg-lost proven", func(s *Scene) {
			s.Call(0, 3).Stream(1).End(9, capture.EndError)
			s.Post(1000, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3,"reason":"timed out"}}`).Reply(1001, 404, "")
			s.Session = "s2"
			s.Timeout(1020, 3)
		}},
		"an unnamed cancellation may be either waiter's": {2, "1 cancelled likely, 2 still-open likely", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(500, request("2"))
			s.Add(700, capture.Event{Kind: capture.KindCancel, From: capture.Client, Text: "Stopped"})
		}},
		"the call that got the answer is the one that settles": {2, "2 still-open likely", func(s *Scene) {
			s.Add(0, request("2"))
			s.Add(500, request("2"))
			s.Add(510, capture.Event{Kind: capture.KindResult, ID: "2"})
			s.Add(511, capture.Event{Kind: capture.KindSettled, ID: "2", Means: capture.MeansResult})
		}},
		"one id twice on one pipe": {2, "2 id-collision likely, 2 id-collision likely", func(s *Scene) {
			s.Add(0, capture.Event{Kind: capture.KindConnect, Transport: capture.Stdio})
			s.Add(1, request("2"))
			s.Add(2, request("2"))
		}},
		"two clients behind one redirect": {2, "", func(s *Scene) {
			s.Session = ""
			s.Send(0, 0, "initialize").Reply(2, 307, "")
			s.Send(1, 0, "initialize").Reply(3, 307, "")
			s.Send(4, 0, "initialize").Reply(6, 200, Result(0))
			s.Send(5, 0, "initialize").Reply(7, 200, Result(0))
		}},
		"another client's success excuses nothing": {2, "1 auth-rejected proven", func(s *Scene) {
			s.Session, s.Agent = "", "python-httpx2/2.13.1"
			s.Call(0, 1).Reply(1, 401, "")
			s.Agent = "node"
			s.Call(9, 1).Reply(10, 200, Result(1))
		}},
		"nor does that of a token which was already in use": {3, "2 auth-rejected proven", func(s *Scene) {
			s.Session, s.Token = "", "good"
			s.Call(0, 1).Reply(1, 200, Result(1))
			s.Token = "expired"
			s.Call(5, 2).Reply(6, 401, "")
			s.Token = "good"
			s.Call(9, 2).Reply(10, 200, Result(2))
		}},
		"a new token does": {1, "", func(s *Scene) {
			s.Session, s.Token = "", "expired"
			s.Call(5, 2).Reply(6, 401, "")
			s.Token = "renewed"
			s.Call(900, 2).Reply(901, 200, Result(2))
		}},
		"a failed connection that is repeated": {1, "", func(s *Scene) {
			s.Call(0, 1).End(1, capture.EndError)
			s.Call(500, 1).Reply(501, 200, Result(1))
		}},
		"a 429 that is repeated after a long Retry-After": {1, "", func(s *Scene) {
			s.Call(0, 1).Reply(1, 429, "")
			s.Call(900_000, 1).Reply(900_001, 200, Result(1))
		}},
		"without a session that may be a second run": {2, "1 http-error likely", func(s *Scene) {
			s.Session = ""
			s.Call(0, 1).Reply(1, 429, "")
			s.Call(150_000, 1).Reply(150_001, 200, Result(1))
		}},
		"a 503 that is repeated late": {2, "1 http-error likely", func(s *Scene) {
			s.Call(0, 1).Reply(1, 503, "")
			s.Call(150_000, 1).Reply(150_001, 200, Result(1))
		}},
		"another server behind the same path excuses nothing": {2, "1 http-error proven", func(s *Scene) {
			s.Session, s.URL = "", "http://tools.test/mcp?server=a"
			s.Call(0, 1).Reply(1, 503, "")
			s.URL = "http://tools.test/mcp?server=b"
			s.Call(900, 1).Reply(901, 200, Result(1))
		}},
		"nor does its HTTP+SSE stream": {2, "0 http-error proven", func(s *Scene) {
			s.Session, s.Protocol, s.URL = "", "", "http://tools.test/mcp?server=a"
			s.Send(0, 0, "initialize").Reply(1, 405, "")
			s.URL = "http://tools.test/mcp?server=b"
			stream := s.Get(5, "").Stream(6).Bytes(6, "event: endpoint\ndata: /in?sessionId=b\n\n")
			s.URL = "http://tools.test/in?sessionId=b"
			s.Send(9, 0, "initialize").Reply(10, 202, "")
			stream.Event(9000, Result(0))
		}},
		"nor is its cancellation another's": {2, "1 server-silent proven, 1 still-open proven", func(s *Scene) {
			s.Session, s.URL = "", "http://tools.test/mcp?server=a"
			s.Call(0, 1).Stream(1)
			s.URL = "http://tools.test/mcp?server=b"
			s.Call(300, 1).Stream(301)
			s.URL = "http://tools.test/mcp?server=a"
			s.Timeout(1300, 1)
		}},
		"a new query after a challenge may be a new key": {2, "1 auth-rejected likely", func(s *Scene) {
			s.Session, s.URL = "", "http://tools.test/mcp?key=old"
			s.Call(0, 1).Reply(1, 401, "")
			s.URL = "http://tools.test/mcp?key=new"
			s.Call(900, 1).Reply(901, 200, Result(1))
		}},
		"one request twice at one time may be a copy": {2, "1 id-collision likely, 1 undetermined undetermined", func(s *Scene) {
			s.Call(0, 1).Stream(1)
			s.Call(0, 1).Stream(1).Event(8, Result(1)).End(9, eof)
		}},
		"a bare abort after a round wait": {1, "1 server-silent likely", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(10_002, capture.Event{Kind: capture.KindSettled, ID: "1", Means: capture.MeansAbort})
		}},
		"a bare abort at any other time": {1, "1 cancelled proven", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(8300, capture.Event{Kind: capture.KindSettled, ID: "1", Means: capture.MeansAbort})
		}},
		"a bare abort whose reason was given": {1, "1 cancelled proven", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(10_001, capture.Event{Kind: capture.KindCancel, From: capture.Client, ID: "1", Text: "stopped by the user"})
			s.Add(10_002, capture.Event{Kind: capture.KindSettled, ID: "1", Means: capture.MeansAbort})
		}},
		"a second run is no retry": {3, "1 http-error proven", func(s *Scene) {
			s.Session = ""
			s.Call(0, 1).Reply(1, 503, "")
			s.Send(3000, 0, "initialize").Reply(3001, 200, Result(0))
			s.Call(3005, 1).Reply(3006, 200, Result(1))
		}},
		"a version that the server lists": {1, "", func(s *Scene) {
			s.Session, s.Protocol = "", "2027-01-01"
			s.Call(0, 1).Reply(1, 400, Error(1, -32022, ""))
			s.Protocol = "2026-07-28"
			s.Call(5, 2).Reply(6, 200, Result(2))
		}},
		"a failed cancellation is not the call's failure": {1, "1 server-silent proven", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(1000, capture.Event{Kind: capture.KindCancel, From: capture.Client, ID: "1", Means: capture.MeansTimeout})
			s.Add(1005, capture.Event{Kind: capture.KindHeaders, Status: 404})
		}},
		"a proxy's timer is the longest waiter's": {2, "1 proxy-timeout likely, 2 still-open proven", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(55000, request("2"))
			s.Add(60000, capture.Event{Kind: capture.KindHeaders, Status: 504})
		}},
		"a log that begins in the middle of a call": {1, "2 leg-lost likely", func(s *Scene) {
			s.Add(0, capture.Event{Kind: capture.KindEnd, ID: "2", End: capture.EndError, Flags: capture.CallStream})
			s.Add(56000, capture.Event{Kind: capture.KindSettled, ID: "2", Means: capture.MeansTimeout})
		}},
		"or just after its answer": {0, "", func(s *Scene) {
			s.Add(0, capture.Event{Kind: capture.KindEnd, ID: "2", End: eof})
		}},
		"an answer from before an excerpt is no wrong id": {1, "211 server-silent proven", func(s *Scene) {
			s.Add(0, request("211"))
			s.Add(900, capture.Event{Kind: capture.KindResult, ID: "209"})
			s.Add(60000, timeout)
		}},
		"a request whose id was cut away takes the next answer": {1, "", func(s *Scene) {
			s.Add(0, request(""))
			s.Add(9, capture.Event{Kind: capture.KindResult, ID: "1"})
		}},
		"a timeout that is logged twice": {1, "1 server-silent proven", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(1000, timeout)
			s.Add(1010, timeout)
		}},
		"calls into a closed transport are its aftermath": {1, "1 process-exited proven", func(s *Scene) {
			s.Add(0, capture.Event{Kind: capture.KindConnect, Transport: capture.Stdio})
			s.Add(1, request("1"))
			s.Add(2, capture.Event{Kind: capture.KindDisconnect, End: capture.EndError})
			s.Add(9000, request("2"))
			s.Add(9001, notConnected)
		}},
		"unless the source has nothing else": {1, "2 connection-failed likely", func(s *Scene) {
			s.Add(9000, request("2"))
			s.Add(9001, notConnected)
		}},
		"nothing is proven across a gap": {1, "1 undetermined undetermined", func(s *Scene) {
			s.Source.Gaps = []capture.Gap{{Part: 1}}
			s.Add(0, request("1"))
			s.Add(9e7, capture.Event{Kind: capture.KindDisconnect, End: capture.EndError, Transport: capture.Stdio, Part: 1, Record: 1})
		}},
		"nor are they a cancellation's": {2, "1 cancelled proven, 2 connection-failed likely", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(9, capture.Event{Kind: capture.KindSettled, ID: "1", Means: capture.MeansAbort})
			s.Add(9000, request("2"))
			s.Add(9001, notConnected)
		}},
		"a caller that waits on after a refusal": {1, "1 auth-rejected proven", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(9, capture.Event{Kind: capture.KindHeaders, Status: 401})
			s.Add(20000, timeout)
		}},
		"an error answer that the caller logs too": {1, "", func(s *Scene) {
			s.Add(0, request("1"))
			s.Add(9, capture.Event{Kind: capture.KindError, ID: "1", Code: -32602})
			s.Add(10, capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure})
		}},
		"a fallback whose stream stays mute": {2, "undetermined undetermined", func(s *Scene) {
			s.Session, s.Protocol = "", ""
			s.Send(0, 0, "initialize").Reply(1, 405, "")
			s.Get(5, "").Stream(6).End(60000, capture.EndClientAbort)
		}},
		"nor of a call whose one line follows a gap in which it began": {1, "1 leg-lost likely", func(s *Scene) {
			s.Source.Gaps = []capture.Gap{{Part: 1}}
			s.Call(0, 1).Stream(1).End(9000, eof)
			for i := range s.Events {
				s.Events[i].Part = 1
			}
		}},
		"a task whose end is announced in an event without a time": {1, "", func(s *Scene) {
			s.Get(0, "").Stream(1)
			s.Events = append(s.Events, capture.Event{Kind: capture.KindNotification, Leg: 1, Task: "t", Time: At(1).Onward()})
			s.Call(5, 3).Reply(6, 200, `{"jsonrpc":"2.0","id":3,"result":{"task":{"taskId":"t","status":"working"}}}`)
		}},
		"an initialize that the client acknowledged was answered": {1, "", func(s *Scene) {
			s.Add(0, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "0", Method: "initialize"})
			s.Add(9, capture.Event{Kind: capture.KindNotification, From: capture.Client, Method: "notifications/initialized"})
			s.Add(9000, capture.Event{Kind: capture.KindDisconnect, End: capture.EndClientAbort})
		}},
		"ids restart with a process": {2, "1 process-exited proven", func(s *Scene) {
			s.Add(0, capture.Event{Kind: capture.KindConnect, Transport: capture.Stdio})
			s.Add(1, request("1"))
			s.Add(2, capture.Event{Kind: capture.KindDisconnect, End: capture.EndError})
			s.Add(3, capture.Event{Kind: capture.KindConnect, Transport: capture.Stdio})
			s.Add(4, request("1"))
			s.Add(5, capture.Event{Kind: capture.KindResult, ID: "1"})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := NewScene()
			tc.play(s)
			if findings := Judge(s.Input()); Summary(findings) != tc.want || len(findings) != tc.requests {
				t.Errorf("got %q among %d requests, want %q among %d", Summary(findings), len(findings), tc.want, tc.requests)
			}
		})
	}
}

func TestALateCaptureMayMissTheStandaloneStream(t *testing.T) {
	starts := map[string]struct {
		confidence rules.Confidence
		play       func(*Scene)
	}{
		"late":                    {rules.Likely, func(*Scene) {}},
		"another stream was open": {rules.Likely, func(s *Scene) { s.Get(0, "").Reply(1, 409, "") }},
		"the server offers none":  {rules.Proven, func(s *Scene) { s.Get(0, "").Reply(1, 405, "") }},
		"the stream is shown":     {rules.Proven, func(s *Scene) { s.Get(0, "").Stream(1) }},
		"from the handshake on": {rules.Proven, func(s *Scene) {
			s.Session = ""
			s.Send(0, 0, "initialize").Headers(1, 200, "application/json", "s1").Bytes(1, Result(0)).End(1, eof)
			s.Session = "s1"
		}},
	}
	responses := map[string]func(Leg){
		"server-silent":       func(l Leg) { l.Stream(11) },
		"accepted-unanswered": func(l Leg) { l.Reply(11, 202, "") },
	}
	for name, start := range starts {
		for cause, respond := range responses {
			s := NewScene()
			start.play(s)
			respond(s.Call(10, 3))
			s.Timeout(1010, 3)
			if got, want := Summary(Judge(s.Input())), fmt.Sprintf("3 %s %s", cause, start.confidence); got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
}

func TestWastedWait(t *testing.T) {
	for name, tc := range map[string]struct {
		want time.Duration
		play func(*Scene)
	}{
		"both clocks":        {950 * time.Millisecond, func(s *Scene) { s.Call(0, 3).Stream(1).End(50, eof); s.Timeout(1000, 3) }},
		"nobody gave up":     {0, func(s *Scene) { s.Call(0, 3).Stream(1).End(50, eof) }},
		"the leg ended last": {0, func(s *Scene) { s.Call(0, 3).Stream(1).End(1001, eof); s.Timeout(1000, 3) }},
		"an answer came":     {0, func(s *Scene) { s.Call(0, 3).Reply(50, 200, Result(3)); s.Timeout(1000, 3) }},
		"one act":            {0, func(s *Scene) { s.Call(0, 3).Stream(1).End(995, capture.EndClientAbort); s.Timeout(1000, 3) }},
	} {
		s := NewScene()
		tc.play(s)
		if got, known := Judge(s.Input())[0].WastedWait(); known != (tc.want != 0) || known && got != tc.want {
			t.Errorf("%s: got %v, known %t, want %v", name, got, known, tc.want)
		}
	}
}

func TestStderrBeforeAnExit(t *testing.T) {
	s := NewScene()
	stderr := func(ms float64, line int) { s.Add(ms, capture.Event{Kind: capture.KindStderr, Record: line}) }
	stderr(0, 1)
	s.Add(1, request("1"))
	stderr(2, 3)
	stderr(3, 4)
	s.Add(4, capture.Event{Kind: capture.KindDisconnect, End: capture.EndError})
	got := Judge(s.Input())[0].Stderr
	if _, first := got.First.Record(); first != 3 || got.Lines != 2 {
		t.Errorf("got %d lines from line %d, want 2 from line 3", got.Lines, first)
	}
}

func TestIdleBreaks(t *testing.T) {
	s := NewScene()
	s.Add(0, request("1"))
	s.Add(5, broke)
	s.Add(9, capture.Event{Kind: capture.KindResult, ID: "1"})
	s.Add(300_000, broke)
	in := s.Input()
	Judge(in)
	if got := in.Evidence.IdleBreaks(); got.Count != 1 || got.IdleFor != 5*time.Minute {
		t.Errorf("got %+v, want the one break after five idle minutes", got)
	}
}

// This is what bounds the memory of a source with many findings.
func TestAFindingIsHandedOverWithItsSession(t *testing.T) {
	s := NewScene()
	s.Call(0, 1).Stream(1).End(9, eof)
	s.Timeout(1000, 1)
	s.Session = "s2"
	s.Call(2000, 2).Reply(2001, 200, Result(2))
	in := s.Input()
	for r := range in.Evidence.Requests(in.Source) {
		if r.ID != "1" {
			t.Errorf("request %s came before that of the earlier session", r.ID)
		}
		break
	}
}

// No sequence of events, however senseless, may panic or give a verdict that breaks the contract.
func TestAnyEventsGiveSoundVerdicts(t *testing.T) {
	pick := func(t *rapid.T, values ...string) string { return rapid.SampledFrom(values).Draw(t, "") }
	event := rapid.Custom(func(t *rapid.T) capture.Event {
		e := capture.Event{
			Kind: capture.Kind(rapid.IntRange(1, int(capture.KindStderr)).Draw(t, "kind")), Leg: rapid.IntRange(0, 3).Draw(t, "leg"),
			Time: At(float64(rapid.IntRange(0, 20).Draw(t, "ms"))), From: capture.Side(rapid.IntRange(0, 1).Draw(t, "from")),
			ID: capture.ID(pick(t, "", "1", `"1`, "2", "null")), Session: capture.Secret(pick(t, "", "a", "b")), URL: pick(t, "", "http://a/mcp", "http://b/mcp"),
			Verb: pick(t, "POST", "GET", "DELETE"), Method: pick(t, "", "initialize", "server/discover", "tools/call", "tasks/get", "subscriptions/listen", "notifications/initialized"),
			Status: rapid.SampledFrom([]int{-1, 0, 200, 202, 307, 401, 404}).Draw(t, "status"), ContentType: pick(t, "", capture.EventStream, "application/json"),
			EventID: capture.Secret(pick(t, "", "e")), Route: capture.Secret(pick(t, "", "/r")), Token: capture.Secret(pick(t, "", "1")),
			End: capture.End(rapid.IntRange(0, 15).Draw(t, "end")), Body: capture.Body(rapid.IntRange(0, 3).Draw(t, "body")),
			Flags: capture.Flags(rapid.Uint64().Draw(t, "flags")), Transport: capture.Transport(rapid.IntRange(0, 3).Draw(t, "transport")),
			Means: capture.Meaning(rapid.IntRange(0, int(capture.MeansRecorderFault)).Draw(t, "means")),
			Tie:   capture.Tie(rapid.IntRange(0, 2).Draw(t, "tie")), Failure: capture.Failure(rapid.IntRange(0, 2047).Draw(t, "failure")),
			Task: capture.Secret(pick(t, "", "", "t")), Protocol: pick(t, "", "2026-07-28"), LimitMs: rapid.IntRange(0, 5).Draw(t, "limit"),
			Code:    rapid.SampledFrom([]int{0, -32001, -32022, -32700}).Draw(t, "code"),
			Trigger: rapid.SampledFrom([]*capture.Trigger{nil, {Kind: capture.TriggerProxyTimer}, {Kind: capture.TriggerServerExit}}).Draw(t, "trigger"),
		}
		if rapid.Bool().Draw(t, "untimed") {
			e.Time = e.Time.Onward()
		}
		return e
	})
	rapid.Check(t, func(t *rapid.T) {
		var inputs []analyze.Input
		for range rapid.IntRange(1, 2).Draw(t, "sources") {
			s := &Scene{Events: rapid.SliceOfN(event, 20, 60).Draw(t, "events")}
			s.Hide(capture.Hidden(rapid.Uint32().Draw(t, "hidden")))
			inputs = append(inputs, s.Input())
		}
		for _, f := range Judge(inputs...) {
			fault := f.Severity == rules.SeverityError || f.Severity == rules.SeverityWarning
			if len(f.Candidates) > 6 || f.Confidence == rules.Proven && len(f.Candidates) > 0 || fault && f.Fits("answered") {
				t.Fatalf("%v, severity %s, has the candidates %v", f, f.Severity, f.Candidates)
			}
			if f.NextStep == "" || f.Summary == "" {
				t.Fatalf("%v has no words", f)
			}
		}
	})
}

// Compare the two sizes of each shape: the time for one request should not grow.
func BenchmarkCrowds(b *testing.B) {
	for _, shape := range crowds {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				in := shape.input(n)
				for b.Loop() {
					for r := range in.Evidence.Requests(in.Source) {
						rules.Judge(r, rules.Options{})
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/request")
			})
		}
	}
}

func TestCrowds(t *testing.T) {
	const n = 2000
	for _, shape := range crowds {
		counts := map[string]int{}
		for _, f := range Judge(shape.input(n)) {
			counts[f.Cause]++
		}
		if counts[shape.cause] != n {
			t.Errorf("%s: got %v, want %d of %s", shape.name, counts, n, shape.cause)
		}
	}
}

type crowd struct {
	name, cause string
	play        func(s *Scene, i int, start, end float64)
}

func (c crowd) input(n int) analyze.Input {
	s := NewScene()
	for i := range n {
		c.play(s, i, float64(10*i), float64(10*(n+i)))
	}
	return s.Input()
}

var crowds = []crowd{
	{"one session", "answered", func(s *Scene, i int, start, _ float64) { s.Call(start, i).Reply(start+1, 200, Result(i)) }},
	{"all pending", "answered", func(s *Scene, i int, start, end float64) { s.Call(start, i).Reply(end, 200, Result(i)) }},
	{"one id", "answered", func(s *Scene, _ int, start, _ float64) { s.Call(start, 1).Reply(start+1, 200, Result(1)) }},
	{"one id, all pending", "id-collision", func(s *Scene, _ int, start, end float64) { s.Call(start, 1); s.Timeout(end, 1) }},
	{"one id, no session", "leg-lost", func(s *Scene, _ int, start, end float64) {
		s.Session = ""
		s.Call(start, 1).Stream(start).End(start+1, eof)
		s.Timeout(end, 1)
	}},
	{"refused DELETEs", "still-open", func(s *Scene, i int, start, end float64) { s.Call(start, i); s.Delete(end, 405) }},
	{"unowned lines", "undetermined", func(s *Scene, i int, start, end float64) {
		s.Hide(capture.HidesHTTP)
		s.Add(start, request(capture.ID(fmt.Sprint(i))))
		s.Add(start+11, broke)
		s.Add(end+20, timeout)
	}},
}

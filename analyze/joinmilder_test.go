package analyze_test

import (
	"slices"
	"testing"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	. "mcpaudit/internal/verdicttest"
	"mcpaudit/rules"
)

func isStuck(f Finding) bool {
	return f.Severity == rules.SeverityWarning || f.Severity == rules.SeverityError
}

func TestAJoinExcusesNoCallersFailure(t *testing.T) {
	wires := map[string]func(*Scene){
		"a declined probe": func(s *Scene) {
			s.Session = ""
			s.Send(0, 0, "server/discover").Reply(5, 400, "")
			shakeHands(s, 10)
		},
		"a subscription": func(s *Scene) {
			s.Send(0, 1, "subscriptions/listen").Stream(5).
				Event(6, `{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged"}`)
		},
		"a stop":       func(s *Scene) { s.Call(0, 1).Stream(5); s.Cancel(2300, 1, "Stopped by the user") },
		"an open call": func(s *Scene) { s.Call(0, 1).Stream(5) },
		"an answer":    func(s *Scene) { s.Call(0, 1).Reply(5, 200, Result(1)) },
	}
	errors := map[string]capture.Event{
		"a timeout":           timeout,
		"a failed connection": settled(capture.MeansFailure, capture.FailedConnection),
		"a closed transport":  {Kind: capture.KindDisconnect, End: capture.EndError},
	}
	for wireName, play := range wires {
		for errorName, failure := range errors {
			for _, ms := range []float64{-1, 7, 2300, 60000} {
				wire := NewScene()
				play(wire)
				log := errorLog(ms, failure)
				for _, inputs := range [][]analyze.Input{{wire.Input(), log}, {log, wire.Input()}} {
					if findings := Judge(inputs...); !slices.ContainsFunc(findings, isStuck) {
						t.Errorf("%s at %v ms, with %s: %v", errorName, ms, wireName, findings)
					}
				}
			}
		}
	}
}

func TestASilentPipeRulesOutNothingBehindItsBridge(t *testing.T) {
	call := capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "1", Method: "tools/call"}
	cancel := capture.Event{Kind: capture.KindCancel, From: capture.Client, ID: "1", Means: capture.MeansTimeout}
	pipe := &Scene{Source: capture.Source{Unit: "message", Lanes: map[string]capture.Lane{"": {Transport: capture.Stdio}}}}
	pipe.Add(0, call)
	pipe.Add(1500, cancel)
	lane := capture.Lane{Transport: capture.Streamable, Vantage: capture.AtClient, Hides: capture.HidesHTTP}
	bridge := &Scene{Source: capture.Source{Unit: "line", Lanes: map[string]capture.Lane{"": lane}}}
	bridge.Add(1, call)
	bridge.Add(200, capture.Event{Kind: capture.KindEnd, End: capture.EndError})
	bridge.Add(1501, cancel)
	if got, want := Summary(Judge(pipe.Input(), bridge.Input())), "1 leg-lost likely"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	hidingBody := played(func(s *Scene) {
		s.Call(1, 1).Stream(2).EndWith(200, eof, capture.BodyNotCaptured)
		s.Timeout(1501, 1)
	})
	if got := Judge(pipe.Input(), hidingBody); len(got) != 1 || !got[0].Fits("malformed-response") {
		t.Errorf("got %v, want a call whose hidden answer may have been malformed", got)
	}
}

func TestALogWithoutLegsDoesNotOrderAnEndAndAStop(t *testing.T) {
	lane := capture.Lane{Vantage: capture.AtClient, Hides: capture.HidesHTTP}
	messages := &Scene{Source: capture.Source{Unit: "line", Lanes: map[string]capture.Lane{"": lane}}}
	messages.Add(0, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "1", Method: "tools/call"})
	messages.Add(900, capture.Event{Kind: capture.KindCancel, From: capture.Client, ID: "1", Means: capture.MeansAbort})
	wire := NewScene()
	wire.Call(0, 1).Stream(1).End(1, eof)
	end := &wire.Events[len(wire.Events)-1]
	end.Time.Recorded = false
	end.Time.Until = capture.Forever
	wire.Cancel(900, 1, "Stopped by the user")
	for _, inputs := range [][]analyze.Input{{messages.Input(), wire.Input()}, {wire.Input(), messages.Input()}} {
		if got, want := Summary(Judge(inputs...)), "1 undetermined undetermined"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// errorLog has one error of a call that it does not name. It has no clock if ms is negative.
func errorLog(ms float64, failure capture.Event) analyze.Input {
	const hides = capture.HidesAll &^ (capture.HidesProtocol | capture.HidesGiveUps | capture.HidesOpenLegs)
	s := &Scene{Source: capture.Source{Unit: "line", Lanes: map[string]capture.Lane{"": {Hides: hides, Vantage: capture.AtClient}}}}
	s.Add(ms, capture.Event{Kind: capture.KindRequest, From: capture.Client, Flags: capture.Implied})
	s.Add(ms, failure)
	if failure.Kind == capture.KindDisconnect {
		s.Add(ms, capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure})
	}
	s.Events[0].Time.Recorded = false
	for i := range s.Events {
		s.Events[i].ID = capture.StandIn("the call")
		if ms < 0 {
			s.Events[i].Time = capture.Time{}
		}
	}
	return s.Input()
}

func TestAJoinKeepsAWaitThatTheWireShows(t *testing.T) {
	waiting := proxy(func(_ Leg, s *Scene) { s.Call(99000, 4).Reply(99001, 200, Result(4)) })
	behindProxy := proxy(func(l Leg, _ *Scene) { l.Event(8000, Result(3)).End(8001, eof) })
	otherClient := clientLog(0, func(add func(float64, capture.Event)) {
		add(40000, capture.Event{Kind: capture.KindResult, ID: "3"})
	})
	for name, other := range map[string]analyze.Input{"the server's side": behindProxy, "another client": otherClient} {
		for _, inputs := range [][]analyze.Input{{waiting, other}, {other, waiting}} {
			if findings := Judge(inputs...); !slices.ContainsFunc(findings, isStuck) {
				t.Errorf("%s: %v", name, findings)
			}
		}
	}
}

func TestAJoinBelievesNoSourceBeyondWhatItSaw(t *testing.T) {
	stopsEarly := proxy(func(Leg, *Scene) {})
	timesOut := clientLog(0, func(add func(float64, capture.Event)) { add(60100, timeout) })

	signalled := NewScene()
	signalled.Call(0, 3).Stream(1).Event(10, Result(3)).End(11, capture.EndClientAbort)
	signalled.Cancel(10000, 3, signalFired)
	withoutBody := NewScene()
	withoutBody.Call(0, 3).Stream(1).EndWith(11, capture.EndClientAbort, capture.BodyNotCaptured)

	retried := NewScene()
	retried.Call(0, 3).Reply(5, 429, "")
	retried.Call(2000, 3).Reply(2005, 200, Result(3))
	withoutIDs := NewScene()
	withoutIDs.Post(0, "").Reply(5, 429, "")
	withoutIDs.Post(2000, "").Headers(2005, 200, "application/json", "").EndWith(2005, eof, capture.BodyNotCaptured)

	for name, tc := range map[string]struct {
		a, b analyze.Input
		want string
	}{
		"a capture that stops before the timeout": {stopsEarly, timesOut, "3 undetermined undetermined"},
		"a signal after an answer that one hides": {signalled.Input(), withoutBody.Input(), ""},
		"a gateway's line for a first try":        {retried.Input(), withoutIDs.Input(), ""},
	} {
		for _, inputs := range [][]analyze.Input{{tc.a, tc.b}, {tc.b, tc.a}} {
			if got := Summary(Judge(inputs...)); got != tc.want {
				t.Errorf("%s: got %q, want %q", name, got, tc.want)
			}
		}
	}
}

func TestABufferingProxyProvesNoSilence(t *testing.T) {
	buffered := proxy(func(l Leg, _ *Scene) { l.EndWith(3000, capture.EndClientAbort, capture.BodyNotCaptured) })
	caller := clientLog(0, func(add func(float64, capture.Event)) { add(1100, timeout) })
	caller.Source.Lanes[""] = capture.Lane{Vantage: capture.AtClient}
	if got := Summary(Judge(buffered, caller)); got != "3 server-silent likely" {
		t.Errorf("got %q", got)
	}
}

func TestOneReplicasLogDoesNotRuleOutAnother(t *testing.T) {
	replica := NewScene()
	replica.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtServer}}
	replica.Call(0, 3).Reply(1, 404, "")
	wire := NewScene()
	wire.Call(0, 3).Reply(1, 404, "")
	wire.Post(50, initialized).Reply(51, 202, "")
	if got := Summary(Judge(wire.Input(), replica.Input())); got != "3 session-misrouted likely" {
		t.Errorf("got %q", got)
	}
}

func TestALogDoesNotSilenceAMessageThatWasArriving(t *testing.T) {
	wire := NewScene()
	wire.Call(0, 3).Stream(5).Bytes(100, `data: {"jsonrpc":"2.0","id":3,`).Bytes(950, `"result":{"a":`).End(1500, capture.EndOpen)
	wire.Timeout(1000, 3)
	log := NewScene()
	log.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient}}
	log.Call(0, 3).Stream(5).End(1500, capture.EndOpen)
	log.Timeout(1000, 3)
	if got, want := Summary(Judge(wire.Input(), log.Input())), "3 server-slow likely"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnAnswerBeforeItsAcceptanceShowsTheLegacyTransport(t *testing.T) {
	log := &Scene{Source: capture.Source{Unit: "line", Lanes: map[string]capture.Lane{"": {Vantage: capture.AtClient}}}}
	log.Add(0, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "0", Method: "initialize"})
	log.Add(5, capture.Event{Kind: capture.KindResult, ID: "0"})
	log.Add(6, capture.Event{Kind: capture.KindHeaders, ID: "0", Status: 202})
	log.Add(10, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "1", Method: "tools/call"})
	log.Add(12, capture.Event{Kind: capture.KindHeaders, ID: "1", Status: 202})
	log.Add(2010, capture.Event{Kind: capture.KindSettled, ID: "1", Means: capture.MeansTimeout})
	if got := Judge(log.Input())[1]; got.Cause != "server-silent" {
		t.Errorf("got %v, want server-silent", got)
	}
}

func TestTheCallersLogSaysWhoseACancellationWas(t *testing.T) {
	wire := NewScene()
	wire.Session = ""
	wire.Call(0, 3).Stream(1).End(1500, capture.EndError)
	wire.Call(300, 3).Reply(1900, 200, Result(3))
	wire.Cancel(730, 3, "user pressed stop")
	log := NewScene()
	log.Session = ""
	log.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient}}
	log.Call(0, 3).Stream(1).End(1500, capture.EndError)
	if got, want := Summary(Judge(wire.Input(), log.Input())), "3 leg-lost proven"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAClientsLogExcusesNoDeclinedHandshake(t *testing.T) {
	wire := NewScene()
	wire.Session, wire.Agent = "", "node"
	wire.Send(0, 0, "initialize").Reply(2, 200, `{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-11-25"}}`)
	log := NewScene()
	log.Session = ""
	log.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient}}
	log.Send(0, 0, "initialize").Reply(2, 200, Result(0))
	if got, want := Summary(Judge(wire.Input(), log.Input())), "0 init-failed likely"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestATimeoutThatOneClientDisownsIsTheOthers(t *testing.T) {
	for _, disowned := range []float64{0, 25} {
		wire := NewScene()
		wire.Session = ""
		wire.Call(0, 3).Reply(5600, 200, Result(3))
		wire.Call(25, 3).Reply(5625, 200, Result(3))
		wire.Timeout(5015, 3)
		log := NewScene()
		log.Session = ""
		log.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient}}
		log.Call(disowned, 3).Reply(5600+disowned, 200, Result(3))
		if got, want := Summary(Judge(wire.Input(), log.Input())), "3 server-slow likely"; got != want {
			t.Errorf("with the log of the call at %v ms: got %q, want %q", disowned, got, want)
		}
	}
}

func TestAProxysCloseOfItsUpstreamIsNoCancellation(t *testing.T) {
	for want, play := range map[string]func(Leg){
		"3 proxy-timeout proven": func(l Leg) { l.Reply(1130, 504, "") },
		"3 leg-lost proven":      func(l Leg) { l.Stream(5).End(1130, capture.EndError) },
	} {
		front, behind := NewScene(), NewScene()
		for _, s := range []*Scene{front, behind} {
			s.Session, s.Protocol = "", "2026-07-28"
		}
		play(front.Call(0, 3))
		behind.Call(1, 3).Stream(4).End(1129, capture.EndClientAbort)
		if got := Summary(Judge(behind.Input(), front.Input())); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTwoViewsOfOneRefusalAreNotBehindEachOther(t *testing.T) {
	front, behind := NewScene(), NewScene()
	front.Call(0, 3).Headers(700, 500, "", "").End(701, capture.EndClientAbort)
	behind.Call(1, 3).Headers(699, 500, "", "").End(702, capture.EndClientAbort)
	if got, want := Summary(Judge(front.Input(), behind.Input())), "3 http-error proven"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAClientsMessagesJoinItsExchanges(t *testing.T) {
	messages := NewScene()
	messages.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient, Hides: capture.HidesHTTP}}
	messages.Add(0, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "1", Method: "tools/call"})
	exchanges := NewScene()
	exchanges.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient, Hides: capture.HidesOpenLegs}}
	exchanges.Call(1, 1).Reply(200, 403, "")
	messages.Source.Recorder = "one client"
	exchanges.Source.Recorder = "one client"
	if got, want := Summary(Judge(messages.Input(), exchanges.Input())), "1 auth-rejected proven"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALogThatHidesTheTransportDoesNotRuleOutALostChannel(t *testing.T) {
	waits := func(lane capture.Lane) analyze.Input {
		s := &Scene{Source: capture.Source{Unit: "line", Lanes: map[string]capture.Lane{"": lane}}}
		s.Add(0, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "1", Method: "tools/call"})
		s.Add(60000, capture.Event{Kind: capture.KindCancel, From: capture.Client, ID: "1", Means: capture.MeansTimeout})
		return s.Input()
	}
	unknown := waits(capture.Lane{Vantage: capture.AtClient, Hides: capture.HidesHTTP})
	legacy := waits(capture.Lane{Vantage: capture.AtClient, Hides: capture.HidesHTTP, Transport: capture.Legacy})
	if got, want := Summary(Judge(unknown, legacy)), "1 undetermined undetermined"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACallThatOnlyItsCancellationShowsJoinsTheClientsMessages(t *testing.T) {
	messages := NewScene()
	messages.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient, Hides: capture.HidesHTTP}}
	messages.Add(0, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "1", Method: "tools/call"})
	messages.Add(60000, capture.Event{Kind: capture.KindCancel, From: capture.Client, ID: "1", Means: capture.MeansTimeout})
	exchanges := NewScene()
	exchanges.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient, Hides: capture.HidesOpenLegs}}
	exchanges.Timeout(60003, 1)
	messages.Source.Recorder = "one client"
	exchanges.Source.Recorder = "one client"
	if findings := Judge(messages.Input(), exchanges.Input()); len(findings) != 1 {
		t.Errorf("got %q, want one request", Summary(findings))
	}
}

func TestTwoViewsOfTheSameBytesProveNoMoreThanOne(t *testing.T) {
	view := func(recorder string) analyze.Input {
		s := NewScene()
		s.Source.Recorder = recorder
		s.Agent = "python-httpx/0.28.1"
		s.Call(0, 1).Reply(10, 200, `{"jsonrpc":"2.0","id":1,"result":{"text":"cut \ud83d"}}`)
		return s.Input()
	}
	if got, want := Summary(Judge(view("a proxy"), view("packets"))), "1 malformed-response likely"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADefectSeenAtTheServerExplainsTheCallersSilence(t *testing.T) {
	caller := NewScene()
	caller.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient}}
	caller.Call(0, 1).Stream(2)
	caller.Timeout(2000, 1)
	gateway := NewScene()
	gateway.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtServer, Hides: capture.HidesHTTP}}
	gateway.Add(1, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "1", Method: "tools/call"})
	gateway.Add(9, capture.Event{Kind: capture.KindInvalid, ID: "1"})
	if got, want := Summary(Judge(caller.Input(), gateway.Input())), "1 malformed-response likely"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALogWithoutAClockDoesNotUndoAnEndThatAnotherSaw(t *testing.T) {
	view := func(vantage capture.Vantage, rest ...capture.Event) analyze.Input {
		s := &Scene{Source: capture.Source{Unit: "line", Lanes: map[string]capture.Lane{"": {Vantage: vantage, Hides: capture.HidesHTTP}}}}
		s.Events = append([]capture.Event{{Kind: capture.KindRequest, From: capture.Client, ID: "1", Method: "tools/call"}}, rest...)
		return s.Input()
	}
	client := view(capture.AtClient, capture.Event{Kind: capture.KindDisconnect, End: capture.EndError | capture.EndClientAbort})
	if got, want := Summary(Judge(client, view(capture.AtServer))), "1 undetermined undetermined"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAProxysTimerAfterACancellationIsNoFault(t *testing.T) {
	caller := NewScene()
	caller.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient}}
	caller.Call(0, 1).Reply(2500, 504, "")
	caller.Cancel(280, 1, "Stopped")
	gateway := NewScene()
	gateway.Post(1, "").Reply(2499, 504, "")
	if got, want := Summary(Judge(caller.Input(), gateway.Input())), "1 cancelled proven"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

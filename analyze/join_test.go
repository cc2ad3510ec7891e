package analyze_test

import (
	"cmp"
	"slices"
	"strconv"
	"testing"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	. "mcpaudit/internal/verdicttest"
)

// clientLog is a log of two calls on a clock that is ahead by skew ms. The
// first is answered, and rest plays the second, which is sent at 100 ms.
func clientLog(skew float64, rest func(add func(float64, capture.Event))) analyze.Input {
	s := &Scene{Source: capture.Source{Unit: "line", Zone: "UTC", Lanes: map[string]capture.Lane{"": {Hides: capture.HidesHTTP, Vantage: capture.AtClient}}}}
	add := func(ms float64, e capture.Event) { s.Add(ms+skew, e) }
	add(0, request("2"))
	add(9, capture.Event{Kind: capture.KindResult, ID: "2"})
	add(100, request("3"))
	rest(add)
	return s.Input()
}

func proxy(play func(Leg, *Scene)) analyze.Input {
	s := NewScene()
	s.Agent = "python-httpx/0.28.1"
	s.Call(0, 2).Reply(8, 200, Result(2))
	play(s.Call(100, 3).Stream(102), s)
	return s.Input()
}

func TestJoin(t *testing.T) {
	timesOut := func(add func(float64, capture.Event)) { add(1100, timeout) }
	const tokyo = 9*3600*1000 + 40
	for name, tc := range map[string]struct {
		wire   func(Leg, *Scene)
		log    func(func(float64, capture.Event))
		want   string
		wasted time.Duration
		lost   bool
	}{
		"the log has the second clock": {wire: func(l Leg, _ *Scene) { l.End(150, eof) }, log: timesOut, want: "3 leg-lost proven", wasted: 950 * time.Millisecond},
		"the timeout came before the DELETE": {
			wire: func(l Leg, s *Scene) { s.Delete(2000, 200); l.End(2001, eof) }, log: timesOut, want: "3 server-silent proven",
		},
		"an answer that the wire takes for timely": {
			wire: func(l Leg, _ *Scene) { l.Event(1400, Result(3)).End(1400, eof) },
			log: func(add func(float64, capture.Event)) {
				add(1100, timeout)
				add(1401, capture.Event{Kind: capture.KindResult, ID: "3"})
			},
			want: "3 server-slow proven",
		},
		"written, and never seen": {
			wire: func(l Leg, _ *Scene) { l.Event(140, Result(3)).End(141, eof) },
			log:  func(add func(float64, capture.Event)) { add(150, broke); add(1100, timeout) },
			want: "3 leg-lost likely", wasted: 950 * time.Millisecond, lost: true,
		},
		"written in time, seen late": {
			wire: func(l Leg, _ *Scene) { l.Event(140, Result(3)).End(141, eof) },
			log: func(add func(float64, capture.Event)) {
				add(1100, timeout)
				add(1500, capture.Event{Kind: capture.KindResult, ID: "3"})
			},
			want: "3 proxy-buffering proven", lost: true,
		},
		"written, and the client goes on waiting": {
			wire: func(l Leg, _ *Scene) { l.Event(140, Result(3)).End(141, eof) },
			log:  func(add func(float64, capture.Event)) { add(90000, capture.Event{Kind: capture.KindStderr}) },
			want: "3 undetermined undetermined", lost: true,
		},
		"the client saw what the proxy dropped": {
			wire: func(l Leg, _ *Scene) {
				l.EndWith(150, capture.EndError|capture.EndClientAbort, capture.BodyNotCaptured)
			},
			log: func(add func(float64, capture.Event)) { add(140, capture.Event{Kind: capture.KindResult, ID: "3"}) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			log, wire := clientLog(tokyo, tc.log), proxy(tc.wire)
			for _, inputs := range [][]analyze.Input{{log, wire}, {wire, log}} {
				findings := Judge(inputs...)
				if got := Summary(findings); got != tc.want || len(findings) != 2 {
					t.Fatalf("got %q %v among %d requests, want %q among 2", got, findings[len(findings)-1].Candidates, len(findings), tc.want)
				}
				if wasted, known := findings[1].WastedWait(); known != (tc.wasted != 0) || known && wasted != tc.wasted {
					t.Errorf("wasted wait: got %v, known %t, want %v", wasted, known, tc.wasted)
				}
				if lost := findings[1].LastSeen != nil; lost != tc.lost || lost && findings[1].FirstMissed.Sent.Source != log.Source {
					t.Errorf("lost on the way: got %t, want %t, and at the client", lost, tc.lost)
				}
			}
			_, offsets := analyze.Join([]analyze.Input{log, wire})
			if want := (analyze.Offset{By: -tokyo * time.Millisecond, Shared: 2, Timed: 2}); offsets[0] != want || offsets[1].By != 0 {
				t.Errorf("offsets: got %+v, want %+v for the log", offsets, want)
			}
		})
	}
}

func TestJoinKeepsStrangersApart(t *testing.T) {
	a, b := NewScene(), NewScene()
	a.Call(0, 3).Stream(1).End(9, eof)
	b.Session = "s2"
	b.Call(0, 3).Reply(5, 200, Result(3))
	if findings := Judge(a.Input(), b.Input()); len(findings) != 2 || Summary(findings) != "3 leg-lost proven" {
		t.Errorf("got %v, want one request of each session", findings)
	}
}

func TestJoinPlacesALineByItsClock(t *testing.T) {
	timer := &capture.Trigger{Kind: capture.TriggerProxyTimer, What: "a timer fired"}
	errors := &Scene{Source: capture.Source{Zone: "UTC"}}
	errors.Hide(capture.HidesProtocol | capture.HidesHeaders)
	at := At(-5 * 3600 * 1000).Within(time.Second)
	errors.Events = []capture.Event{
		{Kind: capture.KindRequest, From: capture.Client, Leg: 1, Time: at.Next()},
		{Kind: capture.KindEnd, Leg: 1, Time: at, End: capture.EndError, Body: capture.BodyNotCaptured, Flags: capture.CallStream, Trigger: timer},
	}
	findings := Judge(errors.Input(), proxy(func(l Leg, _ *Scene) { l.End(400, capture.EndError) }))
	if len(findings) != 2 || findings[1].String() != "leg-lost proven" || findings[1].Trigger == nil {
		t.Errorf("got %v, want a lost leg that names the proxy's timer", findings)
	}
}

// callLog is a client's log of calls and their outcomes. Each call is its start and how long it took, in ms.
// One that takes a second or more times out.
func callLog(calls ...[2]float64) analyze.Input {
	lane := capture.Lane{Hides: capture.HidesHTTP, Vantage: capture.AtClient}
	s := &Scene{Source: capture.Source{Unit: "line", Recorder: "app", Lanes: map[string]capture.Lane{"": lane}}}
	for n, call := range calls {
		id := capture.ID(strconv.Itoa(n))
		outcome := capture.MeansResult
		if call[1] >= 1000 {
			outcome = capture.MeansTimeout
		}
		s.Add(call[0], request(id))
		s.Add(call[0]+call[1], capture.Event{Kind: capture.KindSettled, ID: id, Means: outcome})
	}
	return s.Input()
}

// accessLine is a proxy's line on a POST, with times in ms.
type accessLine struct {
	start, end float64
	status     int
	how        capture.End
	path       string
}

// accessLog shows neither ids nor bodies, on a clock that is ahead by skew ms.
func accessLog(skew float64, lines ...accessLine) analyze.Input {
	s := &Scene{Source: capture.Source{Unit: "line", Recorder: "proxy"}}
	s.Hide(capture.HidesProtocol | capture.HidesGiveUps)
	for n, line := range lines {
		leg := n + 1
		s.Add(line.start+skew, capture.Event{Kind: capture.KindOpen, Leg: leg, Verb: "POST", URL: cmp.Or(line.path, "/tools")})
		s.Add(line.start+skew, capture.Event{Kind: capture.KindRequest, From: capture.Client, Leg: leg})
		s.Add(line.start+skew, capture.Event{Kind: capture.KindHeaders, Leg: leg, Status: line.status, ContentType: capture.EventStream})
		s.Add(line.end+skew, capture.Event{Kind: capture.KindEnd, Leg: leg, End: line.how, Body: capture.BodyNotCaptured})
	}
	return s.Input()
}

func TestJoinPairsLinesWithoutIDsByOrderAndTime(t *testing.T) {
	client := callLog([2]float64{0, 180}, [2]float64{185, 40}, [2]float64{900, 1000}, [2]float64{4000, 20})
	for _, skew := range []float64{0, 42, -700, 95_000} {
		// The first request needs a new connection, so its line starts nearer to the second.
		proxy := accessLog(skew,
			accessLine{150, 170, 200, eof, ""}, accessLine{190, 220, 200, eof, ""}, accessLine{905, 965, 200, capture.EndError, ""},
			accessLine{1905, 1906, 404, eof, ""}, accessLine{2500, 2510, 500, eof, "/api/events"}, accessLine{4005, 4015, 200, eof, ""})
		findings := Judge(client, proxy)
		if got := Summary(findings); got != "2 leg-lost likely" || (skew == 0 && len(findings) != 4) {
			t.Errorf("skew %v: got %q among %d requests", skew, got, len(findings))
		}
		_, offsets := analyze.Join([]analyze.Input{client, proxy})
		if off := float64(offsets[1].By.Milliseconds()) + skew; off < -10 || off > 10 {
			t.Errorf("skew %v: the offset is %v", skew, offsets[1].By)
		}
	}
}

func TestJoinHidesNoFailureInAHealthyRequest(t *testing.T) {
	client := callLog([2]float64{0, 50})
	findings := Judge(client, accessLog(0, accessLine{5, 45, 504, eof, ""}))
	if got := Summary(findings); got != "proxy-timeout likely" {
		t.Errorf("got %q, want the line as a request of its own", got)
	}
}

func TestJoinHidesNoFailureBehindAnEqualID(t *testing.T) {
	for want, play := range map[string]func(Leg, *Scene){
		"0 http-error proven":    func(l Leg, _ *Scene) { l.Reply(20, 500, "") },
		"0 leg-lost proven":      func(l Leg, _ *Scene) { l.Stream(6).End(20, eof) },
		"0 server-silent proven": func(l Leg, s *Scene) { l.Stream(6).End(2000, capture.EndOpen); s.Timeout(1005, 0) },
	} {
		other := NewScene()
		other.Get(0, "").Reply(1, 405, "")
		play(other.Call(5, 0), other)
		if got := Summary(Judge(callLog([2]float64{0, 50}), other.Input())); got != want {
			t.Errorf("got %q, want %q for the other client's request", got, want)
		}
	}
}

func TestJoinHidesNoCancellationInAHealthyRequest(t *testing.T) {
	lane := capture.Lane{Hides: capture.HidesHTTP, Vantage: capture.AtClient}
	cancelledLog := func(session capture.Secret) analyze.Input {
		s := &Scene{Source: capture.Source{Unit: "line", Lanes: map[string]capture.Lane{"": lane}}}
		sent := request("0")
		sent.Session = session
		s.Add(0, sent)
		s.Add(43_000, capture.Event{Kind: capture.KindCancel, From: capture.Client, Session: session, ID: "0", Text: "user"})
		return s.Input()
	}
	cancelledWire := NewScene()
	cancelledWire.Call(5, 0).Stream(6)
	cancelledWire.Cancel(43_000, 0, "user")
	healthyWire := NewScene()
	healthyWire.Call(5, 0).Reply(20, 200, Result(0))

	for name, inputs := range map[string][]analyze.Input{
		"in a log":            {cancelledLog(""), healthyWire.Input()},
		"on the wire":         {cancelledWire.Input(), callLog([2]float64{0, 50})},
		"in the same session": {cancelledLog("s1"), healthyWire.Input()},
	} {
		findings := Judge(inputs...)
		isStuck := func(f Finding) bool { return f.Fits("cancelled") && f.Severity == "warning" }
		if !slices.ContainsFunc(findings, isStuck) {
			t.Errorf("%s: got %v, want the cancellation as a warning", name, findings)
		}
	}

	closed := &Scene{Source: capture.Source{Unit: "line", Lanes: map[string]capture.Lane{"": lane}}}
	closed.Add(0, request("0"))
	closed.Add(1100, capture.Event{Kind: capture.KindDisconnect, End: capture.EndClientAbort})
	if got := Summary(Judge(closed.Input(), healthyWire.Input())); got != "0 client-closed likely" {
		t.Errorf("got %q, want the call under which the client closed", got)
	}
}

func TestJoinProvesNothingByAGuessedOffset(t *testing.T) {
	late := func(add func(float64, capture.Event)) {
		add(1100, timeout)
		add(1500, capture.Event{Kind: capture.KindResult, ID: "3"})
	}
	const days = 24 * 3600 * 1000
	for skew, wantRequests := range map[float64]int{47_000: 2, 3*days + 47_000: 4} {
		earlierRun := proxy(func(l Leg, _ *Scene) { l.Event(140, Result(3)).End(141, eof) })
		findings := Judge(earlierRun, clientLog(skew, late))
		if got := Summary(findings); got == "" || got == "3 proxy-buffering proven" || len(findings) != wantRequests {
			t.Errorf("skew %v: got %q among %d requests, want %d", skew, got, len(findings), wantRequests)
		}
	}
}

func TestJoinTakesAHostsIDOnlyInItsTime(t *testing.T) {
	conversation := func(start float64, outcome capture.Meaning) analyze.Input {
		lane := capture.Lane{Hides: capture.HidesHTTP, Vantage: capture.AtClient}
		s := &Scene{Source: capture.Source{Recorder: "agent", Lanes: map[string]capture.Lane{"": lane}}}
		call := request(capture.StandIn("1"))
		call.CallKey = "call_1"
		s.Add(start, call)
		s.Add(start+1000, capture.Event{Kind: capture.KindSettled, ID: call.ID, Means: outcome})
		return s.Input()
	}
	stuck := conversation(0, capture.MeansTimeout)
	if findings := Judge(stuck, conversation(90_000, capture.MeansResult)); len(findings) != 2 {
		t.Errorf("got %v, want a request for each conversation", findings)
	}
	if findings := Judge(stuck, conversation(300, capture.MeansTimeout)); len(findings) != 1 {
		t.Errorf("got %v, want one request for two logs of one call", findings)
	}
}

func TestJoinKeepsTheTwoErasApart(t *testing.T) {
	stateless, stateful := NewScene(), NewScene()
	stateless.Session = ""
	stateless.Protocol = "2026-07-28"
	stateless.Call(0, 3).Reply(5, 200, Result(3))
	stateful.Call(0, 3).Stream(1).End(9, eof)
	if findings := Judge(stateless.Input(), stateful.Input()); len(findings) != 2 || Summary(findings) != "3 leg-lost proven" {
		t.Errorf("got %v, want one request of each era", findings)
	}
}

func TestJoinExplainsARefusalThatHasNoDuration(t *testing.T) {
	post := func(s *Scene, leg int, start, end capture.Time, headers capture.Event) {
		headers.Kind = capture.KindHeaders
		headers.Leg = leg
		headers.Time = end
		s.Events = append(s.Events,
			capture.Event{Kind: capture.KindRequest, From: capture.Client, Leg: leg, Time: start},
			headers,
			capture.Event{Kind: capture.KindEnd, Leg: leg, Time: end, End: eof, Body: capture.BodyNotCaptured})
	}
	access, errors := new(Scene), new(Scene)
	access.Hide(capture.HidesProtocol)
	errors.Hide(capture.HidesProtocol)
	post(access, 1, At(0), At(0).Onward(), capture.Event{Status: 502})
	post(access, 2, At(59_900), At(59_900).Onward(), capture.Event{Status: 200, ContentType: capture.EventStream})
	timer := &capture.Trigger{Kind: capture.TriggerProxyTimer, What: "a timer fired"}
	post(errors, 1, At(60_000).Next(), At(60_000), capture.Event{Status: 502, Trigger: timer})
	if got := Summary(Judge(access.Input(), errors.Input())); got != "proxy-timeout likely" {
		t.Errorf("got %q, want one request that the timer cut", got)
	}
}

func TestJoinNamesTheRefusalBehindACallersError(t *testing.T) {
	lane := capture.Lane{Hides: capture.HidesHTTP | capture.HidesAnswers, Vantage: capture.AtClient}
	client := &Scene{Source: capture.Source{Recorder: "app", Lanes: map[string]capture.Lane{"": lane}}}
	client.Add(0, request("3"))
	client.Add(410, capture.Event{Kind: capture.KindSettled, ID: "3", Means: capture.MeansFailure})
	for status, want := range map[int]string{504: "proxy-timeout", 401: "auth-rejected", 500: "http-error"} {
		findings := Judge(client.Input(), accessLog(0, accessLine{5, 405, status, eof, ""}))
		if len(findings) != 1 || findings[0].Cause != want {
			t.Errorf("%d: got %v, want %s", status, findings, want)
		}
	}
}

func TestJoinByTimeProvesNothingWhileAnotherRequestFits(t *testing.T) {
	wire := func(starts ...float64) analyze.Input {
		s := NewScene()
		s.Session = ""
		s.Hide(capture.HidesGiveUps)
		for n, start := range starts {
			s.Call(start, n).Stream(start+1).End(start+60, eof)
		}
		return s.Input()
	}
	timedOut := &Scene{Source: capture.Source{Recorder: "app", Lanes: map[string]capture.Lane{"": {Hides: capture.HidesHTTP, Vantage: capture.AtClient}}}}
	timedOut.Add(0, capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: capture.StandIn("1")})
	timedOut.Add(1000, capture.Event{Kind: capture.KindSettled, ID: capture.StandIn("1"), Means: capture.MeansTimeout})
	for starts, wantDoubt := range map[[2]float64]bool{{3, 5000}: false, {3, 6}: true} {
		findings := Judge(wire(starts[:]...), timedOut.Input())
		inDoubt := slices.ContainsFunc(findings[0].Views, func(view *analyze.Request) bool { return view.PairedByTime })
		if len(findings) != 2 || len(findings[0].Views) != 2 || inDoubt != wantDoubt {
			t.Errorf("requests at %v ms: %d findings, the first with %d views, in doubt: %t", starts, len(findings), len(findings[0].Views), inDoubt)
		}
	}
}

func TestJoinKeepsTwoClientsOfOneKindApart(t *testing.T) {
	healthy, stuck := callLog([2]float64{0, 50}), callLog([2]float64{20, 1000})
	if findings := Judge(healthy, stuck); len(findings) != 2 {
		t.Errorf("got %v, want a request for each client", findings)
	}
	if findings := Judge(stuck, callLog([2]float64{20, 1000})); len(findings) != 1 {
		t.Errorf("got %v, want one request for a log and its copy", findings)
	}
}

// BenchmarkJoin gives the time for one log, which stays about the same among ten times as many.
func BenchmarkJoin(b *testing.B) {
	for _, logs := range []int{100, 1000} {
		b.Run(strconv.Itoa(logs), func(b *testing.B) {
			inputs := make([]analyze.Input, logs)
			for n := range inputs {
				calls := make([][2]float64, 50)
				for i := range calls {
					calls[i] = [2]float64{float64(n + 1000*i), 30}
				}
				inputs[n] = callLog(calls...)
			}
			for b.Loop() {
				if requests, _ := analyze.Join(inputs); len(requests) != 50*logs {
					b.Fatalf("%d requests", len(requests))
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*logs), "µs/log")
		})
	}
}

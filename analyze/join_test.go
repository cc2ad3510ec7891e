package analyze_test

import (
	"testing"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	. "mcpaudit/internal/verdicttest"
)

// clientLog is a log of two calls on a clock that is ahead by skew ms. The
// first is answered, and rest plays the second, which is sent at 100 ms.
func clientLog(skew float64, hides capture.Hidden, rest func(add func(float64, capture.Event))) analyze.Input {
	s := &Scene{Source: capture.Source{Unit: "line", Zone: "UTC", Lanes: map[string]capture.Lane{"": {Hides: hides, Vantage: capture.AtClient}}}}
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
		"the client saw what the proxy dropped": {
			wire: func(l Leg, _ *Scene) {
				l.EndWith(150, capture.EndError|capture.EndClientAbort, capture.BodyNotCaptured)
			},
			log: func(add func(float64, capture.Event)) { add(140, capture.Event{Kind: capture.KindResult, ID: "3"}) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			log, wire := clientLog(tokyo, capture.HidesHTTP, tc.log), proxy(tc.wire)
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
	errors := &Scene{Source: capture.Source{Zone: "UTC"}}
	errors.Hide(capture.HidesProtocol | capture.HidesHeaders)
	at := At(-5 * 3600 * 1000).Within(time.Second)
	errors.Events = []capture.Event{
		{Kind: capture.KindRequest, From: capture.Client, Leg: 1, Time: at.Next()},
		{Kind: capture.KindEnd, Leg: 1, Time: at, End: capture.EndError, Body: capture.BodyNotCaptured, Flags: capture.CallStream, Means: capture.MeansProxyTimeout},
	}
	findings := Judge(errors.Input(), proxy(func(l Leg, _ *Scene) { l.End(400, capture.EndError) }))
	if len(findings) != 2 || findings[1].String() != "leg-lost proven" || findings[1].Leg().Means != capture.MeansProxyTimeout {
		t.Errorf("got %v, want a lost leg that names the proxy's timer", findings)
	}
}

package analyze_test

import (
	"testing"

	"mcpaudit/capture"
	. "mcpaudit/internal/verdicttest"
)

const signalFired = "TimeoutError: The operation was aborted due to timeout"

// run plays a handshake and an answered call with the id 1.
func run(s *Scene, ms float64) {
	shakeHands(s, ms)
	s.Call(ms+100, 1).Reply(ms+110, 200, Result(1))
}

func shakeHands(s *Scene, ms float64) { s.Send(ms, 0, "initialize").Reply(ms+5, 200, Result(0)) }

func TestIDsRestartWithEachRun(t *testing.T) {
	for name, tc := range map[string]struct {
		want string
		play func(*Scene)
	}{
		"the second run's open call has no entry": {"1 server-silent likely", func(s *Scene) {
			s.Hide(capture.HidesOpenLegs)
			run(s, 0)
			shakeHands(s, 73000)
			s.Cancel(133100, 1, signalFired)
		}},
		"the first run's signal fires during the second": {"", func(s *Scene) {
			s.Hide(capture.HidesOpenLegs)
			run(s, 0)
			shakeHands(s, 59000)
			s.Cancel(60100, 1, signalFired)
		}},
		"another client's call began before the capture": {"1 undetermined undetermined", func(s *Scene) {
			s.Agent = "node"
			run(s, 0)
			s.Agent = "undici"
			s.Timeout(13000, 1)
		}},
		"a signal finds its own client's call": {"", func(s *Scene) {
			s.Hide(capture.HidesOpenLegs)
			s.Agent = "node"
			run(s, 0)
			s.Agent = "undici"
			run(s, 7000)
			s.Agent = "node"
			s.Cancel(13000, 1, signalFired)
		}},
		"a call that is missing may be the one that timed out": {"1 response-ignored likely", func(s *Scene) {
			s.Hide(capture.HidesOpenLegs)
			run(s, 0)
			s.Timeout(13000, 1)
		}},
		"a second run excuses no refusal": {"1 auth-rejected proven", func(s *Scene) {
			shakeHands(s, 0)
			s.Call(100, 1).Reply(110, 403, "")
			run(s, 400000)
		}},
		"a slow sign-in does": {"", func(s *Scene) {
			shakeHands(s, 0)
			s.Call(100, 1).Reply(110, 401, "")
			s.Call(400000, 1).Reply(400010, 200, Result(1))
		}},
		"a later session excuses no first call": {"1 session-expired proven", func(s *Scene) {
			s.Session = "s1"
			s.Call(0, 1).Reply(10, 404, "")
			s.Session = "s2"
			s.Call(400000, 1).Reply(400010, 200, Result(1))
		}},
		"a later handshake declines no revision": {"7 http-error proven", func(s *Scene) {
			s.Protocol = "2026-07-28"
			s.Call(0, 7).Reply(10, 400, Error("null", -32000, "Bad Request"))
			s.Protocol = ""
			shakeHands(s, 90000)
		}},
		"nor does an error of that revision": {"7 http-error proven", func(s *Scene) {
			s.Protocol = "2026-07-28"
			s.Call(0, 7).Reply(10, 400, Error(7, -32020, "Header mismatch"))
			s.Protocol = ""
			shakeHands(s, 900)
		}},
	} {
		s := NewScene()
		s.Session = ""
		tc.play(s)
		if got := Summary(Judge(s.Input())); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

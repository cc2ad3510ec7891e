package rules

import (
	"cmp"
	"slices"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// facts is a request with the statements about it that several rules share. Those
// are in the files facts_*.go.
type facts struct {
	*analyze.Request
	opts Options
	// post is the POST's response and leg the one on which the answer was last
	// due. On stdio both are open streams of which nothing else is known.
	post, leg *analyze.Leg
	stdio     bool
	// caps collects the reasons of [facts.atMost], for a trace.
	caps *[]string
}

var pipe = analyze.Leg{End: capture.EndOpen}

func factsOf(r *analyze.Request, opts Options) facts {
	if leg := r.Leg(); leg != nil {
		return facts{Request: r, opts: opts, post: r.Legs[0], leg: leg}
	}
	return facts{Request: r, opts: opts, post: &pipe, leg: &pipe, stdio: true}
}

// hides reports whether the request's lane hides one of things.
func (f *facts) hides(things capture.Hidden) bool { return f.Lane.Hides.Any(things) }

func (f *facts) habits() capture.Habits { return f.Lane.SDK.Habits() }

// client returns the client's library, by its name where nothing else shows it. A name does not show the version.
func (f *facts) client() capture.SDK {
	if f.stdio {
		return cmp.Or(f.Lane.SDK, wire.ClientOnPipe(f.Client))
	}
	return cmp.Or(f.Lane.SDK, wire.ClientNamed(f.Client))
}

// legacy reports whether the transport is HTTP+SSE.
func (f *facts) legacy() bool { return f.Channel != nil }

func (f *facts) damaged() bool { return f.Sent.Happened() && f.Sent.Source.Damaged() }

// leftOutAsOpen reports whether the request is missing from a source that leaves out
// open legs, and so was most likely still open.
func (f *facts) leftOutAsOpen() bool {
	return f.Unseen && f.hides(capture.HidesOpenLegs) && !f.Flags.Has(capture.Implied)
}

// mayNotBeMCP reports whether the text that shows the failure may be another library's.
func (f *facts) mayNotBeMCP() bool {
	flagged := func(s *analyze.Observation) bool { return s != nil && s.Flags.Has(capture.MaybeNotMCP) }
	ownFailure := f.post.Refused() || f.Unreached()
	return f.Flags.Has(capture.MaybeNotMCP) || (ownFailure && f.post.Flags.Has(capture.MaybeNotMCP)) ||
		slices.ContainsFunc([]*analyze.Observation{f.GaveUp, f.Failed, f.Disconnect}, flagged)
}

// responseIsGuessed reports whether a client's log has given the request a response that fitted another too.
func (f *facts) responseIsGuessed() bool {
	return f.Lane.Vantage == capture.AtClient && f.post.Headers.Happened() && f.post.Tie != capture.Certain && !f.post.Over()
}

// recorderSuspect reports whether the recorder says that it may have caused the failure.
func (f *facts) recorderSuspect() bool { return f.post.RecorderFault || f.leg.RecorderFault }

// crashed reports whether the server is seen to have died at about the time of the failure.
func (f *facts) crashed() bool {
	died := func(s *analyze.Observation) bool {
		return s != nil && s.Trigger != nil &&
			(s.Trigger.Kind == capture.TriggerOutOfMemory || s.Trigger.Kind == capture.TriggerServerExit)
	}
	return died(f.Outage) || died(f.Disconnect)
}

// diedAtWork reports whether a server's own log has its death, where it would have had the answer.
func (f *facts) diedAtWork() bool {
	inOwnLog := f.Lane.Vantage == capture.AtServer && f.Outage != nil && f.Outage.Source == f.Sent.Source
	wasOpen := f.GaveUp == nil && f.Failed == nil && f.Disconnect == nil && !f.leg.Over()
	return inOwnLog && wasOpen && f.crashed() && f.unanswered() == shown
}

// sourceAfter returns how long the source went on after m.
func (f *facts) sourceAfter(m analyze.Stamp) (time.Duration, bool) {
	return f.WatchedUntil.Since(m.Time)
}

// slack is by how much a recorded time may be early.
func slack(m analyze.Stamp) time.Duration {
	if !m.Time.Recorded {
		return 0
	}
	return time.Duration(m.Time.Latest() - m.Time.Nano)
}

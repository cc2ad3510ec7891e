package host

import (
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
)

// Settle ends a call's wait with these facts.
func (s *Calls) Settle(at dialect.Place, call *Call, facts ...capture.Event) {
	s.waiting.Remove(call)
	s.state(call)
	for _, e := range facts {
		s.state(call, at.Mark(e))
	}
}

// Return takes a call's result.
func (s *Calls) Return(at dialect.Place, call *Call) {
	s.Settle(at, call, capture.Event{Kind: capture.KindResult})
}

// Stop takes a call that the user stopped. Where no line says so, that is inferred.
func (s *Calls) Stop(at dialect.Place, call *Call, inferred bool) {
	s.state(call, call.failedPost)
	s.Settle(at, call, stopped(inferred))
	s.abandoned.Add(call, at.Time)
}

func stopped(inferred bool) capture.Event {
	e := capture.Event{Kind: capture.KindSettled, Means: capture.MeansAbort}
	if inferred {
		e.Flags = capture.Inferred
	}
	return e
}

// NotUnderstood takes a line about a call that the dialect does not know. It may have been the outcome.
func (s *Calls) NotUnderstood(at dialect.Place) {
	s.flushHeld()
	s.Emit(at.Mark(capture.Event{Kind: capture.KindOpaque}))
}

// sameMoment is how far apart the lines about one failure can be.
const sameMoment = 250 * time.Millisecond

// Fail takes the error that the caller was given, which is not the tool's own.
func (s *Calls) Fail(at dialect.Place, call *Call, err Error) {
	s.flushClose()
	s.waiting.Remove(call)
	if err.isBridges() {
		call.connection.UseBridge()
	}
	err = err.ForMethod(call.request.Method)
	facts := call.connection.CallFacts(at, err, WaitOf(call.request.Time, at))
	switch {
	case catalog.IsPostFailure(&facts[0]):
		s.failPost(call, facts)
	case err.Fact == catalog.LegBroke && call.FirstBreak.Line != 0:
		s.loseLeg(call, facts)
	case err.Fact == catalog.Answered:
		s.state(call, facts...)
	default:
		s.state(call, call.failedPost)
		s.state(call, facts...)
	}
	if err.givesUp() {
		s.abandoned.Add(call, at.Time)
	}
}

// FailAlone takes the error of a request that no line names, which may be older than the latest lines.
func (s *Calls) FailAlone(at dialect.Place, err Error) {
	call := s.newCall(at.Untimed(), "", "")
	call.request.Flags = capture.Implied
	s.state(call, s.CallFacts(at, err, Unknown)...)
}

// failPost takes a failed POST that names its call. The transport has just reported it too, naming none.
func (s *Calls) failPost(call *Call, facts []capture.Event) {
	failure := facts[0]
	if s.suspect != nil {
		s.suspect.failedPost = capture.Event{}
		s.suspect = nil
	}
	gap := time.Duration(failure.Time.Nano - s.broken.Time.Nano)
	if failure.Flags.Has(capture.NoHeaders) && gap < sameMoment {
		s.brokenIsHeld = false
	}
	if failure.Kind != capture.KindHeaders {
		s.state(call, facts...)
		return
	}
	s.state(call)
	call.failedPost = failure
	s.refused = call
}

// loseLeg takes a call that the host gave up since its stream had broken. That names the stream which broke.
func (s *Calls) loseLeg(call *Call, facts []capture.Event) {
	if s.Transport() != capture.Legacy {
		s.brokenIsHeld = false
	}
	if !s.mayHaveResumed {
		// A failure to resume the stream would have been logged by now.
		s.Lane.Show(dialect.Resumption)
	}
	facts[0] = dialect.PlaceOf(&s.broken).Mark(facts[0])
	facts[0].Flags &^= capture.Inferred
	facts[0].Transport = s.Transport()
	s.state(call, facts...)
}

// ExplainRefusal takes a line that says what the latest failing status was, where its error left that out. It
// returns the call whose POST that was, or nil.
func (s *Calls) ExplainRefusal(status int, means capture.Meaning) *Call {
	call := s.refused
	if call == nil {
		call = s.suspect
	}
	if call == nil || call.failedPost.Kind != capture.KindHeaders {
		return nil
	}
	if call.failedPost.Status == capture.StatusFailed {
		call.failedPost.Status = status
	}
	call.failedPost.Means = means
	call.failedPost.Body = capture.BodyComplete
	return call
}

// TransportError takes what the SDK reports through onerror, which names no call.
func (s *Calls) TransportError(at dialect.Place, err Error) {
	s.flushClose()
	e := at.Mark(err.transportEvent())
	if e.Kind == 0 || e.Flags.Has(capture.NoHeaders) {
		s.mayHaveResumed = true
		s.hideOverHTTP(dialect.Resumption)
	}
	switch {
	case err.Fact == 0 && e.Kind == 0:
		// It may be about an answer that could not be read, or had no taker.
		s.Lane.Hide(dialect.Invalid | dialect.Strays)
	case err.Fact == catalog.LateAnswer:
		s.lateAnswer(e)
	case catalog.IsPostFailure(&e):
		s.suspectPost(e)
	case e.Kind == capture.KindEnd:
		s.StreamEnded(e)
	default:
		s.flushHeld()
		s.Complain(at, err)
	}
}

// lateAnswer takes an answer that nobody waited for. No line gives the ids of the calls that were given up.
func (s *Calls) lateAnswer(answer capture.Event) {
	if answer.Kind == 0 {
		// The host has withheld the message.
		answer.Kind = capture.KindResult
	}
	call, _, found := s.abandoned.Pick(inflight.Clue{Kind: inflight.Answer}, nil)
	if !found {
		s.flushHeld()
		if answer.ID == "" {
			answer.ID = capture.StandIn("stray")
		}
		s.Emit(answer)
		return
	}
	s.abandoned.Remove(call)
	answer.Tie = capture.BestFit
	s.state(call, answer)
}

// suspectPost keeps a failed POST with the call that it fits best. If it was a call's, a line that names the call
// follows. What cannot connect while a call waits is the GET that tries to resume a stream.
func (s *Calls) suspectPost(failure capture.Event) {
	call := s.handshake
	if call == nil && failure.Kind == capture.KindHeaders {
		call, _, _ = s.waiting.Pick(clueOf(failure), func(c *Call) bool { return c.connection == s.Connection })
	}
	if call == nil {
		return
	}
	s.flushHeld()
	failure.Tie = capture.BestFit
	call.failedPost = failure
	s.suspect = call
}

// StreamEnded takes the end of a stream that the line does not name.
func (s *Calls) StreamEnded(end capture.Event) {
	s.flushHeld()
	if s.Transport() == capture.Legacy {
		end.Transport = capture.Legacy
	}
	for _, call := range s.waiting.All() {
		if call.FirstBreak.Line == 0 {
			call.FirstBreak = dialect.PlaceOf(&end)
		}
	}
	s.broken = end
	s.brokenIsHeld = true
}

// StreamIsOpen takes a line which says that the stream that broke was not a waiting call's.
func (s *Calls) StreamIsOpen() {
	if s.waiting.Len() == 1 {
		s.brokenIsHeld = false
	}
}

// HasBrokenStream reports whether a stream has ended while one of the waiting calls waited.
func (s *Calls) HasBrokenStream() bool {
	_, found := s.waiting.Find(func(c *Call) bool { return c.FirstBreak.Line != 0 })
	return found
}

// SuspectRefusal takes a failing status that a line implies, and returns the call that it fits best, or nil.
func (s *Calls) SuspectRefusal(at dialect.Place, err Error) *Call {
	s.suspect = nil
	s.suspectPost(at.Mark(err.forCall))
	return s.suspect
}

// ConfirmRefusal ends a call with the failing status that it was suspected of. The host may yet [Calls.Repeat] it.
func (s *Calls) ConfirmRefusal(call *Call) {
	s.waiting.Remove(call)
	call.failedPost.Tie = capture.Certain
	s.state(call, call.failedPost)
	s.suspect = nil
}

// ShareRefusal ends a call whose connection the host has closed, since another call on it was refused.
func (s *Calls) ShareRefusal(call, refused *Call) {
	s.waiting.Remove(call)
	call.failedPost = refused.failedPost
	call.failedPost.Tie = capture.BestFit
	s.state(call, call.failedPost)
}

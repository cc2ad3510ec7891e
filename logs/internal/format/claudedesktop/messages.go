package claudedesktop

import (
	"bytes"
	"strconv"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
)

// calls is what it takes to read the messages of one process, whose lines may be shortened or doubled.
type calls struct {
	// waiting holds the requests that have no answer or cancellation.
	waiting inflight.List[*call]
	// nextID is the id that the host will use next: it counts up by one.
	nextID int64
	// cancelled is the latest cancellation without an id, until its twin has come.
	cancelled capture.Event
}

type call struct {
	request capture.Event
	// twin is the same request as a second process sent it. It is held back, since a fault that both share
	// would be listed twice.
	twin capture.Event
}

func withID(id capture.ID) func(*call) bool {
	return func(c *call) bool { return c.request.ID == id }
}

func (s *server) readMessage(sender capture.Side, payload []byte) {
	s.flushClose()
	if s.ended.Kind != 0 && sender == capture.Client && bytes.Contains(payload, []byte("tools/call")) {
		// This call is for a second process, or for one that is gone.
		s.Lane.Hide(dialect.Breaks)
	}
	s.running = true
	s.awaitsMessage = false
	for _, e := range s.parse(sender, payload) {
		e = s.stream.Here().Mark(e)
		if sender == capture.Client {
			s.sent(e)
		} else {
			s.received(e)
		}
	}
}

func (s *server) sent(e capture.Event) {
	if s.holdTwin(e) {
		return
	}
	switch {
	case e.Kind == capture.KindRequest:
		number, err := strconv.ParseInt(string(e.ID), 10, 64)
		if err == nil {
			s.calls.nextID = number + 1
		}
		s.calls.waiting.Take(withID(e.ID))
		s.calls.waiting.Add(&call{request: e}, e.Time)
	case e.Kind == capture.KindCancel && e.ID != "":
		s.calls.waiting.Take(withID(e.ID))
	case e.Kind == capture.KindCancel:
		s.calls.cancelled = e
	}
	s.Emit(e)
	s.showsStart = s.showsStart || e.Method == "initialize"
	if e.Method == "initialize" && s.ended.End == capture.EndError {
		// A process that fails at once is gone before the host has logged its first message.
		exit := s.ended
		exit.Time = e.Time.Next()
		s.Emit(exit)
	}
}

// holdTwin reports whether a message only repeats what another process has just sent.
func (s *server) holdTwin(e capture.Event) bool {
	if e.Kind == capture.KindRequest && e.ID != "" {
		first, found := s.calls.waiting.Find(withID(e.ID))
		isTwin := found && first.request.Method == e.Method && first.request.Name == e.Name &&
			s.isJustAfter(first.request.Time)
		if isTwin {
			first.twin = e
		}
		return isTwin
	}
	if e.Kind != capture.KindCancel || e.ID != "" || s.calls.cancelled.Kind == 0 {
		return false
	}
	_, twinsWait := s.calls.waiting.Find(func(c *call) bool { return c.twin.Kind != 0 })
	isTwin := twinsWait && s.isJustAfter(s.calls.cancelled.Time)
	if isTwin {
		s.calls.cancelled = capture.Event{}
	}
	return isTwin
}

func (s *server) received(e capture.Event) {
	if e.Kind == capture.KindResult || e.Kind == capture.KindError {
		s.answer(e)
	}
	s.Received(e)
}

func (s *server) answer(e capture.Event) {
	c, found := s.calls.waiting.Take(withID(e.ID))
	if !found || c.twin.Kind == 0 {
		return
	}
	refusesBoth := e.Kind == capture.KindError && c.twin.Method == "initialize"
	if !refusesBoth && s.calls.cancelled.Kind == 0 {
		// One process has answered, and the other may not.
		s.Emit(c.twin)
		s.calls.waiting.Add(&call{request: c.twin}, c.twin.Time)
	}
}

package dialect

import (
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// Emitter states facts of one lane, by default as of the current line. Its first group of methods returns a
// copy with one more detail, and the others each state one fact:
//
//	lane.At(start).Session(session).Request(id, "tools/call", tool)
//
// An id may be empty where the line names no request. The analysis then places the fact, by one policy for all
// dialects.
type Emitter struct {
	stream *Stream
	lane   *Lane

	place   Place
	session capture.Secret
	url     string
	leg     int
	flags   capture.Flags
	tie     capture.Tie
}

// At states facts as of another line or time.
func (m Emitter) At(place Place) Emitter {
	m.place = place
	return m
}

// Session adds the session id that the line shows.
func (m Emitter) Session(id string) Emitter {
	m.session = capture.Secret(id)
	return m
}

// URL adds the endpoint, of which the user-info and the query are dropped.
func (m Emitter) URL(url string) Emitter {
	m.url = wire.Endpoint(url)
	return m
}

// Leg ties facts to one HTTP exchange, whose number comes from [Stream.NewLeg].
func (m Emitter) Leg(number int) Emitter {
	m.leg = number
	return m
}

// Inferred marks facts that the line suggests and does not show. Nothing is proven by them.
func (m Emitter) Inferred() Emitter { return m.InferredIf(true) }

// InferredIf is [Emitter.Inferred] where there is doubt.
func (m Emitter) InferredIf(doubt bool) Emitter {
	if doubt {
		m.flags |= capture.Inferred
	}
	return m
}

// Tied says how firmly facts belong to their request, as the policy of package inflight has picked it.
func (m Emitter) Tied(tie capture.Tie) Emitter {
	m.tie = max(m.tie, tie)
	return m
}

// OneOf states a fact that belongs to one of these requests, where the line does not say to which. It calls state
// for each, and nothing is proven of any unless there is only one.
func (m Emitter) OneOf(ids []capture.ID, state func(Emitter, capture.ID)) {
	if len(ids) > 1 {
		m.tie = capture.Shared
	}
	for _, id := range ids {
		state(m, id)
	}
}

// Request states that the client sent a request. The name is a tool's or a prompt's, and may be empty.
func (m Emitter) Request(id capture.ID, method, name string) {
	m.Emit(capture.Client, capture.Event{Kind: capture.KindRequest, ID: id, Method: method, Name: name})
}

// Cancel states that the client sent a cancellation. Its reason says whether that was a timeout.
func (m Emitter) Cancel(id capture.ID, reason string) {
	m.Emit(capture.Client, capture.Event{Kind: capture.KindCancel, ID: id, Text: reason})
}

// Result states that the server's result arrived. A tool's own error is a result too.
func (m Emitter) Result(id capture.ID) {
	m.Emit(capture.Server, capture.Event{Kind: capture.KindResult, ID: id})
}

// Error states that the server's JSON-RPC error arrived. It is not for an error that an SDK made up.
func (m Emitter) Error(id capture.ID, code int, message string) {
	m.Emit(capture.Server, capture.Event{Kind: capture.KindError, ID: id, Code: code, Text: message})
}

// Progress states that the server sent progress for a request.
func (m Emitter) Progress(id capture.ID) {
	m.Emit(capture.Server, capture.Event{Kind: capture.KindProgress, ID: id})
}

// Returned states that the caller got a result.
func (m Emitter) Returned(id capture.ID) { m.settled(id, capture.MeansResult) }

// Failed states that the caller got an error that is no timeout or abort: the server's, or the transport's.
func (m Emitter) Failed(id capture.ID) { m.settled(id, capture.MeansFailure) }

// TimedOut states that the caller's time was up.
func (m Emitter) TimedOut(id capture.ID) { m.settled(id, capture.MeansTimeout) }

// Aborted states that the caller stopped waiting on purpose.
func (m Emitter) Aborted(id capture.ID) { m.settled(id, capture.MeansAbort) }

func (m Emitter) settled(id capture.ID, outcome capture.Meaning) {
	m.emit(capture.Event{Kind: capture.KindSettled, ID: id, Means: outcome})
}

// Open states that the HTTP exchange of [Emitter.Leg] began.
func (m Emitter) Open(verb string) { m.emit(capture.Event{Kind: capture.KindOpen, Verb: verb}) }

// Headers states that a response began. Its content type is [capture.TypeUnknown] where the line has none.
func (m Emitter) Headers(id capture.ID, status int, contentType string) {
	m.emit(capture.Event{Kind: capture.KindHeaders, ID: id, Status: status, ContentType: contentType})
}

// Refused states that a POST got a failing status, or [capture.StatusFailed]. The text is that of its body.
func (m Emitter) Refused(id capture.ID, status int, text string) {
	e := capture.Event{Kind: capture.KindHeaders, ID: id, Status: status, ContentType: capture.TypeUnknown, Text: text}
	if text == "" {
		e.Body = capture.BodyNotCaptured
	}
	m.emit(e)
}

// Unreached states that a POST failed before any response.
func (m Emitter) Unreached(id capture.ID, text string) {
	m.emit(capture.Event{Kind: capture.KindEnd, ID: id, End: capture.EndError, Flags: capture.NoHeaders, Text: text})
}

// Ended states that a response ended, in one of these ways.
func (m Emitter) Ended(id capture.ID, ways capture.End, text string) {
	m.emit(capture.Event{Kind: capture.KindEnd, ID: id, End: ways, Text: text})
}

// Invalid states that the server sent something that is no JSON-RPC message.
func (m Emitter) Invalid(id capture.ID) { m.emit(capture.Event{Kind: capture.KindInvalid, ID: id}) }

// Unreadable states that something arrived which the log does not show. It may have been an answer.
func (m Emitter) Unreadable() { m.emit(capture.Event{Kind: capture.KindOpaque}) }

// Connected states that a new process or connection began, after which ids start again.
func (m Emitter) Connected(transport capture.Transport) {
	m.emit(capture.Event{Kind: capture.KindConnect, Transport: transport})
}

// Disconnected states that the whole transport ended, in one of these ways.
func (m Emitter) Disconnected(ways capture.End) {
	m.emit(capture.Event{Kind: capture.KindDisconnect, End: ways})
}

// Emit states a fact that was made elsewhere, as by [Stream.Messages] or the catalogue of error texts, or that has
// no method here. The sender counts only for a JSON-RPC message. The event's own line, time, session, URL and leg
// outrank the emitter's. An event without a Kind is dropped.
func (m Emitter) Emit(sender capture.Side, e capture.Event) {
	switch e.Kind {
	case 0:
		return
	case capture.KindRequest, capture.KindNotification, capture.KindCancel, capture.KindProgress,
		capture.KindResult, capture.KindError, capture.KindInvalid, capture.KindOpaque:
		e.From = sender
	}
	m.complete(&e)
	m.stream.send(&e, m.lane)
}

func (m *Emitter) emit(e capture.Event) {
	m.complete(&e)
	m.stream.send(&e, m.lane)
}

// complete adds the emitter's details to an event.
func (m *Emitter) complete(e *capture.Event) {
	if !m.lane.active {
		m.lane.active = true
		m.stream.process.active = append(m.stream.process.active, m.lane)
	}
	e.Lane = m.lane.key
	e.Flags |= m.flags
	e.Tie = max(e.Tie, m.tie)
	if e.Session == "" {
		e.Session = m.session
	}
	if e.URL == "" {
		e.URL = m.url
	}
	if e.Leg == 0 {
		e.Leg = m.leg
	}
	if e.Record == 0 && e.Time == (capture.Time{}) {
		e.Record = m.place.Line
		e.Time = m.place.Time
	}
}

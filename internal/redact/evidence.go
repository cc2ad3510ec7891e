package redact

import (
	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
)

// Event returns an event as a bundle or a recording may hold it. It is built field by
// field, so that a new field stays out until someone decides on it.
//
// The key of its Lane is left empty, since that can be a container's name or a command
// line: the caller gives it a neutral one.
func (p Policy) Event(e capture.Event) capture.Event {
	return capture.Event{
		// These hold numbers, or the reader's own words.
		Kind: e.Kind, Time: e.Time, Record: e.Record, Part: e.Part, Leg: e.Leg,
		Status: e.Status, Transport: e.Transport, SDK: e.SDK, From: e.From, Code: e.Code,
		End: e.End, Body: e.Body, LimitMs: e.LimitMs, RetryMs: e.RetryMs,
		Credential: e.Credential, Address: e.Address, Arguments: e.Arguments.SizeOnly(),
		KnownText: e.KnownText, Failure: e.Failure, Trigger: e.Trigger, Tie: e.Tie, Flags: e.Flags,

		// These are only ever compared.
		Session: p.Secret(e.Session),
		Token:   p.Secret(e.Token),
		EventID: p.Secret(e.EventID),
		CallKey: p.Secret(e.CallKey),
		Task:    p.Secret(e.Task),
		// A route holds the query, which is dropped even with Reveal.
		Route: capture.Hashed(e.Route.Hash()),

		URL:         p.Endpoint(e.URL),
		Verb:        p.Verb(e.Verb),
		Trace:       p.Trace(e.Trace),
		ContentType: p.ContentType(e.ContentType),
		Protocol:    p.Protocol(e.Protocol),
		Agent:       p.UserAgent(e.Agent),
		// The field's name is not known here, so its value may be anything.
		Group:  p.unknownValue(e.Group),
		ID:     p.idOf(&e),
		Method: p.Name(e.Method),
		Name:   p.NameFor(e.Method, e.Name),
		Peer:   p.Peer(e.Peer),

		// The meaning is read while the text is whole.
		Means: catalog.Meaning(&e),
		Text:  p.Text(e.Text),
	}
}

// idOf masks the string id of a server's own request, which is only ever compared. The Java SDK makes it of the session's id.
func (p Policy) idOf(e *capture.Event) capture.ID {
	asks := e.From == capture.Server && (e.Kind == capture.KindRequest || e.Kind == capture.KindCancel)
	replies := e.From == capture.Client && (e.Kind == capture.KindResult || e.Kind == capture.KindError)
	// What is no message may be a line of a server's own output, whose id is a customer's or an order's.
	mayBeData := e.Kind == capture.KindInvalid && e.From == capture.Server
	if (asks || replies || mayBeData) && e.ID.IsString() && !p.Reveal {
		return capture.StringID(maskOnce(e.ID.Text()))
	}
	return p.ID(e.ID)
}

func (p Policy) unknownValue(value string) string {
	if p.Reveal {
		return p.Name(value)
	}
	return maskOnce(value)
}

// Lane returns a lane as a bundle or a recording may hold it. Only the server's name is captured text.
func (p Policy) Lane(lane capture.Lane) capture.Lane {
	lane.Server = p.Label(lane.Server)
	return lane
}

// Event returns a redacted event with its stand-ins numbered.
func (n *Numbering) Event(e capture.Event) capture.Event {
	for _, name := range []*string{&e.URL, &e.Trace, &e.Group, &e.Name, &e.Peer, &e.Agent, (*string)(&e.ID)} {
		*name = n.ApplyToName(*name)
	}
	e.Method = n.Apply(e.Method)
	e.Text = n.Apply(e.Text)
	return e
}

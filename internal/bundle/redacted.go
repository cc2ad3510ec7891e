package bundle

import (
	"cmp"
	"iter"
	"strconv"
	"strings"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/phrase"
	"mcpaudit/internal/redact"
)

// redacted returns a source with those events, as a bundle may hold them. Both are
// built field by field, so that a new field stays out until someone decides on it.
func redacted(in analyze.Input, events iter.Seq2[capture.Event, capture.Secret], policy redact.Policy) analyze.Input {
	from := in.Source
	source := &capture.Source{
		Path: redact.Printable(from.Path), Format: from.Format, Recorder: from.Recorder, Unit: from.Unit,
		Records: from.Records, Understood: from.Understood, Last: from.Last, Zone: from.Zone, Lanes: map[string]capture.Lane{},
		Notes: from.Notes, Warnings: from.Warnings, Cut: from.Cut, Skipped: from.Skipped,
	}
	for _, part := range from.Parts {
		source.Parts = append(source.Parts, redact.Printable(part))
	}
	// How long a request waited depends on when the whole source ended.
	for e := range in.Evidence.Events() {
		if e.Time.Recorded && e.Time.Nano > source.Last.Nano {
			source.Last = capture.Time{Nano: e.Time.Nano, Recorded: true}
		}
	}
	c := censor{policy, map[string]capture.Secret{}}
	for e, session := range events {
		c.learn(&e, session)
	}
	kept, keys := new(analyze.Evidence), map[string]string{}
	for e := range events {
		// A lane's key can be a container's name or a command line.
		key, known := keys[e.Lane]
		if !known {
			key = strconv.Itoa(len(keys) + 1)
			lane := from.Lanes[e.Lane]
			keys[e.Lane], source.Lanes[key] = key, capture.Lane{
				Server: policy.Label(lane.Server), Transport: lane.Transport, SDK: lane.SDK, Vantage: lane.Vantage, Hides: lane.Hides, Advice: lane.Advice,
			}
		}
		kept.Add(c.event(&e, key))
	}
	return analyze.Input{Source: source, Evidence: kept}
}

func printablePlace(m analyze.Mark) string { return redact.Printable(m.Where()) }

// censor redacts the events of one source.
type censor struct {
	policy redact.Policy
	// holding has the kept values that hold a session id. They have to come out
	// the same in the events that do not name the session.
	holding map[string]capture.Secret
}

func (c *censor) learn(e *capture.Event, session capture.Secret) {
	for _, value := range []string{e.URL, e.Trace, string(e.ID), e.Method, e.Name, e.Peer} {
		if session != "" && strings.Contains(value, string(session)) {
			c.holding[value] = cmp.Or(c.holding[value], session)
		}
	}
}

func (c *censor) of(value string) redact.Policy { return c.policy.Knowing(c.holding[value]) }

func (c *censor) event(e *capture.Event, lane string) capture.Event {
	p := c.policy
	return capture.Event{
		Kind: e.Kind, Time: e.Time, Record: e.Record, Part: e.Part, Lane: lane, Leg: e.Leg, Status: e.Status, Transport: e.Transport,
		SDK: e.SDK, From: e.From, Code: e.Code, End: e.End, Body: e.Body, Flags: e.Flags,

		Session: p.Secret(e.Session), Route: capture.Hashed(e.Route.Hash()), Token: p.Secret(e.Token), EventID: p.Secret(e.EventID),

		URL: c.of(e.URL).Endpoint(e.URL), Verb: p.Verb(e.Verb), Trace: c.of(e.Trace).Trace(e.Trace),
		ContentType: p.ContentType(e.ContentType), Protocol: p.Protocol(e.Protocol), ID: c.of(string(e.ID)).ID(e.ID),
		Method: c.of(e.Method).Name(e.Method), Name: c.of(e.Name).Name(e.Name), Peer: c.of(e.Peer).Peer(e.Peer),

		// The meaning is read while the text is whole.
		Means: phrase.Meaning(e), Text: p.Text(e.Text),
	}
}

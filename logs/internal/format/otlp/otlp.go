// Package otlp reads OpenTelemetry traces in OTLP's JSON, by the semantic conventions for MCP. One request can have
// two spans, the sender's and the receiver's, anywhere in the file, so nothing is stated before its end.
package otlp

import (
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Dialect is OTLP's JSON.
var Dialect = dialect.Dialect{
	Name: "OpenTelemetry",
	Docs: "OTLP JSON, as one document or as the collector's file exporter writes it. A span counts if it has " +
		"`mcp.method.name`. Trace both the client and the server, with every span sampled.\n\n" +
		"- The client's span shows the outcome: an answer, a timeout, a cancellation or a transport error.\n" +
		"- A span that has failed without a message or a code is `undetermined`. It is a warning where it lasted a round " +
		"time, its class is one that no answer has, the server's span outlasted it or did not fail, or the file's other " +
		"spans give error answers their code. Otherwise it may be an error answer.\n" +
		"- The Python SDK 2.x marks only a timeout. Any other end of its span is at most `likely` an answer.\n" +
		"- After a timeout, the server's span tells a tool that finished late (`likely` `server-slow`) from one that " +
		"finished in time. Only its length is used, since the two clocks may differ.\n" +
		"- A span that is of neither kind, such as a framework's own span of the tool call, counts as the client's, " +
		"unless its parent is a span of the same method.\n" +
		"- The conventions write every id as a string, so the report has no id. A span is exported only once it has ended.",
	Markers: []string{"resourceSpans"},
	Samples: []string{
		`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"5e3a31807cb9a6bb2c49376be774c377",` +
			`"spanId":"13bf2e635b73dd97","kind":3,"startTimeUnixNano":"1798521849942545616",` +
			`"endTimeUnixNano":"1798521909948445270","attributes":[` +
			`{"key":"mcp.method.name","value":{"stringValue":"tools/call"}},` +
			`{"key":"error.type","value":{"stringValue":"timeout"}}],"status":{"code":2}}]}]}]}`,
	},
	Writer:     dialect.Client,
	Shows:      (dialect.Calls | dialect.Aborts) &^ dialect.OpenLegs,
	OutOfOrder: true,
	New:        func(s *dialect.Stream) dialect.Reader { return &reader{stream: s} },
}

type reader struct {
	stream *dialect.Stream
	walk   jsonwalk.Walker
	spans  []*span
}

func (r *reader) Read(line *lines.Line) bool {
	if !line.Has("resourceSpans") && !lines.StartsWith(line.Text, `{"resourceSpans"`) {
		return false
	}
	before := len(r.spans)
	r.walk.Reset(line.Text)
	r.readLevel(&r.walk)
	if !line.IsJSON {
		r.stream.Skip("invalid JSON")
	}
	if len(r.spans) == before {
		r.stream.Note("Some OTLP documents have no span with the attribute mcp.method.name, and say nothing about MCP.")
	}
	return len(r.spans) > before || !line.IsJSON
}

func (r *reader) Finish() {
	spans := withoutRepeats(r.spans)
	skews := pair(spans)
	noteMarkedAnswers(spans)
	for _, s := range spans {
		isNotification := strings.HasPrefix(s.method, "notifications/")
		switch {
		case wire.IsServerMethod(s.method):
			// Of two spans, the client's is on the right clock.
			if !s.isSender || s.partner == nil {
				r.stateServerMessage(s, skews[s.parent])
			}
		case !isNotification && s.isSender:
			r.stateCall(s)
		case !isNotification && s.partner == nil:
			r.stateServedCall(s)
		}
	}
}

// laneOf returns the lane for the facts of a span.
func (r *reader) laneOf(s *span) *dialect.Lane {
	name := "otlp"
	info := dialect.LaneInfo{
		Advice: "Trace the server too, with every span sampled: its span shows whether the tool finished.",
	}
	if s.transport == "pipe" {
		name += " stdio"
		info.Transport = capture.Stdio
	}
	return r.stream.Lane(name, info)
}

// state states a fact of a span's request.
func (r *reader) state(lane *dialect.Lane, s *span, at dialect.Place, e capture.Event) {
	if e.Kind != capture.KindProgress {
		e.ID = s.standIn()
	}
	if at.Time.Recorded {
		r.stream.Reach(at.Time)
	}
	lane.At(at).Session(s.session).Emit(e.From, e)
}

// stateServerMessage states a request or a notification of the server's. The skew is that of the server's clock.
func (r *reader) stateServerMessage(s *span, skew time.Duration) {
	start, end := s.start, s.end
	if s.isSender {
		start.Time = start.Time.Add(skew)
		end.Time = end.Time.Add(skew)
	}
	lane := r.laneOf(s)
	if s.method == "notifications/progress" {
		r.state(lane, s, start, capture.Event{Kind: capture.KindProgress})
	} else if !strings.HasPrefix(s.method, "notifications/") {
		r.state(lane, s, start, capture.Event{Kind: capture.KindRequest, Method: s.method})
		r.state(lane, s, end, capture.Event{Kind: capture.KindResult, From: capture.Client})
	}
}

// stateCall states a request from the client's span, and from the server's if there is one.
func (r *reader) stateCall(client *span) {
	lane := r.laneOf(client)
	r.state(lane, client, client.start, client.request())
	outcome := client.outcome()
	r.state(lane, client, client.end, outcome)
	if catalog.IsTransportFailure(&outcome) {
		r.state(lane, client, client.end, capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure})
	}

	server := client.partner
	if server == nil || outcome.Means != capture.MeansTimeout {
		return
	}
	answer := server.served()
	if answer.Kind != capture.KindCancel {
		// It is only known to have been sent, and at a time by another clock.
		answer.Flags |= capture.Inferred
		sent := dialect.Place{Line: server.end.Line, Time: client.start.Time.Add(server.length())}
		sent.Time.Recorded = server.end.Time.Recorded
		r.state(lane, client, sent, answer)
	}
}

// stateServedCall states a request of which only the server's span is there.
func (r *reader) stateServedCall(server *span) {
	lane := r.stream.Lane("otlp server", dialect.LaneInfo{Advice: "Trace the client too: its span shows what arrived."})
	lane.SetWriter(dialect.Server)
	lane.Hide(dialect.Aborts | dialect.GiveUps)
	r.state(lane, server, server.start, server.request())
	r.state(lane, server, server.end, server.served())
}

package logs

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/wire"
)

// otlp reads OpenTelemetry traces in OTLP's JSON. One request can have two
// spans, the sender's and the receiver's, anywhere in the file.
type otlp struct {
	*stream
	walk  jsonwalk.Walker
	spans []*otlpSpan
}

func newOTLP(s *stream) reader { return &otlp{stream: s} }

func (r *otlp) read(l *line) bool {
	if l.raw("resourceSpans") == nil && !bytes.HasPrefix(l.text, []byte(`{"resourceSpans"`)) {
		return false
	}
	known := len(r.spans)
	r.walk.Reset(l.text)
	if r.spansOf(&r.walk); !l.isJSON {
		r.source.Skip("line %d: invalid JSON", l.number)
	}
	if len(r.spans) == known {
		r.note("Some OTLP documents have no span with the attribute mcp.method.name, and say nothing about MCP.")
	}
	return len(r.spans) > known || !l.isJSON
}

// otlpKey finds the sender's span of a message.
type otlpKey struct{ trace, span, session, method, id string }

// keys returns the ways to the span's partner: its parent, and for a trace whose
// context was lost or passed through HTTP spans, the message itself.
func (s *otlpSpan) keys() [2]otlpKey {
	link, message := otlpKey{trace: s.trace, span: s.parent, method: s.method}, otlpKey{session: s.session, method: s.method, id: s.id}
	if s.sender {
		link.span = s.self
	}
	if s.session == "" {
		message.trace = s.trace
	}
	return [2]otlpKey{link, message}
}

// dropRepeats leaves one copy of a span that an exporter has sent again.
func (r *otlp) dropRepeats() {
	seen := map[otlpKey]bool{}
	r.spans = slices.DeleteFunc(r.spans, func(s *otlpSpan) bool {
		key := otlpKey{trace: s.trace, span: s.self}
		repeated := seen[key] && s.self != ""
		seen[key] = true
		return repeated
	})
}

// takeSides makes a sender of each span of another kind, unless its parent is of the same
// message. The conventions let a framework's own span of a tool call stand for the client's.
func (r *otlp) takeSides() {
	methods := map[otlpKey]string{}
	for _, s := range r.spans {
		methods[otlpKey{trace: s.trace, span: s.self}] = s.method
	}
	for _, s := range r.spans {
		s.sender = s.sender || s.sideless && methods[otlpKey{trace: s.trace, span: s.parent}] != s.method
	}
}

func (r *otlp) finish() {
	r.dropRepeats()
	r.takeSides()
	senders := map[otlpKey]*otlpSpan{}
	for _, s := range r.spans {
		if s.sender {
			for _, key := range s.keys() {
				senders[key] = s
			}
		}
	}
	// Each service has its own clock. skews holds that of a server's span, by its id.
	receivers, partners, skews := map[*otlpSpan]*otlpSpan{}, map[*otlpSpan]*otlpSpan{}, map[string]time.Duration{}
	for _, s := range r.spans {
		keys := s.keys()
		if sender := cmp.Or(senders[keys[0]], senders[keys[1]]); !s.sender && sender != nil {
			receivers[sender], partners[s] = s, sender
			skews[s.self] = time.Duration(sender.start.Nano - s.start.Nano)
		}
	}
	for _, s := range r.spans {
		switch {
		case wire.IsServerMethod(s.method):
			// The client's span of it is on the right clock.
			if receivers[s] == nil {
				r.fromServer(s, skews[s.parent])
			}
		case strings.HasPrefix(s.method, "notifications/"), partners[s] != nil:
		default:
			r.call(s, receivers[s])
		}
	}
}

// tell emits an event of a span's request.
func (r *otlp) tell(s *otlpSpan, at capture.Time, e capture.Event) {
	lane := capture.Lane{
		Vantage: capture.AtClient,
		Hides:   capture.HidesHTTP | capture.HidesInvalid | capture.HidesStrays | capture.HidesProgress | capture.HidesServerRequests | capture.HidesOpenLegs,
		Advice:  "Trace the server too, with every span sampled: its span shows whether the tool finished.",
	}
	name := "otlp"
	if s.transport == "pipe" {
		name, lane.Transport = "otlp stdio", capture.Stdio
	}
	if e.Kind != capture.KindDisconnect && e.Kind != capture.KindProgress {
		// The conventions write every id as a string, so its type is lost. Both sides send pings.
		if e.ID = capture.StandIn(s.id); s.session == "" || s.id == "" || s.method == "ping" {
			e.ID = capture.StandIn(s.trace + s.self)
		}
	}
	e.Lane, e.Time, e.Record, e.Session = r.lane(name, lane), at, cmp.Or(e.Record, s.line), capture.Secret(s.session)
	if at.Recorded {
		r.setTime(at)
	}
	r.send(e)
}

func (r *otlp) fromServer(s *otlpSpan, skew time.Duration) {
	start, end := s.start, s.end
	if s.sender {
		start, end = start.Add(skew), end.Add(skew)
	}
	switch {
	case s.method == "notifications/progress":
		r.tell(s, start, capture.Event{Kind: capture.KindProgress})
	case !strings.HasPrefix(s.method, "notifications/"):
		r.tell(s, start, capture.Event{Kind: capture.KindRequest, Method: s.method})
		r.tell(s, end, capture.Event{Kind: capture.KindResult, From: capture.Client})
	}
}

// call emits a request from the client's span and the server's, of which s is the first that exists.
func (r *otlp) call(s, server *otlpSpan) {
	request := capture.Event{Kind: capture.KindRequest, From: capture.Client, Method: s.method, Protocol: s.protocol}
	if wire.HasName(s.method) {
		request.Name = s.name
	}
	if s.sender && s.session != "" && s.address != "" {
		request.URL = strings.TrimSuffix(s.address+":"+s.port, ":")
	}
	r.tell(s, s.start, request)
	e := s.outcome()
	switch {
	case !s.sender:
		r.tell(s, s.end, s.served())
		return
	case e.Kind == capture.KindDisconnect && s.transport == "pipe":
		e.End, e.Flags = capture.EndError, capture.Inferred
	case e.Kind == capture.KindDisconnect:
		e.End = capture.EndError | capture.EndClientAbort
	}
	if r.tell(s, s.end, e); callFailed(&e) {
		r.tell(s, s.end, capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure})
	}
	if server != nil && e.Means == capture.MeansTimeout {
		if answer := server.served(); answer.Kind != capture.KindCancel {
			answer.Record = server.line
			r.tell(s, server.end.Add(time.Duration(s.start.Nano-server.start.Nano)), answer)
		}
	}
}

var (
	otlpTimeout = regexp.MustCompile(`(?i)time[d_ -]*out|deadline`)
	otlpAbort   = regexp.MustCompile(`(?i)cancel|abort`)
	otlpNetwork = regexp.MustCompile(`(?i)conn|network|socket|dns|tls|ssl|certificate|unknown_?host`)
)

// outcome returns how the call ended for its sender.
func (s *otlpSpan) outcome() capture.Event {
	code, err := strconv.Atoi(cmp.Or(s.code, s.failure))
	switch {
	case s.failure == "tool_error", !s.failed && s.failure == "" && s.code == "":
		return capture.Event{Kind: capture.KindResult}
	case code == http.StatusRequestTimeout:
		// The Python client's code for its own timeout.
		return capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout}
	case s.code != "":
		return capture.Event{Kind: capture.KindError, Code: code, Text: s.message}
	case err == nil && code >= 300 && code < 600:
		return capture.Event{Kind: capture.KindHeaders, Status: code, ContentType: capture.TypeUnknown, Text: s.message}
	case code == callTimeoutCode && s.message == "":
		return capture.Event{Kind: capture.KindCancel, From: capture.Client}
	case err == nil && !callCode.MatchString(s.message):
		return callErrorWithCode(code, s.message, s.message)
	case otlpTimeout.MatchString(s.failure):
		return capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout, Text: s.message}
	case otlpAbort.MatchString(s.failure):
		return capture.Event{Kind: capture.KindSettled, Means: capture.MeansAbort, Text: s.message}
	}
	switch e := callError(s.message); {
	case e.Kind != 0:
		return e
	case !otlpNetwork.MatchString(s.failure):
		return capture.Event{Kind: capture.KindError, Flags: capture.Inferred}
	case s.transport == "pipe":
		return capture.Event{Kind: capture.KindDisconnect}
	}
	return capture.Event{Kind: capture.KindEnd, End: capture.EndError, Flags: capture.NoHeaders | capture.Inferred}
}

// served returns how the call ended for the server, which need not be what its caller saw.
func (s *otlpSpan) served() capture.Event {
	e := capture.Event{Kind: capture.KindResult, Flags: capture.Inferred}
	switch code, err := strconv.Atoi(cmp.Or(s.code, s.failure)); {
	case otlpAbort.MatchString(s.failure):
		e.Kind, e.From = capture.KindCancel, capture.Client
	case err == nil:
		e.Kind, e.Code, e.Text = capture.KindError, code, s.message
	}
	return e
}

// Package wire turns MCP as it is on the wire, JSON-RPC over HTTP and SSE, into
// evidence. Every reader that sees such bytes goes through it.
package wire

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/limit"
	"mcpaudit/internal/sse"
)

// Stamp is when and where something was recorded.
type Stamp struct {
	Time   capture.Time
	Record int
}

// Request is an HTTP request as it was recorded.
type Request struct {
	Verb, URL string
	Header    Header
	// Address is the client's address without its port, if the source shows it.
	Address string
	// Body is the decoded body, and BodyCut says that some or all of it is missing.
	Body    []byte
	BodyCut bool
	// IsKnownMCP says that other traffic shows it to be MCP, even if it has no sign of that itself.
	IsKnownMCP bool
}

// Exchange emits the events of one HTTP exchange: call Open, then Headers,
// Chunk and End as far as they happened. It can be used again after End.
type Exchange struct {
	Emit func(capture.Event)
	Lane string
	// Limit is the most bytes held of one event or body; 0 means [limit.Record].
	Limit int
	// EventTime, if set, gives the time of a stream's nth dispatched event, from 0.
	EventTime func(n int) capture.Time

	digester    Digester
	parser      sse.Parser
	onEvent     func(*sse.Event)
	body        []byte
	cookies     cookieJar
	credentials Credentials
	state
}

// state is what an Exchange knows of the current exchange.
type state struct {
	leg         int
	url         string
	verb        string
	session     string
	certain     bool
	status      int
	contentType string
	stamp       Stamp
	dispatched  int
	commented   bool
	oversized   bool
	// byCookie says that its client is known by its cookies.
	byCookie bool
	// oddities are those of its response so far, and refused are those that its client does not take.
	oddities, refused Oddity
	// takesAnyType says that it resumes a stream, for a client that does not look at the type of that.
	takesAnyType bool
	// readsAccepted says that its client takes an answer from the JSON body of a 202.
	readsAccepted bool
	// hasBody says that some of the response's body has come.
	hasBody bool
	// undecodable says that the body cannot be read, so that its end has nothing to add.
	undecodable bool
	// acceptEncoding is the request's.
	acceptEncoding string
	// crossOrigin is that of the page which sent the request, if the response has to allow it.
	crossOrigin string
	sentCookie  bool
	// pieces counts the chunks since the last whole event, of which firstPiece is the earliest.
	pieces     int
	firstPiece Stamp
	// endsInFragment says that the body ends in a part of a message.
	endsInFragment bool
}

// Open starts the exchange numbered leg. It reports false, and emits nothing,
// if the request cannot be MCP; the other methods must then not be called.
func (x *Exchange) Open(leg int, at Stamp, r *Request) bool {
	h := &r.Header
	x.state = state{leg: leg, url: r.URL, verb: strings.ToUpper(r.Verb), session: h.Session, stamp: at}
	x.certain = h.Session != "" || h.Protocol != "" || h.Method != "" || h.isUnsent || r.IsKnownMCP
	open := capture.Event{
		Kind: capture.KindOpen, Verb: x.verb, URL: Endpoint(r.URL), Session: capture.Secret(h.Session),
		EventID: capture.Secret(h.LastEventID), Protocol: h.Protocol, SDK: ClientOf(h.Agent), Trace: h.trace,
		Agent: h.Agent, Credential: h.Credential, Address: capture.FingerprintOf(cmp.Or(h.forwardedFor, r.Address)),
	}
	if h.isAPIKey {
		open.Flags |= capture.FixedCredential
	}
	x.refused = refusedBy(open.SDK, h.Agent)
	x.digester.Client = open.SDK
	x.digester.Stateless = false
	x.acceptEncoding = h.acceptEncoding
	x.crossOrigin = r.crossOrigin()
	x.sentCookie = h.Cookie != ""
	x.takesAnyType = x.verb == http.MethodGet && h.LastEventID != "" && (open.SDK == capture.TypeScript || open.SDK == capture.AnyGo)
	x.readsAccepted = x.verb == http.MethodPost && open.SDK == capture.AnyGo
	var messages []capture.Event
	switch x.verb {
	case http.MethodPost:
		if h.Session == "" {
			open.Route = Route(r.URL)
			open.Session = LegacySession(r.URL)
			if open.Session != "" {
				open.Transport = capture.Legacy
			}
		}
		messages = x.sent(r, open.Transport == capture.Legacy)
		if !x.certain {
			return false
		}
	case http.MethodGet:
		// The legacy transport's stream has no mark of MCP until its first event.
		if !x.certain && !strings.Contains(h.Accept, capture.EventStream) {
			return false
		}
		if h.Session == "" {
			open.Route = Route(r.URL)
		}
	case http.MethodDelete:
		if h.Session == "" {
			return false
		}
	default:
		return false
	}
	x.byCookie = h.Cookie != "" && open.Credential == 0
	if x.byCookie {
		open.Credential = x.cookies.sent(h.Cookie)
	}
	x.credentials.SetRequest(r)
	x.emit(open)
	for _, m := range messages {
		x.emit(m)
	}
	return true
}

// IsMCP reports whether the exchange has shown a sure sign of MCP so far.
func (x *Exchange) IsMCP() bool { return x.certain }

// largeRequest takes a second to send at 1 Mbit/s.
const largeRequest = 128 << 10

// sent returns the messages of a POST, and settles whether it is MCP.
func (x *Exchange) sent(r *Request, legacy bool) []capture.Event {
	h := &r.Header
	x.digester.Outlines = true
	messages := x.digester.digest(r.Body, capture.Client, r.BodyCut)
	acceptsBoth := strings.Contains(h.Accept, capture.EventStream) && strings.Contains(h.Accept, "application/json")
	for i := range messages {
		m := &messages[i]
		if h.isForwarded {
			m.Flags |= capture.Forwarded
		}
		if h.isUnsent {
			m.Flags |= capture.Unsent
		}
		if len(r.Body) > largeRequest {
			m.Flags |= capture.Large
		}
		if m.Kind == capture.KindInvalid || m.Kind == capture.KindOpaque {
			// A request that the server cannot read, or the recorder did not keep, is still a request.
			x.certain = x.certain || (IsMCPMethod(m.Method) && (acceptsBoth || legacy))
			m.Kind = capture.KindRequest
			m.Method = cmp.Or(m.Method, h.Method)
			if HasName(m.Method) {
				m.Name = cmp.Or(m.Name, h.Name)
			}
			if strings.HasPrefix(m.Method, "notifications/") {
				m.Kind = capture.KindNotification
			}
			continue
		}
		shared := m.Method == "" || m.Method == "ping" || m.Method == "initialize" || strings.HasPrefix(m.Method, "tasks/")
		x.certain = x.certain || IsMCPMethod(m.Method) || m.Protocol != "" || legacy || (shared && acceptsBoth)
	}
	return messages
}

// Headers takes the response's status and headers.
func (x *Exchange) Headers(at Stamp, status int, h *Header) {
	x.stamp = at
	x.status = status
	x.contentType = h.ContentType
	if x.takesAnyType && status == http.StatusOK && !IsJSON(h.ContentType) {
		x.contentType = capture.EventStream
	}
	x.oddities = h.Oddities | odditiesOfEncoding(h.ContentEncoding, x.acceptEncoding)
	if !x.allowsPage(&h.cors) {
		x.oddities |= otherOrigin
	}
	if x.Limit == 0 {
		x.Limit = limit.Record
	}
	if x.onEvent == nil {
		x.onEvent = x.event
	}
	x.body = x.body[:0]
	x.parser.Limit = x.Limit
	x.parser.Reset()
	x.credentials.AddHeader(h)
	if x.session != "" && h.Session != x.session {
		// Redaction will know the request by the session that it sent.
		x.credentials.add(h.Session)
	}
	headers := capture.Event{
		Kind: capture.KindHeaders, Status: status, ContentType: x.contentType,
		Session: capture.Secret(h.Session), Trace: h.trace,
	}
	if IsFailing(status) {
		headers.RetryMs = h.retryMs(at.Time)
	}
	if IsRedirect(status) && h.location != "" {
		headers.URL = Endpoint(h.location)
	}
	if x.byCookie && h.Cookie != "" {
		headers.Credential = x.cookies.after(h.Cookie)
	}
	x.emit(headers)
}

func (x *Exchange) streaming() bool { return x.contentType == capture.EventStream && x.status/100 == 2 }

func (x *Exchange) event(e *sse.Event) {
	if e.HasData && !e.Unfinished && x.EventTime != nil {
		untimed := x.stamp
		defer func() { x.stamp = untimed }()
		x.stamp.Time = x.EventTime(x.dispatched)
		x.dispatched++
	}
	x.Event(x.stamp, e)
}

// Event takes one SSE event, from a recorder that has parsed the stream itself.
func (x *Exchange) Event(at Stamp, e *sse.Event) {
	x.stamp = at
	x.oversized = x.oversized || e.Oversized
	if !e.Unfinished {
		x.pieces = 0
		x.endsInFragment = false
	}
	retryMs := int(e.Retry.Milliseconds())
	var id capture.Secret
	if !e.Unfinished {
		id = capture.Secret(e.ID)
	}
	switch {
	case e.Comment:
		// Comments without times all say the same, so the first stands for the rest.
		if at.Time.Recorded || !x.commented {
			x.emit(capture.Event{Kind: capture.KindKeepAlive})
		}
		x.commented = true
	case !e.HasData && id != "":
		x.emit(capture.Event{Kind: capture.KindKeepAlive, EventID: id, RetryMs: retryMs, Flags: capture.Irregular})
	case len(bytes.TrimSpace(e.Data)) == 0:
		x.emit(capture.Event{Kind: capture.KindKeepAlive, EventID: id, RetryMs: retryMs})
	case e.Name == "endpoint" && x.verb == http.MethodGet:
		if !e.Unfinished {
			x.endpoint(Clip(e.Data))
		}
	case x.verb == http.MethodGet && !x.certain && !bytes.Contains(e.Data, []byte(`"jsonrpc"`)):
		// It is some other application's stream, and all that matters is that it is not mute.
		if !x.commented {
			x.emit(capture.Event{Kind: capture.KindKeepAlive})
		}
		x.commented = true
	default:
		x.messages(e, id)
	}
}

func (x *Exchange) messages(e *sse.Event, id capture.Secret) {
	if len(e.Data) > largestGoSDKEvent {
		x.oddities |= hugeEvent
	}
	for _, m := range x.received(e.Data, e.Oversized) {
		m.EventID = id
		if e.Name != "" {
			m.Flags |= capture.Misnamed
		}
		if e.Unfinished {
			m.Flags |= capture.Unfinished
		}
		isResponse := m.Kind == capture.KindResult || m.Kind == capture.KindError
		if !isResponse && e.Unfinished {
			// No client acts on it, and a line cut by a broken leg is not malformed.
			x.endsInFragment = m.Kind == capture.KindInvalid
			continue
		}
		if !isResponse && e.Name != "" {
			// Clients skip events of other names, such as a server's own "ping".
			m = capture.Event{Kind: capture.KindKeepAlive, EventID: id}
		}
		m.RetryMs = int(e.Retry.Milliseconds())
		x.emit(m)
	}
}

func (x *Exchange) endpoint(address string) {
	base, err := url.Parse(x.url)
	if err != nil {
		return
	}
	target, err := base.Parse(strings.TrimSpace(address))
	if err != nil {
		return
	}
	address = target.String()
	x.certain = true
	x.emit(capture.Event{
		Kind: capture.KindEndpoint, URL: Endpoint(address), Route: Route(address), Session: LegacySession(address),
	})
}

func (x *Exchange) emit(e capture.Event) {
	e.Time = x.stamp.Time
	e.Record = x.stamp.Record
	e.Lane = x.Lane
	e.Leg = x.leg
	x.credentials.MaskEvent(&e)
	x.Emit(e)
}

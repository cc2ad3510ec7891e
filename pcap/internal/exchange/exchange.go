package exchange

import (
	"net/http"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/coding"
	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/blind"
)

// writeDelay is the longest pause expected between two writes of one SSE
// event, allowing for Nagle's algorithm and a delayed acknowledgement.
const writeDelay = 250 * time.Millisecond

// Exchange turns one request and its response into events.
type Exchange struct {
	conn    *Conn
	number  int
	request *Head
	// out is nil until the request is opened, and after that if it cannot be MCP.
	out    *wire.Exchange
	opened bool
	// endpoint is its URL as events have it, and asked counts its requests that are due an answer.
	endpoint string
	asked    int

	requestBody []byte
	requestCut  bool
	// hasFailed says that the server has refused it, or broken it off.
	hasFailed bool
	// preflight is its request, if that is a browser's for a POST of MCP.
	preflight *wire.Request
	// challenge is set if it got a 401 before its body was sent.
	challenge *earlyChallenge

	lastSeen  wire.Stamp
	responded bool
	streaming bool
	answered  bool
	// declared is the response's Content-Length, or 0, and received counts the bytes of its body.
	declared, received int64
	// resumable says that an event had an id, and announced that one named a legacy endpoint.
	resumable, announced bool
	decoder              *coding.Decoder
	// partial says that some of the response is missing, and skipsRest that what follows is of no use.
	partial, skipsRest bool
	// mayHaveEnded says that the response may have ended in what is missing, from missingSince on.
	mayHaveEnded bool
	missingSince capture.Time
	// midWrite says that the capture stops too soon after the last bytes to call them the last.
	midWrite bool
}

// Begin starts an exchange with the head of its request.
func (c *Conn) Begin(request *Head) *Exchange {
	c.Capture.Blind.SawHTTP = true
	c.Capture.refused.forget(request)
	c.Capture.challenges.meet(c, request)
	c.Capture.exchanges++
	if c.ServerName == "" {
		c.ServerName = request.hostname()
	}
	return &Exchange{
		conn: c, number: c.Capture.exchanges, request: request, requestCut: request.Cut, lastSeen: request.At,
	}
}

// LastSeen returns the latest packet of the exchange.
func (x *Exchange) LastSeen() wire.Stamp { return x.lastSeen }

// Responded reports whether the head of the final response has come.
func (x *Exchange) Responded() bool { return x.responded }

// AwaitsBody reports whether it is a POST of which neither the whole body nor a response has come.
func (x *Exchange) AwaitsBody() bool { return !x.opened && x.request.Verb == http.MethodPost }

// RequestData takes the next bytes of the request's body.
func (x *Exchange) RequestData(data []byte) {
	if x.opened || x.requestCut || x.request.Verb != http.MethodPost {
		return
	}
	room := x.conn.Capture.MaxRecord - len(x.requestBody)
	if len(data) > room {
		data = data[:room]
		x.requestCut = true
		x.conn.Note(blind.PastLimit, x.request.At, 0)
	}
	x.requestBody = append(x.requestBody, data...)
}

// RequestHole says that some of the request's body is missing.
func (x *Exchange) RequestHole() { x.requestCut = true }

// RequestEnd says that the request is whole.
func (x *Exchange) RequestEnd() { x.open(true) }

// open emits the request, once: when it is whole, or when no more of it can matter.
func (x *Exchange) open(whole bool) {
	if x.opened {
		return
	}
	x.opened = true
	head, shared := x.request, x.conn.Capture
	request := wire.Request{
		Verb: head.Verb, URL: head.url(x.conn), Header: head.Header,
		Body: x.requestBody, BodyCut: x.requestCut || !whole,
		Address: x.conn.Address(x.conn.Client()).Addr().String(),
	}
	x.requestBody = nil
	// One that was accepted may as well have been a notification, and then nothing is amiss.
	request.IsKnownMCP = x.hasFailed && shared.legacyTargets[wire.Route(request.URL)]
	if head.Cut && head.Header.Session == "" {
		// It would pass for a request that was sent without its session id.
		return
	}
	if coding.IsEncoded(head.Header.ContentEncoding) {
		plain, intact := coding.DecodeAll(head.Header.ContentEncoding, request.Body, shared.MaxRecord)
		request.Body = plain
		request.BodyCut = request.BodyCut || !intact
	}
	shared.preflights.See(&request)
	if request.AsksToPostMCP() {
		preflight := request
		x.preflight = &preflight
	}
	x.out = x.openLeg(&request)
	if x.out != nil && head.Verb == http.MethodPost && wire.LegacySession(request.URL) != "" {
		shared.noteLegacyTarget(wire.Route(request.URL))
	}
}

// noteLegacyTarget is for a later POST without its body, since on HTTP+SSE no header need show that it is MCP.
func (c *Capture) noteLegacyTarget(route capture.Secret) {
	if c.legacyTargets == nil {
		c.legacyTargets = map[capture.Secret]bool{}
	}
	c.legacyTargets[route] = true
}

// openLeg emits a request, and returns nil if it is not MCP.
func (x *Exchange) openLeg(request *wire.Request) *wire.Exchange {
	shared := x.conn.Capture
	lane := blind.Lane(x.conn.Address(x.conn.Server()).Port(), x.request.forwarded)
	out := &wire.Exchange{Emit: x.emit, Lane: lane, Limit: shared.MaxRecord}
	if !out.Open(shared.legs+1, x.request.At, request) {
		return nil
	}
	shared.legs++
	shared.Credentials.AddRequest(request)
	return out
}

// settlePreflight emits the POST that a browser will not send after this response, if there is one.
func (x *Exchange) settlePreflight(response *Head) {
	if x.preflight == nil || response.Cut {
		return
	}
	at, status := response.At, response.Status
	emitUnsent := func() { x.openLeg(x.preflight.UnsentPost()).EndUnsent(at, status) }
	mayGoUnseen := x.conn.Secure && response.Header.OffersOtherRoute()
	switch {
	case !x.preflight.IsAllowedBy(status, &response.Header):
		emitUnsent()
	case x.preflight.ForbidsCookies(&response.Header) && !mayGoUnseen:
		x.conn.Capture.preflights.Await(x.preflight, emitUnsent)
	}
}

// emit holds back what only a loss in the capture makes look like a fault.
func (x *Exchange) emit(e capture.Event) {
	brokenByLoss := e.Kind == capture.KindInvalid && x.partial
	cutByCaptureEnd := e.Flags&capture.Unfinished != 0 && x.midWrite
	if brokenByLoss || cutByCaptureEnd {
		e = capture.Event{Kind: capture.KindOpaque, Time: e.Time, Record: e.Record, Lane: e.Lane, Leg: e.Leg}
	}
	x.resumable = x.resumable || e.EventID != ""
	if e.Kind == capture.KindEndpoint {
		x.announced = true
		x.conn.Capture.noteLegacyTarget(e.Route)
	}
	x.answered = x.answered || isAnswer(&e)
	x.follow(&e)
	if x.challenge != nil {
		x.challenge.events = append(x.challenge.events, e)
		return
	}
	x.conn.post(e)
}

// Respond takes the head of the final response.
func (x *Exchange) Respond(head *Head) {
	x.hasFailed = head.Status >= http.StatusBadRequest
	if head.Status == http.StatusUnauthorized && x.AwaitsBody() && len(x.requestBody) == 0 {
		x.challenge = x.conn.Capture.challenges.add(x.conn, x.request)
	}
	x.open(false)
	x.lastSeen = head.At
	x.responded = true
	x.settlePreflight(head)
	if x.out == nil {
		return
	}
	if head.Cut && head.Header.ContentType == "" {
		head.Header.ContentType = capture.TypeUnknown
	}
	if !head.Cut {
		x.conn.noteServerAlive()
	}
	x.streaming = head.Status/100 == 2 && head.Header.ContentType == capture.EventStream
	x.declared = head.Header.Length
	x.out.Headers(head.At, head.Status, &head.Header)
	if coding.IsEncoded(head.Header.ContentEncoding) {
		x.decoder = coding.NewDecoder(head.Header.ContentEncoding, func(data []byte) { x.out.Chunk(x.lastSeen, data) })
	}
}

// ResponseData takes the next bytes of the response's body.
func (x *Exchange) ResponseData(at wire.Stamp, data []byte) {
	x.lastSeen = at
	x.received += int64(len(data))
	if x.out == nil || x.skipsRest {
		return
	}
	if x.decoder == nil {
		x.out.Chunk(at, data)
		return
	}
	if ok := x.decoder.Feed(data); !ok {
		x.stopDecoding(at)
	}
}

// stopDecoding gives up a body. One that no client can decode is the server's fault, and any other is a blind spot.
func (x *Exchange) stopDecoding(at wire.Stamp) {
	err := x.decoder.Close()
	x.decoder = nil
	x.skipsRest = true
	if coding.IsCorrupt(err) {
		x.out.Undecodable(at)
		return
	}
	x.conn.Note(blind.NotDecodable, at, 0)
	x.partial = true
}

// ResponseHole takes the place of missing bytes of the response, in which it
// may have ended. Only an uncompressed event stream can be read on after it.
func (x *Exchange) ResponseHole(at wire.Stamp, mayHaveEnded bool) {
	if mayHaveEnded && !x.mayHaveEnded {
		x.mayHaveEnded = true
		x.missingSince = at.Time
	}
	if !x.responded {
		x.Respond(&Head{At: at, Status: capture.StatusUnknown, Cut: true})
	}
	x.partial = true
	x.skipsRest = x.skipsRest || !x.streaming || x.decoder != nil
	if !x.skipsRest {
		x.out.Flush(at, &wire.Ending{Body: capture.BodyPartial})
	}
}

// HasWrongLength reports whether the body so far is seen whole, and is not as long as its head says.
func (x *Exchange) HasWrongLength() bool {
	return x.declared > 0 && x.received > 0 && x.received != x.declared && !x.partial
}

// MayHaveEnded reports whether the response may have ended in a hole.
func (x *Exchange) MayHaveEnded() bool { return x.mayHaveEnded }

// GoesOn says that the response did not end in a hole after all.
func (x *Exchange) GoesOn() { x.mayHaveEnded = false }

// Refuse ends an exchange that the server turned away unread, so that the client may send it again.
func (x *Exchange) Refuse(at wire.Stamp) {
	if x.opened {
		x.Finish(at, capture.EndError)
		return
	}
	x.conn.Capture.refused.add(x, at)
}

// Finish emits the end of the response.
func (x *Exchange) Finish(at wire.Stamp, end capture.End) { x.finish(at, wire.Ending{End: end}) }

// Break ends a response that is not HTTP, and that no client can read on.
func (x *Exchange) Break(at wire.Stamp) {
	x.finish(at, wire.Ending{End: capture.EndError, Means: capture.MeansNotHTTP})
}

func (x *Exchange) finish(at wire.Stamp, ending wire.Ending) {
	packets := x.conn.packets
	x.conn.packets = 0
	x.hasFailed = ending.End == capture.EndError
	x.open(false)
	if x.preflight != nil && !x.responded {
		x.out = x.openLeg(x.preflight.UnsentPost())
	}
	if x.out == nil {
		return
	}
	if x.decoder != nil {
		// Any other body that stops early is what the end describes.
		if err := x.decoder.Close(); err != nil && ending.End == capture.EndEOF && !x.partial {
			x.out.Mark(wire.CutEncoding)
		}
	}
	silence := time.Duration(at.Time.Nano - x.lastSeen.Time.Nano)
	x.midWrite = ending.End.May(capture.EndOpen) && silence < writeDelay
	if x.mayHaveEnded {
		ending.End |= capture.EndEOF
		at.Time = capture.Between(x.missingSince, at.Time)
	}
	if x.partial {
		ending.Body = capture.BodyPartial
	}
	x.out.End(at, ending)
	if x.out.Oversized() {
		x.conn.Note(blind.PastLimit, x.lastSeen, 0)
	}
	if !x.out.IsMCP() {
		return
	}
	x.conn.Capture.Understood += packets
	x.conn.Capture.Blind.SawMCP(x.sighting())
	endedByServer := ending.End == capture.EndError || (x.streaming && ending.End == capture.EndEOF)
	if endedByServer && !x.answered {
		x.conn.noteLostLeg(lostLeg{at: at.Time, lane: x.out.Lane})
	}
}

func (x *Exchange) sighting() blind.Sighting {
	return blind.Sighting{
		Server:          blind.Server{Address: x.conn.Address(x.conn.Server()), Name: x.request.hostname()},
		Lane:            x.out.Lane,
		Forwarded:       x.request.forwarded,
		Legacy:          x.request.Header.Session == "" && wire.LegacySession(x.request.Target) != "",
		LegacyAnnounced: x.announced,
		Resumable:       x.resumable,
	}
}

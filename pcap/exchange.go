package pcap

import (
	"net/http"
	"net/netip"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/coding"
	"mcpaudit/internal/wire"
)

// writeDelay is the longest pause expected between two writes of one SSE
// event, allowing for Nagle's algorithm and a delayed acknowledgement.
const writeDelay = 250 * time.Millisecond

// exchange turns one request and its response into events.
type exchange struct {
	rd      *reader
	request *head
	server  netip.AddrPort
	post    func(capture.Event)
	// out is nil until the request is opened, and after that if it cannot be MCP.
	out    *wire.Exchange
	opened bool

	body    []byte
	bodyCut bool

	// last is where the exchange was last seen.
	last      wire.Stamp
	responded bool
	streaming bool
	// resumable says that an event had an id, and announced that one named a legacy endpoint.
	resumable, announced bool
	decoder              *coding.Decoder
	// partial says that some of the response is missing, and deaf that the rest is of no use.
	partial, deaf bool
	// adrift says that the response may have ended in what is missing, from lostAt on.
	adrift bool
	lostAt capture.Time
	// overtaken says that a later request may be missing from the capture.
	overtaken bool
	// midWrite says that the capture stops too soon after the last bytes to call them the last.
	midWrite bool
}

func newExchange(rd *reader, request *head, server netip.AddrPort, post func(capture.Event)) *exchange {
	return &exchange{rd: rd, request: request, server: server, post: post, last: request.at, bodyCut: request.cut}
}

// send takes the next bytes of the request's body.
func (x *exchange) send(data []byte) {
	if x.opened || x.bodyCut || x.request.verb != http.MethodPost {
		return
	}
	room := x.rd.maxRecord - len(x.body)
	if x.bodyCut = len(data) > room; x.bodyCut {
		x.note(pastLimit, x.request.at)
	}
	x.body = append(x.body, data[:min(len(data), room)]...)
}

// open emits the request, once: when it is whole, or when no more of it can matter.
func (x *exchange) open(whole bool) {
	if x.opened {
		return
	}
	h := x.request
	r := wire.Request{Verb: h.verb, URL: h.url(x.server.String()), Header: h.header, Body: x.body, BodyCut: x.bodyCut || !whole}
	x.opened, x.body = true, nil
	if h.cut && h.header.Session == "" {
		// It would pass for a request that was sent without its session id.
		return
	}
	if coding.IsEncoded(h.header.ContentEncoding) {
		var intact bool
		r.Body, intact = coding.DecodeAll(h.header.ContentEncoding, r.Body, x.rd.maxRecord)
		r.BodyCut = r.BodyCut || !intact
	}
	x.out = &wire.Exchange{Emit: x.emit, Lane: laneOf(x.server.Port(), h.forwarded), Limit: x.rd.maxRecord}
	if !x.out.Open(x.rd.legs+1, h.at, &r) {
		x.out = nil
		return
	}
	x.rd.legs++
}

// emit holds back what only a loss in the capture makes look like a fault.
func (x *exchange) emit(e capture.Event) {
	if e.Kind == capture.KindInvalid && x.partial || e.Flags&capture.Unfinished != 0 && x.midWrite {
		e = capture.Event{Kind: capture.KindOpaque, Time: e.Time, Record: e.Record, Lane: e.Lane, Leg: e.Leg}
	}
	x.resumable = x.resumable || e.EventID != ""
	x.announced = x.announced || e.Kind == capture.KindEndpoint
	x.post(e)
}

// respond takes the head of the final response.
func (x *exchange) respond(h *head) {
	x.open(false)
	x.last, x.responded = h.at, true
	if x.out == nil {
		return
	}
	if h.cut && h.header.ContentType == "" {
		h.header.ContentType = capture.TypeUnknown
	}
	x.streaming = h.status/100 == 2 && h.header.ContentType == capture.EventStream
	x.out.Headers(h.at, h.status, &h.header)
	if coding.IsEncoded(h.header.ContentEncoding) {
		x.decoder = coding.NewDecoder(h.header.ContentEncoding, func(data []byte) { x.out.Chunk(x.last, data) })
	}
}

// receive takes the next bytes of the response's body.
func (x *exchange) receive(at wire.Stamp, data []byte) {
	x.last = at
	switch {
	case x.out == nil || x.deaf:
	case x.decoder == nil:
		x.out.Chunk(at, data)
	case !x.decoder.Feed(data):
		x.note(notDecodable, at)
		x.partial, x.deaf = true, true
	}
}

// hole takes the place of missing bytes of the response. Only an uncompressed
// event stream can be read on after it.
func (x *exchange) hole(at wire.Stamp, adrift bool) {
	if adrift && !x.adrift {
		x.adrift, x.lostAt = true, at.Time
	}
	if !x.responded {
		x.respond(&head{at: at, status: capture.StatusUnknown, cut: true})
	}
	x.partial = true
	if x.deaf = !x.streaming || x.decoder != nil; !x.deaf {
		x.out.Flush(at, &wire.Ending{Body: capture.BodyPartial})
	}
}

// finish emits the end of the response, and reports whether the exchange was MCP.
func (x *exchange) finish(at wire.Stamp, end capture.End) bool {
	if x.open(false); x.out == nil {
		return false
	}
	if x.decoder != nil {
		// A body that stops early is what the end describes.
		_ = x.decoder.Close()
	}
	x.midWrite = end.May(capture.EndOpen) && time.Duration(at.Time.Nano-x.last.Time.Nano) < writeDelay
	if x.adrift {
		end |= capture.EndEOF
		at.Time = capture.Between(x.lostAt, at.Time)
	}
	ending := wire.Ending{End: end}
	if x.partial {
		ending.Body = capture.BodyPartial
	}
	x.out.End(at, ending)
	if x.out.Oversized() {
		x.note(pastLimit, x.last)
	}
	if x.out.IsMCP() {
		p := x.rd.blind.port(x.server.Port())
		p.lanes = [2]bool{p.lanes[0] || !x.request.forwarded, p.lanes[1] || x.request.forwarded}
		p.legacy = p.legacy || x.request.header.Session == "" && wire.LegacySession(x.request.target) != ""
		p.resumable, p.announced = p.resumable || x.resumable, p.announced || x.announced
	}
	return x.out.IsMCP()
}

func (x *exchange) note(t trouble, at wire.Stamp) { x.rd.blind.note(x.server.Port(), t, at.Record, 0) }

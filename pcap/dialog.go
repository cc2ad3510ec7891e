package pcap

import (
	"bytes"
	"net/http"
	"regexp"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// maxPipelined bounds the requests that wait on one connection. Clients send one at a time.
const maxPipelined = 1024

// dialog pairs the requests and responses of one connection.
type dialog struct {
	rd        *reader
	addresses addresses
	framers   [2]framer
	outbox    outbox

	// caller is the client's side, if oriented.
	caller   side
	oriented bool
	// dial is the packet that opened the connection, until either side sends more.
	dial int
	// sending is the request whose body is under way.
	sending *exchange
	// pending are the exchanges whose response has not ended, oldest first.
	pending []*exchange
	// interim says that the response under way is not the final one.
	interim bool
	// unsure says that a side may have closed in a gap, until it sends again.
	unsure [2]bool
	// packets counts those with data since the last exchange ended.
	packets int

	spoke, over bool
	// unreadable says that the connection is TLS, HTTP/2 or a WebSocket.
	unreadable bool
}

func (d *dialog) init(rd *reader, a addresses, tcp *reassembler) {
	d.rd, d.addresses, d.outbox = rd, a, outbox{emit: rd.emit, tcp: tcp}
	tcp.out = d
	for s := range side(2) {
		d.framers[s] = framer{out: d, from: s}
	}
}

func (d *dialog) client() side { return d.caller }

func (d *dialog) isClient(s side) bool { return d.oriented && s == d.caller }

func (d *dialog) post(e capture.Event) { d.outbox.post(e, d.caller.other()) }

func (d *dialog) dialed(by side, at wire.Stamp) {
	if d.oriented {
		return
	}
	d.caller, d.oriented, d.dial = by, true, at.Record
	d.framers[0].state, d.framers[1].state = atStart, atStart
}

func (d *dialog) data(from side, at wire.Stamp, data []byte) {
	f := &d.framers[from]
	d.dial, d.unsure[from] = 0, false
	if d.over || d.unreadable {
		return
	}
	if f.state <= atStart && len(f.line) == 0 && len(d.pending) == 0 && d.rd.blind.sniff(at.Record, data) {
		d.unreadable = true
		return
	}
	d.packets++
	f.feed(at, data)
}

func (d *dialog) gap(from side, at wire.Stamp, size int64, snapped bool) {
	d.dial, d.unsure[from] = 0, !snapped
	f := &d.framers[from]
	// A single byte between messages is a FIN, or the trace of a keep-alive probe.
	idle := f.state <= atStart && (d.isClient(from) || len(d.pending) == 0)
	if d.over || d.unreadable || size == 1 && !snapped && idle {
		return
	}
	cause := packetsLost
	if snapped {
		cause = packetsSnapped
	}
	d.miss(from, cause, at)
	f.skip(at, size)
}

// miss notes that bytes from one side cannot be read, and what they may have been.
func (d *dialog) miss(from side, cause trouble, at wire.Stamp) {
	blind, own, other := &d.rd.blind, d.addresses[from].Port(), d.addresses[from.other()].Port()
	switch {
	case !d.oriented:
		// Servers listen below the ports that clients are given.
		blind.note(min(own, other), cause, at.Record, hiddenWithRequest|hiddenWithStream)
	case from == d.caller:
		blind.note(other, cause, at.Record, hiddenWithRequest)
	case len(d.pending) == 0:
		blind.note(own, cause, at.Record, hiddenWithStream)
	default:
		blind.note(own, cause, at.Record, 0)
	}
}

// closed ends the connection at its first FIN or reset. A client that only
// stops sending is taken to have left, as HTTP servers take it.
func (d *dialog) closed(by side, at wire.Stamp, reset bool) {
	if d.over {
		return
	}
	end := capture.EndError
	switch {
	case d.isClient(by):
		end = capture.EndClientAbort
	case reset && d.dial != 0:
		d.rd.blind.note(d.addresses[by].Port(), connectionRefused, d.dial, 0)
	case !reset && d.framers[by].state == inBodyUntilClose:
		end = capture.EndEOF
	}
	d.unsure[by] = false
	d.stop(at, end)
}

// finish ends the dialog because its connection is over, or else because the capture is.
func (d *dialog) finish(over bool) {
	switch {
	case d.over:
	case over && len(d.pending) > 0:
		// Its ports are in use again, so its close is missing, and perhaps more.
		at := d.pending[0].last
		at.Time = at.Time.Onward()
		d.miss(d.caller.other(), packetsLost, at)
		d.hole(d.caller.other(), at, true)
		d.stop(at, capture.EndError|capture.EndClientAbort)
	default:
		d.stop(d.rd.end(), capture.EndOpen)
	}
	d.outbox.close(func(packet int) { d.rd.blind.note(d.addresses[d.caller.other()].Port(), answerUndelivered, packet, 0) })
}

func (d *dialog) stop(at wire.Stamp, end capture.End) {
	d.framers[d.caller].interrupt()
	d.endAll(at, end)
	d.framers[d.caller.other()].lose(seekHead)
	d.over = true
}

func (d *dialog) endAll(at wire.Stamp, end capture.End) {
	for len(d.pending) > 0 {
		d.endOldest(at, end)
	}
}

func (d *dialog) endOldest(at wire.Stamp, end capture.End) {
	x := d.pending[0]
	d.pending[0], d.pending = nil, d.pending[1:]
	if x == d.sending {
		if d.sending = nil; x.request.expects {
			// The client need not send a body that the server did not ask for.
			d.framers[d.caller].lose(seekHead)
		}
	}
	if d.unsure[d.caller] {
		end |= capture.EndClientAbort
	}
	if d.unsure[d.caller.other()] && end != capture.EndEOF {
		end |= capture.EndError
	}
	if x.finish(at, end) {
		d.rd.source.Understood += d.packets
	}
	d.packets = 0
}

// current returns the exchange that a side's bytes belong to, or nil.
func (d *dialog) current(from side) *exchange {
	switch {
	case d.isClient(from):
		return d.sending
	case len(d.pending) == 0 || d.interim:
		return nil
	}
	return d.pending[0]
}

func (d *dialog) begin(from side, h *head) bool {
	if !d.oriented {
		if d.caller, d.oriented = from, true; !h.isRequest() {
			d.caller = from.other()
		}
	}
	d.spoke = true
	d.rd.blind.sawHTTP = true
	switch {
	case h.isRequest() != d.isClient(from):
		return false
	case h.isRequest():
		d.beginRequest(h)
		return true
	}
	return d.beginResponse(h)
}

func (d *dialog) beginRequest(h *head) {
	if responses := &d.framers[d.caller.other()]; responses.state <= seekChunk {
		// The client uses the connection again, so the last response had ended.
		responses.lose(seekHead)
		d.endAll(h.at, capture.EndEOF)
	}
	if len(d.pending) == maxPipelined {
		d.abandon(h.at)
	}
	d.sending = newExchange(d.rd, h, d.addresses[d.caller.other()], d.post)
	d.pending = append(d.pending, d.sending)
}

func (d *dialog) beginResponse(h *head) bool {
	if d.interim = h.isInterim(); d.interim {
		return false
	}
	if h.status == http.StatusSwitchingProtocols {
		d.upgrade(h)
		return false
	}
	if len(d.pending) > 0 && d.pending[0].adrift {
		// This may be the response to a request that is missing.
		d.abandon(h.at)
	}
	if len(d.pending) == 0 {
		return h.hasBody(http.MethodGet)
	}
	d.pending[0].respond(h)
	return h.hasBody(d.pending[0].request.verb)
}

// upgrade gives up on a connection that goes on in another protocol.
func (d *dialog) upgrade(h *head) {
	if h.upgrade == "h2c" {
		d.rd.blind.http2.add(h.at.Record)
	}
	d.abandon(h.at)
	d.spoke, d.unreadable = false, true
}

// abandon ends the pending exchanges, whose responses can no longer be told apart.
func (d *dialog) abandon(at wire.Stamp) {
	for _, x := range d.pending {
		x.hole(at, true)
	}
	d.endAll(at, capture.EndAny)
}

func (d *dialog) body(from side, at wire.Stamp, data []byte) {
	switch x := d.current(from); {
	case x == nil:
		d.stray(from, at, data)
	case d.isClient(from):
		x.send(data)
	default:
		x.receive(at, data)
	}
}

func (d *dialog) hole(from side, at wire.Stamp, adrift bool) {
	if !d.isClient(from) {
		d.interim = false
		for _, x := range d.pending {
			if x.hole(at, adrift); !adrift {
				break
			}
		}
		return
	}
	if d.sending != nil {
		d.sending.bodyCut = true
	} else if len(d.pending) > 0 {
		d.pending[0].overtaken = true
	}
}

func (d *dialog) rejoined(from side) {
	if x := d.current(from); x != nil && !d.isClient(from) {
		if x.overtaken || len(d.pending) > 1 {
			d.abandon(x.last)
			return
		}
		x.adrift = false
	}
}

func (d *dialog) end(from side, at wire.Stamp) {
	switch x := d.current(from); {
	case x == nil:
		d.interim = d.interim && d.isClient(from)
	case d.isClient(from):
		x.open(true)
		d.sending = nil
	default:
		d.endOldest(at, capture.EndEOF)
	}
}

var serverRequest = regexp.MustCompile(`"(?:sampling|elicitation|roots)\\?/`)

func (d *dialog) stray(from side, at wire.Stamp, data []byte) {
	if d.isClient(from) {
		return
	}
	if x := d.current(from); x != nil {
		x.hole(at, true)
	} else if bytes.Contains(data, []byte(`"jsonrpc"`)) {
		var hides capture.Hidden
		if serverRequest.Match(data) {
			hides = hiddenWithStream
		}
		d.rd.blind.note(d.addresses[from].Port(), startedEarlier, at.Record, hides)
	}
}

func (d *dialog) malformed(from side, at wire.Stamp) {
	if !d.spoke {
		// Another protocol.
		return
	}
	d.miss(from, notHTTP, at)
	d.hole(from, at, true)
}

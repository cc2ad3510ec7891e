package pcap

import (
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// dialog is the HTTP of one connection. It is the receiver of its reassembler,
// and the listener of its two framers (pairing.go).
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

	// spoke says that HTTP was seen, and gone that a side has closed.
	spoke bool
	gone  [2]bool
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
	if d.dial != 0 {
		data = skipProxyHeader(data)
	}
	d.dial, d.unsure[from] = 0, false
	if !d.hears(from) {
		return
	}
	if f.state <= atStart && len(f.line) == 0 && len(d.pending) == 0 && d.rd.blind.sniff(at.Record, data) {
		d.unreadable = true
		return
	}
	d.packets++
	f.feed(at, data)
	if d.gone[from.other()] && d.sending == nil {
		d.endAll(at, capture.EndError)
	}
}

// hears reports whether a side's bytes still matter. A client's do after the
// server has closed, since a request can cross the close of an idle connection.
func (d *dialog) hears(from side) bool {
	return !d.unreadable && !d.gone[from] && (d.isClient(from) || !d.gone[from.other()])
}

func (d *dialog) gap(from side, at wire.Stamp, size int64, snapped bool) {
	d.dial, d.unsure[from] = 0, !snapped
	f := &d.framers[from]
	// A single byte between messages is a FIN, or the trace of a keep-alive probe.
	idle := f.state <= atStart && (d.isClient(from) || len(d.pending) == 0)
	if !d.hears(from) || size == 1 && !snapped && idle {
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

// closed ends the pending exchanges at a FIN or a reset. A client that only
// stops sending is taken to have left, as HTTP servers take it.
func (d *dialog) closed(by side, at wire.Stamp, reset bool) {
	end := capture.EndError
	switch {
	case d.gone[d.caller.other()]:
	case d.isClient(by):
		end = capture.EndClientAbort
	case reset && d.dial != 0:
		d.rd.blind.note(d.addresses[by].Port(), connectionRefused, d.dial, 0)
	case !reset && d.framers[by].state == inBodyUntilClose:
		end = capture.EndEOF
	}
	d.gone[by], d.unsure[by] = true, false
	d.stop(at, end)
}

// finish ends the dialog because its connection is over, or else because the capture is.
func (d *dialog) finish(over bool) {
	switch {
	case d.gone[d.caller.other()]:
		d.stop(d.rd.end(), capture.EndError)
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
	if requests := &d.framers[d.caller]; requests.head != nil {
		requests.interrupt()
	}
	d.endAll(at, end)
	d.framers[d.caller.other()].lose(seekHead)
}

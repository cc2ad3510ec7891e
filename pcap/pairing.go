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

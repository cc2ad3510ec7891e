package pcap

import "mcpaudit/capture"

// maxUnacknowledged bounds the events of one connection that wait in its outbox.
const maxUnacknowledged = 256

// outbox holds an answer back until the client acknowledges it, and with it the
// connection's later events. A capture on the server's side also shows answers
// that never arrive, as when a NAT has forgotten an idle connection.
type outbox struct {
	emit    func(capture.Event)
	tcp     *reassembler
	waiting []parcel
}

// parcel is an event, and for an answer the stream position that holds its last byte.
type parcel struct {
	event  capture.Event
	stream *half
	end    int64
}

func (p *parcel) arrived() bool { return p.stream == nil || p.end <= p.stream.acked }

// post takes an event that has just been read from a connection with this server.
func (o *outbox) post(e capture.Event, server side) {
	p := parcel{event: e}
	if e.From == capture.Server && (e.Kind == capture.KindResult || e.Kind == capture.KindError) {
		p.stream = &o.tcp.halves[server]
		p.end = p.stream.next
	}
	if len(o.waiting) == 0 && p.arrived() {
		o.emit(e)
		return
	}
	o.waiting = append(o.waiting, p)
	o.release()
}

// release emits the events that need not wait any longer.
func (o *outbox) release() {
	for len(o.waiting) > 0 && (o.waiting[0].arrived() || len(o.waiting) > maxUnacknowledged) {
		o.emit(o.waiting[0].event)
		if o.waiting = o.waiting[1:]; len(o.waiting) == 0 {
			o.waiting = nil
		}
	}
}

// close emits the rest, and calls undelivered for each answer that is seen not to have arrived.
func (o *outbox) close(undelivered func(packet int)) {
	for _, p := range o.waiting {
		if !p.arrived() && p.stream.bounced {
			p.event.Flags |= capture.Inferred
			undelivered(p.event.Record)
		}
		o.emit(p.event)
	}
	o.waiting = nil
}

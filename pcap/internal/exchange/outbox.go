package exchange

import (
	"time"

	"mcpaudit/capture"
	"mcpaudit/pcap/internal/tcp"
)

// maxUnacknowledged bounds the events of one connection that wait in its outbox.
const maxUnacknowledged = 256

// outbox holds an answer back until the client acknowledges it, and with it the
// connection's later events. A capture on the server's side also shows answers
// that never arrive, as when a NAT has forgotten an idle connection.
type outbox struct {
	emit    func(capture.Event)
	waiting []heldEvent
}

// heldEvent is an event, and for an answer the position after its last byte.
type heldEvent struct {
	event capture.Event
	end   tcp.Mark
}

func (o *outbox) post(e capture.Event, end tcp.Mark) {
	if len(o.waiting) == 0 && end.Acknowledged() {
		o.emit(e)
		return
	}
	o.waiting = append(o.waiting, heldEvent{e, end})
	o.release()
}

// release emits the events that need not wait any longer.
func (o *outbox) release() {
	for len(o.waiting) > 0 {
		if !o.waiting[0].end.Acknowledged() && len(o.waiting) <= maxUnacknowledged {
			return
		}
		o.emit(o.waiting[0].event)
		o.waiting = o.waiting[1:]
	}
	o.waiting = nil
}

// recovery is the time in which TCP makes up for a packet that was lost by chance.
const recovery = time.Second

// close emits the rest, and calls undelivered for each answer that is seen not to have arrived.
// Unless the connection is over, one that was sent just before now may yet arrive.
func (o *outbox) close(now capture.Time, over bool, undelivered func(packet int)) {
	for _, held := range o.waiting {
		if held.end.Undelivered() {
			held.event.Flags |= capture.Inferred
			if over || time.Duration(now.Nano-held.event.Time.Nano) > recovery {
				held.event.Flags |= capture.Undelivered
			}
			undelivered(held.event.Record)
		}
		o.emit(held.event)
	}
	o.waiting = nil
}

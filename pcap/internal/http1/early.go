package http1

import (
	"bytes"
	"net/http"

	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/tcp"
)

// mustWaitForBody reports whether the next act of a side is held.
func (d *Dialog) mustWaitForBody(side tcp.Side) bool {
	c := d.sending
	if c == nil || !d.isServer(side) || len(d.pending) != 1 || d.early.IsFull() {
		return false
	}
	return c.request.Verb == http.MethodPost && !c.request.expectsContinue && !c.Responded()
}

func (d *Dialog) holdData(from tcp.Side, at wire.Stamp, data []byte) {
	kept := bytes.Clone(data)
	d.early.Hold(len(kept), func() { d.take(from, at, kept) })
}

func (d *Dialog) holdClose(by tcp.Side, at wire.Stamp, reset bool) {
	d.early.Hold(0, func() { d.close(by, at, reset) })
}

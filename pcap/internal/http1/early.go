package http1

import (
	"bytes"
	"net/http"

	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/tcp"
)

// A server can refuse a request by its head, and httpx sends the body in a packet of its own. Only that body says
// which call it was, so what the server does in between waits for it.

// maxEarlyBytes is more than any refusal has.
const maxEarlyBytes = 64 << 10

// earlyReply is what the server has done while the request's body is outstanding.
type earlyReply struct {
	steps []func()
	size  int
}

// mustWaitForBody reports whether the next act of a side is held.
func (d *Dialog) mustWaitForBody(side tcp.Side) bool {
	c := d.sending
	if c == nil || !d.isServer(side) || len(d.pending) != 1 || d.early.size > maxEarlyBytes {
		return false
	}
	return c.request.Verb == http.MethodPost && !c.request.expectsContinue && !c.Responded()
}

func (d *Dialog) holdData(from tcp.Side, at wire.Stamp, data []byte) {
	kept := bytes.Clone(data)
	d.early.size += len(kept)
	d.early.steps = append(d.early.steps, func() { d.take(from, at, kept) })
}

func (d *Dialog) holdClose(by tcp.Side, at wire.Stamp, reset bool) {
	d.early.steps = append(d.early.steps, func() { d.close(by, at, reset) })
}

// releaseEarly goes through all that is held.
func (d *Dialog) releaseEarly() {
	steps := d.early.steps
	d.early = earlyReply{}
	for _, step := range steps {
		step()
	}
}

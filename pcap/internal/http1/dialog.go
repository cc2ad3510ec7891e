// Package http1 reads HTTP/1 from the two byte streams of a connection: it
// splits them into messages (framer.go), and pairs those (pairing.go).
package http1

import (
	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/blind"
	"mcpaudit/pcap/internal/exchange"
	"mcpaudit/pcap/internal/tcp"
)

// Successors makes the stream that takes a connection over from HTTP/1.
type Successors interface {
	// Tunnel is for what follows an accepted CONNECT.
	Tunnel() tcp.Stream
	// UpgradeToHTTP2 is for what follows "Upgrade: h2c". The response to the request
	// that asked for it is still to come. That request is nil if the capture lacks it.
	UpgradeToHTTP2(asked *exchange.Exchange) tcp.Stream
}

// Dialog is the HTTP/1 of one connection.
type Dialog struct {
	conn       *exchange.Conn
	framers    [2]framer
	successors Successors
	// next takes all that follows, once the connection has changed its protocol.
	next tcp.Stream

	// sending is the request whose body is under way.
	sending *call
	early   exchange.EarlyReply
	// pending are the calls whose response has not ended, oldest first.
	pending []*call
	// interim says that the response under way is not the final one.
	interim bool
	// sawHTTP says that a message has begun.
	sawHTTP bool
	// mayOweResponse says that the capture began within the connection, and has shown no final head on it yet.
	mayOweResponse bool
	// owesEarlierAnswer says that the latest message of a stream from before the capture was progress.
	owesEarlierAnswer bool
	// foreignServer says that the server spoke first, in another protocol.
	foreignServer bool
	// closed says that a side has closed, and mayHaveClosed that it may have in a gap.
	closed, mayHaveClosed [2]bool
}

// call is an exchange, with what only HTTP/1 needs to know of it.
type call struct {
	*exchange.Exchange
	request *head
	// overtaken says that a later request may be missing from the capture.
	overtaken bool
	// continued says that it has had 100 Continue.
	continued bool
}

// New returns the dialog of a connection. fromStart says that it will be given its first bytes.
func New(conn *exchange.Conn, fromStart bool, successors Successors) *Dialog {
	d := &Dialog{conn: conn, successors: successors, mayOweResponse: !fromStart}
	for side := range tcp.Side(2) {
		d.framers[side] = framer{out: d, from: side, state: seekHead}
		if fromStart {
			d.framers[side].state = atStart
		}
	}
	return d
}

// SawHTTP reports whether the connection has been seen to carry HTTP/1.
func (d *Dialog) SawHTTP() bool { return d.sawHTTP }

func (d *Dialog) requests() *framer  { return &d.framers[d.conn.Client()] }
func (d *Dialog) responses() *framer { return &d.framers[d.conn.Client().Other()] }
func (d *Dialog) serverClosed() bool { return d.closed[d.conn.Client().Other()] }

// Data implements [tcp.Stream].
func (d *Dialog) Data(from tcp.Side, at wire.Stamp, data []byte) {
	if d.mustWaitForBody(from) {
		d.holdData(from, at, data)
		return
	}
	if d.isServer(from) {
		d.early.Release()
	}
	d.take(from, at, data)
	if d.sending == nil {
		d.early.Release()
	}
}

func (d *Dialog) take(from tcp.Side, at wire.Stamp, data []byte) {
	if d.next != nil {
		d.next.Data(from, at, data)
		return
	}
	d.mayHaveClosed[from] = false
	if !d.listensTo(from) {
		return
	}
	d.framers[from].feed(at, data)
	if d.sending != nil {
		return
	}
	switch {
	case d.foreignServer:
		d.breakAll(at)
	case d.closed[from.Other()]:
		d.endAll(at, capture.EndError)
	}
}

// listensTo reports whether a side's bytes still matter. A client's do after the
// server has closed, since a request can cross the close of an idle connection.
func (d *Dialog) listensTo(from tcp.Side) bool {
	return !d.closed[from] && (d.conn.IsClient(from) || !d.closed[from.Other()])
}

// Gap implements [tcp.Stream].
func (d *Dialog) Gap(from tcp.Side, at wire.Stamp, gap tcp.Gap) {
	d.early.Release()
	if d.next != nil {
		d.next.Gap(from, at, gap)
		return
	}
	d.mayHaveClosed[from] = gap.MayHideClose()
	f := &d.framers[from]
	idle := f.betweenMessages() && (d.conn.IsClient(from) || len(d.pending) == 0)
	if !d.listensTo(from) || (idle && gap.MayBeFIN()) {
		return
	}
	d.conn.NoteGap(gap, at, d.hiddenWith(from))
	f.skip(at, gap.Size)
}

// hiddenWith returns what a side's unreadable bytes may have been.
func (d *Dialog) hiddenWith(from tcp.Side) capture.Hidden {
	switch {
	case !d.conn.Oriented():
		return blind.HiddenWithRequest | blind.HiddenWithStream
	case d.conn.IsClient(from):
		return blind.HiddenWithRequest
	case len(d.pending) == 0:
		return blind.HiddenWithStream
	}
	// They were part of a response, which is marked as partial.
	return 0
}

// Closed implements [tcp.Stream]. A client that only stops sending is taken to
// have left, as HTTP servers take it.
func (d *Dialog) Closed(by tcp.Side, at wire.Stamp, reset bool) {
	if d.mustWaitForBody(by) {
		d.holdClose(by, at, reset)
		return
	}
	d.early.Release()
	d.close(by, at, reset)
}

func (d *Dialog) close(by tcp.Side, at wire.Stamp, reset bool) {
	if d.next != nil {
		d.next.Closed(by, at, reset)
		return
	}
	var end capture.End
	switch {
	case d.serverClosed():
		end = capture.EndError
	case d.conn.IsClient(by):
		end = capture.EndClientAbort
	case !reset && d.framers[by].state == inBodyUntilClose:
		end = capture.EndEOF
	default:
		end = capture.EndError
	}
	if d.owesEarlierAnswer && !d.conn.IsClient(by) && !d.closed[by.Other()] {
		d.conn.LoseEarlierStream(at)
	}
	d.owesEarlierAnswer = false
	d.closed[by] = true
	d.mayHaveClosed[by] = false
	d.stop(at, end)
}

// Finish implements [tcp.Stream].
func (d *Dialog) Finish(at wire.Stamp, over bool) {
	d.early.Release()
	switch {
	case d.next != nil:
		d.next.Finish(at, over)
	case d.serverClosed():
		d.stop(at, capture.EndError)
	case over && len(d.pending) > 0:
		// Its ports are in use again, so its close is missing, and perhaps more.
		lost := d.pending[0].LastSeen()
		lost.Time = lost.Time.Onward()
		d.conn.Note(blind.PacketsLost, lost, 0)
		d.hole(d.conn.Server(), lost, true)
		d.stop(lost, capture.EndError|capture.EndClientAbort)
	default:
		d.stop(at, capture.EndOpen)
	}
}

// stop ends all calls, with one whose head is still under way.
func (d *Dialog) stop(at wire.Stamp, end capture.End) {
	if d.requests().head != nil {
		d.requests().interrupt()
	}
	d.endAll(at, end)
	d.responses().reset(seekHead)
}

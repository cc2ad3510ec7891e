// Package exchange turns HTTP requests and responses into events, whichever
// version of HTTP carried them. It also holds what the protocols of one
// connection share.
package exchange

import (
	"mcpaudit/capture"
	"mcpaudit/internal/echo"
	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/blind"
	"mcpaudit/pcap/internal/tcp"
)

// Capture is what the connections of one file share.
type Capture struct {
	Emit func(capture.Event)
	// MaxRecord is the most bytes held of one body or SSE event.
	MaxRecord int
	Blind     blind.Spots
	// Understood counts the packets that were about MCP.
	Understood  int
	Credentials echo.Credentials

	// exchanges counts all requests, and legs those that may be MCP.
	exchanges, legs  int
	refused          refusedRequests
	challenges       earlyChallenges
	preflights       wire.Preflights
	lostLegs         lostLegs
	contacts         map[contactKey]*contact
	bareFailures     []*bareFailure
	sawEarlierAnswer bool
	// legacyTargets are the paths and queries to which clients of HTTP+SSE are known to POST.
	legacyTargets map[capture.Secret]bool
}

// Finish emits what had to wait for the end of the capture.
func (c *Capture) Finish() {
	c.refused.emitAll()
	c.challenges.emitUnmet(c.Emit)
	c.preflights.Finish()
	c.emitBareFailures()
}

// Conn is one connection, as every protocol on it sees it.
type Conn struct {
	*tcp.Conn
	Capture *Capture
	// Secure says that the requests travel in TLS.
	Secure bool
	// ServerName is the host that the client asked for, in lower case, once TLS or a request has named it.
	ServerName string

	client   tcp.Side
	oriented bool
	outbox   outbox
	// contact is nil until it carries what may be MCP.
	contact *contact
	// packets counts those with data since the last exchange ended.
	packets int
}

// NewConn returns a connection of the capture.
func (c *Capture) NewConn(conn *tcp.Conn) *Conn {
	return &Conn{Conn: conn, Capture: c, outbox: outbox{emit: c.Emit}}
}

// Orient says which side is the client, unless that is known already.
func (c *Conn) Orient(client tcp.Side) {
	if !c.oriented {
		c.client = client
		c.oriented = true
	}
}

// Oriented reports whether the client is known.
func (c *Conn) Oriented() bool { return c.oriented }

// Client returns the side that sends requests, or 0 while that is unknown.
func (c *Conn) Client() tcp.Side { return c.client }

// Server returns the side that answers them.
func (c *Conn) Server() tcp.Side {
	if c.oriented {
		return c.client.Other()
	}
	// Servers listen below the ports that clients are given.
	if c.Address(0).Port() < c.Address(1).Port() {
		return 0
	}
	return 1
}

// IsClient reports whether a side is known to be the client.
func (c *Conn) IsClient(side tcp.Side) bool { return c.oriented && side == c.client }

// CountPacket counts a packet with data.
func (c *Conn) CountPacket() { c.packets++ }

// Note counts a trouble on this connection, and what it may hide.
func (c *Conn) Note(trouble blind.Trouble, at wire.Stamp, hides capture.Hidden) {
	c.Capture.Blind.Note(c.destination(), trouble, at.Record, hides)
}

// NoteGap counts a gap, and what it may hide. TLS itself reports what it cannot decrypt.
func (c *Conn) NoteGap(gap tcp.Gap, at wire.Stamp, hides capture.Hidden) {
	switch gap.Cause {
	case tcp.Lost:
		c.Note(blind.PacketsLost, at, hides)
	case tcp.Snapped:
		c.Note(blind.PacketsSnapped, at, hides)
	}
}

// NoteUnread counts the connection as unread.
func (c *Conn) NoteUnread(reason blind.Reason) {
	c.Capture.Blind.Unread(c.destination(), reason, c.FirstPacket())
}

func (c *Conn) destination() blind.Server {
	return blind.Server{Address: c.Address(c.Server()), Name: c.ServerName}
}

// Acknowledged emits the answers that the client has now acknowledged.
func (c *Conn) Acknowledged() { c.outbox.release() }

// Flush emits the events that still wait, after the connection's last packet. If over is set
// the connection has ended; otherwise the capture has, at the given packet.
func (c *Conn) Flush(at wire.Stamp, over bool) {
	c.outbox.close(at.Time, over, func(packet int) { c.Note(blind.AnswerUndelivered, wire.Stamp{Record: packet}, 0) })
}

func isAnswer(e *capture.Event) bool {
	return e.From == capture.Server && (e.Kind == capture.KindResult || e.Kind == capture.KindError)
}

// post emits an event that has just been read from the connection.
func (c *Conn) post(e capture.Event) {
	var end tcp.Mark
	if isAnswer(&e) {
		// Every protocol passes bytes on as soon as it can, so this is the packet that completed the answer.
		end = c.Mark(c.Server())
	}
	c.outbox.post(e, end)
}

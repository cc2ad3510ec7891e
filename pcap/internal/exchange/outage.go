package exchange

import (
	"net/netip"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/blind"
)

var serverGone = &capture.Trigger{
	Kind: capture.TriggerServerExit,
	What: "the server went away, and refused the next connection",
}

// lostLeg is a response that the server's side ended without an answer.
type lostLeg struct {
	at   capture.Time
	lane string
}

// lostLegs has the latest lost leg of each server that has not responded since.
type lostLegs map[netip.AddrPort]lostLeg

// Refused says that the server turned the connection down. If the last that it
// did was to drop a leg, it most likely went away then.
func (c *Conn) Refused(at wire.Stamp) {
	c.Note(blind.ConnectionRefused, at, 0)
	server := c.Address(c.Server())
	lost, ok := c.Capture.lostLegs[server]
	if !c.Accepted() {
		c.noteFailedDial(at, "connection refused")
	}
	if !ok {
		return
	}
	delete(c.Capture.lostLegs, server)
	c.Capture.Emit(capture.Event{
		Kind: capture.KindServerDown, Time: lost.at, Record: at.Record, Lane: lost.lane,
		Trigger: serverGone, Flags: capture.LikelyTrigger,
	})
}

func (c *Conn) noteLostLeg(lost lostLeg) {
	if c.Capture.lostLegs == nil {
		c.Capture.lostLegs = lostLegs{}
	}
	c.Capture.lostLegs[c.Address(c.Server())] = lost
}

func (c *Conn) noteServerAlive() { delete(c.Capture.lostLegs, c.Address(c.Server())) }

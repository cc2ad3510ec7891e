package tls

import (
	"crypto/sha256"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/crypto/cryptobyte"

	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/tcp"
)

// helloPatience is just under the shortest usual limit for a connection, httpx's 5 s.
const helloPatience = 4 * time.Second

// maxCertificates bounds those that are remembered of one server.
const maxCertificates = 16

// certificate is the hash of a server's own certificate. It is zero for a resumed session, which has none.
type certificate [sha256.Size]byte

// site is a server as a client asks for it. Without a name it may get another certificate.
type site struct {
	address netip.AddrPort
	name    string
}

func (c *Conn) site() site {
	return site{c.conn.Address(c.conn.Server()), c.handshake.client.serverName}
}

// takeCertificate takes the body of the server's Certificate message (RFC 8446, section 4.4.2).
func (h *handshake) takeCertificate(body cryptobyte.String) {
	var context, chain, own cryptobyte.String
	if h.isTLS13() {
		body.ReadUint8LengthPrefixed(&context)
	}
	if body.ReadUint24LengthPrefixed(&chain) && chain.ReadUint24LengthPrefixed(&own) {
		h.certificate = sha256.Sum256(own)
	}
}

// noteAccepted remembers the certificate of a connection that has begun to carry data.
func (c *Conn) noteAccepted() {
	shown := c.handshake.certificate
	known := c.keyring.accepted[c.site()]
	if shown == (certificate{}) || slices.Contains(known, shown) {
		return
	}
	if c.keyring.accepted == nil {
		c.keyring.accepted = map[site][]certificate{}
	}
	c.keyring.accepted[c.site()] = append(known[max(0, len(known)-maxCertificates):], shown)
}

// hasNewCertificate reports whether the server has shown another certificate than those that clients took.
func (c *Conn) hasNewCertificate() bool {
	shown := c.handshake.certificate
	known := c.keyring.accepted[c.site()]
	return shown != (certificate{}) && len(known) > 0 && !slices.Contains(known, shown)
}

// isUnused reports whether the connection is seen whole from its ClientHello on, and has carried no data.
func (c *Conn) isUnused() bool {
	return c.handshake.client != nil && !c.sawData && !c.sawGap && !c.reported
}

// helloIsOverdue reports whether the ClientHello has waited too long for a reply.
func (c *Conn) helloIsOverdue(now wire.Stamp) bool {
	return c.handshake.server == nil && time.Duration(now.Time.Nano-c.handshake.began.Time.Nano) >= helloPatience
}

// closesInFailure reports whether an unused connection that a side closes has failed, and was no spare one.
func (c *Conn) closesInFailure(by tcp.Side, at wire.Stamp) bool {
	if !c.conn.IsClient(by) {
		return c.handshake.server == nil
	}
	// Node checks a certificate after the handshake, and then closes without an alert.
	return c.helloIsOverdue(at) || c.hasNewCertificate()
}

// fail reports the handshake as failed, once.
func (c *Conn) fail(at wire.Stamp) {
	if c.failed {
		return
	}
	c.failed = true
	if c.handshake.client != nil {
		at = c.handshake.began
	}
	c.conn.HandshakeFailed(at)
}

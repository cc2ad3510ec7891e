package tls

import (
	"crypto/tls"
	"encoding/binary"

	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/blind"
	"mcpaudit/pcap/internal/framing"
	"mcpaudit/pcap/internal/tcp"
)

// maxMessage bounds a handshake message. The largest are chains of certificates, of some tens of KiB.
const maxMessage = 256 << 10

var messageFormat = framing.Format{
	HeaderSize: messageHeaderSize,
	BodySize: func(header []byte) (int, bool) {
		size := int(binary.BigEndian.Uint32(header) & 0xffffff)
		return size, size <= maxMessage
	},
}

// handshake is what the two sides agreed on.
type handshake struct {
	// began is the packet of the first ClientHello.
	began       wire.Stamp
	certificate certificate
	client      *clientHello
	server      *serverHello
	suite       *suite
	// full says that TLS 1.2 made a new master secret, and did not resume one.
	full bool
	// ticket is the one that a TLS 1.2 server issued, and master the secret that it resumes.
	ticket, master []byte
}

func (h *handshake) isTLS13() bool { return h.server != nil && h.server.version == tls.VersionTLS13 }

// takeMessage takes a handshake message, and reports whether it could be read.
func (c *Conn) takeMessage(from tcp.Side, at wire.Stamp, message []byte) bool {
	h := &c.handshake
	body := message[messageHeaderSize:]
	switch message[0] {
	case messageClientHello:
		hello, ok := parseClientHello(body)
		if !ok {
			return false
		}
		c.conn.Orient(from)
		// The second hello, after a HelloRetryRequest, has the random of the first.
		if h.client == nil {
			h.client = hello
			h.began = at
			c.conn.ServerName = hello.serverName
		}
	case messageServerHello:
		hello, ok := parseServerHello(body)
		if !ok {
			return false
		}
		c.conn.Orient(from.Other())
		if hello.random != retryRandom && h.server == nil {
			h.server = hello
			h.suite = suites[hello.suite]
		}
	case messageCertificate:
		if !c.conn.IsClient(from) {
			h.takeCertificate(body)
		}
	case messageServerHelloDone:
		h.full = true
	case messageNewSessionTicket:
		h.ticket = parseTicket(body)
		c.rememberSession()
	}
	return true
}

// rememberSession lets later connections find the master secret, once it is known to be right.
func (c *Conn) rememberSession() {
	h := &c.handshake
	if h.master != nil {
		c.keyring.remember(h.ticket, h.master)
		c.keyring.remember(h.server.sessionID, h.master)
	}
}

// firstKeys returns the keys that a side may use, in the order in which it would.
func (c *Conn) firstKeys(from tcp.Side) (keys []*key) {
	h := &c.handshake
	if h.client == nil || h.suite == nil {
		return nil
	}
	add := func(k *key) {
		if k != nil {
			keys = append(keys, k)
		}
	}
	if !h.isTLS13() {
		masters := c.keyring.find(masterSecret, h.client.random)
		if h.master != nil {
			masters = [][]byte{h.master}
		} else if len(masters) == 0 && !h.full {
			masters = c.keyring.resumable(h.client)
		}
		for _, master := range masters {
			add(newKey12(h.suite, master, h.client.random, h.server.random, c.conn.IsClient(from)))
		}
		return keys
	}
	kinds := []label{serverHandshakeSecret, serverTrafficSecret}
	if c.conn.IsClient(from) {
		kinds = []label{clientEarlySecret, clientHandshakeSecret, clientTrafficSecret}
	}
	for _, kind := range kinds {
		for _, secret := range c.keyring.find(kind, h.client.random) {
			add(newKey13(h.suite, kind, secret))
		}
	}
	return keys
}

// whyUnread says why a record of one side cannot be opened.
func (c *Conn) whyUnread(from tcp.Side) blind.Reason {
	h := &c.handshake
	d := &c.directions[from]
	switch {
	case (h.client == nil || h.server == nil) && c.sawGap:
		return blind.Reason{Why: "a part of its TLS handshake is missing: capture whole packets, in both directions"}
	case h.client == nil || h.server == nil:
		return blind.Reason{
			Why:       "its TLS handshake is not in the capture: start the capture before the client connects",
			NeedsKeys: true,
		}
	case h.suite == nil:
		return blind.Reason{Why: "it uses " + tls.CipherSuiteName(h.server.suite) +
			", and only AES-GCM and ChaCha20-Poly1305 are decrypted: allow TLS 1.3, or one of those, on both sides"}
	case !c.hasSecret(from) && d.current == nil:
		return c.keyring.missingKey()
	case c.sawGap:
		return blind.Reason{Why: "its TLS records could not be found again after a gap in the capture"}
	case d.current == nil:
		return blind.Reason{Why: "the key log's secret for it is wrong", NeedsKeys: true}
	}
	return blind.Reason{Why: "its later TLS records do not decrypt: one is damaged, or TLS 1.2 was renegotiated"}
}

// hasSecret reports whether a key log names the secret for a side's application data.
func (c *Conn) hasSecret(from tcp.Side) bool {
	if c.handshake.client == nil {
		return false
	}
	kind := masterSecret
	if c.handshake.isTLS13() {
		kind = serverTrafficSecret
		if c.conn.IsClient(from) {
			kind = clientTrafficSecret
		}
	}
	return len(c.keyring.find(kind, c.handshake.client.random)) > 0
}

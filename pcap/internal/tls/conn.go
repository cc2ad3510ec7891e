// Package tls decrypts the records of TLS 1.2 and 1.3 with the secrets of a key
// log, and passes their content on. It checks no certificate and no signature.
package tls

import (
	"encoding/binary"
	"sync"

	"mcpaudit/internal/wire"
	"mcpaudit/pcap/internal/exchange"
	"mcpaudit/pcap/internal/framing"
	"mcpaudit/pcap/internal/tcp"
)

// The types of record.
const (
	recordChangeCipherSpec = 20
	recordAlert            = 21
	recordHandshake        = 22
	recordApplicationData  = 23
)

const (
	recordHeaderSize = 5
	// maxRecordBody is the most that TLS allows (RFC 5246, section 6.2.3).
	maxRecordBody = 16<<10 + 2048
)

var recordFormat = framing.Format{
	HeaderSize: recordHeaderSize,
	BodySize: func(header []byte) (int, bool) {
		return int(binary.BigEndian.Uint16(header[3:])), StartsRecord(header)
	},
}

// StartsRecord reports whether data starts with the header of a record, such as 17 03 03 00 1a.
func StartsRecord(data []byte) bool {
	if len(data) < recordHeaderSize {
		return false
	}
	knownType := data[0] >= recordChangeCipherSpec && data[0] <= recordApplicationData
	knownVersion := data[1] == 3 && data[2] <= 3
	return knownType && knownVersion && binary.BigEndian.Uint16(data[3:]) <= maxRecordBody
}

var plainBuffers = sync.Pool{New: func() any { return new([maxRecordBody]byte) }}

// Conn is the TLS of one connection.
type Conn struct {
	conn       *exchange.Conn
	keyring    *Keyring
	out        tcp.Stream
	handshake  handshake
	directions [2]direction
	early      earlyData

	sawGap bool
	// sawData says that application data was passed on, and reported that the connection counts as unread.
	sawData, reported bool
	// failed says that its handshake was reported as failed.
	failed bool
}

// New returns a stream that passes a connection's plaintext on to out.
func New(conn *exchange.Conn, keyring *Keyring, out tcp.Stream) *Conn {
	c := &Conn{conn: conn, keyring: keyring, out: out}
	c.directions[0].searched = &keyring.searched
	c.directions[1].searched = &keyring.searched
	return c
}

// Data implements [tcp.Stream].
func (c *Conn) Data(from tcp.Side, at wire.Stamp, data []byte) {
	d := &c.directions[from]
	if d.closed {
		return
	}
	// After a gap, a packet that starts with a header most likely starts a record.
	if d.outOfStep && StartsRecord(data) {
		d.outOfStep = false
	}
	if d.outOfStep || d.givenUp() {
		d.miss(int64(len(data)))
		c.passOver(from, at)
		return
	}
	ok := d.records.Split(recordFormat, data, func(record []byte) bool {
		c.takeRecord(from, at, record)
		return true
	})
	if !ok {
		d.outOfStep = true
		d.miss(int64(len(data)) + maxRecordBody)
		c.passOver(from, at)
	}
}

func (c *Conn) takeRecord(from tcp.Side, at wire.Stamp, record []byte) {
	d := &c.directions[from]
	kind, body := record[0], record[recordHeaderSize:]
	// TLS 1.3 sends a ChangeCipherSpec that means nothing, even before a second ClientHello.
	isTLS12 := c.handshake.server != nil && !c.handshake.isTLS13()
	switch {
	case kind == recordChangeCipherSpec:
		d.encrypted = isTLS12
	case kind == recordApplicationData && c.early.isAwaited(&c.handshake) && c.conn.IsClient(from):
		c.early.hold(at, record)
	case kind == recordApplicationData || d.encrypted:
		c.takeEncrypted(from, at, record)
	case kind == recordAlert:
		c.takeAlert(from, at, body)
	default:
		// What cannot be read here shows later, as a handshake that is missing.
		d.messages.Split(messageFormat, body, func(message []byte) bool { return c.takeMessage(from, at, message) })
	}
}

func (c *Conn) takeEncrypted(from tcp.Side, at wire.Stamp, record []byte) {
	d := &c.directions[from]
	if d.givenUp() {
		c.passOver(from, at)
		return
	}
	if !d.keyed {
		d.first = c.firstKeys(from)
		d.keyed = true
	}
	buffer := plainBuffers.Get().(*[maxRecordBody]byte)
	defer plainBuffers.Put(buffer)
	opened, k := d.open(buffer[:], record)
	if k == nil {
		c.takeUnopened(from, at, record[0])
		return
	}
	if k.label == masterSecret && c.handshake.master == nil {
		c.handshake.master = k.secret
		c.rememberSession()
	}
	if !c.conn.IsClient(from) {
		c.settleEarlyData(k, opened)
	}
	switch opened.kind {
	case recordHandshake:
		if k.label == serverHandshakeSecret {
			d.messages.Split(messageFormat, opened.data, func(message []byte) bool { return c.takeMessage(from, at, message) })
		}
	case recordAlert:
		c.takeAlert(from, at, opened.data)
	case recordApplicationData:
		refused := k.label == clientEarlySecret && !c.early.accepted
		if !refused && len(opened.data) > 0 {
			c.passOn(from, at, opened.data)
		}
	}
}

// passOn gives application data to the next protocol.
func (c *Conn) passOn(from tcp.Side, at wire.Stamp, data []byte) {
	if !c.sawData {
		c.sawData = true
		c.noteAccepted()
	}
	c.out.Data(from, at, data)
}

// takeUnopened takes a record that no key opens.
func (c *Conn) takeUnopened(from tcp.Side, at wire.Stamp, kind byte) {
	d := &c.directions[from]
	if c.handshake.isTLS13() && d.current == nil && c.hasSecret(from) && !d.givenUp() {
		// It may be of the handshake, whose secrets some programs do not log. Then the first
		// record of data has the number 0, and otherwise Finish reports the connection.
		if !c.sawGap {
			d.missing = 0
		}
		return
	}
	if kind == recordApplicationData || d.current != nil {
		c.passOver(from, at)
	}
}

// passOver tells the next protocol that something was sent that it will not get.
func (c *Conn) passOver(from tcp.Side, at wire.Stamp) {
	d := &c.directions[from]
	// What lies between a gap and the next record is part of that gap.
	if !d.outOfStep || !c.sawGap || d.current == nil {
		c.reportUnread(from)
	}
	c.out.Gap(from, at, tcp.Gap{Size: tcp.UnknownSize, Cause: tcp.Encrypted})
	if c.directions[0].givenUp() && c.directions[1].givenUp() && !c.sawData {
		c.conn.Ignore()
	}
}

func (c *Conn) reportUnread(from tcp.Side) {
	if c.reported {
		return
	}
	c.reported = true
	c.conn.NoteUnread(c.whyUnread(from))
}

// takeAlert closes a side as TCP would (RFC 8446, section 6).
func (c *Conn) takeAlert(from tcp.Side, at wire.Stamp, alert []byte) {
	const levelFatal, closeNotify = 2, 0
	if len(alert) != 2 {
		return
	}
	level, description := alert[0], alert[1]
	switch {
	case description == closeNotify:
		c.Closed(from, at, false)
	case level == levelFatal:
		if !c.sawData {
			c.fail(at)
		}
		c.Closed(from, at, true)
	}
}

// Gap implements [tcp.Stream].
func (c *Conn) Gap(from tcp.Side, at wire.Stamp, gap tcp.Gap) {
	d := &c.directions[from]
	if d.closed {
		return
	}
	c.sawGap = true
	d.outOfStep = true
	d.miss(gap.Size)
	if gap.Size == tcp.UnknownSize {
		d.missing = maxSkipped
	}
	if d.records.Holds() {
		d.missing++
	}
	if c.reported && !c.sawData {
		// The capture lacks nothing that could have been read.
		gap.Cause = tcp.Encrypted
	}
	if !gap.MayBeFIN() || d.records.Holds() {
		gap.Size = tcp.UnknownSize
	}
	d.records.Reset()
	d.messages.Reset()
	c.out.Gap(from, at, gap)
}

// Closed implements [tcp.Stream].
func (c *Conn) Closed(by tcp.Side, at wire.Stamp, reset bool) {
	d := &c.directions[by]
	if d.closed {
		return
	}
	c.giveUpWaiting(at)
	isFirst := !c.directions[by.Other()].closed
	if isFirst && c.isUnused() && c.closesInFailure(by, at) {
		c.fail(at)
	}
	d.closed = true
	d.records.Reset()
	d.messages.Reset()
	c.out.Closed(by, at, reset)
}

// Finish implements [tcp.Stream].
func (c *Conn) Finish(at wire.Stamp, over bool) {
	c.giveUpWaiting(at)
	isOpen := !c.directions[0].closed && !c.directions[1].closed
	if isOpen && c.isUnused() && c.helloIsOverdue(at) {
		c.fail(at)
	}
	c.out.Finish(at, over)
}

// giveUpWaiting reports the records that were passed over in the hope of a key that opens later ones.
func (c *Conn) giveUpWaiting(at wire.Stamp) {
	for side := range tcp.Side(2) {
		if d := &c.directions[side]; c.handshake.isTLS13() && d.current == nil && d.failures > 0 {
			c.passOver(side, at)
		}
	}
	if len(c.early.held) > 0 {
		c.passOver(c.conn.Client(), at)
	}
}

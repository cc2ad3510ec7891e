package pcap

import (
	"encoding/binary"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"mcpaudit/internal/wire"
)

// segment is the TCP part of a packet.
type segment struct {
	at       wire.Stamp
	from, to netip.AddrPort
	seq, ack uint32
	flags    tcpFlags
	data     []byte
	// snapped is the number of bytes after data that were sent, and not kept.
	snapped int
}

type tcpFlags uint8

const (
	flagFIN tcpFlags = 0x01
	flagSYN tcpFlags = 0x02
	flagRST tcpFlags = 0x04
	flagACK tcpFlags = 0x10
)

func (s *segment) has(flag tcpFlags) bool { return s.flags&flag != 0 }

// size returns the number of bytes that the segment carried on the wire.
func (s *segment) size() int { return len(s.data) + s.snapped }

// firstLayers has each supported link type. Raw IP has no layer of its own.
var firstLayers = map[layers.LinkType]gopacket.LayerType{
	layers.LinkTypeEthernet:  layers.LayerTypeEthernet,
	layers.LinkTypeLinuxSLL:  layers.LayerTypeLinuxSLL,
	layers.LinkTypeLinuxSLL2: layers.LayerTypeLinuxSLL2,
	layers.LinkTypeNull:      layers.LayerTypeLoopback,
	layers.LinkTypeLoop:      layers.LayerTypeLoopback,
	layers.LinkTypeIPv4:      layers.LayerTypeIPv4,
	layers.LinkTypeIPv6:      layers.LayerTypeIPv6,
	layers.LinkTypeRaw:       gopacket.LayerTypeZero,
}

func knownLink(link layers.LinkType) bool {
	_, ok := firstLayers[link]
	return ok
}

// frameDecoder peels the layers below TCP off a frame.
type frameDecoder struct {
	layers gopacket.DecodingLayerContainer
}

func newFrameDecoder() frameDecoder {
	var all gopacket.DecodingLayerContainer = gopacket.DecodingLayerSparse(nil)
	for _, layer := range []gopacket.DecodingLayer{
		new(layers.Ethernet), new(layers.LinuxSLL), new(layers.LinuxSLL2), new(layers.Loopback), new(layers.Dot1Q),
		new(layers.IPv4), new(layers.IPv6), new(layers.IPv6ExtensionSkipper),
	} {
		all = all.Put(layer)
	}
	return frameDecoder{all}
}

// decode returns a packet's TCP segment, if it has one. An IP fragment has
// none, and shows as a gap in its connection. Checksums are not verified: with
// offloading, those of outgoing packets are not yet filled in.
func (d frameDecoder) decode(p packet) (segment, bool) {
	var from, to netip.Addr
	data, snapped := p.frame, 0
	for next := firstLayer(p); next != layers.LayerTypeTCP; {
		layer, ok := d.layers.Decoder(next)
		if !ok || next == layers.LayerTypeIPv6Fragment || layer.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
			return segment{}, false
		}
		switch ip := layer.(type) {
		case *layers.IPv4:
			from, to = netip.AddrFrom4([4]byte(ip.SrcIP)), netip.AddrFrom4([4]byte(ip.DstIP))
			if snapped = int(ip.Length) - len(data); binary.BigEndian.Uint16(data[2:]) == 0 {
				// Segmentation offload leaves the length to the network card.
				snapped = min(p.snapped, maxPacket)
			}
		case *layers.IPv6:
			from, to = netip.AddrFrom16([16]byte(ip.SrcIP)), netip.AddrFrom16([16]byte(ip.DstIP))
			snapped = len(ip.Contents) + int(ip.Length) - len(data)
		}
		data, next = layer.LayerPayload(), layer.NextLayerType()
	}
	return decodeTCP(from, to, data, max(snapped, 0))
}

func firstLayer(p packet) gopacket.LayerType {
	switch {
	case p.link != layers.LinkTypeRaw:
		return firstLayers[p.link]
	case len(p.frame) > 0 && p.frame[0]>>4 == 6:
		return layers.LayerTypeIPv6
	}
	return layers.LayerTypeIPv4
}

// decodeTCP reads the header up to its flags (RFC 9293, section 3.1). Unlike
// [layers.TCP], it accepts one that the snap length cut after them.
func decodeTCP(from, to netip.Addr, data []byte, snapped int) (segment, bool) {
	if len(data) < 14 {
		return segment{}, false
	}
	header, sent := int(data[12]>>4)*4, len(data)+snapped
	if header < 20 || header > sent {
		return segment{}, false
	}
	s := segment{
		from:  netip.AddrPortFrom(from, binary.BigEndian.Uint16(data)),
		to:    netip.AddrPortFrom(to, binary.BigEndian.Uint16(data[2:])),
		seq:   binary.BigEndian.Uint32(data[4:]),
		ack:   binary.BigEndian.Uint32(data[8:]),
		flags: tcpFlags(data[13]),
	}
	// What a reset carries is a diagnostic, and no part of the stream.
	if !s.has(flagRST) {
		s.data = data[min(header, len(data)):]
		s.snapped = sent - header - len(s.data)
	}
	return s, true
}

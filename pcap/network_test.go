package pcap

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"mcpaudit/capture"
	"mcpaudit/pcap/internal/tcp"
)

// This file makes captures for the tests, from a script or from a real one.

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// sent is a TCP segment on a test's network.
type sent struct {
	time     time.Time
	from, to netip.AddrPort
	seq, ack uint32
	flags    tcp.Flags
	data     string
	// keep is the most bytes of data that the capture keeps, if not 0.
	keep int
}

// network records what its connections send, a millisecond apart.
type network struct {
	packets []sent
	elapsed time.Duration
	dials   uint32
	// deaf makes the capture miss packets.
	deaf bool
}

// peer is one end of a connection.
type peer struct {
	net     *network
	address netip.AddrPort
	seq     uint32
	other   *peer
}

var (
	serverAddress = netip.MustParseAddrPort("10.0.0.2:8080")
	otherServer   = netip.MustParseAddrPort("10.0.0.3:8080")
)

// syn starts a connection from a port, and sends only its first packet.
func (n *network) syn(port uint16) (client, server *peer) {
	n.dials++
	client = &peer{net: n, address: netip.AddrPortFrom(netip.MustParseAddr("10.0.0.1"), port), seq: n.dials * 0x9e3779b1}
	// The server's sequence numbers wrap within its first response.
	server = &peer{net: n, address: serverAddress, seq: -n.dials - 60, other: client}
	client.other = server
	client.emit(tcp.SYN, "")
	return client, server
}

func (n *network) dialFrom(port uint16) (client, server *peer) {
	client, server = n.syn(port)
	server.emit(tcp.SYN|tcp.ACK, "")
	client.ack()
	return client, server
}

func (n *network) dial() (client, server *peer) { return n.dialFrom(uint16(20000 + n.dials%40000)) }

// missing runs a part of a script that the capture misses.
func (n *network) missing(script func()) {
	n.deaf = true
	script()
	n.deaf = false
}

func (p *peer) emit(flags tcp.Flags, data string) {
	n := p.net
	n.elapsed += time.Millisecond
	if !n.deaf {
		n.packets = append(n.packets, sent{
			time: epoch.Add(n.elapsed), from: p.address, to: p.other.address, seq: p.seq, ack: p.other.seq, flags: flags, data: data,
		})
	}
	if p.seq += uint32(len(data)); flags&(tcp.SYN|tcp.FIN) != 0 {
		p.seq++
	}
}

// send sends each part in a packet of its own, or in several if it is too large.
func (p *peer) send(parts ...string) {
	for _, part := range parts {
		for ; part != ""; part = part[min(len(part), 60000):] {
			p.emit(tcp.ACK, part[:min(len(part), 60000)])
		}
	}
}

// snap sends one packet, of which the capture keeps only the first bytes.
func (p *peer) snap(data string, keep int) {
	p.send(data)
	p.net.packets[len(p.net.packets)-1].keep = keep
}

func (p *peer) lose(parts ...string) { p.net.missing(func() { p.send(parts...) }) }
func (p *peer) ack()                 { p.emit(tcp.ACK, "") }
func (p *peer) fin()                 { p.emit(tcp.FIN|tcp.ACK, "") }
func (p *peer) reset()               { p.emit(tcp.RST, "") }

// format is a way to save packets. The zero value is pcap, Ethernet and IPv4.
type format struct {
	ng, ipv6 bool
	link     layers.LinkType
	// header returns the link's header, given the EtherType of what follows.
	header  func(etherType uint16) []byte
	snaplen int
	// edit changes an IP packet.
	edit func(ip []byte) []byte
}

func ethernet(etherType uint16) []byte {
	return binary.BigEndian.AppendUint16(make([]byte, 12), etherType)
}

func (f format) frame(tb testing.TB, p sent) []byte {
	tb.Helper()
	var ip gopacket.SerializableLayer
	from, to, etherType := net.IP(p.from.Addr().AsSlice()), net.IP(p.to.Addr().AsSlice()), layers.EthernetTypeIPv4
	if f.ipv6 {
		prefix := net.ParseIP("fd00::")[:12]
		etherType = layers.EthernetTypeIPv6
		ip = &layers.IPv6{Version: 6, NextHeader: layers.IPProtocolTCP, SrcIP: slices.Concat(prefix, from), DstIP: slices.Concat(prefix, to)}
	} else {
		ip = &layers.IPv4{Version: 4, Protocol: layers.IPProtocolTCP, SrcIP: from, DstIP: to}
	}
	header := &layers.TCP{
		SrcPort: layers.TCPPort(p.from.Port()), DstPort: layers.TCPPort(p.to.Port()), Seq: p.seq, Ack: p.ack,
		SYN: p.flags&tcp.SYN != 0, ACK: p.flags&tcp.ACK != 0, FIN: p.flags&tcp.FIN != 0, RST: p.flags&tcp.RST != 0,
		Options: []layers.TCPOption{{OptionType: layers.TCPOptionKindTimestamps, OptionData: make([]byte, 8)}},
	}
	buffer := gopacket.NewSerializeBuffer()
	must(tb, gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true}, ip, header, gopacket.Payload(p.data)))
	if f.edit == nil {
		return append(f.header(uint16(etherType)), buffer.Bytes()...)
	}
	return append(f.header(uint16(etherType)), f.edit(buffer.Bytes())...)
}

func (f format) save(tb testing.TB, packets []sent) []byte {
	tb.Helper()
	if f.header == nil {
		f.link, f.header = layers.LinkTypeEthernet, ethernet
	}
	var file bytes.Buffer
	classic := pcapgo.NewWriter(&file)
	write, flush := classic.WritePacket, func() error { return nil }
	if f.ng {
		ng, err := pcapgo.NewNgWriter(&file, f.link)
		must(tb, err)
		write, flush = ng.WritePacket, ng.Flush
	} else {
		must(tb, classic.WriteFileHeader(262144, f.link))
	}
	for _, p := range packets {
		frame := f.frame(tb, p)
		kept := len(frame)
		if f.snaplen > 0 {
			kept = min(kept, f.snaplen)
		} else if p.keep > 0 {
			kept -= len(p.data) - p.keep
		}
		must(tb, write(gopacket.CaptureInfo{Timestamp: p.time, CaptureLength: kept, Length: len(frame)}, frame[:kept]))
	}
	must(tb, flush())
	return file.Bytes()
}

// load returns the packets of a real capture, as gopacket decodes them.
func load(tb testing.TB, path string) (packets []sent) {
	tb.Helper()
	file, err := os.ReadFile(path)
	must(tb, err)
	r, err := pcapgo.NewReader(bytes.NewReader(file))
	must(tb, err)
	for p := range gopacket.NewPacketSource(r, r.LinkType()).Packets() {
		header, ip := p.TransportLayer().(*layers.TCP), p.NetworkLayer().(*layers.IPv4)
		packets = append(packets, sent{
			time: p.Metadata().Timestamp, seq: header.Seq, ack: header.Ack, flags: tcp.Flags(header.Contents[13]), data: string(header.Payload),
			from: netip.AddrPortFrom(netip.AddrFrom4([4]byte(ip.SrcIP)), uint16(header.SrcPort)),
			to:   netip.AddrPortFrom(netip.AddrFrom4([4]byte(ip.DstIP)), uint16(header.DstPort)),
		})
	}
	return packets
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// result is what Read made of a file.
type result struct {
	capture.Source
	events []capture.Event
}

func readFile(tb testing.TB, file []byte, opts Options) result {
	tb.Helper()
	return readFrom(tb, bytes.NewReader(file), opts)
}

func readFrom(tb testing.TB, input io.Reader, opts Options) (r result) {
	tb.Helper()
	var err error
	r.Source, err = Read(input, opts, func(e capture.Event) { r.events = append(r.events, e) })
	must(tb, err)
	return r
}

func readPackets(tb testing.TB, packets []sent) result {
	tb.Helper()
	return readFile(tb, format{}.save(tb, packets), Options{})
}

// legs returns one line per leg, such as "POST request=3 200 result=3 eof".
func (r result) legs() []string {
	var legs [][]string
	for _, e := range r.events {
		if e.Leg == 0 {
			continue
		}
		legs = append(legs, make([][]string, max(e.Leg-len(legs), 0))...)
		legs[e.Leg-1] = append(legs[e.Leg-1], word(e))
	}
	lines := make([]string, len(legs))
	for i, words := range legs {
		lines[i] = strings.Join(words, " ")
	}
	return lines
}

func word(e capture.Event) string {
	switch {
	case e.Kind == capture.KindOpen:
		return e.Verb
	case e.Kind == capture.KindHeaders:
		return fmt.Sprint(e.Status)
	case e.Kind == capture.KindEnd && e.Body != capture.BodyComplete:
		return fmt.Sprintf("%v(%v)", e.End, e.Body)
	case e.Kind == capture.KindEnd:
		return e.End.String()
	case e.Flags != 0:
		return fmt.Sprintf("%v=%s(%v)", e.Kind, e.ID, e.Flags)
	case e.ID != "":
		return fmt.Sprintf("%v=%s", e.Kind, e.ID)
	}
	return e.Kind.String()
}

func (r result) hides() (all capture.Hidden) {
	for _, lane := range r.Lanes {
		all |= lane.Hides
	}
	return all
}

// The pieces of a script.
const (
	mcpHeaders = " /mcp HTTP/1.1\r\nHost: tools.example.com\r\nMcp-Session-Id: s1\r\nAccept: application/json, text/event-stream\r\n"
	sseHead    = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
	http10Head = "HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
	accepted   = "HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n"
	lastChunk  = "0\r\n\r\n"
	teardown   = "DELETE" + mcpHeaders + "\r\n"
	progress   = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1}}`
)

func callBody(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"lookup"}}`, id)
}

func post(headers, body string) string {
	return fmt.Sprintf("POST%s%sContent-Length: %d\r\n\r\n%s", mcpHeaders, headers, len(body), body)
}

func call(id int) string { return post("", callBody(id)) }

func answer(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{"content":[]}}`, id)
}

func jsonReply(body string) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

func event(data string) string { return "event: message\ndata: " + data + "\n\n" }
func chunk(data string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(data), data) }
func push(data string) string  { return chunk(event(data)) }

func withHeader(message, header string) string {
	return strings.Replace(message, "\r\n", "\r\n"+header+"\r\n", 1)
}

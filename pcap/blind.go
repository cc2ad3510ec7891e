package pcap

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"mcpaudit/capture"
)

const (
	// hiddenWithRequest is what a lost request may have been.
	hiddenWithRequest = capture.HidesDeletes | capture.HidesCancels | capture.HidesResumption | capture.HidesServerRequests
	// hiddenWithStream is what a stream may have carried whose request is not in the capture.
	hiddenWithStream = capture.HidesServerRequests
	// hiddenWithLegacyStream is the same for the HTTP+SSE transport, where that stream carries everything.
	hiddenWithLegacyStream = capture.HidesAnswers | capture.HidesProgress | capture.HidesStrays | capture.HidesInvalid |
		capture.HidesCleanEnds | capture.HidesBreaks

	recordAdvice = "put `mcpaudit record --upstream URL -o FILE.har` between the client and the server"
)

// laneOf names the lane of a request. A capture on a proxy's host has each
// request twice, and the two hops must not be taken for one id used twice. The
// server's address is no part of it, since one session may reach several.
func laneOf(port uint16, forwarded bool) string {
	if forwarded {
		return fmt.Sprintf("port %d, forwarded", port)
	}
	return fmt.Sprintf("port %d", port)
}

// tally counts one kind of trouble, and keeps its first packet.
type tally struct{ count, first int }

func (t *tally) add(packet int) { t.merge(tally{1, packet}) }

func (t *tally) merge(other tally) {
	if t.count == 0 || other.count > 0 && other.first < t.first {
		t.first = other.first
	}
	t.count += other.count
}

// of returns the tally in words, given what it counts.
func (t tally) of(noun string) string {
	if t.count == 1 {
		return fmt.Sprintf("1 %s (packet %d)", noun, t.first)
	}
	return fmt.Sprintf("%d %ss (from packet %d on)", t.count, noun, t.first)
}

// trouble is a reason why traffic to a port could not be read.
type trouble uint8

const (
	packetsLost trouble = iota
	packetsSnapped
	notHTTP
	notDecodable
	pastLimit
	startedEarlier
	connectionRefused
	answerUndelivered
	troubles
)

// troubleTexts has each trouble's message. One that is damage makes a warning, and the others a note.
var troubleTexts = [troubles]struct {
	damage     bool
	noun, text string
}{
	packetsLost: {true, "gap", "the capture has %s where packets are missing, so requests, cancellations or answers may be: " +
		"capture both directions, with a narrower filter or a larger buffer (tcpdump -B)"},
	packetsSnapped: {true, "packet", "the snap length cut %s short: capture whole packets (tcpdump -s 0)"},
	notHTTP:        {true, "message", "%s could not be read as HTTP/1, or had more than 1 MiB of headers"},
	notDecodable:   {true, "response", "%s could not be decompressed, or expanded more than 2000 times"},
	pastLimit:      {true, "message", "%s passed the size limit for one body or event"},
	startedEarlier: {false, "packet", "JSON-RPC messages in %s belong to a stream whose request is not in the capture, " +
		"and are left out: start the capture before the client connects"},
	connectionRefused: {false, "connection", "the server refused %s; a request that was never sent is not in a packet capture: " +
		"to list it, " + recordAdvice},
	answerUndelivered: {false, "answer", "the client never acknowledged %s: look for a NAT, firewall or load balancer " +
		"that drops idle connections, or capture on the client's machine"},
}

// port is what is known of the traffic to one server port.
type port struct {
	// lanes says whether MCP came directly, and whether through a proxy.
	lanes [2]bool
	// legacy says that HTTP+SSE was used, and announced that the start of such a stream was seen.
	legacy, announced bool
	// resumable says that events had ids.
	resumable bool
	hides     capture.Hidden
	troubles  [troubles]tally
}

func (p *port) isMCP() bool { return p.lanes != [2]bool{} }

// blindSpots collects what a capture does not show. It is kept by port, because
// only the end of the capture tells which ports matter.
type blindSpots struct {
	ports      map[uint16]*port
	tls, http2 tally
	sawHTTP    bool
}

func (b *blindSpots) port(number uint16) *port {
	if b.ports == nil {
		b.ports = map[uint16]*port{}
	}
	if b.ports[number] == nil {
		b.ports[number] = new(port)
	}
	return b.ports[number]
}

// note counts a trouble, and what it may hide.
func (b *blindSpots) note(number uint16, t trouble, packet int, hides capture.Hidden) {
	p := b.port(number)
	p.troubles[t].add(packet)
	p.hides |= hides
}

// sniff reports whether data starts a TLS record or an HTTP/2 connection.
func (b *blindSpots) sniff(packet int, data []byte) bool {
	const handshake, applicationData = 22, 23
	switch {
	case len(data) >= 5 && (data[0] == handshake || data[0] == applicationData) && data[1] == 3 && data[2] <= 3:
		b.tls.add(packet)
	case bytes.HasPrefix(data, []byte("PRI * HTTP/2.0\r\n")):
		b.http2.add(packet)
	default:
		return false
	}
	return true
}

// report describes the blind spots in source.
func (b *blindSpots) report(source *capture.Source, dropped bool) {
	var mcp, all [troubles]tally
	for number, p := range b.ports {
		for t, seen := range p.troubles {
			if all[t].merge(seen); p.isMCP() {
				mcp[t].merge(seen)
			}
		}
		if dropped {
			p.hides |= hiddenWithRequest
		}
		p.describe(source, number)
	}
	found := slices.ContainsFunc(slices.Collect(maps.Values(b.ports)), (*port).isMCP)
	if !found {
		// Any of the trouble may be the reason.
		mcp = all
	}
	for t, seen := range mcp {
		switch message := troubleTexts[t]; {
		case seen.count == 0:
		case message.damage:
			source.Skip(message.text, seen.of(message.noun))
		default:
			source.Notes = append(source.Notes, fmt.Sprintf(message.text, seen.of(message.noun)))
		}
	}
	if dropped {
		source.Skip("the recorder's own statistics say that it dropped packets")
	}
	source.Notes = append(source.Notes, b.protocolNotes(source.Records)...)
}

func (p *port) describe(source *capture.Source, number uint16) {
	lane := capture.Lane{Hides: p.hides}
	if p.legacy && (!p.announced || p.hides.Any(hiddenWithStream) || p.troubles[startedEarlier].count > 0) {
		lane.Hides |= hiddenWithLegacyStream
	}
	if p.resumable && p.hides.Any(capture.HidesResumption) {
		lane.Hides |= capture.HidesAnswers
	}
	if lane.Hides == 0 {
		return
	}
	lane.Advice = "Start the capture before the client connects, and keep every packet whole."
	for i, used := range p.lanes {
		if !used {
			continue
		}
		if source.Lanes == nil {
			source.Lanes = map[string]capture.Lane{}
		}
		source.Lanes[laneOf(number, i == 1)] = lane
	}
}

func (b *blindSpots) protocolNotes(packets int) (notes []string) {
	if b.tls.count > 0 {
		notes = append(notes, fmt.Sprintf("TLS hides the content of %s: to see MCP over HTTPS, %s", b.tls.of("connection"), recordAdvice))
	}
	if b.http2.count > 0 {
		notes = append(notes, fmt.Sprintf("HTTP/2 is not read from packets, which leaves out %s: %s", b.http2.of("connection"), recordAdvice))
	}
	if len(notes) == 0 && !b.sawHTTP && packets > 0 {
		notes = append(notes, "no HTTP/1 message starts in this capture: check its interface and filter, or for TLS, HTTP/2 and HTTP/3 "+recordAdvice)
	}
	return notes
}

// Package pcap reads MCP over plain HTTP/1 from a pcap or pcapng file.
//
// A packet passes five steps: the file is split into frames (file.go), a frame
// is reduced to a TCP segment (segment.go), a connection's segments are put in
// order (tcp.go), its bytes are split into HTTP messages (framing.go), and
// those are paired and emitted (pairing.go). Bytes that the capture lacks pass the same
// steps as a gap, so that each step can say what it no longer knows.
package pcap

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/gopacket/gopacket/layers"

	"mcpaudit/capture"
	"mcpaudit/internal/limit"
	"mcpaudit/internal/wire"
)

// Options adjust [Read]. The zero value is ready to use.
type Options struct {
	// MaxRecord is the most bytes held of one HTTP body or SSE event; 0 means 64 MiB.
	MaxRecord int
}

// Read reads a capture in one pass, and calls emit for each event. An error
// means that nothing could be read; damage is reported in the source.
func Read(r io.Reader, opts Options, emit func(capture.Event)) (capture.Source, error) {
	f, err := openFile(r)
	if err != nil {
		return capture.Source{}, err
	}
	rd := &reader{
		source:    capture.Source{Format: "pcap", Recorder: f.format, Unit: "packet"},
		emit:      emit,
		maxRecord: cmp.Or(max(opts.MaxRecord, 0), limit.Record),
	}
	if err := rd.readAll(f); err != nil {
		return capture.Source{}, err
	}
	return rd.source, nil
}

// reader is what the connections of one capture share.
type reader struct {
	source    capture.Source
	emit      func(capture.Event)
	maxRecord int
	legs      int
	blind     blindSpots
}

func (rd *reader) readAll(f *file) error {
	var (
		source      = &rd.source
		connections = newTable(rd)
		frames      = newFrameDecoder()
		foreign     tally
		foreignLink layers.LinkType
	)
	for {
		p, err := f.next()
		if err != nil {
			rd.stop(err)
			break
		}
		source.Records++
		if p.time.Recorded && p.time.Nano >= source.Last.Nano {
			source.Last = p.time
		}
		if !knownLink(p.link) {
			foreign.add(source.Records)
			foreignLink = p.link
		} else if s, ok := frames.decode(p); ok {
			s.at = wire.Stamp{Time: p.time, Record: source.Records}
			connections.add(&s)
		}
	}
	if foreign.count > 0 {
		const advice = "link type %d is not supported: capture on an Ethernet or loopback interface, or with -i any on Linux"
		if foreign.count == source.Records {
			return fmt.Errorf(advice, foreignLink)
		}
		source.Skip("%s: "+advice, foreign.of("packet"), foreignLink)
	}
	connections.finish()
	rd.blind.report(source, f.dropped)
	return nil
}

// stop says why the file has no further packet, unless it simply ended.
func (rd *reader) stop(err error) {
	next := rd.source.Records + 1
	switch {
	case errors.Is(err, io.EOF):
	case errors.Is(err, io.ErrUnexpectedEOF):
		rd.source.Stop("the file is cut off in packet %d", next)
	default:
		rd.source.Stop("the file cannot be read from packet %d on: %v", next, err)
	}
}

// end returns the place at which the capture stops.
func (rd *reader) end() wire.Stamp {
	return wire.Stamp{Time: rd.source.Last, Record: rd.source.Records}
}

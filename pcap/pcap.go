// Package pcap reads MCP from a pcap or pcapng file: over HTTP/1 or HTTP/2, in
// clear or in TLS whose secrets are known.
//
// A packet passes these steps, each a package under internal:
//
//	tcp -> sniff -> (tls -> sniff) -> http1 or http2 -> exchange
//
// Bytes that the capture lacks pass the same steps as a gap, so that each step
// can say what it no longer knows. Package blind collects that for the report.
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
	"mcpaudit/pcap/internal/blind"
	"mcpaudit/pcap/internal/exchange"
	"mcpaudit/pcap/internal/tcp"
	"mcpaudit/pcap/internal/tls"
)

// Options adjust [Read]. The zero value is ready to use.
type Options struct {
	// MaxRecord is the most bytes held of one HTTP body or SSE event; 0 means 64 MiB.
	MaxRecord int
	// KeyLog opens TLS connections. Secrets within a pcapng file are used with or without it.
	KeyLog *KeyLog
}

// Read reads a capture in one pass, and calls emit for each event. An error
// means that nothing could be read; damage is reported in the source.
func Read(r io.Reader, opts Options, emit func(capture.Event)) (capture.Source, error) {
	var keyring tls.Keyring
	if opts.KeyLog != nil {
		keyring.Given = &opts.KeyLog.secrets
	}
	f, err := openFile(r, &keyring.Embedded)
	if err != nil {
		return capture.Source{}, err
	}
	shared := &exchange.Capture{MaxRecord: cmp.Or(max(opts.MaxRecord, 0), limit.Record)}
	shared.Emit = shared.Credentials.Watch(emit)
	connections := tcp.NewTable(func(conn *tcp.Conn) tcp.Handler {
		return &connection{Conn: shared.NewConn(conn), keyring: &keyring}
	})
	source := capture.Source{Format: "pcap", Recorder: f.format, Unit: "packet"}
	if err := readSegments(f, connections, &source); err != nil {
		return capture.Source{}, err
	}
	if connections.Misordered > 0 {
		source.Skip("packet %d is older than those of its connection before it: sort the file with reordercap", connections.Misordered)
	}
	connections.Finish(wire.Stamp{Time: source.Last, Record: source.Records})
	shared.Finish()
	source.Understood = shared.Understood
	source.Echoes = shared.Credentials.Found()
	shared.Blind.Report(&source, f.dropped)
	return source, nil
}

// readSegments gives each TCP segment of a file to its connection.
func readSegments(f *file, connections *tcp.Table, source *capture.Source) error {
	decoder := tcp.NewDecoder()
	var unsupported blind.Tally
	var unsupportedLink layers.LinkType
	for {
		frame, at, err := f.next()
		if err != nil {
			reportEnd(source, err)
			break
		}
		source.Records++
		if at.Recorded && at.Nano >= source.Last.Nano {
			source.Last = at
		}
		if !tcp.SupportsLink(frame.Link) {
			unsupported.Add(source.Records)
			unsupportedLink = frame.Link
			continue
		}
		if segment, ok := decoder.Decode(frame); ok {
			segment.At = wire.Stamp{Time: at, Record: source.Records}
			connections.Add(&segment)
		}
	}
	if unsupported.Count == 0 {
		return nil
	}
	const advice = "link type %d is not supported: capture on an Ethernet or loopback interface, or with -i any on Linux"
	if unsupported.Count == source.Records {
		return fmt.Errorf(advice, unsupportedLink)
	}
	source.Skip("%s: "+advice, unsupported.Of("packet"), unsupportedLink)
	return nil
}

// reportEnd says why the file has no further packet, unless it simply ended.
func reportEnd(source *capture.Source, err error) {
	if errors.Is(err, io.EOF) {
		return
	}
	next := source.Records + 1
	if errors.Is(err, io.ErrUnexpectedEOF) {
		source.Stop("the file is cut off in packet %d", next)
		return
	}
	source.Stop("the file cannot be read from packet %d on: %v", next, err)
}

// Package logs reads the logs of MCP clients, hosts and proxies, and trace
// files, into evidence.
//
// A file is split into records, the wrapper of a log platform is peeled off, and
// each line is offered to the dialects in turn. So any wrapper works around any
// dialect, and one file may mix several. Nothing depends on a file's name.
package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/limit"
	"mcpaudit/internal/text"
	"mcpaudit/internal/wire"
)

// Options adjust [Read]. The zero value has the defaults.
type Options struct {
	// Zone is for times that name none. Nil means UTC.
	Zone *time.Location
	// Mapping, if set, reads JSON lines that are in no known dialect.
	Mapping *Mapping
	// MaxRecord is the size in bytes of the longest line that is read; 0 means 64 MiB.
	MaxRecord int
}

// Read calls emit for each event of the log in r. An error means that r is empty.
// A log with no line about MCP is none: its Source has Understood 0, and a note.
func Read(r io.Reader, opts Options, emit func(capture.Event)) (capture.Source, error) {
	f := &file{
		opts: opts, emit: emit, clock: clock.Parser{Zone: opts.Zone}, streams: map[string]*stream{},
		source: capture.Source{Format: "log", Unit: "line", Lanes: map[string]capture.Lane{}},
	}
	f.opts.MaxRecord = cmp.Or(opts.MaxRecord, limit.Record)
	split(text.NewReader(r), f)
	if f.source.Records == 0 && !f.source.Damaged() {
		return f.source, errors.New("the file is empty")
	}
	f.conclude()
	return f.source, nil
}

// file is what the streams of one log share.
type file struct {
	opts     Options
	emit     func(capture.Event)
	source   capture.Source
	clock    clock.Parser
	digester wire.Digester
	// streams holds each process of a wrapped log by its name, and order holds them as they came.
	streams map[string]*stream
	order   []*stream
	// formats names the dialects and wrappers that were found.
	formats []string
	legs    int
	// unfinished is the number of a last line of text that has no line end, and may be cut.
	unfinished int
	unwrapper
}

// offer gives a line of the named process to the first dialect that knows it.
func (f *file) offer(process string, l *line) { f.stream(process).offer(l) }

func (f *file) stream(process string) *stream {
	s := f.streams[process]
	if s == nil {
		s = newStream(f, process)
		f.streams[process], f.order = s, append(f.order, s)
	}
	return s
}

func (f *file) hasFound(format string) bool { return slices.Contains(f.formats, format) }

func (f *file) found(format string) {
	if !f.hasFound(format) {
		f.formats = append(f.formats, format)
	}
}

// note states a blind spot of the log, once. It must not quote the log.
func (f *file) note(note string) {
	if !slices.Contains(f.source.Notes, note) {
		f.source.Notes = append(f.source.Notes, note)
	}
}

func (f *file) conclude() {
	f.flushWrapped()
	for _, s := range f.order {
		s.finishReaders()
	}
	s := &f.source
	s.Recorder, s.Zone = strings.Join(f.formats, ", "), f.clock.Assumed()
	if s.Understood == 0 && len(s.Notes) == 0 {
		var names []string
		for _, d := range dialects {
			if d.name != mappedName && !slices.Contains(names, d.name) {
				names = append(names, d.name)
			}
		}
		s.Notes = append(s.Notes, fmt.Sprintf("No line is about MCP in a format that mcpaudit knows: HAR, pcap, and the logs of %s. "+
			"For any other JSON log, describe its lines with --map.", strings.Join(names, ", ")))
	}
}

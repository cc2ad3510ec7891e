// Package har reads HTTP Archives into evidence, without holding the file.
//
// Recorders differ in what they write for a stream that broke, was closed or is
// still open. Those quirks end here, as three facts about each response: its
// body, how it ended, and when.
package har

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/limit"
	"mcpaudit/internal/text"
)

// Options adjust [Read]. The zero value has the defaults.
type Options struct {
	// Files holds the bodies that entries name by _file, as in Playwright's .zip form.
	Files fs.FS
	// Zone is for times that name none. Nil means UTC.
	Zone *time.Location
	// MaxRecord is the size in bytes of the largest entry that is read; 0 means 64 MiB.
	MaxRecord int
}

// Read calls emit for each event of the HAR in r. An error means that r is no HAR
// at all; damage to one is reported in the Source, with all else that it holds.
func Read(r io.Reader, opts Options, emit func(capture.Event)) (capture.Source, error) {
	opts.MaxRecord = cmp.Or(opts.MaxRecord, limit.Record)
	t := translator{opts: opts, clock: clock.Parser{Zone: opts.Zone}}
	t.emit = t.credentials.Watch(emit)
	t.exchange.Emit = t.collect
	t.exchange.Limit = opts.MaxRecord
	t.source = capture.Source{Format: "har", Unit: "entry"}
	doc := newDocument(text.NewReader(r), opts.MaxRecord, t.take)
	doc.read()
	if doc.err != nil {
		return t.source, doc.err
	}
	t.finish(doc.creator)
	t.inherit(doc.origin)
	t.source.Echoes = t.credentials.Found()
	if doc.cut != "" {
		t.source.Stop("%s", doc.cut)
	}
	return t.source, nil
}

// {"log": {"version": "1.2",
var logStart = regexp.MustCompile(`"log"\s*:\s*\{\s*"(version|creator|browser|pages|entries|comment|_\w*)"`)

// Detect reports whether head, the start of a file as UTF-8, is that of a HAR.
func Detect(head []byte) bool { return logStart.Match(head) }

var (
	errEmpty     = errors.New("the file is empty")
	errNoEntries = errors.New("not a HAR: there is no log.entries list")
)

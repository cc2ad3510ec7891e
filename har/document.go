package har

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/internal/jsonwalk"
)

// document walks the JSON of a HAR and hands on its entries in batches, so that
// reading overlaps with the work on their bodies.
type document struct {
	in             input
	walk           jsonwalk.Walker
	headers        headerReader
	batches, spare chan *batch
	batch          *batch
	count          int
	found          bool

	// These are final once batches is closed.
	creator string
	// origin is the stored source of which a bundle's HAR is a copy.
	origin []byte
	cut    string
	err    error
}

type batch struct {
	// creator is the recorder's name, if it came before these entries.
	creator string
	entries []entry
	// text holds the bodies of the entries.
	text []byte
}

// A batch is handed on at whichever of these it reaches first.
const (
	batchEntries = 64
	batchBytes   = 256 << 10
	batchCount   = 3
)

func newDocument(r io.Reader, maxEntry int) *document {
	d := &document{in: input{r: r, limit: int64(maxEntry)}, batches: make(chan *batch, batchCount), spare: make(chan *batch, batchCount)}
	for range batchCount - 1 {
		d.spare <- new(batch)
	}
	d.batch = new(batch)
	return d
}

func (d *document) read() {
	defer close(d.batches)
	defer func() { d.batches <- d.batch }()
	// A title line or a JSONP call may come first.
	if !d.in.seekObject() {
		if d.err = d.in.failure; d.err == nil {
			if d.err = errNoEntries; d.in.offset == 0 {
				d.err = errEmpty
			}
		}
		return
	}
	w := &d.walk
	base := d.in.offset
	w.Stream(&d.in)
	for ok := w.Object(); ok && w.More(); {
		if string(w.Name()) == "log" {
			d.log()
		} else {
			w.Skip()
		}
	}
	switch {
	case w.Err() == nil && !d.found:
		d.err = errNoEntries
	case w.Err() == nil:
	case !d.found:
		d.err = fmt.Errorf("not a HAR, or cut off before its entries: %s", d.describe(base))
	default:
		d.salvage(base)
	}
}

func (d *document) log() {
	w := &d.walk
	for ok := w.Object(); ok && w.More(); {
		d.in.mark()
		switch string(w.Name()) {
		case "creator":
			for ok := w.Object(); ok && w.More(); {
				if string(w.Name()) == "name" {
					d.creator = w.String()
				} else {
					w.Skip()
				}
			}
		case "_source":
			d.origin = bytes.Clone(w.Raw())
		case "entries":
			for d.found = w.Array(); d.found && w.More(); {
				if e := d.next(); w.Err() == nil {
					d.keep(e)
				}
			}
		default:
			w.Skip()
		}
	}
}

// next reads an entry into the batch, where it stays only if it is kept.
func (d *document) next() *entry {
	d.in.mark()
	b := d.batch
	b.creator = d.creator
	b.entries = append(b.entries, entry{})
	e := &b.entries[len(b.entries)-1]
	b.entries = b.entries[:len(b.entries)-1]
	e.read(&d.walk, &b.text, &d.headers)
	return e
}

func (d *document) keep(e *entry) {
	d.count++
	e.number = d.count
	b := d.batch
	if b.entries = append(b.entries, *e); len(b.entries) == batchEntries || len(b.text) >= batchBytes {
		d.batches <- b
		d.batch = <-d.spare
		d.batch.entries, d.batch.text = d.batch.entries[:0], d.batch.text[:0]
	}
}

// salvage goes on after an error by trying each later object as an entry.
func (d *document) salvage(base int64) {
	w := &d.walk
	for {
		if d.in.failure != nil || errors.Is(w.Err(), io.ErrUnexpectedEOF) {
			d.cut = fmt.Sprintf("cut off after entry %d: %s", d.count, d.describe(base))
			return
		}
		d.keep(&entry{problem: d.describe(base)})
		// The rest of the bad entry is passed over in silence, up to the next good one.
		for inGood := false; ; {
			if ahead := w.Decoder().UnreadBuffer(); errors.Is(w.Err(), errTooLarge) {
				// All that was read ahead is of the same entry, and its buffer is let go.
				*w = jsonwalk.Walker{}
			} else {
				d.in.unread(ahead, d.in.offset-int64(len(ahead)) == base)
			}
			if !d.in.seekObject() {
				return
			}
			base = d.in.offset
			w.Stream(&d.in)
			e := d.next()
			if w.Err() == nil && e.request.Verb != "" {
				d.keep(e)
				inGood = true
			} else if w.Err() != nil && inGood {
				break
			}
		}
	}
}

// describe puts the walker's error in words that quote nothing.
func (d *document) describe(base int64) string {
	err := d.walk.Err()
	var syntax *jsontext.SyntacticError
	switch {
	case d.in.failure != nil:
		return fmt.Sprintf("%v at byte %d", d.in.failure, d.in.offset)
	case errors.Is(err, errTooLarge):
		return fmt.Sprintf("larger than the limit of %d bytes (--max-record)", d.in.limit)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Sprintf("the file ends at byte %d, in the middle of its JSON", d.in.offset)
	case d.walk.Decoder().StackDepth() > 0 && errors.As(err, &syntax) && syntax.Err != nil && syntax.Err.Error() == "exceeded max depth":
		return fmt.Sprintf("JSON nested deeper than 10000 levels at byte %d", base+syntax.ByteOffset)
	case errors.As(err, &syntax):
		return fmt.Sprintf("invalid JSON at byte %d", base+syntax.ByteOffset)
	}
	return "invalid JSON"
}

var errTooLarge = errors.New("entry too large")

// input is a reader that can take bytes back, and that refuses to read further
// than the limit from its last mark.
type input struct {
	r                    io.Reader
	pending              []byte
	offset, start, limit int64
	// failure is an error of r other than its end.
	failure error
}

// readSize keeps small what the decoder reads ahead, and so what salvage copies.
const readSize = 16 << 10

func (in *input) mark() { in.start = in.offset }

func (in *input) Read(p []byte) (n int, err error) {
	if in.offset-in.start > in.limit {
		return 0, errTooLarge
	}
	p = p[:min(len(p), readSize)]
	if len(in.pending) > 0 {
		n = copy(p, in.pending)
		in.pending = in.pending[n:]
	} else if n, err = in.r.Read(p); err != nil && err != io.EOF {
		in.failure = err
	}
	in.offset += int64(n)
	return n, err
}

// unread takes back what was read ahead, less its first byte if that must not be tried again.
func (in *input) unread(data []byte, stuck bool) {
	if stuck && len(data) > 0 {
		data = data[1:]
	}
	in.pending = append(bytes.Clone(data), in.pending...)
	in.offset -= int64(len(data))
}

// seekObject drops everything up to the next opening brace.
func (in *input) seekObject() bool {
	for {
		if at := bytes.IndexByte(in.pending, '{'); at >= 0 {
			in.pending, in.offset = in.pending[at:], in.offset+int64(at)
			in.mark()
			return true
		}
		in.pending, in.offset = nil, in.offset+int64(len(in.pending))
		in.mark()
		buffer := make([]byte, 4096)
		n, err := in.Read(buffer)
		in.pending, in.offset = buffer[:n], in.offset-int64(n)
		if n == 0 && err != nil {
			return false
		}
	}
}

package har

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/internal/jsonwalk"
)

// document walks the JSON of a HAR and hands on its entries in batches.
type document struct {
	in   input
	walk jsonwalk.Walker
	// take gets each batch in order, and never two at once.
	take  func(*batch)
	batch *batch
	count int
	found bool
	// base is the offset in the input at which the walker started.
	base int64
	// shareFrom is the offset from which entries may be shared out in runs.
	shareFrom int64

	// These are final once read has returned.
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
	text    []byte
	headers headerReader
	run     run
}

// batchPool keeps the buffers, and the headers that are known, from one batch and one file to the next.
var batchPool = sync.Pool{New: func() any { return new(batch) }}

func newBatch() *batch {
	b := batchPool.Get().(*batch)
	b.creator = ""
	b.entries = b.entries[:0]
	b.text = b.text[:0]
	return b
}

func (b *batch) release() {
	// One large entry must not keep its memory for good.
	if cap(b.text) <= 4*runBytes {
		batchPool.Put(b)
	}
}

// add reads an entry to the end of the batch.
func (b *batch) add(w *jsonwalk.Walker) *entry {
	b.entries = append(b.entries, entry{})
	e := &b.entries[len(b.entries)-1]
	e.read(w, &b.text, &b.headers)
	e.exchange = e.exchangeIdentity()
	e.hash = e.identity()
	return e
}

// A batch is handed on at whichever of these it reaches first.
const (
	batchEntries = 64
	batchBytes   = 256 << 10
)

func newDocument(r io.Reader, maxEntry int, take func(*batch)) *document {
	return &document{in: input{r: r, limit: int64(maxEntry)}, take: take, batch: newBatch()}
}

func (d *document) read() {
	defer func() { d.handOn(d.batch) }()
	// A title line or a JSONP call may come first.
	if !d.in.seekObject() {
		d.err = d.whyNoObject()
		return
	}
	w := &d.walk
	d.restart()
	for ok := w.Object(); ok && w.More(); {
		if string(w.Name()) == "log" {
			d.log()
		} else {
			w.Skip()
		}
	}
	isBroken := w.Err() != nil
	switch {
	case d.found && isBroken:
		d.salvage()
	case isBroken:
		d.err = fmt.Errorf("not a HAR, or cut off before its entries: %s", d.describe())
	case !d.found:
		d.err = errNoEntries
	}
}

func (d *document) whyNoObject() error {
	switch {
	case d.in.failure() != nil:
		return d.in.failure()
	case d.in.offset == 0:
		return errEmpty
	}
	return errNoEntries
}

func (d *document) restart() {
	d.base = d.in.offset
	d.walk.Stream(&d.in)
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
			d.found = w.Array()
			for d.found && w.More() {
				e := d.next()
				if w.Err() == nil {
					d.keep(e)
					d.share()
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
	e := b.add(&d.walk)
	b.entries = b.entries[:len(b.entries)-1]
	return e
}

func (d *document) keep(e *entry) {
	d.count++
	e.number = d.count
	b := d.batch
	b.entries = append(b.entries, *e)
	if len(b.entries) == batchEntries || len(b.text) >= batchBytes {
		d.flush()
	}
}

func (d *document) flush() {
	d.handOn(d.batch)
	d.batch = newBatch()
}

func (d *document) handOn(b *batch) {
	d.take(b)
	b.release()
}

// salvage goes on after an error by trying each later object as an entry.
func (d *document) salvage() {
	w := &d.walk
	for {
		if d.in.failure() != nil || errors.Is(w.Err(), io.ErrUnexpectedEOF) {
			d.cut = fmt.Sprintf("cut off after entry %d: %s", d.count, d.describe())
			return
		}
		d.keep(&entry{problem: d.describe()})
		if !d.readToNextError() {
			return
		}
	}
}

// readToNextError passes over the rest of a bad entry, and keeps the good ones after it. It reports false if the
// input ends before one of those is followed by another error.
func (d *document) readToNextError() bool {
	hasFoundEntry := false
	for {
		d.giveBackReadAhead()
		if !d.in.seekObject() {
			return false
		}
		d.restart()
		e := d.next()
		isBroken := d.walk.Err() != nil
		if isBroken && hasFoundEntry {
			return true
		}
		if !isBroken && e.request.Verb != "" {
			d.keep(e)
			hasFoundEntry = true
		}
	}
}

// giveBackReadAhead returns to the input what the walker has taken and not used.
func (d *document) giveBackReadAhead() {
	ahead := d.walk.Decoder().UnreadBuffer()
	hasUsedNothing := len(ahead) > 0 && d.in.offset-int64(len(ahead)) == d.base
	switch {
	case errors.Is(d.walk.Err(), errTooLarge):
		// All of it is of the same entry, and its buffer is let go.
		d.walk = jsonwalk.Walker{}
	case hasUsedNothing:
		// The same brace must not be tried again.
		d.in.unread(ahead[1:])
	default:
		d.in.unread(ahead)
	}
}

// describe puts the walker's error in words that quote nothing.
func (d *document) describe() string {
	err := d.walk.Err()
	var syntax *jsontext.SyntacticError
	isSyntax := errors.As(err, &syntax)
	isTooDeep := isSyntax && syntax.Err != nil && syntax.Err.Error() == "exceeded max depth"
	switch {
	case d.in.failure() != nil:
		return fmt.Sprintf("%v at byte %d", d.in.failure(), d.in.offset)
	case errors.Is(err, errTooLarge):
		return fmt.Sprintf("larger than the limit of %d bytes (--max-record)", d.in.limit)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Sprintf("the file ends at byte %d, in the middle of its JSON", d.in.offset)
	case isTooDeep:
		return fmt.Sprintf("JSON nested deeper than 10000 levels at byte %d", d.base+syntax.ByteOffset)
	case isSyntax:
		return fmt.Sprintf("invalid JSON at byte %d", d.base+syntax.ByteOffset)
	}
	return "invalid JSON"
}

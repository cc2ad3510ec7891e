package lines

import (
	"bufio"
	"hash/maphash"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"mcpaudit/internal/parallel"
)

// Options adjust [Read].
type Options struct {
	// MaxRecord is the size in bytes of the longest record.
	MaxRecord int
	// Sieve, if set, finds the lines that the sink needs while it is not attentive.
	Sieve Sieve
	// Prepare, if set, is called on any processor for most lines that the sink will get, before it does.
	Prepare func(*Line)
	// LinesBefore is how many of the lines that are passed over the sink is told of.
	LinesBefore int
	// IsHeader, if set, reports whether these are the columns of a table of log lines.
	IsHeader func(columns []string) bool
	// Lists are those whose elements are records.
	Lists []List
	// Timestamp returns a record's time as written, or "".
	Timestamp func(*Line) string
	// MayContinue says that another file may continue this one, and so needs its whole [Outline].
	MayContinue bool
	// Before is the outline of the file that this one continues, if any. What both hold is given once.
	Before *Outline
}

// Sink takes the records of a log, the oldest first.
type Sink interface {
	// Begin is called before any record.
	Begin(Survey)
	// Expect is told of the next few lines that are parsed already, before it is given any of them.
	Expect(coming []Line)
	// Attentive reports whether the next line is needed even if the sieve has passed over it.
	Attentive() bool
	// Skipped takes the last of the lines that were passed over before a record, up to [Options.LinesBefore].
	// Their bytes are valid until the next call of KeepSkipped.
	Skipped(line []byte)
	// KeepSkipped asks the sink to copy the skipped lines that it may still need.
	KeepSkipped()
	// Line takes a record. Unfinished says that the file ends in it, without a line end.
	Line(line *Line, unfinished bool)
	// Damage takes what is wrong with a record. Cut says that the log stops there.
	Damage(number int, problem string, cut bool)
}

// Outline is what is known of a file once it has been read.
type Outline struct {
	// Lines is their number.
	Lines int
	// Last is the time of its last record that has one, or zero.
	Last time.Time
	// Repeats counts the records that were left out as copies.
	Repeats int
	// tail holds the hashes of its last records.
	tail []uint64
	// indent is the margin of its lines, or nil if it has none that count.
	indent      []byte
	newestFirst bool
}

// Read gives the records of r to sink. Their batches are prepared on all processors.
func Read(r io.Reader, opts Options, sink Sink) Outline {
	d := &delivery{opts: &opts, sink: sink}
	s := &splitter{in: bufio.NewReaderSize(r, 2*maxHeader), opts: &opts}
	if opts.Before != nil {
		s.indent = opts.Before.indent
	}
	prepare := func(b *batch) {
		if d.needsAll.Load() {
			b.prepare(&opts, nil)
		} else {
			b.prepare(&opts, opts.Sieve)
		}
	}
	parallel.InTurns(s.batches, prepare, func(b *batch) {
		d.take(b)
		b.release()
	})
	d.finish()
	d.outline.Lines = s.number
	d.outline.indent = s.indent
	return d.outline
}

// delivery gives the batches to the sink.
type delivery struct {
	opts    *Options
	sink    Sink
	begun   bool
	survey  Survey
	outline Outline
	// held are the batches of a log that runs newest first.
	held []heldBatch
	// previous is the hash of the last record of a doubled log, until its copy has come.
	previous uint64
	// needsAll says that the sink has asked for every line of a batch, so that the workers had better parse them.
	// The sieve's result is then ignored, whether or not a worker has had the news.
	needsAll atomic.Bool
	spare    Line
}

// expectedAtOnce is few enough lines that what the sink fetches for them stays in the cache.
const expectedAtOnce = 32

func (d *delivery) take(b *batch) {
	records := b.records
	if !d.begun {
		d.begun = true
		d.survey = d.surveyOf(b)
		d.sink.Begin(d.survey)
		if !d.survey.NewestFirst {
			records = records[d.overlap(b):]
		}
	}
	if d.survey.NewestFirst {
		d.held = append(d.held, hold(b))
		return
	}
	d.outlineEnd(b)
	needsAll := d.needsAll.Load()
	attentive := needsAll || d.sink.Attentive()
	// skipped counts the records since the last that was given.
	skipped := 0
	skippedAny := false
	for i := range records {
		r := &records[i]
		if d.survey.doubled && d.isCopy(b, r) {
			r.flags &^= isQuiet
			continue
		}
		if r.is(isQuiet) && !attentive {
			skipped++
			skippedAny = true
			continue
		}
		if r.is(isParsed) && r.index%expectedAtOnce == 0 {
			d.sink.Expect(b.lines[r.index:min(len(b.lines), int(r.index)+expectedAtOnce)])
		}
		d.tellSkipped(b, records[:i], skipped)
		skipped = 0
		d.give(b, r)
		attentive = needsAll || d.sink.Attentive()
	}
	d.sink.KeepSkipped()
	if !skippedAny && d.sink.Attentive() {
		d.needsAll.Store(true)
	}
}

// tellSkipped tells the sink of the last of the quiet records, of which there are so many at the end of before.
func (d *delivery) tellSkipped(b *batch, before []record, count int) {
	start := len(before)
	for left := min(count, d.opts.LinesBefore); left > 0; {
		start--
		if before[start].is(isQuiet) {
			left--
		}
	}
	for i := start; i < len(before); i++ {
		if before[i].is(isQuiet) {
			d.sink.Skipped(b.textOf(&before[i]))
		}
	}
}

func (d *delivery) give(b *batch, r *record) {
	if r.is(isProblem) {
		d.sink.Damage(r.number, b.problems[r.index], r.is(isCut))
	} else {
		d.sink.Line(b.line(r, &d.spare), r.is(isUnfinished))
	}
}

func (b *batch) hashOf(r *record) uint64 { return maphash.Bytes(seed, trimLineEnd(b.textOf(r))) }

// isCopy reports whether a record of a doubled log is the second of a pair.
func (d *delivery) isCopy(b *batch, r *record) bool {
	hash := b.hashOf(r)
	if hash != d.previous || r.is(isProblem) {
		d.previous = hash
		return false
	}
	d.previous = 0
	d.outline.Repeats++
	return true
}

// tailRecords is the longest overlap of two files that is found by their text alone. A longer one needs times.
const tailRecords = 256

// outlineEnd takes a batch as the end of the file.
func (d *delivery) outlineEnd(b *batch) {
	if !d.opts.MayContinue {
		return
	}
	last := b.records[max(0, len(b.records)-tailRecords):]
	tail := d.outline.tail
	for i := range last {
		tail = append(tail, b.hashOf(&last[i]))
	}
	d.outline.tail = slices.Delete(tail, 0, max(0, len(tail)-tailRecords))
	const timedLines = 16
	for i := len(last) - 1; i >= max(0, len(last)-timedLines); i-- {
		if t, ok := d.timeOf(b, &last[i]); ok {
			d.outline.Last = t
			return
		}
	}
}

// overlap returns how many of the first records the file before has as its last.
func (d *delivery) overlap(b *batch) int {
	if d.opts.Before == nil {
		return 0
	}
	tail := d.opts.Before.tail
	var head []uint64
	for i := range min(len(b.records), len(tail)) {
		if b.records[i].is(isProblem) {
			break
		}
		head = append(head, b.hashOf(&b.records[i]))
	}
	for count := len(head); count > 0; count-- {
		if slices.Equal(head[:count], tail[len(tail)-count:]) {
			d.outline.Repeats += count
			return count
		}
	}
	return 0
}

package lines

import (
	"bytes"
	"regexp"
	"slices"
	"time"

	"github.com/klauspost/compress/snappy"
)

// heldBatch is a batch of a log that runs newest first. All of such a log waits in memory until its oldest line
// has come, so it waits compressed.
type heldBatch struct {
	text     []byte
	records  []record
	problems []string
}

func hold(b *batch) heldBatch {
	return heldBatch{bytes.Clone(snappy.Encode(nil, b.text)), slices.Clone(b.records), b.problems}
}

// finish gives the held batches to the sink, the last record first.
func (d *delivery) finish() {
	// waiting are the lines that keep their order, the last first. The first of them is still to come.
	var waiting []Line
	// tied counts those of them that belong to records of the millisecond tiedAt.
	var tied int
	var tiedAt int64
	giveWaiting := func(count int) {
		for i := range slices.Backward(waiting[:count]) {
			d.sink.Line(&waiting[i], false)
		}
		waiting = slices.Delete(waiting, 0, count)
		tied = 0
	}
	b := new(batch)
	for _, held := range slices.Backward(d.held) {
		// It was encoded a moment ago, so it decodes.
		b.text, _ = snappy.Decode(nil, held.text)
		b.problems = held.problems
		for _, r := range slices.Backward(held.records) {
			r.flags &^= isParsed
			if d.survey.doubled && d.isCopy(b, &r) {
				continue
			}
			if !d.survey.headsFirst || r.is(isProblem) {
				d.give(b, &r)
				giveWaiting(len(waiting))
				continue
			}
			if d.isHead(b, &r) && !d.survey.tiesInOrder {
				d.give(b, &r)
				giveWaiting(len(waiting))
				continue
			}
			waiting = append(waiting, Line{})
			b.parse(&r, &waiting[len(waiting)-1])
			if t, isTimed := d.timeOf(b, &r); isTimed {
				if t.UnixMilli() != tiedAt {
					giveWaiting(tied)
				}
				tied = len(waiting)
				tiedAt = t.UnixMilli()
			}
		}
	}
	giveWaiting(tied)
	giveWaiting(len(waiting))
}

// isHead reports whether a line is the first of its record.
func (d *delivery) isHead(b *batch, r *record) bool {
	if d.survey.headsByIndent {
		return !StartsWith(b.textOf(r), " ", "\t", "}")
	}
	return d.opts.Timestamp(b.line(r, &d.spare)) != ""
}

// keepsTiesInOrder reports whether a file that runs newest first shows that its records of one millisecond do not,
// and whether it shows their order at all.
func (d *delivery) keepsTiesInOrder(b *batch) (keeps, isKnown bool) {
	const mostLines = 1024
	var turned []Timed
	for i := range slices.Backward(b.records[:min(len(b.records), mostLines)]) {
		if t, isTimed := d.timeOf(b, &b.records[i]); isTimed {
			turned = append(turned, Timed{Nano: t.Truncate(time.Millisecond).UnixNano(), Text: b.textOf(&b.records[i])})
		}
	}
	backwards, isKnown := TiesRunBackwards([][]Timed{turned})
	return backwards && isKnown, isKnown
}

var (
	// Error POSTing to endpoint: <html>     Received message: {
	opensRecord = regexp.MustCompile(`(?i)error|exception|[{\[:]\s*$`)
	// Traceback (most recent call last):
	firstFurtherLine = regexp.MustCompile(`Traceback \(most recent call last\)|^<(?i:!doctype|html)`)
	// }     </html>
	lastFurtherLine = regexp.MustCompile(`^[}\]]|^</(?i:html)`)
)

// keepsHeadsFirst tells a viewer's export, which turns whole records round, from a file whose every line was turned
// round. Each run of lines without a time votes for the neighbour that it more likely continues.
func (d *delivery) keepsHeadsFirst(b *batch) bool {
	votes := 0
	vote := func(pattern *regexp.Regexp, index, weight int) {
		if index >= 0 && index < len(b.records) && pattern.Match(b.textOf(&b.records[index])) {
			votes += weight
		}
	}
	start := 0
	for i := range len(b.records) + 1 {
		if i < len(b.records) {
			if _, timed := d.timeOf(b, &b.records[i]); !timed {
				continue
			}
		}
		if start < i {
			vote(opensRecord, start-1, 1)
			vote(opensRecord, i, -1)
			vote(firstFurtherLine, start, 2)
			vote(firstFurtherLine, i-1, -2)
			vote(lastFurtherLine, i-1, 2)
			vote(lastFurtherLine, start, -2)
		}
		start = i + 1
	}
	return votes > 0
}

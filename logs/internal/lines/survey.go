package lines

import (
	"time"

	"mcpaudit/internal/clock"
)

// Survey is what the start of a file shows of its order.
type Survey struct {
	// NewestFirst says that the file runs backwards, and is given to the sink turned round.
	NewestFirst bool
	// TiesUnknown says that such a file does not show whether its records of equal time run backwards too.
	TiesUnknown bool
	// Falls says that some record is earlier than the one before it, and Shuffled that so many are that the order
	// of the records means nothing.
	Falls, Shuffled bool
	// Opening holds the records of the first batch. They are valid only during [Sink.Begin].
	Opening [][]byte

	// doubled says that every record is there twice, as where a logger has two handlers.
	doubled bool
	// headsFirst says that a file that runs newest first keeps the lines of each record in their own order.
	headsFirst bool
	// headsByIndent says that no time marks the first line of such a record, so that its lack of an indent has to.
	headsByIndent bool
	// tiesInOrder says that it also keeps the records of one millisecond in theirs, as a stable sort leaves them.
	tiesInOrder bool
}

const (
	// surveyChanges is how many changes of time settle which way a log runs.
	surveyChanges = 48
	// surveyLines is how far a log without times is searched for one.
	surveyLines = 64
)

func (d *delivery) surveyOf(b *batch) Survey {
	var first, latest time.Time
	var rises, fineRises, falls int
	seen := map[uint64]bool{}
	for i := range b.records {
		if rises+fineRises+falls == surveyChanges || (first.IsZero() && i >= surveyLines) {
			break
		}
		// Records that were sent again say nothing about the order of the others.
		hash := b.hashOf(&b.records[i])
		if seen[hash] {
			continue
		}
		seen[hash] = true
		t, ok := d.timeOf(b, &b.records[i])
		switch {
		case !ok:
			continue
		case first.IsZero():
			first = t
		case t.After(latest) && t.UnixMilli() == latest.UnixMilli():
			// A platform that sorts by the millisecond leaves these in their order, whichever way the file runs.
			fineRises++
		case t.After(latest):
			rises++
		case t.Before(latest):
			falls++
		}
		latest = t
	}
	// One step back among many fine steps forward is a clock's, or another thread's.
	if falls < 3 || falls <= 2*rises {
		rises += fineRises
	}
	survey := Survey{doubled: isDoubled(b), Opening: textsOf(b)}
	survey.NewestFirst = falls > 2*rises
	if rises+falls == 0 {
		objects := countObjects(b)
		isUpsideDown := objects.backwards > 0 && objects.forwards == 0
		if isUpsideDown || protocolRunsBackwards(b) {
			survey.NewestFirst = true
			survey.headsFirst = objects.forwards > objects.backwards
			survey.headsByIndent = first.IsZero()
			d.outline.newestFirst = true
			return survey
		}
	}
	if survey.NewestFirst && protocolRunsForwards(b) {
		// Then it is rather runs with one time each, put together with the latest first.
		survey.NewestFirst = false
	}
	if falls == 1 && d.opts.MayContinue {
		// One step back in a short part says less than the way in which the part before it ran.
		survey.NewestFirst = survey.NewestFirst && d.opts.Before != nil && d.opts.Before.newestFirst
	}
	if survey.NewestFirst {
		d.outline.newestFirst = true
		survey.Falls = rises > 0
		keeps, isKnown := d.keepsTiesInOrder(b)
		survey.tiesInOrder = keeps
		survey.TiesUnknown = !isKnown
		survey.headsFirst = survey.tiesInOrder || d.keepsHeadsFirst(b)
		d.outline.Last = first
		return survey
	}
	survey.Falls = falls > 0
	survey.Shuffled = falls >= 3 && 4*falls >= rises
	return survey
}

func textsOf(b *batch) [][]byte {
	texts := make([][]byte, len(b.records))
	for i := range b.records {
		texts[i] = b.textOf(&b.records[i])
	}
	return texts
}

// timeOf reads a record's time. Only differences count, so the zone does not matter.
func (d *delivery) timeOf(b *batch, r *record) (time.Time, bool) {
	if r.is(isProblem) {
		return time.Time{}, false
	}
	text := d.opts.Timestamp(b.line(r, &d.spare))
	if text == "" {
		return time.Time{}, false
	}
	t, err := new(clock.Parser).Parse(text)
	// A small number is a duration, or a time that was cut short.
	return t, err == nil && t.Year() >= 2000
}

// isDoubled reports whether nearly all of the first records come in pairs.
func isDoubled(b *batch) bool {
	records := b.records[:min(len(b.records), 2*surveyLines)]
	var pairs, singles int
	for i := 0; i+1 < len(records); i++ {
		if b.hashOf(&records[i]) == b.hashOf(&records[i+1]) {
			pairs++
			i++
		} else {
			singles++
		}
	}
	// One single line may be a title.
	return pairs >= 2 && singles <= 1+pairs/10 && singles < pairs-1
}

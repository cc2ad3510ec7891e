package wrapper

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// maxHeld bounds the text that is sorted at once. Events are sorted again later, so a larger export loses only what
// a dialect knew across the seam.
const maxHeld = 16 << 20

// backlog is lines that wait to be sorted by their keys.
type backlog struct {
	lines []inner
	size  int
}

// add keeps a copy of a line.
func (b *backlog) add(in inner) {
	const overhead = 160
	in.text = bytes.Clone(in.text)
	b.lines = append(b.lines, in)
	b.size += len(in.text) + len(in.process) + overhead
}

func (b *backlog) isFull() bool { return b.size > maxHeld }

// drain empties the backlog, and returns its lines.
func (b *backlog) drain() []inner {
	held := b.lines
	*b = backlog{}
	return held
}

// hold keeps a line of an export that need not be in order.
func (u *Unwrapper) hold(in inner) {
	in.key = in.time.Nano
	if n := len(u.held.lines); in.key == 0 && n > 0 {
		in.key = u.held.lines[n-1].key
	}
	u.held.add(in)
	if u.held.isFull() {
		u.sortHeld()
	}
}

func (u *Unwrapper) sortHeld() {
	held := u.held.drain()
	falls := 0
	for i := 1; i < len(held); i++ {
		falls += cmp.Compare(held[i-1].key, held[i].key)
	}
	// In a list with the newest first, lines of equal time are mostly backwards too.
	if falls > 0 {
		slices.Reverse(held)
	}
	// A copy has the time of its original, and would pass for a tie.
	held = u.withoutReplays(held)
	// A stable sort leaves them in their own order, which turning the list round has then spoiled.
	if (falls > 0 || u.newestFirst) && u.tiesRunBackwards(held) {
		slices.Reverse(held)
		slices.SortStableFunc(held, byKey)
	}
	if u.hasRuns {
		slices.SortStableFunc(held, byKey)
		u.separateRuns(held)
	}
	u.joinByKey(held)
}

func byKey(a, b inner) int { return cmp.Compare(a.key, b.key) }

// tiesRunBackwards reports whether lines of equal time are more likely backwards than not.
func (u *Unwrapper) tiesRunBackwards(held []inner) bool {
	const mostLines = 1024
	oldest := slices.Clone(held[:min(len(held), mostLines)])
	slices.SortStableFunc(oldest, byKey)
	byProcess := map[string][]lines.Timed{}
	for _, in := range oldest {
		byProcess[in.process] = append(byProcess[in.process], lines.Timed{Nano: in.key, Text: in.text})
	}
	backwards, isKnown := lines.TiesRunBackwards(slices.Collect(maps.Values(byProcess)))
	if isKnown {
		return backwards
	}
	tied := tiedLines(held)
	if len(tied) == 0 {
		return false
	}
	turned := slices.Clone(held)
	slices.Reverse(turned)
	isSounder, differs := u.compareOrders(turned, slices.Clone(held))
	if differs {
		u.doubtPlaces(tied)
	}
	return backwards || isSounder
}

// holdTied keeps a line of a file without a wrapper. Its key counts the changes of time, so that no other line moves.
func (u *Unwrapper) holdTied(line *lines.Line) {
	in := inner{number: line.Number, text: line.Text, depth: maxWrappers}
	if n := len(u.tied.lines); n > 0 {
		in.key = u.tied.lines[n-1].key
	}
	switch written := Timestamp(line); written {
	case "":
		// It is a further line of a record.
	case u.tiedAt:
		u.tiedKeys[in.key] = true
	default:
		u.tiedAt = written
		in.key++
	}
	u.tied.add(in)
	if u.tied.isFull() {
		u.settleTied()
	}
}

// settleTied passes those lines on, either as they came or with those of equal time as the file has them.
func (u *Unwrapper) settleTied() {
	if len(u.tied.lines) == 0 {
		return
	}
	held := u.tied.drain()
	tied := slices.DeleteFunc(slices.Clone(held), func(in inner) bool { return !u.tiedKeys[in.key] })
	clear(u.tiedKeys)
	if len(tied) == 0 {
		u.joinByKey(held)
		return
	}
	asInFile := slices.Clone(held)
	slices.SortFunc(asInFile, func(a, b inner) int { return cmp.Or(byKey(a, b), cmp.Compare(a.number, b.number)) })
	ofFile := u.tallyOnTrial(asInFile)
	ofTurned := u.tallyOnTrial(held)
	// Such a file has mostly been turned round line by line, so that order stands unless the other is sounder.
	if ofFile.IsSounderThan(ofTurned) {
		held = asInFile
	} else if ofFile.HasFactsInAnyOrderOf(ofTurned) {
		tied = tiesThatMayDecide(tied, ofTurned)
	}
	if len(tied) > 0 {
		u.doubtPlaces(tied)
	}
	u.joinByKey(held)
}

// tiesThatMayDecide returns the lines of those ties on whose order a cause may rest.
func tiesThatMayDecide(tied []inner, tally *dialect.Tally) []inner {
	numbers := map[int64][]int{}
	for _, in := range tied {
		numbers[in.key] = append(numbers[in.key], in.number)
	}
	maps.DeleteFunc(numbers, func(_ int64, ofTie []int) bool { return !tally.MayRestOnOrderOf(ofTie) })
	return slices.DeleteFunc(tied, func(in inner) bool { return numbers[in.key] == nil })
}

// compareOrders reports whether the dialects make more sense of lines in the other order of their ties than in the
// usual one, and whether they state other facts at all. It may sort both lists by their keys.
func (u *Unwrapper) compareOrders(other, usual []inner) (isSounder, differs bool) {
	// The one tie that matters may be anywhere, so all lines are tried.
	ofOther := u.tallyOnTrial(other)
	ofUsual := u.tallyOnTrial(usual)
	return ofOther.IsSounderThan(ofUsual), !ofOther.HasFactsOf(ofUsual)
}

// tallyOnTrial sorts lines by their keys and reads them, and states nothing.
func (u *Unwrapper) tallyOnTrial(held []inner) *dialect.Tally {
	trial := u.newTrial()
	tally := trial.log.StartTally()
	trial.joinByKey(held)
	trial.End()
	trial.log.Finish()
	return tally
}

// tiedLines returns the lines that share their time with another of their process.
func tiedLines(held []inner) (tied []inner) {
	type moment struct {
		process string
		key     int64
	}
	counts := map[moment]int{}
	for _, in := range held {
		counts[moment{in.process, in.key}]++
	}
	for _, in := range held {
		if counts[moment{in.process, in.key}] > 1 {
			tied = append(tied, in)
		}
	}
	return tied
}

// doubtPlaces tells the log that these lines may be out of their order.
func (u *Unwrapper) doubtPlaces(tied []inner) {
	u.log.Note("The export runs newest first, and does not show the order of its lines of equal time. " +
		"The likelier order is taken, and they prove no fault. To be sure, export it oldest first.")
	for _, in := range tied {
		u.log.DoubtPlace(in.number)
	}
}

// joinByKey passes lines on in the order of their keys.
func (u *Unwrapper) joinByKey(held []inner) {
	slices.SortStableFunc(held, byKey)
	for i := range held {
		u.join(&held[i])
	}
}

// withoutReplays drops the lines that were sent again after later ones. Sorting would put each beside its original,
// where it would look like a line that the program wrote twice.
func (u *Unwrapper) withoutReplays(held []inner) []inner {
	type identity struct {
		process string
		time    int64
		text    uint64
	}
	seed := maphash.MakeSeed()
	seen := make(map[identity]bool, len(held))
	latest := map[string]int64{}
	replaying := false
	return slices.DeleteFunc(held, func(in inner) bool {
		writer := in.process + in.run
		id := identity{writer, in.key, maphash.Bytes(seed, in.text)}
		replaying = seen[id] && (replaying || in.key < latest[writer])
		seen[id] = true
		latest[writer] = max(latest[writer], in.key)
		if replaying {
			u.log.Repeats++
		}
		return replaying
	})
}

package source

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"mcpaudit/capture"
)

// part is one file of a rotated log.
type part struct {
	*entry
	family
	// early is a time from its first lines, if they have one.
	early capture.Time
	empty bool
}

// rotated visits files whose names say that they are parts of one log. Those
// that are lines of text are read as one text, so that a reader carries over
// what it knows from each part to the next.
func (w *walker) rotated(entries []*entry) {
	var parts []part
	for _, e := range entries {
		if p, ok := w.asPart(e); ok {
			parts = append(parts, p)
		} else {
			w.visit(e)
		}
	}
	for _, chain := range chains(parts) {
		if len(chain) == 1 {
			w.visit(chain[0].entry)
			continue
		}
		w.queue.Go(func() func() { return w.deliver(w.readChain(chain), len(chain)) })
	}
}

// document is the start of JSON that is one value over many lines, and cannot be continued.
var document = regexp.MustCompile(`^\s*(\[\s*\{\s*"|\{\s*\n)`)

func (w *walker) asPart(e *entry) (p part, ok bool) {
	if w.passedOver(e) || !w.wanted(e) {
		return p, false
	}
	s, err := openStream(w.ctx, e, false)
	defer s.close()
	if err != nil {
		// It stays among the parts, so that the log is known to have a gap.
		return part{entry: e, family: familyOf(e.path), empty: true}, !w.stopped()
	}
	f := detect(s)
	if !f.isLines() || document.Match(decoded(s.head())) {
		return p, false
	}
	start, _ := w.readLog(bytes.NewReader(s.head()), func(capture.Event) {})
	return part{entry: e, family: familyOf(e.path), early: start.Last, empty: f == formatEmpty}, true
}

// chains returns the runs of parts that follow each other, oldest part first.
func chains(parts []part) [][]part {
	hasLive := slices.ContainsFunc(parts, part.live)
	slices.SortStableFunc(parts, byAge)
	var all [][]part
	for i, p := range parts {
		// Without run.log, run.1.log and run.2.log are two runs.
		if i == 0 || !follows(parts[i-1], p) || p.infix && !hasLive {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], p)
	}
	for _, chain := range all {
		// Some loggers give the newest part the highest number.
		if !slices.ContainsFunc(chain, func(p part) bool { return !p.early.Recorded && !p.empty }) {
			slices.SortStableFunc(chain, func(a, b part) int { return cmp.Compare(a.early.Nano, b.early.Nano) })
		}
	}
	return all
}

// byAge orders by name: high numbers first, then dates, and the live file last.
func byAge(a, b part) int {
	rank := func(p part) string {
		if p.live() {
			return "live"
		}
		return p.date
	}
	return cmp.Or(cmp.Compare(b.number, a.number), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.path, b.path))
}

// follows reports whether next can continue previous. Across a missing part an
// answer could be lost, and app.log.1 beside app.log.1.gz is a copy.
func follows(previous, next part) bool {
	switch {
	case previous.number == next.number:
		return previous.date != next.date
	case next.number == 0:
		// The newest part is numbered 0 or 1, which are stored as 1 and 2.
		return previous.number <= 2
	}
	return previous.number == next.number+1
}

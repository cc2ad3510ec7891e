package logs

import (
	"maps"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/limit"
	"mcpaudit/internal/phrase"
)

// stream is the lines of one process or container, and what a dialect's reader
// needs to turn them into events.
type stream struct {
	*file
	name    string
	readers []reader
	// claimed says which readers have taken a line.
	claimed []bool
	// line is the number of the current line, and now its time.
	line int
	now  capture.Time
	// wrapperTime is the current line's time by its wrapper, if it has one.
	wrapperTime capture.Time
	// inJSON says that the last line to be understood was JSON.
	inJSON bool
	// lanes holds the key in the source of each lane that a reader has named.
	lanes map[string]string
}

func newStream(f *file, name string) *stream {
	s := &stream{file: f, name: name, claimed: make([]bool, len(dialects)), lanes: map[string]string{}}
	for _, d := range dialects {
		s.readers = append(s.readers, d.start(s))
	}
	return s
}

func (s *stream) offer(l *line) {
	// A line without a time keeps its place after the one before it.
	if s.line, s.now, s.wrapperTime = l.number, s.now.Next(), l.time; l.time.Recorded {
		s.setTime(l.time)
	}
	for i, r := range s.readers {
		if r.read(l) {
			s.source.Understood++
			if s.inJSON = l.isJSON; !s.claimed[i] {
				s.claimed[i] = true
				s.found(dialects[i].name)
			}
			return
		}
	}
	if s.inJSON && l.brokenJSON() {
		s.source.Skip("line %d: invalid JSON", l.number)
	}
}

func (s *stream) finishReaders() {
	for _, r := range s.readers {
		if f, ok := r.(finisher); ok {
			f.finish()
		}
	}
}

// stamp reads the current line's own timestamp, which takes the place of a
// wrapper's. One that cannot be read gives a warning, and leaves the time unknown.
func (s *stream) stamp(text string) {
	if t, ok := s.parseTime(text); ok {
		s.setTime(t)
	}
}

func (s *stream) parseTime(text string) (capture.Time, bool) {
	parser := &s.clock
	if s.wrapperTime.Recorded {
		parser = new(clock.Parser)
	}
	t, err := parser.Parse(text)
	if err != nil {
		s.source.Skip("line %d: %v", s.line, err)
		return capture.Time{}, false
	}
	if s.wrapperTime.Recorded && parser.Assumed() != "" {
		// The wrapper's time shows the zone that the line leaves out.
		t = t.Add(time.Unix(0, s.wrapperTime.Nano).Sub(t).Round(15 * time.Minute))
	}
	return capture.At(t), true
}

func (s *stream) setTime(t capture.Time) {
	if s.now = t; t.Nano > s.source.Last.Nano {
		s.source.Last = capture.At(time.Unix(0, t.Nano))
	}
}

// lane returns the [capture.Event.Lane] for a reader's own name of a lane, which
// should start with the dialect's. It is declared as given when first named.
func (s *stream) lane(name string, lane capture.Lane) string {
	key, ok := s.lanes[name]
	if !ok {
		key = s.name + "\x00" + name
		s.lanes[key[len(s.name)+1:]], s.source.Lanes[key] = key, lane
	}
	return key
}

// amend changes what is declared of a lane, for all of its events.
func (s *stream) amend(key string, change func(*capture.Lane)) {
	lane := s.source.Lanes[key]
	change(&lane)
	s.source.Lanes[key] = lane
}

// send emits an event, by default with the current line's number and time.
func (s *stream) send(e capture.Event) {
	if e.Record == 0 {
		e.Record = s.line
	}
	if e.Record == s.unfinished && restsOnText(&e) {
		// The file may be cut here, and half of an error's text can read as another error.
		e.Flags |= capture.Inferred
	}
	if e.Time == (capture.Time{}) {
		e.Time = s.now
	}
	e.Text = e.Text[:min(len(e.Text), limit.Text)]
	s.emit(e)
}

// restsOnText reports whether e is a failure that the rest of its line could have made another.
func restsOnText(e *capture.Event) bool {
	refused := e.Kind == capture.KindHeaders && (e.Status >= 300 || e.Status == capture.StatusFailed)
	return refused || e.Kind == capture.KindError || e.Flags&capture.NoHeaders != 0 || phrase.Meaning(e) == capture.MeansOther
}

// newLeg returns a [capture.Event.Leg] that the log has not used.
func (s *stream) newLeg() int {
	s.legs++
	return s.legs
}

// unreadable tells every lane that a line is missing here, which may have been an answer.
func (s *stream) unreadable(number int, at capture.Time) {
	for _, key := range slices.Sorted(maps.Values(s.lanes)) {
		s.send(capture.Event{Kind: capture.KindOpaque, Record: number, Time: at, Lane: key})
	}
}

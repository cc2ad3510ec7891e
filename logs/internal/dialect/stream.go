package dialect

import (
	"fmt"
	"iter"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/limit"
	"mcpaudit/logs/internal/lines"
)

// Stream is the lines of one process or container, as one dialect sees them.
type Stream struct {
	log     *Log
	process *process
	dialect *Dialect
	// index is the dialect's place in the list.
	index  int
	reader Reader
	lanes  map[string]*Lane
	// following is the number of further lines that the reader is offered whatever they hold.
	following int
	timeline  Timeline
	// lastOffer is its process's count of offers at the reader's latest line.
	lastOffer int
	missed    bool
}

// Missed reports whether another dialect has had a line since the reader's last, which ends any following.
func (s *Stream) Missed() bool { return s.missed }

// Lane returns the lane with this name, which tells the dialect's connections apart and is never reported.
// The info counts only when the lane is first named.
func (s *Stream) Lane(name string, info LaneInfo) *Lane {
	if lane := s.lanes[name]; lane != nil {
		return lane
	}
	key := s.process.name + "\x00" + name
	for s.log.hasLane(key) {
		// Another dialect has chosen the same name.
		key += "'"
	}
	lane := &Lane{key: key, shows: s.dialect.Shows}
	lane.Emitter = Emitter{stream: s, lane: lane}
	s.log.Source.Lanes[key] = capture.Lane{
		Server: info.Server, Transport: info.Transport, SDK: info.SDK, Advice: info.Advice,
		TimeoutSetting: info.TimeoutSetting, OnLostLeg: info.OnLostLeg, AnyTraffic: info.AnyTraffic,
		Vantage: s.dialect.Writer.vantage(), Hides: lane.shows.hidden(),
	}
	// The name may be part of a long line, and the key is a copy.
	s.lanes[key[len(s.process.name)+1:][:len(name)]] = lane
	s.process.lanes++
	return lane
}

// NewLane starts a lane that the reader keeps track of itself.
func (s *Stream) NewLane(info LaneInfo) *Lane {
	return s.Lane(s.dialect.Name+" "+strconv.Itoa(s.process.lanes), info)
}

// NewLeg returns a number for an HTTP exchange that the log has not used.
func (s *Stream) NewLeg() int {
	s.log.legs++
	return s.log.legs
}

// Messages reads the JSON-RPC message or batch in data, which may have been cut short. It returns at least one
// event for [Emitter.Emit], and the events are valid until the next call.
func (s *Stream) Messages(sender capture.Side, data []byte) []capture.Event {
	return s.log.digester.Salvage(data, sender)
}

// WholeMessages is [Stream.Messages] for a log that never cuts a message, where a broken one is invalid.
func (s *Stream) WholeMessages(sender capture.Side, data []byte) []capture.Event {
	return s.log.digester.Digest(data, sender)
}

// Path is the file's path as the user gave it, if it has one. It may name a server, and never decides a dialect.
func (s *Stream) Path() string { return s.log.Path }

// EndpointAskedFor reports whether the user has named this URL or path, and so said that its traffic is MCP.
func (s *Stream) EndpointAskedFor(url string) bool {
	return s.log.Endpoint != nil && s.log.Endpoint(url)
}

// MaxRecord is the size in bytes of the longest line or body that is to be read.
func (s *Stream) MaxRecord() int { return s.log.MaxRecord }

// Follow has the next n lines of the process offered to the reader even without a marker, unless an earlier dialect
// takes them. A later call replaces the count, so Follow(1) on each line goes on, and Follow(0) stops.
func (s *Stream) Follow(n int) {
	p := s.process
	switch {
	case n > 0 && s.following <= 0:
		p.followers = append(p.followers, s)
		s.log.followers++
	case n <= 0 && s.following > 0:
		p.followers = slices.DeleteFunc(p.followers, func(other *Stream) bool { return other == s })
		s.log.followers--
	}
	s.following = n
}

// FollowAll follows to the end of the log. It is for a log that is mostly this program's own, since every line of
// the process is parsed from here on.
func (s *Stream) FollowAll() { s.Follow(math.MaxInt) }

// Monopolize has this line and all later ones of the process offered to this reader alone. It is for a file that
// quotes other logs, as a conversation does.
func (s *Stream) Monopolize() { s.MonopolizeOnly(func(*lines.Line) bool { return true }) }

// MonopolizeOnly is [Stream.Monopolize] for the later lines that may be quotes. It is for a program's output that
// others write to as well.
func (s *Stream) MonopolizeOnly(mayQuote func(*lines.Line) bool) {
	s.FollowAll()
	s.process.owner = s
	s.process.mayQuote = mayQuote
}

// Preceding gives the texts of up to [Dialect.LinesBefore] lines before the current one, the nearest first.
func (s *Stream) Preceding() iter.Seq[[]byte] {
	return s.log.preceding(s.process, s.dialect.LinesBefore)
}

// Others returns what all dialects but the observers have stated in the process so far. Those with an earlier
// turn have finished by the time that this one does.
func (s *Stream) Others() Findings { return s.process.findings }

// Here returns the current line's place.
func (s *Stream) Here() Place { return s.process.here }

// Stamp reads the current line's own timestamp, which takes the place of a wrapper's. One that cannot be read
// gives a warning, and leaves the time unknown. Unless the dialect is [Dialect.OutOfOrder], the time is never
// earlier than that of the line before.
func (s *Stream) Stamp(text string) { s.StampOn(&s.timeline, text) }

// StampOn is [Stream.Stamp] for a log whose lines name their writers, each of which has a timeline.
func (s *Stream) StampOn(timeline *Timeline, text string) {
	t, ok := s.ParseTime(text)
	if !ok {
		return
	}
	if !s.dialect.OutOfOrder {
		t = s.Advance(timeline, t)
	}
	s.SetTime(t)
}

// ParseTime reads a timestamp of the current line: RFC 3339, its common variations, or an epoch number in any
// unit. One that cannot be read gives a warning.
func (s *Stream) ParseTime(text string) (capture.Time, bool) {
	t, err := s.log.parseTime(s.process, text)
	if err != nil {
		s.Skip("%v", err)
		return capture.Time{}, false
	}
	return t, true
}

// FindTime returns the time in a line of any program ([lines.Line.Timestamp]), and the step in which its clock
// counts. It gives no warning, and leaves the current line's time as it is.
func (s *Stream) FindTime(line *lines.Line) (t capture.Time, tick time.Duration, ok bool) {
	text := line.Timestamp()
	if text == "" {
		return capture.Time{}, 0, false
	}
	t, err := s.log.parseTime(s.process, text)
	return t, clock.Tick(text), err == nil
}

// Advance returns a time that [Stream.FindTime] has found as the next of a timeline, on which it never runs backwards.
func (s *Stream) Advance(timeline *Timeline, t capture.Time) capture.Time {
	s.process.latestStamp = max(s.process.latestStamp, t.Nano)
	return s.log.advance(timeline, t)
}

// StampFound is [Stream.Stamp] for a line of any program, and reports whether it has a time.
func (s *Stream) StampFound(line *lines.Line) bool {
	t, _, found := s.FindTime(line)
	if found {
		s.SetTime(s.Advance(&s.timeline, t))
	}
	return found
}

// SetTime gives the current line its time.
func (s *Stream) SetTime(t capture.Time) {
	s.process.here.Time = t
	s.log.Reach(t)
}

// Reach states that the log goes on at least until t, as where a line has a start and a duration.
func (s *Stream) Reach(t capture.Time) { s.log.Reach(t) }

// Last returns the latest time of the log so far.
func (s *Stream) Last() capture.Time { return s.log.Source.Last }

// Recognized names the dialect as a writer of the log, though the reader takes no line: for a proxy's log in
// which nothing failed.
func (s *Stream) Recognized() { s.log.Found(s.dialect.Name) }

// Understood counts lines that turn out to be about MCP only after the reader has left them.
func (s *Stream) Understood(count int) { s.log.Source.Understood += count }

// Note states a blind spot of the log, once. It must not quote the log.
func (s *Stream) Note(note string) { s.log.Note(note) }

// Repeated counts a record that the reader has found to be a shipper's copy, and leaves out.
func (s *Stream) Repeated() { s.log.Repeats++ }

// Skip counts the current line as damaged, with a warning that says why. It must not quote the log.
func (s *Stream) Skip(format string, args ...any) {
	s.log.Skip(s.log.numbering.inFile(s.process.here.Line), fmt.Sprintf(format, args...))
}

// Unreadable states that the current line may have been an answer in any lane of the process.
func (s *Stream) Unreadable() {
	here := s.Here()
	here.Line = s.log.numbering.inFile(here.Line)
	s.log.Unreadable(s.process.name, here)
}

// Decode reads a JSON line into v, or warns that it is not as the program documents it.
func (s *Stream) Decode(line *lines.Line, v any) bool {
	if err := line.Decode(v); err != nil {
		s.Skip("a member of the record has an unexpected type")
		return false
	}
	return true
}

// send emits an event, by default with the current line's number and time.
func (s *Stream) send(e *capture.Event, lane *Lane) {
	here := s.process.here
	untimed := e.Time == capture.Time{}
	if e.Record == 0 {
		e.Record = here.Line
	}
	if untimed && e.Record == here.Line {
		e.Time = here.Time
	}
	if e.Time.Nano == 0 && here.Time.Nano != 0 {
		// It is from before the log's first timestamp, and stays ahead of all that have one.
		e.Time.Nano = 1
	}
	inFile := s.log.numbering.inFile(e.Record)
	if inFile == s.log.Unfinished && restsOnText(e) {
		// The file may be cut here, and half of an error's text can read as another error.
		e.Flags |= capture.Inferred
	}
	if s.process.prefix != nil {
		// The prefix may have named another process, with the same ids.
		e.Tie = max(e.Tie, capture.BestFit)
	}
	if s.log.misplaced[inFile] {
		doubtOrder(e)
		s.process.doubtOrderOfDelete(e)
	}
	e.Text = e.Text[:min(len(e.Text), limit.Text)]
	if s.dialect.Turn != Observer {
		s.process.findings.add(e, lane)
	}
	if s.log.GroupBy != "" && (e.Kind == capture.KindRequest || e.Kind == capture.KindOpen) {
		e.Group = s.process.groups.of(e.Record)
	}
	e.Record = inFile
	s.log.emit(e)
}

// doubtOrder weakens a fact whose line may be out of its order. In another order it may be of another call, or of
// none, or be made good by a retry.
func doubtOrder(e *capture.Event) {
	if isRefusal(e) || e.Flags.Has(capture.NoHeaders) || e.Kind == capture.KindRequest {
		e.Flags |= capture.Inferred
	}
	if e.Kind != capture.KindResult {
		e.Tie = max(e.Tie, capture.BestFit)
	}
}

// tieWidth is more than a reader moves a fact by to place it among others of its time, as with [Place.JustBefore].
const tieWidth = 10 * time.Nanosecond

// doubtOrderOfDelete leaves open whether a DELETE came before what ended at its time, by ranges that overlap.
// A DELETE is tied to no request, so [doubtOrder] does not weaken it.
func (p *process) doubtOrderOfDelete(e *capture.Event) {
	// One whose time is a range already has been placed by its reader.
	if e.Verb == http.MethodDelete && e.Time.Until == 0 {
		p.doubtedDelete = e.Time
	}
	apart, isTimed := e.Time.Since(p.doubtedDelete)
	endsAWait := e.Verb == http.MethodDelete || e.Kind == capture.KindEnd || isFailure(e)
	if endsAWait && isTimed && apart.Abs() < tieWidth {
		e.Time = e.Time.Within(tieWidth)
	}
}

// restsOnText reports whether e is a failure that the rest of its line could have made another.
func restsOnText(e *capture.Event) bool {
	means := catalog.Meaning(e)
	if isRefusal(e) {
		// Known words in a JSON-RPC error, or in a JSON body that is closed, are all that it could say.
		isWhole := e.Code != 0 || strings.HasSuffix(e.Text, "}")
		return !isWhole || means == 0 || means == capture.MeansOther
	}
	unreached := e.Flags&capture.NoHeaders != 0
	return unreached || e.Kind == capture.KindError || means == capture.MeansOther
}

package dialect

import (
	"bytes"
	"hash/maphash"
	"regexp"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/marker"
)

// process is the lines of one process or container.
type process struct {
	name string
	hash uint64
	// streams has one for each dialect of the list, or nil until it is started.
	streams []*Stream
	// followers are the streams that are offered lines without their markers.
	followers []*Stream
	// owner, if set, is the stream that has to itself the lines for which mayQuote is true.
	owner    *Stream
	mayQuote func(*lines.Line) bool
	// offers counts the lines that some dialect has wanted.
	offers int
	// lastTaker is the stream that has taken a line last.
	lastTaker *Stream
	// prefix, if set, matches what stands before its lines, and no wrapper has taken off.
	prefix *regexp.Regexp

	here Place
	// wrapperTime is the current line's time by its wrapper, if it has one, and wrapped is the wrapper's timeline.
	wrapperTime capture.Time
	wrapped     Timeline
	// latestStamp and latestWrapped are the highest times as written, by the lines themselves and by their wrapper.
	latestStamp, latestWrapped int64
	// latestRead is the highest time that a reader has read, be it with Stamp or not.
	latestRead int64

	// previousHash is that of the last line offered, and replaying says that it was a copy.
	previousHash uint64
	replaying    bool
	// inJSON says that the last line to be understood was JSON.
	inJSON bool
	// brokenStart is the number of a broken record that came before any line showed that the records are JSON.
	brokenStart int
	// doubtedDelete is the time of the latest DELETE whose line may be out of its order.
	doubtedDelete capture.Time

	// lanes counts its lanes, and active holds those that have had a fact since the last unreadable line.
	lanes    int
	active   []*Lane
	findings Findings
	recent   recentLines
	groups   groups
}

func (l *Log) process(name string) *process {
	if l.current == nil || l.current.name != name {
		l.current = l.processes.Get(name, func() *process {
			return &process{name: name, hash: maphash.String(seed, name), streams: make([]*Stream, len(l.List.dialects))}
		})
	}
	return l.current
}

// Offer gives a line of the named process to the first dialect that knows it.
func (l *Log) Offer(name string, line *lines.Line) {
	p := l.process(name)
	p.wrapperTime = line.WrapperTime
	line = l.withoutPrefix(p, line)
	wanting := l.wanting(p, line)
	isWanted := wanting != marker.Owners{}
	if isWanted && l.isRepeat(p, line, wanting) {
		l.Repeats++
		return
	}
	number := line.Number
	if isWanted {
		l.numbering.give(line)
	}
	l.moveTo(p, line, isWanted)
	switch {
	case isWanted && l.dispatch(p, line, wanting):
		l.Source.Understood++
		p.inJSON = line.IsJSON
		// A wrapper reports its own broken first record.
		if p.inJSON && p.brokenStart != 0 && !l.Source.Damaged() {
			l.Skip(p.brokenStart, "invalid JSON")
		}
		p.brokenStart = 0
	case p.inJSON && line.BrokenJSON() && (isWanted || !bytes.HasSuffix(line.Text, []byte("}"))):
		l.Skip(number, "invalid JSON")
		l.Unreadable(name, Place{Line: number})
	case isWanted && line.BrokenJSON() && p.owner == nil && l.Source.Understood == 0:
		p.brokenStart = number
	case l.tally != nil && p.owner != nil && p.mayQuote(line):
		l.tally.placed++
	}
	if l.List.linesBefore > 0 {
		l.serial++
		p.recent.add(clip(line.Text), l.serial).keep()
	}
}

// wanting returns the dialects that are to be offered a line, by their places in the list.
func (l *Log) wanting(p *process, line *lines.Line) marker.Owners {
	var wanting marker.Owners
	if p.owner != nil && p.mayQuote(line) {
		wanting.Add(p.owner.index)
		return wanting
	}
	if s := p.lastTaker; s != nil && s.dialect.Sealed && s.dialect.Owns(line) {
		wanting.Add(s.index)
	} else {
		wanting = l.List.markers.Match(line.Text)
	}
	for i := range wanting {
		wanting[i] |= l.List.unmarked[i]
	}
	for _, s := range p.followers {
		wanting.Add(s.index)
	}
	return wanting
}

// moveTo makes a line the process's current one.
func (l *Log) moveTo(p *process, line *lines.Line, isWanted bool) {
	// A line without a time keeps its place after the one before it.
	p.here.Time = p.here.Time.Next()
	if isWanted {
		p.here.Line = line.Number
	}
	if at := line.WrapperTime; at.Recorded {
		// Lines that no dialect wants may never get here, so they must not move the timeline.
		p.here.Time = p.wrapped.Shift(at)
		if isWanted {
			p.latestWrapped = max(p.latestWrapped, at.Nano)
			p.here.Time = l.advance(&p.wrapped, at)
		}
		l.Reach(p.here.Time)
	}
	if isWanted && l.GroupBy != "" {
		p.groups.set(line.Number, l.groupOf(line))
	}
	for _, s := range slices.Backward(p.followers) {
		s.Follow(s.following - 1)
	}
}

// dispatch reports whether a dialect has taken the line.
func (l *Log) dispatch(p *process, line *lines.Line, wanting marker.Owners) bool {
	p.offers++
	damageBefore := l.Source.Skipped
	taken := l.offerInTurn(InOrder, p, line, wanting)
	// A reader that takes a prefix for a part of the line's time cannot read that time.
	if !taken || l.Source.Skipped > damageBefore {
		var hadPrefix bool
		line, hadPrefix = l.learnPrefix(p, line)
		if hadPrefix && !taken {
			taken = l.offerInTurn(InOrder, p, line, wanting)
		}
	}
	if !taken {
		taken = l.offerInTurn(Fallback, p, line, wanting)
	}
	l.offerInTurn(Observer, p, line, wanting)
	return taken
}

// offerInTurn offers a line to the dialects of one turn until one takes it, and reports whether one has.
func (l *Log) offerInTurn(turn Turn, p *process, line *lines.Line, wanting marker.Owners) bool {
	for index := range wanting.All() {
		if l.List.dialects[index].Turn != turn {
			continue
		}
		isExcluded := p.owner != nil && p.owner.index != index && p.mayQuote(line)
		if !isExcluded && l.stream(p, index).read(line) {
			return true
		}
	}
	return false
}

func (l *Log) stream(p *process, index int) *Stream {
	if p.streams[index] == nil {
		s := &Stream{log: l, process: p, index: index, dialect: &l.List.dialects[index], lanes: map[string]*Lane{}}
		p.streams[index] = s
		s.reader = s.dialect.New(s)
		l.losses.hasLateWriter = l.losses.hasLateWriter || s.dialect.OutOfOrder
	}
	return p.streams[index]
}

func (s *Stream) read(line *lines.Line) bool {
	s.missed = s.process.offers > s.lastOffer+1
	s.lastOffer = s.process.offers
	if !s.reader.Read(line) || s.dialect.Turn == Observer {
		return false
	}
	if s.process.lastTaker != s {
		s.process.lastTaker = s
		s.Recognized()
	}
	return true
}

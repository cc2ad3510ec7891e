package analyze

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// sighting is one source's view of a request, reduced to what pairing compares.
type sighting struct {
	request *Request
	source  *capture.Source
	identity
	// path is that of its endpoint, or "".
	path    string
	outcome outcome
	// inKeyedLog says that its source has the host's ids for calls. See jointwins.go.
	inKeyedLog bool

	// start is when it was sent, legEnd when its leg ended or was refused, and
	// settled when its answer came or its caller stopped waiting.
	start, legEnd, settled span
	// breaks are the ends of streams that its source cannot tell apart, one of which may be its leg's.
	breaks []span
	// offset is what has been added to these times.
	offset time.Duration
}

// outcome is what a source knows of how a request ended.
type outcome uint8

const (
	outcomeOpen outcome = iota
	outcomeAnswered
	outcomeFailed
)

// sightingsOf returns a source's requests in the order of sending, with their times moved by offset.
func sightingsOf(in Input, offset time.Duration) []*sighting {
	bySending := func(a, b *Request) int { return a.Sent.Compare(b.Sent) }
	var sightings []*sighting
	for _, r := range slices.SortedStableFunc(in.Evidence.shifted(in.Source, offset), bySending) {
		s := &sighting{request: r, source: in.Source, identity: identify(r), outcome: outcomeOf(r), start: spanOf(r.Sent)}
		s.path = pathOf(r.Endpoint)
		s.offset = offset
		if leg := r.Leg(); leg != nil && leg.Refused() && leg.Headers.Time.Recorded {
			s.legEnd = spanOf(leg.Headers)
		} else if leg != nil && leg.Over() {
			s.legEnd = spanOf(leg.Ended)
		}
		for _, observed := range r.Breaks {
			s.breaks = append(s.breaks, spanOf(observed.Stamp))
		}
		for _, observed := range []*Observation{r.GaveUp, r.Answer, r.Failed, r.Disconnect} {
			if observed != nil && !s.settled.known {
				s.settled = spanOf(observed.Stamp)
			}
		}
		sightings = append(sightings, s)
	}
	markKeyedLog(sightings)
	return sightings
}

func pathOf(endpoint string) string { return strings.TrimPrefix(endpoint, wire.Origin(endpoint)) }

func outcomeOf(r *Request) outcome {
	mayBeMadeUp := r.Answer != nil && r.Answer.Kind == capture.KindError && r.Answer.Flags.Has(capture.Inferred)
	if r.Answer != nil && r.GaveUp == nil && !mayBeMadeUp {
		return outcomeAnswered
	}
	if r.Answer != nil {
		return outcomeOpen
	}
	if r.GaveUp != nil || r.Failed != nil || r.Disconnect != nil || legFailed(r) {
		return outcomeFailed
	}
	return outcomeOpen
}

// hidesMessages reports whether an answer may be among what the source of r could not read, or never shows.
func hidesMessages(r *Request) bool {
	return r.Opaque.Count > 0 || r.Lane.Hides.Any(capture.HidesAnswers)
}

// legFailed reports whether a request without an answer was refused, or its leg is seen to end empty.
func legFailed(r *Request) bool {
	leg := r.Leg()
	endedEmpty := leg != nil && leg.Over() && leg.Body == capture.BodyComplete && !hidesMessages(r)
	isPage := leg != nil && leg.Status == http.StatusOK && leg.ContentType == "text/html"
	return endedEmpty || isPage || (leg != nil && leg.Refused()) || r.Unreached()
}

// showsNoAnswer is true of a failure that cannot have come with an answer, as a late cancellation can.
func (s *sighting) showsNoAnswer() bool {
	r := s.request
	return s.outcome == outcomeFailed && (legFailed(r) || r.CallerFailed())
}

// stoppedUnanswered reports whether the caller cancelled or lost its transport, in a source that
// would have shown an answer. Its own timer is another matter: that may show an answer lost on the way.
func (s *sighting) stoppedUnanswered() bool {
	r := s.request
	leg := r.Leg()
	bodyHidden := leg != nil && leg.Body != capture.BodyComplete && leg.End.May(capture.EndEOF) && !s.isClient()
	answerMayBeHidden := bodyHidden || hidesMessages(r)
	stopped := r.GaveUp != nil || r.Disconnect != nil
	return stopped && r.Answer == nil && !r.CallerFailed() && !answerMayBeHidden
}

// isOpenLongAfter reports whether the wire shows the whole leg, still open and without an answer well after a time.
func (s *sighting) isOpenLongAfter(at span) bool {
	r := s.request
	leg := r.Leg()
	if leg == nil || s.isClient() || s.outcome != outcomeOpen || r.Answer != nil || !at.known {
		return false
	}
	showsAll := leg.Body == capture.BodyComplete && !hidesMessages(r)
	return showsAll && leg.End == capture.EndOpen && r.WatchedUntil.Recorded && r.WatchedUntil.Nano-at.to > int64(startsApart)
}

// endsBefore reports whether the source of s has nothing but the wait, and ends before another's outcome.
// That its leg is open then says nothing of what came after.
func (s *sighting) endsBefore(other *sighting) bool {
	r := s.request
	leg := r.Leg()
	sawDefect := cmp.Or(r.Invalid, r.Stray, r.Misnamed, r.Unfinished, r.Collision, r.Asked) != nil
	sawEnd := r.Delete != nil || (leg != nil && leg.Over())
	if s.outcome != outcomeOpen || r.Answer != nil || sawDefect || sawEnd || !r.WatchedUntil.Recorded {
		return false
	}
	// An event takes some time to get from one point to the other.
	isLater := func(end span) bool { return end.known && r.WatchedUntil.Nano < end.to+int64(instantsApart) }
	deletedLater := other.request.Delete != nil && isLater(spanOf(other.request.Delete.Opened))
	waitsLonger := other.showsOnlyWait() && other.request.WatchedUntil.Nano > r.WatchedUntil.Nano
	return isLater(other.settled) || isLater(other.legEnd) || deletedLater || waitsLonger
}

// showsOnlyWait reports whether the request is open at the end of a source that would have shown its answer.
func (s *sighting) showsOnlyWait() bool {
	r := s.request
	leg := r.Leg()
	legIsOpen := leg == nil || (!leg.Over() && (leg.Body == capture.BodyComplete || s.isClient() || !leg.Headers.Happened()))
	return s.outcome == outcomeOpen && r.Answer == nil && legIsOpen && !hidesMessages(r) && r.WatchedUntil.Recorded
}

// isAnsweredOnlyIn reports whether s still waits where its source ends, and the other is answered after that.
func (s *sighting) isAnsweredOnlyIn(other *sighting) bool {
	return !other.mayHaveFailed() && !other.showsOnlyWait() && s.endsBefore(other)
}

// mayHaveFailed is false for a clean end with a hidden body, which is nearly always an answer.
func (s *sighting) mayHaveFailed() bool {
	leg := s.request.Leg()
	return s.outcome == outcomeFailed || (leg != nil && !leg.End.May(capture.EndEOF))
}

// lacksMCPAndStart reports whether it shows neither MCP nor its start, like a line of a proxy's error log.
func (s *sighting) lacksMCPAndStart() bool { return !s.showsMCP() && !s.start.known }

// isProxysError reports whether it is a line of a proxy's error log about a response that broke.
func (s *sighting) isProxysError() bool {
	leg := s.request.Leg()
	return s.lacksMCPAndStart() && s.mayHaveFailed() && leg != nil && !leg.Refused()
}

func (s *sighting) hasJSONResponse() bool {
	leg := s.request.Leg()
	return leg != nil && wire.IsJSON(leg.ContentType)
}

func (s *sighting) showsMCP() bool { return !s.request.Lane.Hides.Any(capture.HidesProtocol) }

func (s *sighting) isClient() bool { return s.request.Lane.Vantage == capture.AtClient }

// writer is the kind of client and the kind of its log that it is from, or "" for any other source.
func (s *sighting) writer() string {
	if !s.isClient() {
		return ""
	}
	if s.inKeyedLog && s.source.Recorder != "" {
		return s.source.Recorder + " with keys"
	}
	if s.source.Recorder != "" && s.listsExchanges() {
		return s.source.Recorder + " with exchanges"
	}
	return s.source.Recorder
}

// listsExchanges reports whether its log has an entry for each HTTP response, and none for a call that still waits
// for one. A client that writes such a log, as MCP Inspector does, has its messages in another.
func (s *sighting) listsExchanges() bool {
	hides := s.request.Lane.Hides
	if !hides.Any(capture.HidesOpenLegs) {
		return false
	}
	if !s.request.Unseen {
		return !hides.Any(capture.HidesHeaders)
	}
	// The headers of a request that only its cancellation shows are hidden, whatever its log has of the others'.
	for _, lane := range s.source.Lanes {
		if !lane.Hides.Any(capture.HidesHeaders) {
			return true
		}
	}
	return false
}

// isOfSameKindOfClient reports whether the two are from two logs of one kind, which one kind of client wrote.
func (s *sighting) isOfSameKindOfClient(other *sighting) bool {
	return s.writer() != "" && s.writer() == other.writer()
}

// moments returns the times that were recorded, earliest first.
func (s *sighting) moments() []span {
	moments := make([]span, 0, 3)
	for _, moment := range []span{s.start, s.legEnd, s.settled} {
		if moment.known {
			moments = append(moments, moment)
		}
	}
	slices.SortFunc(moments, func(a, b span) int { return a.compare(b) })
	return moments
}

// ends returns the times at which another source may have seen it end. Some may be unknown.
func (s *sighting) ends() []span { return append([]span{s.legEnd, s.settled}, s.breaks...) }

func (s *sighting) isTimed() bool { return s.start.known || s.legEnd.known || s.settled.known }

// movedBy returns a copy of s as it would be on a clock that is later by offset.
func (s *sighting) movedBy(offset time.Duration) *sighting {
	moved := *s
	moved.offset += offset
	moved.start = s.start.add(offset)
	moved.legEnd = s.legEnd.add(offset)
	moved.settled = s.settled.add(offset)
	moved.breaks = nil
	for _, at := range s.breaks {
		moved.breaks = append(moved.breaks, at.add(offset))
	}
	return &moved
}

// identity is what names a request across sources. A part that is hidden is empty.
type identity struct {
	session, method, name string
	id                    capture.ID
	callKey               capture.Secret
}

func identify(r *Request) identity {
	names := identity{session: r.Session.Hash(), method: r.Method, name: r.Name, callKey: capture.Secret(r.CallKey.Hash())}
	if r.ID.Known() {
		names.id = r.ID
	}
	return names
}

func differ[T ~string](a, b T) bool { return a != "" && b != "" && a != b }

func agree[T ~string](a, b T) bool { return a != "" && a == b }

// contradicts reports whether the two cannot be one request.
func (a identity) contradicts(b identity) bool {
	return differ(a.session, b.session) || differ(a.id, b.id) || differ(a.method, b.method) ||
		differ(a.callKey, b.callKey) || !mayBeOneTool(a.name, b.name)
}

// mayBeOneTool allows for a host that puts its name for the server before the tool's, as in
// inventory_lookup, and that replaces the characters which its model does not take.
func mayBeOneTool(a, b string) bool {
	if a == "" || b == "" || a == b {
		return true
	}
	if len(a) < len(b) {
		a, b = b, a
	}
	return strings.HasSuffix("_"+toolSeparators.Replace(a), "_"+toolSeparators.Replace(b))
}

var toolSeparators = strings.NewReplacer("-", "_", ".", "_", "/", "_", ":", "_", " ", "_")

// names reports whether the two have one name. A host's id for a call is one only in its time, since some models
// number their calls from the start in every conversation.
func (a identity) names(b identity) bool { return a.namesForGood(b) || agree(a.callKey, b.callKey) }

// namesForGood reports whether the two are one request, whatever their times say.
func (a identity) namesForGood(b identity) bool {
	return agree(a.session, b.session) && agree(a.id, b.id)
}

// resembles reports whether the two share something, which other requests may have too.
func (a identity) resembles(b identity) bool { return agree(a.id, b.id) || agree(a.method, b.method) }

// span is a reading of a clock, which is as long as the clock's tick.
type span struct {
	from, to int64
	known    bool
}

func spanOf(m Stamp) span {
	if !m.Happened() || !m.Time.Recorded {
		return span{}
	}
	// A time can be uncertain for longer than any tick, which says nothing of use here.
	const longestTick = int64(time.Minute)
	return span{from: m.Time.Nano, to: m.Time.Nano + min(m.Time.Latest()-m.Time.Nano, longestTick), known: true}
}

func (s span) add(d time.Duration) span {
	return span{from: s.from + int64(d), to: s.to + int64(d), known: s.known}
}

func (s span) compare(other span) int { return cmp.Compare(s.from, other.from) }

// after returns by how much s is surely later than other, or 0.
func (s span) after(other span) time.Duration { return time.Duration(max(s.from-other.to, 0)) }

// distance returns the least time that can lie between the two.
func (s span) distance(other span) time.Duration { return max(s.after(other), other.after(s)) }

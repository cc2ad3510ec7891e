package analyze

import (
	"slices"
	"time"

	"mcpaudit/capture"
)

// How far apart two sources may put the times of one request, once their clocks are aligned.
const (
	// startsApart is for sightings that share an id or a method. It allows for a slow connection.
	startsApart = 2 * time.Second
	// instantsApart is for the two ends of one event: nginx logs a cut, and the client sees it.
	instantsApart = 250 * time.Millisecond
	// unknownWait stands in for the wait of a call whose start is not known. Few hosts wait longer.
	unknownWait = 5 * time.Minute
)

// The cost of a pairing is how far its times are apart, plus these for what else speaks against it.
const (
	// costOfOtherOutcome: one saw an answer and the other did not, which is rare and of interest.
	costOfOtherOutcome = time.Second
	// costOfOtherEnd: one saw trouble and the other a clean end, which is how a lost leg can look too.
	costOfOtherEnd = 100 * time.Millisecond
	// costOfOtherPath: a proxy may rewrite the path, but seldom does.
	costOfOtherPath = 500 * time.Millisecond
	// costOfLooseFit: no two times coincide, and one failure only lies within the other's wait.
	costOfLooseFit = 5 * time.Second
	// costOfNoName ranks every pairing by time below every pairing by session and id.
	costOfNoName = 1000 * time.Hour
)

// cost returns how much speaks against s being a sighting of g, and false if it cannot be one.
// The group's best sighting decides, since each shows other times.
func (g *group) cost(s *sighting) (least time.Duration, possible bool) {
	// The logs that have a host's id for a call are written on one clock.
	isOfItsTime := func(other *sighting) bool { return !other.isTimed() || overlap(s, other, startsApart) }
	isNamed := g.namesForGood(s.identity) || (g.names(s.identity) && slices.ContainsFunc(g.sightings, isOfItsTime))
	resembles := g.resembles(s.identity)
	for _, other := range g.sightings {
		if !isNamed && areStrangers(s, other, resembles) {
			return 0, false
		}
		cost, fits := timeCost(s, other, resembles)
		if isNamed && !fits {
			cost, fits = startGap(s, other), true
		}
		if !fits {
			continue
		}
		cost += penalties(s, other)
		if !possible || cost < least {
			least = cost
			possible = true
		}
	}
	if isNamed {
		return min(least, costOfNoName-1), true
	}
	return costOfNoName + least, possible
}

// areStrangers reports whether two sightings that no session and id tie together are of different requests.
func areStrangers(a, b *sighting, resembles bool) bool {
	// Two logs of one kind of client are two clients, unless one is a copy.
	if a.isOfSameKindOfClient(b) {
		return a.start != b.start || a.settled != b.settled || a.legEnd != b.legEnd
	}
	if wouldHideFailure(a, b) || wouldHideFailure(b, a) || areOfTwoEras(a, b) || areOfTwoEras(b, a) {
		return true
	}
	if resembles {
		return false
	}
	return rulesOut(a, b) || rulesOut(b, a)
}

// wouldHideFailure reports whether a client had its answer, and the other sighting shows that none came.
// The client's word would prevail, and every client has an id 3 and a tools/call.
func wouldHideFailure(client, other *sighting) bool {
	hadAnswer := client.isClient() && client.outcome == outcomeAnswered
	hidesFailure := hadAnswer && other.showsNoAnswer() && !isRepeatedTry(other, client)
	return hidesFailure || wouldHideStop(client, other) || (hadAnswer && other.isOpenLongAfter(client.settled)) ||
		wouldExcuse(client, other)
}

// wouldExcuse reports whether one request is no fault without an answer, and the other is only known to have failed.
// A pasted timeout is not the handshake's first try, an open subscription, or a call that somebody stopped.
func wouldExcuse(harmless, other *sighting) bool {
	r := harmless.request
	failed := other.request
	hadMadeUpError := failed.Failed != nil && failed.Failed.Kind == capture.KindError
	if (!failed.CallerFailed() && !hadMadeUpError) || r.CallerFailed() || agree(harmless.id, other.id) {
		return false
	}
	if r.RestOfSession.Replaced || r.Method == methodListen {
		return !agree(harmless.method, other.method)
	}
	wasStopped := r.GaveUp != nil && r.GaveUp.Means == capture.MeansAbort
	stoppedTogether := harmless.settled.known && other.settled.known && harmless.settled.distance(other.settled) <= instantsApart
	// An application's own timer can cancel in a user's words.
	return wasStopped && (failed.GaveUp == nil || !stoppedTogether)
}

// wouldHideStop reports whether one sighting had its answer well before the caller of the other stopped
// waiting for one. Joined, they would pass for a signal that fired after its call had returned.
func wouldHideStop(answered, other *sighting) bool {
	if answered.outcome != outcomeAnswered || !other.stoppedUnanswered() {
		return false
	}
	end := answered.settled
	if !end.known {
		end = answered.legEnd
	}
	return end.known && other.settled.known && other.settled.after(end) > instantsApart
}

// areOfTwoEras reports whether the wire has one request in a protocol without sessions, and the other in a session.
func areOfTwoEras(stateless, other *sighting) bool {
	isOnTheWire := !stateless.isClient() && !other.isClient()
	return isOnTheWire && stateless.request.Stateless() && stateless.session == "" && other.session != ""
}

// rulesOut reports whether the way in which a line ended cannot go with how another request did.
// Such a line names nothing, and must not make its failure vanish into a healthy request.
func rulesOut(line, other *sighting) bool {
	leg, otherLeg := line.request.Leg(), other.request.Leg()
	switch {
	case isRepeatedTry(line, other) || isRepeatedTry(other, line):
		return false
	case outcomesDiffer(line, other):
		return true
	case leg == nil:
		return false
	case leg.Flags.Has(capture.CallStream) && otherLeg != nil && otherLeg.Refused():
		// A stream that broke had a status of 200.
		return true
	case leg.Refused() && hasOtherStatus(leg, otherLeg) && (leg.Status/100 == 4 || otherLeg.Status/100 == 4):
		// A proxy may put its own 5xx in the place of another, and passes any other status on.
		return true
	case leg.Refused() && line.request.CallerFailed():
		// Its own source saw the caller wait on, as during a pause before a retry.
		return false
	case leg.Refused():
		// A refusal reaches its caller at once, unless that has left. This is rather the cancellation after the timeout.
		gaveUp := other.request.GaveUp
		outwaited := line.start.known && line.legEnd.known && other.settled.known &&
			other.settled.after(line.start) > instantsApart && other.settled.after(line.legEnd) == 0
		return gaveUp != nil && gaveUp.Kind != capture.KindEnd && !outwaited && (otherLeg == nil || !otherLeg.Refused())
	}
	return leg.End == capture.EndError && other.outcome == outcomeAnswered && otherLeg != nil && otherLeg.End == capture.EndEOF
}

// hasOtherStatus reports whether both legs were refused, and each with a status of its own. other may be nil.
func hasOtherStatus(leg, other *Leg) bool {
	return other != nil && leg.Refused() && other.Refused() && leg.Status > 0 && other.Status > 0 && leg.Status != other.Status
}

// endsDiffer reports whether one leg surely broke and the other surely did not, or they had two statuses.
func endsDiffer(a, b *sighting) bool {
	leg, other := a.request.Leg(), b.request.Leg()
	if leg == nil || other == nil {
		return false
	}
	onlyBroke := func(broken, clean *Leg) bool { return broken.End == capture.EndError && clean.End == capture.EndEOF }
	return hasOtherStatus(leg, other) || onlyBroke(leg, other) || onlyBroke(other, leg)
}

func outcomesDiffer(a, b *sighting) bool {
	return a.outcome != outcomeOpen && b.outcome != outcomeOpen && a.outcome != b.outcome
}

// isRepeatedTry reports whether a line of a proxy's error log can be about a try that the
// proxy repeated with success, on its next upstream, for a request that another source saw succeed.
func isRepeatedTry(line, captured *sighting) bool {
	leg := line.request.Leg()
	mayBeRepeated := line.lacksMCPAndStart() && leg != nil && leg.Refused() && leg.Tie != capture.Certain
	return mayBeRepeated && captured.start.known && captured.outcome == outcomeAnswered && !differ(line.path, captured.path)
}

func penalties(a, b *sighting) (cost time.Duration) {
	if outcomesDiffer(a, b) {
		cost += costOfOtherOutcome
	} else if a.mayHaveFailed() != b.mayHaveFailed() {
		cost += costOfOtherEnd
	}
	if endsDiffer(a, b) {
		cost += costOfOtherEnd
	}
	if differ(a.path, b.path) {
		cost += costOfOtherPath
	}
	return cost
}

func startGap(a, b *sighting) time.Duration {
	if !a.start.known || !b.start.known {
		return 0
	}
	return a.start.distance(b.start)
}

// timeCost compares the times that both sightings have.
func timeCost(a, b *sighting, resembles bool) (time.Duration, bool) {
	if b.isClient() && !a.isClient() {
		a, b = b, a
	}
	if a.timedOutBefore(b) {
		return 0, false
	}
	if a.start.known && b.start.known {
		cost, fits := startCost(a, b, resembles)
		if fits {
			return cost + min(endGap(a, b), time.Second), true
		}
		if isLoggedAtEnd(a, b) || isLoggedAtEnd(b, a) {
			return costOfLooseFit, true
		}
		// The start of an error's request is worked out from its time limit, and may be off.
		// Progress can have made the wait longer than the limit, and nothing makes it shorter.
		startsLate := a.isClient() && a.request.GaveUp != nil && b.start.after(a.start) > startsApart
		if (!a.request.Unseen && !b.request.Unseen) || startsLate {
			return 0, false
		}
	}
	if gap, known := endDistance(a, b); known && gap <= instantsApart {
		return gap, true
	}
	if isLaterRefusal(a, b) || isLaterRefusal(b, a) {
		return instantsApart, true
	}
	if isRepeatedTry(a, b) || isRepeatedTry(b, a) {
		return costOfLooseFit, overlap(a, b, 0)
	}
	if a.outcome == outcomeAnswered || b.outcome == outcomeAnswered {
		return costOfLooseFit, resembles && overlap(a, b, startsApart)
	}
	return looseCost(a, b)
}

// timedOutBefore reports whether the caller of s had timed out about when the other was sent. That is its next call.
func (s *sighting) timedOutBefore(other *sighting) bool {
	stop := s.request.GaveUp
	hasTimedOut := stop != nil && stop.Means == capture.MeansTimeout && s.settled.known
	return hasTimedOut && !s.start.known && other.start.known && other.start.from > s.settled.to-int64(instantsApart)
}

// isLaterRefusal reports whether a line of an error log gives the status of a request of which an access log
// has only the start. The combined format has no duration, so the two are as far apart as the proxy's timer.
func isLaterRefusal(line, logged *sighting) bool {
	leg, loggedLeg := line.request.Leg(), logged.request.Leg()
	sameRefusal := leg != nil && loggedLeg != nil && leg.Refused() && leg.Status == loggedLeg.Status
	hasOneEndEach := !line.start.known && line.legEnd.known && logged.start.known && !logged.legEnd.known
	return sameRefusal && hasOneEndEach && logged.start.after(line.legEnd) == 0 && line.legEnd.after(logged.start) <= unknownWait
}

// isLoggedAtEnd reports whether a failed request has a line with one time, and that is when the other's leg failed.
func isLoggedAtEnd(line, other *sighting) bool {
	bothFailed := line.outcome == outcomeFailed && other.outcome == outcomeFailed
	return line.hasOneTime() && bothFailed && other.legEnd.known && line.start.distance(other.legEnd) <= instantsApart
}

// hasOneTime reports whether s is a gateway's line without a duration. The combined format does not say whether its
// time is the start, as in Apache, or the end, as in nginx.
func (s *sighting) hasOneTime() bool {
	leg := s.request.Leg()
	return !s.isClient() && leg != nil && leg.Over() && !s.legEnd.known
}

// startCost compares two starts. If only one of the sightings is a client's, it is a.
func startCost(a, b *sighting, resembles bool) (time.Duration, bool) {
	gap := a.start.distance(b.start)
	if a.isClient() == b.isClient() {
		return gap, gap <= instantsApart || (resembles && gap <= startsApart)
	}
	// A request reaches the wire after its client logged it, and before the client has its outcome.
	// The nearest start can be the wrong one: a request that needs a new connection comes 150 ms late.
	impossibleBy := a.start.after(b.start)
	if a.settled.known {
		impossibleBy = max(impossibleBy, b.start.after(a.settled))
	}
	const weightOfImpossible = 10
	cost := gap + weightOfImpossible*impossibleBy
	if resembles {
		// A coding agent logs a call before it asks its user for permission, which can take any time.
		return cost, gap <= startsApart || (a.settled.known && impossibleBy == 0)
	}
	return cost, gap <= startsApart && impossibleBy <= skew
}

// endGap is endDistance where it is known, and otherwise no argument.
func endGap(a, b *sighting) time.Duration {
	if a.outcome == outcomeFailed && !a.legEnd.known {
		// A leg that was lost ends long before its caller gives up, and one that was given up may end long after.
		// But most errors come from a leg that is over.
		hadError := a.request.GaveUp == nil && a.request.Failed != nil && a.settled.known
		if hadError && b.legEnd.known {
			return b.legEnd.after(a.settled)
		}
		return 0
	}
	gap, _ := endDistance(a, b)
	return gap
}

// endDistance returns how near an end of one comes to an end of the other.
func endDistance(a, b *sighting) (least time.Duration, known bool) {
	for _, x := range a.ends() {
		for _, y := range b.ends() {
			if x.known && y.known && (!known || x.distance(y) < least) {
				least = x.distance(y)
				known = true
			}
		}
	}
	return least, known
}

// looseCost pairs a failure that one source has with the wait in which the other puts it.
func looseCost(a, b *sighting) (time.Duration, bool) {
	if !a.mayHaveFailed() || !b.mayHaveFailed() || !overlap(a, b, startsApart) {
		return 0, false
	}
	gap, _ := endDistance(a, b)
	// Any two loose fits are about as good as each other, so the gap only breaks a tie.
	return costOfLooseFit + gap/(unknownWait/time.Millisecond), true
}

// overlap reports whether the two can have been in flight at one time, give or take a margin.
func overlap(a, b *sighting, margin time.Duration) bool {
	if !a.isTimed() || !b.isTimed() {
		return false
	}
	return a.lifetime().distance(b.lifetime()) <= margin
}

// lifetime is from the first to the last time of a timed sighting.
func (s *sighting) lifetime() span {
	moments := s.moments()
	life := span{from: moments[0].from, to: moments[len(moments)-1].to, known: true}
	if !s.start.known && s.request.GaveUp != nil {
		life.from -= int64(unknownWait)
	}
	return life
}

package analyze

import (
	"cmp"
	"net/http"
	"slices"
	"sort"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// complete fills in the Request from the state around it.
func (r *correlator) complete(c *call) {
	s := c.home
	c.Session = s.session
	c.Endpoint = cmp.Or(c.scope.endpoint, s.endpoint)
	c.Server = s.server
	c.UserAgent = c.post.sender.agent
	c.Group = c.post.group
	c.WatchedUntil = r.watchedUntil
	fill(&c.Client, s.client)
	fill(&c.Protocol, s.protocol)
	c.completeLane()
	if c.Lane.Transport != capture.Stdio {
		c.completeLegs()
	}
	c.dropAnswerAfterClose()
	c.completeAnswer()
	r.completeGaps(c)
	c.RestOfSession.MovedOn = c.movedOn()
	c.RestOfSession.UsedList = c.usedList()
	c.RestOfSession.CountsFromZero = s.numbered && s.lowestID == 0
	if c.Answer != nil && c.GaveUp == nil && !c.post.Refused() {
		c.Stderr = nil
		return
	}
	c.RoundTrip = c.roundTrip()
	c.allowForFetchTimer()
	c.settleClosing()
	c.completeSession()
	c.placeCancelBeforeCleanUp()
	c.doubtEarlyFailure()
	c.RestOfSession.MissedStream = r.missedStandalone(c)
	if c.closedWithSession() || c.mayHaveTimedOutBeforeClosing() {
		c.Lane.Hides |= capture.HidesGiveUps
	}
	if c.Answer == nil && c.GaveUp == nil && c.Failed == nil && c.Disconnect == nil {
		c.completeOpen()
	}
	c.explainBy(r.outages)
}

// usedList reports whether the client of c called a tool after c had listed them. Without a session or a pipe, that
// may have been another client.
func (c *call) usedList() bool {
	hasOneClient := c.home.session != "" || c.home.transport == capture.Stdio
	return c.Method == methodTools && c.Answer != nil && hasOneClient && c.home.lastToolCall > c.Answer.seq
}

// movedOn reports whether the client sent a request after c or, if c has an answer, after that. One that it sent
// alongside does not show that it has outlived the answer.
func (c *call) movedOn() bool {
	lastSent := c.home.lastSent
	switch {
	case c.Method == methodDiscover && c.scope.lane.lastHandshake > c.Sent.seq:
		// Had that been its own client's, it would have replaced the probe.
		return false
	case c.Answer == nil:
		return lastSent > c.Sent.seq+len(c.post.calls)
	case !c.Answer.Time.Recorded:
		// An event without a time is sorted to the start of its stream.
		return lastSent > max(c.Answer.seq, c.post.Ended.seq)
	}
	return lastSent > c.Answer.seq
}

// longestRoundTrip is above any link's. A response that takes longer has waited for the server.
const longestRoundTrip = 500 * time.Millisecond

func (c *call) roundTrip() time.Duration {
	for _, x := range []*exchange{c.cancel, c.post} {
		if x == nil || (x == c.post && x.ContentType != capture.EventStream) || !x.Headers.Time.Recorded {
			continue
		}
		if took, timed := x.Headers.Time.Since(x.Opened.Time); timed && took <= longestRoundTrip {
			return took
		}
	}
	return 0
}

func (c *call) completeLane() {
	if c.Disconnect == nil || c.Lane.Transport == 0 {
		c.Lane.Transport = c.home.transport
	}
	switch {
	case c.AwaitsEndpoint:
		c.Lane.Transport = capture.Legacy
	case c.bridged:
		// The pipe leads to a bridge, whose HTTP this lane does not show.
		c.Lane.Transport = capture.Streamable
		c.Lane.Hides |= capture.HidesHTTP
	case c.Lane.Transport == 0 && c.post.number != 0 && !c.Lane.Hides.Any(capture.HidesSessions):
		// The source shows the URL, and it had no mark of the legacy transport.
		c.Lane.Transport = capture.Streamable
	}
	if wire.ClientNamed(c.Client) == capture.AISDK {
		// On stdio nothing else shows it. Both versions of the Python SDK have one name, and other habits.
		fill(&c.Lane.SDK, capture.AISDK)
	}
	if c.post.last().Flags.Has(capture.Uncancelled) {
		c.Lane.Hides &^= capture.HidesCancels | capture.HidesGiveUps
	}
	// A stateless caller gives up by closing its leg.
	closesUnseen := c.Stateless() && c.Lane.Hides.Any(capture.HidesAborts)
	if c.Lane.SDK.Habits().SilentGiveUp || closesUnseen {
		c.Lane.Hides |= capture.HidesGiveUps
	}
}

func (c *call) completeLegs() {
	post := c.post
	c.address = post.sender.address
	answeredElsewhere := c.Answer != nil && c.answeredOn != post &&
		(c.answeredOn != nil || c.Answer.Kind != capture.KindError)
	if post.Refused() && answeredElsewhere {
		// The answer came all the same, by a way that the source may not show.
		if c.answeredOn.isStandalone() {
			// The status may have reached the caller first.
			c.Answer.Tie = max(c.Answer.Tie, capture.BestFit)
		}
		c.Retried = append(c.Retried, post.asEarlierTry())
		post = &exchange{Leg: Leg{Verb: post.Verb, End: capture.EndAny}}
		c.post = post
	}
	c.Legs = append(make([]*Leg, 0, 1+len(post.resumes)), &post.Leg)
	for _, x := range post.resumes {
		c.Legs = append(c.Legs, &x.Leg)
	}
	c.completeChannel()

	// A leg with no recorded end is open, or ended in a way that the lane hides.
	unrecorded := capture.EndOpen
	if c.Lane.Hides.Any(capture.HidesCleanEnds) {
		unrecorded |= capture.EndEOF
	}
	if c.Lane.Hides.Any(capture.HidesBreaks) {
		unrecorded |= capture.EndError
	}
	for _, leg := range c.Legs {
		fill(&leg.End, unrecorded)
	}
	if c.Channel != nil {
		fill(&c.Channel.End, unrecorded)
	}
}

func (c *call) completeChannel() {
	if c.channel != nil {
		c.Channel = &c.channel.Leg
		looksEmpty := c.Channel.Verb == http.MethodGet && c.Channel.Events == 0
		// A client logs each message by itself, and not as a part of the stream.
		if c.Channel.Tie != capture.Certain && looksEmpty && c.Lane.Vantage != capture.AtClient {
			// The client had the endpoint event, so the stream was not as empty as it looks.
			c.Channel.Body = capture.BodyNotCaptured
		}
		return
	}
	if c.Lane.Transport != capture.Legacy || c.Notification || c.AwaitsEndpoint {
		return
	}
	c.Channel = new(Leg)
	omitted := c.Unseen && c.Lane.Hides.Any(capture.HidesOpenLegs)
	shouldBeThere := !c.Lane.Hides.Any(capture.HidesHeaders) && c.post.number != 0
	if omitted || shouldBeThere {
		c.Channel.End = capture.EndAny
		c.Channel.Body = capture.BodyNotCaptured
	}
}

func (c *call) completeAnswer() {
	timedOut := c.GaveUp != nil && c.GaveUp.Means == capture.MeansTimeout && !c.GaveUp.MayFollowReturn
	if timedOut && c.hasRetypedAnswer() && !c.GaveUp.Before(c.Answer.Stamp) {
		c.rejectAnswer()
	}
	if c.hasRetypedAnswer() && c.Lane.SDK.Habits().KeepsIDType && !c.RestOfSession.Acknowledged {
		// Only the kind of client says that it has refused the answer.
		c.Answer.Tie = max(c.Answer.Tie, capture.BestFit)
		c.rejectAnswer()
	}
	leg := c.post.last()
	endedCleanly := leg.Over() && leg.End.May(capture.EndEOF)
	if c.Answer == nil && c.Unfinished != nil && c.Lane.SDK.Habits().AcceptsUnfinished && endedCleanly && !timedOut {
		c.Answer = c.Unfinished
		c.Unfinished = nil
	}
	if c.Answer == nil {
		c.Stray = cmp.Or(c.fromLeg(c.post.stray), c.Stray)
		c.Invalid = cmp.Or(c.fromLeg(c.post.invalid), c.Invalid)
	}
	for _, ask := range c.asks {
		repliedInTime := ask.replied.Happened() && (c.GaveUp == nil || !c.GaveUp.Before(ask.replied))
		isFirmest := c.Asked == nil || ask.Tie < c.Asked.Tie
		if ((!ask.withdrawn && !repliedInTime) || c.failedWithTimeoutOf(ask)) && isFirmest {
			c.Asked = &ask.Observation
		}
	}
}

// fromLeg returns an observation on the call's leg, which in a batch may be another's.
func (c *call) fromLeg(observed *Observation) *Observation {
	if observed == nil || c.post.batch == nil || observed.ID == c.ID {
		return observed
	}
	shared := *observed
	shared.Tie = capture.BestFit
	return &shared
}

// completeOpen fills in what is known of a call whose end the source does not show.
func (c *call) completeOpen() {
	c.Stderr = c.scope.lane.stderrOf(c)
	wait, timed := c.WatchedUntil.Since(c.Sent.Time)
	if timed && c.Limit > 0 && wait > c.Limit {
		c.WatchedUntil = c.Sent.Time.Add(c.Limit)
		c.RestOfSession.OutlivedLimit = true
	}
}

// missedStandalone reports whether the standalone stream of c's session may have been opened before the capture
// began, or in one of its gaps. A log shows the server's messages whichever stream they came on.
func (r *correlator) missedStandalone(c *call) bool {
	s := c.home
	onTheWire := c.post.number != 0 && c.Lane.Vantage == capture.AtWire
	if !onTheWire || s.session == "" || c.Lane.Transport != capture.Streamable {
		return false
	}
	if get := s.standalone; get != nil && (get.Refused() || !c.Sent.Before(get.Opened)) {
		return false
	}
	// A sanitiser may have dropped the header that issued the session.
	issueIsHidden := s.lane.lastHandshake > 0 && len(s.lane.issued) == 0
	beganEarlier := !s.issued.Happened() && !issueIsHidden
	return beganEarlier || (len(r.source.Gaps) > 0 && !isHandshake(c.Method))
}

// together is how close two streams end when one act ended both.
const together = 25 * time.Millisecond

func (c *call) completeSession() {
	s := c.home
	afterSent := func(m Stamp) bool { return m.seq > c.Sent.seq }
	n := sort.Search(len(s.deletes), func(i int) bool { return afterSent(s.deletes[i].Opened) })
	for _, x := range s.deletes[n:min(len(s.deletes), n+rivals)] {
		// Where sessions are hidden, every client's DELETE is in one scope.
		if c.sameClient(x, "") {
			c.Delete = &x.Leg
			break
		}
	}
	if c.issuer != nil && !c.Stateless() && !c.Flags.Has(capture.Unsent) && !c.Lane.Hides.Any(capture.HidesSessions) {
		c.Issued = &Observation{Stamp: c.issuer.issued, Kind: capture.KindHeaders}
		if c.issuer.used {
			c.Issued.Tie = capture.BestFit
		}
	}

	lastAnswered := s.lastAnswered
	n = sort.Search(len(s.refusals), func(i int) bool { return afterSent(s.refusals[i].Stamp) })
	if n < len(s.refusals) {
		c.Gone = &s.refusals[n].Observation
		lastAnswered = s.refusals[n].lastAnswered
	}
	_, over := c.window()
	if leg := c.Leg(); leg != nil && leg.Over() {
		over = min(over, leg.Ended.seq)
		from, _ := slices.BinarySearch(s.ends, leg.Ended.Time.Nano-int64(together))
		to, _ := slices.BinarySearch(s.ends, leg.Ended.Time.Nano+int64(together))
		c.RestOfSession.Siblings = leg.Ended.Time.Recorded && to-from > 1
	}
	c.RestOfSession.Lived = lastAnswered > over
	c.RestOfSession.SurelyStreamable = s.transport == capture.Streamable
	c.RestOfSession.HiddenStream = s.hiddenStream
	c.RestOfSession.NoneIssued = len(s.lane.issued) == 0
	if c.post.Refused() {
		refused := c.post.Headers.seq
		// Where sessions are hidden, a new handshake may have started another.
		renewed := s.session == "" && s.lane.lastHandshake > refused
		c.RestOfSession.Honoured = max(s.lastAnswered, s.lastServed) > refused && !renewed
		c.RestOfSession.Accepted = max(s.lastAnswered, s.lastAccepted) > refused && !renewed
		c.RestOfSession.StillKnown = c.sessionOutlivedRefusal()
		c.completeNextTry()
	}
}

// sessionOutlivedRefusal reports whether some server still seemed to hold the session that was refused to c.
func (c *call) sessionOutlivedRefusal() bool {
	refused := c.post.Headers
	if c.channel != nil && c.channel.Status == http.StatusOK {
		// On HTTP+SSE a session lives as long as its stream.
		return !c.channel.Over() || (c.channel.End == capture.EndClientAbort && refused.Before(c.channel.Ended))
	}
	deletes := c.home.deletes
	if c.home.session == "" || len(deletes) == 0 {
		return false
	}
	first := deletes[0]
	return first.Status/100 == 2 && refused.Before(first.Opened)
}

// completeNextTry decides whether the client of a refused call can still send it again.
func (c *call) completeNextTry() {
	s := c.home
	refused := c.post.Headers.seq
	// Without ids, the next try is a request of its own.
	wasFollowed := redirected(&c.post.Leg) && !c.ID.Known() && s.lastSent > refused
	hasDeleted := len(s.deletes) > 0 && s.deletes[len(s.deletes)-1].Opened.seq > refused
	hasClosedChannel := c.channel != nil && c.channel.End == capture.EndClientAbort && c.channel.Ended.seq > refused
	hasLeft := s.lane.lastLeft > refused || hasDeleted || hasClosedChannel
	// Today's TypeScript and Go clients do not follow such a redirect, and older ones may have left the capture's view.
	isOutOfView := c.post.leadsToOtherOrigin() && !hasLeft
	// A refusal can come in place of 100 Continue, and the body with the id is then sent only with the next try.
	invitesRetry := challenged(&c.post.Leg) || c.post.transient() || c.post.Status == http.StatusExpectationFailed
	mayBeFollowed := invitesRetry && c.ID == "" && c.Method == "" && s.lastSent > refused
	c.RestOfSession.MaybeRepeated = c.RestOfSession.MaybeRepeated || isOutOfView || mayBeFollowed
	c.RestOfSession.NoMoreTries = c.RestOfSession.NoMoreTries || hasLeft || isOutOfView || wasFollowed
}

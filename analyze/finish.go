package analyze

import (
	"cmp"
	"net/http"
	"slices"
	"sort"
	"time"

	"mcpaudit/capture"
)

// finish hands over the requests that were held to the end of the source.
func (r *replay) finish() {
	held := slices.DeleteFunc(r.held.calls, func(c *call) bool { return c.done })
	byScope, byLane := map[*pool][]*call{}, map[*pool][]*call{}
	firstTrouble := map[*scope]int{}
	sifted := map[*scope]bool{}
	for _, c := range held {
		if s := c.home; !sifted[s] {
			s.deletes, sifted[s] = slices.DeleteFunc(s.deletes, failedDelete), true
		}
		if c.Notification || c.Sequel.Replaced || c.Answer != nil && (c.GaveUp == nil || c.Answer.Before(c.GaveUp.Mark)) {
			continue
		}
		if _, ok := firstTrouble[c.scope]; !ok && (c.GaveUp != nil || c.post.Body == capture.BodyComplete) {
			firstTrouble[c.scope] = c.Sent.seq
		}
		if !c.post.Refused() && c.Method != "subscriptions/listen" {
			byScope[&c.scope.pool] = append(byScope[&c.scope.pool], c)
			byLane[&c.scope.lane.pool] = append(byLane[&c.scope.lane.pool], c)
		}
	}
	// What names the session is the better evidence, and goes first.
	for _, pools := range []map[*pool][]*call{byScope, byLane} {
		for p, stuck := range pools {
			if len(p.signs) > 0 {
				eliminate(p, stuck)
			}
		}
	}
	for _, c := range held {
		if r.stopped {
			return
		}
		trouble, troubled := firstTrouble[c.scope]
		if aftermath := c.Notification && (troubled && trouble < c.Sent.seq || c.afterTheEnd()); !aftermath {
			r.handOver(c)
		}
	}
}

func failedDelete(x *exchange) bool {
	return x.Refused() || !x.Headers.Happened() && x.End == capture.EndError
}

// afterTheEnd reports whether c was sent into a session that was already over.
func (c *call) afterTheEnd() bool {
	s := cmp.Or(c.issuer, c.scope)
	return len(s.deletes) > 0 && s.deletes[0].Opened.seq < c.post.Headers.seq || s.channel != nil && s.channel.over() && s.channel.Ended.seq < c.Sent.seq
}

// complete fills in the Request from the state around it.
func (r *replay) complete(c *call) {
	s := c.home
	c.Session, c.Endpoint, c.Horizon = s.session, cmp.Or(c.scope.endpoint, s.endpoint), r.horizon
	c.Client, c.Server, c.Protocol = cmp.Or(c.Client, s.client), s.server, cmp.Or(c.Protocol, s.protocol)
	if c.Disconnect == nil || c.Lane.Transport == 0 {
		c.Lane.Transport = s.transport
	}
	if c.Lane.Transport == 0 && c.post.number != 0 && !c.Lane.Hides.Any(capture.HidesSessions) {
		// The source shows the URL, and it had no mark of the legacy transport.
		c.Lane.Transport = capture.Streamable
	}
	// A stateless caller gives up by closing its leg.
	if c.Lane.SDK == capture.Python || c.Stateless() && c.Lane.Hides.Any(capture.HidesAborts) {
		c.Lane.Hides |= capture.HidesGiveUps
	}
	if c.Lane.Transport != capture.Stdio {
		c.completeLegs()
	}
	c.completeAnswer()
	if c.Answer == nil || c.GaveUp != nil || c.post.Refused() {
		c.settleClosing()
		c.completeSession()
		if c.closedWithSession() {
			c.Lane.Hides |= capture.HidesGiveUps
		}
	}
}

func (c *call) completeLegs() {
	post := c.post
	if c.Answer != nil && post.Refused() && c.answeredOn != post && (c.answeredOn != nil || c.Answer.Kind != capture.KindError) {
		// The answer came all the same, by a way that the source may not show.
		c.Retried = append(c.Retried, &post.Leg)
		post = &exchange{Leg: Leg{Verb: post.Verb, End: capture.EndAny}}
		c.post = post
	}
	c.Legs = append(make([]*Leg, 0, 1+len(post.resumes)), &post.Leg)
	for _, x := range post.resumes {
		c.Legs = append(c.Legs, &x.Leg)
	}
	switch {
	case c.channel != nil:
		c.Channel = &c.channel.Leg
		if c.Channel.Tie != Certain && c.Channel.Verb == http.MethodGet && c.Channel.Events == 0 {
			// The client had the endpoint event, so the stream was not as empty as it looks.
			c.Channel.Body = capture.BodyNotCaptured
		}
	case c.Lane.Transport == capture.Legacy && !c.Notification:
		c.Channel = new(Leg)
		if c.Unseen && c.Lane.Hides.Any(capture.HidesOpenLegs) || !c.Lane.Hides.Any(capture.HidesHeaders) && c.post.number != 0 {
			c.Channel.End, c.Channel.Body = capture.EndAny, capture.BodyNotCaptured
		}
	}
	unseen := capture.EndOpen
	if c.Lane.Hides.Any(capture.HidesCleanEnds) {
		unseen |= capture.EndEOF
	}
	if c.Lane.Hides.Any(capture.HidesBreaks) {
		unseen |= capture.EndError
	}
	for _, leg := range c.Legs {
		leg.End = cmp.Or(leg.End, unseen)
	}
	if c.Channel != nil {
		c.Channel.End = cmp.Or(c.Channel.End, unseen)
	}
}

func (c *call) completeAnswer() {
	timedOut := c.GaveUp != nil && c.GaveUp.Means == capture.MeansTimeout
	if a := c.Answer; a != nil && timedOut && a.ID.Known() && c.ID.Known() && a.ID != c.ID && !c.GaveUp.Before(a.Mark) {
		// "3" for 3 is an answer only to a client that converts it.
		c.Stray, c.Answer = a, nil
	}
	if c.Answer == nil && c.Unfinished != nil && c.Lane.SDK == capture.Go && c.post.last().over() && c.post.last().End.May(capture.EndEOF) && !timedOut {
		c.Answer, c.Unfinished = c.Unfinished, nil
	}
	if c.Answer == nil {
		c.Stray, c.Invalid = cmp.Or(c.fromLeg(c.post.stray), c.Stray), cmp.Or(c.fromLeg(c.post.invalid), c.Invalid)
	}
	for _, ask := range c.asks {
		if !ask.withdrawn && (!ask.replied.Happened() || c.GaveUp != nil && c.GaveUp.Before(ask.replied)) {
			c.Asked = &ask.Sign
			break
		}
	}
}

// fromLeg returns a sign of the call's leg, which in a batch may be another's.
func (c *call) fromLeg(sign *Sign) *Sign {
	if sign == nil || c.post.batch == nil || sign.ID == c.ID {
		return sign
	}
	shared := *sign
	shared.Tie = Sole
	return &shared
}

// together is how close two streams end when one act ended both.
const together = 25 * time.Millisecond

func (c *call) completeSession() {
	s := c.home
	after := func(m Mark) bool { return m.seq > c.Sent.seq }
	if n := sort.Search(len(s.deletes), func(i int) bool { return after(s.deletes[i].Opened) }); n < len(s.deletes) {
		c.Delete = &s.deletes[n].Leg
	}
	if c.issuer != nil && !c.Stateless() && !c.Lane.Hides.Any(capture.HidesSessions) {
		c.Issued = &Sign{Mark: c.issuer.issued, Kind: capture.KindHeaders}
		if c.issuer.used {
			c.Issued.Tie = Sole
		}
	}

	lastAnswered := s.lastAnswered
	if n := sort.Search(len(s.refusals), func(i int) bool { return after(s.refusals[i].Mark) }); n < len(s.refusals) {
		c.Gone, lastAnswered = &s.refusals[n].Sign, s.refusals[n].lastAnswered
	}
	_, over := c.window()
	if leg := c.Leg(); leg != nil && leg.Ended.Happened() && !leg.End.May(capture.EndOpen) {
		over = min(over, leg.Ended.seq)
		from, _ := slices.BinarySearch(s.ends, leg.Ended.Time.Nano-int64(together))
		to, _ := slices.BinarySearch(s.ends, leg.Ended.Time.Nano+int64(together))
		c.Sequel.Siblings = leg.Ended.Time.Recorded && to-from > 1
	}
	c.Sequel.Lived, c.Sequel.HiddenStream = lastAnswered > over, s.hiddenStream
	c.Sequel.NoneIssued = len(s.lane.issued) == 0
	c.Sequel.MovedOn = s.lastSent > c.Sent.seq+len(c.post.calls)
}

package analyze

import (
	"cmp"
	"net/http"
	"strconv"

	"mcpaudit/capture"
)

// received takes a message or an SSE event from the server.
func (r *replay) received(e *capture.Event, at place) {
	if x := at.exchange; x != nil {
		if e.Kind == capture.KindKeepAlive {
			x.KeepAlives++
		} else if e.Flags&capture.Unfinished == 0 {
			x.Events++
		}
		if e.EventID != "" {
			dropped := e.Kind == capture.KindKeepAlive && e.Flags&capture.Irregular != 0 && x.sdk == capture.TypeScript
			x.Resumable = x.Resumable || !dropped
			if r.evidence.resumed[e.EventID] {
				r.byEvent[tokenKey{x.scope, e.EventID}] = x.owner()
				if c := x.call(""); c != nil && c.home != x.scope {
					r.byEvent[tokenKey{c.home, e.EventID}] = x.owner()
				}
			}
		}
	}
	switch e.Kind {
	case capture.KindResult, capture.KindError:
		r.response(e, at)
	case capture.KindProgress:
		r.progress(e, at)
	case capture.KindRequest:
		r.ask(e, at)
	case capture.KindCancel:
		r.replied(e.ID, at.scope)
	case capture.KindInvalid:
		r.invalid(e, at)
	case capture.KindOpaque:
		if post := at.post(); post != nil {
			post.calls[0].Opaque.add(r.now, &post.calls[0].Request)
		} else if at.exchange == nil {
			r.loose(e, at)
		}
	}
}

// post returns the POST with requests to which the event's leg belongs, or nil.
func (at place) post() *exchange {
	if at.exchange == nil || len(at.exchange.owner().calls) == 0 {
		return nil
	}
	return at.exchange.owner()
}

func (r *replay) response(e *capture.Event, at place) {
	x, post := at.exchange, at.post()
	if refusal := r.refusalOf(e, at); refusal != nil {
		x, post = refusal, refusal
	}
	if x != nil && x.Refused() {
		x.Code, x.Text, x.Means = e.Code, e.Text, e.Means
		r.refused(x)
		if post != x || e.Kind != capture.KindError {
			return
		}
	}
	var c *call
	if post != nil {
		c = post.call(e.ID)
	}
	switch {
	case c != nil:
	case post != nil && (at.scope.session == "" || x.Refused()):
		// Without a session, equal ids on other legs are other clients'.
	case e.ID == "":
		c = at.pool.lastAbandoned
	default:
		if c = r.find(e.ID, at); c == nil {
			c = r.find(e.ID.Retyped(), at)
		}
	}
	if post != nil && (c == nil || c.post != post) && !x.Refused() && e.Flags&(capture.Unfinished|capture.Misnamed) == 0 {
		post.stray = cmp.Or(post.stray, r.sign(e))
	}
	switch {
	case c != nil && (c.Answer == nil || !r.park(e, at)):
		r.answer(c, e, x)
	case c == nil && post == nil && e.ID != "":
		r.stray(e, at)
	}
}

// refusalOf returns the POST whose failing status a log has just shown, if e is the error in its body.
func (r *replay) refusalOf(e *capture.Event, at place) *exchange {
	if at.exchange != nil || e.Kind != capture.KindError {
		return nil
	}
	x := at.pool.latest
	if c := r.find(e.ID, at); c != nil {
		x = c.post
	}
	if x == nil || !x.Refused() || x.Code != 0 || x.Body == capture.BodyComplete {
		return nil
	}
	return x
}

func (r *replay) answer(c *call, e *capture.Event, x *exchange) {
	sign := r.sign(e)
	switch {
	case c.done || c.Answer != nil && c.Answer.Tie == Certain:
	case e.Kind == capture.KindError && e.Code == 0 && e.Means == capture.MeansNoResponse:
		r.endLeg(c.post.last(), &capture.Event{End: capture.EndEOF | capture.EndError, Flags: capture.CallStream, Text: e.Text, Means: e.Means})
		c.Failed = sign
	case e.Kind == capture.KindError && e.Code == 0 && e.Means == capture.MeansCancelled:
		if c.GaveUp == nil {
			sign.Means = 0
			c.GaveUp = sign
		}
	case e.Flags&capture.Misnamed != 0:
		c.Misnamed, c.Unfinished = sign, nil
	case e.Flags&capture.Unfinished != 0:
		c.Unfinished = cmp.Or(c.Unfinished, sign)
	default:
		if e.ID == "" && x == nil {
			sign.Tie = Sole
		}
		c.Answer, c.answeredOn, c.Unfinished = sign, x, nil
		if slot := r.byID[callKey{c.scope, c.ID}]; slot != nil {
			slot.twinAnswered = slot.open.newest(isOpen) != nil
		}
		r.learn(c, e)
		r.release(c)
	}
}

// learn takes from an answer what it says about the session.
func (r *replay) learn(c *call, e *capture.Event) {
	s := c.home
	if c.post.Refused() {
		return
	}
	s.lastAnswered, s.server = max(s.lastAnswered, c.Sent.seq), cmp.Or(e.Peer, s.server)
	if c.Method == "initialize" && e.Protocol != "" {
		s.protocol, c.Protocol = e.Protocol, e.Protocol
	}
	if s.transport == 0 && c.post.Status == http.StatusAccepted {
		s.transport = capture.Legacy
	}
}

// stray takes a response that came on no request's leg and names none that waits.
func (r *replay) stray(e *capture.Event, at place) {
	if at.exchange != nil && !at.exchange.shared && at.scope.session == "" || e.Flags&(capture.Unfinished|capture.Misnamed) != 0 && !r.park(e, at) {
		return
	}
	sign := r.loose(e, at)
	if n, err := strconv.ParseInt(string(e.ID), 10, 64); err == nil && n <= at.scope.highestID {
		// It is more often a second answer to an earlier request than a wrong id.
		sign.Tie = Shared
	}
	if e.Flags&(capture.Unfinished|capture.Misnamed) != 0 {
		sign.withdrawn = true
	} else if r.park(e, at) {
		parked := r.early[callKey{at.scope, e.ID}]
		parked[len(parked)-1].sign = sign
	}
}

func (r *replay) progress(e *capture.Event, at place) {
	var c *call
	switch post := at.post(); {
	case post != nil && post.batch == nil:
		c = post.calls[0]
	case e.Token != "":
		if c = r.byToken[tokenKey{at.scope, e.Token}]; c == nil {
			r.park(e, at)
		}
	case e.ID != "":
		c = r.find(e.ID, at)
	default:
		if waiting := at.pool.waiting.trim(isWaiting); len(waiting) == 1 {
			c = waiting[0]
		}
	}
	if c != nil && !c.done {
		c.Progress.add(r.now, &c.Request)
	}
}

func (r *replay) invalid(e *capture.Event, at place) {
	if post := at.post(); post != nil {
		post.invalid = cmp.Or(post.invalid, r.sign(e))
		return
	}
	if e.ID != "" && e.Method == "" {
		if c := r.find(e.ID, at); c != nil {
			c.Invalid = cmp.Or(c.Invalid, r.sign(e))
			return
		}
	}
	if at.exchange == nil || at.exchange.shared {
		r.loose(e, at)
	}
}

// ask takes a request of the server's own.
func (r *replay) ask(e *capture.Event, at place) {
	if e.Method == "ping" {
		return
	}
	if post := at.post(); post != nil && post.batch == nil {
		sign := &looseSign{Sign: *r.sign(e)}
		post.calls[0].asks = append(post.calls[0].asks, sign)
		r.asks[callKey{at.scope, e.ID}] = sign
		return
	}
	r.asks[callKey{at.scope, e.ID}] = r.loose(e, at)
}

// replied settles a request of the server's, and returns it.
func (r *replay) replied(id capture.ID, s *scope) *looseSign {
	key := callKey{s, id}
	sign := r.asks[key]
	if sign != nil {
		// A reply that comes after some caller gave up was too late for that one.
		sign.replied, sign.withdrawn = r.now, s.lastGiveUp < sign.seq
		delete(r.asks, key)
	}
	return sign
}

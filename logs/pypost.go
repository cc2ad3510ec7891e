package logs

import (
	"net/http"
	"slices"

	"mcpaudit/capture"
)

// pyPost is one message of the Python client, and the POST that carries it.
type pyPost struct {
	mark
	message capture.Event
	session *pySession
	// rivals are other sessions that may have sent it.
	rivals []*pySession
	// leg is 0 until it has been announced.
	leg   int
	state pyState
	// challenge is a redirect or a demand to sign in, after which the POST may be repeated.
	challenge *pyResponse
	// abandoned says that its caller gave up, and resumed that its first leg has been replaced.
	abandoned, resumed bool
	// doubtful says that a line of its own may have been given to another.
	doubtful bool
}

// pyState is how far a POST's response has come.
type pyState uint8

const (
	pySent pyState = iota
	pyStreaming
	// pyResuming is between two legs.
	pyResuming
	// pyRead is a JSON body, which the SDK reads without a word.
	pyRead
	// pyOver is a response that has ended without an answer.
	pyOver
)

func (p *pyPost) isCall() bool { return p.message.Kind == capture.KindRequest }

func (r *pythonLog) remember(p *pyPost) {
	if len(r.posts) >= maxWaiting {
		// Calls that were read as JSON have most likely returned.
		oldest := r.posts[max(0, slices.IndexFunc(r.posts, func(p *pyPost) bool { return p.state == pyRead }))]
		if r.debug {
			r.announce(oldest)
		}
		r.forget(oldest)
	}
	r.posts = append(r.posts, p)
}

func (r *pythonLog) forget(p *pyPost) {
	if n := slices.Index(r.posts, p); n >= 0 {
		r.posts = slices.Delete(r.posts, n, n+1)
	}
}

func (r *pythonLog) filter(keep func(*pyPost) bool) (posts []*pyPost) {
	for _, p := range r.posts {
		if keep(p) {
			posts = append(posts, p)
		}
	}
	return posts
}

// awaited returns those of posts whose caller has not given up, or else all of them.
func awaited(posts []*pyPost) []*pyPost {
	if kept := slices.DeleteFunc(slices.Clone(posts), func(p *pyPost) bool { return p.abandoned }); len(kept) > 0 {
		return kept
	}
	return posts
}

// streaming returns the calls that may have an open SSE stream of their own.
func (r *pythonLog) streaming() []*pyPost {
	return r.filter(func(p *pyPost) bool {
		return p.isCall() && !p.session.legacy && (p.state == pyStreaming || p.state == pySent && (!r.httpx || len(r.unplaced) > 0))
	})
}

// announce emits the start of p, once. A session that is still in doubt is left out.
func (r *pythonLog) announce(p *pyPost) {
	if p.leg != 0 {
		return
	}
	if len(p.rivals) > 0 {
		unknown := pySession{url: p.session.url, legacy: p.session.legacy}
		if slices.ContainsFunc(p.rivals, func(s *pySession) bool { return s.url != unknown.url }) {
			unknown.url = ""
		}
		p.session.next++
		p.session, p.rivals = &unknown, nil
		r.blurred |= capture.HidesSessions | capture.HidesDeletes
	}
	s := p.session
	open := capture.Event{Kind: capture.KindOpen, Leg: r.newLeg(), Verb: http.MethodPost, URL: s.url, Session: s.id}
	if s.legacy {
		open.Transport = capture.Legacy
	}
	p.leg, p.message.Leg = open.Leg, open.Leg
	r.put(p.mark, open)
	r.put(p.mark, p.message)
}

// about emits an event of p's latest leg.
func (r *pythonLog) about(p *pyPost, at mark, e capture.Event) {
	r.announce(p)
	if p.resumed && (e.Kind == capture.KindHeaders || e.Kind == capture.KindEnd) {
		e.ID, e.Session, e.URL = p.message.ID, p.session.id, p.session.url
	} else {
		e.Leg = p.leg
	}
	if p.doubtful || r.astray && e.Kind != capture.KindResult && e.Kind != capture.KindError {
		e.Flags |= capture.Inferred
	}
	r.put(at, e)
}

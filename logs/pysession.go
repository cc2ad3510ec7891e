package logs

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// pySession is one connection of the Python client. An application often has
// several, and no line says whose it is. Each counts its ids up from 0, though.
type pySession struct {
	id  capture.Secret
	url string
	// moved is where the server redirects its POSTs.
	moved string
	// next is the id of its next request.
	next            int64
	legacy, deleted bool
	// json says that the server answered initialize in plain JSON.
	json bool
	// channel is the leg of a legacy session's stream, while that is open.
	channel int
}

// maxSessions bounds the sessions among which a line is placed.
const maxSessions = 32

func (s *pySession) serves(url string) bool {
	return strings.TrimSuffix(url, "/") == strings.TrimSuffix(s.url, "/") || url == s.moved
}

func (r *pythonLog) open(s *pySession) *pySession {
	r.sessions = append(r.sessions[max(0, len(r.sessions)-maxSessions+1):], s)
	return s
}

// current returns the session last used, which may have begun before the log did.
func (r *pythonLog) current() *pySession {
	if len(r.sessions) == 0 {
		r.blurred |= capture.HidesSessions
		r.gets++
		return r.open(new(pySession))
	}
	return r.sessions[len(r.sessions)-1]
}

func (r *pythonLog) use(s *pySession) {
	if n := slices.Index(r.sessions, s); n >= 0 {
		r.sessions = append(slices.Delete(r.sessions, n, n+1), s)
	}
}

func (r *pythonLog) connecting(url []byte) {
	r.debug = true
	r.placeEnds(false)
	// A refusal that stands raises, and the application may then connect again.
	r.placeChallenges(func(x *pyResponse) bool { return x.status >= http.StatusBadRequest })
	r.posts = slices.DeleteFunc(r.posts, func(p *pyPost) bool { return p.session.deleted && (p.abandoned || p.state == pyRead) })
	r.open(&pySession{url: wire.Endpoint(string(url))})
}

func (r *pythonLog) connectingLegacy(url []byte) {
	r.connecting(url)
	r.current().legacy = true
}

// endpointNamed takes the event that makes a legacy session.
func (r *pythonLog) endpointNamed(text []byte) {
	r.debug = true
	n := slices.IndexFunc(r.sessions, func(s *pySession) bool {
		return s.legacy && s.next == 0 && s.channel == 0 && wire.Origin(s.url) == wire.Origin(string(text))
	})
	if n < 0 {
		r.open(&pySession{legacy: true})
		n = len(r.sessions) - 1
	}
	s := r.sessions[n]
	s.channel = r.newLeg()
	r.put(r.here(), capture.Event{Kind: capture.KindOpen, Leg: s.channel, Verb: http.MethodGet, URL: s.url})
	r.put(r.here(), capture.Event{Kind: capture.KindHeaders, Leg: s.channel, Status: http.StatusOK, ContentType: capture.EventStream})
	s.id, s.url = wire.LegacySession(string(text)), wire.Endpoint(string(text))
	r.put(r.here(), capture.Event{Kind: capture.KindEndpoint, Leg: s.channel, URL: s.url, Session: s.id})
}

// chooseSession gives a request to the session whose turn it is to use its id.
func (r *pythonLog) chooseSession(p *pyPost) {
	id, err := strconv.ParseInt(string(p.message.ID), 10, 64)
	var fit []*pySession
	for _, deleted := range []bool{false, true} {
		for _, s := range r.sessions {
			if err == nil && s.next == id && s.deleted == deleted {
				fit = append(fit, s)
			}
		}
		if len(fit) > 0 {
			break
		}
	}
	switch {
	case len(fit) == 0 && p.message.Method == "initialize":
		p.session = r.open(new(pySession))
	case len(fit) == 0 && len(r.sessions) > 0 && id < r.current().next:
		// No session uses an id twice, so this one began before the log did.
		r.blurred |= capture.HidesSessions
		p.session = r.open(new(pySession))
	case len(fit) == 0:
		p.session = r.current()
	default:
		p.session = fit[len(fit)-1]
		p.rivals = slices.DeleteFunc(fit, func(s *pySession) bool { return s.id == p.session.id && s.url == p.session.url })
	}
	if r.use(p.session); len(p.rivals) == 0 {
		p.session.next = id + 1
	}
}

// narrow keeps those of p's possible sessions that fit its response.
func (r *pythonLog) narrow(p *pyPost, x *pyResponse) {
	if len(p.rivals) == 0 {
		return
	}
	id, _ := strconv.ParseInt(string(p.message.ID), 10, 64)
	fit := slices.DeleteFunc(append(p.rivals, p.session), func(s *pySession) bool {
		return !s.serves(x.url) || s.next != id || x.session != "" && s.id != "" && s.id != x.session
	})
	if p.rivals = nil; len(fit) > 0 {
		p.session, p.rivals = fit[len(fit)-1], fit[:len(fit)-1]
	}
	if r.use(p.session); len(p.rivals) == 0 {
		p.session.next = max(p.session.next, id+1)
	}
}

// sessionNamed takes the id that the server issued, which httpcore may have shown already.
func (r *pythonLog) sessionNamed(text []byte) {
	id := capture.Secret(text)
	if !r.debug {
		r.greeted()
		r.current().id = id
		return
	}
	if slices.ContainsFunc(r.sessions, func(s *pySession) bool { return s.id == id }) {
		return
	}
	greeting := r.filter(func(p *pyPost) bool { return p.message.Method == "initialize" && p.session.id == "" })
	if len(greeting) > 0 {
		p := greeting[len(greeting)-1]
		p.session.id = id
		r.about(p, r.here(), capture.Event{Kind: capture.KindHeaders, Status: http.StatusOK, ContentType: capture.TypeUnknown, Session: id})
	}
}

// negotiated takes the SDK's word that an initialize was answered, which over SSE is known already.
func (r *pythonLog) negotiated(protocol []byte) {
	if !r.debug {
		r.greeted()
		return
	}
	calls := r.filter(func(p *pyPost) bool { return p.message.Method == "initialize" && !p.abandoned })
	if len(calls) == 0 || r.events && calls[0].state != pyRead {
		return
	}
	p := calls[0]
	r.takeStream(p)
	r.about(p, r.here(), capture.Event{Kind: capture.KindResult, ID: p.message.ID, Protocol: string(protocol)})
	p.session.json = true
	r.forget(p)
}

// greeted learns, below DEBUG, that the latest POST was an initialize.
func (r *pythonLog) greeted() {
	x := r.latest
	if x == nil || x.verb != http.MethodPost || x.greeted {
		return
	}
	x.greeted, r.httpx = true, true
	r.posts = slices.DeleteFunc(r.posts, func(p *pyPost) bool { return p.step == x.step })
	r.open(&pySession{url: x.url, next: 1})
}

// deleted takes the response to a DELETE, or a DELETE that has none.
func (r *pythonLog) deleted(x *pyResponse) {
	start := cmp.Or(r.deleting, x.mark)
	r.deleting = mark{}
	var fit []*pySession
	for _, s := range r.sessions {
		if s.id != "" && !s.deleted && (x.url == "" || s.serves(x.url)) && (x.session == "" || s.id == x.session) {
			fit = append(fit, s)
		}
	}
	if len(fit) == 0 {
		return
	}
	s := fit[len(fit)-1]
	if s.deleted = true; len(fit) > 1 {
		r.blurred |= capture.HidesDeletes
		return
	}
	leg := r.newLeg()
	r.put(start, capture.Event{Kind: capture.KindOpen, Leg: leg, Verb: http.MethodDelete, URL: s.url, Session: s.id})
	if x.status != 0 {
		r.put(x.mark, capture.Event{Kind: capture.KindHeaders, Leg: leg, Status: x.status, ContentType: x.contentType})
		r.put(x.mark, capture.Event{Kind: capture.KindEnd, Leg: leg, End: capture.EndEOF})
	}
}

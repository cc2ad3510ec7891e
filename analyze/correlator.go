package analyze

import (
	"cmp"
	"iter"
	"net/http"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/echo"
	"mcpaudit/internal/pack"
)

// Requests returns each request of the evidence once, in no particular order but
// always the same one. Source is what the reader returned.
func (ev *Evidence) Requests(source *capture.Source) iter.Seq[*Request] { return ev.shifted(source, 0) }

// shifted is Requests with every time moved by offset.
func (ev *Evidence) shifted(source *capture.Source, offset time.Duration) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		r := &correlator{
			evidence:     ev,
			source:       source,
			offset:       offset,
			watchedUntil: ev.latest,
			outages:      ev.outagesOf(source, offset),
			yield:        yield,
			mentions:     slices.Clone(ev.mentions),
			latestScopes: make([]*scope, len(ev.mentions)),
			lanes:        map[string]*lane{},
			exchanges:    map[int]*exchange{},
			byToken:      map[tokenKey]*call{},
			byEvent:      map[tokenKey]*exchange{},
			asks:         map[callKey]*unownedObservation{},
			early:        map[callKey][]earlyEvent{},
		}
		if source.Last.Recorded && source.Last.Nano > r.watchedUntil.Nano {
			r.watchedUntil = source.Last
		}
		r.watchedUntil = r.watchedUntil.Add(offset)
		ev.ahead(func(n *pack.Numbered) bool {
			n.Event.Time = n.Event.Time.Add(offset)
			r.step(&n.Event, n.SessionIndex)
			return !r.stopped
		})
		r.finish()
		ev.idle = r.idle
	}
}

// correlator goes through a source's events in time order, and gives each to its request.
type correlator struct {
	evidence *Evidence
	source   *capture.Source
	// offset has been added to every time.
	offset       time.Duration
	watchedUntil capture.Time
	outages      []*Observation
	yield        func(*Request) bool
	stopped      bool
	// afterGaps is filled by [correlator.resumedAt].
	afterGaps map[capture.Gap]partTimes
	// now is the stamp of the current event.
	now Stamp

	// mentions counts the events yet to come that name each session.
	mentions []int32
	// latestScopes holds the first scope of each session in its latest lane. Both go by the session's index.
	latestScopes []*scope

	lanes      map[string]*lane
	latestLane *lane
	exchanges  map[int]*exchange
	byToken    map[tokenKey]*call
	cohorts    map[cohortKey]cohortCount
	// byEvent finds the POST that an SSE event id came on.
	byEvent map[tokenKey]*exchange
	// asks are the server's requests that have had no reply.
	asks map[callKey]*unownedObservation
	// early holds what came for a request before the request did.
	early map[callKey][]earlyEvent
	// latestOnWire are the latest few requests that a proxy or a packet capture has seen.
	latestOnWire []*call
	// surplus holds the timed responses on shared streams that no call of their session took.
	surplus []surplusAnswer
	// held are the calls that have not been handed over.
	held queue
	// mute are the GETs that may be waiting for an endpoint event.
	mute []*exchange
	idle IdleBreaks
	// hadTrouble says that something went wrong with a call that has been handed over.
	hadTrouble bool
	// eventIDs and taskIDs are the latest, which a request does not keep, and so redaction cannot find in its trace ids.
	eventIDs, taskIDs echo.Recent
}

// place is where an event belongs, as far as it says so itself.
type place struct {
	lane  *lane
	scope *scope
	// exchange is nil for an event without a Leg.
	exchange *exchange
	pool     *pool
	// route is that of an event without a Leg or a session.
	route capture.Secret
}

// post returns the POST with requests to which the event's leg belongs, or nil.
func (at place) post() *exchange {
	if at.exchange == nil || len(at.exchange.owner().calls) == 0 {
		return nil
	}
	return at.exchange.owner()
}

func (r *correlator) step(e *capture.Event, session int) {
	r.now = Stamp{Time: e.Time, Source: r.source, part: int32(e.Part), record: int32(e.Record), seq: r.now.seq + 1}
	if e.Means == capture.MeansOther && e.Text != "" {
		// Stored evidence may be older than what is known of its text.
		e.Means = 0
	}
	e.Means = catalog.Meaning(e)
	at := r.locate(e, session)
	if e.Task != "" {
		r.maskTask(e.Task, at.exchange)
	}
	r.dispatch(e, at)
	if e.Session != "" {
		r.mentions[session]--
		if r.mentions[session] == 0 {
			r.latestScopes[session] = nil
			r.forgetSession(at.lane, e.Session)
		}
	}
}

func (r *correlator) dispatch(e *capture.Event, at place) {
	switch e.Kind {
	case capture.KindOpen:
		r.open(e, at)
	case capture.KindHeaders:
		r.headers(e, at)
	case capture.KindEnd:
		r.end(e, at)
	case capture.KindEndpoint:
		r.endpoint(e, at)
	case capture.KindSettled:
		r.settled(e, at)
	case capture.KindConnect, capture.KindDisconnect:
		r.disconnect(e, at)
	case capture.KindStderr:
		at.lane.addStderr(r.now)
	case capture.KindServerDown:
		// The lookahead has collected these, as one may be logged after the failure that it explains.
	default:
		if e.From == capture.Client {
			r.sent(e, at)
		} else {
			r.received(e, at)
		}
	}
}

func (r *correlator) locate(e *capture.Event, session int) place {
	if x := r.exchanges[e.Leg]; x != nil && e.Kind != capture.KindOpen {
		return place{lane: x.scope.lane, scope: x.scope, exchange: x, pool: &x.scope.pool}
	}
	l := r.lane(e.Lane)
	s := l.routes[e.Route]
	if s == nil || e.Verb == http.MethodGet {
		s = r.scopeOf(e, session, l)
	}
	at := place{lane: l, scope: s, pool: &s.pool}
	switch {
	case e.Leg != 0:
		at.exchange = &exchange{number: e.Leg, scope: s}
		r.exchanges[e.Leg] = at.exchange
	case e.Session == "" && e.URL == "":
		at.pool = &l.pool
	case s.session == "":
		at.route = e.Route
	}
	return at
}

// scopeOf is [lane.scope], which spares most events the look-up of their session.
func (r *correlator) scopeOf(e *capture.Event, session int, l *lane) *scope {
	if e.Session == "" {
		return l.scope("", e.URL, e.Transport == capture.Legacy)
	}
	if s := r.latestScopes[session]; s != nil && s.lane == l && (e.URL == "" || e.URL == s.endpoint) {
		return s
	}
	s := l.scope(e.Session, e.URL, e.Transport == capture.Legacy)
	r.latestScopes[session] = l.scopes[e.Session]
	return s
}

func (r *correlator) lane(name string) *lane {
	// Most sources have one lane, or long stretches of one.
	if r.latestLane != nil && r.latestLane.name == name {
		return r.latestLane
	}
	l := r.lanes[name]
	if l == nil {
		l = &lane{Lane: r.source.Lanes[name], name: name}
		r.lanes[name] = l
	}
	r.latestLane = l
	return l
}

// observe returns the current event as evidence about a request.
func (r *correlator) observe(e *capture.Event) *Observation { return observationOf(e, r.now) }

func observationOf(e *capture.Event, at Stamp) *Observation {
	return &Observation{
		Stamp: at, Kind: e.Kind, Tie: e.Firmness(), Flags: e.Flags, Means: e.Means, End: e.End, Transport: e.Transport,
		Failure: e.Failure, ID: e.ID, Method: e.Method, Code: e.Code, Text: e.Text, KnownText: e.KnownText,
		Trigger: e.Trigger,
	}
}

// since returns how long ago m was, if both times were recorded.
func (r *correlator) since(m Stamp) (time.Duration, bool) { return r.now.Time.Since(m.Time) }

// within reports whether m was at most d ago, or may have been.
func (r *correlator) within(d time.Duration, m Stamp) bool {
	ago, timed := r.since(m)
	if !timed && r.now.Time.Recorded && m.Time.Until != 0 {
		// It is known to lie in a range.
		return r.now.Time.Nano-int64(d) <= m.Time.Until
	}
	return !timed || ago <= d
}

func milliseconds(ms int) time.Duration { return time.Duration(ms) * time.Millisecond }

// fill sets a value that is not yet known.
func fill[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

// put stores in a map that is made on first use, since most lanes need few of theirs.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// rivals is how many requests are compared with each other where only one can be
// meant, such as those of clients that shake hands with one server at once. The
// bound keeps the time linear.
const rivals = 32

// lastFew returns the end of a list, as far as it can hold rivals.
func lastFew[T any](list []T) []T { return list[max(0, len(list)-rivals):] }

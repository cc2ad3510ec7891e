package logs

import (
	"net/http"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// vscodeFetches pairs the "Fetching" and "Fetched" lines of the trace level. The
// second has only a URL, so a response waits until one request is left for it.
type vscodeFetches struct {
	traced    bool
	session   capture.Secret
	awaiting  []vscodeFetch
	responses []vscodeResponse
	// fetches counts the requests.
	fetches int
	// lastJSON is the leg of a JSON response whose answer has not been logged.
	lastJSON vscodeFetch
}

type vscodeFetch struct {
	// leg is 0 for a request that says nothing about a call, such as the standalone GET.
	leg int
	// place is its number among the requests.
	place     int
	verb, url string
	// id is set for a POST of a JSON-RPC request.
	id capture.ID
}

type vscodeResponse struct {
	capture.Event
	url string
	// after is the place of the latest request before it.
	after int
}

// vscodeInFlight bounds what is held back for pairing.
const vscodeInFlight = 32

func (r *vscodeRun) fetching(text string) {
	address, options, ok := strings.Cut(strings.TrimPrefix(text, "Fetching "), " with options: ")
	if !ok {
		return
	}
	o := object([]byte(options))
	h := recordHeaders(o.raw("headers"))
	r.fetches++
	f := vscodeFetch{place: r.fetches, verb: o.str("method"), url: address}
	var messages []capture.Event
	if body := o.str("body"); f.verb == http.MethodPost && strings.Contains(body, `"jsonrpc"`) {
		messages = slices.Clone(r.digester.Salvage([]byte(body), capture.Client))
	}
	if len(messages) > 0 || f.verb == http.MethodDelete {
		r.open(&f, h, messages)
	}
	if len(r.awaiting) == vscodeInFlight {
		r.pairAll(false)
		r.awaiting = r.awaiting[max(0, len(r.awaiting)-vscodeInFlight/2):]
	}
	r.awaiting = append(r.awaiting, f)
}

func (r *vscodeRun) open(f *vscodeFetch, h *wire.Header, messages []capture.Event) {
	r.trace()
	open := capture.Event{Kind: capture.KindOpen, Verb: f.verb, URL: wire.Endpoint(f.url), Session: capture.Secret(h.Session), Protocol: h.Protocol}
	if legacy := wire.LegacySession(f.url); h.Session == "" && (legacy != "" || r.transport == capture.Legacy) {
		open.Session = legacy
		r.use(capture.Legacy)
		r.hide(capture.HidesHeaders)
	}
	if len(messages) > 0 {
		m := &messages[0]
		if m.Kind == capture.KindRequest {
			f.id = m.ID
		}
		if n := slices.IndexFunc(r.unsent, func(u capture.Event) bool { return u.Kind == m.Kind && u.ID == m.ID && u.Method == m.Method }); n >= 0 {
			r.unsent = slices.Delete(r.unsent, n, n+1)
		} else {
			// Only a POST that was challenged is sent again without a message line.
			r.claim(func(first *vscodeFetch) bool { return first.id == f.id && first.leg != 0 }, func(e *vscodeResponse) bool { return e.Status >= 300 })
		}
	}
	f.leg, r.session = r.newLeg(), open.Session
	open.Leg = f.leg
	r.tell(open)
	for _, m := range messages {
		m.Leg = f.leg
		r.sent(m)
	}
}

// trace declares what the trace level shows. Clean ends stay hidden, and a break names no stream.
func (r *vscodeRun) trace() {
	if r.traced {
		return
	}
	if r.traced, r.logged, r.handshake = true, true, (capture.Event{}); r.transport != capture.Legacy {
		r.use(capture.Streamable)
	}
	r.amend(r.key, func(lane *capture.Lane) {
		lane.Hides &^= capture.HidesHeaders | capture.HidesAccepted | capture.HidesDeletes | capture.HidesSessions
		lane.Advice = "VS Code logs no clean end of a stream, even at level Trace."
	})
}

func (r *vscodeRun) fetched(text string) {
	n := strings.Index(text, `: {"`)
	if n < 0 {
		return
	}
	o := object([]byte(text[n+len(": "):]))
	h := recordHeaders(o.raw("headers"))
	e := capture.Event{Kind: capture.KindHeaders, Status: recordNumber(o.raw("status")), ContentType: h.ContentType, Session: capture.Secret(h.Session)}
	if !o.isJSON {
		e.ContentType = capture.TypeUnknown
	}
	if r.responses = append(r.responses, vscodeResponse{r.here(e), text[len("Fetched "):n], r.fetches}); len(r.responses) > vscodeInFlight {
		r.pairAll(false)
	}
	r.pairCertain()
}

func (r *vscodeRun) redirected(text string) {
	_, addresses, _ := strings.Cut(text, " from ")
	from, to, _ := strings.Cut(addresses, " to ")
	for i := len(r.awaiting) - 1; i >= 0; i-- {
		if r.awaiting[i].url == from {
			r.awaiting[i].url = to
			return
		}
	}
}

// suits ranks a request as the owner of a response. 0 rules it out.
func (f *vscodeFetch) suits(e *vscodeResponse) int {
	call, stream := f.id != "", f.verb == http.MethodGet
	usual := true
	switch {
	case f.url != e.url || f.place > e.after:
		return 0
	case e.Status == http.StatusAccepted || e.Status == http.StatusNoContent:
		usual = !call && !stream
	case e.Status == http.StatusMethodNotAllowed:
		usual = f.verb != http.MethodPost
	case e.Status >= 300:
	case e.ContentType == capture.EventStream:
		usual = call || stream
	case wire.IsJSON(e.ContentType):
		usual = call
	}
	if usual {
		return 2
	}
	return 1
}

// owners returns the places of the awaiting requests that suit a response best.
func (r *vscodeFetches) owners(e *vscodeResponse, only func(*vscodeFetch) bool) (places []int) {
	best := 1
	for i := range r.awaiting {
		f := &r.awaiting[i]
		switch rank := f.suits(e); {
		case rank < best || only != nil && !only(f):
		case rank > best:
			best, places = rank, []int{i}
		default:
			places = append(places, i)
		}
	}
	return places
}

// pair gives the nth response to the likeliest of its possible owners: a call
// before anything else, and for a quick refusal the latest one.
func (r *vscodeRun) pair(n int, owners []int) {
	e := r.responses[n].Event
	if r.responses = slices.Delete(r.responses, n, n+1); len(owners) == 0 {
		return
	}
	if len(owners) > 1 {
		e.Flags |= capture.Inferred
	}
	if e.Status >= 300 && e.Status < http.StatusBadGateway {
		slices.Reverse(owners)
	}
	i := owners[max(0, slices.IndexFunc(owners, func(i int) bool { return r.awaiting[i].id != "" }))]
	f := r.awaiting[i]
	if r.awaiting = slices.Delete(r.awaiting, i, i+1); f.leg == 0 {
		return
	}
	if e.Session != "" && r.session == "" && e.Status < 300 {
		r.session = e.Session
	}
	if f.id != "" && e.Status == http.StatusOK && wire.IsJSON(e.ContentType) {
		r.lastJSON = f
	}
	e.Leg = f.leg
	r.tell(e)
}

// pairCertain pairs the successes that have one possible owner. A failure waits for the line with its body.
func (r *vscodeRun) pairCertain() {
	for n := 0; n < len(r.responses); n++ {
		e := &r.responses[n]
		if owners := r.owners(e, nil); len(owners) == 0 || len(owners) == 1 && (e.Status < 300 || r.awaiting[owners[0]].leg == 0) {
			r.pair(n, owners)
			n = -1
		}
	}
}

func (r *vscodeRun) pairAll(atEnd bool) {
	for len(r.responses) > 0 {
		e := &r.responses[0]
		if atEnd && e.Status >= 300 && e.Status < http.StatusInternalServerError && e.Status != http.StatusNotFound {
			// A sign-in or a fallback may have been next.
			e.Flags |= capture.Inferred
		}
		r.pair(0, r.owners(e, nil))
	}
}

// claim pairs the first response of a kind that a request of a kind can own, and reports whether there is one.
func (r *vscodeRun) claim(request func(*vscodeFetch) bool, response func(*vscodeResponse) bool) bool {
	for n := range r.responses {
		e := &r.responses[n]
		if owners := r.owners(e, request); len(owners) > 0 && response(e) {
			r.pair(n, owners)
			r.pairCertain()
			return true
		}
	}
	return false
}

// answered takes the answer to a call, which must have had its response by now.
func (r *vscodeRun) answered(id capture.ID) {
	own := func(f *vscodeFetch) bool { return f.id == id }
	// On the legacy transport the answer can overtake the POST's 202.
	if r.transport != capture.Legacy && !r.claim(own, func(e *vscodeResponse) bool { return e.Status == http.StatusOK }) {
		r.awaiting = slices.DeleteFunc(r.awaiting, func(f vscodeFetch) bool { return own(&f) })
	}
	if r.lastJSON.id == id {
		r.lastJSON = vscodeFetch{}
	}
}

func (f *vscodeFetch) isPost() bool   { return f.verb == http.MethodPost }
func (f *vscodeFetch) isStream() bool { return f.verb == http.MethodGet }

// postRefused adds a body to the response that it belongs to, and reports whether that was logged.
func (r *vscodeRun) postRefused(refusal capture.Event) bool {
	return r.claim((*vscodeFetch).isPost, func(e *vscodeResponse) bool {
		if e.Status == refusal.Status {
			e.Code, e.Text, e.Record = refusal.Code, refusal.Text, r.line
		}
		return e.Status == refusal.Status
	})
}

func (r *vscodeRun) streamRefused(status int) {
	r.claim((*vscodeFetch).isStream, func(e *vscodeResponse) bool { return e.Status == status })
}

func (r *vscodeRun) streamUnreached(string) {
	if n := slices.IndexFunc(r.awaiting, func(f vscodeFetch) bool { return f.isStream() }); n >= 0 {
		r.awaiting = slices.Delete(r.awaiting, n, n+1)
	}
}

// postUnreached takes a POST that got no response, or whose JSON body broke off.
func (r *vscodeRun) postUnreached(reason string) {
	r.flush(false)
	e := capture.Event{Kind: capture.KindEnd, End: capture.EndError, Flags: capture.NoHeaders, Text: reason}
	posts := slices.DeleteFunc(slices.Clone(r.awaiting), func(f vscodeFetch) bool { return !f.isPost() || f.leg == 0 })
	inBody := strings.Contains(reason, "terminated")
	if inBody || len(posts) > 1 {
		e.Flags |= capture.Inferred
	}
	switch {
	case r.lastJSON.leg != 0 && (inBody || len(posts) == 0):
		e.Leg, e.Flags = r.lastJSON.leg, 0
	case len(posts) > 0:
		e.Leg = posts[len(posts)-1].leg
	default:
		r.blame(e)
		return
	}
	r.tell(e)
}

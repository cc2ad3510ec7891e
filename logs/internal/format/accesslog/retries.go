package accesslog

import (
	"container/list"
	"net/http"
	"slices"
	"time"

	"mcpaudit/internal/wire"
)

const (
	// retryWindow is how soon a client follows a redirect, or goes on after a declined probe.
	retryWindow = 2 * time.Second
	// signInWindow is how long it may take to get a token, with a person's help.
	signInWindow = 5 * time.Minute
	// maxRefusals bounds the refusals that wait for their client's next POSTs.
	maxRefusals = 4096
)

// retries recognises the refusals that are part of a healthy start: a redirect, an auth challenge, and a probe of a
// newer protocol or transport. The analysis knows a repeated request by its id, which a line without a body lacks.
// Here it is known by what the same client sends next: a POST of the same size, one of the HTTP+SSE transport, or
// the handshake, which is a 200 and a 202.
type retries struct {
	// waiting has each *refusal, oldest first.
	waiting  list.List
	bySender map[client][]*list.Element
	excused  int
	detours  detours
}

type refusal struct {
	record record
	sign   sign
	// initialized says that the client's next POST got 200.
	initialized   bool
	mayBeRepeated bool
	// beganSignIn says that the client has since asked for a token, or where to get one.
	beganSignIn bool
}

// mostCallsAtOnce bounds the refusals of one client that a line is compared with.
const mostCallsAtOnce = 64

// seeSignIn takes any line, since the steps of a sign-in are not MCP.
//
//	GET /.well-known/oauth-protected-resource, POST /oauth/token
func (r *retries) seeSignIn(step *record) {
	if len(r.bySender) == 0 || !step.succeeded() {
		return
	}
	held := r.bySender[step.sender()]
	if len(held) == 0 || !authorizationPath.MatchString(wire.Endpoint(step.url())) {
		return
	}
	for _, element := range held[max(0, len(held)-mostCallsAtOnce):] {
		element.Value.(*refusal).beganSignIn = true
	}
}

// hold takes a POST whose body is not logged. It reports whether it keeps it for now, and gives to emit those that
// it kept and that were not excused.
func (r *retries) hold(x exchange, emit func(exchange)) bool {
	sender := x.sender()
	r.excused -= r.detours.see(x.record, emit)
	if mayBeExcused(x.record) {
		r.add(x, sender)
		if r.waiting.Len() > maxRefusals {
			emit(r.remove(r.waiting.Front()))
		}
		return true
	}
	if element := followedBy(r.bySender[sender], x.record); element != nil {
		r.follow(element, x.record, emit)
	}
	return false
}

// followedBy returns the refusal that a client's POST follows: one that it repeats, or else the
// latest that it may follow, or nil. Calls that were turned away together are repeated in any order.
func followedBy(held []*list.Element, next *record) *list.Element {
	recent := held[max(0, len(held)-mostCallsAtOnce):]
	for _, element := range recent {
		if maySendElsewhere(&element.Value.(*refusal).record, next) {
			return element
		}
	}
	for _, element := range slices.Backward(recent) {
		if refused := element.Value.(*refusal); mayHaveSignedIn(&refused.record, next) && refused.isKnownAgain() {
			return element
		}
	}
	for _, element := range slices.Backward(recent) {
		if mayFollow(&element.Value.(*refusal).record, next) {
			return element
		}
	}
	return nil
}

// mayFollow reports whether next can have anything to do with a refusal. A client talks to several servers behind one
// gateway, and several sessions share an address.
func mayFollow(refused, next *record) bool {
	if wire.IsRedirect(refused.status) {
		// A client that follows it sends the same POST.
		return refused.session() == next.session() && looksTheSame(refused, next)
	}
	if wire.LegacySession(refused.text[target]) != "" {
		return refused.session() == next.session()
	}
	// The URL for the POSTs of HTTP+SSE can be any.
	return isSameServer(refused, next) || wire.LegacySession(next.text[target]) != ""
}

func isSameServer(a, b *record) bool {
	return wire.ServerOf(wire.Endpoint(a.url())) == wire.ServerOf(wire.Endpoint(b.url()))
}

// maySendElsewhere reports whether next is the same POST at another URL, soon after a redirect or a declined transport.
func maySendElsewhere(refused, next *record) bool {
	inTime := refused.mayEndBefore(next) && refused.until(next) <= retryWindow
	// A log without queries shows a POST of HTTP+SSE only by its 202.
	fellBack := next.status == http.StatusAccepted && next.text[sentSession] == "" && refused.number(requestSize) > 0 &&
		refused.status != http.StatusUnauthorized
	redirected := wire.IsRedirect(refused.status) && mayFollow(refused, next)
	return (redirected || fellBack) && inTime && refused.url() != next.url() && looksTheSame(refused, next)
}

// isKnownAgain reports whether the log has enough to know the same POST by. A session alone is not enough, since its
// next call looks the same.
func (r *refusal) isKnownAgain() bool {
	if r.record.number(requestSize) > 0 {
		return true
	}
	return r.record.session() != "" && (r.beganSignIn || r.record.text[mcpName] != "")
}

func mayBeExcused(r *record) bool {
	switch r.status {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect, http.StatusUnauthorized:
		return true
	case http.StatusBadRequest:
		return r.text[sentSession] == "" && (r.text[mcpMethod] == "" || r.text[mcpMethod] == "server/discover")
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return r.text[sentSession] == "" && wire.LegacySession(r.text[target]) == ""
	}
	return false
}

// follow takes the next POST of a refused client.
func (r *retries) follow(element *list.Element, next *record, emit func(exchange)) {
	held := element.Value.(*refusal)
	refused := &held.record
	window := retryWindow
	// A log that tells no clients apart would take anybody's handshake for the sign-in.
	showsClient := refused.address() != "" || refused.text[userAgent] != "" || refused.session() != ""
	if refused.status == http.StatusUnauthorized && showsClient {
		window = signInWindow
	}
	inTime := refused.mayEndBefore(next) && refused.until(next) <= window
	redirected := wire.IsRedirect(refused.status)
	mayBeRepeated := inTime && mayHaveSignedIn(refused, next)
	held.mayBeRepeated = held.mayBeRepeated || mayBeRepeated
	signedIn := mayBeRepeated && held.isKnownAgain()
	accepted := next.status == http.StatusAccepted
	finishesHandshake := accepted && held.initialized && refused.status <= http.StatusUnauthorized && refused.text[sentSession] == ""
	fellBack := accepted && wire.LegacySession(refused.text[target]) == "" &&
		(wire.LegacySession(next.text[target]) != "" || maySendElsewhere(refused, next))
	switch {
	case inTime && redirected && mayBeOtherServersHandshake(refused, next):
		r.detours.add(refused, held.sign, next)
		r.excuse(element, false)
	case inTime && (redirected || signedIn || finishesHandshake || fellBack):
		r.excuse(element, finishesHandshake)
	case inTime && !held.initialized && next.status == http.StatusOK && next.text[sentSession] == "":
		held.initialized = true
	case inTime && refused.status == http.StatusUnauthorized && refused.session() != "":
		// Other calls go on while this one waits for its token.
	case refused.mayEndBefore(next):
		emit(r.remove(element))
	}
}

// mayHaveSignedIn reports whether nothing tells a POST that worked from the challenged one before it. Behind a load
// balancer all clients have one address, so that excuses nothing without [refusal.isKnownAgain].
func mayHaveSignedIn(refused, next *record) bool {
	sameSession := refused.session() == next.session()
	return refused.status == http.StatusUnauthorized && next.succeeded() && looksTheSame(refused, next) && sameSession &&
		isSameServer(refused, next)
}

// looksTheSame reports whether two POSTs agree in what their lines show of the call.
func looksTheSame(first, next *record) bool {
	sameCall := first.text[mcpMethod] == next.text[mcpMethod] && first.text[mcpName] == next.text[mcpName]
	sameSize := first.number(requestSize) <= 0 || first.number(requestSize) == next.number(requestSize)
	return sameCall && sameSize
}

// excuse drops a refusal, and the redirect that led to it. A handshake also excuses its client's refusal before, as
// when a probe was challenged.
func (r *retries) excuse(element *list.Element, handshake bool) {
	latest := r.remove(element)
	r.excused++
	held := r.bySender[latest.sender()]
	if len(held) == 0 {
		return
	}
	before := held[len(held)-1]
	earlier := &before.Value.(*refusal).record
	pause := earlier.until(latest.record)
	ledThere := wire.IsRedirect(earlier.status) && earlier.url() != latest.url() && pause <= retryWindow
	if ledThere || (handshake && isSameServer(earlier, latest.record) && earlier.status != latest.status && pause <= signInWindow) {
		r.remove(before)
	}
}

func (r *retries) add(x exchange, sender client) {
	if r.bySender == nil {
		r.bySender = map[client][]*list.Element{}
	}
	r.bySender[sender] = append(r.bySender[sender], r.waiting.PushBack(&refusal{record: *x.record, sign: x.sign}))
}

func (r *retries) remove(element *list.Element) exchange {
	held := r.waiting.Remove(element).(*refusal)
	sender := held.record.sender()
	elements := r.bySender[sender]
	switch {
	case len(elements) == 1:
		delete(r.bySender, sender)
	case elements[0] == element:
		r.bySender[sender] = elements[1:]
	default:
		r.bySender[sender] = slices.DeleteFunc(elements, func(other *list.Element) bool { return other == element })
	}
	return exchange{record: &held.record, sign: held.sign, mayBeRepeated: held.mayBeRepeated}
}

func (r *retries) finish(emit func(exchange)) {
	r.excused -= r.detours.settle(len(r.detours.waiting), emit)
	for r.waiting.Len() > 0 {
		emit(r.remove(r.waiting.Front()))
	}
}

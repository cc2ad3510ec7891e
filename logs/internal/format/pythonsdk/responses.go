package pythonsdk

import (
	"net/http"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
)

// How a response finds its POST.

// maxUnplaced is how many responses may wait for more evidence before each is given to the likeliest POST.
const maxUnplaced = 16

// candidatesFor returns the POSTs that x may be the response to.
func (r *reader) candidatesFor(x *response) []*post {
	mayServe := func(s *session) bool { return s.url == "" || s.serves(x) }
	issuedTo := r.sessionsThat(func(s *session) bool { return s.id != "" && s.id == x.session })
	posts := r.postsThat(func(p *post) bool {
		if p.message.Method == "initialize" && len(issuedTo) > 0 && !slices.Contains(issuedTo, p.session) {
			// A session's id is issued once.
			return false
		}
		if p.isAnswered && x.refusesPost() {
			return false
		}
		// Only a request's id tells its session.
		fitsURL := !p.isCall() || mayServe(p.session) || slices.ContainsFunc(p.otherSessions, mayServe)
		return p.stage == awaitingHeaders && p.sent.isBefore(x.at) && fitsURL
	})
	usual := prefer(posts, func(p *post) bool {
		sender := inflight.Notice
		if p.isCall() {
			sender = inflight.Call
		}
		return inflight.Usual(sender, x.status, x.contentType)
	})
	awaited := prefer(usual, isAwaited)
	if x.isRaised {
		// The SDK keeps the refusal of a probe to itself.
		awaited = prefer(awaited, func(p *post) bool { return p.message.Method != "server/discover" })
	}
	if x.isNoStream() || (x.contentType == capture.TypeUnknown && r.isLikelyJSON(awaited)) {
		// No event will say whose it is. Most refusals stand, and the POST that had one is not sent again.
		awaited = prefer(awaited, isUnrefused)
	}
	if len(awaited) > 1 && x.clueKind() != inflight.Timeout {
		// A call that hangs before its headers must not take those of every later one.
		latest := awaited[len(awaited)-1]
		return prefer(awaited, func(p *post) bool { return !p.isOfOtherRunThan(latest) })
	}
	return awaited
}

func (x *response) headers() capture.Event {
	return capture.Event{Kind: capture.KindHeaders, Time: x.at.Time, Status: x.status, ContentType: x.contentType}
}

// clueKind says whether x is a success, a refusal or a proxy's timer.
func (x *response) clueKind() inflight.Kind {
	headers := x.headers()
	return inflight.ClueOf(&headers).Kind
}

// placeResponse gives x to its POST, at the latest once every POST that is out has had a response.
func (r *reader) placeResponse(x *response) {
	posts := r.candidatesFor(x)
	if r.levels.areMixed && x.status >= http.StatusBadRequest && !slices.ContainsFunc(posts, isAwaitedCall) {
		r.stateRefusedAtInfo(x, capture.BestFit)
		return
	}
	if len(posts) == 0 {
		r.placeSurplus(x)
		return
	}
	x.out = posts
	if x.refusesPost() && len(posts) > 1 {
		for _, p := range posts {
			p.sharedRefusal = x
		}
	}
	if x.isRedirect() || x.isChallenge() {
		p, tie := pick(x.clueKind(), x.at, posts)
		if !x.isRedirect() {
			// Each POST that is out has had one challenge at most.
			p, _ = guess(x.clueKind(), x.at, prefer(posts, isUnchallenged))
			p.weaken(tie)
			x.rivals = posts
		}
		p.challenge = x
		return
	}
	if !posts[0].isCall() && x.status == http.StatusAccepted {
		r.assign(x, posts[0])
		return
	}
	r.responses.unplaced = append(r.responses.unplaced, x)
	r.placeIfAllResponded(x, posts)
	if len(r.responses.unplaced) > maxUnplaced {
		r.placeUnplaced()
	}
}

// placeResponseLater holds a refusal that only the application has logged, until some of its calls have had answers.
func (r *reader) placeResponseLater(x *response, calls []*post) {
	for _, p := range calls {
		p.weaken(capture.BestFit)
	}
	r.responses.unplaced = append(r.responses.unplaced, x)
	if len(r.responses.unplaced) > maxUnplaced {
		r.placeUnplaced()
	}
}

// placeSurplus takes a response for which no POST is out. In a log that begins in mid-session, it shows that a call
// was sent before the first line, and any earlier response may have been that one's.
func (r *reader) placeSurplus(x *response) {
	if x.isRedirect() || x.status == http.StatusAccepted || (r.levels.handshakes > 0 && x.status/100 == 2) {
		return
	}
	for _, p := range r.callsThat(isAwaited) {
		p.weaken(capture.BestFit)
	}
	// A 400 may have declined the server/discover of a session that was just starting.
	mayBeHarmless := x.isChallenge() || (x.status == http.StatusBadRequest && r.isVersion2)
	if x.status >= http.StatusBadRequest && !mayBeHarmless {
		// A call that seems to wait may have had it.
		r.ambiguous |= dialect.CleanEnds
		r.stateRefusedAtInfo(x, capture.BestFit)
	}
	if mayBeHarmless && r.levels.handshakes == 0 {
		r.holdEarlyRefusal(x)
	}
}

// placeIfAllResponded places the responses that compete with x for these POSTs, if there is one for each.
func (r *reader) placeIfAllResponded(x *response, posts []*post) {
	mayBeAnySessions := slices.ContainsFunc(posts, func(p *post) bool { return len(p.otherSessions) > 0 })
	var competing, others []*response
	for _, other := range r.responses.unplaced {
		if mayBeAnySessions || (other.url == x.url && other.route == x.route) {
			competing = append(competing, other)
		} else {
			others = append(others, other)
		}
	}
	if len(posts) > len(competing) || len(posts) == 0 {
		return
	}
	// It does not matter which is whose if all the responses are alike, or all the requests.
	matters := responsesDiffer(competing) && requestsDiffer(posts)
	if matters && slices.ContainsFunc(competing, (*response).mayBeStream) && slices.ContainsFunc(competing, (*response).isNoStream) {
		// An event will say whose the stream is.
		return
	}
	r.responses.unplaced = others
	if matters {
		doubtAll(posts)
	}
	contenders := r.contendersFor(competing...)
	choiceMatters := responsesDiffer(competing) || len(contenders) > len(competing)
	if choiceMatters && len(contenders) > 1 && requestsDiffer(contenders) {
		doubtAll(contenders)
	}
	// A timer's response is the longest waiter's, however late it comes. The others start in the order of the requests.
	for _, kind := range []inflight.Kind{inflight.Timeout, inflight.Headers} {
		for _, response := range competing {
			isItsTurn := (response.clueKind() == inflight.Timeout) == (kind == inflight.Timeout)
			if p, _ := pick(kind, response.at, r.candidatesFor(response)); isItsTurn && p != nil {
				r.assign(response, p)
			}
		}
	}
}

func responsesDiffer(all []*response) bool {
	return slices.ContainsFunc(all, func(x *response) bool {
		return x.status != all[0].status || x.contentType != all[0].contentType ||
			x.url != all[0].url || x.route != all[0].route
	})
}

func requestsDiffer(all []*post) bool {
	first := &all[0].message
	return slices.ContainsFunc(all, func(p *post) bool {
		return p.message.ID != first.ID || p.message.Method != first.Method || p.message.Name != first.Name
	})
}

func serversDiffer(all []*post) bool {
	first := all[0].session
	return slices.ContainsFunc(all, func(p *post) bool { return p.session.url != first.url || p.session.route != first.route })
}

// placeUnplaced gives each response that is still unplaced to the likeliest POST.
func (r *reader) placeUnplaced() {
	r.doubtOddResponses()
	unplaced := r.responses.unplaced
	r.responses.unplaced = nil
	for _, x := range unplaced {
		doubtAll(r.contendersFor(x))
		if likeliest, _ := guess(x.clueKind(), x.at, r.candidatesFor(x)); likeliest != nil {
			r.assign(x, likeliest)
		} else if x.refusesPost() {
			// Each of its calls has had an answer, which for one of them was a twin's.
			r.placeSurplus(x)
		}
	}
}

// takeStream gives p one of the unplaced streams, since an event has come for it.
func (r *reader) takeStream(p *post) {
	if p.stage != awaitingHeaders {
		return
	}
	fits := func(x *response) bool { return x.mayPrecedeEventOf(p) && slices.Contains(r.candidatesFor(x), p) }
	n := slices.IndexFunc(r.responses.unplaced, func(x *response) bool { return !x.wasFollowedAtOnce && fits(x) })
	if n < 0 {
		n = slices.IndexFunc(r.responses.unplaced, fits)
	}
	if n < 0 {
		return
	}
	x := r.responses.unplaced[n]
	r.responses.unplaced = slices.Delete(r.responses.unplaced, n, n+1)
	r.assign(x, p)
	if left := r.responses.unplaced; len(left) > 0 {
		latest := left[len(left)-1]
		r.placeIfAllResponded(latest, r.candidatesFor(latest))
	}
}

// mayPrecedeEventOf reports whether p can get an event after x. On HTTP+SSE that comes on the shared stream.
func (x *response) mayPrecedeEventOf(p *post) bool {
	return x.mayBeStream() || (p.session.isLegacy && x.status == http.StatusAccepted)
}

func (x *response) mayBeStream() bool {
	return x.status == http.StatusOK && (x.contentType == capture.EventStream || x.contentType == capture.TypeUnknown)
}

func (x *response) isNoStream() bool { return !x.mayBeStream() }

// assign states that x is the response to p.
func (r *reader) assign(x *response, p *post) {
	r.narrowSessions(p, x)
	r.noteSwap(x, p)
	x.post = p
	x.out = nil
	p.response = x
	if p.challenge == x {
		p.challenge = nil
	}
	p.passOnChallenge()
	p.stage = ended
	p.answerCame = x.at
	p.wasAccepted = x.status == http.StatusAccepted && !p.session.isLegacy
	p.isUntyped = x.contentType == capture.TypeUnknown
	if x.status >= http.StatusMultipleChoices {
		r.responses.latestRefusal = x.status
	}

	if x.mayPrecedeExcerpt(p) {
		p.weaken(capture.BestFit)
	}

	headers := capture.Event{Kind: capture.KindHeaders, Status: x.status, ContentType: x.contentType, Trace: x.trace}
	issuesSession := p.message.Method == "initialize" && x.status == http.StatusOK && x.session != ""
	if issuesSession {
		headers.Session = x.session
	}
	r.stateOf(p, x.at, headers)
	if issuesSession {
		p.session.id = x.session
		r.noteRenewal(p.session)
	}
	if p.isCall() {
		r.noteResponseToCall(x)
	}

	switch {
	case x.refusesSessionOf(p):
		r.holdSessionRefusal(x)
		r.posts.Remove(p)
	case !p.isCall() || wire.IsFailing(x.status):
		r.stateUnreadEnd(p, x.at)
		r.posts.Remove(p)
	case x.status == http.StatusAccepted || x.status == http.StatusNoContent || p.session.isLegacy:
		r.stateOf(p, x.at, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF})
	case wire.IsJSON(x.contentType):
		p.stage = readSilently
		if x.end != nil {
			r.stateBodyEnd(p, x.end)
		}
	case x.contentType == capture.TypeUnknown && p.session.answersInJSON:
		r.readAsJSON(p)
	case x.contentType == capture.EventStream || x.contentType == capture.TypeUnknown:
		p.stage = streaming
	}
}

// stateUnreadEnd ends a response that the SDK closes with no line about its body.
func (r *reader) stateUnreadEnd(p *post, at mark) {
	r.stateOf(p, at, capture.Event{Kind: capture.KindEnd, End: capture.EndEOF | capture.EndClientAbort, Body: capture.BodyNotCaptured})
}

// placeChallenges states the redirects and demands to sign in that nothing followed.
func (r *reader) placeChallenges(isDue func(*response) bool) {
	for _, p := range r.postsThat(func(p *post) bool { return p.challenge != nil && isDue(p.challenge) }) {
		if p.challenge.isChallenge() && (!p.challenge.stands || !p.session.began.isSet()) {
			// Its repeat may come after the last line, or its own call before the first.
			p.weaken(capture.BestFit)
		}
		r.assign(p.challenge, p)
	}
}

// redirectLines is more than httpcore writes between a redirect and the response that follows it.
const redirectLines = 16

func (r *reader) finishResponses() {
	r.stateFirstTries()
	r.placeUnplaced()
	r.placeUnclaimed()
	r.stateEarlyRefusals()
	r.placeChallenges(func(x *response) bool {
		mayYetBeFollowed := x.isRedirect() && x == r.responses.latest && r.step <= x.at.step+redirectLines
		return !mayYetBeFollowed
	})
	if _, found := r.posts.Find((*post).mayHaveFailedUnseen); found {
		// Its response may be over, so it is not proven to wait.
		r.ambiguous |= dialect.CleanEnds
	}
	if r.responses.deleteStart.isSet() && !r.responses.hasOtherUses {
		r.deleted(new(response))
	}
}

// accepted stands in for httpx, where that is not logged.
func (r *reader) accepted([]byte) {
	if r.heard.sdk && !r.heard.httpx {
		url := r.currentSession().url
		r.placeResponse(&response{at: r.here(), url: url, status: http.StatusAccepted, contentType: capture.TypeUnknown})
	}
}

// wrongType stands in for httpcore, where that is not logged. The SDK says it only of a success.
func (r *reader) wrongType(text []byte) {
	headers := capture.Event{Kind: capture.KindHeaders, Status: http.StatusOK, ContentType: wire.MediaType(string(text))}
	r.claim(r.here(), headers)
	calls := prefer(r.streamingCalls(), isAwaited)
	if len(calls) == 0 || (r.heard.httpcore && r.heard.httpx) || r.errors.isRepeatOf(catalog.WrongType, r.here()) {
		return
	}
	if r.here().Time.Recorded && areTogether(r.errors.latestWrongType, r.here()) && !r.heard.httpx {
		// The application's error has the same words, and another call may have been sent in between.
		return
	}
	// A response can come after its caller has left, while the call that seems to wait has had its answer in JSON.
	if x := r.responses.latest; x == nil || x.post != calls[0] {
		doubtAll(r.streamingCalls())
	}
	r.errors.latestWrongType = r.here()
	r.errors.latest = raisedError{catalog.WrongType, r.here()}
	r.stateFailure(guessedFailure{inflight.FailedPost, r.here(), headers, calls})
}

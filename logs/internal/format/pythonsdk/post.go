package pythonsdk

import (
	"cmp"
	"net/http"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/internal/wire"
	"mcpaudit/logs/internal/dialect"
)

// post is one message of the client, and the POST that carries it.
type post struct {
	sent    mark
	message capture.Event
	session *session
	// otherSessions may have sent it just as well.
	otherSessions []*session
	// leftOut holds its possible sessions, once it has been stated with none.
	leftOut []*session
	// answerCame is the line of its answer, or until then of its response's headers.
	answerCame mark
	// leg is 0 until its start has been stated.
	leg   int
	stage stage
	// response is the one that it was given, or nil.
	response *response
	// swaps are the calls with which it may have swapped responses.
	swaps []*post
	// hasStreamedAnswer says that an event has answered it, and fitted no other call.
	hasStreamedAnswer bool
	// challenge is a redirect or a demand to sign in, after which the POST may be repeated.
	challenge *response
	// sharedRefusal is the latest refusal that fitted it and another POST.
	sharedRefusal *response
	// isSettled says that its caller no longer waits, and isResumed that its first leg has been replaced.
	isSettled, isResumed bool
	// isAnswered says that its answer has overtaken its 202.
	isAnswered bool
	// wasAccepted says that it was given a 202 on Streamable HTTP.
	wasAccepted bool
	// isUntyped says that the log does not have the content type of its response.
	isUntyped bool
	// hadProgress says that an event has shown its response to be a stream.
	hadProgress bool
	// mayBeCancelled says that it was waiting at a deadline, which can cover several calls.
	mayBeCancelled bool
	// mayHaveRaised says that it was waiting at an error that is stated only when the log ends.
	mayHaveRaised bool
	// mayHaveEnded says that the end of some stream fitted it and another call.
	mayHaveEnded bool
	// hadTwin says that a line with its id fitted a call of another session too.
	hadTwin bool
	// quotesValidationError says that its answer has the words of pydantic's error, which the application may log.
	quotesValidationError bool
	// failure is one that it was given, and that may be another call's.
	failure *guessedFailure
	// tie is below Certain once a line of its own may have been given to another, or another's to it.
	tie capture.Tie
}

// stage is how far a POST's response has come.
type stage uint8

const (
	awaitingHeaders stage = iota
	streaming
	betweenLegs
	// readSilently is a JSON body, which the SDK reads without a word.
	readSilently
	// ended is a response that is over, with no answer.
	ended
)

// maxHeld bounds each list of things that wait for a later line. Every line searches them.
const maxHeld = 256

func (p *post) isCall() bool { return p.message.Kind == capture.KindRequest }

func (p *post) isStateless() bool { return p.message.Protocol >= wire.FirstStateless }

func (p *post) isHandshake() bool {
	return p.message.Method == "initialize" || p.message.Method == "server/discover"
}

// isWaiting reports whether p is a call whose answer can still come. On HTTP+SSE that comes after the POST's end.
func (p *post) isWaiting() bool {
	return isAwaitedCall(p) && p.stage != readSilently && (p.stage != ended || p.session.isLegacy)
}

// mayBeWaiting reports whether an error that names no call can be p's. Where answers are hidden, the earlier calls
// have most likely had theirs.
func (r *reader) mayBeWaiting(p *post) bool {
	isLatest := p.sent.step == r.latestCall.step
	return p.isWaiting() && !p.mayStayOpen() && (isLatest || r.wouldShowAnswer(p))
}

// wouldShowAnswer reports whether p's answer would have left a line: an event, or the response that holds it.
func (r *reader) wouldShowAnswer(p *post) bool {
	return r.heard.showsEveryAnswer() || (r.heard.httpx && !r.heard.lacksEvents && !p.session.isLegacy)
}

// mayStayOpen reports whether p is a call that a healthy session leaves unanswered.
func (p *post) mayStayOpen() bool {
	isSpentProbe := p.message.Method == "server/discover" && p.isPassedOver()
	return isSpentProbe || wire.MayStayOpen(p.message.Method)
}

// isPassedOver reports whether p's session has gone on to a later call.
func (p *post) isPassedOver() bool { return p.session.nextID > numberOf(p.message.ID)+1 }

// isOfOtherRunThan reports whether p was waiting well before the session of a later post began.
func (p *post) isOfOtherRunThan(later *post) bool {
	return inflight.Overtakes(later.session.began.Time, p.sent.Time)
}

// possibleSessions returns the sessions that may have sent p, with the likeliest at the end.
func (p *post) possibleSessions() []*session {
	if p.leftOut != nil {
		return p.leftOut
	}
	return append(slices.Clone(p.otherSessions), p.session)
}

func (p *post) weaken(tie capture.Tie) { p.tie = max(p.tie, tie) }

func (r *reader) remember(p *post) {
	if r.posts.Len() >= maxHeld {
		// A call whose JSON has been read has most likely returned.
		all := r.posts.All()
		oldest := all[max(0, slices.IndexFunc(all, func(p *post) bool { return p.stage == readSilently }))]
		r.stateStart(oldest)
		r.endUnseenAnswers([]*post{oldest})
		r.posts.Remove(oldest)
		oldest.swaps = nil
	}
	r.posts.Add(p, p.sent.Time)
}

// postsThat returns the posts that fit, in the order sent.
func (r *reader) postsThat(fits func(*post) bool) []*post {
	return slices.DeleteFunc(r.posts.All(), func(p *post) bool { return !fits(p) })
}

func (r *reader) callsThat(fits func(*post) bool) []*post {
	return r.postsThat(func(p *post) bool { return p.isCall() && fits(p) })
}

func (r *reader) awaitedCallsOf(s *session) []*post {
	return r.callsThat(func(p *post) bool { return p.session == s && isAwaited(p) })
}

// prefer returns the posts that fit, or all of them if none does.
func prefer(posts []*post, fits func(*post) bool) []*post {
	fitting := slices.DeleteFunc(slices.Clone(posts), func(p *post) bool { return !fits(p) })
	if len(fitting) == 0 {
		return posts
	}
	return fitting
}

func isAwaited(p *post) bool { return !p.isSettled }

func hasEnded(p *post) bool { return p.stage == ended }

func isGuessedAt(p *post) bool { return p.tie != capture.Certain }

func isAwaitedCall(p *post) bool { return p.isCall() && isAwaited(p) }

// pick returns the post that a line of this kind is about, or nil, and how sure that is.
func pick(kind inflight.Kind, at mark, posts []*post) (*post, capture.Tie) {
	p, tie, _ := inflight.Pick(inflight.Clue{Kind: kind, At: at.Time}, posts, sentAt)
	return p, tie
}

func sentAt(p *post) capture.Time { return p.sent.Time }

// streamingCalls returns the calls that may have an open SSE stream of their own.
func (r *reader) streamingCalls() []*post {
	mayHaveHeaders := !r.heard.httpx || len(r.responses.unplaced) > 0
	return r.callsThat(func(p *post) bool {
		hasStream := p.stage == streaming || (p.stage == awaitingHeaders && mayHaveHeaders)
		return hasStream && !p.session.isLegacy
	})
}

// stateStart states the start of p, once. A session that is still in doubt is left out.
func (r *reader) stateStart(p *post) {
	if p.leg != 0 {
		return
	}
	// The SDK uses no id twice, so one of two such calls was given to the wrong session.
	isIDTaken := p.isCall() && p.session.id != "" && slices.Contains(p.session.recentIDs, p.message.ID)
	if len(p.otherSessions) > 0 || isIDTaken {
		r.leaveSessionOut(p)
	}
	if p.isCall() {
		p.session.noteID(p.message.ID)
	}
	p.leg = r.stream.NewLeg()
	p.message.Leg = p.leg
	open := capture.Event{
		Kind: capture.KindOpen, Leg: p.leg, Verb: http.MethodPost, URL: p.session.url, Session: p.session.id,
		Route: p.session.statedRoute(),
	}
	if p.session.isLegacy {
		open.Transport = capture.Legacy
	}
	if p.isCall() && !p.isHandshake() && (p.session.id != "" || p.leftOut != nil) {
		// The SDK repeats no call in a new session, so one with the same id there must not pass for a second try.
		// The session's id serves as the credential that tells their clients apart.
		open.Credential = capture.FingerprintOf(cmp.Or(string(p.session.id), string(p.sent.StandIn())))
		open.Flags = capture.FixedCredential
	}
	r.state(p.sent, open)
	r.state(p.sent, p.message)
}

func (r *reader) leaveSessionOut(p *post) {
	unknown := &session{url: p.session.url, isLegacy: p.session.isLegacy}
	if slices.ContainsFunc(p.otherSessions, func(s *session) bool { return s.url != unknown.url }) {
		unknown.url = ""
	}
	if !slices.ContainsFunc(p.otherSessions, func(s *session) bool { return s.route != p.session.route }) {
		unknown.route = p.session.route
	}
	p.leftOut = p.possibleSessions()
	if p.message.ID.Known() {
		r.count(p.session, numberOf(p.message.ID))
		for _, s := range p.leftOut {
			s.hasGuessedCount = true
		}
	}
	p.session = unknown
	p.otherSessions = nil
	r.ambiguous |= dialect.Sessions | dialect.Deletes
}

// stateOf states a fact of p's latest leg.
func (r *reader) stateOf(p *post, at mark, e capture.Event) {
	r.stateStart(p)
	r.state(at, r.factOf(p, e))
}

// factOf ties an event to the latest leg of p, whose start has been stated.
func (r *reader) factOf(p *post, e capture.Event) capture.Event {
	namesItsCall := e.Kind == capture.KindResult || e.Kind == capture.KindError
	isOfResumedLeg := p.isResumed && (e.Kind == capture.KindHeaders || e.Kind == capture.KindEnd)
	// A 202 has no body, so the answer came on another stream, or the 202 was a notification's.
	isBesideLeg := p.wasAccepted && namesItsCall
	if isOfResumedLeg || isBesideLeg {
		e.ID = p.message.ID
		e.Session = p.session.id
		e.URL = p.session.url
		if p.leftOut != nil {
			// Its id alone does not tell the call from another session's.
			e.Tie = max(e.Tie, capture.BestFit)
		}
	} else {
		e.Leg = p.leg
	}
	e.Tie = max(e.Tie, p.tie)
	if r.responses.hasUnknownSession && !namesItsCall {
		e.Tie = max(e.Tie, capture.BestFit)
	}
	return e
}

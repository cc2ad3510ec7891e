package pythonsdk

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
)

// timeout is one that the application has logged. Version 1 states its limit, and version 2 its method.
type timeout struct {
	at     mark
	method string
	limit  time.Duration
	// text is the application's line, which may name the tool.
	text string
}

// isOnTimeFor reports whether the stated limit has just run out for a call.
func (t timeout) isOnTimeFor(call *post) bool {
	wait, isTimed := t.at.Time.Since(call.sent.Time)
	return isTimed && t.limit > 0 && (wait-t.limit).Abs() <= t.margin()
}

// namesToolOf reports whether the application's line has the name of a call's tool as a word.
//
//	ERROR tool lookup failed: MCPError(-32001, "Request 'tools/call' timed out", None)
func (t timeout) namesToolOf(call *post) bool {
	isBetweenWords := func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '_' && c != '-' }
	return slices.Contains(strings.FieldsFunc(t.text, isBetweenWords), call.message.Name)
}

func (t timeout) fits(call *post) bool { return t.method == "" || t.method == call.message.Method }

// statedLimit returns the limit in the reason of a cancellation, or 0:
//
//	timed out after 0.7s
func statedLimit(reason string) time.Duration {
	limit, _ := time.ParseDuration(strings.TrimPrefix(reason, "timed out after "))
	return limit
}

// timedOut reports whether a timeout is that of a call in the log.
func (r *reader) timedOut(t timeout) bool {
	if !areTogether(r.errors.latestTimeout, t.at) {
		// Otherwise it may be the one before it, logged again.
		r.takeBackAnswer(t, t.fits)
	}
	if t.method == "" {
		return r.placeTimeout(t)
	}
	// Version 2 also logs the call's id as it cancels it, just before or just after.
	r.isVersion2 = true
	if call := r.takeCancelledCall(t.at, t.fits); call != nil {
		r.stateTimeout(call, t, capture.Certain)
		return true
	}
	_, isAnyWaiting := r.posts.Find(func(p *post) bool { return isAwaitedCall(p) && t.fits(p) })
	if isAnyWaiting && len(r.errors.heldTimeouts) < maxHeld {
		r.errors.heldTimeouts = append(r.errors.heldTimeouts, t)
	}
	return isAnyWaiting
}

// takeCancelledCall returns the call that 2.x has cancelled and whose error this can be, or nil.
func (r *reader) takeCancelledCall(at mark, fits func(*post) bool) *post {
	call, _, found := r.errors.givenUp.Pick(inflight.Clue{Kind: inflight.Timeout, At: at.Time}, fits)
	if !found {
		return nil
	}
	r.errors.givenUp.Remove(call)
	return call
}

// givenUp takes the SDK's word that the caller of a request no longer waits, and returns that call or nil.
func (r *reader) givenUp(id capture.ID, limit time.Duration) *post {
	hasID := func(p *post) bool { return p.message.ID == id }
	stated := timeout{at: r.here(), limit: limit}
	r.takeBackAnswer(stated, hasID)
	r.doubtResults(hasID)
	calls := r.callsThat(func(p *post) bool { return hasID(p) && !p.isSettled })
	if len(calls) == 0 {
		return nil
	}
	r.placeEndsIfExplained()
	for _, p := range calls {
		p.hadTwin = p.hadTwin || len(calls) > 1
	}
	doubtAll(calls)
	likeliest := prefer(prefer(calls, stated.isOnTimeFor), func(p *post) bool { return p.stage != ended })
	call, _ := pick(inflight.Timeout, r.here(), likeliest)
	r.doubtOddResponses()
	r.takeStream(call)
	call.passOnStandingChallenge()
	r.stateStart(call)
	call.isSettled = true
	n := slices.IndexFunc(r.errors.heldTimeouts, func(t timeout) bool { return t.fits(call) })
	if n < 0 {
		r.errors.givenUp.Add(call, call.sent.Time)
		return call
	}
	r.stateTimeout(call, r.errors.heldTimeouts[n], capture.Certain)
	r.errors.heldTimeouts = slices.Delete(r.errors.heldTimeouts, n, n+1)
	return call
}

// placeHeldTimeouts places the timeouts whose call no line has named. The SDK does not cancel a handshake.
func (r *reader) placeHeldTimeouts() {
	for _, t := range r.errors.heldTimeouts {
		gap, isTimed := t.at.Time.Since(r.errors.latestTimeout.Time)
		isRepeat := r.errors.latestTimeout.isSet() && (!isTimed || gap.Abs() < time.Second)
		if !isRepeat {
			r.placeTimeout(t)
		}
	}
	r.errors.heldTimeouts = nil
	r.errors.latestTimeout = mark{}
	r.errors.givenUp.Clear()
}

func (r *reader) placeTimeout(t timeout) bool {
	call, tie := r.whoseTimeout(t)
	r.placeEnds()
	if call == nil {
		return false
	}
	r.doubtOddResponses()
	call.isSettled = true
	if r.bodies.unowned > 0 && call.stage == streaming {
		r.bodies.unowned--
		call.stage = ended
	}
	r.placeUnplaced()
	r.stateTimeout(call, t, tie)
	return true
}

func (r *reader) stateTimeout(call *post, t timeout, tie capture.Tie) {
	r.errors.latestTimeout = t.at
	if r.mayHaveClosedUnder(call, t) {
		tie = max(tie, capture.BestFit)
	}
	r.stateAheadOfUntimedDelete(call, t.at, capture.Event{
		Kind: capture.KindSettled, ID: call.message.ID, Means: capture.MeansTimeout,
		LimitMs: int(t.limit.Milliseconds()), Tie: tie,
	})
}

// mayHaveClosedUnder reports whether the client may have closed while a call waited. Without a DELETE that leaves only
// httpcore's line, which names no request, and the caller of 1.x then waits out its timeout.
func (r *reader) mayHaveClosedUnder(call *post, t timeout) bool {
	cancelled := r.bodies.latestCancelled
	lead, isTimed := t.at.Time.Since(cancelled.Time)
	sendsDelete := call.session.id != "" && !call.session.isLegacy
	return !sendsDelete && call.sent.isBefore(cancelled) && (!isTimed || lead > cleanUpTime)
}

// whoseTimeout returns the call whose limit has run out, or nil.
func (r *reader) whoseTimeout(t timeout) (*post, capture.Tie) {
	clue := inflight.Clue{Kind: inflight.Timeout, At: t.at.Time, Waited: t.limit}
	var due, onTime []*post
	for _, call := range r.callsThat(func(p *post) bool { return !p.isSettled && t.fits(p) }) {
		wait, isTimed := t.at.Time.Since(call.sent.Time)
		if t.isOnTimeFor(call) {
			onTime = append(onTime, call)
		} else if !isTimed || wait >= t.limit || call.hadTwin {
			// The call that is left of two twins may have the start of the other.
			due = append(due, call)
		}
	}
	isUnread := func(p *post) bool { return p.stage != readSilently }

	if slices.ContainsFunc(due, t.namesToolOf) && !slices.ContainsFunc(onTime, t.namesToolOf) && len(onTime) > 0 {
		// A busy client logs a timeout late, when a later call may be on time by chance.
		call, _, _ := inflight.Pick(clue, prefer(due, t.namesToolOf), sentAt)
		return call, capture.BestFit
	}
	if len(onTime) > 0 {
		call, tie, _ := inflight.Pick(clue, prefer(prefer(onTime, t.namesToolOf), isUnread), sentAt)
		// Calls that were sent together time out together, unless some have had an answer that the log hides.
		hidesAnswers := len(r.responses.unplaced) > 0 || (!r.heard.httpcore && !r.heard.events)
		if !isUnread(call) {
			return call, capture.BestFit
		}
		if !hidesAnswers {
			return call, capture.Certain
		}
		if len(prefer(onTime, isUnread)) > 1 {
			// The tool's name is only a hint.
			tie = max(tie, capture.BestFit)
		}
		return call, tie
	}

	due = slices.DeleteFunc(due, func(p *post) bool { return !isUnread(p) })
	if len(due) == 0 {
		return nil, capture.Certain
	}
	if !r.heard.events && !r.heard.httpx {
		// The earlier calls may all have had their answer in JSON.
		return due[len(due)-1], capture.BestFit
	}
	call, tie, _ := inflight.Pick(clue, due, sentAt)
	if r.errors.latestTimeout.isSet() {
		// It may be the one before it, logged again.
		tie = capture.BestFit
	}
	return call, tie
}

// margin is how far a wait in the log may be from the limit that ended it.
func (t timeout) margin() time.Duration {
	const punctual = 150 * time.Millisecond
	if t.at.Time.Nano%int64(time.Second) == 0 {
		// The clock counts whole seconds.
		return punctual + time.Second
	}
	return punctual
}

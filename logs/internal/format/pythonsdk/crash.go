package pythonsdk

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/pylog"
)

// Any error that ends a session reaches the application inside an exception group, whose own words give no reason.
// A bug of the application's gives the same words, so they do not count if each call is shown to have a sound answer.

// crash is the sign that a session has ended in an error. It is held, since the next lines may give the reason.
type crash struct {
	at mark
	// failure is set where the sign is the SDK's own. That counts against a call whose response seems to be over too.
	failure capture.Failure
}

var (
	groupWords = []byte("unhandled errors in a TaskGroup")
	//   | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)
	groupInTraceback = regexp.MustCompile(`^ *\|`)
	// ExceptionGroup('unhandled errors in a TaskGroup', [KeyError('order')])
	groupRepr = []byte("TaskGroup', [")
	// ExceptionGroup('unhandled errors in a TaskGroup', [ConnectError('All connection attempts failed')])
	httpxErrorInGroup = regexp.MustCompile(`TaskGroup', \[(?:Connect|Read|Write|Pool|RemoteProtocol)(?:Error|Timeout)\(`)
)

// watchForCrash takes the texts of a line of the application.
func (r *reader) watchForCrash(line *lines.Line, texts [][]byte) {
	for _, text := range texts {
		start := bytes.Index(text, groupWords)
		if start < 0 || bytes.Contains(text, toolsOwnError) {
			continue
		}
		isOtherError := bytes.Contains(text, groupRepr) && !httpxErrorInGroup.Match(text)
		if isOtherError || groupInTraceback.Match(text) {
			// The error inside is shown, and is read like any other.
			if r.crash.failure == 0 {
				r.crash = crash{}
			}
			continue
		}
		if written := pylog.Time(line, text[:start]); written != "" {
			r.stream.Stamp(written)
		}
		if !r.crash.at.isSet() {
			r.crash.at = r.here()
		}
	}
}

// cancellationDropped takes the word of 2.x that a caller was stopped when its transport had closed already.
func (r *reader) cancellationDropped([]byte) {
	failure := capture.FailedConnection
	if r.heard.httpcore {
		// A failure of the call's own would have a line, so it has gone down with another's.
		failure = capture.FailedByClient
	}
	r.crash = crash{at: r.here(), failure: failure}
}

// receiveLoopFailed takes the word of 1.x that a message has made a session stop reading, which fails its calls.
func (r *reader) receiveLoopFailed([]byte) {
	r.crash = crash{at: r.here(), failure: capture.FailedMessage}
}

// noteStreamError takes the SDK's error on a stream. A log that may lack an answer cannot show that every call had
// one all the same.
func (r *reader) noteStreamError(failure capture.Failure) {
	if !r.heard.showsEveryAnswer() {
		r.crash = crash{at: r.here(), failure: failure}
	}
}

// placeCrash gives the held crash to a call, unless another failure explains it. clientGoesOn says that a call
// has followed with no new handshake.
func (r *reader) placeCrash(clientGoesOn bool) {
	held := r.crash
	r.crash = crash{}
	if !held.at.isSet() {
		return
	}
	r.placeUnplaced()
	r.placeEnds()
	if r.hasFailedSinceLatestCall() || r.blameAbortedCall(held.at) {
		return
	}
	if isOnStream := held.failure.May(capture.FailedStream | capture.FailedMessage); !isOnStream {
		r.endUnseenAnswers(r.awaitedCallsOf(r.currentSession()))
	}
	calls := r.callsThat(func(p *post) bool { return r.mayHaveCrashed(p, held) })
	// The error has ended the session, so its call is among the last.
	call, _ := pick(inflight.FailedPost, held.at, prefer(calls, (*post).isWaiting))
	if call != nil {
		r.stateCrash(call, held, calls)
	} else if held.failure == 0 {
		r.placeCrashAfterResponse(held.at, clientGoesOn)
	}
}

// unwindingTime is how long an error may take to leave its session, which first sends a DELETE.
const unwindingTime = 5 * time.Second

// placeCrashAfterResponse takes a group at which no call was waiting. The latest response may have raised it.
func (r *reader) placeCrashAfterResponse(at mark, clientGoesOn bool) {
	isJustBefore := func(p *post) bool {
		pause, isTimed := at.Time.Since(p.lastHeard().Time)
		return p.sent.isBefore(at) && (!isTimed || pause <= unwindingTime)
	}
	r.stream.Note("The application logged an exception group while no call is shown to have been waiting. " +
		"Log its traceback, which holds the reason.")
	if response := r.responses.latest; clientGoesOn || (response != nil && at.isBefore(response.at)) {
		// The words have ended no session. They may be those of a tool's error, which the application has logged.
		return
	}
	_, isAnswerHidden := r.posts.Find(func(p *post) bool {
		return p.sent.step == r.latestCall.step && isAwaitedCall(p) && !p.mayStayOpen() && isJustBefore(p)
	})
	if isAnswerHidden {
		// The call may have had a sound answer all the same, so the error is a request of its own.
		ways := capture.FailedMessage | capture.FailedStream | capture.FailedConnection
		r.claim(at, capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure, Failure: ways})
	}
}

func (r *reader) mayHaveCrashed(p *post, held crash) bool {
	if held.at.isBefore(p.sent) || p.mayStayOpen() {
		return false
	}
	if held.failure == 0 {
		return r.mayBeWaiting(p) || r.mayHaveTimedOutUnseen(p, held.at)
	}
	isEndHidden := p.stage == readSilently && (p.isUntyped || r.heard.lacksEvents)
	return p.isWaiting() || (isAwaited(p) && isEndHidden)
}

// mayHaveTimedOutUnseen reports whether an error comes just when the latest call would time out, though its response
// seems to be over. The log hides what that held, which may have been no answer, or one with another id.
func (r *reader) mayHaveTimedOutUnseen(p *post, at mark) bool {
	isLatest := p.sent.step == r.latestCall.step
	hasOwnError := r.firstError.Record > p.sent.Line
	return isLatest && isAwaited(p) && p.stage == readSilently && !hasOwnError && at.endsRoundWait(p)
}

// blameAbortedCall reports whether a group is the timeout of a call under 2026-07-28, which is given up with no reason.
func (r *reader) blameAbortedCall(at mark) bool {
	call := r.takeCancelledCall(at, func(p *post) bool { return hasEnded(p) && (!at.Time.Recorded || at.endsRoundWait(p)) })
	if call != nil {
		r.stateTimeout(call, timeout{at: at}, capture.BestFit)
	}
	return call != nil
}

// stateCrash states the likeliest error that a group can have held.
func (r *reader) stateCrash(call *post, held crash, rivals []*post) {
	at := held.at
	call.isSettled = true
	timedOut := capture.Event{Kind: capture.KindSettled, ID: call.message.ID, Means: capture.MeansTimeout, Tie: capture.BestFit}
	failed := capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure, Tie: capture.BestFit}
	failed.Failure = cmp.Or(held.failure, r.unseenFailuresOf(call))
	// The call may be another session's, and yet have its answer.
	call.failure = &guessedFailure{inflight.FailedPost, at, failed, rivals}
	failed.ID = call.message.ID
	switch {
	case call.stage == readSilently && failed.Failure == capture.FailedConnection:
		call.weaken(capture.BestFit)
		r.stateCutBody(at, []*post{call})
	case at.Time.Recorded && at.endsRoundWait(call):
		r.stateRaised(call, at, timedOut)
	case failed.Failure != 0:
		r.stateRaised(call, at, failed)
	case !at.Time.Recorded:
		r.stateRaised(call, at, timedOut)
	default:
		// The error was the application's own, and has closed the session under the call.
		failed.Failure = capture.FailedByClient
		r.stateOf(call, at, failed)
	}
}

// unseenFailuresOf returns the ways in which a call can have raised an error with no line of its own, or 0.
func (r *reader) unseenFailuresOf(call *post) capture.Failure {
	switch {
	case call.stage == awaitingHeaders && !r.heard.httpx:
		return capture.FailedConnection | capture.FailedAuth | capture.FailedSession | capture.FailedStatus
	case r.heard.httpcore:
		return 0
	case call.stage == awaitingHeaders:
		return capture.FailedConnection
	case r.isVersion2 || call.session.isLegacy:
		return capture.FailedStream
	}
	// Version 1 raises nothing when a call's own stream ends.
	return 0
}

// hasFailedSinceLatestCall reports whether an error, a refusal or a break has been placed since the latest request.
func (r *reader) hasFailedSinceLatestCall() bool {
	refusal := r.responses.latestFailure
	isRefused := refusal != nil && r.latestCall.isBefore(refusal.at) && (refusal.post != nil || r.isHeldAsChallenge(refusal))
	hasFailure := slices.ContainsFunc(r.posts.All(), func(p *post) bool {
		return p.failure != nil && r.latestCall.isBefore(p.failure.at)
	})
	return isRefused || hasFailure || r.errors.latest.at.isSet()
}

func (r *reader) isHeldAsChallenge(x *response) bool {
	_, found := r.posts.Find(func(p *post) bool { return p.challenge == x })
	return found
}

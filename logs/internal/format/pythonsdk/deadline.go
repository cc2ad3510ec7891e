package pythonsdk

import (
	"bytes"
	"cmp"
	"regexp"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/pylog"
)

// An application's own deadline, such as asyncio.wait_for, cancels what waits and then raises a bare TimeoutError.
// The frames of the cancellation show that it was an MCP call. Without them, only its moment does.

// deadlines is what is known of such errors.
type deadlines struct {
	traceback tracebackState
	// isInPolling says that the current traceback has a frame that polls a task.
	isInPolling bool
	// latest is the last one that no cancellation has named the call of.
	latest mark
	// suspect is the call that gets it, unless the cancellation that 2.x may send next names another.
	suspect *post
	// cancelled is the latest cancellation, which can come just before its error.
	cancelled *post
}

// tracebackState is how far the current traceback has shown a cancelled call.
type tracebackState uint8

const (
	noDeadline tracebackState = iota
	inCall
	cancelledInCall
)

var (
	//   File "/app/.venv/lib/python3.12/site-packages/mcp/shared/session.py", line 292, in send_request
	callFrame = regexp.MustCompile(`[/\\]mcp[/\\].*\.py", line \d+, in send_(?:raw_)?request\b`)
	// asyncio.exceptions.CancelledError: Cancelled via cancel scope 7f87a6964c30
	cancelledError = regexp.MustCompile(`^[ |]*asyncio\.(?:exceptions\.)?CancelledError\b`)
	// TimeoutError
	bareTimeout = regexp.MustCompile(`^[ |]*(?:asyncio\.exceptions\.)?TimeoutError\s*$`)
)

// readDeadline reports whether a line ends the traceback of a deadline that is a call's in the log.
func (r *reader) readDeadline(line *lines.Line, texts [][]byte) bool {
	isCalls := false
	for _, text := range texts {
		isCalls = r.followTraceback(line, text) || isCalls
	}
	return isCalls
}

func (r *reader) followTraceback(line *lines.Line, text []byte) bool {
	state := &r.deadlines.traceback
	switch {
	case bytes.Contains(text, []byte(", in send_")) && callFrame.Match(text):
		// A TimeoutError that is raised in here is the SDK's, which has words of its own for it.
		*state = inCall
	case bytes.Contains(text, []byte(", in poll_")) && pollingFrame.Match(text):
		*state = inCall
		r.deadlines.isInPolling = true
	case *state == inCall && cancelledError.Match(text):
		*state = cancelledInCall
	case *state != inCall && bytes.Contains(text, []byte("TimeoutError")) && bareTimeout.Match(text):
		// A deadline can cover several calls, and one over a task group has no frame of theirs.
		for _, call := range r.callsThat(isAwaited) {
			call.mayBeCancelled = true
		}
		wasInCall := *state == cancelledInCall
		wasInPolling := r.deadlines.isInPolling
		*state = noDeadline
		r.deadlines.isInPolling = false
		if wasInCall && wasInPolling {
			return r.takePollingDeadline(line)
		}
		return wasInCall && r.takeDeadline(line)
	}
	return false
}

// sameUnwinding is how far apart a cancellation and the error of one deadline are logged.
const sameUnwinding = 100 * time.Millisecond

// shortestDeadline is the least that an application can be expected to wait.
const shortestDeadline = 900 * time.Millisecond

func areTogether(a, b mark) bool {
	gap, isTimed := a.Time.Since(b.Time)
	return a.isSet() && b.isSet() && (!isTimed || gap.Abs() < sameUnwinding)
}

// stampTraceback sets the clock to the time of the record that a line of a traceback belongs to.
func (r *reader) stampTraceback(line *lines.Line) {
	if written := cmp.Or(pylog.Time(line, nil), pylog.TimeIn(r.errors.heading)); written != "" {
		r.stream.Stamp(written)
	}
}

func (r *reader) takeDeadline(line *lines.Line) bool {
	r.stampTraceback(line)
	r.placeDeadline()
	at := r.here()
	if cancel := r.deadlines.cancelled; cancel != nil && areTogether(cancel.sent, at) {
		r.deadlines.cancelled = nil
		r.stateDeadlineOf(cancel, at)
		return true
	}
	r.deadlines.latest = at
	calls := r.callsThat(func(p *post) bool {
		wait, isTimed := at.Time.Since(p.sent.Time)
		return isAwaited(p) && p.stage != readSilently && (!isTimed || wait >= shortestDeadline)
	})
	r.deadlines.suspect, _ = pick(inflight.Timeout, at, prefer(calls, at.endsRoundWait))
	if r.deadlines.suspect == nil {
		// An error can be logged long after its deadline, and so after the late answer.
		r.ambiguous |= dialect.Cancels
		return false
	}
	mayBeRepeat := areTogether(r.errors.latestTimeout, at)
	if mayBeRepeat || len(r.callsThat(isAwaited)) > 1 || !at.endsRoundWait(r.deadlines.suspect) {
		// The traceback may as well be another call's, even of one that is not in this log, as over stdio.
		r.deadlines.suspect.weaken(capture.BestFit)
	}
	if !r.isVersion2 {
		r.placeDeadline()
	}
	return true
}

func (m mark) endsRoundWait(p *post) bool {
	wait, _ := m.Time.Since(p.sent.Time)
	return clock.IsRound(wait)
}

// placeDeadline gives the latest deadline to its suspect, once no cancellation is to be expected.
func (r *reader) placeDeadline() {
	call := r.deadlines.suspect
	if call == nil {
		return
	}
	r.deadlines.suspect = nil
	r.placeEnds()
	r.doubtOddResponses()
	r.takeStream(call)
	call.isSettled = true
	r.stateTimeout(call, timeout{at: r.deadlines.latest}, call.tie)
	r.deadlines.latest = mark{}
}

// noteCancellation takes the one line that can name the call of a deadline.
func (r *reader) noteCancellation(cancel *post) {
	at := r.deadlines.latest
	if !areTogether(at, cancel.sent) {
		r.placeDeadline()
		r.deadlines.cancelled = cancel
		return
	}
	r.deadlines = deadlines{}
	r.stateDeadlineOf(cancel, at)
}

// stateDeadlineOf states the timeout of the call that a cancellation names, which may have had a late answer.
func (r *reader) stateDeadlineOf(cancel *post, at mark) {
	r.state(at, capture.Event{
		Kind: capture.KindSettled, ID: cancel.message.ID, Means: capture.MeansTimeout,
		Session: cancel.session.id, URL: cancel.session.url,
	})
}

var (
	// lookup failed: TimeoutError()
	timeoutRepr = regexp.MustCompile(`\bTimeoutError(?:\(\)|:?\s*$)`)
	// A TimeoutError has no text, so this is what most formats make of it.
	// ERROR lookup failed:
	emptyError = regexp.MustCompile(`(?i)(?:error|fail).*:\s*$`)
	// The space that stood before the empty text tells it from a heading, whose details follow on the next line.
	// "ERROR:agent:lookup failed: "
	emptyErrorWithSpace = regexp.MustCompile(`(?i)(?:error|fail).*: $`)
	// WARNING tool lookup timed out after 30 s
	timeoutWords = regexp.MustCompile(`(?i)timed out|timeout`)
)

// watchForDeadline takes a line that may tell of a deadline with no traceback. Anything can time out, so the line
// must come just when a call has waited for a round time.
func (r *reader) watchForDeadline(line *lines.Line, text []byte) {
	isInTraceback := bytes.HasPrefix(text, []byte(" "))
	if !mayTellOfDeadline(text) || isInTraceback || bareTimeout.Match(text) {
		return
	}
	at := r.here()
	if written, _, found := r.stream.FindTime(line); found {
		// Most such lines are about something else, and must not move the log's clock.
		at.Time = written
	}
	isRepr := timeoutRepr.Match(text)
	// The errors of a session that has failed have no text either.
	isEmpty := emptyErrorWithSpace.Match(text) && !r.hasFailedSinceLatestCall()
	fits := func(p *post) bool {
		if !at.Time.Recorded {
			// The order alone must do, so the log must show that the call had no answer yet.
			return (isRepr || isEmpty) && r.wouldShowAnswer(p)
		}
		namesTool := p.message.Name != "" && bytes.Contains(text, []byte(p.message.Name)) && timeoutWords.Match(text)
		return at.endsRoundWait(p) && (isRepr || namesTool || emptyError.Match(text))
	}
	call := r.takeCancelledCall(at, fits)
	if call == nil {
		call, _ = r.posts.Find(func(p *post) bool { return r.mayBeWaiting(p) && fits(p) })
	}
	if call == nil {
		return
	}
	r.placeEnds()
	call.isSettled = true
	r.stateTimeout(call, timeout{at: at}, capture.BestFit)
}

// mayTellOfDeadline quickly rules out most lines.
func mayTellOfDeadline(text []byte) bool {
	endsInColon := bytes.HasSuffix(bytes.TrimSpace(text), []byte(":"))
	return endsInColon || bytes.Contains(text, []byte("imeout")) || bytes.Contains(text, []byte("imed out"))
}

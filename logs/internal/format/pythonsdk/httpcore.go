package pythonsdk

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
)

// bodies is what is known of the ends that httpcore logs, which name nothing at all. The SDK says a few lines later
// if an end was the standalone GET's, so each is held until then. One that neither the GET nor a short body accounts
// for is an unanswered call's, since the stream of an answered one is dropped, and not read to its end.
type bodies struct {
	// short holds the responses that are being read and are no streams.
	short []*response
	// latestShort is the one of them that ended last, and latestSlow the last that outlasted a later response's headers.
	latestShort, latestSlow *response
	// openGets counts the standalone GETs, and otherStreams the application's own streams.
	openGets, otherStreams int
	// getHasFailed says that the standalone GET's error has taken its end already.
	getHasFailed bool
	held         []*bodyEnd
	// unclosed counts the ends whose response has yet to be closed. The SDK speaks only after that.
	unclosed int
	// unowned counts the ends that were left to the analysis to place, and whose caller has not been told.
	unowned int
	// latestCancelled is the last response whose task was cancelled, as all are when a client closes.
	latestCancelled mark
	// breakStep is the step of the SDK's latest line about a call's stream that broke.
	breakStep int
	// invalidEvent is held until it is known whether a call's stream then ended.
	invalidEvent mark
	// dropped holds the invalid events that came while several calls waited.
	dropped []droppedEvent
	// closes holds the cancelled reads that may have been of an HTTP+SSE stream.
	closes []streamClose
	// invalidBody is held until its traceback is over.
	invalidBody mark
}

type bodyEnd struct {
	at   mark
	ways capture.End
	text string
	// noHeaders says that no response had come, and ofCall that the SDK has called it a POST's.
	noHeaders, ofCall bool
	// short is the short body that has taken it too, or nil.
	short *response
}

func (e *bodyEnd) isUnexplainedBreak() bool { return e.ways != capture.EndEOF && !e.ofCall }

func (r *reader) bodyStarted([]byte) {
	x := r.responses.latest
	if x == nil || x.contentType == capture.TypeUnknown {
		return
	}
	if x.contentType != capture.EventStream {
		r.bodies.short = append(r.bodies.short[max(0, len(r.bodies.short)-maxHeld):], x)
	} else if !x.isMCP {
		r.bodies.otherStreams++
	}
}

func (r *reader) bodyEnded([]byte) { r.takeEnd(&bodyEnd{at: r.here(), ways: capture.EndEOF}) }

func (r *reader) bodyFailed(text []byte) {
	if end := r.readFailure(text); end != nil {
		r.takeEnd(end)
	}
}

func (r *reader) requestFailed(text []byte) {
	if end := r.readFailure(text); end != nil {
		end.noHeaders = true
		r.hold(end)
	}
}

// readFailure returns nil for a response that the client is done with.
//
//	exception=ReadError(BrokenResourceError())
func (r *reader) readFailure(text []byte) *bodyEnd {
	exception := string(bytes.TrimPrefix(text, []byte("exception=")))
	class, _, isWhole := strings.Cut(exception, "(")
	isDropped := class == "GeneratorExit" || class == "KeyboardInterrupt" || strings.HasPrefix(class, "Cancelled")
	if strings.HasPrefix(class, "Cancelled") {
		r.bodies.latestCancelled = r.here()
		r.holdClose()
	}
	if class == "GeneratorExit" {
		r.noteStreamLeft()
	}
	if !isWhole || isDropped {
		return nil
	}
	end := &bodyEnd{at: r.here(), ways: capture.EndError, text: exception}
	if class == "ReadTimeout" {
		end.ways = capture.EndClientAbort
	}
	return end
}

// takeEnd gives an end to the short body that is being read, or holds it if there is none.
func (r *reader) takeEnd(end *bodyEnd) {
	last := len(r.bodies.short) - 1
	if last < 0 {
		r.hold(end)
		return
	}
	x := r.bodies.short[last]
	r.bodies.short = r.bodies.short[:last]
	r.bodies.latestShort = x
	if x != r.responses.latest {
		r.bodies.latestSlow = x
	}

	_, anyIsStreaming := r.posts.Find(func(p *post) bool { return p.stage == streaming })
	if x != r.responses.latest && anyIsStreaming {
		// A body that has lasted so long may have been dropped, and the end be a call's.
		r.ambiguous |= dialect.CleanEnds
		for _, p := range r.callsThat(func(p *post) bool { return p.stage == streaming || p == x.post }) {
			p.weaken(capture.BestFit)
		}
	}
	if end.ways != capture.EndEOF && (last > 0 || r.bodies.openGets > 0) {
		// It may as well be a stream's, which the SDK will then say.
		end.short = x
		r.hold(end)
		r.ambiguous |= dialect.Breaks
		x.end = &bodyEnd{at: end.at, ways: end.ways | capture.EndEOF}
		return
	}
	x.end = end
	if x.post != nil && x.post.stage == readSilently {
		r.stateBodyEnd(x.post, end)
		if x.hasFalseEnd && end.ways == capture.EndError {
			r.stateCutBody(end.at, []*post{x.post})
		}
	}
}

func (r *reader) stateBodyEnd(p *post, end *bodyEnd) {
	r.stateOf(p, end.at, capture.Event{Kind: capture.KindEnd, End: end.ways, Body: capture.BodyNotCaptured, Text: end.text})
}

func (r *reader) hold(end *bodyEnd) {
	if !r.heard.httpx && !end.noHeaders {
		return
	}
	if len(r.bodies.held) >= maxHeld {
		r.placeEnds()
	}
	r.bodies.held = append(r.bodies.held, end)
	// A connection that was never made has no response to close.
	if !strings.HasPrefix(end.text, "Connect") {
		r.bodies.unclosed++
	}
}

func (r *reader) responseClosed([]byte) {
	r.bodies.unclosed = max(0, r.bodies.unclosed-1)
	r.noteClosedUnread()
}

// takeHeld takes the latest held end that fits, or returns nil.
func (r *reader) takeHeld(fits func(*bodyEnd) bool) *bodyEnd {
	for n, end := range slices.Backward(r.bodies.held) {
		if fits(end) {
			r.bodies.held = slices.Delete(r.bodies.held, n, n+1)
			r.reopenShortBody(end)
			return end
		}
	}
	return nil
}

// reopenShortBody takes an end that has turned out to be a stream's. A short body that has taken it is still being read.
func (r *reader) reopenShortBody(end *bodyEnd) {
	if end.short != nil {
		r.reopen(end.short)
		end.short = nil
	}
}

func (r *reader) reopen(x *response) {
	x.end = nil
	r.bodies.short = append(r.bodies.short, x)
}

func (r *reader) getOpened([]byte) {
	r.bodies.openGets++
	r.bodies.getHasFailed = false
}

func (r *reader) getFailed(text []byte) {
	// GET stream error (non-fatal): peer closed connection without sending complete message body
	// Older releases say it so, and follow it with no traceback and no other try.
	text, isLastWord := bytes.CutPrefix(text, []byte("(non-fatal)"))
	r.bodies.getHasFailed = !isLastWord
	// Version 2 puts the error in a traceback below.
	latest := r.responses.latest
	wasRefused := !bytes.HasPrefix(text, []byte(":")) && latest != nil && latest.verb == http.MethodGet && latest.status >= http.StatusBadRequest
	if wasRefused || isStatusError(text) {
		return
	}
	if end := r.takeHeld((*bodyEnd).isUnexplainedBreak); end != nil && !end.noHeaders {
		r.bodies.openGets = max(0, r.bodies.openGets-1)
	}
}

// isStatusError reports whether text is httpx's for a failing status, which comes with no end.
//
//	Client error '405 Method Not Allowed' for url 'https://tools.example.com/mcp'
func isStatusError(text []byte) bool { return bytes.Contains(text, []byte("' for url '")) }

func (r *reader) getEnded([]byte) {
	if r.bodies.getHasFailed {
		r.bodies.getHasFailed = false
		return
	}
	end := r.takeHeld(func(end *bodyEnd) bool { return end.ways == capture.EndEOF })
	if end == nil {
		r.takeEndFromShortBody()
	}
	// The GET is stated only now, so after a 404 it would pass for a later success of the session.
	if end != nil && r.bodies.openGets == 1 && !r.wasRefused(r.currentSession()) {
		// Streams that end together are the mark of a teardown. This one's start was "GET SSE connection established".
		leg := r.stream.NewLeg()
		r.stateOpenStream(end.at.untimed(), leg, r.currentSession())
		r.state(end.at, capture.Event{Kind: capture.KindEnd, Leg: leg, End: capture.EndEOF})
	}
	r.bodies.openGets = max(0, r.bodies.openGets-1)
}

// takeEndFromShortBody takes back the GET's clean end from a JSON body that was stalled at that moment.
func (r *reader) takeEndFromShortBody() {
	x := r.bodies.latestSlow
	if x == nil || x.verb != http.MethodPost || x.end == nil || x.end.ways != capture.EndEOF {
		return
	}
	if r.step <= x.end.at.step+explainingLines {
		x.hasFalseEnd = true
		r.reopen(x)
	}
}

// deleteFailed takes a status, or the error of a DELETE that got none.
func (r *reader) deleteFailed(text []byte) {
	r.responses.deleteStart = mark{}
	if _, err := strconv.Atoi(string(text)); err != nil {
		r.takeHeld(func(end *bodyEnd) bool { return end.noHeaders })
	}
}

func (r *reader) callStreamBroke(text []byte) {
	r.noteStreamError(capture.FailedStream)
	end := r.takeHeld(func(end *bodyEnd) bool { return end.isUnexplainedBreak() && !end.noHeaders })
	if end == nil {
		// The text of httpx's own read timeout is as empty as that of a reset.
		reason := bytes.TrimSpace(bytes.TrimPrefix(text, []byte(":")))
		end = &bodyEnd{at: r.here(), ways: capture.EndError | capture.EndClientAbort, text: string(reason)}
	}
	end.ofCall = true
	r.bodies.breakStep = r.step
	r.bodies.held = append(r.bodies.held, end)
}

// explainBreak takes the error of a peer that has closed too soon, and reports whether it is the traceback of a call's
// stream that has just broken. That rules out httpx's own timer.
func (r *reader) explainBreak() bool {
	if len(r.bodies.held) == 0 {
		return false
	}
	end := r.bodies.held[len(r.bodies.held)-1]
	if !end.ofCall {
		return false
	}
	if end.at.step != r.libraryStep {
		// httpcore has said how it ended. As an error in any log, the traceback would count even if the stream is resumed.
		return r.bodies.breakStep == r.libraryStep && r.errors.headingStep < r.libraryStep
	}
	end.ways = capture.EndError
	return true
}

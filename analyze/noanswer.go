package analyze

import (
	"net/http"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/wire"
)

// Errors that have the form of an answer and are none: a refusal's body, or what was written in the server's place.

// readAsRefusal corrects the meaning of the error in a failing response. "Session terminated" is what a
// bridge makes of a 404, but beside a 400 or a 404 it is the server's own word on the session.
func readAsRefusal(e *capture.Event, status int) {
	if e.Means == capture.MeansUnreachable && status < http.StatusInternalServerError {
		// The status puts the fault in the request, so the words are about its body.
		e.Means = capture.MeansOther
	}
	mayRefuseSession := status == http.StatusBadRequest || status == http.StatusNotFound
	if !mayRefuseSession || e.Means != capture.MeansUpstreamGone {
		return
	}
	if catalog.Meaning(&capture.Event{Text: e.Text}) == capture.MeansSessionUnknown {
		e.Means = capture.MeansSessionUnknown
	}
}

// neverRan reports whether a failing status and the error in its body say that the request was turned away
// before it ran. Such an error is no answer, whatever its id.
func neverRan(e *capture.Event, status int) bool {
	if wire.IsTransportError(e.Code) {
		return true
	}
	fromGateway := status == http.StatusBadGateway || status == http.StatusServiceUnavailable
	if fromGateway || wire.IsAboutHTTP(status) {
		return !isMadeUp(e)
	}
	switch e.Means {
	case capture.MeansBadHeaders, capture.MeansHandshake, capture.MeansSessionMissing, capture.MeansNoValidSession,
		capture.MeansSessionUnknown:
		// With a 500, the same words are a tool's about its own backend.
		return status < http.StatusInternalServerError
	}
	return false
}

// refusalOf returns the POST whose failing status a log has just shown, if e is the error in its body.
func (r *correlator) refusalOf(e *capture.Event, at place) *exchange {
	if at.exchange != nil || e.Kind != capture.KindError {
		return nil
	}
	x := at.pool.latest
	if c := r.find(e.ID, at); c != nil {
		x = c.post
	} else if e.ID.Known() && at.lane.SDK.Habits().LogsAfterPost {
		// Its request is yet to be logged.
		return nil
	}
	if x == nil || !x.Refused() {
		return nil
	}
	bodyIsToCome := x.Code == 0 && x.Body != capture.BodyComplete
	// An event log has the code beside the status, and then the same error as a message.
	isSameError := x.Code != 0 && x.Code == e.Code && x.call(e.ID) != nil
	if !bodyIsToCome && !isSameError {
		return nil
	}
	return x
}

// implyRefusal states the 400 that comes with a header mismatch, for a log that shows messages and no statuses.
func (r *correlator) implyRefusal(e *capture.Event, at place) {
	if at.exchange != nil || e.Kind != capture.KindError || e.Code != wire.CodeHeaderMismatch {
		return
	}
	c := r.find(e.ID, at)
	if c == nil || c.post.Headers.Happened() {
		return
	}
	// Before 2026-07-28 the code was free for a server's own errors.
	isOfItsEra := c.Protocol >= wire.FirstStateless
	if !isOfItsEra && !strings.Contains(strings.ToLower(e.Text), "header") {
		return
	}
	refusal := capture.Event{
		Kind: capture.KindHeaders, ID: e.ID, Tie: e.Tie,
		Status: http.StatusBadRequest, ContentType: capture.TypeUnknown, Body: capture.BodyNotCaptured,
	}
	if !isOfItsEra {
		refusal.Flags = capture.Inferred
	}
	c.bridged = c.scope.transport == capture.Stdio
	r.headers(&refusal, at)
}

// isMadeUp reports whether an error was written in the server's place.
func isMadeUp(e *capture.Event) bool {
	if e.Kind != capture.KindError {
		return false
	}
	switch e.Means {
	case capture.MeansNoResponse, capture.MeansUpstreamGone, capture.MeansRelayedTimeout:
		return true
	case capture.MeansTimeout, capture.MeansProxyTimeout:
		return e.Code == wire.CodeTimeout || e.Flags.Has(capture.MadeUp)
	case capture.MeansUnreachable:
		// The SDKs' servers give -32603 to what a handler throws. This code is a bridge's choice.
		return e.Code == wire.CodeServerError || e.Flags.Has(capture.MadeUp)
	}
	return e.Flags.Has(capture.MadeUp)
}

// madeUp gives c an error that is not the server's.
func (r *correlator) madeUp(c *call, e *capture.Event, observed *Observation) {
	if e.Means == capture.MeansNoResponse {
		c.bridged = c.scope.transport == capture.Stdio
		r.endLeg(c.post.last(), &capture.Event{
			End: capture.EndEOF | capture.EndError, Flags: capture.CallStream, Tie: observed.Tie,
			Text: e.Text, Means: e.Means, KnownText: e.KnownText, Trigger: e.Trigger,
		})
	}
	mayBeOwnTimeout := (e.Means == capture.MeansTimeout && !catalog.IsClientsTimeout(e.Text)) ||
		(e.Text == catalog.BareTimeout && e.Code != wire.CodeTimeout)
	if (mayBeOwnTimeout || e.Means == capture.MeansUnreachable) && !e.Flags.Has(capture.MadeUp) {
		// A server may use the code for a failure of its own.
		observed.Flags |= capture.Inferred
	}
	fill(&c.Failed, observed)
	r.noteFailure(c)
}

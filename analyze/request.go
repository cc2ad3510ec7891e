package analyze

import (
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// Request is all that is known about one JSON-RPC request of a client, or about
// a notification whose POST failed.
type Request struct {
	// Sent is its start. For an Unseen request it may be only a bound.
	Sent   Stamp
	ID     capture.ID
	Method string
	Name   string
	// Notification says that no answer is due.
	Notification bool
	// Unseen says that no record shows it being sent, and only its end was recorded.
	Unseen bool
	// AwaitsEndpoint says that it stands for the GET of an HTTP+SSE client that never
	// got the endpoint event, and so could send nothing.
	AwaitsEndpoint bool
	// Flags are those of the event that sent it.
	Flags capture.Flags
	// Limit is the time limit that the source states for it, or 0.
	Limit time.Duration

	Session  capture.Secret
	Endpoint string
	// Client and Server are the names and versions that the two gave.
	Client, Server string
	Protocol       string
	// UserAgent, Group and CallKey are the [capture.Event] fields Agent, Group and CallKey.
	UserAgent string
	Group     string
	CallKey   capture.Secret
	// Lane is its point of view, with the transport and SDK as far as they are known.
	Lane capture.Lane

	// Legs are the POST's response and the GETs that resumed it. There is none on stdio.
	Legs []*Leg
	// Retried are earlier POSTs of the same request, which were turned away.
	Retried []*Leg
	// Channel is the shared stream of the legacy transport.
	Channel *Leg

	// Answer is its result or error, and never one that was made up in the server's place.
	Answer *Observation
	// Interim is set where the answer was a task or a call for input, and the call is
	// not finished. It is the event since which it has been the client's turn.
	Interim *Observation
	// FollowUps are the later requests that took up such an answer.
	FollowUps Activity
	// Stray is a response under another id, Invalid an event that is no JSON-RPC
	// message, and Unfinished and Misnamed are answers that clients drop.
	Stray, Invalid, Unfinished, Misnamed *Observation
	// Asked is a request of the server that the client had not answered.
	Asked *Observation
	// Progress is its progress notifications, Notices the other notifications on its
	// leg, and Opaque the events with hidden data.
	Progress, Notices, Opaque Activity
	// Pieces are the first and the last chunk of a message that never arrived whole.
	Pieces Activity

	// GaveUp is when the caller stopped waiting. Its Means is
	// [capture.MeansTimeout], [capture.MeansAbort], or 0 if it may be either.
	GaveUp *Observation
	// Failed is an error that the caller saw, other than its own giving up, or one
	// that an SDK, a bridge or a gateway made up.
	Failed *Observation
	// Unsent counts the later calls that failed at once because this one's transport was closed.
	Unsent int
	// Delete is the first DELETE of its session since it was sent, unless that was refused.
	Delete *Leg
	// Disconnect is the end of the whole transport while it waited.
	Disconnect *Observation
	// Breaks are the first few ends of unnamed streams that came while it waited. Its
	// leg has taken the first, but a source that saw more may single out another.
	Breaks []*Observation
	// Outage is a server's death or replacement at about the time at which it failed.
	Outage *Observation
	// Stderr is what a stdio server last wrote to its standard error before it failed.
	Stderr *Stderr
	// Collision is another request in flight with the same session and id.
	Collision *Observation
	// Issued is the server handing out a session id that this request did not carry.
	Issued *Observation
	// Gone is the first refusal of its session id since it was sent.
	Gone *Observation
	// RestOfSession says what else happened in its session.
	RestOfSession RestOfSession
	// RoundTrip is how long its cancellation, or else its stream, took to get a response. It is 0 if not known.
	RoundTrip time.Duration
	// WatchedUntil is the latest time in its source, or the end of its Limit if that is earlier.
	WatchedUntil capture.Time

	// Views are the accounts of each source, where [Join] found several.
	Views []*Request
	// PairedByTime marks a view that [Join] matched by time alone, while another request fitted too.
	PairedByTime bool
	// Outlasted marks a view whose source ends while the request waits, before what another source shows of it,
	// or that is from behind the proxy which refused it.
	Outlasted bool

	// aliveAt is when its scope last had a success before it was sent, in Unix nanoseconds.
	aliveAt int64
	// address is its client's, where the source has that.
	address capture.Fingerprint
}

// RestOfSession is what the rest of a session says about a request.
type RestOfSession struct {
	// Replaced: the client went on to another handshake or transport, which worked.
	Replaced bool
	// NoMoreTries: the client's fallback or next try failed too, or the client has left.
	NoMoreTries bool
	// Acknowledged: the client acted on the answer to this initialize, or the server
	// confirmed this subscription.
	Acknowledged bool
	// UnknownRevision: the result of this initialize has no protocol version, or one that its client cannot know.
	UnknownRevision bool
	// Declined: the caller of this initialize had an error after its result.
	Declined bool
	// MaybeRepeated: a later request is like it, and may or may not be its next try.
	MaybeRepeated bool
	// MaybeTwoClients: its last try, or its fallback, may be the first try of another client that looks the same.
	MaybeTwoClients bool
	// MayHaveReadOn says that an answer came that the client most likely no longer read.
	MayHaveReadOn bool
	// GiveUpByTime says that its GaveUp is of a joined source which has no ids.
	GiveUpByTime bool
	// MovedOn: the client sent further requests after this one, and after its answer.
	MovedOn bool
	// UsedList: the client called a tool after the answer to this tools/list.
	UsedList bool
	// CountsFromZero: its client has used the id 0, as those of the Go SDK and mcp-go never do.
	CountsFromZero bool
	// Lived: the session answered a request that was sent after this one was over.
	Lived bool
	// Honoured: the server answered in the session after it had refused it to this
	// request. Accepted: it gave any 2xx, if only to a notification.
	Honoured, Accepted bool
	// StillKnown: after that refusal a DELETE of the session was accepted, or its HTTP+SSE stream stayed open.
	StillKnown bool
	// HeldByServer: the server replied to its cancellation, so it had not answered, and
	// the way back was open.
	HeldByServer bool
	// ServerLogged: until its caller gave up, the server sent log messages that name no request.
	ServerLogged bool
	// AnsweredEarly: a log has an answer with its id just before it, as when a clock stepped back and the lines were sorted.
	AnsweredEarly bool
	// Siblings: another stream of the session ended together with its leg.
	Siblings bool
	// NoneIssued: the source shows no response that issued a session id.
	NoneIssued bool
	// SurelyStreamable: the source names the transport as Streamable HTTP, or shows a POST that was answered so.
	SurelyStreamable bool
	// HiddenStream: the session's standalone stream carried what was not captured.
	HiddenStream bool
	// MissedStream: that stream may have been opened before the source began, or in a gap.
	MissedStream bool
	// SharedID: a source without sessions had two calls waiting under its id, so that a
	// line or a cancellation may be the other's.
	SharedID bool
	// SpansGap: records are missing from the time in which it waited.
	SpansGap bool
	// OutlivedLimit: the source goes on past its Limit, and shows no timeout.
	OutlivedLimit bool
}

// Observation is one piece of evidence about a request. Its fields are those of the event.
type Observation struct {
	Stamp
	Kind      capture.Kind
	Tie       capture.Tie
	Means     capture.Meaning
	End       capture.End
	Transport capture.Transport
	// MayFollowReturn marks a cancellation from an AbortSignal, which is also sent
	// long after its call has returned.
	MayFollowReturn bool
	Failure         capture.Failure
	Flags           capture.Flags
	ID              capture.ID
	Method          string
	Code            int
	Text            string
	KnownText       string
	Trigger         *capture.Trigger

	// followsAnyReturn is what MayFollowReturn is once the call is known to have had its answer.
	followsAnyReturn bool
}

// Stderr is a run of lines that a stdio server wrote to its standard error.
type Stderr struct {
	First, Last Stamp
	Lines       int
}

// Leg returns the leg on which the answer was last due, or nil on stdio.
func (r *Request) Leg() *Leg {
	if len(r.Legs) == 0 {
		return nil
	}
	if r.Channel != nil && !r.Legs[0].Refused() && !r.Unreached() {
		return r.Channel
	}
	n := len(r.Legs) - 1
	if r.GaveUp != nil && r.Answer == nil {
		// A GET that came after the caller had left decides nothing.
		for n > 0 && r.GaveUp.Before(r.Legs[n].Opened) {
			n--
		}
	}
	return r.Legs[n]
}

// Unreached reports whether the POST is known to have ended before any response.
func (r *Request) Unreached() bool {
	if len(r.Legs) == 0 {
		return false
	}
	post := r.Legs[0]
	if post.Headers.Happened() || !post.Over() {
		return false
	}
	if post.Flags.Has(capture.NoHeaders) {
		return true
	}
	return !r.Lane.Hides.Any(capture.HidesHeaders) && !post.Flags.Has(capture.CallStream)
}

// MayHaveBroken reports whether its leg did not end cleanly, and may have been cut on the way.
func (r *Request) MayHaveBroken() bool {
	leg := r.Leg()
	return leg != nil && leg.Over() && leg.End.May(capture.EndError) && !leg.End.May(capture.EndEOF)
}

// CallerFailed reports whether the caller's own timer ran out, or it had an error that was not the server's answer.
func (r *Request) CallerFailed() bool {
	timedOut := r.GaveUp != nil && r.GaveUp.Means == capture.MeansTimeout && !r.GaveUp.MayFollowReturn
	hadError := r.Failed != nil && r.Failed.Failure != 0 && !r.Failed.Failure.May(capture.FailedByAnswer)
	lostTransport := r.Failed != nil && r.Disconnect != nil
	return timedOut || hadError || lostTransport
}

// Stateless reports whether the request is of revision 2026-07-28 or later, in
// which closing the leg is the way to cancel.
func (r *Request) Stateless() bool { return r.Protocol >= wire.FirstStateless && r.Session == "" }

// KnownTexts returns the catalogue's ids for the error texts that the request has.
func (r *Request) KnownTexts() []string {
	var ids []string
	add := func(id string) {
		if id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, leg := range r.Legs {
		add(leg.KnownText)
	}
	if r.Channel != nil {
		add(r.Channel.KnownText)
	}
	for _, observed := range []*Observation{r.Invalid, r.Stray, r.Disconnect, r.Failed, r.GaveUp, r.Answer} {
		if observed != nil {
			add(observed.KnownText)
		}
	}
	return ids
}

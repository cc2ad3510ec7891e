package analyze

import (
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// Leg is one HTTP response.
type Leg struct {
	Verb string
	// Opened, Headers and Ended are zero where the source has no such event.
	Opened, Headers, Ended Stamp
	Status                 int
	ContentType            string
	// Trace holds the ids that a vendor will ask for, as "name: value" lines.
	Trace string
	End   capture.End
	Body  capture.Body
	// Tie says how firmly the status or the end belongs to this request.
	Tie capture.Tie
	// Resumable says that it carried an event id from which this client can resume.
	Resumable bool
	// WithCancel says that the client closed it in the act of giving up.
	WithCancel bool
	// RecorderFault says that the recorder itself may have caused its failure.
	RecorderFault bool
	// Means, Code, Text, KnownText and Trigger describe its failure.
	Means capture.Meaning
	// Flags are those of its end, and of its failing status.
	Flags     capture.Flags
	Code      int
	Text      string
	KnownText string
	Trigger   *capture.Trigger
	// Events counts its SSE events and KeepAlives its comments and empty events.
	Events, KeepAlives int
	// Retry is the pause that the server asked the client to make before resuming or repeating it.
	Retry time.Duration

	// triedIn is where an earlier try went, which may be another session or URL than its request's last.
	triedIn *scope
}

// Refused reports whether the response had a failing status or was a redirect.
func (l *Leg) Refused() bool { return wire.IsFailing(l.Status) }

// Over reports whether the response is known to have ended.
func (l *Leg) Over() bool { return l.Ended.Happened() && !l.End.May(capture.EndOpen) }

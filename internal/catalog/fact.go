package catalog

// Fact is what an error text shows.
type Fact uint8

// The facts that a text can show.
const (
	// TimedOut: the caller's own timer ran out.
	TimedOut Fact = iota + 1
	// Aborted: the caller stopped the call.
	Aborted
	// HTTPTimedOut: the timer of the client's HTTP library ran out.
	HTTPTimedOut
	// Refused: a POST got a failing status.
	Refused
	// Unauthorized: a POST was refused for its credentials.
	Unauthorized
	// WrongType: a POST got a 2xx that is neither JSON nor SSE.
	WrongType
	// Accepted: a request got 202, and no stream.
	Accepted
	// Unreachable: a POST got no response.
	Unreachable
	// StreamBroke: some stream broke, which need not be a call's.
	StreamBroke
	// ChannelBroke: the shared stream of HTTP+SSE broke.
	ChannelBroke
	// LegBroke: the call's own response broke.
	LegBroke
	// LegEnded: the call's own stream ended without its answer, cleanly or not.
	LegEnded
	// ResumeFailed: the same, and resuming the stream failed.
	ResumeFailed
	// Unreadable: a message could not be parsed. It need not be a call's answer.
	Unreadable
	// AnswerUnreadable: the call failed on a message that could not be parsed.
	AnswerUnreadable
	// InputNotGiven: the call failed in the client, at a result that asked for input.
	InputNotGiven
	// Closed: the whole transport closed while the call waited.
	Closed
	// Exited: a stdio server's process ended, or never started.
	Exited
	// NotSent: the transport was closed already.
	NotSent
	// LateAnswer: an answer came for which nobody waited.
	LateAnswer
	// UpstreamFailed: a bridge or gateway answered with an error of its own.
	UpstreamFailed
	// UpstreamTimedOut: a bridge or gateway answered with its own client's timeout.
	UpstreamTimedOut
	// Failed: a request failed, for a reason that the catalogue does not know.
	Failed
	// Answered: the server answered, if only with an error.
	Answered
	// StreamNotOpened: a GET failed, be it the standalone one or one that resumes a stream.
	StreamNotOpened
	// CancelNotSent: the POST of a cancellation failed.
	CancelNotSent
	// Undelivered: a message came after the client's session had closed.
	Undelivered
	// Harmless: the text is about no request.
	Harmless
)

var facts = [...]struct{ name, shows, doesNotShow string }{
	TimedOut: {
		"timed out", "The client's own timer ran out before it had an answer.",
		"Whether the server was slow or silent, or the answer's stream was lost on the way.",
	},
	Aborted: {
		"aborted", "The caller stopped the call.", "Why, and how long it had waited.",
	},
	HTTPTimedOut: {
		"HTTP timer", "The timer of the client's HTTP library ran out, not that of the MCP client.",
		"Whether the server would have answered.",
	},
	Refused: {
		"refused", "The POST got a failing HTTP status.", "Whether the server sent it, or a proxy in front of it.",
	},
	Unauthorized: {
		"unauthorized", "The POST was refused for its credentials.", "Whether they were missing, expired or too narrow.",
	},
	WrongType: {
		"wrong type", "The POST got a response that is neither JSON nor an event stream.", "Who sent that response.",
	},
	Accepted: {
		"accepted", "The request got 202 Accepted, which carries no answer.", "Whether the server ran it.",
	},
	Unreachable: {
		"unreachable", "The POST got no response at all.", "Whether the request reached the server.",
	},
	StreamBroke: {
		"stream broke", "An event stream broke.", "Whether it was a call's stream, or the idle standalone one.",
	},
	ChannelBroke: {
		"channel broke", "The one stream that carries all answers of HTTP+SSE broke.", "Whether a call was waiting.",
	},
	LegBroke: {
		"response broke", "The call's response broke before its answer.", "Who cut it: the server or a proxy.",
	},
	LegEnded: {
		"stream ended", "The call's stream ended with no answer, and the client made up this error.",
		"Who ended it: the server, a proxy, or a DELETE of the session.",
	},
	ResumeFailed: {
		"not resumed", "The call's stream ended with no answer, and could not be resumed.", "Who ended it.",
	},
	Unreadable: {
		"unreadable message", "Something that the server sent could not be parsed.",
		"Whether it held an answer, or was only stray text.",
	},
	AnswerUnreadable: {
		"unreadable answer", "The call's response could not be parsed.", "Whether the server wrote it so, or it was cut.",
	},
	InputNotGiven: {
		"input not given", "The server asked for input, and the client failed the call instead of sending it.",
		"What the server asked for.",
	},
	Closed: {
		"closed", "The whole connection closed while the call waited, and the client made up this error.",
		"Which side closed it. On stdio it is mostly the server's process that ended.",
	},
	Exited: {
		"exited", "The server's process ended, or could not be started.", "Why. Its stderr usually says.",
	},
	NotSent: {
		"not sent", "The connection was closed already, so the request was never sent.", "What closed it earlier.",
	},
	LateAnswer: {
		"late answer", "An answer came for which the client was not waiting.", "Whether it was late, or had a wrong id.",
	},
	UpstreamFailed: {
		"upstream failed", "A bridge or gateway made up this answer, since the server behind it failed.",
		"What happened to that server.",
	},
	UpstreamTimedOut: {
		"upstream timed out", "A bridge or gateway made up this answer, since its own wait ran out.",
		"Why the server behind it did not answer.",
	},
	Failed: {
		"failed", "A request failed.", "Why, unless a known error follows.",
	},
	Answered: {
		"answered", "The server answered, so nothing hung.", "Whether the answer was of use.",
	},
	StreamNotOpened: {
		"GET failed", "A GET for an event stream failed.", "Whether any call needed that stream.",
	},
	CancelNotSent: {
		"cancellation failed", "The notice that follows a timeout could not be sent.", "Why the call timed out.",
	},
	Undelivered: {
		"undelivered", "The server sent something after the client had closed its session or stopped waiting.",
		"Whether it was a late answer, a notification or stray text.",
	},
	Harmless: {
		"harmless", "Nothing about any request.", "That a call failed.",
	},
}

func (f Fact) String() string { return facts[f].name }

// Shows says the fact in a sentence.
func (f Fact) Shows() string { return facts[f].shows }

// DoesNotShow says what the fact leaves open.
func (f Fact) DoesNotShow() string { return facts[f].doesNotShow }

// IsGiveUp reports whether the fact is the caller's own stop, by its timer or on purpose.
func (f Fact) IsGiveUp() bool {
	return f == TimedOut || f == Aborted
}

// IsPostFailure reports whether the fact is the failure of one POST, before any stream.
func (f Fact) IsPostFailure() bool {
	return f == Refused || f == Unauthorized || f == WrongType || f == Unreachable
}

// failsRequest reports whether the fact is a request's failure, short of a timeout.
func (f Fact) failsRequest() bool {
	switch f {
	case LegBroke, LegEnded, ResumeFailed, AnswerUnreadable, Closed, Exited, UpstreamFailed:
		return true
	}
	return f.IsPostFailure()
}

// failsNoRequest reports whether the fact, by itself, is no request's failure.
func (f Fact) failsNoRequest() bool {
	return f == Answered || f == LateAnswer || f == CancelNotSent || f == Undelivered || f == Harmless
}

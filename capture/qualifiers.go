package capture

// Tie is how firmly evidence belongs to a request. A reader that has placed a
// line by elimination says so here, and nothing is then proven by that line.
type Tie uint8

// The ties, firmest first.
const (
	// Certain evidence names the request, came on its leg, or fits no other.
	Certain Tie = iota
	// BestFit evidence fits this request best, but may be another's or none's.
	BestFit
	// Shared evidence belongs to one of several requests, and fits each as well.
	// A reader emits it once for each of them.
	Shared
)

var tieNames = []string{"certain", "best-fit", "shared"}

// Firmness returns the event's Tie, weakened if the event itself is [Inferred].
func (e *Event) Firmness() Tie {
	if e.Flags.Has(Inferred) {
		return max(e.Tie, BestFit)
	}
	return e.Tie
}

// Flags qualify an [Event].
type Flags uint64

// The flags of an event.
const (
	// Unfinished marks a message whose SSE event never got its blank line.
	Unfinished Flags = 1 << iota
	// Misnamed marks a message under an event name other than "message".
	Misnamed
	// Irregular marks what the TypeScript clients drop: a response with members
	// that JSON-RPC does not define, or an event id with no data line.
	Irregular
	// Inferred marks a fact that the reader deduced, and no record states.
	// Nothing is proven by it.
	Inferred
	// CallStream marks a KindEnd or KindInvalid as being of an SSE response to a
	// POST, where no KindHeaders says so.
	CallStream
	// NoHeaders marks a KindEnd as a POST's failure before any response, in a lane
	// that hides headers. With no Leg or ID it is for the latest message sent.
	NoHeaders
	// MadeUp marks a KindError that an SDK, a bridge or a gateway wrote in the
	// server's place. It is never an answer. Means says what it reports.
	MadeUp
	// Implied marks a KindRequest that no record shows being sent: only its failure
	// was logged. Its Time is a recorded one only if a stated wait gives it.
	Implied
	// MaybeNotMCP marks an event whose text another library may have written. Its
	// request stays undetermined.
	MaybeNotMCP
	// InputRequired marks a KindResult that asks the client for input. The call
	// goes on in a later request.
	InputRequired
	// TaskRunning marks a KindResult or KindNotification that says that its Task is not finished.
	TaskRunning
	// FollowUp marks a KindRequest that brings the input for an earlier one.
	FollowUp
	// Overdue marks a KindRequest whose host has complained that it is still waiting.
	Overdue
	// LikelyTrigger marks an event that is a fact, but whose Trigger the reader deduced.
	LikelyTrigger
	// Uncancelled marks a KindEnd before which the source shows that no cancellation
	// was sent, in a lane that hides what a cancellation says.
	Uncancelled
	// Undelivered marks an answer that was sent, and is seen not to have reached the client.
	Undelivered
	// Misshapen marks an answer that its client's parser rejects: a result that is no object, an error without its
	// code or its message, an answer with a method, and for some clients text that is no Unicode.
	Misshapen
	// InList marks a message of a batch.
	InList
	// OddlySent marks an answer in a response that its kind of client is known to refuse, as for its headers.
	OddlySent
	// Large marks a KindRequest that may take long to send over a slow link.
	Large
	// Oversized marks a line on a pipe that is longer than the TypeScript clients read.
	Oversized
	// BadHandshake marks the result of an initialize that lacks a member, or has one of the wrong type.
	BadHandshake
	// Spare marks an [Implied] request for an error that most likely repeats another request's failure. It is listed
	// only if no other request of its source turns out to have failed.
	Spare
	// Forwarded marks a KindRequest that a proxy has passed on, so that its near side is not its caller.
	Forwarded
	// Unsent marks a KindRequest that stands for a POST whose browser got no further than the preflight. Its leg
	// is the preflight's.
	Unsent
	// FixedCredential marks a KindOpen whose Credential is an API key, which no client renews by itself.
	FixedCredential
	// AfterStray marks an answer that follows, on its leg or its pipe, something that is no message.
	AfterStray
	// Fresh marks a KindRequest that a log says is no [FollowUp].
	Fresh
	// OddMeta marks a result whose _meta only the TypeScript clients reject, such as null.
	OddMeta
	// Mistyped marks an answer with a member that the Go SDK cannot decode, such as a code in quotes.
	Mistyped
	// LostLines marks a KindOpaque that stands for any number of missing records of its lane, of any kind.
	LostLines
	// BothOutcomes marks an [Irregular] answer with both a result and an error, such as "error":null. JSON-RPC forbids that.
	BothOutcomes
	// UnfitResult marks a result whose content or tools have a value of the wrong kind, such as text for a list.
	UnfitResult
	// LackingResult marks a result whose content or tools lack a member that they need, or have null for it.
	LackingResult
	// LooseResult marks a result with null for an optional member, or a tool's schema that is not of an object.
	LooseResult
	// UntypedResult marks a result without resultType, in traffic of 2026-07-28 or later.
	UntypedResult
	// BareStructure marks a result before 2026-07-28 whose structuredContent is a list or a scalar.
	BareStructure
	// OfProxy marks a KindServerDown that is the stop of a proxy, whose server lives on.
	OfProxy
)

// ResultDefects are the ways in which a valid JSON-RPC result can break MCP's schema. Whether one matters depends on the
// request and on the client: see [Habits].
const ResultDefects = UnfitResult | LackingResult | LooseResult | UntypedResult | BareStructure

var flagNames = []string{
	"unfinished", "misnamed", "irregular", "inferred", "call-stream", "no-headers", "made-up", "implied",
	"maybe-not-mcp", "input-required", "task-running", "follow-up", "overdue", "likely-trigger", "uncancelled",
	"undelivered", "misshapen", "in-list", "oddly-sent", "large", "oversized", "bad-handshake", "spare",
	"forwarded", "unsent", "fixed-credential", "after-stray", "fresh", "odd-meta", "mistyped", "lost-lines",
	"both-outcomes", "unfit-result", "lacking-result", "loose-result", "untyped-result", "bare-structure", "of-proxy",
}

// Has reports whether one of flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Meaning is what a piece of free text says, in terms that survive redaction.
type Meaning uint8

// The meanings of free text.
const (
	// MeansOther is text that says none of the following.
	MeansOther Meaning = iota + 1
	// MeansTimeout is a timeout or deadline.
	MeansTimeout
	// MeansAbort is a deliberate stop.
	MeansAbort
	// MeansResult is a call that returned.
	MeansResult
	// MeansFailure is a call that raised an error other than a timeout or abort.
	MeansFailure
	// MeansSessionUnknown is a refusal of the session id that was sent.
	MeansSessionUnknown
	// MeansSessionMissing is a demand for a session id.
	MeansSessionMissing
	// MeansNoValidSession is a refusal that does not say which of the two it is.
	MeansNoValidSession
	// MeansHandshake is a complaint about initialization.
	MeansHandshake
	// MeansUnauthorized is a refusal of the credentials.
	MeansUnauthorized
	// MeansProxyTimeout is a proxy's own timer.
	MeansProxyTimeout
	// MeansRelayedTimeout is an MCP client's timeout error, quoted by someone else.
	MeansRelayedTimeout
	// MeansNoResponse is the error that a client or a bridge makes up when a leg
	// ends, such as "request terminated without response".
	MeansNoResponse
	// MeansCancelled is the error that a server makes up for a cancelled request.
	MeansCancelled
	// MeansDefaultAbort is a stop in a runtime's or an SDK's default words, such as
	// "AbortError" or "caller cancelled". A timer and a person give the same.
	MeansDefaultAbort
	// MeansUpstreamGone is a gateway's own error for a child or an upstream that is
	// gone, such as "MCP server process failed".
	MeansUpstreamGone
	// MeansNotConnected is a call that failed unsent, since the transport was
	// already closed. It is the aftermath of whatever closed it.
	MeansNotConnected
	// MeansClientTimer is a timer of the client's HTTP library, such as Node's
	// "Headers Timeout Error".
	MeansClientTimer
	// MeansNotHTTP is a reply that is not HTTP.
	MeansNotHTTP
	// MeansRecorderFault is a failure that the recorder itself may have caused.
	MeansRecorderFault
	// MeansBadHeaders is a complaint about a request's HTTP headers, such as Accept or the protocol version.
	MeansBadHeaders
	// MeansUnreachable is an error in a runtime's bare words for a fetch that failed, such as "fetch failed".
	// A gateway says that of its upstream, and a server of its own backend.
	MeansUnreachable
	// MeansBlocked is a browser's own stop of a page's request, as for CORS. The server may have responded.
	MeansBlocked
	// MeansNoRoute is a gateway's own 404, for a request that it has passed to no server.
	MeansNoRoute
)

var meaningNames = []string{
	"", "other", "timeout", "abort", "result", "failure", "session-unknown", "session-missing",
	"no-valid-session", "handshake", "unauthorized", "proxy-timeout", "relayed-timeout", "no-response", "cancelled",
	"default-abort", "upstream-gone", "not-connected", "client-timer", "not-http", "recorder-fault", "bad-headers",
	"unreachable", "blocked", "no-route",
}

// Failure is the set of things that an error may stand for, where its text names
// no single one: "Transport closed" is FailedStream|FailedProcess|FailedMessage.
// The empty set says nothing, and the error may then be the server's own answer.
type Failure uint16

// What can lie behind an error.
const (
	// FailedConnection is a POST that got no response.
	FailedConnection Failure = 1 << iota
	// FailedAuth is a refusal of the credentials.
	FailedAuth
	// FailedSession is a refusal of the session.
	FailedSession
	// FailedStatus is any other failing status.
	FailedStatus
	// FailedContentType is a response that is neither JSON nor SSE.
	FailedContentType
	// FailedStream is a response stream that ended without the answer.
	FailedStream
	// FailedResume is such a stream that could not be resumed.
	FailedResume
	// FailedMessage is a message that could not be parsed.
	FailedMessage
	// FailedProcess is the end of a stdio server's process.
	FailedProcess
	// FailedByClient is the client closing its own transport.
	FailedByClient
	// FailedByAnswer is a JSON-RPC error or a tool's error from the server.
	FailedByAnswer
	// FailedInput is a client that stops at a result which asks for input: it cannot give that, or was asked too often.
	FailedInput
)

var failureNames = []string{
	"connection", "auth", "session", "status", "content-type", "stream", "resume", "message", "process", "by-client",
	"by-answer", "input",
}

// May reports whether one of ways is in the set.
func (f Failure) May(ways Failure) bool { return f&ways != 0 }

package mcpremote

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// postFailures is what is needed to place the transport's errors, none of which names its request.
type postFailures struct {
	// held is a POST's failure, until the next record shows whose it was.
	held capture.Event
	// heldIsRetried says that the bridge sends the message of that POST again.
	heldIsRetried bool
	// unknown is the first line of the latest error, if the catalogue does not know it.
	unknown string
	// unreadable is the first line of the latest error, if that was about a body which is no message.
	unreadable string
	// hasSent says that the log shows some message being sent, and noticeIsOut that the latest was no request.
	hasSent, noticeIsOut bool
	// refused is the latest request whose POST failed, and isRetrying says that the bridge is sending it again.
	refused    capture.ID
	isRetrying bool
	// streamBroke says that some stream has broken since the latest request.
	streamBroke bool
	// guesses holds the failures that a call's result may yet take back.
	guesses []guess
	// abandoned holds the calls that the host has cancelled, and that have had no answer.
	abandoned []abandonedCall
}

func (p *postFailures) sent(isRequest bool) {
	p.hasSent = true
	p.noticeIsOut = !isRequest
	p.isRetrying = false
	p.unknown = ""
	p.unreadable = ""
	if isRequest {
		p.streamBroke = false
	}
}

// errorText returns an error as Node prints it. The debug file has its properties and its stack apart, as JSON.
func (r *record) errorText() string {
	if stack := lines.Parse(r.detail).Str("stack"); stack != "" && lines.StartsWith(r.detail, `{"`) {
		return stack + stackFrame + string(r.text)
	}
	return string(r.text)
}

// transportFailed takes an error of the remote transport. That of a POST is mostly logged twice.
func (b *bridge) transportFailed() {
	text := b.held.errorText()
	failure, isKnown := catalog.BridgeError(text)
	if !isKnown {
		b.unknownError(lines.FirstLine([]byte(text)))
		return
	}
	failure = b.held.place.Mark(failure)
	posts := &b.posts
	isRepeat := failure.Kind == posts.held.Kind && failure.Status == posts.held.Status && failure.Text == posts.held.Text
	switch {
	case failure.Kind != 0 && isRepeat:
		b.placeFailure()
		return
	case failure.Kind == capture.KindInvalid && !b.hasStart && !readsEvent.MatchString(text):
		b.bodyUnreadable(failure, lines.FirstLine([]byte(text)))
		return
	case failure.Kind == 0 && posts.held.Kind == capture.KindEnd && strings.Contains(text, "Failed to reconnect"):
		// What could not connect was a GET.
		posts.held = capture.Event{}
	case failure.Kind == capture.KindEnd:
		posts.streamBroke = true
	case strings.Contains(text, resumeRefused) && b.waiting.Len() == 1 && !posts.streamBroke:
		failure = b.held.place.Mark(endOfResumableLeg(b.waiting.All()[0].id))
	}
	b.placeFailure()
	if catalog.IsPostFailure(&failure) {
		posts.held = failure
	} else {
		b.lane.Emit(capture.Server, failure)
	}
}

// at processStream (file:///app/node_modules/mcp-remote/dist/chunk-UIRUY36E.js:37277:40)
// at _eventSource.onmessage (file:///app/node_modules/mcp-remote/dist/chunk-UIRUY36E.js:36912:48)
var readsEvent = regexp.MustCompile(`\bat \S*(?:processStream|onmessage)\b`)

// bodyUnreadable takes a parser's error in a log that lacks the bridge's start. A stream may go on after an invalid
// event. But an error that is logged twice is a send's, and has failed a call, if need be one from before the log.
func (b *bridge) bodyUnreadable(failure capture.Event, firstLine string) {
	b.placeFailure()
	if firstLine != b.posts.unreadable {
		b.posts.unreadable = firstLine
		b.lane.Emit(capture.Server, failure)
		return
	}
	b.posts.unreadable = ""
	failure.Flags |= capture.Inferred
	b.posts.held = failure
	b.placeFailure()
}

// resumeRefused is how servers answer a Last-Event-ID that they cannot resume from.
// The standalone GET could fail in the same words.
const resumeRefused = "Failed to reconnect SSE stream: Failed to open SSE stream: Bad Request"

func endOfResumableLeg(id capture.ID) capture.Event {
	return capture.Event{
		Kind: capture.KindEnd, ID: id, End: capture.EndEOF | capture.EndError, EventID: "hidden",
		Flags: capture.CallStream | capture.Inferred,
	}
}

// unknownError takes an error that the catalogue does not know. Only that of a send is logged twice in a row,
// and the host then gets it in the place of an answer.
func (b *bridge) unknownError(firstLine string) {
	// It may be a cut line that would have said that the error before it was a GET's.
	b.posts.held.Flags |= capture.Inferred
	b.placeFailure()
	b.doubtUnknownLine()
	if firstLine != b.posts.unknown || (b.hasStart && !b.posts.hasSent) {
		b.posts.unknown = firstLine
		return
	}
	b.posts.unknown = ""
	b.posts.held = b.held.place.Mark(capture.Event{
		Kind: capture.KindSettled, Means: capture.MeansFailure, Flags: capture.Inferred,
		Failure: capture.FailedConnection | capture.FailedAuth | capture.FailedStatus | capture.FailedMessage,
	})
	b.placeFailure()
}

func (b *bridge) sessionExpired() {
	if held := &b.posts.held; held.Kind == capture.KindHeaders {
		held.Status = http.StatusNotFound
		held.Means = capture.MeansSessionUnknown
	}
	b.sendsAgain()
}

// sendsAgain takes the bridge's word that it repeats the message whose POST failed, so that need not be its fate.
func (b *bridge) sendsAgain() {
	b.posts.held.Flags |= capture.Inferred
	b.posts.heldIsRetried = true
	b.posts.refused = ""
	b.placeFailure()
	b.posts.isRetrying = b.posts.refused != ""
}

// isFinal reports whether a failure needs no second line to stand. The bridge renews a session and sends again only
// on Streamable HTTP.
func (b *bridge) isFinal(failure *capture.Event) bool {
	isSessionGone := failure.Status == http.StatusNotFound && catalog.Meaning(failure) == capture.MeansSessionUnknown
	return isSessionGone && b.transport == capture.Legacy
}

// placeFailure gives the held failure, if there is one, to a message that is still in question.
func (b *bridge) placeFailure() {
	posts := &b.posts
	failure := posts.held
	isRetried := posts.heldIsRetried
	posts.held = capture.Event{}
	posts.heldIsRetried = false
	if failure.Kind == 0 {
		return
	}
	if failure.Status == capture.StatusFailed && failure.Code == 0 && failure.Means == 0 {
		// Nothing says which status it was.
		failure.Flags |= capture.Inferred
	}

	clue := inflight.ClueOf(&failure)
	c, tie, isAnyWaiting := b.waiting.Pick(clue, nil)
	switch {
	case posts.noticeIsOut && (clue.Kind != inflight.Timeout || !isAnyWaiting):
		if failure.Kind == capture.KindSettled {
			return
		}
		posts.noticeIsOut = false
		if isAnyWaiting {
			failure.Tie = capture.BestFit
		}
	case isAnyWaiting:
		b.waiting.Remove(c)
		posts.refused = c.id
		failure.ID = c.id
		failure.Tie = tie
		b.holdGuess(failure, isRetried)
		return
	case posts.isRetrying:
		posts.isRetrying = false
		failure.ID = posts.refused
	case !posts.hasSent:
		failure.ID = b.stateImplied(failure, "")
		if isRetried {
			posts.refused = failure.ID
		}
	case !b.hasStart && !isRetried && posts.openPost(failure.Time) == "":
		// No message in the log is left for it, so its request is from before the log.
		failure.ID = b.stateImplied(failure, "")
	default:
		return
	}
	b.lane.Emit(capture.Server, failure)
}

// stateImplied states the request of a failure for which the log has no line, and returns its id.
func (b *bridge) stateImplied(failure capture.Event, method string) capture.ID {
	place := dialect.PlaceOf(&failure)
	implied := capture.Event{Kind: capture.KindRequest, ID: place.StandIn(), Method: method, Flags: capture.Implied}
	b.lane.At(place.Untimed()).URL(b.url).Emit(capture.Client, implied)
	return implied.ID
}

// code: -32602,
var errorCode = regexp.MustCompile(`\bcode"?: ?(-\d+)`)

// connectFailed takes the bridge's own initialize, which failed before the host's was read.
func (b *bridge) connectFailed() {
	text := b.held.errorText()
	message, properties, _ := strings.Cut(text, stackFrame)
	failure, _ := catalog.BridgeError(text)
	if failure.Kind == 0 {
		failure = catalog.CallError(text)
	}
	code := errorCode.FindStringSubmatch(properties)
	switch {
	case failure.Kind == capture.KindEnd:
		failure.Flags |= capture.NoHeaders
	case code != nil && (failure.Kind == 0 || failure.Kind == capture.KindError):
		number, _ := strconv.Atoi(code[1])
		failure = catalog.CodedError(number, message)
	case failure.Kind == 0:
		failure = capture.Event{
			Kind: capture.KindSettled, Means: capture.MeansFailure,
			Failure: capture.FailedConnection | capture.FailedAuth | capture.FailedStatus,
		}
	}
	failure = b.held.place.Mark(failure)
	failure.ID = b.stateImplied(failure, "initialize")
	b.lane.Emit(capture.Server, failure)
}

package catalog

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// Event returns the reading as evidence, without its place. It has an ID only if
// the text names one. Kind is 0 for a fact that is about no request.
func (r Reading) Event() capture.Event {
	e := r.bareEvent()
	if e.Kind == 0 {
		return e
	}
	if r.mayBeAnswer && IsTransportFailure(&e) {
		e = settled(capture.MeansFailure, failureOf(&e)|capture.FailedByAnswer)
	}
	e.ID = r.ID
	e.Text = r.Text
	e.KnownText = r.Entry.ID
	e.LimitMs = int(r.Wait.Milliseconds())
	if r.Inferred {
		e.Flags |= capture.Inferred
	}
	if r.Fact == Refused && r.hidesBody {
		e.Body = capture.BodyNotCaptured
	}
	return e
}

func (r Reading) bareEvent() capture.Event {
	switch r.Fact {
	case TimedOut:
		return settled(capture.MeansTimeout, 0)
	case Aborted:
		if meaningOfWords(r.Text) == capture.MeansAbort {
			return settled(capture.MeansAbort, 0)
		}
		return settled(capture.MeansDefaultAbort, 0)
	case HTTPTimedOut:
		return capture.Event{Kind: capture.KindEnd, End: capture.EndClientAbort, Means: capture.MeansClientTimer}
	case Refused:
		if r.OfConnection {
			return settled(capture.MeansFailure, r.failureOfRefusal()|capture.FailedResume)
		}
		return refusal(r.Status, r.Code, r.means)
	case Unauthorized:
		return refusal(r.Status, 0, capture.MeansUnauthorized)
	case WrongType:
		return wrongType(r.ContentType)
	case Accepted:
		return capture.Event{Kind: capture.KindHeaders, Status: http.StatusAccepted}
	case Unreachable:
		return capture.Event{Kind: capture.KindEnd, End: capture.EndError, Flags: capture.NoHeaders}
	case StreamBroke:
		return capture.Event{Kind: capture.KindEnd, End: capture.EndError}
	case ChannelBroke:
		e := capture.Event{Kind: capture.KindEnd, End: capture.EndError, Transport: capture.Legacy}
		if strings.Contains(r.Text, "Body Timeout Error") {
			e.Means = capture.MeansClientTimer
		}
		return e
	case LegBroke:
		return capture.Event{Kind: capture.KindEnd, End: capture.EndError, Flags: capture.CallStream}
	case LegEnded:
		return madeUp(r.Code, capture.MeansNoResponse)
	case ResumeFailed:
		return settled(capture.MeansFailure, capture.FailedResume)
	case Unreadable, AnswerUnreadable:
		return capture.Event{Kind: capture.KindInvalid}
	case InputNotGiven:
		return settled(capture.MeansFailure, capture.FailedInput)
	case Closed:
		return capture.Event{Kind: capture.KindDisconnect, End: capture.EndError | capture.EndClientAbort}
	case Exited:
		return capture.Event{Kind: capture.KindDisconnect, End: capture.EndError}
	case NotSent:
		return settled(capture.MeansNotConnected, 0)
	case LateAnswer:
		return capture.Event{Kind: r.answer, Code: r.Code}
	case UpstreamFailed:
		return madeUp(r.Code, capture.MeansUpstreamGone)
	case UpstreamTimedOut:
		return madeUp(r.Code, capture.MeansRelayedTimeout)
	case Failed:
		return settled(capture.MeansFailure, failedSomehow)
	case Answered:
		return r.answerEvent()
	}
	return capture.Event{}
}

// failureOfRefusal returns what a refusal stands for if it is a POST's.
func (r Reading) failureOfRefusal() capture.Failure {
	if meaningOfWords(r.Text) == capture.MeansSessionUnknown {
		return capture.FailedSession
	}
	return failureOfResponse(&capture.Event{Status: r.Status})
}

// failedSomehow is what an unknown reason may stand for, where it cannot be an answer.
const failedSomehow = capture.FailedConnection | capture.FailedAuth | capture.FailedStatus | capture.FailedProcess

func (r Reading) answerEvent() capture.Event {
	switch {
	case strings.Contains(r.Text, "output schema"):
		// The client makes this error of a result that it has received.
		return capture.Event{Kind: capture.KindResult}
	case r.Inferred:
		return capture.Event{Kind: capture.KindCancel, From: capture.Client}
	}
	return capture.Event{Kind: capture.KindError, Code: r.Code}
}

func settled(means capture.Meaning, failure capture.Failure) capture.Event {
	return capture.Event{Kind: capture.KindSettled, Means: means, Failure: failure}
}

func madeUp(code int, means capture.Meaning) capture.Event {
	return capture.Event{Kind: capture.KindError, Code: code, Means: means, Flags: capture.MadeUp}
}

func refusal(status, code int, means capture.Meaning) capture.Event {
	return capture.Event{
		Kind: capture.KindHeaders, Status: cmp.Or(status, capture.StatusFailed), ContentType: capture.TypeUnknown,
		Code: code, Means: means,
	}
}

func wrongType(contentType string) capture.Event {
	switch contentType {
	case noType:
		// The status is not given. A response with no type is mostly a 204, and may be a bare 200.
		return capture.Event{Kind: capture.KindHeaders, Status: http.StatusNoContent, Flags: capture.Inferred}
	case "":
		return settled(capture.MeansFailure, capture.FailedContentType)
	}
	return capture.Event{Kind: capture.KindHeaders, ContentType: contentType}
}

// TransportError reads an error that a transport reported by itself, as the TypeScript SDK does
// through onerror. It reports whether the text is known. Kind is 0 if it says nothing about a request.
func TransportError(text string) (capture.Event, bool) {
	reading, found := Read(text)
	switch {
	case !found && StartedSignIn(text):
		e := refusal(0, 0, capture.MeansUnauthorized)
		e.Text = clip(firstFrame.Split(text, 2)[0])
		return e, true
	case !found:
		return capture.Event{}, false
	}
	switch reading.Fact {
	case TimedOut, Aborted, Closed, NotSent, Failed, InputNotGiven, Answered, UpstreamFailed, UpstreamTimedOut:
		// A transport has no call to settle. These are a caller's errors.
		return capture.Event{}, false
	}
	return reading.Event(), true
}

// BridgeError is [TransportError] for a bridge that is built on an official TypeScript client.
func BridgeError(text string) (capture.Event, bool) {
	if reading, found := Read(text); found && reading.isBareBreak() {
		reading.Fact = Unreachable
		reading.Inferred = true
		return reading.Event(), true
	}
	return TransportError(text)
}

// CallError reads the error that a caller was given for one call: that it gave up, that the
// transport failed, or that the server answered. Kind is 0 for a text that says none of these.
func CallError(text string) capture.Event {
	reading, found := Read(text)
	if !found {
		return callErrorByWords(text)
	}
	switch reading.Fact {
	case TimedOut, Aborted, Closed, NotSent, InputNotGiven, Answered:
		if !reading.Leads {
			// A tool's own error can quote one of these.
			return callErrorByWords(text)
		}
	case StreamBroke:
		if reading.Entry.Writer == Anyone {
			return callErrorByWords(text)
		}
	case HTTPTimedOut:
		reading.Inferred = reading.Inferred || reading.Writer == Anyone
	}
	return reading.Event()
}

// CodedError is [CallError] where the JSON-RPC code and the message stand apart.
func CodedError(code int, message string) capture.Event {
	reading := Reading{Entry: Lookup("ts1-error"), Fact: Answered, Code: code, Text: clip(message)}
	switch {
	case code == codeClosed && strings.HasPrefix(message, "Connection closed"):
		reading.Entry = Lookup("ts1-closed")
		reading.Fact = Closed
	case code == codeTimeout && strings.HasPrefix(message, "Request timed out"):
		reading.Entry = Lookup("ts1-timeout")
		reading.Fact = TimedOut
	default:
		reading.readAnswer(message, 0)
	}
	return reading.Event()
}

// Refusal returns the failing response to a POST, with the JSON-RPC error that its body may hold.
// A status of 0 is an unknown one.
func Refusal(status int, body string) capture.Event {
	e := refusal(status, 0, 0)
	e.Text = clip(body)
	if message := new(wire.Digester).Salvage([]byte(body), capture.Server)[0]; message.Kind == capture.KindError {
		e.Code = message.Code
		e.Text = message.Text
	}
	return e
}

// ECONNRESET: The socket connection was closed unexpectedly
var brokenSocket = regexp.MustCompile(`ECONNRESET|socket (?:hang up|connection was closed)|^(?:TypeError: )?terminated`)

// connect EHOSTUNREACH 10.0.0.9:443
// getaddrinfo EAI_AGAIN tools.example.com
// certificate has expired
// self-signed certificate in certificate chain
// unable to verify the first certificate
// Hostname/IP does not match certificate's altnames
// [SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed
var failedConnection = regexp.MustCompile(`^(?:\w*Error(?: \[\w+\])?: )?(?:(?:connect|getaddrinfo|write) E[A-Z_]{4,}\b|` +
	`certificate (?:has expired|is not yet valid)|self[- ]signed certificate|unable to (?:verify|get) [\w ]*certificate|` +
	`Hostname/IP does not match|Client network socket disconnected|\[SSL: |x509: |tls: )`)

// write EPIPE
// EPIPE: broken pipe, write
// [Errno 32] Broken pipe
// write |1: broken pipe
// Cannot call write after a stream was destroyed
var brokenPipe = regexp.MustCompile(`^(?:\w*Error(?: \[\w+\])?: )?(?:write (?:EPIPE|EOF|after end)\b|EPIPE\b|` +
	`(?:\[Errno 32\] |write \|\d: )?[Bb]roken pipe|Cannot call write after a stream was destroyed)`)

// callErrorByWords reads an error that no SDK is known to write, and so proves nothing.
func callErrorByWords(text string) capture.Event {
	var e capture.Event
	switch means := meaningOfWords(text); {
	case brokenPipe.MatchString(text):
		e = capture.Event{Kind: capture.KindDisconnect, End: capture.EndError, Flags: capture.Inferred}
	case brokenSocket.MatchString(text) || failedConnection.MatchString(text):
		e = capture.Event{Kind: capture.KindEnd, End: capture.EndError, Flags: capture.Inferred | capture.NoHeaders}
	case means == capture.MeansAbort || means == capture.MeansDefaultAbort:
		e = settled(means, 0)
	case means == capture.MeansTimeout:
		e = settled(means, 0)
		e.Flags = capture.Inferred
	case means == capture.MeansUnauthorized || means == capture.MeansSessionUnknown:
		e = refusal(0, 0, means)
		e.Flags = capture.Inferred
	default:
		return e
	}
	e.Text = clip(text)
	return e
}

// IsPostFailure reports whether an event of this package is the failure of one POST.
func IsPostFailure(e *capture.Event) bool {
	return e.Kind == capture.KindHeaders || e.Flags.Has(capture.NoHeaders)
}

// IsTransportFailure reports whether an event of this package is a failure of the transport,
// which leaves it to the reader to say that the call has settled.
func IsTransportFailure(e *capture.Event) bool {
	switch e.Kind {
	case capture.KindHeaders, capture.KindEnd, capture.KindInvalid, capture.KindDisconnect:
		return true
	}
	return false
}

// Settling returns a caller's error as the way in which its call settled. It is for a log that may have the
// transport's failure in a line of its own, so that stating that again would count it twice.
func Settling(text string) capture.Event {
	said := CallError(text)
	if said.Kind == capture.KindSettled || said.Flags.Has(capture.MadeUp) {
		return said
	}
	e := settled(capture.MeansFailure, failureOf(&said))
	if e.Failure != 0 {
		e.Text = said.Text
		e.KnownText = said.KnownText
	}
	return e
}

// failureOf returns what a failure of the transport can stand for, and 0 for any other event.
func failureOf(e *capture.Event) capture.Failure {
	switch e.Kind {
	case capture.KindHeaders:
		return failureOfResponse(e)
	case capture.KindInvalid:
		return capture.FailedMessage
	case capture.KindDisconnect:
		return capture.FailedStream | capture.FailedProcess | capture.FailedByClient
	case capture.KindEnd:
		if e.End == capture.EndClientAbort {
			return capture.FailedByClient
		}
		if e.Flags.Has(capture.NoHeaders) {
			return capture.FailedConnection
		}
		return capture.FailedStream | capture.FailedConnection
	}
	return 0
}

func failureOfResponse(e *capture.Event) capture.Failure {
	isGuess := e.Flags.Has(capture.Inferred)
	switch {
	case !wire.IsFailing(e.Status):
		return capture.FailedContentType
	case isGuess:
		// A server's own error can say "unauthorized" too.
		return 0
	case e.Means == capture.MeansUnauthorized || e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		return capture.FailedAuth
	case e.Status == http.StatusNotFound || e.Status == http.StatusBadRequest || e.Status == capture.StatusFailed:
		return capture.FailedSession | capture.FailedStatus
	}
	return capture.FailedStatus
}

package otlp

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/wire"
)

func (s *span) request() capture.Event {
	request := capture.Event{Kind: capture.KindRequest, From: capture.Client, Method: s.method, Protocol: s.protocol}
	if wire.HasName(s.method) {
		request.Name = s.tool
		// MCP send tools/call lookup
		if tool, found := strings.CutPrefix(s.name, "MCP send "+s.method+" "); found && s.tool == "" {
			request.Name = tool
		}
	}
	if s.isSender && s.session != "" && s.address != "" {
		request.URL = strings.TrimSuffix(s.address+":"+s.port, ":")
	}
	return request
}

// The values of error.type are a class's name or a word, and differ by language.
var (
	// timeout, java.util.concurrent.TimeoutException, DEADLINE_EXCEEDED
	timeoutType = regexp.MustCompile(`(?i)time[d_ -]*out|deadline`)
	// cancelled, AbortError
	abortType = regexp.MustCompile(`(?i)cancel|abort`)
	// connection_error, java.net.UnknownHostException, httpx.RemoteProtocolError, anyio.ClosedResourceError
	networkType = regexp.MustCompile(
		`(?i)conn|network|socket|dns|tls|ssl|certificate|unknown_?host|(remoteprotocol|read|write|(closed|broken)resource)error`)
	// These are never a server's answer: TypeError, SdkHttpError, httpx.HTTPStatusError
	clientsOwnType = regexp.MustCompile(`^(?:Type|Syntax|Sdk\w*|Sse|StreamableHTTP|Unauthorized)Error$|HTTPStatusError$`)
	// ReadError: peer closed the connection
	leadingClass = regexp.MustCompile(`^[\w.]+(?:Error|Exception)\b`)
)

// outcome returns how the call ended for its sender.
func (s *span) outcome() capture.Event {
	isMarked := s.isMarked()
	switch {
	case s.isPythonSDK && !isMarked:
		return s.unmarkedPythonOutcome()
	case s.isPythonSDK && strings.HasPrefix(s.statusMessage, "TimeoutError"):
		return capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout}
	case s.errorType == "tool_error" || (!isMarked && s.exceptionType == "" && s.exceptionMessage == ""):
		return capture.Event{Kind: capture.KindResult}
	}
	failure := s.withException().failure()
	if !isMarked {
		// The application may have recovered from it.
		failure.Flags |= capture.Inferred
	}
	if failure.Kind == capture.KindDisconnect && s.transport == "pipe" {
		// On stdio it is mostly the server's process that ends.
		failure.End = capture.EndError
		failure.Flags |= capture.Inferred
	}
	return failure
}

// unmarkedPythonOutcome is for the Python SDK, which raises every error but a timeout after its span has ended.
func (s *span) unmarkedPythonOutcome() capture.Event {
	if s.partner != nil && s.partner.length() > s.length() {
		// The handler ran for longer than the caller waited.
		return capture.Event{
			Kind: capture.KindSettled, Means: capture.MeansFailure,
			Failure: capture.FailedStream | capture.FailedStatus | capture.FailedByClient,
		}
	}
	return capture.Event{Kind: capture.KindResult, Flags: capture.Inferred}
}

// withException returns the span with what its status leaves out taken from its exception.
func (s *span) withException() *span {
	full := *s
	full.statusMessage = cmp.Or(s.statusMessage, s.exceptionMessage)
	switch {
	case isTellingCode(s.exceptionType) && !isTellingCode(s.errorType):
		full.errorType = s.exceptionType
	case s.errorType == "" && catalog.CallError(full.statusMessage).Kind == 0:
		full.errorType = cmp.Or(s.exceptionType, leadingClass.FindString(s.statusMessage))
	}
	return &full
}

// isTellingCode reports whether an error's type is a JSON-RPC code or an HTTP status. JavaScript's tracer writes an
// error's code as its type, and a DOMException or a wrong content type has a small one.
func isTellingCode(errorType string) bool {
	code, err := strconv.Atoi(errorType)
	return err == nil && (code < -1 || code >= http.StatusMultipleChoices)
}

func (s *span) failure() capture.Event {
	const typeScriptTimeout = -32001
	code, err := strconv.Atoi(cmp.Or(s.errorCode, s.errorType))
	isNumber := err == nil
	switch {
	case code == http.StatusRequestTimeout && catalog.CallError(s.statusMessage).Kind != capture.KindHeaders:
		// This is the Python client's code for its own timeout.
		return capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout}
	case s.errorCode != "":
		return capture.Event{Kind: capture.KindError, Code: code, Text: s.statusMessage}
	case isNumber && code >= http.StatusMultipleChoices && code < 600:
		return catalog.Refusal(code, s.statusMessage)
	case code == typeScriptTimeout && s.statusMessage == "":
		// The client gives this code to any reason for giving up.
		return capture.Event{Kind: capture.KindCancel, From: capture.Client}
	case isNumber && !strings.Contains(s.statusMessage, "MCP error "):
		return catalog.CodedError(code, s.statusMessage)
	case timeoutType.MatchString(s.errorType):
		return capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout, Text: s.statusMessage}
	case s.errorType == "AbortError":
		// A timer that calls abort() has this type too, so only the wait and a reason in words can tell.
		return capture.Event{Kind: capture.KindCancel, From: capture.Client, Text: cmp.Or(s.statusMessage, s.errorType)}
	case abortType.MatchString(s.errorType):
		return capture.Event{Kind: capture.KindSettled, Means: capture.MeansAbort, Text: s.statusMessage}
	}

	known := catalog.CallError(s.statusMessage)
	switch {
	case known.Kind != 0:
		if s.mayQuoteServer() {
			known.Flags |= capture.Inferred
		}
		return known
	case !networkType.MatchString(s.errorType) && s.statusMessage == "":
		return s.wordlessFailure()
	case !networkType.MatchString(s.errorType):
		return capture.Event{Kind: capture.KindError, Flags: capture.Inferred}
	case s.transport == "pipe":
		return capture.Event{Kind: capture.KindDisconnect}
	}
	return capture.Event{Kind: capture.KindEnd, End: capture.EndError, Flags: capture.NoHeaders | capture.Inferred}
}

// mayQuoteServer reports whether the error has a runtime's words and not its class. Some SDKs give a server's error
// by its message alone.
func (s *span) mayQuoteServer() bool {
	reading, _ := catalog.Read(s.statusMessage)
	class := cmp.Or(s.errorType, s.exceptionType, leadingClass.FindString(s.statusMessage))
	return reading.Writer == catalog.Anyone && !clientsOwnType.MatchString(class) && !networkType.MatchString(class)
}

// wordlessFailure returns how a call ended whose span has failed, with no more than a class to say why.
func (s *span) wordlessFailure() capture.Event {
	if clock.IsRound(s.length()) {
		return capture.Event{Kind: capture.KindSettled, Means: capture.MeansTimeout, Flags: capture.Inferred}
	}
	ways := capture.FailedConnection | capture.FailedAuth | capture.FailedStatus | capture.FailedStream | capture.FailedProcess
	if s.mayHaveFailedByAnswer() {
		ways |= capture.FailedByAnswer
	}
	return capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure, Failure: ways}
}

// mayHaveFailedByAnswer reports whether a failure without words can be a JSON-RPC error or a tool's error.
func (s *span) mayHaveFailedByAnswer() bool {
	if clientsOwnType.MatchString(s.errorType) || s.tracerMarksAnswers {
		return false
	}
	server := s.partner
	if server == nil {
		return true
	}
	// Not every server marks a tool's error, but no client raises an exception of it.
	mayBeToolError := s.method == "tools/call" && s.errorType == ""
	return server.length() <= s.length() && (server.isMarked() || mayBeToolError)
}

func (s *span) isMarked() bool { return s.failed || s.errorType != "" || s.errorCode != "" }

// noteMarkedAnswers finds out whether the clients give an error answer its code, and a tool's error its type, as the
// conventions ask. A failure with neither is then no answer.
func noteMarkedAnswers(spans []*span) {
	marksCodes := slices.ContainsFunc(spans, func(s *span) bool { return s.isSender && s.errorCode != "" })
	marksToolErrors := slices.ContainsFunc(spans, func(s *span) bool { return s.isSender && s.errorType == "tool_error" })
	for _, s := range spans {
		s.tracerMarksAnswers = marksCodes && (marksToolErrors || s.method != "tools/call" || s.errorType != "")
	}
}

// served returns how the call ended for the server, which need not be what its caller saw.
func (s *span) served() capture.Event {
	if abortType.MatchString(s.errorType) {
		return capture.Event{Kind: capture.KindCancel, From: capture.Client, Flags: capture.Inferred}
	}
	if code, err := strconv.Atoi(cmp.Or(s.errorCode, s.errorType)); err == nil {
		return capture.Event{Kind: capture.KindError, Code: code, Text: s.statusMessage}
	}
	return capture.Event{Kind: capture.KindResult}
}

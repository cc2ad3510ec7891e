package vscode

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Connection state: Running
// Connection state: Error Process exited with code 1
func (r *run) changeState(at dialect.Place, text string) {
	state := strings.TrimPrefix(text, statePhrase)
	reason, isError := strings.CutPrefix(state, "Error")
	switch {
	case state == "Running" && !r.hasMessages:
		r.beginHandshake(at)
	case isError:
		reason = strings.TrimSpace(reason)
		r.stop(at, r.readError(at, reason), catalog.DeathOf(reason))
	case state == "Stopped" && r.IsHTTP():
		r.stop(at, capture.EndClientAbort, nil)
	case state == "Stopped":
		r.stop(at, r.processEnded(), nil)
	}
}

// processEnded returns who ended the server's process.
func (r *run) processEnded() capture.End {
	if r.stopping {
		return capture.EndClientAbort
	}
	r.Use(capture.Stdio)
	return capture.EndError
}

// stop takes a state in which VS Code drops every pending request.
func (r *run) stop(at dialect.Place, end capture.End, trigger *capture.Trigger) {
	r.flush()
	if end != capture.EndClientAbort {
		r.confirmHandshake(at)
	}
	disconnect := r.Disconnect(at, end)
	if end == capture.EndError {
		disconnect.Trigger = trigger
	}
	r.Emit(disconnect)
	r.stopping = false
	r.mix.isOver = true
	r.handshake.request = capture.Event{}
}

// readError states the reason for the state Error, and returns who thereby ended the transport.
func (r *run) readError(at dialect.Place, reason string) capture.End {
	switch {
	case strings.HasPrefix(reason, "spawn "):
		if !r.hasMessages && r.handshake.request.Kind == 0 {
			// The process never ran, so no line has begun its handshake.
			r.beginHandshake(at)
		}
		return r.processEnded()
	case lines.StartsWith(reason, "Process exited with", "Server exited before"):
		return r.processEnded()
	case strings.HasPrefix(reason, "Error reading SSE stream: "):
		r.Use(capture.Legacy)
		r.flush()
		r.Emit(at.Mark(capture.Event{Kind: capture.KindEnd, End: capture.EndError, Transport: capture.Legacy, Text: reason}))
	case strings.HasPrefix(reason, "Error sending message to "):
		_, cause, _ := strings.Cut(reason, ": ")
		r.postUnreached(at, cause)
	case strings.HasPrefix(reason, "Error connecting to "):
		r.abandonFallBack()
	case statusLine.MatchString(reason):
		r.failingStatus(at, reason)
	default:
		return capture.EndError | capture.EndClientAbort
	}
	return capture.EndClientAbort
}

// 504 status sending message to https://tools.example.com/mcp: Gateway Timeout
// 405 status sending message to https://tools.example.com/mcp, will attempt to fall back to legacy SSE
// 404 status connecting to https://tools.example.com/mcp as SSE: Not here
var statusLine = regexp.MustCompile(`(?s)^(\d{3}) status (sending message|connecting) to (.*?)(?::\s(.*)|:$|$)`)

func (r *run) failingStatus(at dialect.Place, text string) {
	match := statusLine.FindStringSubmatch(text)
	if match == nil {
		return
	}
	status, _ := strconv.Atoi(match[1])
	target := match[3]
	if match[2] == "connecting" {
		r.streamRefused(status)
		switch {
		case !strings.HasSuffix(target, " as SSE"):
			r.Use(capture.Streamable)
		case r.isFallingBack:
			r.abandonFallBack()
		default:
			// The POST before it is another server's, or from before the log's start.
			r.stateAlone(at.Mark(catalog.Refusal(status, "")), "initialize")
		}
		return
	}
	body, willRetry := strings.CutSuffix(match[4], "; will retry with new session ID")
	refusal := at.Mark(catalog.Refusal(status, body))
	if willRetry && status == http.StatusNotFound {
		// Only a request that carried a session id is retried.
		refusal.Means = capture.MeansSessionUnknown
	}
	fallsBack := strings.HasSuffix(target, "fall back to legacy SSE")
	if fallsBack && r.mix.hasResult {
		// A server that has answered needs no fallback, so this is another's handshake.
		r.markMixed()
		return
	}
	if fallsBack && !r.hasMessages && r.handshake.request.Kind == 0 {
		// Only the first POST falls back, and that is the handshake's.
		r.beginHandshake(at.Untimed())
	}
	if !r.explainResponse(refusal) {
		r.blamePost(refusal)
	}
	if fallsBack {
		r.mix.blamed = refusal
		r.mix.blamedMethod = "initialize"
		r.fallBack(at)
	}
}

// blamePost states a failure of some POST. In a log without messages, it brings its own request.
func (r *run) blamePost(failure capture.Event) {
	r.flush()
	at := dialect.PlaceOf(&failure)
	failure.Session = r.session
	isAnothers := r.mix.isMixed && r.mix.waiting == 0 && r.hasMessages
	if isAnothers || (!r.hasMessages && !r.confirmHandshake(at)) {
		r.stateAlone(failure, "")
		return
	}
	r.mix.blamed = failure
	r.mix.blamedMethod = ""
	r.Emit(failure)
}

// stateAlone states the failure of a POST that has no line, with a request for it.
func (r *run) stateAlone(failure capture.Event, method string) {
	failure.Leg = r.stream.NewLeg()
	failure.Body = capture.BodyNotCaptured
	request := capture.Event{Kind: capture.KindRequest, From: capture.Client, Leg: failure.Leg, Method: method}
	r.Emit(dialect.PlaceOf(&failure).Untimed().Mark(request))
	r.Emit(failure)
}

// fallBack repeats the initialize on the legacy transport, for which no message line is written.
func (r *run) fallBack(at dialect.Place) {
	r.flush()
	r.isFallingBack = true
	r.useLegacy()
	again := r.initialize
	if !r.hasMessages {
		r.beginHandshake(at)
		again = r.handshake.request
	}
	if again.Kind != 0 {
		r.unsent = append(r.unsent, at.Mark(again))
	}
}

func (r *run) useLegacy() {
	r.Use(capture.Legacy)
	r.Lane.Hide(dialect.Headers)
}

// abandonFallBack takes back the repeated initialize, since no stream opened for it.
func (r *run) abandonFallBack() {
	r.isFallingBack = false
	if r.Transport() == capture.Legacy {
		r.unsent = r.unsent[:0]
		r.Use(capture.Streamable)
	}
}

// Error reading SSE stream: TypeError: terminated
func (r *run) streamBroke(at dialect.Place, text string) {
	if r.Transport() == capture.Legacy {
		// It is the first POST's stream, which the fallback has ended.
		return
	}
	r.Use(capture.Streamable)
	broken := at.Mark(capture.Event{Kind: capture.KindEnd, End: capture.EndError, Flags: capture.CallStream, Text: text})
	r.stateEarlyBreak(false)
	if !r.hasMessages && !r.hasFetches && !r.mix.isNamed && r.handshake.request.Kind == 0 {
		r.earlyBreak = &broken
		return
	}
	r.blamePost(broken)
}

// stateEarlyBreak states a break with which an excerpt starts. If a cancellation is next, it was that call's stream.
func (r *run) stateEarlyBreak(isCancelled bool) {
	broken := r.earlyBreak
	r.earlyBreak = nil
	switch {
	case broken == nil:
	case isCancelled:
		r.Emit(*broken)
	default:
		r.stateAlone(*broken, "")
	}
}

// Error reading from async stream, we will reconnect: TypeError: terminated
func (r *run) idleStreamBroke(dialect.Place, string) {
	r.Use(capture.Streamable)
	r.stream.Note("VS Code's standalone stream broke (\"Error reading from async stream\"). It carries no call's " +
		"answer, and VS Code opens it again.")
}

// Failed to parse message: "Listening on stdio\n"
func (r *run) notParsed(_ dialect.Place, text string) {
	output := strings.TrimPrefix(text, "Failed to parse message: ")
	isQuoted := len(output) >= 2 && output[0] == '"' && output[len(output)-1] == '"'
	if isQuoted {
		output = strings.ReplaceAll(output[1:len(output)-1], `\"`, `"`)
	}
	if !r.hasFetches {
		r.flushUnsent()
	}
	r.Unparsed([]byte(output))
}

// unexpectedType takes a success that was neither JSON nor SSE. The trace level has shown its headers.
//
//	Unexpected 200 response for request: <html>
func (r *run) unexpectedType(at dialect.Place, text string) {
	status, body, ok := strings.Cut(strings.TrimPrefix(text, "Unexpected "), " response for request:")
	if !ok || r.hasFetches {
		return
	}
	if !r.hasMessages && !r.confirmHandshake(at) {
		// It may be the harmless response to a notification.
		return
	}
	headers := capture.Event{Kind: capture.KindHeaders}
	headers.Status, _ = strconv.Atoi(status)
	if strings.HasPrefix(body, " <") {
		headers.ContentType = "text/html"
	}
	r.Use(capture.Streamable)
	r.blamePost(at.Mark(headers))
}

package logs

import (
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/phrase"
)

var (
	callCode = regexp.MustCompile(`(?s)^(?:\w*Error: )*MCP error (-?\d+): ?(.*)`)
	// callTimer matches the timeouts of the SDK and of the hosts, and not those of a tool.
	callTimer   = regexp.MustCompile(`^(\w*Error: )*(Request timed out|Maximum total timeout)|MCP server .* timed out after|sent no response or progress`)
	callClosed  = regexp.MustCompile(`^(\w*Error: )*(Connection closed|Not connected|spawn .*\bE[A-Z]+)`)
	callRefused = regexp.MustCompile(`Non-200 status code \((\d{3})\)`)
	callBroken  = regexp.MustCompile(`fetch failed|ECONN(RESET|REFUSED)|Unable to connect|socket (hang up|connection was closed)|^(TypeError: )?terminated`)
)

// callTimeoutCode and callClosedCode are errors that the TypeScript client makes up.
const (
	callTimeoutCode = -32001
	callClosedCode  = -32000
)

// callError returns what the error that a caller was given says of its call:
// that it gave up, that the transport failed, or that the error is the server's
// answer. Kind is 0 for text that says none of these.
func callError(text string) capture.Event {
	if m := callCode.FindStringSubmatch(text); m != nil {
		code, _ := strconv.Atoi(m[1])
		return callErrorWithCode(code, m[2], text)
	}
	e := capture.Event{Text: text}
	switch status := callRefused.FindStringSubmatch(text); {
	case status != nil:
		e = capture.Event{Kind: capture.KindHeaders, ContentType: capture.TypeUnknown}
		e.Status, _ = strconv.Atoi(status[1])
	case strings.Contains(text, "SSE error:") && callBroken.MatchString(text):
		// The shared stream never opened, so nothing was lost with it.
		e.Kind, e.End, e.Flags = capture.KindEnd, capture.EndError, capture.NoHeaders
	case sdkError(&e, text) && e.Kind != 0:
	case callTimer.MatchString(text):
		e.Kind, e.Means = capture.KindSettled, capture.MeansTimeout
	case callClosed.MatchString(text):
		e = capture.Event{Kind: capture.KindDisconnect}
	default:
		return callErrorByWords(text)
	}
	return e
}

func callErrorWithCode(code int, message, text string) capture.Event {
	e := capture.Event{Kind: capture.KindError, Code: code, Text: message}
	switch means := phrase.Meaning(&e); {
	case code == callClosedCode && strings.HasPrefix(message, "Connection closed"):
		return capture.Event{Kind: capture.KindDisconnect}
	case strings.Contains(message, "output schema"):
		// The client makes this error of a result that it has received.
		return capture.Event{Kind: capture.KindResult}
	case code != callTimeoutCode || means == capture.MeansRelayedTimeout:
		return e
	case means == capture.MeansTimeout || means == capture.MeansAbort:
		return capture.Event{Kind: capture.KindSettled, Means: means, Text: text}
	}
	// The client wraps any reason for an abort in this code, and a server may use it too.
	return capture.Event{Kind: capture.KindCancel, From: capture.Client, Flags: capture.Inferred}
}

// callErrorByWords reads an error that no SDK is known to write, and so proves nothing.
func callErrorByWords(text string) capture.Event {
	e := capture.Event{Text: text, Flags: capture.Inferred}
	switch means := phrase.Meaning(&e); {
	case strings.Contains(text, "The operation timed out"):
		// The timer of Bun's fetch, not of the MCP client.
		e.Kind, e.End = capture.KindEnd, capture.EndClientAbort
	case callBroken.MatchString(text):
		e.Kind, e.End, e.Flags = capture.KindEnd, capture.EndError, capture.Inferred|capture.NoHeaders
	case means == capture.MeansAbort:
		e.Kind, e.Means, e.Flags = capture.KindSettled, means, 0
	case means == capture.MeansTimeout:
		e.Kind, e.Means = capture.KindSettled, means
	case means == capture.MeansUnauthorized || means == capture.MeansSessionUnknown:
		e.Kind, e.Status, e.ContentType = capture.KindHeaders, capture.StatusFailed, capture.TypeUnknown
	case strings.Contains(text, "re-authorization"):
		e.Kind, e.Status, e.ContentType, e.Means = capture.KindHeaders, capture.StatusFailed, capture.TypeUnknown, capture.MeansUnauthorized
	default:
		return capture.Event{}
	}
	return e
}

// callFailed reports whether an event from [callError] is a failure of the transport.
func callFailed(e *capture.Event) bool {
	return e.Kind == capture.KindHeaders || e.Kind == capture.KindEnd || e.Kind == capture.KindInvalid || e.Kind == capture.KindDisconnect
}

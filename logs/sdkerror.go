package logs

import (
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

var (
	postFailed = regexp.MustCompile(`(?s)Error POSTing to endpoint(?: \(HTTP (\d{3})\))?: ?(.*)`)
	// Version 1 of the SDK keeps an error's status in code, and version 2 in data.status.
	statusProperty = regexp.MustCompile(`[\s{,]"?(?:status|code)"?: ?([3-5]\d\d)\b`)
	wrongType      = regexp.MustCompile(`Unexpected content type: ?([^\s;"]*)`)
	unauthorized   = regexp.MustCompile(`UnauthorizedError|Error: Unauthorized|^Unauthorized$|Server returned 40[13] `)
	unreadable     = regexp.MustCompile(`SyntaxError|ZodError|JSON Parse error|Unexpected (end of JSON|token)|in JSON at position|is not valid JSON|unrecognized_keys|invalid_union`)
	unreached      = regexp.MustCompile(`fetch failed|Unable to connect|Failed to fetch|ECONNREFUSED|ENOTFOUND|NetworkError when attempting`)
	reconnect      = regexp.MustCompile(`Failed to (open|reconnect) SSE stream|Failed to reconnect|Maximum reconnection attempts`)
)

// stackFrame starts each line of a JavaScript stack.
const stackFrame = "\n    at "

// sdkError reads an error that the TypeScript SDK's transport reports through
// onerror, as hosts and bridges repeat it: its message, and perhaps its stack
// with its properties after that. It fills in e, and reports whether it knows
// the text. Kind stays 0 for an error that says nothing about a request.
func sdkError(e *capture.Event, text string) bool {
	message, stack, _ := strings.Cut(text, stackFrame)
	if m := postFailed.FindStringSubmatch(message); m != nil {
		refusal(e, m[1], m[2], stack)
		return true
	}
	if _, response, ok := strings.Cut(message, "Received a response for an unknown message ID: "); ok {
		if m := firstMessage(response); m.Kind == capture.KindResult || m.Kind == capture.KindError {
			e.Kind, e.ID, e.Code, e.Text = m.Kind, m.ID, m.Code, m.Text
		}
		return true
	}
	if m := wrongType.FindStringSubmatch(message); m != nil {
		// With no type at all, the SDK prints null.
		if e.Kind, e.ContentType = capture.KindHeaders, wire.MediaType(m[1]); m[1] == "null" {
			e.Status, e.ContentType = 200, ""
		}
		return true
	}
	return streamError(e, message, stack)
}

func firstMessage(text string) capture.Event {
	return new(wire.Digester).Salvage([]byte(text), capture.Server)[0]
}

// refusal makes e the failing response to a POST.
func refusal(e *capture.Event, status, body, stack string) {
	e.Kind, e.Status, e.ContentType, e.Text = capture.KindHeaders, capture.StatusFailed, capture.TypeUnknown, body
	if m := statusProperty.FindStringSubmatch(stack); m != nil && status == "" {
		status = m[1]
	}
	if n, err := strconv.Atoi(status); err == nil {
		e.Status = n
	}
	if m := firstMessage(body); m.Kind == capture.KindError {
		e.Code, e.Text = m.Code, m.Text
	}
}

// streamError is [sdkError] for the errors that come with no response.
func streamError(e *capture.Event, message, stack string) bool {
	switch {
	case reconnect.MatchString(message), strings.Contains(stack, "._startOrAuthSse "):
		// The standalone GET fails in the same words as one that resumes a leg.
		return true
	case strings.Contains(message, "SSE stream disconnected"):
		e.Kind, e.End = capture.KindEnd, capture.EndError
	case strings.Contains(message, "SSE error:"):
		e.Kind, e.End, e.Transport = capture.KindEnd, capture.EndError, capture.Legacy
	case unauthorized.MatchString(message), strings.Contains(stack, " handleOAuthUnauthorized "), strings.Contains(stack, " authInternal "):
		// What fails is the sign-in that a 401 or 403 has started.
		e.Kind, e.Status, e.ContentType, e.Means = capture.KindHeaders, capture.StatusFailed, capture.TypeUnknown, capture.MeansUnauthorized
	case unreadable.MatchString(message):
		e.Kind = capture.KindInvalid
	case unreached.MatchString(message):
		e.Kind, e.End, e.Flags = capture.KindEnd, capture.EndError, capture.NoHeaders
	default:
		return false
	}
	e.Text = message
	return true
}

// isPostFailure reports whether an event from [sdkError] is the failure of one POST.
func isPostFailure(e *capture.Event) bool {
	return e.Kind == capture.KindHeaders || e.Flags&capture.NoHeaders != 0
}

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
	wrongType  = regexp.MustCompile(`Unexpected content type: ?([^\s;"]*)`)
	unreadable = regexp.MustCompile(`SyntaxError|Unexpected (end of JSON|token)|in JSON at position|is not valid JSON|unrecognized_keys|invalid_union`)
	unreached  = regexp.MustCompile(`fetch failed|Failed to fetch|ECONNREFUSED|ENOTFOUND|NetworkError when attempting`)
	reconnect  = regexp.MustCompile(`Failed to (open|reconnect) SSE stream|Failed to reconnect|Maximum reconnection attempts`)
)

// sdkError reads an error that the TypeScript SDK's transport reports through
// onerror, as hosts and bridges repeat it. It fills in e, and reports whether it
// knows the text. Kind stays 0 for an error that says nothing about a request.
func sdkError(e *capture.Event, text string) bool {
	if _, message, ok := strings.Cut(text, "Received a response for an unknown message ID: "); ok {
		m := new(wire.Digester).Salvage([]byte(message), capture.Server)[0]
		if m.Kind == capture.KindResult || m.Kind == capture.KindError {
			e.Kind, e.ID, e.Code, e.Text = m.Kind, m.ID, m.Code, m.Text
		}
		return true
	}
	if m := postFailed.FindStringSubmatch(text); m != nil {
		e.Kind, e.Status, e.ContentType, e.Text = capture.KindHeaders, capture.StatusFailed, capture.TypeUnknown, m[2]
		if status, err := strconv.Atoi(m[1]); err == nil {
			e.Status = status
		}
		if body := new(wire.Digester).Salvage([]byte(m[2]), capture.Server)[0]; body.Kind == capture.KindError {
			e.Code, e.Text = body.Code, body.Text
		}
		return true
	}
	if m := wrongType.FindStringSubmatch(text); m != nil {
		// With no type at all, the SDK prints null.
		if e.Kind, e.ContentType = capture.KindHeaders, wire.MediaType(m[1]); m[1] == "null" || m[1] == "" {
			e.Status, e.ContentType = 200, ""
		}
		return true
	}
	switch {
	case reconnect.MatchString(text):
		// The standalone GET fails in the same words as one that resumes a leg.
		return true
	case strings.Contains(text, "SSE stream disconnected"):
		e.Kind, e.End = capture.KindEnd, capture.EndError
	case strings.Contains(text, "SSE error:"):
		e.Kind, e.End, e.Transport = capture.KindEnd, capture.EndError, capture.Legacy
	case unreadable.MatchString(text):
		e.Kind = capture.KindInvalid
	case unreached.MatchString(text):
		e.Kind, e.End, e.Flags = capture.KindEnd, capture.EndError, capture.NoHeaders
	default:
		return false
	}
	e.Text = text
	return true
}

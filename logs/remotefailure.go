package logs

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/capture"
)

// The errors that mcp-remote logs, none of which names its request.

// errorText returns an error as Node prints it. The debug file has its properties and its stack apart, as JSON.
func errorText(rec *remoteRecord) string {
	if stack := object(rec.detail).str("stack"); stack != "" && bytes.HasPrefix(rec.detail, []byte(`{"`)) {
		return stack + stackFrame + string(rec.text)
	}
	return string(rec.text)
}

// resumeRefused is how servers answer a Last-Event-ID that they cannot resume from.
// The standalone GET could fail in the same words.
const resumeRefused = "Failed to reconnect SSE stream: Failed to open SSE stream: Bad Request"

// failed takes an error of the transport. That of a POST is mostly logged twice.
func (b *bridge) failed(e capture.Event, text string) {
	known := sdkError(&e, text)
	held := &b.failure
	switch {
	case held.Kind != 0 && e.Kind == held.Kind && e.Status == held.Status && e.Text == held.Text:
		b.placeFailure()
		return
	case known && e.Kind == 0 && held.Kind == capture.KindEnd && strings.Contains(text, "Failed to reconnect"):
		// What could not connect was a GET.
		held.Kind = 0
	case e.Kind == capture.KindEnd:
		b.broke = true
	case strings.Contains(text, resumeRefused) && len(b.waiting) == 1 && !b.broke:
		e.Kind, e.ID, e.EventID = capture.KindEnd, b.waiting[0], hiddenEventID
		e.End, e.Flags = capture.EndEOF|capture.EndError, capture.CallStream|capture.Inferred
	}
	if b.placeFailure(); isPostFailure(&e) {
		b.failure = e
	} else if e.Kind != 0 {
		b.sendEarlier(e)
	}
}

// placeFailure gives the held failure to the latest message sent that is still in question.
func (b *bridge) placeFailure() {
	e := b.failure
	if b.failure.Kind = 0; e.Kind == 0 {
		return
	}
	switch {
	case b.notified:
		b.notified = false
	case len(b.waiting) == 0 && b.retrying:
		e.ID, b.retrying = b.refused, false
	case len(b.waiting) == 0:
		return
	default:
		e.ID = b.waiting[len(b.waiting)-1]
		b.stopWaiting(e.ID)
		b.refused = e.ID
	}
	unexplained := e.Status == capture.StatusFailed && e.Code == 0 && e.Means == 0
	e.Flags |= inferredIf(len(b.waiting) > 0 || unexplained)
	b.sendEarlier(e)
}

// errorCode finds a JSON-RPC error's code among the properties of a printed error.
var errorCode = regexp.MustCompile(`\bcode"?: ?(-\d+)`)

// unconnected lists the bridge's own initialize, which failed before the host's was read.
func (b *bridge) unconnected(e capture.Event, text string) {
	e.ID = standIn(e.Record)
	request := e
	request.Kind, request.From, request.Method, request.URL, request.Time = capture.KindRequest, capture.Client, "initialize", b.url, e.Time.Next()
	message, properties, _ := strings.Cut(text, stackFrame)
	switch code := errorCode.FindStringSubmatch(properties); {
	case sdkError(&e, text) && e.Kind != 0:
		if e.Kind == capture.KindEnd {
			e.Flags |= capture.NoHeaders
		}
	case strings.HasSuffix(message, "Request timed out"):
		e.Kind, e.Means = capture.KindSettled, capture.MeansTimeout
	case code != nil:
		e.Kind, e.Text = capture.KindError, message
		e.Code, _ = strconv.Atoi(code[1])
	default:
		b.note("mcp-remote could not connect to its server, for a reason that mcpaudit does not know. Read its \"Connection error\" line.")
		return
	}
	b.sendEarlier(request)
	b.sendEarlier(e)
}

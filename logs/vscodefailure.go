package logs

import (
	"bytes"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/capture"
)

// The lines in which VS Code says that something ended or failed.

var vscodeStatus = regexp.MustCompile(`(?s)^(\d{3}) status (sending message|connecting) to (.*?)(?::\s(.*)|:$|$)`)

func (r *vscodeRun) state(text string) {
	state := strings.TrimPrefix(text, "Connection state: ")
	failure, failed := strings.CutPrefix(state, "Error")
	switch {
	case state == "Running" && !r.logged:
		r.running()
	case failed:
		r.stopped(r.failed(strings.TrimSpace(failure)))
	case state == "Stopped" && r.isHTTP():
		r.stopped(capture.EndClientAbort)
	case state == "Stopped":
		r.stopped(r.exited())
	}
}

// exited returns who ended a process.
func (r *vscodeRun) exited() capture.End {
	if r.stopping {
		return capture.EndClientAbort
	}
	r.use(capture.Stdio)
	return capture.EndError
}

// stopped takes a state in which VS Code drops every pending request.
func (r *vscodeRun) stopped(end capture.End) {
	if r.flush(false); end != capture.EndClientAbort {
		r.inHandshake()
	}
	r.tell(r.disconnect(end))
	r.stopping, r.handshake = false, capture.Event{}
}

// failed emits the reason for the state Error, and returns who thereby ended the transport.
func (r *vscodeRun) failed(text string) capture.End {
	switch {
	case startsWith(text, "Process exited with", "spawn ", "Server exited before"):
		return r.exited()
	case startsWith(text, "Error reading SSE stream: "):
		r.use(capture.Legacy)
		r.flush(false)
		r.tell(capture.Event{Kind: capture.KindEnd, End: capture.EndError, Transport: capture.Legacy, Text: text})
	case startsWith(text, "Error sending message to "):
		_, reason, _ := strings.Cut(text, ": ")
		r.postUnreached(reason)
	case startsWith(text, "Error connecting to "):
		r.abandonFallBack()
	case vscodeStatus.MatchString(text):
		r.status(text)
	default:
		return capture.EndError | capture.EndClientAbort
	}
	return capture.EndClientAbort
}

// status takes a line that starts with a failing HTTP status.
func (r *vscodeRun) status(text string) {
	m := vscodeStatus.FindStringSubmatch(text)
	if m == nil {
		return
	}
	status, _ := strconv.Atoi(m[1])
	if m[2] == "connecting" {
		r.streamRefused(status)
		if strings.HasSuffix(m[3], " as SSE") {
			r.abandonFallBack()
		} else {
			r.use(capture.Streamable)
		}
		return
	}
	body := strings.TrimSuffix(m[4], "; will retry with new session ID")
	var e capture.Event
	if refusal(&e, m[1], body, ""); body != m[4] && status == http.StatusNotFound {
		// Only a request that carried a session id is retried.
		e.Means = capture.MeansSessionUnknown
	}
	if !r.postRefused(e) {
		r.blame(e)
	}
	if strings.HasSuffix(m[3], "fall back to legacy SSE") {
		r.fallBack()
	}
}

// fallBack repeats the initialize on the legacy transport, for which no message line is written.
func (r *vscodeRun) fallBack() {
	r.flush(false)
	r.use(capture.Legacy)
	r.hide(capture.HidesHeaders)
	again := r.initialize
	if !r.logged {
		r.running()
		again = r.handshake
	}
	if again.Kind != 0 {
		r.unsent = append(r.unsent, r.here(again))
	}
	if !r.logged {
		r.flushUnsent()
	}
}

// abandonFallBack takes back the repeated initialize, since no stream opened for it.
func (r *vscodeRun) abandonFallBack() {
	if r.transport == capture.Legacy {
		r.unsent = r.unsent[:0]
		r.use(capture.Streamable)
	}
}

func (r *vscodeRun) streamBroke(text string) {
	if r.transport == capture.Legacy {
		// It is the first POST's stream, which the fallback has ended.
		return
	}
	r.use(capture.Streamable)
	r.blame(capture.Event{Kind: capture.KindEnd, End: capture.EndError, Flags: capture.CallStream, Text: text})
}

func (r *vscodeRun) notParsed(text string) {
	data := []byte(strings.TrimPrefix(text, "Failed to parse message: "))
	if len(data) >= 2 && data[0] == '"' && data[len(data)-1] == '"' {
		data = bytes.ReplaceAll(data[1:len(data)-1], []byte(`\"`), []byte(`"`))
	}
	if !r.traced {
		r.flushUnsent()
	}
	r.unparsed(data)
}

// unexpected takes a success that was neither JSON nor SSE. The trace level has shown its headers.
func (r *vscodeRun) unexpected(text string) {
	status, body, ok := strings.Cut(strings.TrimPrefix(text, "Unexpected "), " response for request:")
	if !ok || r.traced || !r.logged && !r.inHandshake() {
		return
	}
	e := capture.Event{Kind: capture.KindHeaders}
	if e.Status, _ = strconv.Atoi(status); strings.HasPrefix(body, " <") {
		e.ContentType = "text/html"
	}
	r.use(capture.Streamable)
	r.blame(e)
}

package vscode

import (
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/host"
)

// run is a server from one start to the next.
type run struct {
	*host.Connection
	stream *dialect.Stream
	server string
	// hasMessages says that the level is debug or higher, and hasFetches that it is trace.
	hasMessages, hasFetches bool
	session                 capture.Secret
	// isFallingBack says that the first POST has been refused, and HTTP+SSE is tried in its place.
	stopping, isFallingBack bool

	// unsent are the client's messages whose HTTP request may yet be logged.
	unsent []capture.Event
	// initialize is kept for a fallback to repeat, and latestRequest for the time that it was sent.
	initialize, latestRequest capture.Event
	handshake                 handshake
	fetches                   fetches
	mix                       mix
	// earlyBreak is held until the first message shows whose stream it may have been.
	earlyBreak *capture.Event
}

// maxHeld bounds what is held back for pairing.
const maxHeld = 32

// readMessage takes a message line. At trace level a client's is logged again with its HTTP request.
func (r *run) readMessage(at dialect.Place, sender capture.Side, payload []byte) {
	r.hasMessages = true
	r.handshake.request = capture.Event{}
	for _, e := range slices.Clone(r.Messages(sender, payload)) {
		r.stateEarlyBreak(sender == capture.Client && e.Kind == capture.KindCancel)
		r.count(sender, &e)
		if sender == capture.Client {
			r.queue(at.Mark(e))
		} else {
			r.receive(at.Mark(e))
		}
	}
}

func (r *run) queue(e capture.Event) {
	if e.Method == "initialize" {
		r.initialize = e
	}
	if e.Kind == capture.KindRequest {
		r.latestRequest = e
	}
	r.unsent = append(r.unsent, e)
	if len(r.unsent) > maxHeld || r.IsProcess() {
		r.flushUnsent()
	}
}

func (r *run) receive(e capture.Event) {
	if e.Kind == capture.KindResult || e.Kind == capture.KindError {
		r.pairByAnswer(e.ID)
	}
	requestIsHeld := slices.ContainsFunc(r.unsent, func(held capture.Event) bool {
		return held.Kind == capture.KindRequest && held.ID == e.ID
	})
	if !r.hasFetches || requestIsHeld {
		r.flushUnsent()
	}
	e.Session = r.session
	r.Received(e)
}

func (r *run) flushUnsent() {
	for _, e := range r.unsent {
		e.Session = r.session
		r.send(e)
	}
	r.unsent = r.unsent[:0]
}

func (r *run) send(e capture.Event) {
	if e.Kind == capture.KindCancel && e.Text == "" {
		// VS Code sets no timeout.
		e.Means = capture.MeansAbort
	}
	r.Emit(e)
}

// flush states all that is held back.
func (r *run) flush() {
	r.flushUnsent()
	r.pairAll()
}

// [server stderr] Listening on stdio
func (r *run) readStderr(_ dialect.Place, text string) {
	r.Use(capture.Stdio)
	r.flushUnsent()
	r.Stderr([]byte(strings.TrimPrefix(text, "[server stderr] ")))
}

func (r *run) finish() {
	r.stateEarlyBreak(false)
	r.Finish()
	r.doubtLastRefusals()
	r.flush()
	if r.stopping {
		r.Emit(r.Disconnect(r.stream.Here(), capture.EndClientAbort))
	}
}

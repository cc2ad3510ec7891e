package logs

import (
	"slices"
	"strings"
	"time"

	"mcpaudit/capture"
)

// vscodeRun is a server from one start to the next.
type vscodeRun struct {
	connection
	vscodeFetches
	server string
	// logged says that the level is high enough for messages.
	logged bool
	// unsent are messages whose HTTP request may yet be logged, and initialize is
	// kept for a fallback to repeat.
	unsent     []capture.Event
	initialize capture.Event
	// handshake stands for the initialize of a log without messages, while that waits.
	handshake capture.Event
	// reminded is the time of the latest line that says so.
	reminded         capture.Time
	waited, stopping bool
}

// message takes a message line. At trace level a client's is logged again with its HTTP request.
func (r *vscodeRun) message(payload []byte, from capture.Side) {
	r.logged, r.handshake = true, capture.Event{}
	for _, e := range slices.Clone(r.salvaged(payload, from)) {
		if e = r.here(e); from == capture.Client {
			r.queue(e)
			continue
		}
		if isResponse := e.Kind == capture.KindResult || e.Kind == capture.KindError; isResponse {
			r.answered(e.ID)
		}
		if !r.traced || slices.ContainsFunc(r.unsent, func(m capture.Event) bool { return m.Kind == capture.KindRequest && m.ID == e.ID }) {
			r.flushUnsent()
		}
		e.Session = r.session
		r.relayed(&e)
		r.tell(e)
	}
}

func (r *vscodeRun) queue(e capture.Event) {
	if e.Method == "initialize" {
		r.initialize = e
	}
	if r.unsent = append(r.unsent, e); len(r.unsent) > vscodeInFlight || r.isProcess() {
		r.flushUnsent()
	}
}

func (r *vscodeRun) flushUnsent() {
	for _, e := range r.unsent {
		e.Session = r.session
		r.sent(e)
	}
	r.unsent = r.unsent[:0]
}

func (r *vscodeRun) sent(e capture.Event) {
	if e.Kind == capture.KindCancel && e.Text == "" {
		// VS Code sets no timeout.
		e.Means = capture.MeansAbort
	}
	r.tell(e)
}

// flush emits all that is held back. At the end of the log, a refusal may be about to be retried.
func (r *vscodeRun) flush(atEnd bool) {
	r.flushUnsent()
	r.pairAll(atEnd)
}

// vscodeReminder is how often VS Code says that initialize is still waiting.
const vscodeReminder = 5 * time.Second

func (r *vscodeRun) waiting(string) {
	if r.reminded = r.now; r.logged || r.waited {
		return
	}
	if r.handshake.Kind == 0 {
		r.running()
	}
	r.waited = true
	r.hide(capture.HidesGiveUps)
	r.tell(r.handshake)
}

func (r *vscodeRun) running() {
	r.handshake = r.here(capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: capture.StandIn("initialize"), Method: "initialize"})
}

func (r *vscodeRun) discovered(text string) {
	if r.logged || !strings.HasSuffix(text, " tools") {
		return
	}
	r.note("This VS Code log is at level info, which has no requests. " + vscodeHost.advice)
	if r.inHandshake() {
		r.tell(capture.Event{Kind: capture.KindSettled, ID: r.handshake.ID, Means: capture.MeansResult})
	}
	r.handshake = capture.Event{}
}

// missReminder ends a handshake whose reminders have stopped, since only its answer stops them.
func (r *vscodeRun) missReminder() {
	if silence, ok := r.now.Since(r.reminded); ok && silence > 3*vscodeReminder && r.handshake.Kind != 0 {
		r.tell(capture.Event{Kind: capture.KindSettled, ID: r.handshake.ID, Means: capture.MeansResult, Time: r.reminded.Next(), Flags: capture.Inferred})
		r.handshake = capture.Event{}
	}
}

// inHandshake reports whether the initialize of a log without messages is
// waiting, and emits it if no reminder has.
func (r *vscodeRun) inHandshake() bool {
	if r.handshake.Kind == 0 {
		return false
	}
	if wait, _ := r.now.Since(r.handshake.Time); !r.waited && wait < vscodeReminder+time.Second {
		r.waiting("")
	}
	return r.waited
}

// blame emits a failure of some POST. In a log without messages, it brings its own request.
func (r *vscodeRun) blame(e capture.Event) {
	r.flush(false)
	if e.Session = r.session; !r.logged && !r.inHandshake() {
		e.Leg, e.Body = r.newLeg(), capture.BodyNotCaptured
		r.tell(capture.Event{Kind: capture.KindRequest, From: capture.Client, Leg: e.Leg, Time: r.now.Next()})
	}
	r.tell(e)
}

package vscode

import (
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
)

// handshake stands for the initialize of a log at level info, which has no messages.
type handshake struct {
	// request is set while it may be waiting, and stated says that it has been emitted.
	request capture.Event
	stated  bool
	// overdue says that the host has complained of it, most lately at reminded.
	overdue  bool
	reminded dialect.Place
}

// reminderInterval is how often VS Code says that initialize is still waiting.
const reminderInterval = 5 * time.Second

var handshakeID = capture.StandIn("initialize")

func (r *run) beginHandshake(at dialect.Place) {
	request := capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: handshakeID, Method: "initialize"}
	r.handshake.request = at.Mark(request)
}

func (r *run) stateHandshake() {
	if !r.handshake.stated {
		r.handshake.stated = true
		r.Lane.Hide(dialect.GiveUps)
		r.Emit(r.handshake.request)
	}
}

// Waiting for server to respond to `initialize` request...
func (r *run) remind(at dialect.Place, _ string) {
	h := &r.handshake
	h.reminded = at
	if h.overdue || h.stated {
		return
	}
	h.overdue = true
	if r.hasMessages {
		r.markOverdue(at)
		return
	}
	if h.request.Kind == 0 {
		// The log starts in the middle of the wait.
		r.beginHandshake(at.Ago(reminderInterval))
	}
	h.request.Flags = capture.Overdue
	r.stateHandshake()
}

// markOverdue flags the initialize of a log with messages. Stating a request again only adds the flag.
func (r *run) markOverdue(at dialect.Place) {
	for i := range r.unsent {
		if r.unsent[i].Method == "initialize" {
			r.unsent[i].Flags |= capture.Overdue
			return
		}
	}
	if r.initialize.Kind != 0 {
		again := at.Mark(r.initialize)
		again.Flags = capture.Overdue
		r.Emit(again)
	}
}

// Discovered 3 tools
func (r *run) discovered(at dialect.Place, text string) {
	if r.hasMessages || !strings.HasSuffix(text, " tools") {
		return
	}
	r.mix.hasResult = true
	r.stream.Note("This VS Code log is at level info, which has no requests. " + program.Advice)
	if r.confirmHandshake(at) {
		r.Lane.At(at).Returned(handshakeID)
	}
	r.handshake.request = capture.Event{}
}

// checkReminders ends a handshake whose reminders have stopped, since only its answer stops them.
func (r *run) checkReminders(at dialect.Place) {
	h := &r.handshake
	silence, timed := at.Time.Since(h.reminded.Time)
	if timed && silence > 3*reminderInterval && h.request.Kind != 0 {
		r.Lane.At(h.reminded.Untimed()).Inferred().Returned(handshakeID)
		h.request = capture.Event{}
	}
}

// confirmHandshake reports whether the handshake is waiting at a line, and states it if no reminder has. One that
// is older than the first reminder would be has had its answer.
func (r *run) confirmHandshake(at dialect.Place) bool {
	if r.handshake.request.Kind == 0 {
		return false
	}
	wait, timed := at.Time.Since(r.handshake.request.Time)
	if !timed || wait < reminderInterval+time.Second {
		r.stateHandshake()
	}
	return r.handshake.stated
}

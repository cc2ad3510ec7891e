package supergateway

import (
	"regexp"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
)

// childExit is the end of a child. It is held, since only the next line may say whose child it was.
type childExit struct {
	place dialect.Place
	// orderly says that a child ends in this way when the gateway is done with it.
	orderly bool
	killed  bool
	// wasStopped says that the gateway had closed a connection, and so stopped its child, whose status may be any.
	wasStopped bool
	// isExpected says that it is orderly, and that the gateway may indeed have been done with some child.
	isExpected bool
}

// code=1, signal=null
var exitStatus = regexp.MustCompile(
	`^code=(\w+), signal=(null|SIG(?:TERM|KILL|ABRT|SEGV|BUS|ILL|TRAP|FPE|INT|HUP|QUIT|PIPE))`)

func (r *reader) childExited(text []byte) {
	found := exitStatus.FindSubmatch(text)
	if found == nil {
		return
	}
	// The command runs in a shell, which may report a signal as 128 and its number.
	code, signal := string(found[1]), string(found[2])
	r.exit = childExit{
		place:      r.held.place,
		orderly:    code == "0" || code == "143" || signal == "SIGTERM",
		killed:     code == "137" || signal == "SIGKILL",
		wasStopped: r.stoppedChildren > 0,
	}
	// The gateway may have sent its own signal before the log began.
	mayBeStoppedEarlier := signal == "SIGTERM" && !r.hasStart
	// A stateful gateway keeps a child for its whole session.
	hasIdleChild := r.idleChildren > 0 && !r.isStateful
	r.exit.isExpected = r.exit.orderly && (r.exit.wasStopped || mayBeStoppedEarlier || hasIdleChild || r.isShuttingDown)
	r.stoppedChildren = max(0, r.stoppedChildren-1)
	if r.exit.orderly || r.exit.wasStopped || r.waiting.Len() == 0 {
		r.idleChildren = max(0, r.idleChildren-1)
	}
}

func (r *reader) connectionClosed([]byte) {
	// The gateway also closes the connection of a child that has ended by itself, and then no exit is to come.
	if !r.followsUnaskedExit {
		r.stoppedChildren++
	}
}

func (r *reader) postRefused([]byte) { r.idleChildren++ }

func (r *reader) runningStateful([]byte) { r.isStateful = true }

func (r *reader) shuttingDown([]byte) { r.isShuttingDown = true }

var (
	exited = &capture.Trigger{Kind: capture.TriggerServerExit, What: "the server behind supergateway exited"}
	killed = &capture.Trigger{Kind: capture.TriggerServerExit, What: "the server behind supergateway was killed"}
)

// event returns the end of a call whose child has exited.
func (e childExit) event() capture.Event {
	end := capture.Event{Kind: capture.KindDisconnect, End: capture.EndError, Transport: capture.Stdio, Trigger: exited}
	if e.killed {
		end.Trigger = killed
	}
	return end
}

// childFailed ends the calls of a session whose child has failed. That line is on stdout and the exit is on stderr,
// so a log may have them in either order, or only one.
func (r *reader) childFailed(session string) {
	exit := r.exit
	r.exit = childExit{}
	r.failedSession = session
	r.awaitsExit = exit.place.Line == 0
	if r.awaitsExit {
		exit.place = r.held.place
	}
	for _, c := range r.waiting.All() {
		if !c.cancelled && c.mayBeIn(session) {
			r.stateExit(exit, c, c.tieTo(session))
		}
	}
}

// placeExit takes the exit that is held, if there is one, when no line has named its session.
func (r *reader) placeExit() {
	exit := r.exit
	r.exit = childExit{}
	r.followsUnaskedExit = exit.place.Line != 0 && !exit.wasStopped
	if exit.place.Line == 0 {
		return
	}
	if r.awaitsExit {
		// Its calls have been ended.
		r.awaitsExit = false
		return
	}
	// On HTTP+SSE all sessions share one child. Otherwise each session has its own, or each POST.
	isAnyChild := r.transport != capture.Legacy
	if isAnyChild && (exit.isExpected || r.namesSessions) {
		return
	}
	if isAnyChild && !exit.wasStopped && !exit.orderly {
		r.noteCrash(exit)
	}
	calls := slices.DeleteFunc(r.waiting.All(), func(c *call) bool { return c.cancelled })
	tie := capture.Certain
	switch {
	case isAnyChild && len(calls) > 1:
		tie = capture.Shared
	case isAnyChild && exit.orderly:
		// Only a count of the children says that it was no idle one.
		tie = capture.BestFit
	}
	for _, c := range calls {
		r.stateExit(exit, c, tie)
	}
}

func (r *reader) stateExit(exit childExit, c *call, tie capture.Tie) {
	end := exit.event()
	end.ID = c.id
	r.about(c).At(exit.place).Tied(tie).Emit(capture.Server, end)
	if tie == capture.Certain {
		r.waiting.Remove(c)
	}
}

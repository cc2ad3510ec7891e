package vscode

import (
	"strconv"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Only the lines of a start and a stop name their server. In a file that merges the channels of several, any other
// line may be any server's.

const mixedNote = "This file mixes the VS Code channels of several servers, and most lines name none, so nothing is " +
	"proven while they overlap. Scan each server's own file."

// mix is what a run knows of other servers in its file.
type mix struct {
	// isNamed says that a start line gave the server's name, and isOver that the run has stopped.
	isNamed, isOver bool
	// isMixed says that another server's lines may be among the run's.
	isMixed bool
	// hasResult says that some request has had a result.
	hasResult bool
	// blamed is the latest failure of a POST that was given to one of the run's requests by elimination.
	blamed capture.Event
	// blamedMethod is that POST's method, where the line implies one.
	blamedMethod string
	// lastID is that of the latest request, and waiting counts those without an answer or a cancellation.
	lastID, waiting int
}

func (r *run) markMixed() {
	r.mix.isMixed = true
	// An answer may have been given to the other server's request.
	r.Lane.Hide(dialect.Answers | dialect.Sessions)
	r.Lane.Mixed(mixedNote)
}

// count follows a message's id. VS Code counts each server's requests up, so one that does not is another's.
func (r *run) count(sender capture.Side, e *capture.Event) {
	isAnswer := sender == capture.Server && (e.Kind == capture.KindResult || e.Kind == capture.KindError)
	r.mix.hasResult = r.mix.hasResult || e.Kind == capture.KindResult
	if isAnswer || (sender == capture.Client && e.Kind == capture.KindCancel) {
		r.mix.waiting = max(0, r.mix.waiting-1)
	}
	if isAnswer && r.mix.isOver {
		r.outliveStop()
	}
	id, err := strconv.Atoi(string(e.ID))
	if sender != capture.Client || e.Kind != capture.KindRequest || err != nil {
		return
	}
	if r.mix.lastID > 0 && id <= r.mix.lastID {
		r.markMixed()
	}
	r.mix.lastID = id
	r.mix.waiting++
}

// outliveStop takes an answer after a stop. A server that has stopped gets none, so the stop was another's, and so
// was the failure that led to it.
func (r *run) outliveStop() {
	r.mix.isOver = false
	r.markMixed()
	if r.mix.blamed.Kind != 0 {
		r.stateAlone(r.mix.blamed, r.mix.blamedMethod)
		r.mix.blamed = capture.Event{}
	}
}

// Stopping server inventory
func (r *run) beginStop(_ dialect.Place, text string) {
	r.stopping = true
	if r.mix.isNamed && lines.FirstWord(strings.TrimPrefix(text, stoppingPhrase)) != r.server {
		r.markMixed()
	}
}

// overlaps reports whether another server than this one, which is starting, may go on to write lines.
func (r *run) overlaps(server string) bool {
	return r.mix.isMixed || (r.mix.isNamed && !r.mix.isOver && r.server != server)
}

func (r *run) isWaiting() bool { return r.mix.waiting > 0 || r.handshake.request.Kind != 0 }

package pythonsdk

import (
	"regexp"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/lines"
)

// A call can go on as a task, which the client polls. A deadline over the polling mostly strikes between two polls,
// when no request waits.

// task is one that a call's result has announced.
type task struct {
	id   capture.Secret
	call *post
	// latestPoll is nil until the client polls it.
	latestPoll *post
}

// File "/app/.venv/lib/python3.12/site-packages/mcp/client/experimental/tasks.py", line 223, in poll_task
var pollingFrame = regexp.MustCompile(`[/\\]mcp[/\\].*\.py", line \d+, in poll_(?:task|until_terminal)\b`)

func (p *post) isPoll() bool { return p.message.Method == "tasks/get" }

// noteTask takes a call's answer, which may announce a task or show that one is finished.
func (r *reader) noteTask(call *post, answer *capture.Event) {
	isUnfinished := answer.Flags.Has(capture.TaskRunning | capture.InputRequired)
	switch {
	case call.isPoll() && !isUnfinished:
		r.forgetTask(call.message.Task)
	case call.message.Task == "" && answer.Task != "" && isUnfinished:
		oldestKept := max(0, len(r.tasks)-maxHeld)
		r.tasks = append(r.tasks[oldestKept:], &task{id: answer.Task, call: call})
	}
}

// noteRequestAboutTask takes a request, which may poll a task, or end the polling by fetching or cancelling it.
func (r *reader) noteRequestAboutTask(p *post) {
	if p.message.Method == "tasks/result" || p.message.Method == "tasks/cancel" {
		r.forgetTask(p.message.Task)
	}
	if !p.isPoll() {
		return
	}
	for _, t := range r.tasks {
		if t.id == p.message.Task {
			t.latestPoll = p
		}
	}
}

func (r *reader) forgetTask(id capture.Secret) {
	r.tasks = slices.DeleteFunc(r.tasks, func(t *task) bool { return t.id == id })
}

// takePollingDeadline takes the last line of the traceback of a deadline that has ended the polling of a task,
// and reports whether the log has a call for it.
func (r *reader) takePollingDeadline(line *lines.Line) bool {
	r.stampTraceback(line)
	at := r.here()
	_, isPollStuck := r.posts.Find(func(p *post) bool {
		wait, isTimed := at.Time.Since(p.sent.Time)
		return p.isPoll() && p.isWaiting() && isTimed && wait >= shortestDeadline
	})
	if isPollStuck && r.takeDeadline(line) {
		return true
	}
	r.placeDeadline()
	if t := r.taskGivenUpAt(at); t != nil {
		r.forgetTask(t.id)
		r.state(at, capture.Event{
			Kind: capture.KindSettled, ID: t.call.message.ID, Means: capture.MeansTimeout, Tie: capture.BestFit,
			Session: t.call.session.id, URL: t.call.session.url,
		})
		return true
	}
	// The SDK logs no JSON body, so the result that announced the task may be hidden. The latest poll then stands for it.
	polls := r.callsThat(func(p *post) bool { return p.isPoll() && isAwaited(p) })
	if len(polls) == 0 {
		return false
	}
	latest := polls[len(polls)-1]
	latest.isSettled = true
	r.stateTimeout(latest, timeout{at: at}, capture.BestFit)
	return true
}

// taskGivenUpAt returns the task whose polling a deadline has most likely ended, or nil.
func (r *reader) taskGivenUpAt(at mark) *task {
	polled := slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool { return t.latestPoll == nil })
	if len(polled) == 0 {
		return nil
	}
	if n := slices.IndexFunc(polled, func(t *task) bool { return at.endsRoundWait(t.call) }); n >= 0 {
		return polled[n]
	}
	// The client may have stopped polling the others long ago.
	return slices.MaxFunc(polled, func(a, b *task) int { return a.latestPoll.sent.step - b.latestPoll.sent.step })
}

package analyze

import (
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// Two kinds of result do not end a call. One announces a task, which the client then
// polls. The other asks for input, which the client brings in a new request.

// inputKey is what a request that brings input has in common with the first.
type inputKey struct {
	endpoint, method, name string
}

func (c *call) inputKey() inputKey { return inputKey{c.scope.endpoint, c.Method, c.Name} }

// interim takes the answer e of c, which may leave c or an earlier call unfinished.
func (r *correlator) interim(c *call, e *capture.Event) {
	l := c.scope.lane
	unfinished := e.Flags.Has(capture.InputRequired | capture.TaskRunning)
	switch {
	case c.polled != "" && e.Kind == capture.KindError:
		r.pollFailed(c, e)
	case c.polled != "":
		status := *e
		status.Task = c.polled
		r.taskStatus(&status, l)
	case l.finishedTasks[e.Task]:
		delete(l.finishedTasks, e.Task)
	case unfinished && e.Task != "":
		c.Interim = c.Answer
		put(&l.tasks, e.Task, c)
	case e.Flags.Has(capture.InputRequired):
		c.Interim = c.Answer
		key := c.inputKey()
		put(&l.needInput, key, append(l.needInput[key], c))
	}
}

// followUp takes a new request c, which may take up an earlier call.
func (r *correlator) followUp(c *call, e *capture.Event) {
	l := c.scope.lane
	if e.Task != "" {
		r.aboutTask(c, e)
		return
	}
	key := c.inputKey()
	waiting := l.needInput[key]
	if len(waiting) == 0 {
		return
	}
	showsParameters := !c.Lane.Hides.Any(capture.HidesInvalid) && c.post.number != 0
	if e.Flags.Has(capture.Fresh) || (showsParameters && !e.Flags.Has(capture.FollowUp)) {
		// It brings no input: it is a new call.
		return
	}
	var fitting []*call
	for _, first := range waiting[max(0, len(waiting)-rivals):] {
		if first.sameClient(c.post, c.Client) && !first.arguments.Differs(e.Arguments) {
			fitting = append(fitting, first)
		}
	}
	if len(fitting) == 0 {
		return
	}
	first := fitting[len(fitting)-1]
	isGuess := len(fitting) > 1 || !e.Flags.Has(capture.FollowUp)
	if isGuess {
		first.Answer.Tie = max(first.Answer.Tie, capture.BestFit)
	}
	l.needInput[key] = slices.DeleteFunc(waiting, func(other *call) bool { return other == first })
	first.FollowUps.add(r.now, &first.Request)
	r.finishInterim(first)
}

// aboutTask takes a request c that names a task.
func (r *correlator) aboutTask(c *call, e *capture.Event) {
	l := c.scope.lane
	first := l.tasks[e.Task]
	if c.Method == "tasks/get" {
		c.polled = e.Task
	}
	if first == nil {
		return
	}
	if c.Method == "tasks/cancel" {
		delete(l.tasks, e.Task)
		r.cancelTask(first)
		return
	}
	first.FollowUps.add(r.now, &first.Request)
	switch {
	case c.Method == "tasks/result":
		// From here on it is that request which waits.
		delete(l.tasks, e.Task)
		r.finishInterim(first)
	case c.Method == "tasks/update" || !first.Interim.Flags.Has(capture.InputRequired):
		first.Interim = r.observe(e)
	}
}

// cancelTask takes the end of the wait for the task of c. That message gives no reason.
func (r *correlator) cancelTask(c *call) {
	fill(&c.GaveUp, r.observe(&capture.Event{Kind: capture.KindCancel}))
	c.GaveUp.MayFollowReturn = false
	c.GaveUp.followsAnyReturn = false
}

// pollFailed takes an error in answer to a poll. One that says that the task is unknown is what its call ends in.
func (r *correlator) pollFailed(poll *call, e *capture.Event) {
	l := poll.scope.lane
	c := l.tasks[poll.polled]
	if c == nil || e.Code != wire.CodeInvalidParams {
		return
	}
	delete(l.tasks, poll.polled)
	ending := *poll.Answer
	ending.ID = c.ID
	c.Answer = &ending
	r.finishInterim(c)
}

// taskStatus takes a result or a notification that gives the state of a task.
func (r *correlator) taskStatus(e *capture.Event, l *lane) {
	c := l.tasks[e.Task]
	finished := !e.Flags.Has(capture.InputRequired | capture.TaskRunning)
	if c == nil {
		if finished && e.Kind == capture.KindNotification && e.Time.Until != 0 {
			put(&l.finishedTasks, e.Task, true)
		}
		return
	}
	if finished {
		delete(l.tasks, e.Task)
		r.finishInterim(c)
		return
	}
	// Polling does not bring the input, so that wait goes on from its start.
	stillNeedsInput := e.Flags.Has(capture.InputRequired) && c.Interim.Flags.Has(capture.InputRequired)
	if !stillNeedsInput {
		c.Interim = r.observe(e)
	}
}

func (r *correlator) finishInterim(c *call) {
	c.Interim = nil
	r.release(c)
}

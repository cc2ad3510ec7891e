package accesslog

import (
	"net/http"
	"time"
)

const (
	// maxClockStep is the longest fall in time that is taken for a correction of the clock. A longer one is
	// rather the start of another gateway's log.
	maxClockStep = 5 * time.Second
	// clockStepPause is the least time between two corrections. Falls that come more often are those of workers that
	// buffer their lines, or of an export in no order.
	clockStepPause = time.Minute
)

// clockWatch notices a clock that is set back. A line is written when its response ends, so the ends should rise.
// The times cannot be put right, since a fall shows only a part of the step.
type clockWatch struct {
	// previous is the end in the line before, and lastFall the end before the latest fall, in Unix nanoseconds.
	previous, lastFall int64
	steps              int
	// stepFrom is the end in the line before the latest step, and stepSize how far the next one fell.
	stepFrom int64
	stepSize time.Duration
}

// see takes each record in the order of the lines. One in the stretch of time that has come twice gets a range for
// its time, so that nothing is proven by its order with those before the step.
func (c *clockWatch) see(r *record) {
	end := r.end.Time
	if !end.Recorded {
		return
	}
	if fall := time.Duration(c.previous - end.Latest()); fall > sameAct {
		if fall <= maxClockStep && time.Duration(c.previous-c.lastFall).Abs() > clockStepPause {
			c.steps++
			c.stepFrom = c.previous
			c.stepSize = fall
		}
		c.lastFall = c.previous
	}
	c.previous = end.Nano
	r.clockSteps = c.steps
	if end.Nano > c.stepFrom+int64(sameAct) || end.Nano < c.stepFrom-int64(maxClockStep) {
		return
	}
	slack := c.stepSize + sameAct
	r.end.Time = end.Within(slack)
	if r.text[verb] == http.MethodDelete || r.status == http.StatusAccepted {
		// These end other calls, by when they start.
		r.start.Time = r.start.Time.Within(slack + r.took)
	}
}

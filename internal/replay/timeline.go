package replay

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/scenario"
	"mcpaudit/internal/wire"
	"mcpaudit/rules"
)

// maxRepeats bounds how many events of one kind a traced response sends.
const maxRepeats = 1000

// timeline turns what happened in one part of a response into steps.
type timeline struct {
	request   *analyze.Request
	start     analyze.Stamp
	streaming bool
	moments   []moment
	// waiting is the step with which the server waits for the caller to give up.
	waiting scenario.Step
	// gaveUp says that an earlier step has waited for that already.
	gaveUp bool
}

type moment struct {
	// offset counts from the timeline's start. Without a recorded time it is that of the moment before.
	offset time.Duration
	// late says that the caller had given up.
	late bool
	step scenario.Step
}

func newTimeline(r *analyze.Request, start analyze.Stamp, streaming bool) *timeline {
	return &timeline{request: r, start: start, streaming: streaming, waiting: scenario.Step{Do: scenario.AwaitGiveUp}}
}

func (t *timeline) add(at analyze.Stamp, step scenario.Step) {
	gaveUp := t.request.GaveUp
	t.moments = append(t.moments, moment{offset: t.offset(at), late: gaveUp != nil && gaveUp.Before(at), step: step})
}

func (t *timeline) offset(at analyze.Stamp) time.Duration {
	if offset, recorded := at.Time.Since(t.start.Time); recorded {
		return max(offset, 0)
	}
	return t.last()
}

func (t *timeline) last() (offset time.Duration) {
	for _, m := range t.moments {
		offset = max(offset, m.offset)
	}
	return offset
}

// spread adds count steps at even intervals, strictly between two offsets.
func (t *timeline) spread(count int, from, to time.Duration, action scenario.Action) {
	count = min(count, maxRepeats)
	for n := range count {
		offset := from + (to-from)/time.Duration(count+1)*time.Duration(n+1)
		t.moments = append(t.moments, moment{offset: offset, step: scenario.Step{Do: action}})
	}
}

// addBody adds what came on a leg with a successful status.
func (t *timeline) addBody(leg *analyze.Leg, verdict rules.Verdict) {
	r := t.request
	onLeg := func(at analyze.Stamp) bool { return carrier(r, at) == leg }
	hasNoBody := leg.Status == http.StatusAccepted || leg.Status == http.StatusNoContent
	switch {
	case hasNoBody:
		return
	case !t.streaming && !wire.IsJSON(leg.ContentType):
		t.add(t.start, scenario.Step{Do: scenario.Page})
		return
	}
	if leg.Resumable {
		t.add(t.start, scenario.Step{Do: scenario.Prime})
	}
	t.addMessages(onLeg)
	if !t.streaming && len(t.moments) == 0 && leg.End.Only(capture.EndError) {
		t.add(t.start, scenario.Step{Do: scenario.HalfAnswer})
	}
	t.addDelete(func(at analyze.Stamp) bool { return onLeg(at) && !at.Before(leg.Headers) })
	if t.streaming {
		t.addUntimed(leg, verdict)
	}
}

// carrier returns the leg that was open at a moment.
func carrier(r *analyze.Request, at analyze.Stamp) *analyze.Leg {
	leg := r.Legs[0]
	for _, resume := range r.Legs[1:] {
		if !at.Before(resume.Opened) && !resume.Refused() {
			leg = resume
		}
	}
	return leg
}

func (t *timeline) addMessages(include func(analyze.Stamp) bool) {
	r := t.request
	if t.streaming {
		t.addProgress(r.Progress, include)
		t.addProgress(r.Notices, include)
	}
	observations := []struct {
		observed *analyze.Observation
		action   scenario.Action
	}{
		{r.Asked, scenario.Elicit}, {r.Invalid, scenario.Malformed}, {r.Stray, scenario.WrongID},
		{r.Misnamed, scenario.Misnamed}, {reply(r), scenario.Answer}, {r.Unfinished, scenario.Unterminated},
	}
	for _, s := range observations {
		isSuperseded := s.observed == r.Unfinished && r.Answer != nil
		if s.observed != nil && include(s.observed.Stamp) && !isSuperseded {
			t.add(t.arrival(s.observed), stepOf(s.observed, s.action))
		}
	}
}

// reply returns the request's answer, or the error that a gateway sent in its place.
func reply(r *analyze.Request) *analyze.Observation {
	byGateway := []capture.Meaning{capture.MeansUpstreamGone, capture.MeansRelayedTimeout}
	if r.Answer == nil && r.Failed != nil && r.Failed.Kind == capture.KindError && slices.Contains(byGateway, r.Failed.Means) {
		return r.Failed
	}
	return r.Answer
}

// arrival returns when a message came. An answer without a time came when its leg ended by itself.
func (t *timeline) arrival(observed *analyze.Observation) analyze.Stamp {
	leg := t.request.Leg()
	isUntimedAnswer := observed == t.request.Answer && !observed.Time.Recorded && leg != t.request.Channel
	if isUntimedAnswer && leg.Ended.Time.Recorded && leg.End.Only(capture.EndEOF) {
		return leg.Ended
	}
	return observed.Stamp
}

func stepOf(observed *analyze.Observation, action scenario.Action) scenario.Step {
	isError := observed.Kind == capture.KindError
	switch {
	case action == scenario.Answer && isError:
		return errorStep(scenario.Error, observed.Code, observed.Means)
	case action == scenario.Answer && observed.Flags.Has(capture.Irregular):
		return scenario.Step{Do: scenario.ExtraMember}
	case action == scenario.WrongID && isError && observed.ID == capture.NullID:
		return errorStep(scenario.NullIDError, observed.Code, observed.Means)
	}
	return scenario.Step{Do: action}
}

// addProgress adds each notification. Of a long series the evidence has
// the times of the first few and the last, and the others go evenly between.
func (t *timeline) addProgress(progress analyze.Activity, include func(analyze.Stamp) bool) {
	for n, at := range progress.Stamps {
		if !include(at) {
			continue
		}
		if n > 0 && n == len(progress.Stamps)-1 {
			t.spread(progress.Count-len(progress.Stamps), t.offset(progress.Stamps[n-1]), t.offset(at), scenario.Progress)
		}
		t.add(at, scenario.Step{Do: scenario.Progress})
	}
}

// addUntimed adds the events that the evidence only counts, evenly over the time that the caller waited.
func (t *timeline) addUntimed(leg *analyze.Leg, verdict rules.Verdict) {
	r := t.request
	until := t.offset(leg.Ended)
	for _, observed := range []*analyze.Observation{r.GaveUp, r.Answer, r.Unfinished} {
		if observed != nil {
			until = min(until, t.offset(observed.Stamp))
		}
	}
	keepAlives := leg.KeepAlives
	if leg.Resumable {
		keepAlives--
	}
	t.spread(keepAlives, 0, until, scenario.KeepAlive)

	// The next client may be more patient, and the server must then still be at work.
	inTime := r.Progress.Count - r.Progress.Late + r.Notices.Count - r.Notices.Late
	if verdict.Cause == "server-slow" && inTime > 0 {
		interval := until / time.Duration(inTime+1)
		t.waiting = scenario.Step{Wait: interval, Do: scenario.ProgressUntilGiveUp}
		t.moments = append(t.moments, moment{offset: t.last(), late: true})
	}
}

// addDelete adds the deletion of the session, if it came while the request was waiting.
func (t *timeline) addDelete(include func(analyze.Stamp) bool) {
	r := t.request
	if r.Delete == nil || !include(r.Delete.Opened) {
		return
	}
	at := r.Delete.Opened
	isAfter := func(observed *analyze.Observation) bool { return observed != nil && observed.Before(at) }
	if !isAfter(r.GaveUp) && !isAfter(r.Answer) && !r.Leg().Ended.Before(at) {
		t.add(at, scenario.Step{Do: scenario.DeleteSession})
	}
}

// addEnd adds the wait for a leg's end, and returns that end. What the client did is left to the client.
func (t *timeline) addEnd(leg *analyze.Leg) scenario.End {
	r := t.request
	wasResumed := leg != r.Channel && leg != r.Legs[len(r.Legs)-1]
	if !wasResumed && !leg.End.Only(capture.EndEOF|capture.EndError) {
		isAnswered := reply(r) != nil && leg != r.Channel
		isWholeBody := hasStatus(leg) && !t.streaming && (leg.Status != http.StatusOK || len(t.moments) > 0)
		if isAnswered || isWholeBody {
			return scenario.Finish
		}
		return scenario.Hold
	}
	t.add(leg.Ended, scenario.Step{})
	// Recorders can put the end of a body a little before its last event.
	t.moments[len(t.moments)-1].offset = t.last()
	switch {
	case leg.End == 0 || leg.End.May(capture.EndEOF):
		return scenario.Finish
	case strings.Contains(strings.ToLower(leg.Text), "reset"):
		return scenario.Reset
	}
	return scenario.Close
}

// steps returns the moments in order. The next client has a timeout of its own,
// so what came after the caller gave up waits for that, and not for the clock.
func (t *timeline) steps() (steps []scenario.Step) {
	slices.SortStableFunc(t.moments, func(a, b moment) int { return cmp.Compare(a.offset, b.offset) })
	var previous time.Duration
	for _, m := range t.moments {
		if m.late && !t.gaveUp {
			t.gaveUp = true
			steps = append(steps, t.waiting)
		}
		if !t.gaveUp {
			m.step.Wait = m.offset - previous
		}
		previous = m.offset
		if m.step != (scenario.Step{}) {
			steps = append(steps, m.step)
		}
	}
	return steps
}

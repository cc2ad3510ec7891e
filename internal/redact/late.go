package redact

import (
	"slices"
	"sync"

	"mcpaudit/capture"
	"mcpaudit/internal/echo"
)

// LateIDs finds the ids of sessions, tasks and SSE events in trace ids that came before them: a server may name a
// session after its first request, a response's headers precede its body, and on HTTP+SSE the body comes on another leg.
// It is safe for concurrent use. The zero value is empty.
type LateIDs struct {
	mu sync.Mutex
	// open has the trace ids of each leg that has not ended, and latest those of any leg.
	open   map[int]string
	latest []legTrace
	// found has the ids that each leg's trace ids hold.
	found map[int][]capture.Secret
}

type legTrace struct {
	leg   int
	trace string
}

// maxLatestTraces keeps the search short. An id mostly follows its echo at once.
const maxLatestTraces = 32

// Learn takes the next event, before it is redacted.
func (l *LateIDs) Learn(e *capture.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil {
		l.open = map[int]string{}
		l.found = map[int][]capture.Secret{}
	}
	if e.Trace != "" && e.Leg != 0 {
		l.open[e.Leg] += e.Trace
		l.latest = append(l.latest[max(0, len(l.latest)+1-maxLatestTraces):], legTrace{e.Leg, e.Trace})
	}
	var issued capture.Secret
	if e.Kind != capture.KindOpen {
		issued = e.Session
	}
	for _, id := range [...]capture.Secret{issued, e.Task, e.EventID} {
		if id == "" {
			continue
		}
		l.search(legTrace{e.Leg, l.open[e.Leg]}, id)
		for _, earlier := range l.latest {
			l.search(earlier, id)
		}
	}
	if e.Kind == capture.KindEnd {
		delete(l.open, e.Leg)
	}
}

func (l *LateIDs) search(in legTrace, id capture.Secret) {
	if echo.HoldsSession(in.trace, id) && !slices.Contains(l.found[in.leg], id) {
		l.found[in.leg] = append(l.found[in.leg], id)
	}
}

// Mask masks, within a value of a leg, the ids that have been found in that leg's trace ids.
func (l *LateIDs) Mask(leg int, value string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The latest goes first, as an event id often starts with an earlier one.
	for _, id := range slices.Backward(l.found[leg]) {
		value = echo.MaskSession(value, id)
	}
	return value
}

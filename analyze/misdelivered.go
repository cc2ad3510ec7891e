package analyze

import (
	"cmp"
	"slices"
	"sort"

	"mcpaudit/capture"
)

// A server of HTTP+SSE that keeps a single transport sends every answer to the client that connected last.

// surplusAnswer is a response on a shared stream for which no call of that stream's session waited.
type surplusAnswer struct {
	Observation
	channel *exchange
}

// noteSurplus takes a response that came on x, which may be nil, and has not been used. One without a time may yet
// be for a later request, and is parked.
func (r *correlator) noteSurplus(e *capture.Event, x *exchange) {
	if x != nil && x.shared && e.Time.Until == 0 {
		r.surplus = append(r.surplus, surplusAnswer{*r.observe(e), x})
	}
}

// surplusByID returns all such responses of the source, each list in the order of their latest possible times.
func (r *correlator) surplusByID() map[capture.ID][]surplusAnswer {
	all := r.surplus
	for _, unclaimed := range r.early {
		for _, p := range unclaimed {
			if p.on != nil && p.on.shared && p.event.Kind != capture.KindProgress {
				all = append(all, surplusAnswer{*observationOf(&p.event, p.mark), p.on})
			}
		}
	}
	slices.SortFunc(all, func(a, b surplusAnswer) int {
		return cmp.Or(cmp.Compare(a.Time.Latest(), b.Time.Latest()), a.seq-b.seq)
	})
	byID := map[capture.ID][]surplusAnswer{}
	for _, answer := range all {
		byID[answer.ID] = append(byID[answer.ID], answer)
	}
	return byID
}

// placeMisdelivered gives each unanswered call the response with its id that another client of its server got.
func (r *correlator) placeMisdelivered(held []*call) {
	byID := r.surplusByID()
	for _, c := range held {
		if c.channel == nil || c.Answer != nil || c.Stray != nil || !c.ID.Known() {
			continue
		}
		answers := byID[c.ID]
		first := sort.Search(len(answers), func(i int) bool { return answers[i].Time.Latest() >= c.Sent.Time.Nano })
		for _, answer := range answers[first:min(first+rivals, len(answers))] {
			if answer.channel != c.channel && answer.channel.scope.endpoint == c.scope.endpoint {
				answer.Tie = max(answer.Tie, capture.BestFit)
				c.Stray = &answer.Observation
				break
			}
		}
	}
}

package pythonsdk

import (
	"net/http"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/inflight"
	"mcpaudit/internal/wire"
)

// Most lines name no call. Where one fits several, whatever follows from giving it to one of them is a guess too.

// guess is [pick] for a line that sets its call apart from the others, which are then as doubtful as the one picked.
func guess(kind inflight.Kind, at mark, posts []*post) (*post, capture.Tie) {
	picked, tie := pick(kind, at, posts)
	for _, p := range posts {
		p.weaken(tie)
	}
	return picked, tie
}

// doubtAll takes calls that a line fits, and weakens them if there are several.
func doubtAll(calls []*post) {
	if len(calls) < 2 {
		return
	}
	for _, p := range calls {
		p.weaken(capture.BestFit)
	}
}

// contendersFor returns the POSTs that were out when one of these responses came, and still have none. What has
// become of their callers since makes one likelier, and rules none out.
func (r *reader) contendersFor(responses ...*response) []*post {
	return r.postsThat(func(p *post) bool {
		return p.stage == awaitingHeaders && slices.ContainsFunc(responses, func(x *response) bool { return slices.Contains(x.out, p) })
	})
}

// noteSwap takes a response that p is given, and that another call may have had in its place.
func (r *reader) noteSwap(x *response, p *post) {
	for _, other := range r.contendersFor(x) {
		if other != p && other.isCall() && p.isCall() {
			p.swaps = append(p.swaps, other)
			other.swaps = append(other.swaps, p)
		}
	}
}

// mayHaveSwapped reports whether p may have been given the response of a call that no event has ruled out.
func (p *post) mayHaveSwapped() bool {
	return slices.ContainsFunc(p.swaps, func(other *post) bool { return !other.hasStreamedAnswer })
}

// mayHaveFailedUnseen reports whether p seems to wait, and may have had a response that has failed another call.
func (p *post) mayHaveFailedUnseen() bool {
	hasFailed := func(other *post) bool { return other.failure != nil }
	return p.mayBeRefused() || (p.isWaiting() && slices.ContainsFunc(p.swaps, hasFailed))
}

// guessedFailure is a failure that one of several calls has had.
type guessedFailure struct {
	kind  inflight.Kind
	at    mark
	event capture.Event
	calls []*post
}

// stateFailure gives a failure to the likeliest of its calls.
func (r *reader) stateFailure(f guessedFailure) {
	call, tie := guess(f.kind, f.at, f.calls)
	if call == nil {
		return
	}
	if call.mayHaveSwapped() {
		// Responses that began alike have now turned out to differ.
		doubtAll(append([]*post{call}, call.swaps...))
	}
	f.event.Tie = max(f.event.Tie, tie)
	call.stage = ended
	call.failure = &f
	r.stateOf(call, f.at, f.event)
}

// passOnFailure takes the answer of a call that was given a failure, which must then have been another's.
func (r *reader) passOnFailure(answered *post) {
	if answered.failure == nil {
		return
	}
	f := *answered.failure
	answered.failure = nil
	mayBeIts := func(p *post) bool {
		// The answer that has ruled out one of its calls may have been a twin's.
		isTwinOf := func(call *post) bool { return p.hadTwin && call.message.ID == p.message.ID }
		return slices.Contains(f.calls, p) || slices.ContainsFunc(f.calls, isTwinOf)
	}
	f.calls = r.callsThat(func(p *post) bool { return p != answered && p.stage != ended && mayBeIts(p) })
	r.stateFailure(f)
}

// passOnChallenge takes a later response to p. Its demand to sign in was then met, or was that of a POST which has none.
func (p *post) passOnChallenge() {
	x := p.challenge
	p.challenge = nil
	if x == nil {
		return
	}
	x.rivals = slices.DeleteFunc(slices.Clone(x.rivals), func(other *post) bool { return other == p })
	n := slices.IndexFunc(x.rivals, (*post).hasNoResponse)
	if n >= 0 {
		x.rivals[n].challenge = x
		x.rivals[n].weaken(capture.BestFit)
	}
}

// passOnStandingChallenge takes the sign that p has waited until it was given up. A challenge that stands fails its
// call at once, so it was another's if another was out.
func (p *post) passOnStandingChallenge() {
	x := p.challenge
	if x == nil || !x.stands {
		return
	}
	if slices.ContainsFunc(x.rivals, func(other *post) bool { return other != p && other.hasNoResponse() }) {
		p.passOnChallenge()
	}
}

func (p *post) hasNoResponse() bool { return p.stage == awaitingHeaders && isUnchallenged(p) }

// mayBeRefused reports whether p seems to wait, and may have had a refusal that goes to another call.
func (p *post) mayBeRefused() bool {
	x := p.sharedRefusal
	if x == nil || !isAwaitedCall(p) || !p.hasNoResponse() {
		return false
	}
	return !x.isChallenge() || x.stands || x.post != nil
}

func isUnchallenged(p *post) bool { return p.challenge == nil }

// isUnrefused reports whether p has no demand to sign in that may stand.
func isUnrefused(p *post) bool { return p.challenge == nil || p.challenge.isRedirect() }

// hasNoUnplacedRefusal reports whether p is clear of the refusals that have yet to find their POST.
func (r *reader) hasNoUnplacedRefusal(p *post) bool {
	return !slices.ContainsFunc(r.responses.unplaced, func(x *response) bool {
		return wire.IsFailing(x.status) && slices.Contains(r.candidatesFor(x), p)
	})
}

// doubtOddResponses weakens the calls that compete for a response other than a stream. That one of them has
// timed out does not show which one it was.
func (r *reader) doubtOddResponses() {
	for _, x := range r.responses.unplaced {
		isOdd := x.status != http.StatusOK || (x.isNoStream() && responsesDiffer(r.responses.unplaced))
		if posts := r.candidatesFor(x); isOdd && len(posts) > 1 {
			for _, p := range posts {
				p.weaken(capture.BestFit)
			}
		}
	}
}

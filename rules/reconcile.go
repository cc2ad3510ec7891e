package rules

import (
	"slices"

	"mcpaudit/analyze"
	"mcpaudit/capture"
)

// reconcile returns the causes that fit every source's view of a request.
func (v *Verdict) reconcile(r *analyze.Request, opts Options) []match {
	var accounts []*account
	anyHasSay := slices.ContainsFunc(r.Views, func(view *analyze.Request) bool { return !view.Outlasted })
	for _, view := range r.Views {
		if view.Outlasted && anyHasSay {
			continue
		}
		a := &account{facts: factsOf(view, opts)}
		a.matches = a.facts.matches(nil)
		accounts = append(accounts, a)
	}
	matches := keepFailure(v.agree(accounts), accounts)
	if slices.ContainsFunc(accounts, (*account).sawPieces) {
		matches = doubtSilence(matches)
	}

	if slices.ContainsFunc(accounts, func(a *account) bool { return slices.ContainsFunc(accounts, a.heldBack) }) {
		matches = doubtSilenceBehindBuffer(matches)
	}

	// Where a view may be another request's, the join proves no more than one source does alone.
	isPairedByTime := func(a *account) bool { return a.PairedByTime }
	if slices.ContainsFunc(accounts, isPairedByTime) {
		for i, m := range matches {
			if !slices.ContainsFunc(accounts, func(a *account) bool { return a.proves(m.rule) }) {
				matches[i].fit = min(m.fit, likely)
			}
		}
	}
	return matches
}

// doubtSilence puts a slow link before a silent server.
func doubtSilence(matches []match) []match {
	silent := slices.IndexFunc(matches, func(m match) bool { return m.rule == &serverSilent })
	if silent < 0 {
		return matches
	}
	matches[silent].fit = min(matches[silent].fit, possible)
	matches = slices.DeleteFunc(matches, func(m match) bool { return m.rule == &serverSlow })
	return append(matches, match{&serverSlow, likely})
}

// doubtSilenceBehindBuffer is for a caller from which a proxy kept the response. That it got nothing says little of the server.
func doubtSilenceBehindBuffer(matches []match) []match {
	if len(matches) != 1 || matches[0].rule != &serverSilent {
		return matches
	}
	return []match{{&serverSilent, min(matches[0].fit, likely)}, {&proxyBuffering, possible}, {&serverSlow, possible}}
}

// keepFailure lets no source excuse a failure that another saw the caller have. The two may be of different
// requests, and a join must not be milder than its parts. Only a try that the client replaced is no failure.
func keepFailure(matches []match, accounts []*account) []match {
	isReplaced := slices.ContainsFunc(accounts, func(a *account) bool { return a.RestOfSession.Replaced })
	if isReplaced && !slices.ContainsFunc(accounts, (*account).provesCallerFailed) {
		return matches
	}
	for _, a := range accounts {
		if a.sawWaitEnd() {
			// Another source has only stopped before that, which it cannot show without a clock.
			matches = slices.DeleteFunc(matches, func(m match) bool { return m.rule.Waiting })
		}
		if len(matches) == 0 {
			matches = slices.Clone(a.matches)
		}
		hadError := a.Failed != nil && (a.provesCallerFailed() || (a.Failed.Tie == capture.Certain && a.post.Refused()))
		if !a.CallerFailed() && !hadError && !a.handshakeDeclined() {
			continue
		}
		isExcuse := func(m match) bool { return (m.rule.harmless || m.rule.Waiting) && a.fitOf(m.rule) == ruledOut }
		matches = slices.DeleteFunc(matches, isExcuse)
		if len(matches) == 0 {
			matches = slices.Clone(a.matches)
		}
	}
	return matches
}

// agree is reconcile for accounts that are surely of one request.
func (v *Verdict) agree(accounts []*account) []match {
	unfinished := slices.IndexFunc(accounts, (*account).unfinished)
	if unfinished >= 0 && !slices.ContainsFunc(accounts, accounts[unfinished].isOutdoneBy) {
		// To a point that does not read results, the first answer looks like the last.
		return slices.Clone(accounts[unfinished].matches)
	}
	if !slices.ContainsFunc(accounts, (*account).faultsAnswer) {
		for _, a := range accounts {
			if a.Lane.Vantage == capture.AtClient && (a.proves(&answered) || a.signalAfterAnswer()) {
				// Whatever another point missed, the caller had its answer.
				return slices.Clone(a.matches)
			}
		}
	}
	seen := slices.IndexFunc(accounts, (*account).passedOnAnswer)
	missed := slices.IndexFunc(accounts, (*account).missedAnswer)
	if seen >= 0 && missed >= 0 {
		v.LastSeen = accounts[seen].Request
		v.FirstMissed = accounts[missed].Request
		return accounts[missed].lostOnTheWay()
	}
	if broken := slices.IndexFunc(accounts, (*account).mayHaveMissedAnswer); seen >= 0 && broken >= 0 {
		// That the answer left one point does not show that it passed the other before the break.
		return []match{{&legLost, likely}, {&responseIgnored, possible}}
	}
	if seen >= 0 && accounts[seen].signalAfterAnswer() {
		// A point that hides the answer must not take the signal for a sign that none came.
		return slices.Clone(accounts[seen].matches)
	}
	for _, a := range accounts {
		if seen >= 0 && a.stillWaitsFor(accounts[seen]) {
			v.LastSeen = accounts[seen].Request
			v.FirstMissed = a.Request
			return []match{{&proxyBuffering, possible}, {&responseIgnored, possible}}
		}
	}
	if slices.ContainsFunc(accounts, (*account).showsRefusal) {
		// A log that has only the caller's error cannot tell one refusal from another.
		accounts = slices.DeleteFunc(slices.Clone(accounts), func(a *account) bool {
			return !a.showsRefusal() && a.Answer == nil && a.Failed != nil
		})
	}
	if seen < 0 && slices.ContainsFunc(accounts, (*account).sawJSON) && slices.ContainsFunc(accounts, (*account).sawBreak) {
		// A JSON body is of no use unless it is whole.
		return []match{{&connectionFailed, likely}}
	}
	allowForHiddenErrors(accounts)
	allowForBridge(accounts)
	allowForMissedDelete(accounts)
	allowForUnseenEnd(accounts)
	allowForUnknownTransport(accounts)
	if common := intersect(accounts); len(common) > 0 {
		return keepSeenDefect(common, accounts)
	}
	for _, caller := range accounts {
		if caller.Lane.Vantage == capture.AtClient && caller.proves(&cancelled) && !slices.ContainsFunc(accounts, caller.mayHaveStoppedAfter) {
			// A server need not respond after a cancellation, and a proxy's timer then ends what nobody waits for.
			return slices.Clone(caller.matches)
		}
	}
	if accounts[0].proves(&serverSilent) {
		if seen := seenDefect(accounts); seen != nil {
			return seen
		}
	}
	return dissent(accounts)
}

// keepSeenDefect is for a join that leaves only silence. That one point has no line for a defective
// response does not undo another's having seen it.
func keepSeenDefect(common []match, accounts []*account) []match {
	if len(common) != 1 || common[0].rule != &serverSilent {
		return common
	}
	if seen := seenDefect(accounts); seen != nil {
		return seen
	}
	return common
}

// seenDefect returns the causes for a caller that heard nothing while a point saw a defective response, or nil.
func seenDefect(accounts []*account) []match {
	isLegacy := slices.ContainsFunc(accounts, func(a *account) bool { return a.legacy() })
	isDefect := func(m match) bool {
		return m.fit >= likely && (m.rule.Class == ClassParse || m.rule == &idMismatch || (m.rule == &acceptedUnanswered && !isLegacy))
	}
	for _, a := range accounts {
		if n := slices.IndexFunc(a.matches, isDefect); n >= 0 {
			return []match{{a.matches[n].rule, likely}, {&serverSilent, possible}}
		}
	}
	return nil
}

// lostOnTheWay returns the causes that remain once the server is known to have answered well.
func (a *account) lostOnTheWay() []match {
	if a.Answer != nil {
		return []match{{&proxyBuffering, min(shown, a.timedOut())}}
	}
	left := slices.DeleteFunc(slices.Clone(a.matches), func(m match) bool {
		return m.fit == ifHidden || m.rule.serverSide
	})
	if a.expired() >= possible {
		// The leg may have been open and the answer held back, or dropped inside the client.
		left = append(left, match{&proxyBuffering, possible}, match{&responseIgnored, possible})
	}
	return left
}

// intersect keeps the causes that fit every account. A single one is proven.
func intersect(accounts []*account) []match {
	hasAnswer := func(a *account) bool { return a.Answer != nil || a.RestOfSession.Acknowledged }
	var common []match
	for _, m := range accounts[0].matches {
		fitsAll := true
		for _, a := range accounts[1:] {
			other := a.fitOf(m.rule)
			fitsAll = fitsAll && other > ruledOut
			m.fit = max(m.fit, other)
		}
		if m.rule == &answered && slices.ContainsFunc(accounts, (*account).MayHaveBroken) && !slices.ContainsFunc(accounts, hasAnswer) {
			// The other points took the end for a clean one, since they could not tell.
			m.fit = min(m.fit, possible)
		}
		if fitsAll {
			common = append(common, m)
		}
	}
	isTrusted := func(a *account) bool { return a.trust(common[0].rule) == shown }
	// An answer is proven by an answer, and never by ruling out the rest.
	isOneFault := len(common) == 1 && common[0].rule != &answered
	if isOneFault && common[0].fit < likely {
		// A line that shows nothing of MCP rules out too little for a cause that no source favours.
		isOneFault = !slices.ContainsFunc(accounts, func(a *account) bool { return a.hides(capture.HidesProtocol) && !a.MayHaveBroken() })
	}
	if isOneFault && slices.Contains([]*Rule{&httpError, &upstreamTimeout, &upstreamFailed}, common[0].rule) {
		// The error may be the server's own, which no list of candidates has.
		isOneFault = slices.ContainsFunc(accounts, func(a *account) bool { return a.fitOf(common[0].rule) == shown })
	}
	if isOneFault && common[0].fit < shown {
		// A second view that rules nothing out adds nothing. Nor does any show which form of an answer a client takes.
		hasRivals := func(a *account) bool { return len(a.matches) > 1 }
		isGuessAtClient := common[0].rule == &malformedResponse && slices.ContainsFunc(accounts, hasAnswer)
		isCutBody := common[0].rule == &connectionFailed && slices.ContainsFunc(accounts, (*account).sawJSON)
		isOneFault = slices.ContainsFunc(accounts, hasRivals) && !isGuessAtClient && !isCutBody
	}
	if isOneFault && slices.ContainsFunc(accounts, isTrusted) && slices.ContainsFunc(accounts, (*account).sawWhatCame) {
		common[0].fit = shown
	}
	return common
}

// dissent is for accounts with no cause in common. The first is the one that saw
// most, and it stands if it saw the very bytes; otherwise all remain candidates.
func dissent(accounts []*account) []match {
	best := accounts[0]
	sawTheBytes := !best.hides(capture.HidesHTTP) && !best.answerMayBeHidden()
	if sawTheBytes && len(best.matches) == 1 && best.matches[0].rule.Class == ClassParse {
		return slices.Clone(best.matches)
	}
	// What the caller's own account proves is not undone by an answer somewhere else.
	mayBeAnswered := !slices.ContainsFunc(accounts, (*account).provesCallerFailed)
	if best.Answer == nil && slices.ContainsFunc(accounts, (*account).rulesOutAnswer) {
		mayBeAnswered = false
	}
	var all []match
	for _, a := range accounts {
		for _, m := range a.matches {
			isListed := slices.ContainsFunc(all, func(other match) bool { return other.rule == m.rule })
			isWorthListing := a == best || m.fit > ifHidden
			if m.rule == &answered {
				isWorthListing = a == best && mayBeAnswered
			}
			if !isListed && isWorthListing {
				all = append(all, match{m.rule, min(m.fit, likely)})
			}
		}
	}
	return all
}

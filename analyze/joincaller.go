package analyze

import (
	"slices"

	"mcpaudit/capture"
)

// shareCaller tells every view what the caller did, which is the same wherever
// the request was seen. What happened to the leg is not, and stays apart.
func shareCaller(views []*Request) {
	shareDoubtOfReason(views)
	shareFirstGiveUp(views)
	var gaveUp *Observation
	var witness *Request
	seesGiveUps := false
	isAnswered := slices.ContainsFunc(views, func(view *Request) bool { return view.Answer != nil })
	isDelivered := slices.ContainsFunc(views, func(view *Request) bool {
		return view.Answer != nil && view.Lane.Vantage == capture.AtClient
	})
	for _, view := range views {
		hasReturned := isDelivered || (isAnswered && !view.MayHaveBroken())
		if hasReturned && view.GaveUp != nil {
			view.GaveUp.MayFollowReturn = view.GaveUp.followsAnyReturn
		}
		if view.Lane.Vantage == capture.AtClient && !view.Lane.Hides.Any(capture.HidesGiveUps) {
			seesGiveUps = true
		}
		if view.GaveUp != nil && tellsMore(view.GaveUp, gaveUp) {
			gaveUp = view.GaveUp
			witness = view
		}
	}
	isLoose := slices.ContainsFunc(views, func(view *Request) bool { return view.PairedByTime })
	for _, view := range views {
		if isLoose && view.Delete != nil && view.GaveUp == nil && view.Lane.Hides.Any(capture.HidesGiveUps) {
			// The word of what may be another call's caller must not prove that this one still waited at the DELETE.
			continue
		}
		if seesGiveUps {
			view.Lane.Hides &^= capture.HidesGiveUps
		}
		if gaveUp == nil || view.GaveUp == gaveUp {
			continue
		}
		isCallersOwnWord := witness.Lane.Vantage == capture.AtClient && witness.ID.Known() && gaveUp.Tie == capture.Certain
		if view.GaveUp == nil || (isCallersOwnWord && !view.ID.Known() && view.GaveUp.Tie != capture.Certain) {
			view.borrowGiveUp(witness)
		} else if view.GaveUp.Means == 0 {
			explained := *view.GaveUp
			explained.Means = gaveUp.Means
			explained.Text = gaveUp.Text
			view.GaveUp = &explained
			view.placeCancelBeforeCleanUp()
		}
	}
}

// shareFirstGiveUp is for a caller that gave up well before its cancellation went out. After maxTotalTimeout the
// TypeScript SDK 1.x leaves its ordinary timer running, and that one sends it.
func shareFirstGiveUp(views []*Request) {
	for _, caller := range views {
		own := caller.GaveUp
		if caller.Lane.Vantage != capture.AtClient || own == nil || own.Tie != capture.Certain || !caller.ID.Known() {
			continue
		}
		for _, view := range views {
			if view.GaveUp == nil || view.Lane.Vantage == capture.AtClient {
				continue
			}
			if lag, timed := view.GaveUp.Time.Since(own.Time); timed && lag > instantsApart {
				view.borrowGiveUp(caller)
			}
		}
	}
}

// shareDoubtOfReason is for words that one view took for a deliberate stop, and that another saw come on the dot of a timer.
func shareDoubtOfReason(views []*Request) {
	for _, view := range views {
		stop := view.GaveUp
		if stop == nil || stop.Means != capture.MeansAbort || stop.Text == "" {
			continue
		}
		doubts := func(other *Request) bool {
			return other.GaveUp != nil && other.GaveUp.Means == 0 && other.GaveUp.Text == stop.Text
		}
		if slices.ContainsFunc(views, doubts) {
			stop.Means = 0
		}
	}
}

// borrowGiveUp gives r the give-up that another view has seen, with the doubts of a second source.
func (r *Request) borrowGiveUp(witness *Request) {
	gaveUp := *witness.GaveUp
	r.RestOfSession.GiveUpByTime = !witness.ID.Known()
	lag, timed := r.Sent.Time.Since(witness.Sent.Time)
	if timed && lag > instantsApart && gaveUp.Time.Recorded {
		// Either the connection was slow, or the witness's clock is behind by that much.
		gaveUp.Time.Until = gaveUp.Time.Latest() + int64(min(lag, startsApart))
	}
	if !timed && r.RestOfSession.GiveUpByTime && r.mayHaveEndedAfter(gaveUp.Stamp) {
		// It would overturn what this view saw, and nothing confirms its clock, or that it is this caller's.
		gaveUp.Tie = max(gaveUp.Tie, capture.BestFit)
		r.PairedByTime = true
	}
	r.GaveUp = &gaveUp
	r.Progress.splitAt(gaveUp.Stamp)
	r.Notices.splitAt(gaveUp.Stamp)
	r.Pieces.splitAt(gaveUp.Stamp)
	r.settleClosing()
}

// mayHaveEndedAfter reports whether the leg of r is over, and was not surely so before m.
func (r *Request) mayHaveEndedAfter(m Stamp) bool {
	leg := r.Leg()
	return leg != nil && leg.Over() && !leg.Ended.Before(m)
}

// tellsMore reports whether a give-up has a reason or a time that the best so far lacks.
func tellsMore(gaveUp, best *Observation) bool {
	if best == nil {
		return true
	}
	return gaveUp.Means != 0 && (best.Means == 0 || !best.Time.Recorded)
}

// splitAt sorts the series into early and late, for a give-up that came from another source.
func (a *Activity) splitAt(gaveUp Stamp) {
	firstLate := slices.IndexFunc(a.Stamps, gaveUp.Before)
	if firstLate < 0 {
		return
	}
	a.Late = a.Count - firstLate
	a.Latest = nil
	if firstLate > 0 {
		a.Latest = &a.Stamps[firstLate-1]
	}
}

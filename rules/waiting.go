package rules

import (
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
)

// The causes in which the leg was still there when the caller gave up.

// expired is the fit of "the caller timed out while the answer could still come".
func (f *facts) expired() fit {
	if f.GaveUp == nil {
		return ruledOut
	}
	open := f.openAt(f.GaveUp.Mark)
	if f.post.Refused() {
		open = before(f.GaveUp.Mark, f.post.Headers)
	}
	return min(f.timedOut(), open, f.beforeDelete(f.GaveUp.Mark))
}

// expiredUnseen is expired for a caller whose timeout would leave no trace.
func (f *facts) expiredUnseen() fit {
	if f.GaveUp != nil || f.Failed != nil || !f.hides(capture.HidesGiveUps) {
		return f.closedBy(capture.MeansTimeout)
	}
	end := f.leg.End
	closed := when(end.May(capture.EndClientAbort), max(unlikely, when(end == capture.EndClientAbort, possible)))
	if f.Delete != nil {
		return max(closed, min(f.openAt(f.Delete.Opened), possible))
	}
	return max(closed, when(end.May(capture.EndOpen), unlikely))
}

var awaitingClient = Rule{
	Cause: "awaiting-client", Class: ClassOther, Severity: SeverityError,
	Summary: "The server was waiting for the client when the caller gave up.",
	Explanation: "The server had sent a request of its own, for elicitation, sampling or roots, and the client had not " +
		"replied. Each side was waiting for the other.",
	NextStep: "Give the client a handler for that request, or stop declaring the capability. Have the server send it on " +
		"the call's own leg (relatedRequestId), with progress while a person decides.",
	check: func(f *facts) fit {
		expired := max(f.expired(), f.expiredUnseen())
		if f.Asked == nil {
			hidden := max(when(f.hidden(), unlikely), when(f.hides(capture.HidesServerRequests) && (expired >= likely || f.stdio), unseen))
			return when(f.Answer == nil && !f.Stateless() && expired >= possible && readable(f.leg), hidden)
		}
		if f.GaveUp != nil && !f.leg.Ended.Happened() && expired == possible {
			// The server's request shows that it was at work, wherever the leg's end is hidden.
			expired = f.timedOut()
		}
		if f.Answer != nil && f.GaveUp != nil && f.Answer.Before(f.GaveUp.Mark) {
			return ruledOut
		}
		if f.deliberate() == shown && !f.choseToStop() {
			// A person may have stopped a call whose question was never shown.
			expired = possible
		}
		return min(expired, tied(f.Asked.Tie))
	},
}

// burst is how close events arrive when a buffer lets go of them.
const burst = 20 * time.Millisecond

var proxyBuffering = Rule{
	Cause: "proxy-buffering", Class: ClassOther, Severity: SeverityError,
	Summary: "Events that were sent over time arrived in one burst, after the caller gave up.",
	Explanation: "Something between the two held the stream back: a proxy's buffering, or compression. One capture shows " +
		"only the burst; a second one nearer the server, with --join, shows that the events were sent in time.",
	NextStep: "Turn buffering and compression off for text/event-stream. For nginx, set `proxy_buffering off` or have the " +
		"server send `X-Accel-Buffering: no`.",
	check: func(f *facts) fit {
		if f.GaveUp == nil || f.stdio || f.post.ContentType == "application/json" {
			return ruledOut
		}
		stop, progress := f.GaveUp.Mark, &f.Progress
		if progress.Count >= 2 && progress.Late == progress.Count {
			first, last := progress.Marks[0], progress.Marks[len(progress.Marks)-1]
			spread := time.Duration(last.Time.Latest() - first.Time.Nano)
			if stop.Before(first) && first.Time.Nano != 0 && spread <= burst+slack(f.leg.Ended) {
				return min(f.timedOut(), likely)
			}
		}
		// Events that are hidden or have no times may have come in a burst, or may still be held.
		late := f.leg.Ended.Happened() && f.endedByItself() && stop.Before(f.leg.Ended)
		untimed := progress.Count > 0 && progress.Marks[0].Time.Until != 0 && !progress.Marks[0].Time.Recorded && !progress.Marks[0].Before(stop)
		held := f.hidden() && f.Answer == nil && readable(f.leg) && f.expired() >= possible && !f.hides(capture.HidesAnswers)
		return when(held || late && (untimed || f.hidden() && f.Answer == nil), min(f.timedOut(), unlikely))
	},
}

// slack is by how much a recorded time may be early.
func slack(m analyze.Mark) time.Duration {
	if !m.Time.Recorded {
		return 0
	}
	return time.Duration(m.Time.Latest() - m.Time.Nano)
}

// prompt is how soon a server ends a stream when a cancellation or DELETE tells it to.
const prompt = 50 * time.Millisecond

// endedByItself reports whether the leg's end is when the server was done with it.
func (f *facts) endedByItself() bool {
	leg := f.leg
	if f.legacy() || !leg.End.May(capture.EndEOF) || leg.End.May(capture.EndOpen) || f.beforeDelete(leg.Ended) < likely {
		return false
	}
	after, ok := leg.Ended.Time.Since(f.GaveUp.Time)
	return ok && (after < 0 || after > prompt)
}

// answerTime returns when the answer came. Without a time of its own, that is
// when its leg ended by itself.
func (f *facts) answerTime() analyze.Mark {
	if a := f.Answer; a.Time.Recorded || a.Time.Until == 0 || !f.endedByItself() {
		return a.Mark
	}
	return f.leg.Ended
}

// crossing is how late an answer can be on the wire and still miss a timer that
// fires before its cancellation is sent.
const crossing = 25 * time.Millisecond

var responseIgnored = Rule{
	Cause: "response-ignored", Class: ClassOther, Severity: SeverityError,
	Summary: "A valid answer arrived in good time, and the caller still gave up.",
	Explanation: "The fault is in the client, or between the capture point and the client. Some clients drop an event that " +
		"has no event line or has CRLF line ends, and the TypeScript clients drop a message with an extra member.",
	NextStep: "Look for a parser's error in the client's log, and update the client. On the server, write `event: message` " +
		"and LF line ends, and no members beyond JSON-RPC's.",
	check: func(f *facts) fit {
		if f.GaveUp == nil {
			return when(f.mayDropAnswer(), possible)
		}
		if f.Answer == nil {
			return when(f.hidden() && readable(f.leg) && f.timedOut() >= possible, f.lingering())
		}
		at := f.answerTime()
		margin := time.Duration(f.GaveUp.Time.Nano - at.Time.Latest())
		order := before(at, f.GaveUp.Mark)
		return min(f.timedOut(), order, atMost(order < shown || f.Answer.Tie != analyze.Certain, possible),
			atMost(margin < crossing, likely), atMost(margin < crossing && at.Time.Recorded, unlikely))
	},
}

var serverSlow = Rule{
	Cause: "server-slow", Class: ClassOther, Severity: SeverityError,
	Summary: "The server needed longer than the caller would wait.",
	Explanation: "The answer came after the caller gave up, or progress was still arriving then: the last silence was at " +
		"most twice the longest earlier gap.",
	NextStep: "Set a timeout that suits the tool, or let progress extend it: answer with SSE, and in the TypeScript client " +
		"pass both onprogress and resetTimeoutOnProgress. For very long work, use tasks." + mayHaveRun,
	check: func(f *facts) fit {
		if f.GaveUp == nil {
			return max(when(f.mayHaveLeft(), unlikely), min(f.expiredUnseen(), when(f.Progress.Count > 0 || f.hidden(), possible), f.unanswered()))
		}
		if a := f.Answer; a != nil {
			at := f.answerTime()
			late := before(f.GaveUp.Mark, at)
			if time.Duration(f.GaveUp.Time.Nano-at.Time.Latest()) < crossing {
				late = max(late, possible, when(at.Time.Recorded, likely))
			}
			return min(f.timedOut(), late, tied(a.Tie), atMost(at != a.Mark && f.leg.End != capture.EndEOF, likely))
		}
		expired, arriving := f.expired(), f.arriving()
		if arriving == shown && !f.leg.Ended.Happened() && expired == possible {
			expired = min(f.timedOut(), likely)
		}
		switch {
		case f.hidden() && f.endedByItself():
			arriving = max(arriving, likely)
		case f.hidden() || f.post.Refused() || f.hides(capture.HidesProgress) || !f.told() && f.GaveUp.Means == 0:
			arriving = max(arriving, unlikely)
		}
		return min(expired, arriving)
	},
}

var serverSilent = Rule{
	Cause: "server-silent", Class: ClassOther, Severity: SeverityError,
	Summary: "The request was still open when the caller gave up, and the server had gone quiet.",
	Explanation: "There were no headers yet, or nothing but keep-alives of late. The tool may hang, or be slow without " +
		"reporting progress, or the request may be queued behind another.",
	NextStep: "Find out from the server's logs or a stack dump what the tool was waiting for, and have it report progress. " +
		"On stdio, check that stderr is being read and that no child process has inherited stdin." + mayHaveRun,
	check: func(f *facts) fit {
		expired := max(f.expired(), f.expiredUnseen())
		if f.omitted() && expired == possible {
			expired = min(f.timedOut(), likely)
		}
		asked := f.Asked != nil && f.Asked.Tie == analyze.Certain
		return min(expired, f.unanswered(), atMost(f.Unseen, likely), atMost(asked, unlikely))
	},
}

var stillOpen = Rule{
	Cause: "still-open", Class: ClassOther, Severity: SeverityInfo,
	Summary:     "The request was still waiting when the capture ended.",
	Explanation: "Nobody had given up, and no end of its leg is recorded. It is a warning past --stuck-after.",
	NextStep:    "Capture until the call has settled, and scan again.",
	check: func(f *facts) fit {
		if f.GaveUp != nil || f.Failed != nil || f.Disconnect != nil || f.post.Refused() {
			return ruledOut
		}
		leg := f.leg
		open := max(when(leg.End == capture.EndOpen, shown), when(f.pollingAt(f.Horizon), likely))
		if leg.End.May(capture.EndOpen) {
			open = max(open, possible, when(!leg.Ended.Happened(), likely))
		}
		if leg.Tie != analyze.Certain && leg.Ended.Happened() && !f.legacy() {
			open = max(open, unlikely)
		}
		return min(open, f.unanswered(), atMost(f.Delete != nil, unlikely))
	},
}

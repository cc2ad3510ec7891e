package logs

import (
	"net/http"

	"mcpaudit/capture"
)

// resuming takes the SDK's word that a call's stream had an event id, and has ended.
func (r *pythonLog) resuming([]byte) {
	end := r.claim(func(end *pyEnd) bool { return end.ofCall })
	if end == nil {
		end = r.claim(func(end *pyEnd) bool { return !end.noHeaders })
	}
	if end == nil {
		end = &pyEnd{mark: r.here(), end: capture.EndEOF | capture.EndError}
	}
	calls := awaited(r.streaming())
	if len(calls) != 1 || !r.debug {
		r.blurred |= capture.HidesResumption | capture.HidesCleanEnds | capture.HidesBreaks
		return
	}
	p := calls[0]
	if r.takeStream(p); !p.resumed && (!r.httpcore || p.state == pySent) {
		r.about(p, end.mark, capture.Event{Kind: capture.KindHeaders, Status: http.StatusOK, ContentType: capture.EventStream})
	}
	r.about(p, end.mark, capture.Event{Kind: capture.KindEnd, End: end.end, Text: end.text, EventID: hiddenEventID})
	p.state, p.resumed = pyResuming, true
}

// resumer returns the call that has waited longest to be resumed, or nil.
func (r *pythonLog) resumer() *pyPost {
	calls := awaited(r.filter(func(p *pyPost) bool { return p.state == pyResuming }))
	if len(calls) == 0 {
		return nil
	}
	calls[0].doubtful = calls[0].doubtful || len(calls) > 1
	return calls[0]
}

func (r *pythonLog) resumed([]byte) {
	if p := r.resumer(); p != nil {
		p.state = pyStreaming
		r.about(p, r.here(), capture.Event{Kind: capture.KindHeaders, Status: http.StatusOK, ContentType: capture.EventStream})
	}
}

// resumeFailed takes a GET that was refused, got no response, or broke.
func (r *pythonLog) resumeFailed(text []byte) {
	headers := capture.Event{Kind: capture.KindHeaders, ContentType: capture.TypeUnknown}
	end := capture.Event{Kind: capture.KindEnd, End: capture.EndError}
	if isStatusError(text) {
		headers.Status, end.End, end.Body = capture.StatusFailed, capture.EndEOF|capture.EndClientAbort, capture.BodyNotCaptured
		if x := r.latest; x != nil && x.verb == http.MethodGet && x.status >= http.StatusMultipleChoices {
			headers.Status = x.status
		}
	} else if held := r.claim(isBreak); held != nil && !held.noHeaders {
		held.ofCall, r.ends = true, append(r.ends, held)
		r.resuming(nil)
		return
	}
	if p := r.resumer(); p != nil {
		r.about(p, r.here(), headers)
		r.about(p, r.here(), end)
	}
}

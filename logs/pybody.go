package logs

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// pyBodies places the ends that httpcore logs, which name nothing at all. An end
// is held until the SDK has had its say: what neither a short body nor the
// standalone GET accounts for is a call's, since an answered call's stream is
// dropped and not read to its end.
type pyBodies struct {
	// short holds the responses that are being read and are no streams.
	short []*pyResponse
	// gets counts the standalone GETs that are open, and foreignStreams the application's own streams.
	gets, foreignStreams int
	// getExplained says that the standalone GET's failure has taken its end already.
	getExplained bool
	ends         []*pyEnd
	// closing counts the ends whose response has yet to be closed. The SDK speaks only after that.
	closing int
	// unowned counts the ends that were left to elimination, and have no timeout yet.
	unowned int
	// invalid is an event that could not be parsed, held until it is known whether a call's stream then ended.
	invalid mark
}

type pyEnd struct {
	mark
	end  capture.End
	text string
	// noHeaders says that no response had come, and ofCall that the SDK called it a POST's.
	noHeaders, ofCall bool
}

func (r *pythonLog) bodyStarted([]byte) {
	x := r.latest
	switch {
	case x == nil || x.contentType == capture.TypeUnknown:
	case x.contentType != capture.EventStream:
		r.short = append(r.short[max(0, len(r.short)-maxWaiting):], x)
	case !x.ours:
		r.foreignStreams++
	}
}

func (r *pythonLog) bodyEnded([]byte) { r.ended(&pyEnd{mark: r.here(), end: capture.EndEOF}) }

func (r *pythonLog) bodyFailed(text []byte) {
	if end := r.failure(text); end != nil {
		r.ended(end)
	}
}

func (r *pythonLog) requestFailed(text []byte) {
	if end := r.failure(text); end != nil {
		end.noHeaders = true
		r.hold(end)
	}
}

// failure reads `exception=NAME(...)`. It returns nil for a response that the client is done with.
func (r *pythonLog) failure(text []byte) *pyEnd {
	exception := string(bytes.TrimPrefix(text, []byte("exception=")))
	end := &pyEnd{mark: r.here(), end: capture.EndError, text: exception}
	switch name, _, whole := strings.Cut(exception, "("); {
	case !whole || name == "GeneratorExit" || strings.HasPrefix(name, "Cancelled") || name == "KeyboardInterrupt":
		return nil
	case name == "ReadTimeout":
		end.end = capture.EndClientAbort
	}
	return end
}

func (r *pythonLog) ended(end *pyEnd) {
	n := len(r.short) - 1
	if n < 0 {
		r.hold(end)
		return
	}
	x := r.short[n]
	r.short = r.short[:n]
	if x != r.latest && slices.ContainsFunc(r.posts, func(p *pyPost) bool { return p.state == pyStreaming }) {
		// A body that has lasted so long may have been dropped, and the end be a call's.
		r.blurred |= capture.HidesCleanEnds
	}
	if end.end != capture.EndEOF && (n > 0 || r.gets > 0) {
		// It may as well be a stream's, which the SDK will then say.
		r.hold(end)
		r.blurred |= capture.HidesBreaks
		end = &pyEnd{mark: end.mark, end: end.end | capture.EndEOF}
	}
	if x.end = end; x.post != nil && x.post.state == pyRead {
		r.endBody(x.post, end)
	}
}

func (r *pythonLog) endBody(p *pyPost, end *pyEnd) {
	r.about(p, end.mark, capture.Event{Kind: capture.KindEnd, End: end.end, Body: capture.BodyNotCaptured, Text: end.text})
}

func (r *pythonLog) hold(end *pyEnd) {
	if !r.httpx && !end.noHeaders {
		return
	}
	if len(r.ends) >= maxWaiting {
		r.placeEnds(true)
	}
	r.ends = append(r.ends, end)
	if !strings.HasPrefix(end.text, "Connect") {
		r.closing++
	}
}

func (r *pythonLog) responseClosed([]byte) { r.closing = max(0, r.closing-1) }

// claim takes the latest held end that fits, or returns nil.
func (r *pythonLog) claim(fits func(*pyEnd) bool) *pyEnd {
	for n, end := range slices.Backward(r.ends) {
		if fits(end) {
			r.ends = slices.Delete(r.ends, n, n+1)
			return end
		}
	}
	return nil
}

func isBreak(end *pyEnd) bool { return end.end != capture.EndEOF && !end.ofCall }

func (r *pythonLog) getOpened([]byte) { r.gets, r.getExplained = r.gets+1, false }

func (r *pythonLog) getFailed(text []byte) {
	if r.getExplained = true; !isStatusError(text) {
		if end := r.claim(isBreak); end != nil && !end.noHeaders {
			r.gets = max(0, r.gets-1)
		}
	}
}

// isStatusError reports whether text is httpx's for a failing status, which comes with no end.
func isStatusError(text []byte) bool { return bytes.Contains(text, []byte("' for url '")) }

func (r *pythonLog) getEnded([]byte) {
	if !r.getExplained {
		if end := r.claim(func(end *pyEnd) bool { return end.end == capture.EndEOF }); end != nil && r.gets == 1 {
			r.showGet(end.mark)
		}
		r.gets = max(0, r.gets-1)
	}
	r.getExplained = false
}

// showGet emits the clean end of the only standalone GET. Streams that end together are the mark of a teardown.
func (r *pythonLog) showGet(end mark) {
	s, leg := r.current(), r.newLeg()
	r.put(end.untimed(), capture.Event{Kind: capture.KindOpen, Leg: leg, Verb: http.MethodGet, URL: s.url, Session: s.id})
	r.put(end.untimed(), capture.Event{Kind: capture.KindHeaders, Leg: leg, Status: http.StatusOK, ContentType: capture.EventStream})
	r.put(end, capture.Event{Kind: capture.KindEnd, Leg: leg, End: capture.EndEOF})
}

func (r *pythonLog) deleteFailed(text []byte) {
	if r.deleting = (mark{}); len(text) != len("404") {
		r.claim(func(end *pyEnd) bool { return end.noHeaders })
	}
}

func (r *pythonLog) callStreamBroke(text []byte) {
	end := r.claim(func(end *pyEnd) bool { return isBreak(end) && !end.noHeaders })
	if end == nil {
		// The text of httpx's own read timeout is as empty as that of a reset.
		end = &pyEnd{mark: r.here(), end: capture.EndError | capture.EndClientAbort, text: string(text)}
	}
	end.ofCall, r.ends = true, append(r.ends, end)
}

// placeEnds emits the held ends. Unless forced, it waits while lines about them may still come.
func (r *pythonLog) placeEnds(force bool) {
	if !force && (r.closing > 0 || r.deleting.line != 0) {
		return
	}
	ends := r.ends
	r.ends, r.closing = nil, 0
	if r.invalid.line != 0 {
		// An invalid event on the standalone GET reads the same.
		e := capture.Event{Kind: capture.KindInvalid}
		if r.gets == 0 || slices.ContainsFunc(ends, func(end *pyEnd) bool { return r.invalid.before(end.mark) && !end.noHeaders }) {
			e.Flags = capture.CallStream
		}
		r.put(r.invalid, e)
		r.invalid = mark{}
	}
	for _, end := range ends {
		r.placeEnd(end, 0)
	}
}

func (r *pythonLog) placeEnd(end *pyEnd, doubt capture.Flags) {
	e := capture.Event{Kind: capture.KindEnd, End: end.end, Text: end.text, Flags: doubt}
	calls := slices.DeleteFunc(r.streaming(), func(p *pyPost) bool { return end.before(p.mark) })
	switch {
	case end.noHeaders:
		r.placeUnreached(end, e)
	case r.foreignStreams > 0 && !end.ofCall:
		if r.foreignStreams--; len(calls) > 0 {
			r.blurred |= capture.HidesCleanEnds
		}
	case len(calls) == 0:
		r.endChannels(end.mark, e)
	case len(calls) == 1:
		r.takeStream(calls[0])
		e.Flags |= capture.CallStream | inferredIf(!end.ofCall && len(r.channels()) > 0)
		calls[0].state = pyOver
		r.about(calls[0], end.mark, e)
	default:
		// The stream of a call that was given up may end at any time.
		e.Flags |= capture.CallStream | inferredIf(slices.ContainsFunc(calls, func(p *pyPost) bool { return p.abandoned || p.doubtful }))
		for _, p := range calls {
			r.announce(p)
		}
		r.unowned++
		r.put(end.mark, e)
	}
}

// placeUnreached gives a failure before any response to the latest POST that was out.
func (r *pythonLog) placeUnreached(end *pyEnd, e capture.Event) {
	posts := awaited(r.filter(func(p *pyPost) bool { return p.state == pySent && p.before(end.mark) }))
	if len(posts) == 0 {
		return
	}
	p := posts[len(posts)-1]
	p.state = pyOver
	e.Flags |= capture.NoHeaders | inferredIf(len(posts) > 1 || r.foreign)
	r.about(p, end.mark, e)
}

// channels returns the legacy sessions whose stream is open.
func (r *pythonLog) channels() []*pySession {
	return slices.DeleteFunc(slices.Clone(r.sessions), func(s *pySession) bool { return s.channel == 0 })
}

// endChannels ends the stream of the legacy session that is in use.
func (r *pythonLog) endChannels(at mark, e capture.Event) {
	if open := r.channels(); len(open) > 0 {
		s := open[len(open)-1]
		e.Leg, e.Flags, s.channel = s.channel, e.Flags|inferredIf(len(open) > 1), 0
		r.put(at, e)
	}
}

func (r *pythonLog) channelBroke([]byte) {
	at, e := r.here(), capture.Event{Kind: capture.KindEnd, End: capture.EndError | capture.EndClientAbort}
	if end := r.claim(isBreak); end != nil {
		at, e.End, e.Text = end.mark, end.end, end.text
	}
	r.endChannels(at, e)
}

func (r *pythonLog) invalidEvent([]byte) {
	if calls := r.streaming(); !r.debug && len(calls) > 0 {
		r.about(calls[0], r.here(), capture.Event{Kind: capture.KindInvalid})
	} else if r.invalid.line == 0 {
		r.invalid = r.here()
	}
}

func (r *pythonLog) invalidBody([]byte) {
	r.guess()
	calls := r.filter(func(p *pyPost) bool { return p.state == pyRead })
	if x := r.latest; len(calls) == 0 || x == nil || x.post == nil || !wire.IsJSON(x.contentType) {
		calls = r.streaming()
	} else {
		calls = []*pyPost{x.post}
	}
	if len(calls) > 0 {
		p := calls[len(calls)-1]
		p.state = pyOver
		r.about(p, r.here(), capture.Event{Kind: capture.KindInvalid, Flags: inferredIf(len(calls) > 1)})
	}
}

// misnamed takes an event that the SDK dropped for its name. Whether it held an answer is hidden.
func (r *pythonLog) misnamed(name []byte) {
	if slices.Contains([]string{"ping", "keepalive", "keep-alive", "heartbeat", "endpoint"}, strings.ToLower(string(name))) {
		return
	}
	for _, p := range r.filter(func(p *pyPost) bool { return p.isCall() && !p.abandoned && p.state != pyRead }) {
		if p.state != pyOver || p.session.legacy {
			r.about(p, r.here(), capture.Event{Kind: capture.KindResult, Flags: capture.Misnamed | capture.Inferred})
		}
	}
}

// finishBodies places what is still held. The log may stop before the line that would have explained it.
func (r *pythonLog) finishBodies() {
	for len(r.ends) > 0 {
		end := r.ends[len(r.ends)-1]
		if end.ofCall || r.step > end.step+closingLines || r.heading.step > end.step {
			break
		}
		r.ends = r.ends[:len(r.ends)-1]
		r.placeEnd(end, capture.Inferred)
	}
	r.placeEnds(true)
}

// closingLines is more than lies between an end and what the SDK says of it.
const closingLines = 12

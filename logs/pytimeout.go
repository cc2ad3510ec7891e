package logs

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"time"

	"mcpaudit/capture"
)

// pyTimeouts places the timeouts that the application logs. The SDK logs none,
// and its error names no request, but it does say how long the caller waited.
type pyTimeouts struct {
	// timedOut says that a timeout has been placed since the latest request, at lastTimeout.
	timedOut    bool
	lastTimeout capture.Time
	// heading is the start of the application's latest line, which has the time of the traceback below it.
	heading struct {
		step int
		text []byte
	}
}

const pyTimedOut = "Timed out while waiting for response to "

var pyWaited = regexp.MustCompile(`^\w+\. Waited ([\d.]+) seconds`)

// readApplication takes a line that is not a library's, and reports whether it is an error of the SDK's.
func (r *pythonLog) readApplication(text []byte, stamp string) bool {
	if r.debug && !r.httpx && bytes.HasSuffix(text, []byte(": "+pyTerminated)) {
		r.begin(text, stamp)
		r.terminated()
		return true
	}
	before, after, found := bytes.Cut(text, []byte(pyTimedOut))
	if !found {
		if head := text[:min(len(text), headingBytes)]; r.key != "" && hasClock(head) && !isHTTPCore(text) {
			r.heading.step, r.heading.text = r.step, append(r.heading.text[:0], head...)
		}
		return false
	}
	m := pyWaited.FindSubmatch(after)
	if m == nil {
		return false
	}
	prefix := before[:min(len(before), maxPyPrefix)]
	if bytes.HasPrefix(bytes.TrimLeft(prefix, " |"), []byte("mcp.")) {
		prefix = r.heading.text
	}
	r.begin(prefix, stamp)
	limit, _ := time.ParseDuration(string(m[1]) + "s")
	r.timeout(limit)
	return true
}

// headingBytes is how far into a line its time is looked for.
const headingBytes = 64

// hasClock reports whether text holds something like 12:34:56.
func hasClock(text []byte) bool {
	for i := 1; i+4 < len(text); i++ {
		if text[i] == ':' && text[i+3] == ':' && isDigit(text[i-1]) && isDigit(text[i+4]) {
			return true
		}
	}
	return false
}

// isHTTPCore reports whether a line is one of the steps that httpcore traces.
func isHTTPCore(text []byte) bool {
	return bytes.Contains(text, []byte(".started")) || bytes.Contains(text, []byte(".complete"))
}

func (r *pythonLog) timeout(limit time.Duration) {
	gap, timed := r.now.Since(r.lastTimeout)
	// An application often logs one error twice: its message, and its traceback.
	repeated := r.timedOut && (!timed || gap < time.Second)
	p, sure := r.expired(limit)
	r.placeEnds(true)
	if r.timedOut, r.lastTimeout = true, r.now; p == nil {
		if !repeated {
			r.unnamedCall()
		}
		return
	}
	if p.abandoned = true; r.unowned > 0 && p.state == pyStreaming {
		r.unowned, p.state = r.unowned-1, pyOver
	}
	r.guess()
	r.about(p, r.here(), capture.Event{Kind: capture.KindSettled, ID: p.message.ID, Means: capture.MeansTimeout, Flags: inferredIf(!sure)})
}

// punctual is how far a wait in the log may be from the limit that ended it.
const punctual = 150 * time.Millisecond

// expired returns the call whose limit has run out, if any, and whether that is certain.
func (r *pythonLog) expired(limit time.Duration) (*pyPost, bool) {
	slack := punctual
	if r.now.Nano%int64(time.Second) == 0 {
		slack += time.Second
	}
	var due, onTime, read []*pyPost
	for _, p := range r.posts {
		wait, timed := r.now.Since(p.time)
		matches := timed && (wait-limit).Abs() <= slack
		switch {
		case !p.isCall() || p.abandoned || timed && wait < limit-slack || !r.debug && p.leg == 0:
		case p.state == pyRead:
			if matches {
				read = append(read, p)
			}
		case matches:
			onTime = append(onTime, p)
		default:
			due = append(due, p)
		}
	}
	switch {
	case len(onTime) > 0:
		// Calls that were sent together time out together, unless some have had an answer that the log hides.
		hidden := len(r.unplaced) > 0 || !r.httpcore && !r.events
		return r.closest(onTime, limit), len(onTime) == 1 || !hidden
	case len(read) > 0:
		return r.closest(read, limit), false
	case len(due) > 0 && !r.events && !r.httpx:
		// The earlier calls may all have had their answer in JSON.
		return due[len(due)-1], false
	case len(due) > 0:
		return due[0], len(due) == 1 && !r.timedOut
	}
	return nil, false
}

// closest returns the call whose wait is nearest to the limit.
func (r *pythonLog) closest(calls []*pyPost, limit time.Duration) *pyPost {
	due := r.now.Add(-limit)
	return slices.MinFunc(calls, func(a, b *pyPost) int {
		return cmp.Compare(time.Duration(a.time.Nano-due.Nano).Abs(), time.Duration(b.time.Nano-due.Nano).Abs())
	})
}

// unnamedCall makes a request of a timeout that fits no call in the log. It may
// be from before the log began, or on stdio, of which the SDK logs nothing.
func (r *pythonLog) unnamedCall() {
	key := r.lane("python-sdk unseen", capture.Lane{
		Vantage: capture.AtClient, SDK: capture.Python, Advice: pyAdvice,
		Hides: capture.HidesHTTP | capture.HidesProgress | capture.HidesServerRequests | capture.HidesStrays,
	})
	id := standIn(r.line)
	r.send(capture.Event{Kind: capture.KindRequest, Lane: key, From: capture.Client, ID: id, Time: r.now.Next()})
	r.send(capture.Event{Kind: capture.KindSettled, Lane: key, ID: id, Means: capture.MeansTimeout})
}

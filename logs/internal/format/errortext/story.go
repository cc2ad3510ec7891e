package errortext

import (
	"net/http"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
)

// sighting is an error at its place in the log.
type sighting struct {
	found
	at       moment
	lastLine int
}

func (s sighting) isTypeScript() bool {
	return s.SDK == capture.TypeScript || s.SDK == capture.TypeScript1 || s.SDK == capture.TypeScript2
}

// counts reports whether the error is taken for an MCP client's, given what the whole input is.
func (s sighting) counts(mentionsMCP, isPaste bool) bool {
	switch s.certainty {
	case certain, announced:
		return true
	case plausible:
		return mentionsMCP || isPaste
	}
	return s.certainty == pasted && isPaste
}

// failure is one request, known by the error in which it ended.
type failure struct {
	sighting
	// latest is the last copy of the error, and copies has the words of each.
	latest sighting
	copies []words
	// omen is what went wrong on the transport while the request waited.
	omen *omen
	// lateAnswer came after the request had timed out.
	lateAnswer *sighting
	// timeout ended the wait of a client that goes on waiting after a failed POST.
	timeout *sighting
}

// omen is an error of the transport that names no request: a stream that broke, or a message that
// could not be read. It matters only if a request then fails.
type omen struct {
	sighting
	counts bool
	// claims is the number of failures that it may explain.
	claims int
}

// story puts the sightings of one process together.
type story struct {
	failures []*failure
	omens    []*omen
	// asides are about no request, and worth a note.
	asides []sighting
}

const (
	// copyWindow is how far apart the copies of one failure are logged. They were measured at up to 25 ms.
	copyWindow = 150 * time.Millisecond
	// copyLines stands in for it in a log without times.
	copyLines = 20
	// usualTimeout is the TypeScript SDK's default, for a timeout that does not state its own.
	usualTimeout = 60 * time.Second
	// lookBack bounds each search among earlier failures or omens, which keeps the work linear.
	lookBack = 256
)

func recent[T any](all []T) []T { return all[max(0, len(all)-lookBack):] }

func (st *story) add(s sighting, counts bool) {
	if s.isOmen() {
		st.omens = append(st.omens, &omen{sighting: s, counts: counts})
		return
	}
	if !counts {
		return
	}
	switch s.Fact {
	case catalog.Harmless:
	case catalog.StreamNotOpened, catalog.Undelivered:
		st.asides = append(st.asides, s)
	case catalog.CancelNotSent:
		st.dropCancellation(s)
	case catalog.LateAnswer:
		st.addLateAnswer(s)
	default:
		st.addFailure(s)
	}
}

func (st *story) addFailure(s sighting) {
	for _, f := range slices.Backward(recent(st.failures)) {
		if f.isCopy(s) {
			f.merge(s)
			return
		}
		if f.wasWaitedOut(s) {
			f.timeout = &s
			f.complete(s.found)
			f.latest = s
			return
		}
	}
	s.Inferred = s.Inferred || st.mayFollowTimeout(s)
	s.OfConnection = s.OfConnection && !st.hasRefusedPost(s.Status)
	st.failures = append(st.failures, &failure{sighting: s, latest: s, copies: []words{s.words}})
}

// hasRefusedPost reports whether some call's own POST is known to have got this status.
func (st *story) hasRefusedPost(status int) bool {
	return slices.ContainsFunc(recent(st.failures), func(f *failure) bool {
		return f.Fact == catalog.Refused && f.Status == status && !f.OfConnection
	})
}

// mayFollowTimeout reports whether s may be the 5xx with which a proxy ends the POST of a call that has timed out.
// The TypeScript clients leave that POST open, and report its status too.
func (st *story) mayFollowTimeout(s sighting) bool {
	mayBeProxys := s.Status >= http.StatusInternalServerError || s.Status == 0
	if s.Fact != catalog.Refused || !s.isTypeScript() || !mayBeProxys {
		return false
	}
	return slices.ContainsFunc(recent(st.failures), func(f *failure) bool {
		gap, _, timed := s.at.since(f.at)
		return f.Fact == catalog.TimedOut && timed && gap <= usualTimeout
	})
}

// follows reports whether s was logged in the same breath as earlier.
func (s sighting) follows(earlier sighting) bool {
	if gap, slack, timed := s.at.since(earlier.at); timed {
		return gap.Abs() <= max(copyWindow, slack)
	}
	return s.at.Line-earlier.lastLine <= copyLines
}

// isCopy reports whether s is the same failure again: logged by another handler, or rethrown.
func (f *failure) isCopy(s sighting) bool {
	if !s.follows(f.latest) || !sameFailure(f.latest.found, s.found) || namesDiffer(f.found, s.found) {
		return false
	}
	for _, earlier := range f.copies {
		if earlier.shape == s.words.shape {
			// One statement has run twice, which a client does for one failure only with nothing between.
			gap, _, timed := s.at.since(f.latest.at)
			atOnce := (timed && gap <= copyWindow) || (!timed && s.at.Line-f.latest.lastLine <= 2)
			return earlier.values == s.words.values && atOnce
		}
	}
	return true
}

func sameFailure(a, b found) bool {
	isEnd := func(f found) bool { return f.Fact == catalog.Closed || f.Fact == catalog.Exited }
	return a.Fact == b.Fact || a.isVague() || b.isVague() || (isEnd(a) && isEnd(b))
}

func namesDiffer(a, b found) bool {
	return differ(a.Method, b.Method) || differ(a.Tool, b.Tool) || differ(a.Server, b.Server) ||
		differ(a.ID, b.ID) || differ(a.Status, b.Status) || differ(a.Wait, b.Wait)
}

// differ reports whether both values are stated, and are not the same.
func differ[T comparable](a, b T) bool {
	var unstated T
	return a != unstated && b != unstated && a != b
}

func (f *failure) merge(s sighting) {
	earlier := f.found
	saysMore := (earlier.isVague() && !s.isVague()) || (earlier.Fact == catalog.Closed && s.Fact == catalog.Exited) ||
		(earlier.OfConnection && s.Fact == catalog.Refused && !s.OfConnection)
	if saysMore {
		f.found = s.found
		f.complete(earlier)
	} else {
		f.complete(s.found)
	}
	f.certainty = max(earlier.certainty, s.certainty)
	if !s.isVague() || f.isVague() {
		f.latest = s
	}
	if !slices.Contains(f.copies, s.words) && len(f.copies) < lookBack {
		f.copies = append(f.copies, s.words)
	}
}

// wasWaitedOut reports whether s is the timeout of the request whose POST has failed. The Java SDK and
// the Python SDK 1.x only log such a failure, and let the caller wait.
func (f *failure) wasWaitedOut(s sighting) bool {
	waitsOn := s.SDK == capture.Java || s.SDK == capture.Python
	if s.Fact != catalog.TimedOut || !waitsOn || !f.Fact.IsPostFailure() || namesDiffer(f.found, s.found) {
		return false
	}
	if f.timeout != nil {
		return false
	}
	if gap, slack, timed := s.at.since(f.at); timed {
		return s.Wait > 0 && gap <= s.Wait+slack+copyWindow
	}
	return s.follows(f.latest)
}

// dropCancellation removes the failed POST that turns out to have been a cancellation's.
func (st *story) dropCancellation(s sighting) {
	st.asides = append(st.asides, s)
	for i := len(st.failures) - 1; i >= 0 && s.follows(st.failures[i].latest); i-- {
		// A call's failure is logged by its caller too.
		if f := st.failures[i]; f.Fact.IsPostFailure() && len(f.copies) == 1 {
			st.failures = slices.Delete(st.failures, i, i+1)
			return
		}
	}
}

func (st *story) addLateAnswer(s sighting) {
	for _, f := range slices.Backward(recent(st.failures)) {
		if f.Fact.IsGiveUp() && f.lateAnswer == nil {
			f.lateAnswer = &s
			return
		}
	}
	st.asides = append(st.asides, s)
}

// linkOmens gives each failure the omen that may explain it. That is the two clocks: the transport knew
// at once, and the caller only when its timer ran out.
func (st *story) linkOmens() {
	seen := 0
	for _, f := range st.failures {
		for seen < len(st.omens) && st.omens[seen].at.Line < f.at.Line {
			seen++
		}
		var fitting []*omen
		for _, o := range recent(st.omens[:seen]) {
			if o.mayExplain(f) {
				fitting = append(fitting, o)
			}
		}
		if len(fitting) == 0 {
			continue
		}
		// The idle stream breaks again and again, so the call's is the first since it began. Where
		// that is unknown, nothing speaks for an old one.
		if f.Wait == 0 || !f.at.Time.Recorded {
			slices.Reverse(fitting)
		}
		unclaimed := slices.IndexFunc(fitting, func(o *omen) bool { return o.claims == 0 })
		f.omen = fitting[max(unclaimed, 0)]
		f.omen.claims++
		if f.omen.certainty == certain {
			// A timeout in the SDK's words, after the SDK's own stream error, is hardly another library's.
			f.certainty = certain
		}
	}
}

// addSpoiledCalls lists the calls whose whole response could not be read, where no error of their caller's says so.
// The Python SDK 1.x lets the caller wait, by default for ever.
func (st *story) addSpoiledCalls() {
	told := st.failures
	for _, o := range st.omens {
		if !o.counts || o.claims > 0 || o.Entry == nil || !o.Entry.OfWholeBody {
			continue
		}
		next, _ := slices.BinarySearchFunc(told, o.at.Line, func(f *failure, line int) int { return f.at.Line - line })
		if next < len(told) && told[next].follows(o.sighting) {
			continue
		}
		o.claims++
		spoiled := o.sighting
		spoiled.Fact = catalog.AnswerUnreadable
		// The SDK says the same of a body that was cut.
		spoiled.Inferred = true
		st.failures = append(st.failures, &failure{sighting: spoiled, latest: spoiled})
	}
	slices.SortStableFunc(st.failures, func(a, b *failure) int { return a.at.Line - b.at.Line })
}

func (o *omen) mayExplain(f *failure) bool {
	if !o.isClients(f) {
		return false
	}
	if f.Fact == catalog.Closed {
		return o.Fact == catalog.ChannelBroke && f.follows(o.sighting)
	}
	if !f.Fact.IsGiveUp() {
		return false
	}
	gap, slack, timed := f.at.since(o.at)
	switch {
	case !timed:
		return true
	case f.Wait > 0:
		return gap <= f.Wait+slack
	}
	return gap <= usualTimeout+slack
}

// isClients reports whether the omen is the MCP client's, though its text may not say so.
func (o *omen) isClients(f *failure) bool {
	// The AI SDK passes on the runtime's bare error.
	bareBreak := o.Fact == catalog.StreamBroke && f.SDK == capture.AISDK
	return o.counts || bareBreak || o.quotesGluedMessage()
}

// quotesGluedMessage reports a parser's complaint that shows other text before the start of a message.
//
//	Unexpected token 'd', "[db] ok {"r"... is not valid JSON
func (o *omen) quotesGluedMessage() bool {
	return o.Fact == catalog.Unreadable && gluedMessage.MatchString(o.Text)
}

package errortext

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/logs/internal/dialect"
)

var gluedMessage = regexp.MustCompile(`, "[^{]+\{"(?:r|j|i|e)?\w*"\.\.\. is not valid JSON`)

var strayOutput = &capture.Trigger{
	Kind: capture.TriggerStrayOutput, What: "other text on the server's stdout shared the answer's line",
}

// emit states each failure that no other dialect has, and a request for it unless one is open.
func (st *story) emit(stream *dialect.Stream, stderr []dialect.Place) {
	st.linkOmens()
	others := stream.Others()
	if others.Requests == 0 {
		st.addSpoiledCalls()
	}
	slices.SortStableFunc(others.Failures, func(a, b dialect.Failure) int { return cmp.Compare(a.Line, b.Line) })
	open := others.Open()
	stated := 0
	lanes := map[dialect.LaneInfo]*dialect.Lane{}
	var lane *dialect.Lane
	var spare *failure
	for _, f := range st.failures {
		if f.Fact == catalog.Answered && others.Requests > 0 {
			// Another dialect lists the requests, and their answers with them.
			continue
		}
		if repeated := f.repeated(others); len(repeated) > 0 {
			f.explainAbort(repeated)
			if f.certainty == certain && f.Fact != catalog.Answered && f.Fact != catalog.Aborted && !f.isVague() {
				spare = cmp.Or(spare, f)
			}
			continue
		}
		stream.Reach(f.latest.at.Time)
		stated++
		if ended := f.endOpen(open); ended >= 0 {
			open = slices.Delete(open, ended, ended+1)
			continue
		}
		// A call that was never sent is the aftermath of the failure before it.
		if lane == nil || f.Fact != catalog.NotSent {
			lane = laneOf(stream, lanes, f)
		}
		for ; len(stderr) > 0 && stderr[0].Line < f.at.Line; stderr = stderr[1:] {
			lane.At(stderr[0]).Emit(capture.Server, capture.Event{Kind: capture.KindStderr})
		}
		f.emitOutcome(lane.Emitter, f.emitRequest(lane))
	}
	// A status may be that of a declined probe, which explains no other error.
	if stated == 0 && spare != nil && spare.Status != http.StatusBadRequest && spare.Status != http.StatusMethodNotAllowed {
		stream.Spare(spare.at.Place, spare.outcome())
	}
	if stated > 0 {
		stream.Recognized()
	}
	if others.Requests == 0 {
		st.note(stream, stated > 0)
	}
}

// laneOf returns the lane of all failures with the same server, client, transport and advice.
func laneOf(stream *dialect.Stream, lanes map[dialect.LaneInfo]*dialect.Lane, f *failure) *dialect.Lane {
	transport := f.Transport
	if f.omen != nil {
		transport = cmp.Or(transport, f.omen.Transport)
	}
	info := dialect.LaneInfo{Server: f.Server, SDK: f.SDK, Transport: transport, Advice: f.cheapestStep()}
	if lanes[info] == nil {
		lanes[info] = stream.NewLane(info)
	}
	lane := lanes[info]
	if f.Fact == catalog.Closed || f.Fact == catalog.Exited {
		// A client gives this error only to the calls that have no answer.
		lane.Show(dialect.Answers)
	}
	return lane
}

// cheapestStep says what would tell the causes apart with the least work, in the client that wrote the error.
func (f *failure) cheapestStep() string {
	switch {
	case f.Fact == catalog.Closed || f.Fact == catalog.Exited || f.Fact == catalog.NotSent:
		return "Read the server's own output from just before this. If the client starts the server, run its command by hand."
	case f.Fact == catalog.Refused && f.Status == 0 && f.isTypeScript():
		return "Log the whole error, and not only its message: its code or data.status is the HTTP status."
	case !f.Fact.IsGiveUp():
		return ""
	case f.omen != nil:
		return "Add the server's output, or the proxy's error log, with --join: it shows what happened at that moment."
	case f.Method == "initialize":
		return "Start the server by hand, or POST to its URL with curl, and see how long it takes to answer."
	case f.isTypeScript():
		return "Log the client's onerror, with the time. \"SSE stream disconnected\" before the timeout is a lost stream, " +
			"and \"unknown message ID\" after it is a slow server."
	}
	return "Look in the server's log for when it finished the call: before the timeout (the answer was lost), " +
		"after it (slow), or never."
}

// doubt returns the flag of a failure that may be another library's.
func (f *failure) doubt() capture.Flags {
	if f.certainty != certain {
		return capture.MaybeNotMCP
	}
	return 0
}

// emitRequest states the request that only its failure shows, and returns its id.
func (f *failure) emitRequest(lane *dialect.Lane) capture.ID {
	id := cmp.Or(f.ID, f.at.StandIn())
	lane.At(f.start()).Emit(capture.Client, capture.Event{
		Kind: capture.KindRequest, ID: id, Method: f.Method, Name: f.Tool, Flags: capture.Implied | f.doubt(),
	})
	return id
}

func (f *failure) emitOutcome(lane dialect.Emitter, id capture.ID) {
	if f.omen != nil {
		f.omen.emit(lane, id)
	}
	outcome := f.outcome()
	outcome.ID = id
	outcome.Flags |= f.doubt()
	lane.At(f.at.Place).Emit(capture.Server, outcome)
	switch {
	case f.timeout != nil:
		timeout := f.timeout.Event()
		timeout.ID = id
		lane.At(f.timeout.at.Place).Emit(capture.Server, timeout)
	case outcome.Kind != capture.KindSettled:
		lane.At(f.at.Place).Failed(id)
	}
	if f.lateAnswer != nil {
		answer := f.lateAnswer.Event()
		answer.Kind = cmp.Or(answer.Kind, capture.KindResult)
		answer.ID = id
		lane.At(f.lateAnswer.at.Place).Tied(capture.BestFit).Emit(capture.Server, answer)
	}
}

// start is when the request was sent: known from a stated wait, and otherwise only before all that followed.
func (f *failure) start() dialect.Place {
	start := f.at.Untimed()
	if f.Fact == catalog.TimedOut && f.Wait > 0 {
		start = f.at.Ago(f.Wait)
	}
	if f.omen != nil && f.omen.at.Time.Nano <= start.Time.Nano {
		start.Time = f.omen.at.Time.Next()
	}
	return start
}

func (f *failure) outcome() capture.Event {
	e := f.Event()
	if f.Fact == catalog.Answered && f.isVague() {
		// An answer is shown by an answer, and not by the lack of a known error.
		return capture.Event{Kind: capture.KindSettled, Means: capture.MeansFailure, Text: e.Text}
	}
	if f.Fact == catalog.Closed && f.Transport == 0 && f.omen == nil && f.SDK != capture.Rust {
		// Nearly always it is a stdio server that exited. The Rust SDK says the same of a lost stream.
		e.End = capture.EndError
		e.Flags |= capture.Inferred
	}
	if f.mayPrecedeFallback() {
		e.Flags |= capture.Inferred
	}
	return e
}

// mayPrecedeFallback reports a refusal after which a TypeScript application may have gone on to HTTP+SSE. The
// transport's onerror has it either way, and a call that has failed is logged by its caller too.
func (f *failure) mayPrecedeFallback() bool {
	isWrongTransport := f.Fact == catalog.Refused && f.Code == 0 && f.Transport != capture.Legacy &&
		(f.Status == http.StatusBadRequest || f.Status == http.StatusMethodNotAllowed)
	return isWrongTransport && f.isTypeScript() && f.Method == "" && len(f.copies) == 1
}

func (o *omen) emit(lane dialect.Emitter, id capture.ID) {
	e := o.Event()
	e.ID = id
	e.Tie = capture.BestFit
	if o.Fact == catalog.StreamBroke {
		// If it was the call's at all, it was the stream of its response.
		e.Flags |= capture.CallStream
	}
	if o.claims > 1 {
		e.Tie = capture.Shared
	}
	if o.Fact == catalog.Unreadable && (o.Transport == capture.Stdio || o.quotesGluedMessage()) {
		e.Trigger = strayOutput
		e.Flags |= capture.LikelyTrigger
	}
	lane.At(o.at.Place).Emit(capture.Server, e)
}

// note says what the errors mean that are about no request, since people ask about those too.
func (st *story) note(stream *dialect.Stream, hasRequests bool) {
	var idle []sighting
	for _, o := range st.omens {
		if o.counts && o.claims == 0 {
			idle = append(idle, o.sighting)
		}
	}
	if hasRequests && slices.ContainsFunc(st.omens, func(o *omen) bool { return o.claims > 0 }) {
		// The standalone stream breaks together with a call's.
		idle = nil
	}
	if !hasRequests {
		idle = append(idle, st.asides...)
	}
	counts := map[catalog.Fact]int{}
	for _, s := range idle {
		counts[s.Fact]++
	}
	for _, s := range idle {
		if count := counts[s.Fact]; count > 0 {
			delete(counts, s.Fact)
			stream.Recognized()
			stream.Note(fmt.Sprintf("%s: %s No call is shown to have been waiting for it.", s.where(count), s.Fact.Shows()))
		}
	}
}

// where names the first of count such lines.
func (s sighting) where(count int) string {
	where := fmt.Sprintf("line %d", s.at.Line)
	if s.at.Time.Recorded {
		where += time.Unix(0, s.at.Time.Nano).UTC().Format(" at 2006-01-02 15:04:05 UTC")
	}
	if count > 1 {
		where += fmt.Sprintf(", and %d more", count-1)
	}
	return where
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// check is one step of the checklist for a request that stays pending, with its answer.
type check struct{ Question, Answer string }

const (
	notRecorded = "not recorded"
	noHTTP      = "does not apply: stdio has no HTTP response"
	noStream    = "does not apply: the POST was refused"
)

// checklist restates a finding in the order in which maintainers ask about one.
func (f *Request) checklist() []check {
	return []check{
		{"What status and content type did the POST get?", f.postResponse()},
		{"When did the transport fail, and when did the caller give up?", f.clocks()},
		{"Did a response with the request's id arrive?", f.arrival()},
		{"Did the stream break, or end cleanly?", f.ending()},
		{"Did an abort, a DELETE or a timeout come first?", f.order()},
		{"How does the same call fare with a JSON response?", f.asJSON()},
		{"Was the caller's timeout finite?", f.timeout()},
	}
}

// post returns the response to the POST, which a resumed or a shared stream may have followed.
func (f *Request) post() *Leg {
	for i := range f.OtherLegs {
		if leg := &f.OtherLegs[i]; value(leg.Status)/100 == 2 {
			return leg
		}
	}
	return f.Leg
}

func (f *Request) isStdio() bool { return value(f.Transport) == capture.Stdio.String() }

func (f *Request) refused() bool { return value(value(f.post()).Status) >= 300 }

func (f *Request) postResponse() string {
	switch leg := value(f.post()); {
	case f.isStdio():
		return noHTTP
	case leg.Status != nil:
		return fmt.Sprint(*leg.Status, ", ", cmp.Or(value(leg.ContentType), "content type "+notRecorded))
	case f.Cause == "connection-failed":
		return "no response was seen"
	}
	return notRecorded
}

func (f *Request) clocks() string {
	if f.WastedWaitMs != nil && f.LostMs != nil && f.GaveUpMs != nil {
		return fmt.Sprintf("the transport at %s, the caller at %s: %s later", span(*f.LostMs), span(*f.GaveUpMs), span(*f.WastedWaitMs))
	}
	if f.refused() {
		return "the POST was refused (" + f.timeOf(kindHeaders) + "); the caller: " + f.timeOf(kindGaveUp, kindFailed)
	}
	return "the transport: " + f.timeOf(kindEnd, kindDisconnect) + "; the caller: " + f.timeOf(kindGaveUp, kindFailed)
}

// latest returns the last evidence of one of those kinds, or nil.
func (f *Request) latest(kinds ...string) *Evidence {
	for i := range slices.Backward(f.Evidence) {
		if slices.Contains(kinds, f.Evidence[i].Kind) {
			return &f.Evidence[i]
		}
	}
	return nil
}

func (f *Request) timeOf(kinds ...string) string {
	switch e := f.latest(kinds...); {
	case e == nil:
		return notRecorded
	case e.when() == "?":
		return "time " + notRecorded
	default:
		return e.when()
	}
}

func (f *Request) arrival() string {
	if e := f.latest(kindAnswer); e != nil {
		if f.LostBetween != nil {
			return "only as far as " + f.LostBetween.LastSeen
		}
		return "yes (" + f.timeOf(kindAnswer) + "), " + e.What
	}
	switch e, body := f.latest(kindDefect), value(f.Leg).Body; {
	case e != nil:
		return "none that a client can use: " + e.What
	case body == capture.BodyComplete.String():
		return "no"
	case body == capture.BodyPartial.String() || body == capture.BodyNotCaptured.String():
		return notRecorded + ": the recorder did not keep the whole body"
	}
	return "none was recorded"
}

func (f *Request) ending() string {
	switch e := f.latest(kindEnd, kindOpen); {
	case f.isStdio():
		return noHTTP
	case f.refused():
		return noStream
	case e != nil:
		return e.What
	}
	return notRecorded
}

func (f *Request) order() string {
	if f.latest(kindDelete, kindGaveUp) == nil {
		return "none of them was recorded"
	}
	var events []string
	names := map[string]string{
		kindEnd: "the response ended", kindDisconnect: "the transport closed", kindDelete: "a DELETE began", kindGaveUp: "the caller stopped waiting",
	}
	if f.refused() {
		names[kindHeaders] = "the POST was refused"
	}
	// Only recorded times give an order that is certain.
	for i := range f.Evidence {
		if e := &f.Evidence[i]; names[e.Kind] != "" && e == f.latest(e.Kind) && e.AtMs != nil {
			events = append(events, names[e.Kind]+" at "+e.when())
		}
	}
	for _, line := range f.RuledOut {
		if why, ok := strings.CutPrefix(line, "Not #2691: "); ok {
			return joined("; ", strings.TrimSuffix(why, "."), strings.Join(events, ", then "))
		}
	}
	if end := f.latest(kindEnd, kindDisconnect); end != nil && end.AtMs == nil {
		return joined("; ", strings.Join(events, ", then "), "the time of the transport's end is "+notRecorded)
	}
	return cmp.Or(strings.Join(events, ", then "), "their times are "+notRecorded)
}

func (f *Request) asJSON() string {
	switch {
	case f.isStdio():
		return noHTTP
	case f.refused():
		return noStream
	case wire.IsJSON(value(value(f.post()).ContentType)):
		return "this response was JSON already"
	}
	return notRecorded + "; if the result needs no streaming, try it and compare"
}

func (f *Request) timeout() string {
	switch e := f.latest(kindGaveUp); {
	case e == nil:
		return notRecorded + ": no timeout or cancellation was seen"
	case strings.HasPrefix(e.What, timedOut):
		return "yes (" + f.timeOf(kindGaveUp) + ")"
	}
	return notRecorded + ": the caller stopped waiting (" + f.timeOf(kindGaveUp) + "), and nothing shows that a timeout did it"
}

package report

import (
	"cmp"
	"slices"
	"strings"
)

// shape is a bar or, without Width, a mark.
type shape struct {
	Kind, At, Width, Label string
}

// The parts of an axis that a bar needs for its label to fit on a phone, and a range to be seen as one.
const minLabelled, minVague = 0.3, 0.04

// drawing collects the shapes of one request.
type drawing struct {
	*Request
	// offset is the request's start on the axis, and length the axis's, in ms.
	offset, length float64
	shapes         []shape
}

// draw returns a request's bars, and its events too with marks. Only recorded times get a solid shape.
func (l *lane) draw(f *Request, marks bool) []shape {
	if f.Started == nil {
		return []shape{{"unknown", "0", "100", "times " + notRecorded}}
	}
	d := drawing{Request: f, offset: float64(*f.Started - l.start), length: l.length}
	// The wait shows only where no other bar covers it. Times are rounded, hence the slack.
	if waited := value(f.WaitedMs) - value(f.WastedWaitMs); len(f.OtherLegs) > 0 || waited > value(value(f.Leg).EndedMs)+0.5 {
		d.bar("wait", 0, waited, "")
	}
	for _, leg := range f.OtherLegs {
		d.leg(leg)
	}
	if f.Leg != nil {
		d.leg(*f.Leg)
	}
	if wasted := f.WastedWaitMs; wasted != nil && f.GaveUpMs != nil {
		d.bar("wasted", *f.GaveUpMs-*wasted, *f.GaveUpMs, span(*wasted)+" wasted")
	}
	if marks {
		for _, e := range f.Evidence {
			d.event(e)
		}
	}
	return d.shapes
}

// edge is the time at which the axis ends.
func (d *drawing) edge() float64 { return d.length - d.offset }

func (d *drawing) bar(kind string, from, to float64, label string) {
	if to = min(to, d.edge()); from <= to {
		label = either((to-from)/d.length < minLabelled, "", label)
		d.shapes = append(d.shapes, shape{kind, share(d.offset+from, d.length), share(to-from, d.length), label})
	}
}

func (d *drawing) leg(leg Leg) {
	from, status := max(value(leg.OpenedMs), 0), labelled("HTTP", decimal(leg.Status))
	switch {
	case leg.EndedMs != nil:
		d.bar(either(*leg.EndedMs > d.edge(), "leg open", "leg"), from, *leg.EndedMs, status)
	case leg.End == "open":
		d.bar("leg open", from, d.edge(), "still open")
	case d.latest(kindAnswer) != nil && d.WaitedMs != nil:
	case value(leg.Status) >= 300 && leg.HeadersMs != nil:
		d.bar("leg", from, *leg.HeadersMs, status)
	default:
		d.bar("unknown", from, cmp.Or(value(value(d.latest(kindEnd)).LatestMs), d.edge()), "end "+notRecorded)
	}
}

func (d *drawing) event(e Evidence) {
	switch mark := markOf(e); {
	case mark == "":
	case e.AtMs != nil && *e.AtMs >= 0 && *e.AtMs <= d.edge():
		d.shapes = append(d.shapes, shape{Kind: mark, At: share(d.offset+*e.AtMs, d.length)})
	case e.EarliestMs != nil && e.LatestMs != nil && (*e.LatestMs-*e.EarliestMs)/d.length >= minVague:
		d.bar("vague", *e.EarliestMs, *e.LatestMs, "")
	}
}

// markOf returns the kind of shape that stands for an event, or "" if the bars show it.
func markOf(e Evidence) string {
	switch e.Kind {
	case kindRequest, kindHeaders, kindEnd, kindOpen:
		return ""
	case kindProgress, kindAnswer, kindDelete, kindGaveUp:
		return "m " + e.Kind
	}
	return "m other"
}

// legend says what each kind of shape means.
var legend = []shape{
	{Kind: "wait", Label: "caller waiting"},
	{Kind: "leg", Label: "HTTP exchange open"},
	{Kind: "wasted", Label: "wasted wait"},
	{Kind: "unknown", Label: "time not recorded"},
	{Kind: "vague", Label: "an event somewhere in this span"},
	{Kind: "m progress", Label: "progress"},
	{Kind: "m answer", Label: "answer"},
	{Kind: "m other", Label: "other event"},
	{Kind: "m gave-up", Label: "caller gave up or cancelled"},
	{Kind: "m delete", Label: "DELETE"},
}

// legendOf returns the part of the legend that the shapes need.
func legendOf(shapes []shape) []shape {
	return slices.DeleteFunc(slices.Clone(legend), func(key shape) bool {
		return !slices.ContainsFunc(shapes, func(s shape) bool { return strings.TrimSuffix(s.Kind, " open") == key.Kind })
	})
}

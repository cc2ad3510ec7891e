package pattern

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/rules"
)

// Pattern is what a set of requests has in common. Stuck means of severity warning or error.
type Pattern struct {
	ByClass    []Share `json:"by_class"`
	ByCause    []Share `json:"by_cause"`
	ByEndpoint []Rate  `json:"by_endpoint"`
	ByTool     []Rate  `json:"by_tool"`
	ByClient   []Rate  `json:"by_client"`
	// ByTime holds the periods of Step seconds in which a request started.
	ByTime []Period `json:"by_time"`
	Step   int64    `json:"step_s"`
	// WastedMs is the sum of the Wasted waits that are known.
	WastedMs *float64 `json:"wasted_wait_ms"`
	Wasted   int      `json:"wasted_waits"`
	// Peak is nil where no stuck request has a start.
	Peak      *Peak      `json:"most_stuck_at_once"`
	Incidents []Incident `json:"incidents"`
	Insights  Insights   `json:"insights"`
}

// Share is the part of all requests that has one class or cause.
type Share struct {
	Key      string  `json:"key"`
	Requests int     `json:"requests"`
	Share    float64 `json:"share"`
}

// Name is an endpoint, a tool or a client. The empty one is unknown.
type Name string

// MarshalJSONTo writes null for an unknown name.
func (n Name) MarshalJSONTo(out *jsontext.Encoder) error {
	if n == "" {
		return out.WriteToken(jsontext.Null)
	}
	return out.WriteToken(jsontext.String(string(n)))
}

// Rate says how often the requests with one key got stuck.
type Rate struct {
	Key Name `json:"key"`
	Tally
}

// Period says how often the requests that started in it got stuck.
type Period struct {
	Start time.Time `json:"start"`
	Tally
}

// Tally is a number of requests, and how many of them got stuck.
type Tally struct {
	Requests int     `json:"requests"`
	Stuck    int     `json:"stuck"`
	Rate     float64 `json:"rate"`
}

func (t Tally) plus(c Count) Tally {
	if t.Requests += c.N; stuck(c.Severity) {
		t.Stuck += c.N
	}
	t.Rate = ratio(t.Stuck, t.Requests)
	return t
}

func ratio(part, whole int) float64 {
	return math.Round(1e6*float64(part)/float64(max(whole, 1))) / 1e6
}

// Peak is the most requests that were stuck at once, and when that first was.
type Peak struct {
	Requests int       `json:"requests"`
	At       time.Time `json:"at"`
}

// Incident is the findings with one verdict on one endpoint.
type Incident struct {
	Class      rules.Class      `json:"class"`
	Cause      string           `json:"cause"`
	Severity   rules.Severity   `json:"severity"`
	Confidence rules.Confidence `json:"confidence"`
	Endpoint   Name             `json:"endpoint"`
	// Tools are its tools, the most affected first.
	Tools    []string   `json:"tools"`
	Count    int        `json:"count"`
	First    *time.Time `json:"first"`
	Last     *time.Time `json:"last"`
	WastedMs *float64   `json:"wasted_wait_ms"`
	// Example is the Index of its first finding that shows both clocks, or else of its first.
	Example int `json:"example"`
}

// Find returns the pattern in all requests, counted in periods of step seconds, and in their findings.
func Find(counts []Count, step int64, findings []Finding) *Pattern {
	p := &Pattern{
		ByClass:    shares(counts, func(c Count) string { return string(c.Class) }),
		ByCause:    shares(counts, func(c Count) string { return c.Cause }),
		ByEndpoint: rates(counts, func(c Count) string { return c.Endpoint }),
		ByTool:     rates(counts, func(c Count) string { return c.Tool }),
		ByClient:   rates(counts, func(c Count) string { return c.Client }),
		Peak:       peak(findings), Incidents: incidents(findings),
		Insights: Insights{Timers: timers(findings), Bursts: bursts(findings), Contrasts: contrasts(counts)},
	}
	p.ByTime, p.Step = periods(counts, step)
	p.WastedMs, p.Wasted = wasted(findings)
	return p
}

func rates(counts []Count, key func(Count) string) []Rate {
	sums := map[string]Tally{}
	for _, c := range counts {
		sums[key(c)] = sums[key(c)].plus(c)
	}
	list := make([]Rate, 0, len(sums))
	for key, sum := range sums {
		list = append(list, Rate{Name(key), sum})
	}
	slices.SortFunc(list, func(a, b Rate) int { return cmp.Or(b.Stuck-a.Stuck, b.Requests-a.Requests, cmp.Compare(a.Key, b.Key)) })
	return list
}

// shares returns the commonest first, and those of class ok last.
func shares(counts []Count, key func(Count) string) []Share {
	total, ok := 0, map[string]int{}
	for _, c := range counts {
		if total += c.N; c.Class == rules.ClassOK {
			ok[key(c)] = 1
		}
	}
	var list []Share
	for _, r := range rates(counts, key) {
		list = append(list, Share{string(r.Key), r.Requests, ratio(r.Requests, total)})
	}
	slices.SortStableFunc(list, func(a, b Share) int { return cmp.Or(ok[a.Key]-ok[b.Key], b.Requests-a.Requests) })
	return list
}

// maxPeriods is as many as a line of text or a small plot can show.
const maxPeriods = 64

const (
	hour = 3600
	day  = 24 * hour
)

// periods takes the shortest round step, of at least least seconds, that gives no more than maxPeriods.
func periods(counts []Count, least int64) ([]Period, int64) {
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for _, c := range counts {
		if c.Start != 0 {
			first, last = min(first, c.Start), max(last, c.Start)
		}
	}
	var step int64
	for _, step = range []int64{60, 300, 900, hour, 6 * hour, day, 7 * day, 30 * day, 365 * day, 3650 * day} {
		if step >= least && (first > last || last/step-first/step < maxPeriods) {
			break
		}
	}
	sums := map[int64]Tally{}
	for _, c := range counts {
		if start := c.Start - c.Start%step; c.Start != 0 {
			sums[start] = sums[start].plus(c)
		}
	}
	var list []Period
	for _, start := range slices.Sorted(maps.Keys(sums)) {
		list = append(list, Period{time.Unix(start, 0).UTC(), sums[start]})
	}
	return list, step
}

// wasted adds tenths of a millisecond, which is exact in any order.
func wasted(findings []Finding) (total *float64, known int) {
	var tenths int64
	for _, f := range findings {
		if f.Wasted != nil {
			tenths, known = tenths+int64(math.Round(*f.Wasted*10)), known+1
		}
	}
	if known == 0 {
		return nil, 0
	}
	return new(float64(tenths) / 10), known
}

func instant(ms int64) time.Time { return time.UnixMilli(ms).UTC() }

// peak counts a request from its start for as long as it is known to have waited.
func peak(findings []Finding) *Peak {
	var starts, ends []int64
	for _, f := range findings {
		if stuck(f.Severity) && f.Started != 0 {
			var waited int64
			if f.Waited != nil {
				waited = int64(*f.Waited)
			}
			starts, ends = append(starts, f.Started), append(ends, f.Started+max(waited, 1))
		}
	}
	slices.Sort(starts)
	slices.Sort(ends)
	var most *Peak
	over := 0
	for i, start := range starts {
		for over < i && ends[over] <= start {
			over++
		}
		if n := i + 1 - over; most == nil || n > most.Requests {
			most = &Peak{n, instant(start)}
		}
	}
	return most
}

func incidents(findings []Finding) []Incident {
	verdict := func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Endpoint, b.Endpoint), cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Confidence, b.Confidence))
	}
	rest := slices.Clone(findings)
	slices.SortFunc(rest, func(a, b Finding) int {
		return cmp.Or(verdict(a, b), cmp.Compare(a.Started, b.Started), a.Index-b.Index)
	})
	var list []Incident
	for len(rest) > 0 {
		n := 1
		for n < len(rest) && verdict(rest[0], rest[n]) == 0 {
			n++
		}
		list, rest = append(list, incident(rest[:n])), rest[n:]
	}
	gravity := []rules.Severity{rules.SeverityError, rules.SeverityWarning, rules.SeverityInfo}
	slices.SortStableFunc(list, func(a, b Incident) int {
		return cmp.Or(slices.Index(gravity, a.Severity)-slices.Index(gravity, b.Severity), b.Count-a.Count)
	})
	return list
}

// incident folds like findings, which are in order of their starts.
func incident(like []Finding) Incident {
	f := like[max(0, slices.IndexFunc(like, func(f Finding) bool { return f.Wasted != nil }))]
	in := Incident{
		Class: f.Class, Cause: f.Cause, Severity: f.Severity, Confidence: f.Confidence, Endpoint: Name(f.Endpoint),
		Tools: commonest(like, func(f Finding) string { return f.Tool }), Count: len(like), Example: f.Index,
	}
	if n := slices.IndexFunc(like, func(f Finding) bool { return f.Started != 0 }); n >= 0 {
		in.First, in.Last = new(instant(like[n].Started)), new(instant(like[len(like)-1].Started))
	}
	in.WastedMs, _ = wasted(like)
	return in
}

// commonest returns the known values of a field, the commonest first.
func commonest(findings []Finding, field func(Finding) string) []string {
	seen := map[string]int{}
	for _, f := range findings {
		seen[field(f)]++
	}
	delete(seen, "")
	return slices.SortedFunc(maps.Keys(seen), func(a, b string) int { return cmp.Or(seen[b]-seen[a], cmp.Compare(a, b)) })
}

package report

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/pattern"
	"mcpaudit/internal/wire"
	"mcpaudit/report/internal/words"
	"mcpaudit/rules"
)

const (
	// maxRows is where a tally goes over to longer periods.
	maxRows = 500
	// maxFingerprinted is the size of a source past which only its findings keep
	// their fingerprints. All of a huge file's would outweigh the rest of the report.
	maxFingerprinted = 20_000
	// maxGroups is where a source's further groups are counted as otherGroups. A field that
	// differs in every line, such as a request's id, would give each request a row.
	maxGroups   = 200
	otherGroups = "(others)"
)

// steps are the periods that a tally can have, in seconds. Each divides the next.
var steps = []int64{60, 3600, 6 * 3600, 86400}

// counter builds the tally of one source. It runs for every request.
type counter struct {
	redactor       *redactor
	format         string
	series         map[rowKey]*series
	groups         map[string]bool
	marksWithoutID map[fingerprint]bool
	// step is the place in steps.
	step           int
	rows, requests int

	// recent saves the look-ups for the few kinds of request that most sources consist of.
	recent []recentKind
	// sessionHash is that of session, the latest one.
	session     capture.Secret
	sessionHash string
}

// series counts one kind of request, by the start of each period.
type series map[int64]*period

type period struct {
	pattern.Span
	count int
	calls []call
}

func (p *period) add(other *period) {
	p.Span = p.Union(other.Span)
	p.count += other.count
	p.calls = append(p.calls, other.calls...)
}

// outcome is the part of a row's key that needs no redaction.
type outcome struct {
	reply, cause, errorCode string
	severity                rules.Severity
	confidence              rules.Confidence
	facts                   int
	inHostLog, withoutID    bool
}

type recentKind struct {
	captured parties
	outcome
	series   *series
	endpoint string
}

const maxRecent = 8

func newCounter(x *redactor, format string) *counter {
	return &counter{
		redactor:       x,
		format:         format,
		series:         map[rowKey]*series{},
		groups:         map[string]bool{},
		marksWithoutID: map[fingerprint]bool{},
	}
}

// count adds a request, and returns its fingerprint if that is kept.
func (c *counter) count(r *analyze.Request, v *rules.Verdict) fingerprint {
	kind := c.kindOf(r, v)
	// A log of errors shows only when a request ended.
	var ended int64
	if end, known := outcomeOf(r); known && end.Time.Recorded {
		ended = int64(timeOf(end.Time))
	}
	started := ended
	if r.Sent.Time.Recorded {
		started = int64(timeOf(r.Sent.Time))
	}
	p := c.period(*kind.series, started/1000)
	p.count++
	p.Span = p.Union(pattern.Span{First: started, Last: started})
	c.requests++

	var mark fingerprint
	if c.keepsFingerprints(v.Class) {
		mark = c.fingerprint(r, kind.endpoint)
	}
	if mark != 0 {
		p.calls = append(p.calls, call{mark: mark, start: started, end: ended})
	}
	if c.rows > maxRows && c.step < len(steps)-1 {
		c.coarsen()
	}
	return mark
}

func (c *counter) keepsFingerprints(class rules.Class) bool {
	return c.requests <= maxFingerprinted || class != rules.ClassOK
}

func (c *counter) kindOf(r *analyze.Request, v *rules.Verdict) *recentKind {
	kind := recentKind{
		captured: c.redactor.capturedParties(r),
		outcome:  outcome{reply: replyOf(r), cause: v.Cause, severity: v.Severity, confidence: v.Confidence},
	}
	kind.inHostLog = isInHostLog(r)
	kind.withoutID = kind.inHostLog && !r.ID.Known()
	if code, isError := errorCodeOf(r); isError {
		kind.errorCode = codeKey(code)
	}
	if v.Class != rules.ClassOK {
		kind.facts = countFacts(r, v)
	}
	for i := range c.recent {
		if c.recent[i].captured == kind.captured && c.recent[i].outcome == kind.outcome {
			return &c.recent[i]
		}
	}

	shown := c.redactor.shown(kind.captured)
	key := rowKey{
		Confidence: v.Confidence, Facts: kind.facts,
		InHostLog: kind.inHostLog, WithoutID: kind.withoutID, Label: shown.label,
	}
	key.Kind = pattern.Kind{
		Endpoint: shown.endpoint,
		Tool:     cmp.Or(shown.name, shown.method),
		// The SDK does not stand in for a client's name: it is often known only from a
		// timeout's text, and would skew the rates.
		Client:    shown.client,
		Group:     c.bounded(shown.group),
		Reply:     kind.reply,
		Class:     v.Class,
		Cause:     v.Cause,
		Severity:  v.Severity,
		ErrorCode: kind.errorCode,
	}
	if c.series[key] == nil {
		c.series[key] = &series{}
	}
	kind.series, kind.endpoint = c.series[key], shown.neutralEndpoint
	if len(c.recent) == maxRecent {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	c.recent = append(c.recent, kind)
	return &c.recent[len(c.recent)-1]
}

func codeKey(code int) string {
	if code == 0 {
		return UnknownCode
	}
	return strconv.Itoa(code)
}

// bounded returns a group, or otherGroups once there are too many.
func (c *counter) bounded(group string) string {
	if !c.groups[group] && len(c.groups) == maxGroups {
		return otherGroups
	}
	c.groups[group] = true
	return group
}

// countFacts says how much a source shows of a request.
func countFacts(r *analyze.Request, v *rules.Verdict) int {
	overHTTP := r.Lane.Transport == capture.Streamable || r.Lane.Transport == capture.Legacy || r.Leg() != nil
	shows := []bool{overHTTP, v.Trigger != nil, r.Delete != nil, r.Progress.Count > 0}
	if leg := r.Leg(); leg != nil {
		shows = append(shows, leg.Headers.Happened(), leg.Status > 0, leg.Ended.Happened() && !leg.End.May(capture.EndOpen))
	}
	for _, observed := range []*analyze.Observation{r.Answer, r.Stray, r.Invalid, r.Asked, r.GaveUp, r.Failed, r.Disconnect} {
		shows = append(shows, observed != nil)
	}
	return len(slices.DeleteFunc(shows, func(shown bool) bool { return !shown }))
}

// period returns the period of a series that holds an instant, in Unix seconds.
func (c *counter) period(s series, at int64) *period {
	start := at - at%steps[c.step]
	if s[start] == nil {
		s[start] = new(period)
		c.rows++
	}
	return s[start]
}

func (c *counter) coarsen() {
	c.step++
	c.rows = 0
	for _, s := range c.series {
		coarse := series{}
		for start, fine := range *s {
			c.period(coarse, start).add(fine)
		}
		*s = coarse
	}
}

// fingerprint takes only what a report shows, so that it gives nothing else away.
// Clients that never met use the same ids, and so without a session the start has
// to be finer than a second. Sources of different formats are for --join to match.
func (c *counter) fingerprint(r *analyze.Request, endpoint string) fingerprint {
	start := r.Sent.Time
	onWholeSecond := start.Nano%int64(time.Second) == 0
	// A host's log may have no ids, but it is of one user, whose calls the tool's name tells apart.
	identified := r.ID.Known() || isInHostLog(r)
	if !start.Recorded || !identified || (r.Session == "" && onWholeSecond) {
		return 0
	}
	if r.Session != c.session {
		c.session, c.sessionHash = r.Session, r.Session.Hash()
	}
	p := c.redactor.policy.Knowing(r.Session)
	id := string(p.ID(r.ID))
	if !r.ID.Known() {
		id = p.Name(r.Name)
	}
	var buffer [256]byte
	key := binary.BigEndian.AppendUint64(buffer[:0], uint64(start.Nano))
	for _, part := range [...]string{c.format, endpoint, c.sessionHash, r.Method, id} {
		key = append(append(key, part...), 0)
	}
	sum := fnv.New64a()
	sum.Write(key)
	mark := fingerprint(sum.Sum64())
	if r.ID.Known() {
		return mark
	}
	// Calls of one tool that were sent at once differ only in their order.
	for c.marksWithoutID[mark] {
		mark++
	}
	c.marksWithoutID[mark] = true
	return mark
}

// isInHostLog reports whether a request is from the log of a host or an agent, as far as that can be
// told: such a log names servers in its own way, or knows a call by its tool alone.
func isInHostLog(r *analyze.Request) bool {
	if r.Unseen {
		// Its start was worked out from its error, and many clients can time out at one instant.
		return false
	}
	byToolAlone := !r.ID.Known() && r.Method != ""
	return r.Lane.Server != "" || r.CallKey != "" || (r.Lane.Vantage == capture.AtClient && byToolAlone)
}

// replyOf says in which form the server began to answer, if it is known to have.
func replyOf(r *analyze.Request) string {
	switch {
	case len(r.Legs) == 0 || r.Channel != nil || r.Legs[0].Refused():
		return ""
	case r.Legs[0].ContentType == capture.EventStream:
		return pattern.SSE
	case wire.IsJSON(r.Legs[0].ContentType):
		return pattern.JSON
	}
	return ""
}

func (c *counter) tally(source *Source) tally {
	t := tally{
		Source: source.Path, Recorder: words.Value(source.Recorder), Step: steps[c.step], CountsErrors: true,
		Rows: make([]row, 0, c.rows),
	}
	for key, s := range c.series {
		for start, p := range *s {
			one := row{rowKey: key, Span: p.Span, Count: p.count}
			one.Start = start
			if c.keepsFingerprints(key.Class) {
				one.setCalls(p.calls)
			}
			t.Rows = append(t.Rows, one)
		}
	}
	slices.SortFunc(t.Rows, compareRows)
	return t
}

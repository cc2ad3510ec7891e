package report

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/pattern"
	"mcpaudit/internal/redact"
	"mcpaudit/internal/wire"
	"mcpaudit/rules"
)

// tally counts the requests of one source. Tallies are never added up in place,
// so a merged report has the very ones that a single scan would have.
type tally struct {
	Source string `json:"source"`
	// Step is the length of the rows' periods, in seconds.
	Step int64 `json:"step_s"`
	Rows []row `json:"rows"`
}

// row counts like requests that started in one period.
type row struct {
	pattern.Group
	Confidence rules.Confidence `json:"confidence"`
	Count      int              `json:"count"`
	// Fingerprints holds eight bytes for each request that has a fingerprint.
	Fingerprints []byte `json:"fingerprints,omitzero"`
}

// fingerprint identifies a request across sources. Zero is none.
type fingerprint uint64

const fingerprintSize = 8

func (f fingerprint) String() string {
	if f == 0 {
		return ""
	}
	return hex.EncodeToString(binary.BigEndian.AppendUint64(nil, uint64(f)))
}

const (
	// maxRows is where a tally goes over to longer periods.
	maxRows = 500
	// maxFingerprinted is the size of a source past which only its findings keep
	// their fingerprints. All of a huge file's would outweigh the rest of the report.
	maxFingerprinted = 20_000
)

// steps are the periods that a tally can have, in seconds.
var steps = []int64{60, 3600, 86400}

// kind is what like requests have in common, as captured.
type kind struct {
	endpoint, label, method, name, client string
	reply, cause                          string
	severity                              rules.Severity
	confidence                            rules.Confidence
}

// series counts one kind of request by period.
type series struct {
	// shown is the kind as redacted.
	shown   row
	periods map[int64]*period
}

type period struct {
	count        int
	fingerprints []byte
}

// counter builds a tally. It runs for every request, so it redacts each kind only once.
type counter struct {
	policy         redact.Policy
	format         string
	kinds          map[kind]*series
	step           int
	rows, requests int
	// session and hash remember the latest session.
	session capture.Secret
	hash    string
}

func newCounter(policy redact.Policy, format string) counter {
	return counter{policy: policy, format: format, kinds: map[kind]*series{}}
}

// count adds a request, and returns its fingerprint if that is kept.
func (c *counter) count(r *analyze.Request, v *rules.Verdict) fingerprint {
	k := kind{r.Endpoint, r.Lane.Server, r.Method, r.Name, r.Client, replyOf(r), v.Cause, v.Severity, v.Confidence}
	s := c.kinds[k]
	if s == nil {
		p := c.policy.Knowing(r.Session)
		// The SDK does not stand in for a client's name: it is often known only from a timeout's text, and would skew the rates.
		s = &series{periods: map[int64]*period{}, shown: row{Confidence: v.Confidence, Group: pattern.Group{
			Endpoint: strings.Clone(endpointOf(r, p)), Tool: strings.Clone(p.Name(cmp.Or(r.Name, r.Method))), Client: strings.Clone(p.Peer(r.Client)),
			Reply: k.reply, Class: v.Class, Cause: v.Cause, Severity: v.Severity,
		}}}
		c.kinds[k] = s
	}
	var start int64
	if r.Sent.Time.Recorded {
		start = r.Sent.Time.Nano / int64(time.Second)
	}
	p := c.period(s, start)
	p.count++
	var mark fingerprint
	if c.requests++; c.requests <= maxFingerprinted || v.Class != rules.ClassOK {
		if mark = c.fingerprint(r, s.shown.Endpoint); mark != 0 {
			p.fingerprints = binary.BigEndian.AppendUint64(p.fingerprints, uint64(mark))
		}
	}
	if c.rows > maxRows && c.step < len(steps)-1 {
		c.coarsen()
	}
	return mark
}

func (c *counter) period(s *series, start int64) *period {
	start -= start % steps[c.step]
	p := s.periods[start]
	if p == nil {
		p = new(period)
		s.periods[start] = p
		c.rows++
	}
	return p
}

func (c *counter) coarsen() {
	c.step, c.rows = c.step+1, 0
	for _, s := range c.kinds {
		fine := s.periods
		s.periods = map[int64]*period{}
		for start, old := range fine {
			p := c.period(s, start)
			p.count, p.fingerprints = p.count+old.count, append(p.fingerprints, old.fingerprints...)
		}
	}
}

// fingerprint takes only what a report shows, so that it gives nothing else away.
// Clients that never met use the same ids, and so without a session the start has
// to be finer than a second. Sources of different formats are for --join to match.
func (c *counter) fingerprint(r *analyze.Request, endpoint string) fingerprint {
	start := r.Sent.Time
	if !start.Recorded || !r.ID.Known() || r.Session == "" && start.Nano%int64(time.Second) == 0 {
		return 0
	}
	if r.Session != c.session {
		c.session, c.hash = r.Session, r.Session.Hash()
	}
	var buffer [256]byte
	key := binary.BigEndian.AppendUint64(buffer[:0], uint64(start.Nano))
	for _, part := range [...]string{c.format, endpoint, c.hash, r.Method, string(c.policy.Knowing(r.Session).ID(r.ID))} {
		key = append(append(key, part...), 0)
	}
	sum := fnv.New64a()
	sum.Write(key)
	return fingerprint(sum.Sum64())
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

func (c *counter) tally(source string) tally {
	type key struct {
		pattern.Group
		rules.Confidence
	}
	// Kinds that differ only in what is redacted fall together.
	rows := map[key]row{}
	for _, s := range c.kinds {
		for start, p := range s.periods {
			k := key{s.shown.Group, s.shown.Confidence}
			k.Start = start
			sum := rows[k]
			sum.Group, sum.Confidence, sum.Count = k.Group, k.Confidence, sum.Count+p.count
			if c.requests <= maxFingerprinted || k.Class != rules.ClassOK {
				sum.Fingerprints = append(sum.Fingerprints, p.fingerprints...)
			}
			rows[k] = sum
		}
	}
	t := tally{source, steps[c.step], slices.AppendSeq(make([]row, 0, len(rows)), maps.Values(rows))}
	slices.SortFunc(t.Rows, compareRows)
	for i := range t.Rows {
		t.Rows[i].sortFingerprints()
	}
	return t
}

func compareRows(a, b row) int {
	return cmp.Or(a.Compare(b.Group), cmp.Compare(a.Confidence, b.Confidence), a.Count-b.Count, slices.Compare(a.Fingerprints, b.Fingerprints))
}

// marks yields the row's fingerprints.
func (r *row) marks(yield func(fingerprint) bool) {
	for rest := r.Fingerprints; len(rest) >= fingerprintSize; rest = rest[fingerprintSize:] {
		if !yield(fingerprint(binary.BigEndian.Uint64(rest))) {
			return
		}
	}
}

func (r *row) sortFingerprints() {
	for i, mark := range slices.Sorted(r.marks) {
		binary.BigEndian.PutUint64(r.Fingerprints[i*fingerprintSize:], uint64(mark))
	}
}

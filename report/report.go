// Package report turns verdicts into reports. A [Report] is redacted as it is
// built, and every [Format] is written from a Report alone.
package report

import (
	"time"

	"mcpaudit/internal/redact"
	"mcpaudit/rules"
)

// SchemaVersion is the version of the JSON form of a [Report].
const SchemaVersion = 1

// Report is the result of a scan. What is unknown is nil, never zero.
type Report struct {
	SchemaVersion int `json:"schema_version"`
	// ToolVersion is the version of the program that built it.
	ToolVersion string `json:"tool_version"`
	// Revealed says that redaction was off.
	Revealed bool `json:"revealed"`
	// Filtered says that some requests were kept out of the list and the counts.
	Filtered bool `json:"filtered"`
	// Partial says that the scan was interrupted.
	Partial bool `json:"partial"`
	// Shards are the shares of a scan that it holds, until [Merge] has found all the others.
	Shards  []Shard  `json:"shards,omitempty"`
	Summary Summary  `json:"summary"`
	Sources []Source `json:"sources"`
	// Requests holds all but class ok, or every request with [Options.All].
	Requests []Request `json:"requests"`

	// ledger holds the counts from which Summary and the pattern are worked out.
	ledger []tally
}

// Summary counts every request that was added, listed or not.
type Summary struct {
	Requests   int                    `json:"requests"`
	ByClass    map[rules.Class]int    `json:"by_class"`
	ByCause    map[string]int         `json:"by_cause"`
	BySeverity map[rules.Severity]int `json:"by_severity"`
	// Duplicates counts the further copies of requests that several sources hold.
	Duplicates int `json:"duplicates"`
	// SkippedFiles counts the files that were neither captures nor logs.
	SkippedFiles int `json:"skipped_files"`
}

// Stuck returns the number of requests of severity warning or error.
func (s Summary) Stuck() int {
	return s.BySeverity[rules.SeverityError] + s.BySeverity[rules.SeverityWarning]
}

func isStuck(s rules.Severity) bool { return s == rules.SeverityError || s == rules.SeverityWarning }

// Source is one input.
type Source struct {
	Path     string  `json:"path"`
	Format   string  `json:"format"`
	Recorder *string `json:"recorder"`
	// Records counts the Units read, and Understood those that were about MCP.
	Unit       string `json:"unit"`
	Records    int    `json:"records"`
	Understood int    `json:"understood"`
	// Requests counts the requests that it holds, and Stuck those of severity warning or error.
	Requests  int      `json:"requests"`
	Stuck     int      `json:"stuck"`
	Protocols []string `json:"protocols"`
	// Zone is the time zone assumed for times that had none.
	Zone *string `json:"assumed_zone"`
	// Join is set where the source was joined with others.
	Join *Join `json:"join"`
	// Complete says that all of it could be read.
	Complete bool     `json:"complete"`
	Warnings []string `json:"warnings"`
	// Notes are its blind spots.
	Notes []string `json:"notes"`
}

// Join says how a source was aligned with the sources joined before it.
type Join struct {
	// OffsetMs was added to its times. It is nil where the sources share no timed request.
	OffsetMs *float64 `json:"clock_offset_ms"`
	// Shared counts the requests that they have in common.
	Shared int `json:"shared_requests"`
}

// Request is the finding on one request. Times in ms count from its start.
type Request struct {
	ID     ID      `json:"id"`
	Method *string `json:"method"`
	Name   *string `json:"name"`
	// Session is the hash of the session id, and RawSession the id itself with [Options.Reveal].
	Session    *string `json:"session"`
	RawSession string  `json:"raw_session,omitzero"`
	Started    *Time   `json:"started"`
	// Endpoint is a URL, or the host's name for the server where no URL was recorded.
	Endpoint  *string `json:"endpoint"`
	Client    *string `json:"client"`
	Server    *string `json:"server"`
	Protocol  *string `json:"protocol"`
	Transport *string `json:"transport"`
	// Trace holds the request ids that a vendor will ask for, by header name.
	Trace map[string]string `json:"trace"`

	// Source is the path of its [Source], and AlsoIn those of the others that hold it.
	Source string   `json:"source"`
	AlsoIn []string `json:"also_in"`
	// File and Record are where it starts. File differs from Source in a rotated log.
	File   string `json:"file"`
	Record *int   `json:"record"`
	// Fingerprint is the same for the same request in any copy of a recording.
	// It is nil where the source shows too little to tell requests apart.
	Fingerprint *string `json:"fingerprint"`

	Class      rules.Class      `json:"class"`
	Cause      string           `json:"cause"`
	Severity   rules.Severity   `json:"severity"`
	Confidence rules.Confidence `json:"confidence"`
	Candidates []string         `json:"candidates"`
	// Headline is the verdict in a sentence or two, with the two clocks.
	Headline string `json:"headline"`

	// Leg is the response on which the answer was last due, and OtherLegs the
	// retried, resumed or merely accepting ones. Leg is nil on stdio.
	Leg       *Leg  `json:"leg"`
	OtherLegs []Leg `json:"other_legs"`
	// LostMs is when the last way for an answer closed.
	LostMs   *float64 `json:"lost_ms"`
	GaveUpMs *float64 `json:"gave_up_ms"`
	// WaitedMs is how long it is known to have been pending.
	WaitedMs     *float64 `json:"waited_ms"`
	WastedWaitMs *float64 `json:"wasted_wait_ms"`
	// LostBetween is set where one joined source saw the answer and another did not.
	LostBetween *Gap       `json:"lost_between"`
	Evidence    []Evidence `json:"evidence"`
	RuledOut    []string   `json:"ruled_out"`
	Notes       []string   `json:"notes"`
	NextStep    string     `json:"next_step"`
	// ToSettle names the recording that would prove the cause, where none is proven.
	ToSettle *string `json:"to_settle"`
}

// Gap names the two sources between whose points of view an answer was lost.
type Gap struct {
	LastSeen    string `json:"last_seen"`
	FirstMissed string `json:"first_missed"`
}

// Leg is one HTTP response.
type Leg struct {
	Status      *int    `json:"status"`
	ContentType *string `json:"content_type"`
	// End is eof, error, client-abort, open or unknown.
	End     string   `json:"end"`
	EndedMs *float64 `json:"ended_ms"`
	// Body is complete, partial, not-captured or unknown.
	Body      string   `json:"body"`
	OpenedMs  *float64 `json:"opened_ms"`
	HeadersMs *float64 `json:"headers_ms"`
	// IdleMs is the silence before its end.
	IdleMs *float64 `json:"idle_ms"`
}

// Evidence is one line of a request's timeline.
type Evidence struct {
	// AtMs is a recorded time. Without one, EarliestMs and LatestMs are what bounds there are.
	AtMs       *float64 `json:"at_ms"`
	EarliestMs *float64 `json:"earliest_ms,omitzero"`
	LatestMs   *float64 `json:"latest_ms,omitzero"`
	// At is its recorded time, where the request has no start to count from.
	At *Time `json:"at,omitzero"`
	// Kind is request, headers, progress, answer, defect, server-request, end,
	// open, delete, gave-up, failed, disconnect or other.
	Kind  string `json:"kind"`
	Where string `json:"where"`
	What  string `json:"what"`
}

// ID is a JSON-RPC id as JSON: a number, a string or null.
type ID string

const nullID ID = "null"

// MarshalJSON writes the id with its own type and all its digits.
func (id ID) MarshalJSON() ([]byte, error) {
	if id == "" {
		id = nullID
	}
	return []byte(id), nil
}

// UnmarshalJSON is the inverse of [ID.MarshalJSON].
func (id *ID) UnmarshalJSON(data []byte) error {
	*id = ID(redact.Printable(string(data)))
	return nil
}

// Time is an instant in Unix milliseconds. Its JSON form is RFC 3339 in UTC.
type Time int64

// UTC returns t as a [time.Time].
func (t Time) UTC() time.Time { return time.UnixMilli(int64(t)).UTC() }

// MarshalText implements [encoding.TextMarshaler].
func (t Time) MarshalText() ([]byte, error) {
	return t.UTC().AppendFormat(nil, "2006-01-02T15:04:05.000Z"), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Time) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(time.RFC3339, string(text))
	*t = Time(parsed.UnixMilli())
	return err
}

// Package report turns verdicts into reports. A [Report] is redacted as it is
// built, and every format is written from a Report alone.
package report

import (
	"mcpaudit/rules"
)

// SchemaVersion is the version of the JSON form of a [Report].
const SchemaVersion = 1

// Report is the result of a scan. What is unknown is nil, never zero.
type Report struct {
	SchemaVersion int      `json:"schema_version"`
	Summary       Summary  `json:"summary"`
	Sources       []Source `json:"sources"`
	// Requests holds all but class ok, or every request with [Options.All].
	Requests []Request `json:"requests"`
}

// Summary counts every request that passed the filter, listed or not.
type Summary struct {
	Requests   int                    `json:"requests"`
	ByClass    map[rules.Class]int    `json:"by_class"`
	ByCause    map[string]int         `json:"by_cause"`
	BySeverity map[rules.Severity]int `json:"by_severity"`
}

// Source is one input.
type Source struct {
	Path     string  `json:"path"`
	Format   string  `json:"format"`
	Recorder *string `json:"recorder"`
	// Records counts the Units read, and Understood those that were about MCP.
	Unit       string `json:"unit"`
	Records    int    `json:"records"`
	Understood int    `json:"understood"`
	// Requests counts its requests, and Stuck those of severity warning or error.
	Requests int `json:"requests"`
	Stuck    int `json:"stuck"`
	// Zone is the time zone assumed for times that had none.
	Zone *string `json:"assumed_zone"`
	// Complete says that all of it could be read.
	Complete bool     `json:"complete"`
	Warnings []string `json:"warnings"`
	Notes    []string `json:"notes"`
}

// Request is the finding on one request. Times in ms count from its start.
type Request struct {
	ID     ID      `json:"id"`
	Method *string `json:"method"`
	Name   *string `json:"name"`
	// Session is the hash of the session id, and RawSession the id itself with [Options.Reveal].
	Session    *string `json:"session"`
	RawSession string  `json:"raw_session,omitzero"`
	Started    *string `json:"started"`
	Endpoint   *string `json:"endpoint"`
	Source     string  `json:"source"`
	Client     *string `json:"client"`
	Server     *string `json:"server"`
	Protocol   *string `json:"protocol"`
	Transport  *string `json:"transport"`
	// Trace holds the request ids that a vendor will ask for, by header name.
	Trace map[string]string `json:"trace"`

	Class      rules.Class      `json:"class"`
	Cause      string           `json:"cause"`
	Severity   rules.Severity   `json:"severity"`
	Confidence rules.Confidence `json:"confidence"`
	Candidates []string         `json:"candidates"`

	Leg          *Leg       `json:"leg"`
	GaveUpMs     *float64   `json:"gave_up_ms"`
	WastedWaitMs *float64   `json:"wasted_wait_ms"`
	Evidence     []Evidence `json:"evidence"`
	RuledOut     []string   `json:"ruled_out"`
	Notes        []string   `json:"notes"`
	NextStep     string     `json:"next_step"`
	ToSettle     *string    `json:"to_settle"`
}

// Leg is the response on which the answer was last due.
type Leg struct {
	Status      *int    `json:"status"`
	ContentType *string `json:"content_type"`
	// End is eof, error, client-abort, open or unknown.
	End     string   `json:"end"`
	EndedMs *float64 `json:"ended_ms"`
}

// Evidence is one line of a request's timeline.
type Evidence struct {
	AtMs  *float64 `json:"at_ms"`
	Where string   `json:"where"`
	What  string   `json:"what"`
}

// ID is a JSON-RPC id as JSON: a number, a string or null.
type ID string

// MarshalJSON writes the id with its own type and all its digits.
func (id ID) MarshalJSON() ([]byte, error) { return []byte(id), nil }

// UnmarshalJSON is the inverse of [ID.MarshalJSON].
func (id *ID) UnmarshalJSON(data []byte) error {
	*id = ID(data)
	return nil
}

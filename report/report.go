// Package report holds the result of a scan. A [Report] is redacted as it is built,
// and package format writes every format from a Report alone.
//
// A [Builder] collects verdicts, [Merge] puts the reports of several together, and
// [Report.Finish] applies what needs the whole.
package report

import (
	"mcpaudit/internal/redact"
	"mcpaudit/rules"
)

// SchemaVersion is the version of the JSON form of a [Report].
const SchemaVersion = 1

// Options say what a report lists and shows.
type Options struct {
	// All lists the requests of class ok too.
	All bool
	// Causes, unless it is empty, lists only the requests with one of these causes. All are counted.
	Causes []string
	// LatestFirst leads with the latest stuck request, and not with the worst.
	LatestFirst bool
	// By names the field by which the rates are broken down, or is [ByFile]. The log reader finds its values.
	By string
	// Baseline is an earlier report to compare with.
	Baseline *Report
	// Reveal turns redaction off.
	Reveal bool
	// RedactHosts hides host names too, with or without Reveal.
	RedactHosts bool
	// Final says that the report will not be merged, so that even a shard can number its hidden hosts.
	Final bool
	// Version becomes [Report.ToolVersion].
	Version string
}

// Report is the result of a scan. What is unknown is nil, never zero.
// [Report.Listed] yields its requests.
type Report struct {
	SchemaVersion int `json:"schema_version"`
	// ToolVersion is the version of the program that built it.
	ToolVersion string `json:"tool_version"`
	// Revealed says that redaction was off.
	Revealed bool `json:"revealed"`
	// Hosts says how it names hosts.
	Hosts Hosts `json:"hosts"`
	// Filtered says that some requests were kept out of the list and the counts.
	Filtered bool `json:"filtered"`
	// OnlyCauses are the causes to which the list, and not the counts, was narrowed.
	OnlyCauses []string `json:"only_causes,omitempty"`
	// By is the field whose values are the requests' groups.
	By string `json:"by,omitempty"`
	// Partial says that the scan was interrupted.
	Partial bool `json:"partial"`
	// Shards are the shares of a scan that it holds, until [Merge] has found all the others.
	Shards  []Shard  `json:"shards,omitempty"`
	Summary Summary  `json:"summary"`
	Sources []Source `json:"sources"`
	// Baseline is the comparison with [Options.Baseline].
	Baseline *Comparison `json:"baseline,omitzero"`

	// entries are the listed requests, in order of source and time, with the copies that several sources hold.
	entries []entry
	// ledger holds the counts from which Summary and the pattern are worked out.
	ledger []tally
	// copies says which source counts each request that several hold.
	copies copies
	// view is worked out when it is first needed, since most reports are only merged.
	view func() *view

	latestFirst bool
	// showsSomeHosts says that a part of the report was built without hiding them, whatever Hosts says.
	showsSomeHosts bool
	numbering      redact.Numbering
}

// Hosts is the way in which a report names hosts.
type Hosts string

// The ways to name hosts.
const (
	HostsShown Hosts = "shown"
	// HostsHashed is for reports that are still to be merged. A guess at a host can be confirmed.
	HostsHashed Hosts = "hashed"
	// HostsNumbered gives nothing away, and means nothing outside the one report.
	HostsNumbered Hosts = "numbered"
)

// Summary counts every request that was added, listed or not.
type Summary struct {
	Requests   int                    `json:"requests"`
	ByClass    map[rules.Class]int    `json:"by_class"`
	ByCause    map[string]int         `json:"by_cause"`
	BySeverity map[rules.Severity]int `json:"by_severity"`
	// ErrorsByCode counts the answers that were JSON-RPC errors, by their code or [UnknownCode].
	ErrorsByCode map[string]int `json:"errors_by_code"`
	// Duplicates counts the further copies of requests that several sources hold.
	Duplicates int `json:"duplicates"`
	// SkippedFiles counts the files that were neither captures nor logs.
	SkippedFiles int `json:"skipped_files"`
}

// UnknownCode is the key of the error answers whose source does not show their code.
const UnknownCode = "unknown"

// Stuck returns the number of requests of severity warning or error.
func (s Summary) Stuck() int {
	return s.BySeverity[rules.SeverityError] + s.BySeverity[rules.SeverityWarning]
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
	// IdleBreaks is set where it shows streams that broke while no call was waiting.
	IdleBreaks *IdleBreaks `json:"idle_breaks,omitzero"`
	// Notes are its blind spots.
	Notes []string `json:"notes"`
}

// IdleBreaks are no finding, but people who see them in a log ask about them.
type IdleBreaks struct {
	Count int `json:"count"`
	// First is where the first one is, and IdleMs how long nothing had been sent before it.
	First  Place    `json:"first"`
	IdleMs *float64 `json:"idle_ms"`
}

// Join says how a source was aligned with the sources joined before it.
type Join struct {
	// OffsetMs was added to its times. It is nil where the sources share no timed request.
	OffsetMs *float64 `json:"clock_offset_ms"`
	// Shared counts the requests that they have in common.
	Shared int `json:"shared_requests"`
}

package capture

import "fmt"

// Source describes one input as a whole. A reader returns it after its events.
type Source struct {
	// Path names the input as the user gave it. The caller of a reader sets it.
	Path string `json:"path,omitzero"`
	// Parts names the files of a rotated log, oldest first.
	Parts []string `json:"parts,omitzero"`
	// Format is "har", "log" or "pcap".
	Format string `json:"format"`
	// Recorder names the program that wrote the input, in the reader's own
	// words. It never holds captured text.
	Recorder string `json:"recorder,omitzero"`
	// Unit is what [Event.Record] counts: "entry", "line" or "packet".
	Unit string `json:"unit,omitzero"`
	// Records is the number of units read.
	Records int `json:"records,omitzero"`
	// Understood is the number of them that were about MCP.
	Understood int `json:"understood,omitzero"`
	// Last is the latest time in the input, other traffic included.
	Last Time `json:"last,omitzero"`
	// Zone is the time zone assumed for times that had none.
	Zone string `json:"zone,omitzero"`
	// Lanes describes each [Event.Lane]. One that is missing hides nothing.
	Lanes map[string]Lane `json:"lanes,omitzero"`
	// Notes are blind spots that matter to this input. They never quote it.
	Notes []string `json:"notes,omitzero"`
	// Warnings say what could not be read, and where. They never quote the input.
	Warnings []string `json:"warnings,omitzero"`
	// Cut says that the input stops before its end.
	Cut bool `json:"cut,omitzero"`
	// Skipped counts the records that could not be read.
	Skipped int `json:"skipped,omitzero"`
}

// maxWarnings keeps a file of nothing but bad records from filling the report.
const maxWarnings = 20

// Skip counts a record that could not be read, with a warning that says why.
func (s *Source) Skip(format string, args ...any) {
	s.Skipped++
	switch {
	case s.Skipped <= maxWarnings:
		s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
	case s.Skipped == maxWarnings+1:
		s.Warnings = append(s.Warnings, "further unreadable records are counted, and not listed")
	}
}

// Stop marks the input as cut off, with a warning that says where.
func (s *Source) Stop(format string, args ...any) {
	s.Cut = true
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// Damaged reports whether some of the input could not be read.
func (s *Source) Damaged() bool { return s.Cut || s.Skipped > 0 }

// Where names a record for a person: "incident.har entry 5" or "app.log:812".
func (s *Source) Where(part, record int) string {
	path := s.Path
	if part >= 0 && part < len(s.Parts) {
		path = s.Parts[part]
	}
	switch {
	case record == 0:
		return path
	case s.Unit == "line":
		return fmt.Sprintf("%s:%d", path, record)
	}
	return fmt.Sprintf("%s %s %d", path, s.Unit, record)
}

// Lane is one point of view within a source: a process, a container or a
// server's channel. Each lane has its own request ids and blind spots.
type Lane struct {
	// Server is the host's name for the server. It stands in for a missing URL.
	Server    string    `json:"server,omitzero"`
	Transport Transport `json:"transport,omitzero"`
	SDK       SDK       `json:"sdk,omitzero"`
	Vantage   Vantage   `json:"vantage,omitzero"`
	Hides     Hidden    `json:"hides,omitzero"`
	// Advice names the setting that would make this lane show more.
	Advice string `json:"advice,omitzero"`
}

// Hidden is a set of things that a lane never or not always shows.
type Hidden uint32

// What a lane can hide.
const (
	// HidesHeaders: a successful response may have no KindHeaders.
	HidesHeaders Hidden = 1 << iota
	// HidesAccepted: a 202 to a request leaves no trace.
	HidesAccepted
	// HidesFailures: a POST that failed leaves no trace.
	HidesFailures
	// HidesCleanEnds: a stream that ends cleanly leaves no trace.
	HidesCleanEnds
	// HidesBreaks: a stream that breaks, or a process that exits, leaves no trace.
	HidesBreaks
	// HidesDeletes: a DELETE of the session leaves no trace.
	HidesDeletes
	// HidesSessions: a request without Session may still have carried one.
	HidesSessions
	// HidesResumption: event ids and the GETs that resume a leg leave no trace.
	HidesResumption
	// HidesUnfinished: an event without its blank line leaves no trace.
	HidesUnfinished
	// HidesEventNames: an event under another name leaves no trace.
	HidesEventNames
	// HidesInvalid: an event that is no JSON-RPC message leaves no trace.
	HidesInvalid
	// HidesStrays: an answer under another id leaves no trace.
	HidesStrays
	// HidesProgress: progress notifications leave no trace.
	HidesProgress
	// HidesServerRequests: the server's requests, or their replies, leave no trace.
	HidesServerRequests
	// HidesAnswers: a request may have been answered without a trace.
	HidesAnswers
	// HidesGiveUps: the caller may have timed out without a trace.
	HidesGiveUps
	// HidesCancels: some of what the client sent is missing, perhaps a cancellation.
	HidesCancels
	// HidesOpenLegs: an exchange that was still open may be missing altogether.
	HidesOpenLegs
	// HidesProtocol: nothing shows that the traffic is MCP.
	HidesProtocol
	// HidesAborts: the client closing a leg leaves no trace.
	HidesAborts

	// HidesHTTP is what a log of JSON-RPC messages alone leaves out.
	HidesHTTP = HidesHeaders | HidesAccepted | HidesFailures | HidesCleanEnds | HidesBreaks | HidesDeletes |
		HidesSessions | HidesResumption | HidesUnfinished | HidesEventNames
)

var hiddenNames = []string{
	"headers", "accepted", "failures", "clean-ends", "breaks", "deletes", "sessions", "resumption", "unfinished",
	"event-names", "invalid", "strays", "progress", "server-requests", "answers", "give-ups", "cancels", "open-legs", "protocol",
	"aborts",
}

// Any reports whether one of things is hidden.
func (h Hidden) Any(things Hidden) bool { return h&things != 0 }

// Transport is an MCP transport. The zero value is unknown.
type Transport uint8

// The transports.
const (
	// Streamable is Streamable HTTP.
	Streamable Transport = iota + 1
	// Legacy is the HTTP+SSE transport of 2024-11-05.
	Legacy
	// Stdio is a child process's standard input and output.
	Stdio
)

var transportNames = []string{"", "streamable-http", "http+sse", "stdio"}

// SDK is a client library whose habits are known. The zero value is unknown.
type SDK uint8

// The client libraries.
const (
	// TypeScript is a JavaScript client of unknown make and version.
	TypeScript SDK = iota + 1
	TypeScript1
	TypeScript2
	Python
	Go
)

var sdkNames = []string{"", "javascript", "typescript-sdk 1.x", "typescript-sdk 2.x", "python-sdk", "go-sdk"}

// Vantage is where a lane was recorded, on the way from the server to the caller.
type Vantage uint8

// The vantage points, in the order in which an answer passes them. The zero value is the wire.
const (
	// AtWire is a proxy or a packet capture.
	AtWire Vantage = iota
	// AtClient is inside the client.
	AtClient
)

var vantageNames = []string{"wire", "client"}

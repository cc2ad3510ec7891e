// Package errortext finds the errors of MCP clients in any log or paste.
//
// An application's own words mean nothing here: only the texts of package catalog, and the frames and
// properties around them. Lines become records, a record gives one sighting of an error, and the
// sightings of one failure become one request.
package errortext

import (
	"slices"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Dialect reads the lines that no program's own dialect has taken.
var Dialect = dialect.Dialect{
	Name: "error texts",
	Docs: "Any log or paste that holds an MCP client's error: behind a prefix, in a JSON field or in a stack trace. " +
		"It shows failures only, so each failure is one request, and a healthy log has none. " +
		"[Error texts](error-texts.md) lists what is recognised.",
	Markers: markers(),
	Samples: []string{
		"[2026-12-29T11:27:21.309Z] client reported a problem Error: SSE stream disconnected: TypeError: terminated\n" +
			"[2026-12-29T11:27:22.932Z] error in lookup McpError: MCP error -32001: Request timed out",
		`{"time":"2026-12-29T11:28:48.424Z","level":"ERROR","err":"calling \"tools/call\": request terminated without response"}`,
	},
	Writer:       dialect.Client,
	Shows:        dialect.Protocol,
	MayShow:      dialect.Answers,
	Turn:         dialect.Fallback,
	LinesBefore:  dialect.MaxLinesBefore,
	StderrLabels: stderrLabels,
	New:          func(s *dialect.Stream) dialect.Reader { return &reader{stream: s} },
}

// mentions show that a log is about MCP, though they are no error.
var mentions = []string{"modelcontextprotocol", "mcp server", "mcp client", "mcp tool", "tools/call"}

// stderrLabels stand before a line of a stdio server's stderr in Gemini CLI, Zed, and the C# and Java SDKs.
var stderrLabels = []string{"[MCP STDERR (", "context server stderr:", "received stderr log:", "STDERR Message received:"}

// toolMessageHead is the first line of a LangChain message as Node prints it.
const toolMessageHead = "ToolMessage {"

func markers() []string {
	all := slices.Concat(catalog.Markers(), catalog.ClientSigns(), mentions, stderrLabels, tracebackMarkers, markerPieces())
	all = append(all, toolMessageHead)
	// A shorter marker is that of a runtime's text, which counts only beside a longer one.
	return slices.DeleteFunc(all, func(marker string) bool { return len(marker) < dialect.MinMarker })
}

type reader struct {
	stream *dialect.Stream
	// open is the record that the next line may continue, if there is one.
	open *record
	// sightings are kept to the end: only then is it known whether the log is about MCP, and what
	// other dialects have found in it.
	sightings []sighting
	stderr    []dialect.Place
	// latest is the time of the latest record.
	latest   capture.Time
	timeline dialect.Timeline
	// mentionsMCP says that some line names MCP, if only in a URL.
	mentionsMCP bool
	// tookLine says that some line is an MCP client's error by itself.
	tookLine bool
}

func (r *reader) Read(line *lines.Line) bool {
	text := line.String()
	line = recordBehindPrefix(line)
	if r.open != nil && !line.IsJSON && !r.stream.Missed() && r.open.take(text, line.Number) {
		r.stream.Follow(1)
		return false
	}
	r.closeRecord()
	r.mentionsMCP = r.mentionsMCP || namesMCP(text)
	if containsAny(text, stderrLabels) {
		r.stderr = append(r.stderr, r.placeOf(line).Place)
		return false
	}
	var isMCPError bool
	if line.IsJSON {
		isMCPError = r.readJSON(line)
	} else {
		isMCPError = r.openRecord(line)
	}
	// Beside a program's own lines, an error mostly repeats what those say.
	takes := isMCPError && r.stream.Others().Requests == 0
	r.tookLine = r.tookLine || takes
	return takes
}

func (r *reader) readJSON(line *lines.Line) bool {
	if !mayMatter(line.String(), line.Number) && !mayQuoteRich(line.String()) {
		return false
	}
	found, ok := errorInJSON(line)
	if !ok {
		return false
	}
	r.add(found, r.placeOf(line), line.Number)
	return found.certainty == certain
}

// openRecord starts a record at a line that holds a known text, or that may lead to one. It reports
// whether the line by itself is an MCP client's error.
func (r *reader) openRecord(line *lines.Line) bool {
	text := line.String()
	rich := r.richRecordOf(line)
	if rich == nil {
		text = withoutRichInFields(text)
	}
	reading, known := catalog.ReadWith(text, "")
	if rich != nil {
		line = r.withRichTime(line)
	} else if !known && !startsTraceback(text) && !catalog.InClient(text) && !strings.HasSuffix(text, toolMessageHead) {
		return false
	}
	r.open = newRecord(text, r.placeOf(line))
	r.open.rich = rich
	r.open.hasOpenBody = known && reading.Entry.Fact == catalog.Refused && reading.Text != "" && !endsBody(text)
	r.stream.Follow(1)
	return known && reading.Writer == catalog.OnlyMCP && !isQuoted(reading, text)
}

func (r *reader) closeRecord() {
	record := r.open
	r.open = nil
	if record != nil && record.rich != nil {
		record.unwrap()
	}
	if record == nil || !mayMatter(record.head+"\n"+strings.Join(record.rest, "\n"), record.start.Line) {
		return
	}
	if found, ok := errorInRecord(record); ok {
		r.add(found, record.start, record.lastLine)
	}
}

// bareTexts may be an MCP client's with no sign of that, and .NET escapes the quotes of any text in JSON.
var bareTexts = []string{"Connection closed", "TypeError: terminated", "is not valid JSON", `\u00`}

// mayMatter quickly rules out the errors of a log's other libraries, which are most of them.
func mayMatter(record string, line int) bool {
	return line <= pasteLines || namesMCP(record) || containsAny(record, catalog.ClientSigns()) ||
		containsAny(record, bareTexts) || catalog.HoldsOwnText(record)
}

func (r *reader) add(found found, at moment, lastLine int) {
	if found.certainty == foreign && !found.isOmen() {
		return
	}
	r.sightings = append(r.sightings, sighting{found: found, at: at, lastLine: lastLine})
	r.mentionsMCP = r.mentionsMCP || found.certainty == certain
	if found.certainty != plausible {
		return
	}
	// "mcp" is too short for a marker, so a URL that holds it is only seen from here.
	for text := range r.stream.Preceding() {
		r.mentionsMCP = r.mentionsMCP || namesMCP(string(text))
	}
}

// namesMCP reports whether text has MCP as a word, or the protocol's full name.
func namesMCP(text string) bool {
	lower := strings.ToLower(text)
	if containsAny(lower, []string{"modelcontextprotocol", "tools/call"}) {
		return true
	}
	return strings.Contains(lower, "mcp") && mcpWord.MatchString(lower)
}

// pasteLines is the size up to which an input is taken for a paste: someone picked these lines as MCP's.
const pasteLines = 4

func (r *reader) Finish() {
	r.closeRecord()
	isPaste := r.stream.Here().Line <= pasteLines
	var story story
	for _, s := range r.sightings {
		story.add(s, s.counts(r.mentionsMCP, isPaste))
		// Its frames, or the rest of the log, may be all that shows an error to be MCP's.
		if !r.tookLine && r.stream.Others().Requests == 0 && s.counts(r.mentionsMCP, false) && !s.isOmen() {
			r.stream.Understood(1)
		}
	}
	story.emit(r.stream, r.stderr)
}

package errortext

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/marker"
	"mcpaudit/logs/internal/pylog"
)

// Python's rich wraps a message in a column and draws a box around a traceback, so that an error's words may be
// split anywhere. Such a record is read after its last line.

// markerPieces cuts the Python SDK's long markers between words, so that some piece is whole wherever they are wrapped.
// An error with a short marker is found by its class or its traceback.
func markerPieces() (pieces []string) {
	// A shorter piece is common in any log.
	const minPiece = 15
	for _, entry := range catalog.Entries() {
		if entry.SDK != capture.Python && entry.SDK != capture.Python2 {
			continue
		}
		for rest := entry.Marker; len(rest) > 2*minPiece; {
			endOfWord, after, _ := strings.Cut(rest[minPiece:], " ")
			if len(after) >= minPiece {
				pieces = append(pieces, rest[:minPiece]+endOfWord, after)
			}
			rest = after
		}
	}
	// Traceback (most recent call last), which a narrow box cuts short.
	return append(pieces, "Traceback (most")
}

var markerSet = sync.OnceValue(func() *marker.Set {
	set := new(marker.Set)
	for _, text := range markers() {
		set.Add(text, 0)
	}
	return set
})

// richRecordOf returns the record of rich's that a line with a marker starts or continues, or nil.
func (r *reader) richRecordOf(line *lines.Line) *pylog.RichRecord {
	// The line after a record is offered too. If it started another, all of the log would be followed.
	if markerSet().Match(line.Text) == (marker.Owners{}) {
		return nil
	}
	text := line.String()
	rich := pylog.StartRich(text)
	if rich == nil && pylog.MayContinueRich(text) {
		return r.richRecordAbove(text)
	}
	return rich
}

// richRecordAbove returns the record that a line continues, where the earlier lines hold no marker, or nil.
func (r *reader) richRecordAbove(text string) *pylog.RichRecord {
	further := []string{text}
	for above := range r.stream.Preceding() {
		rich := pylog.StartRich(string(above))
		if rich == nil && !pylog.MayContinueRich(string(above)) {
			return nil
		}
		if rich == nil {
			further = append(further, string(above))
			continue
		}
		for _, text := range slices.Backward(further) {
			if !rich.Take(text) {
				return nil
			}
		}
		return rich
	}
	return nil
}

// withRichTime returns a line that has the time of this one's record. Rich leaves out a time that is the same as the
// one above.
func (r *reader) withRichTime(line *lines.Line) *lines.Line {
	written := pylog.RichTime(line.Text)
	for above := range r.stream.Preceding() {
		if written != "" || !lines.StartsWith(line.Text, " ") {
			break
		}
		written = pylog.RichTime(above)
	}
	if written == "" || line.WrapperTime.Recorded {
		return line
	}
	return lines.Parse([]byte(written))
}

// unwrap makes the record what a plain format would have written.
func (r *record) unwrap() {
	plain := r.rich.Lines()
	r.head = plain[0]
	r.rest = plain[1:]
	r.rich = nil
}

// level=error msg="[12/25/26 10:00:00] ERROR    call failed: Timed out while   app.py:12\n                   waiting for"
var quotedLines = regexp.MustCompile(`=(?:"((?:[^"\\]|\\.)*\\n(?:[^"\\]|\\.)*)|'((?:[^'\\]|\\.)*\\n(?:[^'\\]|\\.)*))`)

// mayQuoteRich quickly rules out the lines that have no wrapped record or box in a quoted value.
func mayQuoteRich(line string) bool {
	return strings.Contains(line, `\n`) && containsAny(line, []string{`\n         `, `\n│`, ".py:"})
}

// withoutRichInFields unwraps what rich has printed within the quoted values of a line, which stay quoted.
func withoutRichInFields(line string) string {
	if !mayQuoteRich(line) {
		return line
	}
	return quotedLines.ReplaceAllStringFunc(line, func(field string) string {
		const start = len(`="`)
		return field[:start] + escape.Replace(pylog.WithoutRich(unescape.Replace(field[start:])))
	})
}

var escape = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\t", `\t`, `"`, `\"`)

package pipeline

import (
	"io"
	"time"

	"mcpaudit/internal/clock"
	"mcpaudit/internal/limit"
	"mcpaudit/internal/text"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/wrapper"
)

// FirstTime returns the time of the first record of r that has one, whatever program wrote it, or zero.
func FirstTime(r io.Reader, zone *time.Location) time.Time {
	finder := &timeFinder{parser: clock.Parser{Zone: zone}}
	opts := lines.Options{
		MaxRecord: limit.Record, IsHeader: wrapper.IsHeader, Lists: wrapper.Lists, Timestamp: wrapper.Timestamp,
	}
	lines.Read(text.NewReader(r), opts, finder)
	return finder.first
}

type timeFinder struct {
	parser clock.Parser
	first  time.Time
}

func (f *timeFinder) Line(line *lines.Line, _ bool) {
	if !f.first.IsZero() {
		return
	}
	t, err := f.parser.Parse(wrapper.Timestamp(line))
	// Syslog's times have no year, and cannot be compared across files.
	if err == nil && t.Year() > wrapper.AnyYear {
		f.first = t
	}
}

func (*timeFinder) Begin(lines.Survey)       {}
func (*timeFinder) Attentive() bool          { return true }
func (*timeFinder) Expect([]lines.Line)      {}
func (*timeFinder) Skipped([]byte)           {}
func (*timeFinder) KeepSkipped()             {}
func (*timeFinder) Damage(int, string, bool) {}

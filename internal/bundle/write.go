package bundle

import (
	"archive/zip"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/internal/redact"
	"mcpaudit/report"
)

// Contents is what a bundle is made from.
type Contents struct {
	// Evidence is whole and as captured, and Report is the report on it.
	Evidence
	Report *report.Report
	// Options are those that Report was built with.
	Options report.Options
	// Keeps is the filter that Report was built with, or nil.
	Keeps func(*analyze.Request) bool
	Files []Input
}

// Write writes a bundle. Faithful says that its evidence was judged again and
// gave the same verdicts, which redaction could in principle prevent.
func Write(w io.Writer, c Contents) (faithful bool, err error) {
	evidence, faithful := excerpt(c)
	archive := &archive{Writer: zip.NewWriter(w)}
	archive.add(manifestName, func(w io.Writer) error { return writeJSON(w, c.manifest()) })
	for _, name := range []string{"report.md", "report.html", "report.json"} {
		format, _ := report.FormatOfFile(name)
		archive.add(name, func(w io.Writer) error { return format.Write(w, c.Report, report.Style{}) })
	}
	archive.add(evidenceName, evidence.store)
	copies := 0
	for _, in := range evidence.Sources {
		if log := harOf(in, c.Report.ToolVersion); log != nil {
			copies++
			archive.add(fmt.Sprintf("redacted-%d.har", copies), func(w io.Writer) error { return writeJSON(w, log) })
		}
	}
	if archive.err != nil {
		return false, archive.err
	}
	return faithful, archive.Close()
}

func (c *Contents) policy() redact.Policy {
	return redact.Policy{Reveal: c.Options.Reveal, HideHosts: c.Options.RedactHosts}
}

func (c *Contents) manifest() manifest {
	m := manifest{
		Version: Version, ToolVersion: c.Report.ToolVersion, Revealed: c.Options.Reveal,
		Join: c.Join, StuckAfterMs: c.StuckAfter.Milliseconds(), Inputs: slices.Clone(c.Files),
	}
	for i := range m.Inputs {
		m.Inputs[i].Path = redact.Printable(m.Inputs[i].Path)
	}
	return m
}

// archive is a zip that keeps its first error.
type archive struct {
	*zip.Writer
	err error
}

// epoch is the earliest date that a zip can hold. With it, the same input gives the same bytes.
var epoch = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

func (a *archive) add(name string, write func(io.Writer) error) {
	if a.err != nil {
		return
	}
	var member io.Writer
	if member, a.err = a.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: epoch}); a.err == nil {
		a.err = write(member)
	}
}

var jsonOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

func writeJSON(w io.Writer, v any) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, jsonOptions, jsontext.WithIndent(" ")), v, jsonOptions)
}

// store writes the evidence in its stored form.
func (ev Evidence) store(w io.Writer) error {
	var line []byte
	for _, in := range ev.Sources {
		if _, err := w.Write(capture.AppendSource(line[:0], *in.Source)); err != nil {
			return err
		}
		for e := range in.Evidence.Events() {
			line = capture.AppendEvent(line[:0], e)
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
	}
	return nil
}

package dialecttest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"mcpaudit/internal/verdicttest"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/pipeline"
	"mcpaudit/rules"
)

// checkLog runs the checks that hold for any log of any dialect.
func checkLog(t *testing.T, d dialect.Dialect, reader *pipeline.Pipeline, log string) {
	t.Helper()
	plain := read(reader, log)
	checkEvents(t, plain)
	checkSecrets(t, plain)
	checkMarkers(t, d, plain, log)
	checkForms(t, reader, plain, log)
	checkCuts(t, reader, log)
}

// checkEvents checks that every event is well formed, has a declared lane, and points into the log.
func checkEvents(t *testing.T, r *reading) {
	t.Helper()
	for _, e := range r.events {
		if err := e.Validate(); err != nil {
			t.Fatalf("line %d: %v: %+v", e.Record, err, e)
		}
		_, declared := r.source.Lanes[e.Lane]
		if !declared || e.Record < 1 || e.Record > r.source.Records {
			t.Fatalf("%+v is no event of a log of %d lines", e, r.source.Records)
		}
	}
}

func checkSecrets(t *testing.T, r *reading) {
	t.Helper()
	for _, e := range r.events {
		// A route is only ever compared.
		e.Route = ""
		if dump := fmt.Sprintf("%+v", e); strings.Contains(dump, "SECRET") {
			t.Errorf("a secret reached an event: %s", dump)
		}
	}
	source := r.source
	source.Lanes = nil
	for _, lane := range r.source.Lanes {
		source.Notes = append(slices.Clip(source.Notes), fmt.Sprintf("%+v", lane))
	}
	if dump := fmt.Sprintf("%+v", source); strings.Contains(dump, "SECRET") {
		t.Errorf("a secret reached the source: %s", dump)
	}
}

// checkMarkers checks that the markers lose nothing: a reader that is offered every line finds the same.
func checkMarkers(t *testing.T, d dialect.Dialect, plain *reading, log string) {
	t.Helper()
	d.Markers = nil
	want := describe(read(pipeline.New(d), log).findings())
	if difference := firstDifference(describe(plain.findings()), want); difference != "" {
		t.Errorf("the markers miss a line that the reader needs: %s", difference)
	}
}

// checkForms checks that the log gives the same verdicts as people save it, and as platforms store it.
func checkForms(t *testing.T, reader *pipeline.Pipeline, plain *reading, log string) {
	t.Helper()
	want := verdicttest.Summary(plain.findings())
	forms := map[string]string{
		"CRLF and a byte order mark": "\uFEFF" + strings.ReplaceAll(log, "\n", "\r\n"),
		"a title and blank lines":    "A title\n\n" + strings.ReplaceAll(log, "\n", "\n\n"),
	}
	if !isDocument(log) {
		forms["Compose"] = "web-1  | " + strings.ReplaceAll(strings.TrimSuffix(log, "\n"), "\n", "\nweb-1  | ") + "\n"
		forms["grep"] = "app.log:7:" + strings.ReplaceAll(strings.TrimSuffix(log, "\n"), "\n", "\napp.log:7:") + "\n"
		forms["Docker"] = untimedDocker(log)
	}
	for name, text := range forms {
		if got := verdicttest.Summary(read(reader, text).findings()); got != want {
			t.Errorf("with %s: got %q, want %q", name, got, want)
		}
	}
}

// isDocument reports whether a log is JSON that spans lines, which no platform stores line by line.
func isDocument(log string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(log), "\n")
	return strings.TrimSpace(first) == "{" || strings.TrimSpace(first) == "[" || strings.HasPrefix(first, `[{`)
}

// checkCuts checks that a log that stops early proves no fault that the whole does not have, and that half a
// line proves none that the log does not prove either without the line or with all of it.
func checkCuts(t *testing.T, reader *pipeline.Pipeline, log string) {
	t.Helper()
	all := slices.Collect(strings.Lines(log))
	// Each cut costs a reading of the log, so a long one is cut in some lines only.
	step := 1 + len(all)*len(log)/cutBudget()
	whole := provenFaults(reader, log)
	start := 0
	for i, line := range all {
		end := start + len(line)
		if i%step == 0 {
			allowed := slices.Concat(whole, provenFaults(reader, log[:start]), provenFaults(reader, log[:end]))
			for cut := len(line) - 2; cut > 0; cut -= 1 + len(line)/cutsPerLine {
				for _, cause := range provenFaults(reader, log[:start+cut]) {
					if !slices.Contains(allowed, cause) {
						t.Fatalf("a cut after %q proves %s", line[:cut], cause)
					}
				}
			}
		}
		start = end
	}
}

const cutsPerLine = 4

// cutBudget is the product of a log's lines and bytes up to which every line is cut.
func cutBudget() int {
	if os.Getenv("MCPAUDIT_LONG_TESTS") == "" {
		return 100_000
	}
	return 20_000_000
}

func provenFaults(reader *pipeline.Pipeline, log string) []string {
	var causes []string
	for _, f := range read(reader, log).findings() {
		if f.Confidence == rules.Proven && f.Severity == rules.SeverityError {
			causes = append(causes, f.Cause)
		}
	}
	return causes
}

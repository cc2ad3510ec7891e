package live

import (
	"os"
	"strings"
	"testing"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/har"
	"mcpaudit/internal/record"
	"mcpaudit/rules"
)

type verdict struct {
	Method, Name, Cause string
	Confidence          rules.Confidence
	Candidates          []string
	End                 string
}

// scan diagnoses a HAR or a journal.
func scan(t testing.TB, path string) (verdicts []verdict) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var evidence analyze.Evidence
	var source capture.Source
	if strings.HasSuffix(path, record.JournalSuffix) {
		err = capture.ReadStored(file, evidence.Add, func(s capture.Source) { source = s })
	} else {
		source, err = har.Read(file, har.Options{}, evidence.Add)
	}
	if err != nil || source.Damaged() {
		t.Fatal(err, source.Warnings)
	}
	for request := range evidence.Requests(&source) {
		v := rules.Judge(request, rules.Options{})
		verdicts = append(verdicts, verdict{request.Method, request.Name, v.Cause, v.Confidence, v.Candidates, request.Leg().End.String()})
	}
	return verdicts
}

// wantOnly checks that the one tool call has a proven cause, and that all else went well.
func wantOnly(t testing.TB, verdicts []verdict, cause string) {
	t.Helper()
	calls := 0
	for _, v := range verdicts {
		switch {
		case v.Method == "tools/call":
			if calls++; v.Cause != cause || v.Confidence != rules.Proven {
				t.Errorf("got %+v, want %s proven", v, cause)
			}
		case v.Cause != "answered" && v.Cause != "expected":
			t.Errorf("unexpected finding: %+v", v)
		}
	}
	if calls != 1 {
		t.Errorf("found %d tool calls in %+v", calls, verdicts)
	}
}

func byName(verdicts []verdict) map[string]verdict {
	named := map[string]verdict{}
	for _, v := range verdicts {
		named[v.Name] = v
	}
	return named
}

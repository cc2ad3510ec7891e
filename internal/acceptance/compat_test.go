package acceptance

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"mcpaudit/report"
)

const compat = root + "/testdata/compat/"

func outline(r *report.Report) string {
	var parts []string
	requests := listed(r)
	slices.SortStableFunc(requests, func(a, b report.Request) int { return cmp.Compare(*a.Started, *b.Started) })
	for _, request := range requests {
		part := fmt.Sprint(request.ID, " ", request.Cause, " ", request.Confidence)
		if request.WastedWaitMs != nil {
			part += fmt.Sprintf(" %.0f ms", *request.WastedWaitMs)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func TestStoredEvidenceOpensWhole(t *testing.T) {
	t.Chdir(compat)
	for _, tc := range []struct {
		args    string
		records int
		want    string
	}{
		{"v1/bundle.zip", 9, "0 answered proven, 1 answered proven, 2 answered proven, 3 leg-lost proven 956 ms, 4 answered proven"},
		{"v1/recording.har", 5, "0 answered proven, 1 leg-lost proven 977 ms"},
		{"v1/recording.har.journal", 5, "0 answered proven, 1 leg-lost proven 977 ms"},
		{"v1/events.log", 21, "0 answered proven, 1 leg-lost proven 299 ms, 2 leg-lost proven 298 ms, 3 answered proven"},
		{"v2/bundle.zip", 23, "null leg-lost likely 3053 ms"},
		{"v2/recording.har", 4, "0 answered proven, 1 leg-lost proven"},
		{"v2/recording.har.journal", 4, "0 answered proven, 1 leg-lost proven"},
		{"v2/other-arguments.har", 2, "1 http-error proven, 1 answered proven"},
		{"v2/stdio.jsonl", 5, "0 answered proven, 1 answered proven, 0 answered proven, 1 process-exited proven, 0 answered proven, 1 malformed-response proven"},
		{"v2/events.log", 33, `"server-discover-probe-1" answered proven, 0 answered proven, 1 leg-lost proven 1901 ms, ` +
			`"server-discover-probe-1" answered proven, 0 answered proven, 1 wrong-event-name proven 1938 ms`},
		{"--map v1/mapping.json v1/mapped.log", 9, "1 answered proven, 2 leg-lost proven 44988 ms"},
	} {
		got, r := scan(t, nil, strings.Fields(tc.args)...)
		if r.status != 1 || r.stderr != "" || got.Sources[0].Records != tc.records || outline(got) != tc.want {
			t.Errorf("%s: exit %d, %d records: %s\n%s", tc.args, r.status, got.Sources[0].Records, outline(got), r.stderr)
		}
	}
}

func TestStoredFilesStayValid(t *testing.T) {
	for _, name := range []string{"events.log", "mapping.json", "report.json"} {
		paths, _ := filepath.Glob(compat + "*/" + name)
		if r := run(nil, append([]string{"validate"}, paths...)...); r.status != 0 {
			t.Errorf("%s: exit %d: %s%s", name, r.status, r.stdout, r.stderr)
		}
	}
}

func TestStoredReportsLoseNothing(t *testing.T) {
	for _, version := range []string{"v1", "v2"} {
		t.Run(version, func(t *testing.T) { checkStoredReports(t, compat+version) })
	}
}

func checkStoredReports(t *testing.T, folder string) {
	bundle, err := zip.OpenReader(folder + "/bundle.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer bundle.Close()
	bundled, err := fs.ReadFile(bundle, "report.json")
	if err != nil {
		t.Fatal(err)
	}
	for name, stored := range map[string][]byte{"report.json": read(t, folder+"/report.json"), "the bundle's report": bundled} {
		r := run(stored, "merge", "--all", "--format", "json", "-")
		var before, after any
		if json.Unmarshal(stored, &before) != nil || json.Unmarshal([]byte(r.stdout), &after) != nil {
			t.Fatalf("%s: exit %d: %s", name, r.status, r.stderr)
		}
		if missing := lost("", before, after); len(missing) > 0 {
			t.Errorf("%s: lost or changed: %v", name, missing)
		}
	}
}

// lost lists the values of before that after lacks. Later versions may add members.
func lost(path string, before, after any) (paths []string) {
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		for name, value := range before {
			paths = append(paths, lost(path+"/"+name, value, after[name])...)
		}
		slices.Sort(paths)
		return paths
	case []any:
		if after, _ := after.([]any); len(after) == len(before) {
			for i := range before {
				paths = append(paths, lost(fmt.Sprint(path, "/", i), before[i], after[i])...)
			}
			return paths
		}
	}
	if !reflect.DeepEqual(before, after) {
		return []string{path}
	}
	return nil
}

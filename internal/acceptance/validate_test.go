package acceptance

import (
	"strings"
	"testing"
)

func TestValidate(t *testing.T) {
	_, report := scan(t, nil, root+"/testdata/fixtures/sse-eof/ts-sdk1.mitm-stream.har")
	const good = `{"time":1793697242010,"mcp_event":"request","id":1,"method":"ping"}` + "\n"
	for name, tc := range map[string]struct {
		input  string
		status int
		want   []string
	}{
		"an event log among other lines": {"starting\n" + `{"msg":"x","a":{"mcp_event":1}}` + "\n" + good, 0, []string{"-: a valid event log (events: 1)"}},
		"bad events": {
			good + `{"time":"noon","mcp_event":"leg_end","id":1,"end":"SECRET"}` + "\n\n" + `{"mcp_event":"settled","id":1}` + "\n" + `{"mcp_event":"requ`, 1,
			[]string{"line 2: end: must be one of", "line 2: time: the time is in no known", "line 4: outcome: is required", "line 4: time: is required", "line 5: invalid JSON"},
		},
		"a mapping file": {"\uFEFF" + string(read(t, root+"/examples/mappings/gateway.map.json")), 0, []string{"a valid mapping file"}},
		"a bad mapping file": {
			"{\n\"mcpaudit_mapping\": 1,\n\"events\": [\n{\"event\": \"request\", \"when\": {\"a\": 1},\n\"feilds\": {}},\n{\"event\": \"reply\"}\n]}", 1,
			[]string{"line 5: events.0.feilds: is not a known field", "line 6: events.1.event: must be one of", "line 6: events.1.when: is required"},
		},
		"a report":       {report.stdout, 0, []string{"a valid report"}},
		"a bad report":   {strings.Replace(report.stdout, `"confidence": "proven"`, `"confidence": "SECRET"`, 1), 1, []string{"requests.0.confidence: must be one of"}},
		"something else": {"hello\n", 1, []string{"no line has an mcp_event"}},
	} {
		r := run([]byte(tc.input), "validate", "-")
		lines := strings.Split(strings.TrimSpace(r.stdout), "\n")
		if r.status != tc.status || len(lines) != len(tc.want) || strings.Contains(r.stdout, "SECRET") {
			t.Errorf("%s: exit %d:\n%s%s", name, r.status, r.stdout, r.stderr)
			continue
		}
		for i, want := range tc.want {
			if !strings.Contains(lines[i], want) {
				t.Errorf("%s: got %q, want %q in it", name, lines[i], want)
			}
		}
	}
}

func TestSchemasNeedNoNetwork(t *testing.T) {
	for _, name := range []string{"event", "mapping", "report"} {
		r := run(nil, "schema", name)
		if r.status != 0 || !strings.Contains(r.stdout, "draft-07") || strings.Count(r.stdout, `"$ref"`) != strings.Count(r.stdout, `"$ref": "#/`) {
			t.Errorf("%s: exit %d, or it is not draft-07 with only local references", name, r.status)
		}
	}
}

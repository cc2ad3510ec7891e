package mcpaudit_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"mcpaudit"
)

func TestWarningsMaskAnAddressInAFilesName(t *testing.T) {
	const log = `{"time":"2026-03-02T12:00:00Z","mcp_event":"request","id":1,"method":"ping","session":"session-one"}` + "\n"
	inputs := []mcpaudit.Input{
		mcpaudit.Reader("ann@example.com.log", strings.NewReader(log)),
		mcpaudit.Reader("token=hunter2", strings.NewReader(log+`{"mcp_event":"unheard-of"}`+"\n")),
	}
	var warnings string
	_, err := mcpaudit.Scan(t.Context(), inputs, mcpaudit.Options{Warn: func(warning string) { warnings += warning + "\n" }})
	if err != nil {
		t.Fatal(err)
	}
	leaks := strings.Contains(warnings, "ann@") || strings.Contains(warnings, "hunter2")
	if leaks || !strings.Contains(warnings, "~email.log") || !strings.Contains(warnings, "give them with --join") {
		t.Errorf("got:\n%s", warnings)
	}
}

func TestWarningsHideWhatAFileIsNamedAfter(t *testing.T) {
	const session = "3f2b8c1e-9d4a-4f6b"
	const log = `{"time":"2026-03-02T12:00:00Z","mcp_event":"request","id":1,"method":"ping",` +
		`"url":"https://tools.plum.de/mcp","session":"` + session + `"}` + "\n"
	tooLong := strings.Repeat("x", 2000) + "\n"
	files := fstest.MapFS{
		"plum-de-" + session + ".log":   {Data: []byte(log + tooLong)},
		"plum-de-" + session + ".log.1": {Data: []byte(log + tooLong)},
		"other-" + session + ".log":     {Data: []byte(log)},
	}
	for _, hideHosts := range []bool{false, true} {
		var warnings string
		opts := mcpaudit.Options{MaxRecord: 1000, Warn: func(warning string) { warnings += warning + "\n" }}
		opts.Report.RedactHosts = hideHosts
		if _, err := mcpaudit.Scan(t.Context(), []mcpaudit.Input{mcpaudit.FS("logs", files)}, opts); err != nil {
			t.Fatal(err)
		}
		leaks := strings.Contains(warnings, session) || strings.Contains(warnings, "plum") == hideHosts
		if leaks || !strings.Contains(warnings, "longer than") || !strings.Contains(warnings, "give them with --join") {
			t.Errorf("hiding hosts %t, got:\n%s", hideHosts, warnings)
		}
	}
}

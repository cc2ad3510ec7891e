package mcpaudit_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpaudit"
	"mcpaudit/report/format"
)

func TestASecretOfOneExchangeIsMaskedInAllOthers(t *testing.T) {
	const key, session = "0b6f5c1e-7a52-4d0c-9e43-55d1a2f0c8b7", "7c1e52aa-90b3-4f6d-8a41-5d2e9b07c3f8"
	entry := func(second int, id, tool, header, value string) string {
		body := fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":%q}}`, id, tool)
		return fmt.Sprintf(`{"startedDateTime":"2026-01-05T00:00:0%d.100Z","time":5,"request":{"method":"POST",`+
			`"url":"http://tools.test/mcp","headers":[{"name":%q,"value":%q}],"postData":{"text":%q}},"response":{"status":500}}`,
			second, header, value, body)
	}
	entries := []string{
		entry(1, "a-"+key, key, "Mcp-Session-Id", session),
		entry(2, "b", session, "Mcp-Session-Id", "another-session"),
		entry(3, "c", "lookup", "Authorization", "Bearer "+key),
	}
	path := filepath.Join(t.TempDir(), "incident.har")
	if err := os.WriteFile(path, []byte(`{"log":{"entries":[`+strings.Join(entries, ",")+`]}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	report, err := mcpaudit.Scan(t.Context(), []mcpaudit.Input{mcpaudit.Path(path)}, mcpaudit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var shown strings.Builder
	writer, _ := format.OfFile("report.json")
	if err := writer.Write(&shown, report, format.Style{}); err != nil {
		t.Fatal(err)
	}
	if got := shown.String(); strings.Contains(got, key) || strings.Contains(got, session) || !strings.Contains(got, "a-~credential") {
		t.Errorf("got %s", got)
	}
}

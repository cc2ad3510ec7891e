package wrapper

import (
	"testing"

	"mcpaudit/logs/internal/lines"
)

func TestWhatIsAPrefixOfGrep(t *testing.T) {
	for line, want := range map[string]string{
		"12:read error: EOF":                    "|read error: EOF",
		"13-    at processStream":               "|    at processStream",
		"logs/app.log.1:7:listening":            "logs/app.log|listening",
		"app.log-20261103:listening":            "app.log|listening",
		"app.log.2026-11-03:7:listening":        "app.log|listening",
		"./Application Support/a.log:listening": "./Application Support/a.log|listening",
		"app-2026-11-03.log.1:7:listening":      "app.log|listening",
		"cannot open app.log: denied":           "",
		"03-Nov-2026 listening":                 "",
		"app.log-8-listening":                   "app.log|listening",
		"7:14:03:37.140 listening":              "|14:03:37.140 listening",
		"app.log:14:03:37.140 listening":        "app.log|14:03:37.140 listening",
		"app.log-2026-11-03 listening":          "app.log|2026-11-03 listening",
		"12:10.0.0.2 - - [03/Nov/2026":          "|10.0.0.2 - - [03/Nov/2026",
		"14:03:37.140 listening":                "",
		"2026-11-03T09:14:02Z listening":        "",
		"2001:db8::1 - - [03/Nov/2026":          "",
		"main.go:12: listening":                 "",
		"INFO:mcp.client:listening":             "",
	} {
		var got string
		if w, ok := openGrep(nil, lines.Parse([]byte(line))); ok {
			got = w.process + "|" + string(w.text)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

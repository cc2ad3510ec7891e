package logs_test

import (
	"strings"
	"testing"
	"time"

	"mcpaudit/logs"
)

func TestALogGoesOnUntilItsLastLineAboutAnything(t *testing.T) {
	const request = `{"time":"2026-11-03T09:00:00Z","mcp_event":"request","id":1,"method":"ping"}` + "\n"
	start := time.Date(2026, 11, 3, 9, 0, 0, 0, time.UTC)
	// The sieve passes over most of these.
	chatter := strings.Repeat(`{"time":"2026-11-03T09:00:00Z","msg":"tick"}`+"\n", 100)
	for name, tc := range map[string]struct {
		end  string
		want time.Duration
	}{
		"JSON":                     {`{"time":"2026-11-03T09:15:00Z","msg":"tick"}`, 15 * time.Minute},
		"text":                     {"[INFO] 2026-11-03T09:15:00Z tick", 15 * time.Minute},
		"above a stack trace":      {`{"time":"2026-11-03T09:15:00Z","msg":"failed"}` + "\n  at main\n  at run", 15 * time.Minute},
		"a time in another's zone": {"2026-11-03 18:00:00,000 app INFO tick", 0},
		"a time that is spoken of": {"the next run is due at 2026-11-04T00:00:00Z", 0},
	} {
		source, _ := events(t, request+chatter+tc.end+"\n", logs.Options{})
		if got := time.Unix(0, source.Last.Nano).Sub(start); got != tc.want {
			t.Errorf("%s: the log goes on for %v, want %v", name, got, tc.want)
		}
	}
}

package live

import (
	"bytes"
	"slices"
	"testing"

	"mcpaudit"
	"mcpaudit/internal/nodetest"
)

// checkToolCalls compares the verdicts of the tool calls in an event log, in any order.
func checkToolCalls(t *testing.T, log []byte, want ...string) {
	t.Helper()
	checkEventLog(t, string(log))
	findings := judge(t, mcpaudit.Reader("client.log", bytes.NewReader(log)))
	var got []string
	for _, f := range findings {
		if f.Method == "tools/call" {
			got = append(got, f.String())
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v:\n%s", got, want, log)
	}
}

func TestLoggerSeesACallEndBetweenRoundsOfInput(t *testing.T) {
	t.Parallel()
	scripts := nodetest.Compile(t)
	for scenario, want := range map[string][]string{
		"healthy":        {"answered proven", "answered proven", "answered proven"},
		"total-timeout":  {"answered proven", "awaiting-client likely"},
		"signal":         {"answered proven", "awaiting-client likely"},
		"handler-hangs":  {"answered proven", "awaiting-client likely"},
		"handler-throws": {"answered proven", "awaiting-client likely"},
		"user-stops":     {"answered proven", "cancelled likely"},
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			checkToolCalls(t, scripts.Run(t, "input-rounds", scenario), want...)
		})
	}
}

func TestLoggerTakesNoPageForAnAcceptedReply(t *testing.T) {
	t.Parallel()
	scripts := nodetest.Compile(t)
	for _, test := range []struct{ status, contentType, want string }{
		{"200", "text/html; charset=utf-8", "awaiting-client likely"},
		{"202", "text/html", "server-silent proven"},
		{"200", "text/plain", "server-silent proven"},
	} {
		t.Run(test.status+" "+test.contentType, func(t *testing.T) {
			t.Parallel()
			checkToolCalls(t, scripts.Run(t, "reply-status", test.status, test.contentType), test.want)
		})
	}
}

package live

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpaudit"
	"mcpaudit/internal/nodetest"
	"mcpaudit/rules"
)

func TestLoggerShowsThatTheClientEndedALeg(t *testing.T) {
	t.Parallel()
	scripts := nodetest.Compile(t)
	for ending, want := range map[string]string{
		"delete":        "session-teardown likely",
		"headers-timer": "client-closed likely",
		"body-timer":    "client-closed likely",
		"exit":          "client-closed proven",
	} {
		log := string(scripts.Run(t, "ended-leg", ending))
		checkEventLog(t, log)
		findings := judge(t, mcpaudit.Reader("client.log", strings.NewReader(log)))
		if len(findings) != 1 || findings[0].String() != want {
			t.Errorf("%s: got %v, want %s:\n%s", ending, findings, want, log)
		}
	}
}

func TestLoggerShowsTheWaitOfAProcessThatIsKilled(t *testing.T) {
	t.Parallel()
	// Such a process writes no last line.
	var log strings.Builder
	for line := range strings.Lines(string(nodetest.Compile(t).Run(t, "ended-leg", "exit"))) {
		if !strings.Contains(line, `"mcp_event":"exit"`) {
			log.WriteString(line)
		}
	}
	evidence, err := mcpaudit.Read(t.Context(), []mcpaudit.Input{mcpaudit.Reader("client.log", strings.NewReader(log.String()))}, mcpaudit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, verdict := range evidence.Verdicts(rules.Options{StuckAfter: 1500 * time.Millisecond}) {
		got = append(got, fmt.Sprint(verdict.Cause, " ", verdict.Severity))
	}
	if want := []string{"still-open warning"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v:\n%s", got, want, &log)
	}
}

func TestLoggerKeepsAResponseThatIsReadLate(t *testing.T) {
	t.Parallel()
	if body := string(nodetest.Compile(t).Run(t, "collected-response")); !strings.Contains(body, `"result"`) {
		t.Errorf("the client read %q", body)
	}
}

func TestLoggerFollowsAClientThatReplacesItsHandlers(t *testing.T) {
	t.Parallel()
	scripts := nodetest.Compile(t)
	log := string(scripts.Run(t, "ai-sdk-on-pipe", scripts.Path("stdio-server")))
	checkEventLog(t, log)
	findings := judge(t, mcpaudit.Reader("client.log", strings.NewReader(log)))
	if got := fmt.Sprint(findings); got != "[answered proven answered proven]" {
		t.Errorf("got %s:\n%s", got, log)
	}
}

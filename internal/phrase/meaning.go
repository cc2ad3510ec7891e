// Package phrase knows what SDKs, runtimes, browsers and proxies say.
package phrase

import (
	"regexp"
	"strings"

	"mcpaudit/capture"
)

// meanings is tried in order, on text in lower case.
var meanings = []struct {
	pattern *regexp.Regexp
	means   capture.Meaning
}{
	{regexp.MustCompile(`^request terminated without response$`), capture.MeansNoResponse},
	{regexp.MustCompile(`^request cancelled$`), capture.MeansCancelled},
	// An abort borrows the timeout's error code, and may name the timeout that it replaced.
	{regexp.MustCompile(`user-cancel|(cancell?ed|stopped|aborted|interrupted) by (the )?user|user (cancell?ed|stopped|aborted)`), capture.MeansAbort},
	{regexp.MustCompile(`upstream timed out|upstream request timeout|gateway time-?out`), capture.MeansProxyTimeout},
	{regexp.MustCompile(`timed[ _-]?out|time[ _-]?out|deadline|sent no response or progress`), capture.MeansTimeout},
	{regexp.MustCompile(`no valid session|(invalid or missing|missing or invalid) (mcp-)?session`), capture.MeansNoValidSession},
	{regexp.MustCompile(`(missing|no) (mcp-)?session|session[ _-]?id( header)? (is )?(required|missing)`), capture.MeansSessionMissing},
	{regexp.MustCompile(`session([ _-]?id)?( \S+)? (was |is |has |has been )?(not found|expired|terminated|unknown|invalid|closed|does not exist)|` +
		`(unknown|invalid|expired|no such|could not find|no transport found for) (mcp-)?session`), capture.MeansSessionUnknown},
	{regexp.MustCompile(`(already|not( yet)?) initiali[sz]ed|initialization`), capture.MeansHandshake},
	{regexp.MustCompile(`unauthori[sz]ed|forbidden|invalid_token|insufficient_scope`), capture.MeansUnauthorized},
	{regexp.MustCompile(`aborterror|context canceled|operation was aborted`), capture.MeansAbort},
}

var relayed = regexp.MustCompile(`-32001\W+(message\W+)?request timed out|sdkerror: request timed out`)

// Meaning returns what an event's text says, or 0 if it has none.
func Meaning(e *capture.Event) capture.Meaning {
	if e.Means != 0 || e.Text == "" {
		return e.Means
	}
	text := strings.ToLower(strings.TrimSpace(e.Text))
	if e.Kind == capture.KindError && relayed.MatchString(text) {
		return capture.MeansRelayedTimeout
	}
	for _, m := range meanings {
		if m.pattern.MatchString(text) {
			return m.means
		}
	}
	return capture.MeansOther
}

// ClientOf recognises a client library by its User-Agent.
func ClientOf(agent string) capture.SDK {
	switch {
	case agent == "node" || agent == "undici" || strings.HasPrefix(agent, "Mozilla/"):
		return capture.TypeScript
	case strings.HasPrefix(agent, "python-httpx/"):
		return capture.Python
	case strings.HasPrefix(agent, "Go-http-client/"):
		return capture.Go
	}
	return 0
}

// AuthorOf recognises a client library by the reason of its cancellation.
func AuthorOf(reason string) capture.SDK {
	switch {
	case strings.Contains(reason, "MCP error -32001: Request timed out"):
		return capture.TypeScript1
	case strings.HasPrefix(reason, "SdkError: Request timed out"):
		return capture.TypeScript2
	case strings.HasPrefix(reason, "context deadline exceeded"), strings.HasPrefix(reason, "context canceled"):
		return capture.Go
	}
	return 0
}

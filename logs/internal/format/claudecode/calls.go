package claudecode

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/inflight"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/host"
	"mcpaudit/logs/internal/lines"
)

// server is one MCP server, through all its connections.
type server struct {
	*host.Calls
	// announced is the transport of the connection that is about to start.
	announced capture.Transport
	// lastError is the error entry just before. A tool's own error has one.
	lastError string
	// hadTrouble says that the transport has reported something since the waiting calls began.
	hadTrouble bool
	// signingIn says that a refusal of the credentials has started a sign-in.
	signingIn bool
	// turnedAway is the call whose POST met an unknown session or a challenge, and retrying says that it is
	// about to be sent again.
	turnedAway *host.Call
	// cutOff are the other calls that were waiting when the host closed the connection over that refusal.
	cutOff []*host.Call
	// retries counts the calls that the host has said it will send again.
	retries int
	// timerFired is the line on which the handshake ran out of time. Its stderr and its failure are logged next.
	timerFired *dialect.Place
	// reminds says that this version is known to log a reminder for each call that waits.
	reminds bool
	// transportError is the text of the latest error of the transport.
	transportError string
	// unclaimed is a failed POST, until a line names its request.
	unclaimed *heldError
	// failedAlone is the line of the latest such POST that was stated as a request of its own.
	failedAlone dialect.Place
	// lastRefusal is the latest line on which a connection was refused.
	lastRefusal dialect.Place
	// lastFailure is the latest line on which a call failed after a wait.
	lastFailure dialect.Place
	latestLine  host.LeftLine
}

const (
	stderrPrefix  = "Server stderr: "
	callingPrefix = "Calling MCP tool: "
)

func (s *server) readStderr(text string) {
	s.Use(capture.Stdio)
	for line := range strings.Lines(strings.TrimPrefix(text, stderrPrefix)) {
		s.Stderr([]byte(strings.TrimRight(line, "\r\n")))
	}
}

// read takes the text of a line. The key is the model's id for the call that the line may start.
func (s *server) read(at dialect.Place, text string, isError bool, key string) {
	text = strings.TrimSpace(text)
	s.latestLine.Reset()
	switch {
	case strings.HasPrefix(text, callingPrefix):
		s.lastError = ""
		s.startCall(at, lines.FirstWord(text[len(callingPrefix):]), key)
	case strings.HasPrefix(text, "Tool '"):
		s.readToolLine(at, text)
	case strings.HasPrefix(text, "Saving discovery state"):
		s.signingIn = true
	case lines.StartsWith(text, "Tool call returned 401", "Server rejected the configured Authorization header"):
		s.ExplainRefusal(http.StatusUnauthorized, capture.MeansUnauthorized)
	case strings.HasPrefix(text, "MCP session expired (server no longer recognizes"):
		s.turnedAway = s.ExplainRefusal(capture.StatusFailed, capture.MeansSessionUnknown)
	case strings.HasPrefix(text, "Retrying tool '"):
		s.retries++
	case isError && failedList.MatchString(text):
		s.readFailedList(at, text)
	case strings.HasPrefix(text, "Ignoring non-JSON line on stdout"):
		s.Stray(at, text)
	default:
		s.readOtherLine(at, text, isError)
	}
}

func (s *server) readOtherLine(at dialect.Place, text string, isError bool) {
	if s.readConnectionLine(at, text) {
		return
	}
	if isError {
		s.lastError = lines.FirstLine([]byte(text))
	}
	// While a tool is at work, this may be its own error, which can quote anything.
	if !s.IsBusy() {
		s.latestLine.LeaveIfFailure(host.ReadError(text))
	}
}

func (s *server) startCall(at dialect.Place, tool, key string) {
	s.stateUnclaimed()
	s.hadTrouble = s.hadTrouble && len(s.Waiting()) > 0
	n := slices.IndexFunc(s.cutOff, func(c *host.Call) bool { return c.Tool() == tool })
	switch {
	case s.retries > 0 && s.turnedAway != nil && s.turnedAway.Tool() == tool:
		s.Repeat(at, s.turnedAway)
		s.turnedAway = nil
	case s.retries > 0 && n >= 0:
		s.Repeat(at, s.cutOff[n])
		s.cutOff = slices.Delete(s.cutOff, n, n+1)
	default:
		s.Start(at, tool, key)
		s.turnedAway = nil
		s.cutOff = nil
	}
	s.retries = max(0, s.retries-1)
}

// Tool 'lookup' completed successfully in 2m 8s
// Tool 'lookup' failed after 57s: MCP error -32001: Request timed out
// Tool 'lookup' still running (30s elapsed)
var toolLine = regexp.MustCompile(`(?s)^Tool '(.*?)' (completed successfully in|failed after|still running|` +
	`aborting|keeps waiting after a transport error) ?\(?([\d.hms ]*[hms]\b)?[^:]*(?:: (.*))?`)

func (s *server) readToolLine(at dialect.Place, text string) {
	match := toolLine.FindStringSubmatch(text)
	if match == nil {
		s.NotUnderstood(at)
		return
	}
	tool := lines.FirstWord(match[1])
	took := parseDuration(match[3])
	switch match[2] {
	case "still running":
		s.reminds = true
		s.Find(at, tool, took, inflight.Timeout).LastSeen = at
	case "completed successfully in":
		s.Return(at, s.Find(at, tool, took, inflight.Answer))
		s.noteAnswer()
	case "failed after":
		s.failCall(at, tool, took, match[4])
	case "keeps waiting after a transport error":
		s.StreamIsOpen()
	case "aborting":
		// The next line has the error.
		s.hadTrouble = true
	}
	s.lastError = ""
}

func (s *server) failCall(at dialect.Place, tool string, took time.Duration, text string) {
	isToolsOwn := text != "" && lines.FirstLine([]byte(text)) == s.lastError
	if isToolsOwn {
		s.Settle(at, s.Find(at, tool, took, inflight.Answer), host.ToolError(text))
		s.noteAnswer()
		return
	}
	err := host.ReadError(text)
	err = err.ForMethod("tools/call")
	if s.holdsRefusal() && !s.followsRefusal(at) && err.IsUnknown() {
		// A call whose connection is refused fails at once, so that was another request's.
		defer s.noteAnswer()
	} else {
		s.unclaimed = nil
	}
	// A failure of the transport has more lines, which an excerpt or an early version may lack.
	wouldShowTrouble := s.reminds && s.Waits(tool) && took < clock.FetchTimeout && !s.PassesBareErrors()
	call := s.Find(at, tool, took, err.Clue())
	if call == s.turnedAway && err.Fact == catalog.Closed {
		s.ConfirmRefusal(call)
		return
	}
	if s.turnedAway != nil && err.Fact == catalog.Closed && (s.IsClosing() || s.IsConnecting()) {
		s.ShareRefusal(call, s.turnedAway)
		s.cutOff = append(s.cutOff, call)
		return
	}
	mayBeAnswer := (err.IsUnknown() && !err.NamesServer()) || (err.MayBeServers() && wouldShowTrouble)
	switch {
	case mayBeAnswer && !s.hadTrouble:
		// The SDK gives the server's JSON-RPC error by its message alone.
		s.Settle(at, call, capture.Event{Kind: capture.KindError, Flags: capture.Inferred})
		return
	case text != "" && text == s.transportError:
		err.MarkAsTransports()
	case err.MayBeServers() && !s.hadTrouble:
		err.MarkAsGuess()
	}
	if took != 0 {
		s.lastFailure = at
	}
	s.Fail(at, call, err)
}

// parseDuration reads "119ms", "34s" or "2m 44s".
func parseDuration(text string) time.Duration {
	took, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || took > 365*24*time.Hour {
		return host.Unknown
	}
	return took
}

// Failed to fetch tools: MCP error -32000: Connection closed
var failedList = regexp.MustCompile(`(?s)^Failed to fetch (tools|resources|commands): (.*)`)

// listMethods has the requests by the host's word for what they list. It offers prompts as commands.
var listMethods = map[string]string{"tools": "tools/list", "resources": "resources/list", "commands": "prompts/list"}

func (s *server) readFailedList(at dialect.Place, text string) {
	match := failedList.FindStringSubmatch(text)
	err := host.ReadError(match[2])
	s.unclaimed = nil
	s.Fail(at, s.Implied(at.Ago(err.Took()), listMethods[match[1]], ""), err)
}

func (s *server) stopCall(at dialect.Place, key string) {
	for _, call := range s.Waiting() {
		if call.Key == key {
			s.Stop(at, call, false)
		}
	}
}

// reminderInterval is how often the host says that a call is still running.
const reminderInterval = 30 * time.Second

// finish ends the calls whose reminders stopped while the log went on. A user's stop has no line of its own.
func (s *server) finish(last capture.Time) {
	s.flushTimer()
	s.stateUnclaimed()
	for _, call := range s.Waiting() {
		silence, timed := last.Since(call.LastSeen.Time)
		if !s.reminds || !timed || silence <= 3*reminderInterval {
			continue
		}
		stop := call.LastSeen.WithinTick(reminderInterval)
		if broke := call.FirstBreak.Time; broke.Recorded && broke.Nano > stop.Time.Nano && broke.Nano < stop.Time.Until {
			// People stop what hangs, so the break most likely came first.
			stop.Time.Nano = broke.Nano
		}
		s.Stop(stop, call, true)
	}
	s.Finish()
}

package analyze_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"mcpaudit/capture"
	. "mcpaudit/internal/verdicttest"
	"mcpaudit/internal/wire"
	"mcpaudit/rules"
)

// A story is the events of one call, as a log has them. Each gets the call's id.
type story []capture.Event

func status(code int, contentType string) capture.Event {
	return capture.Event{Kind: capture.KindHeaders, Status: code, ContentType: contentType}
}

func settled(means capture.Meaning, failure capture.Failure) capture.Event {
	return capture.Event{Kind: capture.KindSettled, Means: means, Failure: failure}
}

func cancel(reason string) capture.Event {
	return capture.Event{Kind: capture.KindCancel, From: capture.Client, Text: reason}
}

func rpcError(code int, text string) capture.Event {
	return capture.Event{Kind: capture.KindError, Code: code, Text: text}
}

var (
	sent     = request("")
	streams  = status(200, capture.EventStream)
	result   = capture.Event{Kind: capture.KindResult}
	ended    = capture.Event{Kind: capture.KindEnd, End: eof}
	returned = settled(capture.MeansResult, 0)
	raised   = settled(capture.MeansFailure, 0)
	refused  = capture.Event{Kind: capture.KindEnd, End: capture.EndError, Flags: capture.NoHeaders}
	notice   = capture.Event{Kind: capture.KindNotification, From: capture.Client, Method: "notifications/initialized"}
	answer   = story{sent, streams, result, ended, returned}
)

var healthyStories = map[string]story{
	"answered":         answer,
	"as JSON":          {sent, status(200, "application/json"), result, ended, returned},
	"with progress":    {sent, streams, {Kind: capture.KindProgress}, {Kind: capture.KindKeepAlive}, result, ended, returned},
	"with an error":    {sent, streams, rpcError(-32602, "bad"), ended, raised},
	"broken after it":  {sent, streams, result, returned, broke},
	"retried":          append(story{sent, status(503, "")}, answer...),
	"signed in":        append(story{sent, status(401, "")}, answer...),
	"resumed":          {sent, streams, {Kind: capture.KindEnd, End: eof, EventID: "e"}, streams, result, ended, returned},
	"stopped":          {sent, streams, cancel("Stopped by the user"), settled(capture.MeansAbort, 0), ended},
	"a late signal":    append(slices.Clone(answer), cancel("TimeoutError: The operation was aborted due to timeout")),
	"after a question": {sent, streams, {Kind: capture.KindRequest, Method: "roots/list"}, {Kind: capture.KindResult, From: capture.Client}, result, ended},
}

// failure is a story with a fault, and says what a log can lack of it and still show that.
type failure struct {
	story story
	// needsStart says that the request's own line is needed, and needsID that the ids are.
	needsStart, needsID bool
	// needsHead says that without its start it is a failure only at the head of the log.
	needsHead bool
}

var failures = map[string]failure{
	"500":             {story: story{sent, status(500, "text/html")}},
	"502":             {story: story{sent, status(502, ""), raised}},
	"504":             {story: story{sent, status(504, "")}},
	"401":             {story: story{sent, status(401, "")}},
	"404":             {story: story{sent, status(404, "")}},
	"refused":         {story: story{sent, refused}},
	"unreachable":     {story: story{sent, settled(capture.MeansFailure, capture.FailedConnection)}},
	"not connected":   {story: story{sent, settled(capture.MeansNotConnected, 0)}},
	"timeout":         {story: story{sent, timeout}},
	"its cancel":      {story: story{sent, cancel("McpError: MCP error -32001: Request timed out")}},
	"both":            {story: story{sent, cancel(""), timeout}},
	"other words":     {story: story{sent, cancel("giving up"), timeout}},
	"late answer":     {story: story{sent, timeout, result}},
	"ignored answer":  {story: story{sent, streams, result, ended, timeout}, needsID: true},
	"gateway's error": {story: story{sent, {Kind: capture.KindError, Code: -32000, Flags: capture.MadeUp}}},
	"then a result":   {story: story{sent, {Kind: capture.KindError, Code: -32000, Flags: capture.MadeUp}, result}, needsID: true},
	"relayed timeout": {story: story{sent, rpcError(wire.CodeTimeout, "Request timed out")}},
	"parse error":     {story: story{sent, rpcError(wire.CodeParse, "Parse error")}, needsID: true},
	"misnamed":        {story: story{sent, {Kind: capture.KindResult, Flags: capture.Misnamed}}, needsID: true},
	"broken leg":      {story: story{sent, streams, broke}, needsID: true, needsHead: true},
	"ended leg":       {story: story{sent, streams, ended}, needsID: true, needsHead: true},
	"202":             {story: story{sent, status(202, ""), ended}, needsID: true, needsHead: true},
	"login page":      {story: story{sent, status(200, "text/html"), ended}, needsID: true, needsHead: true},
	"invalid":         {story: story{sent, streams, {Kind: capture.KindInvalid}, ended}, needsID: true, needsHead: true},
	"disconnect":      {story: story{sent, {Kind: capture.KindDisconnect, End: capture.EndError}}, needsStart: true},
	"notification":    {story: story{notice, status(500, "")}, needsStart: true},
}

// logWriter plays stories one after another, in a manner that it picks at random.
type logWriter struct {
	*Scene
	random    *rand.Rand
	now       float64
	session   capture.Secret
	stringIDs bool
	calls     int
	told      []string
}

func newLogWriter(seed uint64) *logWriter {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &logWriter{Scene: NewScene(), random: random, stringIDs: random.IntN(4) == 0}
	if random.IntN(2) == 0 {
		w.session = "s1"
	}
	w.Source.Lanes = map[string]capture.Lane{"": {Vantage: capture.AtClient, Transport: capture.Streamable}}
	return w
}

// hideAtRandom declares blind spots, though the log has all its events.
func (w *logWriter) hideAtRandom(showsAnswers bool) {
	lane := w.Source.Lanes[""]
	lane.Hides = capture.Hidden(w.random.Uint32()) & capture.HidesAll
	if showsAnswers {
		lane.Hides &^= capture.HidesAnswers
	}
	lane.Vantage = capture.Vantage(w.random.IntN(3))
	// The Go SDK's log may have an answer before its request, so there one without a request says nothing.
	lane.SDK = capture.SDK(w.random.IntN(int(capture.Go)))
	w.Source.Lanes[""] = lane
}

func (w *logWriter) sometimes() bool { return w.random.IntN(2) == 0 }

func (w *logWriter) nextID() capture.ID {
	w.calls++
	if w.stringIDs {
		return capture.StringID(fmt.Sprint("call-", w.calls))
	}
	return capture.ID(fmt.Sprint(w.calls))
}

func (w *logWriter) tell(name string, s story, id capture.ID) {
	w.told = append(w.told, fmt.Sprintf("%s (%s, %d events)", name, id, len(s)))
	w.now += []float64{3, 1700, 93300}[w.random.IntN(3)]
	for _, e := range s {
		w.now += 37
		e.Session = w.session
		if e.Method == "tools/call" {
			e.Name = name
		}
		if e.Kind != capture.KindDisconnect && e.Kind != capture.KindNotification {
			e.ID = id
		}
		w.Add(w.now, e)
	}
}

func anyOf[T any](w *logWriter, all map[string]T) (string, T) {
	name := slices.Sorted(maps.Keys(all))[w.random.IntN(len(all))]
	return name, all[name]
}

// healthy tells up to three healthy stories, and returns the name of the last.
func (w *logWriter) healthy() (last string) {
	for range w.random.IntN(4) {
		name, s := anyOf(w, healthyStories)
		w.tell(name, s, w.nextID())
		last = name
		if w.random.IntN(4) == 0 {
			w.tell("an idle stream breaks", story{broke}, "")
		}
	}
	return last
}

func (w *logWriter) handshake() {
	initialize := slices.Clone(answer)
	initialize[0].Method = "initialize"
	w.tell("handshake", initialize, w.nextID())
}

func (w *logWriter) findsFault() bool {
	return slices.ContainsFunc(Judge(w.Input()), func(f Finding) bool {
		return f.Severity == rules.SeverityWarning || f.Severity == rules.SeverityError
	})
}

func (w *logWriter) String() string {
	return fmt.Sprintf("session %q, %v: %s: %s", w.session, w.Source.Lanes[""].SDK, strings.Join(w.told, "; "), Summary(Judge(w.Input())))
}

func seeds() uint64 {
	if os.Getenv("MCPAUDIT_LONG_TESTS") == "" {
		return 2000
	}
	return 50000
}

func TestHealthyCallsGiveNoFault(t *testing.T) {
	for seed := range seeds() {
		w := newLogWriter(seed)
		if w.sometimes() {
			w.handshake()
		}
		w.healthy()
		w.healthy()
		if w.sometimes() && len(w.Events) > 0 {
			// The log begins in the middle of a call, but not so that it has a failure without its excuse.
			cut := w.random.IntN(5)
			if !wire.IsFailing(w.Events[cut].Status) && (cut == 0 || w.Events[cut-1].Kind != capture.KindError) {
				w.Events = w.Events[cut:]
				w.told = append(w.told, fmt.Sprint("without the first ", cut))
			}
		}
		if w.findsFault() {
			t.Errorf("seed %d: %v", seed, w)
		}
	}
}

func TestAFailureIsAlwaysAFault(t *testing.T) {
	for seed := range seeds() {
		w := newLogWriter(seed)
		if w.sometimes() {
			w.handshake()
		}
		previous := w.healthy()
		name, f := anyOf(w, failures)
		if w.sometimes() {
			w.hideAtRandom(f.needsHead || f.needsStart)
		}
		s := f.story
		id := w.nextID()
		isHead := len(w.Events) == 0
		if w.sometimes() && !f.needsStart && (isHead || !f.needsHead) {
			s = s[1:]
		}
		// A POST that fails after a cancellation is taken for that cancellation's.
		mayBeCancellation := len(s) < len(f.story) && (previous == "stopped" || previous == "a late signal" || previous == "after a question")
		if s[0].Kind == capture.KindNotification || (w.sometimes() && !f.needsID && !mayBeCancellation) {
			id = ""
		}
		// A failure with an id may come while another call waits.
		if other := w.nextID(); id != "" && len(s) == len(f.story) && w.sometimes() {
			w.tell("a call starts", answer[:2], other)
			w.tell(name, s, id)
			w.tell("it returns", answer[2:], other)
		} else {
			w.tell(name, s, id)
		}
		w.healthy()
		if !w.findsFault() {
			t.Errorf("seed %d: %v", seed, w)
		}
	}
}

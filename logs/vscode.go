package logs

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpaudit/capture"
)

var vscodeHost = host{
	name: "vscode",
	// It never resumes a POST's stream, so there is no resumption to hide.
	hidesHTTP: hostHidesHTTP &^ capture.HidesResumption,
	advice:    "In VS Code, run \"Developer: Set Log Level\" and choose Trace, for the server's channel and for the extension host.",
}

// vscode reads the output channel of one MCP server in VS Code.
type vscode struct {
	*stream
	// named is the server that the latest "Starting server" line names.
	named string
	run   *vscodeRun
}

// vscodeRun is a server from one start to the next.
type vscodeRun struct {
	connection
	vscodeFetches
	server string
	// logged says that the level is high enough for messages.
	logged bool
	// unsent are messages whose HTTP request may yet be logged, and initialize is
	// kept for a fallback to repeat.
	unsent     []capture.Event
	initialize capture.Event
	// handshake stands for the initialize of a log without messages, while that waits.
	handshake        capture.Event
	waited, stopping bool
}

func newVSCode(s *stream) reader { return &vscode{stream: s} }

var (
	vscodeMessages = []struct {
		start string
		from  capture.Side
	}{
		{"[editor -> server] ", capture.Client}, {"[server -> editor] ", capture.Server},
		{"[Client Says] ", capture.Client}, {"[Server Says] ", capture.Server},
	}
	vscodeStatus = regexp.MustCompile(`(?s)^(\d{3}) status (sending message|connecting) to (.*?)(?:: (.*)|:$|$)`)
)

func (r *vscode) read(l *line) bool {
	tags, ok := tagged(l.text)
	if !ok {
		return false
	}
	for _, m := range vscodeMessages {
		if payload, ok := bytes.CutPrefix(tags.text, []byte(m.start)); ok {
			r.current(tags).message(payload, m.from)
			return true
		}
	}
	if name, ok := bytes.CutPrefix(tags.text, []byte("Starting server ")); ok && !bytes.HasSuffix(name, []byte(" extension host")) {
		// Many programs say this. The line after it is VS Code's alone.
		r.named = string(name)
		return false
	}
	take := r.phrase(tags.text)
	if take == nil {
		return false
	}
	if string(bytes.TrimSpace(tags.text)) == "Connection state: Starting" && r.run != nil {
		r.hostTime(tags.time)
		if r.finish(); r.run.server == r.named {
			r.run.tell(capture.Event{Kind: capture.KindConnect})
		}
		r.run = nil
	}
	take(r.current(tags), strings.TrimSpace(string(tags.text)))
	return true
}

func (r *vscode) current(l hostLine) *vscodeRun {
	if r.hostTime(l.time); r.run == nil {
		r.run = &vscodeRun{connection: newConnection(r.stream, &vscodeHost, r.named), server: r.named}
	}
	return r.run
}

// vscodePhrases are the lines other than messages. Those that are not VS Code's
// own count only after one that is.
var vscodePhrases = []struct {
	start string
	own   bool
	take  func(*vscodeRun, string)
}{
	{"Connection state: ", true, (*vscodeRun).state},
	{"Waiting for server to respond to `initialize`", true, (*vscodeRun).waiting},
	{"[server stderr]", true, func(r *vscodeRun, text string) {
		r.use(capture.Stdio)
		r.stderr([]byte(strings.TrimPrefix(text, "[server stderr] ")))
	}},
	{"Error reading from async stream", true, func(r *vscodeRun, _ string) { r.use(capture.Streamable) }},
	{"Fetching ", false, (*vscodeRun).fetching},
	{"Fetched ", false, (*vscodeRun).fetched},
	{"Redirect (", false, (*vscodeRun).redirected},
	{"Error connecting to ", false, (*vscodeRun).streamUnreached},
	{"Server command line: ", false, (*vscodeRun).command},
	{"Stopping server ", false, func(r *vscodeRun, _ string) { r.stopping = true }},
	{"Discovered ", false, (*vscodeRun).discovered},
	{"Error reading SSE stream: ", false, (*vscodeRun).streamBroke},
	{"Failed to parse message: ", false, (*vscodeRun).notParsed},
	{"Unexpected 2", false, (*vscodeRun).unexpected},
	{"Received SSE endpoint from a POST", false, func(r *vscodeRun, _ string) { r.fallBack() }},
}

func (r *vscode) phrase(text []byte) func(*vscodeRun, string) {
	for i := range vscodePhrases {
		if p := &vscodePhrases[i]; (p.own || r.run != nil) && len(text) >= len(p.start) && string(text[:len(p.start)]) == p.start {
			return p.take
		}
	}
	if r.run != nil && len(text) > 3 && bytes.HasPrefix(text[3:], []byte(" status ")) {
		return (*vscodeRun).status
	}
	return nil
}

func (r *vscode) finish() {
	if run := r.run; run != nil {
		run.flushBridge(true)
		if run.flush(true); run.stopping {
			run.tell(run.disconnect(capture.EndClientAbort))
		}
	}
}

// message takes a message line. At trace level a client's is logged again with its HTTP request.
func (r *vscodeRun) message(payload []byte, from capture.Side) {
	r.logged, r.handshake = true, capture.Event{}
	for _, e := range slices.Clone(r.salvaged(payload, from)) {
		if e = r.here(e); from == capture.Client {
			r.queue(e)
			continue
		}
		if isResponse := e.Kind == capture.KindResult || e.Kind == capture.KindError; isResponse {
			r.answered(e.ID)
		}
		if !r.traced || slices.ContainsFunc(r.unsent, func(m capture.Event) bool { return m.Kind == capture.KindRequest && m.ID == e.ID }) {
			r.flushUnsent()
		}
		e.Session = r.session
		r.relayed(&e)
		r.tell(e)
	}
}

func (r *vscodeRun) queue(e capture.Event) {
	if e.Method == "initialize" {
		r.initialize = e
	}
	if r.unsent = append(r.unsent, e); len(r.unsent) > vscodeInFlight || r.isProcess() {
		r.flushUnsent()
	}
}

func (r *vscodeRun) flushUnsent() {
	for _, e := range r.unsent {
		e.Session = r.session
		r.sent(e)
	}
	r.unsent = r.unsent[:0]
}

func (r *vscodeRun) sent(e capture.Event) {
	if e.Kind == capture.KindCancel && e.Text == "" {
		// VS Code sets no timeout.
		e.Means = capture.MeansAbort
	}
	r.tell(e)
}

// flush emits all that is held back. At the end of the log, a refusal may be about to be retried.
func (r *vscodeRun) flush(atEnd bool) {
	r.flushUnsent()
	r.pairAll(atEnd)
}

// vscodeReminder is how often VS Code says that initialize is still waiting.
const vscodeReminder = 5 * time.Second

func (r *vscodeRun) waiting(string) {
	if r.logged || r.waited {
		return
	}
	if r.handshake.Kind == 0 {
		r.running()
	}
	r.waited = true
	r.tell(r.handshake)
}

func (r *vscodeRun) running() {
	r.handshake = r.here(capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: capture.StandIn("initialize"), Method: "initialize"})
}

func (r *vscodeRun) discovered(text string) {
	if r.logged || !strings.HasSuffix(text, " tools") {
		return
	}
	r.note("This VS Code log is at level info, which has no requests. " + vscodeHost.advice)
	if r.inHandshake() {
		r.tell(capture.Event{Kind: capture.KindSettled, ID: r.handshake.ID, Means: capture.MeansResult})
	}
	r.handshake = capture.Event{}
}

// inHandshake reports whether the initialize of a log without messages is
// waiting, and emits it if no reminder has.
func (r *vscodeRun) inHandshake() bool {
	if r.handshake.Kind == 0 {
		return false
	}
	if wait, _ := r.now.Since(r.handshake.Time); !r.waited && wait < vscodeReminder+time.Second {
		r.waiting("")
	}
	return r.waited
}

// blame emits a failure of some POST. In a log without messages, it brings its own request.
func (r *vscodeRun) blame(e capture.Event) {
	r.flush(false)
	if e.Session = r.session; !r.logged && !r.inHandshake() {
		e.Leg, e.Body = r.newLeg(), capture.BodyNotCaptured
		r.tell(capture.Event{Kind: capture.KindRequest, From: capture.Client, Leg: e.Leg, Time: r.now.Next()})
	}
	r.tell(e)
}

func (r *vscodeRun) state(text string) {
	state := strings.TrimPrefix(text, "Connection state: ")
	failure, failed := strings.CutPrefix(state, "Error")
	switch {
	case state == "Running" && !r.logged:
		r.running()
	case failed:
		r.stopped(r.failed(strings.TrimSpace(failure)))
	case state == "Stopped" && r.isHTTP():
		r.stopped(capture.EndClientAbort)
	case state == "Stopped":
		r.stopped(r.exited())
	}
}

// exited returns who ended a process.
func (r *vscodeRun) exited() capture.End {
	if r.stopping {
		return capture.EndClientAbort
	}
	r.use(capture.Stdio)
	return capture.EndError
}

// stopped takes a state in which VS Code drops every pending request.
func (r *vscodeRun) stopped(end capture.End) {
	if r.flush(false); end != capture.EndClientAbort {
		r.inHandshake()
	}
	r.tell(r.disconnect(end))
	r.stopping, r.handshake = false, capture.Event{}
}

// failed emits the reason for the state Error, and returns who thereby ended the transport.
func (r *vscodeRun) failed(text string) capture.End {
	switch {
	case hostPhrase(text, "Process exited with", "spawn ", "Server exited before"):
		return r.exited()
	case hostPhrase(text, "Error reading SSE stream: "):
		r.use(capture.Legacy)
		r.flush(false)
		r.tell(capture.Event{Kind: capture.KindEnd, End: capture.EndError, Transport: capture.Legacy, Text: text})
	case hostPhrase(text, "Error sending message to "):
		_, reason, _ := strings.Cut(text, ": ")
		r.postUnreached(reason)
	case hostPhrase(text, "Error connecting to "):
		r.abandonFallBack()
	case vscodeStatus.MatchString(text):
		r.status(text)
	default:
		return capture.EndError | capture.EndClientAbort
	}
	return capture.EndClientAbort
}

// status takes a line that starts with a failing HTTP status.
func (r *vscodeRun) status(text string) {
	m := vscodeStatus.FindStringSubmatch(text)
	if m == nil {
		return
	}
	status, _ := strconv.Atoi(m[1])
	if m[2] == "connecting" {
		r.streamRefused(status)
		if strings.HasSuffix(m[3], " as SSE") {
			r.abandonFallBack()
		} else {
			r.use(capture.Streamable)
		}
		return
	}
	body := strings.TrimSuffix(m[4], "; will retry with new session ID")
	e := capture.Event{Kind: capture.KindHeaders, Status: status, ContentType: capture.TypeUnknown, Text: body}
	if answer := r.digester.Salvage([]byte(body), capture.Server)[0]; answer.Kind == capture.KindError {
		e.Code, e.Text = answer.Code, answer.Text
	}
	if body != m[4] && status == http.StatusNotFound {
		// Only a request that carried a session id is retried.
		e.Means = capture.MeansSessionUnknown
	}
	if !r.postRefused(e) {
		r.blame(e)
	}
	if strings.HasSuffix(m[3], "fall back to legacy SSE") {
		r.fallBack()
	}
}

// fallBack repeats the initialize on the legacy transport, for which no message line is written.
func (r *vscodeRun) fallBack() {
	r.flush(false)
	r.use(capture.Legacy)
	r.hide(capture.HidesHeaders)
	again := r.initialize
	if !r.logged {
		r.running()
		again = r.handshake
	}
	if again.Kind != 0 {
		r.unsent = append(r.unsent, r.here(again))
	}
	if !r.logged {
		r.flushUnsent()
	}
}

// abandonFallBack takes back the repeated initialize, since no stream opened for it.
func (r *vscodeRun) abandonFallBack() {
	if r.transport == capture.Legacy {
		r.unsent = r.unsent[:0]
		r.use(capture.Streamable)
	}
}

func (r *vscodeRun) streamBroke(text string) {
	if r.transport == capture.Legacy {
		// It is the first POST's stream, which the fallback has ended.
		return
	}
	r.use(capture.Streamable)
	r.blame(capture.Event{Kind: capture.KindEnd, End: capture.EndError, Flags: capture.CallStream, Text: text})
}

func (r *vscodeRun) notParsed(text string) {
	data := []byte(strings.TrimPrefix(text, "Failed to parse message: "))
	if len(data) >= 2 && data[0] == '"' && data[len(data)-1] == '"' {
		data = bytes.ReplaceAll(data[1:len(data)-1], []byte(`\"`), []byte(`"`))
	}
	if !r.traced {
		r.flushUnsent()
	}
	r.unparsed(data)
}

// unexpected takes a success that was neither JSON nor SSE. The trace level has shown its headers.
func (r *vscodeRun) unexpected(text string) {
	status, body, ok := strings.Cut(strings.TrimPrefix(text, "Unexpected "), " response for request:")
	if !ok || r.traced || !r.logged && !r.inHandshake() {
		return
	}
	e := capture.Event{Kind: capture.KindHeaders}
	if e.Status, _ = strconv.Atoi(status); strings.HasPrefix(body, " <") {
		e.ContentType = "text/html"
	}
	r.use(capture.Streamable)
	r.blame(e)
}

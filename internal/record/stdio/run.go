package stdio

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/capture"
	"mcpaudit/internal/record/journal"
	"mcpaudit/internal/record/notice"
	"mcpaudit/internal/redact"
	"mcpaudit/internal/stored"
	"mcpaudit/internal/wire"
)

// run journals one life of the server. All runs append to one file, each with
// whole lines that start with its own name, so they may overlap in time.
type run struct {
	name    string
	journal *journal.Journal
	reveal  bool

	mu           sync.Mutex
	host, server lineReader
	// records counts the lines of both directions, and at is the time of the current chunk.
	records int
	at      capture.Time
	lines   []byte
	// serverSpoke says that the server has written something, outputClosed that
	// it can write no more, and withdrawn that the host no longer waits for it.
	serverSpoke, outputClosed, withdrawn bool
	// lastOutput is the time of the server's latest chunk.
	lastOutput capture.Time
	strays     strays
}

func startRun(config Config, notices *notice.Printer) *run {
	r := &run{name: rand.Text()[:12], reveal: config.Reveal}
	r.host = lineReader{side: capture.Client, onLine: r.line, emit: r.emit}
	r.server = lineReader{side: capture.Server, onLine: r.line, emit: r.emit}
	failed := func(err error) { notices.Printf("%v; traffic still passes, and is not recorded", err) }
	var file io.WriteCloser
	file, err := openShared(config.Output)
	if err != nil {
		failed(err)
		file = nowhere{}
	}
	r.journal = journal.Start(journal.Config{File: file, Failed: failed, TimeLine: func(at capture.Time) []byte {
		return r.appendOwn(nil, ownLine{Time: at})
	}})
	lane := laneOf(config)
	source := capture.Source{
		Format: "log", Recorder: "mcpaudit record --stdio", Unit: "message", Lanes: map[string]capture.Lane{"": lane},
	}
	r.step(func() {
		r.lines = stored.AppendInRun(r.lines, r.name, capture.AppendSource(nil, source))
		r.emit(capture.Event{Kind: capture.KindConnect, Transport: lane.Transport})
	})
	return r
}

// laneOf says what the recording shows. A bridge's pipe shows nothing of the HTTP behind it.
func laneOf(config Config) capture.Lane {
	server := serverName(config.Output)
	if !wire.MayBeBridge(strings.Join(config.Command, " ")) {
		return capture.Lane{Server: server, Transport: capture.Stdio}
	}
	return capture.Lane{
		Server: server, Hides: capture.HidesHTTP | capture.HidesInvalid,
		Advice: "The recorded command may be a bridge to a remote server. If so, add its log with --join.",
	}
}

// serverName is the recording's own name. The server's command line can hold credentials.
func serverName(output string) string {
	name := filepath.Base(output)
	return redact.Policy{}.Label(strings.TrimSuffix(name, filepath.Ext(name)))
}

// openShared opens a recording for appending. It refuses a file that holds
// anything else, and what is no regular file, such as the host's own pipe.
func openShared(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	start := make([]byte, len(stored.RunPrefix))
	n, _ := file.ReadAt(start, 0) // A new file has nothing to read.
	if string(start[:n]) != stored.RunPrefix[:n] {
		_ = file.Close()
		return nil, fmt.Errorf("%s exists and is no recording of stdio", path)
	}
	return file, nil
}

type nowhere struct{}

func (nowhere) Write(p []byte) (int, error) { return len(p), nil }
func (nowhere) Close() error                { return nil }

// step runs job, and writes the lines that it adds together.
func (r *run) step(job func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.at = r.journal.Now()
	job()
	if len(r.lines) > 0 {
		r.journal.Append(r.lines)
	}
	r.lines = r.lines[:0]
	if cap(r.lines) > maxKeptBuffer {
		r.lines = nil
	}
}

func (r *run) fromHost(chunk []byte) { r.step(func() { r.host.feed(chunk) }) }

func (r *run) fromServer(chunk []byte) {
	r.step(func() {
		r.serverSpoke = true
		r.lastOutput = r.at
		r.server.feed(chunk)
	})
}

// hostClosedInput is how a host asks a server to end. A script that pipes in its
// requests closes the input before any answer too, and still waits for them.
func (r *run) hostClosedInput() {
	r.step(func() {
		r.host.flush()
		if r.serverSpoke {
			r.withdraw()
		}
	})
}

func (r *run) hostLeft() { r.step(r.withdraw) }

// withdraw is journaled at once, since a host may go on to kill the recorder.
func (r *run) withdraw() {
	if r.withdrawn || r.outputClosed {
		return
	}
	r.withdrawn = true
	switch {
	case r.server.isPastNodesLimit():
		r.emit(capture.Event{Kind: capture.KindInvalid, Flags: capture.Oversized | capture.Inferred})
	case r.strays.mayHaveEndedHost(r.at):
		r.emit(capture.Event{Kind: capture.KindInvalid, Flags: capture.Inferred, Trigger: strayLine})
	default:
		r.notePiece()
	}
	r.emit(capture.Event{Kind: capture.KindDisconnect, From: capture.Client, End: capture.EndClientAbort})
}

// notePiece shows, as the host gives up, that the server has stopped within a line.
func (r *run) notePiece() {
	if r.server.isMidMessage() {
		r.append(capture.Event{Kind: capture.KindOpaque, Flags: capture.Unfinished, Time: r.lastOutput, Record: r.records})
	}
}

// serverClosedOutput comes just before the exit. The host may react to it before the exit is known.
func (r *run) serverClosedOutput() {
	r.step(func() {
		r.outputClosed = true
		if !r.withdrawn {
			r.emit(capture.Event{Kind: capture.KindDisconnect, End: capture.EndError})
		}
	})
}

func (r *run) serverExited(state *os.ProcessState) {
	r.step(func() {
		r.lines = r.appendOwn(r.lines, ownLine{Time: r.at, Exit: state.String()})
		if r.withdrawn {
			return
		}
		if !r.outputClosed {
			r.outputClosed = true
			r.emit(capture.Event{Kind: capture.KindDisconnect, End: capture.EndError})
		}
		if !state.Success() {
			// exit status 3; signal: segmentation fault
			what := "the server's process ended with " + state.String()
			trigger := &capture.Trigger{Kind: capture.TriggerServerExit, What: what}
			r.emit(capture.Event{Kind: capture.KindServerDown, Trigger: trigger})
		}
	})
}

func (r *run) close() { _ = r.journal.Close() } // A failure to write has had its notice.

// line notes a whole line. Its events follow.
func (r *run) line(from capture.Side, text []byte, stray int) {
	r.records++
	r.strays.take(from, stray > 0, r.at)
	if from == capture.Server && stray > 0 && !utf8.Valid(text) {
		r.strays.notUnicode = true
	}
	own := ownLine{Time: r.at, Record: r.records, From: from.String(), Stray: stray}
	if r.reveal {
		own.Text = string(text[:min(len(text), maxRevealed)])
	}
	if r.reveal || stray > 0 {
		r.lines = r.appendOwn(r.lines, own)
	}
}

func (r *run) emit(e capture.Event) {
	e.Time, e.Record = r.at, r.records
	if e.Flags.Has(capture.Unfinished) {
		e.Record++
	}
	if client := wire.ClientNamed(e.Peer); e.From == capture.Client && client != 0 {
		r.server.digester.Client = client
	}
	if wire.IsStatelessCall(&e) {
		r.server.digester.Stateless = true
	}
	if e.From == capture.Server && isAnswer(&e) && r.strays.isInDoubt() {
		e.Flags |= capture.AfterStray
		if r.strays.notUnicode && r.server.digester.Client.Habits().NeedsUnicode {
			// The Python SDK stops reading at such a line.
			e.Flags |= capture.Misshapen
		}
	}
	if e.Kind == capture.KindDisconnect {
		e.Transport = capture.Stdio
	}
	if e.From == capture.Client && e.Kind == capture.KindCancel {
		r.notePiece()
	}
	r.append(e)
	if r.outputClosed && e.From == capture.Client && e.Kind == capture.KindRequest {
		// No answer can come, although the process may live on.
		r.emit(capture.Event{Kind: capture.KindDisconnect, End: capture.EndError, Flags: capture.Inferred})
	}
}

func (r *run) append(e capture.Event) {
	if !r.reveal {
		e = redact.Policy{}.Event(e)
	}
	r.lines = stored.AppendInRun(r.lines, r.name, capture.AppendEvent(nil, e))
}

// maxRevealed keeps a line of the recording, with every byte escaped, within what readers accept.
const maxRevealed = 8 << 20

// ownLine is what a person may want to know, and is no evidence. With only a
// time, it says that the recording was still running.
type ownLine struct {
	Time   capture.Time `json:"time"`
	Record int          `json:"record,omitzero"`
	From   string       `json:"from,omitzero"`
	// Stray is the number of bytes in the line that belong to no message.
	Stray int    `json:"stray_bytes,omitzero"`
	Text  string `json:"line,omitzero"`
	Exit  string `json:"exit,omitzero"`
}

func (r *run) appendOwn(dst []byte, own ownLine) []byte {
	// Strings and numbers always have an encoding.
	text, _ := json.Marshal(&own, jsontext.AllowInvalidUTF8(true))
	return stored.AppendInRun(dst, r.name, append(text, '\n'))
}

// Package record is a reverse proxy that keeps the evidence of an MCP incident
// without changing the incident. It appends to a journal as things happen, and
// writes a HAR from the journal when it stops.
package record

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/record/journal"
	"mcpaudit/internal/record/notice"
)

// JournalSuffix makes the journal's name from the HAR's.
const JournalSuffix = ".journal"

// creator names the recorder in both of its files.
const creator = "mcpaudit"

// Config says what to record, and where.
type Config struct {
	// Upstream is the URL of the MCP server or, with Server, only its path.
	Upstream string
	// Server, if set, is an MCP server within this process, and no connection is made.
	// An error from it or from a response's body closes the client's connection:
	// [io.ErrUnexpectedEOF] with a FIN, and any other with an RST.
	Server http.RoundTripper
	// Listen is a host and port. It defaults to a free port on loopback.
	Listen string
	// AllowOrigins are the web pages that may use the proxy, besides local ones and the upstream's.
	AllowOrigins []string
	// Output is the path of the HAR.
	Output string
	// Force allows an existing HAR and journal to be replaced.
	Force bool
	// Reveal writes credentials and bodies as they are.
	Reveal bool
	// Version is the program's own, for the HAR's creator.
	Version string
	// TLS, if set, configures the connections to an HTTPS upstream.
	TLS *tls.Config
	// Notices takes one line for each lost leg and each problem. Traffic never waits for it.
	Notices io.Writer
}

// Recorder is a proxy.
type Recorder struct {
	config     Config
	upstream   *upstream
	transport  *http.Transport
	listener   net.Listener
	http       *http.Server
	links      links
	maxLinks   int64
	journal    *journal.Journal
	watch      *watch
	notices    *notice.Printer
	legs       atomic.Int64
	oauth      oauthTrail
	ids        seenIDs
	preflights preflights
	// incomplete says why some traffic never reached the proxy.
	incomplete atomic.Pointer[error]
	// These keep a notice from being repeated.
	left, unreached, advised sync.Once

	// running is done from the moment that Stop is called.
	running context.Context
	halt    context.CancelFunc
	// work is held for reading by everything that may write to the journal.
	work sync.RWMutex
}

// Listen takes the port and creates the journal. Clients wait until [Recorder.Serve].
func Listen(config Config) (*Recorder, error) {
	listener, err := listen(config.Listen)
	if err != nil {
		return nil, err
	}
	r := &Recorder{config: config, listener: listener, maxLinks: maxConnections, transport: newTransport(config.TLS)}
	err = r.prepare()
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return r, nil
}

func (r *Recorder) prepare() (err error) {
	config := &r.config
	if config.Server != nil {
		config.Upstream = "http://" + r.listener.Addr().String() + config.Upstream
	}
	r.upstream, err = parseUpstream(config.Upstream, config.Reveal)
	if err != nil {
		return err
	}
	if config.Server == nil && r.upstream.isAt(r.listener.Addr()) {
		return errors.New("--listen is the address of --upstream: the proxy needs a port of its own")
	}
	if err := mayCreate(config.Output, config.Force); err != nil {
		return err
	}
	file, err := createJournalFile(config.Output+JournalSuffix, config.Force)
	if err != nil {
		return err
	}
	r.notices = notice.NewPrinter(config.Notices)
	r.watch = newWatch(r.notices)
	r.journal = r.startJournal(file)
	r.running, r.halt = context.WithCancel(context.Background())
	return nil
}

func (r *Recorder) startJournal(file io.WriteCloser) *journal.Journal {
	return journal.Start(journal.Config{
		File:     file,
		TimeLine: func(at capture.Time) []byte { return appendNote(nil, at, nil) },
		Failed:   func(err error) { r.notices.Printf("%v; traffic still passes, and is no longer recorded", err) },
	})
}

// Serve begins to proxy, in the background.
func (r *Recorder) Serve() {
	r.http = &http.Server{ //nolint:gosec // A timeout here would change the incident.
		Handler:                      http.HandlerFunc(r.handle),
		BaseContext:                  func(net.Listener) context.Context { return r.running },
		ConnContext:                  r.links.attach,
		ConnState:                    r.links.follow,
		ErrorLog:                     log.New(r.notices, "", 0),
		DisableGeneralOptionsHandler: true,
	}
	full := func() bool { return r.links.count.Load() >= r.maxLinks }
	go func() {
		err := r.http.Serve(boundedListener{Listener: r.listener, full: full, missed: r.missedConnection})
		if !errors.Is(err, http.ErrServerClosed) {
			r.notices.Printf("the proxy no longer accepts connections: %v", err)
		}
	}()
}

// unlessStopped runs job, and makes Stop wait for it.
func (r *Recorder) unlessStopped(job func()) (ran bool) {
	r.work.RLock()
	defer r.work.RUnlock()
	if r.running.Err() != nil {
		return false
	}
	job()
	return true
}

// recordEvent journals evidence that belongs to no one exchange.
func (r *Recorder) recordEvent(e capture.Event) {
	r.unlessStopped(func() {
		e.Time = r.journal.Now()
		e.Record = int(r.legs.Load())
		r.journal.Append(capture.AppendEvent(nil, e))
	})
}

// URL returns the address to give to the client.
func (r *Recorder) URL() string { return "http://" + r.listener.Addr().String() + r.upstream.shownPath }

// Exposed reports whether other machines may be able to use the proxy.
func (r *Recorder) Exposed() bool {
	address, ok := r.listener.Addr().(*net.TCPAddr)
	return !ok || !address.IP.IsLoopback()
}

// Interpose records an exchange between [Config.Server] and a party other than
// the client. The request has only a path for its URL. Only the Server may call
// it, in the course of another exchange.
func (r *Recorder) Interpose(request *http.Request, body []byte) {
	r.upstream.address(request)
	request.Body = io.NopCloser(bytes.NewReader(body))
	l := r.openLeg(r.journal.Now(), request, body, false)
	response, err := r.config.Server.RoundTrip(request)
	if err != nil {
		l.end(r.journal.Now(), capture.EndError, err)
		return
	}
	defer response.Body.Close()
	l.headers(r.journal.Now(), response)
	reply, _ := io.ReadAll(response.Body) // The server's own replies are in memory.
	l.chunk(r.journal.Now(), reply)
	l.end(r.journal.Now(), capture.EndEOF, nil)
}

// A client's last messages may still be on their way when it exits. They are in
// once its connections have closed, which takes longer only if something else holds one.
const (
	drainStep  = 10 * time.Millisecond
	drainLimit = 250 * time.Millisecond
)

// ClientExited records that the only client has ended by its own choice, and so waits for nothing any more.
func (r *Recorder) ClientExited() {
	for range drainLimit / drainStep {
		time.Sleep(drainStep)
		if r.links.count.Load() == 0 {
			break
		}
	}
	r.recordEvent(capture.Event{Kind: capture.KindDisconnect, From: capture.Client, End: capture.EndClientAbort})
}

// Stop marks the legs that are still open, closes them, and turns the journal
// into the HAR. It returns the file that holds the evidence: the HAR or, if that
// cannot be written, the journal. An error says that the evidence is not whole.
func (r *Recorder) Stop() (path string, err error) {
	defer r.notices.Close()
	r.halt()
	_ = r.http.Close() // Its only error is the listener's, which is of no use now.
	r.work.Lock()
	defer r.work.Unlock()
	r.preflights.finish()
	journalPath := r.config.Output + JournalSuffix
	if err := r.journal.Close(); err != nil {
		return journalPath, fmt.Errorf("the recording stopped early: %w", err)
	}
	if err := writeHAR(journalPath, r.config, &r.ids.late); err != nil {
		return journalPath, fmt.Errorf("cannot write the HAR: %w", err)
	}
	if err := os.Remove(journalPath); err != nil {
		r.notices.Printf("%v", err)
	}
	if incomplete := r.incomplete.Load(); incomplete != nil {
		return r.config.Output, *incomplete
	}
	return r.config.Output, nil
}

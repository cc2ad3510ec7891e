// Package record is a reverse proxy that keeps the evidence of an MCP incident
// without changing the incident. It appends to a journal as things happen, and
// writes a HAR from the journal when it stops.
package record

import (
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
)

// JournalSuffix makes the journal's name from the HAR's.
const JournalSuffix = ".journal"

// Config says what to record, and where.
type Config struct {
	// Upstream is the URL of the MCP server.
	Upstream string
	// Listen is a host and port. It defaults to a free port on loopback.
	Listen string
	// Output is the path of the HAR.
	Output string
	// Force allows an existing HAR and journal to be replaced.
	Force bool
	// Reveal writes credentials as they are.
	Reveal bool
	// Version is the program's own, for the HAR's creator.
	Version string
	// TLS, if set, configures the connections to an HTTPS upstream.
	TLS *tls.Config
	// Notices takes one line for each lost leg and each problem.
	Notices io.Writer
}

// Recorder is a running proxy.
type Recorder struct {
	config    Config
	upstream  *upstream
	transport *http.Transport
	listener  net.Listener
	server    *http.Server
	journal   *journal
	watch     *watch
	notices   *log.Logger
	clock     clock
	legs      atomic.Int64
	open      atomic.Int64
	// These keep a notice from being repeated.
	left, unreached sync.Once

	// running is done from the moment that Stop is called.
	running context.Context
	halt    context.CancelFunc
	// work is held for reading by everything that may write to the journal.
	work sync.RWMutex
}

// Start listens, creates the journal and begins to proxy.
func Start(config Config) (*Recorder, error) {
	up, err := parseUpstream(config.Upstream, config.Reveal)
	if err != nil {
		return nil, err
	}
	for _, path := range []string{config.Output, config.Output + JournalSuffix} {
		if err := mayCreate(path, config.Force); err != nil {
			return nil, err
		}
	}
	r := &Recorder{config: config, upstream: up, transport: newTransport(config.TLS), notices: log.New(io.Discard, "mcpaudit: ", 0)}
	if config.Notices != nil {
		r.notices.SetOutput(config.Notices)
	}
	if r.listener, err = listen(config.Listen); err != nil {
		return nil, err
	}
	if up.isAt(r.listener.Addr()) {
		return nil, errors.Join(errors.New("--listen is the address of --upstream: the proxy needs a port of its own"), r.listener.Close())
	}
	if r.journal, err = createJournal(config.Output+JournalSuffix, config.Force, r.notices); err != nil {
		return nil, errors.Join(err, r.listener.Close())
	}
	r.clock.base, r.watch = time.Now(), newWatch(r.notices)
	r.running, r.halt = context.WithCancel(context.Background())
	r.serve()
	return r, nil
}

// listen keeps to loopback unless the address names another host.
func listen(address string) (net.Listener, error) {
	if address == "" {
		address = ":0"
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("--listen needs HOST:PORT, such as 127.0.0.1:8931: %w", err)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	// TCP keep-alive probes would be a timer that the incident does not have.
	config := net.ListenConfig{KeepAlive: -1}
	return config.Listen(context.Background(), "tcp", net.JoinHostPort(host, port))
}

func (r *Recorder) serve() {
	var links links
	r.server = &http.Server{ //nolint:gosec // A timeout here would change the incident.
		Handler:                      http.HandlerFunc(r.handle),
		BaseContext:                  func(net.Listener) context.Context { return r.running },
		ConnContext:                  links.attach,
		ConnState:                    links.follow,
		ErrorLog:                     r.notices,
		DisableGeneralOptionsHandler: true,
	}
	go func() {
		if err := r.server.Serve(r.listener); !errors.Is(err, http.ErrServerClosed) {
			r.notices.Printf("the proxy no longer accepts connections: %v", err)
		}
	}()
	go r.tick()
}

// tickInterval bounds how much waiting time a killed recorder loses.
const tickInterval = 2 * time.Second

func (r *Recorder) tick() {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-r.running.Done():
			return
		case <-ticker.C:
			if r.open.Load() > 0 {
				r.unlessStopped(func() { r.journal.append(appendNote(nil, r.clock.now(), nil)) })
			}
		}
	}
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

// URL returns the address to give to the client.
func (r *Recorder) URL() string { return "http://" + r.listener.Addr().String() + r.upstream.shownPath }

// Exposed reports whether other machines may be able to use the proxy.
func (r *Recorder) Exposed() bool {
	address, ok := r.listener.Addr().(*net.TCPAddr)
	return !ok || !address.IP.IsLoopback()
}

// Stop marks the legs that are still open, closes them, and turns the journal
// into the HAR. It returns the file that holds the evidence: the HAR or, with
// an error, the journal.
func (r *Recorder) Stop() (path string, err error) {
	r.halt()
	_ = r.server.Close() // Its only error is the listener's, which is of no use now.
	r.work.Lock()
	defer r.work.Unlock()
	journal := r.config.Output + JournalSuffix
	if err := r.journal.close(); err != nil {
		return journal, fmt.Errorf("the recording stopped early: %w", err)
	}
	if err := writeHAR(journal, r.config); err != nil {
		return journal, fmt.Errorf("cannot write the HAR: %w", err)
	}
	if err := os.Remove(journal); err != nil {
		r.notices.Print(err)
	}
	return r.config.Output, nil
}

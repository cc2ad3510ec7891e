package record

import (
	"sync"

	"mcpaudit/internal/wire"
)

// preflights is [wire.Preflights] for exchanges that run at the same time.
type preflights struct {
	mu   sync.Mutex
	seen wire.Preflights
}

func (p *preflights) see(request *wire.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen.See(request)
}

func (p *preflights) await(preflight *wire.Request, recordUnsent func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen.Await(preflight, recordUnsent)
}

// finish records the POSTs that never came. No exchange may be running.
func (p *preflights) finish() { p.seen.Finish() }

// settlePreflight records the POST that a browser will not send after this response, if there is one.
func (l *leg) settlePreflight(status int, response *wire.Header) {
	preflight := l.preflight
	l.preflight = nil
	answered := l.stamp()
	recordUnsent := func() {
		l.openUnsent(preflight)
		l.exchange.EndUnsent(answered, status)
		l.commit()
	}
	switch {
	case preflight == nil:
	case !preflight.IsAllowedBy(status, response):
		recordUnsent()
	case preflight.ForbidsCookies(response):
		l.preflights.await(preflight, recordUnsent)
	}
}

func (l *leg) openUnsent(preflight *wire.Request) {
	l.exchange.Open(l.number, wire.Stamp{Time: l.started, Record: l.number}, preflight.UnsentPost())
}

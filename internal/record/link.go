package record

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

func newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:              http.ProxyFromEnvironment,
		DialContext:        (&net.Dialer{KeepAlive: -1}).DialContext,
		TLSClientConfig:    config.Clone(),
		ForceAttemptHTTP2:  true,
		DisableCompression: true,
	}
}

// link pairs one client connection with one to the upstream. A shared pool
// would not do: it repeats requests on its own, and hands one client the stale
// connections of another.
type link struct {
	client net.Conn
	server *http.ClientConn
}

// roundTrip sends a request exactly once.
func (l *link) roundTrip(transport *http.Transport, request *http.Request) (*http.Response, error) {
	if l.server == nil || l.server.Available() == 0 {
		l.close()
		address := net.JoinHostPort(request.URL.Hostname(), request.URL.Port())
		server, err := transport.NewClientConn(request.Context(), request.URL.Scheme, address)
		if err != nil {
			return nil, err
		}
		l.server = server
	}
	return l.server.RoundTrip(request)
}

func (l *link) close() {
	if l.server != nil {
		_ = l.server.Close() // Nothing is left to send on it.
		l.server = nil
	}
}

// cut drops the client's connection without completing the response: with a FIN
// or, if reset is set, with an RST. It does not return.
func (l *link) cut(reset bool) {
	if tcp, ok := l.client.(*net.TCPConn); ok && reset {
		_ = tcp.SetLinger(0) // It fails only if the client has gone already.
	}
	panic(http.ErrAbortHandler)
}

// links holds the link of every open client connection.
type links struct{ byClient sync.Map }

type linkKey struct{}

func (ls *links) attach(ctx context.Context, client net.Conn) context.Context {
	l := &link{client: client}
	ls.byClient.Store(client, l)
	return context.WithValue(ctx, linkKey{}, l)
}

func (ls *links) follow(client net.Conn, state http.ConnState) {
	if state != http.StateClosed {
		return
	}
	if l, ok := ls.byClient.LoadAndDelete(client); ok {
		l.(*link).close()
	}
}

func linkOf(request *http.Request) *link { return request.Context().Value(linkKey{}).(*link) }

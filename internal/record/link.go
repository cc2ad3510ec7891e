package record

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// link pairs one client connection with one to the upstream. A shared pool
// would not do: it repeats requests on its own, and hands one client the stale
// connections of another.
type link struct {
	client net.Conn
	server *http.ClientConn
}

// connect makes sure that there is a connection which can take request.
func (l *link) connect(transport *http.Transport, request *http.Request) (err error) {
	if l.server == nil || l.server.Available() == 0 {
		l.close()
		address := net.JoinHostPort(request.URL.Hostname(), request.URL.Port())
		l.server, err = transport.NewClientConn(request.Context(), request.URL.Scheme, address)
	}
	return err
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

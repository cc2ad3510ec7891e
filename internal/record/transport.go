package record

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"syscall"
	"time"
)

func newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:              http.ProxyFromEnvironment,
		DialContext:        dial,
		TLSClientConfig:    config.Clone(),
		ForceAttemptHTTP2:  true,
		DisableCompression: true,
	}
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &readToEnd{Conn: conn}, nil
}

// readToEnd is a connection on which only a read fails. A server that refuses a
// large body answers and closes while the body is still being written, and Go's
// client would report the failed write in place of that answer.
type readToEnd struct {
	net.Conn

	mu sync.Mutex
	// broken is a reset or the like that a write has met. The system reports it only once.
	broken error
}

func (c *readToEnd) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// These two errors follow from an orderly close, or from an earlier error.
	if _, err := c.Conn.Write(p); err != nil && !errors.Is(err, syscall.EPIPE) && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.broken = err
	}
	return len(p), nil
}

func (c *readToEnd) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if errors.Is(err, io.EOF) {
		// A write that is stuck would keep the lock.
		_ = c.SetWriteDeadline(time.Now())
		c.mu.Lock()
		defer c.mu.Unlock()
		err = cmp.Or(c.broken, err)
	}
	return n, err
}

// Package tlspair runs a real TLS client and server in memory, and hands out
// the bytes that they would send. Tests and benchmarks make captures from those.
package tlspair

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"math/big"
	"net"
	"sync"
	"time"
)

// Flight is the bytes of one write to the network.
type Flight struct {
	FromClient bool
	Data       []byte
}

// Pair is the two ends of one connection, after their handshake.
type Pair struct {
	// Handshake is what they sent until then, in order.
	Handshake []Flight

	client, server *tls.Conn
	mutex          sync.Mutex
	flights        []Flight
	established    bool
}

// Options choose what the two ends agree on.
type Options struct {
	// Version is tls.VersionTLS12 or tls.VersionTLS13, and Suite is optional for the former.
	Version, Suite uint16
	ServerName     string
	KeyLog         io.Writer
	// NewCertificate gives the server one that no other connection has.
	NewCertificate bool
}

var usualCertificate = sync.OnceValues(newCertificate)

func newCertificate() (tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, err
}

// New makes a connection.
func New(opts Options) (*Pair, error) {
	certificate := usualCertificate
	if opts.NewCertificate {
		certificate = newCertificate
	}
	own, err := certificate()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: opts.Version, MaxVersion: opts.Version}
	if opts.Suite != 0 {
		config.CipherSuites = []uint16{opts.Suite}
	}
	serverConfig := config.Clone()
	serverConfig.Certificates = []tls.Certificate{own}
	config.ServerName = opts.ServerName
	config.KeyLogWriter = opts.KeyLog
	// The only peer is the one below, and nothing leaves this process.
	config.InsecureSkipVerify = true

	// No handshake has this many writes, so that none blocks.
	toServer, toClient := make(chan []byte, 64), make(chan []byte, 64)
	p := new(Pair)
	p.client = tls.Client(&end{pair: p, isClient: true, in: toClient, out: toServer}, config)
	p.server = tls.Server(&end{pair: p, in: toServer, out: toClient}, serverConfig)
	serverResult := make(chan error)
	go func() { serverResult <- p.server.Handshake() }()
	clientErr := p.client.Handshake()
	if err := errors.Join(clientErr, <-serverResult); err != nil {
		return nil, err
	}
	p.Handshake = p.flights
	p.flights = nil
	p.established = true
	return p, nil
}

// Seal returns the records in which one end sends data.
func (p *Pair) Seal(fromClient bool, data []byte) []byte {
	// A write to an end cannot fail.
	_, _ = p.conn(fromClient).Write(data)
	return p.take()
}

// CloseNotify returns the record with which one end closes.
func (p *Pair) CloseNotify(fromClient bool) []byte {
	_ = p.conn(fromClient).CloseWrite()
	return p.take()
}

func (p *Pair) conn(client bool) *tls.Conn {
	if client {
		return p.client
	}
	return p.server
}

func (p *Pair) take() (data []byte) {
	for _, flight := range p.flights {
		data = append(data, flight.Data...)
	}
	p.flights = p.flights[:0]
	return data
}

// end is the network as one side sees it. After the handshake nobody reads from it.
type end struct {
	net.Conn
	pair     *Pair
	isClient bool
	in, out  chan []byte
	unread   []byte
}

func (e *end) Read(p []byte) (int, error) {
	if len(e.unread) == 0 {
		e.unread = <-e.in
	}
	n := copy(p, e.unread)
	e.unread = e.unread[n:]
	return n, nil
}

func (e *end) Write(p []byte) (int, error) {
	data := bytes.Clone(p)
	e.pair.mutex.Lock()
	defer e.pair.mutex.Unlock()
	e.pair.flights = append(e.pair.flights, Flight{FromClient: e.isClient, Data: data})
	if !e.pair.established {
		e.out <- data
	}
	return len(p), nil
}

func (e *end) SetWriteDeadline(time.Time) error { return nil }

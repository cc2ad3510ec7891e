package pcap

import (
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"mcpaudit/internal/tlspair"
	"mcpaudit/rules"
)

// leg is one HTTP exchange, as a story sees it in any version of HTTP.
type leg interface {
	status(code int)
	startStream()
	event(data string)
	end()
	breakOff()
	leave()
}

type h1Leg struct{ link }

func (l h1Leg) status(code int) {
	l.send(fromServer, fmt.Sprintf("HTTP/1.1 %d X\r\nContent-Length: 0\r\n\r\n", code))
}
func (l h1Leg) startStream()      { l.send(fromServer, sseHead) }
func (l h1Leg) event(data string) { l.send(fromServer, push(data)) }
func (l h1Leg) end()              { l.send(fromServer, lastChunk) }
func (l h1Leg) breakOff()         { l.close(fromServer) }
func (l h1Leg) leave()            { l.close(fromClient) }

type h2Leg struct {
	client, server *h2End
	stream         uint32
}

func (l h2Leg) status(code int)   { l.server.status(l.stream, code) }
func (l h2Leg) startStream()      { l.server.startStream(l.stream) }
func (l h2Leg) event(data string) { l.server.data(l.stream, false, event(data)) }
func (l h2Leg) end()              { l.server.data(l.stream, true, "") }
func (l h2Leg) breakOff()         { l.server.reset(l.stream, http2.ErrCodeInternal) }
func (l h2Leg) leave()            { l.client.reset(l.stream, http2.ErrCodeCancel) }

// stack is the protocols over which a story is told.
type stack struct {
	http2      bool
	tlsVersion uint16
}

var stacks = []stack{
	{false, 0}, {false, tls.VersionTLS12}, {false, tls.VersionTLS13},
	{true, 0}, {true, tls.VersionTLS12}, {true, tls.VersionTLS13},
}

// teller sends a story's POSTs: each on its own connection, or all on one of HTTP/2.
type teller struct {
	stack
	tb   testing.TB
	net  network
	keys strings.Builder
	last h2Leg
}

func (w *teller) dial() link {
	c, s := w.net.dial()
	if w.tlsVersion == 0 {
		return link{client: c, server: s}
	}
	return secure(w.tb, c, s, tlspair.Options{Version: w.tlsVersion, KeyLog: &w.keys})
}

func (w *teller) post(body string) leg {
	if !w.http2 {
		l := h1Leg{w.dial()}
		l.send(fromClient, post("", body))
		return l
	}
	if w.last.client == nil {
		w.last.client, w.last.server = startH2(w.dial())
		w.last.stream = 1
	} else {
		w.last.stream += 2
	}
	w.last.client.post(w.last.stream, body)
	return w.last
}

// fates are what can become of a call, as steps after its POST, with the cause that each shows.
var fates = []struct{ cause, steps string }{
	{"answered", "stream answer end"},
	{"answered", "stream large answer leave"},
	{"leg-lost", "stream end timeout"},
	{"leg-lost", "stream large break"},
	{"connection-failed", "break"},
	{"client-closed", "stream leave"},
	{"server-silent", "stream timeout"},
	{"server-slow", "stream timeout answer end"},
	{"malformed-response", "stream garbage end"},
	{"proxy-timeout", "504"},
}

// tell interleaves the steps of some calls, and returns the verdicts that they must get.
func (w *teller) tell(random *rand.Rand) string {
	type running struct {
		id    int
		leg   leg
		steps []string
	}
	var calls []*running
	var want []string
	for id := range 1 + random.IntN(5) {
		fate := fates[random.IntN(len(fates))]
		calls = append(calls, &running{id: id, leg: w.post(callBody(id)), steps: strings.Fields(fate.steps)})
		confidence := rules.Proven
		if fate.cause == "server-silent" {
			// A story begins after its session did, so the standalone stream may be missing.
			confidence = rules.Likely
		}
		if fate.cause != "answered" {
			want = append(want, fmt.Sprintf("%d %s %s", id, fate.cause, confidence))
		}
	}
	for len(calls) > 0 {
		n := random.IntN(len(calls))
		// A cancellation right behind another exchange's end may have been queued.
		w.net.elapsed += 300 * time.Millisecond
		w.step(calls[n].leg, calls[n].id, calls[n].steps[0])
		calls[n].steps = calls[n].steps[1:]
		if len(calls[n].steps) == 0 {
			calls = slices.Delete(calls, n, n+1)
		}
	}
	return strings.Join(want, ", ")
}

func (w *teller) step(l leg, id int, step string) {
	switch step {
	case "stream":
		l.startStream()
	case "answer":
		l.event(answer(id))
	case "large":
		l.event(`{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"` + strings.Repeat("x", 20000) + `"}}`)
	case "garbage":
		l.event("{oops")
	case "end":
		l.end()
	case "break":
		l.breakOff()
	case "leave":
		l.leave()
	case "504":
		l.status(504)
	case "timeout":
		const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d,"reason":"Request timed out"}}`
		w.post(fmt.Sprintf(cancel, id)).status(202)
	}
}

func TestOneStoryGetsOneVerdictOverEveryProtocol(t *testing.T) {
	for seed := range uint64(40) {
		for _, stack := range stacks {
			w := teller{stack: stack, tb: t}
			want := w.tell(seeded(seed))
			random := seeded(seed + 1000)
			packets := chain(resegment(20+random.IntN(1500)), retransmit)(random, w.net.packets)
			got := readWithKeys(t, packets, w.keys.String())
			if got.summary() != want || got.Damaged() {
				t.Fatalf("seed %d over %+v: %q\n got %s\nwant %s", seed, stack, got.Warnings, got.summary(), want)
			}
		}
	}
}

func TestNoLossProvesAFaultOverAnyProtocol(t *testing.T) {
	for seed := range uint64(3) {
		for _, stack := range stacks[1:] {
			w := teller{stack: stack, tb: t}
			w.tell(seeded(seed))
			keys := parseKeys(t, w.keys.String())
			truth := readFile(t, format{}.save(t, w.net.packets), keys).verdicts()
			for loss, file := range spoiled(t, w.net.packets) {
				if strings.HasPrefix(loss, "cut") {
					// What a story has shown so far can differ from its end, as when the answer is yet to come late.
					continue
				}
				got := readFile(t, file, keys)
				for sent, v := range got.verdicts() {
					fault := v.Class != rules.ClassOK && v.Cause != "still-open"
					// These peers send no bare acknowledgements, so a connection's last packet can be lost without a trace.
					if got.Damaged() && fault && v.Confidence == rules.Proven && v.Cause != truth[sent].Cause {
						t.Errorf("seed %d over %+v, %s: %s is proven, and not %q", seed, stack, loss, v.Cause, truth[sent].Cause)
					}
				}
			}
		}
	}
}

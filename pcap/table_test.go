package pcap

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"mcpaudit/capture"
	"mcpaudit/internal/limit"
	"mcpaudit/internal/wire"
)

func TestSizeLimits(t *testing.T) {
	large := strings.Repeat("x", 2000)
	manyHeaders := strings.Repeat("X-Padding: "+large+"\r\n", maxHead/len(large))
	for _, sc := range []scenario{
		{name: "an event", legs: "POST request=1 200 notification result=1 eof(partial)", warning: "size limit",
			script: replying(sseHead, push(`{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"`+large+`"}}`), push(answer(1)), lastChunk)},
		{name: "a response", legs: "POST request=1 200 result=1 eof(partial)", warning: "size limit",
			script: replying(jsonReply(strings.Replace(answer(1), "[]", `"`+large+`"`, 1)))},
		{name: "a request", legs: "POST request=1 200 result=1 eof", warning: "size limit", script: func(_ *network, c, s *peer) {
			c.send(post("", strings.Replace(callBody(1), `"name"`, `"a":"`+large+`","name"`, 1)))
			s.send(jsonReply(answer(1)))
		}},
		{name: "many headers", legs: "POST request=1 0 eof,open(partial)", warning: "1 MiB of headers",
			script: replying("HTTP/1.1 200 OK\r\n" + manyHeaders)},
		{name: "an endless line", legs: "POST request=1 0 eof,open(partial)", warning: "1 MiB of headers",
			script: replying("HTTP/1.1 200 OK\r\n" + strings.Repeat("x", maxHead+1))},
	} {
		t.Run(sc.name, func(t *testing.T) { sc.check(t, readFile(t, format{}.save(t, sc.packets()), Options{MaxRecord: 1000})) })
	}
}

func TestUnansweredRequestsDoNotPileUp(t *testing.T) {
	var n network
	c, _ := n.dial()
	c.send(strings.Repeat(call(1), maxPipelined+1))
	legs := readPackets(t, n.packets).legs()
	if len(legs) != maxPipelined+1 || !strings.HasSuffix(legs[0], "(partial)") || legs[maxPipelined] != "POST request=1 open" {
		t.Errorf("%d legs, from %q to %q", len(legs), legs[0], legs[len(legs)-1])
	}
}

// feed gives packets straight to a table, and calls after for each.
func feed(packets []sent, after func(*table)) (answers int) {
	conns := newTable(&reader{maxRecord: limit.Record, emit: func(e capture.Event) {
		if e.Kind == capture.KindResult {
			answers++
		}
	}})
	for i, p := range packets {
		conns.add(&segment{
			at:   wire.Stamp{Time: capture.At(p.time), Record: i + 1},
			from: p.from, to: p.to, seq: p.seq, ack: p.ack, flags: p.flags, data: []byte(p.data),
		})
		after(conns)
	}
	conns.finish()
	return answers
}

func TestClosedConnectionsAreForgotten(t *testing.T) {
	answers := feed(shortConnections(2*maxClosed), func(conns *table) {
		if most := max(len(conns.conns), len(conns.firsts), len(conns.closed)); most > maxClosed+1 {
			t.Fatalf("%d connections are remembered", most)
		}
	})
	if answers != 2*maxClosed {
		t.Errorf("%d answers, want %d", answers, 2*maxClosed)
	}
}

func TestWhatWaitsForALostPacketIsBounded(t *testing.T) {
	var n network
	c, s := n.dial()
	c.send(call(1))
	s.send(sseHead)
	s.lose(push(progress))
	filler := chunk(":" + strings.Repeat("x", 50000) + "\n")
	for range maxHeld / 40000 {
		s.send(filler)
	}
	s.send(push(answer(1)))
	most := 0
	if answers := feed(n.packets, func(conns *table) { most = max(most, conns.held) }); answers != 1 || most > maxHeld || most < maxHeld/2 {
		t.Errorf("%d answers, with up to %d bytes held", answers, most)
	}
}

func shortConnections(calls int) []sent {
	var n network
	for id := range calls {
		c, s := n.dial()
		c.send(call(id))
		s.send(sseHead, push(answer(id)), lastChunk)
		c.fin()
		s.fin()
	}
	return n.packets
}

func oneConnection(calls int) []sent {
	var n network
	c, s := n.dial()
	for id := range calls {
		c.send(call(id))
		s.send(sseHead, push(answer(id)), lastChunk)
	}
	return n.packets
}

func allPending(calls int) []sent {
	var n network
	for id := range calls {
		c, s := n.dialFrom(uint16(10000 + id%50000))
		c.send(call(id))
		s.send(sseHead)
	}
	return n.packets
}

func manyGaps(calls int) []sent {
	var n network
	c, s := n.dial()
	for id := range calls {
		c.send(call(id))
		s.send(sseHead)
		s.lose(push(answer(id)))
		s.send(lastChunk)
	}
	return n.packets
}

// BenchmarkRead shows that the cost of a call does not grow with their number.
func BenchmarkRead(b *testing.B) {
	for _, shape := range []struct {
		name    string
		packets func(int) []sent
	}{
		{"one connection", oneConnection}, {"short connections", shortConnections}, {"all pending", allPending}, {"many gaps", manyGaps},
	} {
		for _, calls := range []int{5000, 50000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, calls), func(b *testing.B) {
				file := format{}.save(b, shape.packets(calls))
				b.SetBytes(int64(len(file)))
				b.ReportAllocs()
				for b.Loop() {
					_, err := Read(bytes.NewReader(file), Options{}, ignore)
					must(b, err)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*calls), "ns/call")
			})
		}
	}
}

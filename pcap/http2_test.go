package pcap

import (
	"strconv"
	"strings"
	"testing"

	"golang.org/x/net/http2"

	"mcpaudit/pcap/internal/blind"
)

// h2Test is a connection that has sent its prefaces.
type h2Test struct {
	link
	net  *network
	c, s *h2End
}

func overH2(then func(h h2Test)) func(n *network, c, s *peer) {
	return func(n *network, c, s *peer) {
		h := h2Test{link: link{client: c, server: s}, net: n}
		h.c, h.s = startH2(h.link)
		then(h)
	}
}

// streamingH2 goes on once the call on stream 1 has its SSE headers.
func streamingH2(then func(h h2Test)) func(n *network, c, s *peer) {
	return overH2(func(h h2Test) {
		h.c.call(1)
		h.s.startStream(1)
		then(h)
	})
}

// withLength answers a call in JSON, under a given content-length.
func withLength(length int) func(n *network, c, s *peer) {
	return overH2(func(h h2Test) {
		h.c.call(1)
		h.s.headers(1, false, ":status: 200", "content-type: application/json", "content-length: "+strconv.Itoa(length))
		h.s.data(1, true, answer(1))
	})
}

var h2Endings = []scenario{
	{name: "END_STREAM", legs: "POST request=1 200 eof", script: streamingH2(func(h h2Test) { h.s.data(1, true, "") })},
	{name: "END_STREAM before the whole length", legs: "POST request=1 200 error", script: withLength(len(answer(1)) + 3)},
	{name: "END_STREAM after more than the length", legs: "POST request=1 200 error", script: withLength(len(answer(1)) - 3)},
	{name: "END_STREAM at the length", legs: "POST request=1 200 result=1 eof", script: withLength(len(answer(1)))},
	{name: "no end", legs: "POST request=1 200 open", script: streamingH2(func(h2Test) {})},
	{name: "the server's reset", legs: "POST request=1 200 error",
		script: streamingH2(func(h h2Test) { h.s.reset(1, http2.ErrCodeNo) })},
	{name: "the server's reset before the headers", legs: "POST request=1 error",
		script: overH2(func(h h2Test) { h.c.call(1); h.s.reset(1, http2.ErrCodeInternal) })},
	{name: "the client's reset, and an answer that crosses it", legs: "POST request=1 200 client-abort",
		script: streamingH2(func(h h2Test) { h.c.reset(1, http2.ErrCodeCancel); h.s.answer(1) })},
	{name: "a reset after the end", legs: "POST request=1 200 result=1 eof",
		script: streamingH2(func(h h2Test) { h.s.answer(1); h.s.reset(1, http2.ErrCodeNo) })},
	{name: "the server's close ends every stream", legs: "POST request=1 200 error | POST request=3 error",
		script: streamingH2(func(h h2Test) { h.c.call(3); h.close(fromServer); h.close(fromClient) })},
	{name: "the client's close", legs: "POST request=1 200 client-abort",
		script: streamingH2(func(h h2Test) { h.close(fromClient); h.close(fromServer) })},
	{name: "a request crosses the server's close", legs: "POST request=1 error",
		script: overH2(func(h h2Test) { h.close(fromServer); h.c.call(1) })},
	{name: "GOAWAY ends only the streams that were not begun",
		legs: "POST request=1 200 result=1 eof | POST request=3 error | POST request=5 error",
		script: streamingH2(func(h h2Test) {
			h.c.call(3)
			_ = h.s.WriteGoAway(1<<31-1, http2.ErrCodeNo, nil)
			_ = h.s.WriteGoAway(1, http2.ErrCodeNo, nil)
			h.c.call(5)
			h.s.answer(1)
		})},
	{name: "refused before its body, and sent again", legs: "POST request=3 200 result=3 eof",
		script: overH2(func(h h2Test) {
			h.c.headers(1, false, h2Request("POST", callBody(3))...)
			h.s.reset(1, http2.ErrCodeRefusedStream)
			h.c.call(3)
			h.s.startStream(3)
			h.s.answer(3)
		})},
	{name: "refused before its body, and not sent again", legs: "POST request error",
		script: overH2(func(h h2Test) {
			h.c.headers(1, false, h2Request("POST", callBody(1))...)
			h.s.reset(1, http2.ErrCodeRefusedStream)
		})},
}

var h2Framings = []scenario{
	{name: "interleaved streams", legs: "POST request=1 200 result=1 eof | POST request=3 200 progress result=3 eof",
		script: streamingH2(func(h h2Test) {
			h.c.call(3)
			h.s.startStream(3)
			h.s.data(1, false, event(answer(1))[:30])
			h.s.data(3, false, event(progress))
			h.s.answer(3)
			h.s.data(1, true, event(answer(1))[30:])
		})},
	{name: "CONTINUATION, padding and priority", legs: "POST request=1 200 result=1 eof",
		script: overH2(func(h h2Test) {
			block := h.c.encode(h2Request("POST", callBody(1))...)
			_ = h.c.WriteHeaders(http2.HeadersFrameParam{
				StreamID: 1, BlockFragment: block[:7], PadLength: 9, Priority: http2.PriorityParam{Weight: 3},
			})
			_ = h.c.WriteContinuation(1, false, block[7:20])
			_ = h.c.WriteContinuation(1, true, block[20:])
			_ = h.c.WriteDataPadded(1, true, []byte(callBody(1)), make([]byte, 5))
			h.s.startStream(1)
			_ = h.s.WriteDataPadded(1, true, []byte(event(answer(1))), make([]byte, 200))
		})},
	{name: "an interim response and trailers", legs: "POST request=1 200 result=1 eof",
		script: overH2(func(h h2Test) {
			h.c.headers(1, false, h2Request("POST", callBody(1))...)
			h.c.data(1, false, callBody(1))
			h.c.headers(1, true, "x-checksum: 1")
			h.s.headers(1, false, ":status: 103")
			h.s.startStream(1)
			h.s.data(1, false, event(answer(1)))
			h.s.headers(1, true, "server-timing: a")
		})},
	{name: "a push, and frames that do not matter", legs: "POST request=1 200 result=1 eof",
		script: overH2(func(h h2Test) {
			h.c.call(1)
			promised := h.s.encode(":method: GET", "content-type: text/event-stream")
			_ = h.s.WritePushPromise(http2.PushPromiseParam{StreamID: 1, PromiseID: 2, BlockFragment: promised, EndHeaders: true})
			h.s.status(2, 404)
			_ = h.s.WritePing(false, [8]byte{})
			_ = h.s.WriteRawFrame(0xfa, 0, 1, []byte("extension"))
			h.s.startStream(1)
			h.s.answer(1)
		})},
	{name: "a larger header table", legs: "POST request=1 202 eof | POST request=3 202 eof",
		script: overH2(func(h h2Test) {
			h.c.encoder.SetMaxDynamicTableSizeLimit(65536)
			h.c.encoder.SetMaxDynamicTableSize(65536)
			for _, stream := range []uint32{1, 3} {
				h.c.headers(stream, false, append(h2Request("POST", ""), "cookie: "+strings.Repeat("a", 5000))...)
				h.c.data(stream, true, callBody(int(stream)))
				h.s.status(stream, 202)
			}
		})},
	{name: "an upgrade from HTTP/1", legs: "POST request=1 200 result=1 eof | POST request=3 202 eof",
		script: func(_ *network, c, s *peer) {
			c.send(post("Upgrade: h2c\r\n", callBody(1)))
			s.send("HTTP/1.1 101 Switching Protocols\r\nUpgrade: h2c\r\n\r\n" + "\x00\x00\x00\x04\x00\x00\x00\x00\x00")
			client, server := startH2(link{client: c, server: s})
			server.startStream(1)
			server.answer(1)
			client.call(3)
			server.status(3, 202)
		}},
}

const notHTTP2 = "could not be read as HTTP/2"

var h2Damage = []scenario{
	{name: "a gap in the responses", warning: gapWarning, hides: blind.HiddenWithStream,
		legs: "POST request=1 200 eof,error,open(partial) | POST request=3 0 eof,error,open(partial)",
		script: streamingH2(func(h h2Test) {
			h.net.missing(func() { h.s.answer(1) })
			h.c.call(3)
			h.s.status(3, 500)
		})},
	{name: "a gap in the requests", warning: gapWarning, hides: blind.HiddenWithRequest,
		legs: "POST request=1 200 result=1 eof,client-abort",
		script: streamingH2(func(h h2Test) {
			h.net.missing(func() { h.c.call(3) })
			h.c.call(5)
			h.s.answer(1)
		})},
	{name: "the client's FIN is lost", legs: "POST request=1 200 error,client-abort",
		script: streamingH2(func(h h2Test) { h.net.missing(h.client.fin); h.server.fin() })},
	{name: "a late start", warning: "1 connection (packet 1) to port 8080 could not be read: it is HTTP/2",
		script: streamingH2(func(h h2Test) { h.net.packets = nil; h.s.answer(1); h.c.call(3) })},
	{name: "headers that do not decode", warning: notHTTP2, hides: blind.HiddenWithStream,
		legs: "POST request=1 200 eof,error,open(partial)",
		script: streamingH2(func(h h2Test) {
			_ = h.s.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: []byte{0xff, 0x7f}, EndHeaders: true})
		})},
	{name: "a CONTINUATION of nothing", warning: notHTTP2,
		script: overH2(func(h h2Test) { _ = h.c.WriteContinuation(1, true, nil) }), note: "no HTTP message"},
	{name: "a header table past the limit", warning: notHTTP2, note: "no HTTP message",
		script: overH2(func(h h2Test) {
			h.c.encoder.SetMaxDynamicTableSizeLimit(2 << 20)
			h.c.encoder.SetMaxDynamicTableSize(2 << 20)
			h.c.call(1)
		})},
	{name: "headers that expand past the limit", warning: notHTTP2, note: "no HTTP message",
		script: overH2(func(h h2Test) {
			repeated := strings.Split(strings.Repeat("accept: "+strings.Repeat("a", 4000)+"\n", 300), "\n")
			h.c.headers(1, true, append(h2Request("DELETE", ""), repeated...)...)
		})},
}

func TestHTTP2Endings(t *testing.T) { runScenarios(t, h2Endings) }
func TestHTTP2Framing(t *testing.T) { runScenarios(t, h2Framings) }
func TestHTTP2Damage(t *testing.T)  { runScenarios(t, h2Damage) }

func TestOpenStreamsAreBounded(t *testing.T) {
	const limit = 10_000
	got := readPackets(t, scenario{script: overH2(func(h h2Test) {
		for n := range uint32(limit + 2) {
			h.c.headers(2*n+1, true, h2Request("GET", "")...)
		}
	})}.packets())
	checkOnly(t, "warnings", got.Warnings, "10,000 open streams on one HTTP/2 connection leaves out 2 requests")
	if legs := len(got.legs()); legs != limit {
		t.Errorf("%d legs, want %d", legs, limit)
	}
}

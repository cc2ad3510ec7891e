package pcap

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpaudit/capture"
	"mcpaudit/pcap/internal/tcp"
	"mcpaudit/rules"
)

// scenario is a script for a connection, and what its capture must show.
type scenario struct {
	name   string
	script func(n *network, c, s *peer)
	// legs is what [result.legs] returns, joined by " | ".
	legs string
	// warning and note are parts of the only one that the source has, if any.
	warning, note string
	hides         capture.Hidden
}

func (sc scenario) packets() []sent {
	var n network
	c, s := n.dial()
	sc.script(&n, c, s)
	return n.packets
}

func (sc scenario) check(t *testing.T, got result) {
	t.Helper()
	if legs := strings.Join(got.legs(), " | "); legs != sc.legs {
		t.Errorf("legs:\n got %s\nwant %s", legs, sc.legs)
	}
	checkOnly(t, "warnings", got.Warnings, sc.warning)
	checkOnly(t, "notes", got.Notes, sc.note)
	if got.hides() != sc.hides {
		t.Errorf("hides %q, want %q", got.hides(), sc.hides)
	}
}

// checkOnly wants one message for each of parts, which are joined by " + ".
func checkOnly(t *testing.T, what string, got []string, parts string) {
	t.Helper()
	var want []string
	if parts != "" {
		want = strings.Split(parts, " + ")
	}
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("%s are %q, want only %q", what, got, want)
	}
}

func runScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) { sc.check(t, readPackets(t, sc.packets())) })
	}
}

// streaming returns a script that goes on once a call has its SSE headers.
func streaming(then func(n *network, c, s *peer)) func(n *network, c, s *peer) {
	return func(n *network, c, s *peer) {
		c.send(call(1))
		s.send(sseHead)
		then(n, c, s)
	}
}

// replying returns a script in which a call gets these packets.
func replying(parts ...string) func(n *network, c, s *peer) {
	return func(_ *network, c, s *peer) {
		c.send(call(1))
		s.send(parts...)
	}
}

var endings = []scenario{
	{name: "last chunk", script: replying(sseHead, lastChunk), legs: "POST request=1 200 eof"},
	{name: "no end", script: replying(sseHead), legs: "POST request=1 200 open"},
	{name: "no headers", script: replying(), legs: "POST request=1 open"},
	{name: "server FIN", legs: "POST request=1 200 error",
		script: streaming(func(_ *network, c, s *peer) { s.fin(); c.fin() })},
	{name: "server reset", legs: "POST request=1 200 progress error",
		script: streaming(func(_ *network, _, s *peer) { s.send(push(progress)); s.reset() })},
	{name: "client FIN, and an answer to the closed socket", legs: "POST request=1 200 client-abort",
		script: streaming(func(_ *network, c, s *peer) { c.fin(); s.send(push(answer(1)), lastChunk); c.reset() })},
	{name: "client reset", legs: "POST request=1 200 client-abort",
		script: streaming(func(_ *network, c, _ *peer) { c.reset() })},
	{name: "client close after a whole response", legs: "POST request=1 200 result=1 eof",
		script: streaming(func(_ *network, c, s *peer) { s.send(push(answer(1)), lastChunk); c.emit(tcp.RST|tcp.ACK, "") })},
	{name: "reset before headers", legs: "POST request=1 error",
		script: func(_ *network, c, s *peer) { c.send(call(1)); s.reset() }},
	{name: "a request crosses the close of an idle connection", legs: "POST request=1 202 eof | POST request=2 error",
		script: func(_ *network, c, s *peer) {
			c.send(call(1))
			s.send(accepted)
			s.fin()
			c.send(call(2))
			c.fin()
		}},
	{name: "FIN within headers", legs: "POST request=1 error",
		script: func(_ *network, c, s *peer) { c.send(call(1)); s.send(sseHead[:30]); s.fin() }},
	{name: "FIN within an event", legs: "POST request=1 200 error",
		script: streaming(func(_ *network, _, s *peer) { s.send(push(answer(1))[:40]); s.fin() })},
	{name: "FIN within a JSON body", legs: "POST request=1 200 error",
		script: func(_ *network, c, s *peer) { c.send(call(1)); s.send(jsonReply(answer(1))[:90]); s.fin() }},
	{name: "FIN ends a body without a length", legs: "POST request=1 200 result=1 eof",
		script: func(_ *network, c, s *peer) { c.send(call(1)); s.send(http10Head, event(answer(1))); s.fin() }},
	{name: "a reset breaks a body without a length", legs: "POST request=1 200 error",
		script: func(_ *network, c, s *peer) { c.send(call(1)); s.send(http10Head); s.reset() }},
	{name: "a stale reset is ignored", legs: "POST request=1 200 result=1 eof",
		script: streaming(func(_ *network, c, s *peer) {
			c.ack()
			stale := *s
			stale.seq -= 50
			stale.reset()
			s.send(push(answer(1)), lastChunk)
		})},
	{name: "an event stays unfinished", legs: "POST request=1 200 result=1(unfinished) open",
		script: streaming(func(n *network, c, s *peer) {
			s.send(chunk("data: " + answer(1) + "\n"))
			n.elapsed += time.Second
			c.ack()
		})},
	{name: "the capture stops between two writes of an event", legs: "POST request=1 200 opaque open",
		script: replying(sseHead, chunk("data: "+answer(1)+"\n"))},
	{name: "refused", legs: "POST request=1 200 error", note: "refused 1 connection (packet",
		script: streaming(func(n *network, _, s *peer) {
			s.reset()
			_, s = n.syn(50000)
			s.emit(tcp.RST|tcp.ACK, "")
		})},
}

var framings = []scenario{
	{name: "keep-alive", legs: "POST request=1 200 result=1 eof | POST request=2 200 result=2 eof | DELETE 204 eof",
		script: func(_ *network, c, s *peer) {
			c.send(call(1))
			s.send(jsonReply(answer(1)))
			c.send(call(2))
			s.send(sseHead + push(answer(2)) + lastChunk)
			c.send(teardown)
			s.send("HTTP/1.1 204 No Content\r\n\r\n")
		}},
	{name: "pipelining", legs: "POST request=1 200 result=1 eof | POST request=2 200 result=2 eof",
		script: func(_ *network, c, s *peer) {
			c.send(call(1) + call(2))
			s.send(jsonReply(answer(1)) + jsonReply(answer(2)))
		}},
	{name: "100 Continue", legs: "POST request=1 200 result=1 eof",
		script: func(_ *network, c, s *peer) {
			c.send(strings.TrimSuffix(post("Expect: 100-continue\r\n", callBody(1)), callBody(1)))
			s.send("HTTP/1.1 100 Continue\r\n\r\n")
			c.send(callBody(1))
			s.send("HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + jsonReply(answer(1)))
		}},
	{name: "refusal before the request's body", legs: "POST request=1 401 eof | POST request=2 202 eof",
		script: func(_ *network, c, s *peer) {
			c.send(strings.TrimSuffix(call(1), callBody(1)))
			s.send("HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")
			c.send(callBody(1), call(2))
			s.send(accepted)
		}},
	{name: "refusal instead of 100 Continue", legs: "POST request 401 eof | POST request=2 202 eof",
		script: func(_ *network, c, s *peer) {
			c.send(strings.TrimSuffix(post("Expect: 100-continue\r\n", callBody(1)), callBody(1)))
			s.send("HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")
			c.send(call(2))
			s.send(accepted)
		}},
	{name: "chunked request, extensions and trailers", legs: "POST request=1 200 result=1 eof",
		script: func(_ *network, c, s *peer) {
			c.send("POST"+mcpHeaders+"transfer-encoding: Chunked\r\n\r\n", chunk(callBody(1)), lastChunk)
			s.send(sseHead, strings.Replace(push(answer(1)), "\r\n", " ;a=b\r\n", 1), "0\r\nServer-Timing: a\r\n\r\n")
		}},
	{name: "bare line feeds and no reason phrase", legs: "POST request=1 202 eof",
		script: replying("HTTP/1.1 202\ncontent-length:0\n\n")},
	{name: "other traffic on the connection", legs: "POST request=1 202 eof",
		script: func(_ *network, c, s *peer) {
			c.send("HEAD / HTTP/1.1\r\n\r\n")
			s.send("HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n")
			c.send("GET /log HTTP/1.1\r\n\r\n")
			s.send(strings.TrimSuffix(jsonReply(accepted), accepted), accepted)
			c.send(call(1))
			s.send(accepted)
		}},
	{name: "a plain tunnel through a proxy", legs: "POST request=1 202 eof",
		script: func(_ *network, c, s *peer) {
			c.send("CONNECT tools.example.com:80 HTTP/1.1\r\n\r\n")
			s.send("HTTP/1.1 200 Connection established\r\n\r\n")
			c.send(call(1))
			s.send(accepted)
		}},
	{name: "a WebSocket beside MCP", legs: "POST request=1 202 eof",
		script: func(n *network, c, s *peer) {
			c.send("GET /ws HTTP/1.1\r\nUpgrade: websocket\r\n\r\n")
			s.send("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n", "\x81\x03hi\n")
			c, s = n.dial()
			c.send(call(1))
			s.send(accepted)
		}},
	{name: "an event that is not JSON", script: replying(sseHead, push("{oops"), lastChunk), legs: "POST request=1 200 invalid eof"},
	{name: "ports used again", legs: "POST request=1 200 error | POST request=2 200 result=2 eof",
		script: streaming(func(n *network, c, s *peer) {
			s.reset()
			c, s = n.dialFrom(c.address.Port())
			c.send(call(2))
			s.send(jsonReply(answer(2)))
		})},
}

func TestEndings(t *testing.T) { runScenarios(t, endings) }
func TestFraming(t *testing.T) { runScenarios(t, framings) }

func TestOtherProtocols(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "SSH", note: "no HTTP message", script: func(_ *network, _, s *peer) { s.send("SSH-2.0-OpenSSH_9.2\r\n") }},
	})
}

var foreignReplies = []scenario{
	{name: "a banner", script: replying("SSH-2.0-OpenSSH_9.2\r\n"), legs: "POST request=1 error"},
	{name: "a TLS alert", script: replying("\x15\x03\x03\x00\x02\x02\x16"), legs: "POST request=1 error"},
	{name: "an echo", script: replying(call(1)), legs: "POST request=1 error"},
	{name: "a bare answer", script: replying(answer(1)), legs: "POST request=1 error"},
	{name: "a length that is none", script: replying("HTTP/1.1 200 OK\r\nContent-Length: x\r\n\r\n"), legs: "POST request=1 error"},
	{name: "a chunk size that is none", script: replying(sseHead, event(answer(1))), legs: "POST request=1 200 error"},
	{name: "a banner before the request", legs: "POST request=1 error",
		script: func(_ *network, c, s *peer) { s.send("220 mail ready\r\n"); c.send(call(1)); s.send("500 what?\r\n") }},
}

func TestAReplyThatIsNotHTTPIsAFault(t *testing.T) {
	for _, sc := range foreignReplies {
		t.Run(sc.name, func(t *testing.T) {
			for _, packets := range [][]sent{sc.packets(), resegment(1)(seeded(0), sc.packets())} {
				got := readPackets(t, packets)
				sc.check(t, got)
				if verdict := got.summary(); verdict != "1 connection-failed proven" && verdict != "1 leg-lost proven" {
					t.Errorf("the verdict is %q", verdict)
				}
			}
		})
	}
}

func TestRefusedConnectionsShowThatTheServerIsGone(t *testing.T) {
	refuse := func(n *network) {
		_, s := n.syn(uint16(50000 + n.dials))
		s.emit(tcp.RST|tcp.ACK, "")
	}
	for name, test := range map[string]struct {
		then func(n *network, c, s *peer)
		want int
	}{
		"after a lost leg":      {func(n *network, _, s *peer) { s.reset(); n.elapsed += time.Minute; refuse(n); refuse(n) }, 1},
		"after an answer":       {func(n *network, _, s *peer) { s.send(push(answer(1))); s.reset(); refuse(n) }, 0},
		"after the client left": {func(n *network, c, _ *peer) { c.reset(); refuse(n) }, 0},
		"after the server responded again": {func(n *network, _, s *peer) {
			s.reset()
			c, s := n.dial()
			c.send(call(2))
			s.send(jsonReply(answer(2)))
			refuse(n)
		}, 0},
	} {
		got := 0
		for _, v := range readPackets(t, scenario{script: streaming(test.then)}.packets()).verdicts() {
			if v.Trigger != nil && v.Trigger.Kind == capture.TriggerServerExit && v.Trigger.Confidence == rules.Likely {
				got++
			}
		}
		if got != test.want {
			t.Errorf("%s: the server's exit explains %d requests, want %d", name, got, test.want)
		}
	}
}

func TestProxyProtocol(t *testing.T) {
	for _, header := range []string{
		"PROXY TCP4 10.0.0.9 10.0.0.2 50000 443\r\n",
		"\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0c\x0a\x00\x00\x09\x0a\x00\x00\x02\xc3\x50\x01\xbb",
	} {
		const legs = "POST request=1 open"
		runScenarios(t, []scenario{
			{name: "with the request", legs: legs, script: func(_ *network, c, _ *peer) { c.send(header + call(1)) }},
			{name: "before the request", legs: legs, script: func(_ *network, c, _ *peer) { c.send(header, call(1)) }},
		})
	}
}

func TestEventsHaveTheTimeAndNumberOfTheirPacket(t *testing.T) {
	var n network
	c, s := n.dial()
	c.send(call(1)[:20], call(1)[20:])
	s.send(sseHead, push(progress), push(answer(1))[:20], push(answer(1))[20:], lastChunk)
	c.ack()
	got := readPackets(t, n.packets)

	var records []int
	for _, e := range got.events {
		records = append(records, e.Record)
		if want := capture.At(n.packets[e.Record-1].time); e.Time != want {
			t.Errorf("%v is at %v, and its packet at %v", e.Kind, e.Time, want)
		}
	}
	if want := []int{4, 4, 6, 7, 9, 10}; !slices.Equal(records, want) {
		t.Errorf("packets %v, want %v", records, want)
	}
	if url := got.events[0].URL; url != "http://tools.example.com/mcp" {
		t.Errorf("URL %q", url)
	}
	if got.Format != "pcap" || got.Unit != "packet" || got.Records != 11 || got.Understood != 7 || got.Last != capture.At(n.packets[10].time) {
		t.Errorf("source %+v", got.Source)
	}
}

func TestURL(t *testing.T) {
	for request, want := range map[string]string{
		"POST /mcp?key=a HTTP/1.0\r\n":                    "http://10.0.0.2:8080/mcp",
		"POST http://a.test/mcp HTTP/1.1\r\nHost: b\r\n":  "http://a.test/mcp",
		"POST /mcp HTTP/1.1\r\nHOST:   [::1]:3000   \r\n": "http://[::1]:3000/mcp",
	} {
		var n network
		c, _ := n.dial()
		c.send(request + "Mcp-Session-Id: s1\r\n\r\n")
		if got := readPackets(t, n.packets).events[0].URL; got != want {
			t.Errorf("%q went to %q, want %q", request, got, want)
		}
	}
}

func TestTheHopsOfAProxyAreLanesOfTheirOwn(t *testing.T) {
	var n network
	for _, request := range []string{call(1), withHeader(call(1), "X-Forwarded-For: 10.0.0.9"), call(1)} {
		c, _ := n.dial()
		c.send(request)
	}
	for i := len(n.packets) - 4; i < len(n.packets); i++ {
		n.packets[i].move(serverAddress, netip.MustParseAddrPort("10.0.0.2:3000"))
	}
	lanes := map[string]bool{}
	for _, e := range readPackets(t, n.packets).events {
		lanes[e.Lane] = true
	}
	if len(lanes) != 3 {
		t.Errorf("lanes %v, want 3", lanes)
	}
}

// move translates an address.
func (p *sent) move(from, to netip.AddrPort) {
	if p.from == from {
		p.from = to
	}
	if p.to == from {
		p.to = to
	}
}

func TestAStreamFromBeforeTheCaptureThatIsCutAfterProgress(t *testing.T) {
	const progress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1}}`
	for last, want := range map[string]string{progress: "leg-lost likely", answer(1): ""} {
		sc := scenario{script: func(n *network, c, s *peer) {
			c.send(call(1))
			s.send(sseHead)
			n.packets = nil
			s.send(push(progress))
			s.send(push(last))
			s.reset()
			c, s = n.dial()
			c.send(call(2))
			s.send(jsonReply(answer(2)))
		}}
		if got := readPackets(t, sc.packets()).summary(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARefusedPreflightStandsForItsPost(t *testing.T) {
	var n network
	c, s := n.dial()
	c.send("OPTIONS /mcp HTTP/1.1\r\nHost: tools.test\r\nOrigin: http://chat.test\r\nAccess-Control-Request-Method: POST\r\n" +
		"Access-Control-Request-Headers: mcp-session-id\r\n\r\n")
	s.send("HTTP/1.1 204 No Content\r\nAccess-Control-Allow-Origin: *\r\n\r\n")
	events := readPackets(t, n.packets).events
	if len(events) != 3 || events[2].Means != capture.MeansBlocked {
		t.Errorf("got %+v", events)
	}
}

func TestAPreflightThatForbidsCookiesCountsIfNoPostFollows(t *testing.T) {
	const page = "Origin: http://chat.test\r\nUser-Agent: Mozilla/5.0\r\n"
	const anyOrigin = "Access-Control-Allow-Origin: *\r\n"
	const withCookies = "Access-Control-Allow-Origin: http://chat.test\r\nAccess-Control-Allow-Credentials: true\r\n"
	for name, test := range map[string]struct {
		allowed string
		posts   bool
		want    string
	}{
		"no POST":             {allowed: anyOrigin, want: "connection-failed likely"},
		"a POST":              {allowed: anyOrigin, posts: true},
		"cookies are allowed": {allowed: withCookies},
	} {
		var n network
		c, s := n.dial()
		c.send("OPTIONS /mcp HTTP/1.1\r\nHost: tools.test\r\n" + page + "Access-Control-Request-Method: POST\r\n\r\n")
		s.send("HTTP/1.1 204 No Content\r\n" + test.allowed + "\r\n")
		if test.posts {
			const body = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
			c.send(fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: tools.test\r\n%sContent-Length: %d\r\n\r\n%s", page, len(body), body))
			s.send("HTTP/1.1 202 Accepted\r\n" + anyOrigin + "Content-Length: 0\r\n\r\n")
		}
		if got := readPackets(t, n.packets).summary(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAPreflightWithoutAResponseStandsForItsPost(t *testing.T) {
	var n network
	c, _ := n.dial()
	c.send("OPTIONS /mcp HTTP/1.1\r\nHost: tools.test\r\nAccess-Control-Request-Method: POST\r\n\r\n")
	events := readPackets(t, n.packets).events
	if len(events) != 3 || !events[1].Flags.Has(capture.Unsent) || events[2].End != capture.EndOpen {
		t.Errorf("got %+v", events)
	}
}

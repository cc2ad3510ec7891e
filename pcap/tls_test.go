package pcap

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"mcpaudit/internal/tlspair"
	"mcpaudit/pcap/internal/blind"
)

var tlsKinds = map[string]tlspair.Options{
	"TLS 1.3":          {Version: tls.VersionTLS13},
	"TLS 1.2 AES-128":  {Version: tls.VersionTLS12, Suite: tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256},
	"TLS 1.2 AES-256":  {Version: tls.VersionTLS12, Suite: tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384},
	"TLS 1.2 ChaCha20": {Version: tls.VersionTLS12, Suite: tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256},
}

const (
	answeredLeg  = "POST request=1 200 result=1 eof"
	keyLogAdvice = "NODE_OPTIONS=--tls-keylog=FILE. Go: tls.Config.KeyLogWriter. Python, Chrome and Firefox: SSLKEYLOGFILE"
	hiddenUnread = blind.HiddenWithRequest | blind.HiddenWithStream
)

// overTLS runs a script on a new connection, and returns its key log.
func overTLS(tb testing.TB, n *network, opts tlspair.Options, script func(l link)) string {
	tb.Helper()
	var keys strings.Builder
	opts.KeyLog = &keys
	c, s := n.dial()
	script(secure(tb, c, s, opts))
	return keys.String()
}

func oneCall(l link) {
	l.send(fromClient, call(1))
	l.send(fromServer, sseHead, push(answer(1)), lastChunk)
}

func readWithKeys(tb testing.TB, packets []sent, keys string) result {
	tb.Helper()
	return readFile(tb, format{}.save(tb, packets), parseKeys(tb, keys))
}

func TestTLS(t *testing.T) {
	streaming := func(then func(l link)) func(l link) {
		return func(l link) {
			l.send(fromClient, call(1))
			l.send(fromServer, sseHead)
			then(l)
		}
	}
	lose := func(l link, parts ...string) { l.server.net.missing(func() { l.send(fromServer, parts...) }) }
	tests := []struct {
		scenario
		script func(l link)
	}{
		{scenario{name: "a call", legs: answeredLeg}, oneCall},
		{scenario{name: "an answer in many records", legs: answeredLeg}, streaming(func(l link) {
			l.send(fromServer, push(strings.Replace(answer(1), "[]", `[{"type":"text","text":"`+strings.Repeat("x", 200000)+`"}]`, 1)), lastChunk)
		})},
		{scenario{name: "the server's close_notify", legs: "POST request=1 200 error"}, streaming(func(l link) {
			l.server.send(string(l.tls.CloseNotify(fromServer)))
			l.client.fin()
		})},
		{scenario{name: "the client's close_notify", legs: "POST request=1 200 client-abort"}, streaming(func(l link) {
			l.client.send(string(l.tls.CloseNotify(fromClient)))
			l.server.fin()
		})},
		{scenario{name: "lost records", legs: "POST request=1 200 result=1 eof(partial)", warning: gapWarning},
			streaming(func(l link) {
				lose(l, push(progress), push(progress))
				l.send(fromServer, push(answer(1)), lastChunk)
			})},
		{scenario{name: "the start of a record is lost", legs: "POST request=1 200 result=1 eof(partial)", warning: gapWarning},
			streaming(func(l link) {
				record := string(l.tls.Seal(fromServer, []byte(push(progress))))
				l.server.lose(record[:3])
				l.server.send(record[3:])
				l.send(fromServer, push(answer(1)), lastChunk)
			})},
		{scenario{
			name: "a damaged record", legs: "POST request=1 200 result=1 eof(partial)", hides: hiddenUnread,
			warning: "its later TLS records do not decrypt",
		}, streaming(func(l link) {
			record := l.tls.Seal(fromServer, []byte(push(progress)))
			record[20] ^= 1
			l.server.send(string(record))
			l.send(fromServer, push(answer(1)), lastChunk)
		})},
	}
	for kind, opts := range tlsKinds {
		for _, test := range tests {
			t.Run(kind+"/"+test.name, func(t *testing.T) {
				var n network
				keys := overTLS(t, &n, opts, test.script)
				test.check(t, readWithKeys(t, n.packets, keys))
			})
		}
	}
}

func TestTLSThroughAProxy(t *testing.T) {
	var n network
	var keys strings.Builder
	c, s := n.dial()
	c.send("CONNECT tools.example.com:443 HTTP/1.1\r\n\r\n")
	s.send("HTTP/1.1 200 OK\r\n\r\n")
	oneCall(secure(t, c, s, tlspair.Options{Version: tls.VersionTLS13, KeyLog: &keys}))
	got := readWithKeys(t, n.packets, keys.String())
	scenario{legs: answeredLeg}.check(t, got)
	if url := got.events[0].URL; url != "https://tools.example.com/mcp" {
		t.Errorf("URL %q", url)
	}
}

func TestTunnelsWithinTunnelsAreBounded(t *testing.T) {
	runScenarios(t, []scenario{{warning: "more than 4 tunnels", script: func(_ *network, c, s *peer) {
		for range 100 {
			c.send("CONNECT proxy.example.com:80 HTTP/1.1\r\n\r\n")
			s.send("HTTP/1.1 200 OK\r\n\r\n")
		}
	}}})
}

var secretOfLine = regexp.MustCompile(`(?m)[0-9a-f]{8}$`)

// Each way of being unreadable is named, costs no other connection, and is damage.
func TestUnreadConnections(t *testing.T) {
	same := func(keys string) string { return keys }
	tests := []struct {
		name, why, note string
		suite           uint16
		editKeys        func(string) string
		editPackets     func([]sent) []sent
	}{
		{name: "no secret", why: "the key log has no secret for it", note: keyLogAdvice,
			editKeys: func(string) string { return "" }},
		{name: "a wrong secret", why: "the key log's secret for it is wrong", note: keyLogAdvice,
			editKeys: func(keys string) string { return secretOfLine.ReplaceAllString(keys, "00000000") }},
		{name: "a cut line", why: "the key log has no secret for it, and its line", note: keyLogAdvice,
			editKeys: func(keys string) string { return secretOfLine.ReplaceAllString(keys, "") }},
		{name: "a late start", why: "its TLS handshake is not in the capture", note: keyLogAdvice, editKeys: same,
			editPackets: func(packets []sent) []sent { return packets[len(packets)-4:] }},
		{name: "CBC", why: "it uses TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, and only", editKeys: same,
			suite: tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA},
	}
	for kind, opts := range tlsKinds {
		for _, test := range tests {
			t.Run(kind+"/"+test.name, func(t *testing.T) {
				var n network
				unreadOpts := opts
				if test.suite != 0 {
					unreadOpts = tlspair.Options{Version: tls.VersionTLS12, Suite: test.suite}
				}
				unreadKeys := overTLS(t, &n, unreadOpts, oneCall)
				if test.editPackets != nil {
					n.packets = test.editPackets(n.packets)
				}
				keys := overTLS(t, &n, opts, oneCall) + test.editKeys(unreadKeys)
				got := readWithKeys(t, n.packets, keys)
				scenario{
					legs: answeredLeg, note: test.note, hides: hiddenUnread,
					warning: "1 connection (packet 1) to port 8080 could not be read: " + test.why,
				}.check(t, got)
				if said := fmt.Sprint(got.Source, got.events); regexp.MustCompile(`[0-9a-f]{32}`).MatchString(said) {
					t.Errorf("key material in %s", said)
				}
			})
		}
	}
}

func TestTLSWithoutAKeyLog(t *testing.T) {
	var n network
	overTLS(t, &n, tlsKinds["TLS 1.3"], oneCall)
	scenario{warning: "it is TLS, and no key log was given", note: keyLogAdvice}.check(t, readPackets(t, n.packets))
}

func TestAnotherServersTLSIsNoDamage(t *testing.T) {
	var n network
	overTLS(t, &n, tlspair.Options{Version: tls.VersionTLS13, ServerName: "news.example.org"}, oneCall)
	for i := range n.packets {
		n.packets[i].move(serverAddress, otherServer)
	}
	keys := overTLS(t, &n, tlsKinds["TLS 1.3"], oneCall)
	scenario{legs: answeredLeg, note: "1 connection (packet 1) to servers that show no MCP"}.check(t, readWithKeys(t, n.packets, keys))
}

func TestAGapInAnotherServersTLSIsNoDamage(t *testing.T) {
	var n network
	keys := overTLS(t, &n, tlspair.Options{Version: tls.VersionTLS13, ServerName: "news.example.org"}, func(l link) {
		n.missing(func() { l.send(fromClient, "GET / HTTP/1.1\r\n\r\n") })
		l.send(fromServer, accepted)
	})
	for i := range n.packets {
		n.packets[i].move(serverAddress, otherServer)
	}
	keys += overTLS(t, &n, tlsKinds["TLS 1.3"], oneCall)
	scenario{legs: answeredLeg}.check(t, readWithKeys(t, n.packets, keys))
}

func TestAReplicasTLSIsDamage(t *testing.T) {
	var n network
	overTLS(t, &n, tlsKinds["TLS 1.3"], oneCall)
	for i := range n.packets {
		n.packets[i].move(serverAddress, otherServer)
	}
	keys := overTLS(t, &n, tlsKinds["TLS 1.3"], oneCall)
	scenario{legs: answeredLeg, warning: "no secret", note: keyLogAdvice, hides: hiddenUnread}.check(t, readWithKeys(t, n.packets, keys))
}

func TestOnlyOneSidesSecret(t *testing.T) {
	var n network
	keys := overTLS(t, &n, tlsKinds["TLS 1.3"], oneCall)
	got := readWithKeys(t, n.packets, strings.ReplaceAll(keys, "SERVER_TRAFFIC", "# SERVER_TRAFFIC"))
	scenario{
		legs: "POST request=1 0 eof,error,open(partial)", warning: "no secret", note: keyLogAdvice, hides: hiddenUnread,
	}.check(t, got)
}

func TestAFailedHandshakeIsNoted(t *testing.T) {
	var n network
	overTLS(t, &n, tlsKinds["TLS 1.3"], func(link) {})
	hello := n.packets[3].data
	runScenarios(t, []scenario{{
		note:   "the TLS handshake failed in 1 connection + no HTTP message",
		script: func(_ *network, c, s *peer) { c.send(hello); s.send("\x15\x03\x03\x00\x02\x02\x28"); s.fin() },
	}})
}

func TestAHandshakeThatFailsAfterACallIsAFinding(t *testing.T) {
	var sample network
	overTLS(t, &sample, tlsKinds["TLS 1.3"], func(link) {})
	hello := sample.packets[3].data
	const alert, failed = "\x15\x03\x03\x00\x02\x02\x28", "connection-failed likely"
	for _, kind := range []string{"TLS 1.3", "TLS 1.2 AES-128"} {
		var keys strings.Builder
		usual := tlsKinds[kind]
		usual.KeyLog = &keys
		renewed := usual
		renewed.NewCertificate = true
		calling := func(n *network, opts tlspair.Options, id int) {
			c, s := n.dial()
			l := secure(t, c, s, opts)
			l.send(fromClient, call(id))
			l.send(fromServer, jsonReply(answer(id)))
			c.ack()
		}
		for name, test := range map[string]struct {
			want   string
			script func(n *network, c, s *peer)
		}{
			"an alert":            {failed, func(_ *network, c, s *peer) { c.send(hello); s.send(alert); s.fin() }},
			"a reset":             {failed, func(_ *network, c, s *peer) { c.send(hello); s.reset() }},
			"no reply":            {failed, func(n *network, c, _ *peer) { c.send(hello); n.elapsed += 5 * time.Second; c.fin() }},
			"no reply to the end": {failed, func(n *network, c, s *peer) { c.send(hello); n.elapsed += time.Minute; s.ack() }},
			"no reply yet":        {"", func(_ *network, c, _ *peer) { c.send(hello) }},
			"given up at once":    {"", func(_ *network, c, s *peer) { c.send(hello); c.fin(); s.fin() }},
			"tried again":         {"", func(n *network, c, s *peer) { c.send(hello); s.reset(); calling(n, usual, 2) }},
			"an id is lost":       {failed, func(n *network, c, s *peer) { c.send(hello); s.reset(); calling(n, usual, 3) }},
			"a spare connection":  {"", func(_ *network, c, s *peer) { secure(t, c, s, usual); c.fin() }},
			"a bad certificate":   {failed, func(_ *network, c, s *peer) { secure(t, c, s, renewed); c.fin() }},
			"a good one":          {"", func(n *network, _, _ *peer) { calling(n, renewed, 2) }},
		} {
			var n network
			calling(&n, usual, 1)
			c, s := n.dial()
			test.script(&n, c, s)
			if got := readWithKeys(t, n.packets, keys.String()).summary(); got != test.want {
				t.Errorf("%s, %s: got %q, want %q", kind, name, got, test.want)
			}
		}
	}
}

func TestKeyLogsAsTheyAreSaved(t *testing.T) {
	var n network
	keys := overTLS(t, &n, tlsKinds["TLS 1.3"], oneCall)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(keys)
	must(t, err)
	for name, saved := range map[string]string{
		"BOM and CRLF":         "\uFEFF" + strings.ReplaceAll(keys, "\n", "\r\n\r\n"),
		"UTF-16":               utf16,
		"capitals":             strings.ToUpper(keys),
		"a title and comments": "Keys of Tuesday\n# TLS secrets log file\nEXPORTER_SECRET 00 00\n" + keys,
		"no handshake secrets": strings.ReplaceAll(keys, "_HANDSHAKE_", "_OTHER_"),
	} {
		t.Run(name, func(t *testing.T) { scenario{legs: answeredLeg}.check(t, readWithKeys(t, n.packets, saved)) })
	}
}

func TestAFileThatIsNoKeyLog(t *testing.T) {
	_, err := ParseKeyLog(strings.NewReader("\n-----BEGIN PRIVATE KEY-----\nSECRET\n"))
	if err == nil || !strings.Contains(err.Error(), "not a TLS key log: line 2") || strings.Contains(err.Error(), "PRIVATE") {
		t.Errorf("got %v", err)
	}
}

func secretsBlock(keys string) []byte {
	padded := keys + strings.Repeat("\x00", -len(keys)&3)
	size := uint32(len(padded) + 20)
	block, _ := binary.Append(nil, binary.LittleEndian, []uint32{secretsBlockType, size, secretsOfTLS, uint32(len(keys))})
	return binary.LittleEndian.AppendUint32(append(block, padded...), size)
}

func TestSecretsInAPcapng(t *testing.T) {
	var n network
	keys := overTLS(t, &n, tlsKinds["TLS 1.3"], oneCall)
	file := format{ng: true}.save(t, n.packets)
	headers := len(format{ng: true}.save(t, nil))
	block := secretsBlock(keys)
	embedded := slices.Concat(file[:headers], block, file[headers:])
	scenario{legs: answeredLeg}.check(t, readFile(t, embedded, Options{}))
	wrong := parseKeys(t, secretOfLine.ReplaceAllString(keys, "00000000"))
	scenario{legs: answeredLeg}.check(t, readFile(t, embedded, wrong))
	for cut := 1; cut < len(block); cut++ {
		scenario{warning: "cut off in packet 1"}.check(t, readFile(t, embedded[:headers+cut], Options{}))
	}
}

// The captures in testdata/tls were made by real programs, each with its key log.
func TestRealTLS(t *testing.T) {
	for name, want := range map[string]string{
		"go-tls12-resumed":      "7 leg-lost proven",
		"go-tls13-resumed":      "7 leg-lost proven",
		"go-tls13-hello-retry":  "7 leg-lost proven",
		"openssl-key-update":    "3 leg-lost proven",
		"openssl-early-data":    "2 leg-lost proven",
		"openssl-early-refused": "2 leg-lost proven",
	} {
		t.Run(name, func(t *testing.T) {
			keys, err := os.ReadFile(filepath.Join("testdata", "tls", name+".keys"))
			must(t, err)
			packets := load(t, filepath.Join("testdata", "tls", name+".pcap"))
			for _, cut := range [][]sent{packets, chain(resegment(40), retransmit, reorder)(seeded(1), packets)} {
				got := readWithKeys(t, cut, string(keys))
				if got.summary() != want || got.Damaged() {
					t.Errorf("got %q with %q, want %q", got.summary(), got.Warnings, want)
				}
			}
		})
	}
}

// Go logs no secret for a resumed connection, and the capture may lack the one that it resumes.
func TestAResumedConnectionAlone(t *testing.T) {
	keys, err := os.ReadFile("testdata/tls/go-tls12-resumed.keys")
	must(t, err)
	packets := load(t, "testdata/tls/go-tls12-resumed.pcap")
	first := packets[0].from
	packets = slices.DeleteFunc(packets, func(p sent) bool { return p.from == first || p.to == first })
	got := readWithKeys(t, packets, string(keys))
	if bytes.Count(keys, []byte("CLIENT_RANDOM")) != 1 || got.summary() != "7 leg-lost proven" || got.Damaged() {
		t.Errorf("got %q with %q", got.summary(), got.Warnings)
	}
}

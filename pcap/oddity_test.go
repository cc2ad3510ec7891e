package pcap

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"time"

	"mcpaudit/pcap/internal/blind"
)

// The table is what the real clients did with each response.
func TestAnAnswerIsNoneWhereItsClientRefusesTheResponse(t *testing.T) {
	const start = "HTTP/1.1 200 OK\r\n"
	reply := func(headers, body string) string {
		return fmt.Sprintf("%s%sContent-Length: %d\r\n\r\n%s", start, headers, len(body), body)
	}
	const asJSON, asStream = "Content-Type: application/json\r\n", "Content-Type: text/event-stream\r\n"
	const chunked = "Transfer-Encoding: chunked\r\n"
	body := answer(1)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(body))
	must(t, err)
	must(t, packer.Close())
	nested := strings.Repeat(`{"a":`, 205) + "1" + strings.Repeat("}", 205)

	agents := map[string]string{
		"ts": "node", "ai": "ai-sdk/1.0.102", "py": "python-httpx/0.28.1", "go": "Go-http-client/1.1", "browser": "Mozilla/5.0",
	}
	for name, test := range map[string]struct{ reply, refusedBy string }{
		"plain":                {reply(asJSON, body), ""},
		"two lengths":          {reply(fmt.Sprintf("%sContent-Length: %d\r\n", asJSON, len(body)), body), "ts ai"},
		"two chunkings":        {fmt.Sprintf("%s%s%s%[3]s\r\n%x\r\n%s\r\n0\r\n\r\n", start, asJSON, chunked, len(body), body), "py go"},
		"two types":            {reply(asJSON+asJSON, body), "ts"},
		"another type first":   {reply("Content-Type: text/html\r\n"+asJSON, body), "ts py go"},
		"a list of types":      {reply("Content-Type: application/json, text/event-stream\r\n", body), "ts go"},
		"a type in capitals":   {reply("Content-Type: Text/Event-Stream\r\n", "data: "+body+"\n\n"), "ai py"},
		"bare line feeds":      {strings.ReplaceAll(reply(asJSON, body), "\r\n", "\n"), "ts ai"},
		"no colon":             {reply(asJSON+"hello\r\n", body), "ts ai py go"},
		"a space in a name":    {reply(asJSON+"X Note: 1\r\n", body), "ts ai py"},
		"an unasked 100":       {"HTTP/1.1 100 Continue\r\n\r\n" + reply(asJSON, body), "ts ai"},
		"a head of 20 kB":      {reply(asJSON+"Link: "+strings.Repeat("a", 20_000)+"\r\n", body), "ts ai"},
		"gzip":                 {reply(asJSON+"Content-Encoding: gzip\r\n", packed.String()), ""},
		"gzip, no trailer":     {reply(asJSON+"Content-Encoding: gzip\r\n", packed.String()[:packed.Len()-8]), "go"},
		"a byte order mark":    {reply(asJSON, "\uFEFF"+body), "py go"},
		"lines that end in CR": {reply(asStream, "data: "+body+"\r\r"), "ts ai go"},
		"other data first":     {reply(asStream, "data: keepalive\n\ndata: "+body+"\n\n"), "go"},
		"205 levels":           {reply(asJSON, `{"jsonrpc":"2.0","id":1,"result":`+nested+"}"), "py"},
	} {
		for client, agent := range agents {
			sc := scenario{script: func(_ *network, c, s *peer) {
				c.send(post("User-Agent: "+agent+"\r\n", callBody(1)))
				s.send(test.reply)
			}}
			want := ""
			if strings.Contains(test.refusedBy, client) {
				want = "1 malformed-response likely"
			}
			if got := readPackets(t, sc.packets()).summary(); got != want {
				t.Errorf("%s, %s: got %q, want %q", name, client, got, want)
			}
		}
	}
}

func TestWhatOnlySomeClientsDo(t *testing.T) {
	const goClient, python, node = "Go-http-client/1.1", "python-httpx/0.28.1", "node"
	replying := func(reply string) func(n *network, agent string) {
		return func(n *network, agent string) {
			c, s := n.dial()
			c.send(post("User-Agent: "+agent+"\r\n", callBody(1)))
			s.send(reply)
			c.ack()
		}
	}
	retyped := replying(jsonReply(`{"jsonrpc":"2.0","id":"1","result":{}}`))
	answerIn202 := replying(strings.Replace(jsonReply(answer(1)), "200 OK", "202 Accepted", 1))
	hungNotification := func(n *network, agent string) {
		c, _ := n.dial()
		c.send(post("User-Agent: "+agent+"\r\n", `{"jsonrpc":"2.0","method":"notifications/initialized"}`))
		listener, s := n.dial()
		listener.send("GET" + mcpHeaders + "User-Agent: " + agent + "\r\n\r\n")
		s.send(sseHead)
		n.elapsed += 30 * time.Second
		c.fin()
	}
	for name, test := range map[string]struct {
		script      func(n *network, agent string)
		agent, want string
	}{
		"Go keeps an id's type":              {retyped, goClient, "1 id-mismatch likely"},
		"Node converts it":                   {retyped, node, ""},
		"Go reads the body of a 202":         {answerIn202, goClient, ""},
		"Node does not":                      {answerIn202, node, "1 accepted-unanswered likely"},
		"Python listens before its 202 came": {hungNotification, python, "undetermined undetermined"},
	} {
		var n network
		test.script(&n, test.agent)
		if got := readPackets(t, n.packets).summary(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestARefusalMayComeBeforeTheRequestsBody(t *testing.T) {
	body := callBody(1)
	head := fmt.Sprintf("POST /messages/?session_id=s1 HTTP/1.1\r\nHost: tools.example.com\r\nContent-Length: %d\r\n\r\n", len(body))
	const refusal = "HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n"
	runScenarios(t, []scenario{
		{name: "a status", legs: "POST request=1 401 eof", hides: blind.HiddenWithLegacyStream,
			script: func(_ *network, c, s *peer) { c.send(head); s.send(refusal); c.send(body) }},
		{name: "a close", legs: "POST request=1 error", hides: blind.HiddenWithLegacyStream,
			script: func(_ *network, c, s *peer) { c.send(head); s.fin(); c.send(body) }},
	})
}

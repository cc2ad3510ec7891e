package wire_test

import (
	"testing"

	"mcpaudit/capture"
	"mcpaudit/internal/verdicttest"
)

const (
	node   = "node"
	aiSDK  = "ai-sdk/5.0.0"
	python = "python-httpx/0.28.1"
	goSDK  = "Go-http-client/1.1"

	nullMeta  = `"result":{"_meta":null}`
	nullToken = `"result":{"_meta":{"progressToken":null}}`
	nullError = `"result":{},"error":null`
)

func answerWith(members string) string { return `{"jsonrpc":"2.0","id":1,` + members + `}` }

func lastVerdict(s *verdicttest.Scene) string {
	findings := verdicttest.Judge(s.Input())
	return findings[len(findings)-1].String()
}

// The clients that reject each form are those that were seen to.
func TestAnAnswerIsMalformedForTheClientsThatRejectIt(t *testing.T) {
	for members, rejects := range map[string]map[string]bool{
		nullMeta:                  {node: true, aiSDK: true},
		nullToken:                 {node: true},
		nullError:                 {node: true, aiSDK: true},
		`"result":{},"params":{}`: {node: true, aiSDK: true},
		`"result":{},"error":""`:  {node: true, aiSDK: true, goSDK: true},
		`"result":{"_meta":[]}`:   {node: true, aiSDK: true, python: true, goSDK: true},

		`"result":{"_meta":{"progressToken":1,"trace":null}}`:              {},
		`"result":{"_meta":{"io.modelcontextprotocol/related-task":null}}`: {node: true},

		`"error":{"code":1.5,"message":"no"}`:              {node: true, aiSDK: true, python: true, goSDK: true},
		`"error":{"code":-32602.0,"message":"no"}`:         {goSDK: true},
		`"error":{"code":"-32602","message":"no"}`:         {node: true, aiSDK: true, goSDK: true},
		`"error":{"code":9007199254740999,"message":"no"}`: {node: true, aiSDK: true},
		`"error":{"code":1,"message":"no","data":null}`:    {},
	} {
		for _, agent := range []string{node, aiSDK, python, goSDK} {
			s := verdicttest.NewScene()
			s.Agent = agent
			s.Call(0, 1).Reply(10, 200, answerWith(members))
			want := "answered proven"
			if rejects[agent] {
				want = "malformed-response likely"
			}
			if got := lastVerdict(s); got != want {
				t.Errorf("%s for %s: got %s, want %s", members, agent, got, want)
			}
		}
	}
}

func TestMoreAnswersThatNodeRefuses(t *testing.T) {
	for name, test := range map[string]struct{ contentType, body, want string }{
		"a list with a stray member": {"application/json", "[" + verdicttest.Result(1) + ",7]", "malformed-response likely"},
		"a copy of the request": {
			capture.EventStream, "data: " + answerWith(`"method":"tools/call","result":{}`) + "\n\n", "malformed-response proven",
		},
	} {
		s := verdicttest.NewScene()
		s.Agent = node
		s.Call(0, 1).Headers(5, 200, test.contentType, "").Bytes(10, test.body).End(11, capture.EndEOF)
		if got := lastVerdict(s); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestATimeoutProvesThatANullMetaWasRejected(t *testing.T) {
	for _, agent := range []string{node, ""} {
		s := verdicttest.NewScene()
		s.Agent = agent
		s.Call(0, 1).Stream(5).Event(10, answerWith(nullMeta)).End(11, capture.EndEOF)
		s.Timeout(60_000, 1)
		if got := lastVerdict(s); got != "malformed-response proven" {
			t.Errorf("%q: got %s", agent, got)
		}
	}
}

func TestAClientThatTookAFormInItsHandshakeTakesItLater(t *testing.T) {
	const handshake = `"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"notes","version":"1"}`
	s := verdicttest.NewScene()
	s.Agent = node
	s.Send(0, 0, "initialize").Reply(10, 200, `{"jsonrpc":"2.0","id":0,"error":null,"result":{`+handshake+`}}`)
	s.Post(20, `{"jsonrpc":"2.0","method":"notifications/initialized"}`).Reply(25, 202, "")
	s.Call(30, 1).Reply(40, 200, answerWith(nullError))
	if got := lastVerdict(s); got != "answered proven" {
		t.Errorf("got %s", got)
	}
}

func TestATimeoutAfterBothOutcomesIsNoIgnoredAnswer(t *testing.T) {
	s := verdicttest.NewScene()
	s.Agent = node
	s.Call(0, 1).Headers(5, 200, capture.EventStream, "").Event(10, answerWith(nullError)).End(11, capture.EndEOF)
	s.Timeout(60000, 1)
	if got, want := lastVerdict(s), "malformed-response proven"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

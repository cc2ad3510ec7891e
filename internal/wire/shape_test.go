package wire_test

import (
	"testing"

	"mcpaudit/capture"
	"mcpaudit/internal/verdicttest"
)

const (
	unknownAgent = "inventory-agent/2.1"

	rejected = "malformed-response likely"
	doubted  = "answered likely"
	taken    = "answered proven"
)

// The clients that reject each result are those that were seen to.
func TestAResultMustFitItsRequest(t *testing.T) {
	unfit := map[string]string{node: rejected, aiSDK: rejected, python: rejected, goSDK: rejected, unknownAgent: rejected}
	lacking := map[string]string{node: rejected, aiSDK: rejected, python: rejected, goSDK: taken, unknownAgent: rejected}
	loose := map[string]string{node: rejected, aiSDK: doubted, python: taken, goSDK: taken, unknownAgent: doubted}
	sound := map[string]string{node: taken, aiSDK: taken, python: taken, goSDK: taken, unknownAgent: taken}
	for _, c := range []struct {
		method, result string
		want           map[string]string
	}{
		{"tools/call", `"content":"42"`, unfit},
		{"tools/call", `"content":["42"]`, unfit},
		{"tools/call", `"content":[{"type":"text","text":{"total":42}}]`, unfit},
		{"tools/call", `"content":[{"type":"json","json":{}}]`, unfit},
		{"tools/call", `"content":[{"text":"42"}]`, unfit},
		{"tools/list", `"tools":{"lookup":{}}`, unfit},
		{"tools/call", `"content":null`, lacking},
		{"tools/call", `"content":[{"type":"text"}]`, lacking},
		{"tools/call", `"content":[],"isError":null`, lacking},
		{"tools/list", `"tools":[{"name":"lookup"}]`, lacking},
		{"tools/list", `"tools":[{"name":"lookup","inputSchema":[]}]`, lacking},
		{"tools/call", `"content":[],"structuredContent":null`, loose},
		{"tools/list", `"tools":[],"nextCursor":null`, loose},
		{"tools/call", `"content":[],"structuredContent":[42]`, map[string]string{node: rejected, python: rejected, aiSDK: taken, goSDK: taken}},
		{"tools/call", `"structuredContent":{"mean": NaN}`, map[string]string{node: "malformed-response proven", python: taken}},
		{"tools/list", `"tools":[{"name":"lookup","inputSchema":{}}]`, loose},
		{"tools/list", `"tools":[{"name":"lookup","description":null,"inputSchema":{"type":"object"}}]`, loose},
		{"tools/call", `"content":[{"text":"42","type":"text"},{"type":"image","data":"AA==","mimeType":"image/png"}]`, sound},
		{"tools/list", `"tools":[{"name":"lookup","inputSchema":{"type":"object","properties":{"type":{}}}}]`, sound},
		{"tools/call", `"content":"[REDACTED]"`, sound},
		{"tools/call", `"content":[{"type":"***","text":"***"},{},"[3 more items]"]`, sound},
		{"tools/list", `"tools":[{"name":"lookup","inputSchema":"[Object]"}]`, sound},
		{"tools/call", `"content":[],"tools":["a"],"nextCursor":null`, sound},
		{"tools/call", `"content":[{"type":"image","text":null}]`, sound},
		{"tools/call", ``, sound},
		{"notes/read", `"content":"42"`, sound},
	} {
		for agent, want := range c.want {
			s := verdicttest.NewScene()
			s.Agent = agent
			s.Send(0, 1, c.method).Reply(10, 200, answerWith(`"result":{`+c.result+`}`))
			if got := lastVerdict(s); got != want {
				t.Errorf("{%s} to %s: got %s, want %s", c.result, agent, got, want)
			}
		}
	}
}

func TestAStatelessResultNeedsItsType(t *testing.T) {
	const request = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"lookup",` +
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`
	for _, c := range []struct{ result, agent, want string }{
		{`"content":[]`, node, rejected},
		{`"content":[]`, python, rejected},
		{`"content":[]`, goSDK, taken},
		{`"content":[]`, unknownAgent, doubted},
		{`"content":[],"structuredContent":[42],"resultType":"complete"`, node, taken},
		{``, node, taken},
	} {
		s := verdicttest.NewScene()
		s.Agent = c.agent
		s.Post(0, request).Reply(10, 200, answerWith(`"result":{`+c.result+`}`))
		if got := lastVerdict(s); got != c.want {
			t.Errorf("{%s} to %s: got %s, want %s", c.result, c.agent, got, c.want)
		}
	}
}

func TestAResultOnAResumedStreamMustFitToo(t *testing.T) {
	s := verdicttest.NewScene()
	s.Agent = node
	s.Call(0, 1).Stream(5).Bytes(6, "id: e1\ndata:\n\n").End(7, capture.EndEOF)
	s.Get(1000, "e1").Stream(1005).Event(1010, answerWith(`"result":{"content":"42"}`)).End(1011, capture.EndEOF)
	if got := lastVerdict(s); got != rejected {
		t.Errorf("got %s", got)
	}
}

func TestAClientThatCallsAToolHasMostLikelyTakenTheList(t *testing.T) {
	s := verdicttest.NewScene()
	s.Agent = node
	s.Send(0, 1, "tools/list").Reply(10, 200, answerWith(`"result":{"tools":[{"name":"lookup"}]}`))
	s.Call(20, 2).Reply(30, 200, verdicttest.Result(2))
	for _, finding := range verdicttest.Judge(s.Input()) {
		if finding.Method == "tools/list" && finding.String() != doubted {
			t.Errorf("got %s", finding)
		}
	}
}

package live

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"mcpaudit"
	"mcpaudit/internal/nodetest"
)

func TestLoggerWithATypeThatOnlySomeClientsRead(t *testing.T) {
	t.Parallel()
	const refused = "Unexpected content type"
	scripts := nodetest.Compile(t)
	for _, test := range []struct{ client, log, contentType, saw, want string }{
		{"ai-sdk", "fetch", "Application/JSON", refused, "content-type likely"},
		{"ai-sdk", "fetch", "Text/Event-Stream", refused, "content-type likely"},
		{"ai-sdk", "fetch", "application/json; charset=UTF-8", "result", "answered proven"},
		{"sdk-1.29", "fetch", "Text/Event-Stream", refused, "content-type likely"},
		{"sdk-1.29", "attach", "Application/JSON", refused, "content-type likely"},
		{"sdk-1", "fetch", "Application/JSON", "result", "answered proven"},
		{"sdk-1", "attach", "Text/Event-Stream", "result", "answered proven"},
		{"sdk-1", "fetch", "application/json-rpc", refused, "content-type likely"},
		{"client-2", "fetch", "application/json-rpc", refused, "content-type likely"},
		{"client-2", "attach", "application/json; charset=utf-8, application/json", refused, "content-type likely"},
		{"ai-sdk", "fetch", "application/json-rpc", "result", "answered proven"},
	} {
		saw, log, got := typedCall(t, scripts, test.client, test.log, test.contentType)
		if !strings.Contains(saw, test.saw) || got != test.want {
			t.Errorf("%v: the caller saw %q, and the log gives %s:\n%s", test, saw, got, log)
		}
	}
}

func TestFetchAloneSeesAResultThatItsClientRejects(t *testing.T) {
	t.Parallel()
	const rejected = "malformed-response likely"
	scripts := nodetest.Compile(t)
	for _, test := range []struct{ client, result, want string }{
		{"sdk-1", `{"content":"CANARY"}`, rejected},
		{"sdk-1", `{"content":[{"type":"text","text":{"CANARY":1}}]}`, rejected},
		{"sdk-1", `{"content":[],"_meta":{"progressToken":null}}`, rejected},
		{"client-2", `{"content":[],"structuredContent":null}`, rejected},
		{"client-2-modern", `{"content":[]}`, rejected},
		{"client-2-modern", `{"resultType":"complete","content":[],"structuredContent":null}`, "answered proven"},
		{"ai-sdk", `{"content":[],"structuredContent":null}`, "answered proven"},
		{"ai-sdk", `{"content":"CANARY"}`, rejected},
	} {
		saw, log, got := typedCall(t, scripts, test.client, "fetch", "application/json", test.result)
		if hasFailed := saw != "result"; hasFailed != (test.want == rejected) || got != test.want {
			t.Errorf("%v: the caller saw %q, and the log gives %s:\n%s", test, saw, got, log)
		}
	}
}

// typedCall runs examples/e2e/typed-call.ts, and returns what the caller saw, the checked log and the verdict on the call.
func typedCall(t *testing.T, scripts nodetest.Scripts, args ...string) (saw, log, verdict string) {
	t.Helper()
	var seen struct {
		Saw string `json:"saw"`
		Log string `json:"log"`
	}
	if err := json.Unmarshal(scripts.Run(t, "typed-call", args...), &seen); err != nil {
		t.Fatal(err)
	}
	checkEventLog(t, seen.Log)
	findings := judge(t, mcpaudit.Reader("client.log", strings.NewReader(seen.Log)))
	return seen.Saw, seen.Log, findings[len(findings)-1].String()
}

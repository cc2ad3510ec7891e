package har_test

import (
	"strings"
	"testing"

	"mcpaudit/har"
	. "mcpaudit/internal/verdicttest"
)

func TestACallThatItsBrowserBlockedIsListedOnce(t *testing.T) {
	const preflight = `{"startedDateTime":"2026-01-05T00:00:00.001Z","time":2,"request":{"method":"OPTIONS","url":"http://tools.test/mcp",
		"headers":[{"name":"Origin","value":"http://chat.test"},{"name":"Access-Control-Request-Method","value":"POST"},
		{"name":"Access-Control-Request-Headers","value":"content-type,mcp-session-id"}]},
		"response":{"status":204,"headers":[{"name":"Access-Control-Allow-Origin","value":"*"},
		{"name":"Access-Control-Allow-Headers","value":"content-type"}]}}`
	failed := entry(0, Request(3, "tools/call"), `"time":4,"response":{"status":0,"_error":"net::ERR_FAILED"}`)
	for data, want := range map[string]string{
		file("mitmproxy", preflight):                                   "connection-failed likely",
		file("mitmproxy", strings.Replace(preflight, "204", "504", 1)): "proxy-timeout likely",
		file("WebInspector", failed, preflight):                        "3 connection-failed likely",
	} {
		if got := Summary(Judge(read(t, data, har.Options{}))); got != want {
			t.Errorf("%.40s: got %q, want %q", data, got, want)
		}
	}
}

func TestAPreflightThatForbidsCookiesCountsIfNoPostFollows(t *testing.T) {
	const page = `{"name":"Origin","value":"http://chat.test"},{"name":"User-Agent","value":"Mozilla/5.0"}`
	const anyOrigin = `{"name":"Access-Control-Allow-Origin","value":"*"}`
	const preflight = `{"startedDateTime":"2026-01-05T00:00:00.001Z","time":2,"request":{"method":"OPTIONS",
		"url":"http://tools.test/mcp","headers":[` + page + `,{"name":"Access-Control-Request-Method","value":"POST"}]},
		"response":{"status":204,"headers":[` + anyOrigin + `]}}`
	const post = `{"startedDateTime":"2026-01-05T00:00:00.005Z","time":2,"request":{"method":"POST",
		"url":"http://tools.test/mcp","headers":[` + page + `],
		"postData":{"text":"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}"}},
		"response":{"status":202,"headers":[` + anyOrigin + `]}}`
	for name, test := range map[string]struct{ data, want string }{
		"no POST":           {file("mitmproxy", preflight, call(1)), "connection-failed likely"},
		"a POST":            {file("mitmproxy", preflight, post, call(1)), ""},
		"a POST above it":   {file("mitmproxy", post, preflight, call(1)), ""},
		"a person's curl":   {file("mitmproxy", strings.Replace(preflight, "Mozilla", "curl", 1), call(1)), ""},
		"the browser's own": {file("WebInspector", preflight, call(1)), ""},
	} {
		if got := Summary(Judge(read(t, test.data, har.Options{}))); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

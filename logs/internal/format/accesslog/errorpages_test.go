package accesslog

import (
	"fmt"
	"strings"
	"testing"

	"mcpaudit/logs/internal/dialecttest"
)

// faultsOf returns "CAUSE CONFIDENCE ENDPOINT" for each fault in a log.
func faultsOf(t *testing.T, log string) string {
	t.Helper()
	_, findings := dialecttest.Read(t, log, dialects...)
	var faults []string
	for _, f := range findings {
		if isFault(f) {
			faults = append(faults, fmt.Sprint(f, " ", f.Endpoint))
		}
	}
	return strings.Join(faults, ", ")
}

func nginxLineAt(second int, request string, status int, members string) string {
	return fmt.Sprintf(`{"msec":"179879816%d.500","remote_addr":"192.0.2.1","request":"%s HTTP/1.1","status":"%d",`+
		`"request_time":"0.020",%s}`+"\n", second, request, status, members)
}

func TestNginxErrorPages(t *testing.T) {
	const (
		session = `"http_mcp_session_id":"s1",`
		body    = `"content_length":"115",`
		page    = `"sent_http_content_type":"text/html","body_bytes_sent":"19"`
	)
	healthy := nginxLineAt(1, "POST /mcp", 200, `"content_length":"113","body_bytes_sent":"108"`)
	upload := nginxLineAt(2, "POST /upload", 200, `"content_length":"113","body_bytes_sent":"108"`)
	for name, tc := range map[string]struct{ log, want string }{
		"in a session":      {nginxLineAt(3, "GET /50x.html", 504, session+body+page), "proxy-timeout proven /mcp"},
		"with a method":     {nginxLineAt(3, "GET /50x.html", 502, `"http_mcp_method":"tools/call",`+page), "http-error proven /mcp"},
		"with no header":    {nginxLineAt(3, "GET /50x.html", 502, body+page), "http-error likely /mcp"},
		"as a 200":          {nginxLineAt(3, "GET /50x.html", 200, session+body+page), "content-type proven /mcp"},
		"of other traffic":  {upload + nginxLineAt(3, "GET /50x.html", 502, body+page), ""},
		"of standalone GET": {nginxLineAt(3, "GET /50x.html", 502, session+`"content_length":"",`+page), ""},
		"beside $request": {
			nginxLineAt(3, "POST /mcp", 502, `"request_method":"GET","uri":"/50x.html",`+session+page), "http-error proven /mcp",
		},
		"beside $request_uri": {
			nginxLineAt(3, "GET /50x.html", 502, `"request_uri":"/v2/mcp",`+session+body+page), "http-error proven /v2/mcp",
		},
	} {
		if got := faultsOf(t, healthy+tc.log); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestApacheErrorDocuments(t *testing.T) {
	get := func(start, seconds, status int, fields string) string {
		return fmt.Sprintf(`192.0.2.1 - - [01/Jan/2027:10:10:21 +0000] "GET /mcp HTTP/1.1" %d 19 "-" "node" `+
			`start_us=179879822%d000000 duration_us=%d200000 body_bytes=19 connection=+ log_id=- mcp_session_id="s1" %s`+"\n",
			status, start, seconds, fields)
	}
	const stream = `content_type="text/event-stream"`
	for name, tc := range map[string]struct{ log, want string }{
		"with a method":           {get(2, 0, 503, `mcp_method="tools/call"`), "http-error proven /mcp"},
		"with a body":             {get(2, 0, 503, `content_length=115`), "http-error proven /mcp"},
		"after a declined stream": {get(1, 0, 405, "") + get(2, 0, 503, ""), "http-error likely /mcp"},
		"beside an open stream":   {get(2, 0, 503, "") + get(1, 5, 200, stream), "http-error likely /mcp"},
		"after the stream's end":  {get(1, 1, 200, stream) + get(3, 0, 503, ""), ""},
		"before a stream":         {get(1, 0, 503, "") + get(2, 5, 200, stream), ""},
		"known to have no body":   {get(1, 0, 405, "content_length=-") + get(2, 0, 503, "content_length=-"), ""},
	} {
		if got := faultsOf(t, tc.log); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestStatusesThatAreNeverSent(t *testing.T) {
	const empty = `"http_mcp_session_id":"s1","body_bytes_sent":"0",`
	for log, want := range map[string]string{
		nginxLineAt(1, "POST /mcp", 444, empty+`"request_completion":""`):                         "connection-failed",
		nginxLineAt(1, "POST /mcp", 408, empty+`"request_completion":""`):                         "connection-failed",
		nginxLineAt(1, "POST /mcp", 408, empty+`"request_completion":"OK"`):                       "http-error",
		`192.0.2.1 - - [02/Jan/2026:03:04:05 +0000] "POST /mcp HTTP/1.1" 444 0 "-" "node"` + "\n": "connection-failed",
		`{"level":"info","ts":1798798721.86826,"logger":"http.log.access","msg":"handled request","request":{"method":"POST",` +
			`"uri":"/mcp","headers":{"Mcp-Session-Id":["s1"]}},"duration":0,"size":0,"status":0,"resp_headers":{}}` + "\n": "connection-failed",
	} {
		if got := faultsOf(t, log); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %s, from %s", got, want, log)
		}
	}
}

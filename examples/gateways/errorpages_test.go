package gateways_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpaudit"
)

func verdictsOf(t *testing.T, paths ...string) (verdicts []string) {
	var inputs []mcpaudit.Input
	for _, path := range paths {
		inputs = append(inputs, mcpaudit.Path(path))
	}
	evidence, err := mcpaudit.Read(t.Context(), inputs, mcpaudit.Options{Join: len(inputs) > 1})
	must(t, err)
	for request, verdict := range evidence.Verdicts(mcpaudit.Options{}.Rules) {
		verdicts = append(verdicts, fmt.Sprint(verdict.Cause, " ", verdict.Confidence, " ", request.Endpoint))
	}
	return verdicts
}

// errorPages has, by program, a line of its configuration and the same with an error page.
var errorPages = map[string][]string{
	"nginx":   {"location / {", "proxy_intercept_errors on; error_page 503 /50x.html; location / {"},
	"apache2": {"ServerName localhost", "ServerName localhost\nProxyErrorOverride On\nErrorDocument 503 /50x.html"},
}

func TestAnErrorPageDoesNotHideThePost(t *testing.T) {
	if os.Getenv("MCPAUDIT_LONG_TESTS") == "" {
		t.Skip("it runs real gateways: set MCPAUDIT_LONG_TESTS")
	}
	for _, g := range gateways {
		g.edits = errorPages[g.command[0]]
		if g.edits == nil {
			continue
		}
		t.Run(g.command[0], func(t *testing.T) {
			if _, err := exec.LookPath(g.command[0]); err != nil && os.Getenv("CI") == "" {
				t.Skip(err)
			}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
			}))
			defer server.Close()
			dir := t.TempDir()
			url, stop := g.start(t, dir, server.Listener.Addr().String())
			send(t.Context(), http.MethodPost, url+"/mcp?key="+secret, "s1")
			time.Sleep(pause)
			stop()
			path := filepath.Join(dir, "access.log")
			log, err := os.ReadFile(path)
			must(t, err)
			if !strings.Contains(string(log), `"POST /mcp HTTP/1.1"`) || strings.Contains(string(log), secret) {
				t.Errorf("want the POST without its query, in:\n%s", log)
			}
			if got := verdictsOf(t, path); !slices.Equal(got, []string{"http-error proven /mcp"}) {
				t.Errorf("got %q, from:\n%s", got, log)
			}
		})
	}
}

func writeLog(t *testing.T, name string, log []byte) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, log, 0o644))
	return path
}

func TestAHealthyLineDoesNotHideTheErrorLogsRefusal(t *testing.T) {
	accessLog := writeLog(t, "access.log", []byte(`{"msec":"1798798163.384","request":"POST /mcp HTTP/1.1","status":"200",`+
		`"request_time":"0.036","body_bytes_sent":"150","request_completion":"OK","sent_http_content_type":"application/json",`+
		`"http_mcp_session_id":"","sent_http_mcp_session_id":"s1"}`+"\n"))
	errorLog := writeLog(t, "error.log", []byte(`2027/01/01 10:09:23 [error] 7#7: *1 upstream prematurely closed connection while `+
		`reading response header from upstream, client: 127.0.0.1, server: , request: "POST /mcp HTTP/1.1"`+"\n"))
	got := verdictsOf(t, accessLog, errorLog)
	slices.Sort(got)
	if want := []string{"answered likely /mcp", "http-error likely /mcp"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFailedConnectIsExcusedOnlyAmongOthersThatWereMadeUpFor(t *testing.T) {
	const served = `{"msec":"1798799%d.500","request":"POST /mcp HTTP/1.1","status":"200","request_time":"0.030","body_bytes_sent":"150",` +
		`"request_completion":"OK","sent_http_content_type":"application/json","http_mcp_session_id":"s1"}` + "\n"
	const failed = `2027/01/01 10:33:%d [error] 7#7: *%[1]d connect() failed (111: Connection refused) while connecting to upstream, ` +
		`client: 192.0.2.1, server: , request: "POST /mcp HTTP/1.1"` + "\n"
	accessLog := writeLog(t, "access.log", fmt.Appendf(nil, served+served, 615, 619))
	for name, test := range map[string]struct {
		seconds []int
		isFault bool
	}{
		"between two failovers": {[]int{35, 37, 39}, false},
		"alone":                 {[]int{37}, true},
	} {
		var log []byte
		for _, second := range test.seconds {
			log = fmt.Appendf(log, failed, second)
		}
		errorLog := writeLog(t, "error.log", log)
		got := strings.Join(verdictsOf(t, accessLog, errorLog), ", ")
		if strings.Contains(got, "http-error") != test.isFault {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestAWorkersExitTellsAReloadFromACancellation(t *testing.T) {
	accessLog := writeLog(t, "access.log", []byte(`{"msec":"1798800034.022","request":"POST /mcp HTTP/1.1","status":"200",`+
		`"request_time":"0.610","body_bytes_sent":"0","request_completion":"","sent_http_content_type":"text/event-stream",`+
		`"http_mcp_session_id":"","http_mcp_method":"tools/call"}`+"\n"))
	for exit, want := range map[string]string{"10:40:34": "leg-lost likely /mcp", "10:40:50": "cancelled likely /mcp"} {
		errorLog := writeLog(t, "error.log", []byte("2027/01/01 10:40:33 [notice] 7#7: gracefully shutting down\n"+
			"2027/01/01 "+exit+" [notice] 7#7: exiting\n"))
		if got := verdictsOf(t, accessLog, errorLog); !slices.Equal(got, []string{want}) {
			t.Errorf("an exit at %s: got %q, want %s", exit, got, want)
		}
	}
}

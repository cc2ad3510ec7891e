// Package gateways_test runs the configurations of this folder in the real programs, on loopback.
package gateways_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"mcpaudit"
	"mcpaudit/capture"
)

// gateway is a program with its files, and the verdict that its logs must give for each fate.
type gateway struct {
	command []string
	files   []string
	// edits are pairs of a text in those files and its replacement.
	edits []string
	// logs are the files that it writes. Its own output is in output.log.
	logs []string
	// want has "CAUSE CONFIDENCE [TRIGGER]" by the fate's name.
	want map[string]string
}

var gateways = []gateway{
	{
		command: []string{"haproxy", "-db", "-f", "haproxy.cfg"}, files: []string{"haproxy.cfg"}, logs: []string{"output.log"},
		want: map[string]string{
			"answered":   "answered likely",
			"empty":      "answered likely",
			"reset":      "undetermined undetermined",
			"deleted":    "undetermined undetermined",
			"left":       "undetermined undetermined",
			"idle":       "undetermined undetermined",
			"no-headers": "proxy-timeout proven proxy-timer",
		},
	},
	{
		command: []string{"caddy", "run", "--config", "Caddyfile"}, files: []string{"Caddyfile"}, logs: []string{"output.log"},
		want: map[string]string{
			"answered":   "answered likely",
			"empty":      "leg-lost likely",
			"reset":      "leg-lost proven upstream-reset",
			"deleted":    "session-teardown proven",
			"left":       "client-closed proven",
			"idle":       "leg-lost proven proxy-timer",
			"no-headers": "proxy-timeout proven proxy-timer",
		},
	},
	{
		command: []string{"traefik", "--configfile", "traefik.yml"}, files: []string{"traefik.yml", "traefik-routes.yml"},
		logs: []string{"output.log"},
		want: map[string]string{
			"answered":   "answered likely",
			"empty":      "leg-lost likely",
			"reset":      "undetermined undetermined",
			"deleted":    "session-teardown proven",
			"left":       "undetermined undetermined",
			"idle":       "leg-lost proven",
			"no-headers": "proxy-timeout proven proxy-timer",
		},
	},
	{
		command: []string{"apache2", "-d", "DIR", "-f", "apache.conf", "-D", "FOREGROUND"}, files: []string{"apache.conf"},
		logs: []string{"access.log", "error.log"},
		want: map[string]string{
			"answered":   "answered likely",
			"empty":      "leg-lost likely",
			"reset":      "leg-lost likely upstream-reset",
			"deleted":    "session-teardown proven",
			"left":       "leg-lost likely proxy-timer",
			"idle":       "leg-lost likely proxy-timer",
			"no-headers": "proxy-timeout proven proxy-timer",
		},
	},
	{
		command: []string{"nginx", "-p", "DIR", "-e", "error.log", "-c", "nginx.conf"}, files: []string{"nginx.conf"},
		logs: []string{"access.log", "error.log"},
		want: map[string]string{
			"answered":   "answered likely",
			"empty":      "leg-lost likely",
			"reset":      "leg-lost proven upstream-reset",
			"deleted":    "session-teardown proven",
			"left":       "client-closed likely",
			"idle":       "leg-lost proven proxy-timer",
			"no-headers": "proxy-timeout proven proxy-timer",
		},
	},
}

// A call's session id names its fate. Each takes its turn, so that the logs' whole seconds tell them apart.
var fates = []string{"answered", "empty", "reset", "deleted", "left", "idle", "no-headers"}

const (
	secret = "SECRET"
	// timer takes the place of the 300s in each configuration.
	timer = time.Second
	pause = 200 * time.Millisecond
)

// newServer returns an MCP server that does with a call what its session id says.
func newServer(t *testing.T) *httptest.Server {
	deleted := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fate := r.Header.Get("Mcp-Session-Id")
		wait := func(d time.Duration) {
			select {
			case <-time.After(d):
			case <-r.Context().Done():
			}
		}
		switch {
		case r.Method == http.MethodGet:
			return
		case r.Method == http.MethodDelete:
			time.Sleep(pause / 10)
			close(deleted)
			return
		case fate == "no-headers":
			wait(3 * timer)
			return
		}
		// Traefik now and then breaks a response that starts while it is still passing on the request's body.
		wait(pause / 4)
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		wait(pause)
		switch fate {
		case "answered":
			fmt.Fprint(w, "data: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n\n")
		case "reset":
			panic(http.ErrAbortHandler)
		case "deleted":
			<-deleted
		case "left", "idle":
			wait(3 * timer)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func send(ctx context.Context, verb, url, session string) (status int) {
	var body io.Reader
	if verb == http.MethodPost {
		body = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + secret + `"}}`)
	}
	request, _ := http.NewRequestWithContext(ctx, verb, url, body)
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("Authorization", "Bearer "+secret)
	if session != "" {
		request.Header.Set("Mcp-Session-Id", session)
	}
	// A transport of its own goes through no proxy of the environment.
	transport := new(http.Transport)
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func call(ctx context.Context, url, fate string) {
	switch fate {
	case "left":
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 3*pause)
		defer cancel()
	case "deleted":
		time.AfterFunc(3*pause, func() { send(ctx, http.MethodDelete, url, fate) })
	}
	send(ctx, http.MethodPost, url, fate)
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs the gateway in dir, and returns its URL and a function that stops it.
func (g gateway) start(t *testing.T, dir, upstream string) (url string, stop func()) {
	address := freeAddress(t)
	settings := strings.NewReplacer("127.0.0.1:8080", address, "127.0.0.1:3000", upstream, "300s", "1s",
		"ProxyTimeout 300", "ProxyTimeout 1")
	for _, name := range g.files {
		text, err := os.ReadFile(name)
		must(t, err)
		edited := strings.NewReplacer(g.edits...).Replace(string(text))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(settings.Replace(edited)), 0o644))
	}
	output, err := os.Create(filepath.Join(dir, "output.log"))
	must(t, err)
	program := exec.Command(g.command[0])
	for _, arg := range g.command[1:] {
		program.Args = append(program.Args, strings.Replace(arg, "DIR", dir, 1))
	}
	program.Dir = dir
	program.Env = []string{"HOME=" + dir, "TZ=UTC"}
	program.Stdout, program.Stderr = output, output
	must(t, program.Start())
	stop = func() {
		_ = program.Process.Signal(syscall.SIGTERM)
		_ = program.Wait()
		_ = output.Close()
	}
	t.Cleanup(stop)
	url = "http://" + address
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(pause) {
		if send(t.Context(), http.MethodGet, url+"/healthz", "") == http.StatusOK {
			return url, stop
		}
	}
	said, _ := os.ReadFile(output.Name())
	t.Fatalf("it did not start:\n%s", said)
	return "", nil
}

func TestRealGateways(t *testing.T) {
	if os.Getenv("MCPAUDIT_LONG_TESTS") == "" {
		t.Skip("it waits for real timers: set MCPAUDIT_LONG_TESTS")
	}
	for _, g := range gateways {
		t.Run(g.command[0], func(t *testing.T) {
			if _, err := exec.LookPath(g.command[0]); err != nil && os.Getenv("CI") == "" {
				t.Skip(err)
			}
			t.Parallel()
			dir := t.TempDir()
			url, stop := g.start(t, dir, newServer(t).Listener.Addr().String())
			for _, fate := range fates {
				call(t.Context(), url+"/mcp", fate)
				time.Sleep(timer + pause)
			}
			send(t.Context(), http.MethodGet, url+"/healthz", "")
			time.Sleep(pause)
			stop()
			g.check(t, dir)
		})
	}
}

func (g gateway) check(t *testing.T, dir string) {
	var inputs []mcpaudit.Input
	var logs strings.Builder
	for _, name := range g.logs {
		text, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		logs.Write(text)
		inputs = append(inputs, mcpaudit.Path(filepath.Join(dir, name)))
	}
	if strings.Contains(logs.String(), secret) {
		t.Error("the logs hold the token or the request's body")
	}
	evidence, err := mcpaudit.Read(t.Context(), inputs, mcpaudit.Options{Join: len(inputs) > 1})
	must(t, err)
	got := map[capture.Secret]string{}
	for request, verdict := range evidence.Verdicts(mcpaudit.Options{}.Rules) {
		got[request.Session] += fmt.Sprint(verdict.Cause, " ", verdict.Confidence)
		if verdict.Trigger != nil {
			got[request.Session] += fmt.Sprint(" ", verdict.Trigger.Kind)
		}
	}
	for _, fate := range fates {
		if verdict := got[capture.Secret(fate)]; verdict != g.want[fate] {
			t.Errorf("%s: got %q, want %q", fate, verdict, g.want[fate])
		}
	}
	if t.Failed() || len(got) != len(fates) {
		t.Errorf("the verdicts are %q, from:\n%s", got, &logs)
	}
}

// The manual shows parts of these files, so what it tells people to paste is what the test above runs.
func TestTheManualQuotesTheseFiles(t *testing.T) {
	page, err := os.ReadFile("../../docs/gateways.md")
	must(t, err)
	quote := regexp.MustCompile("(?s)\\(\\.\\./examples/gateways/([\\w.]+)\\):\r?\n\r?\n```\\w*\r?\n(.*?)```")
	quotes := quote.FindAllStringSubmatch(string(page), -1)
	if len(quotes) != len(gateways) {
		t.Errorf("it quotes %d files, want %d", len(quotes), len(gateways))
	}
	for _, match := range quotes {
		file, err := os.ReadFile(match[1])
		must(t, err)
		for line := range strings.Lines(match[2]) {
			if !strings.Contains(string(file), strings.TrimSpace(line)) {
				t.Errorf("%s lacks the line %q", match[1], line)
			}
		}
	}
}

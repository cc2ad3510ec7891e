//go:build unix

package live

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"mcpaudit/internal/nodetest"
	"mcpaudit/rules"
)

const (
	stdioCall   = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"lookup","arguments":{"a":"CANARY"}}}` + "\n"
	stdioAnswer = `{"jsonrpc":"2.0","id":1,"result":{"text":"CANARY"}}`
	// answering is a server that answers every line.
	answering = `while read -r line; do echo '` + stdioAnswer + `'; done`
)

func recordStdio(t testing.TB, output, script string, flags ...string) *exec.Cmd {
	return mcpauditCommand(t, slices.Concat([]string{"record", "--stdio", "-o", output}, flags, []string{"--", "sh", "-c", script})...)
}

// converse starts a command, and returns its input and output.
func converse(t testing.TB, cmd *exec.Cmd) (io.WriteCloser, *bufio.Reader) {
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return in, bufio.NewReader(out)
}

func TestRealStdioServersAreDiagnosed(t *testing.T) {
	t.Parallel()
	scripts := nodetest.Compile(t)
	for tool, want := range map[string]struct {
		cause, trigger string
		hangs          bool
	}{
		"work":  {cause: "answered"},
		"log":   {cause: "answered"},
		"crash": {cause: "process-exited", trigger: `"server-exit"`},
		"hang":  {cause: "server-silent", hangs: true},
		"print": {cause: "malformed-response", trigger: `"stray-output"`, hangs: true},
	} {
		t.Run(tool, func(t *testing.T) {
			if tool != "crash" {
				needLong(t)
			}
			timeout := longTimeout
			if want.hangs {
				timeout = shortTimeout
			}
			t.Parallel()
			output := filepath.Join(t.TempDir(), "server.jsonl")
			host := exec.CommandContext(t.Context(), "node", scripts.Path("stdio-host"), tool, fmt.Sprint(timeout.Milliseconds()),
				os.Args[0], "record", "--stdio", "-o", output, "--", "node", scripts.Path("stdio-server"))
			host.Env = commandEnv()
			saw, err := host.CombinedOutput()
			if err != nil || bytes.Contains(saw, []byte("CANARY-result")) != (want.cause == "answered") {
				t.Fatalf("the host saw %s: %v", saw, err)
			}
			wantOnly(t, scan(t, output), want.cause, rules.Proven)
			if report, _ := mcpauditCommand(t, "-f", "json", output).Output(); !bytes.Contains(report, []byte(want.trigger)) {
				t.Errorf("the report lacks the trigger %s:\n%s", want.trigger, report)
			}
			if text, _ := os.ReadFile(output); bytes.Contains(text, []byte("CANARY")) {
				t.Errorf("the recording holds a payload:\n%s", text)
			}
		})
	}
}

func TestStdioLinesThatAHostMayNotHaveRead(t *testing.T) {
	t.Parallel()
	const timeout = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1,"reason":"Request timed out"}}` + "\n"
	const ping = `{"jsonrpc":"2.0","id":2,"method":"ping"}` + "\n"
	const pong = `read -r line; echo '{"jsonrpc":"2.0","id":2,"result":{}}'`
	const half, logged = `{"jsonrpc":"2.0","id":1,"resu`, "working\n" + stdioAnswer + "\n"
	for name, test := range map[string]struct {
		output, next, last, cause string
		confidence                rules.Confidence
	}{
		"half an answer":                   {half, timeout, ":", "server-", rules.Likely},
		"a line of logging, and no more":   {logged, "", ":", "answered", rules.Likely},
		"after which the host has gone on": {logged, ping, pong, "answered", rules.Proven},
	} {
		t.Run(name, func(t *testing.T) {
			output := filepath.Join(t.TempDir(), "server.jsonl")
			cmd := recordStdio(t, output, "read -r line; printf %s '"+test.output+"'; "+test.last+"; cat >/dev/null")
			in, out := converse(t, cmd)
			_, _ = io.WriteString(in, stdioCall)
			_, _ = io.ReadFull(out, make([]byte, len(test.output)))
			_, _ = io.WriteString(in, test.next)
			if test.next == ping {
				_, _ = out.ReadString('\n')
			}
			_ = in.Close()
			_ = cmd.Wait()
			// Whether the server was silent or slow depends on how long it took to start.
			findings := scan(t, output)
			got := findings[slices.IndexFunc(findings, func(f finding) bool { return f.Method == "tools/call" })]
			if !strings.HasPrefix(got.Cause, test.cause) || got.Confidence != test.confidence {
				t.Errorf("got %v, want %s %s", got, test.cause, test.confidence)
			}
		})
	}
}

func TestAPythonHostReadsNothingAfterALineThatIsNoUnicode(t *testing.T) {
	t.Parallel()
	const hello = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"clientInfo":{"name":"mcp","version":"0.1.0"}}}` + "\n"
	output := filepath.Join(t.TempDir(), "server.jsonl")
	cmd := recordStdio(t, output, `read -r line; read -r line; printf 'caf\351\n'; echo '`+stdioAnswer+`'`)
	cmd.Stdin = strings.NewReader(hello + stdioCall)
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	findings := scan(t, output)
	if got := findings[len(findings)-1]; got.String() != "malformed-response likely" {
		t.Errorf("got %v, want malformed-response likely", got)
	}
}

func TestStdioRecordingOfABridgeProvesNoSilence(t *testing.T) {
	t.Parallel()
	const timeout = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1,"reason":"Request timed out"}}` + "\n"
	output := filepath.Join(t.TempDir(), "server.jsonl")
	cmd := recordStdio(t, output, "cat >/dev/null # mcp-remote https://tools.example.com/mcp")
	cmd.Stdin = strings.NewReader(stdioCall + timeout)
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	findings := scan(t, output)
	if len(findings) != 1 || findings[0].Confidence != rules.Undetermined || !findings[0].Fits("leg-lost") {
		t.Errorf("got %v, want one undetermined call whose leg may have been lost", findings)
	}
}

func TestStdioPassesEveryByte(t *testing.T) {
	t.Parallel()
	sent := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	sent = append([]byte(stdioCall+"\r\n\n"), sent...)
	cmd := recordStdio(t, filepath.Join(t.TempDir(), "new", "folder.jsonl"), "cat; echo warning >&2; exit 7")
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = bytes.NewReader(sent), &stderr
	got, _ := cmd.Output()
	if !bytes.Equal(got, sent) || stderr.String() != "warning\n" || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("got %d of %d bytes, stderr %q and %v", len(got), len(sent), &stderr, cmd.ProcessState)
	}
}

func TestStdioPassesSignalsBothWays(t *testing.T) {
	t.Parallel()
	output := filepath.Join(t.TempDir(), "server.jsonl")
	for _, fatal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGSEGV, syscall.SIGABRT} {
		cmd := recordStdio(t, output, fmt.Sprintf("ulimit -c 0; kill -%d $$", fatal))
		said, _ := cmd.CombinedOutput()
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != fatal || len(said) > 0 {
			t.Errorf("the server died of %v, and the recorder of %v, saying %q", fatal, cmd.ProcessState, said)
		}
	}
	cmd := recordStdio(t, output, `trap 'echo bye; exit 9' TERM; echo ready; while :; do sleep 0.05; done`)
	_, out := converse(t, cmd)
	_, _ = out.ReadString('\n')
	_ = cmd.Process.Signal(syscall.SIGTERM)
	rest, _ := io.ReadAll(out)
	if _ = cmd.Wait(); string(rest) != "bye\n" || cmd.ProcessState.ExitCode() != 9 {
		t.Errorf("got %q and %v", rest, cmd.ProcessState)
	}
}

func TestStdioRunsShareOneFile(t *testing.T) {
	t.Parallel()
	const runs = 12
	output := filepath.Join(t.TempDir(), "server.jsonl")
	var all sync.WaitGroup
	for n := range runs {
		all.Go(func() {
			cmd := recordStdio(t, output, []string{answering, "read -r line; exit 1"}[n%2])
			in, out := converse(t, cmd)
			_, _ = io.WriteString(in, stdioCall)
			_, _ = out.ReadString('\n')
			_ = in.Close()
			_ = cmd.Wait() // Half of them fail.
		})
	}
	all.Wait()
	counts := map[string]int{}
	for _, f := range scan(t, output) {
		counts[f.String()]++
	}
	if len(counts) != 2 || counts["answered proven"] != runs/2 || counts["process-exited proven"] != runs/2 {
		t.Errorf("got %v", counts)
	}
	if info, err := os.Stat(output); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the recording is not private: %v, %v", info, err)
	}
}

func TestStdioRecordingSurvivesAKill(t *testing.T) {
	t.Parallel()
	output := filepath.Join(t.TempDir(), "server.jsonl")
	cmd := recordStdio(t, output, "read -r line; echo working; read -r line", "--reveal")
	in, out := converse(t, cmd)
	_, _ = io.WriteString(in, stdioCall)
	_, _ = out.ReadString('\n')
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	wantOnly(t, scan(t, output), "still-open", rules.Proven)
	if text, _ := os.ReadFile(output); !bytes.Contains(text, []byte("CANARY")) || !bytes.Contains(text, []byte("working")) {
		t.Errorf("--reveal left out a line:\n%s", text)
	}
}

func TestStdioTrafficOutlastsItsRecording(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	foreign := filepath.Join(folder, "config.json")
	if err := os.WriteFile(foreign, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	// A limit on the size of files fails a write as a full disk does.
	full := recordStdio(t, filepath.Join(folder, "full.jsonl"), answering)
	full.Args = append([]string{"sh", "-c", `ulimit -f 2; exec "$@"`, "sh"}, full.Args...)
	full.Path = "/bin/sh"
	for _, cmd := range []*exec.Cmd{full, recordStdio(t, foreign, answering), recordStdio(t, folder, answering)} {
		var stderr strings.Builder
		cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Repeat(stdioCall, 100)), &stderr
		got, err := cmd.Output()
		if err != nil || string(got) != strings.Repeat(stdioAnswer+"\n", 100) || strings.Count(stderr.String(), "not recorded") != 1 {
			t.Errorf("%v: got %d bytes and %q: %v", cmd.Args, len(got), &stderr, err)
		}
	}
	if text, _ := os.ReadFile(foreign); string(text) != "{}" {
		t.Errorf("another file became %q", text)
	}
}

func TestStdioEndsThoughItsServerLeftAProcess(t *testing.T) {
	t.Parallel()
	// The process that is left ends with its input, which the recorder's exit closes.
	cmd := recordStdio(t, filepath.Join(t.TempDir(), "server.jsonl"), "exec 3<&0; (read -r line <&3) & echo last")
	in, out := converse(t, cmd)
	defer in.Close()
	if got, _ := io.ReadAll(out); string(got) != "last\n" || cmd.Wait() != nil {
		t.Errorf("got %q and %v", got, cmd.ProcessState)
	}
}

// BenchmarkStdioLatency sends one message at a time to cat, by turns directly
// and through the recorder. A round trip is two messages.
func BenchmarkStdioLatency(b *testing.B) {
	commands := []*exec.Cmd{exec.CommandContext(b.Context(), "cat"), recordStdio(b, filepath.Join(b.TempDir(), "cat.jsonl"), "exec cat")}
	var trips []func()
	times := make([][]time.Duration, len(commands))
	for n, cmd := range commands {
		in, out := converse(b, cmd)
		defer cmd.Wait() //nolint:errcheck // It has done its work.
		defer in.Close()
		trips = append(trips, func() {
			sent := time.Now()
			_, _ = io.WriteString(in, stdioCall)
			if _, err := out.ReadString('\n'); err != nil {
				b.Fatal(err)
			}
			times[n] = append(times[n], time.Since(sent)/2)
		})
	}
	for b.Loop() {
		trips[0]()
		trips[1]()
	}
	percentile := func(way, p int) float64 {
		slices.Sort(times[way])
		return float64(times[way][len(times[way])*p/100]) / float64(time.Microsecond)
	}
	b.ReportMetric(percentile(0, 50), "direct-p50-µs")
	b.ReportMetric(percentile(1, 50)-percentile(0, 50), "added-p50-µs")
	b.ReportMetric(percentile(1, 99)-percentile(0, 99), "added-p99-µs")
}

func TestARequestAfterTheServerClosedItsOutput(t *testing.T) {
	t.Parallel()
	output := filepath.Join(t.TempDir(), "server.jsonl")
	cmd := recordStdio(t, output, "exec >&-; read -r line; exit 1")
	in, out := converse(t, cmd)
	_, _ = io.ReadAll(out)
	_, _ = io.WriteString(in, stdioCall)
	_ = cmd.Wait()
	wantOnly(t, scan(t, output), "process-exited", rules.Likely)
}

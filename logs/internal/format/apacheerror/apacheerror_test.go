package apacheerror

import (
	"testing"
	"time"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialecttest"
)

func TestContract(t *testing.T) { dialecttest.Check(t, Dialect) }

func errorLineAt(at time.Time, text string) string {
	return "[" + at.Format("Mon Jan 02 15:04:05.000000 2006") + "] [proxy_http:error] [pid 7:tid 9] " + text
}

const (
	expired    = "(70007)The timeout specified has expired: [client 192.0.2.1:52914] "
	reset      = "(104)Connection reset by peer: [client 192.0.2.1:52914] "
	noStatus   = "AH01102: error reading status line from remote server 127.0.0.1:8000"
	noResponse = "AH01110: error reading response"
)

func TestFailures(t *testing.T) {
	const again = "@1 [client 192.0.2.1:52914] AH00898: Error reading from remote server returned by /SECRET"
	dialecttest.Run(t, Dialect, errorLineAt, []dialecttest.Case{
		{Name: "a timer before the headers", Log: []string{"@0 " + expired + noStatus, again}, Want: "proxy-timeout likely"},
		{Name: "a reset before the headers", Log: []string{"@0 " + reset + noStatus, again}, Want: "http-error likely"},
		{
			Name: "a stream, which may be the idle GET", Log: []string{"@0 " + expired + noResponse},
			Want: "undetermined undetermined", Fits: []string{"answered", "leg-lost"},
		},
		{Name: "no server", Want: "http-error likely", Log: []string{
			"@0 (111)Connection refused: AH00957: http: attempt to connect to 127.0.0.1:8000 (127.0.0.1) failed",
			"@1 [client 192.0.2.1:52914] AH01114: HTTP: failed to make connection to backend: 127.0.0.1",
		}},
	})
}

func TestTriggers(t *testing.T) {
	for text, want := range map[string]capture.TriggerKind{
		expired + noResponse: capture.TriggerProxyTimer,
		reset + noResponse:   capture.TriggerUpstreamReset,
	} {
		_, events := dialecttest.Events(t, errorLineAt(dialecttest.Start, text)+"\n", Dialect)
		end := events[len(events)-1]
		if end.Trigger == nil || end.Trigger.Kind != want || end.Time != capture.At(dialecttest.Start) {
			t.Errorf("%s: got %+v", text, end)
		}
	}
}

func TestARestartIsNotTheServersFault(t *testing.T) {
	const cut = "(70008)Partial results are valid but processing is incomplete: [client 192.0.2.1:52914] " + noResponse
	restart := errorLineAt(dialecttest.Start, "AH00494: SIGHUP received.  Attempting to restart") + "\n"
	for after, want := range map[time.Duration]capture.TriggerKind{
		3 * time.Second: capture.TriggerServerRestart,
		time.Minute:     capture.TriggerUpstreamReset,
	} {
		_, events := dialecttest.Events(t, restart+errorLineAt(dialecttest.Start.Add(after), cut)+"\n", Dialect)
		if got := events[len(events)-1].Trigger; got == nil || got.Kind != want {
			t.Errorf("after %v: got %+v", after, got)
		}
	}
}

func FuzzRead(f *testing.F) { dialecttest.Fuzz(f, Dialect) }

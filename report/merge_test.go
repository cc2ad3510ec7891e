package report

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mcpaudit/analyze"
	"mcpaudit/capture"
	"mcpaudit/rules"
)

func reread(t *testing.T, r *Report) *Report {
	t.Helper()
	read, err := ReadJSON(strings.NewReader(write(t, "json", r)))
	if err != nil {
		t.Fatal(err)
	}
	return read
}

// Sources draw on one pool of calls, so they overlap, and may disagree on a call's fate.
func TestMergedShardsEqualOneScan(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		opts := Options{All: seed%2 == 0}
		var recordings []*recording
		var parts []*Report
		for i := range 8 {
			r := newRecording(fmt.Sprint("pod-", i, ".har"))
			for _, id := range random.Perm(20)[:random.IntN(8)] {
				if x := call(id, id*700_000); random.IntN(3) == 0 {
					r.lost(x)
				} else {
					r.answered(x)
				}
			}
			recordings, parts = append(recordings, r), append(parts, build(opts, r))
		}
		for len(parts) > 1 {
			random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
			n := 1 + random.IntN(len(parts))
			parts = append(parts[n:], reread(t, Merge(parts[:n]...)))
		}
		whole := build(opts, recordings...)
		for _, format := range Formats() {
			if got, want := write(t, format.Name, parts[0]), write(t, format.Name, whole); got != want {
				t.Fatalf("seed %d, %s: merged:\n%s\none scan:\n%s", seed, format.Name, got, want)
			}
		}
		if opts.All && len(whole.Requests) != whole.Summary.Requests {
			t.Errorf("seed %d: %d requests are listed, and %d counted", seed, len(whole.Requests), whole.Summary.Requests)
		}
	}
}

func TestARequestThatTwoSourcesHoldCountsOnce(t *testing.T) {
	combined := newRecording("all.har").answered(call(1, 0)).answered(call(2, 100)).lost(call(3, 200)).answered(call(4, 5000))
	r := Merge(reread(t, build(Options{}, incident())), reread(t, build(Options{}, combined)))
	if s := r.Summary; s.Requests != 4 || s.Stuck() != 1 || s.Duplicates != 3 {
		t.Errorf("summary = %+v", s)
	}
	if len(r.Requests) != 1 || r.Requests[0].Source != "all.har" || !slices.Equal(r.Requests[0].AlsoIn, []string{"incident.har"}) {
		t.Errorf("requests = %+v", r.Requests)
	}
	if twice := Merge(r, r); twice.Summary.Requests != 4 || len(twice.Requests) != 1 {
		t.Errorf("merged with itself: %+v, %d listed", twice.Summary, len(twice.Requests))
	}
}

func TestLookAlikesAreNotCopies(t *testing.T) {
	sessionless := call(3, 1000)
	sessionless.session = ""
	elsewhere, otherSession := call(3, 200), call(3, 200)
	elsewhere.url, otherSession.session = "https://other.example.com/mcp", "session-two"
	for name, pair := range map[string][2]exchange{
		"another start": {call(3, 200), call(3, 201)}, "another endpoint": {call(3, 200), elsewhere},
		"another session": {call(3, 200), otherSession}, "no session and a coarse clock": {sessionless, sessionless},
	} {
		if r := build(Options{}, newRecording("a").lost(pair[0]), newRecording("b").lost(pair[1])); len(r.Requests) != 2 {
			t.Errorf("%s: %d requests are listed, want 2", name, len(r.Requests))
		}
	}
}

func TestAFaultOutranksACopyThatMissedIt(t *testing.T) {
	cut := newRecording("a")
	cut.stream(call(3, 200))
	if r := build(Options{}, cut, incident()); len(r.Requests) != 1 || r.Requests[0].Cause != "leg-lost" || r.Summary.ByCause["still-open"] != 0 {
		t.Errorf("summary = %+v, requests = %+v", r.Summary, r.Requests)
	}
}

func TestALargeSourceKeepsItsCountsExactAndItsLedgerSmall(t *testing.T) {
	r := newRecording("large.har")
	for id := range maxFingerprinted + 1 {
		r.answered(call(id, id*10_000))
	}
	report := build(Options{}, r.lost(call(-1, 500)))
	if size := len(write(t, "json", report)); report.Summary.Requests != maxFingerprinted+2 || size > 50_000 {
		t.Errorf("%d requests in %d bytes", report.Summary.Requests, size)
	}
}

func TestReadJSONNamesWhatIsWrong(t *testing.T) {
	for input, want := range map[string]string{
		``:                                    "not a JSON report",
		`{"schema_version":1,"summary":{"req`: "cut off at byte",
		`{"schema_version":"hunter2"}`:        "unexpected value at byte",
		`{"log":{}}`:                          "--format json",
		`{"schema_version":2,"summary":[]}`:   "needs a newer mcpaudit",
		`{"schema_version":1,"sources":[]}`:   "ledger",
	} {
		if _, err := ReadJSON(strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: error = %v, want %q", input, err, want)
		}
	}
}

func BenchmarkAddUnlisted(b *testing.B) {
	r := newRecording("a.har").answered(call(1, 1))
	var request analyze.Request
	for one := range r.Evidence.Requests(r.Source) {
		request = *one
	}
	verdict, builder := rules.Judge(&request, rules.Options{}), NewBuilder(Options{})
	b.ReportAllocs()
	for b.Loop() {
		request.Sent.Time = capture.Time{Nano: request.Sent.Time.Nano + 1e6, Recorded: true}
		builder.Add(&request, verdict)
	}
}

func TestAnSDKKnownFromATimeoutSkewsNoRate(t *testing.T) {
	x := call(2, 100)
	recorded := newRecording("a.har").answered(call(1, 0))
	recorded.stream(x)
	r := build(Options{}, recorded.cancel(x, 1000, "McpError: MCP error -32001: Request timed out"))
	if rates := r.pattern().ByClient; len(rates) != 1 || rates[0].Requests != 2 || r.Requests[0].Client == nil {
		t.Errorf("got the rates %+v, and the finding's client %v", rates, r.Requests[0].Client)
	}
}

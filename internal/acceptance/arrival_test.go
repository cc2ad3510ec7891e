package acceptance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mcpaudit/report"
	"mcpaudit/rules"
)

// These tests put every log of the fixtures through what happens to logs on their way to people.

// arrivingLog is a fixture that is one log with a record on each line.
type arrivingLog struct {
	fixture
	lines []string
	// times has the time of each line as written, or "".
	times  []string
	whole  *report.Report
	random *rand.Rand
}

// 2026-11-03T09:14:02.120, 2026/11/03 09:14:02, 03/Nov/2026:09:14:02 or "time":1793697242120
var writtenTime = regexp.MustCompile(`\d{4}(?:[-/]\d\d[-/]\d\d[T ]|:)\d\d:\d\d:\d\d(?:[.,]\d+)?|` +
	`"(?:time|ts|timestamp|__REALTIME_TIMESTAMP)": ?"?\d{10}[\d.]*`)

// A document or a table has lines that mean nothing without the first.
var notLineByLine = regexp.MustCompile(`^\s*(?:[{\[]\s*$|\[\{|\{"events"|[\w@]+,[\w@]+,)`)

func forEachLog(t *testing.T, check func(*testing.T, *arrivingLog)) {
	t.Helper()
	textFixtures(t, func(t *testing.T, f fixture, data []byte, whole *report.Report) {
		log := &arrivingLog{fixture: f, whole: whole, random: rand.New(rand.NewPCG(2739, uint64(len(data))))}
		log.lines = slices.Collect(strings.Lines(strings.TrimSuffix(string(data), "\n") + "\n"))
		isLog := len(whole.Sources) == 1 && whole.Sources[0].Format == "log" && !slices.Contains(data, 0)
		if !isLog || f.Damaged || len(log.lines) < 3 || notLineByLine.MatchString(log.lines[0]) {
			return
		}
		for _, line := range log.lines {
			log.times = append(log.times, writtenTime.FindString(line))
		}
		check(t, log)
	})
}

// tries is how many random variations of each log a test makes.
func tries() int {
	if os.Getenv("MCPAUDIT_LONG_TESTS") == "" {
		return 3
	}
	return 12
}

// scanParts scans the files of a rotated log, the oldest first. A nil part is missing.
func (l *arrivingLog) scanParts(t *testing.T, parts ...[]string) *report.Report {
	t.Helper()
	if len(parts) == 1 {
		got, _ := scan(t, []byte(strings.Join(parts[0], "")), append(l.flags(), "-")...)
		return got
	}
	args := l.flags()
	folder := t.TempDir()
	for i, part := range parts {
		if part == nil {
			continue
		}
		path := filepath.Join(folder, "app.log")
		if age := len(parts) - 1 - i; age > 0 {
			path += fmt.Sprint(".", age)
		}
		if err := os.WriteFile(path, []byte(strings.Join(part, "")), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	got, _ := scan(t, nil, args...)
	return got
}

func (l *arrivingLog) wantSame(t *testing.T, how string, parts ...[]string) {
	t.Helper()
	if got, want := verdicts(l.scanParts(t, parts...)), verdicts(l.whole); got != want {
		t.Fatalf("%s: got\n%swant\n%s", how, got, want)
	}
}

// stretch returns the bounds of some lines, neither the first nor the last.
func (l *arrivingLog) stretch() (start, end int) {
	start = 1 + l.random.IntN(len(l.lines)-2)
	return start, start + 1 + l.random.IntN(len(l.lines)-1-start)
}

// changesOfTime counts how often the time differs from that of the timed line before.
func changesOfTime(times []string) int {
	timed := slices.DeleteFunc(slices.Clone(times), func(time string) bool { return time == "" })
	return max(len(slices.Compact(timed))-1, 0)
}

func TestRepeatingALogChangesNoVerdict(t *testing.T) {
	forEachLog(t, func(t *testing.T, l *arrivingLog) {
		var doubled []string
		for _, line := range l.lines {
			doubled = append(doubled, line, line)
		}
		l.wantSame(t, "every line twice", doubled)
		if recorder := l.whole.Sources[0].Recorder; recorder != nil && strings.Contains(*recorder, "combined") {
			// Its lines have whole seconds and no duration, so two calls can really give the same one.
			return
		}
		for range tries() {
			// Without a clock that has moved on, a program may really have done the same again.
			start, end := l.stretch()
			if l.times[start] == "" || l.times[end] == "" || changesOfTime(l.times[start:end]) == 0 {
				continue
			}
			how := fmt.Sprintf("lines %d to %d sent again", start+1, end)
			l.wantSame(t, how, slices.Concat(l.lines[:end], l.lines[start:]))
		}
	})
}

func TestReversingALogChangesNoVerdict(t *testing.T) {
	forEachLog(t, func(t *testing.T, l *arrivingLog) {
		// Only a clock can show which way a log runs.
		if changesOfTime(l.times) < 2 {
			return
		}
		reversed := slices.Clone(l.lines)
		slices.Reverse(reversed)
		got := l.scanParts(t, reversed)
		show := verdicts
		if strings.Contains(strings.Join(got.Sources[0].Notes, ""), "lines of equal time") {
			// Nothing shows the order of those lines any more, so a verdict may be less sure.
			show = causesAlone
		}
		if show(got) != show(l.whole) {
			t.Fatalf("got\n%swant\n%s", verdicts(got), verdicts(l.whole))
		}
	})
}

// causesAlone is verdicts with only each request's id and cause.
func causesAlone(r *report.Report) (causes string) {
	for line := range strings.Lines(verdicts(r)) {
		causes += strings.Join(strings.Fields(line)[:2], " ") + "\n"
	}
	return causes
}

// isNewestFirst reports an export that no rotation would cut up in the order of its lines.
func (l *arrivingLog) isNewestFirst() bool {
	timed := slices.DeleteFunc(slices.Clone(l.times), func(time string) bool { return time == "" })
	slices.Reverse(timed)
	return changesOfTime(timed) > 0 && slices.IsSorted(timed)
}

func TestSplittingALogChangesNoVerdict(t *testing.T) {
	forEachLog(t, func(t *testing.T, l *arrivingLog) {
		if l.isNewestFirst() {
			return
		}
		for range tries() {
			start, end := l.stretch()
			how := fmt.Sprintf("split before the lines %d and %d", start+1, end+1)
			l.wantSame(t, how, l.lines[:start], l.lines[start:end], l.lines[end:])
			how = fmt.Sprintf("lines %d to %d in both parts", start+1, end)
			l.wantSame(t, how, l.lines[:end], l.lines[start:])
		}
	})
}

func TestLosingSomeOfALogProvesNoMore(t *testing.T) {
	forEachLog(t, func(t *testing.T, l *arrivingLog) {
		for range tries() {
			start, end := l.stretch()
			l.wantNoSurer(t, fmt.Sprintf("from line %d", start+1), l.isHealthy(), l.lines[start:])
			// A log that stops just after a break or a close looks like one in which nothing more came, so a fault
			// may be likely there.
			l.wantNoSurer(t, fmt.Sprintf("up to line %d", end), false, l.lines[:end])
			if !l.isNewestFirst() {
				how := fmt.Sprintf("without lines %d to %d", start+1, end)
				l.wantNoSurer(t, how, l.isHealthy(), l.lines[:start], nil, l.lines[end:])
				l.wantNoSurer(t, how+", as a line says", l.isHealthy(), slices.Concat(l.lines[:start], []string{"[...]\n"}, l.lines[end:]))
			}
		}
	})
}

// isHealthy reports a log with no fault, and no refusal that only a later line excuses.
func (l *arrivingLog) isHealthy() bool {
	return !slices.ContainsFunc(listed(l.whole), func(r report.Request) bool { return isFault(r) || r.Cause == "expected" })
}

// wantNoSurer checks that what is left of a log proves no fault that the whole does not prove, and has no error at
// all if it is to be healthy.
func (l *arrivingLog) wantNoSurer(t *testing.T, how string, healthy bool, parts ...[]string) {
	t.Helper()
	whole := listed(l.whole)
	for _, got := range listed(l.scanParts(t, parts...)) {
		provenByWhole := slices.ContainsFunc(whole, func(want report.Request) bool {
			return want.Cause == got.Cause && want.Confidence == rules.Proven && (want.ID == got.ID || got.ID == "null")
		})
		surer := got.Confidence == rules.Proven && !provenByWhole
		if got.Severity == rules.SeverityError && (healthy || surer) {
			t.Errorf("%s: id %s is %s, %s; the whole log gives\n%s", how, got.ID, got.Cause, got.Confidence, verdicts(l.whole))
			t.FailNow()
		}
	}
}

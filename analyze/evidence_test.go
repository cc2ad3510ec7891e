package analyze

import (
	"flag"
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"mcpaudit/capture"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "2739")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// Every field is drawn by reflection, so one that is added to Event and not packed fails here.
func TestEventsComeBackWholeAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := rapid.SliceOfN(rapid.Make[capture.Event](), 1, 30).Draw(t, "events")
		var ev Evidence
		for i := range events {
			events[i].Time.Nano = rapid.Int64Range(0, 9).Draw(t, "time")
			if ev.Add(events[i]); rapid.Bool().Draw(t, "read in between") {
				_ = slices.Collect(ev.Events())
			}
		}
		slices.SortStableFunc(events, func(a, b capture.Event) int { return int(a.Time.Nano - b.Time.Nano) })
		if got := slices.Collect(ev.Events()); !reflect.DeepEqual(got, events) {
			t.Fatalf("got %+v\nwant %+v", got, events)
		}
	})
}

func TestEventsSpanBlocks(t *testing.T) {
	var ev Evidence
	const count = blockSize / 2
	for i := range count {
		ev.Add(capture.Event{Kind: capture.KindOpen, Record: i, Time: capture.Time{Nano: int64(i ^ 5)}})
	}
	n := 0
	for e := range ev.Events() {
		if e.Time.Nano != int64(n) || e.Record != n^5 {
			t.Fatalf("event %d is %+v", n, e)
		}
		n++
	}
	if n != count || len(ev.blocks) < 2 {
		t.Errorf("got %d events in %d blocks, want %d in several", n, len(ev.blocks), count)
	}
}

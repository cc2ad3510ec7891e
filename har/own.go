package har

import (
	"github.com/go-json-experiment/json"

	"mcpaudit/capture"
)

// own emits the evidence that mcpaudit's own HARs carry beside each entry.
func (t *translator) own(in *entry) {
	var events []capture.Event
	if err := json.Unmarshal(in.evidence, &events); err != nil {
		t.source.Skip("entry %d: its _evidence is damaged, or needs a newer mcpaudit", in.number)
		return
	}
	t.source.Understood += min(len(events), 1)
	for _, e := range events {
		if e.Record, e.Part = in.number, 0; e.Time.Recorded && e.Time.Nano > t.source.Last.Nano {
			t.source.Last = e.Time
		}
		t.emit(e)
	}
}

// inherit gives a copy of some source the blind spots and the damage of its
// original, so that it proves no more.
func (t *translator) inherit(stored []byte) {
	if stored == nil {
		return
	}
	s := &t.source
	var origin capture.Source
	if err := json.Unmarshal(stored, &origin); err != nil {
		s.Skip("its _source is damaged, or needs a newer mcpaudit")
		return
	}
	if s.Lanes = origin.Lanes; origin.Last.Nano > s.Last.Nano {
		s.Last = origin.Last
	}
	if origin.Cut {
		s.Stop("the original of this copy was cut off")
	}
	if origin.Skipped > 0 {
		s.Skip("the original of this copy had records that could not be read")
	}
}

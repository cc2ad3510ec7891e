package capture

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

var (
	storedSource = Source{Format: "log", Unit: "line", Records: 9, Understood: 2, Lanes: map[string]Lane{"a": {Hides: HidesHTTP, Transport: Legacy, Vantage: AtClient}}}
	storedEvent  = Event{
		Kind: KindEnd, Time: Time{Nano: 1798226873569000001, Until: Forever}, Record: 3, Lane: "a", ID: StringID("3"), From: Client,
		End: EndError | EndClientAbort, Body: BodyPartial, Means: MeansTimeout, Flags: Inferred | CallStream, SDK: Python,
	}
)

func readStored(data []byte) (events []Event, sources []Source, err error) {
	err = ReadStored(bytes.NewReader(data), func(e Event) { events = append(events, e) }, func(s Source) { sources = append(sources, s) })
	return events, sources, err
}

func TestStoredFormRoundTrips(t *testing.T) {
	one := AppendEvent(AppendSource(nil, storedSource), storedEvent)
	events, sources, err := readStored(bytes.Join([][]byte{one, []byte(`{"own":1}` + "\n\n"), one}, nil))
	if err != nil || !reflect.DeepEqual(events, []Event{storedEvent, storedEvent}) || !reflect.DeepEqual(sources, []Source{storedSource, storedSource}) {
		t.Errorf("got %+v, %+v, %v", events, sources, err)
	}
}

func TestStoredFormWithDamage(t *testing.T) {
	event := string(AppendEvent(nil, storedEvent))
	events, sources, err := readStored([]byte(string(AppendSource(nil, storedSource)) + "{oops\n" + event + event[:20]))
	if err != nil || len(events) != 1 || sources[0].Skipped != 1 || !sources[0].Cut || !strings.Contains(sources[0].Warnings[1], "line 4") {
		t.Errorf("got %+v, %+v, %v", events, sources, err)
	}
	if _, _, err := readStored([]byte(`{"mcpaudit_evidence":2,"source":{}}`)); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("a later version gave %v", err)
	}
}

func TestEveryValueHasAName(t *testing.T) {
	for want, last := range map[string]fmt.Stringer{
		"stderr": KindStderr, "recorder-fault": MeansRecorderFault, "aborts": hiddenEnd >> 1, "undelivered": Undelivered,
		"ai-sdk": AISDK, "blank": BodyBlank, "stdio": Stdio, "server": AtServer, "shared": Shared,
		"by-answer": FailedByAnswer, "stray-output": TriggerStrayOutput, "connect": TimerConnect,
	} {
		if last.String() != want {
			t.Errorf("the names of %T are out of step with its constants: got %q, want %q", last, last, want)
		}
	}
}

func TestALaneHidesWhatItsWriterDidNotKnowOf(t *testing.T) {
	_, sources, err := readStored([]byte(`{"mcpaudit_evidence":1,"source":{"lanes":{"a":{}}},"considered":"headers"}`))
	if err != nil || sources[0].Lanes["a"].Hides != HidesAll&^HidesHeaders {
		t.Errorf("got %+v, %v", sources, err)
	}
}

func TestHashSurvivesHashing(t *testing.T) {
	const want = "9f86d081884c7d65"
	if raw := Secret("test"); raw.Hash() != want || Hashed(want).Hash() != want || Secret("sha256 not a hash").IsHashed() {
		t.Errorf("got %s and %s, want %s", raw.Hash(), Hashed(want).Hash(), want)
	}
}

package capture

import (
	"errors"
	"slices"
	"strings"
)

// The stored form spells every enumeration out, so that the numbers behind
// them are free to change.

var errUnknownName = errors.New("unknown name")

func nameOf[T ~uint8](names []string, v T) string {
	if int(v) >= len(names) {
		return ""
	}
	return names[v]
}

func parseName[T ~uint8](names []string, text []byte, v *T) error {
	n := slices.Index(names, string(text))
	if n < 0 {
		return errUnknownName
	}
	*v = T(n)
	return nil
}

func namesOf[T ~uint8 | ~uint16 | ~uint32 | ~uint64](names []string, set T) string {
	var held []string
	for bit, name := range names {
		if set&(1<<bit) != 0 {
			held = append(held, name)
		}
	}
	return strings.Join(held, ",")
}

func parseNames[T ~uint8 | ~uint16 | ~uint32 | ~uint64](names []string, text []byte, set *T) error {
	*set = 0
	for name := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' }) {
		bit := slices.Index(names, name)
		if bit < 0 {
			return errUnknownName
		}
		*set |= 1 << bit
	}
	return nil
}

func (k Kind) String() string { return nameOf(kindNames, k) }

// MarshalText implements [encoding.TextMarshaler].
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *Kind) UnmarshalText(text []byte) error { return parseName(kindNames, text, k) }

func (s Side) String() string { return nameOf(sideNames, s) }

// MarshalText implements [encoding.TextMarshaler].
func (s Side) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Side) UnmarshalText(text []byte) error { return parseName(sideNames, text, s) }

func (b Body) String() string { return nameOf(bodyNames, b) }

// MarshalText implements [encoding.TextMarshaler].
func (b Body) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Body) UnmarshalText(text []byte) error { return parseName(bodyNames, text, b) }

func (m Meaning) String() string { return nameOf(meaningNames, m) }

// MarshalText implements [encoding.TextMarshaler].
func (m Meaning) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Meaning) UnmarshalText(text []byte) error { return parseName(meaningNames, text, m) }

func (t Transport) String() string { return nameOf(transportNames, t) }

// MarshalText implements [encoding.TextMarshaler].
func (t Transport) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Transport) UnmarshalText(text []byte) error { return parseName(transportNames, text, t) }

func (s SDK) String() string { return nameOf(sdkNames, s) }

// MarshalText implements [encoding.TextMarshaler].
func (s SDK) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *SDK) UnmarshalText(text []byte) error { return parseName(sdkNames, text, s) }

func (v Vantage) String() string { return nameOf(vantageNames, v) }

// MarshalText implements [encoding.TextMarshaler].
func (v Vantage) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (v *Vantage) UnmarshalText(text []byte) error { return parseName(vantageNames, text, v) }

func (e End) String() string { return namesOf(endNames, e) }

// MarshalText implements [encoding.TextMarshaler].
func (e End) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (e *End) UnmarshalText(text []byte) error { return parseNames(endNames, text, e) }

func (f Flags) String() string { return namesOf(flagNames, f) }

// MarshalText implements [encoding.TextMarshaler].
func (f Flags) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *Flags) UnmarshalText(text []byte) error { return parseNames(flagNames, text, f) }

func (h Hidden) String() string { return namesOf(hiddenNames, h) }

// MarshalText implements [encoding.TextMarshaler].
func (h Hidden) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hidden) UnmarshalText(text []byte) error { return parseNames(hiddenNames, text, h) }

func (t Tie) String() string { return nameOf(tieNames, t) }

// MarshalText implements [encoding.TextMarshaler].
func (t Tie) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Tie) UnmarshalText(text []byte) error { return parseName(tieNames, text, t) }

func (k TriggerKind) String() string { return nameOf(triggerNames, k) }

// MarshalText implements [encoding.TextMarshaler].
func (k TriggerKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *TriggerKind) UnmarshalText(text []byte) error { return parseName(triggerNames, text, k) }

func (t Timer) String() string { return nameOf(timerNames, t) }

// MarshalText implements [encoding.TextMarshaler].
func (t Timer) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Timer) UnmarshalText(text []byte) error { return parseName(timerNames, text, t) }

func (f Failure) String() string { return namesOf(failureNames, f) }

// MarshalText implements [encoding.TextMarshaler].
func (f Failure) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *Failure) UnmarshalText(text []byte) error { return parseNames(failureNames, text, f) }

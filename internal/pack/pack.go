// Package pack holds an event as its time and a bit mask of the fields that are set,
// followed by those fields. That is less than a tenth of the struct's size.
package pack

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/text"
)

// Numbered is an event with the index of its session in the table of words, which is cheaper to look up by.
type Numbered struct {
	Event capture.Event
	// SessionIndex counts only if the event has a session.
	SessionIndex int
}

// Slot is an event with its fields listed by how they are stored.
type Slot struct {
	Numbered
	// small take a byte each, and numbers are varints.
	small   [8]*uint8
	numbers [8]*int
	// words repeat, and are stored as an index into a table. Texts are stored as they are.
	words [13]*string
	texts [7]*string
	// latest is the index that each of the words had last, and most often has again.
	latest [13]int32
	// Base is what the time, record and leg of the next event are counted from.
	Base Position
}

// Position is a place in time and in a source.
type Position struct {
	Nano        int64
	record, leg int
}

// NewSlot returns an empty Slot.
func NewSlot() *Slot {
	s := new(Slot)
	e := &s.Event
	s.small = [...]*uint8{
		(*uint8)(&e.Kind), (*uint8)(&e.From), (*uint8)(&e.End), (*uint8)(&e.SDK),
		(*uint8)(&e.Body), (*uint8)(&e.Transport), (*uint8)(&e.Means), (*uint8)(&e.Tie),
	}
	s.numbers = [...]*int{
		&e.Status, &e.Code, &e.Part, &e.LimitMs, &e.RetryMs,
		(*int)(&e.Credential), (*int)(&e.Address), (*int)(&e.Arguments),
	}
	s.words = [...]*string{
		(*string)(&e.Session), &e.Lane, &e.URL, &e.Verb, &e.ContentType, &e.Protocol, &e.Method, &e.Name, &e.Peer,
		(*string)(&e.Route), &e.Agent, &e.Group, &e.KnownText,
	}
	s.texts = [...]*string{
		(*string)(&e.ID), (*string)(&e.Token), (*string)(&e.EventID), (*string)(&e.Task), (*string)(&e.CallKey),
		&e.Trace, &e.Text,
	}
	return s
}

// sessionWord is the session's place among the words.
const sessionWord = 0

// The first bit of each list in the mask.
const (
	numberBit = len(Slot{}.small)
	wordBit   = numberBit + len(Slot{}.numbers)
	textBit   = wordBit + len(Slot{}.words)
	singleBit = textBit + len(Slot{}.texts)
)

// The bits of the fields that are in no list.
const (
	flagsBit = singleBit + iota
	failureBit
	triggerBit
	untilBit
	recordBit
	legBit
	recordedBit
)

// maskSize is the length of the mask in bytes. A test checks that every field has room in it.
const maskSize = 6

// Packer encodes events, and owns the tables of words and triggers.
type Packer struct {
	table []string
	index map[string]int
	// recent is in front of index, which is slow once it has outgrown the processor's cache.
	recent [1 << recentBits]int32

	triggers     []*capture.Trigger
	triggerIndex map[capture.Trigger]int
}

// Word returns the index of s, which must not be empty, in the table of words.
func (p *Packer) Word(s string) int {
	recent := &p.recent[text.HashEnds(s)>>(32-recentBits)]
	if n := int(*recent); n < len(p.table) && p.table[n] == s {
		return n
	}
	n, ok := p.index[s]
	if !ok {
		if p.index == nil {
			p.index = map[string]int{}
		}
		// The word may be a slice of a whole line.
		s = strings.Clone(s)
		n = len(p.table)
		p.table = append(p.table, s)
		p.index[s] = n
	}
	*recent = int32(n)
	return n
}

const recentBits = 12

// trigger returns the index of t in the table of triggers.
func (p *Packer) trigger(t *capture.Trigger) int {
	n, ok := p.triggerIndex[*t]
	if !ok {
		if p.triggerIndex == nil {
			p.triggerIndex = map[capture.Trigger]int{}
		}
		n = len(p.triggers)
		p.triggers = append(p.triggers, t)
		p.triggerIndex[*t] = n
	}
	return n
}

// Pack appends the slot's event. The fields follow the mask in the order of their bits.
func (p *Packer) Pack(dst []byte, s *Slot) []byte {
	e := &s.Event
	dst = binary.AppendVarint(dst, e.Time.Nano-s.Base.Nano)
	start := len(dst)
	dst = append(dst, make([]byte, maskSize)...)
	var mask uint64
	number := func(bit int, n int64) {
		if n != 0 {
			mask |= 1 << bit
			dst = binary.AppendVarint(dst, n)
		}
	}
	for i, field := range &s.small {
		if *field != 0 {
			mask |= 1 << i
			dst = append(dst, *field)
		}
	}
	for i, field := range &s.numbers {
		number(numberBit+i, int64(*field))
	}
	for i, field := range &s.words {
		if *field != "" {
			number(wordBit+i, int64(s.word(p, i)+1))
		}
	}
	for i, field := range &s.texts {
		if *field != "" {
			number(textBit+i, int64(len(*field)))
			dst = append(dst, *field...)
		}
	}
	number(flagsBit, int64(e.Flags))
	number(failureBit, int64(e.Failure))
	if e.Trigger != nil {
		number(triggerBit, int64(p.trigger(e.Trigger)+1))
	}
	if e.Time.Until != 0 {
		mask |= 1 << untilBit
		dst = binary.AppendVarint(dst, e.Time.Until-e.Time.Nano)
	}
	number(recordBit, int64(e.Record-s.Base.record))
	number(legBit, int64(e.Leg-s.Base.leg))
	if e.Time.Recorded {
		mask |= 1 << recordedBit
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(mask))
	binary.LittleEndian.PutUint16(dst[start+4:], uint16(mask>>32))
	s.Base = Position{e.Time.Nano, e.Record, e.Leg}
	s.SessionIndex = int(s.latest[sessionWord])
	return dst
}

// word returns the index of the slot's nth word.
func (s *Slot) word(p *Packer, n int) int {
	index := int(s.latest[n])
	if index >= len(p.table) || p.table[index] != *s.words[n] {
		index = p.Word(*s.words[n])
		s.latest[n] = int32(index)
	}
	return index
}

// NextTime returns the time in Unix nanoseconds of the event at the start of src, which follows the one at base.
func NextTime(src []byte, base Position) int64 {
	step, _ := binary.Varint(src)
	return base.Nano + step
}

// Unpack reads into the slot the event at the start of src, and returns the rest.
func (p *Packer) Unpack(src []byte, s *Slot) []byte {
	step, size := binary.Varint(src)
	s.Base.Nano += step
	src = src[size:]
	mask := uint64(binary.LittleEndian.Uint32(src)) | uint64(binary.LittleEndian.Uint16(src[4:]))<<32
	src = src[maskSize:]

	e := &s.Event
	*e = capture.Event{}
	e.Time.Recorded = mask&(1<<recordedBit) != 0
	for mask &^= 1 << recordedBit; mask != 0; mask &= mask - 1 {
		bit := bits.TrailingZeros64(mask)
		if bit < numberBit {
			*s.small[bit] = src[0]
			src = src[1:]
			continue
		}
		n, size := binary.Varint(src)
		src = src[size:]
		switch {
		case bit < wordBit:
			*s.numbers[bit-numberBit] = int(n)
		case bit < textBit:
			*s.words[bit-wordBit] = p.table[n-1]
			s.latest[bit-wordBit] = int32(n - 1)
		case bit < singleBit:
			*s.texts[bit-textBit] = string(src[:n])
			src = src[n:]
		case bit == flagsBit:
			e.Flags = capture.Flags(n)
		case bit == failureBit:
			e.Failure = capture.Failure(n)
		case bit == triggerBit:
			e.Trigger = p.triggers[n-1]
		case bit == untilBit:
			e.Time.Until = s.Base.Nano + n
		case bit == recordBit:
			s.Base.record += int(n)
		case bit == legBit:
			s.Base.leg += int(n)
		}
	}
	s.SessionIndex = int(s.latest[sessionWord])
	e.Time.Nano = s.Base.Nano
	e.Record = s.Base.record
	e.Leg = s.Base.leg
	return src
}

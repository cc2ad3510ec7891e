// Package pack holds an event as a bit mask of the fields that are set, followed
// by those fields: about 20 bytes, where the struct takes 250.
package pack

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"mcpaudit/capture"
)

// Slot is an event with its fields listed by how they are stored.
type Slot struct {
	Event capture.Event
	// small take a byte each, and numbers are varints.
	small   [8]*uint8
	numbers [3]*int
	// words repeat, and are stored as an index into a table. Texts are stored as they are.
	words [10]*string
	texts [5]*string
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
		(*uint8)(&e.Body), (*uint8)(&e.Transport), (*uint8)(&e.Means), (*uint8)(&e.Flags),
	}
	s.numbers = [...]*int{&e.Status, &e.Code, &e.Part}
	s.words = [...]*string{
		(*string)(&e.Session), &e.Lane, &e.URL, &e.Verb, &e.ContentType, &e.Protocol, &e.Method, &e.Name, &e.Peer, (*string)(&e.Route),
	}
	s.texts = [...]*string{(*string)(&e.ID), (*string)(&e.Token), (*string)(&e.EventID), &e.Trace, &e.Text}
	return s
}

// The bits of the mask.
const (
	numberBit   = len(Slot{}.small)
	wordBit     = numberBit + len(Slot{}.numbers)
	textBit     = wordBit + len(Slot{}.words)
	untilBit    = textBit + len(Slot{}.texts)
	nanoBit     = untilBit + 1
	recordBit   = untilBit + 2
	legBit      = untilBit + 3
	recordedBit = untilBit + 4
)

// Packer encodes events, and owns the table of words.
type Packer struct {
	table []string
	index map[string]int
	// recent is in front of index, which is slow once it has outgrown the processor's cache.
	recent [256]int32
}

// Word returns the index of s, which must not be empty, in the table of words.
func (p *Packer) Word(s string) int {
	recent := &p.recent[uint8(len(s))*29+s[0]*11+s[len(s)/2]*5+s[len(s)-1]*3+s[min(1, len(s)-1)]*17]
	if n := int(*recent); n < len(p.table) && p.table[n] == s {
		return n
	}
	n, ok := p.index[s]
	if !ok {
		if p.index == nil {
			p.index = map[string]int{}
		}
		// The word may be a slice of a whole line.
		s, n = strings.Clone(s), len(p.table)
		p.table, p.index[s] = append(p.table, s), n
	}
	*recent = int32(n)
	return n
}

// Pack appends the slot's event.
func (p *Packer) Pack(dst []byte, s *Slot) []byte {
	e, start := &s.Event, len(dst)
	dst = append(dst, 0, 0, 0, 0)
	var mask uint32
	number := func(bit int, n int64) {
		if n != 0 {
			mask, dst = mask|1<<bit, binary.AppendVarint(dst, n)
		}
	}
	for i, field := range &s.small {
		if *field != 0 {
			mask, dst = mask|1<<i, append(dst, *field)
		}
	}
	for i, field := range &s.numbers {
		number(numberBit+i, int64(*field))
	}
	for i, field := range &s.words {
		if *field != "" {
			number(wordBit+i, int64(p.Word(*field)+1))
		}
	}
	for i, field := range &s.texts {
		if *field != "" {
			number(textBit+i, int64(len(*field)))
			dst = append(dst, *field...)
		}
	}
	if e.Time.Until != 0 {
		mask, dst = mask|1<<untilBit, binary.AppendVarint(dst, e.Time.Until-s.Base.Nano)
	}
	number(nanoBit, e.Time.Nano-s.Base.Nano)
	number(recordBit, int64(e.Record-s.Base.record))
	number(legBit, int64(e.Leg-s.Base.leg))
	if e.Time.Recorded {
		mask |= 1 << recordedBit
	}
	binary.LittleEndian.PutUint32(dst[start:], mask)
	s.Base = Position{e.Time.Nano, e.Record, e.Leg}
	return dst
}

// Unpack reads into the slot the event at the start of src, and returns the rest.
func (p *Packer) Unpack(src []byte, s *Slot) []byte {
	e, mask := &s.Event, binary.LittleEndian.Uint32(src)
	*e = capture.Event{Time: capture.Time{Recorded: mask&(1<<recordedBit) != 0}}
	for src, mask = src[4:], mask&^(1<<recordedBit); mask != 0; mask &= mask - 1 {
		bit := bits.TrailingZeros32(mask)
		if bit < numberBit {
			*s.small[bit], src = src[0], src[1:]
			continue
		}
		n, size := binary.Varint(src)
		switch src = src[size:]; {
		case bit < wordBit:
			*s.numbers[bit-numberBit] = int(n)
		case bit < textBit:
			*s.words[bit-wordBit] = p.table[n-1]
		case bit < untilBit:
			*s.texts[bit-textBit], src = string(src[:n]), src[n:]
		case bit == untilBit:
			e.Time.Until = s.Base.Nano + n
		case bit == nanoBit:
			s.Base.Nano += n
		case bit == recordBit:
			s.Base.record += int(n)
		default:
			s.Base.leg += int(n)
		}
	}
	e.Time.Nano, e.Record, e.Leg = s.Base.Nano, s.Base.record, s.Base.leg
	return src
}

package analyze

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"mcpaudit/capture"
)

// An event is held as a bit mask of the fields that are set, followed by those
// fields: about 20 bytes, where the struct takes 250.

// slot is an event with its fields listed by how they are stored.
type slot struct {
	event capture.Event
	// small take a byte each, and numbers are varints.
	small   [8]*uint8
	numbers [3]*int
	// words repeat, and are stored as an index into a table. Texts are stored as they are.
	words [10]*string
	texts [5]*string
	// base is what the time, record and leg of the next event are counted from.
	base position
}

type position struct {
	nano        int64
	record, leg int
}

func newSlot() *slot {
	s := new(slot)
	e := &s.event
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
	numberBit   = len(slot{}.small)
	wordBit     = numberBit + len(slot{}.numbers)
	textBit     = wordBit + len(slot{}.words)
	untilBit    = textBit + len(slot{}.texts)
	nanoBit     = untilBit + 1
	recordBit   = untilBit + 2
	legBit      = untilBit + 3
	recordedBit = untilBit + 4
)

// packer encodes events, and owns the table of words.
type packer struct {
	table []string
	index map[string]int
	// recent is in front of index, which is slow once it has outgrown the processor's cache.
	recent [256]int32
}

func (p *packer) word(s string) int {
	slot := &p.recent[uint8(len(s))*29+s[0]*11+s[len(s)/2]*5+s[len(s)-1]*3+s[min(1, len(s)-1)]*17]
	if n := int(*slot); n < len(p.table) && p.table[n] == s {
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
	*slot = int32(n)
	return n
}

// pack appends the slot's event.
func (p *packer) pack(dst []byte, s *slot) []byte {
	e, start := &s.event, len(dst)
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
			number(wordBit+i, int64(p.word(*field)+1))
		}
	}
	for i, field := range &s.texts {
		if *field != "" {
			number(textBit+i, int64(len(*field)))
			dst = append(dst, *field...)
		}
	}
	if e.Time.Until != 0 {
		mask, dst = mask|1<<untilBit, binary.AppendVarint(dst, e.Time.Until-s.base.nano)
	}
	number(nanoBit, e.Time.Nano-s.base.nano)
	number(recordBit, int64(e.Record-s.base.record))
	number(legBit, int64(e.Leg-s.base.leg))
	if e.Time.Recorded {
		mask |= 1 << recordedBit
	}
	binary.LittleEndian.PutUint32(dst[start:], mask)
	s.base = position{e.Time.Nano, e.Record, e.Leg}
	return dst
}

// unpack reads into the slot the event at the start of src, and returns the rest.
func (p *packer) unpack(src []byte, s *slot) []byte {
	e, mask := &s.event, binary.LittleEndian.Uint32(src)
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
			e.Time.Until = s.base.nano + n
		case bit == nanoBit:
			s.base.nano += n
		case bit == recordBit:
			s.base.record += int(n)
		default:
			s.base.leg += int(n)
		}
	}
	e.Time.Nano, e.Record, e.Leg = s.base.nano, s.base.record, s.base.leg
	return src
}

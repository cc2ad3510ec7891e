package analyze

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"mcpaudit/capture"
)

// An event is held as a bit mask of the fields that are set, followed by those
// fields: about 20 bytes, where the struct takes 300. The functions below list
// the fields by how they are stored.

// smallFields take one byte each.
func smallFields(e *capture.Event) [8]*uint8 {
	return [...]*uint8{
		(*uint8)(&e.Kind), (*uint8)(&e.From), (*uint8)(&e.End), (*uint8)(&e.SDK),
		(*uint8)(&e.Body), (*uint8)(&e.Transport), (*uint8)(&e.Means), (*uint8)(&e.Flags),
	}
}

// numberFields are varints.
func numberFields(e *capture.Event) [5]*int {
	return [...]*int{&e.Record, &e.Leg, &e.Status, &e.Code, &e.Part}
}

// wordFields repeat, and are stored as an index into a table.
func wordFields(e *capture.Event) [words]*string {
	return [...]*string{
		(*string)(&e.Session), &e.Lane, &e.URL, &e.Verb, &e.ContentType, &e.Protocol, &e.Method, &e.Name,
		&e.Peer, (*string)(&e.Route),
	}
}

const words = 10

// textFields are stored as they are.
func textFields(e *capture.Event) [5]*string {
	return [...]*string{(*string)(&e.ID), (*string)(&e.Token), (*string)(&e.EventID), &e.Trace, &e.Text}
}

// The bits of the mask.
const (
	numberBit   = 8
	wordBit     = numberBit + 5
	textBit     = wordBit + words
	untilBit    = textBit + 5
	recordedBit = untilBit + 1
)

// packer encodes events, and owns the table of words.
type packer struct {
	table []string
	index map[string]int
	// recent saves a look-up where a field has the same value as last time.
	recent [words]int
}

func (p *packer) word(field int, s string) int {
	if n := p.recent[field]; n < len(p.table) && p.table[n] == s {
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
	p.recent[field] = n
	return n
}

// pack appends e, with its time as the distance from previous.
func (p *packer) pack(dst []byte, e *capture.Event, previous int64) []byte {
	start := len(dst)
	dst = binary.AppendVarint(append(dst, 0, 0, 0, 0), e.Time.Nano-previous)
	var mask uint32
	for i, field := range smallFields(e) {
		if *field != 0 {
			mask, dst = mask|1<<i, append(dst, *field)
		}
	}
	for i, field := range numberFields(e) {
		if *field != 0 {
			mask, dst = mask|1<<(numberBit+i), binary.AppendVarint(dst, int64(*field))
		}
	}
	for i, field := range wordFields(e) {
		if *field != "" {
			mask, dst = mask|1<<(wordBit+i), binary.AppendVarint(dst, int64(p.word(i, *field)))
		}
	}
	for i, field := range textFields(e) {
		if *field != "" {
			mask, dst = mask|1<<(textBit+i), append(binary.AppendVarint(dst, int64(len(*field))), *field...)
		}
	}
	if e.Time.Until != 0 {
		mask, dst = mask|1<<untilBit, binary.AppendVarint(dst, e.Time.Until-e.Time.Nano)
	}
	if e.Time.Recorded {
		mask |= 1 << recordedBit
	}
	binary.LittleEndian.PutUint32(dst[start:], mask)
	return dst
}

// unpack reads into e the event at the start of src, and returns the rest.
func (p *packer) unpack(src []byte, e *capture.Event, previous int64) []byte {
	varint := func() int64 {
		n, size := binary.Varint(src)
		src = src[size:]
		return n
	}
	mask := binary.LittleEndian.Uint32(src)
	src = src[4:]
	*e = capture.Event{}
	e.Time.Nano = previous + varint()
	small, numbers, table, texts := smallFields(e), numberFields(e), wordFields(e), textFields(e)
	for ; mask != 0; mask &= mask - 1 {
		switch bit := bits.TrailingZeros32(mask); {
		case bit < numberBit:
			*small[bit], src = src[0], src[1:]
		case bit < wordBit:
			*numbers[bit-numberBit] = int(varint())
		case bit < textBit:
			*table[bit-wordBit] = p.table[varint()]
		case bit < untilBit:
			size := varint()
			*texts[bit-textBit], src = string(src[:size]), src[size:]
		case bit == untilBit:
			e.Time.Until = e.Time.Nano + varint()
		default:
			e.Time.Recorded = true
		}
	}
	return src
}

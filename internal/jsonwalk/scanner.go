package jsonwalk

import (
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// scanner reads the tokens of JSON that is all in memory. It accepts exactly what a lenient [jsontext.Decoder]
// does, which a fuzz test checks. It is faster since it never refills a buffer or tracks names for error messages,
// and most of a scan's time is spent here.
type scanner struct {
	data   []byte
	offset int
	// closers holds the closing bracket of each object and array that has been entered.
	closers []byte
	place   place
}

// place is where the offset stands in the grammar.
type place uint8

const (
	// atValue, atName and atCloser are directly before such a token.
	atValue place = iota
	atName
	atCloser
	afterOpener
	afterName
	afterValue
)

func (s *scanner) reset(data []byte) {
	*s = scanner{data: data, closers: s.closers[:0], place: afterValue}
}

// peek moves past white space and a separator, and returns the first byte of the next token.
func (s *scanner) peek() (byte, error) {
	if s.place <= atCloser {
		return s.data[s.offset], nil
	}
	return s.advance()
}

func (s *scanner) advance() (byte, error) {
	offset := skipSpace(s.data, s.offset)
	if len(s.closers) == 0 {
		if offset == len(s.data) {
			return 0, io.EOF
		}
		return s.arrive(offset, atValue)
	}
	if offset == len(s.data) {
		return 0, io.ErrUnexpectedEOF
	}
	next := s.data[offset]
	closer := s.closers[len(s.closers)-1]
	item := atValue
	if closer == '}' {
		item = atName
	}
	switch {
	case s.place == afterName:
		if next != ':' {
			return 0, errSyntax
		}
		return s.arrive(skipSpace(s.data, offset+1), atValue)
	case next == closer:
		return s.arrive(offset, atCloser)
	case s.place == afterOpener:
		return s.arrive(offset, item)
	case next == ',':
		return s.arrive(skipSpace(s.data, offset+1), item)
	}
	return 0, errSyntax
}

// arrive moves to the start of a token, if one can start there.
func (s *scanner) arrive(offset int, at place) (byte, error) {
	if offset == len(s.data) {
		return 0, io.ErrUnexpectedEOF
	}
	next := s.data[offset]
	kind := kinds[next]
	isCloser := kind == '}' || kind == ']'
	if kind == 0 || isCloser != (at == atCloser) || (at == atName && kind != '"') {
		return 0, errSyntax
	}
	s.offset = offset
	s.place = at
	return next, nil
}

// kinds gives the kind of token that each byte starts, or 0.
var kinds = [256]jsontext.Kind{
	'{': '{', '}': '}', '[': '[', ']': ']', '"': '"', 't': 't', 'f': 'f', 'n': 'n', '-': '0',
	'0': '0', '1': '0', '2': '0', '3': '0', '4': '0', '5': '0', '6': '0', '7': '0', '8': '0', '9': '0',
}

// bracket reads the bracket that peek has found.
func (s *scanner) bracket() error {
	switch s.data[s.offset] {
	case '{':
		s.closers = append(s.closers, '}')
		s.place = afterOpener
	case '[':
		s.closers = append(s.closers, ']')
		s.place = afterOpener
	default:
		s.closers = s.closers[:len(s.closers)-1]
		s.place = afterValue
	}
	s.offset++
	if len(s.closers) > maxDepth {
		return errSyntax
	}
	return nil
}

// value reads the next name or value.
func (s *scanner) value() ([]byte, error) {
	if s.place > atCloser {
		if _, err := s.advance(); err != nil {
			return nil, err
		}
	}
	start := s.offset
	end, err := skipValue(s.data, start, len(s.closers))
	if err != nil {
		return nil, err
	}
	s.offset = end
	if s.place == atName {
		s.place = afterName
	} else {
		s.place = afterValue
	}
	return s.data[start:end], nil
}

// plainName reads the name that peek has found, without its quotes, unless it has an escape. Nearly none has.
func (s *scanner) plainName() ([]byte, bool) {
	if s.place != atName {
		return nil, false
	}
	start := s.offset + 1
	end := skipPlain(s.data, start)
	if !holds(s.data, end, '"') {
		return nil, false
	}
	s.offset = end + 1
	s.place = afterName
	if holds(s.data, end+1, ':') {
		s.arriveIfValue(skipSpace(s.data, end+2))
	}
	return s.data[start:end], true
}

// arriveIfValue moves to a value if one starts at the offset. Anything else is left for advance to complain of.
func (s *scanner) arriveIfValue(offset int) {
	if offset < len(s.data) && startsValue[s.data[offset]] {
		s.offset = offset
		s.place = atValue
	}
}

var startsValue = func() (starts [256]bool) {
	for first, kind := range kinds {
		starts[first] = kind != 0 && kind != '}' && kind != ']'
	}
	return starts
}()

// toNextItem is a short cut through advance for the commonest step: to a member's name or an element, after the
// opening bracket or a comma. It reports false, and does not move, if it finds anything else.
func (s *scanner) toNextItem() bool {
	offset := s.offset
	if s.place == afterValue && len(s.closers) > 0 && holds(s.data, offset, ',') {
		offset++
	} else if s.place != afterOpener {
		return false
	}
	offset = skipSpace(s.data, offset)
	if s.closers[len(s.closers)-1] == ']' {
		s.arriveIfValue(offset)
		return s.place == atValue
	}
	if !holds(s.data, offset, '"') {
		return false
	}
	s.offset = offset
	s.place = atName
	return true
}

// plainString reads the value that the scanner is at, without its quotes, if it is a string without an escape.
func (s *scanner) plainString() ([]byte, bool) {
	if s.place != atValue || s.data[s.offset] != '"' {
		return nil, false
	}
	start := s.offset + 1
	end := skipPlain(s.data, start)
	if !holds(s.data, end, '"') {
		return nil, false
	}
	s.offset = end + 1
	s.place = afterValue
	return s.data[start:end], true
}

// skipKnown reads the next value if it is written exactly as known, which is a valid object or array.
func (s *scanner) skipKnown(known string) bool {
	end := s.offset + len(known)
	if s.place != atValue || end > len(s.data) || string(s.data[s.offset:end]) != known {
		return false
	}
	s.offset = end
	s.place = afterValue
	return true
}

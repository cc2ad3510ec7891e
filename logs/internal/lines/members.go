package lines

import (
	"bytes"
	"iter"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
)

func (l *Line) parse() {
	l.members, l.IsJSON = jsonwalk.AppendMembers(l.members, l.Text)
	for _, m := range l.members {
		l.names |= 1 << nameBit(l.Text[m.Name:m.NameEnd])
	}
}

// nameBit is a number below 64 that is the same for a name in any letter case.
func nameBit[T string | []byte](name T) uint8 {
	if len(name) == 0 {
		return 0
	}
	return ((name[0]|0x20)*7 + (name[len(name)-1]|0x20)*3 + uint8(len(name))) % 64
}

// find returns the member with a name, or nil. Of repeated names the last counts, and a name in another letter
// case only if there is no exact one.
func (l *Line) find(name string) *jsonwalk.Member {
	if l.names&(1<<nameBit(name)) == 0 {
		return nil
	}
	var otherCase *jsonwalk.Member
	for i := len(l.members) - 1; i >= 0; i-- {
		m := &l.members[i]
		if int(m.NameEnd-m.Name) != len(name) {
			continue
		}
		own := l.Text[m.Name:m.NameEnd]
		if string(own) == name {
			return m
		}
		if otherCase == nil && own[0]|0x20 == name[0]|0x20 && strings.EqualFold(string(own), name) {
			otherCase = m
		}
	}
	return otherCase
}

// Raw returns a member's value as written, or nil.
func (l *Line) Raw(name string) []byte {
	m := l.find(name)
	if m == nil {
		return nil
	}
	return l.Text[m.Value:m.ValueEnd]
}

// Has reports whether the line has a member with this name.
func (l *Line) Has(name string) bool { return l.find(name) != nil }

// Str returns the text of a member that is a string, a number or a boolean, and otherwise "".
func (l *Line) Str(name string) string { return Scalar(l.Raw(name)) }

// Int returns a member that is a whole number, also one in a string, and otherwise 0.
func (l *Line) Int(name string) int { return Int(l.Raw(name)) }

// ID returns a member as a JSON-RPC id, or "" if it is none.
func (l *Line) ID(name string) capture.ID { return ID(l.Raw(name)) }

// Len is the number of members.
func (l *Line) Len() int { return len(l.members) }

// Members gives each member's name and its value as written.
func (l *Line) Members() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for _, m := range l.members {
			if !yield(l.Text[m.Name:m.NameEnd], l.Text[m.Value:m.ValueEnd]) {
				return
			}
		}
	}
}

// Object returns a member that is an object, with the number of the line on which it starts. Any other member
// gives a line without members.
func (l *Line) Object(name string) *Line {
	object := Parse(l.Raw(name))
	object.Number = l.numberOf(l.find(name))
	return object
}

func (l *Line) numberOf(m *jsonwalk.Member) int {
	if m == nil {
		return l.Number
	}
	return l.Number + bytes.Count(l.Text[:m.Value], newline)
}

var newline = []byte("\n")

// Elements gives the elements of a member that is a list, each with the number of the line on which it starts.
// An element is valid until the next.
func (l *Line) Elements(name string) iter.Seq[*Line] {
	return func(yield func(*Line) bool) {
		var list jsonwalk.Walker
		var element Line
		text := l.Raw(name)
		number := l.numberOf(l.find(name))
		counted := 0
		list.Reset(text)
		for ok := list.Array(); ok && list.More(); {
			value := list.Raw()
			start := list.Offset() - len(value)
			number += bytes.Count(text[counted:start], newline)
			counted = start
			element.Set(number, value)
			if !yield(&element) {
				return
			}
		}
	}
}

// Path returns the value at a path such as rpc.id, in which a name may itself hold dots, or nil.
func (l *Line) Path(path string) []byte {
	if value := l.Raw(path); value != nil {
		return value
	}
	for i := range len(path) {
		if path[i] != '.' {
			continue
		}
		if parent := l.Raw(path[:i]); bytes.HasPrefix(parent, []byte("{")) {
			return Parse(parent).Path(path[i+1:])
		}
	}
	return nil
}

// Decode reads the line into v. Repeated names and invalid UTF-8 are allowed.
func (l *Line) Decode(v any) error {
	return json.Unmarshal(l.Text, v, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

package jsonwalk

import "bytes"

// Member is where a name, without its quotes, and its value are in the text of an object.
type Member struct {
	Name, NameEnd, Value, ValueEnd uint32
}

// AppendMembers appends the members of the object in data, and reports whether data is that object and no more.
// Of a broken object it appends the members before the break.
//
// Every line of a JSON log comes through here, so it keeps no state as a [Walker] does.
func AppendMembers(members []Member, data []byte) (_ []Member, isWhole bool) {
	at := skipSpace(data, 0)
	if !holds(data, at, '{') {
		return members, false
	}
	at = skipSpace(data, at+1)
	if holds(data, at, '}') {
		return members, isLast(data, at)
	}
	for holds(data, at, '"') {
		name := at + 1
		nameEnd := skipPlain(data, name)
		if !holds(data, nameEnd, '"') {
			end, err := skipString(data, at)
			if err != nil {
				break
			}
			nameEnd = end - 1
		}
		colon := skipSpace(data, nameEnd+1)
		if !holds(data, colon, ':') {
			break
		}
		value := skipSpace(data, colon+1)
		valueEnd, err := skipValue(data, value, 1)
		if err != nil {
			break
		}
		members = append(members, Member{uint32(name), uint32(nameEnd), uint32(value), uint32(valueEnd)})
		at = skipSpace(data, valueEnd)
		if !holds(data, at, ',') {
			return members, holds(data, at, '}') && isLast(data, at)
		}
		at = skipSpace(data, at+1)
	}
	return members, false
}

// isLast reports whether only white space follows data[at].
func isLast(data []byte, at int) bool {
	return at+1 == len(data) || len(bytes.TrimSpace(data[at+1:])) == 0
}

package logs

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/internal/jsonwalk"
	"mcpaudit/internal/wire"
)

// decodeRecord reads a JSON line of a trace file into v, or warns that it is not as documented.
func (s *stream) decodeRecord(l *line, v any) bool {
	if json.Unmarshal(l.text, v, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		s.source.Skip("line %d: a member of the record has an unexpected type", l.number)
		return false
	}
	return true
}

// recordHeaders reads HTTP headers that are written as one JSON object.
func recordHeaders(raw []byte) *wire.Header {
	h, w := new(wire.Header), new(jsonwalk.Walker)
	w.Reset(raw)
	for ok := w.Object(); ok && w.More(); {
		if name := wire.Wanted(w.Name()); name != "" {
			h.Add(name, w.String())
		} else {
			w.Skip()
		}
	}
	return h
}

// recordNumber reads a whole number, also one in a string, or returns 0.
func recordNumber(raw []byte) int {
	n, _ := strconv.Atoi(strings.TrimSuffix(scalar(raw), ".0"))
	return n
}

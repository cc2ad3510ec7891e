package wrapper

import (
	"bytes"
	"slices"
	"strings"

	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/marker"
)

// sieve finds the records that may hold a dialect's marker, without opening them.
type sieve struct{ marker.Set }

// The ways in which a marker is spelled inside a JSON string. Docker escapes what is special in HTML too.
var (
	jsonEscapes   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`)
	dockerEscapes = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)
)

// hiders can stand in the midst of a marker: the end of a piece, and a colour code inside a JSON string.
var hiders = []string{" stdout P", " stderr P", `\u001b`}

// NewSieve returns the sieve for these dialects, or nil if one of them needs every line.
func NewSieve(list *dialect.List) lines.Sieve {
	if list.NeedsEveryLine() {
		return nil
	}
	texts := slices.Concat(hiders, lossMarkers)
	for _, d := range list.Dialects() {
		for _, text := range d.Markers {
			inJSON := jsonEscapes.Replace(text)
			texts = append(texts, text, inJSON, dockerEscapes.Replace(inJSON), jsonEscapes.Replace(inJSON))
		}
	}
	slices.Sort(texts)
	s := new(sieve)
	for _, text := range slices.Compact(texts) {
		s.Add(text, 0)
	}
	return s
}

func (s *sieve) Needs(line []byte) bool {
	return isDockerPiece(line) || isShortCut(bytes.TrimRight(line, "\r\n"))
}

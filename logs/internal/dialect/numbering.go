package dialect

import (
	"cmp"
	"slices"

	"mcpaudit/logs/internal/lines"
)

// numbering gives dialects line numbers that never fall, even where a file was turned round or sorted, and finds the
// file's own numbers again. In a file that is in order, the two are the same.
type numbering struct {
	// last is the file's number of the latest line, and span how many lines more its record has.
	last, span int
	// offset is what is added to the file's numbers at present, and changes are the offsets before it.
	offset  int
	changes []offsetChange
}

// offsetChange says that the given numbers below end are offset from the file's by so much.
type offsetChange struct{ end, offset int }

// give replaces a line's number.
func (n *numbering) give(line *lines.Line) {
	if distance := n.last - line.Number; distance > 0 {
		given := n.last + n.offset + max(distance, n.span+1)
		n.changes = append(n.changes, offsetChange{given, n.offset})
		n.offset = given - line.Number
	}
	n.last = line.Number
	n.span = line.FurtherLines()
	line.Number += n.offset
}

// inFile returns the file's number for a number that was given.
func (n *numbering) inFile(given int) int {
	if len(n.changes) == 0 || given >= n.changes[len(n.changes)-1].end {
		return given - n.offset
	}
	at, _ := slices.BinarySearchFunc(n.changes, given+1, func(c offsetChange, end int) int { return cmp.Compare(c.end, end) })
	return given - n.changes[at].offset
}

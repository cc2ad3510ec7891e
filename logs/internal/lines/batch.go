package lines

import (
	"bytes"
	"slices"
	"sync"

	"mcpaudit/internal/jsonwalk"
)

// batch is a stretch of records, which one worker prepares.
type batch struct {
	text    []byte
	records []record
	// block is the part of the text that is not cut into records yet.
	block    block
	problems []string
	// lines holds the records that the worker has parsed.
	lines []Line
	// members is room for the members of all those, so that the sink reads through memory in order.
	members []jsonwalk.Member
	words   jsonwalk.Walker
}

type block struct {
	start, end int
	// number is that of its first line.
	number int
	indent []byte
}

// record is a place in the batch's text, or what is wrong with a line.
type record struct {
	number, start, end int
	// index is into the batch's lines if isParsed is set, and into its problems if isProblem is.
	index int32
	flags flags
}

type flags uint8

const (
	// isUnfinished says that the file ends in the record, without a line end.
	isUnfinished flags = 1 << iota
	isRow
	isOneLine
	// isQuiet says that the sieve has found no reason to read the record.
	isQuiet
	// isTimed says that the line starts with a time.
	isTimed
	isParsed
	isProblem
	// isCut says that the log stops at the problem.
	isCut
)

func (r *record) is(f flags) bool { return r.flags&f != 0 }

var batchPool = sync.Pool{New: func() any { return new(batch) }}

func newBatch() *batch {
	b := batchPool.Get().(*batch)
	b.text = b.text[:0]
	b.records = b.records[:0]
	b.lines = b.lines[:0]
	b.members = b.members[:0]
	b.problems = nil
	b.block = block{}
	return b
}

func (b *batch) release() {
	// One long line must not keep its memory for good.
	if cap(b.text) <= 4*batchBytes {
		batchPool.Put(b)
	}
}

func (b *batch) textOf(r *record) []byte { return b.text[r.start:r.end] }

func (b *batch) addProblem(number int, problem string, cut bool) {
	r := record{number: number, index: int32(len(b.problems)), flags: isProblem}
	if cut {
		r.flags |= isCut
	}
	b.problems = append(b.problems, problem)
	b.records = append(b.records, r)
}

// addLine adds a line without its margin.
func (b *batch) addLine(number, start, end int, indent []byte) {
	// Filling the record in its place is much faster than copying it there.
	b.records = append(b.records, record{})
	r := &b.records[len(b.records)-1]
	r.number = number
	r.start = start
	r.end = end
	r.flags = isOneLine
	if len(indent) > 0 && bytes.HasPrefix(b.text[start:end], indent) {
		r.start += len(indent)
	}
	if b.text[end-1] != '\n' {
		r.flags |= isUnfinished
	}
}

// prepare cuts the block into lines, sifts them, and parses those that will be read.
func (b *batch) prepare(opts *Options, sieve Sieve) {
	first := len(b.records)
	b.cutBlock(opts)
	if sieve != nil {
		b.sift(b.records[first:], sieve)
	}
	for i := range b.records {
		if r := &b.records[i]; !r.is(isQuiet | isProblem) {
			b.parseAhead(r, opts)
		}
	}
}

// usualMembers is more than most lines have. A line with more gets room of its own.
const usualMembers = 32

func (b *batch) parseAhead(r *record, opts *Options) {
	r.index = int32(len(b.lines))
	r.flags |= isParsed
	// What an earlier use of the batch has left in the line is its room.
	b.lines = slices.Grow(b.lines, 1)[:r.index+1]
	line := &b.lines[r.index]
	line.words = &b.words

	used := len(b.members)
	b.members = slices.Grow(b.members, usualMembers)
	line.members = b.members[used : used : used+usualMembers]
	b.parse(r, line)
	if opts.Prepare != nil {
		opts.Prepare(line)
	}
	b.members = b.members[:used+min(len(line.members), usualMembers)]
}

func (b *batch) cutBlock(opts *Options) {
	number := b.block.number
	for start := b.block.start; start < b.block.end; number++ {
		end := start + bytes.IndexByte(b.text[start:b.block.end], '\n') + 1
		if end == start {
			end = b.block.end
		}
		isBlank := b.text[start] <= ' ' && len(bytes.TrimSpace(b.text[start:end])) == 0
		if end-start > opts.MaxRecord {
			b.addProblem(number, tooLarge(opts), false)
		} else if !isBlank {
			b.addLine(number, start, end, b.block.indent)
		}
		start = end
	}
}

func (b *batch) parse(r *record, line *Line) {
	line.Set(r.number, b.textOf(r))
	line.IsRow = r.is(isRow)
	line.isOneLine = r.is(isOneLine)
}

// line returns a record as a line, which is spare if the worker has not parsed it.
func (b *batch) line(r *record, spare *Line) *Line {
	if r.is(isParsed) {
		return &b.lines[r.index]
	}
	b.parse(r, spare)
	return spare
}

package lines

import (
	"bytes"

	"mcpaudit/internal/jsonwalk"
)

// room is what a line keeps from one text to the next, so that a long log allocates little.
type room struct {
	words *jsonwalk.Walker
	memo  any
}

// Memo returns the place for what a dialect makes of the line alone, and whether it was asked for before. If not,
// it holds what an earlier text has left there.
func Memo[T any](l *Line) (memo *T, isFilled bool) {
	isFilled = HasMemo[T](l)
	memo, isRightType := l.memo.(*T)
	if !isRightType {
		memo = new(T)
		l.memo = memo
	}
	l.hasMemo = true
	return memo, isFilled
}

// HasMemo reports whether [Memo] has been called for the line's text, with this type.
func HasMemo[T any](l *Line) bool {
	_, isRightType := l.memo.(*T)
	return l.hasMemo && isRightType
}

// Word is [Scalar] for values that repeat from line to line.
func (l *Line) Word(raw []byte) string {
	if len(raw) == 0 {
		return ""
	}
	if l.words == nil {
		l.words = new(jsonwalk.Walker)
	}
	switch {
	case raw[0] >= '0' && raw[0] <= '9':
		return l.words.Intern(raw)
	case raw[0] != '"' || bytes.IndexByte(raw, '\\') >= 0:
		return Scalar(raw)
	}
	return l.words.Intern(raw[1 : len(raw)-1])
}

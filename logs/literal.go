package logs

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// appendLiteral appends as JSON the value at the start of text, which is printed
// by Python's repr or Node's inspect. Class(a=1) becomes an object and a tuple an
// array. A value that is cut short gives JSON that is cut short.
func appendLiteral(dst, text []byte) []byte {
	var closers []byte
	// comma is due before the next name or value. The text's own are not relied on.
	comma := false
	for len(text) > 0 {
		c := text[0]
		switch {
		case c == '}' || c == ']' || c == ')':
			if len(closers) == 0 {
				return dst
			}
			last := len(closers) - 1
			dst, closers, text, comma = append(dst, closers[last]), closers[:last], text[1:], true
			if last == 0 {
				return dst
			}
		case c == ':' || c == '=':
			dst, text, comma = append(dst, ':'), text[1:], false
		case isQuote(c) || isWordByte(c) || c == '{' || c == '[' || c == '(':
			if comma {
				dst = append(dst, ',')
			}
			var closer byte
			if dst, text, closer = appendToken(dst, text); closer != 0 {
				closers = append(closers, closer)
			}
			comma = closer == 0
		default:
			text = text[1:]
		}
	}
	return dst
}

func isQuote(c byte) bool { return c == '\'' || c == '"' || c == '`' }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '-' || c == '+' || c == '.'
}

// appendToken converts a name, a scalar or an opening bracket, for which it returns the closing one.
func appendToken(dst, text []byte) (out, rest []byte, closer byte) {
	n := 0
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	word, rest := text[:n], text[n:]
	var next byte
	if len(rest) > 0 {
		next = rest[0]
	}
	switch {
	case isQuote(next):
		// A word before a string is Python's b for bytes.
		dst, rest = appendQuoted(dst, rest)
	case next == '{' && n == 0, next == '(' && n > 0:
		return append(dst, '{'), rest[1:], '}'
	case n == 0:
		return append(dst, '['), rest[1:], ']'
	case next == ':' || next == '=':
		dst = append(append(append(dst, '"'), word...), '"')
	case bytes.EqualFold(word, []byte("true")), bytes.EqualFold(word, []byte("false")):
		dst = append(dst, bytes.ToLower(word)...)
	case (isDigit(word[0]) || word[0] == '-') && jsontext.Value(word).IsValid():
		dst = append(dst, word...)
	default:
		dst = append(dst, "null"...)
	}
	return dst, rest, 0
}

// appendQuoted converts the string at the start of text, and returns what follows it.
func appendQuoted(dst, text []byte) (out, rest []byte) {
	quote := text[0]
	dst = append(dst, '"')
	for i := 1; i < len(text); i++ {
		c := rune(text[i])
		switch {
		case text[i] == quote:
			return append(dst, '"'), text[i+1:]
		case c == '\\' && i+1 < len(text):
			escape := string(text[i:min(len(text), i+len(`\U0010ffff`))])
			value, _, tail, err := strconv.UnquoteChar(escape, 0)
			if err != nil {
				value, tail = rune(escape[1]), escape[2:]
			}
			if c, i = value, i+len(escape)-len(tail)-1; c >= 0x80 {
				dst = append(dst, string(c)...)
				continue
			}
		}
		if c < ' ' || c == '"' || c == '\\' {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		} else {
			dst = append(dst, byte(c))
		}
	}
	return dst, nil
}

// Package literal turns a value that Python's repr or Node's inspect has printed into JSON.
package literal

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends as JSON the value at the start of text. An instance of a
// class becomes an object, a tuple an array, and any other bare word null.
// A value that is cut short gives JSON that is cut short.
//
//	JSONRPCRequest(method='ping', params=None, id=3)   {"method":"ping","params":null,"id":3}
//	{ method: 'ping', params: undefined, id: 3 }       {"method":"ping","params":null,"id":3}
func AppendJSON(dst, text []byte) []byte {
	c := converter{json: dst, rest: text}
	for len(c.rest) > 0 && !c.done {
		c.step()
	}
	return c.json
}

type converter struct {
	json []byte
	rest []byte
	// closers holds the closing bracket of each object and array that is open.
	closers []byte
	// afterValue says that a comma is due before the next name or value. The text's own commas are not relied on.
	afterValue bool
	done       bool
}

// step converts the next token, or drops a byte that starts none.
func (c *converter) step() {
	switch next := c.rest[0]; {
	case next == '}' || next == ']' || next == ')':
		c.close()
	case next == ':' || next == '=':
		c.json = append(c.json, ':')
		c.rest = c.rest[1:]
		c.afterValue = false
	case (next == '+' || next == '.') && nodeAside.Match(c.rest[:min(len(c.rest), longestAside)]):
		c.skipAside()
	case isQuote(next) || isWordByte(next) || next == '{' || next == '[' || next == '(':
		if c.afterValue {
			c.json = append(c.json, ',')
		}
		c.afterValue = true
		c.value()
	default:
		c.rest = c.rest[1:]
	}
}

// nodeAside matches what Node adds to a long string or list. It is no value of its own.
//
//	'first line\n' + 'second line'
//	[ 1, 2, ... 98 more items ]
var nodeAside = regexp.MustCompile(`^\+\s+['"\x60]|^\.\.\. \d+ more (?:item|character)s?`)

const longestAside = 128

// skipAside keeps only the first piece of a string, which is as much as any reader looks at.
func (c *converter) skipAside() {
	length := len(nodeAside.Find(c.rest[:min(len(c.rest), longestAside)]))
	if c.rest[0] != '+' {
		c.rest = c.rest[length:]
		return
	}
	kept := len(c.json)
	c.rest = c.rest[length-1:]
	c.quoted()
	c.json = c.json[:kept]
}

// value converts a name, a scalar or an opening bracket.
func (c *converter) value() {
	word := c.takeWord()
	var next byte
	if len(c.rest) > 0 {
		next = c.rest[0]
	}
	isDictionary := next == '{' && len(word) == 0
	isInstance := next == '(' && len(word) > 0
	switch {
	case isQuote(next):
		// A word before a string is Python's b for bytes.
		c.quoted()
	case isDictionary || isInstance:
		c.open('{', '}')
	case len(word) == 0 && nodeElision.Match(c.rest[:min(len(c.rest), longestAside)]):
		c.elision()
	case len(word) == 0:
		c.open('[', ']')
	case next == ':' || next == '=':
		c.json = append(c.json, '"')
		c.json = append(c.json, word...)
		c.json = append(c.json, '"')
	case bytes.EqualFold(word, []byte("true")) || bytes.EqualFold(word, []byte("false")):
		c.json = append(c.json, bytes.ToLower(word)...)
	case isNumber(word):
		c.json = append(c.json, word...)
	default:
		c.json = append(c.json, "null"...)
	}
}

// nodeElision matches what Node prints for a value that lies too deep.
//
//	{ result: { content: [ [Object] ] } }
var nodeElision = regexp.MustCompile(`^\[(?:Object|Array)\]`)

// elision keeps that as text, which no reader takes for the value itself.
func (c *converter) elision() {
	length := bytes.IndexByte(c.rest, ']') + 1
	c.json = strconv.AppendQuote(c.json, string(c.rest[:length]))
	c.rest = c.rest[length:]
}

func (c *converter) takeWord() []byte {
	length := 0
	for length < len(c.rest) && isWordByte(c.rest[length]) {
		length++
	}
	word := c.rest[:length]
	c.rest = c.rest[length:]
	return word
}

func (c *converter) open(opener, closer byte) {
	c.json = append(c.json, opener)
	c.closers = append(c.closers, closer)
	c.rest = c.rest[1:]
	c.afterValue = false
}

func (c *converter) close() {
	if len(c.closers) > 0 {
		last := len(c.closers) - 1
		c.json = append(c.json, c.closers[last])
		c.closers = c.closers[:last]
	}
	c.rest = c.rest[1:]
	c.afterValue = true
	c.done = len(c.closers) == 0
}

// quoted converts the string that comes next.
func (c *converter) quoted() {
	quote := c.rest[0]
	c.rest = c.rest[1:]
	c.json = append(c.json, '"')
	for len(c.rest) > 0 {
		next := c.rest[0]
		if next == '\\' && len(c.rest) > 1 {
			c.escape()
			continue
		}
		c.rest = c.rest[1:]
		if next == quote {
			c.json = append(c.json, '"')
			return
		}
		c.stringByte(next)
	}
}

// escape converts a backslash and what it introduces, such as \n, \xe9 or \'.
func (c *converter) escape() {
	const longest = len(`\U0010ffff`)
	sequence := string(c.rest[:min(len(c.rest), longest)])
	char, _, tail, err := strconv.UnquoteChar(sequence, 0)
	if err != nil {
		char = rune(sequence[1])
		tail = sequence[2:]
	}
	c.rest = c.rest[len(sequence)-len(tail):]
	if char >= utf8.RuneSelf {
		c.json = utf8.AppendRune(c.json, char)
		return
	}
	c.stringByte(byte(char))
}

func (c *converter) stringByte(b byte) {
	if b < ' ' || b == '"' || b == '\\' {
		c.json = fmt.Appendf(c.json, `\u%04x`, b)
		return
	}
	c.json = append(c.json, b)
}

func isQuote(b byte) bool { return b == '\'' || b == '"' || b == '`' }

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func isNumber(word []byte) bool {
	startsLikeOne := isDigit(word[0]) || word[0] == '-'
	return startsLikeOne && jsontext.Value(word).IsValid()
}

func isWordByte(b byte) bool {
	isLetter := (b >= 'a' && b <= 'z') || (b >= 'A' && b <= 'Z')
	return isLetter || isDigit(b) || b == '_' || b == '-' || b == '+' || b == '.'
}

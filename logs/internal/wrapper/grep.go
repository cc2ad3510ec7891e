package wrapper

import (
	"bytes"
	"regexp"
	"strings"

	"mcpaudit/logs/internal/lines"
)

const grepName = "grep's prefixes"

var (
	// a match of grep -r:  logs/app.log.1:listening
	// its context:         logs/app.log-listening
	grepFile = regexp.MustCompile(`^([\w./~@+-]*\.(?:log|jsonl?|ndjson|txt|out|err)(?:\.\d+)?(?:\.gz)?)([:-])`)
	// a match of grep -n:  12:listening
	// its context:         13-listening
	grepNumber = regexp.MustCompile(`^[1-9]\d{0,8}([:-])`)
)

// ownNumber is for the lines that start with such a number by themselves.
var ownNumber = regexp.MustCompile(`^(?:` + strings.Join([]string{
	// 14:03:37.140 listening
	`\d\d?:\d\d(?: |:\d\d[^:\d-])`,
	// 2026-11-03 listening
	`\d{4}-\d\d-\d\d[^-\d]`,
	// 2001:db8::1 - - [03/Nov/2026
	`\d{4}:[\da-f]{0,4}:[\da-f:]*:[\da-f]* `,
	// 1: 0xb95b60 node::Abort() [node]
	`\d+: 0x`,
	// mitmproxy's own format: 2870:4:type;4:http;
	`\d+:\d+:\w+;`,
}, "|") + `)`)

// openGrep takes off the file's name and the line's number. Each file has request ids of its own. Numbers that
// skip are no gap: what grep leaves out of an application's log is nearly all about other things.
func openGrep(u *Unwrapper, line *lines.Line) (wrapped, bool) {
	text := line.Text
	start := head(text)
	firstWord, _, _ := bytes.Cut(start, []byte(" "))
	if !bytes.ContainsAny(firstWord, ":-") {
		return wrapped{}, false
	}
	// Much else has a hyphen there, so a line of context counts only among matches.
	isPrefix := func(m [][]byte) bool { return m != nil && (m[len(m)-1][0] == ':' || u.log.HasFound(grepName)) }
	var w wrapped
	if m := grepFile.FindSubmatch(firstWord); isPrefix(m) {
		w.process = string(m[1])
		text = text[len(m[0]):]
	}
	if m := grepNumber.FindSubmatch(head(text)); isPrefix(m) && !ownNumber.Match(head(text)) {
		text = text[len(m[0]):]
	}
	w.text = text
	return w, len(text) < len(line.Text)
}

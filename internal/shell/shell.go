// Package shell writes the arguments of the commands that mcpaudit suggests.
package shell

import (
	"regexp"
	"strings"
)

// logs/app-2.log
var plainWord = regexp.MustCompile(`^[\w./:+-]+$`)

// Quotes and backslashes stand outside the single quotes, within which fish would read a backslash as an escape.
var escapes = strings.NewReplacer(`'`, `'"'"'`, `\`, `'\\'`)

// Quote makes one word of any text, for a POSIX shell and for fish.
func Quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + escapes.Replace(text) + "'"
}

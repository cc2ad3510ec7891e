package report

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpaudit/internal/redact"
)

// Text reaches Markdown only through the functions here. Trackers make no link,
// mention or emoji of code, so all that could become one is written as code.

// maxCode is the longest value that Markdown shows.
const maxCode = 200

var harmless = regexp.MustCompile(`^[\pL\pN_./\\:~"'=;,+!%()-]+( [\pL\pN_./\\:~"'=;,+!%()-]+)*$`)

// code writes a value as code. One with punctuation that a code span in a table
// or a careless renderer could trip over is spelled out in character references.
func code(s string) string {
	if s = redact.Printable(s); utf8.RuneCountInString(s) > maxCode {
		s = string([]rune(s)[:maxCode]) + "…"
	}
	switch {
	case s == "":
		return ""
	case harmless.MatchString(s):
		return "`" + s + "`"
	}
	var out strings.Builder
	for _, r := range s {
		switch {
		case r >= utf8.RuneSelf || r == ' ' || unicode.IsLetter(r) || unicode.IsDigit(r):
			out.WriteRune(r)
		case r == '@':
			// Mail addresses are linked after references are resolved. A word joiner parts them.
			out.WriteString("&#64;&#8288;")
		default:
			fmt.Fprintf(&out, "&#%d;", r)
		}
	}
	return "<code>" + out.String() + "</code>"
}

var (
	// plainWord matches a word or a number with the punctuation of a sentence around it.
	plainWord = regexp.MustCompile(`^[("]?-{0,2}([\pL\pN]+(['/+-][\pL\pN]+)*|\d[\d.,:x]*%?|…|\?)[)".,:;?]*$`)
	// reference matches what a tracker takes for an issue's key or a commit.
	reference = regexp.MustCompile(`\b((?i:gh)|[A-Z][A-Z0-9]+)-\d|\b[0-9a-f]{7,}\b`)
	// framed splits a word from the punctuation around it.
	framed = regexp.MustCompile(`^(\(?)(.*?)(\)?[.,:;]?)$`)
	issue  = regexp.MustCompile(`^#(2739|2691)$`)
)

// words writes text that may hold captured values.
func words(text string) string { return markWords(text, code) }

func markWords(text string, mark func(string) string) string {
	list := strings.Fields(text)
	for i, word := range list {
		if !plainWord.MatchString(word) || reference.MatchString(word) {
			parts := framed.FindStringSubmatch(word)
			list[i] = parts[1] + mark(parts[2]) + parts[3]
		}
	}
	return strings.Join(list, " ")
}

// prose writes our own sentences, with their code spans and with full links for
// the two upstream issues, which a bare number would look for in the reader's repository.
func prose(text string) string {
	var parts []string
	for i, part := range strings.Split(text, "`") {
		if i%2 == 1 {
			parts = append(parts, code(part))
			continue
		}
		marked := markWords(part, func(word string) string {
			if issue.MatchString(word) {
				return "[typescript-sdk" + word + "](" + upstream + word[1:] + ")"
			}
			return code(word)
		})
		if strings.HasPrefix(part, " ") && i > 0 {
			marked = " " + marked
		}
		if strings.HasSuffix(part, " ") {
			marked += " "
		}
		parts = append(parts, marked)
	}
	return strings.Join(parts, "")
}

// table writes a header, its alignments and its rows, whose cells are Markdown already.
func table(header, alignment string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	lines := []string{"| " + header + " |", "|" + alignment + "|"}
	for _, row := range rows {
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	return strings.Join(lines, "\n")
}

// bullets writes a list, with each item through mark.
func bullets(items []string, mark func(string) string) string {
	var lines []string
	for _, item := range items {
		lines = append(lines, "- "+mark(item))
	}
	return strings.Join(lines, "\n")
}

// blocks joins paragraphs, tables and lists.
func blocks(list ...string) string { return joined("\n\n", list...) }

// section puts a heading over blocks, unless they are all empty.
func section(heading string, list ...string) string {
	if body := blocks(list...); body != "" {
		return heading + "\n\n" + body
	}
	return ""
}

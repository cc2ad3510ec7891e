package lines

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
)

// A mail or a reply on GitHub puts a mark before each line that it quotes. The marks go before
// anything else reads the text, so that records of several lines are found too.

const (
	quoteMark = '>'
	// maxQuoteDepth is how many replies deep a log is still read.
	maxQuoteDepth = 8
	// shortestQuote is more lines than npm writes behind that mark, above a script's output.
	shortestQuote = 3
)

// < {"jsonrpc":"2.0","id":1,"result":{}}     <<< {"jsonrpc":"2.0","id":1,"result":{}}
var receivedLine = regexp.MustCompile(`^<+[ {]`)

// isQuoted reports whether a text that starts with head is a quotation, or a message that holds one.
func isQuoted(head []byte) bool {
	var quoted, plain, run, longestRun int
	for line := range bytes.Lines(head) {
		switch {
		case line[0] == quoteMark:
			quoted++
			run++
			longestRun = max(longestRun, run)
		case line[0] == '<' && receivedLine.Match(line):
			// The mark is the log's own, for what was sent.
			return false
		case len(bytes.TrimSpace(line)) > 0:
			plain++
			run = 0
		}
	}
	return quoted > plain || longestRun >= shortestQuote
}

// unquoter reads a text without one quotation mark, and the space after it, at the start of each line.
type unquoter struct {
	r                  io.Reader
	midLine, afterMark bool
}

func unquoted(in *bufio.Reader) *bufio.Reader {
	return bufio.NewReaderSize(&unquoter{r: in}, in.Size())
}

func (u *unquoter) Read(p []byte) (int, error) {
	n, err := u.r.Read(p)
	kept := p[:0]
	for _, c := range p[:n] {
		isMark := c == quoteMark && !u.midLine
		isItsSpace := c == ' ' && u.afterMark
		if !isMark && !isItsSpace {
			kept = append(kept, c)
		}
		u.afterMark = isMark
		u.midLine = c != '\n'
	}
	return len(kept), err
}

package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/har"
	"mcpaudit/internal/text"
	"mcpaudit/pcap"
)

// format is what a stream holds, going by its content alone.
type format uint8

const (
	formatText format = iota
	formatEmpty
	formatBinary
	formatHAR
	formatPackets
	formatEvidence
	formatZip
	formatTar
)

// tarMagic is where a tar header says what it is.
const tarMagic = 257

var (
	isZip      = startsWith("PK\x03\x04", "PK\x05\x06")
	isTar      = startsWith("ustar\x00", "ustar  \x00")
	hasBOM     = startsWith("\xef\xbb\xbf", "\xff\xfe", "\xfe\xff")
	isEvidence = regexp.MustCompile(`^(.*\n){0,4}?\s*\{\s*"mcpaudit_evidence"`).Match
)

func detect(s *stream) format {
	skipHole(s)
	return formatOf(s.head())
}

// mayBeLog reports whether a file whose stored bytes start with head can be a log.
func mayBeLog(head []byte) bool {
	return compressionOf(head) != nil || formatOf(bytes.TrimLeft(head, "\x00")).isLines()
}

func (f format) isLines() bool { return f == formatText || f == formatEmpty }

func formatOf(head []byte) format {
	switch {
	case isZip(head):
		return formatZip
	case len(head) > tarMagic && isTar(head[tarMagic:]):
		return formatTar
	case pcap.Detect(head):
		return formatPackets
	}
	switch head = decoded(head); {
	case len(head) == 0:
		return formatEmpty
	case isBinary(head):
		return formatBinary
	case bytes.Contains(head, []byte(`"mcpaudit_evidence"`)) && isEvidence(head):
		return formatEvidence
	case har.Detect(head):
		return formatHAR
	}
	return formatText
}

// skipHole drops the zeros that logrotate's copytruncate leaves at the start of a log.
func skipHole(s *stream) {
	const least = 16
	for zeros := least; zeros >= least; {
		head := s.head()
		if zeros = len(head) - len(bytes.TrimLeft(head, "\x00")); zeros >= least {
			_, _ = s.Discard(zeros)
		}
	}
}

// decoded returns the start of a file as UTF-8.
func decoded(head []byte) []byte {
	if hasBOM(head) {
		head, _ = io.ReadAll(text.NewReader(bytes.NewReader(head)))
	}
	return head
}

// isBinary lets through the stray control bytes of a real log. Of random bytes, one in ten is such a byte.
func isBinary(head []byte) bool {
	head = head[:min(len(head), 2048)]
	if bytes.IndexByte(head, 0) >= shortLine {
		// Zeros after some text are what a killed writer leaves.
		head = bytes.ReplaceAll(head, []byte{0}, nil)
	}
	controls := 0
	for _, b := range head {
		if b < '\a' || b > '\r' && b < ' ' && b != '\x1b' {
			controls++
		}
	}
	return controls*16 > len(head)
}

const shortLine = 32

var errEmpty = errors.New("the file is empty")

const notInput = "not a HAR, a packet capture or a log"

// whyBinary says what a binary file is instead of an input.
func whyBinary(head []byte) error {
	kind, _, _ := strings.Cut(http.DetectContentType(head), ";")
	switch {
	case len(head) > 3 && head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		return errors.New("byte 0 starts what looks like UTF-16 without a byte order mark; save it as UTF-8")
	case kind == "application/octet-stream" || strings.HasPrefix(kind, "text/"):
		kind = "binary data"
	}
	return fmt.Errorf("%s: byte 0 starts %s", notInput, kind)
}

var mitmproxyFlows = regexp.MustCompile(`^\d+:\d+:[a-z_]+;`)

// whyNoLog says what a text file with no line about MCP is, if it is no log. Head is
// its start, which may be the whole of it.
func whyNoLog(head []byte, whole bool) error {
	head = decoded(head)
	kind, _, _ := strings.Cut(http.DetectContentType(head), ";")
	switch {
	case whole && len(bytes.TrimSpace(head)) == 0:
		return errEmpty
	case mitmproxyFlows.Match(head):
		return errors.New("this is mitmproxy's own flow file; convert it with: mitmdump -nr FILE --set hardump=FILE.har")
	case kind == "text/xml" || kind == "text/html" || kind == "application/pdf":
		return fmt.Errorf("%s: line 1 starts %s", notInput, strings.ToUpper(kind[strings.IndexByte(kind, '/')+1:]))
	}
	return whyJSON(head, whole)
}

// whyJSON tells one JSON document from lines of JSON, and from lines that start with a bracket.
func whyJSON(head []byte, whole bool) error {
	if !jsonStart.Match(head) {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(head), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	err := decoder.SkipValue()
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF) && whole:
		return fmt.Errorf("not a HAR, or cut off before its entries: the file ends at byte %d, in the middle of its JSON", len(head))
	case errors.Is(err, io.ErrUnexpectedEOF) || err == nil && len(bytes.TrimSpace(head[decoder.InputOffset():])) == 0:
		return errors.New("not a HAR: the JSON document at byte 0 has no log.entries list, and is no log that mcpaudit knows")
	}
	return nil
}

var jsonStart = regexp.MustCompile(`^\s*[{[]`)

var captureName = regexp.MustCompile(`(?i)(^|[/\\!])[^./\\!][^/\\!]*\.(z?har|pcap|pcapng)(\.(gz|zst|bz2|xz))?$`)

// namedLikeCapture never picks a reader. It keeps a ruined capture in a folder
// from passing for an unrelated file.
func namedLikeCapture(path string) bool { return captureName.MatchString(path) }

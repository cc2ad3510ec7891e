package wrapper

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"mcpaudit/logs/internal/lines"
)

const grepName = "grep's prefixes"

// The parts of a log's path, as in  Application Support/logs/app.log.2026-11-03.gz
const (
	// A space counts only after a slash, or any sentence that names a file would do.
	logPath = `(?:[\w.~@+-]*/[\w./~@+ -]*?|[\w.~@+-]*?)\.(?:log|jsonl?|ndjson|txt|out|err)`
	// These are fewer marks than internal/source knows. There a name stands alone, and here the line's number or
	// time may follow it after a dash: in app.log.2026-11-03-7-listening, the 7 is no part of the name.
	rotationSuffix = `([.-]\d{4}-\d\d-\d\d(?:[_-]\d\d){0,3}|[.-]\d{8,10}|\.\d{1,4})?(?:\.gz)?`
)

var (
	// a match of grep -r:  logs/app.log.1:listening
	// its context:         logs/app.log-listening
	grepFile = regexp.MustCompile(`^(` + logPath + `)` + rotationSuffix + `[:-]`)
	// a match of grep -n:  12:listening
	// its context:         13-listening
	grepNumber = regexp.MustCompile(`^[1-9]\d{0,8}[:-]`)
)

// ownNumber is for the lines that start with such a number by themselves.
var ownNumber = regexp.MustCompile(`^(?:` + strings.Join([]string{
	// 14:03:37.140 listening
	`\d\d?:\d\d(?: |:\d\d[^:\d-])`,
	// 2026-11-03 listening
	`\d{4}-\d\d-\d\d[^-\d]`,
	// 11-03 09:14:02, 03-11-2026 or 03-Nov-2026
	`\d\d-(?:\d\d[- ]|[A-Z][a-z]{2}-)`,
	// 20261103-09:14:02, or a UUID
	`\d{8}-`,
	// 2001:db8::1 - - [03/Nov/2026
	`\d{4}:[\da-f]{0,4}:[\da-f:]*:[\da-f]* `,
	// 1: 0xb95b60 node::Abort() [node]
	`\d+: 0x`,
	// mitmproxy's own format: 2870:4:type;4:http;
	`\d+:\d+:\w+;`,
}, "|") + `)`)

// openGrep takes off the file's name and the line's number. Each log has request ids of its own, which its rotated
// parts share. Numbers that skip are no gap: what grep leaves out of an application's log is about other things.
func openGrep(_ *Unwrapper, line *lines.Line) (wrapped, bool) {
	w := wrapped{text: line.Text}
	if m := grepFile.FindSubmatch(head(w.text)); m != nil {
		w.process, w.partOrder = grepPart(string(m[1]), string(m[2]))
		w.text = w.text[len(m[0]):]
	}
	if number := grepNumber.Find(head(w.text)); number != nil && !ownNumber.Match(head(w.text)) {
		w.text = w.text[len(number):]
	}
	return w, len(w.text) < len(line.Text)
}

// app-2026-11-03.log
var dayInName = regexp.MustCompile(`([._-]\d{4}-\d\d-\d\d(?:[_-]\d\d)?)` + logExtension)

// grepPart returns the log that a file is a part of, and its place there. The suffix is what follows the extension.
func grepPart(path, suffix string) (log string, order int64) {
	day := dayInName.FindStringSubmatch(path)
	if day == nil {
		return path, orderOfPart(suffix)
	}
	// winston goes on in app-2026-11-03.log.1 once a day's file is full, so here a higher number is later.
	const partsInDay = 10000
	number, _ := strconv.ParseInt(strings.TrimPrefix(suffix, "."), 10, 64)
	return strings.TrimSuffix(path, day[0]) + day[2], orderOfPart(day[1])*partsInDay + number%partsInDay
}

var withoutSeparators = strings.NewReplacer(".", "", "-", "", "_", "")

// orderOfPart returns a number that is higher for a later part of a log, and never 0. Of "app.log.2" the suffix is ".2".
func orderOfPart(suffix string) int64 {
	if suffix == "" {
		return math.MaxInt64
	}
	digits := withoutSeparators.Replace(suffix)
	number, _ := strconv.ParseInt(digits, 10, 64)
	if len(digits) >= len("20261103") {
		return number + 1
	}
	return -number - 1
}

// holdGrepped keeps a line until its log's older parts have come: a shell lists app.log before app.log.1.
func (u *Unwrapper) holdGrepped(in inner, partOrder int64) {
	in.key = partOrder
	u.grepped.add(in)
	if u.grepped.isFull() {
		u.joinByKey(u.grepped.drain())
	}
}

// holdLossAmongGrepped keeps a mark such as "--" behind the line before it. It names no file, and would otherwise
// overtake the lines that wait.
func (u *Unwrapper) holdLossAmongGrepped(mark *lines.Line) {
	before := u.grepped.lines[len(u.grepped.lines)-1]
	in := inner{number: mark.Number, text: mark.Text, process: before.process, depth: maxWrappers, tellsOfLoss: true}
	u.holdGrepped(in, before.key)
}

package accesslog

import (
	"net/http"
	"strings"

	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Combined is the default format of nginx and of Apache, and of many frameworks. No line says which wrote it.
var Combined = dialect.Dialect{
	Name: "access log (combined format)",
	Docs: docs("The default of both nginx and Apache, and the shorter common format. It has statuses, and no "+
		"durations.", "the-combined-format"),
	Markers: requestLineMarkers,
	Samples: []string{`192.0.2.1 - - [02/Jan/2026:03:04:05 +0000] "POST /mcp HTTP/1.1" 504 167 "-" "node"`},
	Writer:  dialect.Proxy,
	// Without durations, a DELETE cannot be put before or after anything.
	Shows:      (showsStatuses | showsBodySizes) &^ dialect.Deletes,
	OutOfOrder: true,
	NoBodies:   true,
	New:        combined.reader,
}

var combined = product{
	parse: parseCombined, ending: combinedEnding,
	advice: "docs/gateways.md has a format for nginx and one for Apache that show more.",
}

// The size is the body's in nginx, and has the headers too in Apache. Only the body's can be small enough to matter.
var (
	commonColumns   = columns{timestamp, requestLine, status, bodySize}
	combinedColumns = columns{timestamp, requestLine, status, bodySize, ignored, userAgent}
)

// splitCombined returns the columns from the date on, of a line that starts as this one does:
//
//	192.0.2.1 - frank [02/Jan/2026:03:04:05 +0000] "POST /mcp HTTP/1.1" 504 167
func (p *parser) splitCombined(line *lines.Line) ([]string, bool) {
	if line.IsJSON {
		return nil, false
	}
	before, rest, found := cutAtDate(line.String())
	if !found {
		return nil, false
	}
	// A virtual host or a syslog prefix may come before the address.
	start, _, hasIdent := strings.Cut(before, " - ")
	if !hasIdent {
		return nil, false
	}
	texts := p.split(rest)
	if len(texts) < len(commonColumns) || !strings.Contains(texts[1], " HTTP/") || len(texts[2]) != len("200") {
		return nil, false
	}
	p.set(clientAddress, lastWord(start))
	return texts, true
}

func lastWord(text string) string {
	text = strings.TrimRight(text, " ")
	return text[strings.LastIndexByte(text, ' ')+1:]
}

func parseCombined(p *parser, line *lines.Line) (timing, bool) {
	texts, ok := p.splitCombined(line)
	if !ok || isTraefik(texts) || isIngressNginx(line.String(), texts) || isApache(line.String()) {
		return timing{}, false
	}
	if !combinedColumns.read(texts, &p.values) {
		commonColumns.read(texts, &p.values)
	}
	// The time is the start in Apache and the end in nginx. Either way the exchange ended then or later.
	return timing{}, p.number(status) != unknown
}

func combinedEnding(r *record) ending {
	if r.status == statusClientClosed {
		return endingOf499(r)
	}
	if isUnsentByNginx(r) {
		return closedByNginx(r)
	}
	size := r.number(bodySize)
	if r.status == http.StatusBadGateway && size == 0 {
		return closedWithoutResponse(r)
	}
	return endedSomehow(size == 0 || size == lastChunkSize)
}

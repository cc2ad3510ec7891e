// Package clock reads timestamps as programs and people spell them.
package clock

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Errors of [Parser.Parse]. They do not quote the input.
var (
	ErrSyntax    = errors.New("the time is in no known spelling; use RFC 3339 or an epoch number")
	ErrAmbiguous = errors.New("the date could be day/month or month/day; use RFC 3339 or an epoch number")
	ErrRange     = errors.New("the time is not between the years 1970 and 2200")
)

// Parser reads timestamps, and remembers whether it had to assume a zone.
type Parser struct {
	// Zone is for times that name none. Nil means UTC.
	Zone    *time.Location
	assumed bool
	// latest is the latest text that was read as RFC 3339, and its time. A busy log has it on several lines.
	latest struct {
		text string
		time time.Time
	}
}

// Assumed returns the name of Zone if a time was read in it, and otherwise "".
func (p *Parser) Assumed() string {
	if !p.assumed {
		return ""
	}
	return p.Zone.String()
}

// Parse reads RFC 3339, its common variations, or an epoch number.
func (p *Parser) Parse(s string) (time.Time, error) {
	t, err := p.parse(s)
	// Keeping well inside int64 nanoseconds lets callers add durations freely.
	if seconds := t.Unix(); err == nil && (seconds < 0 || seconds > latest) {
		return time.Time{}, ErrRange
	}
	return t, err
}

const latest = 7258118400 // 2200-01-01

var (
	dates = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2/Jan/2006", "2-Jan-2006", "2 Jan 2006",
		"2 January 2006", "Jan 2, 2006", "Jan 2 2006", "January 2, 2006", "Mon, 2 Jan 2006", "Mon Jan 2 2006", "20060102"}
	// The groups are the date, the time of day, AM or PM, and the zone.
	spelling = regexp.MustCompile(`(?i)^(.+?)(?:T|,? +|:|_)(\d{1,2}:\d\d:\d\d(?:[.,]\d+)?|\d{6}(?:\.\d+)?) ?([AP]M)? ?` +
		`(Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?)?(?: [A-Z]{2,5}| \(.*\))?$`)
	yearLast = regexp.MustCompile(`^(\d{1,2})[/-](\d{1,2})[/-](\d{4})$`)
)

func (p *Parser) parse(s string) (time.Time, error) {
	if len(s) > 10 && s[10] == 'T' {
		if s == p.latest.text {
			return p.latest.time, nil
		}
		if t, err := time.Parse(time.RFC3339, s); err == nil {
			p.latest.text = s
			p.latest.time = t
			return t, nil
		}
	}
	s = strings.TrimSpace(s)
	if t, ok := epoch(s); ok {
		return t, nil
	}
	if len(s) > 10 && s[10] == ' ' {
		if t, err := time.ParseInLocation(time.DateTime, s, p.zone()); err == nil {
			p.assumed = true
			return t, nil
		}
	}
	if len(s) > 80 {
		return time.Time{}, ErrSyntax
	}
	// Tue Dec 29 11:27:47.123456 2026
	if t, err := time.ParseInLocation(time.ANSIC, s, p.zone()); err == nil {
		p.assumed = true
		return t, nil
	}
	return p.variation(s)
}

func (p *Parser) zone() *time.Location {
	if p.Zone == nil {
		return time.UTC
	}
	return p.Zone
}

func (p *Parser) variation(s string) (time.Time, error) {
	parts := spelling.FindStringSubmatch(s)
	if parts == nil {
		return time.Time{}, ErrSyntax
	}
	// A zone known only by an abbreviation, such as CST, could be any of several.
	if parts[4] == "" && !strings.HasSuffix(s, cmp.Or(parts[3], parts[2])) {
		return time.Time{}, ErrSyntax
	}
	day, err := date(parts[1])
	if err != nil {
		return time.Time{}, err
	}
	layout := "15:04:05"
	switch {
	case parts[3] != "":
		layout = "3:04:05PM"
	case !strings.Contains(parts[2], ":"):
		layout = "150405"
	}
	at, err := time.Parse(layout, parts[2]+strings.ToUpper(parts[3]))
	if err != nil {
		return time.Time{}, ErrSyntax
	}
	zone := p.zone()
	if parts[4] == "" {
		p.assumed = true
	} else {
		zone = offset(parts[4])
	}
	return time.Date(day.Year(), day.Month(), day.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), zone), nil
}

func date(s string) (time.Time, error) {
	if parts := yearLast.FindStringSubmatch(s); parts != nil {
		first, _ := strconv.Atoi(parts[1])
		second, _ := strconv.Atoi(parts[2])
		if first <= 12 && second <= 12 && first != second {
			return time.Time{}, ErrAmbiguous
		}
		s = parts[3] + "-" + strconv.Itoa(min(first, second)) + "-" + strconv.Itoa(max(first, second))
	}
	for _, layout := range dates {
		if t, err := time.Parse(layout, s); err == nil {
			return t, nil
		}
	}
	return time.Time{}, ErrSyntax
}

func offset(s string) *time.Location {
	s = strings.ReplaceAll(strings.TrimLeft(strings.ToUpper(s), "ZUTCGM"), ":", "")
	if s == "" {
		return time.UTC
	}
	n, _ := strconv.Atoi((s + "00")[:5])
	return time.FixedZone("", n/100*3600+n%100*60)
}

// epoch reads a count of seconds, milliseconds, microseconds or nanoseconds.
// Any date from 1974 to 2200 has a magnitude of its own in each unit.
func epoch(s string) (time.Time, bool) {
	startsWithDigit := s != "" && s[0] >= '0' && s[0] <= '9'
	startsWithYear := len(s) > 4 && (s[4] == '-' || s[4] == '/')
	if !startsWithDigit || startsWithYear {
		return time.Time{}, false
	}
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		switch {
		case n < 1e11:
			return time.Unix(n, 0), true
		case n < 1e14:
			return time.UnixMilli(n), true
		case n < 1e17:
			return time.UnixMicro(n), true
		}
		return time.Unix(0, n), true
	}
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || n >= 1e19 {
		return time.Time{}, false
	}
	for n >= 1e11 {
		n /= 1000
	}
	// A float64 of this size holds microseconds and no more.
	return time.UnixMicro(int64(math.Round(n * 1e6))), true
}

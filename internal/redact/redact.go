// Package redact decides what captured values may appear in an output. It works
// by allow-list: a value is shown only in a form that is known to be harmless.
package redact

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpaudit/capture"
	"mcpaudit/internal/phrase"
	"mcpaudit/internal/wire"
)

// Policy says how much is hidden. The zero value redacts.
type Policy struct {
	// Reveal turns redaction off.
	Reveal bool
}

// Session returns a session id's hash, which is the same with Reveal.
func (Policy) Session(session capture.Secret) string { return session.Hash() }

// Raw returns a secret as it was captured with Reveal, and otherwise "".
func (p Policy) Raw(secret capture.Secret) string {
	if !p.Reveal || secret.IsHashed() {
		return ""
	}
	return Printable(string(secret))
}

// Name returns a method, a tool's name or another value that is kept.
func (Policy) Name(name string) string { return Printable(name) }

// Text returns free text if it is a known message, and otherwise its length.
func (p Policy) Text(text string) string {
	if p.Reveal || text == "" {
		return Printable(text)
	}
	if known := phrase.Known(text); known != "" {
		return known
	}
	return fmt.Sprintf("[%d characters; --reveal shows them]", utf8.RuneCountInString(text))
}

var plainSegment = regexp.MustCompile(`^(v\d+|[a-zA-Z._-]{0,20})$`)

// Endpoint returns a URL with only its scheme, host and path, and with path
// segments masked unless they are plain words.
func (p Policy) Endpoint(address string) string {
	address = wire.Endpoint(address)
	if p.Reveal {
		return Printable(address)
	}
	origin := wire.Origin(address)
	segments := strings.Split(address[len(origin):], "/")
	for i, segment := range segments {
		if !plainSegment.MatchString(segment) {
			segments[i] = "***"
		}
	}
	return Printable(origin + strings.Join(segments, "/"))
}

// Printable replaces what a terminal could act on.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || unicode.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}, s)
}

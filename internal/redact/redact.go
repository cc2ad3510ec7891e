// Package redact decides what captured values may appear in an output. It works
// by allow-list: a value is shown only in a form that is known to be harmless.
//
// Every function here leaves its own result as it is, so that redacted evidence
// gives the same report as the original. Values that differ stay different.
package redact

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpaudit/capture"
	"mcpaudit/internal/phrase"
)

// Policy says how much is hidden. The zero value redacts.
type Policy struct {
	// Reveal turns redaction off.
	Reveal bool
	// HideHosts hides host names, with or without Reveal.
	HideHosts bool

	session string
}

// minSession is the length from which a session id is not found in other values by chance.
const minSession = 8

// Knowing returns p, set to mask a session id where it is part of a kept value.
func (p Policy) Knowing(session capture.Secret) Policy {
	if p.session = ""; len(session) >= minSession {
		p.session = string(session)
	}
	return p
}

// Raw returns a secret as it was captured with Reveal, and otherwise "".
func (p Policy) Raw(secret capture.Secret) string {
	if !p.Reveal || secret.IsHashed() {
		return ""
	}
	return Printable(string(secret))
}

// Secret returns an identifier that can still be compared and hashed.
func (p Policy) Secret(secret capture.Secret) capture.Secret {
	if p.Reveal && !p.HideHosts {
		return secret
	}
	return capture.Hashed(secret.Hash())
}

// maxRevealed keeps an error that quotes a whole body to a few lines.
const maxRevealed = 1000

var withheld = regexp.MustCompile(`^\(\d{1,9} characters? withheld, see --reveal\)$`)

// Text returns the parts of free text that are known messages, or else its length.
func (p Policy) Text(text string) string {
	switch {
	case text == "" || withheld.MatchString(text):
		return text
	case p.Reveal:
		return bounded(p.withoutHosts(Printable(strings.Join(strings.Fields(text), " "))), maxRevealed)
	}
	if known := phrase.Known(text); known != "" {
		return known
	}
	if n := utf8.RuneCountInString(text); n > 1 {
		return fmt.Sprintf("(%d characters withheld, see --reveal)", n)
	}
	return "(1 character withheld, see --reveal)"
}

// Printable replaces what a terminal could act on, and what reorders or hides text.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if ' ' <= r && r <= '~' || unicode.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}, s)
}

// mask returns the stand-in for a value: a tilde and the start of its hash.
func mask(s string) string { return "~" + capture.Secret(s).Hash()[:maskSize-1] }

const maskSize = 9

var masked = regexp.MustCompile(`^~[0-9a-f]{8}$`)

// bounded cuts s to limit bytes, with a mask in place of the rest.
func bounded(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	keep := limit - maskSize
	for !utf8.RuneStart(s[keep]) {
		keep--
	}
	return s[:keep] + mask(s)
}

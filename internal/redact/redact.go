// Package redact decides what captured values may appear in an output. It works
// by allow-list: a value is shown only in a form that is known to be harmless.
//
// Every function here leaves its own result as it is, so that redacted evidence
// gives the same report as the original. Values that differ stay different,
// except for e-mail addresses under [Policy.Anonymous].
package redact

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpaudit/capture"
	"mcpaudit/internal/catalog"
)

// Policy says how much is hidden. The zero value redacts.
type Policy struct {
	// Reveal turns redaction off.
	Reveal bool
	// HideHosts hides host names, with or without Reveal.
	HideHosts bool
	// Anonymous gives all e-mail addresses one stand-in, so that no guess at one can be
	// confirmed. It suits a report, and not evidence, in which two clients must stay apart.
	Anonymous bool

	session capture.Secret
}

// Knowing returns p, set to mask a session id where it is part of a kept value.
func (p Policy) Knowing(session capture.Secret) Policy {
	p.session = session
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

// (28 characters withheld, see --reveal)
var withheld = regexp.MustCompile(`^\(\d{1,9} characters? withheld, see --reveal\)$`)

// Text returns the parts of free text that are known messages, or else its length.
func (p Policy) Text(text string) string {
	if text == "" || withheld.MatchString(text) {
		return text
	}
	if p.Reveal {
		oneLine := Printable(strings.Join(strings.Fields(text), " "))
		return bounded(p.WithoutHosts(oneLine), maxRevealed)
	}
	if known := catalog.Known(text); known != "" {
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
		isASCII := ' ' <= r && r <= '~'
		if isASCII || unicode.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}, s)
}

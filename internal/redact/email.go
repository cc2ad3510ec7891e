package redact

import (
	"regexp"
	"strings"
)

// anyEmail stands for every e-mail address under [Policy.Anonymous].
const anyEmail = "~email"

// The parts of an e-mail address.
const (
	// ann.lee+mcp, or ann(work). The signs =, / and ! are left out, as they far more often end what stands before.
	plainMailbox = `[\pL\pM\pN._%+'’#$&*^-]+(\([^()]*\))?`
	// "ann lee", also with its quotes escaped
	quotedMailbox = `\\?"([^"\\]|\\.)*\\?"`
	atSign        = `(@|%(25)?40|＠|\\u0040|&#64;)`
	// example.com, [10.0.0.1] or [IPv6:fd00::7]. A package's version, as in server@1.2.3, is no domain.
	mailDomain = `(([\pL\pM\pN_-]+[.。．])+\pL[\pL\pM]+|\[(\d+(\.\d+){3}|(?i:IPv6):[[:xdigit:]:.]+)\])`
)

var (
	// ann.lee+mcp@example.com, ann%40example.com, "ann lee"@example.com
	email = regexp.MustCompile(`(` + plainMailbox + `|(` + plainMailbox + `)?` + quotedMailbox + `)` + atSign + mailDomain)
	// quotedEmail is the one form that can hold a space.
	quotedEmail = regexp.MustCompile(quotedMailbox + atSign + mailDomain)
	// ~email-9f86d081
	maskedEmail = regexp.MustCompile(anyEmail + `-[0-9a-f]{8}`)
)

// withoutEmails replaces each e-mail address within a value.
func (p Policy) withoutEmails(value string) string {
	if strings.ContainsAny(value, `@%＠\&`) {
		value = email.ReplaceAllStringFunc(value, maskEmail)
	}
	return p.anonymous(value)
}

func maskEmail(address string) string { return anyEmail + "-" + shortHash(address) }

// anonymous takes the hashes out of the masks of e-mail addresses, under [Policy.Anonymous].
func (p Policy) anonymous(value string) string {
	if p.Anonymous && strings.Contains(value, anyEmail) {
		return maskedEmail.ReplaceAllString(value, anyEmail)
	}
	return value
}

// isMaskedEmail reports whether a value is nothing but the stand-in for an e-mail address.
func isMaskedEmail(value string) bool {
	return value == anyEmail || (value != "" && maskedEmail.FindString(value) == value)
}

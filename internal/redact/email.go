package redact

import (
	"regexp"
	"strings"
)

// anyEmail stands for every e-mail address under [Policy.Anonymous].
const anyEmail = "~email"

var (
	// ann.lee+mcp@example.com, or ann%40example.com. A package's version, as in server@1.2.3, is no domain.
	email = regexp.MustCompile(`[\pL\pN._%+'-]+(@|%(25)?40|＠|\\u0040|&#64;)([\pL\pN-]+\.)+\pL{2,}`)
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

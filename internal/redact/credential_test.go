package redact

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEveryCredentialHoldsAClue(t *testing.T) {
	for _, forms := range [][]credentialForm{labelledForms, prefixedKeys} {
		for _, form := range forms {
			matches := rapid.StringMatching(form.pattern)
			for seed := range 300 {
				value := matches.Example(seed)
				// A pattern that ignores case also takes the long s for an s, which no credential has.
				if !mayHoldCredential("lookup the "+value) && !strings.Contains(value, "ſ") {
					t.Fatalf("%q has no clue of %s", value, form.pattern)
				}
			}
		}
	}
}

package cli

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// closest returns the choice that word is most likely a slip for, or "".
func closest(word string, choices []string) string {
	word = strings.ToLower(word)
	letters := len(strings.TrimLeft(word, "-"))
	best, least := "", min(letters/2, 2)+1
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(word, choice)
		if letters >= 3 && strings.HasPrefix(choice, word) {
			distance = min(distance, 1)
		}
		if distance < least {
			best, least = choice, distance
		}
	}
	return best
}

// unknownChoice is the error for a word that is not among the choices. Advice
// is for a word that is like none of them.
func unknownChoice(what, word string, choices []string, advice string) error {
	if guess := closest(word, choices); guess != "" {
		advice = "did you mean " + guess + "?"
	}
	return fmt.Errorf("no %s is called %q; %s", what, word, advice)
}

// oneOf is the advice that lists the choices.
func oneOf(choices []string) string { return "use one of " + strings.Join(choices, ", ") }

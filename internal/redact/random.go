package redact

import (
	"regexp"
	"strings"
)

// A secret of no known form differs from a name in that it is long, and is not made of words.

// The fewest characters that are taken for a secret.
const (
	minRandomInName = 20
	// minRandomInID keeps the random ids that clients make: ULIDs, Nano IDs, toolu_01A09q90qw90lq917835lq9.
	minRandomInID = 32
)

var (
	// tokenRun matches a run of the characters that keys are written in, hex and base64 among them.
	tokenRun = regexp.MustCompile(`[\w+/-]{20,}=*`)
	// tokenPart matches what stands between the separators of such a run.
	tokenPart = regexp.MustCompile(`[a-zA-Z0-9]+=*`)
	// word matches what may be a word or a number: get, Object, HTTP and 2 in getObjectHTTP2.
	word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|\d+`)
	// consonants matches more of them in a row than words have.
	consonants = regexp.MustCompile(`(?i)[^aeiouy]{6}`)
	// 9f86d081884c7d659a2feaa0c55ad015
	bareUUID = regexp.MustCompile(`^[0-9a-fA-F]{32}$`)
)

// withoutRandom masks what looks random within a value, from a number of characters on.
func withoutRandom(value string, fewest int) string {
	if longestPart(value) < minMeanPart {
		return value
	}
	return tokenRun.ReplaceAllStringFunc(value, func(run string) string {
		start, end := betweenWords(run)
		found := run[start:end]
		isID := fewest == minRandomInID && bareUUID.MatchString(found)
		// agent 1.2.0+9f86d081884c7d659a2feaa0c55ad015a3bf4f1b
		isBuild := strings.HasSuffix(run[:start], "+") && commitHash.MatchString(found)
		if len(found) < fewest || isID || isBuild || !looksRandom(found) {
			return run
		}
		return run[:start] + mask(found) + run[end:]
	})
}

// longestPart returns the length of the longest run of letters and digits.
func longestPart(value string) int {
	longest, length := 0, 0
	for _, char := range []byte(value) {
		length++
		isLetter := ('a' <= char && char <= 'z') || ('A' <= char && char <= 'Z')
		if !isLetter && (char < '0' || char > '9') {
			length = 0
		}
		longest = max(longest, length)
	}
	return longest
}

// betweenWords returns the span of a run without the words and numbers at its ends, as in mcp__…__lookup.
func betweenWords(run string) (start, end int) {
	const longestWord = 14
	for _, at := range tokenPart.FindAllStringIndex(run, -1) {
		part := run[at[0]:at[1]]
		if len(part) <= longestWord && word.FindString(part) == part {
			continue
		}
		if end == 0 {
			start = at[0]
		}
		end = at[1]
	}
	return start, end
}

// minMeanPart is more than the parts of a UUID or of a name such as k8s-x86-64-v2 have, on average.
const minMeanPart = 8

// looksRandom reports whether digits are strewn through a text, or most of its letters make no words.
func looksRandom(text string) bool {
	if len(text) < minMeanPart*len(tokenPart.FindAllStringIndex(text, -1)) {
		return false
	}
	numbers, inWords, others := 0, 0, 0
	for _, found := range word.FindAllString(text, -1) {
		switch {
		case found[0] <= '9':
			numbers++
		case readsAsWord(found):
			inWords += len(found)
		default:
			others += len(found)
		}
	}
	const fewestNumbers, fewestOthers = 4, 5
	return numbers >= fewestNumbers || (others > inWords && others >= fewestOthers)
}

func readsAsWord(letters string) bool {
	vowels := 0
	for _, letter := range letters {
		if strings.ContainsRune("aeiouyAEIOUY", letter) {
			vowels++
		}
	}
	const shortestWord, mostLettersToAVowel = 3, 6
	return len(letters) >= shortestWord && len(letters) <= mostLettersToAVowel*vowels && !consonants.MatchString(letters)
}

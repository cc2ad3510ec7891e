package redact

import (
	"regexp"
	"slices"
	"strings"
)

// credentialForm is one form of what is a secret wherever it stands.
type credentialForm struct {
	pattern string
	// clues are in lower case, and each match holds one. A value without any is spared the slow search.
	clues []string
}

var labelledForms = []credentialForm{
	// Bearer abcdefgh1234
	{`(?i:\b(bearer|basic)(\s+|%20)[\w.+/=-]{8,})`, []string{"bearer", "basic"}},
	// api_key=hunter2
	{
		`(?i:(token|secret|passw(or)?d|api[_-]?key|authorization|cookie)["']? ?([=:]|%3D) ?(bearer +|basic +)?("[^"]*"|[^\s~]\S*))`,
		[]string{"token", "secret", "passw", "key", "authorization", "cookie"},
	},
	// DB_PWD=hunter2. These words are too common to count before a colon.
	{`(?i:(key|pwd|pass|auth|sig|signature|session[_-]?id)=[^\s~]\S*)`, []string{"="}},
	// lookup({"city":"Oslo"}) or lookup(city=Oslo), as a model writes a call in place of a name; /orders?city=Oslo
	{`(\{\s*\\?["'][\w-]+\\?["']\s*:|[?(]\w+=)(?s:.*)`, []string{"{", "="}},
	// -----BEGIN RSA PRIVATE KEY-----
	{`-----BEGIN (?s:.*)`, []string{"-----begin"}},
	// ann:hunter2@db.internal:5432, which is not npm:server@1.2.3 or npm:server@latest
	{`[\w.-]+:[^\s:@/]+@[a-zA-Z][\w-]*[.:/][\w.-]*`, []string{"@"}},
}

var keyPrefixClues = []string{
	"k-", "k_", "ghp", "gho", "ghu", "ghs", "ghr", "github_pat", "glpat", "xox", "hf-", "hf_", "npm-", "npm_",
}

var prefixedKeys = []credentialForm{
	// eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln
	{`eyJ[\w-]{8,}(\.[\w-]*){0,4}`, []string{"eyj"}},
	// sk-proj- or xoxb-, and then a long run with a digit in it
	{`(sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm)[-_]([\w-]{0,12}[-_])?[a-zA-Z]*\d[\w-]{12,}`, keyPrefixClues},
	// ghp_ or sk_live_, and then twenty letters or more
	{`(sk|pk|rk|gh[pousr]|glpat|hf|npm)[-_]((live|test|proj)[-_])?[a-zA-Z0-9]{20,}`, keyPrefixClues},
	// The keys of AWS, and Google's keys and access tokens
	{`(AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}`, []string{"akia", "asia", "aiza", "ya29."}},
}

// credential matches every form. Its first group is what comes before a key with a
// well-known prefix: a word's boundary would miss the key in server__ghp_abc.
var credential = regexp.MustCompile(`(^|[^a-zA-Z0-9])(?:` + anyOf(prefixedKeys) + `)|` + anyOf(labelledForms))

func anyOf(forms []credentialForm) string {
	var patterns []string
	for _, form := range forms {
		patterns = append(patterns, form.pattern)
	}
	return strings.Join(patterns, "|")
}

var credentialClues = func() []string {
	var clues []string
	for _, form := range slices.Concat(labelledForms, prefixedKeys) {
		clues = append(clues, form.clues...)
	}
	slices.Sort(clues)
	return slices.Compact(clues)
}()

// minCredential is the length below which no value is searched for one. Most names are shorter.
const minCredential = 11

// mayHoldCredential is a quick test that most values fail.
func mayHoldCredential(value string) bool {
	if len(value) < minCredential {
		return false
	}
	value = strings.ToLower(value)
	return slices.ContainsFunc(credentialClues, func(clue string) bool { return strings.Contains(value, clue) })
}

// withoutCredentials masks each credential within a value.
func withoutCredentials(value string) string {
	if !mayHoldCredential(value) {
		return value
	}
	var shown strings.Builder
	done := 0
	for _, at := range credential.FindAllStringSubmatchIndex(value, -1) {
		start, end := max(at[0], at[3]), at[1]
		shown.WriteString(value[done:start] + mask(value[start:end]))
		done = end
	}
	return shown.String() + value[done:]
}

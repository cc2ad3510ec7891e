package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	// outcomeWord is shown in any field.
	outcomeWord = regexp.MustCompile(`^(?i:ok|success|succeeded|error|fail(ed|ure)?|time(d[_-]?)?out|abort(ed)?|cancell?ed|true|false)$`)
	// 2.4.1, agent-66f4c8b9d-x2k4p, eu-west-1, registry/agent:2.4.1
	groupLabel = regexp.MustCompile(`^[\pL\pN_.:/+~-]+$`)
	// randomRun matches a run of letters and digits that is longer than the words and short hashes of a label.
	randomRun = regexp.MustCompile(`[a-zA-Z0-9]{20,}`)
	// 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b
	commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)
	// git_commit, revision, build.sha
	commitField = regexp.MustCompile(`(?i)commit|sha|rev|version|release|build`)
)

const maxGroup = 80

// HostInGroup returns a group's value, under HideHosts with the whole of it hidden if its field names a machine.
func (p Policy) HostInGroup(field, value string) string {
	if p.HideHosts && slices.Contains(hostWords, subjectOf(wordsOfField(field))) {
		return hideHost(value)
	}
	return p.WithoutHosts(value)
}

// Group returns the value that a log line has in the field by which rates are broken down.
func (p Policy) Group(field, value string) string {
	value = p.HostInGroup(field, p.randomName(value))
	switch {
	case value == "" || p.Reveal || isMaskedEmail(value):
		return value
	case !isAboutTheSystem(field) && !outcomeWord.MatchString(value):
		return maskOnce(value)
	case strings.HasPrefix(value, "/"):
		// /mcp/TOKEN/sse?key=1
		return p.Endpoint(value)
	case commitField.MatchString(field) && commitHash.MatchString(value):
		return value[:12]
	case utf8.RuneCountInString(value) > maxGroup || !groupLabel.MatchString(value) || randomRun.MatchString(value):
		return maskOnce(value)
	}
	return value
}

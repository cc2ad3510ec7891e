package wrapper

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/marker"
)

// A log may say that it lacks lines: a platform where it has dropped some, and a person where they cut a paste.

// platformLoss is searched in a line that may still have a prefix, since not every syslog line has a pid.
var platformLoss = regexp.MustCompile(`(?:^|: )(?:` + strings.Join([]string{
	// systemd-journald[301]: Suppressed 412 messages from agent.service
	`Suppressed \d+ messages from \S+$`,
	// heroku[logplex]: Error L10 (output buffer overflow): 500 messages dropped since 2026-11-03T09:14:00+00:00.
	// heroku[logplex]: Error L11 (Tail buffer overflow) -> This tail session dropped 1 messages since 2026-11-03
	// app[log-shuttle]: Error L12: 222 messages dropped since 2026-11-03T09:14:00+00:00.
	`Error L1[0-3]\b`,
	// heroku[logplex]: L11 (Tail buffer overflow) -> This tail session dropped 1101 messages since 2026-11-03
	`L11 \(Tail buffer overflow\)`,
	// rsyslogd: imjournal: 63528 messages lost due to rate-limiting
	// rsyslogd-2177: imjournal: begin to drop messages due to rate-limiting
	`(?:\d+ messages lost|begin to drop messages) due to rate-limiting`,
}, "|") + `)`)

const (
	// What stands around the words of a cut: [... and ...], <, -- or (
	frameSigns = `[-\[\]<>(){}.…*=~#/_—✂ ]`
	cutFrame   = frameSigns + `*`
	ellipsis   = `(?:\.{3,6}|\. \. \.|…+|⋮)`
	cutVerb    = `(?:omitted|truncated|skipped|removed|snipped|elided|cut|trimmed|deleted)`
	cutLines   = `(?:~?\d[\d,]* |many |some |several |a few |lots of )?(?:more |similar |log |other )*lines`
)

// cutInPaste is a whole line. An indented one belongs to a stack trace or to a printed value.
var cutInPaste = regexp.MustCompile(`(?i)^(?:` + strings.Join([]string{
	// [... 200 lines omitted ...]
	cutFrame + cutLines + ` ` + cutVerb + `(?: for \w+| here)?` + cutFrame,
	// [200 more lines]     <skipped 200 lines>
	frameSigns + `+(?:(?:` + cutVerb + `|skipping|snip):? )?` + cutLines + cutFrame,
	// [truncated]     --- cut ---     (rest of the log omitted for brevity)
	frameSigns + `+(?:(?:rest of (?:the )?)?(?:logs?|output|rest) )?` + cutVerb + `(?: for \w+| here)?` + cutFrame,
	// <snip>     ... snip ...     ---8<---
	cutFrame + `(?:snip|8<|>8|✂)` + cutFrame,
	// ...     [...]     (…)     # ...
	cutFrame + ellipsis + cutFrame,
	// ... a minute later ...     # ... more of the same ...
	cutFrame + ellipsis + ` ?\w[\w ,'~]*` + ellipsis + cutFrame,
	// grep -C puts this between two groups of lines: --
	`--`,
}, "|") + `)$`)

// lossMarkers has a part of each notice that is longer than [lines.ShortLine].
var lossMarkers = []string{
	"Suppressed ", "Error L1", "Tail buffer overflow", "due to rate-limiting",
	"lines omitted", "lines truncated", "lines skipped", "lines removed", "lines snipped", "lines elided",
	"lines trimmed", "lines deleted", "lines cut",
}

// lossFinder spares nearly all lines the patterns.
var lossFinder = func() *marker.Set {
	set := new(marker.Set)
	for _, text := range lossMarkers {
		set.Add(text, 0)
	}
	return set
}()

// longestNotice is room for a notice and a prefix.
const longestNotice = 300

func mayTellOfLoss(line *lines.Line) bool {
	return !line.IsJSON && len(line.Text) <= longestNotice && lossFinder.Find(line.Text) >= 0
}

// isPlatformLoss reports whether a line is a platform's notice of lines that it has dropped.
func isPlatformLoss(line *lines.Line) bool {
	return mayTellOfLoss(line) && platformLoss.Match(line.Text)
}

// isLoss is [isPlatformLoss] for a line without a wrapper, which may also mark a cut. Within a wrapper, such a mark is
// the program's own output.
func isLoss(line *lines.Line) bool {
	if isShortCut(line.Text) {
		return true
	}
	return mayTellOfLoss(line) && (platformLoss.Match(line.Text) || isCut(line.Text))
}

// isShortCut reports whether a line stands for a cut, and is short enough to be found without a marker.
func isShortCut(text []byte) bool {
	return len(text) <= lines.ShortLine && startsLikeCut(text) && isCut(text)
}

// startsLikeCut spares most short lines the pattern.
func startsLikeCut(text []byte) bool {
	if len(text) == 0 {
		return false
	}
	switch text[0] {
	case '-', '<', '(', '.', '*', '=', '~', '#', '/', '_':
		return true
	case '[':
		// Many logs start each line with a level or a time in brackets.
		return text[len(text)-1] == ']' || text[len(text)-1] == '.'
	case 's', 'S':
		return len(text) == len("snip")
	}
	return text[0] >= utf8.RuneSelf
}

func isCut(text []byte) bool { return !lines.StartsWith(text, " ") && cutInPaste.Match(text) }

package wrapper

import (
	"regexp"
	"strings"

	"mcpaudit/internal/rotation"
)

// A shipper names the file from which it has read a line, and a rotation changes that name in the midst of a log.

const (
	// 20261225, 2026-12-25, 2026-12-25_17 or, for a day's third part, 2026-12-25-3 and 20261225_003
	dayOrHour = `20\d\d[-_.]?\d\d[-_.]?\d\d(?:[-_.T]?\d\d)?(?:[-.]\d|_\d{3})?`
	// .2, .old, -20261225-175001
	numberOrDate = `(?:\.(?:` + rotation.Number + `)|` + rotation.BeforeDate + rotation.Date + `)`
	logExtension = rotation.Extension + `$`
)

var (
	// /var/log/app.log.2.gz
	compression = regexp.MustCompile(rotation.Compressed)
	// /var/log/app.log.2     /var/log/app.log-20261225     but not the port or the address in udp:10.0.0.7
	markAtEnd = regexp.MustCompile(`(\pL[\w-]*)` + numberOrDate + `$`)
	// /var/log/app-2026-12-25.log     /var/log/app20261225.log
	periodInName = regexp.MustCompile(rotation.BeforeDate + `?` + dayOrHour + logExtension)
	// /var/log/2026/12/25/app.log     logs/year=2026/month=12/day=25/hour=17/app.log
	periodInFolders = regexp.MustCompile(`(?:year=)?20\d\d[/\\](?:month=)?\d\d[/\\](?:day=)?\d\d[/\\](?:(?:hour=)?\d\d[/\\])?`)
	// /var/log/app.2.log     /var/log/app-2026-12-25T17-50-01.120.log
	runInName = regexp.MustCompile(numberOrDate + logExtension)
)

// logFile is what a file's path says about the log that it is a part of.
type logFile struct {
	// log is the path without the marks of a rotation.
	log string
	// run is the path of a file that may just as well be one of several runs or workers, or "".
	run string
}

func logFileOf(path string) logFile {
	if !strings.ContainsAny(path, "0123456789") && !strings.Contains(path, ".old") {
		return logFile{log: path}
	}
	path = compression.ReplaceAllString(path, "")
	path = markAtEnd.ReplaceAllString(path, "$1")
	path = periodInFolders.ReplaceAllString(path, "")
	path = periodInName.ReplaceAllString(path, "$1")
	if runInName.MatchString(path) {
		return logFile{log: runInName.ReplaceAllString(path, "$1"), run: path}
	}
	return logFile{log: path}
}

// maxFiles bounds the paths whose reading is remembered.
const maxFiles = 4096

// fileAt is [logFileOf], which is too slow to be called for each record.
func (u *Unwrapper) fileAt(path string) logFile {
	if path == "" {
		return logFile{}
	}
	file, isKnown := u.files[path]
	if isKnown {
		return file
	}
	if len(u.files) == maxFiles {
		clear(u.files)
	}
	file = logFileOf(path)
	u.files[path] = file
	return file
}

// separateRuns gives each file a process of its own where the files of one name were written side by side. The parts
// of a rotated log follow one another. The lines are in the order of their times.
func (u *Unwrapper) separateRuns(held []inner) {
	type file struct{ process, run string }
	seen := map[file]bool{}
	latestRun := map[string]string{}
	for _, in := range held {
		if in.run == "" || in.run == latestRun[in.process] {
			continue
		}
		if seen[file{in.process, in.run}] {
			u.sideBySide[in.process] = true
		}
		seen[file{in.process, in.run}] = true
		latestRun[in.process] = in.run
	}
	for i := range held {
		if in := &held[i]; u.sideBySide[in.process] {
			in.process += in.run
		}
	}
}

package wrapper

import (
	"bytes"
	"cmp"
	"regexp"

	"mcpaudit/capture"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
)

// Unwrapper passes the records of a log through their wrappers, and offers the lines inside to the dialects.
type Unwrapper struct {
	log *dialect.Log
	// held are lines of an unordered export that wait to be sorted.
	held   backlog
	pieces map[pipeKey]*inner
	// grepped are lines that wait to be put in the order of their files.
	grepped backlog
	// tied are lines without a wrapper that wait until the order of those with equal times is chosen, and holdsTied
	// says that the file's lines still go there.
	tied      backlog
	holdsTied bool
	// tiedAt is the latest time among them, as written.
	tiedAt string
	// tiedKeys are the keys that several records among those lines share.
	tiedKeys map[int64]bool

	// falls says that the times of the file do not always rise, and sortsPrefixed that its lines with a time in front
	// are sorted for that reason.
	falls, sortsPrefixed bool
	// newestFirst says that the file runs backwards, and comes here turned round.
	newestFirst bool
	// opaque says that a wrapper has been found that can hide a marker.
	opaque bool
	// inJSON says that the last wrapped line was in a JSON record that the file has as a line of its own.
	inJSON bool
	// brokenStart is the number of a broken record that came before anything showed what the records are.
	brokenStart int
	coverage    coverage

	// isNumbered says that the lines of the file have their numbers in front.
	isNumbered bool
	// label is what [Unwrapper.findLabels] has found before the lines, or nil.
	label *regexp.Regexp

	// files holds the paths that shippers have named.
	files map[string]logFile
	// hasRuns says that some of them may be runs, so that lines are held until their times show whether they are.
	hasRuns bool
	// sideBySide holds the processes whose files have turned out to be runs.
	sideBySide map[string]bool

	// mcpWriters holds the writers of the lines about MCP, and latestWriter is that of the latest.
	mcpWriters   map[origin]bool
	latestWriter origin
	// suppression, if set, is the line before the current one.
	suppression *suppression

	// opened holds the line at each depth of wrapping.
	opened [maxWrappers + 1]lines.Line
}

// inner is a line that has been taken out of its wrapper.
type inner struct {
	number  int
	process string
	text    []byte
	time    capture.Time
	group   string
	origin  origin
	// run is that of its [logFile].
	run string
	// key is its place in time, which a line without a time has from the one before.
	key           int64
	pipe          string
	partial, lost bool
	// tellsOfLoss says that it stood among the records with no wrapper, to say that lines are missing there.
	tellsOfLoss bool
	// depth counts the wrappers that were around it.
	depth int
}

// maxWrappers allows for a platform that stores a shipper's copy of a container runtime's records.
const maxWrappers = 3

// New returns an Unwrapper that offers its lines to log.
func New(log *dialect.Log) *Unwrapper {
	u := &Unwrapper{
		log: log, files: map[string]logFile{}, sideBySide: map[string]bool{}, mcpWriters: map[origin]bool{},
		tiedKeys: map[int64]bool{},
	}
	log.Unwrap = u.bare
	return u
}

// Begin starts a file.
func (u *Unwrapper) Begin(survey lines.Survey) {
	u.falls = survey.Falls
	u.newestFirst = survey.NewestFirst
	u.holdsTied = survey.TiesUnknown
	u.findLabels(survey.Opening)
}

// Attentive reports whether the next record must be opened even if it shows no marker.
func (u *Unwrapper) Attentive() bool {
	return u.opaque || u.sortsPrefixed || len(u.pieces) > 0 || u.suppression != nil
}

// Take passes one record through its wrappers, if it has any, and on to the dialects.
func (u *Unwrapper) Take(line *lines.Line) {
	if u.open(line, &inner{}) {
		return
	}
	if u.inJSON && line.BrokenJSON() {
		u.log.Skip(line.Number, "invalid JSON")
		u.log.Missing()
		return
	}
	if line.BrokenJSON() && !u.log.Recognized() {
		u.brokenStart = line.Number
	}
	// Until some line is a dialect's, no order matters.
	if u.holdsTied && (u.log.Following() || len(u.tied.lines) > 0 || u.log.List.IsMarked(line.Text)) && !isLoss(line) {
		u.holdTied(line)
		return
	}
	u.settleTied()
	if len(u.grepped.lines) > 0 && isLoss(line) {
		u.holdLossAmongGrepped(line)
		return
	}
	held := u.held.lines
	if len(held) == 0 || u.log.List.Owns(line) {
		u.offerFrom(origin{}, "", line, isLoss(line))
		return
	}
	// It may be a further line of the message before it.
	before := &held[len(held)-1]
	u.hold(inner{
		number: line.Number, text: line.Text, process: before.process, run: before.run, depth: maxWrappers,
		tellsOfLoss: isLoss(line),
	})
}

// open reports whether a line has a wrapper, and takes what is inside. Outer is where the line itself came from.
func (u *Unwrapper) open(line *lines.Line, outer *inner) bool {
	if outer.depth >= maxWrappers {
		return false
	}
	if line.IsJSON && !line.IsRow && u.log.List.Owns(line) {
		return false
	}
	wrappers := wrappersOf(line)
	for i := range wrappers {
		kind := &wrappers[i]
		if kind.outermost && outer.depth > 0 {
			continue
		}
		if kind.openAll != nil {
			all := kind.openAll(u, line)
			for i := range all {
				u.take(kind, &all[i], line, outer)
			}
			if len(all) > 0 {
				return true
			}
		} else if w, ok := kind.open(u, line); ok {
			if u.isOwnPrefix(kind, line) {
				return false
			}
			u.take(kind, &w, line, outer)
			return true
		}
	}
	return false
}

// isOwnPrefix reports whether what looks like a wrapper's prefix is a dialect's own.
func (u *Unwrapper) isOwnPrefix(kind *wrapper, line *lines.Line) bool {
	switch {
	case line.IsJSON:
		return false
	case u.log.HasFound(kind.name):
		return u.log.Owns(line)
	}
	// A line that nobody wants still decides whether the log counts as wrapped.
	return u.log.List.Owns(line)
}

// bare returns the process and the line of a record that the sieve has skipped.
func (u *Unwrapper) bare(record []byte) (process string, text []byte) {
	line := lines.Parse(record)
	for depth := range maxWrappers {
		w, ok := u.openSkipped(line, depth)
		if !ok {
			break
		}
		process += w.process
		line = lines.Parse(w.text)
	}
	return process, line.Text
}

// openSkipped tries the wrappers that the log is known to have. While it has others, nothing is skipped.
func (u *Unwrapper) openSkipped(line *lines.Line, depth int) (wrapped, bool) {
	wrappers := wrappersOf(line)
	for i := range wrappers {
		if kind := &wrappers[i]; kind.verbatim && (depth == 0 || !kind.outermost) && u.log.HasFound(kind.name) {
			if w, ok := kind.open(u, line); ok {
				return w, true
			}
		}
	}
	return wrapped{}, false
}

func wrappersOf(line *lines.Line) []wrapper {
	if line.IsJSON {
		return jsonWrappers
	}
	return textWrappers
}

// take takes a line that was inside a record.
func (u *Unwrapper) take(kind *wrapper, w *wrapped, record *lines.Line, outer *inner) {
	u.holdsTied = false
	u.settleTied()
	u.log.Found(kind.name)
	if outer.depth == 0 {
		u.inJSON = record.IsJSON
	}
	if u.inJSON && u.brokenStart != 0 {
		u.log.Skip(u.brokenStart, "invalid JSON")
		u.brokenStart = 0
	}
	u.opaque = u.opaque || !kind.verbatim
	u.log.Unordered = u.log.Unordered || kind.sorted
	file := u.fileAt(w.file)
	in := inner{
		number: record.Number, process: outer.process + w.process + file.log, text: w.text, time: outer.time,
		group: cmp.Or(u.groupOf(w), outer.group), pipe: w.pipe, partial: w.partial, lost: w.lost, depth: outer.depth + 1,
		origin: cmp.Or(outer.origin, w.origin),
	}
	if outer.depth == 0 && w.number != 0 {
		in.number = w.number
	}
	if outer.depth == 0 {
		in.run = file.run
		u.hasRuns = u.hasRuns || file.run != ""
	} else {
		// Only the outermost wrapper's lines are held, so nothing can show this file to continue another.
		in.process += file.run
	}
	if w.time != "" {
		if t, err := u.log.Clock.Parse(w.time); err == nil {
			u.log.Reach(outer.time)
			in.time = capture.At(t)
		} else {
			u.log.Skip(in.number, err.Error())
		}
	}
	switch {
	case outer.depth == 0 && w.partOrder != 0:
		u.holdGrepped(in, w.partOrder)
	case outer.depth == 0 && (kind.sorted || u.sortsPrefixed || u.hasRuns):
		u.hold(in)
	default:
		u.join(&in)
	}
}

// groupOf returns the record's value of the field by which requests are grouped, or "".
func (u *Unwrapper) groupOf(w *wrapped) string {
	name := u.log.GroupBy
	switch {
	case name == dialect.GroupByPod:
		return w.pod
	case name == "" || w.fields == nil:
		return ""
	}
	return firstText(w.fields, name, "labels."+name, "attrs."+name, "kubernetes."+name, "kubernetes.labels."+name,
		"kubernetes.pod_labels."+name, "resource.labels."+name)
}

// deliver offers a whole message, which may be one JSON object or several lines.
func (u *Unwrapper) deliver(in *inner) {
	if in.lost {
		u.log.Note("The platform left out the text of some long lines. For journald, export with `journalctl --all`.")
		u.log.Unreadable(in.process, dialect.Place{Line: in.number, Time: in.time})
		return
	}
	line := &u.opened[in.depth]
	line.Set(in.number, in.text)
	if line.IsJSON || bytes.IndexByte(line.Text, '\n') < 0 {
		u.offer(line, in)
		return
	}
	for text := range bytes.Lines(in.text) {
		line.Set(in.number, text)
		u.offer(line, in)
	}
}

func (u *Unwrapper) offer(line *lines.Line, in *inner) {
	line.WrapperTime = in.time
	line.WrapperGroup = in.group
	if u.open(line, in) {
		return
	}
	u.offerFrom(in.origin, in.process, line, in.tellsOfLoss || isPlatformLoss(line))
}

// EndPart delivers the lines that wait to be sorted. The pieces of a line may go on in the next part.
func (u *Unwrapper) EndPart() {
	u.settleTied()
	u.joinByKey(u.grepped.drain())
	u.sortHeld()
}

// End delivers what is left at the end of the log, or before a gap in it.
func (u *Unwrapper) End() {
	u.EndPart()
	u.endPieces()
	u.settleSuppression(origin{})
	u.endResponses()
}

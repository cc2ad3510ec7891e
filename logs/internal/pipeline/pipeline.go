// Package pipeline takes a log through its stages: lines, wrappers, dialects.
package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"mcpaudit/capture"
	"mcpaudit/internal/clock"
	"mcpaudit/internal/limit"
	"mcpaudit/internal/text"
	"mcpaudit/logs/internal/dialect"
	"mcpaudit/logs/internal/lines"
	"mcpaudit/logs/internal/wrapper"
)

// Pipeline reads logs in some dialects. It can read many at once.
type Pipeline struct {
	list  *dialect.List
	sieve lines.Sieve
	lists []lines.List
}

// New returns a pipeline for these dialects, which are tried in order.
func New(dialects ...dialect.Dialect) *Pipeline {
	list := dialect.NewList(dialects...)
	p := &Pipeline{list: list, sieve: wrapper.NewSieve(list), lists: slices.Clone(wrapper.Lists)}
	for _, d := range dialects {
		p.lists = append(p.lists, d.Lists...)
	}
	return p
}

// WithoutSieve returns the same pipeline, but one that parses every line. Its results must be the same.
func (p *Pipeline) WithoutSieve() *Pipeline { return &Pipeline{list: p.list, lists: p.lists} }

// Options adjust a reading.
type Options struct {
	// Zone is for times that name none. Nil means UTC.
	Zone *time.Location
	// MaxRecord is the size in bytes of the longest line that is read, or 0 for the default.
	MaxRecord int
	// Path is the file's path, if it has one.
	Path string
	// GroupBy names the field whose value each request is given as its group.
	GroupBy string
	// Endpoint, if set, reports whether the user has asked for this URL.
	Endpoint func(url string) bool
}

// Part is one file of a log that was rotated.
type Part struct {
	Name     string
	AfterGap bool
	Period   time.Duration
	Open     func() (io.Reader, error)
}

// Read calls emit for each event that the dialects find in r. An error means that r is empty.
func (p *Pipeline) Read(r io.Reader, opts Options, emit func(capture.Event)) (capture.Source, error) {
	run := p.start(opts, emit)
	run.read(r)
	return run.finish()
}

// ReadParts is [Pipeline.Read] for the parts of one log, the oldest first.
func (p *Pipeline) ReadParts(parts []Part, opts Options, emit func(capture.Event)) (capture.Source, error) {
	run := p.start(opts, emit)
	for _, part := range parts {
		run.readPart(part)
	}
	return run.finish()
}

// reading is one log on its way through a pipeline. It is the sink of the log's lines.
type reading struct {
	*Pipeline
	log       *dialect.Log
	unwrapper *wrapper.Unwrapper
	part      Part
	// before is the outline of the latest part that had lines, and cut says that the end of that part is lost.
	before *lines.Outline
	cut    bool
	// timed says that a line of the current part has had a time.
	timed bool
}

func (p *Pipeline) start(opts Options, emit func(capture.Event)) *reading {
	log := dialect.NewLog(p.list)
	log.Emit = emit
	log.Path = opts.Path
	log.Endpoint = opts.Endpoint
	log.GroupBy = opts.GroupBy
	log.Clock.Zone = opts.Zone
	log.MaxRecord = cmp.Or(opts.MaxRecord, limit.Record)
	return &reading{Pipeline: p, log: log, unwrapper: wrapper.New(log)}
}

func (r *reading) readPart(part Part) {
	r.part = part
	r.timed = false
	if part.AfterGap || r.cut {
		r.unwrapper.End()
	}
	r.log.StartPart(part.Name)
	if part.AfterGap {
		r.warnOfGap()
	} else if r.cut {
		r.gap()
	}
	r.cut = false
	in, err := part.Open()
	if err != nil {
		r.log.Source.Skip("%s: %v", part.Name, err)
		r.log.Source.Cut = true
		r.cut = true
		return
	}
	r.read(in)
}

// gap states that lines are missing before the current part.
func (r *reading) gap() {
	source := &r.log.Source
	r.log.Missing()
	source.Gaps = append(source.Gaps, capture.Gap{Part: len(source.Parts) - 1})
}

func (r *reading) warnOfGap() {
	r.gap()
	r.part.Period = 0
	// An idle day leaves no file either, so this is no damage.
	warning := fmt.Sprintf("a part before %s may be missing, so nothing is proven across the gap", r.part.Name)
	r.log.Source.Warnings = append(r.log.Source.Warnings, warning)
}

func (r *reading) read(in io.Reader) {
	opts := lines.Options{
		MaxRecord: r.log.MaxRecord, Sieve: r.sieve, Prepare: r.list.Prepare,
		IsHeader: wrapper.IsHeader, Timestamp: wrapper.Timestamp,
		Lists: r.lists, LinesBefore: skippedLines(r.list), MayContinue: r.part.Open != nil, Before: r.before,
	}
	outline := lines.Read(text.NewReader(in), opts, r)
	r.unwrapper.EndPart()
	r.log.Source.Records += outline.Lines
	r.log.Repeats += outline.Repeats
	if outline.Lines > 0 {
		r.before = &outline
	}
}

func (r *reading) finish() (capture.Source, error) {
	if r.log.Source.Records == 0 && !r.log.Source.Damaged() {
		return r.log.Source, errors.New("the file is empty")
	}
	r.unwrapper.End()
	r.log.Finish()
	return r.log.Source, nil
}

func (r *reading) Begin(survey lines.Survey) {
	r.unwrapper.Begin(survey)
	if survey.Shuffled {
		r.log.Unordered = true
	}
}

func (r *reading) Expect(coming []lines.Line) { r.log.Expect(coming) }

func (r *reading) Attentive() bool { return r.log.Following() || r.unwrapper.Attentive() }

func (r *reading) Skipped(line []byte) { r.log.Skipped(line) }

func (r *reading) KeepSkipped() { r.log.KeepSkipped() }

func (r *reading) Line(line *lines.Line, unfinished bool) {
	if r.part.Period > 0 && !r.timed {
		r.checkPause(line)
	}
	if unfinished && line.BrokenJSON() && r.log.Recognized() {
		r.Damage(line.Number, "the file ends in the middle of its JSON", true)
		return
	}
	line.Number += r.log.Source.Records
	if unfinished && (!line.IsJSON || line.IsRow) {
		r.log.Unfinished = line.Number
	}
	r.unwrapper.Take(line)
}

// checkPause takes a pause of more than a part's period, before the part's first time, for a missing part.
func (r *reading) checkPause(line *lines.Line) {
	first, err := new(clock.Parser).Parse(wrapper.Timestamp(line))
	if err != nil {
		return
	}
	r.timed = true
	if r.before != nil && !r.before.Last.IsZero() && first.Sub(r.before.Last) > r.part.Period {
		r.warnOfGap()
	}
}

func (r *reading) Damage(number int, problem string, cut bool) {
	number += r.log.Source.Records
	if cut {
		r.cut = true
		r.log.Stop(number, problem)
	} else {
		r.log.Skip(number, problem)
		r.log.Missing()
	}
}

// skippedLines is how many skipped lines are kept for looking behind. Some may be of other processes.
func skippedLines(list *dialect.List) int {
	if list.LinesBefore() == 0 {
		return 0
	}
	return dialect.MaxLinesBefore
}

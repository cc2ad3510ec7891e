package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mcpaudit/capture"
	"mcpaudit/internal/bundle"
	"mcpaudit/internal/text"
)

// readChain reads the parts of a log as one source.
func (w *walker) readChain(chain []part) *Input {
	c := &concatenation{walker: w, parts: chain}
	in, err := collect(chain[len(chain)-1].path, func(emit func(capture.Event)) (capture.Source, error) {
		return w.readLog(c, func(e capture.Event) {
			e.Part, e.Record = c.locate(e.Record)
			emit(e)
		})
	})
	c.closePart()
	source := in.Sources[0].Source
	for i, warning := range source.Warnings {
		source.Warnings[i] = c.relocate(warning)
	}
	for _, p := range chain {
		source.Parts = append(source.Parts, p.path)
	}
	in.Files = c.files
	// What a part has lost may lie in the middle of the log, or at its end.
	for _, failure := range c.failures {
		if errors.Is(failure, errExpands) {
			return broken(source.Path, failure)
		}
		source.Skip("%v", failure)
		source.Cut = true
	}
	named := slices.ContainsFunc(chain, func(p part) bool { return p.named })
	switch {
	case len(c.failures) > 0:
		return in
	case err != nil && named:
		return broken(source.Path, err)
	}
	return w.keepLog(in, named)
}

// concatenation reads the parts one after another, as UTF-8 and in whole lines.
type concatenation struct {
	*walker
	parts []part
	// starts holds the number of lines before each part that has been opened.
	// It has a lock, since a reader takes its input on another goroutine than it emits.
	mu     sync.Mutex
	starts []int
	lines  int
	// open says that the last line so far lacks its end.
	open     bool
	stream   *stream
	text     io.Reader
	files    []bundle.Input
	failures []error
}

func (c *concatenation) Read(p []byte) (int, error) {
	for len(p) > 0 {
		switch {
		case c.stream != nil:
			n, err := c.text.Read(p)
			if err != nil {
				c.closePart()
			}
			if n > 0 {
				c.lines, c.open = c.lines+bytes.Count(p[:n], []byte("\n")), p[n-1] != '\n'
				return n, nil
			}
		case len(c.starts) == len(c.parts):
			return 0, io.EOF
		case c.open:
			c.lines, c.open = c.lines+1, false
			return copy(p, "\n"), nil
		default:
			c.openPart()
		}
	}
	return 0, nil
}

func (c *concatenation) openPart() {
	e := c.parts[len(c.starts)].entry
	c.mu.Lock()
	c.starts = append(c.starts, c.lines)
	c.mu.Unlock()
	s, err := openStream(c.ctx, e, c.opts.Digest)
	if err != nil {
		s.close()
		c.failures = append(c.failures, fmt.Errorf("%s: %w", e.path, err))
		return
	}
	skipHole(s)
	c.stream, c.text = s, text.NewReader(s.Reader)
}

func (c *concatenation) closePart() {
	s := c.stream
	if s == nil {
		return
	}
	if err := s.failure(); err != nil {
		c.failures = append(c.failures, fmt.Errorf("%s: %w after line %d", s.entry.path, err, c.lines-c.starts[len(c.starts)-1]))
	}
	c.files = append(c.files, s.file()...)
	c.done(s.entry)
	s.close()
	c.stream = nil
}

// locate turns a line of the whole into a part and a line of that part.
func (c *concatenation) locate(line int) (part, within int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	after, _ := slices.BinarySearch(c.starts, line)
	part = max(after-1, 0)
	return part, line - c.starts[part]
}

var lineMention = regexp.MustCompile(`\bline \d+`)

// relocate does the same for the lines that a reader's warning names.
func (c *concatenation) relocate(warning string) string {
	return lineMention.ReplaceAllStringFunc(warning, func(mention string) string {
		line, _ := strconv.Atoi(strings.TrimPrefix(mention, "line "))
		part, within := c.locate(line)
		return "line " + strconv.Itoa(within) + " of " + c.parts[part].path
	})
}

package source

import (
	"bufio"
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/s2"

	"mcpaudit/internal/spool"
)

// smallMember is the size up to which a member is copied, so that the walk can
// go on while it is read.
const smallMember = 1 << 20

// tarWalk goes once through a tar.
type tarWalk struct {
	*walker
	stream *File
	// content buffers the current member.
	content *bufio.Reader
	// sizes returns how many members each family has, or nil if that cannot be known in advance.
	sizes func() map[string]int
	// held are the members that wait for the end, where the last part of their
	// log may be. They are kept compressed.
	held       []*entry
	kept       spool.Spool
	compressor *s2.Writer
}

// tar walks the archive in s, and closes s.
func (w *walker) tar(s *File) {
	t := &tarWalk{walker: w, stream: s, content: bufio.NewReaderSize(nil, HeadSize), kept: spool.Spool{Memory: spoolMemory, Limit: maxSpool}}
	t.sizes = sync.OnceValue(t.countFamilies)
	err := eachMember(s, t.member)
	w.siblings(t.held)
	w.queue.Then(t.kept.Close)
	s.Close()
	if err != nil {
		w.fail(s.entry, err)
		return
	}
	w.done(s.entry)
}

// countFamilies reads the names in a pass of its own, so that a log with no
// other parts is judged and let go at once.
func (t *tarWalk) countFamilies() map[string]int {
	if t.stream.entry.once {
		return nil
	}
	s, err := openFile(t.ctx, t.stream.entry.quietly(), false)
	sizes := map[string]int{}
	if err == nil {
		defer s.Close()
		// The pass that reads the members meets the same error, and reports it.
		_ = eachMember(s, func(e *entry, _ int64, _ io.Reader) error {
			sizes[familyOf(e.path).group()]++
			return nil
		})
	}
	return sizes
}

func (t *tarWalk) member(e *entry, size int64, content io.Reader) error {
	if t.passedOver(e) {
		t.done(e)
		return nil
	}
	t.content.Reset(content)
	head, _ := t.content.Peek(HeadSize)
	switch {
	case mayRotate(e.path) && t.mayBeLog(head) && (t.sizes() == nil || t.sizes()[familyOf(e.path).group()] > 1):
		return t.hold(e)
	case size <= smallMember:
		data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err := data.ReadFrom(t.content)
		e.open = func(*budget) (io.ReadCloser, error) { return endingIn(bytes.NewReader(data.Bytes()), err), nil }
	default:
		e.once, e.inline = true, true
		e.open = func(*budget) (io.ReadCloser, error) { return io.NopCloser(t.content), nil }
	}
	t.visit(e)
	return nil
}

// mayBeLog reports whether a member whose stored bytes start with head can be a log.
func (t *tarWalk) mayBeLog(head []byte) bool {
	return compressionOf(head) != nil || t.isLog(bytes.TrimLeft(head, "\x00"))
}

// heldBlock keeps small the buffers of the many readers of held members.
const heldBlock = 64 << 10

func (t *tarWalk) hold(e *entry) error {
	if t.compressor == nil {
		t.compressor = s2.NewWriter(nil, s2.WriterBlockSize(heldBlock), s2.WriterConcurrency(1))
	}
	start := t.kept.Size()
	t.compressor.Reset(&t.kept)
	// The writer's own ReadFrom would drop what came before an error.
	_, readErr := t.content.WriteTo(struct{ io.Writer }{t.compressor})
	if err := t.compressor.Flush(); err != nil {
		return reword("", err)
	}
	size := t.kept.Size() - start
	e.open = func(*budget) (io.ReadCloser, error) {
		return endingIn(s2.NewReader(io.NewSectionReader(&t.kept, start, size), s2.ReaderMaxBlockSize(heldBlock)), readErr), nil
	}
	t.held = append(t.held, e)
	return nil
}

// endingIn returns a copy of a member that ends as the member did.
func endingIn(r io.Reader, err error) io.ReadCloser {
	if err != nil {
		r = io.MultiReader(r, failing{err})
	}
	return io.NopCloser(r)
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

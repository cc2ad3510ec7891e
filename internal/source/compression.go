package source

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"errors"
	"io"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// compression is a way to shrink one file.
type compression struct {
	name  string
	magic func(head []byte) bool
	open  func(io.Reader) (io.ReadCloser, error)
}

var compressions = []compression{
	{"gzip", startsWith("\x1f\x8b"), openGzip},
	// This is mitmproxy's .zhar. The header "x^" is left out, as text can start with it.
	{"zlib", startsWith("x\x01", "x\x9c", "x\xda"), zlib.NewReader},
	// pzstd starts with a skippable frame.
	{"zstd", startsWith("\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"), openZstd},
	{"xz", startsWith("\xfd7zXZ\x00"), openXZ},
	{"bzip2", regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`).Match, func(r io.Reader) (io.ReadCloser, error) {
		return io.NopCloser(bzip2.NewReader(r)), nil
	}},
	{"coloured", colouredJSON.Match, openColoured},
}

func openGzip(r io.Reader) (io.ReadCloser, error) {
	g := &gzipReader{stored: bufio.NewReader(r)}
	return io.NopCloser(g), g.nextMember()
}

// gzipReader allows zeros after each member, as gzip itself does. The tar of
// macOS and BSD pads what it writes to a pipe with them.
type gzipReader struct {
	stored *bufio.Reader
	member gzip.Reader
}

func (g *gzipReader) Read(p []byte) (int, error) {
	n, err := g.member.Read(p)
	if errors.Is(err, io.EOF) {
		err = g.nextMember()
	}
	return n, err
}

func (g *gzipReader) nextMember() error {
	for {
		b, err := g.stored.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			break
		}
	}
	err := cmp.Or(g.stored.UnreadByte(), g.member.Reset(g.stored))
	g.member.Multistream(false)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func openZstd(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func openXZ(r io.Reader) (io.ReadCloser, error) {
	x := new(xzReader)
	var err error
	x.unpacked, err = xz.ReaderConfig{DictCap: maxWindow}.NewReader(io.TeeReader(r, &x.last))
	return io.NopCloser(x), err
}

// xzReader checks for the stream's footer. Package xz takes a cut between two blocks for the end.
type xzReader struct {
	unpacked io.Reader
	last     lastBytes
}

func (x *xzReader) Read(p []byte) (int, error) {
	n, err := x.unpacked.Read(p)
	if err == io.EOF && string(x.last[:]) != "YZ" {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// lastBytes keeps the last two bytes written, apart from padding.
type lastBytes [2]byte

func (l *lastBytes) Write(p []byte) (int, error) {
	data := bytes.TrimRight(p, "\x00")
	for _, b := range data[max(0, len(data)-len(l)):] {
		l[0], l[1] = l[1], b
	}
	return len(p), nil
}

func compressionOf(head []byte) *compression {
	for i := range compressions {
		if compressions[i].magic(head) {
			return &compressions[i]
		}
	}
	return nil
}

func startsWith(magics ...string) func([]byte) bool {
	return func(head []byte) bool {
		for _, magic := range magics {
			if bytes.HasPrefix(head, []byte(magic)) {
				return true
			}
		}
		return false
	}
}

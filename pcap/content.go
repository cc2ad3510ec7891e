package pcap

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"iter"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

const (
	// A body may decode to freeExpansion bytes, and maxExpansion more for each
	// of its own. gzip cannot pass 1032.
	freeExpansion = 1 << 20
	maxExpansion  = 2000
	// maxZstdWindow is the largest that HTTP allows (RFC 9659).
	maxZstdWindow = 8 << 20
)

var (
	errUnknownCoding = errors.New("unknown content coding")
	errExpansion     = errors.New("the body expands too far")
)

func isEncoded(coding string) bool { return coding != "" && coding != "identity" }

// contentDecoder undoes a Content-Encoding piece by piece, so that each event
// keeps the time of its packet. Decompressors pull their input, so it runs one
// as a coroutine.
type contentDecoder struct {
	resume func() (struct{}, bool)
	// close passes on what can still be decoded, and frees the coroutine.
	close func()
	pause func(struct{}) bool

	input   []byte
	allowed int64
	err     error
}

func newContentDecoder(coding string, out func([]byte)) *contentDecoder {
	d := &contentDecoder{allowed: freeExpansion}
	d.resume, d.close = iter.Pull(func(pause func(struct{}) bool) {
		d.pause = pause
		d.err = d.run(coding, out)
	})
	return d
}

// write decodes the next bytes, and reports whether all is well so far.
func (d *contentDecoder) write(data []byte) bool {
	d.input = data
	d.allowed += int64(len(data)) * maxExpansion
	d.resume()
	d.input = nil
	return d.err == nil
}

// Read gives the decompressor its input, and pauses it while there is none.
func (d *contentDecoder) Read(p []byte) (int, error) {
	for len(d.input) == 0 {
		if !d.pause(struct{}{}) {
			return 0, io.EOF
		}
	}
	n := copy(p, d.input)
	d.input = d.input[n:]
	return n, nil
}

func (d *contentDecoder) run(coding string, out func([]byte)) error {
	r, err := decompressor(coding, bufio.NewReader(d))
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	buffer := make([]byte, 8<<10)
	for {
		n, err := r.Read(buffer)
		if d.allowed -= int64(n); d.allowed < 0 {
			return errExpansion
		}
		if n > 0 {
			out(buffer[:n])
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func decompressor(coding string, r *bufio.Reader) (io.ReadCloser, error) {
	switch coding {
	case "gzip", "x-gzip":
		return gzip.NewReader(r)
	case "deflate":
		// Some servers leave out the zlib wrapper, and clients accept that (RFC 9110, section 8.4.1.2).
		if first, err := r.Peek(1); err == nil && first[0]&0x0f != 8 {
			return flate.NewReader(r), nil
		}
		return zlib.NewReader(r)
	case "br":
		return io.NopCloser(brotli.NewReader(r)), nil
	case "zstd":
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, errUnknownCoding
}

// decodeAll returns up to limit bytes of a body, and whether that is all of it.
func decodeAll(coding string, body []byte, limit int) (plain []byte, intact bool) {
	fits := true
	d := newContentDecoder(coding, func(data []byte) {
		room := limit - len(plain)
		fits = fits && len(data) <= room
		plain = append(plain, data[:min(len(data), room)]...)
	})
	d.write(body)
	d.close()
	return plain, fits && d.err == nil
}

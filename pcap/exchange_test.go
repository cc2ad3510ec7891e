package pcap

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

type compressor interface {
	io.WriteCloser
	Flush() error
}

var compressors = []struct {
	name, coding string
	open         func(io.Writer) compressor
}{
	{"gzip", "gzip", func(w io.Writer) compressor { return gzip.NewWriter(w) }},
	{"zlib", "deflate", func(w io.Writer) compressor { return zlib.NewWriter(w) }},
	{"raw deflate", "deflate", func(w io.Writer) compressor { c, _ := flate.NewWriter(w, flate.BestSpeed); return c }},
	{"brotli", "br", func(w io.Writer) compressor { return brotli.NewWriterLevel(w, 4) }},
	{"zstd", "zstd", func(w io.Writer) compressor { c, _ := zstd.NewWriter(w); return c }},
}

// compress returns what each part compresses to, and then the stream's end.
func compress(tb testing.TB, open func(io.Writer) compressor, parts ...string) (out []string) {
	tb.Helper()
	var buffer bytes.Buffer
	c := open(&buffer)
	for _, part := range parts {
		_, err := io.WriteString(c, part)
		must(tb, err)
		must(tb, c.Flush())
		out = append(out, string(buffer.Next(buffer.Len())))
	}
	must(tb, c.Close())
	return append(out, buffer.String())
}

func TestCompressedEventsKeepTheirPackets(t *testing.T) {
	for _, c := range compressors {
		t.Run(c.name, func(t *testing.T) {
			parts := compress(t, c.open, event(progress), event(progress), event(answer(1)))
			head := withHeader(sseHead, "Content-Encoding: "+c.coding)
			sc := scenario{
				script: replying(head, chunk(parts[0]), chunk(parts[1]), chunk(parts[2]), chunk(parts[3])+lastChunk),
				legs:   "POST request=1 200 progress progress result=1 eof",
			}
			got := readPackets(t, sc.packets())
			sc.check(t, got)
			for i, e := range got.events[2:] {
				if e.Record != 5+i {
					t.Errorf("%v is in packet %d, want %d", e.Kind, e.Record, 5+i)
				}
			}
		})
	}
}

func TestCompression(t *testing.T) {
	gz := compressors[0].open
	parts := compress(t, gz, event(progress), event(answer(1)))
	head := withHeader(sseHead, "Content-Encoding: gzip")
	whole := func(text string) string { return strings.Join(compress(t, gz, text), "") }
	bomb := strings.Join(compress(t, compressors[4].open, strings.Repeat("x", 16<<20)), "")
	runScenarios(t, []scenario{
		{name: "a request and a JSON body", legs: "POST request=1 200 result=1 eof", script: func(_ *network, c, s *peer) {
			c.send(post("Content-Encoding: gzip\r\n", whole(callBody(1))))
			s.send(withHeader(jsonReply(whole(answer(1))), "Content-Encoding: GZIP"))
		}},
		{name: "an empty body", script: replying(withHeader(accepted, "Content-Encoding: gzip")), legs: "POST request=1 202 eof"},
		{name: "a break", legs: "POST request=1 200 progress error",
			script: func(_ *network, c, s *peer) { c.send(call(1)); s.send(head, chunk(parts[0])); s.reset() }},
		{name: "a gap", legs: "POST request=1 200 eof(partial)", warning: gapWarning, script: func(_ *network, c, s *peer) {
			c.send(call(1))
			s.send(head)
			s.lose(chunk(parts[0]))
			s.send(chunk(parts[1]), lastChunk)
		}},
		{name: "not what it says", script: replying(head, push(answer(1)), lastChunk), legs: "POST request=1 200 invalid eof"},
		{name: "JSON that is not what it says", script: replying(withHeader(jsonReply(answer(1)), "Content-Encoding: gzip")),
			legs: "POST request=1 200 invalid eof"},
		{name: "a refusal that is not what it says", legs: "POST request=1 500 eof",
			script: replying("HTTP/1.1 500 Oops\r\nContent-Encoding: gzip\r\nContent-Length: 14\r\n\r\nInternal error")},
		{name: "an unknown coding", script: replying(withHeader(jsonReply("abc"), "Content-Encoding: lzw")),
			legs: "POST request=1 200 eof(partial)", warning: "could not be decompressed"},
		{name: "a bomb", script: replying(withHeader(sseHead, "Content-Encoding: zstd"), chunk(bomb), lastChunk),
			legs: "POST request=1 200 eof(partial)", warning: "expanded more than 2000 times"},
	})
}

func TestNoDecoderOutlivesRead(t *testing.T) {
	var n network
	for range 100 {
		c, s := n.dial()
		c.send(call(1))
		s.send(withHeader(sseHead, "Content-Encoding: gzip"), chunk("\x1f\x8b"))
	}
	before := runtime.NumGoroutine()
	legs := slices.Compact(readPackets(t, n.packets).legs())
	if after := runtime.NumGoroutine(); after > before || !slices.Equal(legs, []string{"POST request=1 200 open"}) {
		t.Errorf("%d goroutines became %d, with legs %q", before, after, legs)
	}
}

package sse

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func parse(stream string, chunk, limit int) (events []string) {
	p := Parser{Limit: limit}
	emit := func(e *Event) {
		text := fmt.Sprintf("@%d", e.Offset)
		for _, part := range []struct {
			set  bool
			text string
		}{
			{e.Comment, "comment"}, {e.Name != "", "name=" + e.Name}, {e.HasData, fmt.Sprintf("%q", e.Data)}, {e.HasID, "id=" + e.ID},
			{e.Retry != 0, e.Retry.String()}, {e.Unfinished, "unfinished"}, {e.Oversized, "oversized"},
		} {
			if part.set {
				text += " " + part.text
			}
		}
		events = append(events, text)
	}
	for piece := range slices.Chunk([]byte(stream), chunk) {
		p.Feed(piece, emit)
		p.Peek(func(*Event) {})
	}
	p.Close(emit)
	return events
}

var streams = map[string]string{
	"data: a\n\ndata:b\n\n":                      `@0 "a"; @9 "b"`,
	"data: a\r\n\r\ndata: b\r\rdata\n\n":         `@0 "a"; @11 "b"; @20 ""`,
	"data:  a\ndata\ndata: b:c\n\n":              `@0 " a\n\nb:c"`,
	"\uFEFFdata: a\n\n\uFEFFdata: b\n\n":         `@0 "a"`,
	": ping\ndata: a\n:\n\n":                     `@0 comment; @15 comment; @7 "a"`,
	"event: x\nevent: y\ndata: a\n\ndata: b\n\n": `@0 name=y "a"; @27 "b"`,
	"event: message\ndata: a\u2028b\n\n":         `@0 "a\u2028b"`,
	"id: 1\nretry: 50\n\nid\ndata:\n\n":          `@0 id=1 50ms; @17 "" id=`,
	"id: a\x00\nretry: +5\ndata: a\n\n":          `@0 "a"`,
	"Data: a\nother: b\n\n":                      ``,
	"data: a\n":                                  `@0 "a" unfinished`,
	"data: a\n\ndata: b":                         `@0 "a"; @9 "b" unfinished`,
}

func TestParserInChunksOfEverySize(t *testing.T) {
	for stream, want := range streams {
		for chunk := 1; chunk <= len(stream); chunk++ {
			if got := strings.Join(parse(stream, chunk, 0), "; "); got != want {
				t.Fatalf("%q in chunks of %d: got %s, want %s", stream, chunk, got, want)
			}
		}
	}
}

func TestAnOversizedEventCostsOnlyItself(t *testing.T) {
	got := parse("data: "+strings.Repeat("x", 100)+"\n\ndata: a\n\n", 1000, 8)
	if want := []string{`@0 "xxxxxxxx" oversized`, `@108 "a"`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzChunking(f *testing.F) {
	for stream := range streams {
		f.Add(stream, uint8(2))
	}
	f.Fuzz(func(t *testing.T, stream string, chunk uint8) {
		if whole, split := parse(stream, len(stream)+1, 0), parse(stream, int(chunk)+1, 0); !slices.Equal(whole, split) {
			t.Errorf("whole: %q\nsplit: %q", whole, split)
		}
	})
}

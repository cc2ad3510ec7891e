package main

import (
	"archive/tar"
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
)

// counts are the requests of a generated input, by cause.
type counts map[string]int

// causeOf gives one session in 50 a lost leg, and one in 200 a teardown.
func causeOf(session int) string {
	switch {
	case session%200 == 7:
		return "session-teardown"
	case session%50 == 3:
		return "leg-lost"
	}
	return "answered"
}

var epoch = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

// sessionGap makes about 60 sessions overlap.
const sessionGap = 10 * time.Millisecond

func sessionID(n int) string {
	return fmt.Sprintf("%08x-4b1d-4c0f-9e43-%012x", uint32(n)*2654435761, n)
}

// A script is the records of one session, with marks where its id and its times go.
type script struct {
	records  []record
	requests int
}

type record struct {
	start, end time.Duration
	text       string
}

// generator writes sessions whose records interleave in the order of their ends.
type generator struct {
	scripts   map[string]script
	separator string
	// next is the number of the next session.
	next   int
	counts counts
}

// write writes sessions until size bytes are reached.
func (g *generator) write(w io.Writer, size int) {
	type due struct {
		at   time.Time
		text string
	}
	var waiting []due
	for written, separator := 0, ""; written < size || len(waiting) > 0; {
		now := epoch.Add(time.Duration(g.next) * sessionGap)
		if written < size {
			cause := causeOf(g.next)
			s := g.scripts[cause]
			g.counts["answered"] += s.requests - 1
			g.counts[cause]++
			for _, r := range s.records {
				text := strings.Replace(r.text, "@TIME@", now.Add(r.start).Format(time.RFC3339Nano), 1)
				text = strings.ReplaceAll(text, "@SESSION@", sessionID(g.next))
				at, _ := slices.BinarySearchFunc(waiting, now.Add(r.end+1), func(d due, t time.Time) int { return d.at.Compare(t) })
				waiting = slices.Insert(waiting, at, due{now.Add(r.end), text})
				written += len(text)
			}
			g.next++
		}
		for ; len(waiting) > 0 && (written >= size || waiting[0].at.Before(now)); waiting = waiting[1:] {
			fmt.Fprint(w, separator, waiting[0].text)
			separator = g.separator
		}
	}
}

// harScripts makes scripts of real mitmproxy captures, with each tool result padded to payload bytes.
func harScripts(fixtures string, payload int) (map[string]script, error) {
	scripts := map[string]script{}
	padding := strings.Repeat("row 17: caf\\u00e9, ok; ", payload/18)
	for cause, scenario := range map[string]string{"answered": "healthy-sse", "leg-lost": "sse-eof", "session-teardown": "teardown-delete"} {
		data, err := os.ReadFile(filepath.Join(fixtures, scenario, "ts-sdk1.mitm-stream.har"))
		if err != nil {
			return nil, err
		}
		var file struct {
			Log struct{ Entries []jsontext.Value }
		}
		if err := json.Unmarshal(data, &file, json.MatchCaseInsensitiveNames(true)); err != nil {
			return nil, err
		}
		session := string(regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`).Find(data))
		var s script
		var first time.Time
		for _, raw := range file.Log.Entries {
			var entry struct {
				StartedDateTime string
				Time            float64
				Request         struct{ PostData struct{ Text string } }
			}
			if err := json.Unmarshal(raw, &entry, json.MatchCaseInsensitiveNames(true)); err != nil {
				return nil, err
			}
			started, _ := time.Parse(time.RFC3339, entry.StartedDateTime)
			if first.IsZero() {
				first = started
			}
			if strings.Contains(entry.Request.PostData.Text, `"id":`) {
				s.requests++
			}
			_ = raw.Compact(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // It has just been parsed.
			text := strings.NewReplacer(entry.StartedDateTime, "@TIME@", session, "@SESSION@", `\"text\":\"`, `\"text\":\"`+padding).Replace(string(raw))
			start := started.Sub(first)
			s.records = append(s.records, record{start, start + time.Duration(entry.Time*float64(time.Millisecond)), text})
		}
		scripts[cause] = s
	}
	return scripts, nil
}

// logScripts makes scripts of an event log as pino writes it, with a line of the application's own for each call.
func logScripts() map[string]script {
	scripts := map[string]script{}
	for _, cause := range []string{"answered", "leg-lost", "session-teardown"} {
		s := script{requests: 4}
		add := func(ms int, fields string, args ...any) {
			at := time.Duration(ms) * time.Millisecond
			s.records = append(s.records, record{at, at, `{"level":30,"time":"@TIME@","pid":41,"hostname":"agent-1",` + fmt.Sprintf(fields, args...) + "}"})
		}
		event := func(ms int, kind, fields string, args ...any) {
			add(ms, `"mcp_event":"`+kind+`",`+fields+`,"session":"@SESSION@","msg":"mcp"`, args...)
		}
		for id := range s.requests {
			ms := 100 * id
			add(ms, `"job":%d,"queue":"orders","attempt":1,"msg":"looking up the order's stock and price"`, id)
			event(ms+1, "request", `"id":%d,"method":"tools/call","name":"lookup","url":"https://tools.example.com/mcp"`, id)
			event(ms+4, "headers", `"id":%d,"status":200,"content_type":"text/event-stream"`, id)
			if cause == "answered" || id < s.requests-1 {
				event(ms+30, "response", `"id":%d`, id)
				event(ms+31, "settled", `"id":%d,"outcome":"result"`, id)
			} else {
				event(ms+1001, "settled", `"id":%d,"outcome":"timeout"`, id)
			}
			event(ms+50, "leg_end", `"id":%d,"end":"eof"`, id)
		}
		event(map[string]int{"answered": 600, "leg-lost": 1400, "session-teardown": 348}[cause], "session_delete", `"status":200`)
		scripts[cause] = s
	}
	return scripts
}

const (
	harStart = `{"log":{"version":"1.2","creator":{"name":"mitmproxy","version":"12.2.1"},"entries":[` + "\n"
	harEnd   = "\n]}}\n"
)

func (g *generator) writeFile(path, start, end string, size int) error {
	return create(path, func(w io.Writer) error {
		fmt.Fprint(w, start)
		g.write(w, size)
		_, err := fmt.Fprint(w, end)
		return err
	})
}

// writeSmall writes one HAR for each session into dir, and the same into a .tar.gz.
func (g *generator) writeSmall(dir, archive string, files int) error {
	return create(archive, func(w io.Writer) error {
		zipped := gzip.NewWriter(w)
		packed := tar.NewWriter(zipped)
		for n := range files {
			var file bytes.Buffer
			file.WriteString(harStart)
			g.write(&file, 1)
			file.WriteString(harEnd)
			name := fmt.Sprintf("pod-%02d/capture-%05d.har", n%20, n)
			path := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				return err
			}
			if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
				return err
			}
			if err := packed.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(file.Len())}); err != nil {
				return err
			}
			if _, err := file.WriteTo(packed); err != nil {
				return err
			}
		}
		if err := packed.Close(); err != nil {
			return err
		}
		return zipped.Close()
	})
}

func create(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// A bufio.Writer keeps its first error for Flush.
	w := bufio.NewWriterSize(file, 1<<20)
	if err := write(w); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return file.Close()
}

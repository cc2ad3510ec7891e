package main

import (
	"fmt"
	"io"
	"log"
	"path/filepath"

	"mcpaudit/tools/bench/traffic"
)

// A workload is one kind of input, with what it is measured beside.
type workload struct {
	// name picks it on the command line, and title heads its rows.
	name, title string
	// write makes an input of about size bytes, and returns the scan of it and a program that does less with it.
	write  func(b *bench, size int) (scan, beside command)
	target string
	// scales says that it is also measured at ten times the size.
	scales bool
}

var workloads = []workload{
	{name: "har", title: "HAR", write: harWith(0), target: "10, in 100 MB", scales: true},
	{name: "payload", title: "HAR, 20 kB results", write: harWith(20_000), target: "3"},
	{name: "events", title: "event log", write: eventLog, target: "5", scales: true},
	{name: "json", title: "application log, JSON", write: applicationLog(false), target: "0.67, in 100 MB", scales: true},
	{name: "text", title: "application log, text", write: applicationLog(true), target: "0.67, in 100 MB", scales: true},
	{name: "findings", title: "100,000 findings as JSON", write: lostCalls, target: "each in 250 MB", scales: true},
	{name: "tls", title: "TLS and HTTP/2", write: encryptedPackets, target: "5, in 150 MB"},
	{name: "access", title: "access log", write: accessLog, target: "in 100 MB"},
	{name: "files", title: "10,000 small files, 2 jobs", write: smallFiles, target: "1.5"},
	{name: "archive", title: "10,000 small files in a .tar.gz", write: smallFilesPacked, target: "in 100 MB"},
}

// fullSize is the size at which the titles' counts hold.
const fullSize = 200e6

func harWith(payload int) func(*bench, int) (command, command) {
	return func(b *bench, size int) (scan, beside command) {
		path := b.path(size, "capture.har")
		g := b.harGenerator(payload)
		b.check(g.writeFile(path, harStart, harEnd, size))
		return b.scan(g.counts, path), jq(".log.entries | length", path)
	}
}

func (b *bench) harGenerator(payload int) generator {
	scripts, err := harScripts("testdata/fixtures", payload)
	if err != nil {
		log.Fatal(err)
	}
	return generator{scripts: scripts, separator: ",\n", counts: counts{}}
}

func eventLog(b *bench, size int) (scan, beside command) {
	path := b.path(size, "events.log")
	g := generator{scripts: logScripts(), separator: "\n", counts: counts{}}
	b.check(g.writeFile(path, "", "\n", size))
	return b.scan(g.counts, path), jq("empty", path)
}

func applicationLog(asText bool) func(*bench, int) (command, command) {
	return func(b *bench, size int) (scan, beside command) {
		path, want := b.appLog(appLog{text: asText, noise: 500, loseEvery: 50}, size)
		return b.scan(want, path), grep(path)
	}
}

func lostCalls(b *bench, size int) (scan, beside command) {
	const bytesPerCall = 727
	calls := size / (fullSize / 100_000)
	path, want := b.appLog(appLog{loseEvery: 1}, calls*bytesPerCall)
	return b.scan(want, path), command{name: "as text", args: []string{b.binary, "--fail-on=none", path}}
}

func (b *bench) appLog(kind appLog, size int) (path string, want counts) {
	path = b.path(size, "app.log")
	b.check(create(path, func(w io.Writer) error {
		want = kind.write(w, size)
		return nil
	}))
	return path, want
}

func encryptedPackets(b *bench, size int) (scan, beside command) {
	packets, keys := b.path(size, "tls.pcap"), b.path(size, "tls.keys")
	var want traffic.Counts
	b.check(create(keys, func(keyLog io.Writer) error {
		return create(packets, func(w io.Writer) (err error) {
			want, err = traffic.WriteCapture(w, keyLog, size)
			return err
		})
	}))
	tshark := []string{"tshark", "-n", "-q", "-r", packets, "-o", "tls.keylog_file:" + keys, "-z", "http2,tree"}
	return b.scan(counts(want), "--keylog", keys, packets), command{name: "tshark", args: tshark}
}

func accessLog(b *bench, size int) (scan, beside command) {
	path := b.path(size, "access.log")
	var want traffic.Counts
	b.check(create(path, func(w io.Writer) (err error) {
		want, err = traffic.WriteAccessLog(w, size)
		return err
	}))
	return b.scan(counts(want), path), grep(path, "/mcp")
}

func smallFiles(b *bench, size int) (scan, beside command) {
	folder, _, want := b.small(size)
	return b.scan(want, "--jobs=2", folder), b.scan(want, "--jobs=1", folder).named("1 job")
}

func smallFilesPacked(b *bench, size int) (scan, beside command) {
	folder, archive, want := b.small(size)
	return b.scan(want, "--jobs=2", archive), b.scan(want, "--jobs=2", folder).named("unpacked")
}

func (b *bench) small(size int) (folder, archive string, want counts) {
	folder, archive = b.path(size, "small"), b.path(size, "small.tar.gz")
	g := b.harGenerator(0)
	b.check(g.writeSmall(folder, archive, size/(fullSize/10_000)))
	return folder, archive, g.counts
}

func (b *bench) path(size int, name string) string {
	return filepath.Join(b.inputs, fmt.Sprintf("%d-%s", size, name))
}

// grep counts the lines that hold one of five phrases which a person would search for, or one of others.
func grep(path string, others ...string) command {
	args := []string{"grep", "-cF"}
	for _, phrase := range append(others, "mcp_event", "MCP error", "jsonrpc", "SSE stream", "Request timed out") {
		args = append(args, "-e", phrase)
	}
	return command{name: "grep", args: append(args, path)}
}

func jq(filter, path string) command { return command{name: "jq", args: []string{"jq", filter, path}} }

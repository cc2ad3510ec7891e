// Bench measures a full diagnosis beside jq, in one run, on inputs with known
// counts. Run it from the repository's root; it needs jq, GNU time and about 3 GB of disk.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"mcpaudit/report"
)

var (
	megabytes = pflag.Int("megabytes", 200, "the size of the large files; the largest is ten times that")
	files     = pflag.Int("files", 10_000, "the number of small files")
	runs      = pflag.Int("runs", 3, "the number of runs, of which the fastest counts")
	keep      = pflag.String("keep", "", "write the inputs to this `folder`, and leave them there")
)

func main() {
	pflag.Parse()
	dir := *keep
	if dir == "" {
		var err error
		if dir, err = os.MkdirTemp("", "mcpaudit-bench-"); err != nil {
			log.Fatal(err)
		}
	}
	b := bench{dir: dir, binary: filepath.Join(dir, "mcpaudit")}
	err := b.run()
	if *keep == "" {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	dir, binary string
	// err is the first failure, after which nothing more is measured.
	err error
}

// cost is the wall time of the fastest run, and the peak memory of the largest.
type cost struct {
	time time.Duration
	mb   float64
}

func (c cost) String() string { return fmt.Sprintf("%.2f s, %.0f MB", c.time.Seconds(), c.mb) }

func ratio(a, b cost) float64 { return a.time.Seconds() / b.time.Seconds() }

func (b *bench) run() error {
	if out, err := exec.Command("go", "build", "-o", b.binary, "./cmd/mcpaudit").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w: %s", err, out)
	}
	size := *megabytes * 1e6
	fmt.Println("| Input | mcpaudit | Beside | Ratio | Target |\n|---|---|---|---|---|")

	path, want := b.har("default.har", size, 0)
	base, jq := b.scan(want, path), b.measure(nil, "jq", ".log.entries | length", path)
	b.row(fmt.Sprintf("%d MB HAR", *megabytes), base, "jq", jq, ratio(jq, base), "10 times faster, 100 MB")

	path, want = b.har("payload.har", size, 20_000)
	got, jq := b.scan(want, path), b.measure(nil, "jq", ".log.entries | length", path)
	b.row(fmt.Sprintf("%d MB HAR, 20 kB results", *megabytes), got, "jq", jq, ratio(jq, got), "3 times faster")

	path = filepath.Join(b.dir, "events.log")
	g := generator{scripts: logScripts(), separator: "\n", counts: counts{}}
	b.check(g.writeFile(path, "", "\n", size))
	got, jq = b.scan(g.counts, path), b.measure(nil, "jq", "empty", path)
	b.row(fmt.Sprintf("%d MB event log", *megabytes), got, "jq", jq, ratio(jq, got), "5 times faster")

	path, want = b.har("large.har", 10*size, 0)
	got = b.scan(want, path)
	b.row(fmt.Sprintf("%d MB HAR", 10**megabytes), got, "a tenth of it", base, ratio(got, base), "at most 11 times as long, 250 MB")

	folder, archive := filepath.Join(b.dir, "small"), filepath.Join(b.dir, "small.tar.gz")
	g = b.harGenerator(0)
	b.check(g.writeSmall(folder, archive, *files))
	one, two := b.scan(g.counts, "--jobs=1", folder), b.scan(g.counts, "--jobs=2", folder)
	b.row(fmt.Sprintf("%d small files, 2 jobs", *files), two, "1 job", one, ratio(one, two), "1.5 times faster")
	got = b.scan(g.counts, archive)
	b.row("the same in a .tar.gz", got, "unpacked", two, ratio(two, got), "100 MB")
	return b.err
}

func (b *bench) check(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *bench) row(input string, got cost, other string, beside cost, ratio float64, target string) {
	if b.err == nil {
		fmt.Printf("| %s | %v | %s: %v | %.1f | %s |\n", input, got, other, beside, ratio, target)
	}
}

func (b *bench) harGenerator(payload int) generator {
	scripts, err := harScripts("testdata/fixtures", payload)
	if err != nil {
		log.Fatal(err)
	}
	return generator{scripts: scripts, separator: ",\n", counts: counts{}}
}

func (b *bench) har(name string, size, payload int) (string, counts) {
	path, g := filepath.Join(b.dir, name), b.harGenerator(payload)
	b.check(g.writeFile(path, harStart, harEnd, size))
	return path, g.counts
}

// scan measures a diagnosis, which must find exactly the wanted counts.
func (b *bench) scan(want counts, args ...string) cost {
	return b.measure(func(out []byte) error {
		got, err := report.ReadJSON(bytes.NewReader(out))
		if err == nil && !maps.Equal(counts(got.Summary.ByCause), want) {
			err = fmt.Errorf("found %v, want %v", got.Summary.ByCause, want)
		}
		return err
	}, append([]string{b.binary, "--format=json", "--fail-on=none"}, args...)...)
}

func (b *bench) measure(verify func([]byte) error, command ...string) (best cost) {
	peak := filepath.Join(b.dir, "peak")
	for i := 0; i < *runs && b.err == nil; i++ {
		// A child's own peak would start at this process's, which GNU time is too small to raise.
		cmd := exec.Command("time", append([]string{"--format=%M", "--output=" + peak}, command...)...)
		cmd.Stderr = os.Stderr
		start := time.Now()
		out, err := cmd.Output()
		if took := time.Since(start); i == 0 || took < best.time {
			best.time = took
		}
		if err == nil && verify != nil {
			err = verify(out)
		}
		if err != nil {
			b.err = fmt.Errorf("%s: %w", strings.Join(command, " "), err)
			break
		}
		text, err := os.ReadFile(peak)
		b.check(err)
		kib, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
		b.check(err)
		best.mb = max(best.mb, kib*1024/1e6)
	}
	return best
}

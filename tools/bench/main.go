// Bench measures a full diagnosis beside jq, grep and tshark, in one run, on inputs with known
// counts. Run it from the repository's root; it needs those, GNU time and about 3 GB of disk.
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
	"slices"

	"github.com/spf13/pflag"

	"mcpaudit/report"
)

var (
	percent = pflag.Int("percent", 100, "the size of the inputs, as a share of 200 MB or of the count in their title")
	runs    = pflag.Int("runs", 9, "the number of runs of each command")
	only    = pflag.StringSlice("only", nil, "measure only the workloads with these `names`, such as har,events")
	tenfold = pflag.Bool("tenfold", false, "also measure ten times the input, beside ten runs on the input")
	against = pflag.String("against", "", "also measure beside this other `build` of mcpaudit")
	keep    = pflag.String("keep", "", "write the inputs to this `folder`, and leave them there")
)

func main() {
	pflag.Parse()
	if *runs < 1 || *percent < 1 {
		log.Fatal("--runs and --percent must be at least 1")
	}
	chosen, err := chooseWorkloads(*only)
	if err != nil {
		log.Fatal(err)
	}
	dir := *keep
	if dir == "" {
		dir, err = os.MkdirTemp("", "mcpaudit-bench-")
		if err != nil {
			log.Fatal(err)
		}
	}
	b := bench{dir: dir, binary: filepath.Join(dir, "mcpaudit")}
	err = b.run(chosen)
	if *keep == "" {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func chooseWorkloads(names []string) ([]workload, error) {
	if len(names) == 0 {
		return workloads, nil
	}
	var chosen []workload
	for _, name := range names {
		at := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
		if at < 0 {
			return nil, fmt.Errorf("no workload is named %q; see tools/bench/workloads.go", name)
		}
		chosen = append(chosen, workloads[at])
	}
	return chosen, nil
}

type bench struct {
	dir, binary string
	// inputs is the folder of the current workload.
	inputs string
	// err is the first failure, after which nothing more is measured.
	err error
}

func (b *bench) run(chosen []workload) error {
	if out, err := exec.Command("go", "build", "-o", b.binary, "./cmd/mcpaudit").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w: %s", err, out)
	}
	fmt.Println("| Input | mcpaudit | Beside | Times as fast (range) | Target |\n|---|---|---|---|---|")
	for _, w := range chosen {
		b.inputs = filepath.Join(b.dir, w.name)
		b.check(os.MkdirAll(b.inputs, 0o700))
		if b.err != nil {
			break
		}
		b.measureWorkload(w)
		if *keep == "" {
			b.check(os.RemoveAll(b.inputs))
		}
	}
	return b.err
}

func (b *bench) measureWorkload(w workload) {
	size := fullSize / 100 * *percent
	scan, beside := w.write(b, size)
	b.compare(w.title, scan, beside, w.target)
	if *against != "" {
		// The other build may not know this format, so its counts are not checked.
		other := command{name: "the other build", args: append([]string{*against}, scan.args[1:]...)}
		b.compare(w.title, scan, other, "1")
	}
	if *tenfold && w.scales {
		large, _ := w.write(b, 10*size)
		scan.repeats = 9
		b.compare(w.title+", tenfold", large, scan.named("a tenth of it, 10 times"), "0.91")
	}
}

func (b *bench) check(err error) {
	if b.err == nil {
		b.err = err
	}
}

// scan is a diagnosis, which must find exactly the wanted counts.
func (b *bench) scan(want counts, args ...string) command {
	return command{
		args: append([]string{b.binary, "--format=json", "--fail-on=none"}, args...),
		verify: func(out []byte) error {
			got, err := report.ReadJSON(bytes.NewReader(out))
			if err == nil && !maps.Equal(counts(got.Summary.ByCause), want) {
				err = fmt.Errorf("found %v, want %v", got.Summary.ByCause, want)
			}
			return err
		},
	}
}

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// command is what is measured.
type command struct {
	// name is what a row calls it, where it stands beside mcpaudit.
	name string
	args []string
	// repeats is how many more times it runs within one measurement.
	repeats int
	// verify, if set, checks its output.
	verify func([]byte) error
}

func (c command) named(name string) command {
	c.name = name
	return c
}

// cost is the wall time of each run, and the peak memory of the largest.
type cost struct {
	seconds []float64
	mb      float64
}

func (c cost) String() string { return fmt.Sprintf("%.2f s, %.0f MB", median(c.seconds), c.mb) }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// compare prints one row. The commands take turns, and each turn gives a ratio,
// since a shared machine's speed drifts from one minute to the next.
func (b *bench) compare(input string, subject, other command, target string) {
	var got, beside cost
	var ratios []float64
	for i := 0; i < *runs && b.err == nil; i++ {
		b.measure(subject, &got)
		b.measure(other, &beside)
		ratios = append(ratios, beside.seconds[i]/got.seconds[i])
	}
	if b.err == nil {
		fmt.Printf("| %s | %v | %s: %v | %.2f (%.2f to %.2f) | %s |\n",
			input, got, other.name, beside, median(ratios), slices.Min(ratios), slices.Max(ratios), target)
	}
}

// measure adds one run to total.
func (b *bench) measure(c command, total *cost) {
	var seconds float64
	for i := 0; i <= c.repeats && b.err == nil; i++ {
		took, mb, err := c.run(filepath.Join(b.dir, "peak"))
		if err != nil {
			b.err = fmt.Errorf("%s: %w", strings.Join(c.args, " "), err)
		}
		seconds, total.mb = seconds+took.Seconds(), max(total.mb, mb)
	}
	total.seconds = append(total.seconds, seconds)
}

func (c command) run(scratch string) (took time.Duration, mb float64, err error) {
	// A child's own peak would start at this process's, which GNU time is too small to raise.
	cmd := exec.Command("time", append([]string{"--format=%M", "--output=" + scratch}, c.args...)...)
	cmd.Stderr = os.Stderr
	start := time.Now()
	out, err := cmd.Output()
	took = time.Since(start)
	if err == nil && c.verify != nil {
		err = c.verify(out)
	}
	if err != nil {
		return 0, 0, err
	}
	peak, err := os.ReadFile(scratch)
	if err != nil {
		return 0, 0, err
	}
	kib, err := strconv.ParseFloat(strings.TrimSpace(string(peak)), 64)
	return took, kib * 1024 / 1e6, err
}

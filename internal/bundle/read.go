// Package bundle writes and reads the zip that goes with a ticket: the reports,
// and enough redacted evidence to reach their verdicts again.
package bundle

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/go-json-experiment/json"

	"mcpaudit/analyze"
	"mcpaudit/capture"
)

// Version is the version of a bundle's layout.
const Version = 1

// The members that reading needs.
const (
	manifestName = "manifest.json"
	evidenceName = "evidence.jsonl"
)

// manifest says what made a bundle, from what, and how to judge it again.
type manifest struct {
	Version      int     `json:"mcpaudit_bundle"`
	ToolVersion  string  `json:"tool_version"`
	Revealed     bool    `json:"revealed"`
	Join         bool    `json:"join"`
	StuckAfterMs int64   `json:"stuck_after_ms,omitzero"`
	Inputs       []Input `json:"inputs"`
}

// Input is a file that a bundle was made from.
type Input struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Evidence is a set of sources, with the options under which they are judged.
type Evidence struct {
	Sources []analyze.Input
	// Join says that the sources saw one incident.
	Join bool
	// StuckAfter is 0 for the default.
	StuckAfter time.Duration
}

// maxManifest has room for the hashes of some hundred thousand files.
const maxManifest = 64 << 20

// Is reports whether an opened zip is a bundle.
func Is(archive fs.FS) bool {
	if _, err := fs.Stat(archive, evidenceName); err != nil {
		return false
	}
	m, err := readManifest(archive)
	return err == nil && m.Version > 0
}

func readManifest(archive fs.FS) (m manifest, err error) {
	file, err := archive.Open(manifestName)
	if err != nil {
		return m, err
	}
	defer file.Close()
	if json.UnmarshalRead(io.LimitReader(file, maxManifest), &m) != nil {
		return m, errors.New(manifestName + " cannot be read")
	}
	return m, nil
}

// Read returns a bundle's evidence. Each source has the path under which it was bundled.
func Read(archive fs.FS) (Evidence, error) {
	m, err := readManifest(archive)
	if err != nil {
		return Evidence{}, err
	}
	if m.Version > Version {
		return Evidence{}, fmt.Errorf("a bundle of version %d needs a newer mcpaudit", m.Version)
	}
	file, err := archive.Open(evidenceName)
	if err != nil {
		return Evidence{}, err
	}
	defer file.Close()
	result := Evidence{Join: m.Join, StuckAfter: time.Duration(m.StuckAfterMs) * time.Millisecond}
	events := new(analyze.Evidence)
	err = capture.ReadStored(file, func(e capture.Event) { events.Add(e) }, func(source capture.Source) {
		result.Sources = append(result.Sources, analyze.Input{Source: &source, Evidence: events})
		events = new(analyze.Evidence)
	})
	return result, err
}

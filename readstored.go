package mcpaudit

import (
	"archive/zip"
	"bytes"
	"regexp"
	"slices"
	"strings"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/internal/source"
	"mcpaudit/internal/stored"
	"mcpaudit/internal/text"
)

// {"mcpaudit_evidence":1,"source":{"format":"har"}}, below a title of at most four lines.
var evidenceStart = regexp.MustCompile(`^(.*\n){0,4}?\s*\{\s*"mcpaudit_evidence"`)

func isStoredEvidence(head fileHead) bool {
	return mentionsEvidence(head) && evidenceStart.Match(head.text)
}

// mentionsEvidence spares most files the patterns. Its text starts with a rare byte, which makes the search fast.
func mentionsEvidence(head fileHead) bool { return bytes.Contains(head.text, []byte(`_evidence"`)) }

func readStoredEvidence(file *source.File, _ *Options) (*Evidence, error) {
	sources, err := stored.ReadEvidence(text.NewReader(file.Reader))
	nameAsMembers(sources, file.Path())
	return &Evidence{Sources: sources}, err
}

// {"run":"5f1c","mcpaudit_evidence":1,"source":{"format":"log"}}, likewise.
var runStart = regexp.MustCompile(`^(.*\n){0,4}?\s*` + regexp.QuoteMeta(stored.RunPrefix))

func isStdioRecording(head fileHead) bool {
	return mentionsEvidence(head) && runStart.Match(head.text)
}

func readStdioRecording(file *source.File, _ *Options) (*Evidence, error) {
	sources, err := stored.ReadRuns(text.NewReader(file.Reader))
	nameAsMembers(sources, file.Path())
	return &Evidence{Sources: sources}, err
}

// nameAsMembers names stored sources as members of the file that holds them.
func nameAsMembers(sources []analyze.Input, path string) {
	for _, in := range sources {
		in.Source.Path = strings.TrimSuffix(path+source.MemberMark+in.Source.Path, source.MemberMark)
		for n, part := range in.Source.Parts {
			in.Source.Parts[n] = path + source.MemberMark + part
		}
	}
}

// zipReaderFor returns the reader of a zip that is one input as a whole, or nil for an ordinary archive.
func zipReaderFor(archive *source.Zip) func(*source.Zip, *Options) *Evidence {
	switch {
	case isPlaywrightZip(archive):
		return readPlaywrightZip
	case stored.IsBundle(archive):
		return readBundle
	}
	return nil
}

func readBundle(archive *source.Zip, _ *Options) *Evidence {
	manifest, sources, err := stored.ReadBundle(archive)
	if err != nil {
		return unreadable(archive.Whole.Path(), err)
	}
	nameAsMembers(sources, archive.Whole.Path())
	return &Evidence{Sources: sources, Joined: manifest.Join, StuckAfter: time.Duration(manifest.StuckAfterMs) * time.Millisecond}
}

func isPlaywrightHAR(member *zip.File) bool { return member.Name == "har.har" }

// isPlaywrightZip reports whether the archive holds Playwright's HAR, its bodies, and nothing else.
func isPlaywrightZip(archive *source.Zip) bool {
	isOther := func(member *zip.File) bool { return !isPlaywrightHAR(member) && !source.IsAttachment(member) }
	return slices.ContainsFunc(archive.File, isPlaywrightHAR) && !slices.ContainsFunc(archive.File, isOther)
}

func readPlaywrightZip(archive *source.Zip, opts *Options) *Evidence {
	members := archive.File
	file, err := archive.OpenMember(members[slices.IndexFunc(members, isPlaywrightHAR)])
	if err != nil {
		return unreadable(archive.Whole.Path(), err)
	}
	defer file.Close()
	return readFile(file, readHAR, opts)
}

package report

import (
	"bufio"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// Format is one way to write a report.
type Format struct {
	Name string
	// Extensions are the endings of file names that stand for it, such as ".md".
	Extensions []string

	write func(*Report, io.Writer, Style) error
}

// Style adjusts the text format. The others ignore it.
type Style struct {
	// Color adds the escape codes that colour a terminal.
	Color bool
}

// Formats returns every format, the default first.
func Formats() []Format {
	return []Format{
		{"text", []string{".txt"}, (*Report).WriteText},
		{"json", []string{".json"}, plain((*Report).WriteJSON)},
		{"jsonl", []string{".jsonl", ".ndjson"}, plain((*Report).writeJSONLines)},
		{"markdown", []string{".md", ".markdown"}, plain((*Report).writeMarkdown)},
		{"html", []string{".html", ".htm"}, plain((*Report).writeHTML)},
		{"csv", []string{".csv"}, plain((*Report).writeCSV)},
		{"sarif", []string{".sarif"}, plain((*Report).writeSARIF)},
		{"junit", []string{".xml", ".junit"}, plain((*Report).writeJUnit)},
	}
}

func plain(write func(*Report, io.Writer) error) func(*Report, io.Writer, Style) error {
	return func(r *Report, w io.Writer, _ Style) error { return write(r, w) }
}

// FormatNamed returns the format of that name, in any letter case.
func FormatNamed(name string) (Format, bool) {
	return findFormat(func(f Format) bool { return strings.EqualFold(f.Name, name) })
}

// FormatOfFile returns the format that a file name's extension stands for.
func FormatOfFile(path string) (Format, bool) {
	return findFormat(func(f Format) bool { return slices.Contains(f.Extensions, strings.ToLower(filepath.Ext(path))) })
}

func findFormat(match func(Format) bool) (Format, bool) {
	for _, f := range Formats() {
		if match(f) {
			return f, true
		}
	}
	return Format{}, false
}

// Write writes r to w.
func (f Format) Write(w io.Writer, r *Report, style Style) error {
	return buffered(w, func(w io.Writer) error { return f.write(r, w, style) })
}

// buffered keeps the first error of w, so that write need not check each line.
func buffered(w io.Writer, write func(io.Writer) error) error {
	out := bufio.NewWriter(w)
	if err := write(out); err != nil {
		return err
	}
	return out.Flush()
}

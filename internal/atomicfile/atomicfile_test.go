package atomicfile

import (
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
)

func writing(text string, failure error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, failure)
	}
}

func wantOnly(t *testing.T, files int, name, text string) {
	t.Helper()
	listing, _ := os.ReadDir(".")
	if data, err := os.ReadFile(name); string(data) != text || len(listing) != files {
		t.Errorf("%s holds %.20q (%v), want %q; the folder holds %v", name, data, err, text, listing)
	}
}

func TestFailureLeavesTheOldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := Write("out", 0o666, writing("old", nil)); err != nil {
		t.Fatal(err)
	}
	if err := Write("out", 0o666, writing(strings.Repeat("new", 1<<16), io.ErrShortWrite)); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("error = %v", err)
	}
	wantOnly(t, 1, "out", "old")
}

func TestLinkAndPrivacySurvive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such permissions")
	}
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("out", nil, 0o600), os.Symlink("out", "link"), Write("link", 0o666, writing("new", nil))); err != nil {
		t.Fatal(err)
	}
	wantOnly(t, 2, "out", "new")
	if info, err := os.Stat("out"); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file is now %v, %v", info, err)
	}
}

package spool

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

func TestSpool(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	for _, memory := range []int64{0, 4, 9} {
		s := Spool{Memory: memory, Limit: 9}
		for _, piece := range []string{"abc", "def", "ghi"} {
			if _, err := io.WriteString(&s, piece); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := io.WriteString(&s, "j"); !errors.Is(err, ErrFull) {
			t.Errorf("past the limit: error = %v", err)
		}
		if onDisk := s.file != nil; onDisk != (memory < 9) {
			t.Errorf("with memory for %d of 9 bytes: on disk = %v", memory, onDisk)
		}
		if data, err := io.ReadAll(io.NewSectionReader(&s, 1, s.Size())); string(data) != "bcdefghi" || err != nil {
			t.Errorf("read %q, %v", data, err)
		}
		s.Close()
	}
	left, _ := os.ReadDir(os.TempDir())
	for _, file := range left {
		if strings.HasPrefix(file.Name(), "mcpaudit-") {
			t.Errorf("%s is left behind", file.Name())
		}
	}
}

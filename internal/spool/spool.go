// Package spool keeps bytes that have to be read again: in memory while they are
// few, and then in a private temporary file.
package spool

import (
	"bytes"
	"errors"
	"fmt"
	"os"
)

// ErrFull is the error of a write past a Spool's limit.
var ErrFull = errors.New("spool is full")

// Spool is written to the end first, and then read by any number of goroutines.
type Spool struct {
	// Memory is the most bytes kept in memory, and Limit the most kept at all.
	Memory, Limit int64

	data []byte
	file *os.File
	size int64
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

func (s *Spool) Write(p []byte) (int, error) {
	switch size := s.size + int64(len(p)); {
	case size > s.Limit:
		return 0, ErrFull
	case s.file == nil && size <= s.Memory:
		s.data, s.size = append(s.data, p...), size
		return len(p), nil
	case s.file == nil:
		if err := s.spill(); err != nil {
			return 0, fmt.Errorf("no temporary file: %w", err)
		}
	}
	n, err := s.file.Write(p)
	s.size += int64(n)
	return n, err
}

func (s *Spool) spill() error {
	file, err := os.CreateTemp("", "mcpaudit-")
	if err != nil {
		return err
	}
	// A file without a name is gone even after a kill. Windows refuses, and Close tries again.
	_ = os.Remove(file.Name())
	if _, err := file.Write(s.data); err != nil {
		discard(file)
		return err
	}
	s.file, s.data = file, nil
	return nil
}

// ReadAt implements [io.ReaderAt].
func (s *Spool) ReadAt(p []byte, offset int64) (int, error) {
	if s.file != nil {
		return s.file.ReadAt(p, offset)
	}
	return bytes.NewReader(s.data).ReadAt(p, offset)
}

// Close lets go of what was written.
func (s *Spool) Close() {
	if s.file != nil {
		discard(s.file)
	}
	s.file, s.data = nil, nil
}

func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

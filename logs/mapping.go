package logs

// Mapping says how to read a JSON log that is in no known dialect.
type Mapping struct{}

// ParseMapping reads a mapping file.
func ParseMapping([]byte) (*Mapping, error) { return nil, nil }

type mapped struct{}

func newMapped(*stream) reader { return mapped{} }
func (mapped) read(*line) bool { return false }

package logs

import (
	"bufio"
	"bytes"
	"io"

	"mcpaudit/internal/jsonwalk"
)

func split(r io.Reader, f *file) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, f.opts.MaxRecord)
	var l line
	var w jsonwalk.Walker
	for lines.Scan() {
		f.source.Records++
		if len(bytes.TrimSpace(lines.Bytes())) > 0 {
			l.set(&w, f.source.Records, lines.Bytes())
			f.take(&l)
		}
	}
}

package record

import (
	"sync"
	"time"

	"mcpaudit/capture"
)

// clock counts monotonically from one reading of the wall clock. It never gives
// the same time twice, so that order survives a coarse system timer.
type clock struct {
	base time.Time

	mu   sync.Mutex
	last time.Duration
}

func (c *clock) now() capture.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = max(time.Since(c.base), c.last+1)
	return capture.At(c.base.Add(c.last))
}

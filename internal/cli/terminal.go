package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"mcpaudit/internal/source"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// showsColor follows https://no-color.org. The old Windows console prints escape codes as they are.
func showsColor(w io.Writer) bool {
	oldConsole := runtime.GOOS == "windows" && os.Getenv("WT_SESSION")+os.Getenv("TERM")+os.Getenv("TERM_PROGRAM") == ""
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && !oldConsole
}

// redrawEvery is also how long a scan runs before it shows a bar at all.
const redrawEvery = 250 * time.Millisecond

// bar shows the progress of a scan on a terminal, and nothing elsewhere.
type bar struct {
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	drawn *progressbar.ProgressBar
}

func startBar(w io.Writer, paths []string, progress *source.Progress) *bar {
	ctx, cancel := context.WithCancel(context.Background())
	b := &bar{cancel: cancel}
	if isTerminal(w) {
		b.running.Go(func() { b.run(ctx, w, paths, progress) })
	}
	return b
}

func (b *bar) run(ctx context.Context, w io.Writer, paths []string, progress *source.Progress) {
	total := source.Size(ctx, paths)
	if total == 0 {
		total = -1
	}
	widget := progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(20), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
		progressbar.OptionShowTotalBytes(true), progressbar.OptionSetPredictTime(true), progressbar.OptionSetSpinnerChangeInterval(0))
	widget.StartWithoutRender()
	for ticks := time.Tick(redrawEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		done := progress.Bytes.Load()
		if total > 0 {
			// A bar that is full stops drawing, and a file may have grown.
			done = min(done, total-1)
		}
		b.mu.Lock()
		b.drawn = widget
		_ = widget.Set64(done)
		widget.Describe(fmt.Sprintf("%d files", progress.Files.Load()))
		b.mu.Unlock()
	}
}

// above takes the bar off the screen while write runs.
func (b *bar) above(write func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drawn != nil {
		_ = b.drawn.Clear()
		b.drawn = nil
	}
	write()
}

func (b *bar) stop() {
	b.cancel()
	b.running.Wait()
	b.above(func() {})
}

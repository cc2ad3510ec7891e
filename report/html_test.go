package report

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"mcpaudit/capture"
)

func TestHTMLOfTenThousandFindingsStaysSmall(t *testing.T) {
	if testing.Short() {
		t.Skip("writes 10,000 findings")
	}
	page := write(t, "html", build(Options{}, crowd(10_000, 5)))
	if rows := strings.Count(page, ` class="row"`); len(page) >= 10e6 || rows != 10_000 {
		t.Errorf("%d rows in %d bytes", rows, len(page))
	}
	holds(t, page[len(page)-5000:], "shows 10,000 of 10,000 listed requests", "without their evidence")
}

func TestHTMLDrawsUnknownTimesAsUnknown(t *testing.T) {
	r := newRecording("bare.jsonl")
	r.Evidence.Add(capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "1", Method: "ping"})
	holds(t, write(t, "html", build(Options{}, r)), `<i class="unknown" style="left:0%;width:100%"><b>times not recorded</b></i>`, `!<i class="leg" style`, "!NaN")
}

func TestHTMLKeepsAWastedWaitWideEnoughToSee(t *testing.T) {
	const hour = 3600_000
	r := newRecording("day.har").lost(call(1, 0)).lost(call(2, 3000)).lost(call(3, hour))
	r.open(call(0, 0), "DELETE", 5*hour)
	r.add(5*hour, capture.Event{Kind: capture.KindHeaders, Status: 200})
	page := write(t, "html", build(Options{}, r))
	bars := regexp.MustCompile(`class="wasted" style="left:[\d.]+%;width:(\d+)`).FindAllStringSubmatch(page, -1)
	if len(bars) != 4 || slices.ContainsFunc(bars, func(bar []string) bool { return len(bar[1]) < 2 }) {
		t.Errorf("want an example and three rows of at least 10%%, got %q", bars)
	}
	holds(t, page, ", later <small>", "DELETE of the session", `!<i class="m delete"`)
}

// browser is a Chromium that notes every address that its pages ask for.
type browser struct {
	ctx   context.Context
	mutex sync.Mutex
	asked []string
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	path := ""
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if found, err := exec.LookPath(name); err == nil && path == "" {
			path = found
		}
	}
	if path == "" && os.Getenv("CI") == "true" {
		t.Fatal("Chromium is not installed")
	} else if path == "" || testing.Short() {
		t.Skip("needs Chromium, and no -short")
	}
	// The sandbox needs privileges that containers lack, and the pages are our own.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	b := new(browser)
	b.ctx, stop = chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		if e, ok := event.(*network.EventRequestWillBeSent); ok {
			b.mutex.Lock()
			defer b.mutex.Unlock()
			b.asked = append(b.asked, e.Request.URL)
		}
	}))
	t.Cleanup(stop)
	return b
}

func (b *browser) do(t *testing.T, actions ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		t.Fatal(err)
	}
}

func (b *browser) open(t *testing.T, r *Report) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(write(t, "html", r)), 0o600); err != nil {
		t.Fatal(err)
	}
	b.do(t, chromedp.Navigate((&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()))
}

func (b *browser) want(t *testing.T, expression, want string) {
	t.Helper()
	if got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")); got != want {
		t.Errorf("%s = %s (%v), want %s", expression, got, err, want)
	}
}

func command[P any](cmd cdp.Command[P, cdp.Empty], params P) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, cmd, params)
		return err
	})
}

func media(medium, scheme string) chromedp.Action[chromedp.Void] {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	return command(emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: medium, Features: features})
}

func TestHTMLInChromium(t *testing.T) {
	b := newBrowser(t)
	const openAll = `document.querySelectorAll("details").forEach(d => d.open = true)`
	const visibleRows = `[...document.querySelectorAll(".row")].filter(r => r.checkVisibility()).length`
	mixed := build(Options{All: true}, incident(), crowd(6, 2))

	t.Run("captured text is only text", func(t *testing.T) {
		b.open(t, attacked(Options{Reveal: true}, 12))
		b.want(t, `[document.scripts.length, document.images.length, document.links.length]`, "1,0,1")
		b.want(t, `document.querySelector("#incidents").innerText.includes("<script>alert(1)</script>")`, "true")
		b.want(t, `document.links[0].href`, upstream+"2739")
	})
	t.Run("the wasted wait is to scale", func(t *testing.T) {
		b.open(t, mixed)
		b.want(t, `Math.round(document.querySelector(".large .wasted").offsetWidth / document.querySelector(".large .leg").offsetWidth)`, "18")
	})
	t.Run("filters", func(t *testing.T) {
		b.open(t, mixed)
		b.want(t, visibleRows, "9")
		b.do(t, chromedp.SendKeys(chromedp.CSS(`select[name="class"]`), kb.ArrowDown))
		b.want(t, visibleRows, "7")
		b.do(t, chromedp.SendKeys(chromedp.CSS(`select[name="tool"]`), kb.ArrowDown))
		b.want(t, visibleRows+`+ ", " + document.querySelector("output").value`, "1, 1 of 9 shown")
	})
	t.Run("filters on a long page", func(t *testing.T) {
		b.open(t, build(Options{}, crowd(htmlLong, 1), incident()))
		b.do(t, chromedp.SendKeys(chromedp.CSS(`select[name="tool"]`), kb.ArrowDown))
		b.want(t, `document.querySelectorAll(".sheet:not([hidden])").length + ", " + document.querySelector("output").value`, "1, 1 of 301 shown")
	})
	t.Run("a row opens by keyboard", func(t *testing.T) {
		b.open(t, mixed)
		b.do(t, chromedp.Focus(chromedp.CSS(`select[name="tool"]`)), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
		b.want(t, `document.querySelector(".row .timeline").checkVisibility()`, "true")
	})
	t.Run("dark on screen, light in print", func(t *testing.T) {
		b.open(t, mixed)
		b.do(t, media("screen", "dark"))
		b.want(t, `getComputedStyle(document.body).color`, "rgb(230, 234, 240)")
		b.do(t, media("print", "dark"))
		b.want(t, `getComputedStyle(document.body).color`, "rgb(26, 32, 41)")
		b.do(t, media("screen", "light"))
	})
	t.Run("phone width", func(t *testing.T) {
		b.do(t, chromedp.EmulateViewport(360, 740))
		for _, r := range []*Report{mixed, attacked(Options{Reveal: true}, 12)} {
			b.open(t, r)
			b.want(t, "("+openAll+", document.documentElement.scrollWidth <= innerWidth)", "true")
		}
	})
	t.Run("without JavaScript", func(t *testing.T) {
		b.do(t, command(emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
		b.open(t, mixed)
		b.want(t, visibleRows+`+ ", " + document.querySelector("#filters").checkVisibility()`, "9, false")
	})
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.asked) == 0 || slices.ContainsFunc(b.asked, func(address string) bool { return !strings.HasSuffix(address, "/report.html") }) {
		t.Errorf("want the pages alone to be loaded, got %q", b.asked)
	}
}

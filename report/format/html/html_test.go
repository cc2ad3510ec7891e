package html_test

import (
	"context"
	"fmt"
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
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"mcpaudit/capture"
	"mcpaudit/report"
	. "mcpaudit/report/internal/reporttest"
)

func TestHTMLOfTenThousandFindingsStaysSmall(t *testing.T) {
	if os.Getenv("MCPAUDIT_LONG_TESTS") == "" {
		t.Skip("writes 10,000 findings; set MCPAUDIT_LONG_TESTS")
	}
	page := Write(t, "html", Build(report.Options{}, Crowd(10_000, 5)))
	if rows := strings.Count(page, ` class="row"`); len(page) >= 10e6 || rows != 10_000 {
		t.Errorf("%d rows in %d bytes", rows, len(page))
	}
	Holds(t, page[len(page)-5000:], "shows 10,000 of 10,000 listed requests", "without their evidence")
}

func TestHTMLDrawsUnknownTimesAsUnknown(t *testing.T) {
	r := NewRecording("bare.jsonl")
	r.Evidence.Add(capture.Event{Kind: capture.KindRequest, From: capture.Client, ID: "1", Method: "ping"})
	Holds(t, Write(t, "html", Build(report.Options{}, r)), `<i class="unknown" style="left:0%;width:100%"><b>times not recorded</b></i>`, `!<i class="leg" style`, "!NaN")
}

func TestHTMLKeepsAWastedWaitWideEnoughToSee(t *testing.T) {
	const hour = 3600_000
	r := NewRecording("day.har").Lost(Call(1, 0)).Lost(Call(2, 3000)).Lost(Call(3, hour))
	r.Open(Call(0, 0), "DELETE", 5*hour)
	r.Add(5*hour, capture.Event{Kind: capture.KindHeaders, Status: 200})
	page := Write(t, "html", Build(report.Options{}, r))
	bars := regexp.MustCompile(`class="wasted" style="left:[\d.]+%;width:(\d+)`).FindAllStringSubmatch(page, -1)
	if len(bars) != 4 || slices.ContainsFunc(bars, func(bar []string) bool { return len(bar[1]) < 2 }) {
		t.Errorf("want an example and three rows of at least 10%%, got %q", bars)
	}
	Holds(t, page, ", later <small>", "client ended the session", `!<i class="m delete"`)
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

func (b *browser) open(t *testing.T, r *report.Report) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(Write(t, "html", r)), 0o600); err != nil {
		t.Fatal(err)
	}
	b.do(t, chromedp.Navigate((&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()))
}

// want waits for the value, since a page handles a key or a followed link in a later task.
func (b *browser) want(t *testing.T, expression, want string) {
	t.Helper()
	deadline := time.Now().Add(20 * time.Second)
	for {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			t.Errorf("%s = %s (%v), want %s", expression, got, err, want)
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func command[P any](cmd cdp.Command[P, cdp.Empty], params P) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, cmd, params)
		return err
	})
}

// pressEnter presses the key as one event, as a keyboard does. [chromedp.KeyEvent] sends its character
// apart, which then reaches whatever has taken the focus meanwhile, and presses that too.
func pressEnter() chromedp.Action[chromedp.Void] {
	down := kb.Encode('\r')[0]
	down.Text = "\r"
	return command(input.DispatchKeyEvent, *down)
}

func media(medium, scheme string) chromedp.Action[chromedp.Void] {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	return command(emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: medium, Features: features})
}

func TestHTMLInChromium(t *testing.T) {
	b := newBrowser(t)
	const openAll = `document.querySelectorAll("details").forEach(d => d.open = true)`
	const visibleRows = `[...document.querySelectorAll(".row")].filter(r => r.checkVisibility()).length`
	mixed := Build(report.Options{All: true}, Incident(), Crowd(6, 2))
	fleet := Build(report.Options{By: "version"}, Fleet())

	t.Run("captured text is only text", func(t *testing.T) {
		b.open(t, Attacked(report.Options{Reveal: true}, 12))
		b.want(t, `[document.scripts.length, document.images.length, document.querySelectorAll("a[href]:not(.mark)").length]`, "1,0,1")
		b.want(t, `document.querySelector("#incidents").innerText.includes("<script>alert(1)</script>")`, "true")
		b.want(t, `document.querySelector("#incidents a").href`, "https://github.com/modelcontextprotocol/typescript-sdk/issues/2739")
	})
	t.Run("the wasted wait is to scale", func(t *testing.T) {
		b.open(t, mixed)
		b.want(t, "("+openAll+`, Math.round(document.querySelector(".large .wasted").offsetWidth / document.querySelector(".large .leg").offsetWidth))`, "18")
	})
	t.Run("filters", func(t *testing.T) {
		b.open(t, mixed)
		b.want(t, "("+openAll+", "+visibleRows+")", "9")
		b.do(t, chromedp.SendKeys(chromedp.CSS(`select[name="cause"]`), kb.ArrowDown+kb.ArrowDown))
		b.want(t, visibleRows, "7")
		b.do(t, chromedp.SendKeys(chromedp.CSS(`select[name="tool"]`), kb.ArrowDown))
		b.want(t, visibleRows+`+ ", " + document.querySelector("output").value`, "1, 1 of 3 incidents, 1 of 9 requests")
	})
	t.Run("a search on a long page", func(t *testing.T) {
		b.open(t, Build(report.Options{}, Crowd(300, 1), Incident()))
		b.do(t, chromedp.SendKeys(chromedp.CSS(`input[name="text"]`), "INCIDENT.har"+kb.Enter))
		b.want(t, `document.querySelectorAll(".sheet:not([hidden])").length + ", " + document.querySelector("output").value`,
			"1, 1 of 2 incidents, 1 of 301 requests")
	})
	t.Run("an incident opens by keyboard", func(t *testing.T) {
		b.open(t, fleet)
		const secondIsOpen = `document.querySelector("#incident-2 .timeline").checkVisibility()`
		b.want(t, secondIsOpen, "false")
		b.do(t, chromedp.Focus(chromedp.CSS(`input[name="text"]`)), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
		b.want(t, secondIsOpen, "true")
		b.open(t, fleet)
		b.do(t, chromedp.Focus(chromedp.CSS(`a[href="#incident-2"]`)), pressEnter())
		b.want(t, secondIsOpen, "true")
	})
	for _, width := range []int64{1280, 360} {
		t.Run(fmt.Sprint("a fleet at ", width), func(t *testing.T) {
			b.do(t, chromedp.EmulateViewport(width, 800))
			b.open(t, fleet)
			b.want(t, `document.documentElement.scrollHeight < 3 * innerHeight`, "true")
			b.want(t, `[...document.querySelectorAll(".mark")].map(m => m.innerText.trim())`, "1. leg-lost,2. leg-lost,error -32603")
			// The first incident took the first of the two days.
			b.want(t, `Math.round(10 * document.querySelector(".mark i").offsetWidth / document.querySelector(".columns").offsetWidth)`, "5")
			b.want(t, `new Set([...document.querySelectorAll(".columns:not(.traffic) i")].map(i => getComputedStyle(i).background)).size`, "2")
			b.want(t, `(boxes => boxes.length >= 4 && boxes.every((box, n) => n == 0 || boxes[n - 1].right <= box.left))(
				[...document.querySelectorAll("#chart .axis i")].filter(i => getComputedStyle(i).color != "rgba(0, 0, 0, 0)").map(i => i.getBoundingClientRect()))`, "true")
			b.want(t, "("+openAll+`, document.querySelector(".timeline td:nth-child(2)").offsetWidth > 280)`, "true")
			b.want(t, `document.documentElement.scrollWidth <= innerWidth`, "true")
		})
	}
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
		for _, r := range []*report.Report{mixed, Attacked(report.Options{Reveal: true}, 12)} {
			b.open(t, r)
			b.want(t, "("+openAll+", document.documentElement.scrollWidth <= innerWidth)", "true")
		}
	})
	t.Run("without JavaScript", func(t *testing.T) {
		b.do(t, command(emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
		b.open(t, mixed)
		b.want(t, "("+openAll+", "+visibleRows+`)+ ", " + document.querySelector("#filters").checkVisibility()`, "9, false")
	})
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.asked) == 0 || slices.ContainsFunc(b.asked, func(address string) bool { return !strings.HasSuffix(address, "/report.html") }) {
		t.Errorf("want the pages alone to be loaded, got %q", b.asked)
	}
}

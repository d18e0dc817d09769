//go:build browser

package console_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/shardcron/shardcron/internal/cmdtest"
)

// tab is a page in a real Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func (f *fixture) openTab(url string) *tab {
	f.t.Helper()
	// The defaults also turn off the browser's background traffic.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1200, 700),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("accept-lang", "en"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, closeBrowser := chromedp.NewExecAllocator(context.WithoutCancel(f.t.Context()), options...)
	f.t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	f.t.Cleanup(closeTab)
	b := &tab{f.t, ctx}
	check(f.t, chromedp.Do(ctx, chromedp.Navigate(url)))
	f.t.Cleanup(func() {
		if f.t.Failed() {
			f.t.Logf("the page reads:\n%s", b.eval("document.body.innerText"))
		}
	})
	return b
}

// eval returns a script's value as text, or its error.
func (b *tab) eval(script string) string {
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		return err.Error()
	}
	return value
}

// await outlasts navigations.
func (b *tab) await(condition string) {
	b.t.Helper()
	cmdtest.Eventually(b.t, condition, func() bool { return b.eval("document.readyState === 'complete' && !!("+condition+")") == "true" })
}

func (b *tab) awaitText(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q).innerText.includes(%q)", selector, text))
}

func (b *tab) awaitCount(selector string, n int) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, n))
}

// press focuses a control and presses Enter, so every test shows that the keyboard is enough.
func (b *tab) press(selector string) {
	b.t.Helper()
	b.typeInto(selector, "\r")
}

func (b *tab) typeInto(selector, keys string) {
	b.t.Helper()
	// A dialog that opens must take the focus.
	b.await(`(d => !d || d.contains(document.activeElement) && d !== document.activeElement)(document.querySelector("dialog:popover-open"))`)
	b.await(fmt.Sprintf("(e => (e.focus(), e.select?.(), e === document.activeElement))(document.querySelector(%q))", selector))
	// Text goes in at once, since each key would be three round trips to the browser.
	text, enter := strings.CutSuffix(keys, "\r")
	if text != "" {
		_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
		check(b.t, err)
	}
	if enter {
		check(b.t, chromedp.Do(b.ctx, chromedp.KeyEvent("\r")))
	}
}

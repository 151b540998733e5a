package console

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// page is a browser tab on a node's console.
type page struct {
	t   *testing.T
	ctx context.Context
}

// startBrowser returns the context of a Chromium that lasts as long as t.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	require.NoError(t, err, "the console's tests need Chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))

	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("about:blank")))
	return ctx
}

// openTab opens an empty tab. A script error, a breach of the content security
// policy or a file that is missing fails the test.
func openTab(browser context.Context, t *testing.T) page {
	t.Helper()
	ctx, cancel := context.WithTimeout(browser, 4*time.Minute)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			refusedByAPI := message.Source == "network" && strings.Contains(message.URL, "/api/")
			if message.IsException() || message.Type == "error" && !refusedByAPI {
				t.Errorf("in the browser's console: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		cancel()
		<-read
	})

	p := page{t, ctx}
	p.do(chromedp.EmulateViewport(1280, 900))
	return p
}

func (p page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, actions...))
}

func (p page) press(keys ...string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

func (p page) click(selector string) {
	p.t.Helper()
	p.awaitShown(selector, true)
	p.awaitValue(fmt.Sprintf(`void document.querySelector(%q).scrollIntoView({block: "center"})`, selector), "undefined")
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

// fill types text over whatever a field holds.
func (p page) fill(selector, text string) {
	p.t.Helper()
	p.awaitShown(selector, true)
	p.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent("a", chromedp.KeyModifiers(kb.ModifierCtrl)))
	p.press(kb.Backspace, text)
}

// choose picks an option of a list.
func (p page) choose(selector, value string) {
	p.t.Helper()
	p.awaitShown(selector, true)
	p.awaitValue(fmt.Sprintf(`((list) => {
		list.value = %q;
		for (const type of ["input", "change"]) list.dispatchEvent(new Event(type, {bubbles: true}));
		return list.value;
	})(document.querySelector(%q))`, value, selector), value)
}

func (p page) signIn(token string) {
	p.t.Helper()
	p.fill("#token", token+kb.Enter)
}

// await waits until a JavaScript expression, as a string, satisfies check.
func (p page) await(expression string, check func(c *assert.CollectT, value string)) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		require.NoError(c, err)
		check(c, value)
	}, 30*time.Second, 50*time.Millisecond, expression)
}

func (p page) awaitValue(expression, want string) {
	p.t.Helper()
	p.await(expression, func(c *assert.CollectT, value string) { assert.Equal(c, want, value) })
}

func (p page) awaitShown(selector string, shown bool) {
	p.t.Helper()
	p.awaitValue(fmt.Sprintf("document.querySelector(%q)?.checkVisibility() ?? false", selector), fmt.Sprint(shown))
}

func (p page) awaitCount(selector string, count int) {
	p.t.Helper()
	p.awaitValue(fmt.Sprintf("document.querySelectorAll(%q).length", selector), fmt.Sprint(count))
}

func (p page) awaitFocus(selector string) {
	p.t.Helper()
	p.awaitValue(fmt.Sprintf("document.activeElement.matches(%q)", selector), "true")
}

// awaitInSight waits until an element is in the window, with nothing over it.
func (p page) awaitInSight(selector string) {
	p.t.Helper()
	p.awaitValue(fmt.Sprintf(`((element, box = element.getBoundingClientRect()) =>
		element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)))(document.querySelector(%q))`, selector), "true")
}

// awaitStale waits until the label of a figure does, or does not, call it stale.
func (p page) awaitStale(selector string, stale bool) {
	p.t.Helper()
	p.awaitValue(fmt.Sprintf(`getComputedStyle(document.querySelector(%q), "::after").content.includes("stale")`, selector+" .scope"), fmt.Sprint(stale))
}

// awaitText waits until an element shows every one of texts.
func (p page) awaitText(selector string, texts ...string) {
	p.t.Helper()
	p.awaitShown(selector, true)
	p.await(fmt.Sprintf("document.querySelector(%q)?.innerText", selector), func(c *assert.CollectT, shown string) {
		for _, text := range texts {
			assert.Contains(c, shown, text)
		}
	})
}

func (p page) text(selector string) string {
	p.t.Helper()
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q).innerText", selector)))
	require.NoError(p.t, err)
	return text
}

// snap saves a picture of the page in the directory that CONSOLE_SCREENSHOTS
// names, if it is set.
func (p page) snap(name string) {
	p.t.Helper()
	if dir := os.Getenv("CONSOLE_SCREENSHOTS"); dir != "" {
		png, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		require.NoError(p.t, err)
		require.NoError(p.t, os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600))
	}
}

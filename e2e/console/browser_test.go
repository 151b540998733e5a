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

	"github.com/frond-id/frond/internal/testbed"
)

// page is a browser tab on a node's console.
type page struct {
	t   *testing.T
	ctx context.Context
}

// openConsole starts Chromium on a node's console. A script error, a breach of
// the content security policy or a file that is missing fails the test.
func openConsole(t *testing.T, node *testbed.Node) page {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	require.NoError(t, err, "the console's tests need Chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))

	ctx, cancel := context.WithTimeout(context.Background(), 4*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			refusedByAPI := message.Source == "network" && strings.HasPrefix(message.URL, node.URL+"/api/")
			if message.IsException() || message.Type == "error" && !refusedByAPI {
				t.Errorf("in the browser's console: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		cancel()
		<-read
	})

	p := page{t, ctx}
	p.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(node.URL))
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
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

// fill types text over whatever a field holds.
func (p page) fill(selector, text string) {
	p.t.Helper()
	p.awaitShown(selector, true)
	p.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent("a", chromedp.KeyModifiers(kb.ModifierCtrl)))
	p.press(kb.Backspace, text)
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

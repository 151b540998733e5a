package console

import (
	"fmt"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/frond-id/frond/internal/testbed"
)

func worksByKeyboard(s scene) {
	s.awaitFocus("#token")
	s.press(testbed.AdminToken, kb.Enter)
	s.awaitText("#tag-rows", "demo")
	s.press("/")
	s.awaitFocus("#search")
	s.press(kb.Backspace) // chromedp types a key even when the page has cancelled it
	s.press(kb.Tab, kb.Enter)
	s.awaitFocus(field("biz_tag"))
	s.press("a-first", kb.Enter)
	s.awaitFocus("#close-usage")
	s.press(kb.Enter)
	s.awaitText("#tag-rows", "a-first")
	s.awaitFocus("#add-tag")

	// New figures and a new row leave the focus where it is.
	s.press(kb.Tab, kb.Tab)
	s.add(`{"biz_tag":"a"}`)
	s.take("a-first", 1)
	s.awaitText(rowOf("a-first"), "1,001", "999 IDs")
	s.awaitCount("#tag-rows tr", 3)
	s.awaitFocus(editButton("a-first"))

	s.press(kb.Enter)
	s.awaitFocus(field("description"))
	s.press(kb.Escape)
	s.awaitFocus(editButton("a-first"))
	s.press(kb.Tab, kb.Tab, kb.Tab, kb.Enter)
	s.awaitText("#tags details", "The next ID that no node has taken")
	s.awaitCount("body [title]", 0)
	s.awaitValue("[...document.querySelectorAll('input, select')].filter(e => !e.labels.length && !e.ariaLabel).length", "0")
}

func worksOnAPhone(s scene) {
	const tooSmall = `[...document.querySelectorAll("button, select, summary, label.check, input:not([type=checkbox])")]
		.filter((e) => e.checkVisibility() && Math.min(e.offsetWidth, e.offsetHeight) < 44).map((e) => e.outerHTML)`
	s.add(`{"biz_tag":"order","description":"Shop orders","max_id":"48000000","max_value":"2147483647"}`)
	s.take("order", 300)
	s.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile, chromedp.EmulateTouch))
	s.awaitShown("#sign-in", true)
	s.awaitValue(tooSmall, "")
	s.signInAsAdmin()
	s.awaitText(rowOf("order"), "Max ID\ncluster", "IDs/s\nthis node")
	s.click("#workers summary")
	s.awaitText("#workers details", "That node's clock minus this node's")
	s.awaitValue(tooSmall, "")
	s.snap("phone")

	s.click("#add-tag")
	s.choose(field("format"), "template")
	s.awaitValue(tooSmall, "")
	s.awaitInSight("#save-tag")
	s.awaitValue("editor.scrollWidth <= editor.clientWidth", "true")
}

func fitsANarrowWindowInTwoTones(s scene) {
	const brokenGroups = `[...document.querySelectorAll("#tag-rows td, #tag-rows td *")].flatMap((e) => [...e.childNodes])
		.flatMap((node) => [...node.data?.matchAll(/\d+,?/g) ?? []].filter(({0: group, index}) => {
			const range = new Range();
			range.setStart(node, index);
			range.setEnd(node, index + group.length);
			return range.getClientRects().length > 1;
		}))`
	long := fmt.Sprintf("%0128d", 0)
	s.add(`{"biz_tag":"` + long + `","max_id":"9000000000000000000","max_value":"9100000000000000000","description":"` + long + long + `"}`)
	s.take(long, 300)
	s.signInAsAdmin()
	s.awaitText("#health", long)
	for _, width := range []int64{1160, 1000, 700, 360, 320} {
		s.do(chromedp.EmulateViewport(width, 740))
		s.awaitValue(brokenGroups, "")
		s.awaitValue("document.documentElement.scrollWidth <= document.documentElement.clientWidth", "true")
	}

	const isDark = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128"
	s.awaitValue(isDark, "false")
	s.click("#theme")
	s.do(chromedp.Reload())
	s.awaitValue(isDark, "true")
	s.awaitText("#tag-rows", "demo")
	s.snap("narrow-dark")
}

// Package console drives the console of real nodes in Chromium.
package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

const readToken = "console-read"

// scene is a standalone node and a tab on its console.
type scene struct {
	page
	node *testbed.Node
}

func TestConsole(t *testing.T) {
	binary := testbed.New(t).BuildFrond()
	for name, test := range map[string]func(scene){
		"SignsInAndOut":               signsInAndOut,
		"ReadTokenOnlyReads":          readTokenOnlyReads,
		"MarkupStaysText":             markupStaysText,
		"LargeIDsStayExact":           largeIDsStayExact,
		"EditsABusyTag":               editsABusyTag,
		"AddsStrictAndFormattedTags":  addsStrictAndFormattedTags,
		"SearchesAndPages":            searchesAndPages,
		"ShowsAQuietTagAmongBusyOnes": showsAQuietTagAmongBusyOnes,
		"WorksByKeyboard":             worksByKeyboard,
		"FitsANarrowWindowInTwoTones": fitsANarrowWindowInTwoTones,
		"SaysWhenTheNodeIsGone":       saysWhenTheNodeIsGone,
	} {
		t.Run(name, func(t *testing.T) {
			node := testbed.New(t).StartNode(binary, testbed.Env{"FROND_READ_TOKEN": readToken})
			node.WaitReady()
			test(scene{openConsole(t, node), node})
		})
	}
	t.Run("FollowsAClusterThroughAnOutage", func(t *testing.T) { followsACluster(t, binary) })
}

func (s scene) signInAsAdmin() {
	s.t.Helper()
	s.signIn(testbed.AdminToken)
	s.awaitText("#tag-rows", "demo")
}

func (s scene) stored(tag string) testbed.Reply {
	return s.node.Call(http.MethodGet, "/api/admin/tags/"+url.PathEscape(tag), "")
}

func (s scene) take(tag string, count int) string {
	s.t.Helper()
	reply := s.node.Take("/api/segment/get/"+url.PathEscape(tag), count)
	require.NoError(s.t, reply.Err())
	return reply.Body
}

func (s scene) save() {
	s.t.Helper()
	s.click("#save-tag")
	s.awaitShown("#editor", false)
}

func editButton(tag string) string { return fmt.Sprintf("button[aria-label=%q]", "Edit "+tag) }

func rowOf(tag string) string { return "tr:has(" + editButton(tag) + ")" }

func signsInAndOut(s scene) {
	s.signIn("not-the-令牌")
	s.awaitText("#sign-in-error", "does not accept that token")
	s.awaitShown("#dashboard", false)
	s.snap("sign-in")

	s.signInAsAdmin()
	s.awaitText("#health", "SQLite", "Worker 0")
	s.do(chromedp.Reload())
	s.awaitText("#tag-rows", "demo")
	s.awaitValue("performance.getEntriesByType('resource').filter(r => !r.name.startsWith(location.origin)).length", "0")

	s.click("#sign-out")
	s.awaitShown("#sign-in", true)
	s.awaitValue("sessionStorage.length + localStorage.length", "0")
	s.awaitCount("#tag-rows tr", 0)
}

func readTokenOnlyReads(s scene) {
	s.signIn(readToken)
	s.awaitText("#tag-rows", "demo")
	s.awaitText("#read-only", "Read-only")
	s.awaitShown("#add-tag", false)
	s.awaitShown(editButton("demo"), false)
	s.snap("read-only")

	// An open console meets a 403 when the node restarts with its token demoted.
	s.click("#sign-out")
	s.signInAsAdmin()
	s.node.Stop()
	s.node.Env["FROND_ADMIN_TOKEN"], s.node.Env["FROND_READ_TOKEN"] = "another", testbed.AdminToken
	s.node.Start()
	s.click("#add-tag")
	s.fill("[name=biz_tag]", "order"+kb.Enter)
	s.awaitText("#editor-error", "this token can only read")
	assert.Equal(s.t, "unknown_tag", s.stored("order").Code())
}

func markupStaysText(s scene) {
	const (
		name        = `<img src=x onerror="alert('订单')"> & 100% #1?`
		description = `</td><script>alert("x")</script> it's "quoted" &amp; <b>bold</b>`
	)
	s.signInAsAdmin()
	s.click("#add-tag")
	s.fill("[name=biz_tag]", name)
	s.fill("[name=description]", description)
	s.save()
	s.awaitText("#tag-rows", name, description)

	var tag struct {
		Description string `json:"description"`
	}
	require.NoError(s.t, json.Unmarshal([]byte(s.stored(name).Body), &tag))
	assert.Equal(s.t, description, tag.Description)

	s.take(name, 100)
	s.awaitText("#health", name)
	s.snap("markup")
	s.click(editButton(name))
	s.awaitText("#editor-title", name)
	s.awaitValue("document.querySelector('[name=description]').value", description)
	s.click("#remove-tag")
	s.awaitText("#removal-title", name)
	s.awaitCount("main img, dialog img, body script, #tag-rows b", 0)
	s.snap("removal")

	s.click("#confirm-removal")
	s.awaitCount("#tag-rows tr", 1)
	assert.Equal(s.t, "unknown_tag", s.stored(name).Code())
}

func largeIDsStayExact(s scene) {
	s.signInAsAdmin()
	s.click("#add-tag")
	s.fill("[name=biz_tag]", "large")
	s.fill("[name=max_id]", "9007199254740993")
	s.fill("[name=max_value]", "9223372036854775001")
	s.save()
	s.awaitText(rowOf("large"), "9,007,199,254,740,993")
	assert.Contains(s.t, s.stored("large").Body, `"9223372036854775001"`)
	assert.Equal(s.t, "9007199254740993", s.take("large", 1))
	s.awaitText(rowOf("large"), "999 IDs")

	s.fill("#decode-id", "1256557484213448722"+kb.Enter)
	s.awaitText("#decoded", "1256557484213448722", "2020-05-02T12:13:44.602Z", "Worker\n619", "Sequence\n18")
	s.fill("#decode-id", "abc"+kb.Enter)
	s.awaitShown("#decode-error", true)
	s.awaitShown("#decoded", false)
}

func editsABusyTag(s scene) {
	require.NoError(s.t, s.node.AddTag(`{"biz_tag":"order","max_id":"50","max_step":5000,"max_value":"1000000"}`).Err())
	s.signInAsAdmin()
	s.click(editButton("order"))
	s.fill("[name=max_id]", "7"+kb.Enter)
	s.awaitText("#editor-error", "only moves up")
	s.click("#cancel-edit")

	s.click(editButton("order"))
	s.take("order", 1) // leaves the max_id in the form behind
	s.fill("[name=description]", "Shop orders")
	s.fill("[name=step]", "2500")
	s.fill("[name=max_step]", "")
	s.fill("[name=max_value]", "")
	s.save()
	s.awaitText(rowOf("order"), "Shop orders", "2,500")
	assert.JSONEq(s.t, `{"biz_tag":"order","kind":"plain","max_id":"1050","step":2500,"description":"Shop orders","strict":false}`,
		s.stored("order").Body)
}

func addsStrictAndFormattedTags(s scene) {
	s.signInAsAdmin()
	s.click("#add-tag")
	s.fill("[name=biz_tag]", "invoice")
	s.click("[name=strict]")
	s.save()
	s.awaitText(rowOf("invoice"), "strict", "Not buffered")

	s.click("#add-tag")
	s.fill("[name=biz_tag]", "sale")
	s.click("[name=formatted]")
	s.fill("[name=prefix]", "SO#")
	s.fill("[name=digits]", "8"+kb.Tab+kb.ArrowDown)
	s.click("[name=scramble]")
	s.awaitText("#pattern", "SO#YYYYMMDDNNNNNNNN")
	s.fill("[name=time_zone]", "Mars/Olympus"+kb.Enter)
	s.awaitText("#editor-error", "time_zone")
	s.snap("editor")
	s.fill("[name=time_zone]", "Asia/Shanghai")
	s.save()
	s.awaitText(rowOf("sale"), "scrambled")
	assert.JSONEq(s.t, `{"biz_tag":"sale","kind":"formatted","step":1000,"description":"","strict":false,
		"format":{"prefix":"SO#","date":"YYYYMMDD","time_zone":"Asia/Shanghai","digits":8,"scramble":true}}`, s.stored("sale").Body)

	id := s.take("sale", 1)
	s.fill("#decode-tag", "sale")
	s.fill("#decode-id", id+kb.Enter)
	s.awaitValue("document.querySelector('#decoded').innerText", fmt.Sprintf("ID\n%s\nDate\n%s\nCounter\n1", id, id[3:11]))

	s.click(editButton("sale"))
	s.awaitCount("#kind :is(input, select):enabled", 0)
	s.fill("[name=description]", "Sales orders")
	s.save()
	s.awaitText(rowOf("sale"), "Sales orders")
}

func searchesAndPages(s scene) {
	for i := range 44 {
		require.NoError(s.t, s.node.AddTag(fmt.Sprintf(`{"biz_tag":"shop-%02d","description":"floor %d & more"}`, i, i%11)).Err())
	}
	s.signInAsAdmin()
	s.awaitCount("#tag-rows tr", 20)
	s.click("#next-page")
	s.awaitText("#tag-rows tr", "shop-19")
	s.click("#next-page")
	s.awaitText("#tags-summary", "Page 3")
	s.awaitCount("#tag-rows tr", 5)
	s.click("#previous-page")
	s.awaitText("#tag-rows tr", "shop-19")

	s.fill("#search", "floor 7 &")
	s.awaitText("#tags-summary", "4 tags")
	s.awaitText("#tag-rows tr", "shop-07")
	s.fill("#search", "nothing")
	s.awaitText("#tags-summary", "No tag matches.")

	s.click("#add-tag")
	s.fill("[name=biz_tag]", "zebra"+kb.Enter)
	s.awaitText("#tag-rows", "zebra")
}

func showsAQuietTagAmongBusyOnes(s scene) {
	s.take("demo", 1)
	for i := range 1000 {
		name := fmt.Sprint("shop-", i)
		require.NoError(s.t, s.node.AddTag(`{"biz_tag":"`+name+`"}`).Err())
		s.take(name, 50)
	}
	require.NotContains(s.t, s.node.Call(http.MethodGet, "/api/admin/status", "").Body, `"demo"`)
	s.signInAsAdmin()
	s.awaitText(rowOf("demo"), "999 IDs")
}

func worksByKeyboard(s scene) {
	s.awaitFocus("#token")
	s.press(testbed.AdminToken, kb.Enter)
	s.awaitText("#tag-rows", "demo")
	s.press("/")
	s.awaitFocus("#search")
	s.press(kb.Backspace) // chromedp types a key even when the page has cancelled it
	s.press(kb.Tab, kb.Enter)
	s.awaitFocus("[name=biz_tag]")
	s.press("a-first", kb.Enter)
	s.awaitText("#tag-rows", "a-first")
	s.awaitFocus("#add-tag")

	// New figures and a new row leave the focus where it is.
	s.press(kb.Tab)
	require.NoError(s.t, s.node.AddTag(`{"biz_tag":"a"}`).Err())
	s.take("a-first", 1)
	s.awaitText(rowOf("a-first"), "1,001", "999 IDs")
	s.awaitCount("#tag-rows tr", 3)
	s.awaitFocus(editButton("a-first"))

	s.press(kb.Enter)
	s.awaitFocus("[name=description]")
	s.press(kb.Escape)
	s.awaitFocus(editButton("a-first"))
	s.awaitValue("[...document.querySelectorAll('input, select')].filter(e => !e.labels.length && !e.ariaLabel).length", "0")
}

func fitsANarrowWindowInTwoTones(s scene) {
	long := fmt.Sprintf("%0128d", 0)
	require.NoError(s.t, s.node.AddTag(`{"biz_tag":"`+long+`","max_id":"9000000000000000000","description":"`+long+long+`"}`).Err())
	s.take(long, 300)
	s.signInAsAdmin()
	s.awaitText("#health", long)
	for _, width := range []int64{1000, 700, 360} {
		s.do(chromedp.EmulateViewport(width, 740))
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

func saysWhenTheNodeIsGone(s scene) {
	s.signInAsAdmin()
	s.node.Kill()
	s.awaitText("#offline", "does not answer")
	s.node.Start()
	s.awaitShown("#offline", false)
}

func followsACluster(t *testing.T, binary string) {
	bed := testbed.New(t)
	mysql, etcd := bed.StartMySQL(), bed.StartEtcd(testbed.EtcdSpec{})
	stores := bed.NewDatabase(mysql).Env().With(etcd.NewPrefix().Env())
	node := bed.StartNode(binary, stores, testbed.Env{"FROND_NODE_NAME": "east"})
	other := bed.StartNode(binary, stores, testbed.Env{"FROND_NODE_NAME": "<i>west</i>"})
	node.WaitReady()
	other.WaitReady()
	require.NoError(t, node.AddTag(`{"biz_tag":"order"}`).Err())

	s := scene{openConsole(t, node), node}
	s.signIn(testbed.AdminToken)
	s.awaitText("#health", mysql.Addr, "Holds the fences", "without etcd", "Idle")
	s.awaitText("#worker-rows tr:first-child", "<i>west</i>", "Live", " ms")
	s.awaitText("#worker-rows tr:last-child", "east this node", "Live")
	s.awaitText("#free-slots", "1,022 free")
	s.awaitText(rowOf("order"), "Not in use")

	s.take("order", 1)
	s.awaitText(rowOf("order"), "999 IDs")
	s.take("order", 249)
	s.awaitValue("[...document.querySelectorAll('.gauge span')].map(bar => bar.style.getPropertyValue('--fill'))", "75%,100%")
	s.awaitCount("#chart .segment polyline", 1)
	s.awaitText("#health", " left", "“order” runs dry first")

	other.Stop()
	s.awaitText("#worker-rows tr:last-child", "<i>west</i>", "Reserved")
	mysql.Kill()
	s.awaitText("#health > :first-child", "Down")
	s.do(chromedp.Reload())
	s.awaitText("#tags-error", "database does not answer")
	s.awaitText(rowOf("order"), "order", " IDs")
	etcd.Kill()
	s.awaitText("#health > :nth-child(2)", "Down")
	s.snap("outage")

	mysql.Start()
	s.awaitText("#health > :first-child", "Up")
	s.awaitShown("#tags-error", false)
	s.awaitShown(editButton("order"), true)
}

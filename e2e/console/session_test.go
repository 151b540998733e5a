package console

import (
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

func signsInAndOut(s scene) {
	s.signIn("not-the-令牌")
	s.awaitText("#sign-in-error", "does not accept that token")
	s.awaitShown("#dashboard", false)
	s.snap("sign-in")

	s.signInAsAdmin()
	s.awaitText("#health", "SQLite", "Worker 0")
	s.awaitText("#notices", "standalone: a second one would issue the same IDs")
	s.do(chromedp.Reload())
	s.awaitText("#tag-rows", "demo")
	s.awaitValue("performance.getEntriesByType('resource').filter(r => !r.name.startsWith(location.origin)).length", "0")

	s.click("#sign-out")
	s.awaitShown("#sign-in", true)
	s.awaitValue("sessionStorage.length + localStorage.length", "0")
	s.awaitCount("#tag-rows tr", 0)
}

func readTokenSeesLimitsAndDecodes(s scene) {
	s.add(`{"biz_tag":"sale","max_value":"750000","max_step":4000,"format":{"prefix":"SO","digits":6}}`)
	s.restart(testbed.Env{"FROND_CLIENT_TOKENS": "a-client"})
	s.signIn(readToken)
	s.awaitText("#token-limits", "Read-only")
	s.awaitText(rowOf("sale"), "last ID 750,000", "up to 4,000")
	s.awaitShown("#add-tag", false)
	s.awaitShown(editButton("sale"), false)

	s.click(button("View sale"))
	s.awaitField("max_value", "750,000")
	s.awaitField("format.prefix", "SO")
	s.awaitCount("#editor :is(input, select):enabled", 0)
	s.awaitShown("#save-tag", false)
	s.awaitShown("#remove-tag", false)
	s.snap("read-only")
	s.click("#cancel-edit")

	s.fill("#decode-id", "1256557484213448722"+kb.Enter)
	s.awaitText("#decoded", "Worker\n619")
	s.fill("#decode-id", "SO000042"+kb.Enter)
	s.awaitText("#decoded", "“sale”", "Counter\n42")

	// A form that is open meets a 403 when the node restarts with its token demoted.
	s.click("#sign-out")
	s.signInAsAdmin()
	s.click("#add-tag")
	s.restart(testbed.Env{"FROND_ADMIN_TOKEN": "another", "FROND_READ_TOKEN": testbed.AdminToken})
	s.fill(field("biz_tag"), "order"+kb.Enter)
	s.awaitText("#editor-error", "cannot manage")
	s.awaitShown("#add-tag", false)
	assert.Equal(s.t, "unknown_tag", s.stored("order").Code())
}

func scopedTokenSeesItsOwnTags(s scene) {
	const token = "shop-0123456789abcdef"
	settings := filepath.Join(s.bed.NewDir("settings"), "frond.yaml")
	require.NoError(s.t, os.WriteFile(settings, []byte(`tokens: [{name: shop, token: `+token+`, tags: ["shop.*"], can: [get, manage]}]`), 0o600))
	s.restart(testbed.Env{"FROND_CONFIG": settings})
	s.add(`{"biz_tag":"shop.order"}`, `{"biz_tag":"payroll"}`)
	s.take("payroll", 900)

	s.signIn(token)
	s.awaitText("#token-limits", "“shop” sees only its own tags: shop.*")
	s.awaitText("#tags-total", "1 for this token")
	s.awaitText("#without-database-card", "only this token's tags")
	s.awaitValue("document.body.textContent.includes('payroll')", "false")
	s.awaitText("#rates-title", "this token's tags")
	s.awaitCount("#legend li", 1)

	s.click("#add-tag")
	s.fill(field("biz_tag"), "refund"+kb.Enter)
	s.awaitText("#editor .error:not(:empty)", "shop")
	s.fill(field("biz_tag"), "shop.refund"+kb.Enter)
	s.awaitText("#calls code", "Authorization: Bearer $TOKEN")
	s.awaitValue("document.body.textContent.includes('"+token+"')", "false")
}

func saysWhenTheNodeIsGone(s scene) {
	s.signInAsAdmin()
	s.awaitText("#node", "Ready")
	s.node.Kill()
	s.awaitText("#node", "Unreachable")
	s.awaitText("#offline", "does not answer", "stale")
	s.awaitCount("#node .good", 0)
	for _, figures := range []string{"#database-card", "#rates", "#tags thead", "#workers"} {
		s.awaitStale(figures, true)
	}
	s.snap("unreachable")

	s.node.Start()
	s.awaitText("#node", "Ready")
	s.awaitShown("#offline", false)
	s.awaitStale("#database-card", false)

	s.node.Freeze()
	s.awaitText("#node", "Unreachable")
	s.node.Thaw()

	s.restart(testbed.Env{"FROND_ADMIN_TOKEN": "another"})
	s.awaitText("#node", "Token refused")
}

func saysWhenAnotherNodeAnswers(s scene) {
	var answering atomic.Pointer[testbed.Node]
	answering.Store(s.bed.StartNode(s.binary, testbed.Env{"FROND_NODE_NAME": "east"}))
	s.through(func(*http.Request) *testbed.Node { return answering.Load() }, nil)
	s.signInAsAdmin()
	answering.Store(s.node)
	s.awaitText("#notices", "answered by “east”", "load balancer")
}

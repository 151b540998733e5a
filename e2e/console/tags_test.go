package console

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

func searchesAndPages(s scene) {
	for i := range 44 {
		s.add(fmt.Sprintf(`{"biz_tag":"shop-%02d","description":"floor %d & more"}`, i, i%11))
	}
	s.signInAsAdmin()
	s.awaitCount("#tag-rows tr", 20)
	s.click("#next-page")
	s.awaitText("#tag-rows tr", "shop-19")
	s.click("#next-page")
	s.awaitText("#tags-summary", "41 to 45 of 45 tags")
	s.awaitCount("#tag-rows tr", 5)
	s.click("#previous-page")
	s.awaitText("#tag-rows tr", "shop-19")

	s.fill("#search", "floor 7 &")
	s.awaitText("#tags-summary", "4 tags")
	s.awaitText("#tag-rows tr", "shop-07")
	s.fill("#search", "nothing")
	s.awaitText("#tags-summary", "No tag matches.")

	s.click("#add-tag")
	s.fill(field("biz_tag"), "zebra"+kb.Enter)
	s.awaitText("#tag-rows", "zebra")
}

func sortsByFullestAndBusiest(s scene) {
	for i := range 299 {
		s.add(fmt.Sprintf(`{"biz_tag":"shop-%03d","max_id":"1","max_value":"1000000"}`, i))
	}
	require.NoError(s.t, s.node.Call(http.MethodPatch, "/api/admin/tags/shop-250?confirm=true", `{"max_id":"500"}`).Err())
	require.NoError(s.t, s.node.Call(http.MethodPatch, "/api/admin/tags/shop-250?confirm=true", `{"max_value":"499"}`).Err())
	for i := range 25 {
		s.take(fmt.Sprint("shop-", 100+i), 1)
	}
	s.take("shop-270", 50_000)
	s.signInAsAdmin()
	s.awaitText("#tags-total", "300 in all")
	s.awaitText("#tags thead", "Space used\ncluster", "IDs/s\nthis node")

	s.choose("#order", "space_used")
	s.awaitText("#tag-rows tr:nth-child(1)", "shop-250", "100%", "Not in use")
	s.awaitText("#tag-rows tr:nth-child(2)", "shop-270")

	s.choose("#order", "rate")
	s.awaitText("#tag-rows tr:nth-child(1)", "shop-270", "last ID 1,000,000")
	s.awaitText("#tags-summary", "1 to 20 of", "in use on this node")
	s.snap("busiest")
	s.click("#next-page")
	s.awaitText("#tags-summary", "21 to")
}

func showsAQuietTagAmongBusyOnes(s scene) {
	s.take("demo", 1)
	for i := range 1000 {
		name := fmt.Sprint("shop-", i)
		s.add(`{"biz_tag":"` + name + `"}`)
		s.take(name, 50)
	}
	require.NotContains(s.t, s.node.Call(http.MethodGet, "/api/admin/status", "").Body, `"demo"`)
	s.signInAsAdmin()
	s.awaitText(rowOf("demo"), "999 IDs")
}

func showsAUsedUpTagAsFailing(s scene) {
	s.add(`{"biz_tag":"seat","max_value":"50"}`)
	s.take("seat", 50)
	s.signInAsAdmin()
	s.awaitText("#without-database-card.bad", "Tags in use", "1 tag failing", "“seat”")
}

func findsTheTagOfAnID(s scene) {
	s.add(`{"biz_tag":"invoice","format":{"template":"INV/{YYYY}/{N}-{C}","time_zone":"UTC","digits":5}}`,
		`{"biz_tag":"left","format":{"digits":8,"scramble":true}}`, `{"biz_tag":"right","format":{"digits":8}}`)
	s.signInAsAdmin()

	id := s.take("invoice", 1)
	s.fill("#decode-id", " "+id+" "+kb.Enter)
	s.awaitText("#decoded", "“invoice”", "Date\n"+id[4:8], "Counter\n1")
	s.fill("#decode-id", strings.Replace(id, "00001", "00002", 1)+kb.Enter)
	s.awaitText("#decode-error", "check")

	s.fill("#decode-id", s.take("left", 1)+kb.Enter)
	s.awaitText("#decoded section", "“left”", "Counter\n1")
	s.awaitCount("#decoded section", 2)
	s.fill("#decode-tag", "right"+kb.Enter)
	s.awaitText("#decoded section", "“right”")

	s.fill("#decode-tag", "")
	s.fill("#decode-id", "1234"+kb.Enter)
	s.awaitText("#decoded", "As a snowflake ID", "unlikely")
}

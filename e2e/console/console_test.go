// Package console drives the console of real nodes in Chromium.
package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

const readToken = "console-read"

// scene is a tab, and the node whose console it shows.
type scene struct {
	page
	bed    *testbed.Bed
	binary string
	node   *testbed.Node
}

func TestConsole(t *testing.T) {
	binary, browser := testbed.New(t).BuildFrond(), startBrowser(t)
	newScene := func(t *testing.T) scene { return scene{page: openTab(browser, t), bed: testbed.New(t), binary: binary} }

	// Each of these begins at the sign-in form of a standalone node.
	for name, test := range map[string]func(scene){
		"SignsInAndOut":                  signsInAndOut,
		"ReadTokenSeesLimitsAndDecodes":  readTokenSeesLimitsAndDecodes,
		"ScopedTokenSeesItsOwnTags":      scopedTokenSeesItsOwnTags,
		"SaysWhenTheNodeIsGone":          saysWhenTheNodeIsGone,
		"SaysWhenAnotherNodeAnswers":     saysWhenAnotherNodeAnswers,
		"MarkupStaysText":                markupStaysText,
		"LargeIDsStayExact":              largeIDsStayExact,
		"EditsABusyTag":                  editsABusyTag,
		"AddsStrictAndFormattedTags":     addsStrictAndFormattedTags,
		"AddsATemplateWithASample":       addsATemplateWithASample,
		"OffersCallsThatWork":            offersCallsThatWork,
		"AsksBeforeARiskyChange":         asksBeforeARiskyChange,
		"FaultsStandByTheirFields":       faultsStandByTheirFields,
		"SlowSaveLeavesTheNextFormAlone": slowSaveLeavesTheNextFormAlone,
		"RevivedTagKeepsItsLimits":       revivedTagKeepsItsLimits,
		"SearchesAndPages":               searchesAndPages,
		"SortsByFullestAndBusiest":       sortsByFullestAndBusiest,
		"ShowsAQuietTagAmongBusyOnes":    showsAQuietTagAmongBusyOnes,
		"ShowsAUsedUpTagAsFailing":       showsAUsedUpTagAsFailing,
		"FindsTheTagOfAnID":              findsTheTagOfAnID,
		"WorksByKeyboard":                worksByKeyboard,
		"WorksOnAPhone":                  worksOnAPhone,
		"FitsANarrowWindowInTwoTones":    fitsANarrowWindowInTwoTones,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.node = s.bed.StartNode(binary, testbed.Env{"FROND_READ_TOKEN": readToken})
			s.node.WaitReady()
			s.do(chromedp.Navigate(s.node.URL))
			test(s)
		})
	}
	t.Run("FollowsAClusterThroughAnOutage", func(t *testing.T) { followsACluster(newScene(t)) })
	t.Run("ShowsStrictTagsFailingWithoutEtcd", func(t *testing.T) { showsStrictTagsFailingWithoutEtcd(newScene(t)) })
}

func (s scene) signInAsAdmin() {
	s.t.Helper()
	s.signIn(testbed.AdminToken)
	s.awaitShown("#tag-rows tr", true)
}

// restart starts the node again with more settings.
func (s scene) restart(env testbed.Env) {
	s.node.Stop()
	s.node.Env = s.node.Env.With(env)
	s.node.Start()
	s.node.WaitReady()
}

// through opens the console through a proxy, which sends each request to the
// node that route returns.
func (s scene) through(route func(*http.Request) *testbed.Node, alter func(*http.Response) error) {
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: strings.TrimPrefix(route(r.In).URL, "http://")})
		},
		ModifyResponse: alter,
	})
	s.t.Cleanup(proxy.Close)
	s.do(chromedp.Navigate(proxy.URL))
}

func (s scene) add(tags ...string) {
	s.t.Helper()
	for _, tag := range tags {
		require.NoError(s.t, s.node.AddTag(tag).Err())
	}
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

// saveNew saves a new tag, and closes the dialog that shows how to call it.
func (s scene) saveNew() {
	s.t.Helper()
	s.save()
	s.click("#close-usage")
}

func (s scene) awaitField(name, want string) {
	s.t.Helper()
	s.awaitValue(fmt.Sprintf("document.querySelector(%q).value", field(name)), want)
}

// awaitFault waits until a field has the focus, and its fault is in sight.
func (s scene) awaitFault(name, want string) {
	s.t.Helper()
	fault := ".field:has(" + field(name) + "[aria-invalid=true]) .error"
	s.awaitText(fault, want)
	s.awaitFocus(field(name))
	s.awaitInSight(fault)
}

func field(name string) string { return fmt.Sprintf("[name=%q]", name) }

func button(label string) string { return fmt.Sprintf("button[aria-label=%q]", label) }

func editButton(tag string) string { return button("Edit " + tag) }

func rowOf(tag string) string { return "tr:has(" + button("Use "+tag) + ")" }

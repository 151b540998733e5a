package console

import (
	"encoding/json"
	"net/http"
	"os/exec"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

func markupStaysText(s scene) {
	const (
		name        = `<img src=x onerror="alert('订单')"> & 100% #1?`
		description = `</td><script>alert("x")</script> it's "quoted" &amp; <b>bold</b>`
	)
	s.signInAsAdmin()
	s.click("#add-tag")
	s.fill(field("biz_tag"), name)
	s.fill(field("description"), description)
	s.save()
	s.awaitText("#usage-title", name)
	s.click("#close-usage")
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
	s.awaitField("description", description)
	s.click("#remove-tag")
	s.awaitText("#question-title", name)
	s.awaitCount("main img, dialog img, body script, #tag-rows b", 0)
	s.snap("removal")

	s.click("#agree")
	s.awaitCount("#tag-rows tr", 1)
	assert.Equal(s.t, "unknown_tag", s.stored(name).Code())
}

func largeIDsStayExact(s scene) {
	s.signInAsAdmin()
	s.click("#add-tag")
	s.fill(field("biz_tag"), "large")
	s.fill(field("max_id"), "9007199254740993")
	s.fill(field("max_value"), "9223372036854775001")
	s.saveNew()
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
	s.add(`{"biz_tag":"order","max_id":"50","max_step":5000,"max_value":"1000000"}`)
	s.signInAsAdmin()
	s.click(editButton("order"))
	s.fill(field("max_id"), "7"+kb.Enter)
	s.awaitFault("max_id", "Max ID only moves up")
	s.click("#cancel-edit")

	s.click(editButton("order"))
	s.take("order", 1) // leaves the max_id in the form behind
	s.fill(field("description"), "Shop orders")
	s.fill(field("step"), "2500")
	s.fill(field("max_step"), "")
	s.fill(field("max_value"), "")
	s.save()
	s.awaitText(rowOf("order"), "Shop orders", "2,500")
	assert.Contains(s.t, s.stored("order").Body, `"max_id":"1050","step":2500,"description":"Shop orders","strict":false`)
}

func addsStrictAndFormattedTags(s scene) {
	s.signInAsAdmin()
	s.click("#add-tag")
	s.fill(field("biz_tag"), "invoice")
	s.click(field("strict"))
	s.saveNew()
	s.awaitText(rowOf("invoice"), "strict", "Not buffered")
	s.take("invoice", 1)
	s.awaitText("#without-database-card", "Strict tags stop at once")

	s.click("#add-tag")
	s.fill(field("biz_tag"), "sale")
	s.choose(field("format"), "short")
	s.fill(field("format.prefix"), "SO#")
	s.choose(field("format.date"), "YYYYMMDD")
	s.fill(field("format.digits"), "8")
	s.click(field("format.scramble"))
	s.awaitText("#sample", "IDs look like SO#20")
	s.fill(field("format.time_zone"), "Mars/Olympus"+kb.Enter)
	s.awaitFault("format.time_zone", `Time zone "Mars/Olympus" is unknown`)
	s.fill(field("format.time_zone"), "Asia/Shanghai")
	s.saveNew()
	s.awaitText(rowOf("sale"), "scrambled")
	assert.Contains(s.t, s.stored("sale").Body, `"format":{"prefix":"SO#","date":"YYYYMMDD","time_zone":"Asia/Shanghai","digits":8,"scramble":true}`)

	s.click(editButton("sale"))
	s.awaitCount("#kind :is(input, select):enabled", 0)
	s.fill(field("description"), "Sales orders")
	s.save()
	s.awaitText(rowOf("sale"), "Sales orders")
}

func addsATemplateWithASample(s scene) {
	s.signInAsAdmin()
	s.click("#add-tag")
	s.fill(field("biz_tag"), "invoice")
	s.choose(field("format"), "template")
	s.fill(field("format.template"), "INV/{YYYY}")
	s.awaitText("#sample", "No sample", "Template would print one ID twice")
	s.fill(field("format.template"), "INV/{YYYY}{MM}/{N}-{C}")
	s.fill(field("format.digits"), "4")
	s.fill(field("format.time_zone"), "UTC")
	s.choose(field("format.alphabet"), "base62")
	s.awaitText(".field:has("+field("format.alphabet")+")", "case-sensitive column")
	s.choose(field("format.alphabet"), "base32")
	s.choose(field("format.reset"), "year")
	s.fill(field("format.start"), "1,024")
	s.awaitText("#sample", "/0100-", "ends at 1,048,575")
	s.awaitInSight("#sample")
	s.snap("editor")
	sample := s.text("#sample code")
	s.saveNew()

	assert.Equal(s.t, sample, s.take("invoice", 1))
	assert.Contains(s.t, s.stored("invoice").Body,
		`"format":{"template":"INV/{YYYY}{MM}/{N}-{C}","time_zone":"UTC","reset":"year","start":"1024","alphabet":"base32","digits":4}`)
	s.awaitText(rowOf("invoice"), "INV/{YYYY}{MM}/{N}-{C}, 4 digits, base32", "in "+sample[4:8])
	s.click(editButton("invoice"))
	for name, want := range map[string]string{"format.alphabet": "base32", "format.reset": "year", "format.start": "1,024"} {
		s.awaitField(name, want)
	}
}

func offersCallsThatWork(s scene) {
	s.signInAsAdmin()
	s.click("#add-tag")
	s.fill(field("biz_tag"), "it's $HOME [订单]?")
	s.fill(field("max_id"), "500"+kb.Enter)
	s.awaitText("#usage-title", "Added")
	s.click("#calls button")
	s.awaitText("#calls button", "Copied")
	s.snap("usage")
	command := s.text("#calls code")
	s.awaitValue("getSelection()", command)

	id, err := exec.CommandContext(s.t.Context(), "sh", "-c", command).Output()
	require.NoError(s.t, err)
	assert.Equal(s.t, "500", string(id))
}

func asksBeforeARiskyChange(s scene) {
	s.add(`{"biz_tag":"order","max_id":"50000"}`)
	before := s.stored("order").Body
	s.signInAsAdmin()
	s.click(editButton("order"))
	s.fill(field("max_value"), "40000"+kb.Enter)
	s.awaitText("#question-effect", `Last ID 40,000 leaves no ID, so it stops tag "order", which is at 50,000.`)
	s.snap("question")
	s.awaitFocus("#decline")
	s.press(kb.Enter)
	s.awaitText("#save-tag", "Save")
	assert.Equal(s.t, before, s.stored("order").Body)

	s.fill(field("max_value"), "")
	s.fill(field("max_id"), "9,100,000,000,000,000"+kb.Enter)
	s.awaitText("#question-effect", "Max ID 9,100,000,000,000,000", "cannot be lowered again")
	assert.Equal(s.t, before, s.stored("order").Body)
	s.click("#agree")
	s.awaitText(rowOf("order"), "9,100,000,000,000,000")

	// The answer to one question is not that to the next.
	s.click(editButton("order"))
	s.fill(field("max_value"), "1"+kb.Enter)
	s.awaitShown("#question", true)
	s.press(kb.Escape)
	s.awaitText("#save-tag", "Save")
	assert.NotContains(s.t, s.stored("order").Body, "max_value")
	s.click("#save-tag")
	s.click("#agree")
	s.awaitText(rowOf("order"), "used up")
}

func faultsStandByTheirFields(s scene) {
	s.do(chromedp.EmulateViewport(390, 600))
	s.signInAsAdmin()
	s.click("#add-tag")
	s.choose(field("format"), "short")
	s.click("#save-tag")
	s.awaitFault("biz_tag", "Name is required")
	s.fill(field("biz_tag"), "demo")
	s.click("#save-tag")
	s.awaitFault("biz_tag", `The tag "demo" exists.`)
	s.fill(field("biz_tag"), " max_id ")

	for _, unclear := range []string{"10.000", "10,5", "-3", "1e4"} {
		s.fill(field("step"), unclear+kb.Enter)
		s.awaitFault("step", "Step must be a whole number")
	}
	s.fill(field("step"), "10,000")
	s.fill(field("max_step"), "5 000"+kb.Enter)
	s.awaitFault("max_step", "Largest range 5,000 is below step 10,000.")
	s.snap("fault")
	s.fill(field("max_step"), "２００００")
	s.fill(field("format.digits"), "3")
	s.fill(field("format.start"), "1000")
	s.fill(field("description"), kb.Enter)
	s.awaitFault("format.start", "Start must be from 1 to 999, the last value that Digits allows")
	s.fill(field("format.start"), "")
	s.saveNew()
	assert.Contains(s.t, s.stored("max_id").Body, `"step":10000,"description":"","max_step":20000`)
}

func slowSaveLeavesTheNextFormAlone(s scene) {
	s.add(`{"biz_tag":"order"}`)
	arrive := make(chan struct{})
	defer close(arrive)
	s.through(func(r *http.Request) *testbed.Node {
		if r.Method == http.MethodPatch {
			<-arrive
		}
		return s.node
	}, nil)
	s.signInAsAdmin()

	for _, save := range []struct{ step, outcome string }{{"0", "“demo” was not saved. Step must be"}, {"7", "“demo” was saved"}} {
		s.click(editButton("demo"))
		s.fill(field("step"), save.step+kb.Enter)
		s.awaitText("#save-tag", "Waiting")
		s.press(kb.Escape)
		s.click(editButton("order"))
		s.fill(field("description"), "half typed")
		arrive <- struct{}{}
		s.awaitText("#outcomes", save.outcome)
		s.awaitText("#editor-title", "order")
		s.awaitField("description", "half typed")
		s.awaitCount("#editor .error:not(:empty)", 0)
		s.click("#cancel-edit")
	}
}

func revivedTagKeepsItsLimits(s scene) {
	s.add(`{"biz_tag":"sale","max_id":"700","max_value":"90000","max_step":4000,"format":{"template":"SO-{N}","digits":6}}`)
	s.signInAsAdmin()
	s.click(editButton("sale"))
	s.click("#remove-tag")
	s.click("#agree")
	s.awaitShown(rowOf("sale"), false)

	s.click("#add-tag")
	s.fill(field("biz_tag"), "sale")
	s.awaitText("#revival", "SO-{N}", "goes on from 700", "Last ID was 90,000", "Largest range was 4,000")
	s.awaitField("max_value", "90,000")
	s.awaitField("format.template", "SO-{N}")
	s.awaitText("#sample", "SO-000700")
	s.snap("revival")

	s.fill(field("biz_tag"), "sales")
	s.awaitShown("#revival", false)
	s.awaitField("max_value", "")
	s.awaitField("format", "")

	s.fill(field("biz_tag"), "sale")
	s.awaitField("max_step", "4,000")
	s.fill(field("max_step"), "")
	s.saveNew()
	assert.Contains(s.t, s.stored("sale").Body, `"description":"","max_value":"90000"`)
	assert.Equal(s.t, "SO-000700", s.take("sale", 1))
}

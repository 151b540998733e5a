package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// formats measures batches of templated IDs, and a file of many tags.
func (b *bench) formats() {
	// The IDs of these tags are equally long, so that only the printing differs.
	n := b.newNode(
		`{"biz_tag": "dated", "format": {"prefix": "INV", "date": "YYMMDD", "time_zone": "UTC", "digits": 14}}`,
		`{"biz_tag": "templated", "format": {"template": "I/{N}/{DD}{MM}{YY}", "time_zone": "UTC", "digits": 14}}`,
		`{"biz_tag": "checked", "format": {"template": "I{YY}{MM}{DD}{N}-{C}", "time_zone": "UTC", "digits": 14}}`)
	defer n.Stop()
	for _, count := range []int{100, 1000} {
		of := func(tag string) *probe { return b.throughput(n.server(), load{path: segmentPath + tag, count: count}) }
		dated, templated, checked := of("dated"), of("templated"), of("checked")
		warm(dated, templated, checked)
		b.measure(dated, templated, checked)
		b.compare("a template, count="+strconv.Itoa(count), templated, "dated", dated, atLeast(0.9))
		b.compare("with a check character, count="+strconv.Itoa(count), checked, "dated", dated, atLeast(0.9))
	}

	const tags = 10_000
	file := filepath.Join(b.NewDir("tags"), "tags.yaml")
	apply := func(team uint64, step int) {
		var text strings.Builder
		for i := range tags {
			fmt.Fprintf(&text, "- {biz_tag: %x-%d, step: %d, strict: %t}\n", team, i, step, i%2 == 0)
		}
		must(os.WriteFile(file, []byte(text.String()), 0o600))
		if status, output := n.Run("tag", "apply", "-f", file); status != 0 {
			must(fmt.Errorf("frond tag apply: %s", output))
		}
	}
	step := 1
	apply(0, step)
	added, changed := timed(func() { apply(rand.Uint64(), 1) }), timed(func() { step++; apply(0, step) })
	b.measure(added, changed)
	b.show("frond tag apply, adding 10,000 tags", added, atMost(10_000))
	b.show("frond tag apply, changing 10,000 tags", changed, atMost(10_000))
}

package cli

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/frond-id/frond/api"
)

const cleanTagFile = `version: 1
tags:
  - biz_tag: 007
    step: 1000
    format:
      template: "{YY}{N}"
`

func TestTagFileIsReadAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanTagFile)
	require.NoError(t, err)
	for _, text := range []string{
		cleanTagFile, utf16, "\ufeff" + strings.ReplaceAll(cleanTagFile, "\n", " \r\n"),
		"# ours\n---\n" + cleanTagFile + "---\n",
		"- {Biz-Tag: '007', STEP: 1_000, format: {template: '{YY}{N}'}}\n-\n",
		"x-usual: &usual {step: 1000, format: {template: '{YY}{N}'}}\ntags:\n- <<: *usual\n  biz_tag: 007",
		`{"tags": [{"biz_tag": "007", "step": 1000, "format": {"template": "{YY}{N}"}}], "next": "", "total": 1}`,
	} {
		file, err := readTagFile(strings.NewReader(text))
		require.NoError(t, err, text)
		require.NoError(t, file.err("f"), text)
		require.Len(t, file.entries, 1, text)
		assert.JSONEq(t, `{"biz_tag":"007","step":"1000","format":{"template":"{YY}{N}"}}`, string(file.entries[0].body), text)
	}
}

func TestMistakeInATagFileIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   `no list "tags"`,
		"version: 2\ntags: []":               "line 1: version",
		"\ntag:\n- biz_tag: a":               `line 2: unknown field "tag"`,
		"tags:\n  order: {}":                 "line 1: tags must be a list",
		"- biz_tag: a\n- biz_tag:b":          "line 2: a tag must be made of lines",
		"- biz_tag: a\n  biz_tag: b":         `line 2: "biz_tag" is given twice`,
		"- biz_tag: a\n\n- biz_tag: A":       `line 3: tag "A" comes twice, first as "a" on line 1`,
		"- format:\n    template: {N}":       `line 2: "format.template" must be one value`,
		"- biz_tag: a\n\tstep: 1":            "line 2",
		"- biz_tag: a\n  step: 1\n- b: \xe9": "line 3 is not UTF-8",

		"\n- description: " + strings.Repeat("a", largestEntry+1): `line 2: "description" takes more than`,
		"\n- description: " + strings.Repeat("a", largestEntry-5): "line 2: the tag takes more than",
	} {
		file, err := readTagFile(strings.NewReader(text))
		if err == nil {
			err = file.err("f")
		}
		assert.ErrorContains(t, err, want, text)
	}
}

func TestSyntaxErrorClaimsNoMoreThanItKnowsOfItsLine(t *testing.T) {
	_, err := readTagFile(strings.NewReader("tags:\n- biz_tag: a\n  format:\n    digits: 3\n    template: {YYYY}-{N}\n"))
	assert.ErrorContains(t, err, "at or after line 3: ")
}

func TestAnyJSONIsReadWithItsLines(t *testing.T) {
	const text = "\t[\n{\"biz_tag\"\n: \"a\", \"description\": \"\\ud83d\\ude00 \x7f\u0085\u2028\", \"max_step\": null,\r\n" +
		`"strict": true, "step": 10, "format": {"template": "INV\/{N}"}},` + "\n"
	file, err := readTagFile(strings.NewReader(text + `{"biz_tag": "null",` + "\n" + `"step": []}]`))
	require.NoError(t, err)
	require.Len(t, file.entries, 1)
	assert.JSONEq(t, `{"biz_tag":"a","description":"😀 \u007f\u0085\u2028","max_step":null,"strict":"true","step":"10","format":{"template":"INV/{N}"}}`,
		string(file.entries[0].body))
	assert.Equal(t, 4, file.entries[0].lineOf("format.template"))
	assert.ErrorContains(t, file.err("f"), `line 6: "step" must be one value`)

	_, err = readTagFile(strings.NewReader(text + `{"biz_tag" "b"}]`))
	assert.ErrorContains(t, err, "line 5: invalid character")
}

func TestAnyTextSurvivesAnExport(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := api.Tag{Name: rapid.String().Draw(t, "name"), Description: rapid.String().Draw(t, "description")}
		file, err := readTagFile(bytes.NewReader(formatTagFile([]api.Tag{want})))
		require.NoError(t, err)
		var got api.Tag
		require.NoError(t, json.Unmarshal(file.entries[0].body, &got))
		require.Equal(t, want, got)
	})
}

func FuzzTagFile(f *testing.F) {
	f.Add([]byte(cleanTagFile))
	f.Add([]byte("- &a {format: *a, <<: *a}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := readTagFile(bytes.NewReader(data)); err == nil && len(file.entries) > 0 {
			body, count := requestFor(file.entries)
			require.Positive(t, count)
			require.True(t, json.Valid(body), "%s", body)
		}
	})
}

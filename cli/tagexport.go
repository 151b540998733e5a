package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/frond-id/frond/api"
)

// exportTags writes every tag that could be applied again, and fails if that is not all.
func exportTags(cmd *cobra.Command, node *remote, _ []string) error {
	all, err := readAllTags(cmd, node, "biz_tag")
	if err != nil {
		return err
	}
	var leftOut error
	all.Tags = slices.DeleteFunc(all.Tags, func(t api.Tag) bool {
		if t.Error != "" {
			leftOut = errors.Join(leftOut, fmt.Errorf("tag %q was left out: %s", t.Name, t.Error))
		}
		return t.Error != ""
	})
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		err = show(cmd, all, nil)
	} else {
		_, err = cmd.OutOrStdout().Write(formatTagFile(all.Tags))
	}
	return errors.Join(err, leftOut)
}

// setting is one field of a tag, as a file has it.
type setting struct{ name, value string }

// settingsOf returns the fields of t that say something, those of its format last.
func settingsOf(t api.Tag) (own, format []setting) {
	text := func(to *[]setting, name, value string) {
		if value != "" {
			// Go's quoting is valid in YAML, and keeps any text on its line.
			*to = append(*to, setting{name, strconv.Quote(value)})
		}
	}
	whole := func(to *[]setting, name string, value int64) {
		if value != 0 {
			*to = append(*to, setting{name, number(value)})
		}
	}
	flag := func(to *[]setting, name string, value bool) {
		if value {
			*to = append(*to, setting{name, "true"})
		}
	}
	text(&own, "description", t.Description)
	if t.MaxID != nil && *t.MaxID > t.Format.First() {
		whole(&own, "max_id", *t.MaxID)
		text(&own, "period", t.Period)
	}
	whole(&own, "step", t.Step)
	whole(&own, "max_step", t.MaxStep)
	whole(&own, "max_value", t.MaxValue)
	flag(&own, "strict", t.Strict)
	text(&own, "key_id", t.KeyID)

	spec := t.Format
	text(&format, "template", spec.Template)
	text(&format, "prefix", spec.Prefix)
	text(&format, "date", spec.Date)
	text(&format, "time_zone", spec.TimeZone)
	text(&format, "reset", spec.Reset)
	whole(&format, "start", spec.Start)
	text(&format, "alphabet", spec.Alphabet)
	whole(&format, "digits", int64(spec.Digits))
	flag(&format, "scramble", spec.Scramble)
	return own, format
}

// formatTagFile is the inverse of readTagFile.
func formatTagFile(tags []api.Tag) []byte {
	out := fmt.Appendf(nil, "version: %d\ntags:\n", tagFileVersion)
	for _, t := range tags {
		out = fmt.Appendf(out, "  - biz_tag: %q\n", t.Name)
		own, format := settingsOf(t)
		for _, s := range own {
			out = fmt.Appendf(out, "    %s: %s\n", s.name, s.value)
		}
		if len(format) > 0 {
			out = append(out, "    format:\n"...)
		}
		for _, s := range format {
			out = fmt.Appendf(out, "      %s: %s\n", s.name, s.value)
		}
	}
	return out
}

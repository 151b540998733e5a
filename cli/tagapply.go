package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/frond-id/frond/api"
	"github.com/frond-id/frond/api/transport"
	"github.com/frond-id/frond/service/admin"
)

func newApply() *cobra.Command {
	cmd := tagCommand("apply -f FILE", "Add and change tags until they match a file", 0, applyTags)
	cmd.Long = "Add and change tags until they match a file, such as `frond tag export` writes.\n\n" +
		"The whole file is checked before anything changes. A field that is left out has its default.\n" +
		"No tag is removed and no max_id is lowered, so it is safe to repeat."
	cmd.Flags().StringP("file", "f", "", "the YAML or JSON file, or - for standard input")
	cmd.Flags().Bool("dry-run", false, "show what would change, and change nothing")
	addYesFlag(cmd.Flags())
	return cmd
}

func applyTags(cmd *cobra.Command, node *remote, _ []string) error {
	path, _ := cmd.Flags().GetString("file")
	dryRun, _ := cmd.Flags().GetBool("dry-run")
	file, path, err := openTagFile(cmd, path)
	if err != nil {
		return err
	}
	results, err := sendEntries(cmd, node, file, file.entries, true)
	if err == nil {
		err = refuseAlike(cmd, node, file, results)
	}
	if err = cmp.Or(err, file.err(path)); err != nil {
		return err
	}
	var pending []entry
	var plan []api.Result
	for i, result := range results {
		if result.Action != api.Unchanged {
			pending, plan = append(pending, file.entries[i]), append(plan, result)
		}
	}
	if !dryRun {
		if plan, err = sendEntries(cmd, node, file, pending, false); err != nil || len(file.mistakes) > 0 {
			for _, m := range file.mistakes {
				err = errors.Join(err, fmt.Errorf("%s, line %d: %s", path, m.line, m.text))
			}
			return fmt.Errorf("stopped after %d of %d changes; apply the file again for the rest: %w", len(plan), len(pending), err)
		}
	}
	return showPlan(cmd, plan, len(results), dryRun)
}

// refuseAlike notes the new names that differ only in accents. The node compares
// each with the rows that exist, so it would find them only once one was added.
// Of all the tables, only Leaf's on MySQL, which holds the plain tags, ignores accents.
func refuseAlike(cmd *cobra.Command, node *remote, file *tagFile, results []api.Result) error {
	var alike []mistake
	collator, first := collate.New(language.Und, collate.Loose), map[string]entry{}
	for i, result := range results {
		if result.Action != api.Added {
			continue
		}
		e := file.entries[i]
		key := string(collator.KeyFromString(new(collate.Buffer), e.name))
		if other, taken := first[key]; taken {
			alike = append(alike, mistake{e.lineOf("biz_tag"), fmt.Sprintf(
				"MySQL would confuse %q with %q on line %d; choose a name that differs by more than accents", e.name, other.name, other.lineOf("biz_tag"))})
		} else if result.New.Kind == "plain" {
			first[key] = e
		}
	}
	if len(alike) == 0 {
		return nil
	}
	type store struct{ Kind string }
	status, err := callJSON[struct{ Stores map[string]store }](cmd.Context(), node, http.MethodGet, "/api/admin/status", nil)
	if status.Stores["database"].Kind == "mysql" {
		file.mistakes = append(file.mistakes, alike...)
	}
	return err
}

// openTagFile also returns what messages call the file.
func openTagFile(cmd *cobra.Command, path string) (*tagFile, string, error) {
	in := cmd.InOrStdin()
	switch path {
	case "":
		return nil, "", errors.New("usage: " + cmd.UseLine())
	case "-":
		path = "standard input"
	default:
		opened, err := os.Open(path)
		if err != nil {
			return nil, "", err
		}
		defer func() { _ = opened.Close() }() // nothing was written to it
		in = opened
	}
	file, err := readTagFile(in)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	return file, path, nil
}

// sendEntries has the node check or apply entries, a request's worth at a time,
// and notes its refusals in file. Applying ends at the first.
func sendEntries(cmd *cobra.Command, node *remote, file *tagFile, entries []entry, dryRun bool) (results []api.Result, err error) {
	path, doing := "/api/admin/apply"+confirmation(cmd)+"&dry_run="+strconv.FormatBool(dryRun), "applied"
	if dryRun {
		doing = "checked"
	}
	defer progress(cmd, "")
	for len(results) < len(entries) {
		progress(cmd, fmt.Sprintf("%s %d of %d tags", doing, len(results), len(entries)))
		part := entries[len(results):]
		body, count := requestFor(part)
		answer, err := callJSON[api.Results](cmd.Context(), node, http.MethodPost, path, body)
		if err == nil && len(answer.Results) != count {
			err = fmt.Errorf("what answers at %s is not Frond", node.base)
		}
		if err != nil {
			return results, err
		}
		for i, result := range answer.Results {
			for _, fault := range result.Faults {
				file.refuse(part[i].lineOf(fault.Field), "%s", fault.Detail)
			}
		}
		if !dryRun && !answer.Applied {
			break
		}
		results = append(results, answer.Results...)
	}
	return results, nil
}

// requestFor returns a body with as many of the entries as one request takes.
func requestFor(entries []entry) (body json.RawMessage, count int) {
	body = []byte(`{"tags":[`)
	for count < min(len(entries), admin.MostAtOnce) && len(body)+len(entries[count].body)+len("]}") <= transport.MostBodyBytes {
		body = append(append(body, entries[count].body...), ',')
		count++
	}
	return append(body[:len(body)-1], "]}"...), count
}

// progress replaces the last line of a terminal, and writes nothing elsewhere.
func progress(cmd *cobra.Command, text string) {
	if out, isFile := cmd.ErrOrStderr().(*os.File); isFile && term.IsTerminal(int(out.Fd())) {
		cmd.PrintErrf("\r%-40s\r", text)
	}
}

func showPlan(cmd *cobra.Command, plan []api.Result, total int, dryRun bool) error {
	var rows [][]string
	count := map[api.Action]int{}
	for _, result := range plan {
		count[result.Action]++
		switch result.Action {
		case api.Added:
			rows = append(rows, []string{strings.TrimSpace("add " + result.New.Name + " " + outline(result.New) + " " + differences(result))})
		case api.Changed:
			rows = append(rows, []string{"change " + result.New.Name + " " + differences(result)})
		default:
		}
	}
	summary := "%d added, %d changed, %d unchanged"
	if dryRun {
		summary = "%d to add, %d to change, %d unchanged; this was a dry run"
	}
	rows = append(rows, []string{fmt.Sprintf(summary, count[api.Added], count[api.Changed], total-count[api.Added]-count[api.Changed])})
	return show(cmd, api.Results{Results: append([]api.Result{}, plan...), Applied: !dryRun}, rows)
}

// outline describes what cannot be taken back once a tag is added.
func outline(t *api.Tag) string {
	parts := []string{kindOf(*t)}
	if pattern := t.Format.String(); pattern != "" {
		parts = append(parts, pattern)
	}
	if t.MaxID != nil {
		parts = append(parts, "starts at "+number(*t.MaxID))
	}
	text := strings.Join(parts, ", ")
	if t.Period != "" {
		text += " in " + t.Period
	}
	return "(" + text + ")"
}

// differences describes what changes in a tag that exists, or did.
func differences(result api.Result) string {
	if result.Old == nil {
		return ""
	}
	var changes []string
	compare := func(name, old, now string) {
		if old != now {
			changes = append(changes, name+" "+old+" -> "+now)
		}
	}
	limit := func(n int64) string {
		if n == 0 {
			return "none"
		}
		return number(n)
	}
	old, now := result.Old, result.New
	if old.MaxID != nil && now.MaxID != nil {
		compare("max_id", number(*old.MaxID), number(*now.MaxID))
	}
	// A removed plain tag keeps neither step nor description.
	if result.Action == api.Changed {
		compare("step", number(old.Step), number(now.Step))
		compare("description", strconv.Quote(old.Description), strconv.Quote(now.Description))
	}
	compare("max_step", limit(old.MaxStep), limit(now.MaxStep))
	compare("max_value", limit(old.MaxValue), limit(now.MaxValue))
	if len(changes) == 0 {
		return ""
	}
	return "(" + strings.Join(changes, ", ") + ")"
}

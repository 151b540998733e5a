package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/frond-id/frond/api"
	"github.com/frond-id/frond/config"
)

const tagsPath = "/api/admin/tags"

func tagPath(name string) string { return tagsPath + "/" + url.PathEscape(name) }

func newTag() *cobra.Command {
	cmd := &cobra.Command{
		Use: "tag", Short: "Manage tags through a running node", Args: cobra.NoArgs,
		Long: "Manage tags through a running node.\n\nThe node and its admin token are found in the same settings as `frond serve` uses, or in\nFROND_URL and FROND_ADMIN_TOKEN.",
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	config.AddFlags(cmd.PersistentFlags(), "url", "listen", "data_dir", "admin_token", "tls.")
	cmd.PersistentFlags().Bool("json", false, "print JSON, for scripts")

	add := tagCommand("add NAME", "Add a tag", 1, addTag)
	add.ValidArgsFunction = cobra.NoFileCompletions
	add.Example = "  frond tag add order --max-id 5000\n  frond tag add sale --prefix SO --date YYYYMMDD --time-zone Asia/Shanghai --digits 10 --scramble\n" +
		"  frond tag add invoice --template 'INV/{YYYY}/{N}-{C}' --time-zone Europe/Berlin --digits 5 --max-id 413"
	addChangeFlags(add.Flags())
	addKindFlags(add.Flags())
	update := tagCommand("update NAME", "Change a tag; its max_id only moves up", 1, updateTag)
	addChangeFlags(update.Flags())
	addYesFlag(update.Flags())
	list := tagCommand("list", "List the tags", 0, listTags)
	list.Flags().String("sort", "biz_tag", "biz_tag, or space_used for the fullest first")
	export := tagCommand("export", "Print the tags as YAML, for `frond tag apply`", 0, exportTags)
	for _, cmd := range []*cobra.Command{list, export} {
		cmd.Flags().String("search", "", "keep the tags whose name or description holds this text")
	}

	cmd.AddCommand(add, update, list, export, newApply(),
		tagCommand("show NAME", "Show a tag", 1, showTag),
		tagCommand("remove NAME", "Remove a tag; added again, it continues above its old IDs", 1, removeTag),
		tagCommand("decode NAME ID", "Show the date and counter behind a formatted ID", 2, decodeFormatted))
	return cmd
}

func tagCommand(use, short string, args int, run func(*cobra.Command, *remote, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: exactArgs(args),
		RunE: func(cmd *cobra.Command, args []string) error {
			node, err := newAdmin(cmd)
			if err != nil {
				return err
			}
			return run(cmd, node, args)
		},
		ValidArgsFunction: func(cmd *cobra.Command, given []string, start string) (names []string, _ cobra.ShellCompDirective) {
			if node, err := newAdmin(cmd); err == nil && len(given) == 0 && args > 0 {
				page, _ := callJSON[api.TagPage](cmd.Context(), node, http.MethodGet, tagsPath+"?q="+url.QueryEscape(start), nil)
				for _, t := range page.Tags {
					names = append(names, printable(t.Name))
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
}

func exactArgs(count int) cobra.PositionalArgs { return argsBetween(count, count) }

func argsBetween(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return errors.New("usage: " + cmd.UseLine())
		}
		return nil
	}
}

// Numbers are text here, and the node checks them: pflag would read 010 as 8.
func addChangeFlags(flags *pflag.FlagSet) {
	flags.String("max-id", "", "the next ID that no node has taken; on a new tag its first; on a dated tag, in the present period")
	flags.String("step", "", "the smallest range a node fetches (default 1000)")
	flags.String("max-step", "", "the largest range a node fetches; 0 for no limit")
	flags.String("max-value", "", "the last ID, for a narrow column; 0 for no limit")
	flags.String("description", "", "what the tag is for")
}

func addYesFlag(flags *pflag.FlagSet) {
	flags.Bool("yes", false, "allow a change that stops a tag or cannot be undone")
}

func confirmation(cmd *cobra.Command) string {
	yes, _ := cmd.Flags().GetBool("yes")
	return "?confirm=" + strconv.FormatBool(yes)
}

func addKindFlags(flags *pflag.FlagSet) {
	flags.Bool("strict", false, "make each ID larger than all before it, across nodes")
	flags.String("digits", "", "format: the width of the counter")
	flags.String("template", "", "format: text with {N} for the counter, and {YYYY}, {YY}, {MM}, {DD} and {C}, a check character")
	flags.String("reset", "", "format: restart the counter each day, month or year, or never (default: the finest part of the date)")
	flags.String("start", "", "format: the counter's first value in each period (default 1)")
	flags.String("alphabet", "", "format: decimal, base32 or base62 (default decimal)")
	flags.String("prefix", "", "format: text before the date and counter, in place of a template")
	flags.String("date", "", "format: YYYY, YYYYMM, YYYYMMDD, YYMM or YYMMDD, in place of a template")
	flags.String("time-zone", "", "format: the date's zone, such as Asia/Shanghai")
	flags.Bool("scramble", false, "format: hide how many IDs were issued")
}

// object is a JSON object under construction.
type object map[string]json.RawMessage

// fieldsOf returns the flags that were given among names, as the API's fields.
func fieldsOf(cmd *cobra.Command, names ...string) object {
	fields := object{}
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			fields[strings.ReplaceAll(name, "-", "_")] = encode(cmd.Flags().Lookup(name).Value.String())
		}
	}
	return fields
}

func encode[T string | object](value T) json.RawMessage {
	data, _ := json.Marshal(value) // neither type can fail
	return data
}

func changesOf(cmd *cobra.Command) object {
	return fieldsOf(cmd, "max-id", "step", "max-step", "max-value", "description", "strict")
}

func addTag(cmd *cobra.Command, node *remote, args []string) error {
	fields := changesOf(cmd)
	fields["biz_tag"] = encode(args[0])
	if spec := fieldsOf(cmd, "digits", "template", "reset", "start", "alphabet", "prefix", "date", "time-zone", "scramble"); len(spec) > 0 {
		fields["format"] = encode(spec)
	}
	return callForTag(cmd, node, http.MethodPost, tagsPath, encode(fields))
}

func updateTag(cmd *cobra.Command, node *remote, args []string) error {
	fields := changesOf(cmd)
	if len(fields) == 0 {
		return errors.New("nothing to change; see `frond tag update --help`")
	}
	return callForTag(cmd, node, http.MethodPatch, tagPath(args[0])+confirmation(cmd), encode(fields))
}

func showTag(cmd *cobra.Command, node *remote, args []string) error {
	return callForTag(cmd, node, http.MethodGet, tagPath(args[0]), nil)
}

func callForTag(cmd *cobra.Command, node *remote, method, path string, body []byte) error {
	t, err := callJSON[api.Tag](cmd.Context(), node, method, path, body)
	if err != nil {
		return err
	}
	return show(cmd, t, tagRows(t))
}

func listTags(cmd *cobra.Command, node *remote, _ []string) error {
	order, _ := cmd.Flags().GetString("sort")
	all, err := readAllTags(cmd, node, order)
	if err != nil {
		return err
	}
	return show(cmd, all, tagRows(all.Tags...))
}

func readAllTags(cmd *cobra.Command, node *remote, order string) (api.TagPage, error) {
	search, _ := cmd.Flags().GetString("search")
	all := api.TagPage{Tags: []api.Tag{}}
	for after, more := "", true; more; more = after != "" {
		query := url.Values{"q": {search}, "sort": {order}, "after": {after}, "limit": {"1000"}}
		page, err := callJSON[api.TagPage](cmd.Context(), node, http.MethodGet, tagsPath+"?"+query.Encode(), nil)
		if err != nil {
			return all, err
		}
		all.Tags, after = append(all.Tags, page.Tags...), page.Next
	}
	all.Total = len(all.Tags)
	return all, nil
}

func removeTag(cmd *cobra.Command, node *remote, args []string) error {
	if _, err := node.call(cmd.Context(), http.MethodDelete, tagPath(args[0]), nil); err != nil {
		return err
	}
	return show(cmd, map[string]string{"removed": args[0]}, [][]string{{"removed " + args[0]}})
}

func decodeFormatted(cmd *cobra.Command, node *remote, args []string) error {
	decoded, err := callJSON[api.DecodedFormat](cmd.Context(), node, http.MethodGet, tagPath(args[0])+"/decode/"+url.PathEscape(args[1]), nil)
	if err != nil {
		return err
	}
	rows := [][]string{{"id", decoded.ID}, {"counter", number(decoded.Counter)}}
	if decoded.Date != "" {
		rows = append(rows, []string{"date", decoded.Date})
	}
	return show(cmd, decoded, rows)
}

func tagRows(tags ...api.Tag) [][]string {
	orDash := func(n int64) string {
		if n == 0 {
			return "-"
		}
		return number(n)
	}
	rows := [][]string{{"TAG", "KIND", "MAX_ID", "STEP", "MAX_STEP", "MAX_VALUE", "USED", "FORMAT", "DESCRIPTION"}}
	for _, t := range tags {
		maxID := "-"
		if t.MaxID != nil {
			maxID = number(*t.MaxID)
		}
		if t.Error != "" {
			t.Description = "ERROR: " + t.Error
		}
		rows = append(rows, []string{
			t.Name, kindOf(t), maxID, number(t.Step), orDash(t.MaxStep), orDash(t.MaxValue),
			strconv.FormatFloat(100*t.SpaceUsed, 'f', 1, 64) + "%", cmp.Or(t.Format.String(), "-"), t.Description,
		})
	}
	return rows
}

func kindOf(t api.Tag) string {
	if t.Strict && t.Kind != "strict" {
		return t.Kind + ", strict"
	}
	return t.Kind
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

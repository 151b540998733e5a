// Package cli is the frond command.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/frond-id/frond/config"
)

// Run runs the command in args and returns its exit code.
func Run(version string, args []string) int {
	if build, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, build.Main.Version)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root := newRoot(version)
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "frond:", printableLines(err.Error()))
		return 1
	}
	return 0
}

func newRoot(version string) *cobra.Command {
	root := newServe(version)
	root.Use, root.Short, root.Version = "frond", "Frond is a distributed ID service", version
	root.Long = "Frond serves segment IDs, snowflake IDs and UUIDs over HTTP and the Redis protocol, and never the same one twice.\nWithout a command it serves; `frond serve --help` lists the settings."
	root.Args = nil // so that a mistyped command gets a suggestion
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "config" })
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(newServe(version), newTag(), newDecode(), newBounds(), newCheck(), newSchema(), newCluster(), newHealth(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "frond", version)
			return err
		},
	})
	return root
}

func loadConfig(cmd *cobra.Command) (*config.Config, error) {
	return config.Load(cmd.Flags(), os.Environ())
}

// printable keeps users' text from acting on a terminal or breaking a table.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

func printableLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "  "), "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	return strings.Join(lines, "\n")
}

func printTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = printable(row[i])
		}
		if _, err := fmt.Fprintln(table, strings.Join(row, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

// show prints value as JSON if --json is set, and else rows as a table.
func show[T any](cmd *cobra.Command, value T, rows [][]string) error {
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(value)
	}
	return printTable(cmd.OutOrStdout(), rows)
}

package cli

import (
	"github.com/spf13/cobra"

	"github.com/frond-id/frond/api"
)

func newBounds() *cobra.Command {
	return withLayoutFlags(&cobra.Command{
		Use: "bounds FROM [TO]", Short: "Print the lowest and highest snowflake ID of a span of time",
		Long: "Print the lowest and highest snowflake ID whose time is FROM or later, and before TO.\n\n" +
			"Times are in RFC 3339 or Unix milliseconds. Without TO the span has no end. The bounds are\n" +
			"for range queries and partitions; never store one as an ID.",
		Example: "  frond bounds 2027-01-01T00:00:00+08:00 2027-02-01T00:00:00+08:00",
		Args:    argsBetween(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			args = append(args, "")
			lowest, highest, err := settings.Snowflake.Layout.Bounds(args[0], args[1])
			if err != nil {
				return err
			}
			return show(cmd, api.Bounds{Min: lowest, Max: highest}, [][]string{{"min", number(lowest)}, {"max", number(highest)}})
		},
	})
}

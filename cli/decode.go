package cli

import (
	"github.com/spf13/cobra"

	"github.com/frond-id/frond/api"
	"github.com/frond-id/frond/config"
)

func newDecode() *cobra.Command {
	return withLayoutFlags(&cobra.Command{
		Use: "decode ID", Short: "Take a snowflake ID apart, with the configured layout", Args: exactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			decoded, err := api.Decode(settings.Snowflake.Layout, args[0])
			if err != nil {
				return err
			}
			rows := [][]string{{"id", number(decoded.ID)}, {"time", decoded.Time}}
			if decoded.DatacenterID != nil {
				rows = append(rows, []string{"datacenter_id", number(*decoded.DatacenterID)})
			}
			rows = append(rows, []string{"worker_id", number(decoded.WorkerID)})
			if decoded.Business != nil {
				rows = append(rows, []string{"business", number(*decoded.Business)})
			}
			return show(cmd, decoded, append(rows, []string{"sequence", number(decoded.Sequence)}))
		},
	})
}

// withLayoutFlags completes a command that needs a layout and no node.
func withLayoutFlags(cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	config.AddFlags(cmd.Flags(), "snowflake.layout", "snowflake.epoch", "snowflake.time_bits", "snowflake.datacenter_bits",
		"snowflake.worker_bits", "snowflake.business_bits", "snowflake.sequence_bits")
	cmd.Flags().Bool("json", false, "print JSON, for scripts")
	return cmd
}

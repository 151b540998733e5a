package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/sqlstore"
)

func newSchema() *cobra.Command {
	var product string
	cmd := &cobra.Command{
		Use: "schema", Short: "Print the SQL that creates the missing tables", Args: cobra.NoArgs,
		Long:    "Print the SQL that creates the missing tables, for an administrator to run.\n\nIt leaves the tables that exist as they are, and does not connect to the database.",
		Example: "  frond schema --for mysql | mysql -u root -p leaf",
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := loadConfig(cmd)
			switch {
			case err != nil:
				return err
			case product != "":
			case settings.UsesMySQL() == settings.UsesPostgres():
				return errors.New("say which database the SQL is for: --for mysql, or --for postgres")
			case settings.UsesMySQL():
				product = "mysql"
			default:
				product = "postgres"
			}
			product = strings.NewReplacer("mariadb", "mysql", "postgresql", "postgres").Replace(strings.ToLower(product))
			script, err := sqlstore.Schema(product, settings.Table)
			if err != nil {
				return fmt.Errorf("%w; --for takes mysql or postgres", err)
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), script)
			return err
		},
	}
	cmd.Flags().StringVar(&product, "for", "", "mysql or postgres (default the configured database)")
	config.AddFlags(cmd.Flags(), "mysql.dsn", "postgres.dsn", "segment.table")
	return cmd
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/snowflake"
)

func newCluster() *cobra.Command {
	cmd := &cobra.Command{Use: "cluster", Short: "Show the cluster, or make the stores one"}
	status := &cobra.Command{
		Use: "status", Short: "Show the cluster's ID, stores, term and nodes, and anything amiss", Args: cobra.NoArgs,
		Long: "Show the cluster's ID, stores, term and nodes, and anything amiss.\n\nIt reads the stores that the settings name, and needs no running node. It exits with 1 if something is amiss.",
		RunE: onCluster(false, (*surveyed).status),
	}
	status.Flags().Bool("json", false, "print JSON")
	bind := &cobra.Command{
		Use: "bind", Short: "Make the database and the etcd prefix in the settings one cluster", Args: cobra.NoArgs,
		Long: "Make the database and the etcd prefix in the settings one cluster: after a store was wiped,\nfor a copy of production, or to add or drop etcd.\n\nIt says what it would do and what that risks, and acts only with --yes.",
		RunE: onCluster(true, (*surveyed).bind),
	}
	bind.Flags().Bool("yes", false, "do it")
	bind.Flags().Bool("drop-etcd", false, "go on without the etcd in the settings, and move its worker slots to the database")
	for _, sub := range []*cobra.Command{status, bind} {
		config.AddFlags(sub.Flags(), "")
		cmd.AddCommand(sub)
	}
	return cmd
}

// surveyed is the stores of the settings, and what they say of their cluster.
type surveyed struct {
	cluster.Survey
	stores
	settings *config.Config
	dir      *datadir.Dir
	// inEtcd names the nodes that are live in etcd.
	inEtcd []string
}

func onCluster(mayWrite bool, run func(*surveyed, *cobra.Command) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		settings, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		serving, err := settings.ForServing()
		if err != nil {
			return err
		}
		if !settings.UsesDatabase() && !settings.UsesEtcd() {
			return errors.New("the settings name neither a shared database nor etcd, so there is no cluster; set those of its nodes")
		}
		s := &surveyed{settings: settings}
		if s.dir, err = datadir.At(settings.DataDir); err != nil {
			return err
		}
		if settings.UsesEtcd() {
			s.etcd = openEtcd(settings, serving, zap.NewNop())
			defer s.etcd.Close()
		}
		if settings.UsesDatabase() {
			open := lookAtDatabase
			if yes, _ := cmd.Flags().GetBool("yes"); mayWrite && yes {
				open = openDatabase
			}
			if s.database, err = open(cmd.Context(), settings, serving, s.dir, zap.NewNop()); err != nil {
				return err
			}
			defer s.database.Close()
		}
		if err := s.look(cmd.Context()); err != nil {
			return err
		}
		return run(s, cmd)
	}
}

func (s *surveyed) look(ctx context.Context) (err error) {
	if s.Survey, err = cluster.Look(ctx, s.ofCluster(s.settings, s.dir)); err != nil || s.etcd == nil {
		return err
	}
	s.inEtcd, err = s.etcd.LiveNodes(ctx)
	return err
}

type clusterStatus struct {
	Cluster    string        `json:"cluster"`
	Database   string        `json:"database,omitempty"`
	EtcdPrefix string        `json:"etcd_prefix,omitempty"`
	Term       string        `json:"term,omitempty"`
	Server     string        `json:"server,omitempty"`
	TermBegan  string        `json:"term_began,omitempty"`
	Nodes      []clusterNode `json:"nodes"`
	Amiss      []string      `json:"amiss"`
}

type clusterNode struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
}

func (s *surveyed) status(cmd *cobra.Command) error {
	answer := clusterStatus{Cluster: s.ID(), Nodes: []clusterNode{}, Amiss: []string{}}
	rows := [][]string{{"cluster", cmp.Or(answer.Cluster, "none yet; the first node to start founds it")}}
	if err := s.Refusal(); err != nil {
		answer.Amiss = append(answer.Amiss, err.Error())
	}
	if d := s.Database; d != nil {
		health := s.database.Health()
		answer.Database, answer.Term, answer.Server = health.Product+" "+health.Host, d.Term, d.Server
		rows = append(rows, []string{"database", answer.Database})
		term := d.Term + " on server " + d.Server
		if d.TermBeganMs != 0 {
			answer.TermBegan = time.UnixMilli(d.TermBeganMs).UTC().Format(time.RFC3339)
			term += ", since " + answer.TermBegan
		}
		if !d.InTerm() {
			term += "; the primary is now " + d.On + ", whose term the next node to reach it begins"
		}
		if d.Term != "" {
			rows = append(rows, []string{"term", term})
		}
		if len(health.Writable) > 1 {
			answer.Amiss = append(answer.Amiss, "more than one database host is writable: "+strings.Join(health.Writable, ", "))
		}
	}
	if s.Etcd != nil {
		answer.EtcdPrefix = s.settings.Etcd.Prefix
		rows = append(rows, []string{"etcd", strings.Join(s.settings.Etcd.Endpoints, ", ") + ", prefix " + answer.EtcdPrefix})
	}

	listed := map[string]bool{}
	for _, node := range s.Nodes {
		answer.Nodes, listed[node.Name] = append(answer.Nodes, clusterNode{node.Name, node.Version}), true
	}
	for _, name := range s.inEtcd {
		if !listed[name] {
			answer.Nodes = append(answer.Nodes, clusterNode{Name: name})
		}
	}
	for _, node := range answer.Nodes {
		rows = append(rows, []string{"node", node.Name + " " + cmp.Or(node.Version, "(seen in etcd only)")})
	}
	if len(answer.Nodes) == 0 {
		rows = append(rows, []string{"nodes", "none is running"})
	}
	for _, fault := range answer.Amiss {
		rows = append(rows, []string{"AMISS", fault})
	}
	if err := show(cmd, answer, rows); err != nil || len(answer.Amiss) == 0 {
		return err
	}
	return errors.New("something is amiss")
}

func (s *surveyed) bind(cmd *cobra.Command) error {
	move, err := s.slotMove(cmd)
	if err != nil {
		return err
	}
	b, err := s.Binding(s.inEtcd)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if !b.Database && !b.Etcd && !b.Home {
		_, err := fmt.Fprintln(out, "These stores are already one cluster:", printable(b.ID))
		return err
	}
	fmt.Fprint(out, printableLines(s.describe(b)+move.says))
	if yes, _ := cmd.Flags().GetBool("yes"); !yes {
		return errors.New("nothing was changed; add --yes to do it")
	}
	if b.Home {
		if err := s.dir.Lock(); err != nil {
			return err
		}
		defer func() { _ = s.dir.Unlock() }() // the process is about to end
	}
	// The slots go first, so that a binding which fails can be repeated.
	if move.from != nil {
		if err := snowflake.Carry(cmd.Context(), move.from, move.to); err != nil {
			return err
		}
	}
	if move.leave != nil {
		if err := move.leave(cmd.Context()); err != nil {
			return err
		}
	}
	if err := b.Apply(cmd.Context()); err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, "Done.", move.next)
	return err
}

// describe says what a binding does, and what it risks.
func (s *surveyed) describe(b cluster.Binding) string {
	var steps, risks []string
	prefix := s.settings.Etcd.Prefix
	switch {
	case b.Database && s.Etcd != nil:
		steps = append(steps, fmt.Sprintf("pair the database with the etcd prefix %q, and begin a new term, in which each tag skips its headroom", prefix))
	case b.Database:
		steps = append(steps, "record in the database that the cluster has no etcd, and begin a new term, in which each tag skips its headroom")
	}
	if b.Etcd {
		steps = append(steps, fmt.Sprintf("record the cluster under the etcd prefix %q", prefix))
	}
	if b.Home {
		steps = append(steps, "record the cluster and its stores in the data directory "+s.dir.Path())
	}

	if b.Database && s.Database.ID == "" {
		risks = append(risks, "The database belongs to no cluster yet. A tag whose max_id is below its used IDs repeats them, unless etcd still has its mark.")
	}
	if b.Database && s.Database.EtcdPrefix != "" {
		risks = append(risks, fmt.Sprintf("What only the old etcd prefix %q knew is lost. If the database has lost commits too, raise each max_id above every ID in use first.", s.Database.EtcdPrefix))
	}
	if b.Etcd && s.Etcd.ID != "" {
		risks = append(risks, fmt.Sprintf("The prefix is taken from cluster %s. Any node that still uses it with another database will refuse to start.", s.Etcd.ID))
	}
	if b.Database || b.Etcd {
		risks = append(risks, "A node that reaches none of these stores cannot be seen from here, and could go on with a worker ID that is given away. Stop every node first.",
			"If this is a copy of another cluster, the two will issue the same IDs. Never let their IDs meet.")
	}
	if b.Home {
		risks = append(risks, "The data directory's worker slot may be another cluster's; the node checks it at its next start.")
	}
	return "To make these stores cluster " + b.ID + ", this will:\n  - " + strings.Join(steps, "\n  - ") + "\nRisks:\n  - " + strings.Join(risks, "\n  - ") + "\n"
}

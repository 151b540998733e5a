package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
)

// slotMove is what becomes of the worker slots in a binding. A stopped node may
// use its slot up to the ceiling in its file, so the new registry must know of it.
type slotMove struct {
	// from and to are nil if the slots stay where they are, or cannot be read.
	from, to snowflake.Registry
	// leave, unless it is nil, ends the use of etcd once the slots have moved.
	leave func(context.Context) error
	// says follows the binding's risks, and next its result.
	says, next string
}

// slotMove plans the move. With --drop-etcd it takes etcd out of the survey.
func (s *surveyed) slotMove(cmd *cobra.Command) (slotMove, error) {
	move := slotMove{next: "Start the nodes with these settings."}
	switch drop, _ := cmd.Flags().GetBool("drop-etcd"); {
	case drop && (s.Database == nil || s.Etcd == nil || s.Database.ID == "" || s.Database.Identity != s.Etcd.Identity):
		return move, errors.New("--drop-etcd needs the settings of a cluster as it is, with its database and its etcd; if that etcd is lost, unset etcd.endpoints and bind without the flag")
	case drop && len(s.inEtcd) > 0:
		return move, fmt.Errorf("the nodes %q run on this etcd; stop them first", s.inEtcd)
	case drop:
		etcd, record := s.etcd, s.Etcd.EtcdRecord
		move = slotMove{
			from: etcd.Registry(), to: s.database.Registry(anyCluster),
			says: "The marks and the worker slots move from etcd to the database, and no node of the cluster can use the prefix again.\n",
			leave: func(ctx context.Context) error {
				if err := segment.Carry(ctx, etcd.Fence(), s.database); err != nil {
					return err
				}
				return cluster.Retire(ctx, etcd, record)
			},
			next: "Start the nodes without the etcd settings, and with snowflake.registry: database for snowflake IDs.",
		}
		s.etcd = nil
		return move, s.look(cmd.Context())
	case s.Database == nil || s.Database.ID == "":
	case s.Database.EtcdPrefix == "" && s.Etcd != nil:
		move.from, move.to, move.says = s.database.Registry(anyCluster), s.etcd.Registry(), "Any worker slots move from the database to etcd.\n"
	case s.Database.EtcdPrefix != "" && s.Etcd == nil:
		move.says = "  - The worker slots in etcd are forgotten, so a node that starts while the database is away could share its worker ID. If etcd still runs, keep its settings and add --drop-etcd.\n"
	}
	return move, nil
}

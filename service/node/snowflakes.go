package node

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/snowflake"
)

// SnowflakeOptions are the settings and stores of snowflake IDs.
type SnowflakeOptions struct {
	Business map[string]int64
	Pool     snowflake.Pool
	Reserve  time.Duration
	MaxSkew  time.Duration
	File     snowflake.File
	// Home identifies the node, its data directory and its lock file.
	Home string
	// Registry is the slots in etcd, and InDatabase opens those in the database.
	// A standalone node has neither.
	Registry   snowflake.Registry
	InDatabase func(check func(cluster.State) error) snowflake.Registry
}

func (n *Node) startSnowflakes(o SnowflakeOptions) (err error) {
	if o.InDatabase != nil {
		o.Registry = o.InDatabase(n.member.Check)
	}
	n.Holder, err = snowflake.NewHolder(snowflake.Options{
		Generator: snowflake.NewGenerator(n.Layout, o.Business, n.Clock.Now), Clock: n.Clock,
		File: o.File, Registry: o.Registry, Pool: o.Pool, Node: n.Name, Home: o.Home,
		Reserve: o.Reserve, MaxSkew: o.MaxSkew, Admit: n.admit, Log: n.options.Log,
	})
	if err == nil {
		err = n.Holder.Start(n.ctx)
	}
	if err != nil {
		return err
	}
	n.run(func(ctx context.Context) {
		if err := n.Holder.Keep(ctx); err != nil {
			n.Fatal <- err
		} else if err := n.Holder.Release(context.WithoutCancel(ctx)); err != nil {
			n.options.Log.Warn("the worker slot stays taken until its ceiling", zap.Error(err))
		}
	})
	return nil
}

// skewed says why a node that waits for a wrong clock must get no traffic at
// all, or returns nil: its dated tags would be wrong too.
func (n *Node) skewed() error {
	if n.Holder == nil {
		return nil
	}
	return n.Holder.Skewed()
}

func (n *Node) snowflakesReady() error {
	switch worker := n.Holder.Status(); {
	case worker.Serving:
		return nil
	case worker.Err != nil:
		return worker.Err
	}
	return problem.New(problem.Unavailable, "this node has no worker slot for the present time")
}

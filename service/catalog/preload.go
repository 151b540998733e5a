package catalog

import (
	"context"
	"time"

	"go.uber.org/zap"
)

const (
	mostPreloaded = 1000
	preloadWithin = time.Hour
	// leastSteps is how many steps a tag's space must hold for a start to spend one.
	leastSteps = 10_000
)

// Preload stocks the tags that the cluster's callers have used lately, so that a
// failover just after a deploy finds this node ready. It waits for the database
// as long as ctx lasts.
func (c *Catalog) Preload(ctx context.Context) {
	for c.preload(ctx) != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

func (c *Catalog) preload(ctx context.Context) error {
	if err := c.Admit(); err != nil {
		return err
	}
	names, err := c.Store.Used(ctx, preloadWithin, mostPreloaded)
	if err != nil || len(names) == 0 {
		return err
	}
	tags, err := c.Store.Tags(ctx, names)
	if err != nil {
		return err
	}
	loaded := 0
	for _, name := range names {
		t, exists := tags[name]
		if !exists || t.Strict || t.Step > t.Space()/leastSteps || ctx.Err() != nil {
			continue
		}
		if e, err := c.admit(t); err == nil {
			e.periods()[0].buffer.Warm()
			loaded++
		}
	}
	c.Log.Info("recently used tags loaded", zap.Int("tags", loaded))
	return nil
}

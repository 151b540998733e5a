// Package issuer stands behind every front. It checks a caller's access and a
// request's size, issues the IDs, and counts them. A front only parses and prints.
package issuer

import (
	"context"
	"strconv"

	"github.com/frond-id/frond/metrics"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/idtext"
	"github.com/frond-id/frond/service/uuid"
)

// Limits of one request.
const (
	MostCount = 100_000
	MostLease = 100_000_000
)

// Tags issues segment IDs, as catalog.Catalog does.
type Tags interface {
	AppendNext(ctx context.Context, dst []byte, name string) ([]byte, error)
	Take(ctx context.Context, name string, count int64) (idtext.Batch, error)
	Numbers(ctx context.Context, name string, count int64, dst []buffer.Range) ([]buffer.Range, error)
	Consecutive(ctx context.Context, name string, count int64) (buffer.Range, error)
	Lease(ctx context.Context, name string, size int64) (buffer.Range, error)
}

// Snowflakes issues snowflake IDs, as snowflake.Generator does.
type Snowflakes interface {
	Next(ctx context.Context, key string) (int64, error)
	Take(ctx context.Context, key string, count int64, dst []buffer.Range) ([]buffer.Range, error)
}

// Issuer is a node's sources of IDs. Tags and Snowflakes are nil where their
// kind of ID is off.
type Issuer struct {
	Tags       Tags
	Snowflakes Snowflakes
	UUIDs      *uuid.Generator
	Metrics    *metrics.Metrics
}

// Kind is a kind of ID.
type Kind uint8

// The kinds.
const (
	Segment Kind = iota
	Snowflake
	UUID
)

// Order says which IDs a caller wants.
type Order struct {
	Kind Kind
	// Key is the tag, or the snowflake key.
	Key string
	// Version and Compact are for UUIDs.
	Version uuid.Version
	Compact bool
}

// AppendOne takes one ID and writes it to dst.
func (i *Issuer) AppendOne(ctx context.Context, caller *access.Caller, order Order, dst []byte) (_ []byte, err error) {
	request, err := i.begin(caller, access.Get, order, 1)
	if err != nil {
		return nil, err
	}
	switch order.Kind {
	case Segment:
		dst, err = i.Tags.AppendNext(ctx, dst, order.Key)
	case Snowflake:
		var id int64
		id, err = i.Snowflakes.Next(ctx, order.Key)
		dst = strconv.AppendInt(dst, id, 10)
	case UUID:
		one := i.UUIDs.Take(order.Version, order.Compact, 1)
		dst = one.Append(dst, 1, "")
	}
	request.End(1, err)
	return dst, err
}

// Batch takes count IDs: all of them, or none.
func (i *Issuer) Batch(ctx context.Context, caller *access.Caller, order Order, count int64) (batch idtext.Batch, err error) {
	request, err := i.begin(caller, access.Get, order, count)
	if err != nil {
		return nil, err
	}
	switch order.Kind {
	case Segment:
		batch, err = i.Tags.Take(ctx, order.Key, count)
	case Snowflake:
		ids := &idtext.Decimal{}
		ids.Ranges, err = i.Snowflakes.Take(ctx, order.Key, count, nil)
		batch = ids
	case UUID:
		batch = new(i.UUIDs.Take(order.Version, order.Compact, int(count)))
	}
	request.End(count, err)
	return batch, err
}

// Numbers takes count IDs of a tag that has no format, and appends their ranges to dst.
func (i *Issuer) Numbers(ctx context.Context, caller *access.Caller, tag string, count int64, dst []buffer.Range) ([]buffer.Range, error) {
	request, err := i.begin(caller, access.Get, Order{Key: tag}, count)
	if err != nil {
		return dst, err
	}
	dst, err = i.Tags.Numbers(ctx, tag, count, dst)
	request.End(count, err)
	return dst, err
}

// Consecutive takes exactly count IDs in a row, of a tag that has no format.
func (i *Issuer) Consecutive(ctx context.Context, caller *access.Caller, tag string, count int64) (buffer.Range, error) {
	request, err := i.begin(caller, access.Get, Order{Key: tag}, count)
	if err != nil {
		return buffer.Range{}, err
	}
	taken, err := i.Tags.Consecutive(ctx, tag, count)
	request.End(count, err)
	return taken, err
}

// Lease hands over up to size consecutive IDs of a plain tag.
func (i *Issuer) Lease(ctx context.Context, caller *access.Caller, tag string, size int64) (buffer.Range, error) {
	request, err := i.begin(caller, access.Lease, Order{Key: tag}, size)
	if err != nil {
		return buffer.Range{}, err
	}
	leased, err := i.Tags.Lease(ctx, tag, size)
	request.End(leased.Len(), err)
	return leased, err
}

// begin is the one way to an ID: it refuses an order, or begins to count it.
func (i *Issuer) begin(caller *access.Caller, right access.Rights, order Order, count int64) (metrics.Request, error) {
	meters, name, most := &i.Metrics.Segment, "count", int64(MostCount)
	switch {
	case right == access.Lease:
		meters, name, most = &i.Metrics.Lease, "size", MostLease
	case order.Kind == Snowflake:
		meters = &i.Metrics.Snowflake
	case order.Kind == UUID:
		meters = &i.Metrics.UUID
	}
	var err error
	switch {
	case !caller.Can(right):
		err = caller.Require(right)
	case count < 1 || count > most:
		err = problem.New(problem.InvalidRequest, "%s must be a whole number from 1 to %d, not %d", name, most, count)
	case order.Kind == Snowflake && i.Snowflakes == nil:
		err = SnowflakesOff()
	case order.Kind == Segment && i.Tags == nil:
		err = SegmentsOff()
	case order.Kind == Segment:
		err = caller.RequireTag(order.Key)
	}
	if err != nil {
		return metrics.Request{}, err
	}
	return meters.Of(caller.Label).Begin(), nil
}

// Refuse counts a request that failed, and returns what its caller may be told.
func (i *Issuer) Refuse(caller *access.Caller, err error) *problem.Error {
	refusal := problem.From(err)
	i.Metrics.CountError(refusal.Code, caller.Label)
	return refusal
}

// SegmentsOff is the refusal of a node that has no tags.
func SegmentsOff() error {
	return problem.New(problem.NotConfigured, "segment IDs are off on this node, which has etcd but no database; set mysql.dsn (FROND_MYSQL_DSN) or postgres.dsn")
}

// SnowflakesOff is the refusal of a node that has no worker slot to claim.
func SnowflakesOff() error {
	return problem.New(problem.NotConfigured, "snowflake IDs are off on this node, which has a database but no etcd; set etcd.endpoints (FROND_ETCD_ENDPOINTS), or snowflake.registry to database")
}

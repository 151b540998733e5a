package api

import (
	"fmt"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/service/idtext"
)

func (a *API) getSegment(c *gin.Context) (int64, error) {
	if a.Node.Tags == nil {
		return 0, errSegmentsOff()
	}
	shape, err := parseShape(c.Request.URL.RawQuery)
	if err != nil {
		return 0, err
	}
	ctx, tags, key := c.Request.Context(), a.Node.Tags, c.Param("key")
	if shape.count == 0 {
		return a.sendOne(c, shape, func(dst []byte) ([]byte, error) { return tags.AppendNext(ctx, dst, key) })
	}
	batch, err := tags.Take(ctx, key, shape.count)
	if err != nil {
		return 0, err
	}
	return a.sendBatch(c, shape, batch)
}

func (a *API) getSnowflake(c *gin.Context) (int64, error) {
	if a.Node.Holder == nil {
		return 0, errSnowflakesOff()
	}
	shape, err := parseShape(c.Request.URL.RawQuery)
	if err != nil {
		return 0, err
	}
	ctx, generator, key := c.Request.Context(), a.Node.Holder.Generator, c.Param("key")
	if shape.count == 0 {
		return a.sendOne(c, shape, func(dst []byte) ([]byte, error) {
			id, err := generator.Next(ctx, key)
			return strconv.AppendInt(dst, id, 10), err
		})
	}
	ranges, err := generator.Take(ctx, key, shape.count, nil)
	if err != nil {
		return 0, err
	}
	return a.sendBatch(c, shape, &idtext.Decimal{Ranges: ranges})
}

func (a *API) getUUID(c *gin.Context) (int64, error) {
	shape, err := parseShape(c.Request.URL.RawQuery)
	if err != nil {
		return 0, err
	}
	version, compact, err := parseUUIDKind(c.Request.URL.RawQuery)
	if err != nil {
		return 0, err
	}
	if shape.count == 0 {
		return a.sendOne(c, shape, func(dst []byte) ([]byte, error) {
			one := a.UUIDs.Take(version, compact, 1)
			return one.Append(dst, 1, ""), nil
		})
	}
	return a.sendBatch(c, shape, new(a.UUIDs.Take(version, compact, int(shape.count))))
}

func (a *API) lease(c *gin.Context) (int64, error) {
	if a.Node.Tags == nil {
		return 0, errSegmentsOff()
	}
	size, err := numberParam(c.Request.URL.RawQuery, "size", MostLease)
	if err != nil {
		return 0, err
	}
	if size == 0 {
		return 0, invalid("size is required: how many IDs to lease, from 1 to %d", MostLease)
	}
	leased, err := a.Node.Tags.Lease(c.Request.Context(), c.Param("key"), size)
	if err != nil {
		return 0, err
	}
	a.json.Send(c.Writer, fmt.Appendf(nil, `{"start":"%d","end":"%d"}`, leased.Start, leased.End))
	return leased.Len(), nil
}

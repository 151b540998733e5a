package client

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/frond-id/frond/problem"
)

// Segment returns the next ID of a plain or a strict tag, from a node.
func (c *Client) Segment(ctx context.Context, tag string) (int64, error) {
	return first(c.Segments(ctx, tag, 1))
}

// Segments returns count IDs of a plain or a strict tag, up to 100,000.
func (c *Client) Segments(ctx context.Context, tag string, count int) ([]int64, error) {
	return getByKey(ctx, c, "/api/segment/get/", tag, count, asNumber)
}

// Formatted returns the next ID of a tag as text, which a formatted tag needs.
func (c *Client) Formatted(ctx context.Context, tag string) (string, error) {
	return first(c.FormattedBatch(ctx, tag, 1))
}

// FormattedBatch returns count IDs of a tag as text, up to 100,000.
func (c *Client) FormattedBatch(ctx context.Context, tag string, count int) ([]string, error) {
	return getByKey(ctx, c, "/api/segment/get/", tag, count, asText)
}

// Snowflake returns a snowflake ID. Any key will do, unless the layout has
// business bits.
func (c *Client) Snowflake(ctx context.Context, key string) (int64, error) {
	return first(c.Snowflakes(ctx, key, 1))
}

// Snowflakes returns count snowflake IDs, up to 100,000.
func (c *Client) Snowflakes(ctx context.Context, key string, count int) ([]int64, error) {
	return getByKey(ctx, c, "/api/snowflake/get/", key, count, asNumber)
}

// UUIDKind chooses a UUID. Its zero value is version 7, with hyphens.
type UUIDKind struct {
	// Random asks for version 4.
	Random bool
	// Compact drops the hyphens.
	Compact bool
}

// UUID returns a UUID.
func (c *Client) UUID(ctx context.Context, kind UUIDKind) (string, error) {
	return first(c.UUIDs(ctx, kind, 1))
}

// UUIDs returns count UUIDs, up to 100,000.
func (c *Client) UUIDs(ctx context.Context, kind UUIDKind, count int) ([]string, error) {
	version := 7
	if kind.Random {
		version = 4
	}
	return get(ctx, c, fmt.Sprintf("/api/uuid/get?version=%d&compact=%t&", version, kind.Compact), count, asText)
}

func keyPath(route, key string) (string, error) {
	if key == "" || key == "." || key == ".." || strings.Contains(key, "/") {
		return "", problem.New(ErrInvalidRequest, "%q cannot be a tag or a key", key)
	}
	return route + url.PathEscape(key), nil
}

func getByKey[T int64 | string](ctx context.Context, c *Client, route, key string, count int, parse func(string) (T, error)) ([]T, error) {
	path, err := keyPath(route, key)
	if err != nil {
		return nil, err
	}
	return get(ctx, c, path+"?", count, parse)
}

func get[T int64 | string](ctx context.Context, c *Client, pathAndQuery string, count int, parse func(string) (T, error)) ([]T, error) {
	var ids []T
	err := c.call(ctx, pathAndQuery+"count="+strconv.Itoa(count), func(body string) (err error) {
		// No ID holds a space or markup, as the page of a proxy would.
		if strings.Count(body, "\n") != count || !strings.HasSuffix(body, "\n") || strings.Contains(body, " ") || strings.Contains(body, "<") {
			return fmt.Errorf("%.80q is not %d IDs", body, count)
		}
		ids = make([]T, count)
		for i := 0; i < count && err == nil; i++ {
			var line string
			line, body, _ = strings.Cut(body, "\n")
			ids[i], err = parse(line)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return ids, nil
}

func asText(id string) (string, error) { return id, nil }

// asNumber refuses leading zeros, which a number would lose.
func asNumber(id string) (int64, error) {
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil || id[0] < '1' && id != "0" {
		return 0, problem.New(ErrConflict, "the ID %.80q is not a number; use Formatted for this tag", id)
	}
	return number, nil
}

func first[T int64 | string](ids []T, err error) (id T, _ error) {
	if err == nil {
		id = ids[0]
	}
	return id, err
}

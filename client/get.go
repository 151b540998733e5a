package client

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Segment returns the next ID of a plain or a strict tag, from a node.
func (c *Client) Segment(ctx context.Context, tag string) (int64, error) {
	return asNumber(c.singles.get(ctx, segmentRoute(tag)))
}

// Segments returns count IDs of a plain or a strict tag, up to 100,000.
func (c *Client) Segments(ctx context.Context, tag string, count int) ([]int64, error) {
	return asNumbers(c.get(ctx, segmentRoute(tag), count))
}

// Formatted returns the next ID of a tag as text, which a formatted tag needs.
func (c *Client) Formatted(ctx context.Context, tag string) (string, error) {
	return c.singles.get(ctx, segmentRoute(tag))
}

// FormattedBatch returns count IDs of a tag as text, up to 100,000.
func (c *Client) FormattedBatch(ctx context.Context, tag string, count int) ([]string, error) {
	return c.get(ctx, segmentRoute(tag), count)
}

// Snowflake returns a snowflake ID. Any key will do, unless the layout has
// business bits.
func (c *Client) Snowflake(ctx context.Context, key string) (int64, error) {
	return asNumber(c.singles.get(ctx, snowflakeRoute(key)))
}

// Snowflakes returns count snowflake IDs, up to 100,000.
func (c *Client) Snowflakes(ctx context.Context, key string, count int) ([]int64, error) {
	return asNumbers(c.get(ctx, snowflakeRoute(key), count))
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
	return c.singles.get(ctx, uuidRoute(kind))
}

// UUIDs returns count UUIDs, up to 100,000.
func (c *Client) UUIDs(ctx context.Context, kind UUIDKind, count int) ([]string, error) {
	return c.get(ctx, uuidRoute(kind), count)
}

// route is a request but for its number of IDs: /api/DIR/KEY?QUERY=N.
type route struct{ dir, key, query string }

func segmentRoute(tag string) route   { return route{"segment/get", tag, "count"} }
func leaseRoute(tag string) route     { return route{"segment/lease", tag, "size"} }
func snowflakeRoute(key string) route { return route{"snowflake/get", key, "count"} }

func uuidRoute(kind UUIDKind) route {
	version := 7
	if kind.Random {
		version = 4
	}
	return route{"uuid", "get", fmt.Sprintf("version=%d&compact=%t&count", version, kind.Compact)}
}

func (r route) path(n int64) (string, error) {
	if r.key == "" || r.key == "." || r.key == ".." || strings.Contains(r.key, "/") {
		return "", &Error{Code: ErrInvalidRequest, Detail: fmt.Sprintf("%.140q cannot be a tag or a key", r.key)}
	}
	return "/api/" + r.dir + "/" + url.PathEscape(r.key) + "?" + r.query + "=" + strconv.FormatInt(n, 10), nil
}

// get returns exactly count IDs, from one answer.
func (c *Client) get(ctx context.Context, r route, count int) (ids []string, err error) {
	path, err := r.path(int64(count))
	if err != nil {
		return nil, err
	}
	err = c.call(ctx, path, "text/plain", func(body string) error {
		lines, ended := strings.CutSuffix(body, "\n")
		if !ended || strings.Count(body, "\n") != count {
			return fmt.Errorf("%.80q is not %d IDs", body, count)
		}
		ids = strings.Split(lines, "\n")
		return nil
	})
	return ids, err
}

// asNumber refuses a sign and leading zeros, which a number would lose.
func asNumber(id string, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil || id[0] < '1' && id != "0" {
		return 0, &Error{Code: ErrConflict, Detail: fmt.Sprintf("the ID %.80q is not a number; use Formatted for this tag", id)}
	}
	return number, nil
}

func asNumbers(ids []string, err error) ([]int64, error) {
	if err != nil {
		return nil, err
	}
	numbers := make([]int64, len(ids))
	for i, id := range ids {
		if numbers[i], err = asNumber(id, nil); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

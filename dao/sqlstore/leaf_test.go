package sqlstore_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// oddTable is a table written by hand. Beside its rows it gets the sound tag "order".
type oddTable struct {
	columns, rows string
	// flaws holds part of each row's flaw, and "" for a row that serves.
	flaws map[string]string
}

func oddTables(postgres bool) []oddTable {
	tables := []oddTable{
		{
			"biz_tag VARCHAR(200), max_id DECIMAL(30, 2), step SMALLINT, description TEXT",
			"('huge', 9223372036854775808, 1, ''), ('half', 1.5, 1, ''), ('null', NULL, 1, ''), ('nostep', 1, NULL, ''), (NULL, 1, 1, NULL), " +
				"('a/b', 1, 1, ''), ('', 1, 1, ''), ('twice', 1, 1, ''), ('twice', 9, 1, ''), ('whole', 9007199254740993.00, 1, NULL)",
			map[string]string{
				"huge": `max_id is "9223372036854775808`, "half": "not a whole number", "null": "max_id is NULL", "nostep": "step is NULL",
				"a/b": `"/"`, "": "1 to 128", "twice": "several rows", "whole": "",
			},
		},
		{"biz_tag TEXT, max_id INT, step BIGINT, description VARCHAR(9), update_time INT", "('订单', 1, 1, '😀')", map[string]string{"订单": ""}},
	}
	if postgres {
		return tables
	}
	return append(tables, []oddTable{
		{
			"biz_tag VARBINARY(64) PRIMARY KEY, max_id BIGINT UNSIGNED ZEROFILL, step TINYINT, description BLOB, update_time DATETIME",
			"(X'FF41', 1, 1, ''), (X'410042', 1, 1, ''), ('huge', 18446744073709551615, 1, ''), ('blob', 1, 1, X'FFFE')",
			map[string]string{"\xffA": "UTF-8", "A\x00B": "control", "huge": "below 2^63", "blob": ""},
		},
		{
			"biz_tag CHAR(32) CHARACTER SET latin1 PRIMARY KEY, max_id VARCHAR(30), step VARCHAR(9), description CHAR(9) CHARACTER SET gbk",
			"('café', '5', '1', '订单'), ('words', 'many', '1', '')",
			map[string]string{"café": "", "words": `max_id is "many"`},
		},
	}...)
}

func TestOddRowHarmsItselfAlone(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		d := mustConnect(t, db)
		for _, table := range oddTables(db.IsPostgres()) {
			db.Exec(fmt.Sprintf("DROP TABLE leaf_alloc; CREATE TABLE leaf_alloc (%s); "+
				"INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES %s, ('order', 70, 10, NULL)", table.columns, table.rows))
			db.Grant("ALL", "leaf_alloc")
			table.flaws["order"] = ""
			names := slices.Sorted(maps.Keys(table.flaws))

			var listed []string
			require.NoError(t, d.EachName(t.Context(), func(name string) { listed = append(listed, name) }))
			slices.Sort(listed)
			assert.Equal(t, names, slices.Compact(listed))
			_, err := d.Digest(t.Context())
			require.NoError(t, err)

			tags := d.show(append(names, "🌿")...)
			require.Len(t, tags, len(names))
			for name, flaw := range table.flaws {
				assert.Contains(t, tags[name].Flaw, flaw, name)
				assert.Equal(t, tags[name], d.show(name)[name], name)
				row, err := d.advance(tag.Tag{Name: name}, 0)
				if flaw != "" {
					assert.Error(t, err, name)
					assert.False(t, problem.Retryable(err), name)
				} else if assert.NoError(t, err, name) {
					assert.Empty(t, tags[name].Flaw, name)
					assert.Equal(t, row.MaxID+10, d.show(name)[name].MaxID, name)
				}
			}
		}
	})
}

func TestNarrowColumnBoundsATagsSpace(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		db.Exec("CREATE TABLE leaf_alloc" + strings.Replace(leafColumns, "BIGINT", "INT", 1))
		db.Exec("INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ('order', 2000000000, 1000)")
		db.Grant("ALL", "leaf_alloc")
		order := mustConnect(t, db).show("order")["order"]
		assert.EqualValues(t, math.MaxInt32-1, order.Last())
		assert.InDelta(t, 0.93, order.Used(order.MaxID), 0.01)
		assert.ErrorContains(t, order.Exhausted(), "BIGINT")
	})
}

func TestF02TagThatHasGivenIDsIsNotUnknownWhileItsTableIsEmpty(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		d := mustConnect(t, db)
		for _, name := range []string{"order", "removed"} {
			mark := segment.Mark{Counter: segment.Counter{Tag: name}, Fingerprint: d.add(name, tag.Fields{}).Fingerprint(), End: 10}
			require.NoError(t, d.Remember(t.Context(), []segment.Mark{mark}))
		}
		require.NoError(t, d.remove("removed"))
		refusal := func(name string) problem.Code {
			_, err := d.Tag(t.Context(), name)
			require.Error(t, err)
			return problem.From(err).Code
		}
		db.Exec("DELETE FROM leaf_alloc")
		assert.Equal(t, problem.Unavailable, refusal("order"))
		assert.Equal(t, problem.UnknownTag, refusal("removed"))
		assert.Equal(t, problem.UnknownTag, refusal("never"))
		d.add("other", tag.Fields{})
		assert.Equal(t, problem.UnknownTag, refusal("order"))
	})
}

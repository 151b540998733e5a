package sqlstore

import (
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/tag"
)

const leafColumns = "biz_tag, max_id, step, description"

// leafRow is a row of Leaf's table, which people also write by hand.
type leafRow struct {
	BizTag      string `gorm:"primaryKey"`
	MaxID       int64
	Step        int64
	Description string
	// Flaw says why the row cannot be used, and is "" if it can.
	Flaw string `gorm:"-"`
	// Widest is as in tag.Tag.
	Widest int64 `gorm:"-"`
}

func (leafRow) TableName(names schema.Namer) string { return names.(naming).leafTable }

// isText reports whether a name can be compared with a text column. Servers
// fail the whole statement for one that cannot.
func isText(name string) bool { return utf8.ValidString(name) && !strings.Contains(name, "\x00") }

// askable returns the names that a text column can hold.
func askable(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isText(name) })
}

// findLeaves returns the rows that the table's collation takes for the names.
func findLeaves(tx *gorm.DB, names ...string) ([]leafRow, error) {
	tx = tx.Session(&gorm.Session{}) // so that it can start several queries
	if slices.ContainsFunc(names, func(name string) bool { return !isText(name) }) {
		// Only a binary column holds such a name, and only reading it finds the row.
		all, err := scanLeaves(tx)
		return slices.DeleteFunc(all, func(row leafRow) bool { return !slices.Contains(names, row.BizTag) }), err
	}
	found, err := scanLeaves(tx.Where("biz_tag IN ?", names))
	if faultOf(err) != faultCharset {
		return found, err
	}
	// A name that the column's character set cannot spell has no row.
	if len(names) == 1 {
		return nil, nil
	}
	if found, err = findLeaves(tx, names[:len(names)/2]...); err != nil {
		return nil, err
	}
	rest, err := findLeaves(tx, names[len(names)/2:]...)
	return append(found, rest...), err
}

// findLeaf returns the row that is spelt exactly name, and refuses a flawed one.
// A collation may take "Order", "order" and "order " for one another.
func findLeaf(tx *gorm.DB, name string) (*leafRow, error) {
	found, err := findLeaves(tx, askable([]string{name})...)
	i := slices.IndexFunc(found, func(row leafRow) bool { return row.BizTag == name })
	switch {
	case err != nil || i < 0:
		return nil, err
	case found[i].Flaw != "":
		return nil, problem.New(problem.Unavailable, "the row of tag %q cannot be used: %s", name, found[i].Flaw).ForOperator()
	}
	return &found[i], nil
}

// scanLeaves reads every column as text, so that no value or column type can
// fail the query for the other rows.
func scanLeaves(query *gorm.DB) (found []leafRow, err error) {
	at := map[string]int{}
	var columns []*sql.ColumnType
	err = eachRow(query.Model(&leafRow{}).Select(leafColumns), func(result *sql.Rows) (err error) {
		if columns == nil {
			if columns, err = result.ColumnTypes(); err != nil {
				return err
			}
		}
		var name, maxID, step, description sql.NullString
		if err := result.Scan(&name, &maxID, &step, &description); err != nil || !name.Valid {
			return err
		}
		if i, twice := at[name.String]; twice {
			found[i].Flaw = "several rows have this biz_tag; keep the one with the highest max_id"
		} else {
			at[name.String], found = len(found), append(found, parseLeaf(name.String, maxID, step, description.String))
			found[len(found)-1].Widest = widestIn(columns[1].DatabaseTypeName())
		}
		return nil
	})
	return found, err
}

// widestIn returns the most that a narrow type of column holds, and 0 for any other.
func widestIn(columnType string) int64 {
	var bits int
	name, unsigned := strings.CutPrefix(columnType, "UNSIGNED ")
	switch name {
	case "SMALLINT", "INT2":
		bits = 15
	case "MEDIUMINT":
		bits = 23
	case "INT", "INT4":
		bits = 31
	default:
		return 0
	}
	if unsigned {
		bits++
	}
	return 1<<bits - 1
}

func parseLeaf(name string, maxID, step sql.NullString, description string) leafRow {
	row := leafRow{BizTag: name, Description: strings.ToValidUTF8(description, "\uFFFD")}
	whole := func(column string, value sql.NullString) int64 {
		digits, fraction, _ := strings.Cut(strings.TrimSpace(value.String), ".")
		number, err := strconv.ParseInt(digits, 10, 64)
		switch {
		case !value.Valid:
			row.Flaw = column + " is NULL; set it with SQL"
		case err != nil || strings.Trim(fraction, "0") != "":
			row.Flaw = fmt.Sprintf("%s is %.40q, not a whole number below 2^63; set it with SQL", column, value.String)
		default:
			return number
		}
		return 0
	}
	row.Step, row.MaxID = whole("step", step), whole("max_id", maxID)
	if err := tag.CheckName(name); err != nil {
		row.Flaw = problem.Detail(err) + "; rename it with SQL"
	}
	return row
}

// eachRow streams a query's rows.
func eachRow(query *gorm.DB, visit func(*sql.Rows) error) error {
	result, err := query.Rows()
	if err != nil {
		return err
	}
	defer func() { _ = result.Close() }() // Err below reports what Close would
	for result.Next() {
		if err := visit(result); err != nil {
			return err
		}
	}
	return result.Err()
}

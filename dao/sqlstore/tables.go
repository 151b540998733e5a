package sqlstore

import (
	"cmp"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/frond-id/frond/problem"
)

// DefaultTable is the name that Leaf gives its table.
const DefaultTable = "leaf_alloc"

const (
	// schemaVersion is the version of the frond_ tables. Adding a table keeps it.
	schemaVersion = 1
	// prepareInterval is how often the tables of a healthy server are looked at.
	prepareInterval = time.Minute
)

// Schema returns the SQL that creates the missing tables on "mysql" or "postgres".
// table is the name of Leaf's table, or "".
func Schema(name, table string) (string, error) {
	for _, p := range []product{mysqlProduct(), postgresProduct()} {
		if p.name == name {
			return p.script(Options{Table: table}.table()), nil
		}
	}
	return "", fmt.Errorf("there is no schema for %q", name)
}

func (p product) script(table string) string {
	if table == DefaultTable {
		return p.schema
	}
	var quoted strings.Builder
	p.dialector(nil).QuoteTo(&quoted, table)
	return strings.Replace(p.schema, "EXISTS "+DefaultTable, "EXISTS "+quoted.String(), 1)
}

// table is one table of the schema.
type table struct {
	name string
	// key is its first column.
	key        string
	statements []string
}

func tablesOf(script string) (tables []table) {
	head := regexp.MustCompile("CREATE TABLE IF NOT EXISTS [`\"]?([^`\" ]+)[`\"]? \\(\\s*(\\w+)")
	for part := range strings.SplitSeq(strings.ReplaceAll(script, "\r", ""), "\n\n") {
		if match := head.FindStringSubmatch(part); match != nil {
			tables = append(tables, table{match[1], match[2], strings.Split(strings.TrimSuffix(strings.TrimSpace(part), ";"), ";\n")})
		}
	}
	return tables
}

func namesOf(tables []table) (names []string) {
	for _, t := range tables {
		names = append(names, t.name)
	}
	return names
}

func refusal(format string, args ...any) *problem.Error {
	return problem.New(problem.Unavailable, format, args...).ForOperator()
}

// tableKeeper makes the tables, and refuses ones that cannot keep IDs unique.
type tableKeeper struct {
	Options
	product product

	doubted atomic.Bool
	// sound says that the latest look found nothing to refuse.
	sound bool
	// The tables were last found whole on server at soundAt, which is zero
	// before the first time.
	server  string
	soundAt time.Time
	// missing is empty unless LookOnly is set.
	missing []table
}

// doubt has the next check look at the tables.
func (k *tableKeeper) doubt() { k.doubted.Store(true) }

func (k *tableKeeper) prepare(db *gorm.DB, server string) (err error) {
	if !k.doubted.Swap(false) && k.sound && server == k.server && time.Since(k.soundAt) < prepareInterval {
		return nil
	}
	missing, err := k.survey(db)
	if err == nil && len(missing) > 0 && !k.LookOnly {
		if err = k.create(db, missing); err == nil {
			missing, err = k.survey(db)
		}
		if err == nil && len(missing) > 0 {
			err = errCannotCreate(missing)
		}
	}
	switch {
	case err == nil:
	case k.sound && server == k.server && !has[*problem.Error](err):
		// A look that merely failed, as on a lock, is no reason to stop serving.
		k.soundAt = time.Now()
		return nil
	default:
		k.sound = false
		return err
	}
	k.server, k.missing, k.sound = server, missing, true
	if len(missing) == 0 {
		k.soundAt = time.Now()
	}
	return nil
}

func (k *tableKeeper) create(db *gorm.DB, missing []table) error {
	var statements []string
	for _, t := range missing {
		statements = append(statements, t.statements...)
	}
	err := k.product.create(db, statements)
	if faultOf(err) == faultDenied {
		return errCannotCreate(missing).Because(err)
	}
	return err
}

func execEach(db *gorm.DB, statements []string) error {
	for _, statement := range statements {
		if err := db.Exec(statement).Error; err != nil {
			return err
		}
	}
	return nil
}

func errCannotCreate(missing []table) *problem.Error {
	return refusal("Frond needs the tables %s, which this database user can neither use nor create; have an administrator run the SQL that `frond schema` prints, and grant SELECT, INSERT, UPDATE and DELETE on them",
		strings.Join(namesOf(missing), ", "))
}

// survey returns the tables that are still to be made. It refuses to call a
// table that once existed so: an empty one in its place would start tags again
// at 1 or forget their limits, and would be in the way of a restore.
func (k *tableKeeper) survey(db *gorm.DB) (missing []table, err error) {
	// A table is made before the row that tells of it, so the rows are read first.
	var version, clusters int
	if err := ifPresent(db.Table("frond_schema").Select("COALESCE(MAX(version), 0)").Scan(&version).Error); err != nil {
		return nil, err
	}
	if err := checkVersion(version); err != nil {
		return nil, err
	}
	if err := ifPresent(db.Table("frond_cluster").Select("COUNT(*)").Scan(&clusters).Error); err != nil {
		return nil, err
	}
	present, err := k.list(db)
	if err != nil {
		return nil, err
	}
	if present[k.table()], err = k.findLeafTable(db); err != nil {
		return nil, err
	}
	present["frond_schema"] = version > 0

	first := []string{k.table(), "frond_tag", "frond_counter"} // the tables of the first release
	for _, t := range tablesOf(k.product.script(k.table())) {
		switch {
		case present[t.name]:
		case clusters > 0 || !k.soundAt.IsZero() || version > 0 && slices.Contains(first, t.name):
			return nil, refusal("the table %s is gone from the database, or its user may not read it; restore it or grant the right. If its rows are lost for good, `frond schema` prints the SQL for an empty one", t.name)
		default:
			missing = append(missing, t)
		}
	}
	return missing, nil
}

// ifPresent forgives a table that is missing, or hidden from this user.
func ifPresent(err error) error {
	if f := faultOf(err); f == faultNoTable || f == faultDenied {
		return nil
	}
	return err
}

func checkVersion(version int) error {
	if version > schemaVersion {
		return refusal("the frond_ tables have version %d, and this release knows version %d; upgrade Frond", version, schemaVersion)
	}
	return nil
}

// list returns which of the tables exist, and refuses one that cannot be relied on.
func (k *tableKeeper) list(db *gorm.DB) (map[string]bool, error) {
	var tables []struct{ Name, Flaw string }
	if err := db.Raw(k.product.tables, namesOf(tablesOf(k.product.script(k.table())))).Scan(&tables).Error; err != nil {
		return nil, err
	}
	present := map[string]bool{}
	for _, t := range tables {
		if present[t.Name] = true; t.Flaw != "" {
			return nil, refusal("the table %s %s", t.Name, t.Flaw)
		}
	}
	return present, nil
}

// findLeafTable reports whether Leaf's table exists. It refuses where the tags
// seem to be in a table of another name.
func (k *tableKeeper) findLeafTable(db *gorm.DB) (bool, error) {
	var columns []*sql.ColumnType
	var empty bool
	// In a transaction, so that the dialect's limits on waiting hold.
	err := db.Transaction(func(tx *gorm.DB) error {
		if _, err := k.product.inspect(tx, false); err != nil {
			return err
		}
		result, err := tx.Model(&leafRow{}).Select(leafColumns).Limit(1).Rows()
		if err != nil {
			return err
		}
		columns, err = result.ColumnTypes()
		empty = !result.Next()
		return cmp.Or(err, result.Err(), result.Close())
	})
	if err != nil {
		if err := ifPresent(err); err != nil {
			return false, err
		}
		return false, k.refuseRenamed(db, "is missing")
	}
	if kind := columns[1].DatabaseTypeName(); strings.Contains(kind, "FLOAT") || strings.Contains(kind, "DOUBLE") {
		return false, refusal("max_id in %s is a floating-point column, which rounds; change it to BIGINT", k.table())
	}
	if kind := columns[0].DatabaseTypeName(); kind == "BPCHAR" || kind == "BINARY" {
		return false, refusal("biz_tag in %s is a column that pads each name to its width; change it to VARCHAR(128)", k.table())
	}
	if empty && k.Table == "" {
		return true, k.refuseRenamed(db, "is empty")
	}
	return true, nil
}

// refuseRenamed looks for another table with Leaf's columns. It does so only at
// the start: later, such a table is more likely a backup.
func (k *tableKeeper) refuseRenamed(db *gorm.DB, state string) error {
	if !k.soundAt.IsZero() {
		return nil
	}
	var others []string
	if err := db.Raw(k.product.likeLeafs, k.table()).Scan(&others).Error; err != nil || len(others) == 0 {
		return err
	}
	return refusal("the table %s %s, but %s has Leaf's columns; set segment.table (FROND_SEGMENT_TABLE) to the table that holds the tags%s, or they would start again at 1. To begin with no tags, set it to %[1]s and run the SQL that `frond schema` prints",
		k.table(), state, strings.Join(others, " or "), k.product.schemaHint)
}

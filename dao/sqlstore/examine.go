package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// Findings is what Examine found in a database that a node could serve from.
type Findings struct {
	// Missing names the tables that a node's first start would create.
	Missing []string
	Notes   []string
}

// Examine fails for what would keep a node from serving, and changes nothing.
func (s *Store) Examine(ctx context.Context) (Findings, error) { return s.backend.examine(ctx) }

func (p *primaries) examine(ctx context.Context) (found Findings, err error) {
	db, err := p.database()
	if err != nil {
		return found, err
	}
	db = db.WithContext(ctx)
	missing, err := p.tables.survey(db)
	if found.Missing = namesOf(missing); err == nil && len(missing) > 0 {
		if err = p.product.mayCreate(db, missing[0].statements[0]); faultOf(err) == faultDenied {
			err = errCannotCreate(missing)
		}
	}
	if err == nil {
		err = p.checkRights(db, &found)
	}
	if err == nil {
		err = p.addNotes(db, &found)
	}
	if err != nil {
		return found, explain(err, p.table())
	}
	return found, nil
}

// checkRights tries each kind of statement on each table, on no rows.
func (p *primaries) checkRights(db *gorm.DB, found *Findings) error {
	var lacking []string
	for _, t := range tablesOf(p.product.script(p.table())) {
		denied, err := deniedOn(db, t)
		switch {
		case err != nil:
			return err
		case t.name == p.table() && len(denied) > 0 && !slices.Contains(denied, "SELECT") && !slices.Contains(denied, "UPDATE"):
			found.Notes = append(found.Notes, fmt.Sprintf("without %s on %s, plain tags are served but cannot be added or removed", strings.Join(denied, " and "), t.name))
		default:
			if denied = slices.DeleteFunc(denied, func(right string) bool { return !needs(t, right) }); len(denied) > 0 {
				lacking = append(lacking, strings.Join(denied, ", ")+" on "+t.name)
			}
		}
	}
	if len(lacking) > 0 {
		return refusal("the database user lacks %s; grant them", strings.Join(lacking, "; "))
	}
	return nil
}

// needs reports whether a node ever uses a right on a table.
func needs(t table, right string) bool {
	switch {
	case t.name == "frond_schema":
		return right == "SELECT"
	case right == "DELETE":
		return t.name == "frond_node" || t.name == "frond_worker"
	}
	return true
}

func deniedOn(db *gorm.DB, t table) (denied []string, err error) {
	names := map[string]any{"table": clause.Table{Name: t.name}, "key": clause.Column{Name: t.key}}
	errUndo := errors.New("undo")
	for _, statement := range []string{
		"SELECT @key FROM @table WHERE 1 = 0",
		"INSERT INTO @table (@key) SELECT @key FROM @table WHERE 1 = 0",
		"UPDATE @table SET @key = @key WHERE 1 = 0",
		"DELETE FROM @table WHERE 1 = 0",
	} {
		if strings.HasPrefix(statement, "UPDATE") && !strings.HasPrefix(t.name, "frond_") {
			names["key"] = clause.Column{Name: "max_id"} // a grant may name that column alone
		}
		err := db.Transaction(func(tx *gorm.DB) error { return cmp.Or(tx.Exec(statement, names).Error, errUndo) })
		switch f := faultOf(err); {
		case f == faultDenied:
			denied = append(denied, strings.Fields(statement)[0])
		case f != faultNoTable && f != faultColumn && !errors.Is(err, errUndo):
			return nil, err
		}
	}
	return denied, nil
}

func (p *primaries) addNotes(db *gorm.DB, found *Findings) error {
	var warning string
	if err := db.Raw(p.product.warnings).Scan(&warning).Error; err != nil {
		return err
	}
	if warning != "" {
		found.Notes = append(found.Notes, warning)
	}
	var random int
	err := db.Raw("SELECT COUNT(*) FROM information_schema.columns WHERE table_schema = "+p.product.ownSchema+
		" AND table_name = ? AND LOWER(column_name) = 'random_step'", p.table()).Scan(&random).Error
	if random > 0 {
		found.Notes = append(found.Notes, "the column random_step of "+p.table()+" is ignored, so IDs follow one another; for IDs that cannot be guessed, add a tag with --digits and --scramble")
	}
	return err
}

package stdsql

import (
	"fmt"
	"slices"

	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
)

// Names returns the names of the rows' columns.
func Names(rows *load.Rows) []string { return NamesOf(rows.Columns) }

// NamesOf returns the names of columns.
func NamesOf(columns []evolve.Definition) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// Upsert spells load.Writer.Upsert. source is a VALUES or SELECT with the rows' columns.
func Upsert(rows *load.Rows, source string) string {
	names := Names(rows)
	insert := fmt.Sprintf("INSERT INTO %s (%s) %s", Table(rows.Table), List(names), source)
	if len(rows.Key) == 0 {
		return insert
	}
	updated := slices.DeleteFunc(names, func(name string) bool { return slices.Contains(rows.Key, name) })
	return fmt.Sprintf("%s ON CONFLICT (%s) DO UPDATE SET %s", insert, List(rows.Key), Each(updated, "%s = excluded.%[1]s", ", "))
}

// DeleteKeyless spells load.Writer.Delete for a table with no key. source is a
// SELECT with the rows' columns. Equal rows are numbered on both sides, so that
// n deletes take n rows.
func (s Syntax) DeleteKeyless(rows *load.Rows, source string, mark bool) string {
	table, names, stamp := Table(rows.Table), Names(rows), "NULL"
	if mark {
		names, stamp = names[:len(names)-1], evolve.DeletedAt.Name
	}
	// Spelling out a row is slow, so the first integer column, if any, narrows the search.
	candidates := evolve.DeletedAt.Name + " IS NULL"
	if i := slices.IndexFunc(rows.Columns, func(c evolve.Definition) bool { return c.Type.Kind.IsInteger() }); i >= 0 {
		candidates += fmt.Sprintf(" AND (%s IS NULL OR %[1]s IN (SELECT %[1]s FROM _segue_deletes))", Quote(names[i]))
	}
	pairs := fmt.Sprintf(`WITH _segue_deletes AS MATERIALIZED (%s),
_segue_gone AS MATERIALIZED (SELECT %s AS image, %s AS stamp, row_number() OVER (PARTITION BY %[2]s) AS n FROM _segue_deletes),
_segue_live AS (SELECT %[4]s AS address, %[2]s AS image, row_number() OVER (PARTITION BY %[2]s ORDER BY %[5]s DESC NULLS LAST) AS n
 FROM %[6]s WHERE %[7]s AND %[2]s IN (SELECT image FROM _segue_gone)),
_segue_pairs AS (SELECT address, stamp FROM _segue_live JOIN _segue_gone USING (image, n))
`, source, s.RowImage(names), stamp, s.RowID, evolve.Version.Name, table, candidates)
	if mark {
		return fmt.Sprintf("%sUPDATE %s AS t SET %s = s.stamp FROM _segue_pairs AS s WHERE t.%s = s.address", pairs, table, evolve.DeletedAt.Name, s.RowID)
	}
	return fmt.Sprintf("%sDELETE FROM %s WHERE %s IN (SELECT address FROM _segue_pairs)", pairs, table, s.RowID)
}

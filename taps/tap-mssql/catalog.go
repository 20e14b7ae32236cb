package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"segue/protocol/sqlrows"
	"segue/schemas"
	"segue/taps/internal/capture"
)

// columnsQuery has a row for each column of each table and view. It takes one more condition.
// A hidden column that is not generated is internal to a graph table, and cannot be selected.
// A key that has one is left out whole, since the rest of it is not unique.
// Only built-in types are named, since an alias may be called anything.
const columnsQuery = `SELECT o.object_id, s.name, o.name, o.type, CONVERT(nvarchar(30), o.create_date, 126), CONVERT(nvarchar(30), o.modify_date, 126),
	ct.object_id, ct.begin_version, j.object_id,
	c.column_id, c.name, TYPE_NAME(c.system_type_id), CASE WHEN c.user_type_id < 256 THEN TYPE_NAME(c.user_type_id) END,
	c.max_length, c.precision, c.scale, c.collation_name, c.encryption_type, ic.key_ordinal,
	` + isMasked + `, f.target_object_id
FROM sys.objects AS o
JOIN sys.schemas AS s ON s.schema_id = o.schema_id
JOIN sys.columns AS c ON c.object_id = o.object_id
LEFT JOIN sys.key_constraints AS k ON k.parent_object_id = o.object_id AND k.type = 'PK' AND NOT EXISTS (
	SELECT 1 FROM sys.index_columns AS part JOIN sys.columns AS h ON h.object_id = part.object_id AND h.column_id = part.column_id
	WHERE part.object_id = o.object_id AND part.index_id = k.unique_index_id AND part.key_ordinal > 0 AND h.is_hidden = 1 AND h.generated_always_type = 0)
LEFT JOIN sys.index_columns AS ic ON ic.object_id = o.object_id AND ic.index_id = k.unique_index_id AND ic.column_id = c.column_id
LEFT JOIN (` + filteredObjects + `) AS f ON f.target_object_id = o.object_id
LEFT JOIN sys.change_tracking_tables AS ct ON ct.object_id = o.object_id
LEFT JOIN (SELECT parent_object_id, MAX(object_id) AS object_id FROM sys.objects
	WHERE type = 'IT' AND name LIKE 'change[_]tracking[_]%%' GROUP BY parent_object_id) AS j ON j.parent_object_id = o.object_id
WHERE o.type IN ('U', 'V') AND (c.is_hidden = 0 OR c.generated_always_type <> 0) AND o.is_ms_shipped = 0%s
ORDER BY o.object_id, c.column_id`

const (
	foreignKeysQuery = `SELECT constraint_object_id, parent_object_id, parent_column_id, referenced_object_id, referenced_column_id
FROM sys.foreign_key_columns ORDER BY constraint_object_id, constraint_column_id`
	estimatesQuery = `SELECT p.object_id, SUM(p.rows) FROM sys.partitions AS p WHERE p.index_id IN (0, 1) GROUP BY p.object_id`
)

// describe returns, by object_id, those of the tables that exist, or all if none is named.
// It runs outside any transaction, since a snapshot does not cover the catalog.
func (s *source) describe(ctx context.Context, ids ...string) (map[string]*definition, error) {
	condition := ""
	for _, id := range ids {
		if _, err := strconv.Atoi(id); err != nil {
			return nil, fmt.Errorf("the state has %q for an object_id", id)
		}
	}
	if len(ids) > 0 {
		condition = " AND o.object_id IN (" + strings.Join(ids, ", ") + ")"
	}
	var (
		d                                            definition
		c                                            column
		kind                                         string
		system, declared, collation                  sql.NullString
		tracked, begin, journal, encryption, ordinal sql.NullInt64
		masked, filtered                             sql.NullInt64
	)
	fields := []any{
		&d.id, &d.schema, &d.name, &kind, &d.Created, &d.modified, &tracked, &begin, &journal,
		&c.ID, &c.Name, &system, &declared, &c.Length, &c.Precision, &c.Scale, &collation, &encryption, &ordinal, &masked, &filtered,
	}
	found := map[string]*definition{}
	err := sqlrows.Into(ctx, s.db, fmt.Sprintf(columnsQuery, condition), fields, func() error {
		table := found[d.id]
		if table == nil {
			table = new(d)
			found[d.id], table.view = table, strings.TrimSpace(kind) == "V"
			table.filtered = filtered.Valid
			if tracked.Valid {
				table.Tracking = &tracking{Begin: begin.Int64, Journal: journal.Int64}
			}
		}
		if n := int(ordinal.Int64); n > 0 {
			table.Key = append(table.Key, make([]int, max(n-len(table.Key), 0))...)
			table.Key[n-1] = len(table.Columns)
		}
		if masked.Int64 == 1 {
			table.masked = append(table.masked, len(table.Columns))
		}
		c.Type, c.Collation = typeName(system.String, declared.String, encryption.Valid), collation.String
		table.Columns = append(table.Columns, c)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	return found, nil
}

func (s *source) Tables(ctx context.Context) ([]*capture.Table, error) {
	if err := s.confirmFork(ctx); err != nil {
		return nil, err
	}
	definitions, err := s.describe(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.markInherited(ctx, definitions); err != nil {
		return nil, err
	}
	tables := map[string]*capture.Table{}
	for id, d := range definitions {
		tables[id] = d.table()
	}
	var id string
	var rows int64
	err = sqlrows.Into(ctx, s.db, estimatesQuery, []any{&id, &rows}, func() error {
		if table := tables[id]; table != nil {
			table.Rows = rows
		}
		return nil
	})
	if err == nil {
		err = s.addForeignKeys(ctx, tables)
	}
	sorted := slices.SortedFunc(maps.Values(tables), byName)
	if err == nil {
		err = s.traceViews(ctx, sorted)
	}
	return sorted, err
}

func byName(a, b *capture.Table) int {
	return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
}

// addForeignKeys leaves out those that refer to a table that the user cannot see.
func (s *source) addForeignKeys(ctx context.Context, tables map[string]*capture.Table) error {
	var constraint, previous, fromID, fromColumn, toID, toColumn string
	return sqlrows.Into(ctx, s.db, foreignKeysQuery, []any{&constraint, &fromID, &fromColumn, &toID, &toColumn}, func() error {
		from, to := tables[fromID], tables[toID]
		if from == nil || to == nil {
			return nil
		}
		i, j := from.ColumnByID(fromColumn), to.ColumnByID(toColumn)
		if i < 0 || j < 0 {
			return nil
		}
		if constraint != previous {
			from.ForeignKeys, previous = append(from.ForeignKeys, schemas.ForeignKey{Schema: to.Schema, Table: to.Name}), constraint
		}
		key := &from.ForeignKeys[len(from.ForeignKeys)-1]
		key.Columns, key.References = append(key.Columns, from.Columns[i].Name), append(key.References, to.Columns[j].Name)
		return nil
	})
}

func (*source) DefaultSchema() string { return "dbo" }

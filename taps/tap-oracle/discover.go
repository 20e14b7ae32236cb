package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"segue/protocol/sqlrows"
	"segue/schemas"
	"segue/taps/internal/capture"
)

// Each of these names its table o.owner and o.object_name, so that one condition narrows them all.
const (
	tablesQuery = `SELECT o.owner, o.object_name, o.object_id, o.object_type, o.data_object_id, t.num_rows,
		(SELECT COUNT(*) FROM all_external_tables e WHERE e.owner = o.owner AND e.table_name = o.object_name)
		FROM all_objects o LEFT JOIN all_tables t ON t.owner = o.owner AND t.table_name = o.object_name
		WHERE o.temporary = 'N' AND o.secondary = 'N' AND (o.object_type = 'VIEW' OR o.object_type = 'TABLE'
		AND t.nested = 'NO' AND NVL(t.dropped, 'NO') = 'NO' AND NVL(t.iot_type, 'IOT') = 'IOT')
		AND %s ORDER BY o.owner, o.object_name`
	partitionsQuery = `SELECT o.owner, o.object_name, o.object_id, o.data_object_id FROM all_objects o
		WHERE o.object_type IN ('TABLE PARTITION', 'TABLE SUBPARTITION') AND %s ORDER BY o.object_id`
	columnsQuery = `SELECT o.owner, o.object_name, c.column_name, c.data_type, c.data_length, c.data_precision,
		c.data_scale, c.char_length,
		CASE WHEN c.virtual_column = 'YES' THEN 'YES' WHEN c.default_length > 0 THEN 'DEFAULT' END,
		CASE WHEN ` + isPeriod + ` THEN 'PERIOD' WHEN c.identity_column = 'YES' THEN (SELECT i.generation_type FROM all_tab_identity_cols i
			WHERE i.owner = c.owner AND i.table_name = c.table_name AND i.column_name = c.column_name) END
		FROM all_tab_cols c JOIN all_objects o ON o.owner = c.owner AND o.object_name = c.table_name
		WHERE o.object_type IN ('TABLE', 'VIEW') AND (c.user_generated = 'YES' OR ` + isPeriod + `)
		AND (c.hidden_column = 'NO' OR c.column_name NOT LIKE 'SYS%%$')
		AND %s ORDER BY c.internal_column_id`
	keysQuery = `SELECT o.owner, o.object_name, k.constraint_type, k.constraint_name, c.column_name, r.owner, r.table_name, r.column_name
		FROM all_constraints k JOIN all_objects o ON o.owner = k.owner AND o.object_name = k.table_name
		JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
		LEFT JOIN all_cons_columns r ON r.owner = k.r_owner AND r.constraint_name = k.r_constraint_name AND r.position = c.position
		WHERE o.object_type = 'TABLE' AND k.status = 'ENABLED'
		AND (k.constraint_type = 'R' OR k.constraint_type = 'P' AND k.validated = 'VALIDATED' AND k.deferrable = 'NOT DEFERRABLE')
		AND %s ORDER BY k.constraint_name, c.position`
	logGroupsQuery = `SELECT o.owner, o.object_name, g.log_group_type
		FROM all_log_groups g JOIN all_objects o ON o.owner = g.owner AND o.object_name = g.table_name
		WHERE o.object_type = 'TABLE' AND %s`
)

// isPeriod finds the column that stands for a period of temporal validity.
const isPeriod = `c.hidden_column = 'YES' AND c.virtual_column = 'YES' AND c.data_type = 'NUMBER' AND SUBSTR(c.column_name, 1, 4) <> 'SYS_'`

// longestMinedName is the most bytes that LogMiner takes in a table's or a column's name.
const longestMinedName = 30

// stamp is a Table's Stamp.
type stamp struct {
	// Segments are data object numbers, which TRUNCATE and the exchange of a partition replace.
	Segments []uint64 `json:"segments,omitempty"`
	// Partitions are object numbers.
	Partitions []uint64 `json:"partitions,omitempty"`
	// Unlogged names the columns whose values are read by key.
	Unlogged []string `json:"unlogged,omitempty"`
	// Defaulted names the columns with a default. Rows older than such a column do not store it, and their redo may say NULL.
	Defaulted []string `json:"defaulted,omitempty"`
	Minable   bool     `json:"minable,omitempty"`
}

func stampOf(table *capture.Table) (s stamp) {
	_ = json.Unmarshal(table.Stamp, &s) // Without one, all of its lists are empty.
	return s
}

// draft is a table while its description is gathered.
type draft struct {
	*capture.Table
	stamp            stamp
	logsKey, logsAll bool
	lastForeignKey   string
}

func (s *source) Tables(ctx context.Context) ([]*capture.Table, error) {
	drafts, err := s.describe(ctx, "o.oracle_maintained = 'N'")
	if err != nil {
		return nil, fmt.Errorf("reading the data dictionary: %w", err)
	}
	var logsKeys, logsAll bool
	if slices.ContainsFunc(drafts, func(d *draft) bool { return s.mining.Load() || s.options.Logs(d.Schema, d.Name) }) {
		// A user who may not ask is told so by CheckLog and OpenLog.
		if logsKeys, logsAll, err = s.supplementalLogging(ctx); err != nil && !denied(err) {
			return nil, err
		}
	}
	var tables []*capture.Table
	for _, d := range drafts {
		// A table with no columns was dropped between two of the queries.
		if len(d.Columns) == 0 {
			continue
		}
		d.judge(d.logsKey || logsKeys, d.logsAll || logsAll)
		if d.Stamp, err = json.Marshal(d.stamp); err != nil {
			return nil, err
		}
		tables = append(tables, d.Table)
	}
	return tables, s.traceViews(ctx, tables)
}

// supplementalLogging says what is logged for every table, by order of the whole database or of the pluggable one.
func (s *source) supplementalLogging(ctx context.Context) (keys, all bool, err error) {
	query := "SELECT supplemental_log_data_pk, supplemental_log_data_all FROM V$DATABASE"
	if s.container != "" {
		query += " UNION ALL SELECT primary_key, all_column FROM dba_supplemental_logging"
	}
	rows, err := sqlrows.Text(ctx, s.db, query)
	for _, row := range rows {
		keys, all = keys || row[0] == "YES", all || row[1] == "YES"
	}
	return keys, all, err
}

func (s *source) describe(ctx context.Context, condition string, args ...any) (drafts []*draft, err error) {
	rows, err := sqlrows.Text(ctx, s.db, fmt.Sprintf(tablesQuery, condition), args...)
	if err != nil {
		return nil, err
	}
	byName := map[[2]string]*draft{}
	for _, row := range rows {
		d := &draft{Table: &capture.Table{Schema: row[0], Name: row[1], ID: row[2], View: row[3] == "VIEW", Rows: int64(number(row[5]))}}
		if d.addSegment(row[4]); d.View || number(row[6]) > 0 {
			d.LogObstacle = "a view or an external table has no redo; select the tables behind it, or use INCREMENTAL"
		}
		drafts, byName[[2]string(row)] = append(drafts, d), d
	}
	for _, part := range []struct {
		query string
		add   func(*draft, []string)
	}{
		{partitionsQuery, (*draft).addPartition}, {columnsQuery, (*draft).addColumn},
		{keysQuery, (*draft).addKeyColumn}, {logGroupsQuery, (*draft).addLogGroup},
	} {
		if rows, err = sqlrows.Text(ctx, s.db, fmt.Sprintf(part.query, condition), args...); err != nil {
			return nil, err
		}
		for _, row := range rows {
			if d := byName[[2]string(row)]; d != nil {
				part.add(d, row[2:])
			}
		}
	}
	for _, d := range drafts {
		if slices.Contains(d.KeyColumns(), -1) {
			d.Key = nil
		}
	}
	return drafts, nil
}

func (d *draft) addSegment(id string) {
	if id != "" {
		d.stamp.Segments = append(d.stamp.Segments, number(id))
	}
}

func (d *draft) addPartition(row []string) {
	d.stamp.Partitions = append(d.stamp.Partitions, number(row[0]))
	d.addSegment(row[1])
}

// addColumn takes the name for the id, since Oracle renumbers columns when one is dropped.
func (d *draft) addColumn(row []string) {
	name, declared := row[0], declaration{name: row[1], bytes: int(number(row[2])), precision: row[3], scale: row[4], characters: int(number(row[5]))}
	mapped, carriage := declared.mapped()
	d.Columns = append(d.Columns, schemas.Column{ID: name, Name: name, Type: mapped})
	if row[6] == "YES" {
		// Its expression is a LONG, which the catalog's query cannot select, so it counts as made of every column.
		if d.Generated == nil {
			d.Generated = map[string][]string{}
		}
		d.Generated[name] = nil
	}
	if carriage == byKey || row[6] == "YES" {
		d.stamp.Unlogged = append(d.stamp.Unlogged, name)
	} else if row[6] == "DEFAULT" {
		d.stamp.Defaulted = append(d.stamp.Defaulted, name)
	}
	switch {
	case d.LogObstacle != "":
	case carriage == unmined:
		d.LogObstacle = fmt.Sprintf("LogMiner may ignore a table with a column of type %s, as %q is; use INCREMENTAL", declared.name, name)
	case row[7] == "ALWAYS":
		// Oracle does not promise to mine identity columns. Those generated BY DEFAULT are known to be mined all the same.
		d.LogObstacle = fmt.Sprintf("LogMiner may ignore a table with an identity column that is GENERATED ALWAYS; "+
			"use INCREMENTAL, or run ALTER TABLE %s MODIFY (%s GENERATED BY DEFAULT AS IDENTITY);", quoteName(d.Schema, d.Name), quoteName(name))
	case row[7] == "PERIOD":
		d.LogObstacle = fmt.Sprintf("LogMiner ignores a table with temporal validity, which %q seems to stand for; use INCREMENTAL", name)
	case len(name) > longestMinedName || len(d.Name) > longestMinedName:
		d.LogObstacle = "LogMiner takes no table or column name of over 30 bytes; shorten it, or use INCREMENTAL"
	}
}

func (d *draft) addKeyColumn(row []string) {
	kind, constraint, column := row[0], row[1], row[2]
	if kind == "P" {
		d.Key = append(d.Key, column)
		return
	}
	if row[3] == "" {
		return // The user may not see the other table.
	}
	if constraint != d.lastForeignKey {
		d.lastForeignKey, d.ForeignKeys = constraint, append(d.ForeignKeys, schemas.ForeignKey{Schema: row[3], Table: row[4]})
	}
	key := &d.ForeignKeys[len(d.ForeignKeys)-1]
	key.Columns, key.References = append(key.Columns, column), append(key.References, row[5])
}

func (d *draft) addLogGroup(row []string) {
	d.logsKey = d.logsKey || row[0] == "PRIMARY KEY LOGGING"
	d.logsAll = d.logsAll || row[0] == "ALL COLUMN LOGGING"
}

// judge says how far the redo can identify the table's rows.
func (d *draft) judge(logsKey, logsAll bool) {
	d.WholeOldRows = logsAll && len(d.stamp.Unlogged) == 0
	switch {
	case d.LogObstacle != "":
	case !logsAll && (!logsKey || len(d.Key) == 0):
		d.LogObstacle = fmt.Sprintf("its redo does not identify rows; run ALTER TABLE %s ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;", quoteName(d.Schema, d.Name))
	case slices.ContainsFunc(d.Key, func(name string) bool { return slices.Contains(d.stamp.Unlogged, name) }):
		d.LogObstacle = "its key has a column that the redo leaves out; use INCREMENTAL"
	}
	d.stamp.Minable = d.LogObstacle == ""
}

// Rewritten counts every new or retyped column: names are all that tells columns apart.
func (*source) Rewritten(old, now *capture.Table) string {
	for _, column := range now.Columns {
		if i := old.ColumnIndex(column.Name); i < 0 {
			return fmt.Sprintf("column %q is new", column.Name)
		} else if old.Columns[i].Type != column.Type {
			return fmt.Sprintf("column %q has another type", column.Name)
		}
	}
	kept := map[uint64]bool{}
	for _, segment := range stampOf(now).Segments {
		kept[segment] = true
	}
	if slices.ContainsFunc(stampOf(old).Segments, func(segment uint64) bool { return !kept[segment] }) {
		return "it, or a partition of it, was truncated, moved or replaced"
	}
	return ""
}

// verify returns ErrChanged unless the table is as described.
func (s *source) verify(ctx context.Context, table *capture.Table) error {
	found, err := s.describe(ctx, "o.owner = :1 AND o.object_name = :2", table.Schema, table.Name)
	if err != nil {
		return err
	}
	same := func(a, b schemas.Column) bool { return a.Name == b.Name && a.Type == b.Type }
	if len(found) != 1 || found[0].ID != table.ID || !slices.Equal(found[0].Key, table.Key) || !slices.EqualFunc(found[0].Columns, table.Columns, same) {
		return capture.ErrChanged
	}
	return nil
}

func (s *source) DefaultSchema() string { return s.user }

package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"segue/schemas"
	"segue/taps/internal/capture"
)

const userSchemas = "TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema', 'mysql_innodb_cluster_metadata')"

// relation gathers what information_schema says of one table or view.
type relation struct {
	definition
	kind, engine, created string
	rows                  int64
	// unreadable is the obstacle that a column puts in the log's way.
	unreadable  string
	indexes     []*uniqueIndex
	foreignKeys []schemas.ForeignKey
	// constraints names each of foreignKeys, and rules go by those names.
	constraints []string
	rules       map[string]rules
	collations  map[string]string
}

type uniqueIndex struct {
	name, direction string
	columns         []string
	// unordered is set for an index of prefixes, hashes or mixed directions.
	unordered bool
}

func (s *source) Tables(ctx context.Context) ([]*capture.Table, error) {
	databases, err := s.databases(ctx)
	if err != nil {
		return nil, err
	}
	var tables []*capture.Table
	tracer := s.newCascadeTracer()
	for _, database := range databases {
		relations, err := tracer.relationsIn(ctx, database)
		if err != nil {
			return nil, fmt.Errorf("listing the tables of %s: %w", database, err)
		}
		for _, name := range slices.Sorted(maps.Keys(relations)) {
			r := relations[name]
			// A view that no longer works has no columns.
			if len(r.Columns) == 0 || s.options.Selects(database, name) && !s.meant(database, name) {
				continue
			}
			if len(r.foreignKeys) > 0 && s.options.Logs(database, name) {
				if r.Cascades, err = tracer.trace(ctx, r); err != nil {
					return nil, fmt.Errorf("reading the foreign keys of %s.%s: %w", database, name, err)
				}
			}
			tables = append(tables, s.tableOf(r))
		}
	}
	s.cascades = tracer.graph
	if s.options.HasGuards {
		if err := s.traceViews(ctx, databases, tables); err != nil {
			return nil, err
		}
	}
	return s.options.WithoutOwnOutput(tables, s.Server(), func(databases []string) ([]capture.ControlRow, error) { return s.controlRows(ctx, databases) })
}

func (s *source) DefaultSchema() string { return s.database }

// noSuchName stands for any database or table, when asking what the settings select.
const noSuchName = "\x01"

// databases returns the URL's database and those with a table that the user asks for.
func (s *source) databases(ctx context.Context) ([]string, error) {
	found := map[string]bool{}
	if s.database != "" {
		if len(s.options.Tables) == 0 && s.options.Selects(noSuchName, noSuchName) {
			return []string{s.database}, nil
		}
		found[s.database] = true
	}
	rows, err := s.queryRows(ctx, "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE "+userSchemas)
	for _, row := range rows {
		if !found[row[0]] && (s.database == "" || s.options.Selects(row[0], row[1]) && s.meant(row[0], row[1])) {
			found[row[0]] = true
		}
	}
	return slices.Sorted(maps.Keys(found)), err
}

// meant reports whether a selected table is meant: a bare name or glob reaches only into the URL's database.
func (s *source) meant(database, name string) bool {
	return s.database == "" || database == s.database || !s.options.Selects(noSuchName, name) ||
		slices.ContainsFunc(s.options.Tables, func(glob string) bool {
			matched, _ := path.Match(glob, database+"."+name)
			return matched && strings.Contains(glob, ".")
		})
}

// relationsIn asks about one database at a time and joins nothing, or MariaDB would open every table that it has.
func (s *source) relationsIn(ctx context.Context, database string) (map[string]*relation, error) {
	in := " = " + quoteText(database)
	rows, err := s.queryRows(ctx, `SELECT TABLE_NAME, TABLE_TYPE, ENGINE, CREATE_TIME + 0, TABLE_ROWS, TABLE_COLLATION
		FROM information_schema.TABLES WHERE TABLE_TYPE NOT IN ('SEQUENCE', 'TEMPORARY') AND TABLE_SCHEMA`+in)
	if err != nil {
		return nil, err
	}
	relations := map[string]*relation{}
	for _, row := range rows {
		if !strings.HasPrefix(row[0], "_segue_") {
			r := &relation{definition: definition{Schema: database, Name: row[0], Charset: charsetOf(row[5])}, kind: row[1], engine: row[2], created: row[3]}
			r.rows, _ = strconv.ParseInt(row[4], 10, 64)
			r.rules, r.collations = map[string]rules{}, map[string]string{}
			relations[r.Name] = r
		}
	}
	for _, part := range []struct {
		query string
		add   func(*relation, []string)
	}{
		{columnFields + ", COLLATION_NAME, ORDINAL_POSITION FROM information_schema.COLUMNS WHERE TABLE_SCHEMA" + in + " ORDER BY ORDINAL_POSITION", (*relation).addColumn},
		{`INDEX_NAME, COLUMN_NAME, SUB_PART, COLLATION, INDEX_TYPE FROM information_schema.STATISTICS
			WHERE NON_UNIQUE = 0 AND TABLE_SCHEMA` + in + " ORDER BY INDEX_NAME, SEQ_IN_INDEX", (*relation).addIndexPart},
		{`ORDINAL_POSITION, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME, CONSTRAINT_NAME FROM information_schema.KEY_COLUMN_USAGE
			WHERE REFERENCED_TABLE_NAME IS NOT NULL AND TABLE_SCHEMA` + in + " ORDER BY CONSTRAINT_NAME, ORDINAL_POSITION", (*relation).addReference},
		{`CONSTRAINT_NAME, UPDATE_RULE, DELETE_RULE FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA` + in, (*relation).addRules},
	} {
		if rows, err = s.queryRows(ctx, "SELECT TABLE_NAME, "+part.query); err != nil {
			return nil, err
		}
		for _, row := range rows {
			if r := relations[row[0]]; r != nil {
				part.add(r, row[1:])
			}
		}
	}
	return relations, nil
}

func (r *relation) addColumn(fields []string) {
	c := parseColumn(fields)
	r.Columns, r.collations[c.Name] = append(r.Columns, c), fields[len(fields)-2]
	switch declared, position := fields[2], fields[len(fields)-1]; {
	case position != strconv.Itoa(len(r.Columns)):
		r.unreadable = "it has a column that this user cannot see, and the binlog goes by position; to use the log, grant SELECT on the whole table, " +
			"and keep show_gipk_in_create_table_and_information_schema on"
	case strings.HasSuffix(declared, "COMPRESSED*/"):
		r.unreadable = fmt.Sprintf("its column %s is COMPRESSED; to use the log, redefine the column without that", c.Name)
	case strings.HasSuffix(declared, "mariadb-5.3 */"):
		r.unreadable = fmt.Sprintf("its column %s has the time format of MariaDB 5.3; to use the log, run ALTER TABLE %s FORCE", c.Name, quoteName(r.Schema, r.Name))
	}
}

func (r *relation) addIndexPart(fields []string) {
	name, column, prefix, direction, method := fields[0], fields[1], fields[2], fields[3], fields[4]
	if len(r.indexes) == 0 || r.indexes[len(r.indexes)-1].name != name {
		r.indexes = append(r.indexes, &uniqueIndex{name: name, direction: direction})
	}
	if r.kind == "SYSTEM VERSIONED" && r.find(column) < 0 {
		// The hidden end of a row's lifetime is the same for all current rows.
		return
	}
	index := r.indexes[len(r.indexes)-1]
	index.columns = append(index.columns, column)
	index.unordered = index.unordered || prefix != "" || direction != index.direction || method == "HASH"
}

func (r *relation) addReference(fields []string) {
	if fields[0] == "1" || r.foreignKeys == nil {
		r.foreignKeys = append(r.foreignKeys, schemas.ForeignKey{Schema: fields[2], Table: fields[3]})
		r.constraints = append(r.constraints, fields[5])
	}
	key := &r.foreignKeys[len(r.foreignKeys)-1]
	key.Columns, key.References = append(key.Columns, fields[1]), append(key.References, fields[4])
}

func (r *relation) addRules(fields []string) {
	r.rules[fields[0]] = rules{onUpdate: fields[1], onDelete: fields[2]}
}

// keyIndex returns the primary key, or else the first unique index of stored NOT NULL columns, or nil.
func (r *relation) keyIndex() (best *uniqueIndex) {
	for _, index := range r.indexes {
		unfit := slices.ContainsFunc(index.columns, func(name string) bool {
			i := r.find(name)
			return i < 0 || !r.Columns[i].NotNull || r.Columns[i].Generated == "virtual"
		})
		switch {
		case unfit:
		case index.name == "PRIMARY":
			return index
		case best == nil || best.unordered && !index.unordered:
			best = index
		}
	}
	return best
}

func (s *source) tableOf(r *relation) *capture.Table {
	created, _, _ := strings.Cut(r.created, ".")
	table := &capture.Table{
		ID: r.Schema + "." + r.Name + "@" + created, Schema: r.Schema, Name: r.Name,
		ForeignKeys: r.foreignKeys, Rows: r.rows, View: strings.HasSuffix(r.kind, "VIEW"), WholeOldRows: true,
	}
	for _, c := range r.Columns {
		table.Columns = append(table.Columns, schemas.Column{ID: c.Name, Name: c.Name, Type: c.wireType()})
	}
	if index := r.keyIndex(); index != nil {
		r.KeyIndex = index.name
		for _, name := range index.columns {
			table.Key = append(table.Key, r.Columns[r.find(name)].Name)
		}
		s.unordered.Store(table.ID, index.unordered)
	}
	table.Stamp = r.encode()
	table.LogObstacle = cmp.Or(r.obstacle(table), r.unreadable, r.conversionObstacle(table.Key, s.mariadb))
	return table
}

func (r *relation) obstacle(table *capture.Table) string {
	switch engine := strings.ToUpper(r.engine); {
	case table.View:
		return "it is a view; to use the log, select the tables behind it"
	case r.kind == "SYSTEM VERSIONED":
		return "it is system-versioned, so the binlog mixes its history with its rows; use INCREMENTAL, or drop the versioning"
	case slices.Contains([]string{"FEDERATED", "MRG_MYISAM", "CONNECT", "SPIDER", "BLACKHOLE"}, engine):
		return fmt.Sprintf("its engine, %s, does not hold the rows itself; to use the log, select the tables that do", r.engine)
	case table.Key == nil && engine != "INNODB":
		return fmt.Sprintf("it has no key, and its engine, %s, has no snapshots; to use the log, add a primary key", r.engine)
	default:
		return ""
	}
}

// conversionObstacle names a column that can neither be read from the log nor be fetched by key.
func (r *relation) conversionObstacle(key []string, mariadb bool) string {
	for _, c := range r.Columns {
		if key != nil && !slices.Contains(key, c.Name) || c.fromLog(mariadb) != nil {
			continue
		}
		remedy := "give the table a primary key without that column"
		if c.isText() {
			remedy = "convert it to utf8mb4, or " + remedy
		}
		return fmt.Sprintf("the binlog's form of its column %s (%s) cannot be read exactly; to use the log, %s", c.Name, cmp.Or(c.Charset, c.Type), remedy)
	}
	return ""
}

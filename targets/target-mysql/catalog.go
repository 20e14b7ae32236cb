package main

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"segue/schemas"
	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
)

// table is a table as SHOW CREATE TABLE gives it, or as it is to be.
type table struct {
	name    evolve.Name
	isView  bool
	engine  string
	columns []column
	key     []string
	// hashed is set if the key is enforced through keyHash.
	hashed   bool
	hasRowID bool
	// indexes and constraints are the users'.
	indexes, constraints []tokens
}

type column struct {
	name     string
	physical schemas.Type
	// spelled is the type with its collation, and attributes are what follows it.
	spelled, attributes string
	generated           bool
}

func (c column) definition() string {
	return strings.TrimSpace(quote(c.name) + " " + c.spelled + c.attributes)
}

func (t *table) column(name string) *column {
	if i := slices.IndexFunc(t.columns, func(c column) bool { return c.name == name }); i >= 0 {
		return &t.columns[i]
	}
	return nil
}

// show returns the one row of a SHOW CREATE statement, by the names of its columns.
func (d *dialect) show(ctx context.Context, what string, name evolve.Name) (map[string]string, error) {
	row := map[string]string{}
	return row, load.Query(ctx, d.conn, func(rows *sql.Rows) error {
		names, err := rows.Columns()
		if err != nil {
			return err
		}
		values := make([]any, len(names))
		for i := range values {
			values[i] = new(sql.NullString)
		}
		err = rows.Scan(values...)
		for i, name := range names {
			row[name] = values[i].(*sql.NullString).String
		}
		return err
	}, "SHOW CREATE "+what+" "+quoteTable(name))
}

var (
	tableEngine    = regexp.MustCompile(`ENGINE=(\w+)`)
	tableCollation = regexp.MustCompile(`CHARSET=(\w+)(?: COLLATE=(\w+))?`)
	typeSuffix     = regexp.MustCompile(`^(?: unsigned)?(?: zerofill)?(?: CHARACTER SET \w+)?(?: COLLATE \w+)?`)
	// MariaDB's JSON is text with this check.
	jsonCheck = regexp.MustCompile("(?s) CHECK \\(json_valid\\(`.*`\\)\\)$")
)

// readTable returns a table with no columns, and false, if nothing has the name.
func (d *dialect) readTable(ctx context.Context, name evolve.Name) (t *table, found bool, err error) {
	t = &table{name: name}
	row, err := d.show(ctx, "TABLE", name)
	switch code := errorCode(err); {
	case code == codeNoTable || code == codeNoDatabase:
		return t, false, nil
	case err != nil:
		return nil, false, fmt.Errorf("describe %s: %w", name, explainDDL(err))
	}
	_, t.isView = row["Create View"]
	_, lines, options := tokenize(row["Create Table"]).group()
	if engine := tableEngine.FindStringSubmatch(options.String()); engine != nil {
		t.engine = engine[1]
	}
	inherited := ""
	if parts := tableCollation.FindStringSubmatch(options.String()); parts != nil {
		if inherited = " CHARACTER SET " + parts[1]; parts[2] != "" {
			inherited += " COLLATE " + parts[2]
		}
	}
	for _, line := range lines {
		t.readLine(line, inherited)
	}
	return t, true, nil
}

func (t *table) readLine(line tokens, inherited string) {
	_, parts, _ := line.group()
	switch name := line.firstName(); {
	case len(line) < 3: // Too short for a name, a space and a type.
	case line[0] == quote(rowID):
		t.hasRowID = true
	case line[0] == quote(keyHash):
		t.hashed = true
	case line[0] == quote(name):
		t.columns = append(t.columns, readColumn(name, line[2:], inherited))
	case line[0] == "PRIMARY" && name != rowID, strings.HasPrefix(name, lookupIndex):
		for _, part := range parts {
			t.key = append(t.key, part.firstName())
		}
	case line[0] == "CONSTRAINT":
		t.constraints = append(t.constraints, line)
	case slices.Contains(line[:min(3, len(line))], "KEY") && line[0] != "PRIMARY" && name != keyHash:
		t.indexes = append(t.indexes, line)
	}
}

func readColumn(name string, definition tokens, inherited string) column {
	end := 1
	if definition.at(end) == "(" {
		end = slices.Index(definition, ")") + 1
	}
	rest := strings.TrimRight(strings.Join(definition[end:], ""), " \n")
	suffix := typeSuffix.FindString(rest)
	c := column{name: name, spelled: definition[:end].String() + suffix, attributes: rest[len(suffix):], generated: slices.Contains(definition, "GENERATED")}
	c.physical = parseTypeName(c.spelled)
	if plain := jsonCheck.ReplaceAllString(c.attributes, ""); plain != c.attributes && c.physical == longText {
		c.physical, c.spelled, c.attributes = schemas.Type{Kind: schemas.JSON}, "json", plain
	}
	if isCharacters(c.physical) && !strings.Contains(suffix, " CHARACTER SET ") && !strings.Contains(suffix, " COLLATE ") {
		c.spelled += inherited
	}
	return c
}

// isCharacters reports whether a type has a collation.
func isCharacters(t schemas.Type) bool {
	_, known := natives[t.Native]
	return t.Kind == schemas.Text && (t.Native == "" || known || t.Size > 0)
}

func (d *dialect) Describe(ctx context.Context, name evolve.Name) (*evolve.Existing, error) {
	t, found, err := d.readTable(ctx, name)
	if !found {
		return nil, err
	}
	existing := &evolve.Existing{IsTable: !t.isView, Key: t.key}
	for _, c := range t.columns {
		described := evolve.ExistingColumn{Definition: evolve.Definition{Name: c.name, Type: c.physical}, Generated: c.generated}
		// A table has one counter, and the incoming one may need it.
		if !strings.Contains(c.attributes, "AUTO_INCREMENT") {
			described.SQL = c.spelled + c.attributes
		}
		existing.Columns = append(existing.Columns, described)
	}
	return existing, nil
}

func (d *dialect) HasTables(ctx context.Context) (has bool, err error) {
	err = d.conn.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM information_schema.tables WHERE table_schema = "+literal(d.destination.ControlSchema)+")").Scan(&has)
	return has, err
}

func (d *dialect) hasDatabase(ctx context.Context, name string) (exists bool, err error) {
	err = d.conn.QueryRowContext(ctx, "SELECT count(*) > 0 FROM information_schema.schemata WHERE schema_name = "+literal(name)).Scan(&exists)
	return exists, err
}

package main

import (
	"context"
	"database/sql"
	"regexp"
	"strings"

	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

// star finds the * that stands for all columns, and not that of count(*) or of a product.
var star = regexp.MustCompile(`(?i)(?:\bselect|\bdistinct|\ball|[,.])\s*\*`)

// mention finds an identifier in any of its spellings.
func mention(name string) *regexp.Regexp {
	spellings := regexp.QuoteMeta(name) + "|" + regexp.QuoteMeta(strings.ReplaceAll(name, `"`, `""`))
	return regexp.MustCompile(`(?i)(?:^|[^\pL\pN_$'])(?:` + spellings + `)(?:$|[^\pL\pN_$'])`)
}

// Readers goes by the views' text, since SQLite records no dependencies. It may name one too many.
func (d dialect) Readers(ctx context.Context, use evolve.Use) (views []evolve.Name, err error) {
	table, column := mention(use.Table.Table), mention(use.Column)
	err = load.Query(ctx, d.conn, func(rows *sql.Rows) error {
		var name, text string
		err := rows.Scan(&name, &text)
		if at := mention("as").FindStringIndex(text); at != nil {
			text = text[at[1]-1:]
		}
		if table.MatchString(text) && (use.Column == "" || column.MatchString(text) || star.MatchString(text)) {
			views = append(views, evolve.Name{Table: name})
		}
		return err
	}, "SELECT name, sql FROM sqlite_schema WHERE type = 'view' AND name <> ? COLLATE NOCASE", use.Table.Table)
	return views, err
}

func (d dialect) Marked(ctx context.Context, mark string) ([]evolve.Name, error) {
	return stdsql.ReadNames(ctx, d.conn, "SELECT '', name FROM sqlite_schema WHERE type = 'view' AND instr(name, ?) = 1 AND instr(sql, ?) > 0 ORDER BY name", evolve.PreviewPrefix, mark)
}

func createView(step evolve.CreateView) []load.Statement {
	view := stdsql.Table(step.View)
	return []load.Statement{stdsql.Statementf("DROP VIEW IF EXISTS %s", view), stdsql.Statementf("CREATE VIEW %s AS %s", view, step.Query)}
}

// dropView leaves no other view broken, because SQLite then refuses to rename anything.
func (d dialect) dropView(ctx context.Context, step evolve.DropView) ([]load.Statement, error) {
	if readers, err := d.Readers(ctx, evolve.Use{Table: step.View}); len(readers) == 0 {
		return []load.Statement{stdsql.Statementf("DROP VIEW IF EXISTS %s", stdsql.Table(step.View))}, err
	}
	var columns []string
	err := load.Query(ctx, d.conn, func(rows *sql.Rows) error {
		var name string
		err := rows.Scan(&name)
		columns = append(columns, "NULL AS "+stdsql.Quote(name))
		return err
	}, "SELECT name FROM pragma_table_info(?)", step.View.Table)
	return createView(evolve.CreateView{View: step.View, Query: stdsql.Hollow(columns, step.Mark)}), err
}

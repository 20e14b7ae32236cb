package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"segue/schemas"
	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
)

// retype gives old values the spelling that new ones will have. MODIFY takes no
// expression, so where the server's own cast would differ, the column goes through
// a type that holds both spellings and is updated there.
func (d *dialect) retype(ctx context.Context, step evolve.RetypeColumn) ([]load.Statement, error) {
	t, _, err := d.readTable(ctx, step.Table)
	if err != nil {
		return nil, err
	}
	if t.column(step.Column) == nil {
		// A dry run has not made it.
		t.columns = append(t.columns, d.newColumn(step.Column, step.From))
	}
	purpose := fmt.Sprintf("change the column %s of %s to %s", step.Column, step.Table, typeName(step.To))
	var statements []load.Statement
	modify := func(to schemas.Type) {
		if clauses := d.modifyColumn(t, step.Column, to); len(clauses) > 0 {
			statements = append(statements, alterTable(t.name, purpose, clauses...))
		}
	}
	from, name := step.From, quote(step.Column)
	switch {
	case isBit(from) && !step.To.Kind.IsNumber():
		modify(anyInteger)
	case from.Kind == schemas.Float32 && !step.To.Kind.IsNumber():
		modify(schemas.Type{Kind: schemas.Float64})
	}
	if respelled := respelling(name, from, step.To); respelled != name {
		if from.Kind == schemas.Bytes {
			modify(longBlob)
		} else {
			modify(longText)
		}
		update := load.Statement{SQL: fmt.Sprintf("UPDATE %s SET %s = %s WHERE %[2]s IS NOT NULL", quoteTable(t.name), name, respelled), Purpose: purpose}
		if slices.Contains(t.key, step.Column) {
			// A key grows, so it can only meet one that is longer, and has moved on.
			update.SQL += " ORDER BY length(" + name + ") DESC"
		}
		if statements = append(statements, update); from.Kind == schemas.Bytes {
			modify(longText)
		}
	} else if step.To.Kind == schemas.JSON && from.Kind != schemas.JSON {
		modify(longText)
	}
	modify(step.To)
	return statements, nil
}

// respelling returns the expression that turns the server's text of a value into the wire's.
func respelling(column string, from, to schemas.Type) string {
	if to.Kind != schemas.Text && to.Kind != schemas.JSON {
		return column
	}
	text, trimmed := column, column
	if from.Scale > 0 {
		trimmed = "trim(TRAILING '.' FROM trim(TRAILING '0' FROM " + column + "))"
	}
	switch from.Kind {
	case schemas.Bool:
		return "CASE " + column + " WHEN '1' THEN 'true' WHEN '0' THEN 'false' ELSE " + column + " END"
	case schemas.Bytes:
		text = "lower(hex(" + column + "))"
	case schemas.Time, schemas.Duration:
		text = trimmed
	case schemas.Timestamp:
		text = "replace(" + trimmed + ", ' ', 'T')"
	case schemas.TimestampTZ:
		text = "concat(replace(" + trimmed + ", ' ', 'T'), 'Z')"
	}
	switch {
	case from == anyDecimal:
		return trimmed
	case to.Kind == schemas.JSON && !from.Kind.IsNumber() && from.Kind != schemas.JSON:
		return "json_quote(" + text + ")"
	default:
		return text
	}
}

// modifyColumn changes a column of t, and returns the clauses that do so with all that follows from it.
func (d *dialect) modifyColumn(t *table, name string, to schemas.Type) (clauses []string) {
	c, inKey := t.column(name), slices.Contains(t.key, name)
	if inKey {
		to = keyType(to)
	}
	if typeName(c.physical) == typeName(to) {
		return nil
	}
	if isCharacters(c.physical) && isCharacters(to) {
		// The collation may be a user's choice.
		c.physical, c.spelled = to, typeName(to)+typeSuffix.FindString(c.spelled[strings.IndexByte(c.spelled+" ", ' '):])
	} else {
		d.setType(c, to)
	}
	if !to.Kind.IsInteger() {
		c.attributes = strings.Replace(c.attributes, " AUTO_INCREMENT", "", 1)
	}
	changed := append(d.fitRow(t, name), name)
	var additions []string
	if inKey && (t.hashed || t.needsHash()) {
		if t.hashed {
			clauses = t.unhashing()
		} else {
			clauses, additions = []string{"DROP PRIMARY KEY"}, d.counter()
		}
		changed, t.hashed = append(changed, d.steadyKey(t)...), true
		additions = append(additions, d.hashing(t)...)
	}
	for i, index := range t.indexes {
		if fitted := t.fitIndex(index); indexHas(index, name) && fitted != "" && fitted != index.String() {
			clauses, additions = append(clauses, "DROP KEY "+quote(index.firstName())), append(additions, fitted)
			t.indexes[i] = tokenize(fitted)
		}
	}
	return slices.Concat(clauses, t.modifying(changed), adding(additions))
}

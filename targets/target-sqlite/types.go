package main

import (
	"fmt"
	"strings"

	"segue/schemas"
)

// types keeps decimals, dates and all else that SQLite has no exact form for as TEXT.
type types struct{}

func (types) Store(source schemas.Type, system string) schemas.Type {
	// Another SQLite file held its decimals as numbers, and within these sizes a number is exact.
	wasNumber := system == "sqlite" && source.Kind == schemas.Decimal && source.Size > 0
	switch kind := source.Kind; {
	case wasNumber && source.Scale == 0 && source.Size <= 18:
		return schemas.Type{Kind: schemas.Int64}
	case wasNumber && source.Size <= 15:
		return schemas.Type{Kind: schemas.Float64}
	case kind == schemas.Bool, kind == schemas.Bytes:
		return schemas.Type{Kind: kind}
	case kind.IsInteger():
		return schemas.Type{Kind: schemas.Int64}
	case kind == schemas.Float32, kind == schemas.Float64:
		return schemas.Type{Kind: schemas.Float64}
	case kind == schemas.Array, kind == schemas.JSON:
		return schemas.Type{Kind: schemas.JSON}
	default:
		return schemas.Type{Kind: schemas.Text}
	}
}

// HoldsSpecial is true of REAL, which has infinities and keeps NaN as text.
func (types) HoldsSpecial(physical schemas.Type, _ []byte) bool {
	return physical.Kind == schemas.Float64
}

// typeName gives JSON the name TEXT: a column declared JSON would turn the document 1.10 into 1.1.
func typeName(t schemas.Type) string {
	switch t.Kind {
	case schemas.Bool:
		return "BOOLEAN"
	case schemas.Int64:
		return "INTEGER"
	case schemas.Float64:
		return "REAL"
	case schemas.Bytes:
		return "BLOB"
	default:
		return "TEXT"
	}
}

// parseTypeName follows SQLite's rules for a column's affinity.
func parseTypeName(declared string) schemas.Type {
	has := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(strings.ToUpper(declared), part) {
				return true
			}
		}
		return false
	}
	switch {
	case has("INT"):
		return schemas.Type{Kind: schemas.Int64}
	case declared == "", has("CHAR", "CLOB", "TEXT", "DATE", "TIME", "JSON"):
		return schemas.Type{Kind: schemas.Text}
	case has("BLOB"):
		return schemas.Type{Kind: schemas.Bytes}
	case has("BOOL"):
		return schemas.Type{Kind: schemas.Bool}
	default:
		return schemas.Type{Kind: schemas.Float64}
	}
}

func literal(v schemas.Value, t schemas.Type) string {
	switch text := string(v.Bytes); {
	case t.Kind == schemas.Bytes:
		return "X'" + text + "'"
	case t.Kind == schemas.Bool, t.Kind == schemas.Int64, t.Kind == schemas.Float64 && text != "NaN":
		return strings.Replace(text, "Infinity", "9e999", 1)
	default:
		return "'" + strings.NewReplacer("'", "''", "\x00", "' || char(0) || '").Replace(text) + "'"
	}
}

// conversion gives a column's old values the spelling that new ones will have.
func conversion(column string, from, to schemas.Type) string {
	text := column
	switch from.Kind {
	case schemas.Bool:
		text = fmt.Sprintf("CASE %s WHEN 1 THEN 'true' WHEN 0 THEN 'false' ELSE %[1]s END", column)
	case schemas.Bytes:
		text = fmt.Sprintf("iif(%s IS NULL, NULL, lower(hex(%[1]s)))", column)
	case schemas.Float64:
		// Unlike a cast, quote keeps every digit.
		text = fmt.Sprintf("CASE WHEN %s = 9e999 THEN 'Infinity' WHEN %[1]s = -9e999 THEN '-Infinity' WHEN typeof(%[1]s) = 'real' THEN quote(%[1]s) ELSE %[1]s END", column)
	}
	if to.Kind == schemas.JSON && (from.Kind == schemas.Text || from.Kind == schemas.Bytes) {
		return fmt.Sprintf("iif(%s IS NULL, NULL, json_quote(%s))", column, text)
	}
	return text
}

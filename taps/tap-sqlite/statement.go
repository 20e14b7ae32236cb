package main

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"segue/schemas"
	"segue/taps/internal/capture"
	"segue/taps/internal/sqlscan"
)

// statement builds one SELECT. Values are bound, so each keeps its storage class and every bit.
type statement struct {
	sqlscan.Table
	args []any
}

func newStatement(table *capture.Table) *statement {
	s := &statement{}
	// Unqualified, the quoted name of a column that is gone would be read as a string.
	column := func(position int) string { return "t." + quote(table.Columns[position].Name) }
	s.Table = sqlscan.Table{
		From:   schemaName + "." + quote(table.Name) + " AS t",
		Column: column,
		// The plus hides the declared type, for which the driver would parse DATETIME text.
		Output:  func(position int) string { return "+" + column(position) },
		Literal: func(_ int, bound string) string { return s.bind(parseBound(bound)) },
		CursorLiteral: func(position int, wire string) string {
			return s.bind(parseCursor(wire, table.Columns[position].Type.Kind))
		},
	}
	return s
}

func (s *statement) bind(value any) string {
	s.args = append(s.args, value)
	return "?" + strconv.Itoa(len(s.args))
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// formatBound spells a key value with its storage class, as UTF-8.
func formatBound(value any) string {
	switch value := value.(type) {
	case string:
		return "text:" + strconv.Quote(value)
	case []byte:
		return "blob:" + hex.EncodeToString(value)
	default:
		return "number:" + string(appendValue(nil, value, schemas.Text))
	}
}

func parseBound(bound string) any {
	switch class, spelled, _ := strings.Cut(bound, ":"); class {
	case "text":
		value, _ := strconv.Unquote(spelled)
		return value
	case "blob":
		value, _ := hex.DecodeString(spelled)
		return append([]byte{}, value...)
	default:
		return parseNumber(spelled)
	}
}

func parseCursor(wire string, kind schemas.Kind) any {
	if kind.IsNumber() {
		return parseNumber(wire)
	}
	return wire
}

// parseNumber falls back on the lowest number, so that a damaged bookmark reads too much and not too little.
func parseNumber(spelled string) any {
	if n, err := strconv.ParseInt(spelled, 10, 64); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(spelled, 64); err == nil && !math.IsNaN(f) {
		return f
	}
	return math.Inf(-1)
}

package main

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"segue/schemas"
	"segue/taps/internal/sqlscan"
)

func (d definition) spelling() sqlscan.Table {
	return sqlscan.Table{
		From:          quoteName(d.Schema, d.Name),
		Column:        func(position int) string { return quoteName(d.Columns[position].Name) },
		Output:        func(position int) string { return d.Columns[position].output() },
		Literal:       func(position int, value string) string { return d.Columns[position].literal(value) },
		CursorLiteral: func(position int, value string) string { return d.Columns[position].cursorLiteral(value) },
		Compare:       func(position int, operator, bound string) string { return d.Columns[position].compare(operator, bound) },
		ExpandTuples:  true,
	}
}

// literal spells a value of a Row so that it compares exactly with the column.
func (c column) literal(value string) string {
	switch kind := c.wireType().Kind; {
	case kind == schemas.Bytes:
		return "x'" + hex.EncodeToString([]byte(value)) + "'"
	case kind == schemas.Float32 || kind == schemas.Float64:
		// The server compares doubles, and the FLOAT 0.1 is not the double 0.1.
		if number, err := strconv.ParseFloat(value, c.floatBits()); err == nil {
			return strconv.FormatFloat(number, 'e', -1, 64)
		}
	case kind.IsNumber() && anyNumber.MatchString(value):
		// In quotes, it could be compared as a double.
		return value
	}
	return quoteText(value)
}

func (c column) cursorLiteral(wire string) string {
	switch c.wireType().Kind {
	case schemas.Bytes:
		return "x" + quoteText(wire)
	case schemas.Timestamp, schemas.TimestampTZ:
		return quoteText(strings.TrimSuffix(strings.Replace(wire, "T", " ", 1), "Z"))
	default:
		return c.literal(wire)
	}
}

// hasHexBound is true of bytes, and of text that may not survive the trip through UTF-8.
func (c column) hasHexBound() bool {
	return c.wireType().Kind == schemas.Bytes || c.isText() && !strings.HasPrefix(c.Charset, "utf8")
}

// boundOutput selects the column as a Bound spells it.
func (c column) boundOutput() string {
	switch name := quoteName(c.Name); {
	case c.hasLabels():
		return "CAST(" + name + " AS UNSIGNED)"
	case c.hasHexBound():
		return "HEX(" + name + ")"
	default:
		return c.output()
	}
}

// compare sets the column against part of a Bound, in the order of its index.
func (c column) compare(operator, bound string) string {
	left, right := quoteName(c.Name), c.literal(bound)
	switch {
	case c.Type == "enum" && c.Labels != nil:
		return left + " IN (" + c.ordinals(operator, bound) + ")"
	case c.hasLabels():
		left, right = c.boundOutput(), "CAST("+right+" AS UNSIGNED)"
	case c.hasHexBound() && c.isText():
		right = "_" + c.Charset + " x" + quoteText(bound)
	case c.hasHexBound():
		right = "x" + quoteText(bound)
	}
	return fmt.Sprintf("%s %s %s", left, operator, right)
}

// ordinals lists an enum's positions that compare so with bound. An index on an enum serves only equality.
func (c column) ordinals(operator, bound string) string {
	limit, _ := strconv.Atoi(bound)
	var list []string
	for n := range len(c.Labels) + 1 {
		if n < limit && operator[0] == '<' || n > limit && operator[0] == '>' || n == limit && strings.HasSuffix(operator, "=") {
			list = append(list, strconv.Itoa(n))
		}
	}
	if list == nil {
		return "NULL"
	}
	return strings.Join(list, ", ")
}

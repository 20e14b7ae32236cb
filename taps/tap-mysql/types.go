package main

import (
	"fmt"
	"strconv"
	"strings"

	"segue/schemas"
)

// columnFields are what parseColumn reads of information_schema.COLUMNS.
const columnFields = "COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, IS_NULLABLE, EXTRA"

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

func parseColumn(fields []string) column {
	declared, extra := fields[2], fields[5]
	c := column{Name: fields[0], Type: strings.ToLower(fields[1]), NotNull: fields[4] == "NO"}
	_, arguments, _ := strings.Cut(declared, "(")
	numbers, _, _ := strings.Cut(arguments, ")")
	before, after, _ := strings.Cut(numbers, ",")
	first, _ := strconv.Atoi(before)
	second, _ := strconv.Atoi(after)
	switch c.Type {
	case "char", "varchar", "binary", "varbinary", "bit", "decimal":
		c.Length, c.Scale = first, second
	case "float", "double":
		c.Scale = second
	case "time", "datetime", "timestamp":
		c.Scale = first
	case "enum", "set":
		c.Labels = parseLabels(arguments)
	case "geomcollection":
		c.Type = "geometrycollection"
	}
	c.Unsigned = !c.hasLabels() && strings.Contains(declared, " unsigned")
	if c.isText() {
		c.Charset = charsetOf(fields[3])
	}
	switch {
	case strings.Contains(extra, "VIRTUAL GENERATED"):
		c.Generated = "virtual"
	case strings.Contains(extra, "STORED GENERATED"):
		c.Generated = "stored"
	}
	return c
}

var labelEscapes = map[byte]byte{'0': 0, 'n': '\n', 'r': '\r', 'Z': 0x1a}

// parseLabels reads the list in enum('a','b'), from its first quote. It returns
// nil for any other form, such as the hexadecimal one of binary labels.
func parseLabels(list string) (labels []string) {
	for strings.HasPrefix(list, "'") {
		var label []byte
		i := 1
		for ; i+1 < len(list) && (list[i] != '\'' || list[i+1] == '\''); i++ {
			b := list[i]
			if b == '\'' || b == '\\' {
				i++
				if plain, special := labelEscapes[list[i]]; special {
					b = plain
				} else {
					b = list[i]
				}
			}
			label = append(label, b)
		}
		labels = append(labels, string(label))
		if list = list[min(i+1, len(list)):]; strings.HasPrefix(list, ")") {
			return labels
		}
		list = strings.TrimPrefix(list, ",")
	}
	return nil
}

func (c column) isText() bool {
	return c.Type == "char" || c.Type == "varchar" || strings.HasSuffix(c.Type, "text")
}

func (c column) hasLabels() bool { return c.Type == "enum" || c.Type == "set" }

func (c column) wireType() schemas.Type {
	sized := fmt.Sprintf("%s(%d)", c.Type, c.Length)
	switch c.Type {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		bits := integerBits[c.Type]
		switch {
		case c.Unsigned:
			return integerType(bits+1, c.Type+" unsigned")
		case bits == 8 || bits == 24:
			return integerType(bits, c.Type)
		}
		return integerType(bits, "")
	case "bit":
		return integerType(c.Length+1, sized)
	case "year":
		return integerType(16, c.Type)
	case "decimal":
		return schemas.Type{Kind: schemas.Decimal, Size: c.Length, Scale: c.Scale}
	case "float":
		return schemas.Type{Kind: schemas.Float32}
	case "double":
		return schemas.Type{Kind: schemas.Float64}
	case "date":
		return schemas.Type{Kind: schemas.Date}
	case "time":
		return schemas.Type{Kind: schemas.Duration, Scale: c.Scale}
	case "datetime":
		return schemas.Type{Kind: schemas.Timestamp, Scale: c.Scale}
	case "timestamp":
		return schemas.Type{Kind: schemas.TimestampTZ, Scale: c.Scale, Native: fmt.Sprintf("timestamp(%d)", c.Scale)}
	case "char":
		return schemas.Type{Kind: schemas.Text, Size: c.Length, Native: sized}
	case "varchar", "longtext", "enum", "set":
		return schemas.Type{Kind: schemas.Text, Size: c.Length}
	case "binary":
		return schemas.Type{Kind: schemas.Bytes, Size: c.Length, Native: sized}
	case "varbinary", "longblob":
		return schemas.Type{Kind: schemas.Bytes, Size: c.Length}
	case "tinyblob", "blob", "mediumblob", "vector", "geometry", "point", "linestring", "polygon",
		"multipoint", "multilinestring", "multipolygon", "geometrycollection":
		return schemas.Type{Kind: schemas.Bytes, Native: c.Type}
	case "json":
		return schemas.Type{Kind: schemas.JSON}
	case "uuid":
		return schemas.Type{Kind: schemas.UUID}
	default:
		return schemas.Type{Kind: schemas.Text, Native: c.Type}
	}
}

// integerType is the narrowest type for integers of that many bits, the sign included.
func integerType(bits int, native string) schemas.Type {
	switch {
	case bits <= 16:
		return schemas.Type{Kind: schemas.Int16, Native: native}
	case bits <= 32:
		return schemas.Type{Kind: schemas.Int32, Native: native}
	case bits <= 64:
		return schemas.Type{Kind: schemas.Int64, Native: native}
	default:
		return schemas.Type{Kind: schemas.Decimal, Size: 20, Native: native}
	}
}

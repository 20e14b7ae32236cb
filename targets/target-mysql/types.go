package main

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"segue/schemas"
)

// The server's limits on type modifiers.
const (
	maxDecimalDigits   = 65
	maxDecimalScale    = 30
	maxSecondsFraction = 6
	maxVarchar         = 16383
	maxVarbinary       = 65000
)

var (
	longText = schemas.Type{Kind: schemas.Text}
	longBlob = schemas.Type{Kind: schemas.Bytes}
	// anyDecimal stands in for a decimal with no bounds, until a value does not fit.
	anyDecimal = schemas.Type{Kind: schemas.Decimal, Size: maxDecimalDigits, Scale: maxDecimalScale}
	anyInteger = schemas.Type{Kind: schemas.Decimal, Size: maxDecimalDigits}
)

// native is one of the server's types that schemas.Type can describe only by name.
type native struct {
	kind schemas.Kind
	// least and most bound an integer. most is also the bytes of a text or blob.
	least int64
	most  uint64
}

var natives = map[string]native{
	"tinyint": {schemas.Int16, -1 << 7, 1<<7 - 1}, "tinyint unsigned": {schemas.Int16, 0, 1<<8 - 1},
	"smallint unsigned": {schemas.Int32, 0, 1<<16 - 1}, "mediumint": {schemas.Int32, -1 << 23, 1<<23 - 1},
	"mediumint unsigned": {schemas.Int32, 0, 1<<24 - 1}, "int unsigned": {schemas.Int64, 0, 1<<32 - 1},
	"bigint unsigned": {schemas.Decimal, 0, 1<<64 - 1}, "year": {schemas.Int16, 1901, 2155},
	"tinytext": {schemas.Text, 0, 1<<8 - 1}, "text": {schemas.Text, 0, 1<<16 - 1}, "mediumtext": {schemas.Text, 0, 1<<24 - 1},
	"tinyblob": {schemas.Bytes, 0, 1<<8 - 1}, "blob": {schemas.Bytes, 0, 1<<16 - 1}, "mediumblob": {schemas.Bytes, 0, 1<<24 - 1},
}

var spatialTypes = []string{
	"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection", "geomcollection",
}

// cutSize takes apart a name such as "char(10)".
func cutSize(name string) (base string, size int, ok bool) {
	base, rest, _ := strings.Cut(name, "(")
	digits, closed := strings.CutSuffix(rest, ")")
	if !closed {
		return name, 0, false
	}
	n, err := strconv.ParseUint(digits, 10, 16)
	return base, int(n), err == nil
}

func isBit(t schemas.Type) bool { return strings.HasPrefix(t.Native, "bit(") }

// isBuiltIn decides whether a name from the input may be written into DDL.
func isBuiltIn(t schemas.Type) bool {
	if n, known := natives[t.Native]; known {
		return n.kind == t.Kind || n.kind.IsInteger() && t.Kind.IsInteger()
	}
	switch base, size, sized := cutSize(t.Native); {
	case !sized:
		return t.Kind == schemas.Bytes && slices.Contains(spatialTypes, t.Native)
	case base == "char":
		return t.Kind == schemas.Text && size == t.Size && size >= 1 && size <= 255
	case base == "binary":
		return t.Kind == schemas.Bytes && size == t.Size && size >= 1 && size <= 255
	case base == "bit":
		return (t.Kind.IsInteger() || t.Kind == schemas.Decimal && t.Scale == 0) && size >= 1 && size <= 64
	default:
		return base == "timestamp" && t.Kind == schemas.TimestampTZ && size == t.Scale && size <= maxSecondsFraction
	}
}

// types is what this server can store.
type types struct{ mariadb bool }

func (types) Store(source schemas.Type, system string) schemas.Type {
	if base, size, sized := cutSize(source.Native); sized && source.Size == 0 && (base == "char" || base == "binary") {
		source.Size = size
	}
	if system == "mysql" && isBuiltIn(source) {
		return source
	}
	source.Native = ""
	switch kind := source.Kind; {
	case kind == schemas.Unknown, kind == schemas.Text && source.Size > maxVarchar:
		return longText
	case kind == schemas.Bytes && source.Size > maxVarbinary:
		return longBlob
	case kind == schemas.UUID:
		return schemas.Type{Kind: schemas.Text, Size: len("00000000-0000-0000-0000-000000000000")}
	case kind == schemas.Array:
		return schemas.Type{Kind: schemas.JSON}
	case kind == schemas.Float32 && system != "mysql":
		// The server shows only six digits of a FLOAT.
		return schemas.Type{Kind: schemas.Float64}
	case kind == schemas.Decimal && source.Size == 0:
		return anyDecimal
	case kind == schemas.Decimal && (max(source.Size, source.Scale) > maxDecimalDigits || source.Scale > maxDecimalScale):
		return longText
	case kind == schemas.Decimal:
		source.Size = max(source.Size, source.Scale)
	case kind == schemas.TimestampTZ:
		source.Scale = maxSecondsFraction
	case kind.IsTemporal():
		source.Scale = min(source.Scale, maxSecondsFraction)
	}
	return source
}

func (types) Wider(physical schemas.Type) []schemas.Type {
	var candidates []schemas.Type
	switch kind := physical.Kind; {
	case kind.IsInteger(), kind == schemas.Decimal:
		candidates = []schemas.Type{{Kind: schemas.Int64}, {Kind: schemas.Decimal, Size: maxDecimalDigits, Scale: min(physical.Scale, maxDecimalScale)}, anyDecimal}
	case kind == schemas.Date:
		candidates = []schemas.Type{{Kind: schemas.TimestampTZ, Scale: maxSecondsFraction}}
	case kind.IsTemporal():
		candidates = []schemas.Type{{Kind: kind, Scale: maxSecondsFraction}}
	case kind == schemas.Text && physical.Size > 0:
		candidates = []schemas.Type{{Kind: kind, Size: physical.Size}}
	case kind == schemas.Bytes:
		candidates = []schemas.Type{longBlob}
	}
	return slices.DeleteFunc(candidates, func(t schemas.Type) bool { return !schemas.Widens(physical, t) })
}

var zeroInDate = regexp.MustCompile(`^\d{4}-(?:00-(?:[0-2]\d|3[01])|(?:0\d|1[0-2])-00)(T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?Z?)?$`)

// HoldsSpecial knows only the server's own zero dates.
func (types) HoldsSpecial(physical schemas.Type, text []byte) bool {
	if physical.Kind.IsNumber() || !zeroInDate.Match(text) {
		return false
	}
	_, fraction, _ := bytes.Cut(text, []byte("."))
	switch {
	case physical.Kind == schemas.Date:
		return len(text) == len("0000-00-00")
	case physical.Native != "":
		return isZeroDate(text)
	default:
		return len(bytes.TrimRight(fraction, "0Z")) <= physical.Scale
	}
}

func isZeroDate(text []byte) bool { return len(bytes.Trim(text, "0-T:.Z")) == 0 }

var typeNames = map[schemas.Kind]string{
	schemas.Text: "longtext", schemas.Bool: "tinyint(1)", schemas.Int16: "smallint", schemas.Int32: "int", schemas.Int64: "bigint",
	schemas.Float32: "float", schemas.Float64: "double", schemas.Date: "date", schemas.Bytes: "longblob", schemas.JSON: "json",
}

func typeName(t schemas.Type) string {
	switch {
	case t.Native != "":
		return t.Native
	case t.Kind == schemas.Text && t.Size > 0:
		return fmt.Sprintf("varchar(%d)", t.Size)
	case t.Kind == schemas.Bytes && t.Size > 0:
		return fmt.Sprintf("varbinary(%d)", t.Size)
	case t.Kind == schemas.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Size, t.Scale)
	case t.Kind == schemas.Time, t.Kind == schemas.Duration:
		return fmt.Sprintf("time(%d)", t.Scale)
	case t.Kind == schemas.Timestamp, t.Kind == schemas.TimestampTZ:
		return fmt.Sprintf("datetime(%d)", t.Scale)
	default:
		return typeNames[t.Kind]
	}
}

var typeSpelling = regexp.MustCompile(`^(\w+)(?:\((\d+)(?:,(\d+))?\))?( unsigned)?`)

// parseTypeName is the inverse of typeName, for a type as the server spells it.
func parseTypeName(name string) schemas.Type {
	parts := typeSpelling.FindStringSubmatch(name)
	if parts == nil {
		return schemas.Type{Kind: schemas.Text, Native: name}
	}
	base := parts[1]
	size, _ := strconv.Atoi(parts[2])
	scale, _ := strconv.Atoi(parts[3])
	switch n, isNative := natives[base+parts[4]]; {
	case parts[0] == typeNames[schemas.Bool]:
		return schemas.Type{Kind: schemas.Bool}
	case n.kind == schemas.Decimal, base == "bit":
		return schemas.Type{Kind: schemas.Decimal, Size: 20, Native: strings.Replace(parts[0], "bigint("+parts[2]+")", "bigint", 1)}
	case isNative:
		return schemas.Type{Kind: n.kind, Native: base + parts[4]}
	case slices.Contains(spatialTypes, base):
		return schemas.Type{Kind: schemas.Bytes, Native: base}
	}
	switch base {
	case "varchar":
		return schemas.Type{Kind: schemas.Text, Size: size}
	case "char":
		return schemas.Type{Kind: schemas.Text, Size: size, Native: parts[0]}
	case "varbinary":
		return schemas.Type{Kind: schemas.Bytes, Size: size}
	case "binary":
		return schemas.Type{Kind: schemas.Bytes, Size: size, Native: parts[0]}
	case "decimal":
		return schemas.Type{Kind: schemas.Decimal, Size: size, Scale: scale}
	case "time":
		return schemas.Type{Kind: schemas.Duration, Scale: size}
	case "datetime":
		return schemas.Type{Kind: schemas.Timestamp, Scale: size}
	case "timestamp":
		return schemas.Type{Kind: schemas.TimestampTZ, Scale: size, Native: fmt.Sprintf("timestamp(%d)", size)}
	}
	for kind, known := range typeNames {
		// FLOAT(m,d) rounds.
		if known == base && parts[3] == "" {
			return schemas.Type{Kind: kind}
		}
	}
	return schemas.Type{Kind: schemas.Text, Native: name}
}

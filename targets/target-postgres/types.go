package main

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"segue/schemas"
	"segue/targets/internal/load"
)

// PostgreSQL's limits on type modifiers.
const (
	maxVarcharLength   = 10485760
	maxNumericDigits   = 1000
	maxSecondsFraction = 6
)

// types is what this server can store.
type types struct {
	// builtIn holds the names that a source may ask for.
	builtIn map[string]bool
	version int
}

// readTypes leaves out the types whose values mean something only in their own database.
func readTypes(ctx context.Context, conn *sql.Conn) (*types, error) {
	t := &types{builtIn: map[string]bool{}}
	return t, load.Query(ctx, conn, func(rows *sql.Rows) error {
		var name, internal string
		err := rows.Scan(&name, &internal, &t.version)
		t.builtIn[name], t.builtIn[internal] = true, true
		return err
	}, `SELECT format_type(oid, NULL), typname, current_setting('server_version_num')::int FROM pg_type
		WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm') AND typarray <> 0
		AND typname NOT LIKE 'reg%' AND typname NOT IN ('aclitem', 'gtsvector')`)
}

// nativeSpelling takes apart what format_type prints: name, modifiers, time zone and array brackets.
var nativeSpelling = regexp.MustCompile(`^("char"|"bit"|[a-z][a-z0-9_]*(?: varying| precision)?|interval (?:year|month|day|hour|minute|second)(?: to (?:month|hour|minute|second))?)` +
	`(?:\((\d{1,8})(?:,(-?\d{1,4}))?\))?( with(?:out)? time zone)?((?:\[\])*)$`)

// isBuiltIn decides whether a name from the input may be written into DDL.
func (t *types) isBuiltIn(native string) bool {
	parts := nativeSpelling.FindStringSubmatch(native)
	return parts != nil && (t.builtIn[parts[1]+parts[4]] || parts[1] == `"bit"` || strings.HasPrefix(parts[1], "interval "))
}

func (t *types) Store(source schemas.Type, system string) schemas.Type {
	if system != "postgres" || !t.isBuiltIn(source.Native) {
		source.Native = ""
	}
	switch kind := source.Kind; {
	case source.Native != "":
	case kind == schemas.Unknown, kind == schemas.Text && source.Size > maxVarcharLength:
		return schemas.Type{Kind: schemas.Text}
	case kind == schemas.Array:
		return schemas.Type{Kind: schemas.JSON}
	case kind == schemas.Bytes, kind == schemas.Decimal && (source.Size > maxNumericDigits || source.Scale > source.Size):
		return schemas.Type{Kind: kind}
	case kind.IsTemporal():
		source.Scale = min(source.Scale, maxSecondsFraction)
	}
	return source
}

var distantMoment = regexp.MustCompile(`^(\d{4,7})(-\d\d-\d\d)(T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.(\d+))?Z?)?( BC)?$`)

func (t *types) HoldsSpecial(physical schemas.Type, text []byte) bool {
	switch {
	case physical.Kind == schemas.Decimal:
		return string(text) == "NaN" || physical.Size == 0 && t.version >= 140000
	case physical.Kind.IsNumber(), string(text) == "infinity", string(text) == "-infinity":
		return true
	}
	parts := distantMoment.FindStringSubmatch(string(text))
	if parts == nil || len(parts[4]) > physical.Scale || physical.Kind == schemas.Date && parts[3] != "" {
		return false
	}
	year, _ := strconv.Atoi(parts[1])
	lastYear := 294276
	if physical.Kind == schemas.Date {
		lastYear = 5874897
	}
	if parts[5] != "" {
		if year = 1 - year; year > 0 || year < -4713 || year == -4713 && parts[2] < "-11-24" {
			return false
		}
	} else if year < 10000 || year > lastYear {
		return false
	}
	// The calendar repeats every 400 years.
	_, err := time.Parse(time.DateOnly, strconv.Itoa(2400+year%400)+parts[2])
	return err == nil
}

var typeNames = map[schemas.Kind]string{
	schemas.Text: "text", schemas.Bool: "boolean", schemas.Int16: "smallint", schemas.Int32: "integer", schemas.Int64: "bigint",
	schemas.Decimal: "numeric", schemas.Float32: "real", schemas.Float64: "double precision", schemas.Date: "date",
	schemas.Time: "time without time zone", schemas.Duration: "interval", schemas.Timestamp: "timestamp without time zone",
	schemas.TimestampTZ: "timestamp with time zone", schemas.UUID: "uuid", schemas.Bytes: "bytea", schemas.JSON: "jsonb",
}

func typeName(t schemas.Type) string {
	switch name := typeNames[t.Kind]; {
	case t.Native != "":
		return t.Native
	case t.Kind == schemas.Text && t.Size > 0:
		return fmt.Sprintf("character varying(%d)", t.Size)
	case t.Kind == schemas.Decimal && t.Size > 0:
		return fmt.Sprintf("numeric(%d,%d)", t.Size, t.Scale)
	case t.Kind.IsTemporal() && t.Kind != schemas.Date && t.Scale < maxSecondsFraction:
		first, _, _ := strings.Cut(name, " ")
		return fmt.Sprintf("%s(%d)%s", first, t.Scale, name[len(first):])
	default:
		return name
	}
}

// parseTypeName is the inverse of typeName, for a column that someone else made.
func parseTypeName(name string) schemas.Type {
	if strings.HasSuffix(name, "[]") {
		return schemas.Type{Kind: schemas.Array, Native: name}
	}
	parts := nativeSpelling.FindStringSubmatch(name)
	if parts == nil {
		return schemas.Type{Kind: schemas.Text, Native: name}
	}
	size, _ := strconv.Atoi(parts[2])
	scale, _ := strconv.Atoi(parts[3])
	if parts[1] == "character varying" {
		return schemas.Type{Kind: schemas.Text, Size: size}
	}
	for kind, known := range typeNames {
		switch {
		case known != parts[1]+parts[4] || scale < 0:
		case !kind.IsTemporal() || kind == schemas.Date:
			return schemas.Type{Kind: kind, Size: size, Scale: scale}
		case parts[2] == "":
			return schemas.Type{Kind: kind, Scale: maxSecondsFraction}
		default:
			return schemas.Type{Kind: kind, Scale: size}
		}
	}
	return schemas.Type{Kind: schemas.Text, Size: size, Native: name}
}

// conversion returns the USING expression of a change of type, or nothing where
// the server's own cast is exact and may spare the table a rewrite. Old values
// get the spelling that new ones will have.
func conversion(column string, from, to schemas.Type) string {
	if from.Native == "money" {
		column += "::numeric"
	}
	text := column + "::text"
	switch from.Kind {
	case schemas.Bytes:
		text = "encode(" + column + ", 'hex')"
	case schemas.Timestamp, schemas.TimestampTZ:
		text = "replace(to_json(" + column + ") #>> '{}', '+00:00', 'Z')"
	case schemas.Array:
		text = "to_jsonb(" + column + ")::text"
	}
	switch {
	case to.Kind == schemas.JSON && (from.Kind == schemas.Bytes || from.Kind.IsTemporal()):
		return "to_jsonb(" + text + ")"
	case to.Kind == schemas.JSON:
		return "to_jsonb(" + column + ")"
	case from.Native == "" && to.Native == "" && schemas.Widens(from, to):
		return ""
	case to.Kind == schemas.Text:
		return text + "::" + typeName(to)
	default:
		return column + "::text::" + typeName(to)
	}
}

package replica

import (
	"fmt"
	"strings"

	"segue/tests/servers"
)

var postgres = kind{
	system:          "postgres",
	openDestination: servers.Postgres,
	takesSchema:     true,
	controlSchema:   "_segue",
	keepsSchemas:    true,
	tables: `SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p', 'v', 'm') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'
		ORDER BY n.nspname <> 'public', 1, 2`,
	columns: `SELECT a.attname, format_type(CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END, NULL)
		FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
		WHERE a.attrelid = to_regclass(format('%I.%I', $1::text, $2::text)) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`,
	quote: quoteStandard,
	cell: func(column, columnType string) string {
		if columnType == "bytea" {
			return "'x' || encode(" + column + ", 'hex')"
		}
		// Unlike a cast, concat uses the type's own output; unlike IS NULL, num_nulls sees a row of NULLs as a value.
		return fmt.Sprintf("CASE num_nulls(%[1]s) WHEN 0 THEN concat('v', %[1]s) END", column)
	},
	family: func(columnType string) family {
		switch columnType {
		case "boolean", "smallint", "integer", "bigint", "numeric", "real", "double precision":
			return numbers
		case "timestamp without time zone", "timestamp with time zone":
			return moments
		case "jsonb":
			return documents
		}
		if strings.HasSuffix(columnType, "[]") {
			return arrays
		}
		return texts
	},
}

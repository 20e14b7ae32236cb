package replica

import (
	"regexp"
	"strings"

	"segue/tests/servers"
)

var mysql = kind{
	system:          "mysql",
	openDestination: servers.MySQL,
	takesSchema:     true,
	tables: `SELECT table_schema, table_name FROM information_schema.tables
		WHERE table_schema LIKE CONCAT(DATABASE(), '%') ORDER BY 1, 2`,
	columns: `SELECT column_name, column_type FROM information_schema.columns
		WHERE table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ? ORDER BY ordinal_position`,
	quote: func(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" },
	cell: func(column, columnType string) string {
		switch name := mysqlTypeName.FindString(columnType); {
		case mysqlBytes.MatchString(name):
			return "CONCAT('x', LOWER(HEX(" + column + ")))"
		case name == "bit" || name == "year":
			return "CONCAT('v', " + column + " + 0)"
		case name == "float":
			// The server's text for a FLOAT has only six digits.
			return "CONCAT('s', CAST(" + column + " AS DOUBLE))"
		}
		return "CONCAT('v', CONVERT(" + column + " USING utf8mb4))"
	},
	family: func(columnType string) family {
		switch mysqlTypeName.FindString(columnType) {
		case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double", "bit", "year":
			return numbers
		case "datetime", "timestamp", "time":
			return moments
		case "json":
			return documents
		}
		return texts
	},
}

var (
	mysqlTypeName = regexp.MustCompile(`^\w+`)
	mysqlBytes    = regexp.MustCompile(`(binary|blob|vector|geometry|point|linestring|polygon|collection)$`)
)

// mariadb is served by MySQL's target, so suites that run into every destination leave it out.
var mariadb = func() kind {
	k := mysql
	k.openDestination = nil
	return k
}()

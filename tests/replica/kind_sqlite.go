package replica

import (
	"fmt"

	"segue/tests/servers"
)

var sqlite = kind{
	system:          "sqlite",
	openDestination: servers.SQLite,
	tables: `SELECT schema, name FROM pragma_table_list
		WHERE schema = 'main' AND type <> 'shadow' AND name NOT GLOB 'sqlite_*' ORDER BY name`,
	columns: `SELECT name, type FROM pragma_table_xinfo(?2, 'main') WHERE hidden <> 1 ORDER BY cid`,
	quote:   quoteStandard,
	cell: func(column, _ string) string {
		// Numbers are left to the driver, which spells a float with all its digits.
		return fmt.Sprintf("CASE typeof(%[1]s) WHEN 'text' THEN 'v' || %[1]s WHEN 'blob' THEN 'x' || lower(hex(%[1]s)) ELSE %[1]s END", column)
	},
	family: func(string) family { return byValues },
}

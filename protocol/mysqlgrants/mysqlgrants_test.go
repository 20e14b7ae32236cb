package mysqlgrants

import (
	"strings"
	"testing"
)

func TestMissing(t *testing.T) {
	grants := Grants{
		"GRANT SELECT, CREATE TEMPORARY TABLES ON *.* TO `etl`@`%`",
		"REVOKE SELECT ON `hr`.* FROM `etl`@`%`",
		"GRANT ALL PRIVILEGES ON `dw\\_%`.* TO `etl`@`%`",
		"GRANT CREATE ON `a``b`.* TO `etl`@`%`",
		"GRANT CREATE ON `shop`.`orders` TO `etl`@`%`",
		"GRANT `reader`@`%` TO `etl`@`%`",
	}
	for database, want := range map[string]string{"": "CREATE", "hr": "SELECT CREATE", "dw_1": "", "dwx1": "CREATE", "a`b": "", "shop": "CREATE"} {
		if got := strings.Join(grants.Missing(database, "SELECT", "CREATE"), " "); got != want {
			t.Errorf("%q lacks %q, want %q", database, got, want)
		}
	}
}

package main

import (
	"strings"
	"testing"

	suite "segue/targets/internal/targettest"
)

func TestGrantsLeftOnANameDoNotPassToOtherRows(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, d suite.Destination) {
		target := suite.NewTarget(t, d)
		// Only such a user sees others' grants.
		settings, reader := suite.Settings{"url": target.AdminURL}, target.Name+"_guest"
		wantGrants := func(want string) {
			t.Helper()
			var got string
			err := target.Admin(t).QueryRow("SELECT coalesce(group_concat(table_name ORDER BY table_name), '') FROM mysql.tables_priv WHERE user = ?", reader).Scan(&got)
			if err != nil || got != want {
				t.Errorf("the reader has grants on %q, want %q (%v)", got, want, err)
			}
		}
		finish(t, target.Start(t, settings), suite.Ours(1, "1 id int64; 2 a int32"), suite.Row(`"id":1,"a":10`))
		statements := "CREATE USER " + reader + "; CREATE VIEW v AS SELECT id FROM t; GRANT SELECT ON v TO " + reader
		for _, name := range []string{"t_incoming", "t_backup", "u"} {
			statements += strings.ReplaceAll("; CREATE TABLE @ (id int); GRANT SELECT ON @ TO "+reader+"; DROP TABLE @", "@", name)
		}
		target.AdminExec(t, statements)

		finish(t, target.Start(t, settings), suite.Ours(2, "1 id int64; 2 a bool"))
		wantGrants("t_backup,u,v")
		finish(t, target.Start(t, settings), suite.Ours(2, "1 id int64; 2 a bool"), suite.RowOf("t", 2, `"id":1,"a":true`), suite.Activate(2))
		wantGrants("u,v")
		finish(t, target.Start(t, settings), suite.Shape{Number: 3, Table: "u", Columns: "1 id int64; 2 a bool"}.Line())
		wantGrants("v")
		target.Check(t, suite.Want{"SELECT id, a FROM u": "1|1"})
	})
}

package main

import (
	"fmt"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

func TestAViewWhoseQueryIsHiddenIsLeftOutOrGuardedByName(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.MariaDB(t), servers.SQLite(t))
	p.Source.AdminExec(t, fmt.Sprintf("USE %[1]s; CREATE TABLE people (id int PRIMARY KEY, name text, card text); INSERT INTO people VALUES (1, 'ann', 's3cr3t');"+
		"CREATE VIEW v AS SELECT name, card FROM people; REVOKE SHOW VIEW ON `%[1]s%%`.* FROM %[1]s", p.Source.Name))
	p.Tap["streams"] = replica.Settings{"people": replica.Settings{"exclude_columns": []string{"card"}}}
	p.Source.AdminExec(t, fmt.Sprintf("USE %s; CREATE VIEW renaming AS SELECT card AS pan FROM people", p.Source.Name))
	p.Run(t).MustExit(t, 0, "renaming is left out", "v is left out")
	p.Tap["tables"] = []string{"*", "v"}
	p.Run(t).MustExit(t, 0, "cannot be read, so guards reach only")
	p.Ignore["people"], p.Ignore["v"] = []string{"card"}, []string{"card"}
	p.Equal(t, "people", "v")
	if err := p.Search("s3cr3t"); err != nil {
		t.Error(err)
	}
}

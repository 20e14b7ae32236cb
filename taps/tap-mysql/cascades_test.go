package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"segue/taps/internal/taptest"
	"segue/tests/replica"
	"segue/tests/servers"
)

func TestCascades(t *testing.T) {
	onEachServer(t, func(suite taptest.Source, t *testing.T) {
		suite.Translate = nil
		suite.Play(t, cascadeScenarios...)
	})
}

const (
	cascading = " ON DELETE CASCADE ON UPDATE CASCADE"
	nulling   = " ON DELETE SET NULL ON UPDATE SET NULL"

	// chain has p, its child c, and c's child g.
	chain = `CREATE TABLE p (id int PRIMARY KEY, note int);
		CREATE TABLE c (id int PRIMARY KEY, p int, note int, CONSTRAINT link FOREIGN KEY (p) REFERENCES p (id)` + cascading + `);
		CREATE TABLE g (id int PRIMARY KEY, c int, FOREIGN KEY (c) REFERENCES c (id)` + cascading + `);
		INSERT INTO p VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0);
		INSERT INTO c SELECT id * 10, id, 0 FROM p; INSERT INTO c SELECT id * 10 + 1, id, 0 FROM p; INSERT INTO g SELECT id * 10, id FROM c;`
)

var cascadeScenarios = []taptest.Scenario{
	{
		Name: "every action, through a chain, with no copy", Ways: alsoFollowed,
		Steps: []taptest.Step{
			{SQL: chain + `CREATE TABLE n (id int PRIMARY KEY, p int, c int, FOREIGN KEY (p) REFERENCES p (id)` + nulling + `, FOREIGN KEY (c) REFERENCES c (id)` + nulling + `);
				CREATE TABLE keyless (p int, FOREIGN KEY (p) REFERENCES p (id)` + cascading + `);
				INSERT INTO n SELECT id, p, id FROM c; INSERT INTO keyless SELECT p FROM c`, Target: replica.Settings{"hard_delete": true}},
			{SQL: `UPDATE p SET note = 1`, Want: taptest.Want{MostRows: 5}},
			{SQL: `DELETE FROM p WHERE id = 1; UPDATE p SET id = 12 WHERE id = 2; UPDATE c SET id = 39 WHERE id = 30;
				BEGIN; DELETE FROM p WHERE id = 4; INSERT INTO p VALUES (4, 0); INSERT INTO keyless VALUES (4);
				INSERT INTO c VALUES (40, 5, 0), (42, 4, 0); INSERT INTO g VALUES (1, 40); COMMIT;
				SET foreign_key_checks = 0; DELETE FROM p WHERE id = 5; SET foreign_key_checks = 1`},
		},
	},
	{
		Name: "a self-reference, and a composite key that holds its parent's", Ways: byLog,
		Steps: []taptest.Step{
			{SQL: `CREATE TABLE tree (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE);
				INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2), (4, 3), (5, 4), (6, NULL), (7, 6), (8, 7);
				CREATE TABLE pair (a int, b binary(2), PRIMARY KEY (a, b));
				CREATE TABLE part (a int, b binary(2), n int, v text, PRIMARY KEY (a, b, n), FOREIGN KEY (a, b) REFERENCES pair (a, b)` + cascading + `);
				INSERT INTO pair VALUES (1, 'x'), (1, 'y'), (2, 'x'); INSERT INTO part SELECT a, b, id, CONCAT(a, id) FROM pair, tree WHERE id < 3`},
			{SQL: `DELETE FROM tree WHERE id = 2; DELETE FROM pair WHERE a = 2; UPDATE pair SET a = 2 WHERE b = 'x'`},
			{SQL: `DELETE FROM tree WHERE id = 6; UPDATE pair SET a = 1 WHERE a = 2; DELETE FROM pair WHERE b = 'y'`},
		},
	},
	{
		Name: "only the rows concerned are touched, under a parent that is not selected", Ways: byLog,
		Steps: []taptest.Step{
			{
				SQL: chain + `INSERT INTO c SELECT 100 + i, 5, 0` + taptest.Series(900),
				Tap: replica.Settings{"tables": []string{"c", "g"}}, Want: taptest.Want{Equal: []string{"c", "g"}},
			},
			{SQL: `UPDATE p SET note = 2; DELETE FROM p WHERE id = 1; UPDATE p SET id = 9 WHERE id = 2`, Want: taptest.Want{Equal: []string{"c", "g"}, MostRows: 6}},
			{SQL: `DELETE FROM p WHERE id = 3`, Tap: replica.Settings{"tables": []string{"p", "g"}}, Want: taptest.Want{Equal: []string{"g"}, AnyWay: true}},
			{SQL: `DELETE FROM p WHERE id = 4`, Want: taptest.Want{Equal: []string{"p", "g"}, Recopied: []string{"g"}}},
		},
	},
	{
		Name: "text keys whose collation ignores case and accents", Ways: byLog,
		Steps: []taptest.Step{
			{SQL: `CREATE TABLE p (id varchar(9) PRIMARY KEY) CHARSET utf8mb4;
				CREATE TABLE c (id int PRIMARY KEY, p varchar(9), FOREIGN KEY (p) REFERENCES p (id)` + cascading + `) CHARSET utf8mb4;
				INSERT INTO p VALUES ('a'), ('b'), ('e'); INSERT INTO c VALUES (1, 'a'), (2, 'A'), (3, 'b'), (4, 'B'), (5, 'e')`},
			{SQL: `DELETE FROM p WHERE id = 'a'; UPDATE p SET id = 'X' WHERE id = 'b'`},
			{SQL: `INSERT INTO c VALUES (6, 'é'); DELETE FROM p WHERE id = 'e'`, Want: taptest.Want{Recopied: []string{"c"}}},
		},
	},
	{
		Name: "guarded children", Ways: byLog,
		Steps: []taptest.Step{
			{
				SQL: chain + `CREATE TABLE h (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES p (id)` + cascading + `); INSERT INTO h SELECT id + 70, id FROM p;
					CREATE TABLE x (n bigint PRIMARY KEY, hidden int, FOREIGN KEY (hidden) REFERENCES p (id)` + cascading + `); INSERT INTO x SELECT id + 80, id FROM p`,
				Tap: replica.Settings{"hash_key": "pepper", "streams": replica.Settings{
					"c": replica.Settings{"where": "note = 0"}, "h": replica.Settings{"hash_columns": []string{"p"}}, "x": replica.Settings{"exclude_columns": []string{"hidden"}},
				}},
				Want: taptest.Want{Ignore: map[string][]string{"h": {"p"}, "x": {"hidden"}}},
			},
			{SQL: `UPDATE p SET id = 9 WHERE id = 2`},
			{SQL: `DELETE FROM p WHERE id IN (1, 9)`, Want: taptest.Want{Recopied: []string{"g", "x"}}},
		},
	},
	{
		Name: "many deletes share a scan, and many changed keys make a copy", Ways: byLog,
		Steps: []taptest.Step{
			{SQL: chain + `INSERT INTO p SELECT 100 + i, 1` + taptest.Series(600) + `; INSERT INTO c SELECT id, id, 0 FROM p WHERE note = 1`},
			{SQL: `DELETE FROM p WHERE id > 350`},
			{SQL: `UPDATE p SET id = -id`, Want: taptest.Want{Recopied: []string{"c"}}},
		},
	},
	{
		Name: "a target that cannot repeat a cascade gets a copy", Ways: []taptest.Way{taptest.BareLog},
		Steps: []taptest.Step{
			{SQL: chain},
			{SQL: `UPDATE p SET note = 1`},
			{SQL: `DELETE FROM p WHERE id = 1`, Want: taptest.Want{Recopied: []string{"c", "g"}}},
		},
	},
	{
		Name: "a foreign key that is dropped or added behind a delete", Ways: byLog,
		Steps: []taptest.Step{
			{SQL: chain},
			{SQL: `DELETE FROM p WHERE id = 1; ALTER TABLE c DROP FOREIGN KEY link`, Want: taptest.Want{AnyWay: true}},
			{
				SQL:  `DELETE FROM p WHERE id = 2; INSERT INTO p VALUES (2, 0); ALTER TABLE c ADD FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE`,
				Want: taptest.Want{AnyWay: true},
			},
		},
	},
}

func TestCascadesOfChangesThatAreNotLoggedInFull(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		if db.Kind == "mysql" && !servers.FullMatrix() {
			t.Skip("left to the full matrix")
		}
		db.Exec(t, chain)
		p := replica.New(t, db, replica.Destinations()["sqlite"](t))
		p.Tap["replication_method"] = "LOG_BASED"
		p.Run(t)
		xid := quoteText(db.Name)
		for _, change := range []string{
			"XA START " + xid + "; DELETE FROM p WHERE id = 1; XA END " + xid + "; XA PREPARE " + xid + "; XA COMMIT " + xid,
			`SET binlog_format = STATEMENT; DELETE FROM p WHERE id = 2; SET binlog_format = ROW`,
			`SET binlog_row_image = MINIMAL; UPDATE c SET p = 3 WHERE id = 40; DELETE FROM p WHERE id = 3; SET binlog_row_image = FULL`,
		} {
			db.AdminExec(t, change)
			p.Run(t)
			p.Equal(t)
		}
	})
}

func TestCascadesCostNoCopyOfAnOlderState(t *testing.T) {
	t.Parallel()
	db := servers.MariaDB(t)
	db.Exec(t, chain)
	p := replica.New(t, db, replica.Destinations()["sqlite"](t))
	p.Bare, p.Tap["replication_method"] = true, "LOG_BASED"
	p.Run(t)
	state, err := os.ReadFile(p.StatePath)
	older := regexp.MustCompile(`,"cascades":"\w+"`).ReplaceAll(state, nil)
	if err != nil || len(older) == len(state) {
		t.Fatalf("the state has no digest of foreign keys: %s, %v", state, err)
	}
	if err := os.WriteFile(p.StatePath, older, 0o600); err != nil {
		t.Fatal(err)
	}
	db.Exec(t, `UPDATE p SET note = 1`)
	if log := p.Run(t).Log; strings.Contains(log, "copying again") {
		t.Errorf("a table was copied again:\n%s", log)
	}
	p.Equal(t)
}

func TestCascadesUnderAUserWhoMayOnlyRead(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		user := db.Name + "_reader"
		db.Exec(t, chain)
		db.AdminExec(t, "CREATE USER "+user+" IDENTIFIED BY 'secret'; GRANT SELECT ON * TO "+user+"; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO "+user)
		p := replica.New(t, db, replica.Destinations()["sqlite"](t))
		_, place, _ := strings.Cut(db.URL, "@")
		p.Tap["url"], p.Tap["replication_method"] = "mysql://"+user+":secret@"+place, "LOG_BASED"
		p.Run(t)
		db.Exec(t, `DELETE FROM p WHERE id = 1`)
		if log := p.Run(t).Log; strings.Contains(log, "copying again") {
			t.Errorf("a table was copied again:\n%s", log)
		}
		p.Equal(t)
	})
}

func TestCascadesDuringTheFirstCopy(t *testing.T) {
	t.Parallel()
	db := servers.MariaDB(t)
	db.Exec(t, chain+`ALTER TABLE c ADD padding text; INSERT INTO c SELECT 100 + i, 1 + i % 5, 0, REPEAT('x', 3000)`+taptest.Series(900))
	p := replica.New(t, db, replica.Destinations()["sqlite"](t))
	p.Tap["replication_method"] = "LOG_BASED"
	run := startHeld(t, p)
	if !run.readTo("xxx") {
		t.Fatal("the copy sent no row of c")
	}
	db.Exec(t, `DELETE FROM p WHERE id = 1; UPDATE p SET id = 9 WHERE id = 2`)
	run.load()
	p.Equal(t)
}

func FuzzRulesIn(f *testing.F) {
	f.Add("CREATE TABLE `c` (\n  CONSTRAINT `k` FOREIGN KEY (`p`) REFERENCES `p` (`id`) ON DELETE SET NULL ON UPDATE CASCADE\n)", "k")
	f.Fuzz(func(t *testing.T, created, constraint string) {
		found := rulesIn(created, constraint)
		if known := []string{"", "CASCADE", "SET NULL"}; !slices.Contains(known, found.onDelete) || !slices.Contains(known, found.onUpdate) {
			t.Errorf("the rules are %+v", found)
		}
	})
}

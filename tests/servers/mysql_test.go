package servers

import "testing"

func TestMySQLCleansUpAfterAnOrdinaryUser(t *testing.T) {
	for kind, open := range map[string]func(testing.TB) *Database{"mysql": MySQL, "mariadb": MariaDB} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			var name string
			t.Run("use", func(t *testing.T) {
				db := open(t)
				name = db.Name
				db.Exec(t, "CREATE DATABASE "+name+"_more; CREATE TABLE t (s text, b blob, at timestamp NULL)")
				db.AdminExec(t, "SET SESSION binlog_row_image = MINIMAL; INSERT INTO t VALUES ('', 'a', FROM_UNIXTIME(60)), (NULL, NULL, NULL)")
				wantRows(t, db.Rows(t, "SELECT * FROM t"), []string{"", `\x61`, "1970-01-01 00:01:00"}, []string{"NULL", "NULL", "NULL"})
				wantRows(t, db.Rows(t, "SELECT @@global.time_zone, @@binlog_format, @@log_bin"), []string{"+05:45", "ROW", "1"})
				if _, err := db.DB.Exec("DO 1; SET GLOBAL max_connections = 499"); err == nil {
					t.Error("the user is a superuser")
				}
			})
			admin := open(t).Admin(t)
			if left, err := readMySQLText(admin, "SHOW DATABASES LIKE '"+name+"%'", nil); err != nil || left != nil {
				t.Errorf("%q is left (%v)", left, err)
			}
		})
	}
}

func TestAReplicaTakesOver(t *testing.T) {
	for kind, start := range map[string]func(testing.TB) *MySQLServer{
		"mysql":   func(t testing.TB) *MySQLServer { return NewMySQL(t, "--gtid-mode=ON") },
		"mariadb": func(t testing.TB) *MySQLServer { return NewMariaDB(t) },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			primary, replica := start(t), start(t)
			replica.Follow(t, primary)
			db := primary.Database(t)
			db.Exec(t, "CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
			replica.CatchUp(t, primary)
			primary.Crash(t)
			replica.Promote(t)
			copied := replica.Replicated(t, db)
			replica.Restart(t, "--max-connections=77")
			wantRows(t, copied.Rows(t, "SELECT id, @@max_connections FROM t"), []string{"1", "77"})
		})
	}
}

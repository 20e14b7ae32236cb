package main

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

const noRows = `CREATE TABLE t (id int PRIMARY KEY, a varchar(20), j json, n int DEFAULT 7);`

// lookAlike makes a database of the original's name on another server, as its administrator.
func lookAlike(t *testing.T, server *servers.MySQLServer, original *servers.Database, setup string) string {
	server.AdminExec(t, "CREATE DATABASE "+original.Name+"; USE "+original.Name+"; "+setup)
	address, err := url.Parse(original.AdminURL)
	if err != nil {
		t.Fatal(err)
	}
	address.Host = fmt.Sprint("127.0.0.1:", server.Port)
	return address.String()
}

func TestAnUnrelatedMariaDBWithTheSameServerIDIsRefused(t *testing.T) {
	t.Parallel()
	first, second := servers.NewMariaDB(t, "--server-id=1"), servers.NewMariaDB(t, "--server-id=1")
	p := copied(t, first.Database(t), threeRows)
	// Its GTIDs have passed the saved position.
	p.Tap["url"] = lookAlike(t, second, p.Source, noRows+`INSERT INTO t (id, a) VALUES (1, 'other');`+strings.Repeat(`UPDATE t SET n = n + 1;`, 20)+`DO 1`)
	p.Start(t).Wait(t).MustExit(t, 5, "another database")
	p.Equal(t)

	delete(p.Tap, "url")
	port := first.Port
	first.Restart(t)
	p.Source.Exec(t, `UPDATE t SET a = 'restarted'`)
	equalByLog(t, p)

	// To the tap, another port is another host name.
	first.Stop(t)
	second.Stop(t)
	first.Port = second.Port
	first.Restart(t)
	p.Source = first.Replicated(t, p.Source)
	p.Source.Exec(t, `DELETE FROM t WHERE id = 1`)
	equalByLog(t, p)
	first.Stop(t)
	first.Port = port
	first.Restart(t)
}

func TestADumpOfTheSchemaWithItsGTIDsIsRefused(t *testing.T) {
	servers.OnlyInMatrix(t)
	t.Parallel()
	first, second := servers.NewMySQL(t, withGTIDs...), servers.NewMySQL(t, withGTIDs...)
	original := first.Database(t)
	original.Exec(t, threeRows)
	executed := original.Rows(t, `SELECT @@GLOBAL.gtid_executed`)[0][0]
	p := copied(t, original, `UPDATE t SET n = 1`)
	p.Tap["url"] = lookAlike(t, second, original, noRows+`SET GLOBAL gtid_purged = '+`+executed+`'`)
	p.Start(t).Wait(t).MustExit(t, 5, "t has no rows")
	p.Equal(t)
}

func TestAFailoverWithoutTheLogGoesOn(t *testing.T) {
	servers.OnlyInMatrix(t)
	onPrivateServers(t, func(t *testing.T, start func(testing.TB) *servers.MySQLServer) {
		primary, standby := start(t), start(t)
		standby.Follow(t, primary)
		original := primary.Database(t)
		original.Exec(t, threeRows)
		p := replica.New(t, original, servers.SQLite(t))
		p.Tap["streams"] = replica.Settings{"t": replica.Settings{"replication_key": "id"}}
		p.Run(t)
		standby.CatchUp(t, primary)
		standby.Promote(t)
		p.Source = standby.Replicated(t, original)
		p.Source.Exec(t, `UPDATE t SET a = 'on the new primary'`)
		p.Run(t)
		p.Equal(t)
	}, "mysql by GTID", "mariadb")
}

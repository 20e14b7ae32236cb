package main

import (
	"net/url"
	"path/filepath"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

func TestRefusalsExitWithARemedy(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		reader := db.Name + "_reader"
		db.AdminExec(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE USER "+reader+" IDENTIFIED BY 'secret'; GRANT INSERT ON t TO "+reader)
		for remedy, settings := range map[string]replica.Settings{
			"Check the user": {"password": "wrong"},
			"sslmode":        {"url": db.URL + "?sslmode=verify-full"},
			"must be":        {"url": db.URL + "?ssl-mode=perhaps"},
			"GRANT SELECT ON `" + db.Name + "`.`t` TO '" + reader + "'@'%'": {"user": reader, "password": "secret"},
		} {
			p := replica.New(t, db, nil)
			p.Tap = settings
			replica.Start(t, p.TapCommand(t)).Wait(t).MustExit(t, 2, remedy)
		}
	})
}

func TestTheAccountMayBeInParameters(t *testing.T) {
	t.Parallel()
	db := servers.MariaDB(t)
	address, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	user := db.Name + "_named"
	db.AdminExec(t, "CREATE USER "+user+" IDENTIFIED BY 'a+b&'; GRANT SELECT ON * TO "+user)
	rows, err := openSource(t, "mysql://"+address.Host+address.Path+"?password=a+b%26&user="+user).queryRows(t.Context(), "SELECT CURRENT_USER()")
	if err != nil || rows[0][0] != user+"@%" {
		t.Errorf("logged in as %v, %v", rows, err)
	}
}

func TestTLSFollowsTheURL(t *testing.T) {
	t.Parallel()
	db := servers.MySQL(t)
	// MySQL makes itself an authority, and a certificate that names no host.
	data := db.Rows(t, "SELECT @@datadir")[0][0]
	authority, stranger := url.QueryEscape(filepath.Join(data, "ca.pem")), url.QueryEscape(filepath.Join(data, "client-cert.pem"))
	for query, encrypted := range map[string]bool{"": true, "ssl-mode=DISABLED": false, "sslmode=verify-ca&sslrootcert=" + authority: true} {
		rows, err := openSource(t, db.URL+"?"+query).queryRows(t.Context(), "SHOW STATUS LIKE 'Ssl_cipher'")
		if err != nil || (rows[0][1] != "") != encrypted {
			t.Errorf("%q: %v, %v", query, rows, err)
		}
	}
	for _, query := range []string{"sslmode=verify-ca", "sslrootcert=" + stranger, "ssl-mode=VERIFY_IDENTITY&ssl-ca=" + authority} {
		p := replica.New(t, db, nil)
		p.Tap["url"] = db.URL + "?" + query
		replica.Start(t, p.TapCommand(t)).Wait(t).MustExit(t, 2, "certificate")
	}
}

func TestTheLogIsReadOverASocket(t *testing.T) {
	t.Parallel()
	db := servers.MySQL(t)
	p := tapOnly(t, db, "LOG_BASED", "CREATE TABLE t (id int PRIMARY KEY)")
	p.Tap["host"] = filepath.Join(db.Rows(t, "SELECT @@datadir")[0][0], db.Rows(t, "SELECT @@socket")[0][0])
	tapRun(t, p)
	db.Exec(t, "INSERT INTO t VALUES (1)")
	if records := loggedRecords(t, p)["t"]; len(records) != 1 {
		t.Errorf("the log gave %s", records)
	}
}

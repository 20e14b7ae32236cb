package servers

import (
	"database/sql"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
)

var lastMySQLDatabase atomic.Int64

// Database returns a new database. Its user, of the same name, owns every database whose name
// starts with that, may read the binlog and performance_schema, and is no superuser.
// The sessions of its DB use UTC.
func (s *MySQLServer) Database(t testing.TB) *Database {
	t.Helper()
	// With a fixed width, no name is the start of another.
	name := fmt.Sprintf("test%05d", lastMySQLDatabase.Add(1))
	s.AdminExec(t, fmt.Sprintf("CREATE DATABASE %[1]s; CREATE USER %[1]s IDENTIFIED BY '%[2]s'; GRANT ALL ON `%[1]s%%`.* TO %[1]s;"+
		"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %[1]s; GRANT SELECT ON performance_schema.* TO %[1]s", name, mysqlPassword))
	if s.isShared {
		t.Cleanup(func() {
			if err := s.administer(func(db *sql.DB) error { return dropMySQL(db, name) }); err != nil {
				t.Errorf("dropping database %s: %v", name, err)
			}
		})
	}
	return s.connectTo(t, name)
}

// Replicated returns this replica's copy of a database of its primary. Call CatchUp first.
func (s *MySQLServer) Replicated(t testing.TB, original *Database) *Database {
	t.Helper()
	return s.connectTo(t, original.Name)
}

func (s *MySQLServer) connectTo(t testing.TB, name string) *Database {
	t.Helper()
	url := func(user string) string {
		return fmt.Sprintf("%s://%s:%s@127.0.0.1:%d/%s", s.flavor.kind, user, mysqlPassword, s.Port, name)
	}
	return &Database{
		Kind: s.flavor.kind, Name: name, URL: url(name), AdminURL: url("admin"), DB: connect(t, s.open(name, name)),
		openAdmin: func() (*sql.DB, error) { return s.open("admin", name), nil }, readText: readMySQLText,
	}
}

func (s *MySQLServer) open(user, database string) *sql.DB {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.DBName = user, mysqlPassword, database
	config.Net, config.Addr = "tcp", fmt.Sprint("127.0.0.1:", s.Port)
	// With no prepared statement, every value comes as the server's own text.
	config.MultiStatements, config.InterpolateParams, config.Logger = true, true, &mysql.NopLogger{}
	config.Params = map[string]string{"time_zone": "'+00:00'", s.flavor.session: "100000000"}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		panic(err) // nothing in the configuration comes from a test
	}
	return sql.OpenDB(connector)
}

// dropMySQL first ends the user's sessions, whose locks would hold the drop up.
func dropMySQL(db *sql.DB, name string) error {
	sessions, err := readMySQLText(db, "SELECT id FROM information_schema.processlist WHERE user = ?", []any{name})
	if err != nil {
		return err
	}
	for _, session := range sessions {
		_, _ = db.Exec("KILL " + session[0]) // it may have ended
	}
	databases, err := readMySQLText(db, "SHOW DATABASES LIKE '"+name+"%'", nil)
	if err != nil {
		return err
	}
	statements := "SET foreign_key_checks = 0, lock_wait_timeout = 60; DROP USER " + name
	for _, database := range databases {
		statements += "; DROP DATABASE `" + strings.ReplaceAll(database[0], "`", "``") + "`"
	}
	_, err = db.Exec(statements)
	return err
}

func readMySQLText(db *sql.DB, query string, args []any) ([][]string, error) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	values, pointers := make([]sql.NullString, len(types)), make([]any, len(types))
	for i := range values {
		pointers[i] = &values[i]
	}
	var result [][]string
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return nil, err
		}
		row := make([]string, len(values))
		for i, value := range values {
			switch name := types[i].DatabaseTypeName(); {
			case !value.Valid:
				row[i] = null
			case strings.HasSuffix(name, "BINARY") || strings.HasSuffix(name, "BLOB") || name == "BIT" || name == "GEOMETRY":
				row[i] = fmt.Sprintf(`\x%x`, value.String)
			default:
				row[i] = value.String
			}
		}
		result = append(result, row)
	}
	return result, rows.Err()
}

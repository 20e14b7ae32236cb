package main

import (
	"fmt"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// A row from the copy is found again by the log, by its key or by all its values, whatever their type.
func TestEveryTypeIdentifiesARow(t *testing.T) {
	servers.OnlyInMatrix(t)
	for kind, open := range replica.Destinations() {
		t.Run("into "+kind, func(t *testing.T) {
			onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
				p := replica.New(t, db, open(t))
				p.Tap["replication_method"], p.Target["hard_delete"] = "LOG_BASED", true
				for i, s := range samplesFor(t, db) {
					for table, key := range map[string]string{fmt.Sprint("keyless", i): "", fmt.Sprint("keyed", i): ", PRIMARY KEY (v)"} {
						// Some types cannot be a key.
						if _, err := db.DB.Exec(laxMode + "CREATE TABLE " + table + " (v " + s.declared + ", n int" + key + ")"); err != nil && key != "" {
							continue
						}
						for n := 0; n < len(s.values); n += 2 {
							db.Exec(t, fmt.Sprintf(laxMode+"INSERT IGNORE INTO %s VALUES (%s, %d)", table, s.values[n], n))
						}
						p.Ignore[table] = []string{"v"}
					}
				}
				p.Run(t)
				for _, change := range []string{"UPDATE %s SET n = n + 100", "DELETE FROM %s WHERE n = 100"} {
					for table := range p.Ignore {
						db.Exec(t, laxMode+fmt.Sprintf(change, table))
					}
					if log := p.Run(t).Log; strings.Contains(log, "copying") {
						t.Errorf("a table was copied:\n%s", log)
					}
					p.Equal(t)
				}
			})
		})
	}
}

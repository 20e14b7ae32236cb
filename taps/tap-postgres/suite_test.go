package main

import (
	"os"
	"strings"
	"testing"

	"segue/taps/internal/taptest"
	"segue/tests/servers"
)

var suite = taptest.Source{
	Kind: "postgres", Open: servers.Postgres, Log: true, IDs: true, ShowsWriters: true,
	MissingDatabase: func(url string) string { return strings.Replace(url, "?", "_missing?", 1) },
	Blocked:         `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`,
	Spelling: taptest.Spelling{
		Retype: `ALTER TABLE %s ALTER COLUMN %s TYPE %s`,
		Unkey:  dropKey + `; ALTER TABLE %[1]s REPLICA IDENTITY FULL`,
		Rekey:  dropKey + `; ALTER TABLE %[1]s ADD PRIMARY KEY (%[2]s)`,
		Large:  `(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 300))`,
		Others: []string{
			`VACUUM FULL %s`, `ALTER TABLE %s ALTER code TYPE int USING code + sign(code) * 100000`,
			`ALTER TABLE %s REPLICA IDENTITY FULL`, `ANALYZE %s`,
		},
		Additions:     []string{`int DEFAULT (random() * 1000)::int`},
		Transactional: true,
	},
}

// dropKey drops a table's primary key, whose name does not follow a rename.
const dropKey = `DO $$ BEGIN EXECUTE 'ALTER TABLE %[1]s DROP CONSTRAINT ' ||
	(SELECT conname FROM pg_constraint WHERE conrelid = '%[1]s'::regclass AND contype = 'p'); END $$`

func TestConverges(t *testing.T) { suite.Converges(t) }

func TestMain(m *testing.M) { os.Exit(servers.Run(m)) }

func TestSuite(t *testing.T) { suite.Run(t) }

func TestFaults(t *testing.T) { suite.Faults(t) }

func TestKeepsBack(t *testing.T) { suite.KeepsBack(t) }

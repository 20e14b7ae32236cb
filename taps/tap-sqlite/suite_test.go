package main

import (
	"os"
	"strings"
	"testing"

	"segue/taps/internal/taptest"
	"segue/tests/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Run(m)) }

var suite = taptest.Source{
	Kind: "sqlite", Open: servers.SQLite,
	Translate:       strings.NewReplacer("TRUNCATE ", "DELETE FROM ", "ALTER TABLE t REPLICA IDENTITY FULL;", "").Replace,
	MissingDatabase: func(url string) string { return url + ".missing" },
	Spelling:        taptest.Spelling{Large: `hex(randomblob(5000))`, Others: []string{`ANALYZE %s`, `REINDEX %s`}, Transactional: true},
}

func TestSuite(t *testing.T) { suite.Run(t) }

func TestFaults(t *testing.T) { suite.Faults(t) }

func TestKeepsBack(t *testing.T) { suite.KeepsBack(t) }

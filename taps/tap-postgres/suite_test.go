package main

import (
	"strings"
	"testing"

	"segue/taps/internal/taptest"
	"segue/tests/servers"
)

var suite = taptest.Source{
	Kind: "postgres", Open: servers.Postgres, Log: true, IDs: true,
	MissingDatabase: func(url string) string { return strings.Replace(url, "?", "_missing?", 1) },
}

func TestSuite(t *testing.T) { suite.Run(t) }

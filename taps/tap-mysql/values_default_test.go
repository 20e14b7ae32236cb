package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"segue/tests/servers"
)

// Each case is a type and a default as typed, or "" for a NOT NULL column with none.
var (
	knownDefaults = [][2]string{
		{"int", "-5"}, {"int zerofill", "'5'"}, {"int", "5.00"}, {"bigint unsigned", "18446744073709551615"}, {"decimal(6,3)", "-0.5"},
		{"decimal(6,1)", "2.500"}, {"decimal(6,2)", "0"}, {"float", "3"}, {"double(9,2)", "-12.0"}, {"year", "2020"},
		{"date", "'2024-02-29'"}, {"datetime(3)", "'2024-02-29'"}, {"datetime(3)", "'2024-02-29 01:02:03.4'"}, {"time(2)", "'100:00:01'"},
		{"char(4)", "'é  '"}, {"varchar(4)", "'a '"}, {"varchar(4)", "''"}, {"varchar(4)", "1.50"}, {"varchar(4) CHARSET utf16", "'ab'"},
		{"binary(3)", "'a'"}, {"varbinary(3)", "''"}, {"enum('a','b')", "'b'"}, {"set('c','a')", "'a,c,a'"}, {"set('a')", "''"},
		{"int", ""}, {"bit(64)", ""}, {"year", ""}, {"decimal(6,2)", ""}, {"double", ""}, {"date", ""}, {"time(1)", ""}, {"datetime(2)", ""},
		{"char(2)", ""}, {"text", ""}, {"binary(2)", ""}, {"blob", ""}, {"enum('z','a')", ""}, {"set('a')", ""},
	}
	doubtfulDefaults = [][2]string{
		{"int", "1.5"}, {"decimal(6,1)", "0.25"}, {"float(7,0)", "1.5"}, {"year", "20"}, {"bit(8)", "'1'"}, {"varchar(4)", "007"},
		{"varchar(4)", "1e2"}, {"time", "'01:02'"}, {"datetime", "'2024-02-29 01:02:03.6'"}, {"datetime", "20240229"},
		{"timestamp", "'2024-02-29 01:02:03'"}, {"enum('2','1')", "1"}, {"enum('a','b')", "'B'"}, {"timestamp", ""},
	}
)

func TestDefaultsAreWhatTheServerStores(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		cases := slices.Concat(knownDefaults, doubtfulDefaults)
		var additions []string
		for i, c := range cases {
			additions = append(additions, strings.TrimSuffix(fmt.Sprintf("ADD c%d %s NOT NULL DEFAULT %s", i, c[0], c[1]), "DEFAULT "))
		}
		db.Exec(t, laxMode+"CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); ALTER TABLE t "+strings.Join(additions, ", "))
		s := openSource(t, db.URL)
		table := describeAll(t, s)["t"]
		stored, columns := readAll(t, s, wholeTable(table))[0][1:], definitionOf(table).Columns[1:]
		for i, c := range cases {
			got, ok := columns[i].implicitDefault()
			if c[1] != "" {
				got, ok = columns[i].fromLiteral(strings.Trim(c[1], "'"))
			}
			if ok != (i < len(knownDefaults)) || ok && (got == nil || string(got) != string(stored[i])) {
				t.Errorf("%s DEFAULT %s: got %q, %t; the server stores %q", c[0], c[1], got, ok, stored[i])
			}
		}
	})
}

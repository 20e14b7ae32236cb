package tests

import (
	"regexp"
	"strings"
	"testing"

	"segue/tests/replica"
)

func TestPlainValuesAreWarnedOfUntilPurged(t *testing.T) {
	const warning = "still has plain values"
	intoEach(t, func(t *testing.T, p *replica.Pipeline) {
		// A plain value can be as long as a hash.
		p.Source.Exec(t, `ALTER TABLE t ALTER COLUMN a TYPE varchar(64); UPDATE t SET a = repeat('x', 64) WHERE id = 2`)
		p.Run(t)
		// That leaves a backup in which both columns have their first names, and a soft-deleted row.
		p.Source.Exec(t, `ALTER TABLE t ALTER COLUMN n TYPE text`)
		p.Run(t)
		p.Source.Exec(t, `DELETE FROM t WHERE id = 3; ALTER TABLE t RENAME COLUMN a TO name`)
		p.Run(t)
		table := p.Table(t, "t")
		backup := table[:len(table)-1] + "_backup" + table[len(table)-1:]

		p.Tap["hash_key"] = "a key for tests"
		p.Tap["streams"] = replica.Settings{"t": replica.Settings{"exclude_columns": []string{"name"}, "hash_columns": []string{"n"}}}
		p.Run(t).MustExit(t, 0, `"name" is excluded`, `"n" is hashed`, warning)
		touch := func() string {
			p.Source.Exec(t, `UPDATE t SET n = n || '1' WHERE id = 1`)
			return p.Run(t).Log
		}
		for _, purge := range regexp.MustCompile(`UPDATE .*;`).FindAllString(touch(), -1) {
			p.Destination.Exec(t, purge)
		}
		expectRows(t, p.Destination, "SELECT count(a), count(n) FROM "+backup, "0|0")
		expectRows(t, p.Destination, "SELECT count(name), count(n), min(length(n)) FROM "+table, "0|2|64")
		if log := touch(); strings.Contains(log, warning) {
			t.Fatalf("the purge did not end the warning\n%s", log)
		}
	})
}

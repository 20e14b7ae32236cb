package main

import (
	"context"
	"fmt"

	"segue/protocol"
	"segue/protocol/sqlrows"
	"segue/targets/internal/evolve"
	"segue/targets/internal/value"
)

// documentsPerPage bounds the documents that RemoveField holds in memory.
const documentsPerPage = 100

func (*dialect) Field(column evolve.Definition, name string) (text, without string) {
	document, path := quote(column.Name), literal(string(protocol.AppendString([]byte("$."), name)))
	// JSON_UNQUOTE gives the JSON null as text.
	return fmt.Sprintf("CASE WHEN JSON_VALID(%s) THEN NULLIF(CAST(JSON_UNQUOTE(JSON_EXTRACT(%[1]s, %[2]s)) AS BINARY), 'null') END", document, path),
		fmt.Sprintf("JSON_REMOVE(%s, %s)", document, path)
}

// RemoveField edits the documents here. Their column is text because the server's JSON would round one of
// their numbers or refuse their depth. They wait in a temporary table, which does not end the transaction.
func (d *dialect) RemoveField(ctx context.Context, table evolve.Name, column, field string, keep func(value []byte) bool) error {
	work, document := quoteTable(evolve.Name{Schema: table.Schema, Table: evolve.ControlPrefix + "documents"}), quote(column)
	exec := func(format string, args ...any) error {
		_, err := d.conn.ExecContext(ctx, fmt.Sprintf(format, args...))
		return err
	}
	err := exec("CREATE TEMPORARY TABLE %s (n bigint AUTO_INCREMENT PRIMARY KEY, digest binary(32), document longtext CHARACTER SET utf8mb4, KEY (digest)) ENGINE = InnoDB", work)
	if err == nil {
		err = exec("INSERT INTO %s (digest, document) SELECT unhex(sha2(%s, 256)), %[2]s FROM %s WHERE %[2]s IS NOT NULL", work, document, quoteTable(table))
	}
	for last := "0"; err == nil; {
		var page [][]string
		if page, err = sqlrows.Text(ctx, d.conn, fmt.Sprintf("SELECT n, document FROM %s WHERE n > %s ORDER BY n LIMIT %d", work, last, documentsPerPage)); len(page) == 0 {
			break
		}
		for _, row := range page {
			var found bool
			edited, ok := value.EditMembers([]byte(row[1]), func(name string, v []byte) []byte {
				if name != field || keep(v) {
					return v
				}
				found = true
				return nil
			})
			if last = row[0]; ok && found && err == nil {
				_, err = d.conn.ExecContext(ctx, "UPDATE "+work+" SET document = ? WHERE n = "+last, string(edited))
			}
		}
	}
	if err == nil {
		err = exec("UPDATE %s AS t STRAIGHT_JOIN %s AS s ON s.digest = unhex(sha2(t.%s, 256)) SET t.%[3]s = s.document", quoteTable(table), work, document)
	}
	if err != nil {
		return err
	}
	return exec("DROP TEMPORARY TABLE %s", work)
}

// Scrub has nothing to do: InnoDB purges old versions of rows by itself, and its statistics hold no values.
func (*dialect) Scrub(context.Context, []evolve.Name) error { return nil }

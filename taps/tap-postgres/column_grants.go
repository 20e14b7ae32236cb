package main

import (
	"context"

	"github.com/jackc/pgx/v5"

	"segue/taps/internal/capture"
)

// unchangedQuery holds a relation, as a snapshot described it, against the present catalog: these functions
// read the latest committed rows, whatever the snapshot. has_column_privilege is NULL for a column that does not exist.
const unchangedQuery = `
	SELECT coalesce(to_regclass($2)::oid = $1::oid, false)
		AND has_column_privilege($1::oid, $3::int2, 'SELECT') IS NULL
		AND NOT EXISTS (SELECT FROM unnest($4::int4[], $5::text[]) AS c (number, name)
			WHERE CASE WHEN has_column_privilege($1::oid, number::int2, 'SELECT') IS NULL THEN true
				ELSE (pg_identify_object_as_address('pg_class'::regclass, $1::oid, number)).object_names[3] <> name END)
		AND NOT EXISTS (SELECT FROM unnest($6::oid[], $7::oid[]) AS f (member, filenode)
			WHERE coalesce(pg_relation_filenode(member), 0) <> filenode)`

// lockAfterSnapshot locks a table for a user who may read only some of its columns. LOCK TABLE is denied to that user,
// and any statement that can take the lock takes the snapshot first. DDL may commit between the two, and the snapshot
// would then see a rewritten table as empty, or read other columns under these names. That is capture.ErrChanged.
// r is the table as the snapshot of tx shows it.
func lockAfterSnapshot(ctx context.Context, tx pgx.Tx, r *relation) error {
	if _, err := tx.Exec(ctx, "SELECT FROM "+r.from()+" LIMIT 0"); err != nil {
		return err
	}
	var numbers []int
	var names []string
	for _, a := range r.attributes {
		numbers, names = append(numbers, a.number), append(names, a.name)
	}
	members, filenodes := []uint32{r.oid}, []uint32{r.filenode}
	for _, l := range r.leaves {
		members, filenodes = append(members, l.oid), append(filenodes, l.filenode)
	}
	var unchanged bool
	err := tx.QueryRow(ctx, unchangedQuery, r.oid, r.quotedName(), r.attributeCount+1, numbers, names, members, filenodes).Scan(&unchanged)
	if err == nil && !unchanged {
		return capture.ErrChanged
	}
	return err
}

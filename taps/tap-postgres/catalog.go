package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"segue/schemas"
	"segue/taps/internal/capture"
)

// relation is what the system catalogs say of one table or view.
type relation struct {
	oid          uint32
	schema, name string
	// kind, persistence and identity are the letters of pg_class.
	kind, persistence, identity string
	filenode                    uint32
	// attributeCount includes dropped columns.
	attributeCount int
	rows           int64
	attributes     []*attribute
	indexes        []uniqueIndex
	foreignKeys    []schemas.ForeignKey
	leaves         []leaf
	// lockable is set if the user may read the whole table, as LOCK TABLE requires, and not only some columns.
	lockable bool
	// extension is the one that it is a member of, or "".
	extension string
	// parents are the tables that it inherits from.
	parents  []uint32
	coverage string
	// filtered is set when the publication has the table with a row filter or column list.
	filtered bool
	// origins is read only if the pipeline has guards.
	origins   *capture.Origins
	generated map[string][]string
	// seen is the snapshot in which all this was read.
	seen snapshot
}

// attribute is a column that has not been dropped.
type attribute struct {
	number   int
	name     string
	declared typeUse
	notNull  bool
	// generated columns are not in the log.
	generated bool
	xmin      string
	// missing is the value of rows older than the column, as a one-element array.
	missing    *string
	defaultOID uint32
	resolvedType
}

type uniqueIndex struct {
	primary, identity, immediate bool
	attributes                   []int
	constraint                   uint32
}

// leaf is a partition that holds rows.
type leaf struct {
	oid, filenode         uint32
	identity, persistence string
	// identifying are the columns of its replica identity index, if it has one.
	identifying []string
	// attachment names the transactions that linked it to the root.
	attachment string
	// born is set if it was created as a partition, and so never held rows of its own.
	born bool
	rows int64
}

// The queries take no lock, so they never wait for DDL. %[1]s narrows them to one table, or not.
const (
	relationsQuery = `
		SELECT c.oid, n.nspname, c.relname, c.relkind::text, c.relpersistence::text, c.relreplident::text,
			c.relfilenode, c.relnatts, greatest(c.reltuples, 0)::int8,
			ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno),
			coalesce((SELECT extname FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
				WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'), ''),
			coalesce(has_table_privilege(c.oid, 'SELECT'), false)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.oid %[1]s AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND c.relispopulated
			AND n.nspname !~ '^(pg_|_segue$|information_schema$)' AND c.relname !~ '^_segue_'
			AND NOT (c.relkind = 'v' AND EXISTS (
				SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'))
		ORDER BY n.nspname, c.relname`

	// From PostgreSQL 18, attnotnull is also set by NOT NULL ... NOT VALID, under which older rows may still be NULL.
	attributesQuery = `
		SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.atttypmod, format_type(a.atttypid, a.atttypmod),
			a.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint k
				WHERE k.conrelid = a.attrelid AND k.contype = 'n' AND NOT k.convalidated AND a.attnum = ANY (k.conkey)),
			a.attgenerated <> '', a.xmin::text, CASE WHEN a.atthasmissing THEN a.attmissingval::text END,
			coalesce(d.oid, 0)
		FROM pg_attribute a
			JOIN pg_class c ON c.oid = a.attrelid AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
			LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
		WHERE a.attrelid %[1]s AND a.attnum > 0 AND NOT a.attisdropped
		ORDER BY a.attrelid, a.attnum`

	indexesQuery = `
		SELECT i.indrelid, i.indisprimary, i.indisreplident, i.indimmediate, (i.indkey::int2[])[0:i.indnkeyatts - 1],
			coalesce((SELECT min(k.oid::int8) FROM pg_constraint k
				WHERE k.conrelid = i.indrelid AND k.conindid = i.indexrelid AND k.contype IN ('p', 'u')), 0)
		FROM pg_index i
		WHERE i.indrelid %[1]s AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
		ORDER BY i.indisprimary DESC, i.indnkeyatts, i.indexrelid`

	foreignKeysQuery = `
		SELECT k.conrelid, n.nspname, c.relname,
			ARRAY(SELECT attname::text FROM unnest(k.conkey) WITH ORDINALITY u (attnum, i)
				JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = u.attnum ORDER BY i),
			ARRAY(SELECT attname::text FROM unnest(k.confkey) WITH ORDINALITY u (attnum, i)
				JOIN pg_attribute a ON a.attrelid = k.confrelid AND a.attnum = u.attnum ORDER BY i)
		FROM pg_constraint k JOIN pg_class c ON c.oid = k.confrelid JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE k.conrelid %[1]s AND k.contype = 'f' AND k.conparentid = 0
		ORDER BY k.conkey, k.confrelid, k.confkey`

	// ATTACH PARTITION updates every column's row, so a column that dates from
	// the same command as the system columns shows a table born as a partition.
	leavesQuery = `
		WITH RECURSIVE tree (root, member, attachment, born) AS (
			SELECT oid, oid, '', true FROM pg_class WHERE oid %[1]s AND relkind = 'p' AND NOT relispartition
			UNION ALL
			SELECT root, i.inhrelid, attachment || '/' || i.xmin::text, born AND EXISTS (
				SELECT FROM pg_attribute own JOIN pg_attribute ctid ON ctid.attrelid = own.attrelid AND ctid.attnum = -1
				WHERE own.attrelid = i.inhrelid AND own.attnum > 0 AND own.xmin = ctid.xmin AND own.cmin = ctid.cmin)
			FROM tree JOIN pg_inherits i ON i.inhparent = member)
		SELECT root, c.oid, c.relfilenode, c.relreplident::text,
			CASE c.relkind WHEN 'r' THEN c.relpersistence::text ELSE 'f' END, attachment, born, greatest(c.reltuples, 0)::int8,
			ARRAY(SELECT ARRAY[attname::text, attmissingval::text] FROM pg_attribute
				WHERE attrelid = c.oid AND atthasmissing AND NOT attisdropped),
			ARRAY(SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
				WHERE indrelid = c.oid AND indisreplident)
		FROM tree JOIN pg_class c ON c.oid = member AND c.relkind <> 'p'
		ORDER BY c.oid`

	// to_jsonb reaches the columns that older servers lack.
	coverageQuery = `
		SELECT c.oid, p.xmin::text || '/' || coalesce(r.oid, 0),
			coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL
		FROM pg_publication p CROSS JOIN pg_class c
			LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
		WHERE c.oid %[1]s AND p.pubname = $2 AND c.relkind IN ('r', 'p') AND (r.oid IS NOT NULL OR p.puballtables)`
)

// describe reads one table, or every table if oid is 0. The queries must share
// a snapshot, so tx is REPEATABLE READ.
func (s *source) describe(ctx context.Context, tx pgx.Tx, oid uint32) ([]*relation, error) {
	narrow := "= $1"
	if oid == 0 {
		narrow, oid = ">= $1", firstUserOID
	}
	var (
		batch     pgx.Batch
		relations []*relation
		seen      snapshot
	)
	byOID := map[uint32]*relation{}
	queue := func(query string, scan func(pgx.Rows) error) {
		args := []any{oid}
		if strings.Contains(query, "$2") {
			args = append(args, s.name)
		}
		batch.Queue(fmt.Sprintf(query, narrow), args...).Query(func(rows pgx.Rows) error {
			for rows.Next() {
				if err := scan(rows); err != nil {
					return err
				}
			}
			return rows.Err()
		})
	}
	// owner gives rows of tables that are not listed somewhere to go.
	owner := func(oid uint32) *relation {
		if r := byOID[oid]; r != nil {
			return r
		}
		return &relation{}
	}

	batch.Queue(snapshotQuery).QueryRow(func(row pgx.Row) error { return row.Scan(&seen) })
	queue(relationsQuery, func(rows pgx.Rows) error {
		r := &relation{seen: seen}
		err := rows.Scan(&r.oid, &r.schema, &r.name, &r.kind, &r.persistence, &r.identity, &r.filenode, &r.attributeCount, &r.rows,
			&r.parents, &r.extension, &r.lockable)
		relations, byOID[r.oid] = append(relations, r), r
		return err
	})
	var table uint32
	queue(attributesQuery, func(rows pgx.Rows) error {
		a := &attribute{}
		err := rows.Scan(&table, &a.number, &a.name, &a.declared.oid, &a.declared.modifier, &a.declared.spelling,
			&a.notNull, &a.generated, &a.xmin, &a.missing, &a.defaultOID)
		owner(table).attributes = append(owner(table).attributes, a)
		return err
	})
	queue(indexesQuery, func(rows pgx.Rows) error {
		var index uniqueIndex
		err := rows.Scan(&table, &index.primary, &index.identity, &index.immediate, &index.attributes, &index.constraint)
		owner(table).indexes = append(owner(table).indexes, index)
		return err
	})
	queue(foreignKeysQuery, func(rows pgx.Rows) error {
		var key schemas.ForeignKey
		err := rows.Scan(&table, &key.Schema, &key.Table, &key.Columns, &key.References)
		owner(table).foreignKeys = append(owner(table).foreignKeys, key)
		return err
	})
	queue(leavesQuery, func(rows pgx.Rows) error {
		var l leaf
		var missing [][]string
		err := rows.Scan(&table, &l.oid, &l.filenode, &l.identity, &l.persistence, &l.attachment, &l.born, &l.rows, &missing, &l.identifying)
		owner(table).addLeaf(l, missing)
		return err
	})
	queue(coverageQuery, func(rows pgx.Rows) error {
		var coverage string
		var filtered bool
		err := rows.Scan(&table, &coverage, &filtered)
		if owner(table).filtered = filtered; !filtered {
			owner(table).coverage = coverage
		}
		return err
	})
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	return relations, s.resolveTypes(ctx, tx, relations)
}

// addLeaf takes the leaf's missing values as the root's, since a root has none of its own.
func (r *relation) addLeaf(l leaf, missing [][]string) {
	if len(r.leaves) == 0 {
		r.rows = 0
	}
	r.leaves, r.rows = append(r.leaves, l), r.rows+l.rows
	for _, pair := range missing {
		for _, a := range r.attributes {
			if a.name == pair[0] {
				a.missing = &pair[1]
			}
		}
	}
}

var snapshotOptions = pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}

// lookUp describes one table, or all if oid is 0, in a transaction of its own.
func (s *source) lookUp(ctx context.Context, oid uint32) (relations []*relation, err error) {
	err = pgx.BeginTxFunc(ctx, s.pool, snapshotOptions, func(tx pgx.Tx) error {
		if relations, err = s.describe(ctx, tx, oid); err != nil || oid != 0 || !s.options.HasGuards {
			return err
		}
		return traceOrigins(ctx, tx, relations)
	})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.latest, oid); oid == 0 {
		clear(s.latest)
	}
	for _, r := range relations {
		s.latest[r.oid] = r
	}
	return relations, nil
}

// known returns the newest description of a table, or nil if it had none.
func (s *source) known(oid uint32) *relation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest[oid]
}

func (r *relation) attribute(number int) *attribute {
	for _, a := range r.attributes {
		if a.number == number {
			return a
		}
	}
	return nil
}

func (r *relation) quotedName() string { return quoteName(r.schema, r.name) }

package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"segue/taps/internal/capture"
)

// The queries read the rewrite rules as they are stored. pg_get_viewdef would lock the tables, and so wait for DDL.
const (
	viewTreesQuery = `
		SELECT ev_class, ev_action::text FROM pg_rewrite WHERE ev_class >= $1 AND rulename = '_RETURN'`
	parentsQuery = `
		SELECT i.inhrelid, i.inhparent, c.relispartition
		FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid AND c.relkind IN ('r', 'p', 'f') ORDER BY i.inhrelid, i.inhseqno`
	// generatedQuery has a row for each use of a column in a stored expression.
	generatedQuery = `
		SELECT a.attrelid, a.attname, used[1]::int
		FROM pg_attribute a JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum, regexp_matches(d.adbin::text, ':varattno (\d+)', 'g') used
		WHERE a.attgenerated <> ''`
	partitionNamesQuery = `
		SELECT c.oid, n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relispartition AND c.relkind IN ('r', 'p', 'f') ORDER BY c.oid`
	// Since version 14, a function in standard SQL has its body stored as a view's query is. to_jsonb serves older servers.
	functionBodiesQuery = `
		SELECT p.oid, to_jsonb(p) ->> 'prosqlbody' FROM pg_proc p WHERE p.oid >= $1 AND p.prosrc = '' AND to_jsonb(p) ->> 'prosqlbody' IS NOT NULL`
	// A partition's columns may have other numbers than its root's.
	columnNamesQuery = `
		SELECT a.attrelid, a.attnum, a.attname FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
		WHERE c.oid >= $1 AND c.relispartition AND c.relkind IN ('r', 'p', 'f') AND a.attnum > 0 AND NOT a.attisdropped
			AND EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_rewrite'::regclass AND d.refclassid = 'pg_class'::regclass AND d.refobjid = c.oid)`
)

// family is what the catalog says of how relations get values from each other.
type family struct {
	listed            map[uint32]*relation
	parents, children map[uint32][]uint32
	// partitionOf gives a partition's parent, and partitionColumns its columns' names if a view reads it.
	partitionOf      map[uint32]uint32
	partitionColumns map[uint32]map[int]string
	viewTrees        map[uint32]string
	// partitions are by their root.
	partitions     map[uint32][]capture.Relation
	functionBodies map[int64]*node
}

// traceOrigins sets the origins of views, of generated columns and of tables that inherit. tx is the transaction that described the relations.
func traceOrigins(ctx context.Context, tx pgx.Tx, relations []*relation) error {
	f, err := readFamily(ctx, tx, relations)
	if err != nil {
		return fmt.Errorf("reading what the views select: %w", err)
	}
	for _, r := range relations {
		if tree, isView := f.viewTrees[r.oid]; isView {
			r.origins = f.viewOrigins(r, tree)
		} else if f.parents[r.oid] != nil {
			r.origins = f.childOrigins(r)
		} else if f.partitions[r.oid] != nil {
			r.origins = &capture.Origins{Columns: make([]capture.Origin, len(r.attributes)), Partitions: f.partitions[r.oid]}
		}
	}
	return nil
}

func readFamily(ctx context.Context, tx pgx.Tx, relations []*relation) (*family, error) {
	f := &family{
		listed: map[uint32]*relation{}, parents: map[uint32][]uint32{}, children: map[uint32][]uint32{},
		partitionOf: map[uint32]uint32{}, partitionColumns: map[uint32]map[int]string{}, viewTrees: map[uint32]string{},
		partitions: map[uint32][]capture.Relation{}, functionBodies: map[int64]*node{},
	}
	for _, r := range relations {
		f.listed[r.oid] = r
	}
	var (
		batch       pgx.Batch
		oid, parent uint32
		text        string
		number      int
		isPartition bool
	)
	each := func(fields []any, use func()) func(pgx.Rows) error {
		return func(rows pgx.Rows) error {
			_, err := pgx.ForEachRow(rows, fields, func() error { use(); return nil })
			return err
		}
	}
	batch.Queue(viewTreesQuery, uint32(firstUserOID)).Query(each([]any{&oid, &text}, func() { f.viewTrees[oid] = text }))
	batch.Queue(parentsQuery).Query(each([]any{&oid, &parent, &isPartition}, func() {
		if isPartition {
			f.partitionOf[oid] = parent
		} else {
			f.parents[oid], f.children[parent] = append(f.parents[oid], parent), append(f.children[parent], oid)
		}
	}))
	var partition capture.Relation
	batch.Queue(partitionNamesQuery).Query(each([]any{&oid, &partition.Schema, &partition.Name}, func() {
		for _, root := range f.holders(oid, false) {
			f.partitions[root.oid] = append(f.partitions[root.oid], partition)
		}
	}))
	batch.Queue(functionBodiesQuery, uint32(firstUserOID)).Query(each([]any{&oid, &text}, func() { f.functionBodies[int64(oid)] = parseNodeTree(text) }))
	batch.Queue(columnNamesQuery, uint32(firstUserOID)).Query(each([]any{&oid, &number, &text}, func() {
		if f.partitionColumns[oid] == nil {
			f.partitionColumns[oid] = map[int]string{}
		}
		f.partitionColumns[oid][number] = text
	}))
	batch.Queue(generatedQuery).Query(each([]any{&oid, &text, &number}, func() {
		if r := f.listed[oid]; r != nil {
			if r.generated == nil {
				r.generated = map[string][]string{}
			}
			r.generated[text] = append(r.generated[text], f.columnName(oid, number))
		}
	}))
	return f, tx.SendBatch(ctx, &batch).Close()
}

func (r *relation) asOrigin() capture.Relation {
	return capture.Relation{Schema: r.schema, Name: r.name}
}

// childOrigins ties each inherited column to its parent's: the child's rows are among those that the parent shows.
func (f *family) childOrigins(child *relation) *capture.Origins {
	origins := &capture.Origins{Columns: make([]capture.Origin, len(child.attributes))}
	for _, oid := range f.parents[child.oid] {
		parent := f.listed[oid]
		if parent == nil {
			continue
		}
		origins.Reads = append(origins.Reads, parent.asOrigin())
		for i, a := range child.attributes {
			if slices.ContainsFunc(parent.attributes, func(p *attribute) bool { return p.name == a.name }) {
				origins.Columns[i].From = append(origins.Columns[i].From, capture.ColumnOf{Relation: parent.asOrigin(), Column: a.name})
			}
		}
	}
	return origins
}

// holders returns the listed relations whose rows a query of one gives: a partition's root, or a table and its descendants.
func (f *family) holders(oid uint32, withChildren bool) (holders []*relation) {
	for f.partitionOf[oid] != 0 {
		oid = f.partitionOf[oid]
	}
	if r := f.listed[oid]; r != nil {
		holders = append(holders, r)
	}
	for _, child := range f.children[oid] {
		if withChildren {
			holders = append(holders, f.holders(child, true)...)
		}
	}
	return holders
}

// columnName returns "" for a whole row, and for a column that is not known.
func (f *family) columnName(oid uint32, number int) string {
	if r := f.listed[oid]; r != nil && r.attribute(number) != nil {
		return r.attribute(number).name
	}
	return f.partitionColumns[oid][number]
}

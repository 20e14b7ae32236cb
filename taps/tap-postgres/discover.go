package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"segue/schemas"
	"segue/taps/internal/capture"
)

func (s *source) Tables(ctx context.Context) ([]*capture.Table, error) {
	relations, err := s.lookUp(ctx, 0)
	if err != nil {
		return nil, err
	}
	tables := make([]*capture.Table, len(relations))
	for i, r := range relations {
		tables[i] = s.table(r)
	}
	return s.options.WithoutOwnOutput(tables, s.Server(), func([]string) ([]capture.ControlRow, error) { return s.controlRows(ctx) })
}

func (*source) DefaultSchema() string { return "public" }

// table is a relation as the engine sees it. Its id is the OID, and a column's is its attnum.
func (s *source) table(r *relation) *capture.Table {
	key := r.key()
	table := &capture.Table{
		ID: formatOID(r.oid), Schema: r.schema, Name: r.name, ForeignKeys: r.foreignKeys, Extension: r.extension,
		Stamp: stampOf(r).encode(), View: r.kind == "v" || r.kind == "m", Rows: r.rows,
		LogObstacle: s.logObstacle(r, key), WholeOldRows: r.logsWholeRows(), Coverage: r.coverage, Origins: r.origins, Generated: r.generated,
	}
	for _, parent := range r.parents {
		table.Parents = append(table.Parents, formatOID(parent))
	}
	for _, l := range r.leaves {
		table.Partitions = append(table.Partitions, formatOID(l.oid))
	}
	for _, a := range r.attributes {
		column := schemas.Column{ID: strconv.Itoa(a.number), Name: a.name, Type: a.exact}
		if fill := a.fill(); fill != nil {
			// A value that cannot be encoded fails the first row that has it.
			column.Fill, _ = s.Encoder(a.exact)(nil, fill)
		}
		table.Columns = append(table.Columns, column)
	}
	for _, number := range key.attributes {
		table.Key = append(table.Key, r.attribute(number).name)
	}
	return table
}

func formatOID(oid uint32) string { return strconv.FormatUint(uint64(oid), 10) }

// oidOf reverses formatOID. A damaged id gives an OID that no table has.
func oidOf(table *capture.Table) uint32 {
	oid, err := strconv.ParseUint(table.ID, 10, 32)
	if err != nil || oid == 0 {
		return 1
	}
	return uint32(oid)
}

func numberOf(column schemas.Column) int {
	number, _ := strconv.Atoi(column.ID)
	return number
}

// fill is the value of rows that are older than the column, or nil for NULL.
func (a *attribute) fill() []byte {
	if a.missing == nil {
		return nil
	}
	element := []byte((*a.missing)[1 : len(*a.missing)-1])
	if element[0] == '"' {
		element, _ = unquoteElement([]byte{}, element)
	}
	return element
}

// key is the index that identifies rows: the primary key, unless the log
// identifies them by another, and failing both any unique index without NULLs.
func (r *relation) key() uniqueIndex {
	var best uniqueIndex
	for _, index := range r.indexes {
		nullable := slices.ContainsFunc(index.attributes, func(number int) bool {
			a := r.attribute(number)
			return a == nil || !a.notNull
		})
		if nullable {
			continue
		}
		covers := best.primary && !slices.ContainsFunc(best.attributes, func(n int) bool { return !slices.Contains(index.attributes, n) })
		if best.attributes == nil || r.identity == "i" && index.identity && !covers {
			best = index
		}
	}
	return best
}

func (r *relation) logsWholeRows() bool {
	return r.identity == "f" && !slices.ContainsFunc(r.leaves, func(l leaf) bool { return l.identity != "f" })
}

// logObstacle says why the table must not be published. In most of these cases
// publishing it would make the application's own UPDATE and DELETE fail.
func (s *source) logObstacle(r *relation, key uniqueIndex) string {
	useFull := fmt.Sprintf("ALTER TABLE %s REPLICA IDENTITY FULL", r.quotedName())
	hasIdentityIndex := slices.ContainsFunc(r.indexes, func(i uniqueIndex) bool { return i.identity })
	generated := slices.ContainsFunc(r.attributes, func(a *attribute) bool { return a.generated })
	switch {
	case r.kind != "r" && r.kind != "p":
		return "views and foreign tables are not in the log; replicate the tables behind it, or use INCREMENTAL"
	case r.persistence != "p":
		return fmt.Sprintf("it is unlogged; run ALTER TABLE %s SET LOGGED", r.quotedName())
	case key.attributes != nil && !key.immediate:
		return "its key is DEFERRABLE, so two rows can share a key in the log; make the key NOT DEFERRABLE"
	case r.identity == "n", r.identity == "d" && !key.primary, r.identity == "i" && !hasIdentityIndex:
		return "it has no replica identity; add a primary key, or run " + useFull
	case slices.ContainsFunc(key.attributes, func(number int) bool { return r.attribute(number).generated }):
		return "its key has a generated column, which the log leaves out; choose another key"
	case generated && key.attributes == nil:
		return "it has a generated column and no key; add a primary key"
	case generated && s.version >= 180000 && (r.identity == "f" || slices.ContainsFunc(r.leaves, func(l leaf) bool { return l.identity == "f" })):
		return fmt.Sprintf("it has a generated column under REPLICA IDENTITY FULL; run ALTER TABLE %s REPLICA IDENTITY DEFAULT", r.quotedName())
	case key.attributes == nil && s.standby:
		return "it has no key, and a standby cannot say exactly what a copy saw; add a primary key"
	}
	for _, l := range r.leaves {
		if l.persistence != "p" {
			return "one of its partitions is unlogged or foreign; use ordinary partitions"
		}
		if l.identity != "f" && (l.identity != "d" || !key.primary) && (l.identity != "i" || r.identity != "i") {
			return "one of its partitions has no replica identity; add a primary key, or set REPLICA IDENTITY FULL on each partition"
		}
		if l.identity == "i" && slices.ContainsFunc(key.attributes, func(n int) bool { return !slices.Contains(l.identifying, r.attribute(n).name) }) {
			return "the replica identity of one of its partitions lacks part of the key; give each partition the root's identity, or FULL"
		}
	}
	return ""
}

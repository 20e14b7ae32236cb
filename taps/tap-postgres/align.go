package main

import (
	"slices"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgtype"
)

// alignmentSteps bounds the search, which can only grow large after many drops.
const alignmentSteps = 100_000

// align finds the attnums of a Relation message's columns. The message dates
// from between the two stamps, and lists the columns then alive in attnum order.
// Names prove nothing, since any may have changed. A column that came and went
// between the stamps gets 0. The result is certain if no other one fits.
func align(logged []*pglogrepl.RelationMessageColumn, before, after stamp) (numbers []int, certain bool) {
	search := alignment{logged: logged, before: before, after: after}
	search.from(1, nil)
	return search.found, search.fits == 1 && search.steps <= alignmentSteps
}

type alignment struct {
	logged        []*pglogrepl.RelationMessageColumn
	before, after stamp
	found         []int
	fits, steps   int
}

// from extends chosen, which accounts for all attnums below number.
func (a *alignment) from(number int, chosen []int) {
	if a.steps++; a.fits > 1 || a.steps > alignmentSteps {
		return
	}
	if len(chosen) == len(a.logged) && number > a.before.AttributeCount {
		// The remaining columns had not been added yet.
		if a.fits == 0 || !slices.Equal(a.found, chosen) {
			a.found = slices.Clone(chosen)
			a.fits++
		}
		return
	}
	if number > a.after.AttributeCount {
		return
	}
	was, aliveBefore := a.before.attribute(number)
	is, aliveAfter := a.after.attribute(number)
	neverLogged := was.Generated || is.Generated || !aliveBefore && number <= a.before.AttributeCount
	if neverLogged || !aliveAfter {
		a.from(number+1, chosen)
	}
	if neverLogged || len(chosen) == len(a.logged) {
		return
	}
	switch column := a.logged[len(chosen)]; {
	case !aliveBefore && !aliveAfter:
		a.from(number+1, append(chosen, 0))
	case column.DataType == is.Type, column.DataType == was.Type && (aliveAfter || column.TypeModifier == was.Modifier):
		a.from(number+1, append(chosen, number))
	case !aliveAfter && (a.before.Filenode != a.after.Filenode || len(a.after.Leaves) > 0 || changesInPlace(was.Type, column.DataType)):
		// It may have been given this type before it was dropped; its values are of no use.
		a.from(number+1, append(chosen, 0))
	}
}

// storage groups common types by how they are stored.
var storage = map[uint32]string{
	pgtype.TextOID: "text", pgtype.VarcharOID: "text", pgtype.BPCharOID: "text", pgtype.TimestampOID: "time", pgtype.TimestamptzOID: "time",
	pgtype.BoolOID: "bool", pgtype.Int2OID: "int2", pgtype.Int4OID: "int4", pgtype.Int8OID: "int8", pgtype.NumericOID: "numeric",
	pgtype.Float4OID: "float4", pgtype.Float8OID: "float8", pgtype.DateOID: "date", pgtype.UUIDOID: "uuid",
	pgtype.JSONOID: "json", pgtype.JSONBOID: "jsonb", pgtype.ByteaOID: "bytea",
}

// changesInPlace is false only where a column surely cannot go from one type to the other without a rewrite.
func changesInPlace(from, to uint32) bool {
	return storage[from] == "" || storage[to] == "" || storage[from] == storage[to]
}

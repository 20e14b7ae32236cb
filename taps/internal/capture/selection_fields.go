package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"segue/protocol"
)

// fieldSampleRows is how many documents are searched for a guarded field before it counts as absent.
const fieldSampleRows = 2000

var errSampled = errors.New("the sample is complete")

// refuseFieldSlips checks the fields that collections' settings have begun to guard. Documents have no
// catalog to check a name against, so it is a slip if a sample lacks it and has another that is close to it.
func (e *engine) refuseFieldSlips(ctx context.Context, selected []*Table) error {
	streams := map[*Table]*Stream{}
	for s, table := range e.match(selected) {
		streams[table] = s
	}
	for _, table := range selected {
		if !table.Documents {
			continue
		}
		own, _ := e.selection.choose(nameOf(table))
		guarded := slices.Concat(own.ExcludeColumns, own.HashColumns)
		// Each field that an earlier run guarded has a column in its stream.
		fresh := slices.DeleteFunc(slices.Clone(guarded), func(name string) bool {
			return table.ColumnIndex(name) >= 0 || streams[table] != nil && streams[table].Source.ColumnIndex(name) >= 0
		})
		if len(fresh) == 0 {
			continue
		}
		fields, err := e.sampleFields(ctx, table, fresh)
		if err != nil {
			return fmt.Errorf("reading %s: %w", table.QualifiedName(), err)
		}
		for _, name := range fresh {
			i := slices.IndexFunc(fields, func(field string) bool { return !slices.Contains(guarded, field) && isSlipFor(name, field) })
			if i >= 0 && !slices.Contains(fields, name) {
				return protocol.Errorf(protocol.ExitUsage, "%s: %q is to be excluded or hashed, but the first documents have no such field; did you mean %q?",
					table.QualifiedName(), name, fields[i]).WithRemedy("Correct it in the tap's streams setting. If both fields exist, name both.")
			}
		}
	}
	return nil
}

// sampleFields lists the top-level fields of a collection's first documents. It stops once it has seen all that are wanted.
func (e *engine) sampleFields(ctx context.Context, table *Table, wanted []string) ([]string, error) {
	position := table.ColumnByID(DocumentColumn)
	encode := e.source.Encoder(table.Columns[position].Type)
	fields, rows := map[string]json.RawMessage{}, 0
	_, err := e.source.Read(ctx, Scan{Table: table, Columns: []int{position}}, func(row Row) error {
		// A document that cannot be read is for the copy to report.
		if document, err := encode(nil, row[0]); err == nil {
			_ = json.Unmarshal(document, &fields)
		}
		if rows++; rows == fieldSampleRows || !slices.ContainsFunc(wanted, func(name string) bool { return fields[name] == nil }) {
			return errSampled
		}
		return nil
	})
	if errors.Is(err, errSampled) || errors.Is(err, ErrChanged) {
		err = nil
	}
	return slices.Sorted(maps.Keys(fields)), err
}

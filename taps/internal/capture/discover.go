package capture

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"segue/protocol"
	"segue/schemas"
)

// discover writes the catalog of the tables that match the globs.
func discover(ctx context.Context, source Source, settings Settings, out io.Writer) error {
	tables, err := source.Tables(ctx)
	if err != nil {
		return err
	}
	chosen := newSelection(settings, nil)
	chosen.selectChildren(tables, nil)
	catalog := protocol.Catalog{Streams: []protocol.CatalogStream{}}
	for _, table := range tables {
		if own, selected := chosen.choose(nameOf(table)); selected {
			own.ExcludeColumns, own.HashColumns = nil, nil // They give no field a column.
			s := &Stream{engine: &engine{settings: settings}, settings: own, tracked: &tracked{Source: table}}
			catalog.Streams = append(catalog.Streams, catalogStream(s.withFields(table), !chosen.passesOverExtension(table)))
		}
	}
	// Meltano reads the catalog by line, and fails on a long one.
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(catalog)
}

func catalogStream(table *Table, byDefault bool) protocol.CatalogStream {
	yes := true
	metadata := []protocol.MetadataEntry{{Breadcrumb: []string{}, Metadata: protocol.Metadata{
		Inclusion: "available", SelectedByDefault: &byDefault, TableKeyProperties: table.Key,
		SchemaName: table.Schema, IsView: table.View, RowCount: table.Rows,
	}}}
	for _, column := range table.Columns {
		inclusion := "available"
		if slices.Contains(table.Key, column.Name) {
			inclusion = "automatic"
		}
		metadata = append(metadata, protocol.MetadataEntry{
			Breadcrumb: []string{"properties", column.Name},
			Metadata:   protocol.Metadata{Inclusion: inclusion, SelectedByDefault: &yes, SQLDatatype: column.Type.String()},
		})
	}
	stream := nameOf(table).stream()
	return protocol.CatalogStream{
		ID: stream, Stream: stream, TableName: table.Name,
		KeyProperties: append([]string{}, table.Key...),
		Schema:        (&schemas.Table{Columns: table.Columns, Key: table.Key}).JSONSchema(),
		Metadata:      metadata,
	}
}

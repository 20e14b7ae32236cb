package main

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"segue/schemas"
	"segue/taps/internal/capture"
)

const idField = "_id"

var (
	idColumn        = schemas.Column{ID: idField, Name: idField, Type: schemas.Type{Kind: schemas.Text}}
	systemDatabases = []string{"admin", "config", "local"}
	// unsplit is the stamp of a collection that cannot be read in ranges of _id.
	unsplit = json.RawMessage(`"unsplit"`)
)

// listing is an entry of listCollections.
type listing struct {
	Name    string `bson:"name"`
	Type    string `bson:"type"`
	Options struct {
		ClusteredIndex bson.RawValue `bson:"clusteredIndex"`
		Collation      bson.Raw      `bson:"collation"`
		ViewOn         string        `bson:"viewOn"`
		Pipeline       bson.RawValue `bson:"pipeline"`
	} `bson:"options"`
	Info struct {
		UUID bson.Binary `bson:"uuid"`
	} `bson:"info"`
	IDIndex bson.Raw `bson:"idIndex"`
}

func (s *source) Tables(ctx context.Context) (tables []*capture.Table, err error) {
	databases := []string{s.database}
	if s.database == "" {
		if databases, err = s.client.ListDatabaseNames(ctx, bson.D{}, options.ListDatabases().SetAuthorizedDatabases(true)); err != nil {
			return nil, s.explain(fmt.Errorf("listing databases: %w", err))
		}
		databases = slices.DeleteFunc(databases, func(name string) bool { return slices.Contains(systemDatabases, name) })
	}
	for _, database := range databases {
		var listed []listing
		cursor, err := s.client.Database(database).ListCollections(ctx, bson.D{})
		if err == nil {
			err = cursor.All(ctx, &listed)
		}
		if err != nil {
			return nil, s.explain(fmt.Errorf("listing the collections of %s: %w", database, err))
		}
		for _, entry := range listed {
			if !isInternal(entry.Name) {
				tables = append(tables, s.describe(ctx, database, entry))
			}
		}
	}
	slices.SortFunc(tables, func(a, b *capture.Table) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	return tables, nil
}

// isInternal includes the collections that $out, convertToCapped and a rename between databases fill and then rename.
func isInternal(name string) bool {
	return strings.HasPrefix(name, "system.") || strings.HasPrefix(name, "tmp.agg_out.") ||
		strings.HasPrefix(name, "tmp") && (strings.HasSuffix(name, ".renameCollection") || strings.Contains(name, ".convertToCapped."))
}

func (s *source) describe(ctx context.Context, database string, entry listing) *capture.Table {
	if entry.Type != "collection" {
		// Nothing makes _id unique, or even present, in a view or a time series.
		table := capture.DocumentTable(entry.Type+":"+database+"."+entry.Name, database, entry.Name)
		table.View, table.LogObstacle = true, "change streams leave out views and time series; set its replication_method to FULL_TABLE"
		if entry.Type == "view" {
			table.Origins = viewOrigins(database, entry.Options.ViewOn, entry.Options.Pipeline)
		}
		return table
	}
	table := capture.DocumentTable(hex.EncodeToString(entry.Info.UUID.Data), database, entry.Name, idColumn)
	if clustered := !entry.Options.ClusteredIndex.IsZero(); entry.IDIndex == nil && (!clustered || entry.Options.Collation != nil) {
		table.Stamp = unsplit
	}
	if s.options.Selects(database, entry.Name) {
		table.Rows = s.estimate(ctx, table)
	}
	return table
}

// estimate asks once for each collection, which is also when its shard key is looked at.
func (s *source) estimate(ctx context.Context, table *capture.Table) int64 {
	if known, ok := s.estimates.Load(table.ID); ok {
		return known.(int64)
	}
	// A run does without, and reports a missing privilege when it reads.
	rows, _ := s.client.Database(table.Schema).Collection(table.Name).EstimatedDocumentCount(ctx)
	s.estimates.Store(table.ID, rows)
	if doubt := s.doubtID(ctx, table); doubt != "" {
		s.options.Log.Warn(doubt)
	}
	return rows
}

// doubtID says why two documents of the collection may have one _id, or returns "".
func (s *source) doubtID(ctx context.Context, table *capture.Table) string {
	if !s.sharded {
		return ""
	}
	const effect = ": documents on different shards that have the same _id become one row"
	var sharding []struct {
		Key bson.D `bson:"key"`
	}
	cursor, err := s.client.Database("config").Collection("collections").
		Find(ctx, bson.D{{Key: idField, Value: table.QualifiedName()}, {Key: "unsplittable", Value: bson.M{"$ne": true}}})
	if err != nil || cursor.All(ctx, &sharding) != nil {
		return table.QualifiedName() + " may have a shard key other than _id" + effect
	}
	if len(sharding) > 0 && slices.ContainsFunc(sharding[0].Key, func(field bson.E) bool { return field.Key != idField }) {
		return table.QualifiedName() + " has a shard key other than _id" + effect
	}
	return ""
}

// Rewritten finds nothing: whatever rewrites a collection gives it a new UUID.
func (s *source) Rewritten(_, _ *capture.Table) string { return "" }

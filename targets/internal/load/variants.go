package load

import (
	"context"
	"slices"

	"segue/targets/internal/evolve"
)

// Variants are the settings of other makers' targets that bear on names and deletes.
type Variants struct {
	SchemaMapping map[string]struct {
		Schema  string   `json:"target_schema"`
		Readers []string `json:"target_schema_select_permissions"`
	} `json:"schema_mapping"`
	Readers            []string `json:"default_target_schema_select_permissions"`
	AddMetadataColumns bool     `json:"add_metadata_columns"`
	HardDeleteScope    string   `json:"hard_delete_scope"`

	// DefaultTargetSchema has already been taken as Settings.Schema. It only shows whose settings these are.
	DefaultTargetSchema string `json:"default_target_schema"`

	// Only MeltanoLabs' target has these.
	AddRecordMetadata *bool `json:"add_record_metadata"`
	ActivateVersion   *bool `json:"activate_version"`
}

// Mapping returns the schema that each mapped source schema goes to.
func (v Variants) Mapping() map[string]string {
	mapping := map[string]string{}
	for source, to := range v.SchemaMapping {
		mapping[source] = to.Schema
	}
	return mapping
}

// readers returns the roles that may read a new table of a schema.
func (v Variants) readers(schema string) (readers []string) {
	for _, to := range v.SchemaMapping {
		if to.Schema == schema {
			readers = append(readers, to.Readers...)
		}
	}
	if readers == nil {
		readers = v.Readers
	}
	return slices.Compact(slices.Sorted(slices.Values(readers)))
}

// unmarkedMaker returns the maker whose target takes these settings, and under them gives its tables no _sdc_ column.
func (v Variants) unmarkedMaker() evolve.Maker {
	switch {
	case v.AddRecordMetadata != nil && !*v.AddRecordMetadata:
		return evolve.MeltanoLabs
	case v.AddRecordMetadata == nil && !v.AddMetadataColumns && (v.DefaultTargetSchema != "" || len(v.SchemaMapping) > 0):
		return evolve.PipelineWise
	default:
		return ""
	}
}

func (v Variants) stamps() []evolve.Stamp {
	switch {
	case v.AddRecordMetadata != nil && *v.AddRecordMetadata:
		return evolve.MeltanoStamps
	case v.AddMetadataColumns:
		return evolve.WiseStamps
	default:
		return nil
	}
}

// removesDeleted reports whether a delete removes its row. MeltanoLabs' hard_delete
// is only about ACTIVATE_VERSION, and the readers of a table that it made expect to keep such rows.
func (s Settings) removesDeleted(table *evolve.Table) bool {
	if s.HardDeleteScope != "" {
		return s.HardDelete && s.HardDeleteScope == "all"
	}
	return s.HardDelete && (s.DeleteMarker != "" || !table.IsFromMeltanoLabs())
}

// foreignVersion takes another maker's ACTIVATE_VERSION. It reports whether that retires rows, and whether those with no version stay.
func (l *loader) foreignVersion(ctx context.Context, s *stream, table *evolve.Table, version int64) (retires, spared bool, err error) {
	if on := l.settings.ActivateVersion; on != nil && !*on {
		return false, false, nil
	}
	plan, spared := evolve.Inherit(table, version)
	if plan.Table != table {
		err = l.apply(ctx, s, plan)
	}
	return true, spared, err
}

package pipeline

import (
	"fmt"
	"path/filepath"
	"slices"

	"segue/protocol/supervision"
)

// Limits returns what the settings of a tap of ours keep back, and the file that has them. Two URLs have no Path.
func (p *Pipeline) Limits() supervision.PipelineFile {
	config := p.Tap.Config
	f := supervision.PipelineFile{Path: p.Path, Tables: namesIn(config["tables"])}
	if p.Path != "" && p.StatePath != statePath(filepath.Join(filepath.Dir(p.Path), ".segue"), p.Name) {
		f.State = p.StatePath
	}
	for _, table := range namesIn(config["exclude_tables"]) {
		f.Limits = append(f.Limits, "exclude_tables: "+table)
	}
	if schemas := namesIn(config["filter_schemas"]); schemas != nil {
		f.Limits = append(f.Limits, fmt.Sprintf("filter_schemas: %v", slices.Sorted(slices.Values(schemas))))
	}
	if config["new_columns"] == "exclude" {
		f.Limits = append(f.Limits, "new_columns: exclude")
	}
	if p.Catalog != nil {
		f.Limits = append(f.Limits, "a catalog")
	}
	streams, _ := config["streams"].(map[string]any)
	for table, entry := range streams {
		settings, _ := entry.(map[string]any)
		if where, _ := settings["where"].(string); where != "" {
			f.Limits = append(f.Limits, "where for "+table)
		}
		for _, setting := range []string{"exclude_columns", "hash_columns"} {
			for _, column := range namesIn(settings[setting]) {
				f.Limits = append(f.Limits, fmt.Sprintf("%s: %s for %s", setting, column, table))
			}
		}
	}
	slices.Sort(f.Limits)
	return f
}

// namesIn reads a setting that is a list. The tap reports one that is not.
func namesIn(setting any) (names []string) {
	switch list := setting.(type) {
	case []string:
		return list
	case []any:
		for _, name := range list {
			names = append(names, fmt.Sprint(name))
		}
	case string:
		if list != "" {
			return []string{list}
		}
	}
	return names
}

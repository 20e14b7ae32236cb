package supervise

import (
	"maps"
	"slices"

	"segue/protocol"
	"segue/runner/internal/connector"
)

// refuseIgnoredGuards finds Segue's settings for keeping data back in the config of
// another maker's program, which would pass over them and let the data through.
func refuseIgnoredGuards(tap, target *connector.Program) error {
	// Another maker's tap may have a where or an exclude_tables of its own.
	if setting := streamGuard(tap.Config, "exclude_columns", "hash_columns"); setting != "" && !tap.Ours {
		return protocol.Errorf(protocol.ExitUsage, "%s is not one of Segue's taps, and would ignore %s", tap.Name, setting).
			WithRemedy("Use Segue's tap, or deselect the columns in this one's catalog and remove the setting.")
	}
	setting := streamGuard(target.Config, "exclude_columns", "hash_columns", "where")
	if _, excludes := target.Config["exclude_tables"]; excludes && tap.Ours {
		setting = "exclude_tables"
	}
	if setting != "" && !target.Ours {
		return protocol.Errorf(protocol.ExitUsage, "%s has no effect in the target's config", setting).WithRemedy("Move it to the tap's config.")
	}
	return nil
}

// streamGuard returns the path of the first of the settings that a table under streams has, or "".
func streamGuard(config map[string]any, settings ...string) string {
	streams, _ := config["streams"].(map[string]any)
	for _, table := range slices.Sorted(maps.Keys(streams)) {
		own, _ := streams[table].(map[string]any)
		for _, setting := range settings {
			if own[setting] != nil {
				return "streams." + table + "." + setting
			}
		}
	}
	return ""
}

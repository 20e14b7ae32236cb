package capture

import (
	"runtime"
	"time"
)

// The replication methods.
const (
	FullTable   = "FULL_TABLE"
	Incremental = "INCREMENTAL"
	LogBased    = "LOG_BASED"
)

// Settings are those that every tap has.
type Settings struct {
	Name              string                    `json:"name"`
	Tables            []string                  `json:"tables"`
	ExcludeTables     []string                  `json:"exclude_tables"`
	FilterSchemas     []string                  `json:"filter_schemas"`
	ReplicationMethod string                    `json:"replication_method"`
	OnLogLost         string                    `json:"on_log_lost"`
	OnSourceChanged   string                    `json:"on_source_changed"`
	OnSchemaChange    string                    `json:"on_schema_change"`
	Follow            bool                      `json:"follow"`
	MaxRunSeconds     float64                   `json:"max_run_seconds"`
	Workers           int                       `json:"workers"`
	NewColumns        string                    `json:"new_columns"`
	HashKey           string                    `json:"hash_key"`
	StartFrom         string                    `json:"start_from"`
	ProposeKeys       bool                      `json:"propose_keys"`
	Promote           *Promotion                `json:"promote"`
	Streams           map[string]StreamSettings `json:"streams"`
}

// StreamSettings override Settings for one table.
type StreamSettings struct {
	ReplicationMethod string     `json:"replication_method"`
	ReplicationKey    string     `json:"replication_key"`
	LookbackSeconds   *float64   `json:"lookback_seconds"`
	Key               []string   `json:"key"`
	CreatedKey        string     `json:"created_key"`
	DeletedKey        string     `json:"deleted_key"`
	Where             string     `json:"where"`
	ExcludeColumns    []string   `json:"exclude_columns"`
	HashColumns       []string   `json:"hash_columns"`
	UnguardedColumns  []string   `json:"unguarded_columns"`
	Promote           *Promotion `json:"promote"`

	// listed are the columns that a catalog has, and deselected those that it switches off.
	listed, deselected []string
	// optional are the guarded columns that only a wider entry names, and that the table may lack.
	optional []string
	// guards are those that the table had in the last catalog, its own and the inherited.
	guards []guard
}

const defaultLookback = time.Minute

func (s StreamSettings) lookback() time.Duration {
	if s.LookbackSeconds == nil {
		return defaultLookback
	}
	return seconds(*s.LookbackSeconds)
}

// Readers is how many reads may run at once.
func (s Settings) Readers() int {
	if s.Workers > 0 {
		return s.Workers
	}
	return min(runtime.NumCPU(), 8)
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

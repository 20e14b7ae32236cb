package supervision

// SyncOptions are the flags of a pipeline that is given as two URLs. Its destination remembers them.
type SyncOptions struct {
	// Tables are globs, sorted; none means every table.
	Tables []string `json:"tables,omitempty"`
	// Method is "full", "incremental" or "log".
	Method     string `json:"method"`
	HardDelete bool   `json:"hard_delete"`
	// Superseded is set once the pipeline has run from a file or in a pipe, whose settings may differ.
	// HardDelete is then as in that run.
	Superseded bool `json:"superseded,omitempty"`
}

// StoredPipeline is what a destination knows of a pipeline.
type StoredPipeline struct {
	Name string `json:"name"`
	// Server is the source's, as the tap's state has it.
	Server string `json:"server,omitempty"`
	// Tables are those in the state, or, if it was reset, those that were loaded. Each is spelled schema-table.
	Tables []string `json:"tables,omitempty"`
	// Method is the one that the state shows, spelled as in SyncOptions. It is empty if there is no state.
	Method string `json:"method,omitempty"`
	// Guarded is set if rows or columns of any of those tables are kept back.
	Guarded bool `json:"guarded,omitempty"`
	// Sync is nil unless the destination remembers a run from two URLs.
	Sync *SyncOptions `json:"sync,omitempty"`
	// File is nil unless the last file that ran the pipeline keeps something back.
	File *PipelineFile `json:"file,omitempty"`
}

// StoredPipelines is what a target's pipelines subcommand prints.
type StoredPipelines struct {
	// Server and ControlSchema identify the place in which these pipelines keep their states.
	Server        string           `json:"server"`
	ControlSchema string           `json:"control_schema"`
	Pipelines     []StoredPipeline `json:"pipelines"`
	// Stateless is set if the pipeline that asks has no state, and Occupied if there are then tables that its first run could meet.
	Stateless bool `json:"stateless,omitempty"`
	Occupied  bool `json:"occupied,omitempty"`
}

// Find returns nil if no pipeline has the name.
func (s StoredPipelines) Find(name string) *StoredPipeline {
	for _, p := range s.Pipelines {
		if p.Name == name {
			return &p
		}
	}
	return nil
}

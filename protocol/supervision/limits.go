package supervision

// PipelineFile is the file that last ran a pipeline, with the settings by which it keeps data back.
// The destination remembers it, so that neither two URLs nor another file can lift those unnoticed.
type PipelineFile struct {
	// Path is absolute. State is the path of the state file, if the pipeline file names one.
	Path  string `json:"path"`
	State string `json:"state,omitempty"`
	// Tables are globs; none means every table.
	Tables []string `json:"tables,omitempty"`
	// Limits describe the other settings, one for each name in a list. They hold no condition or key.
	Limits []string `json:"limits,omitempty"`
}

// KeepsBack reports whether the file replicates less than all that its source has. It is false for nil.
func (f *PipelineFile) KeepsBack() bool { return f != nil && len(f.Tables)+len(f.Limits) > 0 }

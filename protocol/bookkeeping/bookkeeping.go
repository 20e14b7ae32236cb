// Package bookkeeping names what Segue's targets add to a destination. Taps need the names too, since a source can be one.
package bookkeeping

const (
	// ControlPrefix starts the name of every control table.
	ControlPrefix = "_segue_"
	// VersionColumn is in every table that a target loads.
	VersionColumn = "_sdc_table_version"
	// The views of a preview are in a schema whose name ends with PreviewSuffix, or else have names that start with PreviewPrefix.
	PreviewSuffix = "_preview"
	PreviewPrefix = "_preview_"
)

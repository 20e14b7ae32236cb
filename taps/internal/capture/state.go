package capture

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"segue/protocol"
	"segue/protocol/supervision"
)

// stateFormat is the version of what is saved under "segue".
const stateFormat = 2

// state is the value of a STATE message.
type state struct {
	Bookmarks map[string]bookmark `json:"bookmarks"`
	Segue     *checkpoint         `json:"segue,omitempty"`

	// Reset is in place of Segue after `segue state reset`: the old checkpoint, which is kept for its guards.
	Reset *checkpoint `json:"replaced,omitempty"`

	// inherited is set in place of Segue for another tap's state.
	inherited *inheritance
	// replaced is set in place of Segue for the state that --full-refresh puts aside.
	replaced *checkpoint
}

// bookmark is the part of a table's state that users and other programs read and edit.
type bookmark struct {
	Version             int64           `json:"version"`
	ReplicationKey      string          `json:"replication_key,omitempty"`
	ReplicationKeyValue json.RawMessage `json:"replication_key_value,omitempty"`
	CreatedKey          string          `json:"created_key,omitempty"`
	CreatedKeyValue     json.RawMessage `json:"created_key_value,omitempty"`
}

// checkpoint is the log position and all that must agree with it. What varies
// is in an array, because Meltano merges objects with their older selves.
type checkpoint struct {
	Format int    `json:"format"`
	Epoch  string `json:"epoch"`
	// Lineage is the pipeline's first epoch. Later epochs keep it, so that a destination knows whose tables it holds.
	Lineage string `json:"lineage"`
	Server  string `json:"server"`
	// Evidence tells, with Server, whether a source is the one that the state was saved on.
	Evidence *evidence `json:"evidence,omitempty"`
	Position string    `json:"position"`
	// Handled is the ID of the last request that was taken.
	Handled int64 `json:"handled"`
	// Refused has the latest refusals, so that no process can see a request as taken without seeing its refusal.
	Refused []supervision.Refusal `json:"refused,omitempty"`
	Tables  []*tracked            `json:"tables"`
	// Guarded has the tables that hold values which the settings keep back.
	Guarded []guardRecord `json:"guarded"`
	// ExcludesNewColumns tells `segue state reset` that the tables' columns must be remembered.
	ExcludesNewColumns bool `json:"excludes_new_columns"`
	// Former are the last epoch's streams, until this one has its own.
	Former []formerStream `json:"former,omitempty"`
	// Erasures are those of the last epoch's tables that this one has yet to find.
	Erasures []earlierErasure `json:"erasures,omitempty"`
	// Parts share out the ranges of the passes. Only the last state of a plan has them.
	Parts []supervision.Part `json:"parts,omitempty"`
}

// tracked is what is saved of one selected table.
type tracked struct {
	Stream  string `json:"stream"`
	TableID string `json:"table_id"`
	// FirstName keeps a renamed table selected.
	FirstName *tableName `json:"first_name,omitempty"`
	Source    *Table     `json:"source"`
	layout
	erasure
	cascadeState
	Shape int64 `json:"shape"`
	// Named is the Shape at which the catalog last gave the name.
	Named int64 `json:"named,omitempty"`
	// WireIDs maps source ids to wire ids once another table has taken this one's place.
	WireIDs map[string]string `json:"wire_ids,omitempty"`
	// Special lists the source ids of columns that have held a special value.
	Special       []string `json:"special,omitempty"`
	Version       int64    `json:"version"`
	VersionReason string   `json:"version_reason,omitempty"`
	// Admitted is the Coverage for which older transactions were waited out.
	Admitted string `json:"admitted,omitempty"`
	// Stale is why the table waits for a copy. Until that starts, its log is ignored.
	Stale string `json:"stale,omitempty"`
	Pass  *pass  `json:"pass,omitempty"`
	// Ahead is set while rows have been read that the log has yet to reach, and Reshaped once the log has changed the table since.
	Ahead    bool `json:"ahead,omitempty"`
	Reshaped bool `json:"reshaped,omitempty"`
	// Activated is the version of the last ACTIVATE_VERSION.
	Activated int64 `json:"activated,omitempty"`
	// Resend is why on_schema_change has the table copied, and ResendNext why the next run must. The log goes on meanwhile.
	Resend     string `json:"resend,omitempty"`
	ResendNext string `json:"resend_next,omitempty"`
	// Refill is why the table is copied once its pass has ended, by when all its fields' types are known.
	Refill string `json:"refill,omitempty"`
	// UsedNames are those that columns have given up, which a target that goes by names still has.
	UsedNames []string `json:"used_names,omitempty"`
	// Backfills are the conditions of rows that wait to be read again.
	Backfills []string `json:"backfills,omitempty"`
	// Midnights are the source ids of the dates that are sent as times, as the tap before this one sent them.
	Midnights []string `json:"midnights,omitempty"`
	// Skips is set while start_from has yet to stand in for the first copy.
	Skips bool `json:"skips,omitempty"`
	// Unproven is set while the log being read may be older than the table's shape.
	Unproven bool `json:"unproven,omitempty"`
	// Predates is set on a table from a state of format 1, when no guard followed values, until it has met a catalog.
	Predates bool `json:"predates,omitempty"`
}

// pass is a reading of a table that is under way.
type pass struct {
	// Ranges are still to be read. With none left, the pass ends once the log has caught up.
	Ranges []Range `json:"ranges"`
	Rows   int64   `json:"rows"`
	// Queued is when the pass became due, in Unix milliseconds. A bounded run reads the oldest pass first.
	Queued int64 `json:"queued,omitempty"`
	// Partial is set when the pass reads only some rows, by Cursors or by Where, and so retires none.
	Partial bool         `json:"partial,omitempty"`
	Cursors []cursorPass `json:"cursors,omitempty"`
	Where   string       `json:"where,omitempty"`
	// Snapshot names what a keyless table was read from.
	Snapshot string `json:"snapshot,omitempty"`
}

// parseState reads a state, which may be nil or another tap's.
func parseState(value json.RawMessage) (state, error) {
	var saved state
	if value == nil {
		return saved, nil
	}
	var head struct {
		Segue struct{ Format int }
	}
	if err := json.Unmarshal(value, &head); err == nil && head.Segue.Format > stateFormat {
		return saved, protocol.Errorf(protocol.ExitUsage, "the state has format %d, and this version reads up to %d",
			head.Segue.Format, stateFormat).WithRemedy("Upgrade Segue.")
	}
	err := json.Unmarshal(value, &saved)
	if err == nil && saved.Segue != nil {
		err = saved.Segue.validate()
	} else if err == nil && saved.Reset != nil {
		if saved.Reset.validate() != nil {
			saved.Reset.Tables = nil // A reset is also the way out of a corrupt state.
		}
	} else if err == nil {
		err = json.Unmarshal(value, &saved.inherited)
	}
	if err != nil {
		return saved, unreadableState(err)
	}
	return saved, nil
}

func unreadableState(err error) error {
	return protocol.Errorf(protocol.ExitUsage, "the state cannot be read: %w", err).
		WithRemedy("Restore an earlier state, or run without one to copy every table again.")
}

// upgrade brings a checkpoint of an older format up to date.
func (c *checkpoint) upgrade() {
	if c.Format == 1 {
		c.spareGuards()
	}
	for _, t := range c.Tables {
		if t != nil && c.Format == 1 {
			t.Predates = true
		}
	}
	if c.Guarded == nil {
		c.Guarded = []guardRecord{}
	}
	c.Format, c.Lineage = stateFormat, cmp.Or(c.Lineage, c.Epoch)
}

func (c *checkpoint) validate() error {
	if c.Format < 1 || c.Epoch == "" {
		return fmt.Errorf("%q lacks its format or epoch", "segue")
	}
	for i, t := range c.Tables {
		if t == nil || t.Source == nil || t.Stream == "" {
			return fmt.Errorf("table %d is incomplete", i+1)
		}
		if len(t.Cursors) > 2 || t.Pass != nil && len(t.Pass.Cursors) > len(t.Cursors) {
			return fmt.Errorf("%s has too many cursors", t.Stream)
		}
		if slices.ContainsFunc(t.Source.KeyColumns(), func(i int) bool { return i < 0 || t.Source.Promoted(i) }) {
			return fmt.Errorf("the key of %s, %q, names an unknown column", t.Stream, t.Source.Key)
		}
		for _, id := range t.columnIDs() {
			if t.Source.ColumnByID(id) < 0 {
				return fmt.Errorf("%s names an unknown column, %q", t.Stream, id)
			}
		}
	}
	return nil
}

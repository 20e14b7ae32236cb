package load

import (
	"context"
	"database/sql"
	"encoding/json"
	"maps"
	"slices"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

// syncsTable remembers the flags of pipelines that are given as two URLs, and what a pipeline's
// file keeps back. Both are kept apart from the state, which can be reset. The first such pipeline makes the table.
var syncsTable = controlTable{"syncs", []string{"pipeline text", "definition text"}, []string{"pipeline"}}

// syncRecord is a row of syncsTable. Its Method is empty if the pipeline has never run from two URLs.
type syncRecord struct {
	supervision.SyncOptions
	// Server is the source's.
	Server string                    `json:"server"`
	File   *supervision.PipelineFile `json:"file,omitempty"`
}

// syncRecords returns every pipeline's record, by name.
func (c *control) syncRecords(ctx context.Context) (map[string]syncRecord, error) {
	records := map[string]syncRecord{}
	if found, err := c.Dialect.Describe(ctx, c.name(syncsTable)); found == nil || err != nil {
		return records, err
	}
	err := Query(ctx, c.Conn, func(rows *sql.Rows) error {
		var name string
		var definition []byte
		var record syncRecord
		err := rows.Scan(&name, &definition)
		if err == nil {
			err = json.Unmarshal(definition, &record)
		}
		records[name] = record
		return err
	}, c.spell(syncsTable, "SELECT pipeline, definition FROM @"))
	return records, err
}

// syncToRemember returns what this run should store with its first state, or nil.
func (c call) syncToRemember(ctx context.Context) (*syncRecord, error) {
	records, err := c.control.syncRecords(ctx)
	if err != nil {
		return nil, err
	}
	record, known := records[c.control.pipeline]
	if c.IsSet("pipeline-file") {
		record.File = nil
		if err := json.Unmarshal([]byte(c.String("pipeline-file")), &record.File); err != nil {
			return nil, protocol.Errorf(protocol.ExitUsage, "--pipeline-file: %w", err)
		}
		if !record.File.KeepsBack() {
			record.File = nil
		}
	}
	switch {
	case c.IsSet("sync"):
		record.SyncOptions = supervision.SyncOptions{}
		if err := json.Unmarshal([]byte(c.String("sync")), &record.SyncOptions); err != nil {
			return nil, protocol.Errorf(protocol.ExitUsage, "--sync: %w", err)
		}
	case known || record.File != nil:
		record.HardDelete, record.Superseded = c.settings.HardDelete, true
	default:
		return nil, nil
	}
	if len(records) == 0 {
		err = c.control.createOnDemand(ctx, syncsTable)
	}
	return &record, err
}

// rememberSync stores the run's flags in the transaction of its first state, so a run that cannot start changes none.
func (l *loader) rememberSync(ctx context.Context, state []byte) error {
	record := l.unsavedSync
	if record == nil {
		return nil
	}
	l.unsavedSync, record.Server = nil, supervision.ReadState(state).Server
	definition, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := l.begin(ctx); err != nil {
		return err
	}
	if _, err := l.exec(ctx, syncsTable, "DELETE FROM @ WHERE pipeline = ?", l.pipeline); err != nil {
		return err
	}
	return l.insert(ctx, syncsTable, l.pipeline, string(definition))
}

// printPipelines lists the pipelines that have committed a state here, whatever the name in the settings.
func (c *control) isStateless(ctx context.Context) (bool, error) {
	found := false
	err := c.query(ctx, pipelinesTable, "SELECT 1 FROM @ WHERE pipeline = ? AND state IS NOT NULL", func(*sql.Rows) error {
		found = true
		return nil
	})
	return !found && err == nil, err
}

func printPipelines(ctx context.Context, c call) error {
	all := supervision.StoredPipelines{Server: c.control.Server, ControlSchema: c.control.ControlSchema, Pipelines: []supervision.StoredPipeline{}}
	var err error
	if all.Stateless, err = c.control.isStateless(ctx); all.Stateless {
		all.Occupied, err = c.control.Dialect.HasTables(ctx)
	}
	if err != nil {
		return err
	}
	if !c.control.exists {
		return c.print(all)
	}
	states := map[string]supervision.TapState{}
	err = Query(ctx, c.control.Conn, func(rows *sql.Rows) error {
		var name string
		var state []byte
		err := rows.Scan(&name, &state)
		states[name] = supervision.ReadState(state)
		return err
	}, c.control.spell(pipelinesTable, "SELECT pipeline, state FROM @ WHERE state IS NOT NULL OR committed_at IS NOT NULL"))
	if err != nil {
		return err
	}
	records, err := c.control.syncRecords(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(states)) {
		stored := describePipeline(name, states[name])
		if record, known := records[name]; known {
			if record.Method != "" {
				stored.Sync = &record.SyncOptions
			}
			if stored.File = record.File; stored.Server == "" {
				stored.Server = record.Server
			}
		}
		if stored.Tables == nil {
			if err := c.control.describeLoaded(ctx, &stored); err != nil {
				return err
			}
		}
		all.Pipelines = append(all.Pipelines, stored)
	}
	return c.print(all)
}

func describePipeline(name string, state supervision.TapState) supervision.StoredPipeline {
	stored := supervision.StoredPipeline{Name: name, Server: state.Server, Guarded: slices.ContainsFunc(state.Tables, supervision.TableState.IsGuarded)}
	switch {
	case state.Position != "":
		stored.Method = "log"
	case slices.ContainsFunc(state.Tables, func(t supervision.TableState) bool { return t.Method == "INCREMENTAL" }):
		stored.Method = "incremental"
	case state.Epoch != "":
		stored.Method = "full"
	}
	for _, table := range state.Tables {
		stored.Tables = append(stored.Tables, table.Source.Schema+"-"+table.Source.Name)
	}
	return stored
}

// describeLoaded fills in, from the control tables, what a state that was reset no longer tells.
func (c *control) describeLoaded(ctx context.Context, stored *supervision.StoredPipeline) error {
	tables, err := c.of(evolve.Pipeline{Control: c.ControlSchema, Name: stored.Name}).tables(ctx)
	for _, t := range tables {
		stored.Tables = append(stored.Tables, t.Stream)
		stored.Guarded = stored.Guarded || !t.Dropped && !t.Aside && t.Owner != nil && t.Owner.Guards != ""
	}
	return err
}

package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"segue/protocol"
	"segue/protocol/supervision"
)

// Recognizer is a Source that can tell whether it is the database that a state was saved on.
// Any other Source is that database only if its Server is the same.
type Recognizer interface {
	// Recognize compares the database with saved, and brings Server and Traits up to date. It asks
	// the server anew each time, since a pool can reconnect to another one without a word.
	// On a first run saved.Server is empty, and the verdict is ignored.
	Recognize(ctx context.Context, saved SavedSource) (Verdict, error)
	// Traits returns what later runs need besides Server to recognize the database. It is kept in the state.
	Traits(catalog []*Table) string
}

// SavedSource is what a state knows of the database that it was saved on.
type SavedSource struct {
	Server string
	// Traits is empty in a state of format 1.
	Traits   string
	Position string
	Tables   []*Table
	// Sampled is set if the state has rows that a DoubtUnlessSameRows can be settled by.
	Sampled bool
	// Catalog returns the tables that the source has now. It reads them at most once.
	Catalog func() ([]*Table, error)
}

// SharesTable reports whether the source still has one of the saved tables. It is
// for sources in which id gives a value that no table of an unrelated database has.
func (o SavedSource) SharesTable(id func(*Table) string) (bool, error) {
	catalog, err := o.Catalog()
	known := map[string]bool{}
	for _, table := range o.Tables {
		known[id(table)] = id(table) != ""
	}
	return slices.ContainsFunc(catalog, func(table *Table) bool { return known[id(table)] }), err
}

// Kinship is how a source is related to the database that a state was saved on.
type Kinship int

const (
	// Unrelated is another database, to which on_source_changed applies.
	Unrelated Kinship = iota
	// Descended is a replica, or a restore of the database's files. It may lack the latest changes,
	// so its tables are copied again unless its log can prove that it does not.
	Descended
	// Identical is the database itself.
	Identical
)

// Doubt is a condition on which a Verdict holds. The engine tests it, and takes the source for Unrelated if it fails.
type Doubt int

const (
	// NoDoubt is for proof.
	NoDoubt Doubt = iota
	// DoubtIfEmptied is for evidence that a dump of the schema alone would carry over too.
	DoubtIfEmptied
	// DoubtUnlessSameRows is for evidence that two unrelated databases can share. It needs a Sampler.
	DoubtUnlessSameRows
)

// Verdict is a Recognizer's answer.
type Verdict struct {
	Kinship Kinship
	Doubt   Doubt
	// Change says what is different, where the two values of Server do not show it.
	Change string
}

// evidence is what the state keeps to recognize its source by. No member is
// left out when empty, or Meltano's merge would keep an older value.
type evidence struct {
	Traits  string   `json:"traits"`
	Samples []sample `json:"samples"`
}

const changedSourceRemedy = "If that is a mistake, point the tap at the former database. To replace the destination's rows with this one's, " +
	"run once with --full-refresh. Set on_source_changed: recopy to allow it every time."

// errReplaced ends a connection whose source is no longer what was opened. The next connection decides what follows.
var errReplaced = errors.New("the source was replaced during the run")

// recognize compares the connected source with the state's, and settles any doubt.
func (e *engine) recognize(ctx context.Context, catalog func() ([]*Table, error)) (verdict Verdict, err error) {
	saved := SavedSource{Server: e.checkpoint.Server, Position: e.checkpoint.Position, Catalog: catalog}
	if kept := e.checkpoint.Evidence; kept != nil {
		saved.Traits, saved.Sampled = kept.Traits, len(kept.Samples) > 0
	}
	for _, s := range e.streams {
		saved.Tables = append(saved.Tables, s.Source)
	}
	if recognizer, ok := e.source.(Recognizer); ok {
		if verdict, err = recognizer.Recognize(ctx, saved); err != nil {
			return verdict, fmt.Errorf("identifying the source: %w", err)
		}
	} else if saved.Server == e.source.Server() {
		verdict.Kinship = Identical
	}
	if saved.Server == "" {
		return Verdict{Kinship: Identical}, nil
	}
	if verdict.Change == "" {
		verdict.Change = fmt.Sprintf("the state was saved on %s, and this is %s", saved.Server, e.source.Server())
	}
	if verdict.Kinship == Unrelated || verdict.Doubt == NoDoubt {
		return verdict, nil
	}
	tables, err := catalog()
	if err != nil {
		return verdict, err
	}
	objection, err := e.compareRows(ctx, tables, verdict.Doubt)
	if objection != "" {
		verdict.Kinship, verdict.Change = Unrelated, verdict.Change+"; "+objection
	}
	return verdict, err
}

// refuseChange returns the error for an Unrelated source, or nil if the run may copy it.
func (e *engine) refuseChange(change string) error {
	if e.settings.OnSourceChanged == "recopy" || e.hasLoadedNothing() {
		return nil
	}
	return protocol.Errorf(protocol.ExitLogLost, "%s: %s", supervision.SourceChanged, change).WithRemedy(changedSourceRemedy)
}

// hasLoadedNothing reports whether the pipeline has yet to get as far as its first table.
func (e *engine) hasLoadedNothing() bool {
	return len(e.streams) == 0 && e.checkpoint.Epoch == e.checkpoint.Lineage
}

// changeSource applies on_source_changed.
func (e *engine) changeSource(change string) error {
	if err := e.refuseChange(change); err != nil {
		return err
	}
	if e.hasLoadedNothing() {
		e.forgetPosition()
		return nil
	}
	e.logger.Warn("copying the tables again, since " + supervision.SourceChanged + ": " + change)
	e.forgetPosition()
	e.startEpoch()
	return nil
}

// vetSource refuses a source that the run must not read, before the run changes anything. It
// reports whether the source is a replica or a restore, of which the log is to be the judge.
func (e *engine) vetSource(ctx context.Context) (moved bool, err error) {
	catalog, err := e.source.Tables(ctx)
	if err != nil {
		return false, err
	}
	if !e.checked {
		if err := e.requireTables(ctx, catalog); err != nil {
			return false, err
		}
		if err := e.refuseSlips(ctx, catalog); err != nil {
			return false, err
		}
	}
	verdict, err := e.recognize(ctx, given(catalog))
	switch {
	case err != nil:
	case verdict.Kinship == Unrelated:
		err = e.changeSource(verdict.Change)
	case verdict.Kinship == Descended && (e.checkpoint.Position == "" || !e.selection.wantsLog()):
		err = e.recoverFrom(&LostError{Reason: "the source has failed over, or was restored or moved: " + verdict.Change, Restored: true})
	}
	e.passOnStreams(catalog)
	e.opened = identityOf(e.source, catalog)
	return verdict.Kinship == Descended, err
}

// sourceIdentity is what the state is to say of a source, once the run has accepted it.
type sourceIdentity struct{ server, traits string }

func identityOf(source Source, catalog []*Table) sourceIdentity {
	now := sourceIdentity{server: source.Server()}
	if recognizer, ok := source.(Recognizer); ok {
		now.traits = recognizer.Traits(catalog)
	}
	return now
}

func (c *checkpoint) setSource(now sourceIdentity) {
	if c.Evidence == nil {
		c.Evidence = &evidence{}
	}
	c.Server, c.Evidence.Traits = now.server, now.traits
}

// confirmSource follows each reading of the catalog, and keeps a run from acting on another database's.
func (e *engine) confirmSource(ctx context.Context, catalog []*Table) error {
	verdict, err := e.recognize(ctx, given(catalog))
	switch {
	case err != nil:
		return err
	case verdict.Kinship == Identical:
		e.checkpoint.setSource(identityOf(e.source, catalog))
		return nil
	case verdict.Kinship == Unrelated:
		if err := e.refuseChange(verdict.Change); err != nil {
			return err
		}
	case e.log != nil || !e.settings.Follow:
		// The state keeps naming the former server, so the next connection finds the move and mends it.
		return nil
	}
	return fmt.Errorf("%w: %s", errReplaced, verdict.Change)
}

func given(catalog []*Table) func() ([]*Table, error) {
	return func() ([]*Table, error) { return catalog, nil }
}

package capture

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"segue/protocol/supervision"
)

// maxCascadeSteps is about the number of scans of a table in a destination that cost as much as one copy of it.
const maxCascadeSteps = 200

// sendCascades has the target repeat the waiting cascades. A table whose rows it could not find is copied again.
func (e *engine) sendCascades(ctx context.Context) error {
	if len(e.cascades) == 0 {
		return nil
	}
	// Rows that wait for values may be among those that a cascade has to find.
	if err := e.completeAll(ctx); err != nil {
		return err
	}
	for _, p := range e.cascades {
		if err := e.sendCascade(p); err != nil {
			return err
		}
	}
	e.cascades, e.cascadeBytes = nil, 0
	return e.flush()
}

func (e *engine) sendCascade(p *parentChanges) (err error) {
	first := consequence{p.Cascade, p.action()}
	child := e.loggedStream(p.Child)
	if child != nil && child.ignores(first) {
		e.copyFollowers(first, "its parent's key was changed by a cascade")
		return nil
	}
	obstacle := e.cascadeObstacle(first)
	if obstacle == "" {
		obstacle = p.valueObstacle(child)
	}
	if obstacle != "" {
		e.copyAfterCascade(first.Cascade, first.action, obstacle)
		return nil
	}
	message := supervision.Cascade{Type: "CASCADE", Stream: child.Stream}
	if message.Steps, err = e.planCascade(first); err != nil {
		return err
	}
	if err := p.encodeValues(child, &message); err != nil {
		// The encoder's error may quote a guarded value.
		e.copyAfterCascade(first.Cascade, first.action, "its parent's key does not suit its columns")
		return nil
	}
	line, err := json.Marshal(message)
	e.out, e.dirty = append(append(e.out, line...), '\n'), true
	return err
}

// planCascade returns the steps that the target can take from first on, and announces their streams.
func (e *engine) planCascade(first consequence) (steps []supervision.CascadeStep, err error) {
	planned := []consequence{first}
	for i := 0; i < len(planned); i++ {
		c := planned[i]
		s := e.loggedStream(c.Child)
		if s.endDistinct(); s.encoder == nil {
			if err := s.announce(); err != nil {
				return nil, err
			}
		}
		s.cascadeSteps++
		step := supervision.CascadeStep{
			Stream: s.Stream, Version: s.Version, Columns: s.wireNames(c.Columns), Action: c.action, Caseless: c.Comparison == CaselessText,
		}
		if i > 0 {
			parent := e.loggedStream(c.Parent)
			step.Parent, step.References = parent.Stream, parent.wireNames(c.References)
		}
		if steps = append(steps, step); c.action != supervision.DeleteRows {
			e.copyFollowers(c, "its parent's key was changed by a cascade")
			continue
		}
		for _, next := range e.followers(c) {
			// A self-reference comes twice: first for the logged keys, and then for the rows that those took with them.
			if slices.Contains(planned[1:], next) {
				continue
			}
			if obstacle := e.chainObstacle(s, next); obstacle != "" {
				e.copyAfterCascade(next.Cascade, next.action, obstacle)
			} else {
				planned = append(planned, next)
			}
		}
	}
	return steps, nil
}

// cascadeObstacle says why the target cannot apply c to its child, given the parents' values, or returns "".
func (e *engine) cascadeObstacle(c consequence) string {
	s := e.loggedStream(c.Child)
	switch {
	case s == nil || !s.Live():
		return "the table between it and a changed parent is not read from the log, or waits for a copy"
	case !e.exactlyOnce:
		return "only Segue's targets, under segue run, can repeat a cascade"
	case s.cascadeSteps >= maxCascadeSteps:
		return "so many did that a copy costs less"
	case len(s.Key) == 0 && s.Pass != nil:
		return "it has no key, and was being copied"
	}
	if obstacle := s.matchObstacle(c.Columns, c.Comparison); obstacle != "" || c.action == supervision.DeleteRows {
		return obstacle
	}
	ids := s.columnIDsOf(c.Columns)
	shared := slices.ContainsFunc(e.sourceCascades(), func(other *Cascade) bool {
		return other != c.Cascade && other.Child == c.Child && overlaps(other.Columns, c.Columns)
	})
	switch {
	case s.dependsOn(c.Cascade):
		return "its where, deleted_key or generated columns may depend on the foreign key"
	case c.action == supervision.SetNull && (shared || overlaps(ids, s.Key)):
		return "the columns that were set to NULL are part of another key"
	case c.action == supervision.UpdateRows && s.Cascaded != "":
		// The rows that an earlier cascade left behind could end under the same key as others.
		return "it already waits for a copy"
	case c.action == supervision.UpdateRows && s.MayBeAhead():
		// A row that was read after the update may already have met an earlier cascade under its new value.
		return "its parent's key changed while it was being read"
	}
	return ""
}

// chainObstacle is cascadeObstacle for a foreign key whose parent rows the target has to find in parent.
func (e *engine) chainObstacle(parent *Stream, c consequence) string {
	if parent.MayBeAhead() || parent.Cascaded != "" || parent.Filter != "" || parent.Deleted != "" {
		return "the destination may lack some of its deleted parents"
	}
	if obstacle := e.cascadeObstacle(c); obstacle != "" {
		return obstacle
	}
	if obstacle := parent.matchObstacle(c.References, c.Comparison); obstacle != "" {
		return obstacle
	}
	child := e.loggedStream(c.Child)
	references := parent.columnIDsOf(c.References)
	for i, id := range child.columnIDsOf(c.Columns) {
		if slices.Contains(child.Hashed, id) != slices.Contains(parent.Hashed, references[i]) {
			return "only one side of the foreign key is hashed"
		}
	}
	return ""
}

// matchObstacle says why the destination cannot compare the columns as the source does, or returns "".
func (s *Stream) matchObstacle(columns []string, how Comparison) string {
	ids := s.columnIDsOf(columns)
	switch {
	case slices.Contains(ids, "") || overlaps(ids, s.Omitted):
		return "the destination lacks a column of the foreign key"
	case how == UnknownComparison || how == CaselessText && overlaps(ids, s.Hashed):
		return "the destination cannot compare the foreign key as the source does"
	case how != ExactValues && !s.holdsPlainText(ids):
		return "the foreign key is not known to hold only plain ASCII, so its collation may matter"
	}
	return ""
}

// valueObstacle says why the parents' values will not do for finding or changing the child's rows, or returns "".
func (p *parentChanges) valueObstacle(child *Stream) string {
	for i, name := range p.Columns {
		if p.Comparison == ExactValues || !child.isText(name) {
			continue
		}
		if slices.ContainsFunc(p.old, func(old Row) bool { return !isPlainText(old[i]) }) {
			return "its parent's key is not plain ASCII, so its collation may matter"
		}
		if p.updated != nil && p.Comparison == CaselessText && !bytes.Equal(p.old[0][i], p.updated[i]) && bytes.EqualFold(p.old[0][i], p.updated[i]) {
			return "its parent's key changed only in case"
		}
	}
	return ""
}

// ignores reports whether c changes nothing that is sent of the table.
func (s *Stream) ignores(c consequence) bool {
	isSent := func(id string) bool { return !slices.Contains(s.Omitted, id) }
	return c.action != supervision.DeleteRows && !slices.ContainsFunc(s.columnIDsOf(c.Columns), isSent) && !s.dependsOn(c.Cascade)
}

// dependsOn reports whether a change of c's columns can change more of what is sent than those columns. It errs toward yes.
func (s *Stream) dependsOn(c *Cascade) bool {
	where := strings.ToLower(s.settings.Where)
	return c.Computed || s.Filter != "" && where == "" || s.Deleted != "" && slices.Contains(s.columnIDsOf(c.Columns), s.Deleted) ||
		slices.ContainsFunc(c.Columns, func(name string) bool { return strings.Contains(where, strings.ToLower(name)) })
}

// encodeValues spells the parents' values as the child's columns are sent, and so hashes them where those are hashed.
func (p *parentChanges) encodeValues(child *Stream, message *supervision.Cascade) (err error) {
	message.Keys, message.Set = make([][]json.RawMessage, len(p.old)), map[string]json.RawMessage{}
	for i, name := range p.Columns {
		fields, position := child.encoder.logged.all, child.Source.ColumnIndex(name)
		encode := fields[slices.IndexFunc(fields, func(f field) bool { return f.position == position })].encode
		for row, old := range p.old {
			value, err := encode(nil, old[i])
			if err != nil {
				return err
			}
			message.Keys[row] = append(message.Keys[row], value)
		}
		if p.action() != supervision.UpdateRows || p.updated[i] != nil && bytes.Equal(p.old[0][i], p.updated[i]) {
			continue
		}
		value := []byte("null")
		if p.updated[i] != nil {
			if value, err = encode(nil, p.updated[i]); err != nil {
				return err
			}
		}
		message.Set[child.Source.wireName(name)] = value
	}
	return nil
}

// columnIDsOf gives "" for a name that the table lacks.
func (s *Stream) columnIDsOf(names []string) []string {
	ids := make([]string, len(names))
	for i, name := range names {
		if position := s.Source.ColumnIndex(name); position >= 0 {
			ids[i] = s.Source.Columns[position].ID
		}
	}
	return ids
}

func (s *Stream) wireNames(names []string) (wire []string) {
	for _, name := range names {
		wire = append(wire, s.Source.wireName(name))
	}
	return wire
}

package capture

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"

	"segue/protocol"
)

// settle brings the streams in line with a catalog. The log must have been
// drained past the moment at which the catalog was read.
func (e *engine) settle(ctx context.Context, catalog []*Table) error {
	listed := catalog
	if identifier, ok := e.source.(Identifier); ok {
		var complete bool
		catalog, complete = identifier.Identify(catalog, e.streams)
		e.lookAgain = !complete
	}
	matched := e.match(catalog)
	e.selection.selectChildren(catalog, matched)
	guards := e.followGuards(listed, catalog, matched, e.newComparer(ctx))
	taken := map[*Table]bool{}
	var kept []*Stream
	var release []*Table
	for _, s := range e.streams {
		now := matched[s]
		if s.unsettled {
			// The log has shown a newer shape than this catalog may hold.
			taken[now], kept = true, append(kept, s)
			continue
		}
		selected := false
		if now != nil {
			s.settings, selected = e.chooseGuarded(guards, s.names(now)...)
		}
		wasLogged := s.Method == LogBased
		var err error
		if selected {
			taken[now], kept = true, append(kept, s)
			err = e.settleStream(s, now)
		} else {
			// If the settings still select the table, only an inherited guard keeps it out.
			err = e.drop(s, now != nil && guards.byName[nameOf(now)].selected)
		}
		if err != nil {
			return err
		}
		if now != nil && now.Coverage != "" && wasLogged && (!selected || s.Method != LogBased) {
			release = append(release, now)
		}
	}
	e.streams = kept

	for _, now := range catalog {
		if now.Coverage != "" && now.LogObstacle != "" && !slices.Contains(release, now) {
			release = append(release, now)
		}
		if taken[now] {
			continue
		}
		if own, selected := e.chooseGuarded(guards, nameOf(now)); selected {
			if err := e.add(now, own); err != nil {
				return err
			}
		}
	}
	e.indexStreams()
	if provisioner, ok := e.source.(Provisioner); ok && len(release) > 0 && !e.dryRun && !e.survey.active() {
		return provisioner.Release(ctx, release)
	}
	return nil
}

// match finds each stream's table. A stream stays with its name while any table
// has that name, and otherwise follows its table through a rename.
func (e *engine) match(catalog []*Table) map[*Stream]*Table {
	byName, byID := map[tableName]*Table{}, map[string]*Table{}
	for _, table := range catalog {
		byName[nameOf(table)], byID[table.ID] = table, table
	}
	matched := map[*Stream]*Table{}
	for _, s := range e.streams {
		if table := byName[nameOf(s.Source)]; table != nil {
			matched[s] = table
			delete(byID, table.ID)
		}
	}
	for _, s := range e.streams {
		if matched[s] == nil {
			matched[s] = byID[s.Source.ID]
		}
	}
	return matched
}

func (e *engine) settleStream(s *Stream, now *Table) error {
	if now = s.withFields(now); now.ID != s.Source.ID {
		s.Recopy("another table took its name")
	} else if reason := e.source.Rewritten(s.Source, now); reason != "" {
		s.Recopy(reason)
	}
	s.Unproven = false
	l, err := e.layOut(s, now)
	if err != nil {
		return err
	}
	if l.Method == LogBased && !s.admissible {
		s.Recopy("the log did not cover it all the time")
	}
	err = s.adopt(now, l)
	s.Predates, e.dirty = false, e.dirty || s.Predates
	return err
}

// layOut applies the settings to what the catalog says of the stream's table.
func (e *engine) layOut(s *Stream, now *Table) (layout, error) {
	wanted := s.settings.ReplicationMethod
	_, hasCursors := e.source.(CursorSource)
	if wanted != FullTable && wanted != LogBased && (wanted != Incremental || !hasCursors) {
		return layout{}, protocol.Errorf(protocol.ExitUsage, "%s: this tap has no replication method %q", now.QualifiedName(), wanted).
			WithRemedy("Use FULL_TABLE, INCREMENTAL or LOG_BASED.")
	}
	l, err := s.resolve(now)
	if err != nil {
		return l, err
	}
	var obstacle string
	l.Method, obstacle = chooseMethod(now, l, wanted, e.exactlyOnce)
	if obstacle != s.obstacle && obstacle != "" {
		e.logger.Warn(fmt.Sprintf("%s is read in full by each run: %s", now.QualifiedName(), obstacle))
	}
	if advice := s.cursorAdvice(now, l); advice != s.advice && advice != "" {
		s.advice = advice
		e.logger.Warn(now.QualifiedName() + " " + advice)
	}
	_, provisioned := e.source.(Provisioner)
	s.admissible = !provisioned || now.Coverage != "" && now.Coverage == s.Admitted
	s.obstacle, s.estimate = obstacle, now.Rows
	return l, nil
}

func (e *engine) add(now *Table, own StreamSettings) error {
	s := &Stream{engine: e, settings: own, tracked: &tracked{
		Stream: e.freeStreamName(nameOf(now)), TableID: e.freeTableID(now), Source: now, Shape: 1, Stale: firstCopy,
	}}
	s.Source = s.withFields(now)
	var err error
	if s.layout, err = e.layOut(s, s.Source); err != nil {
		return err
	}
	s.resumeErasure()
	s.Skips = !e.resumed && e.settings.StartFrom != "" && s.Method != FullTable && !e.dryRun
	if e.resumed {
		// The destination may know this id from before the table was deselected.
		s.Shape = nextNumber(s.Shape)
		s.Named = s.Shape
	}
	e.streams, e.dirty = append(e.streams, s), true
	return nil
}

const firstCopy = "first copy"

// drop tells the target that a table is gone or no longer selected.
func (e *engine) drop(s *Stream, spared bool) error {
	e.dirty = true
	if s.Version == 0 {
		return nil
	}
	e.logger.Info("table dropped or deselected", "stream", s.Stream)
	if matchesAny(e.settings.ExcludeTables, nameOf(s.Source)) {
		e.explain(fmt.Sprintf("%s is now in exclude_tables, but the rows that were loaded stay in the destination. "+
			"To remove them, drop its table there, with any backups of it", nameOf(s.Source)))
	}
	s.Shape = nextNumber(s.Shape)
	table := s.wireTable()
	table.Identity.Dropped, table.Identity.Spared = true, spared
	e.out = protocol.AppendSchema(s.appendBarrier(e.out), s.Stream, table)
	return e.flush()
}

func (e *engine) mayTakeName(s *Stream, now *Table) bool {
	_, selected := e.selection.choose(s.names(now)...)
	return selected && !slices.ContainsFunc(e.streams, func(other *Stream) bool { return nameOf(other.Source) == nameOf(now) })
}

// freeStreamName is schema-table, with a suffix where hyphens make two tables spell the same.
func (e *engine) freeStreamName(name tableName) string {
	stream := cmp.Or(e.checkpoint.formerStream(name), name.stream())
	for slices.ContainsFunc(e.streams, func(s *Stream) bool { return s.Stream == stream && nameOf(s.Source) != name }) {
		stream += "_" + shortHash(name.String())
	}
	return stream
}

// freeTableID derives an id that a replay would derive again. The name is part
// of it because a table that was swapped out leaves its id with its old stream.
func (e *engine) freeTableID(table *Table) string {
	id := table.ID + "-" + shortHash(table.QualifiedName())
	for slices.ContainsFunc(e.streams, func(s *Stream) bool { return s.TableID == id }) {
		id += "+"
	}
	return id
}

func shortHash(text string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text))) }

func (e *engine) indexStreams() {
	e.sink.byID, e.defaults = map[string]*Stream{}, e.findDefaultTables()
	for _, s := range e.streams {
		if s.Method == LogBased {
			e.sink.byID[s.Source.ID] = s
		}
	}
}

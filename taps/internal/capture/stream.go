package capture

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"segue/protocol"
	"segue/schemas"
)

// Stream is one selected table during a run.
type Stream struct {
	*tracked
	engine   *engine
	settings StreamSettings
	// cursorValues are the INCREMENTAL bookmarks, as on the wire.
	cursorValues [2]json.RawMessage
	// estimate is the source's guess at the number of rows.
	estimate int64
	// unsettled is set when the shape may have changed since the catalog was read. No chunk is read before the next one.
	unsettled bool
	// readThisRound is set when a read may be newer than the head that the round drains to.
	readThisRound bool
	// admissible is set when the last catalog showed the coverage that was admitted.
	admissible bool
	// nextPass is when a table that is not in the log is read again.
	nextPass time.Time
	// passStarted is zero until this run starts a pass, and so during one that it resumed.
	passStarted time.Time
	// restored is set if it comes from a saved state.
	restored bool
	// tentative is as in schemas.Identity, for a Shape that this run numbered.
	tentative bool
	// copies counts those that this run has started.
	copies int
	// distinct is set while the version has had only chunks, each sent once.
	distinct bool
	advice   string
	obstacle string
	changes  changeTracker
	growth   growth
	// held made the rows that the target may not have written yet. It is nil if there are none.
	held atomic.Pointer[recordEncoder]

	// mu guards the fields below, Special and Pass while readers run.
	mu        sync.Mutex
	encoder   *recordEncoder
	announced []byte
	chunkRows int
}

// Table is the shape that the stream's rows must have.
func (s *Stream) Table() *Table { return s.Source }

// Recopy has the table read again. Until then its log is ignored.
func (s *Stream) Recopy(reason string) {
	if s.Stale != "" {
		return
	}
	s.Stale, s.Pass, s.Backfills = reason, nil, nil
	s.Ahead, s.Reshaped, s.readThisRound = false, false, false
	s.endDistinct()
	s.changes.forgetIncomplete()
	s.engine.dirty = true
}

// names returns what the table is called now, and what it was first selected as.
func (s *Stream) names(now *Table) []tableName {
	first := nameOf(s.Source)
	if s.FirstName != nil {
		first = *s.FirstName
	}
	return []tableName{nameOf(now), first}
}

func (s *Stream) positions(ids []string) []int {
	positions := make([]int, len(ids))
	for i, id := range ids {
		positions[i] = s.Source.ColumnByID(id)
	}
	return positions
}

// sentColumns returns the positions in the source table of the columns on the wire.
func (s *Stream) sentColumns() []int {
	var positions []int
	for i, column := range s.Source.Columns {
		if !slices.Contains(s.Omitted, column.ID) {
			positions = append(positions, i)
		}
	}
	return positions
}

// readColumns are the used columns that the source has. Promoted ones come from the document.
func (s *Stream) readColumns() []int {
	positions := slices.DeleteFunc(s.usedColumns(), s.Source.Promoted)
	if i := s.Source.firstPromoted() - 1; s.Source.Documents && !slices.Contains(positions, i) {
		positions = append(positions, i)
	}
	return positions
}

// usedColumns are the sent columns, and then the deleted key if it is not among them.
func (s *Stream) usedColumns() []int {
	positions := s.sentColumns()
	if i := s.Source.ColumnByID(s.Deleted); i >= 0 && !slices.Contains(positions, i) {
		positions = append(positions, i)
	}
	return positions
}

// filters returns the conditions that the table's rows must meet.
func (s *Stream) filters() []string {
	if s.settings.Where == "" {
		return nil
	}
	return []string{s.settings.Where}
}

func (s *Stream) wireID(sourceID string) string {
	if s.WireIDs == nil {
		return sourceID
	}
	return cmp.Or(s.WireIDs[sourceID], s.Source.ID+"."+sourceID)
}

// wireName keeps a source column from being taken for a marker field.
func (t *Table) wireName(name string) string {
	if name != schemas.DeletedAt && name != schemas.Replaced && name != schemas.JSONNulls {
		return name
	}
	// In a copy of a copy, the first choice is taken.
	for name += "_source"; t.ColumnIndex(name) >= 0; {
		name += "_source"
	}
	return name
}

// wireTable is the table as SCHEMA gives it.
func (s *Stream) wireTable() *schemas.Table {
	table := &schemas.Table{Identity: &schemas.Identity{
		Epoch: s.engine.checkpoint.Epoch, TableID: s.TableID, Shape: s.Shape, Named: s.Named, Tentative: s.tentative,
		System: s.engine.system, Server: s.engine.checkpoint.Server, Lineage: s.engine.checkpoint.Lineage,
		Schema: s.Source.Schema, Table: s.Source.Name, DefaultSchema: s.engine.defaults.schema, Shadowed: s.engine.defaults.shadow(s.Source),
		ForeignKeys: s.Source.ForeignKeys, CopyOf: s.Source.CopyOf, VersionReason: s.VersionReason, Infers: s.Inferred,
	}}
	table.Identity.Filter, table.Identity.Guards = s.filterDigest(), s.wireGuards()
	if s.distinct {
		table.Identity.Distinct = s.Version
	}
	for _, i := range s.sentColumns() {
		column := s.Source.Columns[i]
		column.Special = slices.Contains(s.Special, column.ID)
		column.Inferred = s.Source.Promoted(i) && !slices.Contains(s.Pinned, column.ID)
		if s.sendsMidnight(column) {
			column.Type, column.Fill = schemas.Type{Kind: schemas.Timestamp}, nil
		}
		if slices.Contains(s.Hashed, column.ID) {
			column = s.hashedOnWire(column)
		}
		column.ID, column.Name = s.wireID(column.ID), s.Source.wireName(column.Name)
		table.Columns = append(table.Columns, column)
	}
	for _, name := range s.settings.ExcludeColumns {
		for _, i := range s.positions(s.Guards[name]) {
			table.Identity.Withheld = append(table.Identity.Withheld, s.Source.Columns[i].Name)
		}
	}
	for _, i := range s.positions(s.Key) {
		table.Key = append(table.Key, s.Source.wireName(s.Source.Columns[i].Name))
	}
	return table
}

// announce writes the stream's SCHEMA, unless this run has already sent the same.
func (s *Stream) announce() error {
	if err := s.engine.flush(); err != nil {
		return err
	}
	s.encoder = newRecordEncoder(s)
	return s.writeSchema()
}

func (s *Stream) writeSchema() error {
	line := protocol.AppendSchema(nil, s.Stream, s.wireTable())
	if bytes.Equal(line, s.announced) {
		return nil
	}
	s.announced = line
	_, err := s.engine.writer.Write(append(s.appendBarrier(nil), line...))
	return err
}

// allowSpecial loosens the schema before a special value of the column is written.
func (s *Stream) allowSpecial(sourceID string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.Special, sourceID) {
		return nil
	}
	s.Special = append(s.Special, sourceID)
	s.resend("a special value has changed the type of a column")
	return s.writeSchema()
}

// endDistinct withdraws the promise of distinct keys. The next record brings a SCHEMA that says so.
func (s *Stream) endDistinct() {
	if s.distinct {
		s.distinct, s.encoder = false, nil
	}
}

// raiseVersion starts a version that is higher than any that a lost state held.
func (s *Stream) raiseVersion(reason string) error {
	s.Version, s.VersionReason = nextNumber(s.Version), reason
	return s.announce()
}

func (s *Stream) activate() {
	s.engine.out = protocol.AppendActivateVersion(s.engine.out, s.Stream, s.Version)
	s.Activated, s.engine.dirty = s.Version, true
	s.held.Store(nil)
}

// nextNumber counts by the clock, so that a replay from an older state cannot reuse a number.
func nextNumber(previous int64) int64 { return max(previous+1, time.Now().UnixMilli()) }

package capture

import (
	"encoding/json"
	"time"
)

func (e *engine) saveIfDue() error {
	moved := e.log != nil && e.log.Position() != e.checkpoint.Position
	if e.dirty || moved && time.Since(e.lastState) >= idleStatePause {
		return e.save()
	}
	return nil
}

// save writes a STATE, unless half of a transaction was written before a reconnect, or a cascade was not.
func (e *engine) save() error {
	// A run from a state with no tables yet would copy those that start_from is to skip.
	if e.sink.inTransaction() || len(e.cascades) > 0 || e.settings.StartFrom != "" && !e.resumed {
		return nil
	}
	if e.log != nil {
		e.checkpoint.Position = e.log.Position()
	}
	value := state{Bookmarks: map[string]bookmark{}, Segue: e.checkpoint}
	e.checkpoint.Tables = e.checkpoint.Tables[:0]
	for _, s := range e.streams {
		e.checkpoint.Tables = append(e.checkpoint.Tables, s.savedTable().withoutPlainFills(e.settings.HashKey))
		mark := bookmark{Version: s.Version}
		if cursors := s.positions(s.Cursors); s.Method == Incremental {
			mark.ReplicationKey, mark.ReplicationKeyValue = s.Source.Columns[cursors[0]].Name, s.savedCursor(0)
			if len(cursors) > 1 {
				mark.CreatedKey, mark.CreatedKeyValue = s.Source.Columns[cursors[1]].Name, s.savedCursor(1)
			}
		}
		value.Bookmarks[s.Stream] = mark
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	e.warnOfNulled(nulledPause)
	e.out = e.appendState(e.out, encoded)
	e.dirty, e.lastState = false, time.Now()
	return e.flush()
}

// savedCursor is null and not absent where there is no bookmark, or Meltano's merge would keep an older one.
func (s *Stream) savedCursor(i int) json.RawMessage {
	if s.cursorValues[i] == nil {
		return json.RawMessage("null")
	}
	return s.cursorValues[i]
}

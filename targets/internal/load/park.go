package load

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/schemas"
	"segue/targets/internal/evolve"
)

// A table whose change is refused is parked: its messages are passed over, and the state moves on
// without it. Only begin takes it back, because only there can the tap be made to start a new copy.

var parkedTable = controlTable{"parked", []string{"pipeline text", "number int64", "definition text"}, []string{"pipeline", "number"}}

// parking is a row of the parked table.
type parking struct {
	supervision.Parked
	// Place orders parkings. Table is the number of the destination's table, or 0 if it has none.
	Place int64 `json:"place"`
	Table int64 `json:"table,omitempty"`
	// Shape is the latest that the tap has sent, unless the table had it before it was parked.
	Shape *schemas.Table `json:"shape,omitempty"`
	// Widening is set if it was a value that needed the change.
	Widening *evolve.Definition `json:"widening,omitempty"`
}

// inventory returns all that the destination remembers of its tables.
func (c *control) inventory(ctx context.Context) (tables []*evolve.Table, parked []*parking, err error) {
	if tables, err = c.tables(ctx); err == nil {
		parked, err = c.parkings(ctx)
	}
	return tables, parked, err
}

func (c *control) parkings(ctx context.Context) (all []*parking, err error) {
	err = c.query(ctx, parkedTable, "SELECT definition FROM @ WHERE pipeline = ? ORDER BY number", func(rows *sql.Rows) error {
		all = append(all, new(parking))
		return scanJSON(rows, all[len(all)-1])
	})
	return all, err
}

func (c *control) forgetParking(ctx context.Context, p *parking) error {
	_, err := c.exec(ctx, parkedTable, "DELETE FROM @ WHERE pipeline = ? AND number = ?", c.pipeline, p.Place)
	return err
}

func parkingOf(all []*parking, table int64) *parking {
	for _, p := range all {
		if p.Table == table && table != 0 {
			return p
		}
	}
	return nil
}

func (l *loader) isParked(table int64) bool { return parkingOf(l.parked, table) != nil }

func listParked(all []*parking) (list []supervision.Parked) {
	for _, p := range all {
		list = append(list, p.Parked)
	}
	return list
}

// apply runs a plan. Where tables can be parked, one that is refused leaves the transaction usable.
func (l *loader) apply(ctx context.Context, s *stream, plan evolve.Plan) error {
	if !l.parks || len(plan.Steps) == 0 {
		return l.enact(ctx, s, plan)
	}
	savepoint := func(verb string) (err error) {
		if l.commitsDDL() {
			return nil
		}
		if err = l.begin(ctx); err == nil {
			_, err = l.Conn.ExecContext(ctx, verb+" whole_plan")
		}
		return err
	}
	if err := savepoint("SAVEPOINT"); err != nil {
		return err
	}
	before := slices.Clone(l.tables)
	refusal := l.enact(ctx, s, plan)
	if refusal != nil {
		if protocol.CodeOf(refusal) != protocol.ExitDecision {
			return refusal
		}
		l.tables = before
		if err := savepoint("ROLLBACK TO"); err != nil {
			return err
		}
	}
	if err := savepoint("RELEASE"); err != nil {
		return err
	}
	return refusal
}

// followShape brings the destination to a stream's new shape, or parks its table.
func (l *loader) followShape(ctx context.Context, s *stream) error {
	if l.part != nil {
		return l.joinTable(s)
	}
	if p := l.findParking(s.shape); p != nil {
		s.number, s.ignored = p.Table, true
		l.watchPrivacy(s)
		return l.noteShape(ctx, p, s.shape)
	}
	err := l.reshape(ctx, s)
	if protocol.CodeOf(err) == protocol.ExitDecision && l.parks {
		p := &parking{Parked: supervision.Parked{Stream: s.shape.Stream}, Shape: s.shape.Table}
		if table := l.planner.Find(l.tables, s.shape); table != nil {
			p.Table = table.Number
		}
		s.number, s.ignored = p.Table, true
		err = l.park(ctx, p, err)
	}
	l.watchPrivacy(s)
	return err
}

func (l *loader) findParking(shape evolve.Shape) *parking {
	if len(l.parked) == 0 || shape.Identity == nil {
		return nil
	}
	if table := l.planner.Find(l.tables, shape); table != nil {
		return parkingOf(l.parked, table.Number)
	}
	for _, p := range l.parked {
		if p.Table != 0 || p.Shape.Identity == nil {
			continue
		}
		was, is := p.Shape.Identity, shape.Identity
		if was.Epoch == is.Epoch && was.TableID == is.TableID || was.Epoch != is.Epoch && p.Stream == shape.Stream {
			return p
		}
	}
	return nil
}

// noteShape keeps a parked table's latest shape, which is the one that begin tries.
func (l *loader) noteShape(ctx context.Context, p *parking, shape evolve.Shape) error {
	var known schemas.Identity
	if p.Shape != nil && p.Shape.Identity != nil {
		known = *p.Shape.Identity
	} else if table := l.table(p.Table); table != nil {
		known.Epoch, known.Shape = table.Epoch, table.Shape
	}
	if known.Epoch == shape.Identity.Epoch && known.Shape >= shape.Identity.Shape {
		return nil
	}
	p.Stream, p.Shape = shape.Stream, shape.Table
	if _, err := l.planner.Plan(l.tables, shape); err != nil {
		return l.park(ctx, p, err)
	}
	p.Retry = true
	return l.saveParking(ctx, p)
}

// parkTable is park for a change that no SCHEMA asked for.
func (l *loader) parkTable(ctx context.Context, table *evolve.Table, err error) error {
	return l.park(ctx, &parking{Parked: supervision.Parked{Stream: table.Stream}, Table: table.Number}, err)
}

// park takes the outcome of a change, and returns it unless it is a refusal that parking answers.
func (l *loader) park(ctx context.Context, p *parking, outcome error) error {
	refusal, coded := errors.AsType[*protocol.Error](outcome)
	if !l.parks || !coded || refusal.Code != protocol.ExitDecision {
		return outcome
	}
	// No other change can be made until a half-made one is finished.
	if halfMade, err := l.hasJournal(ctx); halfMade || err != nil {
		return errors.Join(outcome, err)
	}
	p.Reason, p.Remedy, p.Retry = refusal.Error(), refusal.Remedy, false
	p.PublicReason = ""
	if statement, ok := errors.AsType[refusedStatement](outcome); ok {
		p.PublicReason = "the destination refuses to " + statement.purpose + " (segue status has its answer)"
	}
	if p.Place == 0 {
		if p.Place = 1; len(l.parked) > 0 {
			p.Place += l.parked[len(l.parked)-1].Place
		}
		l.parked = append(l.parked, p)
	}
	l.log.Warn(p.Stream + " is parked, and the other tables carry on: " + p.Reason + "\n" + p.Remedy)
	return l.saveParking(ctx, p)
}

func (l *loader) saveParking(ctx context.Context, p *parking) error {
	clean := l.opened.IsZero()
	definition, err := json.Marshal(p)
	if err == nil {
		err = l.clearParking(ctx, p)
	}
	if err == nil {
		err = l.insert(ctx, parkedTable, l.pipeline, p.Place, string(definition))
	}
	if l.parkedChanged = true; err != nil || !clean || !l.commitsDDL() {
		return err
	}
	// An open transaction would be in the way of the next table's DDL.
	return l.commit(ctx)
}

// clearParking removes p's row, and leaves its table marked as in need of a copy.
func (l *loader) clearParking(ctx context.Context, p *parking) error {
	if err := l.begin(ctx); err != nil {
		return err
	}
	if table := l.table(p.Table); table != nil {
		marked := *table
		marked.Incomplete = true
		l.remember(&marked)
		if err := l.saveTable(ctx, &marked); err != nil {
			return err
		}
	}
	return l.forgetParking(ctx, p)
}

// parkSwap notes that the copy has ended, so that begin can try the swap again without another.
func (l *loader) parkSwap(ctx context.Context, table *evolve.Table, outcome error) error {
	if l.parks && table.Rebuild != nil {
		filled, rebuild := *table, *table.Rebuild
		filled.Rebuild, rebuild.Complete = &rebuild, true
		l.remember(&filled)
	}
	return l.parkTable(ctx, table, outcome)
}

func (c *control) hasJournal(ctx context.Context) (found bool, err error) {
	if c.Autocommit == nil {
		return false, nil
	}
	err = c.query(ctx, journalTable, "SELECT 1 FROM @ WHERE pipeline = ?", func(*sql.Rows) error {
		found = true
		return nil
	})
	return found, err
}

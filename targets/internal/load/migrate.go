package load

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"segue/protocol"
	"segue/targets/internal/evolve"
)

// reshape brings the destination to a stream's new shape.
func (l *loader) reshape(ctx context.Context, s *stream) error {
	plan, err := l.planner.Plan(l.tables, s.shape)
	if err != nil {
		return err
	}
	for _, warning := range plan.Warnings {
		l.log.Warn(warning, "stream", s.shape.Stream)
	}
	if s.ignored = plan.Ignored; plan.Table != nil {
		s.number, s.appends = plan.Table.Number, plan.KeyLater
		if plan.Created {
			l.lowest[s.number] = math.MaxInt64
		} else if len(plan.Changes) > 0 {
			delete(l.lowest, s.number)
		}
		if requested := l.run > 0 && plan.Table.RequestedIn == l.run; plan.Lost && !requested {
			plan.Table.Incomplete = s.shape.Identity != nil
			l.log.Warn("a table or column was missing from the destination, and lacks earlier values until the table is copied again; "+
				"the next segue run does that, or else remove the stream's bookmark",
				"table", plan.Table.Name.String(), "stream", s.shape.Stream)
		}
	}
	clean := l.opened.IsZero()
	if err := l.apply(ctx, s, plan); err != nil || !clean || !l.commitsDDL() {
		return err
	}
	// An open transaction would make the next SCHEMA's DDL wait for a STATE.
	return l.commit(ctx)
}

// outcome is what the control tables record of a plan.
type outcome struct {
	Tables   map[int64]*evolve.Table `json:"tables"`
	Forget   int64                   `json:"forget,omitempty"`
	Released []evolve.Release        `json:"released,omitempty"`
	Changes  []evolve.Change         `json:"changes"`
	Closed   *closedWindow           `json:"closed,omitempty"`
}

func (c *control) record(ctx context.Context, o outcome) error {
	for _, release := range o.Released {
		if err := c.release(ctx, release); err != nil {
			return err
		}
	}
	for number, table := range o.Tables {
		table.Number = number
		if err := c.saveTable(ctx, table); err != nil {
			return err
		}
	}
	if o.Forget != 0 {
		if err := c.forgetTable(ctx, o.Forget); err != nil {
			return err
		}
	}
	if o.Closed != nil {
		if err := c.saveClosed(ctx, o.Closed); err != nil {
			return err
		}
	}
	return c.recordChanges(ctx, o.Changes)
}

// enact runs a plan and records it, in the open transaction unless its DDL commits by itself.
func (l *loader) enact(ctx context.Context, s *stream, plan evolve.Plan) error {
	closed, err := closedBy(plan)
	if err != nil {
		return err
	}
	o := outcome{Tables: map[int64]*evolve.Table{}, Forget: plan.Forget, Released: plan.Released, Changes: plan.Changes, Closed: closed}
	var names []evolve.Name
	for _, table := range []*evolve.Table{plan.Displaced, plan.Table} {
		if table == nil || reflect.DeepEqual(table, l.table(table.Number)) {
			continue
		}
		if old := l.table(table.Number); old != nil && table == plan.Table {
			names = []evolve.Name{old.Name, table.Name}
		}
		if table.Window != nil {
			l.tended = time.Time{}
		}
		o.Tables[table.Number] = table
		l.remember(table)
	}
	l.tables = slices.DeleteFunc(l.tables, func(t *evolve.Table) bool { return t.Number == plan.Forget })
	switch {
	case l.rehearsal != nil:
		return l.rehearsal.print(ctx, plan.Steps)
	case len(o.Tables)+len(plan.Steps) == 0 && plan.Forget == 0:
		return nil
	case l.commitsDDL() && len(plan.Steps) > 0:
		return l.applyApart(ctx, s, journal{Steps: plan.Steps, Outcome: o, Names: names})
	}
	if err := l.begin(ctx); err != nil {
		return err
	}
	if err := l.dropPreviews(ctx, plan.Steps); err != nil {
		return fmt.Errorf("%s: %w", s.shape.Stream, err)
	}
	for _, step := range plan.Steps {
		if err := l.alter(ctx, step); err != nil {
			return fmt.Errorf("%s: %w", s.shape.Stream, err)
		}
	}
	l.countChanges(s, plan.Changes)
	return l.record(ctx, o)
}

func (l *loader) countChanges(s *stream, changes []evolve.Change) {
	l.count(s).SchemaChanges += int64(len(changes))
	l.changes = append(l.changes, changes...)
}

// position finds a table in l.tables, which is ordered by number.
func (l *loader) position(number int64) (int, bool) {
	return slices.BinarySearchFunc(l.tables, number, func(t *evolve.Table, number int64) int { return int(t.Number - number) })
}

func (l *loader) table(number int64) *evolve.Table {
	if i, found := l.position(number); found {
		return l.tables[i]
	}
	return nil
}

func (l *loader) remember(table *evolve.Table) {
	if i, found := l.position(table.Number); found {
		l.tables[i] = table
	} else {
		l.tables = slices.Insert(l.tables, i, table)
	}
}

func (d *Destination) alter(ctx context.Context, step evolve.Step) error {
	if check, ok := step.(evolve.CheckKey); ok {
		return d.checkKey(ctx, check, nil)
	}
	return d.Session.Alter(ctx, func() error {
		statements, err := d.Dialect.Statements(ctx, step)
		if err != nil {
			return err
		}
		for _, s := range statements {
			if _, err := d.Conn.ExecContext(ctx, s.SQL); err != nil {
				return d.Explain(s, err, "Nothing was changed.")
			}
		}
		return nil
	})
}

// refusedStatement is DDL that the server would not run. Its answer may quote a row, such as a duplicate key.
type refusedStatement struct{ purpose, answer string }

func (r refusedStatement) Error() string { return "cannot " + r.purpose + ": " + r.answer }

// Explain words the failure of a statement. effect says what has been changed so far.
func (d *Destination) Explain(s Statement, err error, effect string) error {
	if refusal := d.Dialect.Refusal(err); refusal != "" && s.Purpose != "" {
		return protocol.Errorf(protocol.ExitDecision, "%w", refusedStatement{s.Purpose, refusal}).
			WithRemedy("%s Change or drop what is in the way, and run again.", effect)
	}
	return fmt.Errorf("%.200s: %w", s.SQL, err)
}

// checkKey reads the table as it is before the steps in pending have run.
func (d *Destination) checkKey(ctx context.Context, check evolve.CheckKey, pending []evolve.Step) error {
	if len(check.Key) == 0 {
		return nil
	}
	var table evolve.Name
	present := func(column string) string {
		if table, column = evolve.Before(pending, check.Table, column); column == "" {
			return "NULL"
		}
		return d.Dialect.Quote(column)
	}
	var key []string
	for _, name := range check.Key {
		key = append(key, present(name))
	}
	mark := present(evolve.DeletedAt.Name)
	query := fmt.Sprintf("SELECT 1 FROM %s WHERE %s IS NULL GROUP BY %s HAVING count(*) > 1 OR %s IS NULL LIMIT 1",
		d.quoteTable(table), mark, strings.Join(key, ", "), strings.Join(key, " IS NULL OR "))
	return Query(ctx, d.Conn, func(*sql.Rows) error {
		return protocol.Errorf(protocol.ExitDecision, "the key is now (%s), which is NULL or repeated among the rows of %s", strings.Join(check.Key, ", "), check.Table).
			WithRemedy("Nothing was changed. Mend or delete those rows, or drop the table and load the stream again from its start.")
	}, query)
}

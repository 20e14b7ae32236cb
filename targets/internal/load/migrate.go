package load

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"segue/protocol"
	"segue/targets/internal/evolve"
)

// followShape brings the destination to a stream's new shape.
func (l *loader) followShape(ctx context.Context, s *stream) error {
	plan, err := l.planner.Plan(l.tables, s.shape)
	if err != nil {
		return err
	}
	if plan.Table != nil {
		s.number = plan.Table.Number
		if requested := l.run > 0 && plan.Table.RequestedIn == l.run; plan.Lost && !requested {
			plan.Table.Incomplete = s.shape.Identity != nil
			l.log.Warn("a table or column was missing from the destination, and lacks earlier values until the table is copied again; "+
				"the next segue run does that, or else remove the stream's bookmark",
				"table", plan.Table.Name.String(), "stream", s.shape.Stream)
		}
	}
	return l.apply(ctx, s, plan)
}

// apply runs a plan and records it, in the open transaction.
func (l *loader) apply(ctx context.Context, s *stream, plan evolve.Plan) error {
	var changed []*evolve.Table
	for _, table := range []*evolve.Table{plan.Displaced, plan.Table} {
		if table != nil && !reflect.DeepEqual(table, l.table(table.Number)) {
			changed = append(changed, table)
			l.remember(table)
		}
	}
	l.tables = slices.DeleteFunc(l.tables, func(t *evolve.Table) bool { return t.Number == plan.Forget })
	if l.rehearsal != nil {
		return l.rehearsal.print(ctx, plan.Steps)
	}
	if len(changed)+len(plan.Steps) == 0 && plan.Forget == 0 {
		return nil
	}
	if err := l.begin(ctx); err != nil {
		return err
	}
	for _, step := range plan.Steps {
		if err := l.alter(ctx, step); err != nil {
			return fmt.Errorf("%s: %w", s.shape.Stream, err)
		}
	}
	for _, table := range changed {
		if err := l.saveTable(ctx, table); err != nil {
			return err
		}
	}
	if plan.Forget != 0 {
		if err := l.forgetTable(ctx, plan.Forget); err != nil {
			return err
		}
	}
	l.count(s).SchemaChanges += int64(len(plan.Changes))
	l.changes = append(l.changes, plan.Changes...)
	return l.recordChanges(ctx, plan.Changes)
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
		return d.checkKey(ctx, check)
	}
	return d.Session.Alter(ctx, func() error {
		statements, err := d.Dialect.Statements(ctx, step)
		if err != nil {
			return err
		}
		for _, s := range statements {
			if _, err := d.Conn.ExecContext(ctx, s.SQL); err != nil {
				if refusal := d.Dialect.Refusal(err); refusal != "" && s.Purpose != "" {
					return protocol.Errorf(protocol.ExitDecision, "cannot %s: %s", s.Purpose, refusal).
						WithRemedy("Nothing was changed. Change or drop what is in the way, and run again.")
				}
				return fmt.Errorf("%.200s: %w", s.SQL, err)
			}
		}
		return nil
	})
}

func (d *Destination) checkKey(ctx context.Context, check evolve.CheckKey) error {
	if len(check.Key) == 0 {
		return nil
	}
	var key []string
	for _, name := range check.Key {
		key = append(key, d.Dialect.Quote(name))
	}
	query := fmt.Sprintf("SELECT 1 FROM %s WHERE %s IS NULL GROUP BY %s HAVING count(*) > 1 OR %s IS NULL LIMIT 1",
		d.quoteTable(check.Table), evolve.DeletedAt.Name, strings.Join(key, ", "), strings.Join(key, " IS NULL OR "))
	return Query(ctx, d.Conn, func(*sql.Rows) error {
		return protocol.Errorf(protocol.ExitDecision, "the key is now (%s), which is NULL or repeated among the rows of %s", strings.Join(check.Key, ", "), check.Table).
			WithRemedy("Nothing was changed. Mend or delete those rows, or drop the table and load the stream again from its start.")
	}, query)
}

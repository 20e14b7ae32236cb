package load

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"segue/targets/internal/evolve"
)

// journal is a plan whose DDL commits by itself. It is stored before its first
// statement runs, and removed by the transaction that records its outcome.
type journal struct {
	Steps   evolve.Steps `json:"steps"`
	Outcome outcome      `json:"outcome"`
	// Names are the table's before and after, unless the plan makes or drops it.
	Names    []evolve.Name `json:"names,omitempty"`
	progress progress
}

// progress is how far a journal has got.
type progress struct {
	// Begun counts the steps that have been spelled as statements.
	Begun int `json:"begun"`
	// Statements are what is left of the last of those. The first may have taken effect, unless Failed is set.
	Statements []Statement `json:"statements,omitempty"`
	Failed     bool        `json:"failed,omitempty"`
	// Changed is set once any statement has run.
	Changed bool `json:"changed,omitempty"`
}

// vet refuses what it can foresee, while that still leaves everything unchanged.
func (c *control) vet(ctx context.Context, steps []evolve.Step) error {
	for i, step := range steps {
		if check, ok := step.(evolve.CheckKey); ok {
			if err := c.checkKey(ctx, check, steps[:i]); err != nil {
				return err
			}
		}
	}
	return c.Session.Alter(ctx, func() error { return c.Autocommit.Vet(ctx, steps) })
}

func (c *control) openJournal(ctx context.Context, j *journal) error {
	plan, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return c.insert(ctx, journalTable, c.pipeline, string(plan), "{}")
}

// closeJournal needs a transaction.
func (c *control) closeJournal(ctx context.Context, o outcome) error {
	if _, err := c.exec(ctx, journalTable, "DELETE FROM @ WHERE pipeline = ?", c.pipeline); err != nil {
		return err
	}
	return c.record(ctx, o)
}

func (c *control) saveProgress(ctx context.Context, p progress) error {
	text, err := json.Marshal(p)
	if err == nil {
		_, err = c.exec(ctx, journalTable, "UPDATE @ SET progress = ? WHERE pipeline = ?", string(text), c.pipeline)
	}
	return err
}

// recoverJournal finishes the plan that an earlier run left, if there is one. The caller holds the lock.
func (c *control) recoverJournal(ctx context.Context) error {
	if c.Autocommit == nil {
		return nil
	}
	var j *journal
	err := c.query(ctx, journalTable, "SELECT plan, progress FROM @ WHERE pipeline = ?", func(rows *sql.Rows) error {
		var plan, reached []byte
		if err := rows.Scan(&plan, &reached); err != nil {
			return err
		}
		j = new(journal)
		return errors.Join(json.Unmarshal(plan, j), json.Unmarshal(reached, &j.progress))
	})
	if err != nil || j == nil {
		return err
	}
	// If the table has been dropped since, the planner will find it lost, and make it again.
	if err := c.runJournal(ctx, j); err != nil && !c.allMissing(ctx, j.Names) {
		return fmt.Errorf("finish the schema change that an earlier run began: %w", err)
	}
	return c.inTransaction(ctx, func() error { return c.closeJournal(ctx, j.Outcome) })
}

func (c *control) allMissing(ctx context.Context, names []evolve.Name) bool {
	for _, name := range names {
		if existing, err := c.Dialect.Describe(ctx, name); existing != nil || err != nil {
			return false
		}
	}
	return len(names) > 0
}

// runJournal runs the statements that are left.
func (c *control) runJournal(ctx context.Context, j *journal) error {
	p := &j.progress
	for inDoubt := len(p.Statements) > 0 && !p.Failed; ; inDoubt = false {
		for len(p.Statements) == 0 {
			if p.Begun == len(j.Steps) {
				return nil
			}
			if _, vetted := j.Steps[p.Begun].(evolve.CheckKey); !vetted {
				var err error
				if p.Statements, err = c.Dialect.Statements(ctx, j.Steps[p.Begun]); err != nil {
					return err
				}
			}
			p.Begun++
		}
		p.Failed = false
		if err := c.saveProgress(ctx, *p); err != nil {
			return err
		}
		if err := c.Session.Alter(ctx, func() error { return c.runNext(ctx, p, inDoubt) }); err != nil {
			return c.giveUp(ctx, j, inDoubt, err)
		}
	}
}

// runNext runs one statement. One that changes rows commits together with the
// note that it has run, so only DDL is ever run twice.
func (c *control) runNext(ctx context.Context, p *progress, inDoubt bool) error {
	after := progress{Begun: p.Begun, Statements: p.Statements[1:], Changed: true}
	err := c.inTransaction(ctx, func() error {
		if _, err := c.Conn.ExecContext(ctx, p.Statements[0].SQL); err != nil && (!inDoubt || !c.Autocommit.Repeated(err)) {
			return err
		}
		return c.saveProgress(ctx, after)
	})
	if err != nil {
		_, undoing := c.Conn.ExecContext(ctx, "ROLLBACK")
		p.Failed = undoing == nil && c.Dialect.Refusal(err) != ""
		return err
	}
	*p = after
	return nil
}

// giveUp withdraws a plan whose first statement was refused, so that the user is
// free to choose another. Any other stays, for the next run to finish.
func (c *control) giveUp(ctx context.Context, j *journal, inDoubt bool, err error) error {
	p := j.progress
	const halfMade = "The change is half made, and the next run will finish it."
	switch {
	case !p.Failed:
		return fmt.Errorf("%.200s: %w", p.Statements[0].SQL, err)
	case inDoubt:
		// This refusal does not show that the statement had no effect the first time.
		return c.Explain(p.Statements[0], err, halfMade)
	case p.Changed:
		return errors.Join(c.Explain(p.Statements[0], err, halfMade), c.saveProgress(ctx, p))
	default:
		return errors.Join(c.Explain(p.Statements[0], err, "Nothing was changed."), c.closeJournal(ctx, outcome{}))
	}
}

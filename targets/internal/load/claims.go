package load

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

// ControlFinder is a Dialect whose pipelines may keep their control tables in different schemas, and still load one table.
type ControlFinder interface {
	// SchemasWith returns the schemas in which the user can read a table of that name.
	SchemasWith(ctx context.Context, table string) ([]string, error)
}

func (c *control) self() evolve.Pipeline {
	return evolve.Pipeline{Control: c.ControlSchema, Name: c.pipeline}
}

// of returns another pipeline's rows in the control tables.
func (c *control) of(other evolve.Pipeline) *control {
	there := *c.Destination
	there.ControlSchema = other.Control
	return &control{Destination: &there, pipeline: other.Name, exists: true}
}

// otherPipelines returns every pipeline but this one that has begun a run in the destination.
func (c *control) otherPipelines(ctx context.Context) (others []evolve.Pipeline, err error) {
	var schemas []string
	if finder, ok := c.Dialect.(ControlFinder); ok {
		schemas, err = finder.SchemasWith(ctx, c.name(tablesTable).Table)
	} else if c.exists {
		schemas = []string{c.ControlSchema}
	}
	for i := 0; i < len(schemas) && err == nil; i++ {
		other := evolve.Pipeline{Control: schemas[i]}
		err = Query(ctx, c.Conn, func(rows *sql.Rows) error {
			err := rows.Scan(&other.Name)
			if other != c.self() {
				others = append(others, other)
			}
			return err
		}, c.of(other).spell(pipelinesTable, "SELECT pipeline FROM @ ORDER BY pipeline"))
	}
	return others, err
}

// otherClaims returns the tables of every other pipeline.
func (c *control) otherClaims(ctx context.Context) (all []evolve.Claim, err error) {
	others, err := c.otherPipelines(ctx)
	if err != nil {
		return nil, fmt.Errorf("look for other pipelines: %w", err)
	}
	for _, other := range others {
		claims, err := c.of(other).claims(ctx)
		if err != nil {
			return nil, fmt.Errorf("the tables of the pipeline %q: %w", other.Name, err)
		}
		all = append(all, claims...)
	}
	return all, nil
}

// claims returns the pipeline's tables, as another pipeline must see them.
func (c *control) claims(ctx context.Context) (claims []evolve.Claim, err error) {
	// The journal is read first, since its tables move from there to the others.
	if c.Autocommit != nil {
		err = c.query(ctx, journalTable, "SELECT plan FROM @ WHERE pipeline = ?", func(rows *sql.Rows) error {
			var j journal
			err := scanJSON(rows, &j)
			for number, table := range j.Outcome.Tables {
				table.Number = number
				claims = append(claims, evolve.Claim{Pipeline: c.self(), Table: table, Changing: true})
			}
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	tables, _, err := c.ownedTables(ctx)
	for _, table := range tables {
		claims = append(claims, evolve.Claim{Pipeline: c.self(), Table: table})
	}
	return claims, err
}

// claimsLookup returns evolve.Adoption.Claims. It keeps an answer for ten times as long as it took to get, and at
// least a second, so that a run that makes thousands of tables does not read all the others' for each.
func (c *control) claimsLookup(ctx context.Context) func(fresh bool) (evolve.Claims, error) {
	var claims evolve.Claims
	var expires time.Time
	return func(fresh bool) (evolve.Claims, error) {
		if started := time.Now(); fresh || started.After(expires) {
			all, err := c.otherClaims(ctx)
			if err != nil {
				return claims, err
			}
			claims, expires = evolve.NewClaims(c.Naming, all), time.Now().Add(max(time.Second, 10*time.Since(started)))
		}
		return claims, nil
	}
}

// release makes another pipeline forget a table, and fences out the run that may be writing it. It needs a transaction.
func (c *control) release(ctx context.Context, r evolve.Release) error {
	other := c.of(r.Pipeline)
	// The pipeline's row comes first, as it does in that pipeline's own begin.
	if _, err := other.exec(ctx, pipelinesTable, "UPDATE @ SET run = run + 1 WHERE pipeline = ?", other.pipeline); err != nil {
		return err
	}
	forgotten, err := other.exec(ctx, tablesTable, "DELETE FROM @ WHERE pipeline = ? AND number = ? AND stream = ?", other.pipeline, r.Number, r.Stream)
	if err != nil || forgotten == 0 {
		return err
	}
	parked, err := other.parkings(ctx)
	if p := parkingOf(parked, r.Number); p != nil {
		return other.forgetParking(ctx, p)
	}
	return err
}

// takenTables returns the claims of the pipelines that have taken over tables which state still lists, apart from
// those that are parked for it. No message need come for an idle table, so only this shows that it is no longer loaded.
func (c *control) takenTables(ctx context.Context, state []byte, tables []*evolve.Table, parked []*parking) (taken []evolve.Claim, err error) {
	missing := map[string]bool{}
	for _, t := range supervision.ReadState(state).Tables {
		missing[t.Stream] = true
	}
	for _, t := range tables {
		delete(missing, t.Stream)
	}
	for _, p := range parked {
		delete(missing, p.Stream)
	}
	if len(missing) == 0 {
		return nil, nil
	}
	claims, err := c.otherClaims(ctx)
	for _, claim := range claims {
		if missing[claim.Table.Stream] && claim.Table.WasTakenFrom(c.self()) {
			taken = append(taken, claim)
		}
	}
	return taken, err
}

// ownedTables returns the pipeline's tables, with the owners that its stored state shows, and those of them that this
// has changed. A state follows a failover at once, while a table learns of it only from its next SCHEMA.
func (c *control) ownedTables(ctx context.Context) (tables, changed []*evolve.Table, err error) {
	var text json.RawMessage
	err = c.query(ctx, pipelinesTable, "SELECT state FROM @ WHERE pipeline = ?", func(rows *sql.Rows) error { return rows.Scan((*[]byte)(&text)) })
	if err == nil {
		tables, err = c.tables(ctx)
	}
	state := supervision.ReadState(text)
	guarded := map[string]bool{}
	for _, t := range state.Tables {
		guarded[t.ID] = t.IsGuarded()
	}
	for _, t := range tables {
		switch {
		case state.Epoch == "" || t.Epoch != state.Epoch || t.Owner != nil && t.Owner.Server == state.Server:
			continue
		case t.Owner != nil:
			t.Owner.Server = state.Server
		default:
			// Format 1 first recorded no owners. The state says whether a table has guards, and the next SCHEMA which.
			t.Owner = &evolve.Owner{Lineage: t.Epoch, Server: state.Server}
			if guarded[t.ID] {
				t.Owner.Guards = "unknown"
			}
		}
		changed = append(changed, t)
	}
	return tables, changed, err
}

// recordOwners stores what the state shows of the tables' owners, before a run replaces that state. It needs a transaction.
func (c *control) recordOwners(ctx context.Context) error {
	_, changed, err := c.ownedTables(ctx)
	for i := 0; i < len(changed) && err == nil; i++ {
		err = c.saveTable(ctx, changed[i])
	}
	return err
}

func (d *Destination) hasRows(ctx context.Context, table evolve.Name) (has bool, err error) {
	if err = d.Conn.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM "+d.quoteTable(table)+")").Scan(&has); err != nil {
		return false, fmt.Errorf("look for rows in %s: %w", table, err)
	}
	return has, nil
}

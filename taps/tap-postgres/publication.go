package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"segue/protocol"
	"segue/taps/internal/capture"
	"segue/taps/internal/wait"
)

const (
	publicationOptions = `(publish = 'insert, update, delete, truncate', publish_via_partition_root = true)`
	// tablesPerStatement bounds the locks that one ALTER PUBLICATION holds.
	tablesPerStatement = 200
)

// publication is the pipeline's row of pg_publication. Its oid is 0 if there is none.
type publication struct {
	oid       uint32
	complete  bool
	allTables bool
	hasTables bool
	// alterable is set if this connection may change it.
	alterable bool
	comment   string
}

func (p publication) owner() owner { return parseOwner(p.comment) }

func (s *source) findPublication(ctx context.Context) (p publication, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT oid, pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pubviaroot, puballtables,
			EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid), pg_has_role(pubowner, 'USAGE') AND NOT pg_is_in_recovery(),
			coalesce(obj_description(oid, 'pg_publication'), '')
		FROM pg_publication p WHERE pubname = $1`, s.name).Scan(&p.oid, &p.complete, &p.allTables, &p.hasTables, &p.alterable, &p.comment)
	if errors.Is(err, pgx.ErrNoRows) {
		return p, nil
	}
	return p, err
}

// administer runs DDL without queueing for long behind locks. Where the user may
// not run it, the error gives the statement for someone who may.
func (s *source) administer(ctx context.Context, statement string) error {
	err := errors.New("the server is a standby")
	if !s.standby {
		err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: "BEGIN READ WRITE; SET LOCAL lock_timeout = '3s'"}, func(tx pgx.Tx) error {
			return tx.Conn().PgConn().Exec(ctx, statement).Close()
		})
	} else if _, promoted := s.replayed(ctx); promoted != nil {
		return promoted
	}
	if s.standby || hasState(err, codeNoPrivilege) {
		return protocol.Errorf(protocol.ExitUsage, "cannot change publication %s: %w", s.name, err).WithRemedy("%s", s.askAdministrator(statement))
	}
	return err
}

func (s *source) askAdministrator(statement string) string {
	where := "in database " + s.database
	if s.standby {
		where = "on the primary, " + where
	}
	return fmt.Sprintf("Have an administrator run this %s: %s;", where, statement)
}

// createPublication takes a FOR TABLE clause, or "".
func (s *source) createPublication(tables string) string {
	return fmt.Sprintf("CREATE PUBLICATION %s%s WITH %s; %s; ALTER PUBLICATION %[1]s OWNER TO %[5]s",
		quoteName(s.name), tables, publicationOptions, s.commentOnPublication(s.claimedOwner().addTo("")), quoteName(s.user))
}

// admission is a published table that older transactions may still write to.
type admission struct {
	coverage string
	writers  []string
	since    time.Time
	reported bool
	// horizon takes the place of writers on a standby: every transaction below it must end.
	horizon uint64
}

// Admit publishes tables, and waits out the transactions that were writing to
// them: what those wrote before the publishing is not in the log.
func (s *source) Admit(ctx context.Context, tables []*capture.Table) (map[string]string, error) {
	if err := s.publish(ctx, tables); err != nil {
		return nil, err
	}
	if s.standby {
		return s.admitOnStandby(ctx, tables)
	}
	admitted := map[string]string{}
	// Most transactions are brief, so look again a few times before leaving it to the next round.
	for attempt := 0; attempt < 10 && len(admitted) < len(tables); attempt++ {
		if err := wait.Sleep(ctx, time.Duration(attempt)*2*time.Millisecond); err != nil {
			return nil, err
		}
		writers, err := s.writers(ctx)
		if err != nil {
			return nil, err
		}
		for _, table := range tables {
			if r := s.known(oidOf(table)); r != nil && r.coverage != "" && s.waitedOut(r, writers) {
				admitted[table.ID] = r.coverage
			}
		}
	}
	return admitted, nil
}

func (s *source) publish(ctx context.Context, tables []*capture.Table) error {
	if _, err := s.lookUp(ctx, 0); err != nil {
		return err
	}
	var add, filtered []string
	for _, table := range tables {
		r := s.known(oidOf(table))
		if r == nil || r.coverage != "" || s.logObstacle(r, r.key()) != "" {
			continue
		}
		add = append(add, "ONLY "+r.quotedName())
		if r.filtered {
			filtered = append(filtered, "ONLY "+r.quotedName())
		}
	}
	if len(add) == 0 {
		return nil
	}
	if err := s.alterPublication(ctx, "DROP", filtered); err != nil {
		return err
	}
	if err := s.alterPublication(ctx, "ADD", add); err != nil {
		return err
	}
	_, err := s.lookUp(ctx, 0)
	return err
}

// alterPublication gives up quietly on tables that are busy or were just
// renamed; the next round finds them as they were, and tries again.
func (s *source) alterPublication(ctx context.Context, verb string, tables []string) error {
	for batch := range slices.Chunk(tables, tablesPerStatement) {
		err := s.administer(ctx, fmt.Sprintf("ALTER PUBLICATION %s %s TABLE %s", quoteName(s.name), verb, strings.Join(batch, ", ")))
		if hasState(err, codeLockTimeout, codeDeadlock, codeUndefinedTable, codeUndefinedSchema) {
			s.options.Log.Info("the publication will be changed later", "cause", err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}

// preparedWriter stands for any prepared transaction, whose id changes as it is prepared.
const preparedWriter = "prepared"

// writers returns, by table, the transactions that hold a lock with which they can write to it.
func (s *source) writers(ctx context.Context) (map[uint32][]string, error) {
	writers := map[uint32][]string{}
	var table uint32
	var transaction string
	rows, _ := s.pool.Query(ctx, `
		SELECT relation, CASE WHEN pid IS NULL THEN $1 ELSE virtualtransaction END FROM pg_locks
		WHERE locktype = 'relation' AND granted AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, preparedWriter)
	_, err := pgx.ForEachRow(rows, []any{&table, &transaction}, func() error {
		writers[table] = append(writers[table], transaction)
		return nil
	})
	return writers, err
}

func (r *relation) writersAmong(writers map[uint32][]string) []string {
	own := slices.Clone(writers[r.oid])
	for _, l := range r.leaves {
		own = append(own, writers[l.oid]...)
	}
	return own
}

// awaitWriters waits briefly for the transactions that are writing to a table, and reports whether they ended.
func (s *source) awaitWriters(ctx context.Context, r *relation) (ended bool, err error) {
	if s.standby {
		return s.awaitPrimary(ctx)
	}
	if r == nil {
		return false, nil
	}
	return wait.Out(ctx, 800*time.Millisecond, func() ([]string, error) {
		writers, err := s.writers(ctx)
		return r.writersAmong(writers), err
	}, preparedWriter)
}

func (s *source) waitedOut(r *relation, writers map[uint32][]string) bool {
	current := r.writersAmong(writers)
	waiting := s.admissions[r.oid]
	if waiting == nil || waiting.coverage != r.coverage {
		waiting = &admission{coverage: r.coverage, writers: current, since: time.Now()}
		s.admissions[r.oid] = waiting
	}
	if !slices.Contains(current, preparedWriter) {
		waiting.writers = slices.DeleteFunc(waiting.writers, func(id string) bool { return !slices.Contains(current, id) })
	}
	if len(waiting.writers) > 0 && !waiting.reported && time.Since(waiting.since) > 2*time.Second {
		waiting.reported = true
		s.options.Log.Info("waiting for open transactions that write to the table", "table", r.schema+"."+r.name)
	}
	return len(waiting.writers) == 0
}

// Release takes tables out of the publication.
func (s *source) Release(ctx context.Context, tables []*capture.Table) error {
	p, err := s.findPublication(ctx)
	if err != nil || p.allTables {
		return err
	}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = "ONLY " + quoteName(table.Schema, table.Name)
	}
	err = s.alterPublication(ctx, "DROP", names)
	if refused := (*protocol.Error)(nil); errors.As(err, &refused) {
		s.options.Log.Warn(refused.Error() + ". " + refused.Remedy)
		return nil
	}
	if hasState(err, codeUndefinedObject) {
		return nil
	}
	return err
}

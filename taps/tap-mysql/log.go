package main

import (
	"context"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser"

	"segue/protocol/supervision"
	"segue/taps/internal/capture"
)

// logState is what the source knows because of its log.
type logState struct {
	// instance is this server's own id, which a failover changes.
	instance string
	hasGTIDs bool
	// onlyLogged and notLogged are the server's filters on databases.
	onlyLogged, notLogged []string
	// altered holds the tables that DDL has named since the catalog was last identified.
	altered map[location]bool
	// unread is the DDL since then that could not be parsed.
	unread []statement
}

// binlog reads the server's log.
type binlog struct {
	source *source
	stream *eventStream
	// at is the end of the last whole transaction. Its GTID is kept in set.
	at  position
	set mysql.GTIDSet
	// open is the transaction being read.
	open transaction
	// checksumSize is the bytes at the end of each event of this file.
	checksumSize int
	// idle is set if the last event was a heartbeat.
	idle bool
	// held has the rows of the prepared XA transactions that this connection has seen.
	held map[string]*heldRows
	// unseen is the end of the last transaction that may not be visible to reads yet, or nil.
	unseen *coordinates
	// blind is set once it is known that the server will not show its commits in progress.
	blind bool

	sink    *capture.Sink
	tables  map[location]*loggedTable
	layouts map[*capture.Table]*loggedTable
	// outlines are how each table has looked since the log last caught up.
	outlines map[string][]string
	parser   *parser.Parser
	rows     rowBuilder
}

func (s *source) OpenLog(ctx context.Context, saved string, _ bool) (capture.Log, error) {
	if err := s.checkLogPrerequisites(ctx); err != nil {
		return nil, err
	}
	head, err := s.head(ctx)
	if err != nil {
		return nil, err
	}
	l := &binlog{source: s, held: map[string]*heldRows{}, outlines: map[string][]string{}, parser: parser.New()}
	s.altered = map[location]bool{}
	if saved == "" {
		l.unseen = &head.coordinates
		l.at, l.set, err = s.parsePosition(head.String())
	} else if l.at, l.set, err = s.parsePosition(saved); err == nil {
		err = s.checkContinuity(ctx, l.at, l.set, head)
	}
	if err != nil {
		return nil, err
	}
	if l.stream, err = s.startStream(ctx, l.at.coordinates, l.set); err != nil {
		return nil, err
	}
	if l.set != nil {
		// The server chooses where to start, and says so.
		l.at.Server, l.at.coordinates = s.instance, coordinates{}
	}
	opening, err := l.stream.opening(ctx)
	for i := 0; err == nil && i < len(opening); i++ {
		err = l.handle(ctx, opening[i])
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// checkLogPrerequisites reports all that keeps the binlog from being read, with the settings that mend it.
func (s *source) checkLogPrerequisites(ctx context.Context) error {
	found, err := s.logFindings(ctx)
	if err != nil {
		return err
	}
	return found.Err("the binlog cannot be read")
}

// logFindings also notes the server's id, and whether it has GTIDs.
func (s *source) logFindings(ctx context.Context) (found supervision.Findings, err error) {
	is, err := s.variables(ctx, "log_bin", "binlog_format", "gtid_mode", "log_replica_updates", "log_slave_updates", "server_uuid", "server_id")
	if err != nil {
		return nil, err
	}
	s.instance, s.hasGTIDs = is["server_uuid"]+"/"+is["server_id"], is["gtid_mode"] == "ON"
	if is["log_bin"] != "ON" {
		found.Block("the server keeps no binlog", binlogRemedies...)
	}
	if is["binlog_format"] != "ROW" {
		found.Block("binlog_format is "+is["binlog_format"], rowFormatRemedies...)
	}
	if is["log_replica_updates"] == "OFF" || is["log_slave_updates"] == "OFF" {
		// A user who may not ask is given the benefit of the doubt, since primaries have this setting too.
		if sources, err := s.queryRows(ctx, "SHOW REPLICA STATUS"); err == nil && len(sources) > 0 {
			found.Block("the server is a replica that does not log what it applies", "Start it with log_replica_updates (log_slave_updates on MariaDB).")
		}
	}
	return found, nil
}

func (l *binlog) Head(ctx context.Context) (string, error) {
	l.idle = false
	head, err := l.source.head(ctx)
	return head.String(), err
}

func (l *binlog) Position() string {
	at := l.at
	if l.set != nil {
		text := l.set.String()
		at.GTID = &text
	}
	return at.String()
}

// Confirm does nothing: the server discards its binlog by age, whoever has read it.
func (*binlog) Confirm(string) {}

func (l *binlog) Close() { l.stream.close() }

func (l *binlog) Drain(ctx context.Context, head string, deadline time.Time, sink *capture.Sink) (bool, error) {
	reached := func() bool { return false }
	if head != "" {
		until, set, err := l.source.parsePosition(head)
		if err != nil {
			return false, err
		}
		reached = func() bool { return l.caughtUp(until, set) }
	}
	if l.source.cascades == nil {
		// After a reconnection, the log is read before the catalog.
		if _, err := l.source.Tables(ctx); err != nil {
			return false, err
		}
	}
	l.sink = sink
	l.indexTables()
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for {
		var timeout <-chan time.Time
		if !l.open.begun {
			if reached() {
				clear(l.outlines)
				return true, nil
			}
			if timeout = timer.C; !time.Now().Before(deadline) {
				return false, nil
			}
		}
		event, err := l.stream.next(ctx, timeout)
		if err == nil && event != nil {
			err = l.handle(ctx, event)
		}
		if err != nil {
			return false, fmt.Errorf("reading the binlog after %s:%d: %w", l.at.File, l.at.Offset, err)
		}
	}
}

// caughtUp goes by GTID where it can: the coordinates are read a moment apart from the set, and may be a little
// behind it. They still count after a heartbeat, since a set can hold GTIDs that were never in the binlog.
func (l *binlog) caughtUp(until position, set mysql.GTIDSet) bool {
	if set != nil && l.set != nil {
		return l.set.Contain(set) || l.idle && l.at.compare(until.coordinates) >= 0
	}
	return l.at.compare(until.coordinates) >= 0
}

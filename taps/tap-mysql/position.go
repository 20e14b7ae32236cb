package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"segue/protocol"
	"segue/taps/internal/capture"
	"segue/taps/internal/wait"
)

// position is a place between two transactions of the binlog.
type position struct {
	// GTID is every transaction before it, or nil on a server without GTIDs. It holds on any
	// server of the same history; the other fields hold only on Server.
	GTID   *string `json:"gtid,omitempty"`
	Server string  `json:"server"`
	coordinates
	// Created is the time at which File was begun, which tells it from a later file of its name.
	Created uint32 `json:"created,omitempty"`
	// Prepared are the XA transactions whose outcome is still to come.
	Prepared []preparedXA `json:"prepared,omitempty"`
}

type coordinates struct {
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
}

// compare orders by the files' numbers, which can outgrow their six digits.
func (c coordinates) compare(other coordinates) int {
	return cmp.Or(cmp.Compare(len(c.File), len(other.File)), cmp.Compare(c.File, other.File), cmp.Compare(c.Offset, other.Offset))
}

func (p position) String() string {
	encoded, _ := json.Marshal(p) // Numbers and strings always encode.
	return string(encoded)
}

// parsePosition also returns the GTID set, or nil if the position has none.
func (s *source) parsePosition(text string) (p position, set mysql.GTIDSet, err error) {
	if err = json.Unmarshal([]byte(text), &p); err == nil && p.GTID != nil {
		set, err = mysql.ParseGTIDSet(s.flavour(), *p.GTID)
	}
	if err != nil {
		return p, nil, protocol.Errorf(protocol.ExitUsage, "the state's position cannot be read: %w", err).
			WithRemedy("Restore an earlier state, or run without one to copy every table again.")
	}
	return p, set, nil
}

func (s *source) flavour() string {
	if s.mariadb {
		return mysql.MariaDBFlavor
	}
	return mysql.MySQLFlavor
}

// variables returns global variables by name. Those that the server lacks are absent.
func (s *source) variables(ctx context.Context, names ...string) (map[string]string, error) {
	return s.valuesByName(ctx, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('"+strings.Join(names, "', '")+"')")
}

// head returns the end of the binlog, and notes the server's filters.
func (s *source) head(ctx context.Context) (position, error) {
	p, status, err := s.binlogStatus(ctx)
	if err == nil {
		s.onlyLogged, s.notLogged = splitList(status[2]), splitList(status[3])
	}
	return p, err
}

// binlogStatus returns the end of the binlog, and the row that the server shows it in.
func (s *source) binlogStatus(ctx context.Context) (p position, status []string, err error) {
	statement := "SHOW MASTER STATUS"
	if !s.mariadb && slices.Compare(s.version[:], []int{8, 2, 0}) >= 0 {
		statement = "SHOW BINARY LOG STATUS"
	}
	rows, err := s.queryRows(ctx, statement)
	if err != nil {
		return p, nil, s.withLogRemedy(err)
	}
	if len(rows) == 0 {
		return p, nil, fmt.Errorf("%s shows no binlog", statement)
	}
	status = rows[0]
	p.Server, p.File = s.instance, status[0]
	if p.Offset, err = strconv.ParseUint(status[1], 10, 64); err != nil {
		return p, nil, err
	}
	switch {
	case s.mariadb:
		if rows, err = s.queryRows(ctx, "SELECT @@GLOBAL.gtid_binlog_pos"); err == nil {
			p.GTID = &rows[0][0]
		}
	case s.hasGTIDs:
		executed := strings.ReplaceAll(status[4], "\n", "")
		p.GTID = &executed
	}
	return p, status, err
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == ',' })
}

func (s *source) executed(ctx context.Context, variable string) (mysql.GTIDSet, error) {
	rows, err := s.queryRows(ctx, "SELECT @@GLOBAL."+variable)
	if err != nil {
		return nil, err
	}
	return mysql.ParseGTIDSet(s.flavour(), strings.ReplaceAll(rows[0][0], "\n", ""))
}

func lost(format string, args ...any) error {
	return &capture.LostError{Reason: fmt.Sprintf(format, args...)}
}

// checkContinuity proves that the server's binlog still leads on from the saved position.
func (s *source) checkContinuity(ctx context.Context, saved position, set mysql.GTIDSet, head position) error {
	switch {
	case set != nil && head.GTID == nil:
		return lost("the position is a GTID set, and the server no longer has gtid_mode=ON")
	case set == nil && saved.Server != s.instance:
		return lost("the position is a place in another server's binlog; only GTIDs survive a failover")
	case saved.Server == s.instance:
		if err := s.checkFile(ctx, saved, head); err != nil || set == nil {
			return err
		}
	}
	variable := "gtid_executed"
	if s.mariadb {
		variable = "gtid_binlog_pos"
	}
	// A replica that has just taken over may still be applying what we have already read.
	const patience = 5 * time.Second
	applied, err := wait.Until(ctx, patience, func() (bool, error) {
		executed, err := s.executed(ctx, variable)
		return err == nil && executed.Contain(set), err
	})
	if err == nil && !applied {
		return lost("the server lacks transactions that were already read: it was reset or restored, or is a replica that lags")
	}
	if err != nil || s.mariadb {
		// MariaDB refuses the stream if it has purged what follows.
		return err
	}
	purged, err := s.executed(ctx, "gtid_purged")
	if err == nil && !set.Contain(purged) {
		return lost("the server has purged transactions that were not yet read")
	}
	return err
}

func (s *source) checkFile(ctx context.Context, saved, head position) error {
	if saved.compare(head.coordinates) > 0 {
		return lost("the binlog ends before %s:%d, so it was reset", saved.File, saved.Offset)
	}
	files, err := s.queryRows(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(files, func(file []string) bool { return file[0] == saved.File }) {
		if saved.GTID != nil {
			return nil
		}
		return lost("binlog %s was purged", saved.File)
	}
	created, err := s.fileCreated(ctx, saved.File)
	if err == nil && saved.Created != 0 && created != saved.Created {
		return lost("%s is a newer file of that name, so the binlog was reset", saved.File)
	}
	return err
}

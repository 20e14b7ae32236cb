package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"segue/protocol/mysqlurl"
	"segue/taps/internal/capture"
)

const (
	// keptTables bounds the tables in serverTraits.
	keptTables = 16
	// startJitter is by how many seconds two readings of one start time may differ.
	startJitter = 5
)

// serverTraits are what a database is recognized by on another server. MySQL has no id that its replicas share.
type serverTraits struct {
	// Database is the URL's, or "" for all.
	Database string `json:"database"`
	// ID is the server's own: its server_uuid, or on MariaDB its server_id.
	ID string `json:"id"`
	// GTID lists the transactions that the server has, by the ids of the servers that they came from.
	GTID string `json:"gtid,omitempty"`
	// Cluster is the id of a Galera cluster.
	Cluster string `json:"cluster,omitempty"`
	// Started is when a MariaDB server was started, in Unix seconds.
	Started int64 `json:"started,omitempty"`
	// Tables are the ids of some selected tables, which hold the times at which those were made.
	Tables []string `json:"tables,omitempty"`
}

// valuesByName runs a SHOW statement that lists names and values.
func (s *source) valuesByName(ctx context.Context, statement string) (map[string]string, error) {
	rows, err := s.queryRows(ctx, statement)
	values := map[string]string{}
	for _, row := range rows {
		values[row[0]] = row[1]
	}
	return values, err
}

// identifyServer reads the server's name and traits.
func (s *source) identifyServer(ctx context.Context) error {
	variables, err := s.valuesByName(ctx, mysqlurl.ServerVariables)
	if err != nil {
		return err
	}
	s.server = mysqlurl.Server(variables, s.mariadb)
	if !s.mariadb {
		rows, err := s.queryRows(ctx, "SELECT @@GLOBAL.gtid_executed")
		if err == nil {
			s.traits = serverTraits{Database: s.database, ID: variables["server_uuid"], GTID: strings.Join(gtidOrigins(rows[0][0], false), ",")}
		}
		return err
	}
	status, err := s.valuesByName(ctx, "SHOW GLOBAL STATUS WHERE Variable_name IN ('Uptime', 'wsrep_cluster_state_uuid')")
	if err != nil {
		return err
	}
	rows, err := s.queryRows(ctx, "SELECT CONCAT_WS(',', @@GLOBAL.gtid_binlog_state, @@GLOBAL.gtid_slave_pos), UNIX_TIMESTAMP()")
	if err != nil {
		return err
	}
	now, _ := strconv.ParseInt(rows[0][1], 10, 64)
	uptime, _ := strconv.ParseInt(status["Uptime"], 10, 64)
	s.traits = serverTraits{Database: s.database, ID: variables["server_id"], GTID: rows[0][0], Started: now - uptime}
	if cluster := status["wsrep_cluster_state_uuid"]; strings.Trim(cluster, "0-") != "" {
		s.traits.Cluster = cluster
	}
	return nil
}

func (s *source) Traits(catalog []*capture.Table) string {
	traits := s.traits
	for _, table := range catalog {
		if len(traits.Tables) < keptTables && !table.View && s.options.Selects(table.Schema, table.Name) {
			traits.Tables = append(traits.Tables, table.ID)
		}
	}
	text, _ := json.Marshal(traits) // Its fields always encode.
	return string(text)
}

// savedTraits makes up for a state that has none from its server, position and tables.
func savedTraits(saved capture.SavedSource) (was serverTraits, complete bool) {
	if json.Unmarshal([]byte(saved.Traits), &was) == nil {
		return was, true
	}
	_, was.ID, _ = strings.Cut(saved.Server, "/")
	var at position
	if json.Unmarshal([]byte(saved.Position), &at) == nil && at.GTID != nil {
		was.GTID = *at.GTID
	}
	for _, table := range saved.Tables {
		was.Tables = append(was.Tables, table.ID)
	}
	return was, false
}

func (s *source) Recognize(ctx context.Context, saved capture.SavedSource) (capture.Verdict, error) {
	if err := s.identifyServer(ctx); err != nil || saved.Server == "" {
		return capture.Verdict{}, err
	}
	was, complete := savedTraits(saved)
	if left, err := s.leftDatabase(saved, was, complete); left != "" || err != nil {
		return capture.Verdict{Change: fmt.Sprintf("the state was saved on the database %s, and this is %s", left, s.database)}, err
	}
	if s.mariadb {
		return s.recognizeMariaDB(ctx, saved, was, complete)
	}
	switch {
	case saved.Server == s.server:
		return capture.Verdict{Kinship: capture.Identical}, nil
	case was.ID == s.traits.ID:
		return capture.Verdict{Kinship: capture.Descended}, nil
	case s.sharesHistory(was):
		// mysqldump passes the GTIDs on, even with --no-data.
		return capture.Verdict{Kinship: capture.Descended, Doubt: capture.DoubtIfEmptied}, nil
	}
	return s.recognizeByTables(saved, was)
}

// leftDatabase returns the database of the saved tables if the URL has since been pointed at another, and they are no longer read.
func (s *source) leftDatabase(saved capture.SavedSource, was serverTraits, complete bool) (string, error) {
	if s.database == "" || complete && was.Database == s.database {
		return "", nil
	}
	former := saved.Tables
	if was.Database != "" {
		former = slices.DeleteFunc(slices.Clone(former), func(table *capture.Table) bool { return table.Schema != was.Database })
	}
	if len(former) == 0 || slices.ContainsFunc(former, func(table *capture.Table) bool { return s.locate(table.Schema, "") == s.locate(s.database, "") }) {
		return "", nil
	}
	saved.Tables = former
	if stillRead, err := saved.SharesTable((*capture.Table).QualifiedName); stillRead || err != nil {
		return "", err
	}
	return former[0].Schema, nil
}

// recognizeMariaDB trusts no server_id alone, since unrelated servers often have the same.
func (s *source) recognizeMariaDB(ctx context.Context, saved capture.SavedSource, was serverTraits, complete bool) (capture.Verdict, error) {
	switch restarted := max(was.Started-s.traits.Started, s.traits.Started-was.Started) > startJitter; {
	case !complete && strings.HasPrefix(s.server, saved.Server+"/"), saved.Server == s.server && !restarted:
		return capture.Verdict{Kinship: capture.Identical}, nil
	case saved.Server == s.server:
		// It may have been started on other data.
		if kept, err := keepsTable(saved, was); kept || err != nil {
			return capture.Verdict{Kinship: capture.Identical}, err
		}
		return capture.Verdict{Kinship: capture.Descended, Doubt: capture.DoubtUnlessSameRows, Change: s.server + " was started again, and its tables are all new"}, nil
	case was.Cluster != "" && was.Cluster == s.traits.Cluster:
		return capture.Verdict{Kinship: capture.Descended}, nil
	case was.ID != s.traits.ID && hasApplied(s.traits.GTID, was.GTID):
		return capture.Verdict{Kinship: capture.Descended, Doubt: capture.DoubtIfEmptied}, nil
	case was.ID != s.traits.ID && s.sharesHistory(was):
		return capture.Verdict{Kinship: capture.Descended, Doubt: capture.DoubtUnlessSameRows}, nil
	case was.ID == s.traits.ID:
		if same, known := s.hasSavedBinlog(ctx, saved.Position); known && same {
			return capture.Verdict{Kinship: capture.Descended, Doubt: capture.DoubtUnlessSameRows}, nil
		} else if known {
			return capture.Verdict{}, nil
		}
	}
	return s.recognizeByTables(saved, was)
}

// hasSavedBinlog reports whether the position's file is the one that was read. That is known only if the server has a file of its name.
func (s *source) hasSavedBinlog(ctx context.Context, saved string) (same, known bool) {
	var at position
	if json.Unmarshal([]byte(saved), &at) != nil || at.Created == 0 {
		return false, false
	}
	created, err := s.fileCreated(ctx, at.File)
	return created == at.Created, err == nil
}

// recognizeByTables is for a server with no history to show. A table that was made in the same second is a hint, and no proof.
func (s *source) recognizeByTables(saved capture.SavedSource, was serverTraits) (capture.Verdict, error) {
	if kept, err := keepsTable(saved, was); !kept || err != nil {
		return capture.Verdict{}, err
	}
	return capture.Verdict{Kinship: capture.Descended, Doubt: capture.DoubtUnlessSameRows}, nil
}

func keepsTable(saved capture.SavedSource, was serverTraits) (bool, error) {
	catalog, err := saved.Catalog()
	return slices.ContainsFunc(catalog, func(table *capture.Table) bool { return !table.View && slices.Contains(was.Tables, table.ID) }), err
}

// sharesHistory reports whether either server has transactions of the other, or both have those of a third.
func (s *source) sharesHistory(was serverTraits) bool {
	former := append(gtidOrigins(was.GTID, s.mariadb), was.ID)
	return slices.ContainsFunc(append(gtidOrigins(s.traits.GTID, s.mariadb), s.traits.ID), func(id string) bool { return slices.Contains(former, id) })
}

// gtidOrigins returns the ids of the servers in a list of GTIDs, which are uuid:ranges, or domain-server-number on MariaDB.
func gtidOrigins(list string, mariadb bool) (ids []string) {
	if mariadb {
		for _, gtid := range parseMariaDBList(list) {
			ids = append(ids, fmt.Sprint(gtid.ServerID))
		}
		return ids
	}
	for _, gtid := range splitList(list) {
		id, _, _ := strings.Cut(strings.TrimSpace(gtid), ":")
		ids = append(ids, id)
	}
	return ids
}

// hasApplied reports whether a MariaDB server has reached the last of the former's transactions, as from the server that made it.
func hasApplied(list, former string) bool {
	wanted := parseMariaDBList(former)
	if len(wanted) == 0 {
		return false
	}
	last := slices.MaxFunc(wanted, func(a, b *mysql.MariadbGTID) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) })
	return slices.ContainsFunc(parseMariaDBList(list), func(gtid *mysql.MariadbGTID) bool {
		return gtid.DomainID == last.DomainID && gtid.ServerID == last.ServerID && gtid.SequenceNumber >= last.SequenceNumber
	})
}

// parseMariaDBList passes over what it cannot read, which only a mangled state can hold.
func parseMariaDBList(list string) (gtids []*mysql.MariadbGTID) {
	for _, text := range splitList(list) {
		if gtid, err := mysql.ParseMariadbGTID(text); err == nil {
			gtids = append(gtids, gtid)
		}
	}
	return gtids
}

func (s *source) FirstRows(ctx context.Context, table *capture.Table, columns []string, n int) ([][]string, error) {
	var values, key []string
	for _, name := range columns {
		values = append(values, "HEX(LEFT("+quoteName(name)+", 64))")
	}
	query := "SELECT " + strings.Join(values, ", ") + " FROM " + quoteName(table.Schema, table.Name)
	for _, name := range table.Key {
		key = append(key, quoteName(name))
	}
	if unordered, _ := s.unordered.Load(table.ID); key != nil && unordered != true {
		query += " ORDER BY " + strings.Join(key, ", ")
	}
	return s.queryRows(ctx, fmt.Sprint(query, " LIMIT ", n))
}

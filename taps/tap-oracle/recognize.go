package main

import (
	"cmp"
	"context"
	"strings"

	"segue/taps/internal/capture"
)

const (
	namesQuery = `SELECT SYS_CONTEXT('USERENV', 'DB_NAME'), SYS_CONTEXT('USERENV', 'CON_NAME'),
		SYS_CONTEXT('USERENV', 'CON_ID'), SYS_CONTEXT('USERENV', 'SESSION_USER') FROM DUAL`
	// idQuery needs no privilege, unlike V$DATABASE. Outside a pluggable database both values are the same.
	idQuery = `SELECT SYS_CONTEXT('USERENV', 'DBID'), SYS_CONTEXT('USERENV', 'CON_DBID') FROM DUAL`
)

// Recognize goes by the container's DBID, which a standby and a restore keep, and a duplicate or a clone does not.
// Where either side has none, as on a server too old to show it, the names must do.
func (s *source) Recognize(ctx context.Context, saved capture.SavedSource) (verdict capture.Verdict, err error) {
	row, err := queryRow(ctx, s.db, namesQuery)
	if err != nil {
		return verdict, err
	}
	names, id := row[0]+"/"+row[1], ""
	if row, err = queryRow(ctx, s.db, idQuery); err == nil {
		id = cmp.Or(row[1], row[0])
	} else if errorCode(err) != codeBadUserenv {
		return verdict, err
	}
	s.server = strings.TrimSuffix(names+"@"+id, "@")
	savedNames, savedID, _ := strings.Cut(saved.Server, "@")
	if savedID == id && id != "" || (savedID == "" || id == "") && savedNames == names {
		verdict.Kinship = capture.Identical
	}
	return verdict, nil
}

// Traits has nothing to add to Server.
func (*source) Traits([]*capture.Table) string { return "" }

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"

	"segue/taps/internal/capture"
)

// parsingModes are the bits of sql_mode that change how DDL reads.
const parsingModes = tidb.ModeANSIQuotes | tidb.ModeNoBackslashEscapes | tidb.ModeRealAsFloat

// parse turns the parser's panics into errors. It has one for a number of over 81 digits, which a server takes.
func (st statement) parse(with *parser.Parser) (node ast.StmtNode, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			node, err = nil, fmt.Errorf("the parser failed: %v", cause)
		}
	}()
	if strings.Contains(st.text, "/*M!") || strings.Contains(st.text, "/*T!") {
		return nil, errors.New("the parser and the server differ on whether to run one of its comments")
	}
	with.SetSQLMode(st.mode & parsingModes)
	return with.ParseOneStmt(st.text, "", "")
}

// handleDDL keeps the definitions in step with the log. What it cannot follow costs a copy.
func (l *binlog) handleDDL(ctx context.Context, header *replication.EventHeader, st statement) error {
	l.noteAlteredParents(st)
	node, err := st.parse(l.parser)
	if err != nil || st.foreign {
		l.recopyMentioned(st, "its DDL could not be read")
		l.source.unread = append(l.source.unread, st)
		return nil
	}
	// named finds a stream's table, and notes that a catalog read before now may be wrong about the name.
	named := func(name *ast.TableName) *loggedTable {
		at := l.source.locate(cmp.Or(name.Schema.O, st.schema), name.Name.O)
		l.source.altered[at] = true
		return l.tables[at]
	}
	move := func(t *loggedTable, to *ast.TableName) error {
		if named(to); t == nil {
			return nil
		}
		return l.relocate(ctx, t, cmp.Or(to.Schema.O, st.schema), to.Name.O)
	}

	switch node := node.(type) {
	case *ast.AlterTableStmt:
		l.noteAddedCascade(st, l.source.locate(cmp.Or(node.Table.Schema.O, st.schema), node.Table.Name.O))
		return l.handleAlter(ctx, header, st, node, named, move)
	case *ast.RenameTableStmt:
		for _, pair := range node.TableToTables {
			if err := move(named(pair.OldTable), pair.NewTable); err != nil {
				return err
			}
		}
	case *ast.TruncateTableStmt:
		if t := l.tables[l.source.locate(cmp.Or(node.Table.Schema.O, st.schema), node.Table.Name.O)]; t != nil {
			if copied, err := l.inSnapshot(t); copied || err != nil {
				return err
			}
			if header.Flags&replication.LOG_EVENT_THREAD_SPECIFIC_F != 0 {
				t.stream.Recopy("it was truncated, or a temporary table of its name was")
				return nil
			}
			return l.sink.Truncate(ctx, t.stream)
		}
	case *ast.DropTableStmt:
		for _, name := range node.Tables {
			if err := l.forget(ctx, named(name)); err != nil {
				return err
			}
		}
	case *ast.DropDatabaseStmt:
		for at, t := range l.tables {
			if at == l.source.locate(node.Name.O, at.name) {
				l.source.altered[at] = true
				if err := l.forget(ctx, t); err != nil {
					return err
				}
			}
		}
	case *ast.DropIndexStmt:
		if t := named(node.Table); t != nil && strings.EqualFold(node.IndexName, t.KeyIndex) {
			t.stream.Recopy(keyDropped)
		}
	default:
		l.recopyMentioned(st, "its DDL could not be read")
	}
	return nil
}

const keyDropped = "its key was dropped"

func (l *binlog) handleAlter(ctx context.Context, header *replication.EventHeader, st statement, node *ast.AlterTableStmt,
	named func(*ast.TableName) *loggedTable, move func(*loggedTable, *ast.TableName) error) error {
	if t := named(node.Table); t != nil {
		// The same event gives the same ids when it is read again.
		salt := fmt.Sprintf("@%08x", crc32.ChecksumIEEE(fmt.Append(nil, header.Timestamp, header.LogPos, l.open.gtid)))
		change := newAlteration(l.source, t, st, salt)
		change.apply(node.Specs)
		if slices.ContainsFunc(change.columns, func(c alteredColumn) bool { return c.was == "" }) {
			if hidden, err := l.source.hidesColumns(ctx, t.definition); err != nil {
				return err
			} else if hidden {
				change.needsCopy("a column was added, and this user cannot see all the others")
			}
		}
		if change.recopy != "" {
			t.stream.Recopy(change.recopy)
		}
		if err := l.redefine(ctx, t, change.result()); err != nil {
			return err
		}
	}
	for _, spec := range node.Specs {
		switch spec.Tp {
		case ast.AlterTableRenameTable:
			return move(named(node.Table), spec.NewTable)
		case ast.AlterTableExchangePartition:
			if other := named(spec.NewTable); other != nil {
				other.stream.Recopy("it was exchanged with a partition")
			}
		}
	}
	return nil
}

// hidesColumns reports whether the user has grants on only some columns. A new one may then lie behind others that the definition lacks.
func (s *source) hidesColumns(ctx context.Context, d definition) (bool, error) {
	_, err := s.queryRows(ctx, "SELECT * FROM "+quoteName(d.Schema, d.Name)+" LIMIT 0")
	switch errorCode(err) {
	case mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR:
		return true, nil
	case mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR:
		return false, nil
	default:
		return false, err
	}
}

// relocate notes a table's new name. The stream takes the name only when the
// log has caught up, since by then another table may have taken the old one.
func (l *binlog) relocate(ctx context.Context, t *loggedTable, schema, name string) error {
	l.recopyDescendants(l.source.locate(t.Schema, t.Name), "a parent was renamed or dropped")
	moved, d := *t.table, t.definition
	d.Schema, d.Name = schema, name
	moved.Stamp = d.encode()
	return l.redefine(ctx, t, &moved)
}

func (l *binlog) forget(ctx context.Context, t *loggedTable) error {
	if t == nil {
		return nil
	}
	err := l.relocate(ctx, t, "", "")
	t.stream.Recopy("it was dropped and made again")
	return err
}

func (l *binlog) redefine(ctx context.Context, t *loggedTable, now *capture.Table) error {
	// A read checks a table only by its outline, so one that recurs may have let it read other columns.
	id, before, after := t.table.ID, t.outline(), definitionOf(now).outline()
	l.outlines[id] = append(l.outlines[id], before)
	sameIDs := slices.EqualFunc(t.table.Columns, now.Columns, sameColumnID)
	if (before != after || !sameIDs) && slices.Contains(l.outlines[id], after) && t.stream.MayBeAhead() {
		t.stream.Recopy("its columns or name changed and changed back while it was being read")
	}
	t.stream.Unsettle()
	err := l.sink.Reshape(ctx, t.stream, now)
	l.indexTables()
	return err
}

// outline is what information_schema shows of a table's identity.
func (d definition) outline() string {
	parts := []string{d.Schema, d.Name}
	for _, c := range d.Columns {
		parts = append(parts, c.Name, c.Type)
	}
	return strings.Join(parts, "\x00")
}

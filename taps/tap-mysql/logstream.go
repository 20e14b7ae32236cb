package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"segue/protocol"
	"segue/taps/internal/capture"
)

const (
	heartbeatPause = 500 * time.Millisecond
	// queuedEvents is small, because one event can be as large as a row.
	queuedEvents = 32
	firstOffset  = 4

	// errDuplicateServerID is MariaDB's; MySQL says it in the text of ER_MASTER_FATAL_ERROR_READING_BINLOG.
	errDuplicateServerID = 4052
)

// eventStream is one binlog connection. The library's own reconnect is off:
// it would resume in the middle of a transaction.
type eventStream struct {
	syncer *replication.BinlogSyncer
	conn   net.Conn
	events chan *replication.BinlogEvent
	// failed takes the error that ends the stream, after the last event.
	failed chan error
	closed chan struct{}
}

// serverID is the id under which the pipeline reads. Two readers with one id cut each other off,
// so pipelines that share a name are told apart by their lineage.
func (s *source) serverID() uint32 {
	var own struct {
		ServerID uint32 `json:"server_id"`
	}
	_ = json.Unmarshal(s.options.Raw, &own) // The settings were validated.
	pipeline := s.options.Name + "\x00" + s.address.Path
	if claim := s.options.Claim; claim != nil {
		pipeline += "\x00" + claim.Lineage
	}
	return cmp.Or(own.ServerID, crc32.ChecksumIEEE([]byte(pipeline))|1<<30)
}

// startStream reads from a GTID set, or from a file if set is nil.
func (s *source) startStream(ctx context.Context, from coordinates, set mysql.GTIDSet) (*eventStream, error) {
	port, err := strconv.ParseUint(cmp.Or(s.address.Port(), "3306"), 10, 16)
	if err != nil {
		return nil, err
	}
	password, _ := s.address.User.Password()
	e := &eventStream{events: make(chan *replication.BinlogEvent, queuedEvents), failed: make(chan error, 1), closed: make(chan struct{})}
	var dialled atomic.Bool
	e.syncer = replication.NewBinlogSyncer(replication.BinlogSyncerConfig{
		ServerID: s.serverID(), Flavor: s.flavour(), Localhost: "segue",
		Host: s.address.Hostname(), Port: uint16(port), User: s.user, Password: password, TLSConfig: s.tls,
		// On closing, the library would connect again to KILL its old thread, whose id may by then be someone else's.
		Dialer: func(_ context.Context, network, address string) (conn net.Conn, err error) {
			if dialled.Swap(true) {
				return nil, net.ErrClosed
			}
			e.conn, err = s.dial(ctx, network, address)
			return e.conn, err
		},
		Option: func(conn *client.Conn) error {
			// The server must wait while the target blocks us.
			_, err := conn.Execute("SET SESSION net_write_timeout = 31536000")
			return cmp.Or(err, s.enrol(conn))
		},
		TimestampStringLocation: time.UTC, RenderJSONAsMySQLText: true, RowsEventDecodeFunc: deferRows,
		HeartbeatPeriod: heartbeatPause, VerifyChecksum: true, DisableRetrySync: true,
		DiscardGTIDSet: true, FillZeroLogPos: s.mariadb, EventCacheCount: 1, SynchronousEventHandler: e,
		Logger: slog.New(slog.DiscardHandler),
	})
	var streamer *replication.BinlogStreamer
	if set != nil {
		streamer, err = e.syncer.StartSyncGTID(set.Clone())
	} else {
		streamer, err = e.syncer.StartSync(mysql.Position{Name: from.File, Pos: uint32(from.Offset)})
	}
	if err != nil {
		e.close()
		return nil, s.withLogRemedy(err)
	}
	go func() {
		_, err := streamer.GetEvent(context.WithoutCancel(ctx))
		e.failed <- s.withLogRemedy(err)
	}()
	return e, nil
}

// deferRows keeps a rows event's body undecoded, in a field that only NDB uses.
// Most are of tables that nobody wants, and may hold types that cannot be decoded.
func deferRows(event *replication.RowsEvent, data []byte) error {
	start, err := event.DecodeHeader(data)
	event.NdbData = data[start:]
	return err
}

// decodeDeferredRows leaves JSON as it is stored, except beside partial updates, which go-mysql finds by the columns' type.
func decodeDeferredRows(event *replication.RowsEvent, partial bool) error {
	if !partial && slices.Contains(event.Table.ColumnType, mysql.MYSQL_TYPE_JSON) {
		table := *event.Table
		table.ColumnType = bytes.ReplaceAll(table.ColumnType, []byte{mysql.MYSQL_TYPE_JSON}, []byte{mysql.MYSQL_TYPE_BLOB})
		event.Table = &table
	}
	return event.DecodeData(0, event.NdbData)
}

// HandleEvent is called by the library's reading goroutine.
func (e *eventStream) HandleEvent(event *replication.BinlogEvent) error {
	select {
	case e.events <- event:
		return nil
	case <-e.closed:
		return net.ErrClosed
	}
}

// next returns the next event, or nil when timeout fires.
func (e *eventStream) next(ctx context.Context, timeout <-chan time.Time) (*replication.BinlogEvent, error) {
	select {
	case event := <-e.events:
		return event, ctx.Err()
	default:
	}
	select {
	case event := <-e.events:
		return event, nil
	case <-timeout:
		return nil, nil
	case err := <-e.failed:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// opening returns the first two events, which name the file and describe it.
func (e *eventStream) opening(ctx context.Context) (events []*replication.BinlogEvent, err error) {
	for len(events) == 0 || events[len(events)-1].Header.EventType != replication.FORMAT_DESCRIPTION_EVENT {
		event, err := e.next(ctx, nil)
		if errorCode(err) == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG && protocol.CodeOf(err) == protocol.ExitFailed {
			return nil, lost("%s", err)
		}
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}

func (e *eventStream) close() {
	close(e.closed)
	if e.conn != nil {
		_ = e.conn.Close()
	}
	e.syncer.Close()
}

// fileCreated returns when a binlog file was begun.
func (s *source) fileCreated(ctx context.Context, file string) (uint32, error) {
	stream, err := s.startStream(ctx, coordinates{File: file, Offset: firstOffset}, nil)
	if err != nil {
		return 0, err
	}
	defer stream.close()
	events, err := stream.opening(ctx)
	if err != nil {
		return 0, err
	}
	return events[len(events)-1].Header.Timestamp, nil
}

// withLogRemedy explains the errors of reading the binlog, and keeps row data out of them.
func (s *source) withLogRemedy(err error) error {
	if undecoded := (*replication.EventError)(nil); errors.As(err, &undecoded) {
		return fmt.Errorf("the %s event that ends at offset %d cannot be decoded", undecoded.Header.EventType, undecoded.Header.LogPos)
	}
	switch code := errorCode(err); {
	case code == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, code == mysql.ER_ACCESS_DENIED_ERROR:
		return protocol.Errorf(protocol.ExitUsage, "%w", err).WithRemedy("%s", s.replicationRemedy())
	case code == errDuplicateServerID, code == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG && strings.Contains(err.Error(), "same server_"):
		return capture.Ousted(fmt.Errorf("another reader has connected with server id %d", s.serverID())).
			WithRemedy("Run one pipeline of this name at a time, or set server_id.")
	default:
		return err
	}
}

package main

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"segue/protocol"
	"segue/protocol/transport"
	"segue/taps/internal/capture"
)

// oldestWireVersion is that of MongoDB 6.0, whose change events first name their collection's UUID.
const oldestWireVersion = 17

const closeTimeout = time.Second

// The server's error codes.
const (
	codeBadValue            = 2
	codeFailedToParse       = 9
	codeUnauthorized        = 13
	codeQueryPlanKilled     = 175
	codeSnapshotTooOld      = 239
	codeSnapshotUnavailable = 246
	codeHistoryLost         = 286
	codeUUIDMismatch        = 361
)

// source is a connection to one deployment.
type source struct {
	options capture.Options
	client  *mongo.Client
	route   *transport.Route
	// readFrom chooses the members that documents and changes are read from.
	readFrom *readpref.ReadPref
	// database is the URL's, or "" for all.
	database string
	// replicaSet is "" on a standalone server and a sharded cluster.
	replicaSet string
	sharded    bool
	// deployment tells this deployment from others, and hosts are the URL's.
	deployment, hosts string

	// floor is the clusterTime that a read must see, and seen the latest that one may have seen.
	floor, seen atomic.Uint64
	// lastChange is the clusterTime of the last event that the log has passed on.
	lastChange atomic.Uint64
	// estimates holds the number of documents by table id.
	estimates sync.Map
}

// greeting is the answer to hello.
type greeting struct {
	SetName           string         `bson:"setName"`
	Msg               string         `bson:"msg"`
	MaxWireVersion    int            `bson:"maxWireVersion"`
	IsWritablePrimary bool           `bson:"isWritablePrimary"`
	OperationTime     bson.Timestamp `bson:"operationTime"`
}

func connect(ctx context.Context, given capture.Options) (capture.Source, error) {
	address, err := resolveAddress(given)
	if err != nil {
		return nil, err
	}
	client, err := clientOptions(given, address)
	if err != nil {
		return nil, err
	}
	s := &source{options: given, hosts: address.Host, database: strings.TrimPrefix(address.Path, "/"), readFrom: cmp.Or(client.ReadPreference, readpref.Primary())}
	if s.route, err = transport.NewRoute(given.Tunnel); err != nil {
		return nil, err
	}
	greeted, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	s.route.Watch(given.StallLimit(), newOperations(client.SetDialer(dialer{s.route, refuse})))
	if s.client, err = mongo.Connect(client); err != nil {
		s.route.Close()
		return nil, protocol.Errorf(protocol.ExitUsage, "%w", err)
	}
	hello, err := s.hello(greeted)
	if err != nil {
		s.Close()
		return nil, connectError(cmp.Or(context.Cause(greeted), err))
	}
	if hello.MaxWireVersion < oldestWireVersion {
		s.Close()
		return nil, protocol.Errorf(protocol.ExitUsage, "the server is older than MongoDB 6.0").WithRemedy("Upgrade it.")
	}
	s.replicaSet, s.sharded = hello.SetName, hello.Msg == "isdbgrid"
	return s, nil
}

// dialer ends the first command when the tunnel is refused. The driver would try again until its timeout.
type dialer struct {
	route  *transport.Route
	refuse context.CancelCauseFunc
}

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := d.route.Dial(ctx, network, address)
	if err != nil && protocol.CodeOf(err) == protocol.ExitUsage {
		d.refuse(err)
	}
	return conn, err
}

// hello asks the primary. Were that merely preferred, a secondary that was found first would give an old time.
func (s *source) hello(ctx context.Context) (hello greeting, err error) {
	err = retry(ctx, func() error { return s.client.Database("admin").RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello) })
	return hello, err
}

// failoverCodes are those of a member that has stepped down or is shutting down.
var failoverCodes = []int{91, 189, 10107, 11600, 11602, 13435, 13436}

// retry repeats a command that a failover has cut short. The driver waits for the new primary.
func retry(ctx context.Context, command func() error) (err error) {
	for range 3 {
		if err = command(); ctx.Err() != nil || !mongo.IsNetworkError(err) && !hasCode(err, failoverCodes...) {
			break
		}
	}
	return err
}

func hasCode(err error, codes ...int) bool {
	failure, ok := errors.AsType[mongo.ServerError](err)
	return ok && slices.ContainsFunc(codes, failure.HasErrorCode)
}

func connectError(err error) error {
	// The driver's error for a refused login has no exported type.
	if transport.Explain(err) == nil && strings.Contains(err.Error(), "auth error") {
		return transport.Misconfigured(err, "Check the user and password, and name the database that holds the user in auth_database (in url, authSource).")
	}
	return transport.Unreachable(err, "Check that the server is up, and whether it needs TLS. If the members' own names cannot be reached from here, put directConnection=true in url.")
}

// explain gives a missing privilege its exit code and remedy.
func (s *source) explain(err error) error {
	if !hasCode(err, codeUnauthorized) {
		return err
	}
	role := "read on " + s.database
	if s.database == "" {
		role = "readAnyDatabase, or name one database in url"
	}
	return protocol.Errorf(protocol.ExitUsage, "%w", err).WithRemedy("Connect as a user with the role %s.", role)
}

func (s *source) standalone() bool { return s.replicaSet == "" && !s.sharded }

func (s *source) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = s.client.Disconnect(ctx) // The server drops what is left.
	s.route.Close()
}

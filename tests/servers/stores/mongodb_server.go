// Package stores gives tests throw-away MongoDB and DynamoDB databases. It is apart from
// package servers, whose Run it needs, so that other tests do not link their drivers.
package stores

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"segue/tests/servers"
)

// patience bounds every call to a server.
const patience = time.Minute

// MongoServer is a throw-away replica set, or a standalone server, without authentication.
type MongoServer struct {
	// Members start with the first primary.
	Members []*servers.Daemon
	Client  *mongo.Client

	query    string
	isShared bool
}

var sharedMongo struct {
	sync.Once
	server *MongoServer
	err    error
}

// MongoDB returns a new database on the replica set of one member that this process's tests share.
func MongoDB(t testing.TB) *Mongo {
	t.Helper()
	mongod := servers.Installed(t, "mongodb", "mongod", "mongod")
	sharedMongo.Do(func() {
		sharedMongo.server, sharedMongo.err = startMongo(mongod, 1, nil)
		sharedMongo.server.isShared = true
	})
	if sharedMongo.err != nil {
		t.Fatalf("starting MongoDB: %v", sharedMongo.err)
	}
	return sharedMongo.server.Database(t)
}

// NewMongoDB starts a replica set for one test, or with no members a standalone server.
// Each option is a flag, such as "--oplogSize=1". Fail points are enabled.
func NewMongoDB(t testing.TB, members int, options ...string) *MongoServer {
	t.Helper()
	server, err := startMongo(servers.Installed(t, "mongodb", "mongod", "mongod"), members, options)
	t.Cleanup(func() {
		if server.Client != nil {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			_ = server.Client.Disconnect(ctx) // the test may have killed the server
		}
		for _, member := range server.Members {
			member.Remove()
		}
	})
	if err != nil {
		t.Fatalf("starting MongoDB: %v", err)
	}
	return server
}

// URL names every member, and a database.
func (s *MongoServer) URL(database string) string {
	var hosts []string
	for _, member := range s.Members {
		hosts = append(hosts, member.Address())
	}
	return "mongodb://" + strings.Join(hosts, ",") + "/" + database + s.query
}

func startMongo(mongod string, members int, own []string) (*MongoServer, error) {
	s := &MongoServer{}
	flags := slices.Concat([]string{
		mongod, "--dbpath=.", "--bind_ip=127.0.0.1", "--nounixsocket", "--quiet", "--wiredTigerCacheSizeGB=1",
		"--setParameter=enableTestCommands=1", "--setParameter=diagnosticDataCollectionEnabled=false",
	}, own)
	if members > 0 {
		flags, s.query = append(flags, "--replSet=test"), "?replicaSet=test"
	}
	for range max(members, 1) {
		member, err := servers.StartDaemon("mongodb", func(port int) []string { return append(slices.Clone(flags), "--port="+strconv.Itoa(port)) })
		if err != nil {
			return s, err
		}
		s.Members = append(s.Members, member)
	}
	if members > 0 {
		if err := s.initiate(); err != nil {
			return s, fmt.Errorf("forming the replica set: %w", err)
		}
	}
	var err error
	if s.Client, err = mongo.Connect(options.Client().ApplyURI(s.URL("")).SetTimeout(patience)); err != nil {
		return s, err
	}
	return s, s.Client.Ping(context.Background(), nil)
}

// initiate makes the first member the primary, without waiting for an election's timeout.
func (s *MongoServer) initiate() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	first, err := mongo.Connect(options.Client().SetHosts([]string{s.Members[0].Address()}).SetDirect(true))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, first.Disconnect(ctx)) }()
	var members bson.A
	for i, member := range s.Members {
		members = append(members, bson.M{"_id": i, "host": member.Address()})
	}
	admin := first.Database("admin")
	config := bson.M{"_id": "test", "members": members, "settings": bson.M{"heartbeatIntervalMillis": 200}}
	if err := admin.RunCommand(ctx, bson.M{"replSetInitiate": config}).Err(); err != nil {
		return err
	}
	for len(s.Members) > 1 {
		if err := admin.RunCommand(ctx, bson.M{"replSetStepUp": 1}).Err(); err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	return nil
}

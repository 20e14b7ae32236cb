package main

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"segue/tests/servers"
	"segue/tests/servers/stores"
)

// shardedDatabase is on a cluster of two shards, named config and other.
func shardedDatabase(t *testing.T) *stores.Mongo {
	start := func(program string, flags ...string) (string, *mongo.Client) {
		path := servers.Installed(t, "mongodb", program, program)
		daemon, err := servers.StartDaemon("mongodb", func(port int) []string {
			return append([]string{path, "--bind_ip=127.0.0.1", "--nounixsocket", "--quiet", fmt.Sprint("--port=", port)}, flags...)
		})
		noError(t, err)
		t.Cleanup(daemon.Remove)
		client, err := mongo.Connect(options.Client().SetHosts([]string{daemon.Address()}).SetDirect(true).SetTimeout(time.Minute))
		noError(t, err)
		t.Cleanup(func() { noError(t, client.Disconnect(context.Background())) })
		return daemon.Address(), client
	}
	shard := func(name, role string) string {
		address, client := start("mongod", role, "--replSet="+name, "--dbpath=.", "--wiredTigerCacheSizeGB=0.25", "--setParameter=periodicNoopIntervalSecs=1")
		config := bson.M{"_id": name, "members": bson.A{bson.M{"_id": 0, "host": address}}}
		noError(t, client.Database("admin").RunCommand(t.Context(), bson.M{"replSetInitiate": config}).Err())
		return name + "/" + address
	}
	config, other := shard("config", "--configsvr"), shard("other", "--shardsvr")
	address, client := start("mongos", "--configdb="+config)
	for _, command := range []bson.M{{"transitionFromDedicatedConfigServer": 1}, {"addShard": other}} {
		noError(t, client.Database("admin").RunCommand(t.Context(), command).Err())
	}
	db := &stores.Mongo{Client: client, Driver: client.Database("shop")}
	db.Database = &servers.Database{Kind: "mongodb", Name: "shop", URL: "mongodb://" + address + "/shop", Store: db}
	return db
}

func TestShardedCluster(t *testing.T) {
	servers.OnlyInMatrix(t)
	t.Parallel()
	r := newRig(t, shardedDatabase(t))
	c, admin := r.db.Driver.Collection("t"), r.db.Client.Database("admin")
	noError(t, admin.RunCommand(t.Context(), bson.D{{Key: "shardCollection", Value: "shop.t"}, {Key: "key", Value: bson.M{"region": "hashed"}}}).Err())
	var documents []any
	for i := range 1500 {
		documents = append(documents, bson.M{"_id": i, "region": i}, bson.M{"_id": fmt.Sprint(i), "region": i})
	}
	// In order, the router would wait for each shard in turn, a document or two at a time.
	_, err := c.InsertMany(t.Context(), documents, options.InsertMany().SetOrdered(false))
	noError(t, err)
	result := r.sync(t).MustExit(t, 0, "shard key other than _id")
	same(t, "rows", result.Summary(t).Rows, int64(len(documents)))
	// Some of these move to the other shard.
	for i := range 12 {
		_, deleted := c.DeleteOne(t.Context(), bson.M{"_id": 100 + i, "region": 100 + i})
		_, moved := c.UpdateOne(t.Context(), bson.M{"_id": i, "region": i}, bson.M{"$set": bson.M{"region": i + 1}})
		noError(t, errors.Join(moved, deleted))
	}
	session, err := r.db.Client.StartSession()
	noError(t, err)
	defer session.EndSession(t.Context())
	_, err = session.WithTransaction(t.Context(), func(ctx context.Context) (any, error) {
		return c.UpdateMany(ctx, bson.M{"region": bson.M{"$lt": 30}}, bson.M{"$set": bson.M{"onBothShards": true}})
	})
	noError(t, err)
	r.replay(t)
	r.replay(t)
}

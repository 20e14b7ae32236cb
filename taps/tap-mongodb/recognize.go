package main

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"segue/taps/internal/capture"
)

// Server is the same for all members, and differs between deployments whose sets have one name.
func (s *source) Server() string { return s.names() + "@" + s.deployment }

// names is all that a state of format 1 has for its server.
func (s *source) names() string { return cmp.Or(s.replicaSet, "mongodb") + "/" + s.database }

// identifyDeployment takes the first id that the server shows to this user: the replica set's, the UUID
// of a collection that every deployment has, or else the addresses in the URL.
func (s *source) identifyDeployment(ctx context.Context) error {
	admin := s.client.Database("admin")
	if s.replicaSet != "" {
		// Members ask each other for this metadata. Unlike replSetGetConfig, it takes no privilege.
		var answer struct {
			Metadata struct {
				ID bson.ObjectID `bson:"replicaSetId"`
			} `bson:"$replData"`
		}
		err := retry(ctx, func() error {
			return admin.RunCommand(ctx, bson.D{{Key: "hello", Value: 1}, {Key: "$replData", Value: 1}}).Decode(&answer)
		})
		if err == nil && !answer.Metadata.ID.IsZero() {
			s.deployment = answer.Metadata.ID.Hex()
			return nil
		} else if err != nil && !isRefusal(err) {
			return err
		}
	}
	found, err := admin.ListCollectionSpecifications(ctx, bson.M{"name": "system.version"})
	switch {
	case err == nil && len(found) == 1 && found[0].UUID != nil:
		s.deployment = hex.EncodeToString(found[0].UUID.Data)
	case err == nil || isRefusal(err):
		s.deployment = s.hosts
	default:
		return err
	}
	return nil
}

// isRefusal tells a server that will not answer a command from one that cannot be reached.
func isRefusal(err error) bool {
	failure, answered := errors.AsType[mongo.CommandError](err)
	return answered && failure.Code != 0 && !hasCode(err, failoverCodes...)
}

// Recognize knows another address of the deployment, and a restore of its files, by the UUIDs of the collections.
func (s *source) Recognize(ctx context.Context, saved capture.SavedSource) (capture.Verdict, error) {
	if err := s.identifyDeployment(ctx); err != nil || saved.Server == "" || saved.Server == s.Server() {
		return capture.Verdict{Kinship: capture.Identical}, err
	}
	shared, err := saved.SharesTable(func(table *capture.Table) string {
		if strings.Contains(table.ID, ":") {
			return "" // A view has only its name.
		}
		return table.ID
	})
	switch sameNames := saved.Server == s.names(); {
	case shared && (sameNames || strings.HasSuffix(saved.Server, "@"+s.deployment)):
		return capture.Verdict{Kinship: capture.Identical}, err
	case shared:
		return capture.Verdict{Kinship: capture.Descended}, err
	case sameNames:
		return capture.Verdict{Kinship: capture.Identical, Doubt: capture.DoubtIfEmptied, Change: "its collections are all new"}, err
	}
	return capture.Verdict{}, err
}

// Traits has nothing to add to the UUIDs that the state's tables hold.
func (*source) Traits([]*capture.Table) string { return "" }

// ExplainEmpty is needed because MongoDB takes any name for a database that has no collection yet.
func (s *source) ExplainEmpty(ctx context.Context) string {
	names, err := s.client.ListDatabaseNames(ctx, bson.D{}, options.ListDatabases().SetAuthorizedDatabases(true))
	if s.database == "" || err != nil || slices.Contains(names, s.database) {
		return ""
	}
	return fmt.Sprintf("there is no database %q%s", s.database, capture.Suggest(s.database, names))
}

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"segue/taps/internal/capture"
)

var errOtherHistory = &capture.LostError{Reason: "the oplog is not the one that was read: the deployment was restored", Restored: true}

// checkContinuity returns a *capture.LostError unless the oplog goes on from the position.
func (s *source) checkContinuity(ctx context.Context, at position, moved bool, hello greeting) error {
	head := timeOf(hello.OperationTime)
	switch {
	case moved:
		return errOtherHistory
	case head >= at.Through || s.sharded:
	case hello.IsWritablePrimary:
		return errOtherHistory
	default:
		return errors.New("this member is not the primary, and is behind the saved position")
	}
	if err := s.tryStream(ctx, at.Through); hasCode(err, codeHistoryLost) {
		return &capture.LostError{Reason: "the oplog no longer reaches back to " + at.Through.wall().Format(time.RFC3339)}
	} else if err != nil {
		return err
	}
	if at.Witness.At != 0 {
		// An oplog that starts after the witness, and reaches the position, once held the witness.
		found, err := s.holds(ctx, at.Witness)
		if err == nil && !found {
			return errOtherHistory
		} else if err != nil && !hasCode(err, codeHistoryLost) {
			return err
		}
	}
	if s.sharded || at.Chosen {
		return nil
	}
	// This also notices a restore before the first change, but takes a privilege that is optional.
	err := s.oplog().FindOne(ctx, bson.M{"ts": at.Through.timestamp()}, options.FindOne().SetProjection(bson.M{"ts": 1})).Err()
	if errors.Is(err, mongo.ErrNoDocuments) {
		return errOtherHistory
	} else if err != nil && ctx.Err() != nil {
		return err
	}
	return nil
}

func (s *source) oplog() *mongo.Collection {
	return s.client.Database("local").Collection("oplog.rs", options.Collection().SetReadPreference(readpref.Primary()))
}

// probe opens a stream at a time, which fails if the oplog no longer has that. It asks for no more than one event.
func (s *source) probe(ctx context.Context, from clusterTime, match bson.M) (*mongo.ChangeStream, error) {
	stages := mongo.Pipeline{{{Key: "$match", Value: match}}, {{Key: "$project", Value: bson.M{"clusterTime": 1, "wallTime": 1}}}}
	return s.watch(ctx, stages, options.ChangeStream().SetStartAtOperationTime(new(from.timestamp())).SetBatchSize(1))
}

// tryStream reports why no change stream can start at a time.
func (s *source) tryStream(ctx context.Context, from clusterTime) error {
	stream, err := s.probe(ctx, from, bson.M{})
	if err != nil {
		return err
	}
	defer closeStream(stream)
	// A router asks its shards for nothing before this.
	stream.TryNext(ctx)
	return s.explain(stream.Err())
}

// holds reports whether the log has the event. Others of the same clusterTime, as from other shards, are passed over.
func (s *source) holds(ctx context.Context, w witness) (bool, error) {
	stream, err := s.probe(ctx, w.At, bson.M{"$or": bson.A{
		bson.M{"wallTime": bson.DateTime(w.Wall)}, bson.M{"clusterTime": bson.M{"$gt": w.At.timestamp()}},
	}})
	if err != nil {
		return false, err
	}
	defer closeStream(stream)
	for !stream.TryNext(ctx) {
		if err := stream.Err(); err != nil {
			return false, fmt.Errorf("reading the change stream: %w", err)
		}
		if searched, err := searchedTo(stream); err != nil || searched > w.At || stream.ID() == 0 {
			return false, err
		}
	}
	first, err := parseEvent(stream.Current)
	return first.witness == w, err
}

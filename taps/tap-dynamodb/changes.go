package main

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams/types"

	"segue/taps/internal/capture"
)

// sinkReceiver gives stream records to the engine.
type sinkReceiver struct {
	sink   *capture.Sink
	makers map[*capture.Table]*rowMaker
}

func (r *sinkReceiver) lose(tableID, reason string) error {
	if s := r.sink.Find(tableID); s != nil {
		return r.sink.Lose(s, reason)
	}
	return nil
}

func (r *sinkReceiver) wants(tableID string) bool {
	s := r.sink.Find(tableID)
	return s != nil && s.Live()
}

// apply passes over the records of a table whose scan is yet to begin.
func (r *sinkReceiver) apply(ctx context.Context, tableID string, record types.Record) (err error) {
	s := r.sink.Find(tableID)
	if s == nil || !s.Live() {
		return nil
	}
	table := s.Table()
	if r.makers[table] == nil {
		if r.makers[table], err = newRowMaker(table); err != nil {
			return err
		}
	}
	change, err := r.makers[table].change(record)
	if err != nil {
		return fmt.Errorf("record %s in the stream of %s: %w", *record.Dynamodb.SequenceNumber, table.Name, err)
	}
	// Streams mark no transactions. Committing after a failure too keeps the engine from
	// skipping the next record as a repeat, when it may be another shard's.
	defer r.sink.Commit()
	return r.sink.Apply(ctx, s, change)
}

func (m *rowMaker) change(record types.Record) (change capture.Change, err error) {
	data := record.Dynamodb
	change.Time, change.Inserted = time.Now(), record.EventName == types.OperationTypeInsert
	if data.ApproximateCreationDateTime != nil {
		change.Time = *data.ApproximateCreationDateTime
	}
	switch {
	case record.EventName == types.OperationTypeRemove:
		change.Old, err = m.keyRow(fromStream(data.Keys))
	case len(data.NewImage) > 0:
		change.New, err = m.wholeRow(fromStream(data.NewImage))
	default:
		change.Missing = []int{len(m.attributes)}
		change.New, err = m.keyRow(fromStream(data.Keys))
	}
	return change, err
}

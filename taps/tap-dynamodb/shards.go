package main

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams/types"
)

const (
	// listPause spaces out the lists of an unchanging stream, and relistPause those of one that is changing.
	listPause   = time.Minute
	relistPause = 250 * time.Millisecond
	// childPatience is how long a run waits for the children of a shard that has ended.
	childPatience = 10 * time.Second
	// seekMargin covers the roundness of the records' times.
	seekMargin = time.Minute
)

// listing is what a run knows of a stream beyond its position.
type listing struct {
	listedAt time.Time
	status   types.StreamStatus
	// gone is set when the stream has gone with its table, or been replaced.
	gone bool
	// orphaned is set once the catalog lacks the table.
	orphaned bool
}

// expectsShards reports whether shards are about to appear, so that the list in hand is not the whole stream.
func (f *feed) expectsShards() bool {
	if f.listedAt.IsZero() || f.status == types.StreamStatusEnabling {
		return true
	}
	parents := map[string]bool{}
	for _, s := range f.Shards {
		parents[s.Parent] = true
	}
	for _, s := range f.Shards {
		if !parents[s.ID] && !s.ended.IsZero() && f.status == types.StreamStatusEnabled && f.listedAt.Sub(s.ended) < childPatience {
			return true
		}
	}
	return false
}

func (f *feed) listDue() bool {
	since := time.Since(f.listedAt)
	return !f.gone && (since >= listPause || since >= relistPause && f.expectsShards())
}

// list brings the feed's shards up to date. A stream is joined only once it is sure to take every write.
func (s *source) list(ctx context.Context, f *feed) error {
	in, at, begun := &dynamodbstreams.DescribeStreamInput{StreamArn: &f.ARN}, s.now(), time.Now()
	var listed []types.Shard
	for {
		out, err := request(ctx, s.streams.DescribeStream, in)
		if err != nil {
			return err
		}
		page := out.StreamDescription
		if f.status = page.StreamStatus; f.status == types.StreamStatusEnabling {
			f.listedAt = begun
			return nil
		}
		listed = append(listed, page.Shards...)
		if in.ExclusiveStartShardId = page.LastEvaluatedShardId; aws.ToString(in.ExclusiveStartShardId) == "" {
			f.listedAt = begun
			return f.merge(listed, at)
		}
	}
}

// seek returns an iterator at the first unread record. It never settles for a later one.
func (s *source) seek(ctx context.Context, f *feed, sh *shard) (*string, error) {
	in := &dynamodbstreams.GetShardIteratorInput{StreamArn: &f.ARN, ShardId: &sh.ID, ShardIteratorType: types.ShardIteratorTypeTrimHorizon}
	switch age := s.now().Sub(sh.Since.time()); {
	case sh.After != "":
		in.ShardIteratorType, in.SequenceNumber = types.ShardIteratorTypeAfterSequenceNumber, &sh.After
	case age > provableAge:
		return nil, lost("its stream was last read %.0f hours ago, so records may have been trimmed", age.Hours())
	case sh.Joined != 0 && !s.emulated:
		in.ShardIteratorType, in.Timestamp = types.ShardIteratorTypeAtTimestamp, new(sh.Joined.time().Add(-seekMargin))
	}
	out, err := request(ctx, s.streams.GetShardIterator, in)
	if in.Timestamp != nil && errorCode(err) == codeInvalid {
		in.ShardIteratorType, in.Timestamp = types.ShardIteratorTypeTrimHorizon, nil
		out, err = request(ctx, s.streams.GetShardIterator, in)
	}
	if err != nil {
		return nil, err
	}
	return out.ShardIterator, nil
}

// nextPage reads on from the shard's iterator, or from its position if that has expired. The position stays.
func (s *source) nextPage(ctx context.Context, f *feed, sh *shard) (*dynamodbstreams.GetRecordsOutput, error) {
	if sh.iterator != nil {
		page, err := request(ctx, s.streams.GetRecords, &dynamodbstreams.GetRecordsInput{ShardIterator: sh.iterator})
		if errorCode(err) != codeExpired {
			return page, err
		}
	}
	sh.inherited, sh.atTip = sh.Passed, false
	if sh.iterator == nil && sh.Resume != "" {
		// An iterator lasts 15 minutes. Whatever is wrong with this one, the position can do without it.
		if page, err := request(ctx, s.streams.GetRecords, &dynamodbstreams.GetRecordsInput{ShardIterator: new(sh.Resume)}); err == nil {
			sh.empties = sh.Passed
			return page, nil
		}
	}
	iterator, err := s.seek(ctx, f, sh)
	if err != nil {
		return nil, err
	}
	if iterator == nil {
		return &dynamodbstreams.GetRecordsOutput{}, nil
	}
	sh.empties = 0
	return request(ctx, s.streams.GetRecords, &dynamodbstreams.GetRecordsInput{ShardIterator: iterator})
}

// lookAhead returns the sequence number of an unread record, or "" if it finds none. It seeks
// by time, which is documented to land on a record, and so passes over any empty pages before it.
func (s *source) lookAhead(ctx context.Context, f *feed, sh *shard) (string, error) {
	from := sh.Since.time()
	if sh.newest.After(from) {
		from = sh.newest
	}
	out, err := request(ctx, s.streams.GetShardIterator, &dynamodbstreams.GetShardIteratorInput{
		StreamArn: &f.ARN, ShardId: &sh.ID, ShardIteratorType: types.ShardIteratorTypeAtTimestamp, Timestamp: &from,
	})
	if errorCode(err) == codeInvalid {
		return "", nil
	} else if err != nil {
		return "", err
	}
	for iterator := out.ShardIterator; aws.ToString(iterator) != ""; {
		page, err := request(ctx, s.streams.GetRecords, &dynamodbstreams.GetRecordsInput{ShardIterator: iterator})
		if err != nil || len(page.Records) == 0 {
			return "", err
		}
		if last := page.Records[len(page.Records)-1].Dynamodb; last != nil {
			if number := aws.ToString(last.SequenceNumber); number != "" && (sh.After == "" || compareNumbers(number, sh.After) > 0) {
				return number, nil
			}
		}
		iterator = page.NextShardIterator
	}
	return "", nil
}

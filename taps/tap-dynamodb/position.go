package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams/types"

	"segue/taps/internal/capture"
)

const (
	retention = 24 * time.Hour
	// provableAge is how long a shard can be trusted to be whole when no sequence number lets
	// the server say so. It leaves four hours, a shard's usual life, for records that were passed over.
	provableAge = retention - 4*time.Hour
)

// feed is the position in one table's stream. The log's position is a JSON array of them.
type feed struct {
	Table   string `json:"table"`
	TableID string `json:"table_id"`
	ARN     string `json:"arn"`
	// Listed is when the shards were last listed, so that any other shard is younger. It is 0 until the stream is joined.
	Listed minute   `json:"listed,omitempty"`
	Shards []*shard `json:"shards,omitempty"`

	listing
}

type shard struct {
	ID     string `json:"id"`
	Parent string `json:"parent,omitempty"`
	// After is the sequence number of the last record that was passed on.
	After string `json:"after,omitempty"`
	// Since is a time before all that is unread. Of a shard that is Done, it is when it became so.
	Since minute `json:"since"`
	// Joined is when the stream was joined, if the shard was open then. What it held before is not needed.
	Joined minute `json:"joined,omitempty"`
	Done   bool   `json:"done,omitempty"`
	// Passed counts the empty pages that were read since After, and Resume is the iterator that follows
	// them. They let each run get further than the last, however many empty pages come before a record.
	Passed int    `json:"passed,omitempty"`
	Resume string `json:"resume,omitempty"`

	polling
}

// minute is a time by the server's clock. It is coarse, so that an idle position seldom changes.
type minute int64

func minuteOf(t time.Time) minute { return minute(t.Unix() / 60) }

func (m minute) time() time.Time { return time.Unix(int64(m)*60, 0) }

func parsePosition(position string) (feeds []*feed, err error) {
	if position == "" {
		return nil, nil
	}
	err = json.Unmarshal([]byte(position), &feeds)
	if err != nil || slices.ContainsFunc(feeds, func(f *feed) bool { return f == nil || slices.Contains(f.Shards, nil) }) {
		return nil, unreadableState("the log position")
	}
	return feeds, nil
}

func lost(format string, args ...any) error {
	return &capture.LostError{Reason: fmt.Sprintf(format, args...)}
}

// departure says why the feed is not the stream that the table has now, or returns "".
func (f *feed) departure(now *description) string {
	switch {
	case now.ID != f.TableID:
		return "it was deleted and made again"
	case now.streamARN == "":
		return "its stream was switched off"
	case now.streamARN != f.ARN:
		return "its stream was switched off and on"
	}
	return ""
}

// merge takes in a list of shards that was begun at the given time. It changes nothing if the list shows a gap.
func (f *feed) merge(listed []types.Shard, at time.Time) error {
	known, present, parents := map[string]*shard{}, map[string]bool{}, map[string]bool{}
	joining := f.Listed == 0
	for _, s := range f.Shards {
		known[s.ID], parents[s.Parent] = s, true
	}
	for _, l := range listed {
		if present[aws.ToString(l.ShardId)] = true; joining {
			parents[aws.ToString(l.ParentShardId)] = true
		}
	}
	var merged []*shard
	for _, s := range f.Shards {
		if !s.Done && !present[s.ID] {
			return lost("shard %s was trimmed before it was read to its end", s.ID)
		}
		// A finished shard is remembered for as long as a list could bring it back.
		if present[s.ID] || at.Sub(s.Since.time()) <= retention {
			merged = append(merged, s)
		}
	}
	for _, l := range listed {
		s := &shard{ID: aws.ToString(l.ShardId), Parent: aws.ToString(l.ParentShardId), Since: f.Listed}
		switch {
		case known[s.ID] != nil:
			continue
		case parents[s.ID] || joining && lastSequence(l) != "":
			// It ended before the stream was joined, even if the list shows it open.
			s.Done, s.Since = true, minuteOf(at)
		case joining:
			s.Joined, s.Since = minuteOf(at), minuteOf(at)
		case s.Parent != "" && known[s.Parent] == nil && !present[s.Parent]:
			return lost("shard %s was trimmed before it was read", s.Parent)
		}
		known[s.ID], merged = s, append(merged, s)
	}
	for _, l := range listed {
		if s, last := known[aws.ToString(l.ShardId)], lastSequence(l); last != "" {
			if s.closed = true; !s.Done && s.After != "" && compareNumbers(s.After, last) >= 0 {
				s.finish(at)
			}
		}
	}
	f.Shards, f.Listed = merged, minuteOf(at)
	return nil
}

// lastSequence is empty for an open shard.
func lastSequence(s types.Shard) string {
	if s.SequenceNumberRange == nil {
		return ""
	}
	return aws.ToString(s.SequenceNumberRange.EndingSequenceNumber)
}

func (s *shard) finish(at time.Time) {
	s.Done, s.Since, s.After, s.Joined, s.ended = true, minuteOf(at), "", 0, time.Now()
	s.Passed, s.Resume = 0, ""
}

// readable returns the unfinished shards whose parents are finished. That keeps each item's records in order.
func (f *feed) readable() (shards []*shard) {
	unfinished := map[string]bool{}
	for _, s := range f.Shards {
		unfinished[s.ID] = !s.Done
	}
	for _, s := range f.Shards {
		if !s.Done && !unfinished[s.Parent] {
			shards = append(shards, s)
		}
	}
	return shards
}

package main

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams"
)

// An idle shard is asked again after a pause that doubles.
const (
	minIdlePause = 100 * time.Millisecond
	maxIdlePause = 5 * time.Second
)

// polling is what a run knows of a shard beyond its position.
type polling struct {
	iterator *string
	// closed is set if the list gave the shard an end, and ended is when this run got there.
	closed bool
	ended  time.Time
	// asked is when the last page was requested, and pause is how long to wait after that.
	asked time.Time
	pause time.Duration
	// empties counts the empty pages since the last record.
	empties int
	// inherited is how many of them earlier runs had passed. They do not count towards the tip.
	inherited int
	// awaited is the sequence number of a record that is known to be in the shard, or "" once it has been read.
	awaited string
	// atTip is set once the iterator has been through a full run of empty pages. From there it keeps up with the writes.
	atTip bool
	// newest is the time on the last record.
	newest time.Time
}

// head is the moment that a drain is to reach.
type head struct {
	// local is by our clock, and server by the one that stamps the records.
	local, server time.Time
}

func (p *polling) due() time.Time { return p.asked.Add(p.pause) }

// reached judges whether a shard has been read up to h. A closed shard must be read to its end. The API marks no
// end of an open one, so it takes a record from after h, or a run of empty pages of which the last is from after h.
// The verdict never moves a position past a record, so a wrong one leaves that record to the next drain.
func (p *polling) reached(h head, following bool) bool {
	switch {
	case p.closed:
		return false
	case p.newest.After(h.server):
		return true
	}
	return p.atTip && p.empties > 0 && (p.asked.After(h.local) || following && time.Now().Before(p.due()))
}

// nearsTip reports whether one more empty page would count as the end of the shard.
func (p *polling) nearsTip(emptyPages int) bool {
	return !p.closed && !p.atTip && p.awaited == "" && p.empties+1 >= p.inherited+emptyPages
}

// advance follows a page whose records have all been passed on. asked is when it was requested.
func (s *shard) advance(page *dynamodbstreams.GetRecordsOutput, asked head, emptyPages int) {
	s.iterator, s.asked = page.NextShardIterator, asked.local
	switch {
	case aws.ToString(s.iterator) == "":
		s.finish(asked.server)
	case len(page.Records) > 0:
		s.empties, s.inherited, s.pause = 0, 0, 0
		if s.awaited != "" && compareNumbers(s.After, s.awaited) >= 0 {
			s.awaited = ""
		}
		s.newest = aws.ToTime(page.Records[len(page.Records)-1].Dynamodb.ApproximateCreationDateTime)
	default:
		s.atTip = !s.closed && s.atTip || s.nearsTip(emptyPages)
		if s.empties++; !s.atTip {
			s.pause = 0
			return
		}
		s.pause = min(maxIdlePause, max(minIdlePause, 2*s.pause))
		s.Since = minuteOf(asked.server)
	}
}

// keepProgress puts the empty pages that were just passed into the position.
func (s *shard) keepProgress() {
	if !s.Done && s.empties > s.Passed {
		s.Passed, s.Resume = s.empties, aws.ToString(s.iterator)
	}
}

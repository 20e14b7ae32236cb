package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams/types"
	"golang.org/x/sync/errgroup"

	"segue/taps/internal/capture"
	"segue/taps/internal/wait"
)

const (
	shardsAtOnce = 16
	sweepPause   = 20 * time.Millisecond
	// streamDelay is how long a write is given to show in its stream.
	streamDelay = time.Second
	// The defaults of stream_empty_pages.
	awsEmptyPages      = 100
	emulatedEmptyPages = 3
)

const lastChangesLost = "it was deleted, and its last changes cannot be read: "

// streamLog reads the streams of all LOG_BASED tables.
//
// An item's records are passed on in order, from some point to the last. Those before that point were written
// before the table's scan began, which is consistent and so has seen them. A record may be older than what the
// scan read, but then the write that the scan saw has a later record, which the position has yet to pass.
type streamLog struct {
	*source
	feeds []*feed
	head  head
	// settled is when all that was written before the log was opened should be in the streams.
	settled time.Time
	// aligned is unset while the feeds have not been held against the latest catalog.
	aligned bool
}

// receiver takes what the streams hold, by table id.
type receiver interface {
	apply(ctx context.Context, tableID string, record types.Record) error
	lose(tableID, reason string) error
	// wants reports whether the table's records would be applied.
	wants(tableID string) bool
}

// OpenLog leaves the proof of continuity to the first drain, where a loss can be kept to one table.
func (s *source) OpenLog(_ context.Context, position string, _ bool) (capture.Log, error) {
	feeds, err := parsePosition(position)
	if err != nil {
		return nil, err
	}
	l := &streamLog{source: s, feeds: feeds, aligned: true}
	if !s.emulated {
		l.settled = time.Now().Add(streamDelay)
	}
	return l, nil
}

func (l *streamLog) emptyPages() int {
	if l.emulated {
		return cmp.Or(l.settings.StreamEmptyPages, emulatedEmptyPages)
	}
	return cmp.Or(l.settings.StreamEmptyPages, awsEmptyPages)
}

// Head is a time, since a stream has no position that spans its shards.
func (l *streamLog) Head(ctx context.Context) (string, error) {
	if err := wait.Sleep(ctx, time.Until(l.settled)); err != nil {
		return "", err
	}
	l.head, l.aligned = head{local: time.Now(), server: l.now().Add(time.Second)}, false
	return l.head.server.Format(time.RFC3339Nano), nil
}

func (l *streamLog) Drain(ctx context.Context, head string, deadline time.Time, sink *capture.Sink) (bool, error) {
	return l.drain(ctx, head != "", deadline, &sinkReceiver{sink: sink, makers: map[*capture.Table]*rowMaker{}})
}

func (l *streamLog) drain(ctx context.Context, toHead bool, deadline time.Time, to receiver) (reached bool, err error) {
	if !l.aligned {
		if err := l.align(to); err != nil {
			return false, err
		}
	}
	for {
		if err := l.listAll(ctx, to); err != nil {
			return false, err
		}
		polls, behind := l.choosePolls(toHead)
		switch {
		case toHead && !behind:
			return true, nil
		case len(polls) > 0:
			err = l.sweep(ctx, polls, to)
		default:
			err = wait.Sleep(ctx, sweepPause)
		}
		if err != nil || !time.Now().Before(deadline) {
			return false, err
		}
	}
}

// align gives each LOG_BASED table of the catalog a feed of its present stream. A deleted table keeps
// its feed until the engine has dropped it, since its stream outlives it by a day and holds its last changes.
func (l *streamLog) align(to receiver) error {
	catalog, feeds, old := l.catalog(), []*feed{}, map[string]*feed{}
	for _, f := range l.feeds {
		old[f.Table] = f
	}
	for _, name := range slices.Sorted(maps.Keys(catalog)) {
		if !l.options.Logs(schemaName, name) {
			continue
		}
		now, f := catalog[name], old[name]
		id, reason := now.ID, "the state has no position in its stream"
		if f != nil && f.Listed != 0 {
			id, reason = f.TableID, f.departure(now)
		}
		if reason != "" {
			if err := to.lose(id, reason); err != nil {
				return err
			}
			f = &feed{Table: name, TableID: now.ID, ARN: now.streamARN}
		}
		if f.gone = false; f.ARN != "" {
			feeds = append(feeds, f)
		}
	}
	for _, f := range l.feeds {
		if f.orphaned = catalog[f.Table] == nil; f.orphaned && f.Listed != 0 && l.options.Logs(schemaName, f.Table) && to.wants(f.TableID) {
			feeds = append(feeds, f)
		}
	}
	l.feeds, l.aligned = feeds, true
	return nil
}

func (l *streamLog) listAll(ctx context.Context, to receiver) error {
	for _, f := range slices.Clone(l.feeds) {
		if f.listDue() {
			if err := l.list(ctx, f); err != nil {
				if err := l.recover(ctx, f, err, to); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// lossOf returns the reason if an error means that records are missing, and otherwise "".
func lossOf(err error) string {
	if loss, ok := errors.AsType[*capture.LostError](err); ok {
		return loss.Reason
	}
	return map[string]string{
		codeTrimmed:  "unread records may have been trimmed from its stream, which keeps 24 hours",
		codeNotFound: "its stream, or a shard of it, is gone",
	}[errorCode(err)]
}

// recover reports a loss and has the stream joined afresh. It returns any other error.
func (l *streamLog) recover(ctx context.Context, f *feed, cause error, to receiver) error {
	reason := lossOf(cause)
	if reason == "" {
		return fmt.Errorf("reading the stream of %s: %w", f.Table, cause)
	}
	now, err := l.describe(ctx, f.Table)
	if err != nil {
		return err
	}
	if now == nil || f.departure(now) != "" {
		// The next catalog shows what became of the table. Until then there is nothing to read.
		if f.gone = true; now == nil && to.wants(f.TableID) {
			return to.lose(f.TableID, lastChangesLost+reason)
		}
		return nil
	}
	if f.Listed == 0 {
		return fmt.Errorf("joining the stream of %s: %w", f.Table, cause)
	}
	if err := to.lose(f.TableID, reason); err != nil {
		return err
	}
	*f = feed{Table: f.Table, TableID: f.TableID, ARN: f.ARN}
	return nil
}

// poll is one request for a shard's next page.
type poll struct {
	feed  *feed
	shard *shard
	page  *dynamodbstreams.GetRecordsOutput
	err   error
}

// choosePolls returns the shards that have waited longest, and whether any stream is short of the head.
func (l *streamLog) choosePolls(toHead bool) (polls []*poll, behind bool) {
	for _, f := range l.feeds {
		if f.gone {
			continue
		}
		behind = behind || f.expectsShards()
		for _, s := range f.readable() {
			short := !s.reached(l.head, l.options.Follow)
			if behind = behind || short; toHead && short || !toHead && !time.Now().Before(s.due()) {
				polls = append(polls, &poll{feed: f, shard: s})
			}
		}
	}
	slices.SortStableFunc(polls, func(a, b *poll) int { return a.shard.asked.Compare(b.shard.asked) })
	return polls[:min(len(polls), shardsAtOnce)], behind
}

// sweep fetches pages side by side, and passes them on one after another. No two of them share an item.
func (l *streamLog) sweep(ctx context.Context, polls []*poll, to receiver) error {
	asked := head{local: time.Now(), server: l.now()}
	var group errgroup.Group
	for _, p := range polls {
		group.Go(func() error {
			p.page, p.err = l.nextPage(ctx, p.feed, p.shard)
			if p.err == nil && len(p.page.Records) == 0 && !l.emulated && p.shard.nearsTip(l.emptyPages()) {
				p.shard.awaited, p.err = l.lookAhead(ctx, p.feed, p.shard)
			}
			return nil
		})
	}
	_ = group.Wait() // Each poll has its own error.
	for _, p := range polls {
		var err error
		switch {
		case p.feed.Listed == 0 || p.feed.gone: // An earlier poll has lost the stream.
		case p.err != nil:
			err = l.recover(ctx, p.feed, p.err, to)
		default:
			if err = p.deliver(ctx, to); err == nil {
				// At the tip, empty pages are only idle time, and should not keep changing the position.
				searching := !p.shard.atTip
				if p.shard.advance(p.page, asked, l.emptyPages()); searching && !l.emulated {
					p.shard.keepProgress()
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *poll) deliver(ctx context.Context, to receiver) error {
	for _, record := range p.page.Records {
		if record.Dynamodb == nil || aws.ToString(record.Dynamodb.SequenceNumber) == "" {
			return fmt.Errorf("shard %s of %s gave a record with no sequence number", p.shard.ID, p.feed.Table)
		}
		if p.feed.orphaned && record.EventName != types.OperationTypeRemove && len(record.Dynamodb.NewImage) == 0 {
			if err := to.lose(p.feed.TableID, lastChangesLost+"its stream holds no new images"); err != nil {
				return err
			}
		}
		if err := to.apply(ctx, p.feed.TableID, record); err != nil {
			return err
		}
		p.shard.After, p.shard.Joined = *record.Dynamodb.SequenceNumber, 0
		p.shard.Passed, p.shard.Resume = 0, ""
	}
	return nil
}

func (l *streamLog) Position() string {
	position, _ := json.Marshal(append([]*feed{}, l.feeds...)) // Strings and integers always encode.
	return string(position)
}

// AwaitVisible has nothing to wait for: a consistent read sees every write that has a record.
func (l *streamLog) AwaitVisible(context.Context) error { return nil }

// Confirm does nothing, since a stream is trimmed by age alone.
func (l *streamLog) Confirm(string) {}

func (l *streamLog) Close() {}

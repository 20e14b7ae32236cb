package main

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math/big"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"segue/tests/replica"
	"segue/tests/servers"
)

// scripted is a DynamoDB on loopback, whose shards, clock and faults a test controls.
// Its tables have a string key, id, and a number, v.
type scripted struct {
	servers.Store
	url string

	mu     sync.Mutex
	tables map[string]*scriptedTable
	ahead  time.Duration
	serial int
	// iterators holds those that have not expired.
	iterators map[string]scriptedIterator
	calls     map[string]int
	// fault returns an error code for the nth call of an operation, or "". It runs under mu.
	fault func(operation string, n int) string
	// pageSize bounds the items or records of a page, and gaps is how many empty pages come before each of a shard's.
	pageSize, gaps int
	// seeksExactly leaves out the gaps after a seek by time.
	seeksExactly bool
	// deleted has the tables that are gone, but whose streams can still be read.
	deleted []*scriptedTable
	// scanned counts the items that scans have returned, each at the cost of one unit.
	scanned int
}

type scriptedTable struct {
	id, arn, view string
	items         map[string]int
	shards        []*scriptedShard
	// enabling is how many more times the stream is described as not ready.
	enabling int
}

// scriptedShard takes the keys whose hash leaves rest when divided by modulus.
type scriptedShard struct {
	id, parent    string
	modulus, rest uint32
	records       []scriptedRecord
	closed        bool
	// trimmed counts the records that are gone, and withheld those at the end that are not yet to be seen.
	trimmed, withheld int
}

// scriptedRecord is a delete if v is negative.
type scriptedRecord struct {
	key, sequence string
	v             int
	at            time.Time
}

func newScripted(t interface{ Cleanup(func()) }) *scripted {
	s := &scripted{tables: map[string]*scriptedTable{}, iterators: map[string]scriptedIterator{}, calls: map[string]int{}, pageSize: 3}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *scripted) settings() map[string]any {
	return map[string]any{"region": "us-test-1", "endpoint_url": s.url, "access_key_id": "dummy-id", "secret_access_key": "dummy-secret"}
}

// pipeline reads the endpoint by LOG_BASED, into SQLite.
func (s *scripted) pipeline(t *testing.T) *replica.Pipeline {
	p := replica.New(t, &servers.Database{Kind: "dynamodb", Name: "dynamodb", Settings: s.settings(), Store: s}, servers.SQLite(t))
	p.Tap["replication_method"], p.Tap["workers"] = "LOG_BASED", 2
	return p
}

func (s *scripted) do(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *scripted) now() time.Time { return time.Now().Add(s.ahead) }

// unique returns names in no order, so that a child may be listed before its parent.
func (s *scripted) unique(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s-%020d-%08d", prefix, crc32.ChecksumIEEE(fmt.Append(nil, s.serial)), s.serial)
}

func (s *scripted) create(name, view string) {
	s.do(func() { s.tables[name] = &scriptedTable{id: s.unique("table"), items: map[string]int{}} })
	s.switchStream(name, view)
}

// drop deletes a table, which closes its shards.
func (s *scripted) drop(name string) {
	s.do(func() {
		for _, shard := range s.tables[name].shards {
			shard.closed = true
		}
		s.deleted = append(s.deleted, s.tables[name])
		delete(s.tables, name)
	})
}

// switchStream gives the table a new stream, or none if view is empty.
func (s *scripted) switchStream(name, view string) {
	s.do(func() {
		table := s.tables[name]
		if table.view, table.shards = view, nil; view != "" {
			table.arn = "arn:aws:dynamodb:us-test-1:000000000000:table/" + name + "/stream/" + s.unique("label")
			table.shards = []*scriptedShard{{id: s.unique("shardId"), modulus: 1}}
		}
	})
}

// write sets the items k<from> to k<to-1>, or deletes them if v is negative.
func (s *scripted) write(name string, from, to, v int) {
	s.do(func() {
		table := s.tables[name]
		for n := from; n < to; n++ {
			key := fmt.Sprint("k", n)
			if table.items[key] = v; v < 0 {
				delete(table.items, key)
			}
			for _, shard := range table.shards {
				if !shard.closed && crc32.ChecksumIEEE([]byte(key))%shard.modulus == shard.rest {
					// The numbers are beyond 64 bits, and soon gain a digit.
					sequence, _ := new(big.Int).SetString("999999999999999999990", 10)
					sequence.Add(sequence, big.NewInt(int64(2*len(shard.records))))
					shard.records = append(shard.records, scriptedRecord{key, sequence.String(), v, s.now()})
				}
			}
		}
	})
}

// roll closes the nth open shard, and gives it so many children.
func (s *scripted) roll(name string, n int, children uint32) {
	s.do(func() {
		table := s.tables[name]
		open := slices.DeleteFunc(slices.Clone(table.shards), func(shard *scriptedShard) bool { return shard.closed })
		parent := open[n%len(open)]
		parent.closed, parent.withheld = true, 0
		for i := range children {
			table.shards = append(table.shards, &scriptedShard{
				id: s.unique("shardId"), parent: parent.id, modulus: parent.modulus * children, rest: parent.rest + i*parent.modulus,
			})
		}
	})
}

func (s *scripted) itemsScanned() (n int) {
	s.do(func() { n = s.scanned })
	return n
}

func (s *scripted) Collections() (names []string, _ error) {
	s.do(func() { names = slices.Sorted(maps.Keys(s.tables)) })
	return names, nil
}

func (s *scripted) Read(name string) (key []string, items []servers.Item, _ error) {
	s.do(func() {
		for id, v := range s.tables[name].items {
			items = append(items, servers.Item{Key: []any{id}, Document: fmt.Sprintf(`{"id":%q,"v":%d}`, id, v)})
		}
	})
	return []string{"id"}, items, nil
}

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"strings"
)

type members = map[string]any

type scriptedKey struct {
	ID struct{ S string } `json:"id"`
}

// scriptedRequest has the parameters of every operation that is served.
type scriptedRequest struct {
	TableName, ExclusiveStartTableName                        string
	StreamArn, ExclusiveStartShardID, ShardID, SequenceNumber string
	ShardIteratorType, ShardIterator                          string
	Timestamp                                                 float64
	Segment, TotalSegments                                    uint32
	Limit                                                     int
	ConsistentRead                                            bool
	ExclusiveStartKey                                         scriptedKey
	RequestItems                                              map[string]struct {
		Keys           []scriptedKey
		ConsistentRead bool
	}
}

type scriptedIterator struct {
	table      *scriptedTable
	shard      *scriptedShard
	next, gaps int
}

func (s *scripted) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in scriptedRequest
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	var out members
	var code string
	s.do(func() {
		if s.calls[operation]++; s.fault != nil {
			code = s.fault(operation, s.calls[operation])
		}
		if code == "" {
			out, code = map[string]func(scriptedRequest) (members, string){
				"ListTables": s.listTables, "DescribeTable": s.describeTable, "Scan": s.scan, "BatchGetItem": s.batchGetItem,
				"DescribeStream": s.describeStream, "GetShardIterator": s.getShardIterator, "GetRecords": s.getRecords,
			}[operation](in)
		}
		w.Header().Set("Date", s.now().UTC().Format(http.TimeFormat))
	})
	if w.Header().Set("Content-Type", "application/x-amz-json-1.0"); code != "" {
		w.WriteHeader(http.StatusBadRequest)
		out = members{"__type": "com.amazonaws.dynamodb.v20120810#" + code, "message": "scripted"}
	}
	_ = json.NewEncoder(w).Encode(out)
}

func wireKey(id string) members { return members{"id": members{"S": id}} }

func wireItem(id string, v int) members {
	return members{"id": members{"S": id}, "v": members{"N": fmt.Sprint(v)}}
}

func (s *scripted) listTables(in scriptedRequest) (members, string) {
	for _, name := range slices.Sorted(maps.Keys(s.tables)) {
		if name > in.ExclusiveStartTableName {
			return members{"TableNames": []string{name}, "LastEvaluatedTableName": name}, ""
		}
	}
	return members{"TableNames": []string{}}, ""
}

func (s *scripted) describeTable(in scriptedRequest) (members, string) {
	table := s.tables[in.TableName]
	if table == nil {
		return nil, "ResourceNotFoundException"
	}
	out := members{
		"TableName": in.TableName, "TableId": table.id, "TableStatus": "ACTIVE", "ItemCount": len(table.items), "LatestStreamArn": table.arn,
		"KeySchema":            []members{{"AttributeName": "id", "KeyType": "HASH"}},
		"AttributeDefinitions": []members{{"AttributeName": "id", "AttributeType": "S"}},
	}
	if table.view != "" {
		out["StreamSpecification"] = members{"StreamEnabled": true, "StreamViewType": table.view}
	}
	return members{"Table": out}, ""
}

// scan, like batchGetItem, refuses a read that is not consistent, so that no test can pass on one.
func (s *scripted) scan(in scriptedRequest) (members, string) {
	table := s.tables[in.TableName]
	if table == nil {
		return nil, "ResourceNotFoundException"
	}
	inSegment := func(id string) bool { return crc32.ChecksumIEEE([]byte(id))%max(1, in.TotalSegments) == in.Segment }
	if after := in.ExclusiveStartKey.ID.S; !in.ConsistentRead || after != "" && !inSegment(after) {
		return nil, "ValidationException"
	}
	out, items := members{}, []members{}
	for _, id := range slices.Sorted(maps.Keys(table.items)) {
		if id > in.ExclusiveStartKey.ID.S && inSegment(id) {
			if items = append(items, wireItem(id, table.items[id])); len(items) == min(s.pageSize, cmp.Or(in.Limit, s.pageSize)) {
				out["LastEvaluatedKey"] = wireKey(id)
				break
			}
		}
	}
	s.scanned += len(items)
	out["Items"], out["ConsumedCapacity"] = items, members{"CapacityUnits": len(items)}
	return out, ""
}

func (s *scripted) batchGetItem(in scriptedRequest) (members, string) {
	responses, unprocessed := members{}, members{}
	for name, wanted := range in.RequestItems {
		if !wanted.ConsistentRead || len(wanted.Keys) > 100 {
			return nil, "ValidationException"
		}
		items, served := []members{}, min(len(wanted.Keys), s.pageSize)
		for _, key := range wanted.Keys[:served] {
			if v, found := s.tables[name].items[key.ID.S]; found {
				items = append(items, wireItem(key.ID.S, v))
			}
		}
		if responses[name] = items; served < len(wanted.Keys) {
			unprocessed[name] = members{"Keys": wanted.Keys[served:], "ConsistentRead": true}
		}
	}
	return members{"Responses": responses, "UnprocessedKeys": unprocessed}, ""
}

func (s *scripted) tableOf(arn string) *scriptedTable {
	for _, table := range slices.AppendSeq(slices.Clone(s.deleted), maps.Values(s.tables)) {
		if table.arn == arn {
			return table
		}
	}
	return nil
}

func (s *scripted) describeStream(in scriptedRequest) (members, string) {
	table := s.tableOf(in.StreamArn)
	if table == nil {
		return nil, "ResourceNotFoundException"
	}
	if table.enabling > 0 {
		table.enabling--
		return members{"StreamDescription": members{"StreamStatus": "ENABLING"}}, ""
	}
	out, page := members{"StreamStatus": "ENABLED"}, []members{}
	if slices.Contains(s.deleted, table) {
		out["StreamStatus"] = "DISABLED"
	}
	for _, shard := range slices.SortedFunc(slices.Values(table.shards), func(a, b *scriptedShard) int { return strings.Compare(a.id, b.id) }) {
		if shard.id <= in.ExclusiveStartShardID {
			continue
		}
		numbers := members{"StartingSequenceNumber": "999999999999999999990"}
		if shard.closed {
			numbers["EndingSequenceNumber"] = "1000000000000001000000"
		}
		if page = append(page, members{"ShardId": shard.id, "SequenceNumberRange": numbers}); shard.parent != "" {
			page[len(page)-1]["ParentShardId"] = shard.parent
		}
		if len(page) == 2 {
			out["LastEvaluatedShardId"] = shard.id
			break
		}
	}
	out["Shards"] = page
	return members{"StreamDescription": out}, ""
}

func (s *scripted) getShardIterator(in scriptedRequest) (members, string) {
	table := s.tableOf(in.StreamArn)
	if table == nil {
		return nil, "ResourceNotFoundException"
	}
	i := slices.IndexFunc(table.shards, func(shard *scriptedShard) bool { return shard.id == in.ShardID })
	if i < 0 {
		return nil, "ResourceNotFoundException"
	}
	shard := table.shards[i]
	next, gaps := shard.trimmed, s.gaps
	switch in.ShardIteratorType {
	case "TRIM_HORIZON":
	case "AT_TIMESTAMP":
		if s.seeksExactly {
			gaps = 0
		}
		for next < len(shard.records) && float64(shard.records[next].at.Unix()) < in.Timestamp {
			next++
		}
	case "AFTER_SEQUENCE_NUMBER":
		next = 1 + slices.IndexFunc(shard.records, func(r scriptedRecord) bool { return r.sequence == in.SequenceNumber })
		if next <= shard.trimmed {
			return nil, "TrimmedDataAccessException"
		}
	default:
		return nil, "ValidationException"
	}
	return members{"ShardIterator": s.issue(scriptedIterator{table, shard, next, gaps})}, ""
}

func (s *scripted) issue(iterator scriptedIterator) string {
	name := s.unique("iterator")
	s.iterators[name] = iterator
	return name
}

func (s *scripted) getRecords(in scriptedRequest) (members, string) {
	at, valid := s.iterators[in.ShardIterator]
	switch {
	case !valid:
		return nil, "ExpiredIteratorException"
	case !slices.Contains(at.table.shards, at.shard):
		return nil, "ResourceNotFoundException"
	case at.next < at.shard.trimmed:
		return nil, "TrimmedDataAccessException"
	}
	records, end := []members{}, len(at.shard.records)-at.shard.withheld
	if at.gaps--; at.gaps < 0 {
		for ; at.next < end && len(records) < s.pageSize; at.next++ {
			records = append(records, at.shard.records[at.next].wire(at.table.view))
		}
		if len(records) > 0 && at.next < end {
			at.gaps = s.gaps
		}
		if at.shard.closed && at.next >= end {
			return members{"Records": records}, ""
		}
	}
	return members{"Records": records, "NextShardIterator": s.issue(at)}, ""
}

func (r scriptedRecord) wire(view string) members {
	event, data := "MODIFY", members{"Keys": wireKey(r.key), "SequenceNumber": r.sequence, "ApproximateCreationDateTime": r.at.Unix()}
	if r.v < 0 {
		event = "REMOVE"
	} else if strings.HasPrefix(view, "NEW") {
		data["NewImage"] = wireItem(r.key, r.v)
	}
	return members{"eventName": event, "dynamodb": data}
}

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"segue/taps/internal/capture"
	"segue/tests/replica"
	"segue/tests/servers/stores"
)

var mixedIDs = []string{
	`{"$minKey": 1}`, `null`, `{"$numberDouble": "NaN"}`, `-1`, `0.1`, `{"$numberDecimal": "0.1"}`, `7`, `{"$numberLong": "9007199254740993"}`,
	`""`, `"7"`, `"\"7\""`, `"a"`, `"B"`, `"c"`, `"null"`, `"a\u0000"`, `"65f000000000000000000001"`, `{"a": 1}`, `{"a": "X"}`, `"{\"a\":1}"`,
	`{"$binary": {"base64": "AAECAwQFBgcICQoLDA0ODw==", "subType": "04"}}`, `{"$oid": "65f000000000000000000001"}`, `true`, `"true"`,
	`{"$date": "2026-01-01T00:00:00Z"}`, `{"$timestamp": {"t": 1, "i": 1}}`, `{"$maxKey": 1}`,
}

func insertIDs(collection string, ids []string) string {
	return `{"insert": "` + collection + `", "documents": [{"_id": ` + strings.Join(ids, `}, {"_id": `) + `}]}`
}

func TestRangesCoverEveryTypeOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	const clustered, collated = `, "clusteredIndex": {"key": {"_id": 1}, "unique": true}`, `, "collation": {"locale": "en", "strength": 2}`
	ids := slices.DeleteFunc(slices.Clone(mixedIDs), func(id string) bool { return id == `"a\u0000"` }) // The collation takes it for "a".
	for name, options := range map[string]string{
		"plain": "", "capped": `, "capped": true, "size": 100000`, "collated": collated, "clustered": clustered, "both": clustered + collated,
	} {
		r.do(t, `{"create": "`+name+`"`+options+`}`, insertIDs(name, ids))
	}
	s := r.connect(t, "{}")
	tables, err := s.Tables(t.Context())
	noError(t, err)
	same(t, "tables", len(tables), 5)
	for _, table := range tables {
		for _, size := range []int{1, 4} {
			var keys []string
			chunks := 0
			for scan := (capture.Scan{Table: table, Columns: []int{0}}); chunks == 0 || scan.After != nil; chunks++ {
				scan.Through, err = s.Boundary(t.Context(), scan, size)
				noError(t, err)
				_, err = s.Read(t.Context(), scan, func(row capture.Row) error {
					key, err := encodeID(nil, row[0])
					keys = append(keys, string(key))
					return err
				})
				noError(t, err)
				scan.Range = capture.Range{After: scan.Through}
			}
			same(t, table.Name+" rows", len(keys), len(ids))
			slices.Sort(keys)
			same(t, table.Name+" keys", len(slices.Compact(keys)), len(ids))
			same(t, table.Name+" is split", chunks > 1, table.Name != "both")
		}
	}
}

func TestMixedIDsAcrossAResume(t *testing.T) {
	t.Parallel()
	server := stores.NewMongoDB(t, 0)
	r := newRig(t, server.Database(t))
	r.Start(t).Wait(t).MustExit(t, 2, "standalone server", "--replSet")
	ids := slices.Clone(mixedIDs)
	for i := range 1500 {
		ids = append(ids, fmt.Sprint(100+i), fmt.Sprintf(`"%d"`, 100+i), fmt.Sprintf(`{"$oid": "%024x"}`, i))
	}
	r.do(t, insertIDs("t", ids))
	// The first chunk, which ends among the strings, outlasts the run.
	r.do(t, `{"configureFailPoint": "failCommand", "mode": {"times": 1},
		"data": {"failCommands": ["find"], "appName": "segue", "blockConnection": true, "blockTimeMS": 2000}}`)
	r.Tap = replica.Settings{"workers": 1, "max_run_seconds": 2}
	first := r.Run(t).Summary(t)
	if !first.Behind || first.Rows >= int64(len(ids)) {
		t.Fatalf("the first run was not cut short: %+v", first)
	}
	r.Tap = replica.Settings{}
	// The second run finishes the copy, and then reads every document once more.
	same(t, "rows of both runs", first.Rows+r.Run(t).Summary(t).Rows, 2*int64(len(ids)))
	r.Equal(t)
}

func TestViewsAndTimeSeriesAreReadInFull(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	r.do(t, `{"insert": "t", "documents": [{"n": 1}, {"n": 1}]}`, `{"create": "v", "viewOn": "t", "pipeline": [{"$unset": "_id"}]}`,
		`{"create": "series", "timeseries": {"timeField": "at"}}`,
		`{"insert": "series", "documents": [{"_id": 1, "at": {"$date": "2026-01-01T00:00:00Z"}}, {"_id": 1, "at": {"$date": "2026-01-02T00:00:00Z"}}]}`)
	r.Run(t).MustExit(t, 0, "views and time series")
	r.do(t, `{"insert": "t", "documents": [{"n": 2}]}`)
	r.sync(t)
	prefix := strings.TrimSuffix(r.Table(t, "t"), `t"`)
	read := func(expression, table string) string {
		return fmt.Sprint(r.Destination.Rows(t, "SELECT "+expression+" FROM "+prefix+table+`" WHERE _sdc_deleted_at IS NULL ORDER BY 1`))
	}
	same(t, "the view", read("document", "v"), `[[{"n":1}] [{"n":1}] [{"n":2}]]`)
	same(t, "the series", read("document->>'_id'", "series"), `[[1] [1]]`)
}

func TestIncrementalOnAField(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	r.Tap = replica.Settings{"streams": replica.Settings{
		"dates": replica.Settings{"replication_key": "at"}, "decimals": replica.Settings{"replication_key": "n"}, "ids": replica.Settings{"replication_key": "_id"},
	}}
	date := func(day int) string { return fmt.Sprintf(`{"$date": "2020-01-%02dT00:00:00Z"}`, day) }
	r.do(t, `{"insert": "dates", "documents": [{"at": `+date(1)+`}, {"at": `+date(2)+`}, {"at": "text"}]}`,
		`{"insert": "decimals", "documents": [{"n": 1}, {"n": {"$numberDecimal": "1.1"}}]}`, insertIDs("ids", []string{`"7"`, `"8"`}))
	r.sync(t)
	r.do(t, `{"insert": "dates", "documents": [{"at": `+date(3)+`}, {"at": "of another type"}, {}]}`,
		`{"insert": "decimals", "documents": [{"n": {"$numberDecimal": "1.10"}}]}`, insertIDs("ids", []string{`"9"`, fmt.Sprintf(`{"$oid": %q}`, bson.NewObjectIDFromTimestamp(time.Now()).Hex())}))
	// All that is new, the row at each bookmark, and the old row of another type.
	same(t, "rows read", r.sync(t).Summary(t).Rows, 6+3+1)
	state, err := os.ReadFile(r.StatePath)
	noError(t, err)
	var saved struct {
		Bookmarks map[string]struct {
			Value json.RawMessage `json:"replication_key_value"`
		}
	}
	noError(t, json.Unmarshal(state, &saved))
	same(t, "the bookmark has moved", strings.Contains(string(saved.Bookmarks[r.db.Name+"-dates"].Value), "2020-01-03"), true)
}

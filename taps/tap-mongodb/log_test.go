package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"segue/tests/replica"
	"segue/tests/servers/stores"
)

func TestLogBringsEveryKindOfWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	r.do(t, `{"insert": "t", "documents": [{"_id": 1, "a": 1, "b": 2}, {"_id": 2}, {"_id": 3}, {"_id": 7}, {"_id": "7"}, {"_id": {"k": 1.0}}]}`,
		`{"create": "capped", "capped": true, "size": 4096, "max": 2}`, `{"insert": "capped", "documents": [{"_id": 1}, {"_id": 2}]}`)
	r.sync(t)
	r.do(t, `{"update": "t", "updates": [
			{"q": {"_id": 1}, "u": {"$unset": {"a": 1}, "$set": {"c.d": [1]}}}, {"q": {"_id": 2}, "u": {"replaced": true}},
			{"q": {"_id": 3}, "u": {"$set": {"gone": 1}}}, {"q": {"_id": "7"}, "u": {"$set": {"a": 1}}}, {"q": {"_id": {"k": 1}}, "u": {"$set": {"a": 1}}}]}`,
		`{"delete": "t", "deletes": [{"q": {"_id": 3}, "limit": 1}, {"q": {"_id": 7}, "limit": 1}]}`,
		`{"insert": "t", "documents": [{"_id": 7.0, "again": true}]}`, `{"insert": "capped", "documents": [{"_id": 3}]}`,
		`{"createIndexes": "t", "indexes": [{"key": {"b": 1}, "name": "b"}]}`)
	r.replay(t)
	same(t, "keys", r.column(t, "t", "_id"), `"7" 1 2 7 {"k":1}`)
	replica.Start(t, r.Segue(t, "verify")).Wait(t).MustExit(t, 0)

	// The server's $project must pass these on as they are.
	_, err := r.db.Driver.Collection("t").InsertOne(t.Context(), bson.D{{Key: "_id", Value: 9}, {Key: "a", Value: 1}, {Key: "a", Value: "\xff"}, {Key: "$date", Value: 1}})
	noError(t, err)
	r.Run(t)
	same(t, "an awkward document", r.Destination.Rows(t, "SELECT document FROM "+r.Table(t, "t")+" WHERE _id = '9'")[0][0],
		`{"_id":9,"a":{"$repeated":[1,{"$invalidString":"/w=="}]},"$$date":1}`)
}

func TestCollectionsComeAndGo(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	touch := func(name string) string {
		return `{"update": "` + name + `", "updates": [{"q": {"_id": 1}, "u": {"$inc": {"n": 1}}, "upsert": true}]}`
	}
	r.do(t, touch("a"), touch("b"), touch("c"), `{"insert": "b", "documents": [{"_id": "only in b"}]}`)
	r.sync(t)
	r.do(t, touch("a"), `{"renameCollection": "DB.a", "to": "DB.renamed"}`, touch("renamed"))
	r.replay(t)
	r.do(t, touch("b"), touch("renamed"), `{"renameCollection": "DB.renamed", "to": "DB.b", "dropTarget": true}`,
		touch("c"), `{"drop": "c"}`, `{"insert": "c", "documents": [{"_id": 2}]}`, touch("new"))
	r.sync(t)
	kept := r.Table(t, "new")
	r.do(t, touch("new"), `{"dropDatabase": 1}`)
	r.Start(t).Wait(t).MustExit(t, 2, "no table is selected")
	r.do(t, touch("later"))
	r.Run(t)
	same(t, "the last update of a dropped collection", r.Destination.Rows(t, "SELECT document->>'n' FROM "+kept)[0][0], "2")
	r.do(t, touch("b"))
	following := r.Start(t, "--follow")
	following.Await(t, func() error { return r.Compare() })
	r.do(t, `{"dropDatabase": 1}`, `{"insert": "b", "documents": [{"_id": 5}]}`)
	following.Await(t, func() error { return r.Compare() })
	r.do(t, touch("b"))
	following.Await(t, func() error { return r.Compare() })
	following.Terminate(t).MustExit(t, 0)
}

func TestDocumentsNear16MB(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	large, c := func(letter string) string { return strings.Repeat(letter, 16<<20-100) }, r.db.Driver.Collection("t")
	r.do(t, `{"insert": "t", "documents": [{"_id": 1}]}`)
	r.Run(t)
	_, inserted := c.InsertOne(t.Context(), bson.M{"_id": 2, "text": large("a")})
	_, updated := c.UpdateByID(t.Context(), 1, bson.M{"$set": bson.M{"text": large("b")}})
	noError(t, inserted, updated)
	r.Run(t)
	same(t, "texts", r.column(t, "t", "substr(document, -3, 1) || length(document)"), "a16777135 b16777135")
}

func TestNoStateShowsHalfATransaction(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	r.do(t, `{"insert": "t", "documents": [{"_id": 0, "n": 0}, {"_id": 1, "n": 0}, {"_id": 2, "n": 0}, {"_id": 3, "n": 0}, {"_id": 4, "n": 0}]}`)
	tap := replica.Start(t, r.TapCommand(t, "--follow"))
	tap.Await(t, logged(t, tap, "copied"))
	session, err := r.db.Client.StartSession()
	noError(t, err)
	defer session.EndSession(t.Context())
	for i, end := 1, time.Now().Add(time.Second); i <= 10 || time.Now().Before(end); i++ {
		_, err := session.WithTransaction(t.Context(), func(ctx context.Context) (any, error) {
			_, from := r.db.Driver.Collection("t").UpdateByID(ctx, i%5, bson.M{"$inc": bson.M{"n": -i}})
			_, to := r.db.Driver.Collection("t").UpdateByID(ctx, (i+2)%5, bson.M{"$inc": bson.M{"n": i}})
			return nil, errors.Join(from, to)
		})
		noError(t, err)
	}
	r.do(t, `{"create": "end"}`)
	tap.Await(t, logged(t, tap, r.db.Name+"-end"))
	balances, records := map[string]int{}, 0
	for line := range strings.Lines(tap.Terminate(t).MustExit(t, 0).Stdout) {
		var message struct {
			Type   string
			Record struct {
				ID       string `json:"_id"`
				Document struct{ N int }
			}
		}
		noError(t, json.Unmarshal([]byte(line), &message))
		switch message.Type {
		case "RECORD":
			balances[message.Record.ID], records = message.Record.Document.N, records+1
		case "STATE":
			same(t, "the sum at a STATE", balances["0"]+balances["1"]+balances["2"]+balances["3"]+balances["4"], 0)
		}
	}
	same(t, "updates arrived", records > 5, true)
}

func logged(t *testing.T, process *replica.Process, phrase string) func() error {
	return func() error {
		if !strings.Contains(process.Log(t), phrase) {
			return errors.New("the log lacks " + phrase)
		}
		return nil
	}
}

func TestFiltersAreQueries(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	r.Tap["streams"] = replica.Settings{"t": replica.Settings{"where": `{"n": {"$gt": 1}}`}}
	r.do(t, `{"insert": "t", "documents": [{"_id": 1, "n": 1}, {"_id": 2, "n": 2}, {"_id": 3, "n": 3}]}`)
	r.Run(t)
	r.do(t, `{"update": "t", "updates": [{"q": {"_id": 1}, "u": {"n": 5}}, {"q": {"_id": 2}, "u": {"$unset": {"n": 1}}}]}`)
	r.Run(t)
	same(t, "keys", r.column(t, "t", "_id"), "1 3")
	r.Destination.Exec(t, "DELETE FROM "+r.Table(t, "t"))
	replica.Start(t, r.Segue(t, "backfill", "--table", "t", "--where", `{"_id": 3}`)).Wait(t).MustExit(t, 0)
	r.Run(t)
	same(t, "backfilled keys", r.column(t, "t", "_id"), "3")
	for _, where := range []string{`n > 1`, `{"n": {"$greater": 1}}`, `{} {}`, `[1]`} {
		r.Tap["streams"] = replica.Settings{"t": replica.Settings{"where": where}}
		replica.Start(t, r.TapCommand(t)).Wait(t).MustExit(t, 2, "MongoDB query")
	}
}

func TestStartFromAClusterTime(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	r.do(t, `{"insert": "t", "documents": [{"_id": 1}]}`)
	var inserted greeting
	noError(t, r.db.Driver.RunCommand(t.Context(), bson.D{{Key: "insert", Value: "t"}, {Key: "documents", Value: bson.A{bson.M{"_id": 2}}}}).Decode(&inserted))
	r.do(t, `{"insert": "t", "documents": [{"_id": 3}]}`)
	r.Tap["start_from"] = "yesterday"
	r.Start(t).Wait(t).MustExit(t, 2, "SECONDS:COUNTER")
	r.Tap["start_from"] = timeOf(inserted.OperationTime).String()
	r.Run(t)
	same(t, "keys", r.column(t, "t", "_id"), "2 3")
}

func (r rig) position(t *testing.T) position {
	content, err := os.ReadFile(r.StatePath)
	var state struct{ Segue struct{ Position string } }
	noError(t, err, json.Unmarshal(content, &state))
	at, err := parsePosition(state.Segue.Position)
	noError(t, err)
	return at
}

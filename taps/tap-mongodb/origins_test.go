package main

import (
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers/stores"
)

func TestGuardsReachViewsAndRenamedCollections(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	r.Tap["streams"] = replica.Settings{"people": replica.Settings{"exclude_columns": []string{"card"}}}
	r.do(t, `{"insert": "people", "documents": [{"_id": 1, "name": "ann", "card": "s3cr3t"}]}`,
		`{"insert": "games", "documents": [{"_id": 1, "card": "ace"}]}`,
		`{"create": "named", "viewOn": "people", "pipeline": [{"$addFields": {"title": "$name"}}]}`,
		`{"create": "moved", "viewOn": "named", "pipeline": [{"$project": {"pan": {"$concat": ["$card"]}}}]}`,
		`{"create": "joined", "viewOn": "games", "pipeline": [{"$lookup": {"from": "people", "localField": "_id", "foreignField": "_id", "as": "p"}}]}`)
	log := r.sync(t, "games").Log
	for _, view := range []string{"moved", "joined"} {
		same(t, view+" is said to be left out", strings.Contains(log, view+" is left out"), true)
	}
	same(t, "the view's own field", r.column(t, "named", "document->>'title'"), "ann")

	r.do(t, `{"renameCollection": "DB.people", "to": "DB.attic"}`, `{"insert": "people", "documents": [{"_id": 2, "card": "s3cr3t"}]}`)
	r.sync(t, "games")
	same(t, "the renamed collection", r.column(t, "attic", "document->>'name'"), "ann")
	noError(t, r.Search("s3cr3t"))
}

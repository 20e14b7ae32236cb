package main

import (
	"testing"

	"segue/tests/replica"
	"segue/tests/servers/stores"
)

func TestLaterGuardsEraseStoredDocuments(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	r.Tap["hash_key"], r.Tap["promote"] = "a key for tests", "inferred"
	r.do(t, `{"insert": "t", "documents": [{"_id": 1, "n": 1, "card": "secret-1", "mail": "secret-a"},
		{"_id": 2, "n": 2, "card": "secret-2", "mail": "secret-b"}, {"_id": 3, "n": 3, "note": "secret-3"}]}`)
	r.Run(t)
	r.do(t, `{"delete": "t", "deletes": [{"q": {"_id": 2}, "limit": 1}]}`)
	r.Run(t)

	r.Tap["streams"] = replica.Settings{"t": replica.Settings{"exclude_columns": []string{"card"}, "hash_columns": []string{"mail"}, "where": `{"n": 1}`}}
	r.Run(t)
	if err := r.Search("secret-"); err != nil {
		t.Error(err)
	}
	same(t, "live keys", r.column(t, "t", "_id"), "1")

	r.Tap["streams"] = replica.Settings{}
	r.sync(t)
}

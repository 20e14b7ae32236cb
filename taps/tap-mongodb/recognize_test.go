package main

import (
	"strings"
	"testing"

	"segue/tests/servers/stores"
)

func TestAMisspeltDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, stores.MongoDB(t))
	r.do(t, insertIDs("t", []string{"1"}))
	r.sync(t)
	r.Tap["url"] = strings.Replace(r.Source.URL, "/"+r.db.Name, "/"+strings.ToUpper(r.db.Name)+"-", 1)
	r.Start(t).Wait(t).MustExit(t, 2, "there is no database", `did you mean "`+r.db.Name+`"`)
	same(t, "keys", r.column(t, "t", "_id"), "1")
}

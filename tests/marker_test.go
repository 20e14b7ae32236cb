package tests

import (
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

func TestDeleteMarker(t *testing.T) {
	t.Parallel()
	const input = `{"type":"SCHEMA","stream":"listed","key_properties":["id"],"schema":{"properties":{"id":{"type":"integer"},"a":{"type":"string"},"IsDeleted":{"type":["boolean","null"]}}}}
{"type":"SCHEMA","stream":"unlisted","key_properties":["id"],"schema":{"properties":{"id":{"type":"integer"}}}}
{"type":"RECORD","stream":"listed","record":{"id":1,"a":"live","IsDeleted":false}}
{"type":"RECORD","stream":"listed","record":{"id":2,"a":"first","IsDeleted":null}}
{"type":"RECORD","stream":"listed","record":{"id":2,"a":"last","IsDeleted":true}}
{"type":"RECORD","stream":"listed","record":{"id":3,"a":"never live","IsDeleted":true}}
{"type":"RECORD","stream":"listed","record":{"id":4,"a":"gone","IsDeleted":true}}
{"type":"RECORD","stream":"listed","record":{"id":4,"a":"back"}}
{"type":"RECORD","stream":"unlisted","record":{"id":1}}
{"type":"RECORD","stream":"unlisted","record":{"id":2,"IsDeleted":"2026-01-31T08:00:00Z"}}
`
	load := func(hard bool) *servers.Database {
		db := servers.SQLite(t)
		p := replica.New(t, db, db)
		p.Target = replica.Settings{"delete_marker": "IsDeleted", "hard_delete": hard}
		target := p.TargetCommand(t)
		target.Stdin = strings.NewReader(input)
		replica.Start(t, target).Wait(t).MustExit(t, 0)
		return db
	}
	const listed, unlisted = "SELECT a, _sdc_deleted_at IS NOT NULL FROM listed ORDER BY id", "SELECT id, _sdc_deleted_at FROM unlisted ORDER BY id"
	soft, hard := load(false), load(true)
	expectRows(t, soft, listed, "live|0", "last|1", "never live|1", "back|0")
	expectRows(t, soft, unlisted, "1|NULL", "2|2026-01-31T08:00:00Z")
	expectRows(t, hard, listed, "live|0", "back|0")
	expectRows(t, hard, unlisted, "1|NULL")
}

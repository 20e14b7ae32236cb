package main

import "testing"

func TestBackfillOfAnotherMakersTapResetsOneBookmark(t *testing.T) {
	r := newRig(t, foreign(`cp "$state" given`), foreign(`cat >/dev/null`))
	r.write(".segue/shop.json", `{"bookmarks":{"public-orders":{"id":7},"public-users":{"id":9}}}`)
	r.segue(2, "backfill", "p.yaml", "--table", "orders", "--where", "id = 1").wantStderr("--where needs one of Segue's taps")
	r.segue(2, "backfill", "p.yaml", "--table", "orders", "--where", " ").wantStderr("--where is empty")
	r.segue(0, "backfill", "p.yaml", "--table", "orders")
	r.wantFile("given", `{"bookmarks":{"public-users":{"id":9}}}`)
}

func TestBackfillIntoAnotherMakersTargetGoesWithTheRun(t *testing.T) {
	const taken = `{"bookmarks":{"public-orders":{}},"segue":{"handled":9000000000000001}}`
	r := newRig(t, ours(`cat "$requests" >given; `+stateLine(taken)), foreign(`cat`))
	r.write(".segue/shop.json", `{"bookmarks":{"public-orders":{}},"segue":{"handled":9000000000000000}}`)
	r.segue(0, "backfill", "p.yaml", "--table", "orders", "--where", "id = 1")
	r.wantFile("given", `[{"id":9000000000000001,"stream":"public-orders","reason":"a backfill was asked for","where":"id = 1"}]`)
}

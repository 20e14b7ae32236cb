package capture

import "testing"

func TestTheTableThatAnExclusionMeans(t *testing.T) {
	read := []tableName{{"public", "people"}, {"public", "a"}, {"public", "events_2026"}, {"public", "tmp_load"}, {"public", "catalog"}}
	near := neighbourhood{all: append([]tableName{{"archive", "old"}, {"public", "logs"}}, read...), read: read}
	for written, want := range map[string]string{
		"People": "people", " people": "people", "peolpe": "people", `"people"`: "people",
		"Public.People": "public.people", "public-people": "public.people", "shop.people": "public.people", "shop.public.people": "public.people",
		"people, logs": "people", "Events-2026": "events_2026",
		"TMP_*": "public.tmp_load", "tmp_%": "public.tmp_load", "^tmp_.*": "public.tmp_load", "[people]": "people",
		"archive.people": "", "public.b": "", "events_2025": "", "people2": "", "log": "", "*_log": "", "_*": "", "people_backup": "",
		"people_v2": "", "people_bk": "",
	} {
		if got, _ := near.tableMeantBy(written); got != want {
			t.Errorf("%q means %q, want %q", written, got, want)
		}
	}
}

package settings

import (
	"strings"
	"testing"
)

func TestAnotherVariantsNameOverridesMeltanosDefault(t *testing.T) {
	t.Setenv("MELTANO_EXTRACT__LOAD_SCHEMA", "tap_shop")
	for text, want := range map[string]string{
		`{"schema": "tap_shop"}`:                              `"schema":"tap_shop"`,
		`{"schema": "tap_shop", "postgres_schema": "theirs"}`: `"schema":"theirs"`,
		`{"schema": "ours", "postgres_schema": "theirs"}`:     `"schema":"ours"`,
	} {
		if got, err := resolve(t, "target-postgres", text); err != nil || !strings.Contains(string(got.JSON), want) {
			t.Errorf("%s: got %s, %v", text, got.JSON, err)
		}
	}
}

package value

import (
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"
)

func FuzzWithoutMember(f *testing.F) {
	f.Add(`{"a": 1.10, "card": {"x": [1]}, "n": 12345678901234567890123}`, "card")
	f.Add(`{"c\u0061rd":null,"card":2}`, "card")
	f.Add(`{"a":{"card":1}}`, "card")
	f.Add(`["card"]`, "card")
	f.Fuzz(func(t *testing.T, object, name string) {
		edited := WithoutMember([]byte(object), name)
		var want, got map[string]json.RawMessage
		if !utf8.ValidString(object) || json.Unmarshal([]byte(object), &want) != nil || want == nil {
			return
		}
		delete(want, name)
		if err := json.Unmarshal(edited, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s without %q is %s (%v)", object, name, edited, err)
		}
	})
}

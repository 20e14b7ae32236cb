package schemas

import (
	"testing"

	"pgregory.net/rapid"
)

var anyColumnType = rapid.Custom(func(t *rapid.T) Type {
	typ := Type{Kind: Kind(rapid.IntRange(int(Unknown), int(JSON)).Draw(t, "kind"))}
	switch {
	case typ.Kind == Unknown:
		return typ
	case typ.Kind.hasSeconds():
		typ.Scale = rapid.IntRange(0, 9).Draw(t, "scale")
	case typ.Kind == Text || typ.Kind == Bytes || typ.Kind == Decimal:
		typ.Size = rapid.IntRange(0, 24).Draw(t, "size")
	}
	if typ.Kind == Decimal && typ.Size > 0 {
		typ.Scale = rapid.IntRange(0, typ.Size).Draw(t, "scale")
	}
	typ.Native = rapid.SampledFrom([]string{"", "", "", "inet", "numeric(5,2)[]", "a:b"}).Draw(t, "native")
	return typ
})

func mustType(t *testing.T, text string) Type {
	t.Helper()
	var typ Type
	if err := typ.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return typ
}

func TestTypeSurvivesItsSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := anyColumnType.Draw(t, "type")
		text, _ := want.MarshalText()
		var got Type
		if err := got.UnmarshalText(text); err != nil || got != want {
			t.Fatalf("%s read back as %#v, %v", text, got, err)
		}
	})
}

func TestMalformedTypesAreRefused(t *testing.T) {
	for _, text := range []string{
		"", "varchar", "text()", "text(-1)", "text(a)", "decimal(1,2,3)", "time(1,2)", "text(5", "text)", "int32(5)", "text(5,2)",
	} {
		var typ Type
		if typ.UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was read as %s", text, typ)
		}
	}
}

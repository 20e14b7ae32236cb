package schemas

import (
	"math"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// extremes returns the numbers of a type that are hardest for another to hold.
func extremes(t Type) []*big.Rat {
	texts := map[Kind][]string{
		Int16: {"-32768", "32767"}, Int32: {"-2147483648", "2147483647"},
		Int64:   {"-9223372036854775808", "9223372036854775807"},
		Decimal: {strings.Repeat("9", 400) + "." + strings.Repeat("9", 400)},
	}[t.Kind]
	switch {
	case t.Kind == Float32:
		return []*big.Rat{new(big.Rat).SetFloat64(math.MaxFloat32), new(big.Rat).SetFloat64(math.SmallestNonzeroFloat32)}
	case t.Kind == Float64:
		return []*big.Rat{new(big.Rat).SetFloat64(math.MaxFloat64), new(big.Rat).SetFloat64(math.SmallestNonzeroFloat64)}
	case t.Kind == Decimal && t.Size > 0:
		texts = []string{"0" + strings.Repeat("9", t.Size-t.Scale) + "." + strings.Repeat("9", t.Scale) + "0"}
	}
	var values []*big.Rat
	for _, text := range texts {
		value, _ := new(big.Rat).SetString(text)
		values = append(values, value)
	}
	return values
}

func holdsNumber(t Type, value *big.Rat) bool {
	switch t.Kind {
	case Float32:
		_, exact := value.Float32()
		return exact
	case Float64:
		_, exact := value.Float64()
		return exact
	case Decimal:
		rounded, _ := new(big.Rat).SetString(value.FloatString(t.Scale))
		return t.Size == 0 || rounded.Cmp(value) == 0 && new(big.Rat).Abs(value).Cmp(extremes(t)[0]) <= 0
	default:
		return value.IsInt() && value.Cmp(extremes(t)[0]) >= 0 && value.Cmp(extremes(t)[1]) <= 0
	}
}

// holds is a model of what each type can store, written without Widens.
func holds(to, from Type) bool {
	switch {
	case from.Kind == Unknown || to == Type{Kind: JSON} || to == Type{Kind: Text} && from.Kind < Array:
		return true
	case to.Native != "" && to.Native != from.Native:
		return false
	case from.Kind.IsNumber() && to.Kind.IsNumber():
		for _, value := range extremes(from) {
			if !holdsNumber(to, value) {
				return false
			}
		}
		return true
	case from.Kind == Date && (to.Kind == Timestamp || to.Kind == TimestampTZ), from.Kind == Array && to.Kind == JSON:
		return true
	}
	return from.Kind == to.Kind && to.Scale >= from.Scale && (to.Size == 0 || from.Size > 0 && from.Size <= to.Size)
}

func TestWidenHasNoLossyEdge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		types := rapid.SliceOfN(anyColumnType, 24, 24).Draw(t, "types")
		for _, a := range types {
			for _, b := range types {
				if Widens(a, b) && !holds(b, a) {
					t.Fatalf("%s widens to %s, which cannot hold it", a, b)
				}
				wide := Widen(a, b)
				if !holds(wide, a) || !holds(wide, b) {
					t.Fatalf("%s and %s meet at %s, which cannot hold both", a, b, wide)
				}
				if Widen(b, a) != wide || Widen(wide, a) != wide {
					t.Fatalf("%s and %s meet at %s, but not in the other order or when repeated", a, b, wide)
				}
			}
		}
	})
}

func TestWidenIsNarrow(t *testing.T) {
	for _, c := range [][3]string{
		{"int16", "int64", "int64"},
		{"int32", "float32", "float64"},
		{"int64", "float64", "text"},
		{"int64", "decimal(5,2)", "decimal(21,2)"},
		{"decimal(10,0)", "decimal(5,4)", "decimal(14,4)"},
		{"date", "timestamp(3)", "timestamp(3)"},
		{"timestamp(6)", "timestamptz(6)", "text"},
		{"text(5)", "text(9)", "text(9)"},
		{"text:inet", "text:cidr", "text"},
		{"array:integer[]", "array:bigint[]", "array"},
		{"array", "bool", "json"},
		{"unknown", "uuid", "uuid"},
	} {
		if got := Widen(mustType(t, c[0]), mustType(t, c[1])).String(); got != c[2] {
			t.Errorf("%s and %s meet at %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

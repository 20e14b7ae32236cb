package schemas

// Widens reports whether to holds every value of from, as the same kind of
// thing. An integer fits in text, but that is no widening.
func Widens(from, to Type) bool {
	switch {
	case from == to || from.Kind == Unknown:
		return true
	case to.Native != "" && to.Native != from.Native && !mysqlWidens(from, to):
		return false
	case from.Kind.IsNumber():
		return numberWidens(from, to)
	case from.Kind == Date:
		return to.Kind == Date || to.Kind == Timestamp || to.Kind == TimestampTZ
	case from.Kind == Array:
		return to.Kind == Array || to.Kind == JSON
	case from.Kind != to.Kind:
		return false
	}
	return to.Scale >= from.Scale && (to.Size == 0 || from.Size != 0 && to.Size >= from.Size)
}

func numberWidens(from, to Type) bool {
	switch to.Kind {
	case Int16, Int32, Int64:
		return from.Kind.IsInteger() && from.Kind <= to.Kind
	case Float32:
		return from.Kind == Int16 || from.Kind == Float32
	case Float64:
		return from.Kind != Int64 && from.Kind != Decimal
	case Decimal:
		if from.Kind > Decimal {
			return false
		}
		from = asDecimal(from)
		return to.Size == 0 || from.Size != 0 && to.Scale >= from.Scale && to.Size-to.Scale >= from.Size-from.Scale
	default:
		return false
	}
}

func asDecimal(t Type) Type {
	digits := map[Kind]int{Int16: 5, Int32: 10, Int64: 19}
	if n, ok := digits[t.Kind]; ok {
		return Type{Kind: Decimal, Size: n}
	}
	return t
}

// Widen returns the narrowest type that holds every value of a and of b.
// Unrelated types meet at Text, or at JSON when one is structured.
func Widen(a, b Type) Type {
	switch {
	case Widens(b, a):
		return a
	case Widens(a, b):
		return b
	case a.Native != "" || b.Native != "":
		a.Native, b.Native = "", ""
		return Widen(a, b)
	case a.Kind >= Array || b.Kind >= Array:
		return Type{Kind: JSON}
	case !a.Kind.IsNumber() || !b.Kind.IsNumber():
		return Type{Kind: Text}
	case a.Kind <= Decimal && b.Kind <= Decimal:
		a, b = asDecimal(a), asDecimal(b)
		scale := max(a.Scale, b.Scale)
		return Type{Kind: Decimal, Size: max(a.Size-a.Scale, b.Size-b.Scale) + scale, Scale: scale}
	}
	if double := (Type{Kind: Float64}); Widens(a, double) && Widens(b, double) {
		return double
	}
	return Type{Kind: Text}
}

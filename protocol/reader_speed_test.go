package protocol

import (
	"io"
	"strings"
	"testing"

	"segue/schemas"
)

const orderRecord = `{"type":"RECORD","stream":"public-orders","version":1769846400000,"record":{"id":48211907,"customer":90412,` +
	`"status":"shipped","total":1249.50,"weight":3.25,"paid":true,"placed":"2026-01-31T08:00:00.25Z",` +
	`"token":"123e4567-e89b-12d3-a456-426614174000","note":"Leave it at the \"blue\" door, and ring the bell twice",` +
	`"details":{"gift":false,"tags":["a","b"]}}}` + "\n"

// repeater reads as its text, over and over.
type repeater struct {
	text   string
	offset int
}

func (r *repeater) Read(p []byte) (int, error) {
	for n := 0; n < len(p); {
		copied := copy(p[n:], r.text[r.offset:])
		n, r.offset = n+copied, (r.offset+copied)%len(r.text)
	}
	return len(p), nil
}

// endlessOrders returns a function that reads one more valid record.
func endlessOrders(tb testing.TB) func() {
	table := schemas.Table{Key: []string{"id"}}
	for _, column := range strings.Fields(`id=int64 customer=int32 status=text(16) total=decimal(12,2) weight=float64
		paid=bool placed=timestamptz(6) token=uuid note=text details=json`) {
		name, spelling, _ := strings.Cut(column, "=")
		c := schemas.Column{Name: name}
		if err := c.Type.UnmarshalText([]byte(spelling)); err != nil {
			tb.Fatal(err)
		}
		table.Columns = append(table.Columns, c)
	}
	schema := `{"type":"SCHEMA","stream":"public-orders","key_properties":["id"],"schema":` + string(table.JSONSchema()) + "}\n"
	r := NewReader(io.MultiReader(strings.NewReader(schema), &repeater{text: orderRecord}), 0)
	next := func() {
		if m, err := r.Next(); err != nil {
			tb.Fatal(err)
		} else if m.Invalid != nil {
			tb.Fatal(m.Invalid)
		}
	}
	next()
	return next
}

func TestReaderDoesNotAllocateForARecord(t *testing.T) {
	if allocations := testing.AllocsPerRun(1000, endlessOrders(t)); allocations != 0 {
		t.Errorf("%v allocations for each record", allocations)
	}
}

func BenchmarkReader(b *testing.B) {
	next := endlessOrders(b)
	b.SetBytes(int64(len(orderRecord)))
	b.ReportAllocs()
	for b.Loop() {
		next()
	}
}

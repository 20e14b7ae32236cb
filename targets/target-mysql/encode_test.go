package main

import (
	"testing"

	"segue/schemas"
	"segue/targets/internal/value"
)

func TestValuesAreCheckedAndSpelledWithoutAllocating(t *testing.T) {
	buffer := make([]byte, 0, 256)
	for _, c := range []struct{ source, wire, want string }{
		{"decimal(20,0):bigint unsigned", "1e19", "10000000000000000000"},
		{"decimal(9,4)", "-0.0120", "-0.012"},
		{"decimal(9,4)", "-0.0", "0"},
		{"float32", "0.5", "5e-01"},
		{"float64", "0.1", "0.1e0"},
		{"text:text", "it's\n", `'it\'s\n'`},
		{"bytes", "00ff", "x'00ff'"},
		{"timestamptz(3):timestamp(3)", "2026-01-31T08:00:00.25Z", "'2026-01-31 08:00:00.25'"},
		{"duration(0)", "-838:59:59", "'-838:59:59'"},
		{"json", `{"1e999":[0.1,18446744073709551615]}`, `'{"1e999":[0.1,18446744073709551615]}'`},
	} {
		converter := value.Converter{Types: types{}}
		if err := converter.Source.UnmarshalText([]byte(c.source)); err != nil {
			t.Fatal(err)
		}
		converter.Physical = converter.Types.Store(converter.Source, "mysql")
		v := schemas.Value{Token: schemas.StringToken, Bytes: []byte(c.wire)}
		if c.source == "json" {
			v.Token = schemas.JSONToken
		}
		var fits bool
		allocations := testing.AllocsPerRun(10, func() {
			fits, buffer = converter.Fits(v), appendLiteral(buffer[:0], converter.Convert(v), converter.Physical)
		})
		if !fits || string(buffer) != c.want || allocations > 0 {
			t.Errorf("%s %s: fits %t, is %s, and takes %v allocations; want %s", c.source, c.wire, fits, buffer, allocations, c.want)
		}
	}
}

package schemas

import (
	"strings"
	"testing"
)

func TestMySQLTypesWidenOneWay(t *testing.T) {
	for _, chain := range []string{
		"int16:tinyint < int16 < int32:mediumint < int32",
		"int16:tinyint unsigned < int32:smallint unsigned < int32:mediumint unsigned < int64:int unsigned < decimal(20,0):bigint unsigned",
		"int32:smallint unsigned < int32:mediumint",
		"int16:bit(9) < int16:bit(10) < int64:bit(40) < decimal(20,0):bit(64)",
		"text(5):char(5) < text(10):char(10) < text(63) < text:tinytext < text:text < text:mediumtext < text",
		"bytes(4):binary(4) < bytes(255) < bytes:tinyblob < bytes:blob < bytes:mediumblob < bytes",
		"timestamptz(0):timestamp(0) < timestamptz(6):timestamp(6)",
	} {
		types := strings.Split(chain, " < ")
		for i, narrow := range types {
			for _, wide := range types[i+1:] {
				if a, b := mustType(t, narrow), mustType(t, wide); !Widens(a, b) || Widens(b, a) {
					t.Errorf("%s to %s: %t, and back: %t", a, b, Widens(a, b), Widens(b, a))
				}
			}
		}
	}
	for _, c := range [][2]string{
		{"int16:tinyint", "int32:smallint unsigned"}, {"int16:tinyint unsigned", "int16:tinyint"},
		{"int32:mediumint unsigned", "int32:mediumint"}, {"int64", "decimal(20,0):bigint unsigned"},
		{"text(64)", "text:tinytext"}, {"text(16384)", "text:text"}, {"text(5)", "text(9):char(9)"}, {"text(5)", "bytes:blob"},
		{"bytes(4):binary(4)", "bytes(8):binary(8)"}, {"date", "timestamptz(0):timestamp(0)"}, {"text:bit(3)", "text:bit(4)"},
	} {
		if Widens(mustType(t, c[0]), mustType(t, c[1])) {
			t.Errorf("%s widens to %s", c[0], c[1])
		}
	}
}

package schemas

import (
	"slices"
	"strings"
)

// mysqlHolds lists, for each of MySQL's integer and large types, the narrower ones that it holds.
var mysqlHolds = map[string][]string{
	"mediumint":          {"tinyint", "tinyint unsigned", "smallint unsigned"},
	"smallint unsigned":  {"tinyint unsigned"},
	"mediumint unsigned": {"tinyint unsigned", "smallint unsigned"},
	"int unsigned":       {"tinyint unsigned", "smallint unsigned", "mediumint unsigned"},
	"bigint unsigned":    {"tinyint unsigned", "smallint unsigned", "mediumint unsigned", "int unsigned"},
	"text":               {"tinytext"},
	"mediumtext":         {"tinytext", "text"},
	"blob":               {"tinyblob"},
	"mediumblob":         {"tinyblob", "blob"},
}

// mysqlCapacity is the characters, of four bytes at most, or the bytes that are sure to fit.
var mysqlCapacity = map[string]int{
	"tinytext": 1<<6 - 1, "text": 1<<14 - 1, "mediumtext": 1<<22 - 1,
	"tinyblob": 1<<8 - 1, "blob": 1<<16 - 1, "mediumblob": 1<<24 - 1,
}

// mysqlWidens reports whether to's native type, if it is MySQL's, sets no limit that a value of from
// could break. Kinds, sizes and scales are the caller's to compare. A longer BINARY is no widening: it pads.
func mysqlWidens(from, to Type) bool {
	if capacity, ok := mysqlCapacity[to.Native]; ok && from.Size > 0 {
		return from.Size <= capacity
	}
	fromName, fromLength, _ := strings.Cut(from.Native, "(")
	toName, toLength, _ := strings.Cut(to.Native, "(")
	if fromName == toName && (toName == "char" || toName == "timestamp" || toName == "bit" && to.Kind.IsNumber()) {
		return len(fromLength) < len(toLength) || len(fromLength) == len(toLength) && fromLength < toLength
	}
	return to.Native == "mediumint" && from.Kind == Int16 || slices.Contains(mysqlHolds[to.Native], from.Native)
}

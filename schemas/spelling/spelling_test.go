package spelling_test

import (
	"slices"
	"testing"

	"segue/schemas/spelling"
)

func TestNearest(t *testing.T) {
	candidates := []string{"t", "name", "people", "People", "city", "orders", "order_items", "exclude_columns", "exclude_tables", "ssl_mode"}
	for word, want := range map[string]string{
		"People":          "People",
		"PEOPLE":          "people",
		" people":         "people",
		"people\u200b":    "people",
		"peolpe":          "people",
		"naem":            "name",
		"ts":              "t",
		"cities":          "city",
		"order":           "orders",
		"orderitem":       "order_items",
		"exclude_column":  "exclude_columns",
		"exclude-tables":  "exclude_tables",
		"excludedColumns": "exclude_columns",
		"sslmode":         "ssl_mode",
		"u":               "",
		"":                "",
		"_":               "",
		"note":            "",
		"customers":       "",
		"exclude":         "",
	} {
		if got, found := spelling.Nearest(word, candidates); got != want || found != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", word, got, found, want)
		}
	}
}

func FuzzNearest(f *testing.F) {
	f.Add("peolpe", "people", "pe\xffple")
	f.Fuzz(func(t *testing.T, word, first, second string) {
		candidates := []string{first, second}
		got, found := spelling.Nearest(word, candidates)
		if found && !slices.Contains(candidates, got) || slices.Contains(candidates, word) && (!found || got != word) {
			t.Errorf("Nearest(%q, %q) = %q, %v", word, candidates, got, found)
		}
	})
}

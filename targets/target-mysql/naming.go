package main

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"segue/targets/internal/evolve"
)

const (
	maxNameCharacters = 64
	// maxFileName leaves room for an extension. A table's file spells each unusual character in up to five bytes.
	maxFileName = 250
)

// naming ignores case even where tables' names do not, so that a database can move to any server.
func naming(database string) evolve.Naming {
	fitsColumn := func(name string) bool { return utf8.RuneCountInString(name) <= maxNameCharacters }
	return evolve.Naming{
		Schema: database, MaxBytes: 3 * maxNameCharacters, IgnoresCase: true, Mend: mendName, FitsColumn: fitsColumn,
		FitsTable:           func(name string) bool { return fitsColumn(name) && fileNameBytes(name) <= maxFileName },
		ReservedColumns:     []string{rowID, keyHash, "DB_ROW_ID", "DB_TRX_ID", "DB_ROLL_PTR", "FTS_DOC_ID"},
		ReservedTablePrefix: "#mysql50#",
	}
}

// mendName replaces the characters outside the BMP, and a trailing space.
func mendName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '_'
		}
		return r
	}, name)
	if trimmed := strings.TrimRight(name, " \t\n\v\f\r"); trimmed != name {
		return trimmed + "_"
	}
	return name
}

func fileNameBytes(name string) (n int) {
	for _, r := range name {
		switch {
		case r < utf8.RuneSelf && isWordByte(byte(r)) && r != '$':
			n++
		case r >= 'À' && r <= 'ÿ' && r != '×' && r != '÷' && r != 'ß', r >= 'Α' && r <= 'Ρ', r >= 'α' && r <= 'ω', r >= 'А' && r <= 'я':
			n += 3
		default:
			n += 5
		}
	}
	return n
}

func quote(identifier string) string { return "`" + strings.ReplaceAll(identifier, "`", "``") + "`" }

func quoteTable(name evolve.Name) string { return quote(name.Schema) + "." + quote(name.Table) }

// each puts every name, quoted, through a format, and joins the results.
func each(names []string, format, separator string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf(format, quote(name))
	}
	return strings.Join(parts, separator)
}

func list(names []string) string { return each(names, "%s", ", ") }

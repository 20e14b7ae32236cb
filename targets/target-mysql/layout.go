package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"segue/schemas"
)

// A table whose key the server cannot index whole has a unique hash of it, and an
// index on its first characters for lookups. It, and a table with no key, has a
// counter as its primary key. Both columns are invisible.
const (
	rowID       = "_sdc_row_id"
	keyHash     = "_sdc_key"
	lookupIndex = "_sdc_lookup"
)

// InnoDB's limits, less some room for what the server adds.
const (
	maxKeyBytes = 3072
	maxKeyParts = 16
	maxPrefix   = 191
	// maxRowBytes counts VARCHARs in full and TEXTs as pointers.
	maxRowBytes = 65000
	// maxPageBytes counts what cannot be moved out of the row's page.
	maxPageBytes = 7900
)

// isLarge is true of the types that are stored apart from the row, and cannot be indexed whole.
func isLarge(t schemas.Type) bool {
	return t.Kind == schemas.JSON || (isCharacters(t) || t.Kind == schemas.Bytes) && t.Size == 0
}

func isString(t schemas.Type) bool { return isCharacters(t) || t.Kind == schemas.Bytes }

// width is at least the bytes of a value that is not large.
func width(t schemas.Type) int {
	switch t.Kind {
	case schemas.Text:
		return max(4*t.Size, 16)
	case schemas.Bytes:
		return t.Size
	case schemas.Decimal:
		return t.Size/2 + 2
	case schemas.Bool, schemas.Int16, schemas.Int32, schemas.Float32, schemas.Date:
		return 4
	default:
		return 8
	}
}

// footprint returns a column's share of maxRowBytes and of maxPageBytes. A value
// leaves the page only if its type may exceed 255 bytes, and it exceeds 40.
func footprint(t schemas.Type) (row, page int) {
	const pointer, kept = 12, 41
	switch w := width(t); {
	case isLarge(t):
		return pointer, kept
	case w > 255:
		return w + 2, kept
	default:
		return w + 1, w + 1
	}
}

func (s server) newColumn(name string, physical schemas.Type) column {
	c := column{name: name, attributes: " NULL"}
	s.setType(&c, physical)
	return c
}

func (s server) setType(c *column, physical schemas.Type) {
	if c.physical, c.spelled = physical, typeName(physical); isCharacters(physical) {
		c.spelled += " CHARACTER SET utf8mb4 COLLATE " + s.collation()
	}
}

// fitRow turns VARCHAR and VARBINARY columns, the widest first, into TEXT and BLOB,
// until any row fits. It tries the column first before others, and returns those it changed.
func (s server) fitRow(t *table, first string) (changed []string) {
	var row, page int
	var candidates []*column
	for i := range t.columns {
		c := &t.columns[i]
		r, p := footprint(c.physical)
		row, page = row+r, page+p
		isPlain := c.name == first || !c.generated && !t.isIndexed(c.name)
		if isString(c.physical) && !isLarge(c.physical) && isPlain && !slices.Contains(t.key, c.name) {
			candidates = append(candidates, c)
		}
	}
	rank := func(c *column) int {
		if c.name == first {
			return 1 << 30
		}
		return width(c.physical)
	}
	slices.SortStableFunc(candidates, func(a, b *column) int { return rank(b) - rank(a) })
	for _, c := range candidates {
		large := schemas.Type{Kind: c.physical.Kind, Native: "text"}
		if large.Kind == schemas.Bytes {
			large.Native = "blob"
		}
		oldRow, oldPage := footprint(c.physical)
		newRow, newPage := footprint(large)
		if row > maxRowBytes && newRow < oldRow || page > maxPageBytes && newPage < oldPage {
			row, page = row+newRow-oldRow, page+newPage-oldPage
			s.setType(c, large)
			changed = append(changed, c.name)
		}
	}
	return changed
}

// keyType returns the type in which a key's column holds values of another.
func keyType(t schemas.Type) schemas.Type {
	switch {
	case t.Kind == schemas.JSON:
		return longText
	case slices.Contains(spatialTypes, t.Native):
		return longBlob
	default:
		return t
	}
}

func (t *table) needsHash() bool {
	total := 0
	for _, c := range t.columns {
		if !slices.Contains(t.key, c.name) {
			continue
		}
		if total += width(c.physical); isLarge(c.physical) {
			return true
		}
	}
	return total > maxKeyBytes || len(t.key) > maxKeyParts
}

// steadyKey replaces the key's types whose text depends on the session, and so
// cannot be hashed by the server. It returns the columns that it changed.
func (s server) steadyKey(t *table) (changed []string) {
	for i := range t.columns {
		c := &t.columns[i]
		if plain := c.physical; slices.Contains(t.key, c.name) && (plain.Kind == schemas.TimestampTZ && plain.Native != "" || strings.HasPrefix(plain.Native, "char(")) {
			plain.Native = ""
			s.setType(c, plain)
			changed = append(changed, c.name)
		}
	}
	return changed
}

// digest is the SHA-256, in hexadecimal, of some columns. prefix qualifies them.
func (t *table) digest(prefix string, names []string) string {
	parts := []string{"''"}
	for _, name := range names {
		exact := prefix + quote(name)
		switch c := t.column(name); {
		case c == nil:
		case c.physical.Kind == schemas.Float32:
			exact += " + 0e0"
		case slices.Contains(spatialTypes, c.physical.Native):
			exact = "hex(" + exact + ")"
		}
		parts = append(parts, "ifnull(sha2("+exact+", 256), '-')")
	}
	return "sha2(concat(" + strings.Join(parts, ", ") + "), 256)"
}

func (s server) invisible() string {
	if s.mariadb || s.isMySQL(23) {
		return " INVISIBLE"
	}
	return ""
}

func (s server) counter() []string {
	return []string{quote(rowID) + " bigint unsigned NOT NULL AUTO_INCREMENT" + s.invisible(), "PRIMARY KEY (" + quote(rowID) + ")"}
}

// hashing returns the definitions that enforce a hashed key.
func (s server) hashing(t *table) []string {
	parts := []string{
		fmt.Sprintf("%s binary(32) AS (unhex(%s)) STORED%s", quote(keyHash), t.digest("", t.key), s.invisible()),
		fmt.Sprintf("UNIQUE KEY %s (%[1]s)", quote(keyHash)),
	}
	for i, name := range t.lookupIndexes() {
		columns := each(t.key[i*maxKeyParts:min(len(t.key), (i+1)*maxKeyParts)], "%s", ",")
		parts = append(parts, t.fitIndex(tokenize("KEY "+quote(name)+" ("+columns+")")))
	}
	return parts
}

func (t *table) lookupIndexes() (names []string) {
	for i := 0; i*maxKeyParts < len(t.key); i++ {
		names = append(names, lookupIndex+strconv.Itoa(i+1))
	}
	return names
}

// unhashing undoes hashing, as clauses of ALTER TABLE.
func (t *table) unhashing() []string {
	return []string{each(append(t.lookupIndexes(), keyHash), "DROP KEY %s", ", "), "DROP COLUMN " + quote(keyHash)}
}

func (t *table) isIndexed(name string) bool {
	return slices.ContainsFunc(t.indexes, func(index tokens) bool { return indexHas(index, name) })
}

func indexHas(index tokens, column string) bool {
	before, _, _ := index.group()
	return slices.Contains(index[len(before):], quote(column))
}

// fitIndex spells an index for the columns as they now are: with a prefix of
// those too long for it, and of no others. It is empty if a column is gone.
func (t *table) fitIndex(index tokens) string {
	before, parts, after := index.group()
	total := 0
	for _, part := range parts {
		if c := t.column(part.firstName()); c == nil && part.firstName() != "" && part.firstName() != rowID {
			return ""
		} else if c != nil {
			total += width(c.physical)
		}
	}
	if index[0] == "FULLTEXT" || index[0] == "SPATIAL" {
		return index.String()
	}
	prefix := min(maxPrefix, maxKeyBytes/4/len(parts))
	spelled := make([]string, len(parts))
	for i, part := range parts {
		name, isColumn := part.name(0)
		c := t.column(name)
		if spelled[i] = part.String(); !isColumn || c == nil {
			continue
		}
		had, order := 0, part[1:]
		if part.at(1) == "(" {
			had, _ = strconv.Atoi(part.at(2))
			order = part[4:]
		}
		length := ""
		switch large := isLarge(c.physical); {
		case !isString(c.physical):
		case had > 0 && (large || had < c.physical.Size):
			length = fmt.Sprintf("(%d)", had)
		case large, total > maxKeyBytes && c.physical.Size > prefix:
			length = fmt.Sprintf("(%d)", fitPrefix(prefix, c.physical))
		}
		spelled[i] = quote(name) + length + strings.Join(order, "")
	}
	return before.String() + " (" + strings.Join(spelled, ",") + ")" + strings.TrimRight(strings.Join(after, ""), " \n")
}

// fitPrefix keeps a prefix within what a TINYTEXT holds.
func fitPrefix(prefix int, t schemas.Type) int {
	if t.Native == "tinytext" {
		return min(prefix, 255/4)
	}
	return prefix
}

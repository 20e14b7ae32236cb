package main

import "github.com/pingcap/tidb/pkg/parser/charset"

// The parser knows all of MySQL's character sets, but refuses those that TiDB cannot store
// until they are added. DDL that names one would otherwise cost a copy.
func init() {
	const lastCollation = 255
	for id := range lastCollation + 1 {
		collation, err := charset.GetCollationByID(id)
		if err != nil {
			continue
		}
		if known, err := charset.GetCharsetInfo(collation.CharsetName); err != nil && known != nil {
			charset.AddCharset(known)
		}
	}
}

package main

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"segue/schemas"
	"segue/taps/internal/capture"
)

// timestampsInBinary spares the server the printing of timestamps, which is a third of its work on
// a typical row. It returns the formats to ask for, and an emit that prints them as the server would.
func timestampsInBinary(scan capture.Scan, emit func(capture.Row) error) ([]int16, func(capture.Row) error) {
	formats := make([]int16, len(scan.Columns))
	var binaries []int
	for i, position := range scan.Columns {
		if kind := scan.Table.Columns[position].Type.Kind; kind == schemas.Timestamp || kind == schemas.TimestampTZ {
			formats[i], binaries = pgtype.BinaryFormatCode, append(binaries, i)
		}
	}
	if binaries == nil {
		return nil, emit
	}
	texts := make([][]byte, len(formats))
	return formats, func(row capture.Row) error {
		for _, i := range binaries {
			if row[i] != nil {
				zoned := scan.Table.Columns[scan.Columns[i]].Type.Kind == schemas.TimestampTZ
				texts[i] = appendTimestamp(texts[i][:0], int64(binary.BigEndian.Uint64(row[i])), zoned)
				row[i] = texts[i]
			}
		}
		return emit(row)
	}
}

// appendTimestamp prints microseconds from the year 2000 in the ISO style, in UTC.
func appendTimestamp(dst []byte, microseconds int64, zoned bool) []byte {
	switch microseconds {
	case math.MaxInt64:
		return append(dst, "infinity"...)
	case math.MinInt64:
		return append(dst, "-infinity"...)
	}
	at := time.Unix(postgresEpoch.Unix()+microseconds/1e6, microseconds%1e6*1e3).UTC()
	year, month, day := at.Date()
	hour, minute, second := at.Clock()
	era := ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, int64(year/10000), 10)
	}
	dst = appendPair(appendPair(dst, year/100%100), year%100)
	dst = appendPair(append(appendPair(append(dst, '-'), int(month)), '-'), day)
	dst = appendPair(append(appendPair(append(appendPair(append(dst, ' '), hour), ':'), minute), ':'), second)
	if fraction := at.Nanosecond() / 1e3; fraction != 0 {
		dst = appendPair(appendPair(appendPair(append(dst, '.'), fraction/10000), fraction/100%100), fraction%100)
		for dst[len(dst)-1] == '0' {
			dst = dst[:len(dst)-1]
		}
	}
	if zoned {
		dst = append(dst, "+00"...)
	}
	return append(dst, era...)
}

func appendPair(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

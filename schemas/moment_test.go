package schemas

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestParseMomentAgreesWithTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := time.FixedZone("", 60*rapid.IntRange(-14*60, 14*60).Draw(t, "offset"))
		want := time.Date(rapid.IntRange(1, 9998).Draw(t, "year"), 1, 1, 0, 0,
			rapid.IntRange(0, 366*86400).Draw(t, "second"), rapid.IntRange(0, 999_999_999).Draw(t, "nanos"), zone)
		text := want.Format(rapid.SampledFrom([]string{
			time.RFC3339Nano, "2006-01-02 15:04:05.000000000-0700", "2006-01-02t15:04:05.999999999 -07:00:00",
		}).Draw(t, "layout"))
		m, ok := ParseMoment([]byte(text))
		got := time.Date(m.Year, time.Month(m.Month), m.Day, m.Hour, m.Minute, m.Second, m.Nanos, time.FixedZone("", m.OffsetSeconds))
		if !ok || !m.HasTime || !m.HasZone || !got.Equal(want) {
			t.Fatalf("%s read as %+v, %v", text, m, ok)
		}
	})
}

func TestParseMomentKeepsWhatWasWritten(t *testing.T) {
	for text, want := range map[string]Moment{
		"2000-02-29":                      {Year: 2000, Month: 2, Day: 29},
		"2026-01-31 08:05":                {Year: 2026, Month: 1, Day: 31, Hour: 8, Minute: 5, HasTime: true},
		"2026-01-31T00:00:00.2500-03":     {Year: 2026, Month: 1, Day: 31, Nanos: 25e7, FractionDigits: 2, OffsetSeconds: -10800, HasTime: true, HasZone: true},
		"2026-01-31T00:00:60.00000000012": {Year: 2026, Month: 1, Day: 31, Second: 60, FractionDigits: 11, HasTime: true},
	} {
		if got, ok := ParseMoment([]byte(text)); !ok || got != want {
			t.Errorf("%s read as %+v, %v", text, got, ok)
		}
	}
}

func TestParseMomentRefuses(t *testing.T) {
	for _, text := range []string{
		"", "infinity", "0000-01-01", "0000-00-00 00:00:00", "1900-02-29", "2026-04-31", "2026-13-01", "10000-01-01", "20x6-01-01",
		"0044-03-15 BC", "2026-01-31T", "2026-01-31T08", "2026-01-31T24:00:00", "2026-01-31T08:60:00", "2026-01-31T08:00:61",
		"2026-01-31T08:00:00.", "2026-01-31T08:00:00+2", "2026-01-31T08:00:00+24:00", "2026-01-31T08:00:00 ", "2026-01-31T08:00:00 BC",
	} {
		if m, ok := ParseMoment([]byte(text)); ok {
			t.Errorf("%q read as %+v", text, m)
		}
	}
}

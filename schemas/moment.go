package schemas

// Moment is a date or a date-time, as it was written.
type Moment struct {
	Year, Month, Day int
	// Second is 60 in a leap second.
	Hour, Minute, Second int
	// Nanos holds the first nine digits of the fraction.
	Nanos int
	// FractionDigits counts the digits of the fraction up to the last that is not zero. It can exceed nine.
	FractionDigits int
	// OffsetSeconds is east of UTC.
	OffsetSeconds    int
	HasTime, HasZone bool
}

// ParseMoment reads a calendar date of the years 0001 to 9999, alone or with a time.
// Beyond RFC 3339 it takes a space for the T, no seconds, no zone, and offsets
// written +02, +0200 or +02:00:00. It does not allocate.
func ParseMoment(b []byte) (Moment, bool) {
	if len(b) < len("2006-01-02") || b[4] != '-' || b[7] != '-' {
		return Moment{}, false
	}
	century, year := twoDigits(b, 0), twoDigits(b, 2)
	m := Moment{Year: century*100 + year, Month: twoDigits(b, 5), Day: twoDigits(b, 8)}
	if century < 0 || year < 0 || m.Year == 0 || m.Month < 1 || m.Month > 12 || m.Day < 1 || m.Day > daysIn(m.Year, m.Month) {
		return Moment{}, false
	}
	if rest := b[len("2006-01-02"):]; len(rest) > 0 {
		if rest[0] != 'T' && rest[0] != ' ' && rest[0] != 't' || !m.readClock(rest[1:]) {
			return Moment{}, false
		}
	}
	return m, true
}

// readClock reads a time of day with an optional zone.
func (m *Moment) readClock(b []byte) bool {
	if len(b) < len("15") {
		return false
	}
	m.Hour, m.HasTime = twoDigits(b, 0), true
	return uint(m.Hour) < 24 && m.readAfterHour(b[len("15"):])
}

func (m *Moment) readAfterHour(b []byte) bool {
	if len(b) < len(":04") || b[0] != ':' {
		return false
	}
	m.Minute = twoDigits(b, 1)
	if b = b[len(":04"):]; len(b) >= len(":05") && b[0] == ':' {
		m.Second = twoDigits(b, 1)
		b = m.readFraction(b[len(":05"):])
	}
	return uint(m.Minute) < 60 && uint(m.Second) <= 60 && (len(b) == 0 || m.readZone(b))
}

// readFraction returns what follows the fraction, if b starts with one.
func (m *Moment) readFraction(b []byte) []byte {
	if len(b) < 2 || b[0] != '.' || !isDigit(b[1]) {
		return b
	}
	const places = 9
	i, nanos := 1, 0
	for ; i < len(b) && isDigit(b[i]); i++ {
		if i <= places {
			nanos = 10*nanos + int(b[i]-'0')
		}
		if b[i] != '0' {
			m.FractionDigits = i
		}
	}
	for range places + 1 - i {
		nanos *= 10
	}
	m.Nanos = nanos
	return b[i:]
}

func (m *Moment) readZone(b []byte) bool {
	m.HasZone = true
	if len(b) == 1 {
		return b[0] == 'Z' || b[0] == 'z'
	}
	if b[0] == ' ' {
		b = b[1:]
	}
	var minutes, seconds int
	switch {
	case len(b) == len("+07"):
	case len(b) == len("+0700"):
		minutes = twoDigits(b, 3)
	case len(b) == len("+07:00") && b[3] == ':':
		minutes = twoDigits(b, 4)
	case len(b) == len("+07:00:00") && b[3] == ':' && b[6] == ':':
		minutes, seconds = twoDigits(b, 4), twoDigits(b, 7)
	default:
		return false
	}
	hours := twoDigits(b, 1)
	m.OffsetSeconds = hours*3600 + minutes*60 + seconds
	if b[0] == '-' {
		m.OffsetSeconds = -m.OffsetSeconds
	}
	return (b[0] == '+' || b[0] == '-') && uint(hours) < 24 && uint(minutes) < 60 && uint(seconds) < 60
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// twoDigits returns the number at b[i:i+2], or -1.
func twoDigits(b []byte, i int) int {
	if !isDigit(b[i]) || !isDigit(b[i+1]) {
		return -1
	}
	return int(b[i]-'0')*10 + int(b[i+1]-'0')
}

func daysIn(year, month int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return [...]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1]
}

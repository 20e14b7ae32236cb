package replica

import (
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A cell is a value as text: "" for NULL, "x" and hexadecimal for bytes, and "v" and the
// database's text form for all else. A database without column types gives a number bare.
// "s" and a number is a 32-bit float that was read as a wider one.

// family is a set of spellings that mean the same. Only what a destination's type may
// respell is evened out, so that any other difference shows.
type family int

const (
	texts family = iota
	// numbers include booleans, as 0 and 1.
	numbers
	moments
	documents
	arrays
	octets
	// byValues is for a column whose type says nothing of what it holds.
	byValues
)

// familyOf finds the family of a column from its cells.
func familyOf(rows [][]string, column int) family {
	found := numbers
	for _, row := range rows {
		switch cell := row[column]; {
		case strings.HasPrefix(cell, "x") || !utf8.ValidString(cell):
			return octets
		case strings.HasPrefix(cell, "v"):
			found = texts
		}
	}
	return found
}

var (
	decimal = regexp.MustCompile(`^(-?)(\d+)\.?(\d*)(?:[eE]([-+]?\d+))?$`)
	moment  = regexp.MustCompile(`^(?:(\d+-\d\d-\d\d)[T ])?(-?\d+:\d\d:\d\d)(?:(\.\d*[1-9])0*|\.0+)?(?:Z|\+00|\+00:00)?( BC)?$`)
	words   = map[string]string{"t": "1", "true": "1", "f": "0", "false": "0", "+Inf": "Infinity", "-Inf": "-Infinity"}
)

// normal returns the one spelling of a cell's value.
func (f family) normal(cell string) string {
	if cell == "" || cell[0] == 'x' {
		return cell
	}
	text := strings.TrimPrefix(cell, "v")
	if cell[0] == 's' {
		if single, err := strconv.ParseFloat(cell[1:], 32); err == nil {
			text = strconv.FormatFloat(single, 'g', -1, 32)
		}
	}
	switch f {
	case numbers:
		text = normalNumber(text)
	case moments:
		text = moment.ReplaceAllString(text, "$1 $2$3$4")
	case documents:
		text = normalJSON(text, func(n json.Number) any { return json.Number(normalNumber(string(n))) })
	case arrays:
		text = normalJSON(arrayAsJSON(text), func(n json.Number) any { return string(n) })
	case octets:
		return "x" + hex.EncodeToString([]byte(text))
	}
	return "v" + text
}

// normalNumber gives an ordinary number in plain digits with no needless zero, and a vast or tiny one an exponent.
func normalNumber(text string) string {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(n, 10)
	}
	if word, ok := words[text]; ok {
		return word
	}
	parts := decimal.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	exponent, _ := strconv.Atoi(parts[4])
	digits := strings.TrimLeft(parts[2]+parts[3], "0")
	point := len(digits) - len(parts[3]) + exponent
	switch digits = strings.TrimRight(digits, "0"); {
	case digits == "":
		return "0"
	case point <= 0 || point > 40:
		return parts[1] + "0." + digits + "e" + strconv.Itoa(point)
	case point >= len(digits):
		return parts[1] + digits + strings.Repeat("0", point-len(digits))
	default:
		return parts[1] + digits[:point] + "." + digits[point:]
	}
}

// normalJSON orders keys, drops spaces and respells numbers. Other text stays as it is.
func normalJSON(text string, respell func(json.Number) any) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return text
	}
	var walk func(any) any
	walk = func(value any) any {
		switch value := value.(type) {
		case json.Number:
			return respell(value)
		case []any:
			for i := range value {
				value[i] = walk(value[i])
			}
		case map[string]any:
			for key := range value {
				value[key] = walk(value[key])
			}
		}
		return value
	}
	normal, err := json.Marshal(walk(value))
	if err != nil {
		return text
	}
	return string(normal)
}

var (
	arrayToken  = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|[^{},]+|.`)
	arrayEscape = regexp.MustCompile(`(?s)\\(.)`)
	// A literal cannot tell the booleans from the texts t and f.
	arrayBooleans = strings.NewReplacer("true", `"t"`, "false", `"f"`)
	onlyBooleans  = regexp.MustCompile(`^(?:[\[\], ]|true|false|null)+$`)
)

// arrayAsJSON turns an array literal, such as {a,"b c",NULL}, into a JSON array of strings.
func arrayAsJSON(text string) string {
	if onlyBooleans.MatchString(text) {
		return arrayBooleans.Replace(text)
	}
	if !strings.HasPrefix(text, "{") {
		return text
	}
	return arrayToken.ReplaceAllStringFunc(text, func(token string) string {
		if mark, ok := map[string]string{"{": "[", "}": "]", ",": ",", "NULL": "null"}[token]; ok {
			return mark
		}
		if token[0] == '"' {
			token = arrayEscape.ReplaceAllString(token[1:len(token)-1], "$1")
		}
		quoted, _ := json.Marshal(token) // a string always has a JSON form
		return string(quoted)
	})
}

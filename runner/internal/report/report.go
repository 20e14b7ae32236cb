// Package report renders a pipeline's migrations, tables and changelog as one HTML page.
// The page has no script, and its policy lets it load nothing.
package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"time"

	"github.com/dustin/go-humanize"

	"segue/protocol/supervision"
)

var (
	//go:embed page.html diagram.html
	templates embed.FS
	//go:embed page.css
	style string
)

// Facts are what the destination says of a pipeline.
type Facts struct {
	Pipeline string
	Now      time.Time
	// Migrations are the open and the closed ones.
	Migrations []supervision.Migration
	Tables     []supervision.TableStatus
	// Changes are oldest first.
	Changes []supervision.Change
}

type page struct {
	Facts
	Policy    string
	Style     template.CSS
	Parked    []supervision.Parked
	Open      int
	Banners   folded[banner]
	Closed    []supervision.Migration
	Rows      int64
	Statuses  folded[status]
	Changelog changelog
	Atlas     atlas
}

// Render returns the page.
func Render(f Facts) ([]byte, error) {
	// Parsed here, so that the runner's other commands do not pay for it.
	t, err := template.New("page.html").Funcs(template.FuncMap{
		"comma": humanize.Comma, "count": count[int], "count64": count[int64], "fold": fold[string],
		"day":    func(t time.Time) string { return t.UTC().Format("2 Jan 2006") },
		"moment": func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04") },
		"risk":   riskOf, "words": changeInWords,
	}).ParseFS(templates, "*.html")
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(style))
	entities := entitiesOf(f.Tables, f.Migrations)
	p := page{
		Facts: f, Style: template.CSS(style),
		Policy: fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; base-uri 'none'; form-action 'none'",
			base64.StdEncoding.EncodeToString(digest[:])),
		Statuses: statusesOf(entities), Changelog: changelogOf(f.Changes), Atlas: atlasOf(entities),
	}
	banners, closed := bannersOf(f.Migrations, f.Now)
	p.Open, p.Banners, p.Closed = len(banners), fold(shownBanners, banners), closed
	for _, table := range f.Tables {
		p.Rows += table.Rows
		if table.Parked != nil {
			p.Parked = append(p.Parked, *table.Parked)
		}
	}
	var out bytes.Buffer
	err = t.Execute(&out, p)
	return out.Bytes(), err
}

// folded is a list whose tail the page collapses.
type folded[T any] struct{ Shown, Rest []T }

func fold[T any](shown int, items []T) folded[T] {
	// A fold takes a line itself, so it is not worth making for a few.
	if len(items) <= shown+2 {
		return folded[T]{Shown: items}
	}
	return folded[T]{items[:shown], items[shown:]}
}

func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

package main

import (
	"database/sql"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// showAndCompare prints the warehouse's tables, and checks every value that the shop has.
func showAndCompare(shop, warehouse *sql.DB) error {
	tables, err := list(shop, "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name")
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := show(warehouse, table); err != nil {
			return err
		}
		if err := compare(shop, warehouse, table); err != nil {
			return err
		}
	}
	fmt.Printf("\nChecked: all %d tables hold the same rows and values as the shop.\n", len(tables))
	return nil
}

func show(db *sql.DB, table string) error {
	names, err := columns(db, table)
	if err != nil {
		return err
	}
	lines, err := rows(db, table, names)
	if err != nil {
		return err
	}
	fmt.Printf("\nwarehouse.db: %s\n", table)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, line := range append([]string{strings.Join(names, "\t")}, lines...) {
		fmt.Fprintln(w, "  "+line)
	}
	return w.Flush()
}

func compare(shop, warehouse *sql.DB, table string) error {
	names, err := columns(shop, table)
	if err != nil {
		return err
	}
	want, err := rows(shop, table, names)
	if err != nil {
		return err
	}
	got, err := rows(warehouse, table, names)
	if err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("%s differs: the warehouse has %q, the shop %q", table, got, want)
	}
	return err
}

// columns leaves out Segue's bookkeeping.
func columns(db *sql.DB, table string) ([]string, error) {
	return list(db, "SELECT name FROM pragma_table_info(?) WHERE name NOT GLOB '_sdc_*' ORDER BY cid", table)
}

// rows gives each row as SQL literals, so that a value of another type differs.
func rows(db *sql.DB, table string, names []string) ([]string, error) {
	literals := "quote(" + strings.Join(names, ") || char(9) || quote(") + ")"
	return list(db, "SELECT "+literals+" FROM "+table+" ORDER BY 1")
}

func list(db *sql.DB, query string, args ...any) (values []string, err error) {
	result, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for result.Next() {
		var value string
		if err := result.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, result.Err()
}

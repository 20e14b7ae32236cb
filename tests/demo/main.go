// Demo replicates a small SQLite shop, changes its rows and columns, and replicates it again.
// It takes the path of the segue executable, and fails unless the copy equals the shop each time.
package main

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // registers the driver
)

const openingDay = `
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, fax TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL, item TEXT, cents INTEGER, status TEXT);
INSERT INTO customers VALUES (1, 'Ada', '555-0100'), (2, 'Grace', NULL), (3, 'Edsger', '555-0199');
INSERT INTO orders VALUES (10, 1, 'teapot', 2400, 'paid'), (11, 2, 'kettle', 3950, 'new'), (12, 3, 'mug', 800, 'new');`

const aWeekLater = `UPDATE orders SET status = 'shipped' WHERE id = 11;
DELETE FROM orders WHERE id = 12;
INSERT INTO orders VALUES (13, 1, 'tray', 1250, 'new');
ALTER TABLE customers ADD COLUMN tier TEXT DEFAULT 'basic';
UPDATE customers SET tier = 'gold' WHERE id = 1;
ALTER TABLE customers DROP COLUMN fax;
CREATE TABLE reviews (order_id INTEGER PRIMARY KEY, stars INTEGER);
INSERT INTO reviews VALUES (10, 5);`

const syncArgs = "sqlite:shop.db sqlite:warehouse.db --hard-delete"

type demo struct {
	executable, dir string
	shop, warehouse *sql.DB
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: demo PATH_OF_SEGUE")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(executable string) (err error) {
	var d demo
	if d.executable, err = filepath.Abs(executable); err != nil {
		return err
	}
	if d.dir, err = os.MkdirTemp("", "segue-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)
	if d.shop, err = sql.Open("sqlite", filepath.Join(d.dir, "shop.db")); err != nil {
		return err
	}
	defer d.shop.Close()
	if d.warehouse, err = sql.Open("sqlite", filepath.Join(d.dir, "warehouse.db")); err != nil {
		return err
	}
	defer d.warehouse.Close()

	fmt.Println("\n== 1. Copy a shop into an empty warehouse")
	if err := d.changeAndSync(openingDay); err != nil {
		return err
	}
	fmt.Printf("\n== 2. Change the shop's rows and columns, and run the same command\n\n%s\n", aWeekLater)
	if err := d.changeAndSync(aWeekLater); err != nil {
		return err
	}
	fmt.Println("The dropped column, fax, stays in the warehouse, so that queries on it still run.")
	fmt.Println("\n== 3. See what happened to the schema")
	return d.segue("changes")
}

func (d demo) changeAndSync(statements string) error {
	if _, err := d.shop.Exec(statements); err != nil {
		return err
	}
	if err := d.segue("sync"); err != nil {
		return err
	}
	return showAndCompare(d.shop, d.warehouse)
}

func (d demo) segue(verb string) error {
	fmt.Printf("\n$ segue %s %s\n", verb, syncArgs)
	cmd := exec.Command(d.executable, strings.Fields(verb+" "+syncArgs)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir, os.Stdout, os.Stderr
	// Keeps segue's copy of the state out of the user's own cache.
	cmd.Env = append(os.Environ(), "HOME="+d.dir, "XDG_CACHE_HOME="+d.dir)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("segue %s: %w", verb, err)
	}
	return nil
}

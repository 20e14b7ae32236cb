package tests

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// awkwardPassword has Zq7 between its symbols, so that a leak of any part is seen.
const awkwardPassword = "Zq7@Zq7#Zq7%Zq7$Zq7+Zq7"

func TestPasswordsWithSymbols(t *testing.T) {
	for kind, c := range map[string]struct {
		open  func(testing.TB) *servers.Database
		alter string
	}{
		"postgres": {servers.Postgres, "ALTER ROLE %s PASSWORD '%s'"},
		"mysql":    {servers.MySQL, "ALTER USER %s IDENTIFIED BY '%s'"},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			db := c.open(t)
			db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY)")
			db.AdminExec(t, fmt.Sprintf(c.alter, db.Name, awkwardPassword))
			_, place, _ := strings.Cut(db.URL, "@")
			with := func(password string) string { return kind + "://" + db.Name + password + "@" + place }
			raw, encoded := with(":"+awkwardPassword), with(":"+url.QueryEscape(awkwardPassword))
			dir, tap, target := t.TempDir(), "tap-"+kind, "target-"+kind
			servers.Executable(t, "target-sqlite")
			run := func(exit int, phrase string, variables []string, program string, args ...string) {
				t.Helper()
				command := exec.CommandContext(t.Context(), servers.Executable(t, program), args...)
				command.Dir, command.Env = dir, append(append(os.Environ(), "XDG_CACHE_HOME="+dir), variables...)
				result := replica.Start(t, command).Wait(t).MustExit(t, exit)
				if output := result.Stdout + result.Log; strings.Contains(output, "Zq7") || !strings.Contains(output, phrase) {
					t.Errorf("%s %q: want %q and no password in:\n%s", program, args, phrase, output)
				}
			}
			write := func(name string, content any) string {
				text, _ := json.Marshal(content)
				if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
					t.Fatal(err)
				}
				return name
			}
			variable := func(program, setting string) string {
				return strings.ToUpper(strings.ReplaceAll(program, "-", "_") + "_" + setting + "=")
			}
			run(0, "-t", nil, tap, "--discover", "--config", write("a.json", replica.Settings{"url": with(""), "password": awkwardPassword}))
			run(0, "-t", []string{variable(tap, "url") + raw}, tap, "--discover", "--config", "ENV")
			run(0, "[]", nil, target, "changes", "--config", write("b.json", replica.Settings{"url": encoded}))
			run(0, "[]", []string{variable(target, "url") + with(""), variable(target, "password") + awkwardPassword}, target, "changes", "--config", "ENV")
			run(2, "password", nil, tap, "--discover", "--config", write("c.json", replica.Settings{"url": with(":x" + awkwardPassword)}))

			// Only with both sides connected can check find that they are one database.
			run(2, "the source table itself", []string{"SECRET=" + awkwardPassword}, "segue", "check", write("d.yaml", replica.Settings{
				"tap":    replica.Settings{"command": tap, "config": replica.Settings{"url": with(""), "password": "${SECRET}"}},
				"target": replica.Settings{"command": target, "config": replica.Settings{"url": with(":${SECRET}")}},
			}))
			run(0, "", []string{"SOURCE=" + encoded}, "segue", "sync", "env:SOURCE", "sqlite:first.db")
			run(0, "SOURCE_PASSWORD", nil, "segue", "sync", raw, "sqlite:second.db", "--save", "saved.yaml")
			run(0, "", []string{"SOURCE_PASSWORD=" + awkwardPassword}, "segue", "run", "saved.yaml")
			run(2, "%2F", nil, "segue", "sync", with(":Zq7@Zq7/Zq7"), "sqlite:third.db")
			if saved, err := os.ReadFile(filepath.Join(dir, "saved.yaml")); err != nil || strings.Contains(string(saved), "Zq7") {
				t.Errorf("%v: %s", err, saved)
			}
		})
	}
}

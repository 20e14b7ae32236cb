package servers

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// postgresBin is the directory of PostgreSQL's programs, or "" if there is none.
// install.sh looks in the same places.
var postgresBin = sync.OnceValue(func() string {
	if dir := os.Getenv("SEGUE_TEST_POSTGRES_BIN"); dir != "" {
		return dir
	}
	candidates := []string{filepath.Join(installDir("postgres"), "bin", "initdb")}
	if onPath, err := exec.LookPath("initdb"); err == nil {
		candidates = append(candidates, onPath)
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	slices.Reverse(debian)
	for _, initdb := range append(candidates, debian...) {
		resolved, err := filepath.EvalSymlinks(initdb)
		if err != nil {
			continue
		}
		// Client-only packages have initdb too.
		dir := filepath.Dir(resolved)
		if isProgram(filepath.Join(dir, "postgres")) && isProgram(filepath.Join(dir, "pg_ctl")) {
			return dir
		}
	}
	return ""
})

func isProgram(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

func requirePostgres(t testing.TB) string {
	t.Helper()
	if postgresBin() == "" {
		unavailable(t, "PostgreSQL", "install PostgreSQL 13 or later (`make test` tries to), "+
			"or set SEGUE_TEST_POSTGRES_BIN to the directory that holds initdb")
	}
	return postgresBin()
}

// PostgresTool returns the path of a program that comes with the server, such as "pgbench".
func PostgresTool(t testing.TB, name string) string {
	t.Helper()
	if path := filepath.Join(requirePostgres(t), name); isProgram(path) {
		return path
	}
	path, err := exec.LookPath(name)
	if err != nil {
		unavailable(t, "PostgreSQL", "install "+name+" beside the server or on PATH")
	}
	return path
}

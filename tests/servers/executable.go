package servers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var (
	buildDir = sync.OnceValues(func() (*scratch, error) {
		dir, err := newScratch("", "bin", nil)
		if err == nil {
			atExit(dir.remove)
		}
		return dir, err
	})
	builds sync.Map // name → func() (string, error)
	// Tests may change directory, and go build must run inside the module.
	packageDir, _ = os.Getwd()
)

// Executable returns the path of one of Segue's programs, such as "segue" or "tap-sqlite".
// It comes from $SEGUE_TEST_BIN if that is set, and is otherwise built once per process.
// All are in one directory, so segue finds the ones that a test has asked for.
func Executable(t testing.TB, name string) string {
	t.Helper()
	if dir := os.Getenv("SEGUE_TEST_BIN"); dir != "" {
		path := filepath.Join(dir, name)
		if !isProgram(path) {
			t.Fatalf("SEGUE_TEST_BIN has no %s: run `make build`", name)
		}
		return path
	}
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatalf("building %s: %v", name, err)
	}
	return path
}

func build(name string) (string, error) {
	out, err := buildDir()
	if err != nil {
		return "", err
	}
	folder := "runner"
	if kind, _, found := strings.Cut(name, "-"); found {
		folder = kind + "s"
	}
	path := filepath.Join(out.dir, name)
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, "segue/"+folder+"/"+name)
	cmd.Dir = packageDir
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
}

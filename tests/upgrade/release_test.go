// Package upgrade has each release begin pipelines, and this version continue them. A log position holds only on
// the server that gave it, so stored files cannot show that; the releases are built from the repository's history.
package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// releases are the commits whose stored formats every later version must continue. Add one for each release, and remove none.
var releases = []string{"b58677a9a060e41840e88c50002af309b2a43ad6"}

func TestMain(m *testing.M) { os.Exit(servers.Run(m)) }

// eachRelease runs test with the directory of each release's programs.
func eachRelease(t *testing.T, test func(t *testing.T, programs string)) {
	servers.OnlyInMatrix(t)
	for _, commit := range releases {
		programs := build(t, commit)
		t.Run(commit[:7], func(t *testing.T) {
			t.Parallel()
			test(t, programs)
		})
	}
}

// build keeps the programs in the user's cache directory, since a commit never changes.
func build(t *testing.T, commit string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(cache, "segue", "release-"+commit)
	if _, err := os.Stat(filepath.Join(dir, "bin")); err == nil {
		return filepath.Join(dir, "bin")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	archive := exec.Command("git", "-C", "../..", "archive", commit)
	if unpacked := replica.Start(t, archive, exec.Command("tar", "-x", "-C", dir)).Wait(t); unpacked.Code != 0 {
		t.Fatalf("this test needs the repository's whole history: run git fetch --unshallow\n%s", unpacked.Log)
	}
	compile := exec.Command("sh", "-c", "CGO_ENABLED=0 go build -buildvcs=false -o building/ ./runner/segue ./taps/tap-* ./targets/target-* && mv building bin")
	compile.Dir = dir
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", commit, err, output)
	}
	return filepath.Join(dir, "bin")
}

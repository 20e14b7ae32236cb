package bench

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// peerPath returns a path under the directory that install.sh fills.
func peerPath(t testing.TB, parts ...string) string {
	cache, err := os.UserCacheDir()
	if os.Geteuid() == 0 {
		cache, err = "/var/cache", nil
	}
	must(t, err)
	return filepath.Join(append([]string{cache, "segue", "bench"}, parts...)...)
}

// missing skips the case, and says in the report how to get what it lacks.
func (b *bench) missing(t testing.TB, what, origin string) {
	text := "skipped, for lack of " + what + ". Run `tests/bench/install.sh`, or install " + origin + "."
	b.remark(text)
	t.Skip(text)
}

// tool returns the path of a program that Debian has a package for.
func (b *bench) tool(t testing.TB, program, debianPackage string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		b.missing(t, program, "Debian's "+debianPackage)
	}
	return path
}

// fromPyPI returns the file that a glob finds in a package's own virtual environment.
func (b *bench) fromPyPI(t testing.TB, name, glob string) string {
	found, _ := filepath.Glob(peerPath(t, name, glob))
	records, _ := filepath.Glob(peerPath(t, name, "lib/*/site-packages", strings.ReplaceAll(name, "-", "_")+"-*.dist-info"))
	if found == nil || records == nil {
		b.missing(t, name, "it from PyPI into a virtual environment at "+peerPath(t, name))
	}
	b.versions[name] = strings.TrimSuffix(filepath.Base(records[0])[len(name)+1:], ".dist-info")
	return found[0]
}

// peer returns another maker's command, with a home of its own and its telemetry off.
// Its proxy refuses everything, for the sake of update checks that have no switch.
func (b *bench) peer(t testing.TB, program string, args ...string) *exec.Cmd {
	refuser := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(refuser.Close)
	cmd := exec.Command(program, args...)
	cmd.Dir = b.directory(t)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "LANG=C.UTF-8", "TZ=UTC",
		"HTTP_PROXY=" + refuser.URL, "HTTPS_PROXY=" + refuser.URL, "SLING_DISABLE_TELEMETRY=true", "DO_NOT_TRACK=1",
	}
	return cmd
}

func writeFile(t testing.TB, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func writeJSON(t testing.TB, name string, value any) string {
	content, err := json.Marshal(value)
	must(t, err)
	return writeFile(t, name, content)
}

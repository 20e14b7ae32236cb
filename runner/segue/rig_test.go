package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"segue/protocol/supervision"
	"segue/runner/internal/console"
	"segue/tests/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Run(m)) }

// patience only bounds a hang; no test depends on how long a step takes.
const patience = time.Minute

// rig is a directory with a pipeline of two shell scripts, ./tap and ./target.
type rig struct {
	*testing.T
	dir string
	// env is added to the environment of segue.
	env []string
}

// foreign makes a script refuse --about, as most Singer programs do, and sets $config, $state and so on.
func foreign(body string) string {
	return "#!/bin/sh\n" + `[ "$1" = --about ] && exit 2` + readFlags + body + "\n"
}

// ours makes a script pass for one of Segue's programs. `fail CODE MESSAGE` ends it as they end.
// Its answer to pipelines has no run vetted as a first one.
func ours(body string) string {
	return "#!/bin/sh\n" + `[ "$1" = --about ] && exec echo '{"segue_protocol": 1}'
case " $* " in *" pipelines "*) exec echo '{}';; esac
fail() { echo '{"level":"ERROR","msg":"'"$2"'","failure":{"code":'$1',"remedy":"Mend it."}}' >&2; exit $1; }` +
		readFlags + body + "\n"
}

// ourTarget answers begin with begun.
func ourTarget(begun, body string) string {
	return ours(`case " $* " in *" begin "*) exec echo '` + begun + `';; esac` + "\n" + body)
}

const readFlags = `
for word; do
	case $flag in --config) config=$word;; --state) state=$word;; --requests) requests=$word;; esac
	flag=$word
done
`

func newRig(t *testing.T, tap, target string) *rig {
	t.Parallel()
	r := &rig{T: t, dir: t.TempDir()}
	r.write("p.yaml", "name: shop\ntap: {command: ./tap, config: {password: hunter2}}\ntarget: {command: ./target}\n")
	r.write("tap", tap)
	r.write("target", target)
	return r
}

// write goes through another process: a script that a parallel test's fork still holds open cannot be run.
func (r *rig) write(name, content string) {
	r.Helper()
	cmd := exec.Command("sh", "-c", `mkdir -p "${1%/*}" && cat >"$1.new" && chmod +x "$1.new" && mv "$1.new" "$1"`, "sh", filepath.Join(r.dir, name))
	cmd.Stdin = strings.NewReader(content)
	if err := cmd.Run(); err != nil {
		r.Fatal(err)
	}
}

// read returns "" for a file that is missing.
func (r *rig) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.dir, name))
	return strings.TrimSpace(string(content))
}

func (r *rig) wantFile(name, want string) {
	r.Helper()
	if got := r.read(name); got != want {
		r.Errorf("%s holds %.200q, want %.200q", name, got, want)
	}
}

func (r *rig) eventually(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *rig) awaitFile(name string) string {
	r.Helper()
	r.eventually(name, func() bool { return r.read(name) != "" })
	return r.read(name)
}

// invocation is one segue process.
type invocation struct {
	*testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

func (r *rig) start(args ...string) *invocation {
	r.Helper()
	in := &invocation{T: r.T, cmd: exec.CommandContext(r.Context(), servers.Executable(r, "segue"), args...)}
	in.cmd.Dir, in.cmd.Stdout, in.cmd.Stderr = r.dir, &in.stdout, &in.stderr
	in.cmd.Env = append(os.Environ(), "HOME="+r.dir, "XDG_CACHE_HOME="+r.dir)
	in.cmd.Env = append(in.cmd.Env, r.env...)
	if r.read("clock") != "" {
		in.cmd.Env = append(in.cmd.Env, supervision.ClockVariable+"="+filepath.Join(r.dir, "clock"))
	}
	if err := in.cmd.Start(); err != nil {
		r.Fatal(err)
	}
	return in
}

func (r *rig) segue(code int, args ...string) *invocation {
	r.Helper()
	return r.start(args...).wait(code)
}

func (in *invocation) wait(code int) *invocation {
	in.Helper()
	defer time.AfterFunc(patience, func() { _ = in.cmd.Process.Kill() }).Stop()
	_ = in.cmd.Wait()
	if got := in.cmd.ProcessState.ExitCode(); got != code {
		in.Fatalf("%v exited %d, want %d\n%s%s", in.cmd.Args[1:], got, code, &in.stdout, &in.stderr)
	}
	return in
}

func (in *invocation) wantStderr(want string) *invocation {
	in.Helper()
	if !strings.Contains(in.stderr.String(), want) {
		in.Errorf("stderr lacks %q:\n%s", want, &in.stderr)
	}
	return in
}

// wantJSON compares stdout, apart from its spacing.
func (in *invocation) wantJSON(want string) {
	in.Helper()
	var got bytes.Buffer
	if err := json.Compact(&got, in.stdout.Bytes()); err != nil || got.String() != want {
		in.Errorf("stdout is %s, want %s", &in.stdout, want)
	}
}

func (in *invocation) summary() (summary console.Summary) {
	in.Helper()
	if err := json.Unmarshal(in.stdout.Bytes(), &summary); err != nil {
		in.Fatalf("stdout is no summary: %v\n%s", err, &in.stdout)
	}
	if int(summary.ExitCode) != in.cmd.ProcessState.ExitCode() {
		in.Errorf("the summary's exit code is %d, but the process's is %d", summary.ExitCode, in.cmd.ProcessState.ExitCode())
	}
	return summary
}

func stateLine(value string) string { return fmt.Sprintf(`echo '{"type":"STATE","value":%s}'`, value) }

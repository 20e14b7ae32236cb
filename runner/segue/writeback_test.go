package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const keptFile = stateFile + ".tap-settings"

// spendToken is a program whose API takes each refresh token once. The file valid holds the one that works.
const spendToken = `valid=$(cat valid); grep -q "\"$valid\"" "$config" || { echo "invalid_grant" >&2; exit 1; }
next=$valid-Zq7; echo "$next" >valid
written=$(sed "s/\"$valid\"/\"$next\"/" "$config"); echo "$written" >"$config"
echo "swapped $valid for $next" >&2
`

func tokenPipeline(token, secret string) string {
	return "name: shop\ntap: {command: ./tap, config: {oauth: {refresh_token: " + token + ", client_secret: " + secret + "}}}\ntarget: {command: ./target}\n"
}

func newTokenRig(t *testing.T, afterwards, target string) *rig {
	r := newRig(t, foreign(spendToken+afterwards), target)
	r.write("p.yaml", tokenPipeline("first-1", "secret-1"))
	r.write("valid", "first-1")
	return r
}

func TestAWrittenBackTokenIsKeptUntilTheConfiguredOneChanges(t *testing.T) {
	r := newTokenRig(t, `[ ! -e fail ]`, foreign(`cat`))
	run := func(code int, args ...string) {
		t.Helper()
		log := r.segue(code, append([]string{"run", "p.yaml"}, args...)...).wantStderr(`new values of ["oauth.refresh_token"]`).stderr.String()
		if strings.Contains(log, "Zq7") {
			t.Errorf("the log shows a token:\n%s", log)
		}
	}
	run(0)
	if info, err := os.Stat(filepath.Join(r.dir, keptFile)); err != nil || info.Mode() != 0o600 || strings.Contains(r.read(keptFile), "secret-1") {
		t.Fatalf("want a private file with the token alone: %v, %v\n%s", info, err, r.read(keptFile))
	}
	r.write("fail", "yes")
	run(1)
	_ = os.Remove(filepath.Join(r.dir, "fail"))
	r.segue(0, "state", "reset", "p.yaml")
	run(0, "--full-refresh")

	r.write("p.yaml", tokenPipeline("mistyped-1", "secret-1"))
	r.segue(1, "run", "p.yaml").wantStderr("invalid_grant")
	r.write("p.yaml", tokenPipeline("first-1", "secret-2"))
	run(0)

	r.write("p.yaml", tokenPipeline("second-2", "secret-2"))
	r.write("valid", "second-2")
	run(0)
	run(0)
	if kept := r.read(keptFile); strings.Contains(kept, "first-1") {
		t.Errorf("the old token is still kept: %s", kept)
	}
}

func TestAWrittenBackTokenOutlivesAKilledRunner(t *testing.T) {
	// With the runner stopped first, only its watchdog can see the new token.
	r := newTokenRig(t, "", foreign(`cat`))
	r.write("tap", foreign(`kill -STOP $PPID; `+spendToken+`kill -KILL $PPID; sleep 60`))
	r.segue(-1, "run", "p.yaml")
	r.awaitFile(keptFile + ".rescued")
	r.write("tap", foreign(spendToken))
	r.segue(0, "run", "p.yaml")
	r.wantFile(keptFile+".rescued", "")
}

func TestAWrittenBackTokenIsKeptWhileTheTapStillRuns(t *testing.T) {
	r := newTokenRig(t, "", foreign(`cat`))
	r.write("tap", foreign(`exec 2>/dev/null; `+spendToken+`until [ -e `+keptFile+` ]; do sleep 0.05; done`))
	r.segue(0, "run", "p.yaml")
}

func TestADryRunKeepsTheTokenThatItSpends(t *testing.T) {
	r := newTokenRig(t, "", ourTarget(`{"run":1}`, `cat >/dev/null`))
	r.segue(0, "run", "p.yaml", "--dry-run")
	r.segue(0, "run", "p.yaml")
}

func TestATargetsTokenIsKeptWhenTheStateIsInADatabase(t *testing.T) {
	r := newRig(t, foreign(stateLine(`{"bookmarks":{}}`)), foreign(`exec 2>&1; `+spendToken+`cat >/dev/null`))
	r.write("p.yaml", "name: shop\nstate: sqlite:state.db\ntap: {command: ./tap}\ntarget: {command: ./target, config: {grant: first-1-of-many}}\n")
	r.write("valid", "first-1-of-many")
	for range 2 {
		if log := r.segue(0, "run", "p.yaml").wantStderr("swapped").stderr.String(); strings.Contains(log+r.read("state.db"), "Zq7") {
			t.Errorf("a token is in the state or the log:\n%s", log)
		}
	}
}

package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestOurTapRecopiesForAForeignTargetUnlessToldOtherwise(t *testing.T) {
	r := newRig(t, ours(`cat "$config" >config`), foreign(`cat`))
	r.segue(0, "run", "p.yaml")
	r.wantFile("config", `{"name":"shop","on_schema_change":"recopy","password":"hunter2"}`)

	r.write("p.yaml", "name: shop\ntap: {command: ./tap, config: {on_schema_change: announce}}\ntarget: {command: ./target}\n")
	r.segue(0, "run", "p.yaml")
	r.wantFile("config", `{"name":"shop","on_schema_change":"announce"}`)
}

func TestSecretsThatAForeignProgramPrintsAreHidden(t *testing.T) {
	// The error quotes the last line's first 500 characters, which end inside the URL's password.
	r := newRig(t, foreign(`cat "$config" >&2; printf '\nKEY-Zq7-2\n%480s refused sk-Zq7 postgres://u:Zq7Zq7Zq7@h\n' x | tr ' ' x >&2; exit 1`),
		foreign(`echo "logged in with $(cat "$config")"; cat`))
	r.write("p.yaml", `tap: {command: ./tap, config: {api_key: sk-Zq7, auth: {token: 7770777, token_url: "https://h/auth", private_key: "KEY-Zq7-1\nKEY-Zq7-2"}}}
target: {command: ./target, config: {password: Sunshine, dsn: "db://u:Zq7%40@h"}}`)
	run := r.segue(1, "run", "p.yaml").wantStderr("https://h/auth").wantStderr("logged in")
	r.write("target", ours(`cat >/dev/null`))
	r.write("tap", foreign(`echo "sk-Zq7 at postgres://u:Zq7@h refused" >&2; exit 1`))
	verify := r.segue(1, "verify", "p.yaml")
	for _, shown := range []string{run.stderr.String(), run.stdout.String(), verify.stderr.String(), verify.stdout.String()} {
		if !strings.Contains(shown, "refused") || strings.Contains(shown, "Zq7") || strings.Contains(shown, "7770777") || strings.Contains(shown, "Sunshine") {
			t.Errorf("want the refusal, and no secret:\n%s", shown)
		}
	}
}

func TestLinesOfAForeignTargetThatOnlyResembleAState(t *testing.T) {
	r := newRig(t, ours(stateLine(`{"bookmarks":{"t":1}}`)),
		foreign(`cat; echo '{"msg":"flushed","state":{"bookmarks":{"t":1}}}'; echo '{"bookmarks":{"t":NaN}}'`))
	r.segue(0, "run", "p.yaml").wantStderr("is not JSON, so it is not saved")
	r.wantFile(stateFile, `{"bookmarks":{"t":1}}`)
}

func TestLongValuesFromVariablesAreHidden(t *testing.T) {
	r := newRig(t, foreign(`cat "$config" >&2; echo " $1 sent Zq7abcdef123456" >&2`), foreign(`cat`))
	r.write("p.yaml", `tap:
  command: ./tap ${ARGUMENT}
  config: {authorization: "${AUTH}", hook: "https://h/${HOOK}", region: "${REGION}", start_date: "${START}", file: "${FILE}"}
target: {command: ./target}`)
	shown := []string{"REGION=eu-west-1", "START=2026-01-01T00:00:00Z", "FILE=" + filepath.Join(r.dir, "p.yaml")}
	r.env = append([]string{"AUTH=Bearer Zq7abcdef123456", "HOOK=Zq7-a-long-path-part", "ARGUMENT=Zq7argument12"}, shown...)
	run := r.segue(0, "run", "p.yaml")
	for _, variable := range shown {
		_, value, _ := strings.Cut(variable, "=")
		run.wantStderr(value)
	}
	if strings.Contains(run.stderr.String(), "Zq7") {
		t.Errorf("the log shows a secret:\n%s", &run.stderr)
	}
}

func TestGuardsThatAForeignProgramWouldIgnoreAreRefused(t *testing.T) {
	const guard = `, config: {streams: {people: {exclude_columns: [card]}}}`
	r := newRig(t, foreign(`echo ran >ran`), foreign(`cat`))
	r.write("p.yaml", "tap: {command: ./tap"+guard+"}\ntarget: {command: ./target}\n")
	r.segue(2, "run", "p.yaml").wantStderr("would ignore streams.people.exclude_columns")
	r.write("p.yaml", "tap: {command: ./tap}\ntarget: {command: ./target"+guard+"}\n")
	r.segue(2, "run", "p.yaml").wantStderr("Move it to the tap's config")
	r.segue(2, "check", "p.yaml")
	r.wantFile("ran", "")
}

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"segue/protocol/supervision"
	"segue/tests/replica"
	"segue/tests/servers"
)

// Each directory stands for a worker that shares nothing with the other but the state's database.
func TestStateURLIsSharedByWorkers(t *testing.T) {
	for kind, open := range replica.Destinations() {
		t.Run(kind, func(t *testing.T) {
			tap := foreign(`[ -z "$state" ] || cat "$state" >given; ` + stateLine(`{"n":12345678901234567890}`) + `
				if [ -e linger ]; then echo yes >started; exec sleep 600; fi`)
			one := newRig(t, tap, foreign("exec cat"))
			other := &rig{T: t, dir: t.TempDir()}
			db := open(t)
			servers.Executable(t, "target-"+db.Kind)
			for _, r := range []*rig{one, other} {
				r.write("tap", tap)
				r.write("target", foreign("exec cat"))
				r.write("p.yaml", "name: shop\ntap: {command: ./tap}\ntarget: {command: ./target}\nstate: '"+db.URL+"'\n")
			}
			one.segue(0, "state", "show", "p.yaml").wantJSON(`{}`)

			one.write("linger", "")
			run := one.start("run", "p.yaml")
			one.awaitFile("started")
			other.eventually("the state to be saved", func() bool { return other.segue(0, "state", "show", "p.yaml").stdout.Len() > len("{}\n") })
			other.segue(6, "run", "p.yaml").wantStderr("another run holds")
			_ = run.cmd.Process.Kill()
			run.wait(-1)

			other.segue(0, "run", "p.yaml")
			other.wantFile("given", `{"n":12345678901234567890}`)
			var status supervision.PipelineStatus
			if err := json.Unmarshal(one.segue(0, "status", "p.yaml", "--json").stdout.Bytes(), &status); err != nil || status.LastRun.IsZero() {
				t.Errorf("status has no last run: %+v, %v", status, err)
			}
			one.write("edited.json", "{\n  \"n\": 2\n}\n")
			one.segue(0, "state", "set", "p.yaml", "edited.json")
			other.segue(0, "state", "show", "p.yaml").wantJSON(`{"n":2}`)
			other.segue(0, "state", "reset", "p.yaml")
			one.segue(0, "state", "show", "p.yaml").wantJSON(`{}`)

			for _, r := range []*rig{one, other} {
				if _, err := os.Stat(filepath.Join(r.dir, ".segue")); !os.IsNotExist(err) {
					t.Errorf("a worker kept local state: %v", err)
				}
			}
		})
	}
}

func TestNothingRunsWithoutTheStatesDatabase(t *testing.T) {
	r := newRig(t, foreign("echo yes >started"), foreign("exec cat"))
	servers.Executable(t, "target-sqlite")
	r.write("p.yaml", "tap: {command: ./tap}\ntarget: {command: ./target}\nstate: 'sqlite:tap'\n")
	r.segue(2, "run", "p.yaml").wantStderr("the state's database")
	r.wantFile("started", "")
}
